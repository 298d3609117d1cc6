//! The occupancy of a policy. With a discount it solves ρ = μ + γP'ρ, and without one it is a series of such solutions.

use super::Mdp;
use super::dynamics::{Dynamics, NO_PAIR};
use super::evaluation::{Effort, Ending, Evaluator, Request};
use super::graph::{Graph, reachable};
use super::span::Span;
use crate::linalg::from_entries;
use crate::solver::Settings;

const ROUNDS: usize = 60;
/// 1 − γ in each term of a series, and the most terms.
const FADE: f64 = 1e-5;
const TERMS: usize = 200;

/// How often a policy takes each pair.
#[derive(Clone, Debug)]
pub struct Occupancy {
    /// The expected discounted number of visits to each pair, from the start distribution.
    /// Under the average criterion, it is the pair's share of the time.
    pub visits: Vec<f64>,
    /// The summed error of the visits, as a share of their total: a bound under a discount, and else an estimate.
    pub relative_error: f64,
}

pub(super) fn discounted_visits(
    mdp: &Mdp,
    discount: f64,
    policy: &[u32],
    start: &[f64],
    settings: &Settings,
) -> Occupancy {
    let reversed = reversed(mdp, policy);
    let (visits, error) = Flow::new(&reversed, discount, !mdp.dynamics.terminates()).visits(start, settings);
    by_pair(mdp, policy, &visits, error)
}

/// The visits are infinite in each recurrent class that a run may enter.
pub(super) fn total_visits(mdp: &Mdp, policy: &[u32], start: &[f64], settings: &Settings) -> Occupancy {
    let graph = Graph::new(&mdp.dynamics);
    let is_taken = |pair: usize| policy[graph.owner(pair)] == pair as u32;
    let ((recurrent, _), is_reached) =
        (graph.end_components(is_taken), reachable(&mdp.dynamics, start, is_taken));
    let passing: Vec<u32> =
        (0..policy.len()).map(|state| recurrent.of(state).map_or(policy[state], |_| NO_PAIR)).collect();
    let reversed = reversed(mdp, &passing);
    let (mut flow, mut mass, mut total) =
        (Flow::new(&reversed, 1.0 - FADE, false), start.to_vec(), vec![0.0; start.len()]);
    let mut error = f64::INFINITY;
    for _ in 0..TERMS {
        let (visits, inner_error) = flow.visits(&mass, settings);
        total.iter_mut().zip(&visits).for_each(|(total, visits)| *total += visits);
        // What the discount has taken out starts the next term.
        reversed.expectations(0..mass.len(), &visits, |state, inflow| mass[state] = FADE * inflow);
        let left: f64 = mass.iter().sum();
        error = inner_error.max(left);
        if left <= 0.01 * settings.tolerance || settings.monitor.stopped().is_some() {
            break;
        }
    }
    for state in (0..total.len()).filter(|&state| recurrent.of(state).is_some()) {
        total[state] = if is_reached[state] { f64::INFINITY } else { 0.0 };
    }
    by_pair(mdp, policy, &total, error)
}

/// The long-run share of each pair, which is the limit of μ, (1 − γ)ρ(μ), and so on.
pub(super) fn frequencies(mdp: &Mdp, policy: &[u32], start: &[f64], settings: &Settings) -> Occupancy {
    let reversed = reversed(mdp, policy);
    let mut flow = Flow::new(&reversed, 1.0 - FADE, !mdp.dynamics.terminates());
    let (mut share, mut change) = (start.to_vec(), f64::INFINITY);
    for _ in 0..TERMS {
        let (visits, error) = flow.visits(&share, settings);
        let moves = share
            .iter_mut()
            .zip(visits)
            .map(|(share, visits)| (std::mem::replace(share, FADE * visits) - *share).abs());
        let moved = moves.sum::<f64>();
        change = moved.max(error);
        if moved <= 0.1 * settings.tolerance || settings.monitor.stopped().is_some() {
            break;
        }
    }
    by_pair(mdp, policy, &share, change)
}

fn by_pair(mdp: &Mdp, policy: &[u32], by_state: &[f64], relative_error: f64) -> Occupancy {
    let mut visits = vec![0.0; mdp.cost.len()];
    policy
        .iter()
        .zip(by_state)
        .filter(|&(&pair, _)| pair != NO_PAIR)
        .for_each(|(&pair, &count)| visits[pair as usize] = count);
    Occupancy { visits, relative_error }
}

/// P' for a policy, with one row a state. Its rows are not probabilities, so it counts as terminating.
fn reversed(mdp: &Mdp, policy: &[u32]) -> Dynamics {
    let states = policy.len();
    let inflows = policy.iter().enumerate().flat_map(|(state, &pair)| {
        mdp.dynamics.outcomes(pair as usize).map(move |(next, chance)| (next, state, chance))
    });
    Dynamics::new((0..=states as u32).collect(), from_entries((states, states), inflows), vec![1.0; states])
}

/// The system ρ = μ + γP'ρ of one policy, for any μ.
struct Flow<'a> {
    reversed: &'a Dynamics,
    discount: f64,
    /// Whether no run ends.
    is_closed: bool,
    evaluator: Evaluator<'a>,
}

impl<'a> Flow<'a> {
    fn new(reversed: &'a Dynamics, discount: f64, is_closed: bool) -> Self {
        Self { reversed, discount, is_closed, evaluator: Evaluator::new(reversed, discount) }
    }

    /// How often each state is visited, and a bound on the summed error as a share of all visits.
    fn visits(&mut self, start: &[f64], settings: &Settings) -> (Vec<f64>, f64) {
        let (states, discount) = (start.len(), self.discount);
        let own_row: Vec<u32> = (0..states as u32).collect();
        // Starting with the right total leaves only the errors that fade as fast as the chain mixes.
        let total = if self.is_closed { (1.0 - discount).recip() } else { 0.0 };
        let mut occupancy: Vec<f64> = start.iter().map(|weight| total * weight).collect();
        let (mut residual, mut is_exhausted) = (vec![0.0; states], false);
        let mut round = 0;
        loop {
            self.reversed.expectations(0..states, &occupancy, |state, inflow| {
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
            let request = Request {
                policy: &own_row,
                span,
                share: 1e-3,
                effort: Effort::Full,
                monitor: &settings.monitor,
            };
            is_exhausted =
                self.evaluator.correct(request, &mut residual, &mut occupancy) == Ending::Exhausted;
            round += 1;
        }
    }
}
