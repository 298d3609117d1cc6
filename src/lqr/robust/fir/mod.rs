//! System level synthesis with a finite response: by an interior point that never holds G as variables, or by its program.

mod check;
mod interior;
mod newton;
mod operator;
mod program;
mod responses;
mod toeplitz;

pub use program::ResponseProgram;

use super::{RobustLqr, Synthesis};
use crate::linalg::relative;
use crate::lqr::{LqrError, Weights};
use crate::program::Status;
use crate::progress::Progress;
use crate::solver::{Choice, Settings};
use check::Cut;
use interior::Interior;
use operator::{Aim, Operator};
use responses::Responses;

const NAME: &str = "toeplitz-interior-point";

/// The most rows in a Newton system, which has length × states × max(states, inputs).
const SYSTEM_LIMIT: usize = 12_000;
const SIDE_LIMIT: usize = 3_000;
/// `auto` falls back on the program up to this length times the states.
const FALLBACK_LIMIT: usize = 100;
const ITERATION_LIMIT: usize = 80;
/// So many steps in a row that are this short mean a stall, which is usually infeasibility.
const SHORT_STEPS: usize = 4;
const SHORT: f64 = 0.05;
/// A proof of infeasibility must hold to this share of its terms.
const RAY_RESIDUAL: f64 = 1e-10;

pub(super) fn validate(length: usize, (n, m): (usize, usize)) -> Result<(), LqrError> {
    LqrError::require(length > 0, "the length", "at least 1")?;
    LqrError::require_at_most(
        "for this plant, the length",
        length,
        (SYSTEM_LIMIT / (n * n.max(m))).min(SIDE_LIMIT / n.max(m)),
    )
}

pub(super) fn solve(problem: &RobustLqr, length: usize, settings: &Settings) -> Result<Synthesis, LqrError> {
    let ((n, m), is_auto) = (problem.plant.sizes(), settings.solver == Choice::Auto);
    let mut found = match is_auto {
        true => least_bound(problem, length, settings),
        false => by_program(problem, length, settings)?,
    };
    let mut shrink = None;
    if found.design.is_none() && settings.monitor.stopped().is_none() {
        // Whether there is a bound does not depend on the weights.
        let weights = Weights::new(faer::Mat::identity(n, n), faer::Mat::identity(m, m))?;
        let margin = margin(&RobustLqr { weights, ..problem.clone() }, length, settings);
        shrink = margin.shrink;
        found = if is_auto && margin.is_settled() { margin } else { found };
    }
    if is_auto && !found.is_settled() && n * length <= FALLBACK_LIMIT && settings.monitor.stopped().is_none()
    {
        found = found.or(by_program(problem, length, settings)?);
    }
    let shrink = if found.status == Status::Infeasible {
        shrink.or(Some(0.0))
    } else {
        shrink.filter(|&shrink| shrink < 1.0)
    };
    Ok(Synthesis { shrink: shrink.filter(|_| found.design.is_none()), ..found })
}

/// Takes steps until `is_done`, or until they gain nothing.
fn iterate(
    mut interior: Interior<'_>,
    settings: &Settings,
    mut is_done: impl FnMut(&Interior<'_>, f64) -> bool,
) {
    let mut short_steps = 0;
    while let Some(length) = interior.step() {
        let error =
            relative(interior.complementarity(), interior.operator.objective(&interior.variables).abs())
                .max(interior.infeasibility);
        short_steps = if length < SHORT { short_steps + 1 } else { 0 };
        let progress =
            Progress { solver: NAME, step: interior.iterations, error, target: settings.tolerance };
        let is_spent = short_steps == SHORT_STEPS || interior.iterations == ITERATION_LIMIT || error < 1e-14;
        if is_done(&interior, error) || is_spent || settings.monitor.report(progress).is_some() {
            return;
        }
    }
}

fn least_bound(problem: &RobustLqr, length: usize, settings: &Settings) -> Synthesis {
    let mut best = Synthesis::without_design(settings.verdict(false), None, NAME, 0);
    let Some(responses) = Responses::new(problem, length) else { return best };
    let mut lower = 0.0_f64;
    iterate(Interior::new(Operator::new(problem, &responses, Aim::Bound)), settings, |interior, error| {
        let Interior { operator, variables, slacks, duals, iterations, .. } = interior;
        if error <= settings.tolerance.max(1e-6) {
            let [one, other, _] = operator.split(variables).1;
            lower = lower.max(responses.least_cost * Cut::new(operator, duals).lower_bound());
            let designs =
                check::design(problem, &operator.response(variables, 1.0), &slacks[0], [one, other])
                    .into_iter()
                    .chain(best.design.take());
            if let Some(design) = designs.min_by(|one, other| one.bound.total_cmp(&other.bound)) {
                let gap = (1.0 - lower / design.bound).abs();
                best = Synthesis::of(design, [0.0, gap], NAME, *iterations, settings);
            }
        }
        best.is_settled()
    });
    if best.is_settled() { best } else { Synthesis { status: settings.verdict(false), ..best } }
}

/// By how much the radii could be multiplied, and if that is below 1, the proof of infeasibility.
fn margin(problem: &RobustLqr, length: usize, settings: &Settings) -> Synthesis {
    let mut found = Synthesis::without_design(settings.verdict(false), None, NAME, 0);
    let Some(responses) = Responses::new(problem, length) else { return found };
    iterate(Interior::new(Operator::new(problem, &responses, Aim::Margin)), settings, |interior, error| {
        if error > 1e-4 {
            return false;
        }
        let (gain, ray) = (
            interior.operator.objective(&interior.variables),
            Cut::new(&interior.operator, &interior.duals).as_ray(),
        );
        if ray.error() <= RAY_RESIDUAL {
            found = Synthesis::without_design(Status::Infeasible, Some(ray), NAME, interior.iterations);
        }
        found.shrink = Some(gain.recip());
        found.is_settled() || gain < 1.0
    });
    found
}

fn by_program(problem: &RobustLqr, length: usize, settings: &Settings) -> Result<Synthesis, LqrError> {
    let program = problem.response_program(length);
    Synthesis::of_program(&program.model, settings, |answer| {
        let [response, gram, beta] =
            [&program.response, &program.gram, &program.beta].map(|part| answer.candidate(part).ok());
        check::design(problem, &response?, &gram?, beta.map(|beta| [beta[(0, 0)], beta[(1, 0)]])?)
    })
}
