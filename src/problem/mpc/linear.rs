//! Solving `[mpc]` and `[learning_mpc]`.

use std::error::Error;

use super::table::MpcTable;
use super::{closed_loop, figures, stored, verdict};
use crate::format::InputError;
use crate::format::Named;
use crate::mpc::{LearningMpc, Mpc, MpcError, Planner, Run};
use crate::problem::actor::Planning;
use crate::problem::document::Document;
use crate::problem::keys::Keys;
use crate::problem::{Field, Figure, Kind, Reading, Report};
use crate::solver::Settings;

pub(in crate::problem) struct ClosedLoop {
    mpc: Mpc,
    start: Vec<f64>,
    steps: usize,
    disturbances: Vec<f64>,
}

pub(in crate::problem) struct Repeated {
    task: LearningMpc,
    start: Vec<f64>,
    episodes: usize,
}

impl MpcTable {
    pub(in crate::problem) fn load(
        self,
        document: &Document,
        reading: &mut Reading,
    ) -> Result<ClosedLoop, InputError> {
        let keys = &mut Keys { table: "mpc", document, reading };
        keys.forbid(
            &[("first_inputs", self.first_inputs.is_some()), ("episodes", self.episodes.is_some())],
            "it is for [learning_mpc]",
        )?;
        let (mpc, steps) = (self.problem(keys)?, self.steps.unwrap_or(1));
        let (n, m) = mpc.sizes();
        Run::require_steps(steps, n + m).map_err(|error| keys.error("steps", error))?;
        let disturbances =
            match &self.disturbances {
                Some(datum) => keys
                    .rows("disturbances", datum, n, true)?
                    .repeat(if datum.number().is_some() { steps } else { 1 }),
                None => Vec::new(),
            };
        keys.forbid(
            &[("disturbances", !disturbances.iter().all(|entry| entry.is_finite()))],
            "its entries must be finite",
        )?;
        if disturbances.len() > steps * n {
            keys.reading
                .warnings
                .push(format!("`disturbances` has {} rows, but `steps` is {steps}", disturbances.len() / n));
        }
        if self.soft_penalty.is_some() && self.state_min.is_none() && self.state_max.is_none() {
            keys.reading.warnings.push(
                "`soft_penalty` softens only `state_min` and `state_max`, and neither is given".to_owned(),
            );
        }
        Ok(ClosedLoop {
            start: keys.vector("initial_state", &self.initial_state, n)?,
            mpc,
            steps,
            disturbances,
        })
    }

    pub(in crate::problem) fn load_learning(
        self,
        document: &Document,
        reading: &mut Reading,
    ) -> Result<Repeated, InputError> {
        let keys = &mut Keys { table: "learning_mpc", document, reading };
        let foreign = [
            ("steps", self.steps.is_some()),
            ("disturbances", self.disturbances.is_some()),
            ("terminal", self.terminal.is_some()),
            ("terminal_set", self.terminal_set.is_some()),
            ("safe_set", self.safe_set.is_some()),
            ("soft_penalty", self.soft_penalty.is_some()),
        ];
        keys.forbid(&foreign, "it is for [mpc]")?;
        let (Some(first), Some(episodes)) = (&self.first_inputs, self.episodes) else {
            return Err(document.error(&[keys.table], "give `first_inputs` and `episodes`"));
        };
        let mpc = self.problem(keys)?;
        let (start, first) = (
            keys.vector("initial_state", &self.initial_state, mpc.sizes().0)?,
            keys.rows("first_inputs", first, mpc.sizes().1, true)?,
        );
        let task = LearningMpc::new(&mpc, &start, &first).map_err(|error| match error {
            MpcError::Data(_) => document.error(&[keys.table], error),
            _ => keys.error("first_inputs", error),
        })?;
        Ok(Repeated { task, start, episodes })
    }
}

impl Kind for ClosedLoop {
    fn name(&self) -> &'static str {
        "mpc"
    }

    fn solve(&self, settings: &Settings) -> Result<Report, Box<dyn Error>> {
        let mpc = self.mpc.resolved()?;
        let run = mpc.run(&self.start, self.steps, &self.disturbances, settings)?;
        let mut report = closed_loop(self.name(), &run, mpc.sizes());
        report.fields.push(("problem", stored::linear(&mpc, &self.start)?));
        // One step shows its plan, since its loop is a single point.
        report.figures = match self.steps == 1 && run.status.is_optimal() {
            true => figures::trajectory(
                "stage of the plan",
                &mpc,
                &mpc.predict(&self.start, &run.first.inputs),
                &run.first.inputs,
            ),
            false => figures::trajectory("step", &mpc, &run.states, &run.inputs),
        };
        Ok(report)
    }

    fn planning(&self) -> Result<(Planning, usize), Box<dyn Error>> {
        let mut planner = Planner::new(&self.mpc, &Settings::default())?;
        Ok((Box::new(move |state| Ok(planner.step(state)?.0)), self.mpc.sizes().1))
    }

    fn mpc(&self) -> Option<&Mpc> {
        Some(&self.mpc)
    }

    fn recorded(&self, report: &Report) -> Vec<(&'static str, Field)> {
        report.copied(&["inputs", "states"])
    }

    fn program(&self) -> Result<Named, Box<dyn Error>> {
        Ok(Named::of_model(&self.mpc.program_from(&self.start)?.model)?)
    }
}

impl Kind for Repeated {
    fn name(&self) -> &'static str {
        "learning_mpc"
    }

    fn solve(&self, settings: &Settings) -> Result<Report, Box<dyn Error>> {
        let run = self.task.run(self.episodes, settings)?;
        let ((n, m), costs) = (run.learned.sizes(), run.episode_costs);
        let mut report = verdict(self.name(), run.status, run.worst.as_ref(), run.inputs.len() / m);
        (report.objective, report.iterations, report.unit) =
            (costs[costs.len() - 1], costs.len() - 1, costs[0].clamp(f64::MIN_POSITIVE, 1.0));
        if run.remaining_cost > settings.tolerance * report.objective {
            report.warnings.push(format!("the last episode stops short of the goal, where rounding left its safe set; the runs that it was to end among cost {:.3e} more, which is counted. A longer `horizon` avoids that", run.remaining_cost));
        }
        report.figures.push(Figure::curve(
            "episode",
            "cost",
            (0..).map(f64::from).zip(costs.iter().copied()),
        ));
        report.figures.extend(figures::trajectory(
            "step of the last episode",
            &run.learned,
            &run.states,
            &run.inputs,
        ));
        report.fields.extend([
            ("episode_costs", Field::Numbers(costs)),
            ("inputs", Field::rows(&run.inputs, m)),
            ("states", Field::rows(&run.states, n)),
            ("problem", stored::linear(&run.learned, &self.start)?),
        ]);
        Ok(report)
    }

    fn recorded(&self, report: &Report) -> Vec<(&'static str, Field)> {
        report.copied(&["episode_costs"])
    }

    fn program(&self) -> Result<Named, Box<dyn Error>> {
        Ok(Named::of_model(
            &self.task.run(0, &Settings::default())?.learned.program_from(&self.start)?.model,
        )?)
    }
}
