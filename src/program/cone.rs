//! The cones, and how far a vector is from lying in one.

use std::fmt;

use faer::Mat;

use crate::linalg::{cholesky_in_place, dot, largest, norm, relative, svec, symmetric_eigen};

/// A closed convex cone.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cone {
    /// s = 0.
    Zero,
    /// s ≥ 0.
    Nonnegative,
    /// s₀ ≥ ‖s₁, s₂, …‖, with this many entries in all.
    SecondOrder(usize),
    /// 2·s₀·s₁ ≥ ‖s₂, s₃, …‖² and s₀, s₁ ≥ 0, with this many entries in all.
    RotatedSecondOrder(usize),
    /// The positive semidefinite matrices of this side, laid out as in [`svec`].
    Semidefinite(usize),
    /// s₁·exp(s₀/s₁) ≤ s₂ and s₁ > 0, with its closure.
    Exponential,
    /// s₀^α · s₁^(1−α) ≥ |s₂| and s₀, s₁ ≥ 0, for this α in (0, 1).
    Power(f64),
}

impl Cone {
    /// The cone with its number of rows, for [`Program::stacked`](super::Program::stacked). `count` is that of a polyhedral one.
    pub fn with_rows(self, count: usize) -> (Self, usize) {
        (self, if self.is_polyhedral() { count } else { self.size() })
    }

    /// The number of rows that one copy of the cone takes.
    pub fn size(self) -> usize {
        match self {
            Self::Zero | Self::Nonnegative => 1,
            Self::SecondOrder(size) | Self::RotatedSecondOrder(size) => size,
            Self::Semidefinite(side) => svec::length(side),
            Self::Exponential | Self::Power(_) => 3,
        }
    }

    /// Whether the cone is a plain equality or inequality.
    pub fn is_polyhedral(self) -> bool {
        matches!(self, Self::Zero | Self::Nonnegative)
    }

    pub(crate) fn is_well_formed(self) -> bool {
        match self {
            Self::RotatedSecondOrder(size) => size >= 2,
            Self::Power(alpha) => 0.0 < alpha && alpha < 1.0,
            _ => self.size() > 0,
        }
    }

    /// Turns the sizes of a vector's entries into a direction of that size that points into the cone.
    pub(crate) fn point_inward(self, sizes: &mut [f64]) {
        match self {
            Self::Zero | Self::Nonnegative => {}
            Self::SecondOrder(_) => {
                sizes[0] = largest(sizes.iter().copied());
                sizes[1..].fill(0.0);
            }
            Self::RotatedSecondOrder(_) | Self::Power(_) => sizes[2..].fill(0.0),
            Self::Semidefinite(side) => {
                let off_diagonal = svec::positions(side).zip(sizes).filter(|((i, j), _)| i != j);
                off_diagonal.for_each(|(_, size)| *size = 0.0);
            }
            Self::Exponential => {
                sizes[0] = -sizes[0];
                sizes[1] = sizes[1].min(sizes[2]);
            }
        }
    }

    /// The least t ≥ 0 that puts s + t·inward in the cone; for an equality, |s| / inward.
    pub(super) fn shortfall(self, s: &[f64], inward: &[f64]) -> f64 {
        let moved = |k: usize, t: f64| s[k] + t * inward[k];
        match self {
            Self::Zero => relative(s[0].abs(), inward[0]),
            Self::Nonnegative => relative((-s[0]).max(0.0), inward[0]),
            Self::SecondOrder(_) => relative((norm(&s[1..]) - s[0]).max(0.0), inward[0]),
            Self::RotatedSecondOrder(_) => {
                let tail = norm(&s[2..]);
                least_step(|t| 2f64.sqrt() * moved(0, t).sqrt() * moved(1, t).sqrt() >= tail)
            }
            Self::Semidefinite(side) => semidefinite_shortfall(side, s, inward),
            Self::Exponential => least_step(|t| match (moved(0, t), moved(1, t), moved(2, t)) {
                (x, y, z) if y > 0.0 => z > 0.0 && x <= y * (z / y).ln(),
                (x, y, z) => y == 0.0 && x <= 0.0 && z >= 0.0,
            }),
            Self::Power(alpha) => {
                least_step(|t| moved(0, t).powf(alpha) * moved(1, t).powf(1.0 - alpha) >= s[2].abs())
            }
        }
    }

    /// Moves z into the dual cone, and leaves it alone if it is there.
    pub(super) fn enter_dual(self, z: &mut [f64]) {
        match self {
            Self::Zero => {}
            Self::Nonnegative => z[0] = z[0].max(0.0),
            Self::SecondOrder(_) => z[0] = z[0].max(norm(&z[1..])),
            Self::RotatedSecondOrder(_) => {
                let (small, large) = if z[0] < z[1] { (0, 1) } else { (1, 0) };
                let half_square = 0.5 * dot(&z[2..], &z[2..]);
                z[large] = z[large].max(half_square.sqrt());
                z[small] = z[small].max(relative(half_square, z[large]));
            }
            Self::Semidefinite(side) => {
                let floor = f64::EPSILON * largest(z.iter().copied());
                let lifted = |value: &f64| if *value == 0.0 { 0.0 } else { value.abs().max(floor) };
                let mut inward: Vec<f64> = z.iter().map(lifted).collect();
                self.point_inward(&mut inward);
                let step = semidefinite_shortfall(side, z, &inward);
                z.iter_mut().zip(inward).for_each(|(z, inward)| *z += step * inward);
            }
            Self::Exponential if z[0] < 0.0 => z[2] = z[2].max(-z[0] * (z[1] / z[0] - 1.0).exp()),
            Self::Exponential => z.copy_from_slice(&[0.0, z[1].max(0.0), z[2].max(0.0)]),
            Self::Power(alpha) => {
                let (u, v) = (z[0].max(0.0), z[1].max(0.0));
                let bound = (u / alpha).powf(alpha) * (v / (1.0 - alpha)).powf(1.0 - alpha);
                z.copy_from_slice(&[u, v, z[2].min(bound).max(-bound)]);
            }
        }
    }

    /// Ties the sizes of a vector's entries together, so that scaling by them maps the cone onto itself.
    pub(crate) fn tie(self, sizes: &mut [f64]) {
        match self {
            Self::Zero | Self::Nonnegative => {}
            Self::SecondOrder(_) | Self::Exponential => sizes.fill(largest(sizes.iter().copied())),
            Self::RotatedSecondOrder(_) => {
                let mean = (sizes[0] * sizes[1]).sqrt();
                sizes[2..].fill(mean);
            }
            Self::Semidefinite(side) => {
                for (i, j) in svec::positions(side).filter(|(i, j)| i != j) {
                    let mean = (sizes[svec::index(i, i)] * sizes[svec::index(j, j)]).sqrt();
                    sizes[svec::index(i, j)] = mean;
                }
            }
            Self::Power(alpha) => sizes[2] = sizes[0].powf(alpha) * sizes[1].powf(1.0 - alpha),
        }
    }
}

impl fmt::Display for Cone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Zero => "zero",
            Self::Nonnegative => "nonnegative",
            Self::SecondOrder(_) | Self::RotatedSecondOrder(_) => "second-order",
            Self::Semidefinite(_) => "semidefinite",
            Self::Exponential => "exponential",
            Self::Power(_) => "power",
        })
    }
}

/// The least step at which `is_inside` holds, to 2%, by bisection on its logarithm.
fn least_step(is_inside: impl Fn(f64) -> bool) -> f64 {
    let (mut outside, mut inside) = (1e-18_f64, 1e6_f64);
    if is_inside(0.0) {
        return 0.0;
    }
    if !is_inside(inside) {
        return f64::INFINITY;
    }
    while inside > 1.02 * outside {
        let middle = (outside * inside).sqrt();
        *(if is_inside(middle) { &mut inside } else { &mut outside }) = middle;
    }
    inside
}

/// Minus the least eigenvalue of S, scaled on both sides so that `inward` becomes the identity.
fn semidefinite_shortfall(side: usize, s: &[f64], inward: &[f64]) -> f64 {
    let root: Vec<f64> = (0..side).map(|i| inward[svec::index(i, i)].sqrt()).collect();
    let entry = |i, j| relative(s[svec::index(i, j)], svec::weight(i, j) * root[i] * root[j]);
    let scaled = Mat::from_fn(side, side, entry);
    if !scaled.is_all_finite() {
        return f64::INFINITY;
    }
    if cholesky_in_place(scaled.clone().as_mut()).is_ok() {
        return 0.0;
    }
    symmetric_eigen(scaled.as_ref(), None).map_or(f64::INFINITY, |values| (-values[0]).max(0.0))
}
