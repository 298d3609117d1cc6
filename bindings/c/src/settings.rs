//! Settings, and the threads that they ask for.

use std::ffi::c_char;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use bellcone::Settings;
use bellcone::progress::Monitor;
use rayon::ThreadPool;

use crate::boundary::{Fallible, text};

/// The settings of a solve. A field that is 0 or null takes its default, and so do all of a null pointer.
#[repr(C)]
pub struct BellconeSettings {
    /// "auto", "clarabel", "schur" or "osqp". By default "auto".
    pub solver: *const c_char,
    /// The relative error that the check passes. By default 1e-6.
    pub tolerance: f64,
    /// The seconds that one solve may take. By default there is no limit.
    pub time_limit: f64,
    /// The threads that a solve may use. By default 1.
    pub threads: usize,
}

/// Threads that end with their owner, so that none outlives a call or a handle.
pub(crate) struct Workers {
    pool: Option<ThreadPool>,
    threads: Vec<JoinHandle<()>>,
    settings: Settings,
    time_limit: Duration,
}

impl Workers {
    pub unsafe fn new(given: *const BellconeSettings) -> Fallible<Self> {
        let (mut settings, mut time_limit, mut count) = (Settings::default(), Duration::MAX, 1);
        if let Some(given) = unsafe { given.as_ref() } {
            if !given.solver.is_null() {
                settings.solver = unsafe { text("solver", given.solver) }?.parse()?;
            }
            if given.tolerance != 0.0 {
                settings.tolerance = given.tolerance;
            }
            if given.time_limit != 0.0 && given.time_limit != f64::INFINITY {
                time_limit = Duration::try_from_secs_f64(given.time_limit)
                    .map_err(|_| "the time limit must be positive")?;
            }
            count = given.threads.max(1);
        }
        settings.validate()?;
        let mut threads = Vec::new();
        let spawn = |worker: rayon::ThreadBuilder| {
            let builder = thread::Builder::new().stack_size(worker.stack_size().unwrap_or_default());
            builder.spawn(|| worker.run()).map(|thread| threads.push(thread))
        };
        let pool = bellcone::workers::builder(count).spawn_handler(spawn).build()?;
        Ok(Self { pool: Some(pool), threads, settings, time_limit })
    }

    /// Runs a job under settings whose time limit counts from now.
    pub fn run<T: Send>(&self, job: impl FnOnce(Settings) -> Fallible<T> + Send) -> Fallible<T> {
        let settings = Settings {
            monitor: Monitor::default().with_time_limit(self.time_limit),
            ..self.settings.clone()
        };
        self.pool.as_ref().ok_or("the threads have ended")?.install(|| job(settings))
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        self.pool = None;
        self.threads.drain(..).for_each(|thread| drop(thread.join()));
    }
}
