//! Small products on vectors that are padded to whole registers.

use aligned_vec::{ABox, AVec, ConstAlign};
use faer::MatRef;
use pulp::{Arch, Simd, WithSimd};

/// The most registers that one pass over a matrix fills.
const PANEL: usize = 8;

/// The numbers in one register.
pub(super) const fn lanes<S: Simd>() -> usize {
    size_of::<S::f64s>() / size_of::<f64>()
}

/// Compiles a closure for these instructions. Handed straight to pulp, it would be called through a shim that lacks them.
#[inline(always)]
pub(super) fn vectorized<S: Simd, T>(simd: S, work: impl FnOnce() -> T) -> T {
    simd.vectorize(work)
}

struct Lanes;

impl WithSimd for Lanes {
    type Output = usize;

    fn with_simd<S: Simd>(self, _: S) -> usize {
        lanes::<S>()
    }
}

/// A length that fills whole registers of this processor.
pub(super) fn whole(length: usize) -> usize {
    length.next_multiple_of(Arch::new().dispatch(Lanes))
}

/// A vector that begins at a cache line.
pub(super) type Aligned = ABox<[f64], ConstAlign<64>>;

pub(super) fn filled(length: usize, value: f64) -> Aligned {
    AVec::from_iter(64, std::iter::repeat_n(value, length)).into_boxed_slice()
}

/// A matrix in panels of rows, each laid out in the order in which a product reads it.
#[derive(Debug)]
pub(super) struct Packed {
    columns: usize,
    entries: Aligned,
}

impl Packed {
    pub fn new(matrix: MatRef<'_, f64>) -> Self {
        let (height, columns, panel) = (whole(matrix.nrows()), matrix.ncols(), PANEL * whole(1));
        let mut entries = filled(height * columns, 0.0);
        for (top, entries) in (0..).step_by(panel).zip(entries.chunks_mut(panel * columns)) {
            for (j, column) in entries.chunks_exact_mut(panel.min(height - top)).enumerate() {
                column.iter_mut().zip(top..matrix.nrows()).for_each(|(entry, i)| *entry = matrix[(i, j)]);
            }
        }
        Self { columns, entries }
    }

    /// sum += Mx, where `sum` has the padded height.
    #[inline(always)]
    pub fn add_to<S: Simd>(&self, simd: S, sum: &mut [f64], x: &[f64]) {
        let (mut sum, mut entries, x) =
            (S::as_mut_simd_f64s(sum).0, S::as_simd_f64s(&self.entries).0, &x[..self.columns]);
        loop {
            match sum.len() {
                0 => return,
                1 => return panel::<S, 1>(simd, sum, entries, x),
                2 => return panel::<S, 2>(simd, sum, entries, x),
                3 => return panel::<S, 3>(simd, sum, entries, x),
                4 => return panel::<S, 4>(simd, sum, entries, x),
                5 => return panel::<S, 5>(simd, sum, entries, x),
                6 => return panel::<S, 6>(simd, sum, entries, x),
                7 => return panel::<S, 7>(simd, sum, entries, x),
                _ => panel::<S, PANEL>(simd, sum, entries, x),
            }
            (sum, entries) = (&mut sum[PANEL..], &entries[PANEL * x.len()..]);
        }
    }
}

#[inline(always)]
fn panel<S: Simd, const HEIGHT: usize>(simd: S, sum: &mut [S::f64s], entries: &[S::f64s], x: &[f64]) {
    let (sum, mut columns, mut x) = (&mut sum[..HEIGHT], &entries.as_chunks::<HEIGHT>().0[..x.len()], x);
    let mut even = [simd.splat_f64s(0.0); HEIGHT];
    even.copy_from_slice(sum);
    // A low panel takes two columns at a time, or each product would wait for the one before.
    if HEIGHT <= 4 && x.len() > 4 {
        let mut odd = [simd.splat_f64s(0.0); HEIGHT];
        let (pairs, x_pairs);
        ((pairs, columns), (x_pairs, x)) = (columns.as_chunks::<2>(), x.as_chunks::<2>());
        for (pair, x) in pairs.iter().zip(x_pairs) {
            for k in 0..HEIGHT {
                even[k] = simd.mul_add_e_f64s(pair[0][k], simd.splat_f64s(x[0]), even[k]);
                odd[k] = simd.mul_add_e_f64s(pair[1][k], simd.splat_f64s(x[1]), odd[k]);
            }
        }
        for k in 0..HEIGHT {
            even[k] = simd.add_f64s(even[k], odd[k]);
        }
    }
    for (column, &x) in columns.iter().zip(x) {
        for k in 0..HEIGHT {
            even[k] = simd.mul_add_e_f64s(column[k], simd.splat_f64s(x), even[k]);
        }
    }
    sum.copy_from_slice(&even);
}

#[inline(always)]
pub(super) fn dot<S: Simd>(simd: S, left: &[f64], right: &[f64]) -> f64 {
    let (left, right) = (S::as_simd_f64s(left).0, S::as_simd_f64s(&right[..left.len()]).0);
    let ((pairs, left), (other_pairs, right)) = (left.as_chunks::<2>(), right.as_chunks::<2>());
    let mut sums = [simd.splat_f64s(0.0); 2];
    for (pair, other) in pairs.iter().zip(other_pairs) {
        sums = [
            simd.mul_add_e_f64s(pair[0], other[0], sums[0]),
            simd.mul_add_e_f64s(pair[1], other[1], sums[1]),
        ];
    }
    if let ([left], [right]) = (left, right) {
        sums[0] = simd.mul_add_e_f64s(*left, *right, sums[0]);
    }
    simd.reduce_sum_f64s(simd.add_f64s(sums[0], sums[1]))
}

/// sum += factor · addend.
#[inline(always)]
pub(super) fn axpy<S: Simd>(simd: S, sum: &mut [f64], factor: f64, addend: &[f64]) {
    for (sum, &addend) in S::as_mut_simd_f64s(sum).0.iter_mut().zip(S::as_simd_f64s(addend).0) {
        *sum = simd.mul_add_e_f64s(simd.splat_f64s(factor), addend, *sum);
    }
}
