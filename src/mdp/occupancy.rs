//! The discounted occupancy of a policy: the solution ρ of ρ = μ + γP'ρ.

use super::dynamics::Dynamics;
use super::evaluation::{Effort, Ending, Evaluator, Request};
use super::span::Span;
use crate::linalg::from_entries;
use crate::solver::Settings;

const ROUNDS: usize = 60;

/// How often each state is visited, and a bound on the summed error as a share of all visits.
pub(super) fn state_occupancy(
    dynamics: &Dynamics,
    discount: f64,
    policy: &[u32],
    start: &[f64],
    settings: &Settings,
) -> (Vec<f64>, f64) {
    let states = policy.len();
    let inflows = policy.iter().enumerate().flat_map(|(state, &pair)| {
        let (next, chance) = dynamics.row(pair);
        next.iter().zip(chance).map(move |(&next, &chance)| (next as usize, state, chance))
    });
    // The reversed chain has one row a state. Its rows are not probabilities, so it counts as terminating.
    let reversed =
        Dynamics::new((0..=states as u32).collect(), from_entries((states, states), inflows), true);
    let own_row: Vec<u32> = (0..states as u32).collect();
    let mut evaluator = Evaluator::new(&reversed, discount);

    // Starting with the right total leaves only the errors that fade as fast as the chain mixes.
    let total = if dynamics.terminates() { 0.0 } else { (1.0 - discount).recip() };
    let mut occupancy: Vec<f64> = start.iter().map(|weight| total * weight).collect();
    let (mut residual, mut is_exhausted) = (vec![0.0; states], false);
    let mut round = 0;
    loop {
        reversed.expectations(0..states, &occupancy, |state, inflow| {
            residual[state] = start[state] + discount * inflow - occupancy[state]
        });
        let error = residual.iter().map(|r| r.abs()).sum::<f64>()
            / (1.0 - discount)
            / occupancy.iter().sum::<f64>().max(1.0);
        if error <= 0.1 * settings.tolerance
            || round == ROUNDS
            || is_exhausted
            || settings.monitor.stopped().is_some()
        {
            occupancy.iter_mut().for_each(|visits| *visits = visits.max(0.0));
            return (occupancy, error);
        }
        let span = residual.iter().fold(Span::EMPTY.with(0.0), |span, &r| span.with(r));
        let request =
            Request { policy: &own_row, span, share: 1e-3, effort: Effort::Full, monitor: &settings.monitor };
        is_exhausted = evaluator.correct(request, &mut residual, &mut occupancy) == Ending::Exhausted;
        round += 1;
    }
}
