//! NumPy's arrays as faer's and sprs's matrices, and back.

use bellcone::faer::Mat;
use bellcone::program::compressed;
use bellcone::sprs::CsMat;
use numpy::ndarray::Array2;
use numpy::{IntoPyArray, PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::refused;

/// A SciPy matrix: its shape, whether it is by columns, and its three arrays.
#[derive(FromPyObject)]
pub struct Sparse<'py>(
    (usize, usize),
    bool,
    PyReadonlyArray1<'py, i64>,
    PyReadonlyArray1<'py, i64>,
    PyReadonlyArray1<'py, f64>,
);

impl Sparse<'_> {
    pub fn matrix(&self, name: &str) -> PyResult<CsMat<f64>> {
        compressed(name, self.0, self.1, (self.2.as_slice()?, self.3.as_slice()?, self.4.as_slice()?))
            .map_err(refused)
    }
}

pub fn dense(array: &PyReadonlyArray2<'_, f64>) -> Mat<f64> {
    let view = array.as_array();
    Mat::from_fn(view.nrows(), view.ncols(), |i, j| view[(i, j)])
}

pub fn array<'py>(py: Python<'py>, matrix: &Mat<f64>) -> Bound<'py, PyArray2<f64>> {
    Array2::from_shape_fn(matrix.shape(), |place| matrix[place]).into_pyarray(py)
}
