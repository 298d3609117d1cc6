//! Reading values and duals from a solved model.

use std::ops::Range;

use faer::Mat;

use super::affine::NONE;
use super::compile::Declared;
use super::error::Fault;
use super::{Constraint, Expr, Layout, Mistake, ModelError};
use crate::linalg::svec;
use crate::program::{Outcome, Program, Status};

/// The checked end of a model's solve. It owns its data, and outlives later solves.
///
/// Values and duals can be read only at a checked optimum; [`candidate`](Self::candidate) gives the others.
#[derive(Clone, Debug)]
pub struct Solution {
    declared: Declared,
    parameters: Vec<f64>,
    block_rows: Vec<Range<usize>>,
    conflict: Vec<String>,
    outcome: Outcome,
}

impl Solution {
    pub(super) fn new(
        declared: Declared,
        parameters: Vec<f64>,
        program: &Program,
        outcome: Outcome,
        conflict: Vec<String>,
    ) -> Self {
        let block_rows = program.spans().take(declared.constraints).map(|(_, rows)| rows).collect();
        Self { declared, parameters, block_rows, conflict, outcome }
    }

    /// The same point as an optimum, for one that has passed the check at a looser tolerance.
    pub(super) fn accepted(mut self) -> Self {
        self.outcome.status = Status::Optimal;
        self
    }

    /// The verdict.
    pub fn status(&self) -> &Status {
        &self.outcome.status
    }

    /// The objective: infinite if infeasible or unbounded, and that of the best point if unverified.
    pub fn objective(&self) -> f64 {
        self.outcome.objective
    }

    /// The outcome of the standard program, with its certificate and the solver's name.
    pub fn outcome(&self) -> &Outcome {
        &self.outcome
    }

    /// If infeasible, the names of constraints that cannot hold together; see [`conflict`](crate::solver::conflict).
    pub fn conflict(&self) -> &[String] {
        &self.conflict
    }

    /// The value of an expression at the optimum.
    #[track_caller]
    pub fn value(&self, expr: &Expr) -> Result<Mat<f64>, ModelError> {
        self.require(self.status().is_optimal())?;
        self.candidate(expr)
    }

    /// The value of an expression at whatever point there is: the optimum, the best point of an
    /// unverified solve, or a feasible point of an unbounded one.
    #[track_caller]
    pub fn candidate(&self, expr: &Expr) -> Result<Mat<f64>, ModelError> {
        self.require(self.outcome.x.len() >= self.declared.variables)?;
        let affine = expr.owned_by(self.declared.model)?;
        let is_known = |index: u32, count: usize| index == NONE || (index as usize) < count;
        let mut terms = (0..affine.shape.entries()).flat_map(|k| affine.flat(k));
        match terms.all(|term| {
            is_known(term.variable, self.declared.variables)
                && is_known(term.parameter, self.parameters.len())
        }) {
            true => Ok(affine.evaluate(&self.outcome.x, &self.parameters)),
            false => Err(Fault::from(Mistake::DeclaredLater).into()),
        }
    }

    /// The multiplier of a constraint at the optimum, in the constraint's shape and with CVXPY's signs:
    /// nonnegative for an inequality, semidefinite for a matrix inequality, and for left = right
    /// the ν in cost + ν'(left − right).
    #[track_caller]
    pub fn dual(&self, constraint: Constraint) -> Result<Mat<f64>, ModelError> {
        self.require(self.status().is_optimal())?;
        let z = match self.block_rows.get(constraint.block) {
            _ if constraint.model != self.declared.model => {
                return Err(Fault::from(Mistake::OtherModel).into());
            }
            Some(rows) => &self.outcome.z[rows.clone()],
            None => return Err(Fault::from(Mistake::DeclaredLater).into()),
        };
        Ok(match constraint.layout {
            Layout::Triangle(side) => svec::to_matrix(side, z),
            layout => Mat::from_fn(layout.shape().rows, layout.shape().columns, |i, j| z[layout.index(i, j)]),
        })
    }

    fn require(&self, condition: bool) -> Result<(), ModelError> {
        condition.ok_or_else(|| ModelError::NotOptimal(self.status().clone()))
    }
}
