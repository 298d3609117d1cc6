//! Why an MPC problem, or a step of it, is refused.

use super::Signal;
use crate::basis::BasisError;
use crate::lqr::LqrError;
use crate::model::ModelError;

/// A fault in the data of an MPC problem.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum MpcError {
    /// A matrix or a size is faulty.
    #[error(transparent)]
    Data(#[from] LqrError),
    /// A vector, or a list of them, has the wrong length.
    #[error("{name} has {found} entries, but needs {width}")]
    Length {
        /// The vector.
        name: &'static str,
        /// Its entries.
        found: usize,
        /// Those that it needs, in each row.
        width: usize,
    },
    /// An entry is NaN, or infinite where that means nothing.
    #[error("entry {entry} of {name} is {value}")]
    Entry {
        /// The vector.
        name: &'static str,
        /// The entry, from 0.
        entry: usize,
        /// Its value.
        value: f64,
    },
    /// A lower limit is above its upper one.
    #[error("{lower}[{entry}] = {} is above {upper}[{entry}] = {}{}", values.0, values.1, at_step(*step))]
    Crossed {
        /// The lower limit.
        lower: &'static str,
        /// The upper one.
        upper: &'static str,
        /// The entry, from 0.
        entry: usize,
        /// The steps from now.
        step: usize,
        /// The two values.
        values: (f64, f64),
    },
    /// The reference is not an equilibrium.
    #[error("no input holds the state at the reference{}; give an `input_reference`", at_step(*.0))]
    NotHeld(usize),
    /// There is no Riccati cost to end the horizon with.
    #[error(
        "the Riccati equation has no stabilising solution to end the horizon with; give a `terminal` weight"
    )]
    NoTerminal,
    /// The problem is one for the model's road alone.
    #[error("the structured solver cannot take this problem, since {0}")]
    Unstructured(&'static str),
    /// The first run of Learning MPC is not a feasible run to the goal.
    #[error("the first run {0}")]
    FirstRun(String),
    /// The data do not determine a model.
    #[error("no model can be fitted: {0}")]
    Fit(String),
}

fn at_step(step: usize) -> String {
    if step == 0 { String::new() } else { format!(" at step {step}") }
}

impl From<ModelError> for MpcError {
    fn from(error: ModelError) -> Self {
        Self::Data(error.into())
    }
}

impl From<BasisError> for MpcError {
    fn from(error: BasisError) -> Self {
        Self::Fit(error.to_string())
    }
}

impl MpcError {
    /// The signal at fault, if it is one.
    pub(crate) fn signal(&self) -> Option<Signal> {
        match *self {
            Self::Length { name, .. } | Self::Entry { name, .. } | Self::Crossed { lower: name, .. } => {
                name.parse().ok()
            }
            Self::NotHeld(_) => Some(Signal::Reference),
            _ => None,
        }
    }

    /// Refuses anything but a finite vector of this length.
    #[inline]
    pub(super) fn require_vector(name: &'static str, vector: &[f64], width: usize) -> Result<(), Self> {
        if vector.len() != width {
            return Err(Self::Length { name, found: vector.len(), width });
        }
        let faulty = vector.iter().position(|value| !value.is_finite());
        faulty.map_or(Ok(()), |entry| Err(Self::Entry { name, entry, value: vector[entry] }))
    }

    pub(super) fn require_ordered(
        [lower, upper]: [&'static str; 2],
        step: usize,
        low: &[f64],
        high: &[f64],
    ) -> Result<(), Self> {
        let crossed = low.iter().zip(high).position(|(low, high)| low > high);
        crossed.map_or(Ok(()), |entry| {
            Err(Self::Crossed { lower, upper, entry, step, values: (low[entry], high[entry]) })
        })
    }
}
