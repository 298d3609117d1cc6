//! A decision process as an environment. States and actions are their numbers, and a step pays its pair's expected cost.

use std::sync::Arc;

use rand::RngExt;

use super::Mdp;
use crate::sim::{Environment, Outcome, Rng};

impl Mdp {
    /// Whether nothing more can happen in a state.
    fn is_at_rest(&self, state: usize) -> bool {
        self.dynamics.successors(state).iter().all(|&next| next as usize == state)
            && self.cost[self.pairs(state)].iter().all(|&cost| cost == 0.0)
    }

    /// The pair of a state that takes one of the [`actions`](Self::actions), if it has one.
    pub fn pair(&self, state: usize, action: usize) -> Option<usize> {
        (state < self.states().count())
            .then(|| self.pairs(state).find(|&pair| self.action_index(state, pair) == action))?
    }
}

/// An episode begins in any state that is not terminal, all alike. It terminates where only free self-loops are left.
/// An action that a state lacks cuts it off.
impl Environment for Arc<Mdp> {
    fn sizes(&self) -> (usize, usize) {
        (1, 1)
    }

    fn reset(&mut self, rng: &mut Rng, state: &mut [f64]) {
        let mut draws = std::iter::repeat_with(|| rng.random_range(0..self.states().count()));
        state[0] = draws.find(|&state| !self.pairs(state).is_empty()).unwrap_or(0) as f64;
    }

    fn allows(&self, state: &[f64], input: &[f64]) -> bool {
        self.pair(state[0] as usize, input[0] as usize).is_some()
    }

    fn step(&mut self, state: &[f64], input: &[f64], rng: &mut Rng, next: &mut [f64]) -> Outcome {
        next[0] = state[0];
        let Some(pair) = self.pair(state[0] as usize, input[0] as usize) else {
            return Outcome { cost: Some(0.0), terminated: false, truncated: true };
        };
        let successor = crate::sim::draw(self.dynamics.outcomes(pair), self.dynamics.ending(pair), rng);
        next[0] = successor.map_or(state[0], |successor| successor as f64);
        Outcome {
            cost: Some(self.cost[pair]),
            terminated: successor.is_none_or(|successor| self.is_at_rest(successor)),
            truncated: false,
        }
    }
}
