//! What an expression stands for, and the arithmetic between such values.
//!
//! Data stay in faer and sprs matrices until they meet a variable, so sparse data stay sparse.

use std::ops::Range;
use std::sync::Arc;

use faer::{Mat, MatRef};
use sprs::CsMat;

use crate::format::matrices::Data;
use crate::linalg::{SharedMatrix, from_entries};
use crate::model::{Concave, Convex, Expr, Mistake, Shape, sum_squares};

/// The most entries in a variable, or in a dense matrix that an expression computes.
pub const SIZE_LIMIT: usize = 25_000_000;
/// The most multiplications in one product of data.
const WORK_LIMIT: usize = 100_000_000_000;
/// From this many entries on, data times a variable is never copied.
const SHARE_FROM: usize = 1_000_000;

#[derive(Clone, Debug)]
pub(super) enum Value {
    Dense(SharedMatrix),
    Sparse(Arc<CsMat<f64>>),
    Affine(Expr),
    Convex(Convex),
    Concave(Concave),
    List(Arc<[Value]>),
}

/// Why an operation cannot be done.
#[derive(Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error(transparent)]
    Mistake(#[from] Mistake),
    #[error("{0}")]
    Other(String),
}

pub(super) fn refuse<T>(cause: impl ToString) -> Result<T, Refusal> {
    Err(Refusal::Other(cause.to_string()))
}

pub(super) fn check_size(shape: Shape) -> Result<Shape, Refusal> {
    let fits = shape.entries().max(shape.rows).max(shape.columns) <= SIZE_LIMIT;
    Ok(fits.then_some(shape).ok_or(Mistake::TooLarge { what: "entries", limit: SIZE_LIMIT })?)
}

impl From<Mat<f64>> for Value {
    fn from(matrix: Mat<f64>) -> Self {
        Self::Dense(matrix.into())
    }
}

impl From<CsMat<f64>> for Value {
    fn from(matrix: CsMat<f64>) -> Self {
        Self::Sparse(Arc::new(matrix.into_csr()))
    }
}

impl From<f64> for Value {
    fn from(number: f64) -> Self {
        Mat::from_fn(1, 1, |_, _| number).into()
    }
}

impl From<Data> for Value {
    fn from(data: Data) -> Self {
        match data {
            Data::Dense(matrix) => Self::Dense(matrix),
            Data::Sparse(matrix) => matrix.into(),
            Data::List(matrices) => Self::List(matrices.into_iter().map(Self::Dense).collect()),
        }
    }
}

impl Value {
    pub fn from_expr(expr: Expr) -> Result<Self, Refusal> {
        expr.shape()?;
        Ok(expr.constant().map_or(Self::Affine(expr), Self::from))
    }

    pub fn from_convex(function: Convex) -> Result<Self, Refusal> {
        function.shape()?;
        Ok(function.constant().map_or(Self::Convex(function), Self::from))
    }

    pub fn shape(&self) -> Result<Shape, Refusal> {
        Ok(match self {
            Self::Dense(matrix) => Shape::new(matrix.as_ref().nrows(), matrix.as_ref().ncols()),
            Self::Sparse(matrix) => Shape::new(matrix.rows(), matrix.cols()),
            Self::Affine(expr) => expr.shape()?,
            Self::Convex(function) => function.shape()?,
            Self::Concave(function) => (-function.clone()).shape()?,
            Self::List(items) => {
                return refuse(format!("this is a list of {} matrices; pick one with `[i]`", items.len()));
            }
        })
    }

    /// The value of a constant scalar.
    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Dense(matrix) if matrix.as_ref().shape() == (1, 1) => Some(matrix.as_ref()[(0, 0)]),
            Self::Sparse(matrix) if matrix.shape() == (1, 1) => Some(matrix.data().iter().sum()),
            _ => None,
        }
    }

    /// The value of a constant as a dense matrix. `what` names it in the refusal.
    pub fn matrix(&self, what: &'static str) -> Result<SharedMatrix, Refusal> {
        match (self, self.shape()?) {
            (Self::Dense(matrix), _) => Ok(matrix.clone()),
            (Self::Sparse(sparse), shape) => {
                check_size(shape)?;
                Ok(crate::linalg::to_dense(sparse).into())
            }
            _ => Err(Mistake::NotConstant(what).into()),
        }
    }

    pub fn affine(self) -> Result<Expr, Refusal> {
        match self {
            Self::Affine(expr) => Ok(expr),
            Self::Convex(_) | Self::Concave(_) => refuse(
                "a norm or a square can only be added, scaled by a number and bounded; anything else would not be convex",
            ),
            _ => check_size(self.shape()?).and_then(|_| Ok(Expr::of(&self.matrix("data")?))),
        }
    }

    pub fn convex(self) -> Result<Convex, Refusal> {
        match self {
            Self::Convex(function) => Ok(function),
            Self::Concave(_) => refuse(NOT_CONVEX),
            _ => self.affine().map(Convex::from),
        }
    }

    pub fn concave(self) -> Result<Concave, Refusal> {
        self.scaled(-1.0)?.convex().map(|function| -function)
    }

    pub fn scaled(self, factor: f64) -> Result<Self, Refusal> {
        Ok(match self {
            Self::Dense(matrix) => (factor * matrix.as_ref()).into(),
            Self::Sparse(matrix) => matrix.map(|value| factor * value).into(),
            Self::Convex(function) if factor < 0.0 => Self::Concave(-(-factor * function)),
            Self::Concave(function) if factor < 0.0 => Self::Convex(-(-factor * function)),
            Self::Convex(function) => Self::Convex(factor * function),
            Self::Concave(function) => Self::Concave(factor * function),
            _ => Self::Affine(factor * self.affine()?),
        })
    }

    pub fn plus(self, right: Self) -> Result<Self, Refusal> {
        let sum = match (&self, &right) {
            (Self::Dense(left), Self::Dense(right)) if left.as_ref().shape() == right.as_ref().shape() => {
                (left.as_ref() + right.as_ref()).into()
            }
            (Self::Sparse(left), Self::Sparse(right)) if left.shape() == right.shape() => {
                (&**left + &**right).into()
            }
            (Self::Convex(_), _) | (_, Self::Convex(_)) => Self::Convex(self.convex()? + right.convex()?),
            (Self::Concave(_), _) | (_, Self::Concave(_)) => {
                Self::Concave(self.concave()? + right.concave()?)
            }
            _ => Self::from_expr(self.affine()? + right.affine()?)?,
        };
        // A long sum of norms is not copied at each step just to see its shape.
        if !matches!(sum, Self::Concave(_)) {
            sum.shape()?;
        }
        Ok(sum)
    }

    pub fn times(self, right: Self) -> Result<Self, Refusal> {
        match (self.number(), right.number()) {
            (Some(factor), _) => return right.scaled(factor),
            (_, Some(factor)) => return self.scaled(factor),
            _ => {}
        }
        let (one, other) = (self.shape()?, right.shape()?);
        let fits = one.columns == other.rows;
        if fits && !matches!((&self, &right), (Self::Sparse(_), Self::Sparse(_))) {
            check_size(Shape::new(one.rows, other.columns))?;
        }
        Self::from_expr(match (self, right) {
            (Self::Dense(left), Self::Dense(right)) if fits => {
                check_work(one.entries().saturating_mul(other.columns), WORK_LIMIT)?;
                return Ok((left.as_ref() * right.as_ref()).into());
            }
            (Self::Sparse(left), Self::Sparse(right)) if fits => {
                check_work(
                    left.indices().iter().map(|&row| right.indptr().nnz_in_outer_sz(row)).sum(),
                    10 * SIZE_LIMIT,
                )?;
                return Ok((&*left * &*right).into());
            }
            (Self::Sparse(left), right) => &*left * right.affine()?,
            (left, Self::Sparse(right)) => left.affine()? * &*right,
            (Self::Dense(left), right) if one.entries() >= SHARE_FROM => &left * right.affine()?,
            (Self::Dense(left), right) => left.as_ref() * right.affine()?,
            (left, right) => left.affine()? * right.affine()?,
        })
    }

    pub fn power(self, exponent: f64) -> Result<Self, Refusal> {
        let shape = self.shape()?;
        match (self.number(), self) {
            (Some(base), _) => Ok(base.powf(exponent).into()),
            (_, Self::Affine(x)) if shape.entries() == 1 && exponent == 2.0 => {
                Self::from_convex(sum_squares(x))
            }
            (_, base @ (Self::Dense(_) | Self::Sparse(_)))
                if shape.rows == shape.columns && exponent.fract() == 0.0 && exponent >= 0.0 =>
            {
                let bits = (0..u64::BITS - (exponent as u64).leading_zeros()).rev();
                let mut steps = bits.map(|bit| (exponent as u64) >> bit & 1 == 1);
                steps.try_fold(Self::from(CsMat::eye(shape.rows)), |power, is_set| {
                    let square = power.clone().times(power)?;
                    if is_set { square.times(base.clone()) } else { Ok(square) }
                })
            }
            _ => refuse(
                "`^` takes a number, a square matrix of data to a whole power, or a scalar expression to the power 2; see `sum_squares`",
            ),
        }
    }

    pub fn transposed(self) -> Result<Self, Refusal> {
        Ok(match self {
            Self::Dense(matrix) => matrix.as_ref().transpose().to_owned().into(),
            Self::Sparse(matrix) => matrix.transpose_view().to_csr().into(),
            _ => Self::Affine(self.affine()?.t()),
        })
    }

    /// The submatrix in these ranges, which must lie within the shape.
    pub fn slice(self, rows: Range<usize>, columns: Range<usize>) -> Result<Self, Refusal> {
        Ok(match self {
            Self::Dense(matrix) => MatRef::to_owned(&matrix.as_ref().get(rows, columns)).into(),
            Self::Sparse(matrix) => {
                let places =
                    rows.clone().flat_map(|row| matrix.indptr().outer_inds_sz(row).map(move |k| (row, k)));
                let inside = places.filter(|&(_, k)| columns.contains(&matrix.indices()[k]));
                let moved = inside.map(|(row, k)| {
                    (row - rows.start, matrix.indices()[k] - columns.start, matrix.data()[k])
                });
                from_entries((rows.len(), columns.len()), moved).into()
            }
            _ => Self::Affine(self.affine()?.slice(rows, columns)),
        })
    }
}

const NOT_CONVEX: &str = "this is not convex: a norm or a square can be minimised or bounded above, but not maximised, subtracted or bounded below";

fn check_work(multiplications: usize, limit: usize) -> Result<(), Mistake> {
    (multiplications <= limit).ok_or(Mistake::TooLarge { what: "multiplications", limit })
}
