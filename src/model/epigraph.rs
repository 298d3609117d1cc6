//! Norms and quadratics as cones, through new variables that bound them from above.

use super::affine::{NONE, Term};
use super::convex::{Atom, Function};
use super::{Convex, Expr, Model};
use crate::block;
use crate::linalg::{entries, square_root};
use crate::program::Cone;

/// The name of what the objective adds to a model.
pub(super) const OBJECTIVE: &str = "objective";

impl Model {
    /// An affine expression that is at least `function`, and that the solver may lower to it.
    #[track_caller]
    pub(super) fn upper_bound(&mut self, name: &str, function: Convex) -> Expr {
        let mut total = function.affine;
        for Atom { weight, function, argument } in function.atoms {
            if self.admit(name, &argument) {
                total += weight * self.atom_bound(name, &function, &argument);
            }
        }
        total
    }

    fn atom_bound(&mut self, name: &str, function: &Function, x: &Expr) -> Expr {
        let Some(shape) = x.shape().ok().filter(|shape| shape.entries() > 0) else {
            return Expr::of(0.0);
        };
        let t = match function {
            Function::Norm1 => self.matrix(name, shape.rows, shape.columns),
            _ => self.scalar(name),
        };
        match function {
            Function::Norm1 | Function::NormInf => {
                self.at_most(name, x, &t);
                self.at_most(name, -x, &t)
            }
            Function::Norm2 if shape.is_vector() => self.second_order(name, &t, x.vec()),
            Function::Norm2 => self
                .psd(name, block![[&t * Expr::eye(shape.rows), x], [x.t(), &t * Expr::eye(shape.columns)]]),
            Function::Quadratic(upper) => {
                let factor = square_root(upper);
                self.constrain(
                    name,
                    Cone::RotatedSecondOrder(factor.rows() + 2),
                    block![[&t], [0.5], [factor * x]],
                )
            }
        };
        t.sum()
    }

    /// Splits the cost into an affine part and the entries of P's upper triangle.
    pub(super) fn split_cost(&mut self) -> (Expr, Vec<(usize, usize, f64)>) {
        let mut rest = Convex::from(&self.cost.affine);
        let mut p = Vec::new();
        for atom in self.cost.atoms.clone() {
            let Function::Quadratic(upper) = &atom.function else {
                rest.atoms.push(atom);
                continue;
            };
            let Some(terms) = plain_variables(&atom.argument).or_else(|| self.lifted(&atom.argument)) else {
                continue;
            };
            p.extend(entries(upper).map(|(i, j, q)| {
                let (u, v) = (terms[i].variable as usize, terms[j].variable as usize);
                // An off-diagonal entry that lands on P's diagonal brings its mirror image along.
                let copies = if i != j && u == v { 2.0 } else { 1.0 };
                (
                    u.min(v),
                    u.max(v),
                    2.0 * copies * atom.weight * q * terms[i].coefficient * terms[j].coefficient,
                )
            }));
        }
        (self.upper_bound(OBJECTIVE, rest), p)
    }

    /// New variables equal to `x`. Squaring those keeps P sparse, constant and well conditioned.
    fn lifted(&mut self, x: &Expr) -> Option<Vec<Term>> {
        let copy = self.vector(OBJECTIVE, x.shape().ok()?.rows);
        self.equal(OBJECTIVE, &copy, x);
        plain_variables(&copy)
    }
}

/// The entries' terms, if each entry is a multiple of one variable.
fn plain_variables(x: &Expr) -> Option<Vec<Term>> {
    let terms = x.affine().ok()?.single_terms()?;
    terms.iter().all(|term| term.variable != NONE && term.parameter == NONE).then(|| terms.to_vec())
}
