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
mod file;
mod input;
mod keys;
mod learning;
mod mdp;
mod mpc;
mod points;
mod program;
mod report;
mod search;
mod standard;
mod world;

pub use actor::{Action, Actor, Observation};
pub use control::load_controller;
pub use field::{Field, Sequence};
pub use figure::{Figure, Series, Stroke};
pub use file::schema;
pub use input::{External, Input};
pub use learning::load_policy;
pub use report::{Report, Seconds};

pub(crate) use control::{BoundKey, ControllerKey, FIRST_EPOCH};
pub(crate) use datum::Datum;
pub(crate) use keys::Keys;
pub(crate) use search::{Arena, SearchTable};
pub(crate) use world::EnvironmentKey;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::time::Instant;

use crate::format::Named;
use crate::format::export::Export;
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

    /// Whether its reports have something to draw.
    fn has_plot(&self) -> bool {
        true
    }

    /// For a controller that plans at each step: how it does, and its number of inputs.
    fn planning(&self) -> Result<(actor::Planning, usize), Box<dyn Error>> {
        Err("the problem states no controller".into())
    }

    /// The problem of an `[mpc]` table.
    fn mpc(&self) -> Option<&Mpc> {
        None
    }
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
    /// The path from here of a file that the problem file names.
    fn path_of(&self, path: &Path) -> PathBuf {
        self.files[0].parent().unwrap_or(Path::new("")).join(path)
    }

    /// The same, for a file that is an input from now on.
    fn include(&mut self, path: &Path) -> PathBuf {
        self.files.push(self.path_of(path));
        self.path_of(path)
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
            "toml" | "json" => file::load(&Document::read(path)?, &mut reading)?,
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
            "toml" | "json" => !Document::read(path).is_ok_and(|document| document.lacks_all(&file::TABLES)),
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

    /// Whether its reports have something to [plot](Report::plot).
    pub fn has_plot(&self) -> bool {
        self.kind.has_plot()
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
