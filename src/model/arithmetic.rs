//! Sums and products of affine matrices.

use std::iter::Sum;
use std::sync::Arc;

use faer::MatRef;
use sprs::{CsMatViewI, SpIndex};

use super::affine::{Affine, NONE, Term, common_owner};
use super::{Expr, Mistake, Shape};
use crate::linalg::SharedMatrix;
use crate::program::DensePart;

/// From this many entries, a mostly nonzero matrix times a vector variable stays a dense block.
const DENSE_FROM: usize = 10_000;

/// Where a scalar may stand for every entry of the other operand.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Spread {
    /// Beside a matrix it could also mean a multiple of the identity, so only zero may stand there.
    OverVectors,
    OverAnything,
}

impl Affine {
    /// self + sign · other.
    pub(super) fn combine(&self, sign: f64, other: &Self, spread: Spread) -> Result<Self, Mistake> {
        let (shape, scalar) = match (self.shape, other.shape) {
            (left, right) if left == right => (left, None),
            (Shape::SCALAR, shape) => (shape, Some(self)),
            (shape, Shape::SCALAR) => (shape, Some(other)),
            (left, right) if spread == Spread::OverAnything => {
                return Err(Mistake::Shapes("compare", left, right));
            }
            (left, right) => return Err(Mistake::Shapes("add or subtract", left, right)),
        };
        if spread == Spread::OverVectors
            && !shape.is_vector()
            && scalar.is_some_and(|scalar| scalar.flat(0).next().is_some())
        {
            return Err(Mistake::ScalarBesideMatrix(shape));
        }
        let operands = [(1.0, self), (sign, other)];
        let mut sum = Self::build(shape, common_owner(self.owner, other.owner)?, |out, i, j| {
            for (factor, operand) in operands {
                match operand.shape == shape {
                    true => out.add_scaled(factor, operand.sparse_terms(j * shape.rows + i).iter().copied()),
                    false => out.add_scaled(factor, operand.flat(0)),
                }
            }
        })?;
        let whole = operands.into_iter().filter(|(_, operand)| operand.shape == shape);
        sum.dense = whole.flat_map(|(factor, operand)| operand.scaled_dense(factor)).collect();
        Ok(sum)
    }

    pub(super) fn scaled_dense(&self, factor: f64) -> impl Iterator<Item = DensePart> {
        self.dense.iter().map(move |part| DensePart { factor: factor * part.factor, ..part.clone() })
    }

    pub(super) fn into_scaled(mut self, factor: f64) -> Self {
        self.terms.iter_mut().for_each(|term| term.coefficient *= factor);
        self.dense.iter_mut().for_each(|part| part.factor *= factor);
        self
    }

    /// The matrix product, where a scalar on either side multiplies every entry.
    pub(super) fn product(&self, right: &Self) -> Result<Self, Mistake> {
        if let Some(factor) = self.number() {
            return Ok(right.clone().into_scaled(factor));
        }
        if let Some(factor) = right.number() {
            return Ok(self.clone().into_scaled(factor));
        }
        if self.shape == Shape::SCALAR || right.shape == Shape::SCALAR {
            return self.kron(right);
        }
        let shape = product_shape(self.shape, right.shape)?;
        // Each entry runs over the nonzeros of its row or of its column, whichever are fewer.
        let is_used = |matrix: &Self, i, j| matrix.at(i, j).next().is_some();
        let inner = 0..self.shape.columns;
        let in_row: Vec<Vec<usize>> =
            (0..shape.rows).map(|i| inner.clone().filter(|&k| is_used(self, i, k)).collect()).collect();
        let in_column: Vec<Vec<usize>> =
            (0..shape.columns).map(|j| inner.clone().filter(|&k| is_used(right, k, j)).collect()).collect();
        Self::build(shape, common_owner(self.owner, right.owner)?, |out, i, j| {
            for &k in std::cmp::min_by_key(&in_row[i], &in_column[j], |used| used.len()) {
                out.add_product(self.at(i, k), || right.at(k, j));
            }
        })
    }

    /// The value of a constant scalar.
    fn number(&self) -> Option<f64> {
        let is_number = self.shape == Shape::SCALAR && !self.has_variables() && !self.has_parameters();
        is_number.then(|| self.terms.iter().map(|term| term.coefficient).sum())
    }

    /// matrix · self.
    pub(super) fn premultiplied<I: SpIndex>(&self, matrix: CsMatViewI<'_, f64, I>) -> Result<Self, Mistake> {
        if !matrix.is_csr() {
            return self.premultiplied(matrix.to_csr().view());
        }
        let shape = product_shape(Shape::new(matrix.rows(), matrix.cols()), self.shape)?;
        Self::build(shape, self.owner, |out, i, j| {
            for k in matrix.indptr().outer_inds_sz(i) {
                out.add_scaled(matrix.data()[k], self.at(matrix.indices()[k].index(), j));
            }
        })
    }

    /// The first variable and the common factor, if this is a multiple of a run of variables.
    fn as_variables(&self) -> Option<(usize, f64)> {
        let terms = self.single_terms().filter(|_| self.shape.columns == 1)?;
        let first = terms.first().filter(|first| first.variable != NONE)?;
        let (start, factor) = (first.variable as usize, first.coefficient);
        let expected = (start..start + terms.len()).map(|index| Term::variable(index).scaled(factor));
        expected.eq(terms.iter().copied()).then_some((start, factor))
    }
}

fn product_shape(left: Shape, right: Shape) -> Result<Shape, Mistake> {
    match left.columns == right.rows {
        true => Ok(Shape::new(left.rows, right.columns)),
        false => Err(Mistake::Shapes("multiply", left, right)),
    }
}

impl Expr {
    /// self + sign · other.
    #[track_caller]
    pub(super) fn plus(mut self, sign: f64, other: &Self) -> Self {
        // A running total grows in place, or summing in a loop would take quadratic time.
        if let (Ok(total), Ok(addend)) = (&mut self.0, &other.0)
            && let Some(total) = Arc::get_mut(total)
            && (total.shape, addend.shape) == (Shape::SCALAR, Shape::SCALAR)
            && total.terms.len() > 8 * addend.terms.len()
            && let Ok(owner) = common_owner(total.owner, addend.owner)
        {
            total.terms.extend(addend.flat(0).map(|term| term.scaled(sign)));
            (total.owner, total.offsets[1]) = (owner, total.terms.len());
            return self;
        }
        self.zip(other, |left, right| left.combine(sign, right, Spread::OverVectors))
    }

    /// matrix · self, which stays a dense block where it can.
    #[track_caller]
    pub(super) fn premultiplied(&self, matrix: MatRef<'_, f64>, shared: Option<&SharedMatrix>) -> Self {
        let is_large_and_dense = || {
            let nonzeros = matrix.col_iter().flat_map(|column| column.iter()).filter(|&&value| value != 0.0);
            matrix.nrows() * matrix.ncols() >= DENSE_FROM
                && 2 * nonzeros.count() >= matrix.nrows() * matrix.ncols()
        };
        let variables =
            self.affine().ok().filter(|x| x.shape.rows == matrix.ncols()).and_then(Affine::as_variables);
        match variables.filter(|_| shared.is_some() || is_large_and_dense()) {
            Some((first_variable, factor)) => self.map(|x| {
                let matrix = shared.cloned().unwrap_or_else(|| matrix.to_owned().into());
                let zero = Affine::build(Shape::new(matrix.as_ref().nrows(), 1), x.owner, |_, _, _| {})?;
                Ok(Affine { dense: vec![DensePart { matrix, factor, first_variable }], ..zero })
            }),
            None => Self::of(matrix).zip(self, Affine::product),
        }
    }
}

impl Sum for Expr {
    #[track_caller]
    fn sum<I: Iterator<Item = Self>>(addends: I) -> Self {
        let mut total = Self::of(0.0);
        for addend in addends {
            total = total.plus(1.0, &addend);
        }
        total
    }
}
