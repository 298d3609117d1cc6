//! An order of the states in which neighbours lie close, as Gauss-Seidel and elimination need.

use crate::mdp::dynamics::Dynamics;

/// States sampled to judge the user's numbering.
const SAMPLES: usize = 256;

/// A permutation of the states. Both lists are empty for the user's own order.
#[derive(Default)]
pub(in crate::mdp) struct Order {
    states: Vec<u32>,
    ranks: Vec<u32>,
}

impl Order {
    /// The user's order if it is local, or else a breadth-first one.
    pub(super) fn local(dynamics: &Dynamics) -> Self {
        if is_local(dynamics) {
            return Self::default();
        }
        let states = breadth_first(dynamics);
        let mut ranks = vec![0; states.len()];
        (0..).zip(&states).for_each(|(rank, &state)| ranks[state as usize] = rank);
        Self { states, ranks }
    }

    #[inline(always)]
    pub fn state(&self, rank: usize) -> usize {
        self.states.get(rank).map_or(rank, |&state| state as usize)
    }

    pub fn is_scattered(&self) -> bool {
        !self.states.is_empty()
    }

    /// The state at this rank, if there is one and memory does not hold the states in this order.
    #[inline(always)]
    pub fn scattered(&self, rank: usize) -> Option<u32> {
        self.states.get(rank).copied()
    }

    #[inline(always)]
    pub fn rank(&self, state: usize) -> usize {
        self.ranks.get(state).map_or(state, |&rank| rank as usize)
    }

    /// The least and the greatest rank among `rank` and some states in ascending order.
    pub(super) fn extent(&self, rank: usize, states: &[u32]) -> (usize, usize) {
        let widen = |(low, high): (usize, usize), &state: &u32| {
            (low.min(self.rank(state as usize)), high.max(self.rank(state as usize)))
        };
        match self.ranks.is_empty() {
            true => states.first().into_iter().chain(states.last()).fold((rank, rank), widen),
            false => states.iter().fold((rank, rank), widen),
        }
    }
}

/// Whether a fair share of the moves is short. Among shuffled states only one in sixteen is.
fn is_local(dynamics: &Dynamics) -> bool {
    let states = dynamics.states();
    let (mut short, mut moves) = (0, 0);
    for state in (0..states).step_by(states.div_ceil(SAMPLES)) {
        for distance in dynamics.successors(state).iter().map(|&next| state.abs_diff(next as usize)) {
            moves += usize::from(distance > 0);
            short += usize::from((1..=states.div_ceil(32)).contains(&distance));
        }
    }
    5 * short >= moves
}

/// Each search is listed backwards, so that successors tend to come first, also across searches.
fn breadth_first(dynamics: &Dynamics) -> Vec<u32> {
    let states = dynamics.states();
    let (mut order, mut is_new) = (vec![0; states + 1], vec![true; states]);
    let mut found = 0;
    for root in 0..states {
        let start = found;
        order[found] = root as u32;
        found += usize::from(std::mem::take(&mut is_new[root]));
        let mut visited = start;
        while visited < found && found < states {
            dynamics.prefetch_states(|ahead| order[..found].get(visited + ahead).copied(), &[]);
            for &next in dynamics.successors(order[visited] as usize) {
                if is_new[next as usize] {
                    (order[found], is_new[next as usize]) = (next, false);
                    found += 1;
                }
            }
            visited += 1;
        }
        order[start..found].reverse();
    }
    order.truncate(states);
    order
}
