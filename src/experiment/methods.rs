//! The methods of an experiment file.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::Experiment;
use super::file::TABLE;
use super::trial::Learner;
use crate::format::InputError;
use crate::lqr::Adaptive;
use crate::problem::{BoundKey, ControllerKey, Datum, FIRST_EPOCH, Input, Keys, Problem, SearchTable};
use crate::search::Budget;

/// The most samples of a trial that learns from a log.
const LOG_LIMIT: usize = 10_000_000;
/// The keys of a method that the experiment gives.
const SHARED: [&str; 7] = ["environment", "episode_steps", "samples", "seed", "data", "Q", "R"];

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum MethodKey {
    /// The regulator of the plant that least squares fit.
    Lqr {},
    /// The robust regulator of that plant.
    RobustLqr(RobustKeys),
    /// Robust adaptive control along one trajectory.
    AdaptiveLqr(RobustKeys),
    /// The keys of `[q_learning]`. On a linear plant: `method`, `discount` and `gain`.
    QLearning(Map<String, Value>),
    /// The keys of `[policy_search]`.
    PolicySearch(Box<SearchTable>),
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct RobustKeys {
    /// For `robust_lqr`: where the radii come from. By default the bootstrap.
    errors: Option<Errors>,
    /// The chance that the bootstrap's radii hold. By default 0.95.
    confidence: Option<f64>,
    #[serde(default)]
    controller: ControllerKey,
    length: Option<usize>,
    bound: Option<BoundKey>,
    gamma: Option<f64>,
    /// For `adaptive_lqr`: the first gain, which must be stabilising.
    gain: Option<Datum>,
    /// For `adaptive_lqr`: the steps of the first epoch. By default 100.
    first_epoch: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Errors {
    Bootstrap,
    True,
}

impl Experiment {
    pub(super) fn learner(
        &self,
        name: &str,
        key: &MethodKey,
        written: &Value,
        outer: &mut Keys<'_>,
    ) -> Result<Learner, InputError> {
        let family = match key {
            MethodKey::Lqr {} => "lqr",
            MethodKey::RobustLqr(_) => "robust_lqr",
            MethodKey::AdaptiveLqr(_) => "adaptive_lqr",
            MethodKey::QLearning(_) => "q_learning",
            MethodKey::PolicySearch(_) => "policy_search",
        };
        let (path, most) = (format!("{TABLE}.methods.{name}.{family}"), self.budgets[self.budgets.len() - 1]);
        let keys = &mut Keys { table: &path, document: outer.document, reading: outer.reading };
        let refuse = |cause: &str| outer.document.error(&[&path], cause);
        let shared = "the experiment gives the environment, the weights, the samples and the seeds for all its methods";
        match (key, self.arena.linear()) {
            (MethodKey::PolicySearch(table), _) if table.has_own_task() => Err(refuse(shared)),
            (MethodKey::PolicySearch(table), _) => {
                Ok(Learner::Search(table.search(&self.arena, Budget::Samples(most), keys)?))
            }
            (MethodKey::QLearning(table), _) if SHARED.iter().any(|&key| table.contains_key(key)) => {
                Err(refuse(shared))
            }
            _ if most > LOG_LIMIT => Err(refuse(&format!("it learns from at most {LOG_LIMIT} samples"))),
            (MethodKey::QLearning(table), None) => {
                let is_quadratic = table.get("basis").is_some_and(|basis| basis == "quadratic");
                let hold = table
                    .get("hold")
                    .and_then(Value::as_u64)
                    .map_or(if is_quadratic { 1 } else { self.arena.usual_hold() }, |hold| {
                        hold.max(1) as usize
                    });
                let mut table = table.clone();
                if written["environment"].get("mdp").is_some() && table.contains_key("discount") {
                    return Err(refuse("the experiment gives the `discount` of an MDP"));
                }
                table.extend(
                    ["environment", "discount", "episode_steps"]
                        .into_iter()
                        .filter_map(|key| Some((key.to_owned(), written.get(key)?.clone()))),
                );
                Problem::load(&self.as_problem(&table, most / hold, 0))
                    .map_err(|error| refuse(&error.cause))?;
                Ok(Learner::Q { table, hold })
            }
            (_, None) => Err(refuse("it needs a linear plant")),
            (MethodKey::Lqr {}, _) => Ok(Learner::Nominal),
            (MethodKey::QLearning(table), Some((system, _))) => {
                #[derive(Deserialize)]
                #[serde(deny_unknown_fields)]
                struct Quadratic {
                    method: Option<String>,
                    discount: Option<f64>,
                    gain: Option<Datum>,
                }
                let Quadratic { method, discount, gain } = serde_json::from_value(table.clone().into())
                    .map_err(|error| refuse(&error.to_string()))?;
                let (discount, is_lspi) = (discount.unwrap_or(1.0), method.as_deref() == Some("lspi"));
                keys.forbid(
                    &[("method", !is_lspi && method.is_some_and(|method| method != "convex"))],
                    "on a linear plant it is \"convex\" or \"lspi\"",
                )?;
                keys.forbid(
                    &[("discount", !(0.0..=1.0).contains(&discount))],
                    "it must lie between 0 and 1",
                )?;
                keys.forbid(&[("gain", gain.is_some() && !is_lspi)], "it is where `lspi` starts")?;
                let start = is_lspi.then(|| keys.gain(gain.as_ref(), system.plant.sizes())).transpose()?;
                Ok(Learner::Quadratic { discount, start })
            }
            (MethodKey::RobustLqr(table) | MethodKey::AdaptiveLqr(table), Some((system, weights))) => {
                let sizes = system.plant.sizes();
                let structure =
                    keys.structure(table.controller, table.length, table.bound, table.gamma, sizes)?;
                let is_told = table.errors == Some(Errors::True);
                keys.forbid(
                    &[("confidence", is_told && table.confidence.is_some())],
                    "it is for the bootstrap",
                )?;
                let bootstrap = keys.bootstrap(table.confidence, 0)?;
                if let MethodKey::RobustLqr(_) = key {
                    keys.forbid(
                        &[("gain", table.gain.is_some()), ("first_epoch", table.first_epoch.is_some())],
                        "it is for `adaptive_lqr`",
                    )?;
                    return Ok(Learner::Robust { structure, bootstrap: (!is_told).then_some(bootstrap) });
                }
                keys.forbid(&[("errors", table.errors.is_some())], "it is for `robust_lqr`")?;
                let truth = self.truth.as_ref().ok_or_else(|| refuse("it needs a linear plant"))?;
                let plan = Adaptive {
                    weights: weights.clone(),
                    first: keys.first_controller(table.gain.as_ref(), &truth.lqr, sizes)?,
                    structure,
                    steps: most,
                    first_epoch: table.first_epoch.unwrap_or(FIRST_EPOCH),
                    exploration: truth.exploration,
                    bootstrap,
                };
                plan.validate(sizes).map_err(|error| refuse(&error.to_string()))?;
                Ok(Learner::Adaptive(plan))
            }
        }
    }

    /// The problem file of one run of Q-learning, beside the experiment's.
    pub(super) fn as_problem(&self, table: &Map<String, Value>, samples: usize, seed: u64) -> Input {
        let mut problem = json!({ "q_learning": table });
        (problem["q_learning"]["samples"], problem["q_learning"]["seed"]) = (samples.into(), seed.into());
        let mut input = Input::text(self.input.path.with_file_name("trial.json"), problem.to_string());
        input.files.extend(self.input.files.clone());
        Input { environment: self.input.environment.clone(), ..input }
    }
}
