//! The bound of a given gain, its slope, and the dual point that shows it to be least.
//!
//! With a = εA²/(αγ²), b = εB²/((1 − α)γ²) and F = A − BK, the least X that the program allows solves
//!
//! ```text
//! X = I + FYF',   Y = (X⁻¹ − aI − bK'K)⁻¹ ≻ 0,   and then   f = ⟨Q + K'RK, X⟩.
//! ```

use faer::Mat;

use crate::linalg::doubling::{riccati, stein};
use crate::linalg::relative;
use crate::linalg::small::{definite_inverse, eye, inner, shifted, symmetrised, trace};
use crate::lqr::riccati::Equation;
use crate::lqr::{Bound, Controller, Design, RobustLqr};
use crate::sim::Plant;
use crate::solver::Settings;

/// A gain with the multipliers of its bound.
#[derive(Clone, Debug)]
pub(super) struct Point {
    pub k: Mat<f64>,
    pub gamma: f64,
    /// α and 1 − α, as either may be tiny.
    pub shares: [f64; 2],
}

pub(super) struct Evaluation {
    pub point: Point,
    pub f: f64,
    /// a and b.
    pub prices: [f64; 2],
    pub x: Mat<f64>,
    pub x_inverse: Mat<f64>,
    pub y: Mat<f64>,
    /// FY.
    pub worst: Mat<f64>,
    /// How far X misses its equation.
    defect: f64,
}

/// The derivatives of f.
pub(super) struct Slope {
    pub by_gain: Mat<f64>,
    /// By the logarithms of a and b.
    pub by_prices: [f64; 2],
    /// About half the second derivative by the gain, from the left. From the right it is X.
    pub curvature: Mat<f64>,
}

impl Bound {
    /// The bound over f.
    pub(super) fn factor(self, gamma: f64) -> f64 {
        if self == Self::Published { (1.0 - gamma).powi(-2) } else { ((1.0 - gamma) * (1.0 + gamma)).recip() }
    }
}

/// Whether the traces of successive doublings rise, as they do for as long as a bound may exist.
pub(super) fn rising() -> impl FnMut(&Mat<f64>) -> bool {
    let mut last = 0.0;
    move |x| trace(x) >= std::mem::replace(&mut last, (1.0 - 1e-9) * trace(x))
}

impl RobustLqr {
    /// Nothing, unless the point proves a bound.
    pub(super) fn evaluate(&self, point: Point) -> Option<Evaluation> {
        let (Point { k, gamma, shares }, n) = (&point, self.plant.sizes().0);
        let prices = [(self.radii.a, shares[0]), (self.radii.b, shares[1])]
            .map(|(radius, share)| relative(radius * radius, share * gamma * gamma));
        let (closed, c) =
            (&self.plant.a - &self.plant.b * k, shifted(prices[1] * (k.transpose() * k), prices[0]));
        let (x, _) = riccati(closed.transpose().to_owned(), -&c, eye(n, 1.0), rising())?;
        let x_inverse = definite_inverse(&x)?;
        let y = definite_inverse(&(&x_inverse - c))?;
        let worst = &closed * &y;
        let defect = (shifted(&worst * closed.transpose(), 1.0) - &x).norm_l2();
        let f = inner(&self.weights.under(k), &x).max(0.0);
        (defect < 1.0 - gamma * gamma && f.is_finite()).then_some(Evaluation {
            point,
            f,
            prices,
            x,
            x_inverse,
            y,
            worst,
            defect,
        })
    }

    pub(super) fn slope(&self, at: &Evaluation) -> Option<Slope> {
        let (Evaluation { point: Point { k, .. }, prices: [a, b], x, x_inverse, y, worst, .. }, input) =
            (at, &self.plant.b);
        let (lambda, _) = stein(worst * x_inverse, self.weights.under(k))?;
        let pull = &lambda * worst;
        let g = worst.transpose() * &pull;
        let (kg, n) = (k * &g, x.nrows() as f64);
        let effort = -self.weights.plus_cross(-(&self.weights.r * k));
        let stiffness =
            inner(y, x_inverse) / n * symmetrised(input.transpose() * &lambda * input) + &self.weights.r;
        Some(Slope {
            by_gain: 2.0 * (effort * x - input.transpose() * pull + *b * &kg),
            by_prices: [a * trace(&g), b * inner(&kg, k)],
            curvature: shifted(stiffness, b * inner(&g, x_inverse) / n),
        })
    }

    /// The dual residual and the gap, as shares of the bound. Any perturbed plant, with its Riccati solution Λ, gives a
    /// point of the dual program. It is optimal if that plant is the worst one, and both errors have the right price.
    pub(super) fn optimality(&self, at: &Evaluation, bound: Bound, settings: &Settings) -> Option<[f64; 2]> {
        let Evaluation { point: Point { k, gamma, shares }, prices: [a, b], f, worst, defect, .. } = at;
        let (worst_input, budget) = (worst * k.transpose(), gamma * gamma);
        let plant = Plant { a: &self.plant.a + *a * worst, b: &self.plant.b - *b * &worst_input };
        let riccati = Equation { plant: &plant, weights: &self.weights }.best(settings).0?;
        let lambda = &riccati.p;
        let spent = [a * inner(&(lambda * worst), worst), b * inner(&(lambda * &worst_input), &worst_input)];
        let total = spent[0] + spent[1];
        let due = if bound == Bound::Tight { budget * trace(lambda) } else { total };
        let dual = (spent[0] - shares[0] * due).abs() + (spent[1] - shares[1] * due).abs();
        let gap = (f - (trace(lambda) - total)).abs() + riccati.error * trace(lambda);
        Some([relative(dual, *f), relative(gap, *f) + defect / (1.0 - budget)])
    }
}

impl Evaluation {
    /// The defect counts as that much less noise.
    pub fn design(&self, bound: Bound) -> Design {
        let Point { k, gamma, shares } = self.point.clone();
        let allowance = 1.0 - self.defect / (1.0 - gamma * gamma);
        Design {
            controller: Controller::Static(k),
            bound: self.f * bound.factor(gamma) / allowance,
            gamma,
            alpha: shares[0],
        }
    }
}
