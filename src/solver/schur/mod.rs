//! The Schur interior point: for programs with few variables against many rows, or with dense semidefinite blocks.
//!
//! Each Newton step eliminates the cones, and factors P + A'WA, a matrix of the variables alone.

mod complement;
mod cones;
mod constraints;
mod dualised;
mod generation;
mod interior;
mod lanczos;
mod newton;
mod pairing;
mod second_order;
mod semidefinite;
mod storage;

use super::census::Census;
use super::{Answer, Backend, Goal, SolveError};
use crate::linalg::threads_for;
use crate::program::{Cone, Program};

const NAME: &str = "schur";
/// With at most this many variables, the later attempts take a program as it stands even if its dual is smaller.
const AFFORDABLE: usize = 3000;

/// The Schur-complement backend, for all cones but the exponential and the power cone.
#[derive(Clone, Copy, Debug, Default)]
pub struct Schur;

impl Backend for Schur {
    fn name(&self) -> &'static str {
        NAME
    }

    fn cost(&self, census: &Census) -> f64 {
        census.schur_cost()
    }

    fn solve(&mut self, program: &Program, goal: Goal<'_>) -> Result<Answer, SolveError> {
        SolveError::require_cones(NAME, program, |cone| !matches!(cone, Cone::Exponential | Cone::Power(_)))?;
        let is_last_resort = goal.retry >= 2 && program.variables() <= AFFORDABLE;
        if let Some(dual) = dualised::Dualised::of(program).filter(|_| !is_last_resort) {
            return dual.solve(goal);
        }
        match generation::Candidates::of(program) {
            Some(candidates) => candidates.solve(goal),
            None => interior::solve(program, goal),
        }
    }

    /// It keeps nothing between solves.
    fn reset(&mut self) {}
}
