//! The Bellman operator, (TJ)(s) = minₐ c(s, a) + γ Σ P(s′ | s, a) J(s′).

use std::hint::select_unpredictable;
use std::ops::Range;

use rayon::prelude::*;

use super::dynamics::{Dynamics, NO_PAIR};
use super::span::Span;

/// Entries of the matrix in one parallel task.
const TASK_ENTRIES: usize = 100_000;

/// The Bellman operator of one discounted problem.
#[derive(Clone, Copy)]
pub(super) struct Operator<'a> {
    pub dynamics: &'a Dynamics,
    pub cost: &'a [f64],
    pub discount: f64,
}

/// One application of the operator to some J.
pub(super) struct Backup {
    /// d = TJ − J.
    pub residual: Vec<f64>,
    /// The greedy pair of each state.
    pub policy: Vec<u32>,
    /// How far each state's second-best pair is thought to be behind its greedy one.
    margin: Vec<f32>,
    pub summary: Summary,
}

#[derive(Clone, Copy)]
pub(super) struct Summary {
    /// The span of d. Where runs can end it includes the 0 of having ended.
    pub residuals: Span,
    /// The span of TJ.
    pub values: Span,
    /// The states whose greedy pair is not that of the backup before.
    pub switches: usize,
}

impl Backup {
    pub fn new(dynamics: &Dynamics) -> Self {
        let (residual, policy) = (vec![0.0; dynamics.states()], vec![NO_PAIR; dynamics.states()]);
        Self { residual, policy, margin: vec![0.0; dynamics.states()], summary: Summary::EMPTY }
    }
}

impl Summary {
    const EMPTY: Self = Self { residuals: Span::EMPTY, values: Span::EMPTY, switches: 0 };

    fn union(self, other: Self) -> Self {
        let (residuals, values) = (self.residuals.union(other.residuals), self.values.union(other.values));
        Self { residuals, values, switches: self.switches + other.switches }
    }
}

/// The least of some pairs' Q-values, kept without a branch.
#[derive(Clone, Copy)]
struct Least {
    q: f64,
    pair: u32,
    runner_up: f64,
}

impl Least {
    const NONE: Self = Self { q: f64::INFINITY, pair: NO_PAIR, runner_up: f64::INFINITY };

    /// The backed-up value, which is 0 at a terminal state.
    #[inline(always)]
    fn value(self) -> f64 {
        if self.pair == NO_PAIR { 0.0 } else { self.q }
    }

    #[inline(always)]
    fn offer(&mut self, pair: usize, q: f64) {
        let loser = if q > self.q { q } else { self.q };
        self.runner_up = if loser < self.runner_up { loser } else { self.runner_up };
        self.pair = select_unpredictable(q < self.q, pair as u32, self.pair);
        self.q = if q < self.q { q } else { self.q };
    }
}

/// One task's part of a [`Backup`].
struct Part<'a> {
    states: Range<usize>,
    value: &'a [f64],
    residual: &'a mut [f64],
    policy: &'a mut [u32],
    margin: &'a mut [f32],
    switches: usize,
}

impl Part<'_> {
    #[inline(always)]
    fn record(&mut self, state: usize, least: Least) {
        let place = state - self.states.start;
        self.switches += usize::from(least.pair != self.policy[place]);
        self.policy[place] = least.pair;
        self.residual[place] = least.value() - self.value[state];
        self.margin[place] = (least.runner_up - least.value()) as f32;
    }

    fn summary(&self) -> Summary {
        let mut summary = Summary { switches: self.switches, ..Summary::EMPTY };
        for (&residual, value) in self.residual.iter().zip(&self.value[self.states.clone()]) {
            summary.residuals = summary.residuals.with(residual);
            summary.values = summary.values.with(value + residual);
        }
        summary
    }
}

impl Operator<'_> {
    /// Applies the operator to `value`.
    pub fn apply(&self, value: &[f64], backup: &mut Backup) {
        self.in_parts(value, backup, |part| {
            for state in part.states.clone() {
                part.record(state, self.least(state, value));
            }
        });
    }

    /// [`apply`](Self::apply) for a `value` of all zeros, which needs no transitions.
    pub fn apply_to_zeros(&self, zeros: &[f64], backup: &mut Backup) {
        self.in_parts(zeros, backup, |part| {
            for state in part.states.clone() {
                let mut least = Least::NONE;
                self.dynamics.pairs(state).for_each(|pair| least.offer(pair, self.cost[pair]));
                part.record(state, least);
            }
        });
    }

    /// Partial pricing: backs up only the states whose choice a change of `drift` in their Q-values could
    /// alter. The others keep their pair, and their residual, which must be up to date. This certifies nothing.
    pub fn apply_to_close_calls(&self, value: &[f64], drift: f64, backup: &mut Backup) {
        self.in_parts(value, backup, |part| {
            let (mut close, mut count) = (vec![0; part.states.len() + 1], 0);
            for (state, margin) in part.states.clone().zip(&mut *part.margin) {
                *margin -= drift as f32;
                close[count] = state as u32;
                count += usize::from(*margin <= 0.0);
            }
            for (number, &state) in close[..count].iter().enumerate() {
                self.dynamics.prefetch_states(|ahead| close[..count].get(number + ahead).copied(), self.cost);
                part.record(state as usize, self.least(state as usize, value));
            }
        });
    }

    /// Backs up one state in place, as Gauss-Seidel does, and returns its greedy pair.
    #[inline(always)]
    pub fn relax(&self, state: usize, value: &mut [f64]) -> u32 {
        let least = self.least(state, value);
        value[state] = least.value();
        least.pair
    }

    #[inline(always)]
    fn least(&self, state: usize, value: &[f64]) -> Least {
        let mut least = Least::NONE;
        self.dynamics.expectations(self.dynamics.pairs(state), value, |pair, next| {
            least.offer(pair, self.cost[pair] + self.discount * next);
        });
        least
    }

    fn in_parts(&self, value: &[f64], backup: &mut Backup, fill: impl Fn(&mut Part<'_>) + Sync) {
        let task = (TASK_ENTRIES * value.len()).div_ceil(self.dynamics.transitions().nnz().max(1));
        let tasks = (
            backup.residual.par_chunks_mut(task),
            backup.policy.par_chunks_mut(task),
            backup.margin.par_chunks_mut(task),
        );
        let summaries = tasks.into_par_iter().enumerate().map(|(number, (residual, policy, margin))| {
            let states = number * task..number * task + policy.len();
            let mut part = Part { states, value, residual, policy, margin, switches: 0 };
            fill(&mut part);
            part.summary()
        });
        backup.summary = summaries.reduce(|| Summary::EMPTY, Summary::union);
        if self.dynamics.terminates() {
            backup.summary.residuals = backup.summary.residuals.with(0.0);
        }
    }

    /// c + γPJ for each pair.
    pub fn q_values(&self, value: &[f64]) -> Vec<f64> {
        let mut q = self.cost.to_vec();
        self.dynamics.expectations(0..q.len(), value, |pair, next| q[pair] += self.discount * next);
        q
    }

    /// γ/(1 − γ): how far a residual carries into the values.
    pub fn leverage(&self) -> f64 {
        self.discount / (1.0 - self.discount)
    }
}
