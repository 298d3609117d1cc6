//! Sums of outer products of short vectors, in memory that does not grow with their number.

use faer::{Mat, MatRef};
use rustc_hash::FxHashMap;
use sprs::CsMat;

use super::from_entries;

/// Dense products are gathered into matrix products of this many.
const BATCH: usize = 256;

/// A vector as its places and entries. Repeats add up.
pub(crate) type Terms = Vec<(usize, f64)>;

pub(crate) struct OuterSum {
    shape: (usize, usize),
    storage: Storage,
}

enum Storage {
    Sparse(Vec<FxHashMap<u32, f64>>),
    /// The sum so far, and the vectors that wait to be added, one after another.
    Dense(Mat<f64>, Vec<f64>, Vec<f64>),
}

impl OuterSum {
    /// An empty sum of products that have about `entries` entries each.
    pub fn new(shape: (usize, usize), entries: usize) -> Self {
        let storage = match shape.0.saturating_mul(shape.1) <= entries.saturating_mul(30) {
            true => Storage::Dense(Mat::zeros(shape.0, shape.1), Vec::new(), Vec::new()),
            false => Storage::Sparse(vec![FxHashMap::default(); shape.0]),
        };
        Self { shape, storage }
    }

    #[inline]
    pub fn add(&mut self, left: &[(usize, f64)], right: &[(usize, f64)]) {
        match &mut self.storage {
            Storage::Sparse(rows) => {
                for &(i, factor) in left {
                    let row = &mut rows[i];
                    right.iter().for_each(|&(j, entry)| *row.entry(j as u32).or_default() += factor * entry);
                }
            }
            Storage::Dense(_, lefts, rights) => {
                for (waiting, terms, length) in
                    [(&mut *lefts, left, self.shape.0), (rights, right, self.shape.1)]
                {
                    let first = waiting.len();
                    waiting.resize(first + length, 0.0);
                    terms.iter().for_each(|&(k, entry)| waiting[first + k] += entry);
                }
                if lefts.len() >= BATCH * self.shape.0 {
                    self.flush();
                }
            }
        }
    }

    fn flush(&mut self) {
        if let Storage::Dense(sum, lefts, rights) = &mut self.storage {
            let ((rows, columns), count) = (self.shape, lefts.len() / self.shape.0.max(1));
            let (left, right) = (
                MatRef::from_column_major_slice(lefts, rows, count),
                MatRef::from_row_major_slice(rights, count, columns),
            );
            faer::linalg::matmul::matmul(sum.as_mut(), faer::Accum::Add, left, right, 1.0, faer::Par::Seq);
            lefts.clear();
            rights.clear();
        }
    }

    /// The sum times a factor.
    pub fn finish(mut self, factor: f64) -> CsMat<f64> {
        self.flush();
        let (rows, columns) = self.shape;
        let entries: Vec<(usize, usize, f64)> = match &self.storage {
            Storage::Sparse(rows) => rows
                .iter()
                .enumerate()
                .flat_map(|(i, row)| row.iter().map(move |(&j, &entry)| (i, j as usize, entry)))
                .collect(),
            Storage::Dense(sum, ..) => {
                (0..rows).flat_map(|i| (0..columns).map(move |j| (i, j, sum[(i, j)]))).collect()
            }
        };
        from_entries(
            self.shape,
            entries.iter().filter(|entry| entry.2 != 0.0).map(|&(i, j, entry)| (i, j, factor * entry)),
        )
    }
}
