//! A first gain that has a bound: the central H∞ controller, which has one if any gain does.

use faer::Mat;
use faer::linalg::solvers::Solve;

use super::GREATEST_GAMMA;
use super::evaluation::{Evaluation, Point, rising};
use super::search::{golden_section, logistic};
use crate::linalg::doubling::riccati;
use crate::linalg::small::{definite_inverse, eye, shifted};
use crate::lqr::{Bound, Radii, RobustLqr};
use crate::solver::Settings;

/// The γ that are tried before any search.
const GAMMAS: [f64; 4] = [0.6, 0.85, 0.97, 0.999];
/// A radius counts as at least this share of the other, since the central controller needs both.
const LEAST_SHARE: f64 = 1e-5;
/// The least γ is sought within this factor of 1, and to this share.
const RANGE: f64 = 1e12;
const PRECISION: f64 = 1e-6;

impl RobustLqr {
    /// The start, or else the least γ that any gain has.
    pub(super) fn start(&self, bound: Bound, settings: &Settings) -> Result<Evaluation, f64> {
        let at = |gamma: f64, odds: f64| {
            let shares = match (self.radii.a, self.radii.b) {
                (0.0, _) => [0.0, 1.0],
                (_, 0.0) => [1.0, 0.0],
                _ => [logistic(odds), logistic(-odds)],
            };
            self.evaluate(Point { k: self.central(gamma, odds)?, gamma, shares })
        };
        let (gammas, greatest) = match &bound {
            Bound::Fixed(gamma) => (std::slice::from_ref(gamma), *gamma),
            _ => (&GAMMAS[..], GREATEST_GAMMA),
        };
        if let Some(start) = gammas.iter().find_map(|&gamma| at(gamma, 0.0)) {
            return Ok(start);
        }
        let (odds, least) = self.least_gamma(settings);
        let gamma = if matches!(bound, Bound::Fixed(_)) { greatest } else { 0.5 * (least + greatest) };
        (least < greatest).then(|| at(gamma, odds)).flatten().ok_or(least)
    }

    /// The log odds of α at which γ can be least, and that γ. It is in proportion to the radii.
    pub(super) fn least_gamma(&self, settings: &Settings) -> (f64, f64) {
        let mut guess = 1.0_f64;
        golden_section(-14.0..14.0, 2e-3, |odds| {
            let is_enough =
                |gamma: f64| settings.monitor.stopped().is_none() && self.central(gamma, odds).is_some();
            let (mut low, mut high, mut factor) = (guess, guess, 1.01_f64);
            while !is_enough(high) {
                (low, high, factor) = (high, high * factor, factor * factor);
                if high > RANGE * RANGE {
                    return f64::INFINITY;
                }
            }
            while low == high && low > RANGE.recip() {
                (low, factor) = (high / factor, factor * factor);
                high = if is_enough(low) { low } else { high };
            }
            while high > low * (1.0 + PRECISION) {
                let middle = (low * high).sqrt();
                *(if is_enough(middle) { &mut high } else { &mut low }) = middle;
            }
            guess = high;
            high
        })
    }

    /// With P = aI + A'(P⁻¹ + BB'/b − I)⁻¹A ≺ I, it is K = B'(P⁻¹ + BB'/b − I)⁻¹A/b.
    fn central(&self, gamma: f64, odds: f64) -> Option<Mat<f64>> {
        let (plant, Radii { a, b }) = (&self.plant, self.radii);
        let reach = Some(plant.b.norm_l2()).filter(|&reach| reach > 0.0).unwrap_or(1.0);
        let (a, b) = (a.max(LEAST_SHARE * b / reach), b.max(LEAST_SHARE * a * reach));
        let (a, b) = ((a / gamma).powi(2) / logistic(odds), (b / gamma).powi(2) / logistic(-odds));
        let (g, mut is_rising) = (shifted(&plant.b * plant.b.transpose() / b, -1.0), rising());
        let is_below_one = |p: &Mat<f64>| shifted(-p, 1.0).llt(faer::Side::Lower).is_ok();
        let (p, _) = riccati(plant.a.clone(), g.clone(), eye(plant.sizes().0, a), |p| {
            is_rising(p) && is_below_one(p)
        })?;
        let onward = (definite_inverse(&p)? + g).llt(faer::Side::Lower).ok()?.solve(&plant.a);
        Some(plant.b.transpose() * onward / b)
    }
}
