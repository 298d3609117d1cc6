//! Problem files in, reports out: what the command line does, as a library.
//!
//! ```
//! use bellcone::problem::Problem;
//!
//! let report = Problem::read("problems/machine-repair.toml")?.solve(&Default::default())?;
//! assert!(report.status.is_optimal());
//! println!("{}", serde_json::to_string(&report)?);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod actor;
mod basis;
mod control;
mod datum;
mod document;
mod field;
mod figure;
mod input;
mod keys;
mod learning;
mod mdp;
mod mpc;
mod program;
mod report;
mod search;
mod standard;

pub use actor::{Action, Actor, Observation};
pub use control::load_controller;
pub use field::{Field, Sequence};
pub use figure::{Figure, Series, Stroke};
pub use input::{External, Input};
pub use learning::load_policy;
pub use report::{Report, Seconds};

pub(crate) use datum::Datum;
pub(crate) use keys::{BoundKey, ControllerKey, Keys};
pub(crate) use learning::EnvironmentKey;
pub(crate) use search::{Arena, SearchTable};

use std::error::Error;
use std::path::{Path, PathBuf};
use std::time::Instant;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::format::export::{Export, Named};
use crate::format::{InputError, Text, cbf, extension, mps, sdpa};
use crate::mpc::Mpc;
use crate::solver::Settings;
use document::Document;

/// One kind of problem, read and checked.
trait Kind: Send + Sync {
    /// The `kind` of its reports.
    fn name(&self) -> &'static str;

    /// The report, but for its times and the warnings from reading.
    fn solve(&self, settings: &Settings) -> Result<Report, Box<dyn Error>>;

    /// What a snapshot holds of an optimal report, beyond its objective.
    fn recorded(&self, _report: &Report) -> Vec<(&'static str, Field)> {
        Vec::new()
    }

    /// The convex program behind it.
    fn program(&self) -> Result<Named, Box<dyn Error>>;

    /// For a controller that plans at each step: how it does, and its number of inputs.
    fn planning(&self) -> Result<(actor::Planning, usize), Box<dyn Error>> {
        Err("the problem states no controller".into())
    }

    /// The problem of an `[mpc]` table.
    fn mpc(&self) -> Option<&Mpc> {
        None
    }
}

/// A bellcone problem file. It has one table, which names the kind of problem.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ProblemFile {
    /// For editors: where this schema is.
    #[serde(rename = "$schema")]
    _schema: Option<String>,
    mdp: Option<mdp::MdpTable>,
    program: Option<program::ProgramTable>,
    lqr: Option<control::LqrTable>,
    robust_lqr: Option<control::RobustTable>,
    adaptive_lqr: Option<control::AdaptiveTable>,
    q_learning: Option<learning::LearningTable>,
    policy_search: Option<SearchTable>,
    mpc: Option<mpc::MpcTable>,
    learning_mpc: Option<mpc::MpcTable>,
    nonlinear_mpc: Option<mpc::NonlinearTable>,
}

const TABLES: [&str; 10] = [
    "mdp",
    "program",
    "lqr",
    "robust_lqr",
    "adaptive_lqr",
    "q_learning",
    "policy_search",
    "mpc",
    "learning_mpc",
    "nonlinear_mpc",
];

type Loaded = Result<Box<dyn Kind>, InputError>;
type Loader<'a> = Box<dyn FnOnce(&Document, &mut Reading) -> Loaded + 'a>;

fn loader<'a, T: 'a, K: Kind + 'static>(
    table: Option<T>,
    load: fn(T, &Document, &mut Reading) -> Result<K, InputError>,
) -> Option<Loader<'a>> {
    let table = table?;
    Some(Box::new(move |document, reading| Ok(Box::new(load(table, document, reading)?))))
}

impl ProblemFile {
    fn load(self, document: &Document, reading: &mut Reading) -> Loaded {
        let loaders = [
            loader(self.mdp, mdp::MdpTable::load),
            loader(self.program, program::ProgramTable::load),
            loader(self.lqr, control::LqrTable::load),
            loader(self.robust_lqr, control::RobustTable::load),
            loader(self.adaptive_lqr, control::AdaptiveTable::load),
            self.q_learning.map(|table| {
                Box::new(|document: &Document, reading: &mut Reading| table.load(document, reading)) as _
            }),
            loader(self.policy_search, SearchTable::load),
            loader(self.mpc, mpc::MpcTable::load),
            loader(self.learning_mpc, mpc::MpcTable::load_learning),
            loader(self.nonlinear_mpc, mpc::NonlinearTable::load),
        ];
        let mut given = loaders.into_iter().flatten();
        match (given.next(), given.next()) {
            (Some(load), None) => load(document, reading),
            _ => Err(document.whole_error(format!(
                "a problem file needs exactly one of the tables {}",
                TABLES.join(", ")
            ))),
        }
    }
}

/// The JSON Schema of problem files.
pub fn schema() -> serde_json::Value {
    schemars::schema_for!(ProblemFile).to_value()
}

/// What reading a problem gathers on the way.
#[derive(Default)]
pub(crate) struct Reading {
    pub files: Vec<PathBuf>,
    external: Option<External>,
    process: Option<std::sync::Arc<crate::mdp::Mdp>>,
    warnings: Vec<String>,
    /// The part of the time that went into building a model, which counts as solving.
    modeling_seconds: f64,
}

impl Reading {
    /// Notes a file that the problem file names, and gives its path from here.
    fn include(&mut self, path: &Path) -> PathBuf {
        self.files.push(self.files[0].parent().unwrap_or(Path::new("")).join(path));
        self.files[self.files.len() - 1].clone()
    }
}

/// A problem that has been read, ready to solve.
pub struct Problem {
    kind: Box<dyn Kind>,
    reading: Reading,
    read_seconds: f64,
}

impl Problem {
    /// Reads a problem file (`.toml` or `.json`) with its data, or a program (`.mps`, `.qps`, `.dat-s`
    /// or `.cbf`). Any of them may be compressed as `.gz`.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, InputError> {
        Self::load(&Input::file(path))
    }

    /// The same for a problem, or data, in memory.
    pub fn load(input: &Input) -> Result<Self, InputError> {
        input.reading(|reading| Self::parse(&input.path, reading))
    }

    fn parse(path: &Path, mut reading: Reading) -> Result<Self, InputError> {
        let start = Instant::now();
        let kind: Box<dyn Kind> = match extension(path).as_str() {
            "toml" | "json" => {
                let document = Document::read(path)?;
                let file = document.parse::<ProblemFile>().map_err(|error| {
                    match error.cause.contains("`experiment`") {
                        true => document.whole_error("this is an experiment; use `bellcone run`"),
                        false => error,
                    }
                });
                file?.load(&document, &mut reading)?
            }
            "mps" | "qps" => Box::new(mps::read(&Text::read(path)?)?),
            "dat-s" => Box::new(sdpa::read(&Text::read(path)?)?),
            "cbf" => Box::new(cbf::read(&Text::read(path)?)?),
            "csv" | "npz" | "tra" | "drn" => {
                return Err(InputError::new(
                    path,
                    "this is data; name it in a .toml file, as `transitions` under [mdp] or as `data` under [lqr] or [q_learning]",
                ));
            }
            _ => {
                return Err(InputError::new(
                    path,
                    "the name must end in .toml, .json, .mps, .qps, .dat-s or .cbf",
                ));
            }
        };
        Ok(Self { kind, read_seconds: start.elapsed().as_secs_f64() - reading.modeling_seconds, reading })
    }

    /// Whether a file is meant as a problem, even a faulty one, and is not data or some other tool's.
    pub fn is_in(path: &Path) -> bool {
        match extension(path).as_str() {
            "toml" | "json" => !Document::read(path).is_ok_and(|document| document.lacks_all(&TABLES)),
            end => ["mps", "qps", "dat-s", "cbf"].contains(&end),
        }
    }

    /// The convex program behind the problem, ready to be written in the format that `path` ends in.
    pub fn export(&self, path: &Path) -> Result<Export, InputError> {
        Export::new(self.kind.program().map_err(|error| InputError::new(&self.files()[0], error))?, path)
    }

    pub(crate) fn recorded(&self, report: &Report) -> Vec<(&'static str, Field)> {
        self.kind.recorded(report)
    }

    /// The problem of an `[mpc]` table, from which a [`Controller`](crate::mpc::Controller) is set up.
    pub fn mpc(&self) -> Result<&Mpc, InputError> {
        self.kind.mpc().ok_or_else(|| InputError::new(&self.files()[0], "a controller needs an [mpc] table"))
    }

    /// The `kind` of its reports.
    pub fn kind(&self) -> &'static str {
        self.kind.name()
    }

    /// The problem file, and then each data file that it names.
    pub fn files(&self) -> &[PathBuf] {
        &self.reading.files
    }

    /// Solves the problem, and checks the answer.
    pub fn solve(&self, settings: &Settings) -> Result<Report, InputError> {
        let start = Instant::now();
        let mut report =
            self.kind.solve(settings).map_err(|error| InputError::new(&self.files()[0], error))?;
        report.warnings.splice(..0, self.reading.warnings.iter().cloned());
        report.seconds = Seconds {
            read: self.read_seconds,
            solve: self.reading.modeling_seconds + start.elapsed().as_secs_f64(),
        };
        Ok(report)
    }
}
