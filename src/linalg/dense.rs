//! Shared dense data, and faer's factorisations on one thread so that results repeat.

use std::sync::Arc;

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor as llt;
use faer::linalg::evd;
use faer::{ColMut, Mat, MatMut, MatRef, Par};

/// A dense matrix that models and programs hold by reference, never by copy.
///
/// ```
/// use bellcone::linalg::SharedMatrix;
///
/// let by_columns = SharedMatrix::from(faer::mat![[1.0, 2.0], [3.0, 4.0]]);
/// let by_rows = SharedMatrix::from_rows(2, vec![1.0, 2.0, 3.0, 4.0]).unwrap();
/// assert_eq!(by_columns.as_ref(), by_rows.as_ref());
/// ```
#[derive(Clone, Debug)]
pub struct SharedMatrix(Arc<Storage>);

#[derive(Debug)]
enum Storage {
    Matrix(Mat<f64>),
    /// Runs of `length` entries, each a row or each a column.
    Runs {
        length: usize,
        are_rows: bool,
        values: Vec<f64>,
    },
}

impl SharedMatrix {
    /// Takes over `values` as rows of `width` entries, or gives `None` if they do not fill whole rows.
    pub fn from_rows(width: usize, values: Vec<f64>) -> Option<Self> {
        Self::from_runs(width, true, values)
    }

    /// Likewise for columns of `height` entries.
    pub fn from_columns(height: usize, values: Vec<f64>) -> Option<Self> {
        Self::from_runs(height, false, values)
    }

    fn from_runs(length: usize, are_rows: bool, values: Vec<f64>) -> Option<Self> {
        let whole = values.len().checked_rem(length) == Some(0);
        whole.then(|| Self(Arc::new(Storage::Runs { length, are_rows, values })))
    }

    /// A view of the entries.
    pub fn as_ref(&self) -> MatRef<'_, f64> {
        match &*self.0 {
            Storage::Matrix(matrix) => matrix.as_ref(),
            Storage::Runs { length, are_rows, values } => {
                let columns = MatRef::from_column_major_slice(values, *length, values.len() / length);
                if *are_rows { columns.transpose() } else { columns }
            }
        }
    }
}

impl From<Mat<f64>> for SharedMatrix {
    fn from(matrix: Mat<f64>) -> Self {
        Self(Arc::new(Storage::Matrix(matrix)))
    }
}

/// Overwrites the lower triangle with its Cholesky factor, and the rest with scratch, or gives the
/// first pivot that is not positive.
pub(crate) fn cholesky_in_place(matrix: MatMut<'_, f64>) -> Result<(), usize> {
    let scratch = llt::cholesky_in_place_scratch::<f64>(matrix.nrows(), Par::Seq, Default::default());
    let mut buffer = MemBuffer::new(scratch);
    let stack = MemStack::new(&mut buffer);
    match llt::cholesky_in_place(matrix, Default::default(), Par::Seq, stack, Default::default()) {
        Ok(_) => Ok(()),
        Err(llt::LltError::NonPositivePivot { index }) => Err(index),
    }
}

/// The ascending eigenvalues of the symmetric matrix with this lower triangle, and on request its eigenvectors.
pub(crate) fn symmetric_eigen(matrix: MatRef<'_, f64>, vectors: Option<MatMut<'_, f64>>) -> Option<Vec<f64>> {
    let side = matrix.nrows();
    let wanted = match vectors {
        Some(_) => evd::ComputeEigenvectors::Yes,
        None => evd::ComputeEigenvectors::No,
    };
    let scratch = evd::self_adjoint_evd_scratch::<f64>(side, wanted, Par::Seq, Default::default());
    let mut buffer = MemBuffer::new(scratch);
    let stack = MemStack::new(&mut buffer);
    let mut values = vec![0.0; side];
    let diagonal = ColMut::from_slice_mut(&mut values).as_diagonal_mut();
    evd::self_adjoint_evd(matrix, diagonal, vectors, Par::Seq, stack, Default::default()).ok()?;
    Some(values)
}
