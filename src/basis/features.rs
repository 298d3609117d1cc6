//! The matrix Φ, with a row for each point and a column for each feature.

use faer::{ColRef, Mat};
use sprs::CsMat;

use crate::linalg::{SharedMatrix, entries, from_entries};
use crate::model::Expr;

/// The features of some points: from a [`Basis`](super::Basis), or your own.
#[derive(Clone, Debug)]
pub enum Features {
    /// Mostly not zero.
    Dense(SharedMatrix),
    /// Mostly zero.
    Sparse(CsMat<f64>),
}

impl Features {
    /// A feature for each point, which is 1 there and 0 elsewhere.
    pub fn tabular(points: usize) -> Self {
        Self::Sparse(CsMat::eye(points))
    }

    /// The number of points.
    pub fn rows(&self) -> usize {
        match self {
            Self::Dense(phi) => phi.as_ref().nrows(),
            Self::Sparse(phi) => phi.rows(),
        }
    }

    /// The number of features.
    pub fn size(&self) -> usize {
        match self {
            Self::Dense(phi) => phi.as_ref().ncols(),
            Self::Sparse(phi) => phi.cols(),
        }
    }

    /// Φθ.
    #[track_caller]
    pub fn times(&self, theta: &Expr) -> Expr {
        match self {
            Self::Dense(phi) => phi * theta,
            Self::Sparse(phi) => phi * theta,
        }
    }

    /// Φ as compressed rows.
    pub fn to_sparse(&self) -> CsMat<f64> {
        match self {
            Self::Sparse(phi) => phi.to_csr(),
            Self::Dense(phi) => {
                let (phi, size) = (phi.as_ref(), self.size());
                let all = (0..phi.nrows()).flat_map(|i| (0..size).map(move |k| (i, k, phi[(i, k)])));
                from_entries(phi.shape(), all.filter(|entry| entry.2 != 0.0))
            }
        }
    }

    /// MΦ, for a matrix M with a column for each point.
    pub(crate) fn premultiplied(&self, matrix: &CsMat<f64>) -> Self {
        match self {
            Self::Sparse(phi) => Self::Sparse(matrix * phi),
            Self::Dense(phi) => {
                let mut product = Mat::zeros(matrix.rows(), self.size());
                for (mut target, feature) in product.col_iter_mut().zip(phi.as_ref().col_iter()) {
                    entries(matrix).for_each(|(row, point, factor)| target[row] += factor * feature[point]);
                }
                Self::Dense(product.into())
            }
        }
    }

    /// Φ'μ, for a weight on each point.
    pub(crate) fn weighted_sum(&self, weights: &[f64]) -> Vec<f64> {
        match self {
            Self::Dense(phi) => {
                (phi.as_ref().transpose() * ColRef::from_slice(weights)).iter().copied().collect()
            }
            Self::Sparse(phi) => {
                let mut sum = vec![0.0; phi.cols()];
                entries(phi).for_each(|(point, k, feature)| sum[k] += weights[point] * feature);
                sum
            }
        }
    }
}
