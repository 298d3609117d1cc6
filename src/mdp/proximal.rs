//! Undiscounted Bellman equations by the proximal point method, on the discounted solver.
//!
//! A step solves the problem whose costs are the slacks of J, under a discount 1 − δ, and adds its values e
//! to J. That leaves a Bellman residual of about δe, and δ shrinks from step to step. As every step is
//! discounted, it is sound for policies that never end, are periodic or have several recurrent classes.

use super::Mdp;
use super::bellman::Operator;
use super::evaluation::Evaluator;
use super::policy_iteration::approach;
use super::shaped::Shaped;
use super::span::Span;
use crate::linalg::{largest, relative};
use crate::solver::Settings;

/// The first δ, the factor by which it shrinks, and the least.
const FIRST_FADE: f64 = 1e-3;
const SHRINKING: f64 = 1e-2;
const LEAST_FADE: f64 = 1e-14;
/// A step is solved until its own residual is this share of δe.
const INEXACTNESS: f64 = 0.3;
/// A step whose own residual ends this many times above the one that it began with has failed.
const SETBACK: f64 = 10.0;
/// Steps at the least δ that may fail to halve the residual.
const PATIENCE: usize = 2;

/// The iteration on a process in which every state has a pair. Where runs can end it seeks TJ = J,
/// and elsewhere TJ = J + g for a constant g.
pub(super) struct Proximal<'a> {
    pub shaped: Shaped<'a>,
    /// The greatest ratio seen of a correction to the residual that caused it.
    pub horizon: f64,
    pub rounds: usize,
    settings: &'a Settings,
    evaluator: Evaluator<'a>,
    fade: f64,
    vain_steps: usize,
}

impl<'a> Proximal<'a> {
    pub fn new(mdp: &'a Mdp, settings: &'a Settings) -> Self {
        let (shaped, evaluator) = (Shaped::new(mdp), Evaluator::new(&mdp.dynamics, 1.0 - FIRST_FADE));
        Self { shaped, horizon: 1.0, rounds: 0, settings, evaluator, fade: FIRST_FADE, vain_steps: 0 }
    }

    /// The span of TJ − J, with 0 in it if runs can end.
    pub fn residual(&self) -> f64 {
        self.shaped.enclosure.width()
    }

    /// Whether another step is of no use.
    pub fn is_spent(&self) -> bool {
        let is_noise = 2.0 * self.shaped.residuals.width() <= self.residual();
        is_noise
            || !self.residual().is_finite()
            || self.vain_steps > PATIENCE
            || self.settings.monitor.stopped().is_some()
    }

    /// One step towards a residual of `goal`, unless that is reached or out of reach.
    pub fn step(&mut self, goal: f64) -> bool {
        let (before, fade, dynamics) = (self.residual(), self.fade, &*self.shaped.mdp.dynamics);
        if before <= goal || self.is_spent() {
            return false;
        }
        let size =
            |values: Span| if dynamics.terminates() { values.with(0.0).width() } else { values.width() };
        let operator = Operator { dynamics, cost: &self.shaped.slack, discount: 1.0 - fade };
        let enough = |values| (0.5 * goal).max(INEXACTNESS * fade * size(values)).min(0.5 * before);
        let (mut correction, left, rounds) = approach(operator, &mut self.evaluator, enough, self.settings);
        self.rounds += rounds;
        if !largest(correction.iter().copied()).is_finite() || largest([left]) > SETBACK * before {
            self.vain_steps = usize::MAX;
            return false;
        }
        let values = correction.iter().fold(Span::EMPTY, |span, &value| span.with(value));
        let constant = if dynamics.terminates() { 0.0 } else { values.low };
        correction.iter_mut().for_each(|value| *value -= constant);
        self.shaped.add(&correction, fade * constant);
        self.horizon = self.horizon.max(relative(size(values), before));
        self.vain_steps += usize::from(fade == LEAST_FADE && self.residual() > 0.5 * before);
        self.fade = LEAST_FADE.max(SHRINKING * fade);
        true
    }
}
