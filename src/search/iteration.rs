//! One iteration of each method, on any objective, and the loop around them.

use std::convert::Infallible;
use std::f64::consts::{PI, SQRT_2, TAU};

use rand::RngExt;

use super::{Baseline, Budget, Method, Search};
use crate::approx::{Adam, Loop, Observation};
use crate::linalg::mean_and_deviation;
use crate::linalg::{add_scaled, largest};
use crate::program::Status;
use crate::progress::Monitor;
use crate::sim::{Rng, gaussians, stream};

/// How often a run is observed.
const LOOKS: usize = 100;

/// The points of one iteration, end to end, with the ε behind them and their costs.
pub(super) struct Batch {
    pub points: Vec<f64>,
    pub directions: Vec<f64>,
    pub costs: Vec<f64>,
}

pub(super) trait Objective {
    /// Writes the batch's costs, and gives the samples that they took. With `noise` on the inputs, it writes each
    /// direction too, as σ times the gradient of the log likelihood.
    fn evaluate(&mut self, batch: &mut Batch, noise: f64, rng: &mut Rng) -> usize;

    /// Whether it has inputs that can take noise.
    fn has_inputs(&self) -> bool {
        false
    }

    /// Learns from the last batch, which was within the budget.
    fn accept(&mut self) {}
}

/// A plain function.
pub(super) struct Function<F>(pub F);

impl<F: FnMut(&[f64]) -> f64> Objective for Function<F> {
    fn evaluate(&mut self, batch: &mut Batch, _noise: f64, _rng: &mut Rng) -> usize {
        let points = batch.points.chunks_exact(batch.points.len() / batch.costs.len());
        batch.costs.iter_mut().zip(points).for_each(|(cost, point)| *cost = self.0(point));
        batch.costs.len()
    }
}

/// The end of the loop.
pub(super) struct Descent {
    pub status: Status,
    pub theta: Vec<f64>,
    pub samples: usize,
    pub iterations: usize,
    /// The samples so far, and the mean cost of the latest batch.
    pub curve: Vec<(usize, f64)>,
}

struct Stepper<'a> {
    search: &'a Search,
    rng: Rng,
    batch: Batch,
    order: Vec<usize>,
    gradient: Vec<f64>,
    adam: Adam,
    /// The frequency and the phase of each weight's sinusoid.
    waves: Vec<(f64, f64)>,
    last_mean: f64,
}

impl<'a> Stepper<'a> {
    fn new(search: &'a Search, size: usize) -> Self {
        let (mut rng, count) = (stream(search.seed, 0), search.episodes());
        // Steps of the golden ratio keep the frequencies as far apart as can be.
        let frequency = |k: usize| PI * (0.05 + 0.9 * (0.618_033_988_749_895 * (k + 1) as f64).fract());
        Self {
            search,
            batch: Batch {
                points: vec![0.0; count * size],
                directions: vec![0.0; search.batch * size],
                costs: vec![0.0; count],
            },
            order: (0..search.batch).collect(),
            gradient: vec![0.0; size],
            adam: Adam::new(size),
            waves: (0..size).map(|k| (frequency(k), rng.random_range(0.0..TAU))).collect(),
            last_mean: 0.0,
            rng,
        }
    }

    /// Tries points around θ, and gives the samples that they took.
    fn probe(&mut self, objective: &mut impl Objective, theta: &[f64], iteration: usize) -> usize {
        let (&Search { method, exploration, batch, .. }, Batch { points, directions, .. }) =
            (self.search, &mut self.batch);
        let is_on_inputs = method == Method::PolicyGradient && objective.has_inputs();
        if method == Method::QuasiStochastic {
            for (time, direction) in (iteration * batch..).zip(directions.chunks_exact_mut(theta.len())) {
                direction.iter_mut().zip(&self.waves).for_each(|(entry, (frequency, phase))| {
                    *entry = SQRT_2 * (frequency * time as f64 + phase).sin()
                });
            }
        } else if !is_on_inputs {
            gaussians(directions, 1.0, &mut self.rng);
        }
        for (half, sign) in points.chunks_exact_mut(directions.len()).zip([1.0, -1.0]) {
            let reach = if is_on_inputs { 0.0 } else { sign * exploration };
            for ((entry, direction), weight) in half.iter_mut().zip(&*directions).zip(theta.iter().cycle()) {
                *entry = weight + reach * direction;
            }
        }
        objective.evaluate(&mut self.batch, if is_on_inputs { exploration } else { 0.0 }, &mut self.rng)
    }

    fn descend(&mut self, theta: &mut [f64]) {
        let (search, costs, size) = (self.search, &self.batch.costs, theta.len());
        let (mean, deviation) = mean_and_deviation(costs.iter().copied());
        let (first, second) = costs.split_at(search.batch);
        let (kept, deviation) = match search.top.filter(|_| !second.is_empty()) {
            None => (&self.order[..], deviation),
            Some(top) => {
                self.order.sort_unstable_by(|&one, &other| {
                    first[one]
                        .min(second[one])
                        .total_cmp(&first[other].min(second[other]))
                        .then(one.cmp(&other))
                });
                (
                    &self.order[..top],
                    mean_and_deviation(self.order[..top].iter().flat_map(|&k| [first[k], second[k]])).1,
                )
            }
        };
        let baseline = match search.baseline {
            Baseline::None => 0.0,
            Baseline::Previous => self.last_mean,
            Baseline::Batch => mean,
        };
        let unit = if search.normalise {
            deviation
        } else {
            search.exploration * (costs.len() / search.batch) as f64
        };
        self.gradient.fill(0.0);
        for &k in kept.iter().filter(|_| unit > 0.0) {
            let advantage = first[k] - second.get(k).unwrap_or(&baseline);
            add_scaled(
                &mut self.gradient,
                advantage / (unit * kept.len() as f64),
                &self.batch.directions[k * size..][..size],
            );
        }
        match search.method {
            Method::PolicyGradient => self.adam.descend(theta, &self.gradient, search.step_size),
            _ => add_scaled(theta, -search.step_size, &self.gradient),
        }
        self.last_mean = mean;
    }
}

impl Search {
    /// Runs the loop. Before each step, `watch` sees θ with the number of samples that the step will have used up.
    pub(super) fn descend<O: Objective>(
        &self,
        objective: &mut O,
        theta: Vec<f64>,
        monitor: &Monitor,
        mut watch: impl FnMut(usize, &O, &[f64]),
    ) -> Descent {
        let (Budget::Samples(steps) | Budget::Iterations(steps)) = self.budget;
        let (mut stepper, mut curve) = (Stepper::new(self, theta.len()), Vec::new());
        let (mut samples, mut iterations, mut has_ended, mut has_blown_up) = (0, 0, false, false);
        let update = |range: std::ops::Range<usize>, theta: &mut [f64]| {
            let spent =
                |samples, iterations| if let Budget::Samples(_) = self.budget { samples } else { iterations };
            while !has_ended && spent(samples, iterations) < range.end && monitor.stopped().is_none() {
                let after = samples + stepper.probe(objective, theta, iterations);
                watch(after, objective, theta);
                let is_affordable = spent(after, iterations + 1) <= steps;
                // Beyond this, the squares of costs overflow.
                has_blown_up = is_affordable
                    && largest(stepper.batch.costs.iter().chain(&stepper.batch.directions).copied()) > 1e75;
                has_ended = has_blown_up || !is_affordable;
                if !has_ended {
                    stepper.descend(theta);
                    objective.accept();
                    (samples, iterations) = (after, iterations + 1);
                }
            }
            if curve.last().map_or(0, |last: &(usize, f64)| last.0) < samples {
                curve.push((samples, stepper.last_mean));
            }
            Ok::<(), Infallible>(())
        };
        let plan = Loop {
            name: self.method.name(),
            steps,
            stride: steps / LOOKS,
            averaging: false,
            plausible: f64::INFINITY,
        };
        let Ok(run) = plan.run(theta, monitor, update, |theta| Observation {
            size: largest(theta.iter().copied()),
            mean: 0.0,
            error: 0.0,
        });
        let status = if has_blown_up && run.status.is_success() { Status::Diverged } else { run.status };
        Descent { status, theta: run.theta, samples, iterations, curve }
    }
}
