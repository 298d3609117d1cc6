//! The robust static gain: by descent on its bound, which Riccati equations give in O(n³), or by its program.

mod descent;
mod evaluation;
mod program;
mod search;
mod start;

pub use program::StaticProgram;

use faer::Mat;

use super::{Bound, Design, Radii, RobustLqr, Synthesis};
use crate::linalg::small::solve_semidefinite;
use crate::lqr::LqrError;
use crate::lqr::riccati::Equation;
use crate::program::Status;
use crate::solver::{Choice, Settings};
use descent::Descent;
use evaluation::Point;
use search::{golden_section, logistic};

const NAME: &str = "riccati-descent";
pub(super) const GREATEST_GAMMA: f64 = 1.0 - 1e-9;
/// `auto` falls back on the program up to this many states and inputs together.
const FALLBACK_LIMIT: usize = 80;
/// The gain is found to these multiples of the tolerance, until the check passes.
const PRECISIONS: [f64; 2] = [1e-1, 1e-3];
/// A solver's point may lie just outside the constraints. It is brought inside by one of these shares.
const EASINGS: [f64; 10] = [0.0, 1e-10, 1e-9, 1e-8, 5e-8, 2e-7, 1e-6, 1e-5, 1e-4, 1e-2];

pub(super) fn solve(problem: &RobustLqr, bound: Bound, settings: &Settings) -> Result<Synthesis, LqrError> {
    let (mut least_gamma, (n, m)) = (None, problem.plant.sizes());
    let structured = (settings.solver == Choice::Auto).then(|| match problem.radii {
        Radii { a: 0.0, b: 0.0 } => exactly(problem, bound, settings),
        _ => by_descent(problem, bound, &mut least_gamma, settings),
    });
    let mut synthesis = match structured {
        Some(found)
            if found.is_settled() || n + m > FALLBACK_LIMIT || settings.monitor.stopped().is_some() =>
        {
            found
        }
        Some(found) => found.or(by_program(problem, bound, settings)?),
        None => by_program(problem, bound, settings)?,
    };
    if synthesis.design.is_none() && settings.monitor.stopped().is_none() {
        let allowed = if let Bound::Fixed(gamma) = bound { gamma } else { 1.0 };
        let least = least_gamma.unwrap_or_else(|| problem.least_gamma(settings).1);
        synthesis.shrink =
            Some(allowed / least).filter(|&shrink| shrink < 1.0 || synthesis.status == Status::Infeasible);
    }
    Ok(synthesis)
}

/// Without any error, the best gain is the regulator's.
fn exactly(problem: &RobustLqr, bound: Bound, settings: &Settings) -> Synthesis {
    let nominal = Equation { plant: &problem.plant, weights: &problem.weights }.solve(settings);
    let gamma = if let Bound::Fixed(gamma) = bound { gamma } else { 0.0 };
    let design = nominal.controller().map(|controller| Design {
        controller,
        bound: nominal.objective * bound.factor(gamma),
        gamma,
        alpha: 0.5,
    });
    let objective = design.as_ref().map_or(nominal.objective, |design| design.bound);
    Synthesis {
        objective,
        design,
        ..Synthesis::without_design(nominal.status, nominal.certificate, nominal.solver, nominal.iterations)
    }
}

fn by_descent(
    problem: &RobustLqr,
    bound: Bound,
    least_gamma: &mut Option<f64>,
    settings: &Settings,
) -> Synthesis {
    let start = problem.start(bound, settings).map_err(|least| *least_gamma = Some(least));
    let mut found = Synthesis::without_design(settings.verdict(false), None, NAME, 0);
    let Some(mut descent) = start.ok().and_then(|start| Descent::new(problem, bound, start)) else {
        return found;
    };
    for precision in PRECISIONS {
        let has_arrived = descent.run((precision * settings.tolerance).powi(2), settings);
        let at = &descent.at.evaluation;
        let [dual, gap] = problem.optimality(at, bound, settings).unwrap_or([f64::INFINITY; 2]);
        // The published bound's check is of the program at this γ, so γ itself must have come to rest.
        let unrest = if bound == Bound::Published { descent.at.slope_by_gamma().powi(2) } else { 0.0 };
        found = Synthesis::of(at.design(bound), [dual + unrest, gap], NAME, descent.evaluations, settings);
        if found.is_settled() || !has_arrived {
            break;
        }
    }
    found
}

fn by_program(problem: &RobustLqr, bound: Bound, settings: &Settings) -> Result<Synthesis, LqrError> {
    let at = |gamma: Option<f64>| -> Result<Synthesis, LqrError> {
        let program = gamma
            .map_or_else(|| problem.static_program(None), |gamma| problem.static_program_at(bound, gamma));
        let answer = program.model.solve_finely(settings)?;
        let point = [&program.x, &program.z, &program.s].map(|variable| answer.candidate(variable).ok());
        let design = match point {
            [Some(x), Some(z), Some(s)] => recomputed(problem, bound, gamma, &x, &z, [s[(0, 0)], s[(1, 0)]]),
            _ => None,
        };
        Ok(Synthesis::of_program(answer.outcome(), design, settings))
    };
    let tight = match bound {
        Bound::Fixed(gamma) => return at(Some(gamma)),
        Bound::Tight => return at(None),
        Bound::Published => by_program(problem, Bound::Tight, settings)?,
    };
    // The published factor grows faster, so its best γ is below the tight bound's.
    let Some(top) = tight.design.as_ref().map(|design| design.gamma.max(1e-9)) else { return Ok(tight) };
    let (odds, mut failure) = ((top / (1.0 - top)).ln(), None);
    let (best, _) =
        golden_section(odds - 2.0 + top.ln()..odds + 0.01, 0.3 * settings.tolerance.sqrt(), |odds| match at(
            Some(logistic(odds)),
        ) {
            Ok(found) => found.design.map_or(f64::INFINITY, |design| design.bound),
            Err(error) => {
                failure = Some(error);
                f64::INFINITY
            }
        });
    failure.map_or_else(|| at(Some(logistic(best))), Err)
}

/// The gain of a point of the program, with the least bound that its multipliers prove.
fn recomputed(
    problem: &RobustLqr,
    bound: Bound,
    gamma: Option<f64>,
    x: &Mat<f64>,
    z: &Mat<f64>,
    s: [f64; 2],
) -> Option<Design> {
    let (k, s) =
        (solve_semidefinite(x, &z.transpose().to_owned()).transpose().to_owned(), s.map(|s| s.max(1e-14)));
    let (total, shares) = (s[0] + s[1], s.map(|own| own / (s[0] + s[1])));
    let odds = gamma.map_or(total, |gamma| gamma * gamma / (1.0 - gamma * gamma));
    let eased = |easing: f64| {
        let gamma = (1.0 + (odds * (1.0 + easing)).recip()).sqrt().recip();
        Some(problem.evaluate(Point { k: k.clone(), gamma, shares })?.design(bound))
    };
    EASINGS.into_iter().filter_map(eased).min_by(|one, other| one.bound.total_cmp(&other.bound))
}
