//! The total cost: minimise E Σ c(sₜ, aₜ), with a policy that really arrives and an error bounded from both sides.

mod reduction;
mod sandwich;
mod squeeze;

use super::policy_iteration::{NAME, is_small};
use super::programs;
use super::proximal::Proximal;
use super::roads::by_either_road;
use super::shaped::Shaped;
use super::solution::{Certified, typical_size};
use super::start::uniform;
use super::{ManneLp, Mdp, MdpError, Solution};
use crate::linalg::{dot, largest};
use crate::solver::Settings;
use reduction::Reduction;

/// How often the residual is made smaller again after a certificate has fallen short.
const RETRIES: usize = 3;
/// The residual may be this much smaller than the values need, if that saves the search for a certificate.
const THRIFT: f64 = 1e-3;

/// What a run that never ends is worth.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Endless {
    /// The sum of what it pays, which is finite if it comes to rest in a loop that is free.
    #[default]
    Summed,
    /// Infinitely bad: a policy must surely end. This is the stochastic shortest path.
    Worst,
    /// Infinitely good, as for PRISM's greatest reward on the way to a goal.
    Best,
}

/// Solves by either road. Totals that are not defined are NaN. The LP's values are certified by the structured road's.
pub(super) fn solve(
    mdp: &Mdp,
    endless: Endless,
    start: &[f64],
    settings: &Settings,
) -> Result<Solution, MdpError> {
    let reduction = Reduction::new(mdp, endless, settings);
    let (reduced, weights) = (&reduction.quotient.mdp, reduction.quotient.lumped(start));
    let judge = |found, solver| reduction.lift(found).judge(mdp, start, solver, settings);
    if weights.is_empty() {
        return Ok(judge(Certified::new(Vec::new(), Vec::new(), 0.0, 0.0), "graph"));
    }
    by_either_road(
        usize::MAX,
        settings,
        || judge(shortest_paths(reduced, &weights, settings), NAME),
        || Ok(programs::manne_lp(reduced, 1.0, &uniform(weights.len()))),
        |value, solver| {
            let finer = settings.finer(0.1);
            judge(shortest_paths(reduced, &weights, &finer).vouch_for(reduced.signed(value)), solver)
        },
    )
}

/// Manne's LP on the states whose values are finite and not plain from the graph, with each free loop as one state.
pub(super) fn manne_lp(mdp: &Mdp, endless: Endless, start: &[f64]) -> Result<ManneLp, MdpError> {
    let quotient = Reduction::new(mdp, endless, &Settings::default()).quotient;
    let classes = &quotient.classes;
    let states: Vec<usize> = (0..classes.count()).filter_map(|class| classes.members(class).next()).collect();
    match states.is_empty() {
        true => Err(MdpError::NothingLeft),
        false => Ok(ManneLp { states, ..programs::manne_lp(&quotient.mdp, 1.0, &quotient.lumped(start)) }),
    }
}

/// The structured road, on a process that some policy surely ends, and in which never ending costs infinitely much.
pub(super) fn shortest_paths(mdp: &Mdp, start: &[f64], settings: &Settings) -> Certified {
    if mdp.cost.iter().all(|&cost| cost == 0.0) {
        let first_pairs = (0..start.len()).map(|state| mdp.pairs(state).start as u32).collect();
        return Certified::new(vec![0.0; start.len()], first_pairs, 0.0, 0.0);
    }
    let found = certified_iteration(mdp, start, settings);
    if found.error_bound <= settings.tolerance * found.scale || settings.monitor.stopped().is_some() {
        return found;
    }
    let squeezed = squeeze::solve(mdp, &found.value, start, settings);
    std::cmp::min_by(found, squeezed, |one, other| one.error_bound.total_cmp(&other.error_bound))
}

fn certified_iteration(mdp: &Mdp, start: &[f64], settings: &Settings) -> Certified {
    let has_one_sign = mdp.cost.iter().all(|&cost| cost > 0.0) || mdp.cost.iter().all(|&cost| cost < 0.0);
    let least_cost = if has_one_sign {
        mdp.cost.iter().fold(f64::INFINITY, |least, cost| least.min(cost.abs()))
    } else {
        0.0
    };
    let mut caution = if is_small(&mdp.dynamics) { 0.0 } else { 0.5 };
    let (mut iteration, mut retries) = (Proximal::new(mdp, settings), 0);
    loop {
        // A residual carries into the values for as many steps as a run takes.
        let by_steps = 0.2 * allowed_error(&iteration.shaped, start, settings) / iteration.horizon;
        let by_own_values = settings.tolerance * least_cost;
        if iteration.step(caution * if by_own_values >= THRIFT * by_steps { by_own_values } else { by_steps })
        {
            continue;
        }
        let found = certify(&iteration.shaped, start, settings);
        let shortfall = (found.error_bound / found.scale / settings.tolerance).max(
            found.objective_error
                / allowed_error(&iteration.shaped, start, settings)
                    .max(settings.tolerance * dot(start, &found.value).abs()),
        );
        if shortfall <= 1.0 || iteration.is_spent() || retries == RETRIES {
            return Certified { iterations: iteration.rounds, is_at_rounding: iteration.is_spent(), ..found };
        }
        (caution, retries) = (caution * (0.01 / shortfall).max(1e-5), retries + 1);
    }
}

fn allowed_error(shaped: &Shaped<'_>, start: &[f64], settings: &Settings) -> f64 {
    let value = &shaped.potential;
    settings.tolerance
        * typical_size(value.len(), |state| value[state], dot(start, value), largest(value.iter().copied()))
}

/// The cheaper certificate if it is good enough, and otherwise the better one.
fn certify(shaped: &Shaped<'_>, start: &[f64], settings: &Settings) -> Certified {
    let cheap = sandwich::by_own_values(shaped, start);
    if cheap.error_bound <= settings.tolerance * cheap.scale {
        return cheap;
    }
    std::cmp::min_by(cheap, sandwich::by_steps(shaped, start, settings), |one, other| {
        one.error_bound.total_cmp(&other.error_bound)
    })
}
