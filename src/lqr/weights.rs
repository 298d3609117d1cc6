//! The cost of a step: x'Qx + u'Ru + 2x'Nu.

use faer::{Mat, Side};

use super::{LqrError, SIZE_LIMIT};
use crate::linalg::doubling::add_symmetric_product;
use crate::linalg::small::{shifted, symmetrised, with_unit_diagonal};

/// How far a weight may be from symmetric and from semidefinite, once its diagonal is scaled to ones.
const SLACK: f64 = 1e-9;

/// Weights that are known to be semidefinite.
#[derive(Clone, Debug, PartialEq)]
pub struct Weights {
    pub(crate) q: Mat<f64>,
    pub(crate) r: Mat<f64>,
    pub(super) cross: Option<Mat<f64>>,
}

impl Weights {
    /// The cost x'Qx + u'Ru.
    pub fn new(q: Mat<f64>, r: Mat<f64>) -> Result<Self, LqrError> {
        LqrError::require_at_most("the number of states or inputs", q.nrows().max(r.nrows()), SIZE_LIMIT)?;
        Ok(Self { q: semidefinite("Q", q)?, r: semidefinite("R", r)?, cross: None })
    }

    /// The same with 2x'Nu added.
    pub fn with_cross(self, cross: Mat<f64>) -> Result<Self, LqrError> {
        LqrError::require_matrix("N", &cross, (self.q.nrows(), self.r.nrows()))?;
        let weights = Self { cross: Some(cross), ..self };
        let is_sound = is_semidefinite(&weights.joined());
        LqrError::require(is_sound, "N", "small enough for [Q N; N' R] to be positive semidefinite")
            .map(|()| weights)
    }

    /// [Q N; N' R].
    pub fn joined(&self) -> Mat<f64> {
        let cross = self.cross.clone().unwrap_or_else(|| Mat::zeros(self.q.nrows(), self.r.nrows()));
        faer::concat![[self.q, cross], [cross.transpose(), self.r]]
    }

    /// The weight on x under u = −Kx.
    pub(super) fn under(&self, k: &Mat<f64>) -> Mat<f64> {
        let mut weight = self.q.clone();
        add_symmetric_product(&mut weight, k.transpose(), (&self.r * k).as_ref());
        self.cross.iter().fold(weight, |weight, cross| weight - 2.0 * symmetrised(cross * k))
    }

    /// M + N'.
    pub(super) fn plus_cross(&self, matrix: Mat<f64>) -> Mat<f64> {
        self.cross.iter().fold(matrix, |matrix, cross| matrix + cross.transpose())
    }

    pub(crate) fn require_sizes(&self, (n, m): (usize, usize)) -> Result<(), LqrError> {
        LqrError::require_matrix("Q", &self.q, (n, n)).and(LqrError::require_matrix("R", &self.r, (m, m)))
    }
}

/// The matrix without its rounding, if it is symmetric and positive semidefinite.
pub(crate) fn semidefinite(name: &'static str, matrix: Mat<f64>) -> Result<Mat<f64>, LqrError> {
    LqrError::require_matrix(name, &matrix, (matrix.nrows(), matrix.nrows()))?;
    LqrError::require(
        (&matrix - matrix.transpose()).norm_max() <= SLACK * matrix.norm_max(),
        name,
        "symmetric",
    )?;
    let matrix = symmetrised(matrix);
    LqrError::require(is_semidefinite(&matrix), name, "positive semidefinite").map(|()| matrix)
}

fn is_semidefinite(matrix: &Mat<f64>) -> bool {
    let ((factors, scaled), rounding) = (with_unit_diagonal(matrix), 1e2 * f64::EPSILON * matrix.norm_max());
    let is_empty_or_weighed =
        |(i, &factor): (usize, &f64)| factor > 0.0 || matrix.col(i).norm_max() <= rounding;
    factors.iter().enumerate().all(is_empty_or_weighed) && shifted(scaled, SLACK).llt(Side::Lower).is_ok()
}
