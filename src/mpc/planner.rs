//! A step by either road: the structured one first, and the model where that fails or a solver is named.

use super::{Controller, Mpc, MpcError, MpcProgram, Signal};
use crate::model::{Solution, Solver};
use crate::program::{Certificate, Reason, Status};
use crate::solver::{Choice, Settings};

/// With more inputs in a horizon, a step that takes many pivots is left to the model, whose time is linear in them.
const LONG: usize = 2048;

/// The checked plan of one step.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The verdict.
    pub status: Status,
    /// The cost, with that of the measured state.
    pub objective: f64,
    /// The inputs, stage after stage, if the plan is optimal.
    pub inputs: Vec<f64>,
    /// If infeasible, limits that cannot be kept.
    pub conflict: Vec<String>,
    /// What the check measured.
    pub certificate: Option<Certificate>,
    /// The solver that gave the answer.
    pub solver: &'static str,
    /// Its iterations.
    pub iterations: usize,
}

impl Plan {
    pub(super) fn is_worse_than(&self, other: &Self) -> bool {
        let error = |plan: &Self| plan.certificate.map(|certificate| certificate.error());
        !self.status.is_optimal() || error(self) > error(other)
    }

    /// The plan in a solution of a program that was compiled finely.
    fn of(solution: &Solution, program: &MpcProgram, mpc: &Mpc, tolerance: f64) -> Result<Self, MpcError> {
        let outcome = solution.outcome();
        let status = match (solution.status(), outcome.certificate) {
            (Status::Unverified(Reason::Inaccurate), Some(best @ Certificate::Point { .. }))
                if best.error() <= tolerance =>
            {
                Status::Optimal
            }
            (status, _) => status.clone(),
        };
        let mut inputs = Vec::new();
        if status.is_optimal() {
            for (t, column) in solution.candidate(&program.inputs)?.col_iter().enumerate() {
                let limits = mpc.signal(Signal::InputMin, t).iter().zip(mpc.signal(Signal::InputMax, t));
                inputs.extend(column.iter().zip(limits).map(|(input, (low, high))| input.clamp(*low, *high)));
            }
        }
        let conflict =
            solution.conflict().iter().filter(|name| name.contains(" at stage ")).cloned().collect();
        Ok(Self {
            status,
            objective: outcome.objective,
            inputs,
            conflict,
            certificate: outcome.certificate,
            solver: outcome.solver,
            iterations: outcome.iterations,
        })
    }
}

/// Plans step after step, as `bellcone solve` does. Unlike a [`Controller`], it allocates.
///
/// ```
/// use bellcone::solver::{Choice, Settings};
/// use bellcone::{mpc::Planner, problem::Problem};
///
/// let problem = Problem::read("problems/soft-tracking.toml")?;
/// let (plan, _seconds) = Planner::new(problem.mpc()?, &Settings::using(Choice::Clarabel))?.step(&[0.0, 2.0])?;
/// assert!(plan.status.is_optimal() && (plan.inputs[0] + 0.6).abs() < 1e-6);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Planner {
    mpc: Mpc,
    settings: Settings,
    controller: Option<Controller>,
    compiled: Option<(MpcProgram, Solver)>,
}

impl Planner {
    /// A named solver gets the model at every step.
    pub fn new(mpc: &Mpc, settings: &Settings) -> Result<Self, MpcError> {
        let mpc = mpc.resolved()?;
        let mut controller = match (settings.solver == Choice::Auto).then(|| mpc.controller(settings)) {
            None | Some(Err(MpcError::Unstructured(_))) => None,
            Some(controller) => Some(controller?),
        };
        if mpc.horizon * mpc.sizes().1 > LONG {
            controller.iter_mut().for_each(|controller| controller.set_iteration_limit(LONG / 4));
        }
        Ok(Self { mpc, settings: settings.clone(), controller, compiled: None })
    }

    /// Plans from the measured state, and moves on by a step. It gives the seconds that the plan took as well.
    pub fn step(&mut self, state: &[f64]) -> Result<(Plan, f64), MpcError> {
        let (start, m) = (std::time::Instant::now(), self.mpc.sizes().1);
        let mut found = None;
        if let Some(controller) = &mut self.controller {
            match controller.step(state) {
                Ok(step) if !matches!(step.status, Status::Unverified(_)) => {
                    let seconds = start.elapsed().as_secs_f64();
                    let (status, certificate, iterations) = (step.status, step.certificate, step.iterations);
                    let conflict = step.conflict.iter().map(ToString::to_string).collect();
                    let (objective, inputs) = match status {
                        Status::Optimal => (controller.objective(), controller.planned_inputs().to_vec()),
                        _ => (f64::INFINITY, Vec::new()),
                    };
                    found = Some((
                        Plan {
                            status,
                            objective,
                            inputs,
                            conflict,
                            certificate,
                            solver: "active-set",
                            iterations,
                        },
                        seconds,
                    ));
                }
                Ok(_) => {}
                Err(MpcError::Unstructured(_)) => self.controller = None,
                Err(error) => return Err(error),
            }
        }
        let (plan, seconds) = match found {
            Some(found) => found,
            None => (self.by_model(state)?, start.elapsed().as_secs_f64()),
        };
        let applied = plan.inputs.get(..m).unwrap_or(&self.mpc.previous_input).to_vec();
        self.mpc.advance(&applied);
        self.controller.iter_mut().try_for_each(|controller| controller.set_previous_input(&applied))?;
        Ok((plan, seconds))
    }

    fn by_model(&mut self, state: &[f64]) -> Result<Plan, MpcError> {
        let (program, solver) = match self.compiled.take().filter(|(program, _)| program.fits(&self.mpc)) {
            Some(compiled) => self.compiled.insert(compiled),
            None => {
                let program = self.mpc.program()?;
                let solver = program.compile_finely(&self.settings)?;
                self.compiled.insert((program, solver))
            }
        };
        program.assign(solver, &self.mpc, state)?;
        Plan::of(&solver.solve()?, program, &self.mpc, self.settings.tolerance)
    }
}
