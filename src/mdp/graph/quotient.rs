//! A process in which sets of states, among which a policy can move at will, have become single states.

use super::{Graph, Groups};
use crate::mdp::Mdp;
use crate::mdp::assembly::{Assembly, renamed};
use crate::mdp::dynamics::NO_PAIR;

pub(in crate::mdp) struct Quotient {
    /// A state for each class. A move to a state that is in no class ends the run.
    pub mdp: Mdp,
    pub classes: Groups,
    /// The original of each pair; [`NO_PAIR`] for staying in the class for ever.
    source: Vec<u32>,
}

impl Quotient {
    /// `cost` is that of each pair that is kept, and `staying` that of staying in a class, where one may.
    pub fn new(
        original: &Mdp,
        classes: Groups,
        cost: impl Fn(usize) -> Option<f64>,
        staying: impl Fn(usize) -> Option<f64>,
    ) -> Self {
        let dynamics = &*original.dynamics;
        let (mut assembly, mut source) = (Assembly::with_capacity(dynamics.transitions().nnz()), Vec::new());
        for class in 0..classes.count() {
            for pair in classes.members(class).flat_map(|state| dynamics.pairs(state)) {
                if let Some(cost) = cost(pair) {
                    assembly.add_pair(cost, renamed(dynamics, pair, |next| classes.of(next)));
                    source.push(pair as u32);
                }
            }
            // It comes last, so that leaving wins a tie.
            if let Some(cost) = staying(class) {
                assembly.add_pair(cost, [(None, 1.0)]);
                source.push(NO_PAIR);
            }
            assembly.end_state();
        }
        Self { mdp: Mdp { sense: original.sense(), ..assembly.finish() }, classes, source }
    }

    /// Adds up weights on the original states by class.
    pub fn lumped(&self, weights: &[f64]) -> Vec<f64> {
        (0..self.classes.count())
            .map(|class| self.classes.members(class).map(|state| weights[state]).sum())
            .collect()
    }

    /// Carries a policy of the quotient over to the original states: each class heads, by its inner pairs,
    /// for the pair that was chosen. A class that stays keeps the policy that it has.
    pub fn lift(&self, graph: &Graph<'_>, chosen: &[u32], is_inner: &[bool], policy: &mut [u32]) {
        let (mut is_exit, mut must_steer) = (vec![false; policy.len()], false);
        for (class, &pair) in chosen.iter().enumerate() {
            if let Some(&source) = self.source.get(pair as usize).filter(|&&source| source != NO_PAIR) {
                let state = graph.owner(source as usize);
                (policy[state], is_exit[state]) = (source, true);
                must_steer |= self.classes.members(class).len() > 1;
            }
        }
        if must_steer {
            graph.steer(|state| is_exit[state], |pair| is_inner[pair], policy);
        }
    }
}
