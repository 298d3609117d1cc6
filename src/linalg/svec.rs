//! Symmetric matrices as vectors: the upper triangle by columns, off-diagonals times √2.
//!
//! The factor makes the dot product of two such vectors the trace inner product of their matrices.

use std::f64::consts::SQRT_2;

use faer::Mat;

/// The length of the vector for a matrix of this side.
pub fn length(side: usize) -> usize {
    side * (side + 1) / 2
}

/// Where entry `(row, column)`, or its mirror image, lies in the vector.
pub fn index(row: usize, column: usize) -> usize {
    length(row.max(column)) + row.min(column)
}

/// The factor that the vector applies to entry `(row, column)`.
pub fn weight(row: usize, column: usize) -> f64 {
    if row == column { 1.0 } else { SQRT_2 }
}

/// The `(row, column)` of each place of the vector, in order.
pub fn positions(side: usize) -> impl Iterator<Item = (usize, usize)> + Clone {
    (0..side).flat_map(|column| (0..=column).map(move |row| (row, column)))
}

/// The matrix that `vector` stands for.
///
/// ```
/// let matrix = bellcone::linalg::svec::to_matrix(2, &[1.0, 2f64.sqrt(), 3.0]);
/// assert_eq!(matrix, faer::mat![[1.0, 1.0], [1.0, 3.0]]);
/// ```
pub fn to_matrix(side: usize, vector: &[f64]) -> Mat<f64> {
    Mat::from_fn(side, side, |i, j| vector[index(i, j)] / weight(i, j))
}
