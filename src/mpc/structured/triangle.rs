//! A Cholesky factor R'R that gains and loses a row at a time.

use pulp::Simd;

use super::kernels::{Aligned, axpy, dot, filled, lanes, whole};

/// A pivot below this share of its diagonal entry marks a dependent row.
const DEPENDENT: f64 = 1e-12;

#[derive(Debug)]
pub(super) struct Triangle {
    size: usize,
    stride: usize,
    /// The rows of R, with zeros up to and on the diagonal, so that whole registers can be read.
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

    /// v ← R'⁻¹v. The entries that pad its last register are overwritten.
    #[inline(always)]
    pub fn solve_forward<S: Simd>(&self, simd: S, v: &mut [f64]) {
        let (end, above) = (self.size.next_multiple_of(lanes::<S>()), &*self.above);
        for i in 0..self.size {
            let (entry, start) = (v[i] * self.reciprocals[i], (i + 1) / lanes::<S>() * lanes::<S>());
            axpy(simd, &mut v[start..end], -entry, &above[i * self.stride + start..]);
        }
        v.iter_mut().zip(&self.reciprocals[..self.size]).for_each(|(entry, reciprocal)| *entry *= reciprocal);
        v[self.size..end].iter_mut().for_each(|entry| *entry = 0.0);
    }

    /// v ← R⁻¹v, likewise.
    #[inline(always)]
    pub fn solve_backward<S: Simd>(&self, simd: S, v: &mut [f64]) {
        let (end, above) = (self.size.next_multiple_of(lanes::<S>()), &*self.above);
        v[self.size..end].iter_mut().for_each(|entry| *entry = 0.0);
        for i in (0..self.size).rev() {
            // The register that was just written is read as scalars, since a wide load would wait for the store.
            let (row, start) = (&above[i * self.stride..][..end], (i + 1).next_multiple_of(lanes::<S>()));
            let mut sum = v[i] - dot(simd, &v[start..end], &row[start..]);
            (i + 1..start).rev().for_each(|j| sum -= row[j] * v[j]);
            v[i] = sum * self.reciprocals[i];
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
