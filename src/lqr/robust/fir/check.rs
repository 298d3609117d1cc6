//! Bounds from both sides, which hold for any point and any duals, however they were found.

use faer::Mat;

use super::operator::{Blocks, Operator};
use super::toeplitz::{from_lags, lag_sums};
use crate::linalg::small::{inner, shifted, spectral_norm, spectrum};
use crate::linalg::{largest, relative};
use crate::lqr::{Controller, Design, RobustLqr};
use crate::program::Certificate;

/// The controller of a response, with its bound. G and β only witness its H∞ norm, and their faults add to that.
pub(super) fn design(
    problem: &RobustLqr,
    response: &Mat<f64>,
    gram: &Mat<f64>,
    beta: [f64; 2],
) -> Option<Design> {
    let ((n, m), q, t) = (problem.plant.sizes(), response.ncols(), response[(0, 0)]);
    let (length, mut phi, beta) = (q / n, response / t, beta.map(|beta| beta / t));
    phi.get_mut(..n, ..n).copy_from(Mat::<f64>::identity(n, n));
    let mut defects = problem.plant.joined() * &phi;
    let mut early = defects.get_mut(.., ..q - n);
    early -= phi.get(..n, n..);
    let slack = spectral_norm(defects.get(.., q - n..))
        + (0..length - 1).map(|k| defects.subcols(k * n, n).norm_l2()).sum::<f64>();

    let entry = |i: usize, j: usize| match (i.max(j), i.min(j)) {
        (i, j) if i < q => gram[(i, j)] / t,
        (i, j) if j < q => problem.radius(i - q) * phi[(i - q, j)],
        (i, j) => f64::from(i == j) * beta[usize::from(i >= q + n)],
    };
    let witness = Mat::from_fn(q + n + m, q + n + m, entry);
    let (shortfall, budget) = ((-spectrum(&witness).0).max(0.0), beta[0] + beta[1]);
    let mut lags = lag_sums(&witness, n, length);
    (0..n).for_each(|i| lags[(length - 1, i * n + i)] -= budget);
    let peak = budget + length as f64 * shortfall + lags.row_iter().map(|lag| lag.norm_l2()).sum::<f64>();
    let gamma = (peak * (budget + 2.0 * shortfall)).max(0.0).sqrt() + slack;

    let steps = |rows: std::ops::Range<usize>| {
        (0..length).map(|k| phi.get(rows.clone(), k * n..(k + 1) * n).to_owned()).collect()
    };
    (gamma < 1.0 && phi.is_all_finite() && peak.is_finite()).then(|| Design {
        controller: Controller::Response { x: steps(0..n), u: steps(n..n + m) },
        bound: inner(&(problem.weights.joined() * &phi), &phi) / (1.0 - gamma).powi(2),
        gamma,
        alpha: if budget > 0.0 { (beta[0] / budget).clamp(0.0, 1.0) } else { 0.5 },
    })
}

/// What duals prove of every point of the program: 1 ≤ by_t·t + ⟨by_y, Y⟩.
pub(super) struct Cut {
    by_t: f64,
    by_y: f64,
    /// The size of the terms of `by_y`.
    terms: f64,
}

impl Cut {
    /// Once the duals are semidefinite with a block Toeplitz corner, ⟨X, S⟩ ≥ 0 gives κ(β₁ + β₂ + v) + ⟨Γ, Φ⟩ ≥ 0.
    pub fn new(operator: &Operator<'_>, duals: &Blocks) -> Self {
        let ((n, _, q), length, mut duals) = (operator.sizes, operator.responses.length, duals.clone());
        let mut lags = lag_sums(&duals[0], n, length);
        lags.row_iter_mut()
            .enumerate()
            .for_each(|(lag, mut sum)| sum *= ((length - lag.abs_diff(length - 1)) as f64).recip());
        duals[0].get_mut(..q, ..q).copy_from(from_lags(&lags, n, length));
        let duals = duals.map(|dual| {
            let shortfall = (-spectrum(&dual).0).max(0.0);
            shifted(dual, shortfall)
        });
        let kappa = largest(operator.prices(&duals, (0..n).map(|i| duals[0][(i, i)]).sum()));
        let pull = operator.pull(&duals) / kappa;
        let ((by_y, by_t), basis) = (operator.responses.adjoint(&pull), &operator.responses.basis);
        Self {
            by_t: 1.0 + by_t,
            by_y: by_y.norm_l2(),
            terms: pull.norm_l2() * basis.norm_l2() / (basis.ncols() as f64).sqrt(),
        }
    }

    /// The least of t² + ‖Y‖²/2 under the cut, with t ≥ 0.
    pub fn lower_bound(&self) -> f64 {
        (self.by_t.max(0.0).powi(2) + 2.0 * self.by_y.powi(2)).recip()
    }

    /// The cut as a proof of infeasibility, which it is if its right side vanishes.
    pub fn as_ray(&self) -> Certificate {
        Certificate::Ray {
            residual: largest([self.by_t.max(0.0), relative(self.by_y, self.terms)]),
            margin: 1.0,
        }
    }
}
