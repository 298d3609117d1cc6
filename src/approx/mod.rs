//! Stochastic approximation: the one loop θ ← θ + αₙGₙfₙ(θ) of every method that learns step by step.
//!
//! ```
//! use bellcone::approx::{Loop, Observation, StepSize};
//!
//! // The root of 2 − θ, seen through noise that alternates.
//! let (plan, step) = (Loop { name: "mean", steps: 4000, stride: 1, averaging: true, plausible: 10.0 }, StepSize::decaying(0.5, 10.0, 0.6));
//! let update = |steps: std::ops::Range<usize>, theta: &mut [f64]| {
//!     theta[0] += step.at(steps.start) * (2.0 - theta[0] + if steps.start % 2 == 0 { 1.0 } else { -1.0 });
//!     Ok::<(), ()>(())
//! };
//! let run = plan.run(vec![0.0], &Default::default(), update, |theta| Observation { size: theta[0].abs(), mean: theta[0], error: 0.0 })?;
//! assert!((run.theta[0] - 2.0).abs() < 1e-4);
//! # Ok::<(), ()>(())
//! ```

mod adam;
mod gain;
mod proximal;

pub use adam::Adam;
pub use gain::{Gain, MATRIX_GAIN_LIMIT};
pub use proximal::ProximalStep;

use std::ops::Range;

use crate::linalg::add_scaled;
use crate::program::Status;
use crate::progress::{Monitor, Progress};

/// How often a run is observed.
const OBSERVATIONS: usize = 100;
/// A run has diverged if it ends this many times above its start and above anything plausible.
const DIVERGED: f64 = 100.0;
/// At this many times, it is given up.
const HOPELESS: f64 = 1e12;

/// αₙ = first/(1 + n/delay)^power.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct StepSize {
    first: f64,
    delay: f64,
    power: f64,
}

impl StepSize {
    /// The same at every step.
    pub fn constant(size: f64) -> Self {
        Self::decaying(size, 1.0, 0.0)
    }

    /// Nearly constant for `delay` steps, and then falling with this power.
    pub fn decaying(first: f64, delay: f64, power: f64) -> Self {
        Self { first, delay, power }
    }

    /// αₙ.
    pub fn at(self, step: usize) -> f64 {
        self.after(step as f64)
    }

    fn after(self, steps: f64) -> f64 {
        self.first * (1.0 + steps / self.delay).powf(-self.power)
    }
}

/// How θ stands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Observation {
    /// The largest magnitude of the function that θ stands for.
    pub size: f64,
    /// Its mean.
    pub mean: f64,
    /// The method's own measure of its error.
    pub error: f64,
}

/// The plan of a run.
#[derive(Clone, Copy, Debug)]
pub struct Loop {
    /// The method's name, for the progress.
    pub name: &'static str,
    /// The number of steps.
    pub steps: usize,
    /// How many are taken between two looks at all of θ, so that a sparse step stays cheap.
    pub stride: usize,
    /// Whether the result is the mean over the second half, as Polyak and Ruppert proposed.
    pub averaging: bool,
    /// The greatest size that the answer can have.
    pub plausible: f64,
}

/// The end of a run.
#[derive(Clone, Debug)]
pub struct Run {
    /// `Finished`, `Diverged`, or `Unverified` if it was cut short.
    pub status: Status,
    /// The last θ, or the mean.
    pub theta: Vec<f64>,
    /// The observations, each with the steps taken before it.
    pub curve: Vec<(usize, Observation)>,
}

impl Loop {
    /// `update` takes the steps with these numbers.
    pub fn run<E>(
        self,
        mut theta: Vec<f64>,
        monitor: &Monitor,
        mut update: impl FnMut(Range<usize>, &mut [f64]) -> Result<(), E>,
        mut observe: impl FnMut(&[f64]) -> Observation,
    ) -> Result<Run, E> {
        let (mut curve, mut status) = (vec![(0, observe(&theta))], Status::Finished);
        let (scale, interval) = (self.plausible.max(curve[0].1.size), self.steps.div_ceil(OBSERVATIONS));
        let is_within = |factor: f64, seen: Observation| seen.size <= factor * scale;
        let (mut sum, mut terms, mut taken) = (vec![0.0; theta.len()], 0.0, 0);
        while taken < self.steps && status == Status::Finished {
            let steps = taken..self.steps.min(taken + self.stride.max(1));
            taken = steps.end;
            update(steps, &mut theta)?;
            if self.averaging && 2 * taken > self.steps {
                add_scaled(&mut sum, 1.0, &theta);
                terms += 1.0;
            }
            let stop = monitor.report(Progress::counted(self.name, taken, self.steps));
            status = stop.map_or(status, |stop| Status::Unverified(stop.into()));
            let is_finite = theta.iter().all(|entry| entry.is_finite());
            if taken >= self.steps.min(curve[curve.len() - 1].0 + interval) || stop.is_some() || !is_finite {
                let seen = observe(&theta);
                curve.push((taken, seen));
                if !(is_finite && is_within(if taken < self.steps { HOPELESS } else { DIVERGED }, seen)) {
                    status = Status::Diverged;
                }
            }
        }
        if terms > 0.0 && status != Status::Diverged {
            theta = sum.into_iter().map(|sum| sum / terms).collect();
        }
        Ok(Run { status, theta, curve })
    }
}
