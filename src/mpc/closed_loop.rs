//! Closing the loop around a planner.

use super::{Mpc, MpcError, Plan, Planner, STEP_LIMIT, Signal};
use crate::linalg::add_product;
use crate::lqr::LqrError;
use crate::program::Status;
use crate::progress::Progress;
use crate::solver::Settings;

/// The most numbers in the states and inputs of a run.
const ENTRY_LIMIT: usize = 100_000_000;

/// A closed loop, up to its first step without an optimum.
#[derive(Clone, Debug)]
pub struct Run {
    /// `Optimal` if every step was; otherwise the verdict on the step that ended the run.
    pub status: Status,
    /// The states, one after another. There is one more than there are inputs.
    pub states: Vec<f64>,
    /// The inputs that were applied.
    pub inputs: Vec<f64>,
    /// The time that each of them took.
    pub step_seconds: Vec<f64>,
    /// The first step's plan.
    pub first: Plan,
    /// The plan that ended the run, or else the one with the largest error.
    pub worst: Plan,
    /// The iterations of all steps.
    pub iterations: usize,
}

impl Run {
    /// Takes some steps. `plan` gives a plan and its seconds, and `apply` the state after an input, by the step's number.
    pub(super) fn of(
        start: &[f64],
        (steps, inputs): (usize, usize),
        settings: &Settings,
        mut plan: impl FnMut(&[f64]) -> Result<(Plan, f64), MpcError>,
        mut apply: impl FnMut(usize, &[f64], &[f64]) -> Vec<f64>,
    ) -> Result<Self, MpcError> {
        Self::require_steps(steps, start.len() + inputs)?;
        let (mut latest, mut state) = (plan(start)?, start.to_vec());
        let (first, worst) = (latest.0.clone(), latest.0.clone());
        let mut run = Self {
            status: Status::Optimal,
            states: state.clone(),
            inputs: Vec::new(),
            step_seconds: Vec::new(),
            first,
            worst,
            iterations: 0,
        };
        for step in 0..steps {
            if step > 0 {
                latest = plan(&state)?;
            }
            let found = &latest.0;
            (run.status, run.iterations) = (found.status.clone(), run.iterations + found.iterations);
            if found.is_worse_than(&run.worst) {
                run.worst = found.clone();
            }
            let Some(input) = found.inputs.get(..inputs) else { break };
            state = apply(step, &state, input);
            run.states.extend(&state);
            run.inputs.extend(input);
            run.step_seconds.push(latest.1);
            let stop = settings
                .monitor
                .report(Progress::counted("mpc", step + 1, steps))
                .filter(|_| step + 1 < steps);
            if !state.iter().all(|entry| entry.is_finite()) {
                run.status = Status::Diverged;
            } else if let Some(stop) = stop {
                run.status = Status::Unverified(stop.into());
            }
            if !run.status.is_optimal() {
                break;
            }
        }
        Ok(run)
    }

    /// Refuses a run that has no steps, or too many for their width.
    pub(crate) fn require_steps(steps: usize, width: usize) -> Result<(), MpcError> {
        LqrError::require(steps > 0, "the number of steps", "at least 1")?;
        Ok(LqrError::require_at_most("the number of steps", steps, STEP_LIMIT.min(ENTRY_LIMIT / width))?)
    }
}

impl Mpc {
    /// Controls the problem's own plant. After step t, row t of `disturbances` is added to the state, unannounced.
    pub fn run(
        &self,
        start: &[f64],
        steps: usize,
        disturbances: &[f64],
        settings: &Settings,
    ) -> Result<Run, MpcError> {
        let ((n, m), mut planner) = (self.sizes(), Planner::new(self, settings)?);
        disturbances.chunks(n).try_for_each(|row| MpcError::require_vector("a disturbance", row, n))?;
        Run::of(
            start,
            (steps, m),
            settings,
            |state| planner.step(state),
            |step, state, input| {
                let mut next = self.next(step, state, input);
                next.iter_mut()
                    .zip(disturbances.get(step * n..).unwrap_or_default())
                    .for_each(|(entry, push)| *entry += push);
                next
            },
        )
    }

    /// The states that these inputs lead to, from `start` on, end to end.
    pub fn predict(&self, start: &[f64], inputs: &[f64]) -> Vec<f64> {
        inputs.chunks_exact(self.sizes().1).enumerate().fold(start.to_vec(), |mut states, (step, input)| {
            states.extend(self.next(step, &states[step * start.len()..], input));
            states
        })
    }

    /// The state after a step, so many steps from now.
    pub(super) fn next(&self, step: usize, state: &[f64], input: &[f64]) -> Vec<f64> {
        let mut next = self.signal(Signal::Disturbance, step).to_vec();
        add_product(&mut next, 1.0, &self.plant(step).a, state);
        add_product(&mut next, 1.0, &self.plant(step).b, input);
        next
    }
}
