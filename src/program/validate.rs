//! Refusing programs that solvers would misread.

use super::{Block, Cone, Program};
use crate::linalg::{entries, is_semidefinite};

/// A fault in a program's data.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ProgramError {
    /// P is not a square upper triangle over the variables.
    #[error("P must be the upper triangle of a {0}×{0} matrix")]
    QuadraticShape(usize),
    /// The objective holds NaN or an infinity.
    #[error("the objective holds a number that is not finite")]
    ObjectiveNotFinite,
    /// Arrays do not describe a program.
    #[error("{0}")]
    Arrays(String),
    /// P has a negative eigenvalue.
    #[error("the quadratic objective is not convex (or, when maximising, not concave)")]
    NotConvex,
    /// A block's matrix, vector and cone do not fit together.
    #[error("constraint `{0}`: the sizes of its matrix, vector and cone do not fit together")]
    BlockShape(String),
    /// A block holds NaN, or an infinity that is not an absent bound.
    #[error("constraint `{name}`: row {row} holds {value}, which is not finite")]
    BlockNotFinite {
        /// The block.
        name: String,
        /// The row, from 0.
        row: usize,
        /// The number.
        value: f64,
    },
}

impl Program {
    /// Checks shapes, finiteness and convexity. Every solve does this first.
    pub fn validate(&self) -> Result<(), ProgramError> {
        let n = self.variables();
        if self.p.shape() != (n, n) || entries(&self.p).any(|(i, j, _)| i > j) {
            return Err(ProgramError::QuadraticShape(n));
        }
        let mut costs = self.q.iter().chain(self.p.data()).chain([&self.constant]);
        if !costs.all(|cost| cost.is_finite()) {
            return Err(ProgramError::ObjectiveNotFinite);
        }
        self.blocks.iter().try_for_each(|block| block.validate(n))?;
        is_semidefinite(&self.p).ok_or(ProgramError::NotConvex)
    }
}

impl Block {
    fn validate(&self, variables: usize) -> Result<(), ProgramError> {
        let rows = self.b.len();
        let fits = |(height, width), first: usize| height == rows && first + width <= variables;
        let mut dense = self.a.dense.iter();
        if !(self.cone.is_well_formed()
            && rows.is_multiple_of(self.cone.size())
            && fits(self.a.sparse.shape(), 0)
            && dense.all(|part| fits(part.matrix.as_ref().shape(), part.first_variable)))
        {
            return Err(ProgramError::BlockShape(self.name.clone()));
        }
        let is_absent = |b: f64| b == f64::INFINITY && self.cone == Cone::Nonnegative;
        let bounds = self.b.iter().copied().enumerate().filter(|&(_, b)| !is_absent(b));
        let numbers = self.a.entries().map(|(row, _, a)| (row, a)).chain(bounds);
        match numbers.filter(|(_, value)| !value.is_finite()).min_by_key(|&(row, _)| row) {
            Some((row, value)) => Err(ProgramError::BlockNotFinite { name: self.name.clone(), row, value }),
            None => Ok(()),
        }
    }
}
