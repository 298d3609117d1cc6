//! What a user may ask of any solve.

use std::str::FromStr;

use super::SolveError;
use crate::program::{Reason, Status};
use crate::progress::Monitor;

/// Rounding alone would exceed a finer tolerance.
const FINEST: f64 = 1e-14;

/// Which solver to use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Choice {
    /// The fastest road that bellcone knows, and another if its answer fails the check.
    #[default]
    Auto,
    /// Clarabel on the literal convex program.
    Clarabel,
    /// The Schur interior point on the literal convex program.
    Schur,
    /// OSQP on the literal convex program. It needs the cargo feature `osqp`.
    Osqp,
}

impl FromStr for Choice {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name.to_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "clarabel" => Ok(Self::Clarabel),
            "schur" => Ok(Self::Schur),
            "osqp" => Ok(Self::Osqp),
            _ => Err(format!("unknown solver `{name}`; use auto, clarabel, schur or osqp")),
        }
    }
}

/// The settings of a solve. Parallel work runs on the current rayon pool.
///
/// ```
/// use bellcone::solver::{Choice, Settings};
///
/// let settings = Settings { tolerance: 1e-8, ..Settings::using(Choice::Clarabel) };
/// assert!(settings.validate().is_ok());
/// ```
#[derive(Clone, Debug)]
pub struct Settings {
    /// Which solver to use.
    pub solver: Choice,
    /// The relative error that the check passes; 1e-6 by default.
    pub tolerance: f64,
    /// The deadline, the cancellation flag and the observer.
    pub monitor: Monitor,
}

impl Settings {
    /// The defaults, with this solver.
    pub fn using(solver: Choice) -> Self {
        Self { solver, tolerance: 1e-6, monitor: Monitor::default() }
    }

    /// The same, with this share of the tolerance.
    pub(crate) fn finer(&self, share: f64) -> Self {
        Self { tolerance: (share * self.tolerance).max(FINEST), ..self.clone() }
    }

    /// `Optimal` if a check has passed, and otherwise why not.
    pub(crate) fn verdict(&self, has_passed: bool) -> Status {
        match has_passed {
            true => Status::Optimal,
            false => Status::Unverified(self.monitor.stopped().map_or(Reason::Inaccurate, Reason::from)),
        }
    }

    /// The status of a method that has no check.
    pub(crate) fn ending(&self, is_sound: bool) -> Status {
        let own = if is_sound { Status::Finished } else { Status::Diverged };
        self.monitor.stopped().map_or(own, |stop| Status::Unverified(stop.into()))
    }

    /// Refuses a tolerance that is meaningless, or that rounding alone would exceed.
    pub fn validate(&self) -> Result<(), SolveError> {
        let in_range = (FINEST..=0.1).contains(&self.tolerance);
        in_range.ok_or(SolveError::Tolerance(self.tolerance))
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self::using(Choice::Auto)
    }
}
