//! The robust static gain: by descent on its bound, which Riccati equations give in O(n³), or by its program.

mod descent;
mod evaluation;
mod program;
mod search;
mod start;

pub(super) use program::Budget;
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
use search::logistic;

const NAME: &str = "riccati-descent";
const GREATEST_GAMMA: f64 = 1.0 - 1e-9;
/// `auto` falls back on the static gain's program up to this many states and inputs together.
pub const FALLBACK_LIMIT: usize = 100;
/// The gain is found to these multiples of the tolerance, until the check passes.
const PRECISIONS: [f64; 2] = [1e-1, 1e-3];
const TANGENT_LIMIT: usize = 20;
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
    let at = |budget: Budget, bound: Bound| {
        let program = problem.static_program_with(budget);
        Synthesis::of_program(&program.model, settings, |answer| {
            let [x, z, s, t] =
                [&program.x, &program.z, &program.s, &program.t].map(|part| answer.candidate(part).ok());
            recomputed(problem, bound, &x?, &z?, &(s? / t?[(0, 0)]))
        })
    };
    let mut found = match bound {
        Bound::Fixed(gamma) => return at(Budget::Fixed(gamma), bound),
        Bound::Tight => return at(Budget::Tight, bound),
        Bound::Published => at(Budget::Tight, Bound::Tight)?,
    };
    // The best tangent is the one at the γ of its own optimum. The secant method seeks it, in log odds.
    let odds =
        |found: &Synthesis| found.design.as_ref().map(|design| (design.gamma / (1.0 - design.gamma)).ln());
    let (Some(mut guess), mut last) = (odds(&found), None::<(f64, f64)>) else { return Ok(found) };
    for _ in 0..TANGENT_LIMIT {
        found = at(Budget::Tangent(logistic(guess)), bound)?;
        let Some(own) = odds(&found) else { break };
        let (miss, gamma) = (own - guess, logistic(guess));
        if gamma * miss * miss <= 0.02 * settings.tolerance {
            return Ok(found);
        }
        let stretch = last
            .replace((guess, miss))
            .map_or(1.0, |(before, its_miss)| (guess - before) / (its_miss - miss));
        guess += miss * if stretch.is_finite() { stretch.clamp(0.5, 4.0) } else { 1.0 };
    }
    Ok(Synthesis { status: settings.verdict(false), ..found })
}

/// The gain of a point of the program, with the least bound that its multipliers s/t prove.
fn recomputed(problem: &RobustLqr, bound: Bound, x: &Mat<f64>, z: &Mat<f64>, s: &Mat<f64>) -> Option<Design> {
    let (k, s) = (
        solve_semidefinite(x, &z.transpose().to_owned()).transpose().to_owned(),
        [0, 1].map(|i| s[(i, 0)].max(1e-20)),
    );
    let (budget, shares) = (
        if let Bound::Fixed(gamma) = bound { gamma * gamma } else { s[0] + s[1] },
        s.map(|own| own / (s[0] + s[1])),
    );
    let odds = budget / (1.0 - budget);
    let eased = |easing: f64| {
        let gamma = (1.0 + (odds * (1.0 + easing)).recip()).sqrt().recip();
        Some(problem.evaluate(Point { k: k.clone(), gamma, shares })?.design(bound))
    };
    EASINGS.into_iter().filter_map(eased).min_by(|one, other| one.bound.total_cmp(&other.bound))
}
