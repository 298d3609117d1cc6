//! Constraints: each puts an affine expression in a cone.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::affine::{Affine, NONE, Owner, Term};
use super::arithmetic::common_shape;
use super::{Concave, Convex, Expr, Layout, Mistake, Model, Operand, Shape};
use crate::block;
use crate::linalg::ASYMMETRY;
use crate::linalg::svec;
use crate::program::Cone;

/// A handle by which to ask a [`Solution`](super::Solution) for a constraint's dual.
#[derive(Clone, Copy, Debug)]
pub struct Constraint {
    pub(super) model: Owner,
    pub(super) block: usize,
    pub(super) layout: Layout,
}

/// The entries of a slack, by columns, lie in copies of `cone`.
#[derive(Clone, Debug)]
pub(super) struct Membership {
    pub name: String,
    pub cone: Cone,
    /// The slack is the sum of these, each with its sign. They have one shape, and are added up when compiled.
    pub sides: Vec<(f64, Arc<Affine>)>,
}

impl Model {
    /// left = right, entry by entry. A scalar on either side is spread.
    #[track_caller]
    pub fn equal(&mut self, name: &str, left: impl Operand, right: impl Operand) -> Constraint {
        self.compare(name, Cone::Zero, [(-1.0, left.into_expr()), (1.0, right.into_expr())])
    }

    /// left ≤ right, entry by entry. A scalar on either side is spread, and an infinite bound is no bound.
    #[track_caller]
    pub fn at_most(&mut self, name: &str, left: impl Into<Convex>, right: impl Into<Concave>) -> Constraint {
        let left = self.upper_bound(name, left.into());
        let minus_right = self.upper_bound(name, -right.into());
        self.compare(name, Cone::Nonnegative, [(-1.0, left), (-1.0, minus_right)])
    }

    /// left ≥ right; see [`at_most`](Self::at_most).
    #[track_caller]
    pub fn at_least(&mut self, name: &str, left: impl Into<Concave>, right: impl Into<Convex>) -> Constraint {
        self.at_most(name, right, left)
    }

    /// ‖x‖₂ ≤ t for a column x; for a matrix, each column against its entry of the row t.
    /// The dual has t's multiplier above x's.
    #[track_caller]
    pub fn second_order(&mut self, name: &str, t: impl Operand, x: impl Operand) -> Constraint {
        let t = t.into_expr().vec().t();
        let stacked = block![[t], [x]];
        let size = stacked.shape().map_or(0, |shape| shape.rows);
        self.constrain(name, Cone::SecondOrder(size), stacked)
    }

    /// The matrix is positive semidefinite. It must be symmetric, up to rounding.
    #[track_caller]
    pub fn psd(&mut self, name: &str, matrix: impl Operand) -> Constraint {
        let matrix = matrix.into_expr();
        let side = matrix.shape().map_or(0, |shape| shape.rows);
        let cone = if side > 1 { Cone::Semidefinite(side) } else { Cone::Nonnegative };
        Constraint { layout: Layout::Triangle(side), ..self.constrain(name, cone, matrix.map(triangle)) }
    }

    /// y·exp(x/y) ≤ z with y > 0, entry by entry. The dual has a row for each of x, y and z.
    #[track_caller]
    pub fn exponential(
        &mut self,
        name: &str,
        x: impl Operand,
        y: impl Operand,
        z: impl Operand,
    ) -> Constraint {
        self.constrain(name, Cone::Exponential, triples([x.into_expr(), y.into_expr(), z.into_expr()]))
    }

    /// x^α · y^(1−α) ≥ |z| with x, y ≥ 0, entry by entry. The dual has a row for each of x, y and z.
    #[track_caller]
    pub fn power(
        &mut self,
        name: &str,
        alpha: f64,
        x: impl Operand,
        y: impl Operand,
        z: impl Operand,
    ) -> Constraint {
        let slack = match Cone::Power(alpha).is_well_formed() {
            true => triples([x.into_expr(), y.into_expr(), z.into_expr()]),
            false => Expr::new(Err(Mistake::Exponent(alpha))),
        };
        self.constrain(name, Cone::Power(alpha), slack)
    }

    #[track_caller]
    fn compare(&mut self, name: &str, cone: Cone, sides: [(f64, Expr); 2]) -> Constraint {
        let shape = match (sides[0].1.shape(), sides[1].1.shape()) {
            (Ok(left), Ok(right)) => common_shape("compare", left, right),
            _ => Ok(Shape::SCALAR),
        };
        let shape = match shape {
            Ok(shape) => shape,
            Err(mistake) => return self.constrain(name, cone, Expr::new(Err(mistake))),
        };
        let spread = sides.map(|(sign, side)| match side.shape() == Ok(shape) {
            true => (sign, side),
            false => (sign, side.map(|side| Ok(side.spread_over(shape)?.into_owned()))),
        });
        self.constrain_sum(name, cone, spread.into())
    }

    #[track_caller]
    pub(super) fn constrain(&mut self, name: &str, cone: Cone, slack: Expr) -> Constraint {
        self.constrain_sum(name, cone, vec![(1.0, slack)])
    }

    #[track_caller]
    fn constrain_sum(&mut self, name: &str, cone: Cone, sides: Vec<(f64, Expr)>) -> Constraint {
        let layout = Layout::ByColumns(sides[0].1.shape().unwrap_or(Shape::SCALAR));
        let handle = Constraint { model: self.id, block: self.constraints.len(), layout };
        for (_, side) in &sides {
            if !self.admit(name, side) {
                return handle;
            }
        }
        let sides: Vec<_> = sides.into_iter().filter_map(|(sign, side)| Some((sign, side.0.ok()?))).collect();
        self.size += layout.length() + sides.iter().map(|(_, side)| side.terms.len()).sum::<usize>();
        self.constraints.push(Membership { name: name.to_owned(), cone, sides });
        handle
    }
}

/// The three arguments as the rows of one matrix, with scalars spread.
#[track_caller]
fn triples(arguments: [Expr; 3]) -> Expr {
    let count = arguments.iter().filter_map(|x| x.shape().ok()).map(Shape::entries).max().unwrap_or(0);
    let [x, y, z] = arguments;
    let spread = Expr::zeros(1, count);
    block![[x.vec().t() + &spread], [y.vec().t() + &spread], [z.vec().t() + &spread]]
}

/// The [`svec`] of a matrix that is symmetric up to rounding.
fn triangle(matrix: &Affine) -> Result<Affine, Mistake> {
    if matrix.shape.rows != matrix.shape.columns {
        return Err(Mistake::Shape("a semidefinite constraint needs a square matrix", matrix.shape));
    }
    let positions: Vec<_> = svec::positions(matrix.shape.rows).collect();
    let mirrored = |sign: f64| {
        Affine::build(Shape::new(positions.len(), 1), matrix.owner, |out, k, _| {
            let (i, j) = positions[k];
            let half = 0.5 * svec::weight(i, j);
            out.add_scaled(half, matrix.at(i, j));
            out.add_scaled(sign * half, matrix.at(j, i));
        })
    };
    // Each variable's asymmetry is held against that variable's own largest coefficient.
    let key = |term: &Term| (term.variable, term.parameter);
    let mut largest = FxHashMap::<_, f64>::default();
    for term in &matrix.terms {
        let size = largest.entry(key(term)).or_default();
        *size = size.max(term.coefficient.abs());
    }
    // A variable that cancelled everywhere leaves only the rounding of the others.
    let varying = matrix.terms.iter().filter(|term| term.variable != NONE);
    let rounding = 8.0 * f64::EPSILON * crate::linalg::largest(varying.map(|term| term.coefficient));
    let is_real = |term: &Term| {
        largest.get(&key(term)).is_some_and(|size| term.coefficient.abs() > rounding.max(ASYMMETRY * size))
    };
    let skew = mirrored(-1.0)?;
    match (0..positions.len()).find(|&k| skew.sparse_terms(k).iter().any(is_real)) {
        Some(k) => Err(Mistake::NotSymmetric(positions[k].0, positions[k].1)),
        None => mirrored(1.0),
    }
}
