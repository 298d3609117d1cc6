//! What can stand beside an expression, and the operators between them.

use std::ops::{Add, AddAssign, Div, Mul, Neg, Sub, SubAssign};

use faer::{Col, ColRef, Mat, MatRef};
use sprs::{CsMat, CsMatI, CsMatViewI, SpIndex};

use super::{Expr, Mistake, Shape};
use crate::linalg::{SharedMatrix, from_entries};

/// An expression or data: a number, a slice or `Vec` (a column), or a faer, sprs or shared matrix.
pub trait Operand: Sized {
    /// The operand as an expression.
    #[track_caller]
    fn into_expr(self) -> Expr;

    /// The operand's nonzeros, if it is constant.
    fn into_sparse(self) -> Result<CsMat<f64>, Mistake> {
        let expr = self.into_expr();
        let Shape { rows, columns } = expr.shape()?;
        let matrix = expr.constant().ok_or(Mistake::NotConstant("this matrix"))?;
        let entries = (0..rows * columns).map(|k| (k % rows, k / rows, matrix[(k % rows, k / rows)]));
        Ok(from_entries((rows, columns), entries.filter(|&(_, _, value)| value != 0.0)))
    }

    /// The product self · right.
    #[track_caller]
    fn premultiply(self, right: Expr) -> Expr {
        self.into_expr().times(right)
    }

    /// The product left · self.
    #[track_caller]
    fn postmultiply(self, left: Expr) -> Expr {
        left.times(self.into_expr())
    }
}

impl Operand for Expr {
    fn into_expr(self) -> Expr {
        self
    }
}

impl Operand for &Expr {
    fn into_expr(self) -> Expr {
        self.clone()
    }
}

impl Operand for f64 {
    fn into_expr(self) -> Expr {
        Expr::from_fn(1, 1, |_, _| self)
    }
}

macro_rules! columns {
    ($({$($generics:tt)*} $column:ty, $length:ident;)*) => {$(
        impl<$($generics)*> Operand for $column {
            fn into_expr(self) -> Expr {
                Expr::from_fn(self.$length(), 1, |i, _| self[i])
            }
        }
    )*};
}

columns! {
    {} &[f64], len;
    {} Vec<f64>, len;
    {} &Vec<f64>, len;
    {const N: usize} [f64; N], len;
    {} Col<f64>, nrows;
    {} &Col<f64>, nrows;
    {} ColRef<'_, f64>, nrows;
}

macro_rules! dense_matrices {
    ($($matrix:ty => |$this:ident| $shared:expr;)*) => {$(
        impl Operand for $matrix {
            fn into_expr(self) -> Expr {
                let matrix: MatRef<'_, f64> = self.as_ref();
                Expr::from_fn(matrix.nrows(), matrix.ncols(), |i, j| matrix[(i, j)])
            }

            fn premultiply(self, right: Expr) -> Expr {
                let $this = &self;
                right.premultiplied(self.as_ref(), $shared)
            }
        }
    )*};
}

dense_matrices! {
    Mat<f64> => |_matrix| None;
    &Mat<f64> => |_matrix| None;
    MatRef<'_, f64> => |_matrix| None;
    &SharedMatrix => |matrix| Some(*matrix);
}

macro_rules! sparse_matrices {
    ($($matrix:ty),*) => {$(
        impl<I: SpIndex> Operand for $matrix {
            fn into_expr(self) -> Expr {
                Expr::from_fn(self.rows(), self.cols(), |i, j| self.get(i, j).copied().unwrap_or(0.0))
            }

            fn into_sparse(self) -> Result<CsMat<f64>, Mistake> {
                Ok(self.to_other_types())
            }

            fn premultiply(self, right: Expr) -> Expr {
                match is_scaling(self.shape(), &right) {
                    true => self.into_expr() * right,
                    false => right.map(|x| x.premultiplied(self.view())),
                }
            }

            fn postmultiply(self, left: Expr) -> Expr {
                match is_scaling(self.shape(), &left) {
                    true => left * self.into_expr(),
                    false => left.t().map(|x| x.premultiplied(self.transpose_view())).t(),
                }
            }
        }
    )*};
}

sparse_matrices!(CsMatI<f64, I>, &CsMatI<f64, I>, CsMatViewI<'_, f64, I>);

/// Whether one of the two factors is a scalar.
fn is_scaling(shape: (usize, usize), other: &Expr) -> bool {
    shape == (1, 1) || other.shape() == Ok(Shape::SCALAR)
}

macro_rules! expression_on_the_left {
    ($($expr:ty),*) => {$(
        impl<T: Operand> Add<T> for $expr {
            type Output = Expr;
            #[track_caller]
            fn add(self, right: T) -> Expr {
                self.into_expr().plus(1.0, &right.into_expr())
            }
        }

        impl<T: Operand> Sub<T> for $expr {
            type Output = Expr;
            #[track_caller]
            fn sub(self, right: T) -> Expr {
                self.into_expr().plus(-1.0, &right.into_expr())
            }
        }

        impl<T: Operand> Mul<T> for $expr {
            type Output = Expr;
            #[track_caller]
            fn mul(self, right: T) -> Expr {
                right.postmultiply(self.into_expr())
            }
        }

        impl Div<f64> for $expr {
            type Output = Expr;
            fn div(self, divisor: f64) -> Expr {
                self.into_expr().scaled(divisor.recip())
            }
        }

        impl Neg for $expr {
            type Output = Expr;
            fn neg(self) -> Expr {
                self.into_expr().scaled(-1.0)
            }
        }
    )*};
}

expression_on_the_left!(Expr, &Expr);

impl<T: Operand> AddAssign<T> for Expr {
    #[track_caller]
    fn add_assign(&mut self, right: T) {
        *self = std::mem::replace(self, Self::of(0.0)) + right;
    }
}

impl<T: Operand> SubAssign<T> for Expr {
    #[track_caller]
    fn sub_assign(&mut self, right: T) {
        *self = std::mem::replace(self, Self::of(0.0)) - right;
    }
}

macro_rules! data_on_the_left {
    ($({$($generics:tt)*} $data:ty;)*) => {$(
        data_on_the_left!(@with {$($generics)*} $data, Expr);
        data_on_the_left!(@with {$($generics)*} $data, &Expr);
    )*};
    (@with {$($generics:tt)*} $data:ty, $expr:ty) => {
        impl<$($generics)*> Add<$expr> for $data {
            type Output = Expr;
            #[track_caller]
            fn add(self, right: $expr) -> Expr {
                self.into_expr() + right
            }
        }

        impl<$($generics)*> Sub<$expr> for $data {
            type Output = Expr;
            #[track_caller]
            fn sub(self, right: $expr) -> Expr {
                self.into_expr() - right
            }
        }

        impl<$($generics)*> Mul<$expr> for $data {
            type Output = Expr;
            #[track_caller]
            fn mul(self, right: $expr) -> Expr {
                self.premultiply(right.into_expr())
            }
        }
    };
}

data_on_the_left! {
    {} f64;
    {} &[f64];
    {} &Vec<f64>;
    {} Col<f64>;
    {} &Col<f64>;
    {} ColRef<'_, f64>;
    {} Mat<f64>;
    {} &Mat<f64>;
    {} MatRef<'_, f64>;
    {} &SharedMatrix;
    {I: SpIndex} CsMatI<f64, I>;
    {I: SpIndex} &CsMatI<f64, I>;
    {I: SpIndex} CsMatViewI<'_, f64, I>;
}
