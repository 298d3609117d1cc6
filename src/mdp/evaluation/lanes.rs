//! A fixed number of single-precision lanes, on whichever vector instructions the processor has.
//!
//! The lane count is fixed and nothing is fused, so every processor computes the same bits.

use pulp::Simd;

pub(super) const LANES: usize = 8;
pub(super) type Lanes = [f32; LANES];

#[derive(Clone, Copy)]
pub(super) struct Vector<S> {
    simd: S,
    pub lanes: Lanes,
}

impl<S: Simd> Vector<S> {
    #[inline(always)]
    pub fn zero(simd: S) -> Self {
        Self { simd, lanes: [0.0; LANES] }
    }

    #[inline(always)]
    pub fn with(self, lanes: Lanes) -> Self {
        Self { lanes, ..self }
    }

    #[inline(always)]
    fn zip(mut self, other: Lanes, operation: impl Fn(S, S::f32s, S::f32s) -> S::f32s) -> Self {
        const { assert!(LANES.is_multiple_of(S::F32_LANES)) };
        let (own, other) = (S::as_mut_simd_f32s(&mut self.lanes).0, S::as_simd_f32s(&other).0);
        for (own, &other) in own.iter_mut().zip(other) {
            *own = operation(self.simd, *own, other);
        }
        self
    }

    #[inline(always)]
    pub fn plus(self, other: Lanes) -> Self {
        self.zip(other, S::add_f32s)
    }

    #[inline(always)]
    pub fn minus(self, other: Lanes) -> Self {
        self.zip(other, S::sub_f32s)
    }

    #[inline(always)]
    pub fn plus_product(self, left: Lanes, right: Lanes) -> Self {
        self.plus(self.with(left).zip(right, S::mul_f32s).lanes)
    }

    #[inline(always)]
    pub fn min(self, other: Lanes) -> Self {
        self.zip(other, S::min_f32s)
    }

    #[inline(always)]
    pub fn max(self, other: Lanes) -> Self {
        self.zip(other, S::max_f32s)
    }

    #[inline(always)]
    pub fn max_magnitude(self, other: Lanes) -> Self {
        self.zip(
            other,
            #[inline(always)]
            |simd, own, other| simd.max_f32s(own, simd.abs_f32s(other)),
        )
    }

    pub fn largest(self) -> f32 {
        self.lanes.into_iter().fold(0.0, f32::max)
    }
}

/// Defines functions that are compiled for each instruction set and chosen at run time.
/// The first parameter names a [`Vector`] of zeros, and callers leave it out.
macro_rules! vectorised {
    ($($(#[$doc:meta])* fn $name:ident<$life:lifetime>($zero:ident, $($argument:ident: $kind:ty),*) -> $output:ty $body:block)*) => {$(
        $(#[$doc])*
        fn $name<$life>($($argument: $kind),*) -> $output {
            struct Call<$life>($($kind),*);
            impl<$life> pulp::WithSimd for Call<$life> {
                type Output = $output;
                #[inline(always)]
                fn with_simd<S: pulp::Simd>(self, simd: S) -> $output {
                    let (Self($($argument),*), $zero) = (self, super::lanes::Vector::zero(simd));
                    $body
                }
            }
            pulp::Arch::new().dispatch(Call($($argument),*))
        }
    )*};
}

pub(super) use vectorised;
