//! Vector kernels, on the processor's widest instructions.

use faer::{ColRef, Mat};
use pulp::{Arch, Simd, WithSimd};

/// Shorter vectors do not repay the choice of instructions.
const SHORT: usize = 12;

struct Dot<'a>(&'a [f64], &'a [f64]);

impl WithSimd for Dot<'_> {
    type Output = f64;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> f64 {
        let ((left, left_rest), (right, right_rest)) = (S::as_simd_f64s(self.0), S::as_simd_f64s(self.1));
        let ((left_fours, left), (right_fours, right)) = (left.as_chunks::<4>(), right.as_chunks::<4>());
        let mut sums = [simd.splat_f64s(0.0); 4];
        for (left, right) in left_fours.iter().zip(right_fours) {
            for k in 0..4 {
                sums[k] = simd.mul_add_e_f64s(left[k], right[k], sums[k]);
            }
        }
        for (&left, &right) in left.iter().zip(right) {
            sums[0] = simd.mul_add_e_f64s(left, right, sums[0]);
        }
        let sum = simd.add_f64s(simd.add_f64s(sums[0], sums[1]), simd.add_f64s(sums[2], sums[3]));
        simd.reduce_sum_f64s(sum) + super::dot(left_rest, right_rest)
    }
}

/// The dot product of two vectors of one length. Its last bits may differ between processors.
#[inline]
pub(crate) fn fast_dot(left: &[f64], right: &[f64]) -> f64 {
    if left.len() < SHORT { super::dot(left, right) } else { Arch::new().dispatch(Dot(left, right)) }
}

/// sum += factor · addend.
#[inline]
pub(crate) fn add_scaled(sum: &mut [f64], factor: f64, addend: &[f64]) {
    Arch::new().dispatch(
        #[inline(always)]
        || sum.iter_mut().zip(addend).for_each(|(sum, addend)| *sum += factor * addend),
    );
}

/// y ← y + scale·Mx.
#[inline]
pub(crate) fn add_product(y: &mut [f64], scale: f64, matrix: &Mat<f64>, x: &[f64]) {
    x.iter().enumerate().for_each(|(j, x)| add_scaled(y, scale * x, matrix.col_as_slice(j)));
}

/// x'Wx.
pub(crate) fn form(weight: &Mat<f64>, x: &[f64]) -> f64 {
    ColRef::from_slice(x).transpose() * (weight * ColRef::from_slice(x))
}
