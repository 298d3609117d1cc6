//! Watching a solve, and stopping it by a deadline or on request.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// What a solver reports after each of its steps.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// The solver at work.
    pub solver: &'static str,
    /// How many steps it has taken.
    pub step: usize,
    /// Its own estimate of its relative error.
    pub error: f64,
    /// The error at which it will stop.
    pub target: f64,
}

impl Progress {
    /// The progress of work that takes a known number of steps.
    pub fn counted(solver: &'static str, step: usize, steps: usize) -> Self {
        Self { solver, step, error: 0.5_f64.powf(step as f64 / steps as f64), target: 0.5 }
    }
}

/// Why a solve was cut short.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Stop {
    /// The deadline passed.
    #[error("the time limit was reached")]
    TimeLimit,
    /// [`Monitor::cancel`] was called.
    #[error("interrupted")]
    Cancelled,
}

/// A deadline, a cancellation flag and an observer. Clones share the flag.
///
/// ```
/// use bellcone::progress::{Monitor, Stop};
///
/// let monitor = Monitor::default().with_observer(|progress| eprintln!("{progress:?}"));
/// monitor.clone().cancel();
/// assert_eq!(monitor.stopped(), Some(Stop::Cancelled));
/// ```
#[derive(Clone, Default)]
pub struct Monitor {
    deadline: Option<Instant>,
    cancelled: Arc<AtomicBool>,
    observer: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
}

impl Monitor {
    /// Stops every solve under this monitor once `limit` has passed, counted from now.
    pub fn with_time_limit(self, limit: Duration) -> Self {
        let deadline = Instant::now().checked_add(limit);
        Self { deadline, ..self }
    }

    /// Calls `observer` after each step.
    pub fn with_observer(mut self, observer: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        self.observer = Some(Arc::new(observer));
        self
    }

    /// Asks the solve to stop after its current step. Any thread may call this.
    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    /// Why the solve should stop now, if it should.
    pub fn stopped(&self) -> Option<Stop> {
        if self.cancelled.load(Ordering::Relaxed) {
            return Some(Stop::Cancelled);
        }
        let late = self.deadline.is_some_and(|end| Instant::now() >= end);
        late.then_some(Stop::TimeLimit)
    }

    /// Tells the observer of a step, and returns [`Monitor::stopped`].
    pub fn report(&self, progress: Progress) -> Option<Stop> {
        if let Some(observer) = &self.observer {
            observer(progress);
        }
        self.stopped()
    }
}

impl fmt::Debug for Monitor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Monitor")
            .field("deadline", &self.deadline)
            .field("cancelled", &self.cancelled)
            .finish_non_exhaustive()
    }
}
