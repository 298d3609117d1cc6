//! The dense and the sparse storage of a quasi-definite matrix, and their LDL' factorisations.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::ldlt::factor::{self, LdltRegularization};
use faer::linalg::cholesky::ldlt::solve;
use faer::sparse::SparseColMatRef;
use faer::sparse::linalg::cholesky::{LdltRef, SymbolicCholesky};
use faer::{Conj, Mat, MatMut, Par, Side};
use sprs::CsMat;

use super::threads_for;
use crate::linalg::{entries, lower_pattern};

/// A pivot that rounding has destroyed is replaced by a large one, which leaves its variable nearly alone.
const LOST_PIVOT: f64 = 1e-16;
const REPLACEMENT_PIVOT: f64 = 1e20;
/// Up to this side, a sparse matrix finds its entries in a table, and not by search.
const TABLE_UP_TO: usize = 4096;

/// The lower triangle of a symmetric matrix, as it is added up and then factored.
pub(super) trait Storage {
    fn clear(&mut self);

    /// Adds factor · values to a column, at these ascending rows from the diagonal on.
    fn add_to_column(&mut self, column: usize, rows: &[usize], factor: f64, values: &[f64]);

    /// Adds to the entry at `row` ≥ `column`.
    #[inline(always)]
    fn add(&mut self, row: usize, column: usize, value: f64) {
        self.add_to_column(column, &[row], 1.0, &[value]);
    }

    /// Adds factor · vv', where v has these values at these ascending indices.
    #[inline(always)]
    fn add_outer(&mut self, indices: &[usize], factor: f64, values: &[f64]) {
        for (k, (&column, value)) in indices.iter().zip(values).enumerate() {
            self.add_to_column(column, &indices[k..], factor * value, &values[k..]);
        }
    }

    /// The whole matrix, if it is stored densely.
    fn dense(&mut self) -> Option<MatMut<'_, f64>>;

    fn diagonal(&self, index: usize) -> f64;

    /// Scales rows and columns, adds the shifts to the diagonal, and factors with pivots of their signs.
    /// A dense matrix tells of a lost pivot; a sparse one goes on with its replacement.
    fn factor(&mut self, scale: &[f64], shifts: &[f64], signs: &[i8]) -> bool;

    fn solve(&mut self, right: MatMut<'_, f64>);
}

fn regularization(signs: &[i8]) -> LdltRegularization<'_, f64> {
    LdltRegularization {
        dynamic_regularization_signs: Some(signs),
        dynamic_regularization_delta: REPLACEMENT_PIVOT,
        dynamic_regularization_epsilon: LOST_PIVOT,
    }
}

pub(super) struct Dense(pub Mat<f64>);

impl Storage for Dense {
    fn clear(&mut self) {
        (0..self.0.ncols()).for_each(|j| self.0.col_as_slice_mut(j)[j..].fill(0.0));
    }

    #[inline(always)]
    fn add_to_column(&mut self, column: usize, rows: &[usize], factor: f64, values: &[f64]) {
        let column = self.0.col_as_slice_mut(column);
        rows.iter().zip(values).for_each(|(&row, value)| column[row] += factor * value);
    }

    fn dense(&mut self) -> Option<MatMut<'_, f64>> {
        Some(self.0.as_mut())
    }

    fn diagonal(&self, index: usize) -> f64 {
        self.0[(index, index)]
    }

    fn factor(&mut self, scale: &[f64], shifts: &[f64], signs: &[i8]) -> bool {
        for j in 0..scale.len() {
            let column = &mut self.0.col_as_slice_mut(j)[j..];
            column.iter_mut().zip(&scale[j..]).for_each(|(entry, own)| *entry *= own * scale[j]);
            column[0] += shifts[j];
        }
        let threads = threads_for(scale.len().pow(3) / 3);
        let mut buffer = MemBuffer::new(factor::cholesky_in_place_scratch::<f64>(
            scale.len(),
            threads,
            Default::default(),
        ));
        factor::cholesky_in_place(
            self.0.as_mut(),
            regularization(signs),
            threads,
            MemStack::new(&mut buffer),
            Default::default(),
        )
        .is_ok_and(|info| info.dynamic_regularization_count == 0)
    }

    fn solve(&mut self, right: MatMut<'_, f64>) {
        // For so few columns, one at a time is faster than the blocked solve.
        for column in right.col_iter_mut() {
            solve::solve_in_place(
                self.0.as_ref(),
                self.0.diagonal(),
                column.as_mat_mut(),
                Par::Seq,
                MemStack::new(&mut []),
            );
        }
    }
}

pub(super) struct Sparse {
    /// By rows, which are the columns of the lower triangle.
    upper: CsMat<f64>,
    analysis: SymbolicCholesky<usize>,
    factor: Vec<f64>,
    /// The place of each entry, by column and then row. Empty for large matrices.
    places: Vec<u32>,
}

impl Sparse {
    pub fn new(upper: CsMat<f64>, analysis: SymbolicCholesky<usize>) -> Self {
        let (side, mut places) = (upper.rows(), Vec::new());
        if side <= TABLE_UP_TO {
            places = vec![0; side * side];
            entries(&upper)
                .zip(0..)
                .for_each(|((column, row, _), place)| places[column * side + row] = place);
        }
        Self { factor: vec![0.0; analysis.len_val()], upper, analysis, places }
    }
}

impl Storage for Sparse {
    fn clear(&mut self) {
        self.upper.data_mut().fill(0.0);
    }

    #[inline(always)]
    fn add_to_column(&mut self, column: usize, rows: &[usize], factor: f64, values: &[f64]) {
        let side = self.upper.rows();
        if let Some(places) = self.places.get(column * side..(column + 1) * side) {
            let data = self.upper.data_mut();
            return rows
                .iter()
                .zip(values)
                .for_each(|(&row, value)| data[places[row] as usize] += factor * value);
        }
        // Neighbouring rows usually have neighbouring places.
        let (mut place, end) =
            (self.upper.indptr().outer_inds_sz(column).start, self.upper.indptr().outer_inds_sz(column).end);
        for (&row, value) in rows.iter().zip(values) {
            if self.upper.indices()[place] != row {
                place += self.upper.indices()[place..end].partition_point(|&other| other < row);
            }
            self.upper.data_mut()[place] += factor * value;
            place += 1;
        }
    }

    fn dense(&mut self) -> Option<MatMut<'_, f64>> {
        None
    }

    fn diagonal(&self, index: usize) -> f64 {
        self.upper.data()[self.upper.indptr().outer_inds_sz(index).start]
    }

    fn factor(&mut self, scale: &[f64], shifts: &[f64], signs: &[i8]) -> bool {
        for (j, mut column) in self.upper.outer_iterator_mut().enumerate() {
            column.iter_mut().for_each(|(i, entry)| {
                *entry = *entry * scale[i] * scale[j] + if i == j { shifts[j] } else { 0.0 }
            });
        }
        let threads = threads_for(100 * self.factor.len());
        let mut buffer =
            MemBuffer::new(self.analysis.factorize_numeric_ldlt_scratch::<f64>(threads, Default::default()));
        let (matrix, stack) =
            (SparseColMatRef::new(lower_pattern(&self.upper), self.upper.data()), MemStack::new(&mut buffer));
        self.analysis
            .factorize_numeric_ldlt(
                &mut self.factor,
                matrix,
                Side::Lower,
                regularization(signs),
                threads,
                stack,
                Default::default(),
            )
            .is_ok()
    }

    fn solve(&mut self, right: MatMut<'_, f64>) {
        let mut buffer = MemBuffer::new(self.analysis.solve_in_place_scratch::<f64>(right.ncols(), Par::Seq));
        LdltRef::new(&self.analysis, &self.factor).solve_in_place_with_conj(
            Conj::No,
            right,
            Par::Seq,
            MemStack::new(&mut buffer),
        );
    }
}
