//! The `[mdp]` table.

use std::error::Error;
use std::path::PathBuf;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::document::Document;
use super::{Field, Kind, Reading, Report};
use crate::format::export::Named;
use crate::format::{InputError, transitions};
use crate::mdp::{Discounted, Labels, Mdp, MdpError, Solution};
use crate::program::{Certificate, Reason, Status};
use crate::solver::Settings;

/// A snapshot counts an action as optimal if it loses at most this share of its state's value, or of a typical one.
const TIE: f64 = 1e-5;

/// A finite Markov decision process.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct MdpTable {
    /// The `.csv` or `.npz` file of the transitions.
    transitions: PathBuf,
    /// The discount factor, at least 0 and below 1.
    discount: Option<f64>,
    /// What is optimised.
    #[serde(default)]
    criterion: Criterion,
    /// The state, or the weights of the states, over which the objective averages. By default, all alike.
    start: Option<Start>,
    /// Further results.
    #[serde(default)]
    outputs: Vec<Output>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Criterion {
    #[default]
    Discounted,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "`start` must be a state, or a table of states and their weights")]
enum Start {
    Name(String),
    Number(i64),
    Weights(IndexMap<String, f64>),
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Output {
    Q,
    Occupancy,
}

pub(super) struct MdpProblem {
    mdp: Mdp,
    discount: f64,
    start: Option<Vec<f64>>,
    outputs: Vec<Output>,
}

impl MdpTable {
    pub fn load(self, document: &Document, reading: &mut Reading) -> Result<MdpProblem, InputError> {
        let Self { transitions, discount, criterion: Criterion::Discounted, start, outputs } = self;
        let discount = discount.ok_or_else(|| {
            document.error(&["mdp"], "give a `discount` below 1; undiscounted problems are not supported")
        })?;
        let mdp = transitions::read(&reading.include(&transitions), &mut reading.warnings)?;
        let start = start
            .map(|start| start.weights(mdp.states()))
            .transpose()
            .map_err(|cause| document.error(&["mdp", "start"], cause))?;
        let problem = MdpProblem { mdp, discount, start, outputs };
        match problem.discounted() {
            Ok(_) => Ok(problem),
            Err(error @ MdpError::Discount(_)) => Err(document.error(&["mdp", "discount"], error)),
            Err(error) => Err(document.error(&["mdp", "start"], error)),
        }
    }
}

impl Start {
    fn weights(self, states: &Labels) -> Result<Vec<f64>, String> {
        let named = match self {
            Self::Name(name) => [(name, 1.0)].into(),
            Self::Number(number) => [(number.to_string(), 1.0)].into(),
            Self::Weights(weights) => weights,
        };
        let (find, mut weights) = (states.finder(), vec![0.0; states.count()]);
        for (name, weight) in named {
            weights[find(&name).ok_or_else(|| format!("there is no state `{name}`"))?] += weight;
        }
        Ok(weights)
    }
}

impl MdpProblem {
    fn discounted(&self) -> Result<Discounted<'_>, MdpError> {
        let problem = Discounted::new(&self.mdp, self.discount)?;
        match &self.start {
            Some(weights) => problem.starting_from(weights.clone()),
            None => Ok(problem),
        }
    }

    /// A list with an entry for each state, made from that state and its pairs.
    fn by_state(&self, entry: impl Fn(usize, std::ops::Range<usize>) -> Field) -> Field {
        Field::List((0..self.mdp.states().count()).map(|state| entry(state, self.mdp.pairs(state))).collect())
    }

    fn add_outputs(
        &self,
        problem: &Discounted<'_>,
        solution: &Solution,
        settings: &Settings,
        report: &mut Report,
    ) {
        let mdp = &self.mdp;
        let numbers = |by_pair: &[f64]| self.by_state(|_, pairs| Field::Numbers(by_pair[pairs].to_vec()));
        if !self.outputs.is_empty() {
            let actions = self.by_state(|state, pairs| {
                Field::names(pairs.map(|pair| mdp.action(state, pair).into_owned()).collect())
            });
            report.fields.push(("actions", actions));
        }
        if self.outputs.contains(&Output::Q) {
            report.fields.push(("q", numbers(&problem.q_values(&solution.value))));
        }
        if self.outputs.contains(&Output::Occupancy) {
            let occupancy = problem.occupancy(solution, settings);
            report.fields.push(("occupancy", numbers(&occupancy.visits)));
            if occupancy.relative_error > settings.tolerance && report.status.is_optimal() {
                report.status =
                    Status::Unverified(settings.monitor.stopped().map_or(Reason::Inaccurate, Reason::from));
                report.warnings.push(format!(
                    "the values are optimal, but the occupancy is right only to {:.1e}",
                    occupancy.relative_error
                ));
            }
        }
    }
}

impl Kind for MdpProblem {
    fn name(&self) -> &'static str {
        "mdp"
    }

    fn solve(&self, settings: &Settings) -> Result<Report, Box<dyn Error>> {
        let (mdp, problem) = (&self.mdp, self.discounted()?);
        let solution = problem.solve(settings)?;
        let Solution { objective, solver, iterations, certificate, .. } = solution;
        let mut report = Report {
            objective,
            solver,
            iterations,
            certificate: Some(certificate),
            unit: solution.typical_size(),
            ..Report::empty(self.name(), solution.status.clone())
        };
        if let Certificate::Bellman { error_bound, .. } = certificate
            && report.status.is_optimal()
            && error_bound > settings.tolerance * objective.abs().max(1.0)
        {
            report.warnings.push(format!(
                "rounding in the largest values leaves the objective certified only to ±{error_bound:.1e}"
            ));
        }
        self.add_outputs(&problem, &solution, settings, &mut report);
        let chosen = solution
            .policy
            .iter()
            .enumerate()
            .map(|(state, pair)| pair.map(|pair| mdp.action_index(state, pair) as u32));
        let policy = Field::Choices { names: mdp.actions().clone(), chosen: chosen.collect() };
        report.fields.splice(
            ..0,
            [
                ("states", Field::Names(mdp.states().clone())),
                ("value", Field::Numbers(solution.value)),
                ("policy", policy),
            ],
        );
        Ok(report)
    }

    /// Each state's value and all of its optimal actions, since the choice among those is arbitrary.
    fn recorded(&self, report: &Report) -> Vec<(&'static str, Field)> {
        let (mdp, Some(Field::Numbers(value)), Ok(problem)) =
            (&self.mdp, report.field("value"), self.discounted())
        else {
            return Vec::new();
        };
        let q = problem.q_values(value);
        let entry = |(state, &value): (usize, &f64)| {
            let optimal = mdp
                .pairs(state)
                .filter(|&pair| (q[pair] - value).abs() <= TIE * report.unit.max(value.abs()));
            let mut actions: Vec<String> = optimal.map(|pair| mdp.action(state, pair).into_owned()).collect();
            actions.sort();
            let fields = vec![
                ("value".to_owned(), Field::Number(value)),
                ("actions".to_owned(), Field::names(actions)),
            ];
            (mdp.states().name(state).into_owned(), Field::Map(fields))
        };
        vec![("states", Field::Map(value.iter().enumerate().map(entry).collect()))]
    }

    fn program(&self) -> Result<Named, Box<dyn Error>> {
        let (mdp, mut named) = (&self.mdp, Named::of_model(&self.discounted()?.manne_lp().model)?);
        named.columns =
            (0..mdp.states().count()).map(|state| format!("value[{}]", mdp.states().name(state))).collect();
        Ok(named)
    }
}
