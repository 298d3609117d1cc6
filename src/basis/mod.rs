//! Bases: features φ(x) of a point, whose combinations φ(x)'θ stand for a function.
//!
//! ```
//! use bellcone::basis::{Basis, Grid, Hats};
//! use bellcone::faer::mat;
//!
//! // Three hats on [0, 4] interpolate linearly between 0, 2 and 4.
//! let hats = Hats::new(Grid::new(vec![0.0], vec![4.0], vec![3])?)?;
//! let features = hats.features(mat![[0.5], [4.0]].as_ref())?.to_sparse();
//! assert_eq!(features.get(0, 0), Some(&0.75));
//! assert_eq!(features.get(1, 2), Some(&1.0));
//! # Ok::<(), bellcone::basis::BasisError>(())
//! ```

mod features;
mod grid;
mod polynomial;
mod table;

pub use features::Features;
pub use grid::{Bins, Grid, Hats, Radial};
pub use polynomial::Polynomial;
pub use table::Tabular;
pub(crate) use table::{Identity, Parts};

use faer::{Mat, MatRef};

use crate::linalg::from_raw_rows;

/// The most features in a basis.
pub(crate) const FEATURE_LIMIT: usize = 10_000_000;
/// The most numbers in the features of all points.
const ENTRY_LIMIT: usize = 500_000_000;

/// Features of a point.
pub trait Basis: Send + Sync {
    /// The number of a point's coordinates.
    fn dimension(&self) -> usize;

    /// The number of features.
    fn size(&self) -> usize;

    /// The most features that are not zero at one point.
    fn support(&self) -> usize {
        self.size()
    }

    /// Whether the features are never negative, and sum to 1 at every point.
    fn is_partition(&self) -> bool {
        false
    }

    /// Whether they are never negative.
    fn is_nonnegative(&self) -> bool {
        self.is_partition()
    }

    /// Calls `emit(feature, value)` for each feature that is not zero at a point.
    fn evaluate(&self, point: &[f64], emit: &mut dyn FnMut(usize, f64));

    /// The features of the points in these rows. They are sparse if the basis is.
    fn features(&self, points: MatRef<'_, f64>) -> Result<Features, BasisError> {
        if points.ncols() != self.dimension() {
            return Err(BasisError::Dimension { found: points.ncols(), expected: self.dimension() });
        } else if !points.is_all_finite() {
            return Err(BasisError::NotFinite);
        } else if points.nrows().saturating_mul(self.support()) > ENTRY_LIMIT {
            return Err(BasisError::TooLarge("numbers in the features of all points", ENTRY_LIMIT));
        }
        let point = |row: usize| points.row(row).iter().copied().collect::<Vec<_>>();
        if self.support() == self.size() {
            let mut dense = Mat::zeros(points.nrows(), self.size());
            (0..points.nrows())
                .for_each(|row| self.evaluate(&point(row), &mut |k, value| dense[(row, k)] = value));
            return Ok(Features::Dense(dense.into()));
        }
        let (mut offsets, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
        for row in 0..points.nrows() {
            self.evaluate(&point(row), &mut |k, value| {
                columns.push(k);
                values.push(value);
            });
            offsets.push(values.len());
        }
        Ok(Features::Sparse(from_raw_rows(self.size(), offsets, columns, values)))
    }
}

/// Why a basis is refused.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum BasisError {
    /// Two lists differ in their number of coordinates.
    #[error("{found} coordinates are given, but {expected} are needed")]
    Dimension {
        /// The number given.
        found: usize,
        /// The number needed.
        expected: usize,
    },
    /// A matrix of features has the wrong height.
    #[error("there are {found} rows, but {expected} are needed")]
    Rows {
        /// The rows given.
        found: usize,
        /// The number of points.
        expected: usize,
    },
    /// A range is empty or not finite.
    #[error("in coordinate {0}, `low` must be below `high`, and both must be finite")]
    Range(usize),
    /// A coordinate has too few points.
    #[error("each coordinate needs at least {0} `points`")]
    Points(usize),
    /// A width is not positive.
    #[error("the `width` must be positive and finite")]
    Width,
    /// A coordinate is NaN or infinite.
    #[error("the coordinates must be finite")]
    NotFinite,
    /// The basis is past a limit of size.
    #[error("there are more than {1} {0}")]
    TooLarge(&'static str, usize),
}

/// Refuses anything but a box with finite sides.
fn require_box(low: &[f64], high: &[f64]) -> Result<(), BasisError> {
    if low.len() != high.len() {
        return Err(BasisError::Dimension { found: high.len(), expected: low.len() });
    }
    let is_side = |axis: usize| low[axis] < high[axis] && (high[axis] - low[axis]).is_finite();
    (0..low.len()).find(|&axis| !is_side(axis)).map_or(Ok(()), |axis| Err(BasisError::Range(axis)))
}
