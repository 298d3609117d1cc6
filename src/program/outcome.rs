//! What a solve ends in, apart from errors in its input.

use std::fmt;
use std::ops::Range;

use indexmap::IndexSet;

use super::Program;
use crate::linalg::largest;
use crate::progress::Stop;

/// The verdict. The first three are said only after a check on the user's own data.
#[derive(Clone, Debug, PartialEq)]
pub enum Status {
    /// The point is feasible and its objective is the optimum, within the tolerance.
    Optimal,
    /// No point is feasible.
    Infeasible,
    /// Feasible points improve the objective without end.
    Unbounded,
    /// Nothing passed the check.
    Unverified(Reason),
    /// A learner ran its course.
    Finished,
    /// A learner's numbers ran away.
    Diverged,
}

impl Status {
    /// Whether this is [`Status::Optimal`].
    pub fn is_optimal(&self) -> bool {
        *self == Self::Optimal
    }

    /// Whether there is an answer to use: an optimum, or the end of a learner's course.
    pub fn is_success(&self) -> bool {
        matches!(self, Self::Optimal | Self::Finished)
    }

    /// The word that results use.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Optimal => "optimal",
            Self::Infeasible => "infeasible",
            Self::Unbounded => "unbounded",
            Self::Unverified(_) => "unverified",
            Self::Finished => "finished",
            Self::Diverged => "diverged",
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unverified(reason) => write!(f, "unverified: {reason}"),
            _ => f.write_str(self.name()),
        }
    }
}

/// Why a solve is [`Status::Unverified`].
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Reason {
    /// The solve was cut short.
    #[error(transparent)]
    Stopped(#[from] Stop),
    /// The best point is not accurate enough.
    #[error("the best point misses the tolerance")]
    Inaccurate,
    /// The solver's proof of infeasibility is not sound.
    #[error("the solver called the program infeasible, but its certificate fails the check")]
    UnprovenInfeasible,
    /// The solver's ray is not sound, or no feasible point was found to start it from.
    #[error("the solver called the program unbounded, but its certificate fails the check")]
    UnprovenUnbounded,
    /// The solver gave nothing to check.
    #[error("the solver failed: {0}")]
    Failure(String),
}

/// What the check measured. Residuals are relative, so that rescaling the problem does not change them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Certificate {
    /// The optimality conditions at a point.
    Point {
        /// The worst violation of a constraint.
        primal: f64,
        /// The worst entry of Px + q + A'z.
        dual: f64,
        /// The estimated error of the objective.
        gap: f64,
    },
    /// A proof of infeasibility (A'z = 0, b'z < 0) or of unboundedness (Px = 0, −Ax ∈ K, q'x < 0).
    Ray {
        /// The worst violation of the proof's equations and cones.
        residual: f64,
        /// How far b'z or q'x is below zero.
        margin: f64,
    },
    /// The bound that one application of the Bellman operator gives.
    Bellman {
        /// No state's value is further than this from the optimal one.
        error_bound: f64,
        /// The same, over the largest optimal value.
        relative_error: f64,
    },
    /// The check of a Riccati solution P, whose gain is known to be stabilising.
    Riccati {
        /// The norm of the equation's residual, over that of P.
        residual: f64,
        /// The distance from P to the true cost of its gain, over the norm of P.
        relative_error: f64,
    },
}

impl Certificate {
    /// Each figure with its name.
    pub fn figures(&self) -> Vec<(&'static str, f64)> {
        match *self {
            Self::Point { primal, dual, gap } => vec![("primal", primal), ("dual", dual), ("gap", gap)],
            Self::Ray { residual, margin } => vec![("residual", residual), ("margin", margin)],
            Self::Riccati { residual, relative_error } => {
                vec![("residual", residual), ("relative_error", relative_error)]
            }
            Self::Bellman { error_bound, relative_error } => {
                vec![("error_bound", error_bound), ("relative_error", relative_error)]
            }
        }
    }

    /// The figure that is compared with the tolerance.
    pub fn error(&self) -> f64 {
        match *self {
            Self::Point { primal, dual, gap } => largest([primal, dual, gap]),
            Self::Ray { residual, .. } => residual,
            Self::Bellman { relative_error, .. } | Self::Riccati { relative_error, .. } => relative_error,
        }
    }
}

/// The checked end of a solve.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// The verdict.
    pub status: Status,
    /// The objective in the program's own sense: infinite if infeasible or unbounded, NaN without a point.
    pub objective: f64,
    /// The size against which an objective near zero is measured: the natural one of the data, up to 1.
    pub unit: f64,
    /// The optimum, the best point if unverified, or a feasible point if unbounded. Otherwise empty.
    pub x: Vec<f64>,
    /// The duals of an optimum or a best point, block after block. Otherwise empty.
    pub z: Vec<f64>,
    /// If infeasible, the Farkas vector (an entry a row); if unbounded, the improving direction.
    pub ray: Vec<f64>,
    /// What the check measured, if there was anything to check.
    pub certificate: Option<Certificate>,
    /// The backend that gave this answer.
    pub solver: &'static str,
    /// How many times a backend was run.
    pub attempts: usize,
    /// Its iterations, over all attempts.
    pub iterations: usize,
}

impl Outcome {
    /// If `program` is infeasible, the names of the blocks that the proof involves, each once.
    pub(crate) fn involved(&self, program: &Program) -> Vec<String> {
        let is_involved = |rows: &Range<usize>| {
            self.status == Status::Infeasible && self.ray[rows.clone()].iter().any(|&z| z != 0.0)
        };
        let names: IndexSet<&String> =
            program.spans().filter(|(_, rows)| is_involved(rows)).map(|(block, _)| &block.name).collect();
        names.into_iter().cloned().collect()
    }
}
