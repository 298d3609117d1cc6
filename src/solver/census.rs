//! A program's shape, and what an iteration of each interior point would cost on it.
//!
//! Costs are in rough nanoseconds, leave out what both share, and are fitted to the benchmarks. Only their order matters.

use crate::linalg::{entries, relative};
use crate::program::{Block, Cone, Program};

/// Whether a row of this length is better stored and multiplied densely.
pub(super) fn is_dense_row(length: usize, variables: usize) -> bool {
    length >= 4 && 4 * length >= variables
}

pub(super) fn is_dense_block(block: &Block, variables: usize) -> bool {
    block.a.sparse.is_csr()
        && !block.b.is_empty()
        && is_dense_row(block.a.stored() / block.b.len(), variables)
}

/// Whether this many dense rows are better generated than all held at once.
pub(super) fn is_tall(rows: usize, variables: usize) -> bool {
    rows >= 2000 && rows >= 25 * variables
}

/// The counts that decide which backend is the faster on a program.
#[derive(Clone, Debug, Default)]
pub struct Census {
    variables: f64,
    equalities: f64,
    /// The rows of inequalities and second-order cones that have several entries: their number, and
    /// the sums of their lengths and of their lengths squared.
    rows: [f64; 3],
    /// The most variables that one row or cone couples, or that a dense P does.
    widest: f64,
    /// The sums over semidefinite cones of their sides cubed, and of their triangles squared and cubed.
    matrices: [f64; 3],
    has_dense_objective: bool,
    has_other_cones: bool,
}

impl Census {
    /// Counts a valid program.
    pub fn of(program: &Program) -> Self {
        let n = program.variables();
        let has_dense_objective = n >= 40 && 8 * program.p.nnz() >= n * n;
        let widest = if has_dense_objective { n as f64 } else { 0.0 };
        let mut census = Self { variables: n as f64, widest, has_dense_objective, ..Self::default() };
        program.blocks.iter().filter(|block| !block.b.is_empty()).for_each(|block| census.count(block));
        census
    }

    fn count(&mut self, block: &Block) {
        let (rows, size) = (block.b.len() as f64, block.cone.size() as f64);
        if !block.cone.is_polyhedral() {
            self.widest = self.widest.max(self.variables.min(block.a.stored() as f64 * size / rows));
        }
        match block.cone {
            Cone::Zero => self.equalities += rows,
            Cone::Exponential | Cone::Power(_) => self.has_other_cones = true,
            Cone::Semidefinite(side) => {
                let each = [(side as f64).powi(3), size.powi(2), size.powi(3)];
                self.matrices.iter_mut().zip(each).for_each(|(sum, each)| *sum += each * rows / size);
            }
            _ => {
                let (sparse, mut lengths) = (&block.a.sparse, vec![0; block.b.len()]);
                entries(sparse).for_each(|(row, _, _)| lengths[row] += 1);
                let dense = (block.a.stored() - sparse.nnz()) / block.b.len();
                for length in
                    lengths.into_iter().map(|length| (length + dense) as f64).filter(|&length| length > 1.0)
                {
                    self.rows
                        .iter_mut()
                        .zip([1.0, length, length * length])
                        .for_each(|(sum, each)| *sum += each);
                    self.widest = self.widest.max(length);
                }
            }
        }
    }

    /// Clarabel factors a row for each constraint, and a dense triangle for each semidefinite cone.
    /// A few long rows cost it little, since it eliminates them last.
    pub(super) fn clarabel_cost(&self) -> f64 {
        let ([rows, entries, pairs], [sides, squares, cubes]) = (self.rows, self.matrices);
        let fill = pairs.min(relative(entries.powi(3), pairs));
        let objective = if self.has_dense_objective { 300.0 * self.variables.powi(2) } else { 0.0 };
        let matrices = if sides > 0.0 { 20_000.0 + 50.0 * squares + cubes / 30.0 } else { 0.0 };
        150.0 * rows + 10.0 * entries + 0.5 * fill + objective + matrices
    }

    /// The Schur complement is dense among the variables of each row and cone. It is the less robust
    /// on programs that are not tall, so each variable and equality counts against it.
    pub(super) fn schur_cost(&self) -> f64 {
        let handicap = 10_000.0 + 400.0 * (self.variables + 2.0 * self.equalities);
        let cost = handicap
            + 60.0 * self.rows[0]
            + 5.0 * self.rows[1]
            + 2.0 * self.matrices[0]
            + 5.0 * self.widest.powi(2)
            + self.widest.powi(3) / 60.0;
        if self.has_other_cones { f64::INFINITY } else { cost }
    }
}
