//! A program's rows as the interior point holds them.
//!
//! A semidefinite cone keeps only its diagonal and the entries that A or b touch: its slack is zero elsewhere.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, ColMut, ColRef, Mat, Par};
use sprs::CsMat;

use crate::linalg::{add_scaled, entries, fast_dot, from_entries, svec};
use crate::program::Cone;
use crate::solver::census::is_dense_row;
use crate::solver::stacked::Stacked;

/// One cone, or all of a block's equalities or inequalities, with its rows.
pub(super) struct Span {
    pub cone: Cone,
    pub rows: Range<usize>,
    /// Where the cone's whole vector lies among the stacked rows.
    pub stacked: Range<usize>,
}

pub(super) struct Constraints {
    pub spans: Vec<Span>,
    /// The stacked row that each row is.
    pub origin: Vec<usize>,
    pub b: Vec<f64>,
    /// A, with the rows that are in `dense` left empty.
    pub sparse: CsMat<f64>,
    /// The mostly nonzero rows of inequalities and second-order cones, each as a column.
    pub dense: Mat<f64>,
    pub dense_rows: Vec<usize>,
    pub equalities: Vec<usize>,
}

/// The variables of a long row, if they follow each other, as those of a matrix in a dense inequality do.
#[inline]
fn run_of(variables: &[usize]) -> Option<Range<usize>> {
    let count = variables.len();
    (count >= 16 && variables[count - 1] - variables[0] == count - 1)
        .then(|| variables[0]..variables[0] + count)
}

impl Constraints {
    pub fn new(data: &Stacked) -> Self {
        let (height, width) = data.a.shape();
        let mut lengths = vec![0; height];
        let mut leading = vec![0; height];
        entries(&data.a)
            .for_each(|(row, variable, _)| (lengths[row], leading[row]) = (lengths[row] + 1, variable));
        let (mut spans, mut origin, mut start) = (Vec::<Span>::new(), Vec::new(), 0);
        for &(cone, count) in &data.cones {
            let size = if cone.is_polyhedral() { count } else { cone.size() };
            for stacked in (start..start + count).step_by(size).map(|first| first..first + size) {
                let first = origin.len();
                match cone {
                    Cone::Semidefinite(side) => {
                        let is_kept = |&((i, j), row): &((usize, usize), usize)| {
                            i == j || lengths[row] > 0 || data.b[row] != 0.0
                        };
                        origin.extend(
                            svec::positions(side).zip(stacked.clone()).filter(is_kept).map(|(_, row)| row),
                        );
                    }
                    _ => origin.extend(stacked.clone()),
                }
                match spans.last_mut().filter(|last| last.cone == cone && cone.is_polyhedral()) {
                    Some(last) => (last.rows.end, last.stacked.end) = (origin.len(), stacked.end),
                    None => spans.push(Span { cone, rows: first..origin.len(), stacked }),
                }
            }
            start += count;
        }
        // Rows that share variables and have one length then follow each other, which suits caches and branches.
        for span in spans.iter().filter(|span| span.cone == Cone::Nonnegative) {
            origin[span.rows.clone()].sort_by_cached_key(|&row| (leading[row] / 16, lengths[row]));
        }
        let rows_where = |test: fn(Cone) -> bool| {
            spans.iter().filter(move |span| test(span.cone)).flat_map(|span| span.rows.clone())
        };
        let equalities = rows_where(|cone| cone == Cone::Zero).collect();
        let weighted = rows_where(|cone| !matches!(cone, Cone::Zero | Cone::Semidefinite(_)));
        let dense_rows: Vec<usize> =
            weighted.filter(|&row| is_dense_row(lengths[origin[row]], width)).collect();

        let (mut row_of, mut column_of) = (vec![0; height], vec![None; height]);
        origin.iter().enumerate().for_each(|(row, &stacked)| row_of[stacked] = row);
        dense_rows.iter().enumerate().for_each(|(column, &row)| column_of[origin[row]] = Some(column));
        let mut dense = Mat::zeros(width, dense_rows.len());
        entries(&data.a)
            .for_each(|(i, j, a)| column_of[i].into_iter().for_each(|column| dense[(j, column)] = a));
        let rest =
            entries(&data.a).filter(|&(i, _, _)| column_of[i].is_none()).map(|(i, j, a)| (row_of[i], j, a));
        let b = origin.iter().map(|&row| data.b[row]).collect();
        Self {
            sparse: from_entries((origin.len(), width), rest),
            spans,
            origin,
            b,
            dense,
            dense_rows,
            equalities,
        }
    }

    pub fn variables(&self) -> usize {
        self.sparse.cols()
    }

    /// The variables and the coefficients of a row, which are empty if it is dense.
    #[inline]
    pub fn row(&self, row: usize) -> (&[usize], &[f64]) {
        let entries = self.sparse.indptr().outer_inds_sz(row);
        (&self.sparse.indices()[entries.clone()], &self.sparse.data()[entries])
    }

    /// Each [row](Self::row) in turn.
    #[inline(always)]
    fn rows(&self) -> impl Iterator<Item = (&[usize], &[f64])> {
        let (variables, values) = (self.sparse.indices(), self.sparse.data());
        let offsets = self.sparse.indptr().into_raw_storage();
        offsets.array_windows().map(move |&[start, end]| (&variables[start..end], &values[start..end]))
    }

    /// Ax.
    pub fn product(&self, x: &[f64]) -> Vec<f64> {
        let row_sum = |(variables, values): (&[usize], &[f64])| {
            if let Some(run) = run_of(variables) {
                return fast_dot(values, &x[run]);
            }
            let mut sums = [0.0; 4];
            let (fours, rest) =
                (variables.as_chunks::<4>().0.iter().zip(values.as_chunks::<4>().0), values.len() / 4 * 4);
            fours.for_each(|(variables, values)| (0..4).for_each(|k| sums[k] += values[k] * x[variables[k]]));
            variables[rest..].iter().zip(&values[rest..]).for_each(|(&j, a)| sums[0] += a * x[j]);
            (sums[0] + sums[1]) + (sums[2] + sums[3])
        };
        let mut product: Vec<f64> = self.rows().map(row_sum).collect();
        let mut dense = vec![0.0; self.dense_rows.len()];
        matmul(
            ColMut::from_slice_mut(&mut dense),
            Accum::Replace,
            self.dense.transpose(),
            ColRef::from_slice(x),
            1.0,
            Par::Seq,
        );
        self.dense_rows.iter().zip(dense).for_each(|(&row, value)| product[row] = value);
        product
    }

    /// A'z.
    pub fn adjoint(&self, z: &[f64]) -> Vec<f64> {
        let mut adjoint = vec![0.0; self.variables()];
        let dense: Vec<f64> = self.dense_rows.iter().map(|&row| z[row]).collect();
        matmul(
            ColMut::from_slice_mut(&mut adjoint),
            Accum::Add,
            &self.dense,
            ColRef::from_slice(&dense),
            1.0,
            Par::Seq,
        );
        for ((variables, values), z) in self.rows().zip(z) {
            match run_of(variables) {
                Some(run) => add_scaled(&mut adjoint[run], *z, values),
                None => variables.iter().zip(values).for_each(|(&j, a)| adjoint[j] += a * z),
            }
        }
        adjoint
    }

    /// The entries of some rows as (row, variable, coefficient), dense ones too.
    pub fn entries_of(&self, rows: Range<usize>) -> impl Iterator<Item = (usize, usize, f64)> + Clone {
        let columns = self.dense_rows.partition_point(|&row| row < rows.start)
            ..self.dense_rows.partition_point(|&row| row < rows.end);
        let dense = columns.flat_map(move |k| {
            self.dense.col_as_slice(k).iter().enumerate().map(move |(j, &a)| (self.dense_rows[k], j, a))
        });
        rows.flat_map(move |row| self.row(row).0.iter().zip(self.row(row).1).map(move |(&j, &a)| (row, j, a)))
            .chain(dense)
    }

    /// The variables in some rows, in ascending order.
    pub fn variables_of(&self, rows: Range<usize>) -> Vec<usize> {
        let mut variables: Vec<usize> = Vec::new();
        // Marks pay only where the rows are long against the number of variables.
        if 8 * rows.len() >= self.variables() {
            let mut is_used = vec![false; self.variables()];
            self.entries_of(rows).for_each(|(_, j, _)| is_used[j] = true);
            variables.extend((0..self.variables()).filter(|&j| is_used[j]));
        } else {
            variables.extend(self.entries_of(rows).map(|(_, j, _)| j));
            variables.sort_unstable();
            variables.dedup();
        }
        variables
    }
}
