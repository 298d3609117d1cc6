//! Maximal end components: the sets of states in which a policy can stay for ever, and visit them all.
//!
//! Pairs that leave their strongly connected component are dropped until none does. Where each drop frees
//! only a few states, whole passes would take quadratic time, so short searches from those states come first.

use std::ops::ControlFlow;

use super::search::Search;
use super::{Graph, NONE};

/// Disjoint sets of states.
#[derive(Clone)]
pub(in crate::mdp) struct Groups {
    of_state: Vec<u32>,
    offsets: Vec<usize>,
    members: Vec<u32>,
}

impl Groups {
    pub fn new(states: usize) -> Self {
        Self { of_state: vec![NONE; states], offsets: vec![0], members: Vec::new() }
    }

    pub fn count(&self) -> usize {
        self.offsets.len() - 1
    }

    #[inline]
    pub fn of(&self, state: usize) -> Option<usize> {
        (self.of_state[state] != NONE).then_some(self.of_state[state] as usize)
    }

    pub fn members(&self, group: usize) -> impl ExactSizeIterator<Item = usize> + Clone + use<'_> {
        self.slice(group).iter().map(|&state| state as usize)
    }

    fn slice(&self, group: usize) -> &[u32] {
        &self.members[self.offsets[group]..self.offsets[group + 1]]
    }

    /// Adds a group, whose members keep the order of their numbers.
    fn add(&mut self, members: &[u32]) {
        let (group, first) = (self.count() as u32, self.members.len());
        members.iter().for_each(|&state| self.of_state[state as usize] = group);
        self.members.extend_from_slice(members);
        self.members[first..].sort_unstable();
        self.offsets.push(self.members.len());
    }

    /// The groups whose first state is kept, and a group for each other kept state, in the order of the states.
    pub fn with_singles(&self, is_kept: impl Fn(usize) -> bool) -> Self {
        let mut all = Self::new(self.of_state.len());
        for state in (0..self.of_state.len()).filter(|&state| is_kept(state)) {
            match self.of(state).map(|group| self.slice(group)) {
                None => all.add(&[state as u32]),
                Some(members) if members[0] as usize == state => all.add(members),
                Some(_) => {}
            }
        }
        all
    }
}

impl Graph<'_> {
    /// The strongly connected components of the moves for which `is_allowed(state, pair, next)` holds.
    pub fn strong_components(&self, is_allowed: impl Fn(usize, usize, usize) -> bool) -> Groups {
        let (dynamics, states, is_allowed) = (self.dynamics, self.dynamics.states(), &is_allowed);
        let successors = |state| {
            let allowed = move |pair: usize| {
                dynamics
                    .row(pair as u32)
                    .0
                    .iter()
                    .filter(move |&&next| is_allowed(state, pair, next as usize))
            };
            dynamics.pairs(state).flat_map(allowed).copied()
        };
        let mut components = Groups::new(states);
        Search::new(states).run(0..states, successors, usize::MAX, |members| {
            components.add(members);
            ControlFlow::Continue(())
        });
        components
    }

    /// The maximal end components of the allowed pairs, and which of those pairs stay within one.
    pub fn end_components(&self, is_allowed: impl Fn(usize) -> bool) -> (Groups, Vec<bool>) {
        let (states, moves) = (self.dynamics.states(), self.entering.len());
        let is_live: Vec<bool> =
            (0..self.owner.len()).map(|pair| is_allowed(pair) && self.dynamics.ending(pair) == 0.0).collect();
        let live_pairs = (0..states)
            .map(|state| self.dynamics.pairs(state).filter(|&pair| is_live[pair]).count() as u32)
            .collect();
        let (groups, touched) = (Groups::new(states), Vec::new());
        let mut pruning = Pruning { graph: self, is_live, live_pairs, groups, touched };
        for pair in 0..self.owner.len() {
            let is_stuck = |&next: &u32| pruning.live_pairs[next as usize] == 0;
            if pruning.is_live[pair] && self.dynamics.row(pair as u32).0.iter().any(is_stuck) {
                pruning.drop_pair(pair);
            }
        }
        let (mut search, short) = (Search::new(states), 16 + moves.isqrt());
        while pruning.split_all(&mut search) {
            pruning.split_locally(&mut search, short);
        }
        (pruning.groups, pruning.is_live)
    }
}

struct Pruning<'a> {
    graph: &'a Graph<'a>,
    /// The pairs that may still lie in an end component.
    is_live: Vec<bool>,
    live_pairs: Vec<u32>,
    groups: Groups,
    /// States that have lost a pair since the last whole pass.
    touched: Vec<usize>,
}

impl Pruning<'_> {
    fn is_open(&self, state: usize) -> bool {
        self.live_pairs[state] > 0 && self.groups.of(state).is_none()
    }

    fn successors(&self, state: usize) -> impl Iterator<Item = u32> {
        let live = self.graph.dynamics.pairs(state).filter(|&pair| self.is_live[pair]);
        live.flat_map(|pair| self.graph.dynamics.row(pair as u32).0).copied()
    }

    /// Drops a pair, and then those that lead to a state which is left without any.
    fn drop_pair(&mut self, first: usize) {
        let (mut next, mut rest) = (Some(first), Vec::new());
        while let Some(pair) = next {
            if std::mem::take(&mut self.is_live[pair]) {
                let state = self.graph.owner(pair);
                self.live_pairs[state] -= 1;
                match self.live_pairs[state] {
                    0 => rest.extend(self.graph.entering(state).filter(|&pair| self.is_live[pair])),
                    _ => self.touched.push(state),
                }
            }
            next = rest.pop();
        }
    }

    /// Records a component that no live pair leaves, and drops the pairs that enter it.
    fn seal(&mut self, members: &[u32]) {
        self.groups.add(members);
        let graph = self.graph;
        for pair in members.iter().flat_map(|&state| graph.entering(state as usize)) {
            if self.groups.of(graph.owner(pair)).is_none() {
                self.drop_pair(pair);
            }
        }
    }

    /// One pass over all open states. Tells whether there were any.
    fn split_all(&mut self, search: &mut Search) -> bool {
        let (dynamics, states) = (self.graph.dynamics, self.live_pairs.len());
        let (mut parts, open) = (Groups::new(states), (0..states).filter(|&state| self.is_open(state)));
        search.run(
            open,
            |state| self.successors(state),
            usize::MAX,
            |members| {
                parts.add(members);
                ControlFlow::Continue(())
            },
        );
        let mut leaving = Vec::new();
        for part in 0..parts.count() {
            let leaves = |&next: &u32| parts.of(next as usize) != Some(part);
            let (before, pairs) =
                (leaving.len(), parts.members(part).flat_map(|state| dynamics.pairs(state)));
            leaving.extend(
                pairs.filter(|&pair| self.is_live[pair] && dynamics.row(pair as u32).0.iter().any(leaves)),
            );
            if leaving.len() == before {
                self.groups.add(parts.slice(part));
            }
        }
        leaving.into_iter().for_each(|pair| self.drop_pair(pair));
        parts.count() > 0
    }

    /// Seals the small components near the touched states, until the vain searches add up to a whole pass.
    fn split_locally(&mut self, search: &mut Search, short: usize) {
        let mut failures = 0;
        while let Some(root) = self.touched.pop() {
            if failures > short / 4 || !self.is_open(root) {
                continue;
            }
            let mut bottom = Vec::new();
            search.run(
                [root],
                |state| self.successors(state),
                short,
                |members| {
                    bottom.extend_from_slice(members);
                    ControlFlow::Break(())
                },
            );
            match bottom.is_empty() {
                true => failures += 1,
                false => self.seal(&bottom),
            }
        }
    }
}
