//! The keys of the `[mdp]` table, and how they make a problem.

use std::path::PathBuf;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::approximation::ApproximateTable;
use super::by_name::{PolicyKey, Start, StateValues};
use super::source::Source;
use super::{MdpProblem, Task};
use crate::format::InputError;
use crate::mdp::{Criterion, DynamicProgram, Endless, Horizon, MdpError};
use crate::problem::Reading;
use crate::problem::datum::{Name, Several};
use crate::problem::document::Document;

/// A finite Markov decision process.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::problem) struct MdpTable {
    /// The file of the transitions: `.csv`, `.npz`, or PRISM's or Storm's `.tra` or `.drn`.
    pub(super) transitions: PathBuf,
    /// The discount factor, from 0 to 1. By default 1.
    discount: Option<f64>,
    /// What is optimised. By default `finite-horizon` with a horizon, `discounted` below 1, and else `total`.
    pub(super) criterion: Option<CriterionKey>,
    /// The number of stages.
    horizon: Option<usize>,
    /// The cost or reward of each state after the last stage. By default 0.
    terminal: Option<StateValues>,
    /// The state, or the weights of the states, over which the objective averages. By default, all alike.
    start: Option<Start>,
    /// Caps on further costs, by name.
    pub(super) limits: Option<IndexMap<String, f64>>,
    /// A policy to evaluate, in place of finding the best.
    policy: Option<PolicyKey>,
    /// A function J of the state, for inverse dynamic programming.
    inverse: Option<StateValues>,
    approximate: Option<ApproximateTable>,
    /// For `.tra`: the `.lab` file.
    pub(super) labels: Option<PathBuf>,
    /// For `.tra`, the reward files. For `.drn`, the names of the reward models to optimise.
    pub(super) rewards: Option<Several<Name>>,
    /// For `.tra` and `.drn`: the label, or labels, of the states to reach.
    pub(super) goal: Option<Several<String>>,
    /// For `.tra` and `.drn`: the direction.
    pub(super) sense: Option<SenseKey>,
    /// Further results.
    #[serde(default)]
    outputs: Vec<Output>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(super) enum CriterionKey {
    Discounted,
    Total,
    ShortestPath,
    Reachability,
    Average,
    FiniteHorizon,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum SenseKey {
    #[serde(alias = "minimise", alias = "min")]
    Minimize,
    #[serde(alias = "maximise", alias = "max")]
    Maximize,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Output {
    Q,
    Occupancy,
}

impl MdpTable {
    pub(in crate::problem) fn load(
        self,
        document: &Document,
        reading: &mut Reading,
    ) -> Result<MdpProblem, InputError> {
        let at = |key: &'static str| move |cause: String| document.error(&["mdp", key], cause);
        let mut criterion = self.criterion().map_err(|(key, cause)| at(key)(cause.to_owned()))?;
        self.require_one_task(&criterion).map_err(|(key, cause)| at(key)(cause))?;
        let Source { mdp, initial, arrival } = Source::read(&self, document, reading)?;
        if let Criterion::FiniteHorizon(horizon) = &mut criterion {
            let given = self
                .terminal
                .as_ref()
                .map(|terminal| terminal.load(&mdp, Some(0.0), reading, &at("terminal")));
            horizon.terminal = given.transpose()?.or(arrival);
        }
        let start =
            self.start.as_ref().map(|start| start.weights(mdp.states())).transpose().map_err(at("start"))?;
        let task = if let Some(limits) = self.limits.filter(|limits| !limits.is_empty()) {
            if start.is_none() && initial.is_none() {
                return Err(at("limits")("limits hold from a start, so give `start`".to_owned()));
            }
            if let Some((name, cap)) = limits.iter().find(|(_, cap)| !cap.is_finite()) {
                return Err(at("limits")(format!(
                    "the cap on `{name}` is {cap}; to lift a limit, leave it out"
                )));
            }
            Task::Limit(limits.into_iter().collect())
        } else if let Some(policy) = &self.policy {
            Task::Evaluate(policy.load(&mdp, reading, &at("policy"))?)
        } else if let Some(value) = &self.inverse {
            Task::Invert(value.load(&mdp, None, reading, &at("inverse"))?)
        } else if let Some(table) = &self.approximate {
            table.load(mdp.states(), document, reading)?
        } else {
            Task::Optimise
        };
        DynamicProgram::new(&mdp, criterion.clone()).map_err(|error| match error {
            MdpError::Horizon { .. } => at("horizon")(error.to_string()),
            _ => at("discount")(error.to_string()),
        })?;
        let problem = MdpProblem { mdp, criterion, start: start.or(initial), task, outputs: self.outputs };
        problem.dynamic_program().map_err(|error| at("start")(error.to_string()))?;
        Ok(problem)
    }

    /// An error is a key and what is wrong with it.
    fn criterion(&self) -> Result<Criterion, (&'static str, &'static str)> {
        use CriterionKey::{Average, Discounted, FiniteHorizon, Reachability, ShortestPath, Total};
        let discount = self.discount.unwrap_or(1.0);
        let implied = if self.horizon.is_some() {
            FiniteHorizon
        } else if discount == 1.0 {
            Total
        } else {
            Discounted
        };
        let key = self.criterion.unwrap_or(implied);
        match (key, self.horizon) {
            _ if !(0.0..=1.0).contains(&discount) => Err(("discount", "it must lie between 0 and 1")),
            _ if self.terminal.is_some() && key != FiniteHorizon => Err((
                "terminal",
                "it is paid after the last stage, so it needs the criterion `finite-horizon`",
            )),
            (Total | ShortestPath | Reachability | Average, _) if discount < 1.0 => {
                Err(("discount", "this criterion has no discount; remove one of the two"))
            }
            (FiniteHorizon | Reachability, Some(stages)) => {
                Ok(Criterion::FiniteHorizon(Horizon { discount, ..Horizon::new(stages) }))
            }
            (FiniteHorizon, None) => Err(("criterion", "give a `horizon`, the number of stages")),
            (_, Some(_)) => Err(("horizon", "this criterion has no horizon; remove one of the two")),
            (Discounted, _) if discount == 1.0 => {
                Err(("discount", "the criterion `discounted` needs a discount below 1"))
            }
            (Discounted, _) => Ok(Criterion::Discounted(discount)),
            (Average, _) if self.goal.is_some() => {
                Err(("goal", "a run ends at its goal, so it has no long-run average"))
            }
            (Average, _) => Ok(Criterion::Average),
            (Total, _) if self.goal.is_some() && self.sense == Some(SenseKey::Maximize) => {
                Ok(Criterion::Total(Endless::Best))
            }
            (Total, _) if self.goal.is_some() => Ok(Criterion::Total(Endless::Worst)),
            (ShortestPath, _) => Ok(Criterion::Total(Endless::Worst)),
            (Total | Reachability, _) => Ok(Criterion::Total(Endless::Summed)),
        }
    }

    fn require_one_task(&self, criterion: &Criterion) -> Result<(), (&'static str, String)> {
        let given = [
            ("limits", self.limits.as_ref().is_some_and(|limits| !limits.is_empty())),
            ("policy", self.policy.is_some()),
            ("inverse", self.inverse.is_some()),
            ("approximate", self.approximate.is_some()),
        ];
        let tasks: Vec<&str> =
            given.into_iter().filter_map(|(key, is_given)| is_given.then_some(key)).collect();
        let wants = |output| self.outputs.contains(&output);
        match (&tasks[..], criterion) {
            (&[one, other, ..], _) => {
                Err((other, format!("it does not go with `{one}`; use a file for each")))
            }
            (["approximate"], Criterion::Total(_) | Criterion::Average | Criterion::FiniteHorizon(_)) => {
                Err(("approximate", "it needs a `discount` below 1, and no horizon".to_owned()))
            }
            (["inverse"], Criterion::Average | Criterion::FiniteHorizon(_)) => {
                Err(("inverse", "it needs a discounted or a total cost".to_owned()))
            }
            ([task @ ("limits" | "approximate")], _) if wants(Output::Q) => {
                Err(("outputs", format!("there is no `q` with `{task}`")))
            }
            (_, Criterion::FiniteHorizon(_)) if wants(Output::Occupancy) => {
                Err(("outputs", "there is no `occupancy` with a horizon".to_owned()))
            }
            _ => Ok(()),
        }
    }
}
