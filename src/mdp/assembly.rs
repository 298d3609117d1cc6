//! Writing down a process that a method derives from another, state by state.

use std::sync::Arc;

use super::Mdp;
use super::dynamics::Dynamics;
use crate::linalg::from_raw_rows;

pub(super) struct Assembly {
    first_pair: Vec<u32>,
    offsets: Vec<u32>,
    next: Vec<u32>,
    chance: Vec<f64>,
    ending: Vec<f64>,
    cost: Vec<f64>,
}

impl Assembly {
    /// An empty process with room for this many transitions.
    pub fn with_capacity(transitions: usize) -> Self {
        let (next, chance) = (Vec::with_capacity(transitions), Vec::with_capacity(transitions));
        Self { first_pair: vec![0], offsets: vec![0], next, chance, ending: Vec::new(), cost: Vec::new() }
    }

    /// Adds a pair to the present state. An outcome without a successor ends the run, and repeats add up.
    #[inline]
    pub fn add_pair(&mut self, cost: f64, outcomes: impl IntoIterator<Item = (Option<usize>, f64)>) {
        let mut ending = 0.0;
        outcomes.into_iter().for_each(|(next, chance)| match next {
            Some(next) if chance > 0.0 => {
                self.next.push(next as u32);
                self.chance.push(chance);
            }
            _ => ending += chance,
        });
        self.offsets.push(self.next.len() as u32);
        self.ending.push(ending);
        self.cost.push(cost);
    }

    pub fn end_state(&mut self) {
        self.first_pair.push(self.cost.len() as u32);
    }

    pub fn finish(self) -> Mdp {
        let transitions = from_raw_rows(self.first_pair.len() - 1, self.offsets, self.next, self.chance);
        Mdp::derived(Arc::new(Dynamics::new(self.first_pair, transitions, self.ending)), self.cost)
    }
}

/// A pair's outcomes for [`Assembly::add_pair`], with its successors renamed.
#[inline]
pub(super) fn renamed(
    dynamics: &Dynamics,
    pair: usize,
    name: impl Fn(usize) -> Option<usize>,
) -> impl Iterator<Item = (Option<usize>, f64)> {
    dynamics
        .outcomes(pair)
        .map(move |(next, chance)| (name(next), chance))
        .chain([(None, dynamics.ending(pair))])
}
