//! Many small problems at once, one in each lane of the processor's registers. Nothing here fuses a product with a sum,
//! so every machine gets the same bits.

use std::array::from_fn;

use faer::MatRef;
use pulp::Arch;

/// Runs a closure, which must be `#[inline(always)]`, on the widest instructions.
#[inline(always)]
pub(crate) fn widest<T>(work: impl FnOnce() -> T) -> T {
    Arch::new().dispatch(work)
}

/// sum + left·right.
#[inline(always)]
pub(crate) fn plus<const L: usize>(mut sum: [f64; L], left: [f64; L], right: [f64; L]) -> [f64; L] {
    for lane in 0..L {
        sum[lane] += left[lane] * right[lane];
    }
    sum
}

#[inline(always)]
pub(crate) fn dot<const L: usize>(left: &[[f64; L]], right: &[[f64; L]]) -> [f64; L] {
    let mut sum = [0.0; L];
    for (left, right) in left.iter().zip(right) {
        sum = plus(sum, *left, *right);
    }
    sum
}

/// A matrix that all lanes share, as the entries of each row that are not 0.
#[derive(Clone, Debug)]
pub(crate) struct Shared(Vec<Vec<(usize, f64)>>);

impl Shared {
    pub fn new(matrix: MatRef<'_, f64>) -> Self {
        Self(
            matrix
                .row_iter()
                .map(|row| row.iter().copied().enumerate().filter(|entry| entry.1 != 0.0).collect())
                .collect(),
        )
    }

    /// sum + one row's product with x.
    #[inline(always)]
    pub fn plus_row<const L: usize>(&self, mut sum: [f64; L], row: usize, x: &[[f64; L]]) -> [f64; L] {
        for &(column, entry) in &self.0[row] {
            sum = plus(sum, [entry; L], x[column]);
        }
        sum
    }
}

/// Overwrites the lower triangle of a matrix, stored by rows, with its Cholesky factor, whose diagonal is inverted.
/// A lane that is not definite gets NaN or infinity.
#[inline(always)]
pub(crate) fn factor<const L: usize>(matrix: &mut [[f64; L]], side: usize) {
    for i in 0..side {
        for j in 0..=i {
            let left = plus(
                matrix[i * side + j],
                [-1.0; L],
                dot(&matrix[i * side..][..j], &matrix[j * side..][..j]),
            );
            matrix[i * side + j] = if i == j {
                from_fn(|lane| left[lane].sqrt().recip())
            } else {
                plus([0.0; L], left, matrix[j * side + j])
            };
        }
    }
}

/// Solves with such a factor, in place.
#[inline(always)]
pub(crate) fn solve<const L: usize>(factor: &[[f64; L]], x: &mut [[f64; L]]) {
    let side = x.len();
    for i in 0..side {
        x[i] = plus([0.0; L], plus(x[i], [-1.0; L], dot(&x[..i], &factor[i * side..])), factor[i * side + i]);
    }
    for i in (0..side).rev() {
        x[i] = plus([0.0; L], x[i], factor[i * side + i]);
        let against = plus([0.0; L], [-1.0; L], x[i]);
        for j in 0..i {
            x[j] = plus(x[j], against, factor[i * side + j]);
        }
    }
}

/// The spectral norm of the matrix with these rows, as a root of the trace of a high power. Tied singular values make
/// it too large, by at most 0.14% for each doubling of their number. `scratch` holds two squares of the rows' count.
#[inline(always)]
pub(crate) fn spectral_norm<'a, const L: usize>(
    side: usize,
    row: impl Fn(usize) -> &'a [[f64; L]],
    scratch: &mut [[f64; L]],
) -> [f64; L] {
    const SQUARINGS: usize = 8;
    let ((mut power, mut next), mut traces) =
        (scratch[..2 * side * side].split_at_mut(side * side), [[0.0; L]; SQUARINGS + 1]);
    for (round, trace) in traces.iter_mut().enumerate() {
        for i in 0..side {
            for j in 0..=i {
                let entry = if round == 0 {
                    dot(row(i), row(j))
                } else {
                    dot(&power[i * side..][..side], &power[j * side..])
                };
                (next[i * side + j], next[j * side + i]) = (entry, entry);
            }
            *trace = plus(*trace, [1.0; L], next[i * side + i]);
        }
        let scale: [f64; L] = from_fn(|lane| (trace[lane] + f64::MIN_POSITIVE).recip());
        for entry in next.iter_mut() {
            *entry = plus([0.0; L], *entry, scale);
        }
        std::mem::swap(&mut power, &mut next);
    }
    let mut norm = [1.0; L];
    for trace in traces.into_iter().rev() {
        norm = from_fn(|lane| (trace[lane] * norm[lane]).sqrt());
    }
    norm
}
