//! A program's shape, and what an iteration of each interior point would cost on it.
//!
//! Costs are rough nanoseconds, fitted to the benchmarks. Only their order matters.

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
    /// Rows of inequalities and second-order cones that have more than one entry.
    rows: f64,
    entries: f64,
    /// The most variables that one row or cone couples.
    widest: f64,
    /// The sum over semidefinite cones of their sides cubed, and of their triangles squared and cubed.
    matrices: [f64; 3],
    has_other_cones: bool,
}

impl Census {
    /// Counts a valid program.
    pub fn of(program: &Program) -> Self {
        let mut census = Self { variables: program.variables() as f64, ..Self::default() };
        for block in &program.blocks {
            let (rows, entries, size) =
                (block.b.len() as f64, block.a.stored() as f64, block.cone.size() as f64);
            census.entries += entries;
            let widest = match block.cone {
                Cone::Zero => {
                    census.equalities += rows;
                    0.0
                }
                Cone::Exponential | Cone::Power(_) => {
                    census.has_other_cones = true;
                    0.0
                }
                Cone::Semidefinite(side) => {
                    let sums = [(side as f64).powi(3), size.powi(2), size.powi(3)];
                    census
                        .matrices
                        .iter_mut()
                        .zip(sums)
                        .for_each(|(total, each)| *total += each * rows / size);
                    entries * size / rows.max(1.0)
                }
                Cone::Nonnegative => {
                    let dense = (block.a.stored() - block.a.sparse.nnz()) as f64 / rows.max(1.0);
                    census.rows += rows.min(entries - rows).max(0.0);
                    dense + block.a.sparse.max_outer_nnz() as f64
                }
                _ => {
                    census.rows += rows;
                    entries * size / rows.max(1.0)
                }
            };
            census.widest = census.widest.max(widest.min(census.variables));
        }
        census
    }

    /// Clarabel factors a row for each constraint, and a dense triangle for each semidefinite cone.
    pub(super) fn clarabel_cost(&self) -> f64 {
        let [_, squares, cubes] = self.matrices;
        150.0 * (self.rows + self.equalities)
            + 30.0 * self.entries
            + 40.0 * squares
            + cubes / 30.0
            + self.rows.min(self.widest) * self.widest.powi(2) / 10.0
    }

    /// The Schur complement is dense among the variables of each row and cone. It is the less robust
    /// on programs that are not tall, so each variable and equality counts against it.
    pub(super) fn schur_cost(&self) -> f64 {
        let handicap = 300.0 * (self.variables + 2.0 * self.equalities);
        let cost = 2000.0
            + handicap
            + 60.0 * self.rows
            + 25.0 * self.entries
            + 2.0 * self.matrices[0]
            + self.widest.powi(3) / 60.0;
        if self.has_other_cones { f64::INFINITY } else { cost }
    }
}
