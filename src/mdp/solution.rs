//! The answer to a dynamic program, and the verdict on it.

use super::dynamics::NO_PAIR;
use super::{Mdp, Stages};
use crate::linalg::{largest, relative};
use crate::program::{Certificate, Status};
use crate::solver::Settings;

/// Values that are sampled for their median.
const SAMPLES: usize = 255;
/// What a solver makes of 0.
const NOISE: f64 = 1e-8;

/// The values and the policy, in the MDP's own sense.
#[derive(Clone, Debug)]
pub struct Solution {
    /// `Optimal` if the error bound is within the tolerance of the largest value, and of the objective
    /// too unless that is near zero or rounding forbids it.
    pub status: Status,
    /// The value averaged over the start distribution.
    pub objective: f64,
    /// A bound on the objective's error.
    pub objective_error: f64,
    /// The value of each state. A total may be infinite, and is NaN where it is not defined.
    pub value: Vec<f64>,
    /// The pair to take in each state, or `None` at a terminal one. It loses at most twice the error bound.
    pub policy: Vec<Option<usize>>,
    /// What a next state is worth, where that is not its `value`: the second stage's values under a finite
    /// horizon, and the relative values under the average criterion if the gain is the same everywhere.
    pub continuation: Option<Vec<f64>>,
    /// Under a finite horizon, the policy of every stage.
    pub stages: Option<Stages>,
    /// The bound on the values' error.
    pub certificate: Certificate,
    /// The solver that gave the values.
    pub solver: &'static str,
    /// Its iterations.
    pub iterations: usize,
}

/// Values in costs, their greedy pairs, and how far the values can be from optimal.
pub(super) struct Certified {
    pub value: Vec<f64>,
    pub policy: Vec<u32>,
    pub continuation: Option<Vec<f64>>,
    pub stages: Option<Stages>,
    pub error_bound: f64,
    pub objective_error: f64,
    /// The size that the error bound is held against.
    pub scale: f64,
    /// Whether the bound is about as small as rounding lets it be.
    pub is_at_rounding: bool,
    pub iterations: usize,
}

impl Certified {
    pub fn new(value: Vec<f64>, policy: Vec<u32>, error_bound: f64, scale: f64) -> Self {
        Self {
            value,
            policy,
            continuation: None,
            stages: None,
            error_bound,
            objective_error: error_bound,
            scale,
            is_at_rounding: false,
            iterations: 0,
        }
    }

    /// Other values, which these certify.
    pub fn vouch_for(self, value: Vec<f64>) -> Self {
        let distance = largest(value.iter().zip(&self.value).map(|(other, own)| other - own));
        let (error_bound, objective_error) = (self.error_bound + distance, self.objective_error + distance);
        let is_at_rounding = distance <= self.error_bound;
        // Where all values are 0, no solver's are so to any relative accuracy.
        if self.scale == 0.0 && distance <= NOISE {
            self
        } else {
            Self { value, error_bound, objective_error, is_at_rounding, ..self }
        }
    }

    pub fn judge(self, mdp: &Mdp, start: &[f64], solver: &'static str, settings: &Settings) -> Solution {
        let Self { error_bound, objective_error, iterations, stages, .. } = self;
        let (value, continuation) =
            (mdp.signed(self.value), self.continuation.map(|values| mdp.signed(values)));
        let policy = self.policy.into_iter().map(|pair| (pair != NO_PAIR).then_some(pair as usize)).collect();
        let (objective, relative_error) = (expected(start, &value), relative(error_bound, self.scale));
        let objective_size = objective.abs().max(near_zero(self.scale));
        let is_objective_right = self.is_at_rounding
            || !objective.is_finite()
            || objective_error <= settings.tolerance * objective_size;
        let status = settings.verdict(relative_error <= settings.tolerance && is_objective_right);
        let certificate = Certificate::Bellman { error_bound, relative_error };
        Solution {
            status,
            objective,
            objective_error,
            value,
            policy,
            continuation,
            stages,
            certificate,
            solver,
            iterations,
        }
    }
}

impl Solution {
    /// The size of an ordinary value: the objective or the median, and not that of a few huge penalties.
    pub(crate) fn typical_size(&self) -> f64 {
        typical_size(self.value.len(), |state| self.value[state], self.objective, largest_finite(&self.value))
    }

    pub(super) fn pairs(&self) -> Vec<u32> {
        self.policy.iter().map(|pair| pair.map_or(NO_PAIR, |pair| pair as u32)).collect()
    }
}

/// The size that an objective near zero is measured against, where values are measured against `scale`.
pub(super) fn near_zero(scale: f64) -> f64 {
    (1e-2 * scale).min(1.0)
}

/// The weighted sum of values. One without weight does not count, even if it is infinite.
pub(super) fn expected(weights: &[f64], values: &[f64]) -> f64 {
    let terms = weights.iter().zip(values).filter(|&(&weight, _)| weight != 0.0);
    terms.map(|(weight, value)| weight * value).sum::<f64>() + 0.0
}

pub(super) fn largest_finite(values: &[f64]) -> f64 {
    largest(values.iter().copied().filter(|value| value.is_finite()))
}

/// The size that errors are held against. A few huge values, such as a crash's, must not excuse errors in
/// the rest, so it is the objective or the median value if that is smaller, but not so small as to be noise.
pub(super) fn typical_size(states: usize, value: impl Fn(usize) -> f64, objective: f64, largest: f64) -> f64 {
    let sample = (0..states).step_by(states.div_ceil(SAMPLES).max(1));
    let mut sizes: Vec<f64> =
        sample.map(|state| value(state).abs()).filter(|size| size.is_normal()).collect();
    sizes.sort_by(f64::total_cmp);
    let median = sizes.get(sizes.len().saturating_sub(1) / 2).copied().unwrap_or(0.0);
    median.min(objective.abs()).max((1e-4 * largest).min(1.0)).min(largest)
}
