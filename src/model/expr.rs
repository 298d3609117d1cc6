//! Affine matrix expressions, and the operations that rearrange or reduce them.

use std::ops::{Bound, Range, RangeBounds};
use std::sync::Arc;

use faer::Mat;

use super::affine::{Affine, Builder, Owner, Term, common_owner};
use super::error::Fault;
use super::{Mistake, Operand, Shape};

/// A matrix whose entries are affine in a model's variables, and in its parameters.
///
/// `+`, `-` and `*` (the matrix product) take expressions, numbers, slices and faer or sprs matrices on
/// either side. Clones are cheap. A mistake does not panic: the expression carries it, with the
/// line that made it, to [`Model::solve`](super::Model::solve).
///
/// ```
/// use bellcone::{Expr, Model};
///
/// let a = faer::mat![[0.9, 0.2], [0.0, 0.7]];
/// let p = Model::new().symmetric("P", 2);
/// let decay = &p - a.transpose() * &p * &a - Expr::eye(2);
/// assert_eq!(decay.shape().unwrap().entries(), 4);
/// assert!((&p * &p).shape().is_err());
/// ```
#[derive(Clone, Debug)]
pub struct Expr(pub(super) Result<Arc<Affine>, Fault>);

impl Expr {
    #[track_caller]
    pub(super) fn new(made: Result<Affine, Mistake>) -> Self {
        match made {
            Ok(affine) => Self(Ok(Arc::new(affine))),
            Err(mistake) => Self(Err(Fault::from(mistake))),
        }
    }

    pub(super) fn affine(&self) -> Result<&Affine, Fault> {
        self.0.as_deref().map_err(Fault::clone)
    }

    #[track_caller]
    pub(super) fn owned_by(&self, model: Owner) -> Result<&Affine, Fault> {
        let affine = self.affine()?;
        match common_owner(affine.owner, model) {
            Ok(_) => Ok(affine),
            Err(mistake) => Err(Fault::from(mistake)),
        }
    }

    #[track_caller]
    pub(super) fn map(&self, operation: impl FnOnce(&Affine) -> Result<Affine, Mistake>) -> Self {
        match self.affine() {
            Ok(affine) => Self::new(operation(affine)),
            Err(fault) => Self(Err(fault)),
        }
    }

    #[track_caller]
    pub(super) fn zip(
        &self,
        other: &Self,
        operation: impl FnOnce(&Affine, &Affine) -> Result<Affine, Mistake>,
    ) -> Self {
        match (self.affine(), other.affine()) {
            (Ok(left), Ok(right)) => Self::new(operation(left, right)),
            (Err(fault), _) | (_, Err(fault)) => Self(Err(fault)),
        }
    }

    /// The constant matrix with these entries.
    #[track_caller]
    pub fn from_fn(rows: usize, columns: usize, entry: impl Fn(usize, usize) -> f64) -> Self {
        Self::new(Affine::build(Shape::new(rows, columns), 0, |out, i, j| {
            out.add(Term::constant(entry(i, j)))
        }))
    }

    /// Any operand as an expression.
    #[track_caller]
    pub fn of(operand: impl Operand) -> Self {
        operand.into_expr()
    }

    /// The identity matrix.
    #[track_caller]
    pub fn eye(side: usize) -> Self {
        Self::from_fn(side, side, |i, j| f64::from(i == j))
    }

    /// A matrix of zeros.
    #[track_caller]
    pub fn zeros(rows: usize, columns: usize) -> Self {
        Self::from_fn(rows, columns, |_, _| 0.0)
    }

    /// A matrix of ones.
    #[track_caller]
    pub fn ones(rows: usize, columns: usize) -> Self {
        Self::from_fn(rows, columns, |_, _| 1.0)
    }

    /// The shape, or the mistake that the expression carries.
    pub fn shape(&self) -> Result<Shape, Mistake> {
        self.affine().map(|affine| affine.shape).map_err(|fault| fault.mistake)
    }

    /// The value, if there are no variables or parameters in it.
    pub fn constant(&self) -> Option<Mat<f64>> {
        let affine = self.affine().ok()?;
        (!affine.has_variables() && !affine.has_parameters()).then(|| affine.evaluate(&[], &[]))
    }

    /// The transpose.
    #[track_caller]
    pub fn t(&self) -> Self {
        self.map(|x| x.rearranged(Shape::new(x.shape.columns, x.shape.rows), |i, j| (j, i)))
    }

    /// The submatrix in these ranges.
    #[track_caller]
    pub fn slice(&self, rows: impl RangeBounds<usize>, columns: impl RangeBounds<usize>) -> Self {
        self.map(|x| x.slice(rows, columns))
    }

    /// One row.
    #[track_caller]
    pub fn row(&self, row: usize) -> Self {
        self.slice(row..=row, ..)
    }

    /// One column.
    #[track_caller]
    pub fn column(&self, column: usize) -> Self {
        self.slice(.., column..=column)
    }

    /// One entry of a matrix.
    #[track_caller]
    pub fn entry(&self, row: usize, column: usize) -> Self {
        self.slice(row..=row, column..=column)
    }

    /// One entry of a row or column vector.
    #[track_caller]
    pub fn at(&self, index: usize) -> Self {
        self.segment(index..=index)
    }

    /// A range of entries of a row or column vector.
    #[track_caller]
    pub fn segment(&self, range: impl RangeBounds<usize>) -> Self {
        self.map(|x| match x.shape {
            Shape { columns: 1, .. } => x.slice(range, ..),
            Shape { rows: 1, .. } => x.slice(.., range),
            shape => Err(Mistake::Shape("a single index needs a vector", shape)),
        })
    }

    /// The rows with these indices, in this order.
    #[track_caller]
    pub fn select(&self, rows: &[usize]) -> Self {
        self.map(|x| match rows.iter().all(|&row| row < x.shape.rows) {
            true => x.rearranged(Shape::new(rows.len(), x.shape.columns), |i, j| (rows[i], j)),
            false => Err(Mistake::OutOfRange(x.shape)),
        })
    }

    /// The same entries, read and written by columns, in another shape.
    #[track_caller]
    pub fn reshape(&self, rows: usize, columns: usize) -> Self {
        let shape = Shape::new(rows, columns);
        self.map(|x| match shape.entries() == x.shape.entries() {
            true => Affine::build(shape, x.owner, |out, i, j| out.extend(x.flat(j * rows + i))),
            false => Err(Mistake::Shapes("reshape between", x.shape, shape)),
        })
    }

    /// The columns stacked into one.
    #[track_caller]
    pub fn vec(&self) -> Self {
        match self.shape() {
            Ok(shape) if shape.columns != 1 => self.reshape(shape.entries(), 1),
            _ => self.clone(),
        }
    }

    /// The diagonal matrix of a vector, or the diagonal of a square matrix as a column.
    #[track_caller]
    pub fn diag(&self) -> Self {
        self.map(|x| match (x.shape, x.shape.entries()) {
            (shape, side) if shape.is_vector() => {
                Affine::build(Shape::new(side, side), x.owner, |out, i, j| {
                    if i == j {
                        out.extend(x.flat(i));
                    }
                })
            }
            (shape, _) if shape.rows == shape.columns => {
                x.rearranged(Shape::new(shape.rows, 1), |i, _| (i, i))
            }
            (shape, _) => Err(Mistake::Shape("`diag` needs a vector or a square matrix", shape)),
        })
    }

    /// The sum of all entries.
    #[track_caller]
    pub fn sum(&self) -> Self {
        self.map(|x| x.reduced(|out| (0..x.shape.entries()).for_each(|k| out.extend(x.flat(k)))))
    }

    /// The sum of the diagonal.
    #[track_caller]
    pub fn trace(&self) -> Self {
        self.map(|x| match x.shape.rows == x.shape.columns {
            true => x.reduced(|out| (0..x.shape.rows).for_each(|i| out.extend(x.at(i, i)))),
            false => Err(Mistake::Shape("`trace` needs a square matrix", x.shape)),
        })
    }

    /// The sum of the entrywise products: x'y for vectors, trace(X'Y) for matrices.
    #[track_caller]
    pub fn dot(&self, other: impl Operand) -> Self {
        self.zip(&other.into_expr(), |x, y| {
            let are_like_vectors =
                x.shape.is_vector() && y.shape.is_vector() && x.shape.entries() == y.shape.entries();
            if x.shape != y.shape && !are_like_vectors {
                return Err(Mistake::Shapes("take the dot product of", x.shape, y.shape));
            }
            Affine::build(Shape::SCALAR, common_owner(x.owner, y.owner)?, |out, _, _| {
                (0..x.shape.entries()).for_each(|k| out.add_product(x.flat(k), || y.flat(k)));
            })
        })
    }

    /// The entrywise product.
    #[track_caller]
    pub fn times_each(&self, other: impl Operand) -> Self {
        self.zip(&other.into_expr(), |x, y| match x.shape == y.shape {
            true => Affine::build(x.shape, common_owner(x.owner, y.owner)?, |out, i, j| {
                out.add_product(x.at(i, j), || y.at(i, j));
            }),
            false => Err(Mistake::Shapes("multiply the entries of", x.shape, y.shape)),
        })
    }

    /// The Kronecker product, with `self` on the left.
    #[track_caller]
    pub fn kron(&self, other: impl Operand) -> Self {
        self.zip(&other.into_expr(), Affine::kron)
    }

    /// The matrix of these rows of blocks; see [`block!`](crate::block).
    #[track_caller]
    pub fn block<R: AsRef<[Self]>>(rows: &[R]) -> Self {
        let unpacked = rows.iter().map(|row| row.as_ref().iter().map(Self::affine).collect());
        match unpacked.collect::<Result<Vec<Vec<&Affine>>, Fault>>() {
            Ok(blocks) => Self::new(Affine::from_blocks(&blocks)),
            Err(fault) => Self(Err(fault)),
        }
    }
}

/// A matrix from rows of blocks, each any [`Operand`](crate::model::Operand).
///
/// ```
/// use bellcone::{Expr, Model, block};
///
/// let x = Model::new().vector("x", 2);
/// let bordered = block![[Expr::eye(2), &x], [x.t(), 1.0]];
/// assert_eq!(bordered.shape().unwrap().rows, 3);
/// ```
#[macro_export]
macro_rules! block {
    ($([$($entry:expr),+ $(,)?]),+ $(,)?) => {
        $crate::Expr::block(&[$(vec![$($crate::Expr::of($entry)),+]),+])
    };
}

/// `range` as indices below `length`, if it fits.
fn within(range: impl RangeBounds<usize>, length: usize) -> Option<Range<usize>> {
    let start = match range.start_bound() {
        Bound::Included(&start) => start,
        Bound::Excluded(&before) => before.checked_add(1)?,
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(&last) => last.checked_add(1)?,
        Bound::Excluded(&end) => end,
        Bound::Unbounded => length,
    };
    (start <= end && end <= length).then_some(start..end)
}

/// For each position along consecutive pieces, its piece and its place in that piece.
fn positions(lengths: impl Iterator<Item = usize>) -> Vec<(usize, usize)> {
    lengths.enumerate().flat_map(|(piece, length)| (0..length).map(move |place| (piece, place))).collect()
}

impl Affine {
    /// The matrix whose entry (i, j) is this one's entry `source(i, j)`.
    fn rearranged(
        &self,
        shape: Shape,
        source: impl Fn(usize, usize) -> (usize, usize),
    ) -> Result<Self, Mistake> {
        Self::build(shape, self.owner, |out, i, j| {
            let (row, column) = source(i, j);
            out.extend(self.at(row, column));
        })
    }

    fn reduced(&self, total: impl Fn(&mut Builder)) -> Result<Self, Mistake> {
        Self::build(Shape::SCALAR, self.owner, |out, _, _| total(out))
    }

    fn slice(
        &self,
        rows: impl RangeBounds<usize>,
        columns: impl RangeBounds<usize>,
    ) -> Result<Self, Mistake> {
        let ranges = within(rows, self.shape.rows).zip(within(columns, self.shape.columns));
        let (rows, columns) = ranges.ok_or(Mistake::OutOfRange(self.shape))?;
        self.rearranged(Shape::new(rows.len(), columns.len()), |i, j| (rows.start + i, columns.start + j))
    }

    pub(super) fn kron(&self, inner: &Self) -> Result<Self, Mistake> {
        let Shape { rows, columns } = inner.shape;
        let shape = Shape::new(self.shape.rows * rows, self.shape.columns * columns);
        Self::check_product(shape, [self, inner], self.terms.len().saturating_mul(inner.terms.len()))?;
        Self::build(shape, common_owner(self.owner, inner.owner)?, |out, i, j| {
            out.add_product(self.at(i / rows, j / columns), || inner.at(i % rows, j % columns));
        })
    }

    fn from_blocks(blocks: &[Vec<&Self>]) -> Result<Self, Mistake> {
        let owner = blocks.iter().flatten().try_fold(0, |owner, block| common_owner(owner, block.owner))?;
        let mut strips: Vec<Shape> = Vec::new();
        for row in blocks {
            let rows = row.first().map_or(0, |first| first.shape.rows);
            if let Some(odd) = row.iter().find(|block| block.shape.rows != rows) {
                return Err(Mistake::Shapes("put side by side", row[0].shape, odd.shape));
            }
            let strip = Shape::new(rows, row.iter().map(|block| block.shape.columns).sum());
            if let Some(&top) = strips.first().filter(|top| top.columns != strip.columns) {
                return Err(Mistake::Shapes("stack", top, strip));
            }
            strips.push(strip);
        }
        let shape = Shape::new(
            strips.iter().map(|strip| strip.rows).sum(),
            strips.first().map_or(0, |top| top.columns),
        );
        Self::check_size(shape)?;
        let down = positions(strips.iter().map(|strip| strip.rows));
        let across: Vec<_> =
            blocks.iter().map(|row| positions(row.iter().map(|block| block.shape.columns))).collect();
        Self::build(shape, owner, |out, i, j| {
            let (strip, row) = down[i];
            let (block, column) = across[strip][j];
            out.extend(blocks[strip][block].at(row, column));
        })
    }
}
