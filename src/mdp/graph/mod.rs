//! What the pattern of the moves decides alone, whatever their probabilities.

mod components;
mod quotient;
mod search;

pub(super) use components::Groups;
pub(super) use quotient::Quotient;

use super::dynamics::Dynamics;
use crate::linalg::bucket_offsets;

/// The group of a state that is in none, and the distance of one that has not been reached.
pub(super) const NONE: u32 = u32::MAX;

/// The moves of a process, also backwards.
pub(super) struct Graph<'a> {
    dynamics: &'a Dynamics,
    /// The state of each pair.
    owner: Vec<u32>,
    offsets: Vec<usize>,
    entering: Vec<u32>,
}

/// The states that a run may visit, if it starts by these weights and takes allowed pairs.
pub(super) fn reachable(dynamics: &Dynamics, start: &[f64], is_allowed: impl Fn(usize) -> bool) -> Vec<bool> {
    let mut is_reached: Vec<bool> = start.iter().map(|&weight| weight > 0.0).collect();
    let mut open: Vec<usize> = (0..start.len()).filter(|&state| is_reached[state]).collect();
    while let Some(state) = open.pop() {
        let outcomes =
            dynamics.pairs(state).filter(|&pair| is_allowed(pair)).flat_map(|pair| dynamics.outcomes(pair));
        open.extend(
            outcomes.map(|(next, _)| next).filter(|&next| !std::mem::replace(&mut is_reached[next], true)),
        );
    }
    is_reached
}

impl<'a> Graph<'a> {
    pub fn new(dynamics: &'a Dynamics) -> Self {
        let (states, successors) = (dynamics.states(), dynamics.transitions().indices());
        let mut offsets = bucket_offsets(states, successors.iter().map(|&next| next as usize));
        let (mut owner, mut entering) = (vec![0; dynamics.transitions().rows()], vec![0; successors.len()]);
        for state in 0..states {
            for pair in dynamics.pairs(state) {
                owner[pair] = state as u32;
                for &next in dynamics.row(pair as u32).0 {
                    entering[offsets[next as usize]] = pair as u32;
                    offsets[next as usize] += 1;
                }
            }
        }
        // Filling has moved each offset to the next state's.
        offsets.rotate_right(1);
        offsets[0] = 0;
        Self { dynamics, owner, offsets, entering }
    }

    pub fn owner(&self, pair: usize) -> usize {
        self.owner[pair] as usize
    }

    /// The pairs that may lead to a state.
    fn entering(&self, state: usize) -> impl Iterator<Item = usize> {
        self.entering[self.offsets[state]..self.offsets[state + 1]].iter().map(|&pair| pair as usize)
    }

    /// The fewest allowed pairs by which each state may reach a target.
    pub fn distances(
        &self,
        is_target: impl Fn(usize) -> bool,
        is_allowed: impl Fn(usize) -> bool,
    ) -> Vec<u32> {
        let mut distance = vec![NONE; self.dynamics.states()];
        let mut queue: Vec<usize> = (0..distance.len()).filter(|&state| is_target(state)).collect();
        queue.iter().for_each(|&state| distance[state] = 0);
        let mut visited = 0;
        while let Some(&state) = queue.get(visited).filter(|_| queue.len() < distance.len()) {
            for pair in self.entering(state) {
                if distance[self.owner(pair)] == NONE && is_allowed(pair) {
                    distance[self.owner(pair)] = distance[state] + 1;
                    queue.push(self.owner(pair));
                }
            }
            visited += 1;
        }
        distance
    }

    /// Sets the policy, in each other state that may reach a target by allowed pairs, to one that heads there.
    /// Returns which states may reach one.
    pub fn steer(
        &self,
        is_target: impl Fn(usize) -> bool,
        is_allowed: impl Fn(usize) -> bool,
        policy: &mut [u32],
    ) -> Vec<bool> {
        let distance = self.distances(is_target, &is_allowed);
        for (state, &own) in distance.iter().enumerate().filter(|&(_, &own)| own != 0 && own != NONE) {
            let outcomes = |pair| self.dynamics.outcomes(pair).map(|(next, chance)| (distance[next], chance));
            // Any pair that may come closer arrives in the end, but only a good one does so soon.
            let expected =
                |pair| outcomes(pair).map(|(far, chance)| chance * f64::from(far.min(own + 1))).sum::<f64>();
            let closing = self
                .dynamics
                .pairs(state)
                .filter(|&pair| is_allowed(pair) && outcomes(pair).any(|(far, _)| far < own));
            let best =
                closing.map(|pair| (expected(pair), pair)).min_by(|one, other| one.0.total_cmp(&other.0));
            policy[state] = best.map_or(policy[state], |(_, pair)| pair as u32);
        }
        distance.into_iter().map(|far| far != NONE).collect()
    }

    /// The states from which some policy surely ends the run, or reaches a terminal state or a target.
    pub fn surely_arriving(&self, is_target: impl Fn(usize) -> bool) -> Vec<bool> {
        let dynamics = self.dynamics;
        let has_arrived = |state| is_target(state) || dynamics.pairs(state).is_empty();
        let may_end =
            |state| has_arrived(state) || dynamics.pairs(state).any(|pair| dynamics.ending(pair) > 0.0);
        let mut is_sure = vec![true; dynamics.states()];
        if !self.distances(may_end, |_| true).contains(&NONE) {
            return is_sure;
        }
        // With each end component as one state, a run is lost only where every way out may be lost.
        let (components, mut is_spent) = self.end_components(|pair| !has_arrived(self.owner(pair)));
        let nodes = components.with_singles(|state| !has_arrived(state));
        let ways_out = |node| {
            nodes
                .members(node)
                .flat_map(|state| dynamics.pairs(state))
                .filter(|&pair| !is_spent[pair])
                .count()
        };
        let mut ways_out: Vec<usize> = (0..nodes.count()).map(ways_out).collect();
        let mut lost: Vec<usize> = (0..nodes.count()).filter(|&node| ways_out[node] == 0).collect();
        while let Some(node) = lost.pop() {
            for state in nodes.members(node) {
                is_sure[state] = false;
                for pair in self.entering(state) {
                    if let Some(source) = nodes.of(self.owner(pair))
                        && !std::mem::replace(&mut is_spent[pair], true)
                    {
                        ways_out[source] -= 1;
                        lost.extend((ways_out[source] == 0).then_some(source));
                    }
                }
            }
        }
        is_sure
    }
}
