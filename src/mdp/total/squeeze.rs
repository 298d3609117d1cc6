//! The certificate of last resort, for processes in which a run can linger for nothing almost for ever.
//!
//! There, the least rounding in a Bellman inequality adds up without bound. Two tamer processes enclose the
//! optimum: one charges a tiny toll on each step, and in the other, states of nearly equal value are one.

use super::reduction::Reduction;
use super::{Endless, certified_iteration};
use crate::linalg::{dot, largest};
use crate::mdp::Mdp;
use crate::mdp::graph::{Graph, Quotient};
use crate::mdp::solution::Certified;
use crate::solver::Settings;

/// The toll, and the differences that count as level, as shares of the largest value.
const TOLL: f64 = 1e-13;
const LEVELS: [f64; 3] = [1e-10, 1e-8, 1e-12];

/// Values and a policy, from an estimate of the values that need not be certified.
pub(super) fn solve(mdp: &Mdp, estimate: &[f64], start: &[f64], settings: &Settings) -> Certified {
    let finer = settings.finer(0.2);
    let scale = largest(estimate.iter().copied());
    let tolled = mdp.with_costs(mdp.cost.iter().map(|cost| cost + TOLL * scale).collect());
    let upper = certified_iteration(&tolled, start, &finer);
    let (mut error_bound, mut objective_error) = (f64::INFINITY, f64::INFINITY);
    for level in LEVELS.into_iter().filter(|_| upper.error_bound.is_finite()) {
        let lower = levelled(mdp, estimate, level * scale, start, &finer);
        let gaps: Vec<f64> = upper.value.iter().zip(&lower.value).map(|(high, low)| high - low).collect();
        error_bound = error_bound.min(largest(gaps.iter().copied()) + lower.error_bound + upper.error_bound);
        objective_error =
            objective_error.min(dot(start, &gaps).abs() + lower.objective_error + upper.objective_error);
        if error_bound <= settings.tolerance * scale {
            break;
        }
    }
    Certified { error_bound, objective_error, is_at_rounding: true, ..upper }
}

/// The optimum if a run could jump for nothing within each plateau of the estimate, which is no higher than the true one.
fn levelled(mdp: &Mdp, estimate: &[f64], level: f64, start: &[f64], settings: &Settings) -> Certified {
    let is_level = |state: usize, pair: usize, next: usize| {
        mdp.cost[pair].abs() <= level && (estimate[state] - estimate[next]).abs() <= level
    };
    let plateaus = Graph::new(&mdp.dynamics).strong_components(is_level);
    let merged = Quotient::new(mdp, plateaus.with_singles(|_| true), |pair| Some(mdp.cost[pair]), |_| None);
    let reduction = Reduction::new(&merged.mdp, Endless::Worst, settings);
    let weights = reduction.quotient.lumped(&merged.lumped(start));
    let found = reduction.lift(match weights.is_empty() {
        true => Certified::new(Vec::new(), Vec::new(), 0.0, 0.0),
        false => certified_iteration(&reduction.quotient.mdp, &weights, settings),
    });
    let value =
        (0..start.len()).map(|state| merged.classes.of(state).map_or(0.0, |class| found.value[class]));
    Certified { value: value.collect(), ..found }
}
