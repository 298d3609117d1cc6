//! Declarations of variables, and constraints with their loops, onto a model.

use faer::{Mat, Side};

use super::scope::{Scope, at};
use super::syntax::{Form, Loop, Node, Relation, Slip, Statement};
use super::value::{Refusal, Value, check_size, refuse};
use crate::model::{Constraint, Expr, Mistake, Model, ModelError, Shape, TERM_LIMIT};
use crate::problem::Field;

/// The most constraints that one `for` makes.
pub const REPEAT_LIMIT: usize = 1_000_000;

/// How a result is written.
#[derive(Clone, Copy, Debug)]
pub(super) enum Rank {
    Scalar,
    Vector,
    Matrix,
}

impl Rank {
    /// The plainest rank that holds this matrix.
    pub fn of(matrix: &Mat<f64>) -> Self {
        match matrix.shape() {
            (1, 1) => Self::Scalar,
            (_, 1) => Self::Vector,
            _ => Self::Matrix,
        }
    }

    pub fn field(self, matrix: Mat<f64>) -> Field {
        match self {
            Self::Scalar => Field::Number(matrix[(0, 0)]),
            Self::Vector => Field::Numbers(matrix.col_as_slice(0).to_vec()),
            Self::Matrix => Field::Matrix(matrix),
        }
    }
}

/// Declares the variable that `kind` describes.
pub(super) fn declare(
    model: &mut Model,
    scope: &Scope,
    name: &str,
    kind: &Node<'_>,
) -> Result<(Expr, Rank), Slip> {
    let shape = |rows: &Node<'_>, columns: usize| {
        let shape = Shape::new(scope.count(rows)?, columns);
        at(
            kind.span.clone(),
            if shape.entries() == 0 { refuse("a size must be at least 1") } else { check_size(shape) },
        )
    };
    let (variable, rank) = match &kind.form {
        Form::Name("scalar") => (model.scalar(name), Rank::Scalar),
        Form::Call("vector", sizes) if sizes.len() == 1 => {
            (model.vector(name, shape(&sizes[0], 1)?.rows), Rank::Vector)
        }
        Form::Call("symmetric", sizes) if sizes.len() == 1 => {
            (model.symmetric(name, shape(&sizes[0], scope.count(&sizes[0])?)?.rows), Rank::Matrix)
        }
        Form::Call("matrix", sizes) if sizes.len() == 2 => {
            let Shape { rows, columns } = shape(&sizes[0], scope.count(&sizes[1])?)?;
            (model.matrix(name, rows, columns), Rank::Matrix)
        }
        _ => return Err(kind.slip("a variable is `scalar`, `vector(n)`, `matrix(m, n)` or `symmetric(n)`")),
    };
    variable.shape().map(|_| (variable, rank)).map_err(|mistake| kind.slip(mistake))
}

/// One comparison of a statement, at one value of its indices.
pub(super) struct Comparison {
    left: Value,
    relation: Relation,
    right: Value,
}

/// Calls `visit` with each comparison, and with how many more the loops are known to make.
pub(super) fn each_comparison(
    scope: &mut Scope,
    statement: &Statement<'_>,
    visit: &mut dyn FnMut(Comparison, usize) -> Result<(), Refusal>,
) -> Result<(), Slip> {
    Unrolling { statement, visit, budget: REPEAT_LIMIT }.unroll(scope, &statement.loops, 1, 0)
}

struct Unrolling<'a> {
    statement: &'a Statement<'a>,
    visit: &'a mut dyn FnMut(Comparison, usize) -> Result<(), Refusal>,
    budget: usize,
}

impl Unrolling<'_> {
    /// `outer` is the product of the lengths of the loops around, and `left` what remains of the innermost.
    fn unroll(
        &mut self,
        scope: &mut Scope,
        loops: &[Loop<'_>],
        outer: usize,
        left: usize,
    ) -> Result<(), Slip> {
        let Some((Loop { index, start, end }, inner)) = loops.split_first() else {
            let mut previous = &self.statement.first;
            for (relation, side) in &self.statement.rest {
                let comparison = Comparison {
                    left: scope.evaluate(previous)?,
                    relation: *relation,
                    right: scope.evaluate(side)?,
                };
                at(previous.span.start..side.span.end, (self.visit)(comparison, left))?;
                previous = side;
            }
            return Ok(());
        };
        let range = scope.count(start)?..scope.count(end)?;
        let total = outer.saturating_mul(range.len());
        if total > REPEAT_LIMIT || inner.is_empty() && range.len() > self.budget {
            return Err(end.slip(Mistake::TooLarge { what: "repeats", limit: REPEAT_LIMIT }));
        }
        if scope.values.contains_key(*index) {
            return Err(start.slip(format!("the index `{index}` is already the name of something else")));
        }
        self.budget -= if inner.is_empty() { range.len() } else { 0 };
        for value in range.clone() {
            scope.values.insert((*index).to_owned(), Value::from(value as f64));
            let done = self.unroll(scope, inner, total, range.end - value - 1);
            scope.values.pop();
            done.map_err(|slip| Slip { cause: format!("{} (at {index} = {value})", slip.cause), ..slip })?;
        }
        Ok(())
    }
}

impl Comparison {
    /// Adds the comparison to `model`, unless `repeats` more of its size would pass the limit.
    /// A semidefinite one's dual is always a matrix.
    pub fn add_to(
        self,
        model: &mut Model,
        name: &str,
        repeats: usize,
    ) -> Result<(Constraint, Option<Rank>), Refusal> {
        let Self { left, relation, right } = self;
        let before = model.size();
        let added = match relation {
            Relation::Equal => (model.equal(name, left.affine()?, right.affine()?), None),
            Relation::AtMost => (model.at_most(name, left.convex()?, right.concave()?), None),
            Relation::AtLeast => (model.at_least(name, left.concave()?, right.convex()?), None),
            Relation::Below => (model.psd(name, excess(right, left)?), Some(Rank::Matrix)),
            Relation::Above => (model.psd(name, excess(left, right)?), Some(Rank::Matrix)),
        };
        match model.error() {
            Some(ModelError::Mistake { mistake, .. }) => Err(mistake.clone().into()),
            _ if model.size().saturating_add(repeats.saturating_mul(model.size() - before)) > TERM_LIMIT => {
                Err(Mistake::TooLarge { what: "terms", limit: TERM_LIMIT }.into())
            }
            _ => Ok(added),
        }
    }

    /// Whether a comparison of constants is true.
    pub fn holds(self) -> Result<bool, Refusal> {
        let Self { left, relation, right } = self;
        let (large, small) = if matches!(relation, Relation::AtMost | Relation::Below) {
            (right, left)
        } else {
            (left, right)
        };
        let (large, small) = (large.matrix("a side")?, small.matrix("a side")?);
        let (large, small) = (large.as_ref(), small.as_ref());
        let spread = |side: faer::MatRef<'_, f64>, i: usize, j: usize| {
            side[(i.min(side.nrows() - 1), j.min(side.ncols() - 1))]
        };
        let (rows, columns) = if large.shape() == (1, 1) { small.shape() } else { large.shape() };
        let excess = Mat::from_fn(rows, columns, |i, j| spread(large, i, j) - spread(small, i, j));
        let mut entries = excess.col_iter().flat_map(|column| column.iter());
        Ok(match relation {
            Relation::Equal => entries.all(|&entry| entry == 0.0),
            Relation::AtMost | Relation::AtLeast => entries.all(|&entry| entry >= 0.0),
            Relation::Below | Relation::Above => excess
                .self_adjoint_eigenvalues(Side::Lower)
                .is_ok_and(|values| values.iter().all(|&value| value >= -1e-14 * excess.norm_max())),
        })
    }
}

/// large − small, where only 0 may stand for a whole matrix.
fn excess(large: Value, small: Value) -> Result<Expr, Refusal> {
    let (one, other) = (large.shape()?, small.shape()?);
    match (large.number(), small.number()) {
        _ if one == other => {}
        (Some(0.0), _) | (_, Some(0.0)) => {}
        _ if one.entries().min(other.entries()) == 1 => {
            return refuse("a scalar beside `>>` or `<<` is ambiguous: multiply it by `eye(n)`");
        }
        _ => return Err(Mistake::Shapes("compare", one, other).into()),
    }
    Ok(large.affine()? - small.affine()?)
}
