//! A log with an architecture, what the log covers, and what a method learns from it.

use std::sync::Arc;

use super::coverage::{Census, Coverage};
use super::q_function::{Scratch, combined};
use super::{Architecture, LearnError, QFunction};
use crate::approx::Observation;
use crate::basis::Basis;
use crate::linalg::largest;
use crate::linalg::outer::Terms;
use crate::program::{Certificate, Status};
use crate::sim::{Step, Transitions};

/// The samples on which errors are measured.
pub(super) const PROBES: usize = 2000;

/// The problem of learning a Q-function from a log.
#[derive(Clone, Debug)]
pub struct QLearning<'a> {
    pub(super) log: &'a Transitions,
    pub(super) architecture: Architecture,
    pub(super) discount: f64,
    pub(super) largest_cost: f64,
    /// The features of J, if they are not the architecture's.
    pub(super) values: Option<Values>,
}

#[derive(Clone)]
pub(super) struct Values(pub Arc<dyn Basis>);

impl std::fmt::Debug for Values {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} features", self.0.size())
    }
}

/// What a method has learned, in costs.
#[derive(Clone, Debug)]
pub struct Learned {
    /// The status of convex Q-learning's program; for the other methods `Finished` or `Diverged`.
    pub status: Status,
    /// The program's ⟨μ, J⟩ − κ·mean(𝓔²); for the other methods, the mean of min Q over the data's states.
    pub objective: f64,
    /// The Q-function, which is also the policy.
    pub q: Option<QFunction>,
    /// For convex Q-learning, the weights of J.
    pub value: Vec<f64>,
    /// The root mean square of 𝓔 with J = min Q, on up to 2,000 of the samples. It includes the noise.
    pub bellman_error: f64,
    /// What the log leaves out.
    pub coverage: Coverage,
    /// How a method that takes steps went.
    pub curve: Vec<(usize, Observation)>,
    /// What the check of a program measured.
    pub certificate: Option<Certificate>,
    /// The solver or the method.
    pub solver: &'static str,
    /// Its iterations.
    pub iterations: usize,
}

/// The features of one transition.
#[derive(Default)]
pub(super) struct Sample {
    pub own: Scratch,
    /// φ(x′), which is empty after a termination.
    pub next: Terms,
    /// The features of J at x and x′, if it has its own.
    pub values: Option<[Terms; 2]>,
    pub cost: f64,
    pub is_last: bool,
}

impl Sample {
    /// The features of J at x and at x′.
    #[inline]
    pub fn of_values(&self) -> [&Terms; 2] {
        self.values.as_ref().map_or([&self.own.phi, &self.next], <[Terms; 2]>::each_ref)
    }
}

impl<'a> QLearning<'a> {
    /// It is an error if a row is faulty, or if an action has no row.
    pub fn new(log: &'a Transitions, architecture: Architecture, discount: f64) -> Result<Self, LearnError> {
        let (largest_cost, actions) = (LearnError::require_sound(log, discount)?, &architecture.actions);
        if architecture.states() != log.x().ncols() {
            return Err(LearnError::Length("a state of the data", log.x().ncols(), architecture.states()));
        } else if architecture.size() > 5 * crate::basis::FEATURE_LIMIT {
            return Err(LearnError::TooLarge("features times actions", 5 * crate::basis::FEATURE_LIMIT));
        }
        let mut is_held = vec![false; actions.inputs().len()];
        for (row, step) in log.steps().enumerate() {
            is_held[actions
                .find(step.u)
                .ok_or(LearnError::Row(row, "has an input that is none of the actions"))?] = true;
        }
        match is_held.iter().position(|is_held| !is_held) {
            Some(action) => {
                Err(LearnError::UnheldAction { action, entries: actions.inputs()[action].clone() })
            }
            None => Ok(Self { log, architecture, discount, largest_cost, values: None }),
        }
    }

    /// Sets φ(x) and ψ(x, u).
    #[inline]
    pub(super) fn describe(&self, step: &Step<'_>, own: &mut Scratch) {
        self.architecture.phi(step.x, &mut own.phi);
        self.architecture.psi(
            step.x,
            &own.phi,
            self.architecture.actions.find(step.u).unwrap_or(0),
            &mut own.psi,
        );
    }

    /// Visits the samples with these numbers, which wrap around.
    pub(super) fn for_each_sample(
        &self,
        rows: impl Iterator<Item = usize>,
        mut visit: impl FnMut(&mut Sample),
    ) {
        let mut sample = Sample::default();
        for step in
            rows.map(|row| self.log.step(if row < self.log.len() { row } else { row % self.log.len() }))
        {
            self.describe(&step, &mut sample.own);
            sample.next.clear();
            step.onward().into_iter().for_each(|next| self.architecture.phi(next, &mut sample.next));
            if let Some(Values(basis)) = &self.values {
                for (terms, point) in
                    sample.values.get_or_insert_default().iter_mut().zip([Some(step.x), step.onward()])
                {
                    terms.clear();
                    point
                        .into_iter()
                        .for_each(|point| basis.evaluate(point, &mut |k, feature| terms.push((k, feature))));
                }
            }
            (sample.cost, sample.is_last) = (step.cost(), step.outcome.terminated);
            visit(&mut sample);
        }
    }

    pub(super) fn census(&self) -> Census {
        self.census_of(0..self.log.len())
    }

    pub(super) fn census_of(&self, rows: impl Iterator<Item = usize>) -> Census {
        let mut census = Census::new(&self.architecture);
        self.for_each_sample(rows, |sample| census.add(sample));
        census
    }

    /// No run from the data can cost or gain more than this.
    pub(super) fn plausible(&self) -> f64 {
        self.largest_cost * (1.0 - self.discount).recip().min(self.log.len() as f64)
    }

    /// min Q and 𝓔 on evenly spaced samples, as far as the weights support them.
    pub(super) fn observe(
        &self,
        weights: &[f64],
        is_supported: impl Fn(usize) -> bool + Copy,
    ) -> Observation {
        let (scratch, mut values, mut errors) = (&mut Scratch::default(), Vec::new(), Vec::new());
        for step in (0..self.log.len()).step_by(self.log.len().div_ceil(PROBES)).map(|row| self.log.step(row))
        {
            let mut least = |x| self.architecture.greedy(x, weights, is_supported, scratch).map(|(_, q)| q);
            values.extend(least(step.x));
            let after = step.onward().map_or(Some(0.0), least);
            self.describe(&step, scratch);
            let after = after.filter(|_| scratch.psi.iter().all(|&(k, _)| is_supported(k)));
            errors.extend(after.map(|after| {
                (step.cost() + self.discount * after - combined(&scratch.psi, weights)).powi(2)
            }));
        }
        let mean = |numbers: &[f64]| numbers.iter().sum::<f64>() / numbers.len() as f64;
        Observation {
            size: largest(values.iter().copied()),
            mean: mean(&values),
            error: mean(&errors).sqrt(),
        }
    }

    /// The result with these weights, of which those without samples become infinite.
    pub(super) fn learned(
        &self,
        status: Status,
        weights: Option<Vec<f64>>,
        census: &Census,
        solver: &'static str,
    ) -> Learned {
        let supported = |weights: Vec<f64>| {
            weights
                .into_iter()
                .enumerate()
                .map(|(k, weight)| if census.is_seen(k) { weight } else { f64::INFINITY })
                .collect()
        };
        let q = weights.map(|weights| QFunction {
            architecture: self.architecture.clone(),
            weights: supported(weights),
        });
        let seen = q.as_ref().map(|q| self.observe(&q.weights, |k| q.weights[k].is_finite()));
        let (objective, bellman_error) = seen.map_or((f64::NAN, f64::NAN), |seen| (seen.mean, seen.error));
        Learned {
            status,
            objective,
            q,
            value: Vec::new(),
            bellman_error,
            coverage: census.coverage(),
            curve: Vec::new(),
            certificate: None,
            solver,
            iterations: 0,
        }
    }
}
