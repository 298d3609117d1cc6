//! Why a control problem or its data are refused.

use super::Flaw;
use crate::model::ModelError;
use crate::sim::PlantError;

/// A fault in a control problem's data or settings.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum LqrError {
    /// The plant is faulty.
    #[error(transparent)]
    Plant(#[from] PlantError),
    /// A matrix has the wrong shape.
    #[error("{name} is {}×{}, but must be {}×{}", found.0, found.1, expected.0, expected.1)]
    Shape {
        /// The matrix.
        name: &'static str,
        /// Its shape.
        found: (usize, usize),
        /// The shape that it should have.
        expected: (usize, usize),
    },
    /// A matrix or a number is not what it must be.
    #[error("{0} must be {1}")]
    Invalid(&'static str, &'static str),
    /// The problem is past a limit of size.
    #[error("{0} must be at most {1}")]
    TooLarge(&'static str, usize),
    /// The data do not determine the plant.
    #[error("the data do not excite the plant: {0}")]
    Unexcited(String),
    /// The data are not those of a linear plant whose state is measured exactly.
    #[error(transparent)]
    Flawed(#[from] Flaw),
    /// The work was cut short.
    #[error(transparent)]
    Stopped(#[from] crate::progress::Stop),
    /// The convex program or the settings were refused.
    #[error(transparent)]
    Model(#[from] ModelError),
}

impl LqrError {
    /// Refuses anything but a finite matrix of this shape.
    pub(crate) fn require_matrix(
        name: &'static str,
        matrix: &faer::Mat<f64>,
        expected: (usize, usize),
    ) -> Result<(), Self> {
        if matrix.shape() != expected {
            return Err(Self::Shape { name, found: matrix.shape(), expected });
        }
        Self::require(matrix.is_all_finite(), name, "finite")
    }

    pub(crate) fn require(holds: bool, name: &'static str, property: &'static str) -> Result<(), Self> {
        holds.ok_or(Self::Invalid(name, property))
    }

    pub(crate) fn require_at_most(name: &'static str, size: usize, limit: usize) -> Result<(), Self> {
        (size <= limit).ok_or(Self::TooLarge(name, limit))
    }
}
