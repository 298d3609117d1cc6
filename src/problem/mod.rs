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

mod document;
mod field;
mod mdp;
mod report;
mod standard;

pub use field::Field;
pub use report::{Report, Seconds};

use std::path::{Path, PathBuf};
use std::time::Instant;

use serde::Deserialize;

use crate::format::{InputError, Text, extension, mps, sdpa};
use crate::solver::Settings;
use document::Document;

/// One kind of problem, read and checked.
trait Kind: Send + Sync {
    /// The `kind` of its reports.
    fn name(&self) -> &'static str;

    /// The report, but for its times and the warnings from reading.
    fn solve(&self, settings: &Settings) -> Result<Report, Box<dyn std::error::Error>>;
}

/// A problem file: one table, which names the kind.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ProblemFile {
    mdp: Option<mdp::MdpTable>,
}

/// What reading a problem gathers on the way.
#[derive(Default)]
struct Reading {
    files: Vec<PathBuf>,
    warnings: Vec<String>,
}

/// A problem that has been read, ready to solve.
pub struct Problem {
    kind: Box<dyn Kind>,
    reading: Reading,
    read_seconds: f64,
}

impl Problem {
    /// Reads a problem file (`.toml` or `.json`) with its data, or a program (`.mps`, `.qps` or `.dat-s`).
    pub fn read(path: impl AsRef<Path>) -> Result<Self, InputError> {
        let (path, start) = (path.as_ref(), Instant::now());
        let mut reading = Reading { files: vec![path.to_owned()], warnings: Vec::new() };
        let kind: Box<dyn Kind> = match extension(path).as_str() {
            "toml" | "json" => {
                let document = Document::read(path)?;
                match document.parse()? {
                    ProblemFile { mdp: Some(table) } => Box::new(table.load(&document, &mut reading)?),
                    _ => return Err(InputError::new(path, "a problem file needs one table, [mdp]")),
                }
            }
            "mps" | "qps" => Box::new(mps::read(&Text::read(path)?)?),
            "dat-s" => Box::new(sdpa::read(&Text::read(path)?)?),
            "csv" | "npz" => {
                return Err(InputError::new(
                    path,
                    "this is data; name it as `transitions` in a .toml file with an [mdp] table and a `discount`",
                ));
            }
            _ => {
                return Err(InputError::new(path, "the name must end in .toml, .json, .mps, .qps or .dat-s"));
            }
        };
        Ok(Self { kind, reading, read_seconds: start.elapsed().as_secs_f64() })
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
        report.seconds = Seconds { read: self.read_seconds, solve: start.elapsed().as_secs_f64() };
        Ok(report)
    }
}
