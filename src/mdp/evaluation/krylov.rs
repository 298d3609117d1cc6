//! BiCGSTAB on the fixed point of the Gauss-Seidel sweeps, for chains on which they alone are slow.
//!
//! Where runs never end, a constant is nearly a fixed point, and single precision cannot find its multiple.
//! So the system gets one more unknown, a level κ that is taken off the right-hand side: (I − γP)x = r − κ1.

use std::array;

use super::lanes::{LANES, Lanes, vectorised};
use super::sliced::Sliced;

pub(super) struct Krylov {
    shadow: Vec<Lanes>,
    residual: Vec<Lanes>,
    direction: Vec<Lanes>,
    direction_image: Vec<Lanes>,
    residual_image: Vec<Lanes>,
    step: Vec<Lanes>,
    /// What a sweep makes of a right-hand side of ones.
    pub ones: Vec<Lanes>,
}

impl Krylov {
    pub fn new(slices: usize) -> Self {
        // Any fixed vector that is unrelated to the problem will do.
        let scrambled =
            |place: usize| 1.0 + ((place as u32).wrapping_mul(2_654_435_761) >> 16) as f32 / 65_536.0;
        let shadow =
            (0..slices).map(|slice| array::from_fn(|lane| scrambled(slice * LANES + lane))).collect();
        let [residual, direction, direction_image, residual_image, step, ones] =
            array::from_fn(|_| vec![[0.0; LANES]; slices]);
        Self { shadow, residual, direction, direction_image, residual_image, step, ones }
    }

    /// Improves x until a sweep would change it by less than `target`, and tells whether it got there, and κ.
    /// It goes on while `may_continue(sweeps so far)`, and leaves the best x that it saw.
    pub fn solve(
        &mut self,
        matrix: &Sliced,
        right: &[Lanes],
        x: &mut [Lanes],
        has_level: bool,
        target: f32,
        may_continue: impl Fn(usize) -> bool,
    ) -> (bool, f64) {
        let Self { shadow, residual, direction, direction_image, residual_image, step, ones } = self;
        // A change in x along `ones` stands for one in κ too.
        let weight = if has_level { dot(ones, ones).recip() } else { 0.0 };
        let level = |x: &[Lanes]| if has_level { weight * dot(ones, x) } else { 0.0 };
        let first_level = level(x);
        let apply = |source: &[Lanes], image: &mut [Lanes]| {
            image.copy_from_slice(source);
            matrix.gauss_seidel(None, image);
            combine(image, -1.0, 1.0, source);
            if has_level {
                combine(image, 1.0, level(source), ones);
            }
        };
        residual.copy_from_slice(x);
        matrix.gauss_seidel(Some(right), residual);
        let mut best = combine(residual, 1.0, -1.0, x);
        direction.copy_from_slice(residual);
        step.copy_from_slice(x);
        let (mut rho, mut sweeps) = (dot(shadow, residual), 1);
        while best > target && may_continue(sweeps) {
            apply(direction, direction_image);
            let alpha = rho / dot(shadow, direction_image);
            combine(step, 1.0, alpha, direction);
            let mut size = combine(residual, 1.0, -alpha, direction_image);
            sweeps += 1;
            if size > target {
                apply(residual, residual_image);
                let omega = dot(residual_image, residual) / dot(residual_image, residual_image);
                combine(step, 1.0, omega, residual);
                size = combine(residual, 1.0, -omega, residual_image);
                let previous = std::mem::replace(&mut rho, dot(shadow, residual));
                combine(direction, 1.0, -omega, direction_image);
                combine(direction, rho / previous * alpha / omega, 1.0, residual);
                sweeps += 1;
            }
            if !(rho.is_finite() && alpha.is_normal()) {
                break;
            }
            if size < best {
                best = size;
                x.copy_from_slice(step);
            }
        }
        (best <= target, level(x) - first_level)
    }
}

vectorised! {
    /// y ← a·y + b·x. Returns the largest magnitude in y.
    fn combine<'a>(zero, y: &'a mut [Lanes], a: f64, b: f64, x: &'a [Lanes]) -> f32 {
        let (a, b, mut peak) = ([a as f32; LANES], [b as f32; LANES], zero);
        for (y, x) in y.iter_mut().zip(x) {
            *y = zero.plus_product(a, *y).plus_product(b, *x).lanes;
            peak = peak.max_magnitude(*y);
        }
        peak.largest()
    }

    /// Short single-precision sums, added up in double precision.
    fn dot<'a>(zero, x: &'a [Lanes], y: &'a [Lanes]) -> f64 {
        let mut total = 0.0;
        for (x, y) in x.chunks(64).zip(y.chunks(64)) {
            let mut sum = zero;
            for (x, y) in x.iter().zip(y) {
                sum = sum.plus_product(*x, *y);
            }
            total += f64::from(sum.lanes.iter().sum::<f32>());
        }
        total
    }
}
