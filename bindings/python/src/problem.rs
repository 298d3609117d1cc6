//! Problem files, and the same keys from memory.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use bellcone::Settings;
use bellcone::format::memory::Bytes;
use bellcone::problem::{self, Problem};
use bellcone::progress::Monitor;
use bellcone::snapshot::{self as snapshots, Snapshot};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::environment::Shared;
use crate::process::Mdp;
use crate::refused;
use crate::result::Report;
use crate::running::Options;

/// A file, with the files in memory, the environment and the process that it may refer to.
#[pyclass(frozen)]
pub struct Input {
    input: problem::Input,
    environment: Option<Py<PyAny>>,
}

#[pymethods]
impl Input {
    #[new]
    fn new(
        path: PathBuf,
        files: HashMap<PathBuf, PyBackedBytes>,
        environment: Option<Py<PyAny>>,
        process: Option<&Mdp>,
    ) -> Self {
        let files = files.into_iter().map(|(name, bytes)| (name, Arc::new(bytes) as Bytes)).collect();
        Self {
            input: problem::Input {
                path,
                files,
                environment: None,
                process: process.map(|process| Arc::clone(&process.0)),
            },
            environment,
        }
    }
}

impl Input {
    /// The library's input, whose environment stops this monitor if it raises.
    pub fn under(
        &self,
        py: Python<'_>,
        monitor: &Monitor,
    ) -> PyResult<(problem::Input, Option<Arc<Shared>>)> {
        let bound = self
            .environment
            .as_ref()
            .map(|source| Shared::new(source.bind(py), monitor.clone()))
            .transpose()?;
        let (shared, environment) = bound.unzip();
        Ok((problem::Input { environment, ..self.input.clone() }, shared))
    }

    pub fn run<T: Send + 'static>(
        &self,
        py: Python<'_>,
        options: &Options,
        job: impl FnOnce(&problem::Input, Settings) -> PyResult<T> + Send + 'static,
    ) -> PyResult<T> {
        let monitor = options.monitor();
        let (input, shared) = self.under(py, &monitor)?;
        let result = options.run(py, monitor, move |settings| job(&input, settings));
        shared.map_or(Ok(()), |shared| shared.require_sound()).and(result)
    }
}

#[pyfunction]
pub fn solve(py: Python<'_>, input: &Input, options: &Options) -> PyResult<Report> {
    input.run(py, options, |input, settings| {
        Problem::load(input).and_then(|problem| problem.solve(&settings)).map(Report).map_err(refused)
    })
}

/// The text of a problem's snapshot, and whether its answer was verified.
#[pyfunction]
pub fn snapshot(py: Python<'_>, input: &Input, options: &Options) -> PyResult<(String, bool)> {
    input.run(py, options, |input, settings| {
        let snapshot = Problem::load(input)
            .and_then(|problem| Snapshot::of_problem(&problem, &settings))
            .map_err(refused)?;
        Ok((snapshot.to_string(), !matches!(snapshot.status(), bellcone::Status::Unverified(_))))
    })
}

#[pyfunction]
pub fn differences(stored: &str, found: &str) -> PyResult<Vec<String>> {
    Ok(snapshots::differences(stored, found).map_err(refused)?.iter().map(ToString::to_string).collect())
}
