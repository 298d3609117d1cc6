//! A program as the writers take it.

use crate::linalg::{from_entries, svec};
use crate::model::{Model, ModelError};
use crate::program::{Block, Program};

/// A program with a name for each variable and each row.
#[derive(Clone, Debug)]
pub struct Named {
    /// The program.
    pub program: Program,
    /// The names of its variables.
    pub columns: Vec<String>,
    /// The names of its rows.
    pub rows: Vec<String>,
}

impl Named {
    /// Variables without a name are called `x[j]`, and rows are called after their blocks.
    pub fn new(program: Program, mut columns: Vec<String>) -> Self {
        columns.extend((columns.len()..program.variables()).map(|j| format!("x[{j}]")));
        let row = |block: &Block, i: usize| {
            if block.b.len() == 1 { block.name.clone() } else { format!("{}[{i}]", block.name) }
        };
        let rows =
            program.blocks.iter().flat_map(|block| (0..block.b.len()).map(move |i| row(block, i))).collect();
        Self { program, columns, rows }
    }

    /// The program of a model without parameters.
    pub fn of_model(model: &Model) -> Result<Self, ModelError> {
        Ok(Self::new(model.program()?, model.variable_names()))
    }

    /// No format has infinite bounds.
    pub(super) fn drop_absent_rows(&mut self) {
        let mut bounds = self.program.b();
        self.rows.retain(|_| bounds.next().is_some_and(f64::is_finite));
        drop(bounds);
        let width = self.program.variables();
        for block in self.program.blocks.iter_mut().filter(|block| block.b.iter().any(|b| b.is_infinite())) {
            let places: Vec<usize> = block
                .b
                .iter()
                .scan(0, |next, b| Some(std::mem::replace(next, *next + usize::from(b.is_finite()))))
                .collect();
            let b: Vec<f64> = block.b.iter().copied().filter(|b| b.is_finite()).collect();
            let kept = block
                .a
                .entries()
                .filter(|&(i, _, _)| block.b[i].is_finite())
                .map(|(i, j, a)| (places[i], j, a));
            *block = Block::new(&block.name, block.cone, from_entries((b.len(), width), kept), b);
        }
    }
}

/// The nonzeros of the slack b − Ax, each place once, as (row, variable or none, value).
pub(super) fn slack_entries(block: &Block) -> impl Iterator<Item = (usize, Option<usize>, f64)> {
    let width = block.a.entries().map(|(_, j, _)| j + 1).max().unwrap_or(0);
    let (offsets, columns, values) =
        from_entries::<usize>((block.b.len(), width), block.a.entries()).into_raw_storage();
    let rows =
        (0..block.b.len()).flat_map(move |row| std::iter::repeat_n(row, offsets[row + 1] - offsets[row]));
    let terms = rows.zip(columns).zip(values).map(|((row, variable), a)| (row, Some(variable), -a));
    terms.chain(block.b.iter().enumerate().map(|(row, &b)| (row, None, b))).filter(|entry| entry.2 != 0.0)
}

/// Likewise for a semidefinite block, as (copy of the cone, upper position, variable or none, value).
pub(super) fn matrix_entries(
    block: &Block,
    side: usize,
) -> impl Iterator<Item = (usize, (usize, usize), Option<usize>, f64)> {
    let positions: Vec<_> = svec::positions(side).collect();
    slack_entries(block).map(move |(row, variable, value)| {
        let (i, j) = positions[row % positions.len()];
        (row / positions.len(), (i, j), variable, value / svec::weight(i, j))
    })
}
