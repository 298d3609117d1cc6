//! The discounted problem: minimise E Σ γᵗ c(sₜ, aₜ), by either road, with a certified error.

use super::bellman::Operator;
use super::bounds::certify;
use super::occupancy::discounted_visits;
use super::programs::manne_lp;
use super::roads::by_either_road;
use super::start::{distribution, uniform};
use super::{Mdp, MdpError, Occupancy, Solution, policy_iteration};
use crate::solver::Settings;

/// An MDP with a discount and a distribution of start states.
#[derive(Clone, Debug)]
pub struct Discounted<'a> {
    pub(super) mdp: &'a Mdp,
    pub(super) discount: f64,
    pub(super) start: Vec<f64>,
}

impl<'a> Discounted<'a> {
    /// The problem with a discount in [0, 1), starting from every state alike.
    pub fn new(mdp: &'a Mdp, discount: f64) -> Result<Self, MdpError> {
        if !(0.0..1.0).contains(&discount) {
            return Err(MdpError::Discount(discount));
        }
        Ok(Self { mdp, discount, start: uniform(mdp.states().count()) })
    }

    /// The same problem from another start: a weight for each state, which is divided by their sum.
    pub fn starting_from(self, weights: Vec<f64>) -> Result<Self, MdpError> {
        Ok(Self { start: distribution(weights, self.start.len())?, ..self })
    }

    /// Solves by policy iteration under [`Choice::Auto`](crate::solver::Choice::Auto), and by Manne's LP under
    /// a named solver. Either answer is certified by one sweep of the Bellman operator.
    pub fn solve(&self, settings: &Settings) -> Result<Solution, MdpError> {
        self.solve_from(None, settings)
    }

    /// Likewise, with policy iteration starting from a guess of the values in costs.
    pub(super) fn solve_from(
        &self,
        guess: Option<Vec<f64>>,
        settings: &Settings,
    ) -> Result<Solution, MdpError> {
        let (mdp, start, operator) = (self.mdp, &self.start, self.operator());
        by_either_road(
            start.len(),
            settings,
            || {
                policy_iteration::solve(operator, start, guess, settings).judge(
                    mdp,
                    start,
                    policy_iteration::NAME,
                    settings,
                )
            },
            || Ok(manne_lp(mdp, self.discount, &uniform(start.len()))),
            |value, solver| certify(operator, mdp.signed(value)).judge(mdp, start, solver, settings),
        )
    }

    /// Each pair's payoff plus the discounted value of what follows. It is as accurate as `value`, which
    /// must have an entry for each state.
    pub fn q_values(&self, value: &[f64]) -> Vec<f64> {
        self.mdp.signed(self.operator().q_values(&self.mdp.signed(value.to_vec())))
    }

    /// The occupancy of a solution's policy, which is an optimum of the [occupancy LP](Self::occupancy_lp).
    pub fn occupancy(&self, solution: &Solution, settings: &Settings) -> Occupancy {
        discounted_visits(self.mdp, self.discount, &solution.pairs(), &self.start, settings)
    }

    pub(super) fn operator(&self) -> Operator<'a> {
        Operator { dynamics: &self.mdp.dynamics, cost: &self.mdp.cost, discount: self.discount }
    }
}
