//! Mistakes in a model, with the line of the user's code that made them.

use std::fmt;
use std::panic::Location;

use crate::program::Status;
use crate::solver::SolveError;

/// The rows and columns of an expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// The number of rows.
    pub rows: usize,
    /// The number of columns.
    pub columns: usize,
}

impl Shape {
    pub(super) const SCALAR: Self = Self::new(1, 1);

    /// A shape of `rows` by `columns`.
    pub const fn new(rows: usize, columns: usize) -> Self {
        Self { rows, columns }
    }

    /// The number of entries.
    pub fn entries(self) -> usize {
        self.rows.saturating_mul(self.columns)
    }

    /// Whether there is one row or one column.
    pub fn is_vector(self) -> bool {
        self.rows == 1 || self.columns == 1
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}×{}", self.rows, self.columns)
    }
}

/// What was wrong with an expression or a constraint.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Mistake {
    /// Two operands do not fit.
    #[error("cannot {0} a {1} and a {2} expression")]
    Shapes(&'static str, Shape, Shape),
    /// One operand has the wrong shape.
    #[error("{0}, but this is {1}")]
    Shape(&'static str, Shape),
    /// An index or a range lies outside an expression.
    #[error("the index is outside a {0} expression; indices count from 0")]
    OutOfRange(Shape),
    /// A scalar beside a matrix could mean every entry or the diagonal.
    #[error("a scalar beside a {0} matrix is ambiguous: multiply it by `eye` for the diagonal, or by `ones`")]
    ScalarBesideMatrix(Shape),
    /// The product is not affine.
    #[error(
        "a variable times a variable is not convex in general; `sum_squares` and `quad_form` give convex quadratics"
    )]
    VariableTimesVariable,
    /// The product is not affine in the parameters.
    #[error("a parameter times a parameter is not allowed; make their product a parameter")]
    ParameterTimesParameter,
    /// Variables, parameters or constraints of two models meet.
    #[error("it belongs to another model")]
    OtherModel,
    /// A solution was asked about something newer than itself.
    #[error("it was added to the model after the model was compiled")]
    DeclaredLater,
    /// A matrix that must be symmetric is not.
    #[error("the matrix is not symmetric: entries ({0}, {1}) and ({1}, {0}) differ")]
    NotSymmetric(usize, usize),
    /// The result would not be convex.
    #[error("{0}, so the result is not convex")]
    NotConvex(&'static str),
    /// Plain numbers were needed.
    #[error("{0} must be constant")]
    NotConstant(&'static str),
    /// Something other than a parameter was set.
    #[error("only a parameter, or a slice of one, can be set")]
    NotParameter,
    /// A power cone's exponent is out of range.
    #[error("the exponent of a power cone must lie strictly between 0 and 1, not {0}")]
    Exponent(f64),
    /// An expression or the model is past a limit of size.
    #[error("this is larger than the limit of {limit} {what}")]
    TooLarge {
        /// What is counted.
        what: &'static str,
        /// How many are allowed.
        limit: usize,
    },
}

/// Why a model could not be solved, or a value could not be read.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ModelError {
    /// A mistake was made while building.
    #[error("{location}: {}{mistake}", .within.as_ref().map_or_default(|name| format!("in `{name}`: ")))]
    Mistake {
        /// What was wrong.
        mistake: Mistake,
        /// The line that did it.
        location: &'static Location<'static>,
        /// The constraint, variable or objective that it ended up in.
        within: Option<String>,
    },
    /// A parameter has no value, or a NaN.
    #[error("parameter `{0}` has no value, or is NaN; call `Solver::set` first")]
    UnsetParameter(String),
    /// A value was asked of a solution that is not a checked optimum.
    #[error("there is no optimum to read: the status is {0}")]
    NotOptimal(Status),
    /// The compiled program or the settings were refused.
    #[error(transparent)]
    Solve(#[from] SolveError),
}

/// A mistake on its way to `solve`.
#[derive(Clone, Debug)]
pub(super) struct Fault {
    pub mistake: Mistake,
    location: &'static Location<'static>,
}

impl From<Mistake> for Fault {
    #[track_caller]
    fn from(mistake: Mistake) -> Self {
        Self { mistake, location: Location::caller() }
    }
}

impl Fault {
    pub fn within(self, name: Option<&str>) -> ModelError {
        ModelError::Mistake {
            mistake: self.mistake,
            location: self.location,
            within: name.map(str::to_owned),
        }
    }
}

impl From<Fault> for ModelError {
    fn from(fault: Fault) -> Self {
        fault.within(None)
    }
}
