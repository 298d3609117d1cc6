//! A finite Markov decision process, checked once when it is made.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use sprs::{CsMatI, SpIndex};

use super::draft::Draft;
use super::dynamics::Dynamics;
use super::{Labels, MdpError};
use crate::program::Sense;

/// The most states in one process.
pub const STATE_LIMIT: usize = 200_000_000;
/// The most transitions, and the most state-action pairs.
pub const TRANSITION_LIMIT: usize = 4_000_000_000;

/// States, the actions open in each, and each pair's cost or reward and successors.
///
/// Pairs are numbered state by state. A state without pairs is terminal, and a row that sums
/// to less than 1 ends the run with the remaining probability.
#[derive(Clone, Debug)]
pub struct Mdp {
    pub(super) dynamics: Arc<Dynamics>,
    /// Rewards are stored negated.
    pub(super) cost: Vec<f64>,
    pub(super) sense: Sense,
    pub(super) states: Labels,
    pub(super) actions: Labels,
    /// Empty if each state's actions simply count from 0.
    pub(super) action_of_pair: Vec<u32>,
    pub(super) further: FurtherCosts,
}

/// Costs that limits can cap, by name, with an entry for each pair.
pub type FurtherCosts = Vec<(String, Vec<f64>)>;

/// An MDP as arrays with an entry for each state-action pair, in any order.
#[derive(Clone, Debug)]
pub struct PairArrays<I: SpIndex = usize> {
    /// A row for each pair and a column for each state.
    pub transitions: CsMatI<f64, I>,
    /// The state of each pair.
    pub state: Vec<I>,
    /// The action number of each pair. By default a state's actions count from 0.
    pub action: Option<Vec<I>>,
    /// The expected cost, or under [`Sense::Maximize`] reward, of each pair.
    pub payoff: Vec<f64>,
    /// Whether payoffs are costs to minimise or rewards to maximise.
    pub sense: Sense,
}

impl Mdp {
    /// Takes over the arrays. With `u32` indices and pairs in order of state, nothing is copied.
    ///
    /// ```
    /// use bellcone::mdp::{Mdp, PairArrays};
    ///
    /// let transitions = sprs::CsMat::new((3, 2), vec![0, 1, 2, 3], vec![0, 1, 1], vec![1.0; 3]);
    /// let (state, payoff) = (vec![0, 0, 1], vec![1.0, 5.0, 0.0]);
    /// let mdp = Mdp::from_arrays(PairArrays { transitions, state, action: None, payoff, sense: Default::default() })?;
    /// assert_eq!(mdp.pairs(0), 0..2);
    /// # Ok::<(), bellcone::mdp::MdpError>(())
    /// ```
    pub fn from_arrays<I: SpIndex>(arrays: PairArrays<I>) -> Result<Self, MdpError> {
        Self::from_arrays_with(arrays, Vec::new())
    }

    /// Likewise, with further costs for the same rows.
    pub fn from_arrays_with<I: SpIndex>(
        arrays: PairArrays<I>,
        further: FurtherCosts,
    ) -> Result<Self, MdpError> {
        let PairArrays { transitions, state, action, payoff, sense } = arrays;
        let (pairs, states) = transitions.shape();
        let largest_action =
            action.iter().flatten().max().map_or(0, |action| action.try_index().unwrap_or(usize::MAX));
        if states > STATE_LIMIT || pairs.max(transitions.nnz()).max(largest_action) > TRANSITION_LIMIT {
            return Err(MdpError::TooLarge);
        }
        let payoff_name = if sense == Sense::Minimize { "cost" } else { "reward" };
        let lengths = [
            ("state", state.len()),
            (payoff_name, payoff.len()),
            ("action", action.as_ref().map_or(pairs, Vec::len)),
        ];
        for (name, found) in
            lengths.into_iter().chain(further.iter().map(|(_, costs)| ("further cost", costs.len())))
        {
            MdpError::require_length(name, found, pairs)?;
        }
        let indices = state.iter().map(|state| state.try_index().unwrap_or(usize::MAX));
        if let Some((row, state)) = indices.enumerate().find(|&(_, state)| state >= states) {
            return Err(MdpError::StateOutOfRange { row, state, states });
        }
        let narrow =
            |indices: Vec<I>| indices.into_iter().map(|index| index.index_unchecked() as u32).collect();
        let (offsets, next, chance) = transitions.into_csr().into_raw_storage();
        let transitions = CsMatI::new((pairs, states), narrow(offsets), narrow(next), chance);
        let actions = action.map(|action| (Labels::Numbered(largest_action + 1), narrow(action)));
        Draft {
            transitions,
            state: narrow(state),
            payoff,
            ending: Vec::new(),
            sense,
            states: Labels::Numbered(states),
            actions,
            further,
        }
        .finish()
    }

    /// A process that a method derives from another, with costs to minimise and without names.
    pub(super) fn derived(dynamics: Arc<Dynamics>, cost: Vec<f64>) -> Self {
        let (states, actions) = (Labels::Numbered(dynamics.states()), Labels::Numbered(cost.len()));
        Self {
            dynamics,
            cost,
            sense: Sense::Minimize,
            states,
            actions,
            action_of_pair: Vec::new(),
            further: Vec::new(),
        }
    }

    /// The same moves under other costs.
    pub(super) fn with_costs(&self, cost: Vec<f64>) -> Self {
        Self::derived(Arc::clone(&self.dynamics), cost)
    }

    /// From costs to the process's own sense, or back.
    pub(super) fn signed(&self, mut values: Vec<f64>) -> Vec<f64> {
        // Adding zero turns −0 into 0.
        values.iter_mut().for_each(|value| *value = self.sense.sign() * *value + 0.0);
        values
    }

    /// The names of the states.
    pub fn states(&self) -> &Labels {
        &self.states
    }

    /// The numbers of a state's pairs. Panics if there is no such state.
    pub fn pairs(&self, state: usize) -> Range<usize> {
        self.dynamics.pairs(state)
    }

    /// The names of the actions.
    pub fn actions(&self) -> &Labels {
        &self.actions
    }

    /// Which of the [`actions`](Self::actions) one of `state`'s pairs takes.
    pub fn action_index(&self, state: usize, pair: usize) -> usize {
        self.action_of_pair
            .get(pair)
            .map_or_else(|| pair - self.pairs(state).start, |&action| action as usize)
    }

    /// The name of the action of one of `state`'s pairs.
    pub fn action(&self, state: usize, pair: usize) -> Cow<'_, str> {
        self.actions.name(self.action_index(state, pair))
    }

    /// P: a row for each pair and a column for each state.
    pub fn transitions(&self) -> &CsMatI<f64, u32> {
        self.dynamics.transitions()
    }

    /// Each pair's expected cost, which is minus its reward.
    pub fn costs(&self) -> &[f64] {
        &self.cost
    }

    /// Each pair's expected further cost of this name.
    pub fn further_costs(&self, name: &str) -> Option<&[f64]> {
        self.further.iter().find(|(other, _)| other == name).map(|(_, costs)| costs.as_slice())
    }

    /// Whether values are reported as costs to minimise or as rewards to maximise.
    pub fn sense(&self) -> Sense {
        self.sense
    }
}
