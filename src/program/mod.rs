//! The standard conic program, its outcomes, and the check that every answer must pass.
//!
//! ```text
//! minimise    ½ x'Px + q'x + constant
//! subject to  b − Ax ∈ K        for each block (A, b, K)
//! ```
//!
//! The dual vector z of a block lies in the dual cone of K, and Px + q + ΣA'z = 0 at an optimum.

mod block;
mod check;
mod cone;
mod floors;
mod outcome;
mod polish;
mod rays;
mod stacked;
mod units;
mod validate;

pub use block::{Block, Coefficients, DensePart};
pub use check::Check;
pub use cone::Cone;
pub use outcome::{Certificate, Outcome, Reason, Status};
pub use stacked::{compressed, upper_triangle};
pub use units::Units;
pub use validate::ProgramError;

use std::ops::Range;

use sprs::CsMat;

use crate::linalg::{dot, entries};

/// The direction in which an objective is optimised.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sense {
    /// Less is better.
    #[default]
    Minimize,
    /// More is better.
    Maximize,
}

impl Sense {
    /// The factor that turns an objective into one to minimise, and back.
    pub fn sign(self) -> f64 {
        match self {
            Self::Minimize => 1.0,
            Self::Maximize => -1.0,
        }
    }

    /// The other direction.
    pub(crate) fn opposite(self) -> Self {
        match self {
            Self::Minimize => Self::Maximize,
            Self::Maximize => Self::Minimize,
        }
    }
}

/// A conic program in standard form. Most users build one through [`Model`](crate::Model).
///
/// ```
/// use bellcone::linalg::from_entries;
/// use bellcone::program::{Block, Cone, Program};
///
/// // Minimise x subject to x ≥ 2.
/// let a = from_entries((1, 1), [(0, 0, -1.0)].into_iter());
/// let floor = Block::new("floor", Cone::Nonnegative, a, vec![-2.0]);
/// let outcome = bellcone::solver::solve(&Program::linear(vec![1.0], vec![floor]), &Default::default())?;
/// assert!(outcome.status.is_optimal() && (outcome.objective - 2.0).abs() < 1e-6);
/// # Ok::<(), bellcone::solver::SolveError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Program {
    /// The data always describe a minimisation; under `Maximize` the objective is reported negated.
    pub sense: Sense,
    /// The upper triangle of P.
    pub p: CsMat<f64>,
    /// The linear cost, an entry a variable.
    pub q: Vec<f64>,
    /// The objective's constant.
    pub constant: f64,
    /// The constraints.
    pub blocks: Vec<Block>,
}

impl Program {
    /// The program that minimises q'x.
    pub fn linear(q: Vec<f64>, blocks: Vec<Block>) -> Self {
        let p = CsMat::zero((q.len(), q.len()));
        Self { sense: Sense::Minimize, p, q, constant: 0.0, blocks }
    }

    /// The number of variables.
    pub fn variables(&self) -> usize {
        self.q.len()
    }

    /// The number of rows over all blocks.
    pub fn rows(&self) -> usize {
        self.blocks.iter().map(|block| block.b.len()).sum()
    }

    /// Each block with its place in a vector that has an entry a row, such as z.
    pub fn spans(&self) -> impl Iterator<Item = (&Block, Range<usize>)> + Clone {
        self.blocks.iter().scan(0, |end, block| {
            let start = *end;
            *end += block.b.len();
            Some((block, start..*end))
        })
    }

    /// The objective at `x`, in the program's own sense.
    pub fn objective(&self, x: &[f64]) -> f64 {
        self.sense.sign() * (self.varying_cost(x) + self.constant)
    }

    /// ½ x'Px + q'x.
    fn varying_cost(&self, x: &[f64]) -> f64 {
        let curvature: f64 = self.p_entries().map(|(i, j, p)| x[i] * p * x[j]).sum();
        0.5 * curvature + dot(&self.q, x)
    }

    /// Each single cone with its rows.
    pub(crate) fn cones(&self) -> impl Iterator<Item = (Cone, Range<usize>)> {
        self.spans().flat_map(|(block, rows)| {
            let (cone, size) = (block.cone, block.cone.size());
            rows.step_by(size).map(move |start| (cone, start..start + size))
        })
    }

    /// The entries of the blocks' matrices, stacked.
    pub(crate) fn a_entries(&self) -> impl Iterator<Item = (usize, usize, f64)> + Clone {
        self.spans().flat_map(|(block, rows)| block.a.entries().map(move |(i, j, a)| (rows.start + i, j, a)))
    }

    /// The entries of both triangles of P.
    fn p_entries(&self) -> impl Iterator<Item = (usize, usize, f64)> {
        let mirrored = entries(&self.p).filter(|&(i, j, _)| i != j);
        entries(&self.p).chain(mirrored.map(|(i, j, p)| (j, i, p)))
    }

    /// The blocks' right-hand sides, stacked.
    pub(crate) fn b(&self) -> impl Iterator<Item = f64> + Clone {
        self.blocks.iter().flat_map(|block| block.b.iter().copied())
    }
}
