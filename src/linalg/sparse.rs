//! Sparse matrices: assembling them from entries that come unsorted or repeated, and going through them.

use faer::Mat;
use sprs::{CsMat, CsMatI, SpIndex};

/// How far a matrix may be from symmetric, once its diagonal is scaled to ones.
pub(crate) const ASYMMETRY: f64 = 1e-9;

/// A compressed-row matrix from raw arrays, with each row sorted and its repeats added up in place.
///
/// Stored zeros are kept. Panics unless `offsets` ascends from 0 to the length of the other two
/// arrays and every column is below `width`.
pub(crate) fn from_raw_rows<I: SpIndex>(
    width: usize,
    mut offsets: Vec<I>,
    mut columns: Vec<I>,
    mut values: Vec<f64>,
) -> CsMatI<f64, I> {
    let mut row = Vec::new();
    let (mut start, mut kept) = (0, 0);
    for offset in &mut offsets[1..] {
        let end = offset.index();
        if columns[start..end].is_sorted_by(|left, right| left < right) {
            if kept < start {
                columns.copy_within(start..end, kept);
                values.copy_within(start..end, kept);
            }
            kept += end - start;
        } else {
            row.clear();
            row.extend((start..end).map(|k| (columns[k], values[k])));
            row.sort_by_key(|&(column, _)| column);
            for repeats in row.chunk_by(|left, right| left.0 == right.0) {
                columns[kept] = repeats[0].0;
                values[kept] = repeats.iter().map(|&(_, value)| value).sum();
                kept += 1;
            }
        }
        start = end;
        *offset = I::from_usize(kept);
    }
    columns.truncate(kept);
    values.truncate(kept);
    CsMatI::new((offsets.len() - 1, width), offsets, columns, values)
}

/// A compressed-row matrix from `(row, column, value)` entries in any order. Repeats add up.
///
/// ```
/// let entries = [(1, 0, 2.0), (0, 1, 1.0), (1, 0, 0.5)];
/// let matrix = bellcone::linalg::from_entries::<usize>((2, 2), entries.into_iter());
/// assert_eq!(matrix.get(1, 0), Some(&2.5));
/// ```
pub fn from_entries<I: SpIndex>(
    (height, width): (usize, usize),
    entries: impl Iterator<Item = (usize, usize, f64)> + Clone,
) -> CsMatI<f64, I> {
    let mut next = bucket_offsets(height, entries.clone().map(|(row, _, _)| row));
    let offsets = next.iter().map(|&offset| I::from_usize(offset)).collect();
    let mut columns = vec![I::zero(); next[height]];
    let mut values = vec![0.0; next[height]];
    entries.for_each(|(row, column, value)| {
        columns[next[row]] = I::from_usize(column);
        values[next[row]] = value;
        next[row] += 1;
    });
    from_raw_rows(width, offsets, columns, values)
}

/// Where each of `count` buckets starts once `keys` are sorted, followed by the number of keys.
pub(crate) fn bucket_offsets(count: usize, keys: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut offsets = vec![0; count + 1];
    keys.for_each(|key| offsets[key + 1] += 1);
    for bucket in 0..count {
        offsets[bucket + 1] += offsets[bucket];
    }
    offsets
}

/// The stored entries of `matrix` as `(row, column, value)`.
pub(crate) fn entries(matrix: &CsMat<f64>) -> impl Iterator<Item = (usize, usize, f64)> + Clone {
    (0..matrix.outer_dims()).flat_map(move |outer| {
        matrix.indptr().outer_inds_sz(outer).map(move |k| {
            let (inner, value) = (matrix.indices()[k], matrix.data()[k]);
            match matrix.is_csr() {
                true => (outer, inner, value),
                false => (inner, outer, value),
            }
        })
    })
}

pub(crate) fn to_dense(matrix: &CsMat<f64>) -> Mat<f64> {
    let mut dense = Mat::zeros(matrix.rows(), matrix.cols());
    entries(matrix).for_each(|(i, j, entry)| dense[(i, j)] = entry);
    dense
}

/// The first place where a square matrix differs from its transpose by more than rounding.
pub(crate) fn asymmetry(matrix: &CsMat<f64>) -> Option<(usize, usize)> {
    let at = |i, j| matrix.get(i, j).copied().unwrap_or(0.0);
    entries(matrix)
        .find(|&(i, j, entry)| (entry - at(j, i)).abs() > ASYMMETRY * (at(i, i) * at(j, j)).abs().sqrt())
        .map(|(i, j, _)| (i, j))
}

/// y ← y + scale·Mx.
pub(crate) fn add_sparse_product(y: &mut [f64], scale: f64, matrix: sprs::CsMatView<'_, f64>, x: &[f64]) {
    for (outer, line) in matrix.outer_iterator().enumerate() {
        match matrix.is_csr() {
            true => y[outer] += scale * line.iter().map(|(j, entry)| entry * x[j]).sum::<f64>(),
            false => line.iter().for_each(|(i, entry)| y[i] += scale * entry * x[outer]),
        }
    }
}
