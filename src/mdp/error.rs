//! Why a decision process or a problem on it is refused.

use crate::model::ModelError;

/// A fault in an MDP's data or settings.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum MdpError {
    /// One state-action pair is faulty.
    #[error("state `{state}`, action `{action}`: {fault}")]
    Pair {
        /// The state's name.
        state: String,
        /// The action's name.
        action: String,
        /// What is wrong.
        fault: PairFault,
        /// The [origin](super::MdpBuilder::set_origin) of the pair's first transition, or its row in the matrix as given.
        origin: usize,
    },
    /// There is nothing to decide.
    #[error("there are no transitions")]
    Empty,
    /// An array does not have an entry for each row or state.
    #[error("`{name}` has {found} entries, but {expected} are needed")]
    Length {
        /// The array.
        name: &'static str,
        /// Its length.
        found: usize,
        /// The length that it should have.
        expected: usize,
    },
    /// A row's state is not a column of the matrix.
    #[error(
        "row {row} belongs to state {state}, but the matrix has only {states} columns; states count from 0"
    )]
    StateOutOfRange {
        /// The row.
        row: usize,
        /// Its state.
        state: usize,
        /// The number of states.
        states: usize,
    },
    /// The model is past the limit of size.
    #[error(
        "the model is larger than the limit of {} states and {} transitions",
        super::STATE_LIMIT,
        super::TRANSITION_LIMIT
    )]
    TooLarge,
    /// The discount is out of range.
    #[error("the discount must be at least 0 and below 1, not {0}")]
    Discount(f64),
    /// The discount of a finite horizon, or of an inverse problem, is out of range.
    #[error("the discount must lie between 0 and 1, not {0}")]
    StageDiscount(f64),
    /// The horizon is zero or past the limit.
    #[error("the horizon must lie between 1 and {limit} for this model, not {horizon}")]
    Horizon {
        /// The horizon asked for.
        horizon: usize,
        /// The longest one possible.
        limit: usize,
    },
    /// A run from the start has no expected total.
    #[error(
        "the total from state `{0}` is not defined: a run can go on gaining and losing for ever, and neither outweighs the other; use a discount, a horizon or the average"
    )]
    Undefined(String),
    /// The graph decides every total.
    #[error("every total is 0 or infinite by the pattern of the moves alone, so there is no LP left")]
    NothingLeft,
    /// A policy's probabilities in one state are not a distribution.
    #[error("the policy's probabilities in state `{0}` must not be negative, and must sum to 1")]
    Policy(String),
    /// A limit names a cost that the process lacks.
    #[error("there is no further cost `{0}`")]
    UnknownCost(String),
    /// A number is NaN or infinite.
    #[error("{0} must be finite")]
    NotFinite(&'static str),
    /// The method does not go with the criterion.
    #[error("{0} needs {1}")]
    Unsupported(&'static str, &'static str),
    /// The start weights are not a distribution.
    #[error("start weights must be finite, not negative, and not all zero")]
    Start,
    /// The convex program or the settings were refused.
    #[error(transparent)]
    Model(#[from] ModelError),
}

impl MdpError {
    pub(super) fn require_length(name: &'static str, found: usize, expected: usize) -> Result<(), Self> {
        (found == expected).ok_or(Self::Length { name, found, expected })
    }

    /// Refuses anything but a finite number for each of `count` states or pairs.
    pub(super) fn require_numbers(name: &'static str, numbers: &[f64], count: usize) -> Result<(), Self> {
        Self::require_length(name, numbers.len(), count)?;
        numbers.iter().all(|&number| super::draft::payoff(number).is_ok()).ok_or(Self::NotFinite(name))
    }
}

/// What can be wrong with a state-action pair.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum PairFault {
    /// A probability is negative or NaN.
    #[error("{0} is not a probability")]
    Probability(f64),
    /// The probabilities are further than 1e-6 from summing to 1.
    #[error("the probabilities sum to {}, not 1", (.0 * 1e9).round() / 1e9)]
    Sum(f64),
    /// The cost or reward is NaN, infinite or so large that values would overflow.
    #[error(
        "its cost or reward is {0:e}, not a finite number below 1e250; to forbid an action, leave it out"
    )]
    Payoff(f64),
}
