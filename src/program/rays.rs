//! The check of certificates: a Farkas vector for infeasibility, a direction for unboundedness.
//!
//! Every equation of a certificate must hold against its own terms, with no floor. That is what
//! tells "x ≥ 1e8 has no solution" from a real conflict. Solvers leave noise where a certificate
//! should be zero, so small entries are cleared first, the boldest clearing that still passes.

use super::check::Sums;
use super::polish::polish;
use super::{Certificate, Check, Cone};
use crate::linalg::{abs_dot, dot, largest, relative};

/// A certificate is exact for data that differ from the user's by this share at most.
const RESIDUAL: f64 = 1e-10;
/// The margin must beat the residual, or rounding, by this factor.
const SAFETY: f64 = 1e3;
/// A Farkas vector that misses by less than this is refined and tried again.
const WORTH_POLISHING: f64 = 1e-2;
/// Shares of the largest entry, in units, below which entries are tried as noise.
const NOISE: [f64; 9] = [0.5, 0.1, 1e-2, 1e-4, 1e-6, 1e-8, 1e-10, 1e-13, 0.0];

fn verdict(residual: f64, margin: f64) -> Option<Certificate> {
    let sound = residual <= RESIDUAL && margin > SAFETY * residual.max(f64::EPSILON);
    sound.then_some(Certificate::Ray { residual, margin })
}

/// `vector` scaled to a largest entry of 1 in `units`, with the entries below `noise` set to zero.
fn cleared(vector: &[f64], units: &[f64], noise: f64) -> Vec<f64> {
    let peak = largest(vector.iter().zip(units).map(|(value, unit)| value / unit));
    let clear =
        |(value, unit): (&f64, &f64)| if value.abs() > noise * peak * unit { value / peak } else { 0.0 };
    vector.iter().zip(units).map(clear).collect()
}

impl Check<'_> {
    /// A cleaned z with A'z = 0, b'z < 0 and z in the dual cone, if `z` is close to one.
    pub fn infeasibility(&self, z: &[f64]) -> Option<(Vec<f64>, Certificate)> {
        let program = self.program;
        let b: Vec<f64> = program.b().map(|b| if b.is_finite() { b } else { 0.0 }).collect();
        if dot(&b, z) >= 0.0 {
            return None;
        }
        let units: Vec<f64> = self.units().slack.iter().map(|unit| unit.recip()).collect();
        let whole = cleared(z, &units, 0.0);
        let measure = |mut z: Vec<f64>| {
            self.enter_dual_cone(&mut z);
            let sizes = self.dual_sizes(&z);
            let mut sums = Sums::zeros(program.variables());
            program.a_entries().for_each(|(i, j, a)| {
                sums.value[j] += a * z[i];
                sums.terms[j] += a.abs() * sizes[i];
            });
            (sums.worst(), relative(-dot(&b, &z), abs_dot(&b, &z)), z)
        };
        let mut close_misses = Vec::new();
        for noise in NOISE {
            let kept = self.dual_sizes(&cleared(z, &units, noise));
            let (residual, margin, z) =
                measure(whole.iter().zip(kept).map(|(&z, size)| if size > 0.0 { z } else { 0.0 }).collect());
            if let Some(certificate) = verdict(residual, margin) {
                return Some((z, certificate));
            }
            if residual < WORTH_POLISHING && margin > 0.0 && close_misses.last() != Some(&z) {
                close_misses.push(z);
            }
        }
        close_misses.into_iter().find_map(|z| {
            let (residual, margin, z) =
                measure(polish(program, &self.units().slack, &z, &self.dual_sizes(&z)));
            verdict(residual, margin).map(|certificate| (z, certificate))
        })
    }

    /// A cleaned x with Px = 0, −Ax in the cone and q'x < 0, if `x` is close to one.
    /// The program is unbounded if it is also feasible.
    pub fn unboundedness(&self, x: &[f64]) -> Option<(Vec<f64>, Certificate)> {
        let program = self.program;
        if dot(&program.q, x) >= 0.0 {
            return None;
        }
        NOISE.into_iter().find_map(|noise| {
            let x = cleared(x, &self.units().variable, noise);
            let mut curvature = Sums::zeros(x.len());
            program.p_entries().for_each(|(i, j, p)| curvature.add(i, p * x[j]));
            let mut s = Sums::zeros(program.rows());
            program.a_entries().for_each(|(i, j, a)| s.add(i, -a * x[j]));
            let absent = s.value.iter_mut().zip(program.b()).filter(|(_, b)| b.is_infinite());
            absent.for_each(|(s, _)| *s = 0.0);
            let shortfalls = program.cones().map(|(cone, rows)| {
                cone.point_inward(&mut s.terms[rows.clone()]);
                cone.shortfall(&s.value[rows.clone()], &s.terms[rows])
            });
            let residual = largest(shortfalls.chain([curvature.worst()]));
            let margin = relative(-dot(&program.q, &x), abs_dot(&program.q, &x));
            verdict(residual, margin).map(|certificate| (x, certificate))
        })
    }

    /// The size of each entry of z. Within a cone, the leading entries set the size of the others.
    fn dual_sizes(&self, z: &[f64]) -> Vec<f64> {
        let mut sizes: Vec<f64> = z.iter().map(|z| z.abs()).collect();
        // An exponential cone's entries differ by many orders of magnitude, and each one counts.
        let tied = self.program.cones().filter(|(cone, _)| *cone != Cone::Exponential);
        tied.for_each(|(cone, rows)| cone.tie(&mut sizes[rows]));
        sizes
    }
}
