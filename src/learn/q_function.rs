//! A learned Q-function, and its greedy policy.

use super::{Architecture, LearnError};
use crate::linalg::outer::Terms;
use crate::sim::{Policy, Rng};

/// Q(x, u) = ψ(x, u)'θ in costs. A weight is infinite where the data do not support it, as for an action that was never tried.
#[derive(Clone, Debug)]
pub struct QFunction {
    pub(super) architecture: Architecture,
    pub(super) weights: Vec<f64>,
}

/// Room for the features of one state.
#[derive(Default)]
pub(super) struct Scratch {
    pub phi: Terms,
    pub psi: Terms,
}

pub(super) fn combined(terms: &[(usize, f64)], weights: &[f64]) -> f64 {
    terms.iter().map(|&(k, feature)| feature * weights[k]).sum()
}

impl Architecture {
    /// The best action and its Q-value, among those that lean least on weights without support. There is none if no weight at x has any.
    pub(super) fn greedy(
        &self,
        x: &[f64],
        weights: &[f64],
        is_supported: impl Fn(usize) -> bool,
        scratch: &mut Scratch,
    ) -> Option<(usize, f64)> {
        self.phi(x, &mut scratch.phi);
        let mut best = None::<(usize, (f64, f64))>;
        for action in 0..self.actions.inputs().len() {
            self.psi(x, &scratch.phi, action, &mut scratch.psi);
            let (mut q, mut known, mut unknown) = (0.0, 0.0, 0.0);
            for &(k, feature) in &scratch.psi {
                match is_supported(k) {
                    true => (q, known) = (q + feature * weights[k], known + feature.abs()),
                    false => unknown += feature.abs(),
                }
            }
            // The weights with support speak for the others.
            let score = (unknown, if unknown > 0.0 { q * (known + unknown) / known } else { q });
            if (known > 0.0 || unknown == 0.0) && best.is_none_or(|(_, least)| score < least) {
                best = Some((action, score));
            }
        }
        best.map(|(action, (_, q))| (action, q))
    }
}

impl QFunction {
    /// The function with these weights.
    pub fn new(architecture: Architecture, weights: Vec<f64>) -> Result<Self, LearnError> {
        match weights.len() == architecture.size() {
            true => Ok(Self { architecture, weights }),
            false => Err(LearnError::Length("the list of weights", weights.len(), architecture.size())),
        }
    }

    /// θ.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// The architecture.
    pub fn architecture(&self) -> &Architecture {
        &self.architecture
    }

    /// The Q-value of each action. Here and below, the state must have the basis's dimension.
    pub fn q_values(&self, x: &[f64]) -> Vec<f64> {
        let Scratch { phi, psi } = &mut Scratch::default();
        self.architecture.phi(x, phi);
        let q = |action| {
            self.architecture.psi(x, phi, action, psi);
            Some(combined(psi, &self.weights)).filter(|q| !q.is_nan()).unwrap_or(f64::INFINITY)
        };
        (0..self.architecture.actions.inputs().len()).map(q).collect()
    }

    /// The place of the greedy action, and its Q-value, unless the data do not cover the state.
    pub fn greedy(&self, x: &[f64]) -> Option<(usize, f64)> {
        self.architecture.greedy(x, &self.weights, |k| self.weights[k].is_finite(), &mut Scratch::default())
    }
}

/// At a state that the data do not cover, it takes the first action.
impl Policy for QFunction {
    fn act(&mut self, state: &[f64], _rng: &mut Rng, input: &mut [f64]) {
        let action = &self.architecture.actions.inputs()[self.greedy(state).map_or(0, |(action, _)| action)];
        input.iter_mut().zip(action).for_each(|(entry, own)| *entry = *own);
    }
}
