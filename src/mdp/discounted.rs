//! The discounted problem: minimise E Σ γᵗ c(sₜ, aₜ), by either road, with a certified error.

use super::bellman::Operator;
use super::bounds::{Certified, certify, typical_size};
use super::dynamics::NO_PAIR;
use super::occupancy::state_occupancy;
use super::{Mdp, MdpError, policy_iteration};
use crate::linalg::{dot, largest};
use crate::model::ModelError;
use crate::program::{Certificate, Outcome, Reason, Status};
use crate::solver::{Choice, Settings};

/// `auto` falls back on the LP up to this many states. Beyond it, the factorisation may not fit in memory.
const FALLBACK_LIMIT: usize = 20_000;
/// The LP's residuals are multiplied by γ/(1 − γ) in the values, so it may need tighter tolerances than they.
const LP_TIGHTENING: [f64; 2] = [1e-3, 1e-6];

/// An MDP with a discount and a distribution of start states.
#[derive(Clone, Debug)]
pub struct Discounted<'a> {
    pub(super) mdp: &'a Mdp,
    pub(super) discount: f64,
    pub(super) start: Vec<f64>,
}

/// The values and the policy, in the MDP's own sense.
#[derive(Clone, Debug)]
pub struct Solution {
    /// `Optimal` if the error bound is within the tolerance of the largest value, and of the objective
    /// too unless that is near zero or rounding forbids it.
    pub status: Status,
    /// The value averaged over the start distribution.
    pub objective: f64,
    /// The value of each state.
    pub value: Vec<f64>,
    /// The pair to take in each state, or `None` at a terminal one. It loses at most twice the error bound.
    pub policy: Vec<Option<usize>>,
    /// The bound on the values' error.
    pub certificate: Certificate,
    /// The solver that gave the values.
    pub solver: &'static str,
    /// Its iterations.
    pub iterations: usize,
}

/// How often a policy takes each pair.
#[derive(Clone, Debug)]
pub struct Occupancy {
    /// The expected discounted number of visits to each pair, from the start distribution.
    pub visits: Vec<f64>,
    /// A bound on the summed error of the visits, as a share of their total.
    pub relative_error: f64,
}

impl<'a> Discounted<'a> {
    /// The problem with a discount in [0, 1), starting from every state alike.
    pub fn new(mdp: &'a Mdp, discount: f64) -> Result<Self, MdpError> {
        if !(0.0..1.0).contains(&discount) {
            return Err(MdpError::Discount(discount));
        }
        let states = mdp.states().count();
        Ok(Self { mdp, discount, start: vec![1.0 / states as f64; states] })
    }

    /// The same problem from another start: a weight for each state, which is divided by their sum.
    pub fn starting_from(self, mut weights: Vec<f64>) -> Result<Self, MdpError> {
        if weights.len() != self.start.len() {
            return Err(MdpError::Length { name: "start", found: weights.len(), expected: self.start.len() });
        }
        let total: f64 = weights.iter().sum();
        if !(total.is_normal() && weights.iter().all(|&weight| weight >= 0.0)) {
            return Err(MdpError::Start);
        }
        weights.iter_mut().for_each(|weight| *weight /= total);
        Ok(Self { start: weights, ..self })
    }

    /// Solves by policy iteration under [`Choice::Auto`], and by Manne's LP under a named solver.
    /// Either answer is certified by one sweep of the Bellman operator.
    pub fn solve(&self, settings: &Settings) -> Result<Solution, MdpError> {
        settings.validate().map_err(ModelError::from)?;
        let mut best = None;
        if settings.solver == Choice::Auto {
            let (certified, rounds) = policy_iteration::solve(self.operator(), &self.start, settings);
            let solution = self.judge(certified, policy_iteration::NAME, rounds, settings);
            if solution.status != Status::Unverified(Reason::Inaccurate) || self.start.len() > FALLBACK_LIMIT
            {
                return Ok(solution);
            }
            best = Some(solution);
        }
        // Weight on every state determines every value.
        let lp = Self::new(self.mdp, self.discount)?.manne_lp();
        let solve_lp = |tightening: f64| {
            let tolerance = (tightening * settings.tolerance).max(1e-14);
            let answer = lp.model.solve_with(&Settings { tolerance, ..settings.clone() })?;
            let value = match answer.candidate(&(self.mdp.sense().sign() * &lp.value)) {
                Ok(j) => j.col_as_slice(0).to_vec(),
                Err(_) => vec![0.0; self.start.len()],
            };
            let Outcome { solver, iterations, status, .. } = answer.outcome();
            Ok::<_, ModelError>((
                self.judge(certify(self.operator(), value), solver, *iterations, settings),
                status.is_optimal(),
            ))
        };
        let (first, mut can_tighten) = solve_lp(1.0)?;
        let mut best = best.into_iter().fold(first, Solution::or_better);
        for tightening in LP_TIGHTENING {
            if best.status.is_optimal() || !can_tighten {
                break;
            }
            let solution;
            (solution, can_tighten) = solve_lp(tightening)?;
            best = best.or_better(solution);
        }
        Ok(best)
    }

    /// Each pair's payoff plus the discounted value of what follows. It is as accurate as `value`, which
    /// must have an entry for each state.
    pub fn q_values(&self, value: &[f64]) -> Vec<f64> {
        self.with_sign(self.operator().q_values(&self.with_sign(value.to_vec())))
    }

    /// The occupancy of a solution's policy, which is an optimum of the [occupancy LP](Self::occupancy_lp).
    pub fn occupancy(&self, solution: &Solution, settings: &Settings) -> Occupancy {
        let policy: Vec<u32> =
            solution.policy.iter().map(|pair| pair.map_or(NO_PAIR, |pair| pair as u32)).collect();
        let (by_state, relative_error) =
            state_occupancy(&self.mdp.dynamics, self.discount, &policy, &self.start, settings);
        let mut visits = vec![0.0; self.mdp.cost.len()];
        for (pair, count) in solution.policy.iter().zip(by_state) {
            pair.iter().for_each(|&pair| visits[pair] = count);
        }
        Occupancy { visits, relative_error }
    }

    fn operator(&self) -> Operator<'a> {
        Operator { dynamics: &self.mdp.dynamics, cost: &self.mdp.cost, discount: self.discount }
    }

    /// From costs to the MDP's own sense, or back.
    fn with_sign(&self, mut values: Vec<f64>) -> Vec<f64> {
        // Adding zero turns −0 into 0.
        values.iter_mut().for_each(|value| *value = self.mdp.sense().sign() * *value + 0.0);
        values
    }

    fn judge(
        &self,
        certified: Certified,
        solver: &'static str,
        iterations: usize,
        settings: &Settings,
    ) -> Solution {
        let Certified { value, policy, certificate, is_at_rounding } = certified;
        let value = self.with_sign(value);
        let policy = policy.into_iter().map(|pair| (pair != NO_PAIR).then_some(pair as usize)).collect();
        let (objective, peak) = (dot(&self.start, &value), largest(value.iter().copied()));
        let objective_size = objective.abs().max((1e-2 * peak).min(1.0));
        let is_objective_right =
            is_at_rounding || certificate.error() * peak <= settings.tolerance * objective_size;
        let status = match certificate.error() <= settings.tolerance && is_objective_right {
            true => Status::Optimal,
            false => Status::Unverified(settings.monitor.stopped().map_or(Reason::Inaccurate, Reason::from)),
        };
        Solution { status, objective, value, policy, certificate, solver, iterations }
    }
}

impl Solution {
    /// The size of an ordinary value: the objective or the median, and not that of a few huge penalties.
    pub fn typical_size(&self) -> f64 {
        typical_size(
            self.value.len(),
            |state| self.value[state],
            self.objective,
            largest(self.value.iter().copied()),
        )
    }

    fn or_better(self, other: Self) -> Self {
        if other.certificate.error() < self.certificate.error() { other } else { self }
    }
}
