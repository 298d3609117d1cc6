//! Experiments, here or on an executor.

use std::path::PathBuf;
use std::sync::Arc;

use bellcone::experiment::{self, Experiment, Record, Trial};
use bellcone::progress::Monitor;
use pyo3::prelude::*;

use crate::environment::Shared;
use crate::problem::Input;
use crate::refused;
use crate::running::Options;

type Cell = (String, usize, usize, f64, [f64; 5]);

/// An experiment with its folder.
#[pyclass(frozen)]
pub struct Sweep {
    sweep: Arc<experiment::Sweep>,
    options: Options,
    monitor: Monitor,
    environment: Option<Arc<Shared>>,
}

#[pymethods]
impl Sweep {
    #[new]
    fn new(py: Python<'_>, input: &Input, folder: PathBuf, options: Options) -> PyResult<Self> {
        let monitor = options.monitor();
        let (input, environment) = input.under(py, &monitor)?;
        let loaded = options.run(py, monitor.clone(), move |_| Experiment::load(&input).map_err(refused));
        let experiment = environment.iter().try_for_each(|shared| shared.require_sound()).and(loaded)?;
        let experiment = experiment.under(&options.settings).map_err(refused)?;
        Ok(Self {
            sweep: Arc::new(experiment::Sweep::open(experiment, &folder).map_err(refused)?),
            options,
            monitor,
            environment,
        })
    }

    fn files(&self) -> Vec<PathBuf> {
        self.sweep.experiment().files().to_vec()
    }

    fn pending(&self, shard: &str) -> PyResult<Vec<(String, u64)>> {
        let pending = self.sweep.pending(shard.parse().map_err(refused)?).map_err(refused)?;
        Ok(pending.into_iter().map(|trial| (trial.method, trial.seed)).collect())
    }

    fn run(&self, py: Python<'_>, pending: Vec<(String, u64)>) -> PyResult<()> {
        let (sweep, pending) = (Arc::clone(&self.sweep), named(pending));
        let ran = self.options.run(py, self.monitor.clone(), move |settings| {
            sweep.run(&pending, &settings, || ()).map_err(refused)
        });
        self.environment.iter().try_for_each(|shared| shared.require_sound()).and(ran)
    }

    /// Keeps the records that `trials` gave.
    fn keep(&self, records: &str) -> PyResult<()> {
        serde_json::from_str::<Vec<Record>>(records)
            .map_err(refused)?
            .iter()
            .try_for_each(|record| self.sweep.keep(record))
            .map_err(refused)
    }

    /// Writes the tables and plots, and gives the summary's cells.
    fn finish(&self, py: Python<'_>) -> PyResult<Vec<Cell>> {
        let summary = py.detach(|| self.sweep.finish(bellcone::plot::svg)).map_err(refused)?;
        Ok(summary
            .cells
            .into_iter()
            .map(|cell| (cell.method, cell.samples, cell.trials, cell.finite, cell.costs))
            .collect())
    }
}

fn named(trials: Vec<(String, u64)>) -> Vec<Trial> {
    trials.into_iter().map(|(method, seed)| Trial { method, seed }).collect()
}

/// Runs some trials, and gives their records as JSON.
#[pyfunction]
pub fn trials(
    py: Python<'_>,
    input: &Input,
    pending: Vec<(String, u64)>,
    options: &Options,
) -> PyResult<String> {
    input.run(py, options, |input, settings| {
        let experiment = Experiment::load(input).map_err(refused)?;
        let records: Vec<Record> =
            named(pending).iter().map_while(|trial| experiment.run(trial, &settings).ok()).collect();
        serde_json::to_string(&records).map_err(refused)
    })
}
