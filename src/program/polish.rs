//! Refining a rough Farkas vector until A'z = 0 holds to rounding, without leaving the dual cone.
//!
//! It takes Gauss-Newton steps on the square root of z: a semidefinite Z becomes (I + W/2) Z (I + W/2),
//! and zeros stay zeros. Nothing here is trusted, as the result is checked like any other.

use faer::Mat;

use super::{Cone, Program};
use crate::linalg::{dot, relative, svec};

const ROUNDS: usize = 3;
const GRADIENT_STEPS: usize = 200;

/// `z` is measured in `slack` units, in which its entries have the magnitudes `sizes`.
struct Polisher<'a> {
    program: &'a Program,
    /// The entries of A in those units, in the rows that can change.
    entries: Vec<(usize, usize, f64)>,
    z: Vec<f64>,
    sizes: Vec<f64>,
}

pub(super) fn polish(program: &Program, slack: &[f64], z: &[f64], sizes: &[f64]) -> Vec<f64> {
    let in_units = |values: &[f64]| values.iter().zip(slack).map(|(value, unit)| value * unit).collect();
    let entries = program
        .a_entries()
        .filter(|&(i, _, _)| sizes[i] > 0.0 || z[i] != 0.0)
        .map(|(i, j, a)| (i, j, a / slack[i]))
        .collect();
    let mut polisher = Polisher { program, entries, z: in_units(z), sizes: in_units(sizes) };
    for _ in 0..ROUNDS {
        let Some(multipliers) = polisher.multipliers() else { break };
        let w = polisher.product(&multipliers);
        let change = polisher.change(&w, true);
        polisher.z.iter_mut().zip(change).for_each(|(z, change)| *z += change);
    }
    polisher.z.iter().zip(slack).map(|(z, unit)| z / unit).collect()
}

impl Polisher<'_> {
    fn product(&self, y: &[f64]) -> Vec<f64> {
        let mut w = vec![0.0; self.z.len()];
        self.entries.iter().for_each(|&(i, j, a)| w[i] += a * y[j]);
        w
    }

    fn adjoint(&self, z: &[f64]) -> Vec<f64> {
        let mut r = vec![0.0; self.program.variables()];
        self.entries.iter().for_each(|&(i, j, a)| r[j] += a * z[i]);
        r
    }

    /// What the step w does to z, to first order or exactly.
    fn change(&self, w: &[f64], is_exact: bool) -> Vec<f64> {
        let mut change: Vec<f64> = w.iter().zip(&self.sizes).map(|(w, size)| w * size).collect();
        for (cone, rows) in self.program.cones() {
            let Cone::Semidefinite(side) = cone else { continue };
            let sizes = &self.sizes[rows.clone()];
            let (z, w) =
                (svec::to_matrix(side, &self.z[rows.clone()]), svec::to_matrix(side, &w[rows.clone()]));
            let w =
                Mat::from_fn(
                    side,
                    side,
                    |i, j| if sizes[svec::index(i, j)] > 0.0 { 0.5 * w[(i, j)] } else { 0.0 },
                );
            let half = &w * &z;
            let whole = &half + half.transpose() + if is_exact { &half * &w } else { Mat::zeros(side, side) };
            svec::positions(side)
                .zip(&mut change[rows])
                .for_each(|((i, j), change)| *change = svec::weight(i, j) * whole[(i, j)]);
        }
        change
    }

    /// The y whose step Ay cancels A'z to first order, by conjugate gradients, unless they gain too little to go on.
    fn multipliers(&self) -> Option<Vec<f64>> {
        let mut diagonal = vec![0.0; self.program.variables()];
        self.entries.iter().for_each(|&(i, j, a)| diagonal[j] += a * a * self.sizes[i]);
        let precondition = |r: &[f64]| -> Vec<f64> {
            r.iter().zip(&diagonal).map(|(&r, &d)| if d > 0.0 { r / d } else { 0.0 }).collect()
        };
        let mut residual: Vec<f64> = self.adjoint(&self.z).into_iter().map(|r| -r).collect();
        let (mut y, mut direction) = (vec![0.0; residual.len()], precondition(&residual));
        let mut size = dot(&residual, &direction);
        let (enough, useless) = (1e-10 * size, 0.1 * size);
        for _ in 0..GRADIENT_STEPS {
            let image = self.adjoint(&self.change(&self.product(&direction), false));
            let step = relative(size, dot(&direction, &image));
            if size <= enough.max(1e-30) || !step.is_finite() {
                break;
            }
            y.iter_mut().zip(&direction).for_each(|(y, d)| *y += step * d);
            residual.iter_mut().zip(image).for_each(|(r, image)| *r -= step * image);
            let steepest = precondition(&residual);
            let previous = std::mem::replace(&mut size, dot(&residual, &steepest));
            direction.iter_mut().zip(steepest).for_each(|(d, steepest)| *d = steepest + size / previous * *d);
        }
        (size <= useless).then_some(y)
    }
}
