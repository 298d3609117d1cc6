//! Why a learning problem or its data are refused.

use crate::mdp::MdpError;
use crate::model::ModelError;

/// A fault in a learner's data or settings. Rows count from 0.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum LearnError {
    /// A transition is faulty.
    #[error("row {0} of the data {1}")]
    Row(usize, &'static str),
    /// An action has no sample. It is given by its place among the actions, and by its entries.
    #[error("the data never hold the action {entries:?}")]
    UnheldAction {
        /// Its place.
        action: usize,
        /// Its entries.
        entries: Vec<f64>,
    },
    /// A setting is not what it must be.
    #[error("{0} must be {1}")]
    Invalid(&'static str, &'static str),
    /// A list has the wrong length.
    #[error("{0} has {1} entries, but {2} are needed")]
    Length(&'static str, usize, usize),
    /// The problem is past a limit of size.
    #[error("there are more than {1} {0}")]
    TooLarge(&'static str, usize),
    /// The data do not determine a quadratic.
    #[error(
        "the data do not excite all {0} quadratic terms of the state and the input; give more samples, with inputs that vary freely"
    )]
    Unexcited(usize),
    /// The lumped process was refused.
    #[error(transparent)]
    Mdp(#[from] MdpError),
    /// The convex program or the settings were refused.
    #[error(transparent)]
    Model(#[from] ModelError),
}

impl LearnError {
    pub(super) fn require(holds: bool, name: &'static str, property: &'static str) -> Result<(), Self> {
        holds.ok_or(Self::Invalid(name, property))
    }

    pub(super) fn require_numbers(name: &'static str, numbers: &[f64], count: usize) -> Result<(), Self> {
        (numbers.len() == count).ok_or(Self::Length(name, numbers.len(), count))?;
        Self::require(numbers.iter().all(|number| number.is_finite()), name, "finite")
    }

    /// Refuses an empty log, a discount out of range, and a row without finite numbers. Gives the largest magnitude of a cost.
    pub(super) fn require_sound(log: &crate::sim::Transitions, discount: f64) -> Result<f64, Self> {
        Self::require(!log.is_empty(), "the data", "at least one transition")?;
        Self::require((0.0..=1.0).contains(&discount), "the discount", "between 0 and 1")?;
        let is_tame = |entries: &[f64]| entries.iter().all(|entry| entry.abs() < 1e100);
        log.steps().enumerate().try_fold(0.0_f64, |largest, (row, step)| match step.outcome.cost {
            None => Err(Self::Row(row, "has no cost or reward")),
            Some(cost)
                if is_tame(&[cost])
                    && is_tame(step.x)
                    && is_tame(step.u)
                    && step.onward().is_none_or(is_tame) =>
            {
                Ok(largest.max(cost.abs()))
            }
            Some(_) => Err(Self::Row(row, "holds a NaN, or a number beyond 1e100")),
        })
    }
}
