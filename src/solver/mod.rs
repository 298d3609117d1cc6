//! Solvers for the standard program: one trait, its backends, and the checking and retrying around them.

mod checked;
mod clarabel;
mod conflict;
#[cfg(not(feature = "system-blas"))]
mod lapack;
#[cfg(feature = "osqp")]
mod osqp;
mod settings;
mod stacked;

pub use self::clarabel::Clarabel;
#[cfg(feature = "osqp")]
pub use self::osqp::Osqp;
pub use checked::CheckedSolver;
pub use conflict::conflict;
pub use settings::{Choice, Settings};

use crate::program::{Cone, Outcome, Program, ProgramError};
use crate::progress::Monitor;

/// Solves a program once, and checks the answer.
pub fn solve(program: &Program, settings: &Settings) -> Result<Outcome, SolveError> {
    CheckedSolver::new(settings)?.solve(program)
}

/// A numerical method for the standard program. Nothing that it says is believed unchecked.
pub trait Backend: Send {
    /// The name that results carry.
    fn name(&self) -> &'static str;

    /// Refuses a valid program that this backend cannot take.
    fn accepts(&self, program: &Program) -> Result<(), SolveError>;

    /// Works on an accepted program until it meets `goal` by its own measure.
    ///
    /// While successive programs share their cones and sparsity pattern, a backend keeps its
    /// set-up, and any warm start.
    fn solve(&mut self, program: &Program, goal: Goal, monitor: &Monitor) -> Answer;

    /// Whether it does best on a program that has been brought to natural units first.
    fn wants_equilibration(&self) -> bool;

    /// Forgets the set-up and the warm start.
    fn reset(&mut self);
}

/// How far a backend should go.
#[derive(Clone, Copy, Debug)]
pub struct Goal {
    /// The relative residuals and gap to reach.
    pub accuracy: f64,
    /// The gap is relative to the objective, or to this if the objective is smaller.
    pub objective_floor: f64,
    /// How many attempts came before. A backend may use this to try other settings.
    pub retry: usize,
}

impl Goal {
    /// The gap between two values of ½ x'Px + q'x, as it is compared with the accuracy.
    pub fn relative_gap(self, primal: f64, dual: f64, constant: f64) -> f64 {
        (primal - dual).abs() / primal.abs().min((primal + constant).abs()).max(self.objective_floor)
    }
}

/// What one run of a backend gives.
#[derive(Clone, Debug)]
pub struct Answer {
    /// What it says of the program.
    pub claim: Claim,
    /// How many iterations it took.
    pub iterations: usize,
}

/// An unchecked statement about a program.
#[derive(Clone, Debug)]
pub enum Claim {
    /// The last iterate, converged or not.
    Point {
        /// The variables.
        x: Vec<f64>,
        /// The duals.
        z: Vec<f64>,
    },
    /// A Farkas vector.
    Infeasible(Vec<f64>),
    /// An improving direction.
    Unbounded(Vec<f64>),
    /// Why there is nothing to offer.
    Failure(String),
}

/// Why a solve could not start.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum SolveError {
    /// The program is faulty.
    #[error(transparent)]
    Program(#[from] ProgramError),
    /// The tolerance is out of range.
    #[error("the tolerance must lie between 1e-14 and 0.1, not {0:?}")]
    Tolerance(f64),
    /// The named solver lacks a cone.
    #[error("{solver} has no {cone} cone, which constraint `{constraint}` needs; use `auto` or `clarabel`")]
    MissingCone {
        /// The solver.
        solver: &'static str,
        /// The cone.
        cone: Cone,
        /// The first block that needs it.
        constraint: String,
    },
    /// The solver's factorisation would not fit in memory.
    #[error("{solver} would need about {gigabytes:.0} GB for this program, above its limit of {limit:.0} GB")]
    TooLarge {
        /// The solver.
        solver: &'static str,
        /// The estimate.
        gigabytes: f64,
        /// The limit.
        limit: f64,
    },
    /// OSQP was asked of a build without it.
    #[error("this build has no OSQP: install CMake (`pip install cmake`) and build with `--features osqp`")]
    OsqpNotBuilt,
}
