//! The finite horizon: minimise E Σ γᵗ c(sₜ, aₜ) over some stages, plus a terminal cost, by backward induction.
//!
//! Its LP is Manne's, on the process that has a state for each stage and state.

mod table;

use super::assembly::{Assembly, renamed};
use super::bellman::{Backup, Operator};
use super::bounds::ROUNDING;
use super::dynamics::NO_PAIR;
use super::policy_iteration::is_small;
use super::programs::manne_lp;
use super::roads::by_either_road;
use super::solution::{Certified, typical_size};
use super::start::uniform;
use super::{ManneLp, Mdp, MdpError, Solution};
use crate::linalg::{dot, largest, relative};
use crate::model::TERM_LIMIT;
use crate::progress::Progress;
use crate::solver::Settings;
use table::{LANES, Table};

pub(super) const NAME: &str = "backward-induction";

/// The most stages, and the most stages times states.
const STAGE_LIMIT: usize = 10_000_000;
const PLAN_LIMIT: usize = 4_000_000_000;

/// Values count as at least this share of later ones.
const VANISHED: f64 = 1e-6;

/// A number of stages, and what follows them.
#[derive(Clone, Debug, PartialEq)]
pub struct Horizon {
    /// How many decisions are made.
    pub stages: usize,
    /// The discount, from 0 to 1.
    pub discount: f64,
    /// The cost or reward of each state after the last stage. A terminal state pays none.
    pub terminal: Option<Vec<f64>>,
}

/// The policy of every stage, kept as the first one and its changes.
#[derive(Clone, Debug)]
pub struct Stages {
    count: usize,
    first: Vec<u32>,
    /// (stage, state, pair), from the last stage to the second.
    switches: Vec<(u32, u32, u32)>,
}

impl Stages {
    /// The pair to take in each state, for one stage after another.
    pub fn policies(&self) -> impl ExactSizeIterator<Item = Vec<Option<usize>>> {
        let (mut policy, mut switches) = (self.first.clone(), self.switches.iter().rev().peekable());
        (0..self.count).map(move |stage| {
            while let Some(&(_, state, pair)) = switches.next_if(|switch| switch.0 as usize == stage) {
                policy[state as usize] = pair;
            }
            policy.iter().map(|&pair| (pair != NO_PAIR).then_some(pair as usize)).collect()
        })
    }
}

impl Horizon {
    /// This many stages, without a discount or a terminal cost.
    pub fn new(stages: usize) -> Self {
        Self { stages, discount: 1.0, terminal: None }
    }

    pub(super) fn validate(&self, states: usize) -> Result<(), MdpError> {
        self.require_at_most(STAGE_LIMIT.min(PLAN_LIMIT / states))?;
        if !(0.0..=1.0).contains(&self.discount) {
            return Err(MdpError::StageDiscount(self.discount));
        }
        self.terminal.iter().try_for_each(|terminal| MdpError::require_numbers("terminal", terminal, states))
    }

    fn require_at_most(&self, limit: usize) -> Result<(), MdpError> {
        (1..=limit).contains(&self.stages).ok_or(MdpError::Horizon { horizon: self.stages, limit })
    }

    fn terminal_cost(&self, mdp: &Mdp, state: usize) -> f64 {
        let terminal = self.terminal.as_ref().filter(|_| !mdp.pairs(state).is_empty());
        terminal.map_or(0.0, |terminal| mdp.sense().sign() * terminal[state])
    }

    /// Solves by either road. The LP's first stage is certified by backward induction.
    pub(super) fn solve(&self, mdp: &Mdp, start: &[f64], settings: &Settings) -> Result<Solution, MdpError> {
        by_either_road(
            usize::MAX,
            settings,
            || self.induce(mdp, start, settings).judge(mdp, start, NAME, settings),
            || self.manne_lp(mdp, &uniform(start.len())),
            |mut value, solver| {
                value.truncate(start.len());
                self.induce(mdp, start, settings)
                    .vouch_for(mdp.signed(value))
                    .judge(mdp, start, solver, settings)
            },
        )
    }

    pub(super) fn manne_lp(&self, mdp: &Mdp, start: &[f64]) -> Result<ManneLp, MdpError> {
        let (unrolled, start) = self.unrolled(mdp, start)?;
        let lp = manne_lp(&unrolled, self.discount, &start);
        Ok(ManneLp { states: lp.states.iter().map(|state| state % mdp.states().count()).collect(), ..lp })
    }

    /// The process whose states and pairs are those of each stage in turn, and its start distribution.
    pub(super) fn unrolled(&self, mdp: &Mdp, start: &[f64]) -> Result<(Mdp, Vec<f64>), MdpError> {
        let (states, size) = (start.len(), start.len() + mdp.cost.len() + mdp.transitions().nnz());
        self.require_at_most(TERM_LIMIT / size)?;
        let mut assembly = Assembly::with_capacity(self.stages * mdp.transitions().nnz());
        for (stage, state) in (1..=self.stages).flat_map(|stage| (0..states).map(move |state| (stage, state)))
        {
            for pair in mdp.pairs(state) {
                let after =
                    mdp.dynamics.outcomes(pair).map(|(next, chance)| chance * self.terminal_cost(mdp, next));
                let cost = mdp.cost[pair]
                    + if stage == self.stages { self.discount * after.sum::<f64>() } else { 0.0 };
                assembly.add_pair(
                    cost,
                    renamed(&mdp.dynamics, pair, |next| {
                        (stage < self.stages).then_some(stage * states + next)
                    }),
                );
            }
            assembly.end_state();
        }
        let mut start = start.to_vec();
        start.resize(self.stages * states, 0.0);
        Ok((Mdp { sense: mdp.sense(), ..assembly.finish() }, start))
    }

    fn induce(&self, mdp: &Mdp, start: &[f64], settings: &Settings) -> Certified {
        let Later { value: second, mut error, policy, mut switches, sweeps } =
            self.later_stages(mdp, start, settings);
        let mut backup = Backup::new(&mdp.dynamics);
        Operator { dynamics: &mdp.dynamics, cost: &mdp.cost, discount: self.discount }
            .apply(&second, &mut backup);
        let changed = (0..).zip(policy).filter(|&(state, pair)| pair != backup.policy[state as usize]);
        switches.extend(changed.map(|(state, pair)| (1, state, pair)));
        let value: Vec<f64> =
            second.iter().zip(&backup.residual).map(|(value, change)| value + change).collect();
        let (scale, stages) = (
            largest(value.iter().copied()),
            Stages { count: self.stages, first: backup.policy.clone(), switches },
        );
        let rounding = ROUNDING * (scale + largest(second.iter().copied()));
        error = self.discount * error + rounding;
        // Values that have all but vanished still carry the rounding of later ones.
        let later = largest(second.iter().chain(self.terminal.iter().flatten()).copied());
        let scale = scale.max(VANISHED * later);
        Certified {
            continuation: Some(second),
            stages: Some(stages),
            is_at_rounding: error <= 4.0 * self.stages as f64 * rounding,
            iterations: sweeps + 1,
            ..Certified::new(value, backup.policy, error, scale)
        }
    }

    /// Backs up from the end to the second stage.
    fn later_stages(&self, mdp: &Mdp, start: &[f64], settings: &Settings) -> Later {
        let (table, states, gamma) = (Table::new(mdp), start.len(), self.discount);
        let mut value = vec![[0.0; LANES]; table.slices()];
        (0..states).for_each(|state| value.as_flattened_mut()[state] = self.terminal_cost(mdp, state));
        let (mut earlier, mut actions) = (value.clone(), vec![[0; LANES]; table.slices()]);
        let pair = |state: usize, action: u32| {
            mdp.pairs(state).nth(action as usize).map_or(NO_PAIR, |pair| pair as u32)
        };
        let (mut error, mut switches, mut sweeps) = (0.0, Vec::new(), 0);
        let share = if is_small(&mdp.dynamics) { 1e-13 } else { 0.1 * settings.tolerance };
        for stage in (1..self.stages).rev() {
            let sweep = table.back_up(gamma, &value, &mut earlier, &mut actions);
            std::mem::swap(&mut value, &mut earlier);
            let switched = sweep.switches.into_iter().filter(|_| sweeps > 0);
            switches.extend(
                switched.map(|(state, action)| (stage as u32 + 1, state, pair(state as usize, action))),
            );
            let (now, before) = (&mut value.as_flattened_mut()[..states], earlier.as_flattened());
            let last_slice = (states - 1) / LANES * LANES..states;
            let changes = last_slice.fold(sweep.changes, |span, state| span.with(now[state] - before[state]));
            let changes = if mdp.dynamics.terminates() { changes.with(0.0) } else { changes };
            let rounding = ROUNDING * (sweep.values.magnitude() + changes.magnitude());
            (error, sweeps) = (gamma * error + rounding, sweeps + 1);

            // The changes of all earlier stages lie in this span, shrunk by the discount. Once that leaves no
            // doubt worth a sweep, those stages keep the present policy.
            let left = (stage - 1) as f64;
            let reach =
                if gamma < 1.0 { -gamma * (left * gamma.ln()).exp_m1() / (1.0 - gamma) } else { left };
            let (shift, doubt) = (reach * changes.middle(), reach * 0.5 * changes.width());
            let size = sweep.values.magnitude() + shift.abs();
            let typical = || typical_size(states, |state| now[state] + shift, dot(start, now) + shift, size);
            let is_settled = doubt <= share * size && doubt <= share * typical();
            let progress =
                Progress { solver: NAME, step: sweeps, error: relative(doubt, size), target: share };
            if stage > 1 && (is_settled || settings.monitor.report(progress).is_some()) {
                (0..states)
                    .filter(|&state| !mdp.pairs(state).is_empty())
                    .for_each(|state| now[state] += shift);
                error += doubt + reach * rounding;
                break;
            }
        }
        let policy = (0..states).map(|state| pair(state, actions.as_flattened()[state])).collect();
        Later { value: value.as_flattened()[..states].to_vec(), error, policy, switches, sweeps }
    }
}

/// The second stage's values and policy, and the switches of the stages after it.
struct Later {
    value: Vec<f64>,
    error: f64,
    policy: Vec<u32>,
    switches: Vec<(u32, u32, u32)>,
    sweeps: usize,
}
