//! The discounted problem: minimise E Σ γᵗ c(sₜ, aₜ), by either road, with a certified error.

use super::bellman::Operator;
use super::bounds::certify;
use super::programs::manne_lp;
use super::roads::by_either_road;
use super::start::uniform;
use super::{Mdp, MdpError, Solution, policy_iteration};
use crate::solver::Settings;

/// A [`DynamicProgram`](super::DynamicProgram) with a discount, for the programs that only such a one has.
#[derive(Clone, Debug)]
pub struct Discounted<'a> {
    pub(super) mdp: &'a Mdp,
    pub(super) discount: f64,
    pub(super) start: Vec<f64>,
}

impl<'a> Discounted<'a> {
    /// Policy iteration, which may start from a guess of the values in costs, or Manne's LP under a named solver.
    /// Either answer is certified by one sweep of the Bellman operator.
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

    pub(super) fn operator(&self) -> Operator<'a> {
        Operator { dynamics: &self.mdp.dynamics, cost: &self.mdp.cost, discount: self.discount }
    }
}
