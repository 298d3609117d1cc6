//! Making an MDP from named transitions, one at a time.

use rustc_hash::FxHashMap;

use super::draft::{Draft, payoff, probability};
use super::labels::Interner;
use super::{FurtherCosts, Mdp, MdpError, TRANSITION_LIMIT};
use crate::linalg::{from_entries, relative};
use crate::program::Sense;

/// One outcome of taking an action in a state.
#[derive(Clone, Copy, Debug)]
pub struct Transition<'a> {
    /// The state in which the action is taken.
    pub state: &'a str,
    /// The action.
    pub action: &'a str,
    /// The state that follows.
    pub next_state: &'a str,
    /// The chance of this outcome.
    pub probability: f64,
    /// The cost or reward that is paid on this outcome.
    pub payoff: f64,
    /// Whether the run ends after paying. `next_state` may then be empty.
    pub terminated: bool,
}

impl<'a> Transition<'a> {
    /// A transition that does not end the run.
    pub fn new(state: &'a str, action: &'a str, next_state: &'a str, probability: f64, payoff: f64) -> Self {
        Self { state, action, next_state, probability, payoff, terminated: false }
    }
}

/// Collects transitions in any order; repeats add up. See the [module's example](super).
#[derive(Debug, Default)]
pub struct MdpBuilder {
    sense: Sense,
    states: Interner,
    actions: Interner,
    pairs: Vec<Pair>,
    /// For each state, one more than its greatest action so far.
    actions_seen: Vec<u32>,
    /// The first pairs, as many as had to be looked through.
    pair_numbers: FxHashMap<(u32, u32), u32>,
    /// (pair, next state, probability).
    moves: Vec<(u32, u32, f64)>,
    /// Weighted by probability, like the payoffs.
    further: FurtherCosts,
    origin: usize,
}

#[derive(Debug, Default)]
struct Pair {
    key: (u32, u32),
    origin: usize,
    total: f64,
    ending: f64,
    weighted_payoff: f64,
}

impl MdpBuilder {
    /// A builder whose payoffs are costs under [`Sense::Minimize`], and rewards under [`Sense::Maximize`].
    pub fn new(sense: Sense) -> Self {
        Self { sense, ..Self::default() }
    }

    /// Names the further costs, which limits can cap. Transitions are then given to [`add_with`](Self::add_with).
    pub fn with_further_costs(self, names: &[&str]) -> Self {
        let further = names.iter().map(|&name| (name.to_owned(), vec![0.0; self.pairs.len()])).collect();
        Self { further, ..self }
    }

    /// Sets the number, such as a place in a file, that errors about the next transitions will carry.
    pub(crate) fn set_origin(&mut self, origin: usize) {
        self.origin = origin;
    }

    /// Adds one outcome of an action.
    pub fn add(&mut self, transition: Transition<'_>) -> Result<(), MdpError> {
        self.add_with(transition, &[])
    }

    /// Adds one outcome of an action, with each further cost that it pays.
    #[inline]
    pub fn add_with(&mut self, transition: Transition<'_>, further: &[f64]) -> Result<(), MdpError> {
        MdpError::require_length("further", further.len(), self.further.len())?;
        let Transition { state, action, next_state, terminated, .. } = transition;
        let refuse = |fault| MdpError::Pair {
            state: state.to_owned(),
            action: action.to_owned(),
            fault,
            origin: self.origin,
        };
        let chance = probability(transition.probability).map_err(refuse)?;
        let paid = payoff(transition.payoff).map_err(refuse)?;
        further.iter().try_for_each(|&cost| payoff(cost).map(drop)).map_err(refuse)?;
        if self.moves.len().max(self.pairs.len()) >= TRANSITION_LIMIT {
            return Err(MdpError::TooLarge);
        }
        let key = (self.states.index(state), self.actions.index(action));
        // Tables list a pair's outcomes together, so this saves most of the hashing.
        let number = match self.pairs.last() {
            Some(last) if last.key == key => self.pairs.len() as u32 - 1,
            _ => self.pair_number(key),
        };
        let pair = &mut self.pairs[number as usize];
        pair.total += chance;
        pair.weighted_payoff += chance * paid;
        pair.ending += if terminated { chance } else { 0.0 };
        for ((_, costs), cost) in self.further.iter_mut().zip(further) {
            costs.resize(self.pairs.len(), 0.0);
            costs[number as usize] += chance * cost;
        }
        if !(terminated && next_state.is_empty()) {
            let next = self.states.index(next_state);
            if !terminated && chance > 0.0 {
                self.moves.push((number, next, chance));
            }
        }
        Ok(())
    }

    fn pair_number(&mut self, key: (u32, u32)) -> u32 {
        // Tables list a state's actions in order, and a pair that is surely new needs no hashing.
        let state = key.0 as usize;
        self.actions_seen.resize(self.actions_seen.len().max(state + 1), 0);
        if key.1 < self.actions_seen[state] {
            let unlisted = self.pairs[self.pair_numbers.len()..].iter().zip(self.pair_numbers.len() as u32..);
            self.pair_numbers.extend(unlisted.map(|(pair, number)| (pair.key, number)));
            if let Some(&number) = self.pair_numbers.get(&key) {
                return number;
            }
        }
        self.actions_seen[state] = self.actions_seen[state].max(key.1 + 1);
        self.pairs.push(Pair { key, origin: self.origin, ..Pair::default() });
        self.pairs.len() as u32 - 1
    }

    /// The process, with its states in numeric order if all are integers, and else as they first appeared.
    pub fn build(self) -> Result<Mdp, MdpError> {
        let Self { sense, pairs, moves, mut further, .. } = self;
        for (_, costs) in &mut further {
            costs.iter_mut().zip(&pairs).for_each(|(cost, pair)| *cost = relative(*cost, pair.total));
        }
        drop(self.pair_numbers);
        let ((states, state_places), (actions, action_places)) =
            (self.states.finish(), self.actions.finish());
        let entries = moves
            .iter()
            .map(|&(pair, next, chance)| (pair as usize, state_places[next as usize] as usize, chance));
        let transitions = from_entries((pairs.len(), states.count()), entries);
        drop(moves);
        let draft = Draft {
            transitions,
            state: pairs.iter().map(|pair| state_places[pair.key.0 as usize]).collect(),
            payoff: pairs.iter().map(|pair| relative(pair.weighted_payoff, pair.total)).collect(),
            ending: pairs.iter().map(|pair| pair.ending).collect(),
            actions: Some((actions, pairs.iter().map(|pair| action_places[pair.key.1 as usize]).collect())),
            sense,
            states,
            further,
        };
        draft.finish().map_err(|mut error| {
            if let MdpError::Pair { origin, .. } = &mut error {
                *origin = pairs[*origin].origin;
            }
            error
        })
    }
}
