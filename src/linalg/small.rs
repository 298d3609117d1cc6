//! The small dense algebra of control, in the words that its formulas use.

use faer::linalg::solvers::{DenseSolveCore, Solve};
use faer::{Mat, MatRef, Side};

use super::{largest, symmetric_eigen};

/// Eigenvalues below this share of the largest count as 0, once the diagonal is scaled to ones.
const RANK: f64 = 1e-13;

/// A multiple of the identity.
pub(crate) fn eye(side: usize, scale: f64) -> Mat<f64> {
    Mat::from_fn(side, side, |i, j| if i == j { scale } else { 0.0 })
}

/// M + shift·I.
pub(crate) fn shifted(mut matrix: Mat<f64>, shift: f64) -> Mat<f64> {
    (0..matrix.nrows()).for_each(|i| matrix[(i, i)] += shift);
    matrix
}

/// (M + M')/2.
pub(crate) fn symmetrised(mut matrix: Mat<f64>) -> Mat<f64> {
    for j in 0..matrix.ncols() {
        for i in 0..j {
            let mean = 0.5 * (matrix[(i, j)] + matrix[(j, i)]);
            (matrix[(i, j)], matrix[(j, i)]) = (mean, mean);
        }
    }
    matrix
}

pub(crate) fn trace(matrix: &Mat<f64>) -> f64 {
    (0..matrix.nrows()).map(|i| matrix[(i, i)]).sum()
}

/// trace(X'Y).
pub(crate) fn inner(x: &Mat<f64>, y: &Mat<f64>) -> f64 {
    (0..x.ncols()).map(|j| super::dot(x.col_as_slice(j), y.col_as_slice(j))).sum()
}

/// The inverse of a symmetric matrix, if it is positive definite.
pub(crate) fn definite_inverse(matrix: &Mat<f64>) -> Option<Mat<f64>> {
    Some(matrix.llt(Side::Lower).ok()?.inverse())
}

/// The factors that scale a semidefinite matrix to a unit diagonal, and the matrix then.
pub(crate) fn with_unit_diagonal(matrix: &Mat<f64>) -> (Vec<f64>, Mat<f64>) {
    let factor = |i: usize| if matrix[(i, i)] > 0.0 { matrix[(i, i)].sqrt().recip() } else { 0.0 };
    let factors: Vec<f64> = (0..matrix.nrows()).map(factor).collect();
    let scaled = Mat::from_fn(factors.len(), factors.len(), |i, j| factors[i] * matrix[(i, j)] * factors[j]);
    (factors, scaled)
}

/// A solution of SX = B for a semidefinite S, which has no part in the null space if S is singular.
pub(crate) fn solve_semidefinite(s: &Mat<f64>, b: &Mat<f64>) -> Mat<f64> {
    let is_regular = |l: MatRef<'_, f64>| (0..s.nrows()).all(|i| l[(i, i)].powi(2) > RANK * s[(i, i)]);
    if let Some(factor) = s.llt(Side::Lower).ok().filter(|factor| is_regular(factor.L())) {
        return factor.solve(b);
    }
    let ((factors, scaled), mut vectors) = (with_unit_diagonal(s), Mat::zeros(s.nrows(), s.nrows()));
    let values = symmetric_eigen(scaled.as_ref(), Some(vectors.as_mut())).unwrap_or(vec![0.0; s.nrows()]);
    let floor = RANK * largest(values.iter().copied());
    let entry =
        |i, k: usize| if values[k] > floor { factors[i] * vectors[(i, k)] / values[k].sqrt() } else { 0.0 };
    let root = Mat::from_fn(s.nrows(), s.nrows(), entry);
    &root * (root.transpose() * b)
}

/// The least and the greatest eigenvalue of a symmetric matrix. They are infinite if they cannot be found.
pub(crate) fn spectrum(matrix: &Mat<f64>) -> (f64, f64) {
    let values = matrix.is_all_finite().then(|| symmetric_eigen(matrix.as_ref(), None)).flatten();
    values
        .and_then(|values| Some((*values.first()?, *values.last()?)))
        .unwrap_or((f64::NEG_INFINITY, f64::INFINITY))
}

/// The largest singular value.
pub(crate) fn spectral_norm(matrix: MatRef<'_, f64>) -> f64 {
    let tall = if matrix.nrows() < matrix.ncols() { matrix.transpose() } else { matrix };
    spectrum(&(tall.transpose() * tall)).1.max(0.0).sqrt()
}

/// The exponential, by squaring the Taylor sum of a small fraction of the matrix.
pub(crate) fn exponential(matrix: &Mat<f64>) -> Mat<f64> {
    const TERMS: u8 = 14;
    let halvings = (4.0 * matrix.norm_l2()).log2().ceil().clamp(0.0, 1000.0) as i32;
    let fraction = 0.5_f64.powi(halvings) * matrix;
    // Working on exp − I keeps the digits of modes that are slow beside the fastest.
    let nested = (2..=TERMS)
        .rev()
        .fold(eye(matrix.nrows(), 1.0), |sum, k| shifted(&fraction * sum / f64::from(k), 1.0));
    shifted(
        (0..halvings).fold(&fraction * nested, |less_one, _| &less_one * &less_one + 2.0 * &less_one),
        1.0,
    )
}
