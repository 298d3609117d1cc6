//! The responses that the dynamics allow: Φ = tΦ₀ + NY, in a basis in which the cost is J₀(t² + ‖Y‖²/2).
//!
//! Each column of Φ is the response to one disturbance, and depends on that column of Y alone.

use faer::{Mat, MatRef, Side};

use crate::linalg::small::inner;
use crate::lqr::RobustLqr;

pub(super) struct Responses {
    pub length: usize,
    /// N, with the rows of one step after another.
    pub basis: Mat<f64>,
    /// Φ₀, likewise: the cheapest response with t = 1.
    cheapest: Mat<f64>,
    /// J₀.
    pub least_cost: f64,
}

impl Responses {
    /// Nothing, if some response is free.
    pub fn new(problem: &RobustLqr, length: usize) -> Option<Self> {
        let ((n, m), ab, w) = (problem.plant.sizes(), problem.plant.joined(), problem.weights.joined());
        let (p, q) = (n + m, n * length);
        let dynamics = Mat::from_fn(p * length, q, |row, column| match (row / p, column / n) {
            (step, equation) if step == equation => f64::from(row % p == column % n),
            (step, equation) if step + 1 == equation => -ab[(column % n, row % p)],
            _ => 0.0,
        });
        let factor = dynamics.qr();
        let (orthogonal, mut start) = (factor.compute_Q(), Mat::identity(q, n));
        factor.thin_R().transpose().solve_lower_triangular_in_place(start.as_mut());
        let (particular, mut basis) = (orthogonal.get(.., ..q) * start, orthogonal.get(.., q..).to_owned());

        let weighed = |stacked: &Mat<f64>| {
            let mut product = stacked.clone();
            (0..length).for_each(|k| product.subrows_mut(k * p, p).copy_from(&w * stacked.subrows(k * p, p)));
            product
        };
        (basis.transpose() * weighed(&basis))
            .llt(Side::Lower)
            .ok()?
            .L()
            .solve_lower_triangular_in_place(basis.as_mut().transpose_mut());
        let cheapest = &particular - &basis * (basis.transpose() * weighed(&particular));
        let least_cost = inner(&cheapest, &weighed(&cheapest));
        let is_sound = least_cost > 1e-20 * w.norm_max() && basis.norm_max().powi(2) * w.norm_max() < 1e14;
        is_sound.then(|| Self { length, basis: (0.5 * least_cost).sqrt() * basis, cheapest, least_cost })
    }

    /// [Φ(1) … Φ(L)].
    pub fn response(&self, y: MatRef<'_, f64>, t: f64) -> Mat<f64> {
        let (stacked, p, n) =
            (&self.basis * y + t * &self.cheapest, self.basis.nrows() / self.length, y.ncols());
        Mat::from_fn(p, n * self.length, |i, j| stacked[(j / n * p + i, j % n)])
    }

    /// The coefficients of Y and of t in ⟨Γ, Φ⟩.
    pub fn adjoint(&self, gamma: &Mat<f64>) -> (Mat<f64>, f64) {
        let (p, n) = (gamma.nrows(), self.cheapest.ncols());
        let stacked = Mat::from_fn(p * self.length, n, |i, j| gamma[(i % p, i / p * n + j)]);
        (self.basis.transpose() * &stacked, inner(&self.cheapest, &stacked))
    }
}
