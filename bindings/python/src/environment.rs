//! A Python environment as one of the library's.

use std::sync::{Arc, Mutex};

use bellcone::problem::External;
use bellcone::progress::Monitor;
use bellcone::rand::RngExt;
use bellcone::sim::{Environment, Outcome, Rng};
use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::refused;

/// What the copies of an environment share during one call.
pub struct Shared {
    source: Py<PyAny>,
    sizes: (usize, usize),
    monitor: Monitor,
    /// The first exception, which stops the work and is raised in its place.
    failure: Mutex<Option<PyErr>>,
}

impl Shared {
    /// `source` is a `_gymnasium.Source`.
    pub fn new(source: &Bound<'_, PyAny>, monitor: Monitor) -> PyResult<(Arc<Self>, External)> {
        let shared = Arc::new(Self {
            source: source.clone().unbind(),
            sizes: source.getattr("sizes")?.extract()?,
            monitor,
            failure: Mutex::new(None),
        });
        let own = Arc::clone(&shared);
        let external = External {
            name: source.getattr("name")?.extract()?,
            make: Arc::new(move || Box::new(Copy { shared: Arc::clone(&own), instance: None })),
            is_parallel: false,
            actions: source.getattr("actions")?.extract()?,
            states: source.getattr("states")?.extract()?,
            time_limit: source.getattr("time_limit")?.extract()?,
        };
        Ok((shared, external))
    }

    pub fn require_sound(&self) -> PyResult<()> {
        self.failure.lock().ok().and_then(|mut failure| failure.take()).map_or(Ok(()), Err)
    }
}

struct Copy {
    shared: Arc<Shared>,
    /// It is made when it is first used.
    instance: Option<Py<PyAny>>,
}

impl Copy {
    fn call<T>(&mut self, call: impl FnOnce(&Bound<'_, PyAny>) -> PyResult<T>) -> Option<T> {
        let Self { shared, instance } = self;
        let attempt = |py: Python<'_>| match instance {
            Some(instance) => call(instance.bind(py)),
            None => call(instance.insert(shared.source.call_method0(py, "make")?).bind(py)),
        };
        // Once the work is stopped, its caller may be gone.
        let result = shared.monitor.stopped().is_none().then(|| Python::try_attach(attempt))??;
        let fail = |error| {
            shared.failure.lock().map(|mut failure| _ = failure.get_or_insert(error)).ok();
            shared.monitor.cancel();
        };
        result.map_err(fail).ok()
    }
}

fn observe(observation: &PyReadonlyArray1<'_, f64>, state: &mut [f64]) -> PyResult<()> {
    match observation.as_slice()? {
        entries if entries.len() == state.len() => {
            state.copy_from_slice(entries);
            Ok(())
        }
        entries => Err(refused(format!(
            "an observation has {} entries, but its space has {}",
            entries.len(),
            state.len()
        ))),
    }
}

impl Environment for Copy {
    fn sizes(&self) -> (usize, usize) {
        self.shared.sizes
    }

    fn reset(&mut self, rng: &mut Rng, state: &mut [f64]) {
        self.call(|instance| {
            observe(&instance.call_method1("reset", (rng.random::<u32>(),))?.extract()?, state)
        });
    }

    fn step(&mut self, _state: &[f64], input: &[f64], _rng: &mut Rng, next: &mut [f64]) -> Outcome {
        let outcome = self.call(|instance| {
            let stepped = instance.call_method1(
                pyo3::intern!(instance.py(), "step"),
                (PyArray1::from_slice(instance.py(), input),),
            )?;
            let (observation, reward, terminated, truncated): (PyReadonlyArray1<'_, f64>, f64, bool, bool) =
                stepped.extract()?;
            observe(&observation, next).map(|()| Outcome { cost: Some(-reward), terminated, truncated })
        });
        outcome.unwrap_or(Outcome { cost: Some(0.0), terminated: false, truncated: true })
    }
}
