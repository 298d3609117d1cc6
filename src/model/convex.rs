//! Convex and concave functions: types that let only convex programs compile.

use std::iter::Sum;
use std::ops::{Add, Mul, Neg, Sub};

use faer::Mat;
use sprs::CsMat;

use super::error::Fault;
use super::{Expr, Mistake, Operand, Shape};
use crate::linalg::{from_entries, is_semidefinite};

/// An affine expression plus nonnegative multiples of norms and convex quadratics.
///
/// It can be minimised, or stand on the small side of an inequality. Maximising it does not compile:
///
/// ```compile_fail
/// let mut model = bellcone::Model::new();
/// let x = model.vector("x", 2);
/// model.maximize(bellcone::model::norm2(&x));
/// ```
#[derive(Clone, Debug)]
pub struct Convex {
    pub(super) affine: Expr,
    pub(super) atoms: Vec<Atom>,
}

/// The negative of a [`Convex`] function. It can be maximised, or stand on the large side of an inequality.
#[derive(Clone, Debug)]
pub struct Concave(Convex);

/// weight · function(argument).
#[derive(Clone, Debug)]
pub(super) struct Atom {
    pub weight: f64,
    pub function: Function,
    pub argument: Expr,
}

#[derive(Clone, Debug)]
pub(super) enum Function {
    Norm1,
    Norm2,
    NormInf,
    /// x'Qx, with the upper triangle of Q.
    Quadratic(CsMat<f64>),
}

#[track_caller]
fn atom(function: Result<Function, Mistake>, argument: Expr) -> Convex {
    match (argument.affine(), function) {
        (Ok(_), Ok(function)) => {
            Convex { affine: Expr::of(0.0), atoms: vec![Atom { weight: 1.0, function, argument }] }
        }
        (Ok(_), Err(mistake)) => Expr::new(Err(mistake)).into(),
        (Err(_), _) => argument.into(),
    }
}

/// The sum of the entries' magnitudes.
#[track_caller]
pub fn norm1(x: impl Operand) -> Convex {
    atom(Ok(Function::Norm1), x.into_expr())
}

/// The Euclidean norm of a vector, or the largest singular value of a matrix.
/// For the Frobenius norm, pass [`x.vec()`](Expr::vec).
#[track_caller]
pub fn norm2(x: impl Operand) -> Convex {
    atom(Ok(Function::Norm2), x.into_expr().condensed())
}

/// The largest magnitude of an entry.
#[track_caller]
pub fn norm_inf(x: impl Operand) -> Convex {
    atom(Ok(Function::NormInf), x.into_expr())
}

/// The sum of the squared entries.
#[track_caller]
pub fn sum_squares(x: impl Operand) -> Convex {
    let x = x.into_expr().vec().condensed();
    atom(x.shape().map(|shape| Function::Quadratic(CsMat::eye(shape.rows))), x)
}

/// x'Qx, for a vector x and a constant, symmetric, positive semidefinite Q.
#[track_caller]
pub fn quad_form(x: impl Operand, q: impl Operand) -> Convex {
    let x = x.into_expr();
    let function = x.shape().and_then(|shape| {
        let q = q.into_sparse()?;
        match shape.is_vector() && q.shape() == (shape.entries(), shape.entries()) {
            true => convex_weight(&q).map(Function::Quadratic),
            false => {
                Err(Mistake::Shapes("take the quadratic form of", shape, Shape::new(q.rows(), q.cols())))
            }
        }
    });
    atom(function, x.vec())
}

/// The upper triangle of `q`, if it is symmetric and positive semidefinite.
fn convex_weight(q: &CsMat<f64>) -> Result<CsMat<f64>, Mistake> {
    if let Some((i, j)) = crate::linalg::asymmetry(q) {
        return Err(Mistake::NotSymmetric(i, j));
    }
    let upper = from_entries(q.shape(), crate::linalg::entries(q).filter(|(i, j, _)| i <= j));
    is_semidefinite(&upper).then_some(upper).ok_or(Mistake::NotConvex("Q is not positive semidefinite"))
}

impl Convex {
    /// The value, if there are no variables or parameters in it.
    pub fn constant(&self) -> Option<Mat<f64>> {
        let mut total = self.affine.clone();
        for Atom { weight, function, argument } in &self.atoms {
            total += weight * function.evaluate(&argument.constant()?)?;
        }
        total.constant()
    }

    /// The shape, or the mistake that the function carries.
    pub fn shape(&self) -> Result<Shape, Mistake> {
        self.affine.shape()
    }

    #[track_caller]
    fn plus(mut self, other: Self) -> Self {
        self.atoms.extend(other.atoms);
        Self { affine: self.affine + other.affine, atoms: self.atoms }
    }

    #[track_caller]
    fn scaled(mut self, factor: f64) -> Self {
        if factor < 0.0 && !self.atoms.is_empty() {
            return Expr(Err(Fault::from(Mistake::NotConvex("a norm or a square has a negative factor"))))
                .into();
        }
        self.atoms.iter_mut().for_each(|atom| atom.weight *= factor);
        self.atoms.retain(|atom| atom.weight != 0.0);
        Self { affine: factor * self.affine, atoms: self.atoms }
    }
}

impl Function {
    fn evaluate(&self, x: &Mat<f64>) -> Option<f64> {
        Some(match self {
            Self::Norm1 => x.norm_l1(),
            Self::Norm2 => x.singular_values().ok()?.first().copied().unwrap_or(0.0),
            Self::NormInf => x.norm_max(),
            Self::Quadratic(upper) => {
                let term = |(i, j, q): (usize, usize, f64)| {
                    x[(i, 0)] * q * x[(j, 0)] * if i == j { 1.0 } else { 2.0 }
                };
                crate::linalg::entries(upper).map(term).sum()
            }
        })
    }
}

impl<T: Operand> From<T> for Convex {
    #[track_caller]
    fn from(affine: T) -> Self {
        Self { affine: affine.into_expr(), atoms: Vec::new() }
    }
}

impl<T: Operand> From<T> for Concave {
    #[track_caller]
    fn from(affine: T) -> Self {
        Self(Convex::from(-affine.into_expr()))
    }
}

impl Neg for Convex {
    type Output = Concave;
    fn neg(self) -> Concave {
        Concave(self)
    }
}

impl Neg for Concave {
    type Output = Convex;
    fn neg(self) -> Convex {
        self.0
    }
}

impl<T: Into<Convex>> Add<T> for Convex {
    type Output = Convex;
    #[track_caller]
    fn add(self, right: T) -> Convex {
        self.plus(right.into())
    }
}

impl<T: Into<Concave>> Add<T> for Concave {
    type Output = Concave;
    #[track_caller]
    fn add(self, right: T) -> Concave {
        Concave(self.0.plus(right.into().0))
    }
}

impl Mul<Convex> for f64 {
    type Output = Convex;
    #[track_caller]
    fn mul(self, function: Convex) -> Convex {
        function.scaled(self)
    }
}

impl Mul<Concave> for f64 {
    type Output = Concave;
    #[track_caller]
    fn mul(self, function: Concave) -> Concave {
        Concave(function.0.scaled(self))
    }
}

/// The operators that follow from those above.
macro_rules! derived_operators {
    ($($curved:ident, $opposite:ident;)*) => {$(
        impl<T: Into<$opposite>> Sub<T> for $curved {
            type Output = $curved;
            #[track_caller]
            fn sub(self, right: T) -> $curved {
                self.add(-right.into())
            }
        }

        impl Mul<f64> for $curved {
            type Output = $curved;
            #[track_caller]
            fn mul(self, factor: f64) -> $curved {
                factor * self
            }
        }

        impl Sum for $curved {
            fn sum<I: Iterator<Item = Self>>(addends: I) -> Self {
                addends.fold(Self::from(0.0), Add::add)
            }
        }

        derived_operators!(@after $curved, $opposite, f64, Expr, &Expr);
    )*};
    (@after $curved:ident, $opposite:ident, $($affine:ty),*) => {$(
        impl Add<$curved> for $affine {
            type Output = $curved;
            #[track_caller]
            fn add(self, right: $curved) -> $curved {
                $curved::from(self) + right
            }
        }

        impl Sub<$curved> for $affine {
            type Output = $opposite;
            #[track_caller]
            fn sub(self, right: $curved) -> $opposite {
                $opposite::from(self) - right
            }
        }
    )*};
}

derived_operators! {
    Convex, Concave;
    Concave, Convex;
}
