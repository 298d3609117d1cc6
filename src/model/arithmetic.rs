//! Sums and products of affine matrices.

use std::borrow::Cow;
use std::iter::{Sum, empty};
use std::sync::Arc;

use faer::MatRef;
use sprs::{CsMatViewI, SpIndex};

use super::affine::{Affine, NONE, Term, common_owner};
use super::{Expr, Mistake, Shape};
use crate::linalg::SharedMatrix;
use crate::program::DensePart;

/// From this many entries, a mostly nonzero matrix times a vector variable stays a dense block.
const DENSE_FROM: usize = 10_000;

/// Entries with at most this many terms are merged into others by plain search.
const FEW_TERMS: usize = 4;

/// The shape of a sum or a comparison, in which a scalar is spread over the other side.
pub(super) fn common_shape(verb: &'static str, left: Shape, right: Shape) -> Result<Shape, Mistake> {
    match (left, right) {
        (shape, Shape::SCALAR) | (Shape::SCALAR, shape) => Ok(shape),
        _ if left == right => Ok(left),
        _ => Err(Mistake::Shapes(verb, left, right)),
    }
}

impl Affine {
    /// self + sign · other.
    fn combine(&self, sign: f64, other: &Self) -> Result<Self, Mistake> {
        let shape = common_shape("add or subtract", self.shape, other.shape)?;
        let (left, right) = (self.spread_over(shape)?, other.spread_over(shape)?);
        if !shape.is_vector()
            && [self, other].iter().any(|side| side.shape != shape && side.flat(0).next().is_some())
        {
            return Err(Mistake::ScalarBesideMatrix(shape));
        }
        let mut sum = Self::build(shape, common_owner(left.owner, right.owner)?, |out, i, j| {
            let mut sides = [
                (1.0, left.sparse_terms(j * shape.rows + i)),
                (sign, right.sparse_terms(j * shape.rows + i)),
            ];
            if sides[0].1.len() < sides[1].1.len() {
                sides.reverse();
            }
            let [long, short] =
                sides.map(|(factor, terms)| terms.iter().map(move |term| term.scaled(factor)));
            match short.len() <= FEW_TERMS {
                true => out.start_with(long, short),
                false => out.extend(long.chain(short)),
            }
        })?;
        sum.dense = left.scaled_dense(1.0).chain(right.scaled_dense(sign)).collect();
        Ok(sum)
    }

    /// Itself if it has this shape, or else its one entry repeated.
    pub(super) fn spread_over(&self, shape: Shape) -> Result<Cow<'_, Self>, Mistake> {
        match self.shape == shape {
            true => Ok(Cow::Borrowed(self)),
            false => Self::build(shape, self.owner, |out, _, _| out.extend(self.flat(0))).map(Cow::Owned),
        }
    }

    pub(super) fn scaled_dense(&self, factor: f64) -> impl Iterator<Item = DensePart> {
        self.dense.iter().map(move |part| DensePart { factor: factor * part.factor, ..part.clone() })
    }

    fn scale(&mut self, factor: f64) {
        self.terms.iter_mut().for_each(|term| term.coefficient *= factor);
        self.dense.iter_mut().for_each(|part| part.factor *= factor);
    }

    /// The matrix product, where a scalar on either side multiplies every entry.
    fn product(&self, right: &Self) -> Result<Self, Mistake> {
        if self.shape == Shape::SCALAR || right.shape == Shape::SCALAR {
            return self.kron(right);
        }
        let shape = product_shape(self.shape, right.shape)?;
        let pairs = (0..self.shape.columns).map(|k| {
            let left: usize = (0..shape.rows).map(|i| self.at(i, k).count()).sum();
            left.saturating_mul((0..shape.columns).map(|j| right.at(k, j).count()).sum())
        });
        Self::check_product(shape, [self, right], pairs.fold(0, usize::saturating_add))?;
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

    /// matrix · self.
    pub(super) fn premultiplied<I: SpIndex>(&self, matrix: CsMatViewI<'_, f64, I>) -> Result<Self, Mistake> {
        if !matrix.is_csr() {
            return self.premultiplied(matrix.to_csr().view());
        }
        let shape = product_shape(Shape::new(matrix.rows(), matrix.cols()), self.shape)?;
        // Looking costs a pass over all entries, which a few rows of a large matrix would not repay.
        let variables = (4 * matrix.nnz() >= matrix.cols()).then(|| self.as_variables()).flatten();
        Self::build(shape, self.owner, |out, i, j| {
            let entries =
                matrix.indptr().outer_inds_sz(i).map(|k| (matrix.indices()[k].index(), matrix.data()[k]));
            match variables {
                Some((first, factor)) => out
                    .start_with(entries.map(|(k, a)| Term::variable(first + k).scaled(factor * a)), empty()),
                None => entries.for_each(|(k, a)| out.add_scaled(a, self.at(k, j))),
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
        self.zip(other, |left, right| left.combine(sign, right))
    }

    /// factor · self, in place unless it is shared.
    pub(super) fn scaled(mut self, factor: f64) -> Self {
        if let Ok(affine) = &mut self.0
            && factor != 1.0
        {
            Arc::make_mut(affine).scale(factor);
        }
        self
    }

    /// The matrix product self · right.
    #[track_caller]
    pub(super) fn times(self, right: Self) -> Self {
        let number =
            |x: &Self| x.shape().is_ok_and(|shape| shape == Shape::SCALAR).then(|| x.constant()).flatten();
        match (number(&self), number(&right)) {
            (Some(factor), _) => right.scaled(factor[(0, 0)]),
            (_, Some(factor)) => self.scaled(factor[(0, 0)]),
            _ => self.zip(&right, Affine::product),
        }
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
            None => Self::of(matrix).times(self.clone()),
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
