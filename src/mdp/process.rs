//! A finite Markov decision process, checked once when it is made.

use std::borrow::Cow;
use std::ops::Range;

use sprs::{CsMatI, SpIndex};

use super::dynamics::Dynamics;
use super::{Labels, MdpError, PairFault};
use crate::linalg::bucket_offsets;
use crate::program::Sense;

/// The most states in one process.
pub const STATE_LIMIT: usize = 200_000_000;
/// The most transitions, and the most state-action pairs.
pub const TRANSITION_LIMIT: usize = 4_000_000_000;

/// Rows whose sum is this close to 1 are renormalised; the last digit lets 3 × 0.333333 pass.
const SUM_SLACK: f64 = 1.000_001e-6;
/// Probabilities this far below 0 are the rounding of a difference, and count as 0.
const NEGATIVE_SLACK: f64 = 1e-12;
const PAYOFF_LIMIT: f64 = 1e250;

/// States, the actions open in each, and each pair's cost or reward and successors.
///
/// Pairs are numbered state by state. A state without pairs is terminal, and a row that sums
/// to less than 1 ends the run with the remaining probability.
#[derive(Clone, Debug)]
pub struct Mdp {
    pub(super) dynamics: Dynamics,
    /// Rewards are stored negated.
    pub(super) cost: Vec<f64>,
    sense: Sense,
    states: Labels,
    actions: Labels,
    /// Empty if each state's actions simply count from 0.
    action_of_pair: Vec<u32>,
}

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

/// The pairs as given, before they are sorted by state and checked.
pub(super) struct Draft {
    pub transitions: CsMatI<f64, u32>,
    pub state: Vec<u32>,
    pub payoff: Vec<f64>,
    /// Each pair's probability of ending the run; empty if none does.
    pub ending: Vec<f64>,
    pub sense: Sense,
    pub states: Labels,
    pub actions: Option<(Labels, Vec<u32>)>,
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
        if let Some((name, found)) = lengths.into_iter().find(|&(_, length)| length != pairs) {
            return Err(MdpError::Length { name, found, expected: pairs });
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
        }
        .finish()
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

    /// Whether values are reported as costs to minimise or as rewards to maximise.
    pub fn sense(&self) -> Sense {
        self.sense
    }
}

impl Draft {
    pub fn finish(mut self) -> Result<Mdp, MdpError> {
        if self.state.is_empty() {
            return Err(MdpError::Empty);
        }
        if let Err((row, fault)) = self.normalise() {
            let state = self.state[row];
            let action = match &self.actions {
                Some((labels, of_pair)) => labels.name(of_pair[row] as usize).into_owned(),
                None => self.state[..row].iter().filter(|&&other| other == state).count().to_string(),
            };
            return Err(MdpError::Pair {
                state: self.states.name(state as usize).into_owned(),
                action,
                fault,
                origin: row,
            });
        }
        let first_pair = bucket_offsets(self.states.count(), self.state.iter().map(|&state| state as usize));
        if !self.state.is_sorted() {
            self.sort_by_state(first_pair.clone());
        }
        let terminates = self.ending.iter().any(|&chance| chance > 0.0)
            || first_pair.windows(2).any(|ends| ends[0] == ends[1]);
        let Self { transitions, payoff: mut cost, sense, states, actions, .. } = self;
        cost.iter_mut().for_each(|payoff| *payoff *= sense.sign());
        let most_actions = first_pair.windows(2).map(|ends| ends[1] - ends[0]).max().unwrap_or(0);
        let (actions, action_of_pair) = actions.unwrap_or((Labels::Numbered(most_actions), Vec::new()));
        let dynamics =
            Dynamics::new(first_pair.into_iter().map(|pair| pair as u32).collect(), transitions, terminates);
        Ok(Mdp { dynamics, cost, sense, states, actions, action_of_pair })
    }

    /// Makes each row and its probability of ending sum to 1, or gives the first faulty row.
    fn normalise(&mut self) -> Result<(), (usize, PairFault)> {
        for (row, mut chances) in self.transitions.outer_iterator_mut().enumerate() {
            let mut total = self.ending.get(row).copied().unwrap_or(0.0);
            for (_, chance) in chances.iter_mut() {
                *chance = probability(*chance).map_err(|fault| (row, fault))?;
                total += *chance;
            }
            if (total - 1.0).abs() > SUM_SLACK {
                return Err((row, PairFault::Sum(total)));
            }
            if total != 1.0 {
                chances.iter_mut().for_each(|(_, chance)| *chance /= total);
            }
            payoff(self.payoff[row]).map_err(|fault| (row, fault))?;
        }
        Ok(())
    }

    fn sort_by_state(&mut self, mut next_place: Vec<usize>) {
        let mut source = vec![0; self.state.len()];
        for (row, &state) in self.state.iter().enumerate() {
            source[next_place[state as usize]] = row;
            next_place[state as usize] += 1;
        }
        let given = &self.transitions;
        let (mut offsets, mut next, mut chance) =
            (vec![0], Vec::with_capacity(given.nnz()), Vec::with_capacity(given.nnz()));
        for entries in source.iter().map(|&row| given.indptr().outer_inds_sz(row)) {
            next.extend_from_slice(&given.indices()[entries.clone()]);
            chance.extend_from_slice(&given.data()[entries]);
            offsets.push(next.len() as u32);
        }
        self.transitions = CsMatI::new(given.shape(), offsets, next, chance);
        self.payoff = source.iter().map(|&row| self.payoff[row]).collect();
        if let Some((_, of_pair)) = &mut self.actions {
            *of_pair = source.iter().map(|&row| of_pair[row]).collect();
        }
    }
}

pub(super) fn probability(value: f64) -> Result<f64, PairFault> {
    (value >= -NEGATIVE_SLACK && value.is_finite())
        .then_some(value.max(0.0))
        .ok_or(PairFault::Probability(value))
}

pub(super) fn payoff(value: f64) -> Result<f64, PairFault> {
    (value.abs() < PAYOFF_LIMIT).then_some(value).ok_or(PairFault::Payoff(value))
}
