//! The Riccati equation P = Q + A'PA − (A'PB + N)(R + B'PB)⁻¹(B'PA + N'), by doubling, and its check.
//!
//! Let K be greedy for P, and C = A − BK stable. Then the cost of K is P + Σ C'ᵗECᵗ, for the residual E. That sum
//! is Newton's step, and so the error of P to first order.

use faer::linalg::solvers::Solve;
use faer::{Mat, Side};

use super::{Solution, Weights, obstruction};
use crate::linalg::doubling::{self, add_symmetric_product, stein};
use crate::linalg::relative;
use crate::linalg::small::{eye, shifted, solve_semidefinite, symmetrised, trace};
use crate::program::{Certificate, Reason, Status};
use crate::progress::Progress;
use crate::sim::Plant;
use crate::solver::Settings;

const NAME: &str = "doubling";

/// The residual that needs no Newton step.
const SMALL_RESIDUAL: f64 = 3e-13;
/// An estimate with this error is not worth reporting.
const USELESS: f64 = 0.1;
const NEWTON_STEPS: usize = 60;
/// A loop that takes more doublings than this to decay may be one that only rounding makes stable.
const SLOW: usize = 13;

#[derive(Clone, Copy)]
pub(super) struct Equation<'a> {
    pub plant: &'a Plant,
    pub weights: &'a Weights,
}

/// One step of the recursion.
pub(super) struct Backup {
    pub gain: Mat<f64>,
    pub closed: Mat<f64>,
    /// C'PC.
    pub onward: Mat<f64>,
    /// The cost of one step under the gain, and of P after it.
    pub cost: Mat<f64>,
}

/// An estimate of P whose gain is known to be stabilising.
pub(super) struct Checked {
    pub p: Mat<f64>,
    gain: Mat<f64>,
    residual: f64,
    pub error: f64,
    /// Newton's step, if the check needed it.
    step: Option<Mat<f64>>,
    is_slow: bool,
}

impl Equation<'_> {
    pub fn solve(self, settings: &Settings) -> Solution {
        let (best, iterations) = self.best(settings);
        let is_clear = best.as_ref().is_some_and(|best| best.error <= settings.tolerance && !best.is_slow);
        let proof =
            (!is_clear && settings.monitor.stopped().is_none()).then(|| obstruction::find(self)).flatten();
        let solution = match (proof, best) {
            (Some(proof), _) => proof,
            (None, Some(best)) if best.error < USELESS && trace(&best.p) >= 0.0 => best.judge(NAME, settings),
            _ if settings.monitor.stopped().is_some() => Solution::empty(settings.verdict(false), NAME),
            _ => Solution::empty(
                Status::Unverified(Reason::Failure(
                    "the equation is too ill-conditioned, as when an input barely reaches an unstable mode"
                        .to_owned(),
                )),
                NAME,
            ),
        };
        Solution { iterations, ..solution }
    }

    /// Plain doubling needs a regular R, and that Q sees every unstable mode. A start from gI needs neither, and
    /// the regularised problem at least gives a stabilising gain for Newton's method.
    pub fn best(self, settings: &Settings) -> (Option<Checked>, usize) {
        let (Weights { q, r, .. }, reach) =
            (self.weights, self.plant.b.squared_norm_l2().max(f64::MIN_POSITIVE));
        let size = Some(q.norm_l2().max(r.norm_l2() / reach)).filter(|size| size.is_normal()).unwrap_or(1.0);
        let (mut best, mut iterations) = (None::<Checked>, 0);
        for (start, ridge) in [(0.0, 0.0), (size, 0.0), (0.0, size)] {
            let Some((p, doublings)) = self.double(start, (ridge, ridge * reach), settings) else { continue };
            let (found, steps) = self.refine(p, settings);
            iterations += doublings + steps;
            best = best.into_iter().chain(found).min_by(|one, other| one.error.total_cmp(&other.error));
            if best.as_ref().is_some_and(|best| best.error <= 0.01 * settings.tolerance) {
                break;
            }
        }
        (best, iterations)
    }

    /// The limit of the recursion from start·I, with ridges on Q and R.
    fn double(self, start: f64, ridges: (f64, f64), settings: &Settings) -> Option<(Mat<f64>, usize)> {
        let (Plant { a, b }, Weights { q, r, cross }) = (self.plant, self.weights);
        let (mut h, mut r, mut cross) =
            (shifted(q.clone(), ridges.0), shifted(r.clone(), ridges.1), cross.clone());
        if start > 0.0 {
            h += start * shifted(a.transpose() * a, -1.0);
            r += start * (b.transpose() * b);
            cross = Some(self.weights.plus_cross(start * (b.transpose() * a)).transpose().to_owned());
        }
        let (r, mut a, mut g) = (r.llt(Side::Lower).ok()?, a.clone(), eye(a.nrows(), 0.0));
        add_symmetric_product(&mut g, b.as_ref(), r.solve(b.transpose()).as_ref());
        if let Some(cross) = cross {
            let direct = r.solve(cross.transpose());
            a -= b * &direct;
            h = symmetrised(h - cross * direct);
        }
        let (p, doublings) = doubling::riccati(a, g, h, |_| settings.monitor.stopped().is_none())?;
        Some((shifted(p, start), doublings))
    }

    /// Newton's method, for as long as it is needed and gains.
    fn refine(self, mut p: Mat<f64>, settings: &Settings) -> (Option<Checked>, usize) {
        let (aim, mut best) = ((1e-3 * settings.tolerance).min(1e-10), None::<Checked>);
        for steps in 0..NEWTON_STEPS {
            let Some(mut found) = self.check(p, aim) else { return (best, steps) };
            let progress =
                Progress { solver: NAME, step: steps, error: found.error, target: settings.tolerance };
            let is_done = found.error <= aim && found.residual <= SMALL_RESIDUAL
                || settings.monitor.report(progress).is_some();
            // Far from the solution, the relative error need not fall.
            if best.as_ref().is_some_and(|best| best.error < 1e-3 && best.error <= found.error) {
                return (best, steps);
            }
            match found.step.take().filter(|_| !is_done) {
                Some(step) => (p, best) = (&found.p + step, Some(found)),
                None => return (Some(found), steps),
            }
        }
        (best, NEWTON_STEPS)
    }

    pub fn back_up(self, p: &Mat<f64>) -> Backup {
        let (Plant { a, b }, n) = (self.plant, p.nrows());
        let (pb, mut curvature) = (p * b, self.weights.r.clone());
        add_symmetric_product(&mut curvature, b.transpose(), pb.as_ref());
        let gain = solve_semidefinite(&curvature, &self.weights.plus_cross(pb.transpose() * a));
        let (closed, mut onward) = (a - b * &gain, eye(n, 0.0));
        add_symmetric_product(&mut onward, closed.transpose(), (p * &closed).as_ref());
        Backup { cost: self.weights.under(&gain) + &onward, gain, closed, onward }
    }

    /// Nothing, unless the gain of P is stabilising. Newton's step is spared if the error is plainly within `enough`.
    pub fn check(self, p: Mat<f64>, enough: f64) -> Option<Checked> {
        let Backup { gain, closed, onward, cost } = self.back_up(&p);
        let (e, size) = (cost - &p, p.norm_l2());
        let residual = relative(e.norm_l2(), size);
        let by_lyapunov = (residual <= SMALL_RESIDUAL).then(|| lyapunov_error(&p, &onward, &e)).flatten();
        if let Some(error) = by_lyapunov.filter(|&error| error <= enough) {
            return Some(Checked { p, gain, residual, error, step: None, is_slow: false });
        }
        let (step, doublings) = stein(closed, e)?;
        let error = Some(relative(step.norm_l2(), size)).filter(|error| !error.is_nan())?;
        Some(Checked { p, gain, residual, error, step: Some(step), is_slow: doublings > SLOW })
    }
}

/// If P and its fall W = P − C'PC are clearly definite, C is stable. And if ±E ⪯ εW, the cost of K is within εP of P.
fn lyapunov_error(p: &Mat<f64>, onward: &Mat<f64>, e: &Mat<f64>) -> Option<f64> {
    p.llt(Side::Lower).ok()?;
    let fall = shifted(p - onward, -1e-10 * p.norm_max()).llt(Side::Lower).ok()?;
    let mut scaled = e.clone();
    fall.L().solve_lower_triangular_in_place(scaled.as_mut());
    fall.L().solve_lower_triangular_in_place(scaled.as_mut().transpose_mut());
    Some(scaled.norm_l2())
}

impl Checked {
    pub fn judge(self, solver: &'static str, settings: &Settings) -> Solution {
        let status: Status = settings.verdict(self.error <= settings.tolerance);
        Solution {
            objective: trace(&self.p),
            riccati: self.p,
            gains: vec![self.gain],
            certificate: Some(Certificate::Riccati { residual: self.residual, relative_error: self.error }),
            ..Solution::empty(status, solver)
        }
    }
}
