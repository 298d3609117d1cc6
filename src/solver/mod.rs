//! Solvers for the standard program: one trait, its backends, and the checking and retrying around them.

mod census;
mod checked;
mod clarabel;
mod conflict;
#[cfg(not(feature = "system-blas"))]
mod lapack;
#[cfg(feature = "osqp")]
mod osqp;
mod schur;
mod settings;
mod stacked;

pub use self::clarabel::Clarabel;
#[cfg(feature = "osqp")]
pub use self::osqp::Osqp;
pub use census::Census;
pub use checked::CheckedSolver;
pub use conflict::conflict;
pub use schur::Schur;
pub use settings::{Choice, Settings};

use crate::program::{Cone, Outcome, Program, ProgramError, Units};
use crate::progress::Monitor;

/// The most memory that a factorisation may take.
const GIGABYTE_LIMIT: f64 = 16.0;

/// Solves a program once, and checks the answer.
pub fn solve(program: &Program, settings: &Settings) -> Result<Outcome, SolveError> {
    CheckedSolver::new(settings)?.solve(program)
}

/// A numerical method for the standard program. Nothing that it says is believed unchecked.
pub trait Backend: Send {
    /// The name that results carry.
    fn name(&self) -> &'static str;

    /// A rough cost of solving a program of this shape. Backends are tried from the cheapest.
    fn cost(&self, _census: &Census) -> f64 {
        f64::INFINITY
    }

    /// Works on a valid program until it meets `goal` by its own measure, or refuses it.
    ///
    /// While successive programs share their cones and sparsity pattern, a backend may keep its
    /// set-up, and any warm start.
    fn solve(&mut self, program: &Program, goal: Goal<'_>) -> Result<Answer, SolveError>;

    /// Forgets the set-up and the warm start.
    fn reset(&mut self);
}

/// How far a backend should go, and what it should know on the way.
#[derive(Clone, Copy, Debug)]
pub struct Goal<'a> {
    /// The relative residuals and gap to reach.
    pub accuracy: f64,
    /// The gap is relative to the objective, or to this if the objective is smaller.
    pub objective_floor: f64,
    /// The sizes to expect of the program's quantities.
    pub units: &'a Units,
    /// The number of this attempt, from 0. A backend may use it to try other settings.
    pub retry: usize,
    /// Where to report each step.
    pub monitor: &'a Monitor,
}

impl Goal<'_> {
    /// The gap between two values of ½ x'Px + q'x, as it is compared with the accuracy.
    pub fn relative_gap(self, primal: f64, dual: f64, constant: f64) -> f64 {
        relative_gap(primal, dual, constant, self.objective_floor)
    }

    /// Runs `solve` on the program as rescaled to the units, with the objective's floor there, and scales its answer back.
    fn in_units(self, program: &Program, solve: impl FnOnce(&Program, f64) -> Answer) -> Answer {
        let mut answer = solve(&self.units.rescale(program), self.objective_floor / self.units.objective);
        if let Claim::Point { x, .. } | Claim::Unbounded(x) = &mut answer.claim {
            self.units.restore_primal(x);
        }
        if let Claim::Point { z, .. } | Claim::Infeasible(z) = &mut answer.claim {
            self.units.restore_dual(z);
        }
        answer
    }
}

fn relative_gap(primal: f64, dual: f64, constant: f64, floor: f64) -> f64 {
    (primal - dual).abs() / primal.abs().min((primal + constant).abs()).max(floor)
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
    /// OSQP was asked to run something that solves semidefinite programs.
    #[error("{0} solves semidefinite programs, which osqp cannot; use `auto` or `clarabel`")]
    NotQuadratic(String),
    /// The solver's factorisation would not fit in memory.
    #[error(
        "{solver} would need about {gigabytes:.0} GB for this program, which is above the limit of {GIGABYTE_LIMIT} GB or cannot be had"
    )]
    TooLarge {
        /// The solver.
        solver: &'static str,
        /// The estimate.
        gigabytes: f64,
    },
    /// OSQP was asked of a build without it.
    #[error("this build has no OSQP: install CMake (`pip install cmake`) and build with `--features osqp`")]
    OsqpNotBuilt,
}

impl SolveError {
    /// Refuses the first block whose cone the solver lacks.
    fn require_cones(
        solver: &'static str,
        program: &Program,
        has: impl Fn(Cone) -> bool,
    ) -> Result<(), Self> {
        let lacking = program.blocks.iter().find(|block| !has(block.cone));
        lacking.map_or(Ok(()), |block| {
            Err(Self::MissingCone { solver, cone: block.cone, constraint: block.name.clone() })
        })
    }

    /// Refuses this many bytes if they are above the limit, or if the system would not grant them.
    fn require_memory(solver: &'static str, bytes: f64) -> Result<(), Self> {
        let is_granted = || std::hint::black_box(Vec::<u8>::new()).try_reserve_exact(bytes as usize).is_ok();
        let fits = bytes < 1e9 || bytes <= 1e9 * GIGABYTE_LIMIT && is_granted();
        fits.ok_or(Self::TooLarge { solver, gigabytes: bytes / 1e9 })
    }
}
