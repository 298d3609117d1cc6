//! The `[mdp]` table.

mod approximation;
mod by_name;
mod fields;
mod reports;
mod source;
mod table;

pub(super) use table::MdpTable;

use std::error::Error;
use std::sync::Arc;

use super::{Field, Kind, Report};
use crate::basis::Features;
use crate::format::Named;
use crate::mdp::{Approximation, Criterion, Discounted, DynamicProgram, Mdp, MdpError};
use crate::solver::Settings;
use reports::Job;
use table::Output;

const KIND: &str = "mdp";
/// A snapshot counts an action as optimal if it loses at most this share of its state's value, or of a typical one.
const TIE: f64 = 1e-5;

pub(super) struct MdpProblem {
    mdp: Arc<Mdp>,
    criterion: Criterion,
    start: Option<Vec<f64>>,
    task: Task,
    outputs: Vec<Output>,
}

enum Task {
    Optimise,
    Limit(Vec<(String, f64)>),
    /// The probability of each pair.
    Evaluate(Vec<f64>),
    /// J.
    Invert(Vec<f64>),
    Approximate(Features, Approximation),
}

fn borrowed(limits: &[(String, f64)]) -> Vec<(&str, f64)> {
    limits.iter().map(|(name, cap)| (name.as_str(), *cap)).collect()
}

impl MdpProblem {
    fn dynamic_program(&self) -> Result<DynamicProgram<'_>, MdpError> {
        let program = DynamicProgram::new(&self.mdp, self.criterion.clone())?;
        match &self.start {
            Some(weights) => program.starting_from(weights.clone()),
            None => Ok(program),
        }
    }

    fn discounted(&self) -> Result<Discounted<'_>, MdpError> {
        self.dynamic_program()?.discounted().ok_or(MdpError::Unsupported("the approximate LP", "a discount"))
    }

    /// Each state's value, and if there are Q-values all of its optimal actions, since the choice among those is arbitrary.
    fn recorded_states(&self, report: &Report, value: &[f64], q: Option<Vec<f64>>) -> Field {
        let mdp = &self.mdp;
        let entry = |(state, &value): (usize, &f64)| {
            let mut fields = vec![("value".to_owned(), Field::Number(value))];
            if let Some(q) = q.as_ref().filter(|_| value.is_finite()) {
                let optimal = mdp
                    .pairs(state)
                    .filter(|&pair| (q[pair] - value).abs() <= TIE * report.unit.max(value.abs()));
                let mut actions: Vec<String> =
                    optimal.map(|pair| mdp.action(state, pair).into_owned()).collect();
                actions.sort();
                fields.push(("actions".to_owned(), Field::names(actions)));
            }
            (mdp.states().name(state).into_owned(), Field::Map(fields))
        };
        Field::Map(value.iter().enumerate().map(entry).collect())
    }
}

impl Kind for MdpProblem {
    fn name(&self) -> &'static str {
        KIND
    }

    fn solve(&self, settings: &Settings) -> Result<Report, Box<dyn Error>> {
        let job = Job { problem: self, program: self.dynamic_program()?, settings };
        Ok(match &self.task {
            Task::Optimise => job.optimise(),
            Task::Limit(limits) => job.limit(&borrowed(limits)),
            Task::Evaluate(probabilities) => job.evaluate(probabilities),
            Task::Invert(value) => job.invert(value),
            Task::Approximate(features, approximation) => job.approximate(features, *approximation),
        }?)
    }

    /// Under limits or a basis, only the objective is sure to be unique.
    fn recorded(&self, report: &Report) -> Vec<(&'static str, Field)> {
        let numbers = |key| match report.field(key) {
            Some(Field::Numbers(numbers)) => Some(numbers.as_slice()),
            _ => None,
        };
        let (Task::Optimise | Task::Evaluate(_) | Task::Invert(_), Some(value), Ok(program)) =
            (&self.task, numbers("value"), self.dynamic_program())
        else {
            return Vec::new();
        };
        let has_q = matches!(self.task, Task::Optimise) && self.criterion != Criterion::Average;
        let q = has_q.then(|| program.q_values_before(numbers("next_value").unwrap_or(value)));
        let bounds = report.copied(&["ratio_bound", "loss_bound"]).into_iter();
        bounds.chain([("states", self.recorded_states(report, value, q))]).collect()
    }

    fn program(&self) -> Result<Named, Box<dyn Error>> {
        let (mdp, program) = (&self.mdp, self.dynamic_program()?);
        let lp = match &self.task {
            Task::Optimise => program.manne_lp()?,
            Task::Evaluate(probabilities) => program.evaluation_lp(probabilities)?,
            Task::Invert(value) => {
                program.evaluation_lp(&mdp.probabilities(&program.invert(value)?.policy))?
            }
            Task::Limit(limits) => {
                return Ok(Named::of_model(&program.limited_lp(&borrowed(limits))?.lp.model)?);
            }
            Task::Approximate(features, approximation) => {
                return Ok(Named::of_model(
                    &self.discounted()?.approximate_lp(features, *approximation)?.model,
                )?);
            }
        };
        let mut named = Named::of_model(&lp.model)?;
        for (place, (column, &state)) in named.columns.iter_mut().zip(&lp.states).enumerate() {
            let stage = match self.criterion {
                Criterion::FiniteHorizon(_) => format!("[{}]", place / mdp.states().count()),
                _ => String::new(),
            };
            *column = format!("value{stage}[{}]", mdp.states().name(state));
        }
        Ok(named)
    }
}
