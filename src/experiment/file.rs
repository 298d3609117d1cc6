//! Experiment files.

use std::io;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Trial;
use super::methods::MethodKey;
use super::trial::{Learner, Truth};
use crate::format::{InputError, memory};
use crate::problem::{Arena, Datum, EnvironmentKey, Input, Keys};
use crate::solver::{CheckedSolver, Choice, Settings, SolveError};

pub(super) const TABLE: &str = "experiment";
/// The most rows of `trials.csv`.
const ROW_LIMIT: usize = 20_000_000;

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

    /// The experiment under these settings, unless their solver cannot take some method. A solver or a tolerance other
    /// than the default becomes part of what the experiment is, so that sweeps do not mix them.
    pub fn under(mut self, settings: &Settings) -> Result<Self, SolveError> {
        CheckedSolver::new(settings)?;
        let semidefinite = self.methods.iter().find(|(_, learner)| learner.is_semidefinite());
        if let Some((name, _)) = semidefinite.filter(|_| settings.solver == Choice::Osqp) {
            return Err(SolveError::NotQuadratic(format!("method `{name}`")));
        }
        let describe =
            |settings: &Settings| format!("{:?}, {:e}", settings.solver, settings.tolerance).to_lowercase();
        if describe(settings) != describe(&Settings::default()) {
            self.identity[TABLE]["solver and tolerance"] = describe(settings).into();
        }
        Ok(self)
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
                !(1..=most).contains(&seeds.len()) || seeds.array_windows().any(|[one, next]| one == next),
            )],
            &format!("give between 1 and {most} different seeds"),
        )?;
        Ok(seeds)
    }
}
