//! The finite horizon, by the backward recursion. Each P is the exact cost of the gains that follow it,
//! so the check is that each gain is stationary: (R + B'PB)K = B'PA + N'.

use faer::Mat;

use super::Solution;
use super::riccati::Equation;
use crate::linalg::small::trace;
use crate::linalg::{largest, relative};
use crate::program::{Certificate, Reason, Status};
use crate::progress::Progress;
use crate::solver::Settings;

const NAME: &str = "riccati-recursion";

pub(super) fn solve(
    equation: Equation<'_>,
    stages: usize,
    terminal: &Mat<f64>,
    settings: &Settings,
) -> Solution {
    let (b, weights) = (&equation.plant.b, equation.weights);
    let (mut p, mut gains, mut residual) = (terminal.clone(), Vec::with_capacity(stages), 0.0);
    while gains.len() < stages {
        let progress =
            Progress { solver: NAME, step: gains.len(), error: residual, target: settings.tolerance };
        if let Some(stop) = settings.monitor.report(progress) {
            return Solution::empty(Status::Unverified(stop.into()), NAME);
        }
        let (backup, bp) = (equation.back_up(&p), b.transpose() * &p);
        if !backup.cost.is_all_finite() {
            return Solution::empty(
                Status::Unverified(Reason::Failure(format!(
                    "the cost of {} stages overflows",
                    gains.len() + 1
                ))),
                NAME,
            );
        }
        let (effort, pull) = (&weights.r * &backup.gain, weights.plus_cross(&bp * &backup.closed));
        let terms =
            effort.norm_l2() + pull.norm_l2() + b.norm_l2() * p.norm_l2() * equation.plant.a.norm_l2();
        residual = largest([residual, relative((effort - pull).norm_l2(), terms)]);
        // Once P repeats to the last bit, so does every earlier stage.
        let repeats = if backup.cost == p { stages - gains.len() } else { 1 };
        gains.extend(std::iter::repeat_n(backup.gain, repeats));
        p = backup.cost;
    }
    gains.reverse();
    let relative_error = residual + stages as f64 * f64::EPSILON;
    Solution {
        objective: trace(&p),
        riccati: p,
        gains,
        certificate: Some(Certificate::Riccati { residual, relative_error }),
        iterations: stages,
        ..Solution::empty(settings.verdict(relative_error <= settings.tolerance), NAME)
    }
}
