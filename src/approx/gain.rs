//! The gain of a step θ ← θ + Gζ𝓔, for an eligibility ζ and an error 𝓔 that is affine in θ.

use faer::{Col, Mat};

use super::StepSize;
use crate::linalg::add_scaled;

/// The most weights under a matrix gain, which takes their square in memory and in the time of a step.
pub const MATRIX_GAIN_LIMIT: usize = 5_000;

/// G.
#[derive(Clone, Debug)]
pub struct Gain(Kind);

#[derive(Clone, Debug)]
enum Kind {
    Scalar(StepSize),
    /// Each weight's visits so far.
    Visits(StepSize, Vec<f64>),
    /// −A⁻¹ is `scale` times the matrix, where A is the sum of ζ∇𝓔' with the latest at weight 1.
    Matrix {
        inverse: Mat<f64>,
        scale: f64,
        power: f64,
    },
}

impl Gain {
    /// αₙ.
    pub fn scalar(step: StepSize) -> Self {
        Self(Kind::Scalar(step))
    }

    /// Watkins's: each of `size` weights has a clock of its own, and no step overshoots its sample.
    pub fn by_visits(step: StepSize, size: usize) -> Self {
        Self(Kind::Visits(step, vec![0.0; size]))
    }

    /// −Â⁻¹/n^power, where Â follows ζ∇𝓔' from −ridge·I by steps of 1/n^power. With the power 1 and a fixed policy, θ is
    /// LSTD's at every step. A lower one forgets old policies, as Zap Q-learning does.
    pub fn matrix(ridge: f64, power: f64, size: usize) -> Self {
        Self(Kind::Matrix { inverse: ridge.recip() * Mat::<f64>::identity(size, size), scale: 1.0, power })
    }

    /// Takes the step with this number. The vectors are places with their entries: ζ, the features that were visited, and ∇𝓔.
    pub fn apply(
        &mut self,
        number: usize,
        theta: &mut [f64],
        [zeta, visited, slope]: [&[(usize, f64)]; 3],
        error: f64,
    ) {
        match &mut self.0 {
            Kind::Scalar(step) => {
                let factor = step.at(number) * error;
                zeta.iter().for_each(|&(k, entry)| theta[k] += factor * entry);
            }
            Kind::Visits(step, visits) => {
                let reach: f64 =
                    visited.iter().map(|&(k, entry)| step.after(visits[k]) * entry * entry).sum();
                zeta.iter().for_each(|&(k, entry)| {
                    theta[k] += step.after(visits[k]) * entry * error / reach.max(1.0)
                });
                visited.iter().for_each(|&(k, entry)| visits[k] += entry * entry);
            }
            Kind::Matrix { inverse, scale, power } => {
                let (count, size) = ((number + 2) as f64, theta.len());
                *scale *= (count - 1.0).powf(*power) / (count.powf(*power) - 1.0);
                let mut column = vec![0.0; size];
                zeta.iter()
                    .for_each(|&(k, entry)| add_scaled(&mut column, *scale * entry, inverse.col_as_slice(k)));
                let row = Col::from_fn(size, |j| {
                    slope.iter().map(|&(k, entry)| entry * inverse[(k, j)]).sum::<f64>()
                });
                // Sherman and Morrison's formula.
                let factor = (1.0 - slope.iter().map(|&(k, entry)| entry * column[k]).sum::<f64>()).recip();
                (0..size)
                    .filter(|&j| row[j] != 0.0)
                    .for_each(|j| add_scaled(inverse.col_as_slice_mut(j), factor * row[j], &column));
                add_scaled(theta, factor * error, &column);
            }
        }
    }
}
