//! The certificate of a shortest-path problem, where a small Bellman residual alone proves nothing.
//!
//! Let w fall along the greedy pairs of J: w > Pw. Then the greedy policy surely ends. If J + εw meets its
//! Bellman inequalities from above, and J − εw meets those of all pairs from below, J* lies between the two.

use crate::linalg::{dot, largest};
use crate::mdp::bounds::ROUNDING;
use crate::mdp::proximal::Proximal;
use crate::mdp::shaped::Shaped;
use crate::mdp::solution::Certified;
use crate::solver::Settings;

/// Slacks are capped at this multiple of the residual when w is sought.
const FAR_BEHIND: f64 = 1e14;
/// The search for w ends once the bound would be this many times the tolerance.
const USELESS: f64 = 100.0;

/// The certificate with w = ±J, which takes no work and holds if all costs have one strict sign.
/// It bounds the relative error of each value.
pub(super) fn by_own_values(shaped: &Shaped<'_>, start: &[f64]) -> Certified {
    certify(shaped, shaped, shaped.potential.iter().sum::<f64>().signum(), start)
}

/// The certificate in which w is the most steps that a run can take by pairs that are nearly greedy.
pub(super) fn by_steps(shaped: &Shaped<'_>, start: &[f64], settings: &Settings) -> Certified {
    let unit = 3.0 * shaped.enclosure.magnitude().max(1e-250);
    let cost = shaped
        .slack
        .iter()
        .zip(&shaped.noise)
        .map(|(slack, noise)| ((slack - noise) / unit).min(FAR_BEHIND) - 1.0);
    let perturbed = shaped.mdp.with_costs(cost.collect());
    let mut steps = Proximal::new(&perturbed, settings);
    // Longer runs would make the bound useless.
    let most = USELESS * settings.tolerance * largest(shaped.potential.iter().copied()) / unit;
    while steps.horizon <= most.max(1.0) && steps.step(0.2) {}
    certify(shaped, &steps.shaped, -1.0, start)
}

/// w is `sign` times the potential of `witness`.
fn certify(shaped: &Shaped<'_>, witness: &Shaped<'_>, sign: f64, start: &[f64]) -> Certified {
    let least_fall = |pair: usize| {
        let cost = witness.mdp.cost[pair];
        sign * (cost - witness.slack[pair]) - witness.noise[pair] - f64::EPSILON * cost.abs()
    };
    let (mut needed, mut allowed) = (0.0_f64, f64::INFINITY);
    for (pair, (slack, noise)) in shaped.slack.iter().zip(&shaped.noise).enumerate() {
        let (slack, fall) = (slack - noise, least_fall(pair));
        if slack < 0.0 {
            needed = needed.max(if fall > 0.0 { -slack / fall } else { f64::INFINITY });
        } else if fall < 0.0 {
            allowed = allowed.min(slack / -fall);
        }
    }
    let mut share =
        if needed <= allowed && shaped.enclosure.width().is_finite() { needed } else { f64::INFINITY };
    // After an overflow, a state may have no greedy pair.
    for pair in
        shaped.policy.iter().map(|&pair| pair as usize).filter(|_| shaped.enclosure.width().is_finite())
    {
        let fall = least_fall(pair);
        share = share.max(if fall > 0.0 {
            (shaped.slack[pair] + shaped.noise[pair]) / fall
        } else {
            f64::INFINITY
        });
    }
    let scale = largest(shaped.potential.iter().copied());
    let error = |size: f64| if share.is_finite() { share * size + ROUNDING * scale } else { share };
    Certified {
        objective_error: error(dot(start, &witness.potential).abs()),
        ..Certified::new(
            shaped.potential.clone(),
            shaped.policy.clone(),
            error(largest(witness.potential.iter().copied())),
            scale,
        )
    }
}
