//! Experiment files.

use std::io;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::Trial;
use super::trial::{Learner, Truth};
use crate::format::{InputError, memory};
use crate::lqr::{Adaptive, Bootstrap, Controller};
use crate::problem::{
    Arena, BoundKey, ControllerKey, Datum, EnvironmentKey, Input, Keys, Problem, SearchTable,
};
use crate::search::Budget;
use crate::solver::Settings;

const TABLE: &str = "experiment";
/// The most rows of `trials.csv`, and the most samples of one trial that learns from a log.
const ROW_LIMIT: usize = 20_000_000;
const LOG_LIMIT: usize = 10_000_000;
/// The keys of a method that the experiment gives.
const SHARED: [&str; 6] = ["environment", "samples", "seed", "data", "Q", "R"];

/// A bellcone experiment file.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ExperimentFile {
    #[serde(rename = "$schema")]
    _schema: Option<String>,
    experiment: ExperimentTable,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ExperimentTable {
    environment: EnvironmentKey,
    /// For a linear plant: with R, the cost x'Qx + u'Ru.
    #[serde(rename = "Q")]
    q: Option<Datum>,
    #[serde(rename = "R")]
    r: Option<Datum>,
    /// For a linear plant: where episodes start. By default at a standard Gaussian state.
    initial_state: Option<Datum>,
    /// The most steps of an episode. By default the environment's.
    episode_steps: Option<usize>,
    /// For a linear plant: the standard deviation of the inputs in the log that methods learn from. By default 1.
    exploration: Option<f64>,
    /// For an MDP: the discount under which policies are scored. By default 1.
    discount: Option<f64>,
    /// The budgets, in ascending order.
    samples: Vec<usize>,
    /// A number of seeds, counted from 0, or a list of them.
    seeds: Seeds,
    /// Each method by its name.
    methods: IndexMap<String, MethodKey>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "`seeds` must be a whole number, or a list of them")]
enum Seeds {
    Count(u64),
    Listed(Vec<u64>),
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum MethodKey {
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
struct RobustKeys {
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

/// The JSON Schema of experiment files.
pub fn schema() -> Value {
    schemars::schema_for!(ExperimentFile).to_value()
}

/// An experiment that has been read and checked.
pub struct Experiment {
    pub(super) input: Input,
    pub(super) arena: Arena,
    pub(super) truth: Option<Truth>,
    pub(super) budgets: Vec<usize>,
    pub(super) seeds: Vec<u64>,
    pub(super) methods: IndexMap<String, Learner>,
    /// What makes it this experiment: its keys, and the checksums of its data.
    pub(super) identity: Value,
    /// The file, and each that it names.
    files: Vec<std::path::PathBuf>,
}

/// The same with every number as a float, so that 1 and 1.0 are alike.
fn canonical(value: Value) -> Value {
    match value {
        Value::Number(number) => number
            .as_i64()
            .and_then(|whole| i32::try_from(whole).ok())
            .map_or(number.into(), |whole| f64::from(whole).into()),
        Value::Array(items) => items.into_iter().map(canonical).collect(),
        Value::Object(keys) => keys.into_iter().map(|(key, value)| (key, canonical(value))).collect(),
        other => other,
    }
}

impl Experiment {
    /// Reads a `.toml` or `.json` file with an `[experiment]` table.
    pub fn load(input: &Input) -> Result<Self, InputError> {
        let document = &input.document()?;
        if document.lacks_all(&[TABLE]) {
            return Err(document.whole_error(
                "an experiment file needs an [experiment] table; `bellcone solve` takes problem files",
            ));
        }
        let (table, written) =
            (document.parse::<ExperimentFile>()?.experiment, document.parse::<Value>()?[TABLE].take());
        let mut identity = canonical(written.clone());
        input.environment.iter().for_each(|external| identity["environment"] = external.name.as_str().into());
        input.reading(|mut reading| {
            let keys = &mut Keys { table: TABLE, document, reading: &mut reading };
            let arena = Arena::new(
                &table.environment,
                [&table.q, &table.r, &table.initial_state],
                table.episode_steps,
                table.discount,
                keys,
            )?;
            let exploration = table.exploration.unwrap_or(1.0);
            keys.forbid(
                &[(
                    "exploration",
                    !(exploration > 0.0 && exploration < 1e30)
                        || table.exploration.is_some() && arena.linear().is_none(),
                )],
                "it must be positive, and is for a linear plant",
            )?;
            let truth = arena
                .linear()
                .map(|(system, weights)| Truth::new(system, weights, exploration))
                .transpose()
                .map_err(|cause| keys.error("environment", cause))?;
            let (budgets, seeds) = (table.samples.clone(), table.seeds(keys)?);
            let mut experiment = Self {
                input: input.clone(),
                arena,
                truth,
                budgets,
                seeds,
                methods: IndexMap::new(),
                identity: Value::Null,
                files: Vec::new(),
            };
            for (name, key) in &table.methods {
                let learner = experiment.learner(name, key, &written, keys)?;
                experiment.methods.insert(name.clone(), learner);
            }
            let checksum = |path: &std::path::PathBuf| {
                let mut reader = flate2::CrcReader::new(memory::open(path)?);
                io::copy(&mut reader, &mut io::sink()).map(|_| reader.crc().sum())
            };
            let checksums: Vec<u32> = reading.files[1..]
                .iter()
                .map(checksum)
                .collect::<io::Result<_>>()
                .map_err(|error| document.whole_error(error))?;
            Ok(Self {
                identity: json!({ "experiment": identity, "checksums": checksums }),
                files: reading.files,
                ..experiment
            })
        })
    }

    /// Makes a solver or a tolerance other than the default part of what the experiment is, so that sweeps do not mix them.
    pub fn note_settings(&mut self, settings: &Settings) {
        let describe =
            |settings: &Settings| format!("{:?}, {:e}", settings.solver, settings.tolerance).to_lowercase();
        if describe(settings) != describe(&Settings::default()) {
            self.identity[TABLE]["solver and tolerance"] = describe(settings).into();
        }
    }

    /// Every trial, in the order in which shards deal them out.
    pub fn trials(&self) -> impl Iterator<Item = Trial> {
        self.methods
            .keys()
            .flat_map(|method| self.seeds.iter().map(|&seed| Trial { method: method.clone(), seed }))
    }

    /// The experiment file, and then each data file that it names.
    pub fn files(&self) -> &[std::path::PathBuf] {
        &self.files
    }

    fn learner(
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
                    ["environment", "discount"]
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
                let ((n, m), discount, is_lspi) =
                    (system.plant.sizes(), discount.unwrap_or(1.0), method.as_deref() == Some("lspi"));
                keys.forbid(
                    &[("method", !is_lspi && method.is_some_and(|method| method != "convex"))],
                    "on a linear plant it is \"convex\" or \"lspi\"",
                )?;
                keys.forbid(
                    &[("discount", !(0.0..=1.0).contains(&discount))],
                    "it must lie between 0 and 1",
                )?;
                keys.forbid(&[("gain", gain.is_some() && !is_lspi)], "it is where `lspi` starts")?;
                let start = is_lspi
                    .then(|| keys.matrix("gain", &gain.unwrap_or(Datum::Number(0.0)), (m, n)))
                    .transpose()?;
                Ok(Learner::Quadratic { discount, start })
            }
            (MethodKey::RobustLqr(table) | MethodKey::AdaptiveLqr(table), Some((system, weights))) => {
                let sizes @ (n, m) = system.plant.sizes();
                let structure =
                    keys.structure(table.controller, table.length, table.bound, table.gamma, sizes)?;
                let bootstrap = Bootstrap {
                    confidence: table.confidence.unwrap_or(Bootstrap::default().confidence),
                    seed: 0,
                };
                bootstrap.validate().map_err(|error| keys.error("confidence", error))?;
                if let MethodKey::RobustLqr(_) = key {
                    keys.forbid(
                        &[("gain", table.gain.is_some()), ("first_epoch", table.first_epoch.is_some())],
                        "it is for `adaptive_lqr`",
                    )?;
                    return Ok(Learner::Robust {
                        structure,
                        bootstrap: Some(bootstrap).filter(|_| table.errors != Some(Errors::True)),
                    });
                }
                keys.forbid(&[("errors", table.errors.is_some())], "it is for `robust_lqr`")?;
                let first = Controller::Static(keys.matrix(
                    "gain",
                    table.gain.as_ref().unwrap_or(&Datum::Number(0.0)),
                    (m, n),
                )?);
                let (is_stable, exploration) = self.truth.as_ref().map_or((false, 1.0), |truth| {
                    (truth.relative_cost(&first).is_finite(), truth.exploration)
                });
                keys.forbid(
                    &[("gain", !is_stable)],
                    "the run must start from a gain K for which A − BK is stable",
                )?;
                let plan = Adaptive {
                    weights: weights.clone(),
                    first,
                    structure,
                    steps: most,
                    first_epoch: table.first_epoch.unwrap_or(100),
                    exploration,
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

impl ExperimentTable {
    fn seeds(&self, keys: &Keys<'_>) -> Result<Vec<u64>, InputError> {
        let is_ascending = self.samples.first().is_some_and(|&first| first > 0)
            && self.samples.is_sorted_by(|one, next| one < next);
        keys.forbid(&[("samples", !is_ascending)], "give at least one positive budget, in ascending order")?;
        keys.forbid(&[("methods", self.methods.is_empty())], "give at least one")?;
        let most = ROW_LIMIT / self.samples.len() / self.methods.len();
        let mut seeds: Vec<u64> = match &self.seeds {
            Seeds::Count(count) => (0..*count).take(most + 1).collect(),
            Seeds::Listed(seeds) => seeds.clone(),
        };
        seeds.sort_unstable();
        keys.forbid(
            &[(
                "seeds",
                !(1..=most).contains(&seeds.len()) || seeds.windows(2).any(|pair| pair[0] == pair[1]),
            )],
            &format!("give between 1 and {most} different seeds"),
        )?;
        Ok(seeds)
    }
}
