//! A Cholesky factor R'R that gains and loses a row at a time.

use pulp::Simd;

use super::kernels::{Aligned, dot, filled, lanes, whole};

/// A pivot below this share of its diagonal entry marks a dependent row.
const DEPENDENT: f64 = 1e-12;
/// The rows that a solve takes at once.
const BLOCK: usize = 4;

#[derive(Debug)]
pub(super) struct Triangle {
    size: usize,
    stride: usize,
    /// The rows of R, without its diagonal.
    above: Aligned,
    /// The reciprocals of its diagonal.
    reciprocals: Vec<f64>,
    spare: Vec<f64>,
}

impl Triangle {
    pub fn new(capacity: usize) -> Self {
        let stride = whole(capacity);
        Self {
            size: 0,
            stride,
            above: filled(capacity * stride, 0.0),
            reciprocals: vec![0.0; capacity],
            spare: vec![0.0; stride],
        }
    }

    pub fn clear(&mut self) {
        self.size = 0;
    }

    /// The rows of a block, and where the registers after it begin.
    #[inline(always)]
    fn block<S: Simd>(&self, first: usize, end: usize) -> ([&[f64]; BLOCK], usize) {
        let row = |k: usize| &self.above[(first + k) * self.stride..][..end];
        let next = first + BLOCK;
        (
            [row(0), row(1), row(2), row(3)],
            if lanes::<S>() <= BLOCK { next } else { next.next_multiple_of(lanes::<S>()) },
        )
    }

    /// v ← R'⁻¹v. The entries that pad its last register become 0.
    #[inline(always)]
    pub fn solve_forward<S: Simd>(&self, simd: S, v: &mut [f64]) {
        let (end, blocked) = (self.size.next_multiple_of(lanes::<S>()), self.size / BLOCK * BLOCK);
        for first in (0..blocked).step_by(BLOCK) {
            let (rows, start) = self.block::<S>(first, end);
            let (own, rest) = v[first..end].split_at_mut(start - first);
            for k in 0..BLOCK {
                own[k] *= self.reciprocals[first + k];
                for j in k + 1..own.len() {
                    own[j] -= own[k] * rows[k][first + j];
                }
            }
            let rest = S::as_mut_simd_f64s(rest).0;
            let tail = |k: usize| &S::as_simd_f64s(&rows[k][start..]).0[..rest.len()];
            let (tails, factors) =
                ([tail(0), tail(1), tail(2), tail(3)], [-own[0], -own[1], -own[2], -own[3]]);
            for (place, entry) in rest.iter_mut().enumerate() {
                for k in 0..BLOCK {
                    *entry = simd.mul_add_e_f64s(simd.splat_f64s(factors[k]), tails[k][place], *entry);
                }
            }
        }
        for i in blocked..self.size {
            v[i] *= self.reciprocals[i];
            (i + 1..self.size).for_each(|j| v[j] -= v[i] * self.above[i * self.stride + j]);
        }
        self.pad::<S>(v);
    }

    /// v ← R⁻¹v, likewise.
    #[inline(always)]
    pub fn solve_backward<S: Simd>(&self, simd: S, v: &mut [f64]) {
        let (end, blocked) = (self.size.next_multiple_of(lanes::<S>()), self.size / BLOCK * BLOCK);
        self.pad::<S>(v);
        for i in (blocked..self.size).rev() {
            (i + 1..self.size).for_each(|j| v[i] -= v[j] * self.above[i * self.stride + j]);
            v[i] *= self.reciprocals[i];
        }
        for block in (0..blocked / BLOCK).rev() {
            let (first, (rows, start)) = (BLOCK * block, self.block::<S>(BLOCK * block, end));
            let (own, rest) = v[first..end].split_at_mut(start - first);
            let (rest, mut sums) = (S::as_simd_f64s(rest).0, [simd.splat_f64s(0.0); BLOCK]);
            let tail = |k: usize| &S::as_simd_f64s(&rows[k][start..]).0[..rest.len()];
            let tails = [tail(0), tail(1), tail(2), tail(3)];
            // The entries that were found last are read last.
            for (place, entry) in rest.iter().enumerate().rev() {
                for k in 0..BLOCK {
                    sums[k] = simd.mul_add_e_f64s(tails[k][place], *entry, sums[k]);
                }
            }
            for k in (0..BLOCK).rev() {
                let mut sum = own[k] - simd.reduce_sum_f64s(sums[k]);
                for j in (k + 1..own.len()).rev() {
                    sum -= rows[k][first + j] * own[j];
                }
                own[k] = sum * self.reciprocals[first + k];
            }
        }
    }

    /// A loop of fixed length, since a call to fill a few entries would take longer than a small solve.
    #[inline(always)]
    fn pad<S: Simd>(&self, v: &mut [f64]) {
        let end = self.size.next_multiple_of(lanes::<S>());
        for place in (1..lanes::<S>()).filter(|place| self.size + place <= end) {
            v[end - place] = 0.0;
        }
    }

    /// Appends a column of the matrix, which is left as R'⁻¹ times it. Gives the new pivot, unless it is dependent.
    #[inline(always)]
    pub fn push<S: Simd>(&mut self, simd: S, column: &mut [f64], diagonal: f64) -> Option<f64> {
        self.solve_forward(simd, column);
        let square = diagonal - dot(simd, &column[..self.size.next_multiple_of(lanes::<S>())], column);
        if !(square > DEPENDENT * diagonal && self.size < self.reciprocals.len()) {
            return None;
        }
        let (size, pivot) = (self.size, square.sqrt());
        self.above
            .chunks_exact_mut(self.stride)
            .zip(&column[..size])
            .for_each(|(row, entry)| row[size] = *entry);
        self.reciprocals[size] = pivot.recip();
        self.size += 1;
        Some(pivot)
    }

    /// Removes a row and its column. `solved`, which is R'⁻¹ times some vector, stays so.
    #[inline(always)]
    pub fn remove(&mut self, place: usize, solved: &mut [f64]) {
        let (size, stride, above) = (self.size, self.stride, &mut *self.above);
        let (spare, mut loose) = (&mut self.spare[..size], solved[place]);
        spare[place..].copy_from_slice(&above[place * stride..][place..size]);
        above.chunks_exact_mut(stride).take(place).for_each(|row| row.copy_within(place + 1..size, place));
        for i in place + 1..size {
            let diagonal = self.reciprocals[i].recip();
            let reciprocal = (diagonal * diagonal + spare[i] * spare[i]).sqrt().recip();
            let (cosine, sine) = (diagonal * reciprocal, spare[i] * reciprocal);
            let (upper, lower) = above[(i - 1) * stride..].split_at_mut(stride);
            for ((new, old), spare) in upper[i..].iter_mut().zip(&lower[i + 1..size]).zip(&mut spare[i + 1..])
            {
                (*new, *spare) = (cosine * old + sine * *spare, cosine * *spare - sine * old);
            }
            (solved[i - 1], loose) = (cosine * solved[i] + sine * loose, cosine * loose - sine * solved[i]);
            self.reciprocals[i - 1] = reciprocal;
        }
        self.size -= 1;
    }
}
