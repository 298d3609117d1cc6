//! The results that are lists by state.

use std::ops::Range;
use std::sync::Arc;

use crate::mdp::{Mdp, Stages};
use crate::problem::{Field, Sequence};

/// A list with an entry for each state, made from that state and its pairs.
fn by_state(mdp: &Mdp, entry: impl Fn(usize, Range<usize>) -> Field) -> Field {
    Field::List((0..mdp.states().count()).map(|state| entry(state, mdp.pairs(state))).collect())
}

pub(super) fn actions(mdp: &Mdp) -> Field {
    by_state(mdp, |state, pairs| {
        Field::names(pairs.map(|pair| mdp.action(state, pair).into_owned()).collect())
    })
}

pub(super) fn by_pair(mdp: &Mdp, numbers: &[f64]) -> Field {
    by_state(mdp, |_, pairs| Field::Numbers(numbers[pairs].to_vec()))
}

pub(super) fn policy(mdp: &Mdp, pairs: &[Option<usize>]) -> Field {
    let chosen =
        pairs.iter().enumerate().map(|(state, pair)| pair.map(|pair| mdp.action_index(state, pair) as u32));
    Field::Choices { names: mdp.actions().clone(), chosen: chosen.collect() }
}

/// Each state's actions with their probabilities.
pub(super) fn randomised(mdp: &Arc<Mdp>, probabilities: &[f64]) -> Field {
    Field::Sequence(Arc::new(Randomised(Arc::clone(mdp), probabilities.to_vec())))
}

pub(super) fn stage_policies(mdp: &Arc<Mdp>, stages: Stages) -> Field {
    Field::Sequence(Arc::new(Staged(Arc::clone(mdp), stages)))
}

#[derive(Debug)]
struct Randomised(Arc<Mdp>, Vec<f64>);

impl Sequence for Randomised {
    fn items(&self) -> Box<dyn ExactSizeIterator<Item = Field> + '_> {
        let Self(mdp, probabilities) = self;
        Box::new((0..mdp.states().count()).map(|state| {
            let entry =
                |pair: usize| (mdp.action(state, pair).into_owned(), Field::Number(probabilities[pair]));
            Field::Map(mdp.pairs(state).map(entry).collect())
        }))
    }
}

#[derive(Debug)]
struct Staged(Arc<Mdp>, Stages);

impl Sequence for Staged {
    fn items(&self) -> Box<dyn ExactSizeIterator<Item = Field> + '_> {
        Box::new(self.1.policies().map(|pairs| policy(&self.0, &pairs)))
    }
}
