//! The structured road: a controller that is set up once, and whose steps take microseconds and no allocation.

mod check;
mod course;
mod dual;
mod free;
mod gauge;
mod kernels;
mod layout;
mod small;
mod solver;
mod stages;
mod tables;
mod triangle;
mod workspace;

use std::fmt;

use super::{Mpc, MpcError, Signal};
use crate::model::ModelError;
use crate::program::{Certificate, Status};
use crate::solver::Settings;
use solver::{Solver, Verdict};

/// An MPC controller for a real-time loop. It keeps time: each step moves its signals on by a row.
///
/// ```
/// # use bellcone::{faer::mat, lqr::Weights, mpc::{Mpc, Signal}, sim::Plant};
/// let (plant, weights) = (Plant::new(mat![[0.9]], mat![[0.1]])?, Weights::new(mat![[1.0]], mat![[1.0]])?);
/// let mut controller = Mpc::new(plant, weights, 10)?.controller(&Default::default())?;
/// controller.set(Signal::Reference, &[1.0])?;
/// let mut x = 0.0;
/// for _ in 0..200 {
///     x = 0.9 * x + 0.1 * controller.step(&[x])?.input[0];
/// }
/// assert!((x - 1.0).abs() < 1e-9);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Controller {
    mpc: Mpc,
    solver: Solver,
    /// Whether the plants have moved on, or rates have begun to matter, since the solver was set up.
    is_stale: bool,
}

/// The end of a step.
#[derive(Clone, Debug)]
pub struct Step<'a> {
    /// `Optimal`, `Infeasible`, or `Unverified` if the check failed or the pivots ran out.
    pub status: Status,
    /// The input to apply. Without an optimum it is the unconstrained law, cut off at the limits of the input and its rate.
    pub input: &'a [f64],
    /// If infeasible, a limit that cannot be kept.
    pub conflict: Option<Conflict>,
    /// What the check measured.
    pub certificate: Option<Certificate>,
    /// The pivots that it took.
    pub iterations: usize,
}

/// A limit that cannot be kept together with the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Conflict {
    /// Its key, such as `state_max`.
    pub limit: &'static str,
    /// Its entry, from 0.
    pub entry: usize,
    /// The t of the x_t or u_t that it limits.
    pub stage: usize,
}

impl fmt::Display for Conflict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}[{}] at stage {}", self.limit, self.entry, self.stage)
    }
}

impl Mpc {
    /// Sets up the structured solver. Of the settings, only the tolerance counts.
    pub fn controller(&self, settings: &Settings) -> Result<Controller, MpcError> {
        settings.validate().map_err(ModelError::from)?;
        if self.safe_set.is_some() {
            return Err(MpcError::Unstructured("it ends in a safe set"));
        }
        let mut mpc = self.resolved()?;
        Signal::ALL.into_iter().for_each(|signal| mpc.signals[signal].reserve(self.horizon + 1));
        let mut solver = Solver::new(&mpc, settings.tolerance)?;
        // A trial step reads the signals and warms the caches, which the first real one would have to do.
        if !mpc.varies() {
            solver.solve(&mpc, mpc.signal(Signal::Reference, 0));
            solver.forget();
        }
        Ok(Controller { solver, mpc, is_stale: false })
    }
}

impl Controller {
    /// Plans from the measured state. It allocates nothing unless the plant varies with time, and an error changes nothing.
    #[inline]
    pub fn step(&mut self, state: &[f64]) -> Result<Step<'_>, MpcError> {
        let (n, m) = self.mpc.sizes();
        MpcError::require_vector("the measured state", state, n)?;
        self.mpc.prepare()?;
        if self.is_stale {
            self.set_up_again()?;
        }
        let Verdict { status, certificate, conflict } = self.solver.solve(&self.mpc, state);
        let input = &self.solver.inputs[..m];
        self.is_stale = self.mpc.varies();
        self.solver.is_loaded &= !self.mpc.advance(input);
        Ok(Step { status, input, conflict, certificate, iterations: self.solver.space.pivots })
    }

    /// Replaces a signal from the next step on, as [`Mpc::set`] does. A first rate limit sets the solver up again.
    pub fn set(&mut self, signal: Signal, rows: &[f64]) -> Result<(), MpcError> {
        let remembered = self.mpc.remembers_input();
        self.mpc.set(signal, rows)?;
        self.solver.is_loaded = false;
        self.is_stale |= remembered != self.mpc.remembers_input();
        if self.is_stale { self.set_up_again() } else { Ok(()) }
    }

    /// Gives the input that was really applied, if it was not the last step's.
    pub fn set_previous_input(&mut self, input: &[f64]) -> Result<(), MpcError> {
        self.mpc.set_previous_input(input)
    }

    /// Caps the pivots of a step. By default that is about ten for each limit.
    pub fn set_iteration_limit(&mut self, limit: usize) {
        self.solver.space.pivot_limit = limit;
    }

    /// Forgets the warm start.
    pub fn forget(&mut self) {
        self.solver.forget();
    }

    /// The problem as it stands for the next step.
    pub fn problem(&self) -> &Mpc {
        &self.mpc
    }

    /// The last plan's inputs, stage after stage.
    pub fn planned_inputs(&self) -> &[f64] {
        &self.solver.inputs
    }

    /// The last plan's state at a stage, from 0 to the horizon.
    pub fn planned_state(&self, stage: usize) -> &[f64] {
        &self.solver.space.plan[self.solver.space.stages.layout.state(stage.min(self.mpc.horizon))]
    }

    /// The last plan's cost, with that of the measured state.
    pub fn objective(&mut self) -> f64 {
        self.solver.objective()
    }

    #[cold]
    fn set_up_again(&mut self) -> Result<(), MpcError> {
        let (tolerance, limit) = (self.solver.space.gauge.tolerance, self.solver.space.pivot_limit);
        self.solver = Solver::new(&self.mpc, tolerance)?;
        self.set_iteration_limit(limit);
        self.is_stale = false;
        Ok(())
    }
}
