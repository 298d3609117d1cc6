//! A named group of constraints, b − Ax ∈ K.

use faer::linalg::matmul::matmul;
use faer::{Accum, ColMut, ColRef, Par};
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
    /// The nonzero entries, in the order in which memory holds them.
    fn entries(&self) -> impl Iterator<Item = (usize, usize, f64)> + Clone {
        let is_by_rows = self.matrix.as_ref().row_stride() != 1;
        let runs = if is_by_rows { self.matrix.as_ref().transpose() } else { self.matrix.as_ref() };
        (0..runs.ncols()).flat_map(move |outer| {
            let run = runs.col(outer).try_as_col_major().map_or(&[][..], |run| run.as_slice());
            run.iter().enumerate().filter(|&(_, &value)| value != 0.0).map(move |(inner, value)| {
                let (i, j) = if is_by_rows { (outer, inner) } else { (inner, outer) };
                (i, self.first_variable + j, self.factor * value)
            })
        })
    }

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
        entries(&self.sparse).chain(self.dense.iter().flat_map(DensePart::entries))
    }

    /// The entries of every `stride`-th row.
    pub(crate) fn entries_every(&self, stride: usize) -> impl Iterator<Item = (usize, usize, f64)> + Clone {
        let is_by_rows = stride > 1 && self.sparse.is_csr();
        let rows = (0..if is_by_rows { self.sparse.rows() } else { 0 }).step_by(stride);
        let filtered =
            (!is_by_rows).then(|| self.entries().filter(move |&(i, _, _)| stride == 1 || i % stride == 0));
        rows.flat_map(|i| self.row(i).map(move |(j, a)| (i, j, a))).chain(filtered.into_iter().flatten())
    }

    /// The entries of one row, as `(variable, coefficient)`. The sparse part must be stored by rows.
    pub(crate) fn row(&self, row: usize) -> impl Iterator<Item = (usize, f64)> + Clone {
        let sparse = self
            .sparse
            .indptr()
            .outer_inds_sz(row)
            .map(|k| (self.sparse.indices()[k], self.sparse.data()[k]));
        sparse.chain(self.dense.iter().flat_map(move |part| part.row(row)))
    }

    /// How many entries are stored, zeros included.
    pub fn stored(&self) -> usize {
        self.sparse.nnz()
            + self
                .dense
                .iter()
                .map(|part| part.matrix.as_ref().nrows() * part.matrix.as_ref().ncols())
                .sum::<usize>()
    }

    /// Ax.
    pub fn product(&self, x: &[f64]) -> Vec<f64> {
        let mut product = vec![0.0; self.sparse.rows()];
        entries(&self.sparse).for_each(|(i, j, a)| product[i] += a * x[j]);
        for DensePart { matrix, factor, first_variable } in &self.dense {
            let x = ColRef::from_slice(&x[*first_variable..][..matrix.as_ref().ncols()]);
            matmul(ColMut::from_slice_mut(&mut product), Accum::Add, matrix.as_ref(), x, *factor, Par::Seq);
        }
        product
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
