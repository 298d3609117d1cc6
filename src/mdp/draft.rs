//! Checking the pairs of a process, and sorting them by state.

use std::sync::Arc;

use sprs::CsMatI;

use super::dynamics::Dynamics;
use super::{FurtherCosts, Labels, Mdp, MdpError, PairFault};
use crate::linalg::{bucket_offsets, from_entries};
use crate::program::Sense;

/// Rows whose sum is this close to 1 are renormalised; the last digit lets 3 × 0.333333 pass.
pub(super) const SUM_SLACK: f64 = 1.000_001e-6;
/// Probabilities this far below 0 are the rounding of a difference, and count as 0.
const NEGATIVE_SLACK: f64 = 1e-12;
const PAYOFF_LIMIT: f64 = 1e250;

/// The pairs as given, before they are sorted by state and checked.
pub(crate) struct Draft {
    pub transitions: CsMatI<f64, u32>,
    pub state: Vec<u32>,
    pub payoff: Vec<f64>,
    /// Each pair's probability of ending the run; empty if none does.
    pub ending: Vec<f64>,
    pub sense: Sense,
    pub states: Labels,
    pub actions: Option<(Labels, Vec<u32>)>,
    pub further: FurtherCosts,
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
        let Self { transitions, payoff: mut cost, ending, sense, states, actions, further, .. } = self;
        cost.iter_mut().for_each(|payoff| *payoff *= sense.sign());
        let most_actions = first_pair.array_windows().map(|[start, end]| end - start).max().unwrap_or(0);
        let (actions, action_of_pair) = actions.unwrap_or((Labels::Numbered(most_actions), Vec::new()));
        let first_pair = first_pair.into_iter().map(|pair| pair as u32).collect();
        let dynamics = Arc::new(Dynamics::new(first_pair, transitions, ending));
        Ok(Mdp { dynamics, cost, sense, states, actions, action_of_pair, further })
    }

    /// Makes each row and its probability of ending sum to 1, or gives the first faulty row.
    fn normalise(&mut self) -> Result<(), (usize, PairFault)> {
        let mut has_zeros = false;
        for (row, mut chances) in self.transitions.outer_iterator_mut().enumerate() {
            let mut total = self.ending.get(row).copied().unwrap_or(0.0);
            for (_, chance) in chances.iter_mut() {
                *chance = probability(*chance).map_err(|fault| (row, fault))?;
                total += *chance;
                has_zeros |= *chance == 0.0;
            }
            if (total - 1.0).abs() > SUM_SLACK {
                return Err((row, PairFault::Sum(total)));
            }
            if total != 1.0 {
                chances.iter_mut().for_each(|(_, chance)| *chance /= total);
                self.ending.get_mut(row).into_iter().for_each(|chance| *chance /= total);
            }
            for payoffs in self.further.iter().map(|(_, costs)| costs).chain([&self.payoff]) {
                payoff(payoffs[row]).map_err(|fault| (row, fault))?;
            }
        }
        if has_zeros {
            let moves = self.transitions.iter().filter(|&(&chance, _)| chance > 0.0);
            let moves: Vec<_> =
                moves.map(|(&chance, (row, next))| (row as usize, next as usize, chance)).collect();
            self.transitions = from_entries(self.transitions.shape(), moves.into_iter());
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
        let further = self.further.iter_mut().map(|(_, costs)| costs);
        for by_row in further.chain([&mut self.payoff, &mut self.ending]).filter(|by_row| !by_row.is_empty())
        {
            *by_row = source.iter().map(|&row| by_row[row]).collect();
        }
        if let Some((_, of_pair)) = &mut self.actions {
            *of_pair = source.iter().map(|&row| of_pair[row]).collect();
        }
    }
}

pub(crate) fn probability(value: f64) -> Result<f64, PairFault> {
    (value >= -NEGATIVE_SLACK && value.is_finite())
        .then_some(value.max(0.0))
        .ok_or(PairFault::Probability(value))
}

pub(crate) fn payoff(value: f64) -> Result<f64, PairFault> {
    (value.abs() < PAYOFF_LIMIT).then_some(value).ok_or(PairFault::Payoff(value))
}
