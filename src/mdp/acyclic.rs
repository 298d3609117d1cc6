//! Processes whose every move goes to a later state, as when stages are unrolled: one sweep solves them.

use super::bounds::ROUNDING;
use super::dynamics::{Dynamics, NO_PAIR};
use super::solution::Certified;
use super::{Mdp, Occupancy};
use crate::linalg::{dot, largest};

pub(super) fn is_forward(dynamics: &Dynamics) -> bool {
    (0..dynamics.states()).all(|state| dynamics.successors(state).iter().all(|&next| next as usize > state))
}

/// Backs up from the last state to the first, with a bound on the rounding of each value.
pub(super) fn solve(mdp: &Mdp, discount: f64, start: &[f64]) -> Certified {
    let (mut found, mut policy) = (vec![[0.0_f64; 2]; start.len()], vec![NO_PAIR; start.len()]);
    for state in (0..start.len()).rev().filter(|&state| !mdp.pairs(state).is_empty()) {
        let (mut least, mut lowest, mut its_error) = (f64::INFINITY, f64::INFINITY, 0.0);
        for pair in mdp.pairs(state) {
            let (mut worth, mut error, mut size, mut terms) = (0.0, 0.0, mdp.cost[pair].abs(), 1.0);
            for (next, chance) in mdp.dynamics.outcomes(pair) {
                let [value, doubt] = found[next].map(|part| discount * chance * part);
                (worth, error, size, terms) =
                    (worth + value, error + doubt, size + value.abs(), terms + 0.25);
            }
            let (q, error) = (mdp.cost[pair] + worth, error + ROUNDING * terms * size);
            lowest = lowest.min(q - error);
            if q < least {
                (least, its_error, policy[state]) = (q, error, pair as u32);
            }
        }
        found[state] = [least, f64::max(its_error, least - lowest)];
    }
    let (value, errors): (Vec<f64>, Vec<f64>) = found.into_iter().map(<(f64, f64)>::from).unzip();
    let scale = largest(value.iter().copied());
    Certified {
        objective_error: dot(start, &errors),
        is_at_rounding: true,
        iterations: 1,
        ..Certified::new(value, policy, largest(errors), scale)
    }
}

/// Carries the start distribution forwards.
pub(super) fn visits(mdp: &Mdp, discount: f64, policy: &[u32], start: &[f64]) -> Occupancy {
    let (mut mass, mut visits) = (start.to_vec(), vec![0.0; mdp.cost.len()]);
    for (state, &pair) in policy.iter().enumerate().filter(|&(_, &pair)| pair != NO_PAIR) {
        let here = mass[state];
        visits[pair as usize] = here;
        mdp.dynamics
            .outcomes(pair as usize)
            .for_each(|(next, chance)| mass[next] += discount * chance * here);
    }
    Occupancy { visits, relative_error: ROUNDING * start.len() as f64 }
}
