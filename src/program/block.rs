//! A named group of constraints, b − Ax ∈ K.

use sprs::CsMat;

use super::Cone;
use crate::linalg::{SharedMatrix, entries};

/// The constraints b − Ax ∈ K × … × K, with as many copies of the cone as fill the rows.
#[derive(Clone, Debug)]
pub struct Block {
    /// What errors and conflicts call the block.
    pub name: String,
    /// The cone K.
    pub cone: Cone,
    /// The matrix A.
    pub a: Coefficients,
    /// The vector b. Under [`Cone::Nonnegative`], +∞ switches a row off.
    pub b: Vec<f64>,
}

impl Block {
    /// A block from a sparse matrix, a [`SharedMatrix`] or a mix of the two.
    pub fn new(name: impl Into<String>, cone: Cone, a: impl Into<Coefficients>, b: Vec<f64>) -> Self {
        Self { name: name.into(), cone, a: a.into(), b }
    }
}

/// A block's matrix: the sum of a sparse matrix and any dense parts.
#[derive(Clone, Debug)]
pub struct Coefficients {
    /// The sparse part. It may leave off trailing columns.
    pub sparse: CsMat<f64>,
    /// The dense parts, each with all of the block's rows.
    pub dense: Vec<DensePart>,
}

/// A multiple of a shared matrix, acting on consecutive variables.
#[derive(Clone, Debug)]
pub struct DensePart {
    /// The data.
    pub matrix: SharedMatrix,
    /// The factor on every entry.
    pub factor: f64,
    /// The variable that the first column multiplies.
    pub first_variable: usize,
}

impl DensePart {
    /// The nonzero entries of one row, as `(variable, coefficient)`.
    pub(crate) fn row(&self, row: usize) -> impl Iterator<Item = (usize, f64)> + Clone {
        let values = self.matrix.as_ref().row(row);
        (0..values.ncols())
            .map(move |column| (self.first_variable + column, self.factor * values[column]))
            .filter(|&(_, value)| value != 0.0)
    }
}

impl Coefficients {
    /// The entries as `(row, variable, coefficient)`. Where parts overlap, their entries add up.
    pub fn entries(&self) -> impl Iterator<Item = (usize, usize, f64)> + Clone {
        let dense = self.dense.iter().flat_map(|part| {
            let rows = 0..part.matrix.as_ref().nrows();
            rows.flat_map(move |i| part.row(i).map(move |(j, value)| (i, j, value)))
        });
        entries(&self.sparse).chain(dense)
    }
}

impl From<CsMat<f64>> for Coefficients {
    fn from(sparse: CsMat<f64>) -> Self {
        Self { sparse, dense: Vec::new() }
    }
}

impl From<SharedMatrix> for Coefficients {
    fn from(matrix: SharedMatrix) -> Self {
        let sparse = CsMat::zero(matrix.as_ref().shape());
        Self { sparse, dense: vec![DensePart { matrix, factor: 1.0, first_variable: 0 }] }
    }
}
