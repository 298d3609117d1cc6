//! Running work without the GIL, while Ctrl-C is still heard.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, mpsc};
use std::time::Duration;

use bellcone::Settings;
use bellcone::progress::Monitor;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use rayon::ThreadPool;

use crate::refused;

const TICK: Duration = Duration::from_millis(50);

/// Pools that no call is using, each with its process and the threads that it was asked for. A fork has none of their threads.
static IDLE: Mutex<Vec<((u32, usize), ThreadPool)>> = Mutex::new(Vec::new());

/// The options that every solve takes.
#[pyclass(frozen, from_py_object)]
#[derive(Clone)]
pub struct Options {
    pub settings: Settings,
    threads: usize,
    time_limit: Duration,
}

#[pymethods]
impl Options {
    #[new]
    #[pyo3(signature = (solver = "auto", tolerance = 1e-6, threads = None, time_limit = None))]
    fn new(solver: &str, tolerance: f64, threads: Option<i64>, time_limit: Option<f64>) -> PyResult<Self> {
        let settings = Settings { tolerance, ..Settings::using(solver.parse().map_err(refused)?) };
        settings.validate().map_err(refused)?;
        if threads.is_some_and(|threads| threads < 1)
            || time_limit.is_some_and(|limit| limit.is_nan() || limit < 0.0)
        {
            return Err(refused("`threads` must be at least 1, and `time_limit` at least 0"));
        }
        let time_limit =
            time_limit.and_then(|limit| Duration::try_from_secs_f64(limit).ok()).unwrap_or(Duration::MAX);
        Ok(Self { settings, threads: threads.unwrap_or(0) as usize, time_limit })
    }
}

impl Options {
    /// A monitor whose time limit counts from now.
    pub fn monitor(&self) -> Monitor {
        Monitor::default().with_time_limit(self.time_limit)
    }

    /// The job's result. Ctrl-C cancels it, and is raised at once.
    pub fn run<T: Send + 'static>(
        &self,
        py: Python<'_>,
        monitor: Monitor,
        job: impl FnOnce(Settings) -> PyResult<T> + Send + 'static,
    ) -> PyResult<T> {
        let (key, (sender, mut receiver)) = ((std::process::id(), self.threads), mpsc::channel());
        let idle = IDLE.lock().ok().and_then(|mut idle| {
            idle.iter().position(|pool| pool.0 == key).map(|place| idle.swap_remove(place).1)
        });
        let pool = idle
            .map_or_else(|| bellcone::workers::pool(self.threads), Ok)
            .map_err(|error| PyRuntimeError::new_err(error.to_string()))?;
        let settings = Settings { monitor: monitor.clone(), ..self.settings.clone() };
        pool.spawn(move || _ = sender.send(catch_unwind(AssertUnwindSafe(|| job(settings)))));
        loop {
            let waiting = &mut receiver;
            if let Ok(result) = py.detach(move || waiting.recv_timeout(TICK)) {
                IDLE.lock().map(|mut idle| idle.push((key, pool))).ok();
                return result
                    .unwrap_or_else(|_| Err(PyRuntimeError::new_err("an internal error; please report it")));
            }
            py.check_signals().inspect_err(|_| monitor.cancel())?;
        }
    }

    /// The same, but a job that `is_brief` stays on this thread, since handing it over would take as long.
    pub fn run_sized<T: Send + 'static>(
        &self,
        py: Python<'_>,
        is_brief: bool,
        job: impl FnOnce(Settings) -> PyResult<T> + Send + 'static,
    ) -> PyResult<T> {
        match is_brief {
            true => py.detach(|| job(Settings { monitor: self.monitor(), ..self.settings.clone() })),
            false => self.run(py, self.monitor(), job),
        }
    }
}
