//! Snapshots: the unique part of an answer as text, compared within a tolerance.
//!
//! Rounding cannot make numerical text stable, so words are compared exactly and numbers are not.
//!
//! ```
//! use bellcone::snapshot::{Snapshot, differences};
//!
//! let snapshot = Snapshot::of_file("problems/workshop.mps")?.to_string();
//! assert!(snapshot.contains("objective = 36.0"));
//! assert!(differences(&snapshot.replace("36.0", "36.000001"), &snapshot)?.is_empty());
//! assert_eq!(differences(&snapshot.replace("36.0", "36.001"), &snapshot)?.len(), 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#[cfg(feature = "insta")]
mod comparator;
mod compare;
mod render;

#[cfg(feature = "insta")]
pub use comparator::{Tolerant, insta};
pub use compare::{Difference, SnapshotError, differences};

use std::path::Path;

use faer::Mat;

use crate::format::InputError;
use crate::model::Solution;
use crate::problem::{Field, Problem, Report};
use crate::program::{Reason, Status};
use crate::solver::Settings;

/// The version of the text.
const FORMAT: i64 = 1;
/// Snapshots are solved to this share of the tolerance where they can be, so that variables repeat too.
const TIGHTENING: f64 = 1e-2;

/// What should stay the same when the solver, the machine or the thread count changes. It displays as TOML.
#[derive(Clone, Debug)]
pub struct Snapshot {
    kind: &'static str,
    status: Status,
    objective: f64,
    /// Numbers below this are noise.
    resolution: f64,
    fields: Vec<(String, Field)>,
}

impl Snapshot {
    /// Reads and solves a problem file with the default settings.
    pub fn of_file(path: impl AsRef<Path>) -> Result<Self, InputError> {
        Self::of_problem(&Problem::read(path)?, &Settings::default())
    }

    /// Solves a problem, and records what is unique in its answer.
    pub fn of_problem(problem: &Problem, settings: &Settings) -> Result<Self, InputError> {
        let tight = settings.finer(TIGHTENING);
        let mut report = problem.solve(&tight)?;
        if matches!(&report.status, Status::Unverified(reason) if !matches!(reason, Reason::Stopped(_))) {
            report = problem.solve(settings)?;
        }
        let fields = if report.status.is_success() { problem.recorded(&report) } else { Vec::new() };
        Ok(Self {
            fields: fields.into_iter().map(|(key, field)| (key.to_owned(), field)).collect(),
            ..Self::from(&report)
        })
    }

    /// Also records a matrix, such as a variable that is unique at the optimum.
    pub fn with(mut self, name: &str, matrix: Mat<f64>) -> Self {
        self.fields.push((name.to_owned(), Field::Matrix(matrix)));
        self
    }

    /// The verdict.
    pub fn status(&self) -> &Status {
        &self.status
    }
}

/// The status and the objective.
impl From<&Report> for Snapshot {
    fn from(report: &Report) -> Self {
        // A power of ten, so that it is the same for every solver.
        let resolution = 10f64.powf((1e-7 * report.unit).log10().floor());
        Self {
            kind: report.kind,
            status: report.status.clone(),
            objective: report.objective,
            resolution,
            fields: Vec::new(),
        }
    }
}

/// The status and the objective.
impl From<&Solution> for Snapshot {
    fn from(solution: &Solution) -> Self {
        Self::from(&Report::of("program", solution.outcome()))
    }
}
