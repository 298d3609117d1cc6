//! Environments made from others.

use super::{Environment, Outcome, Rng};

/// Each input is held for some steps, or until the episode ends, and their discounted costs add up.
/// A learner must then discount by that power of the discount.
#[derive(Clone, Debug)]
pub struct Held<E> {
    /// The environment.
    pub inner: E,
    /// The steps.
    pub steps: usize,
    /// The discount of one of them.
    pub discount: f64,
}

impl<E: Environment> Environment for Held<E> {
    fn sizes(&self) -> (usize, usize) {
        self.inner.sizes()
    }

    fn reset(&mut self, rng: &mut Rng, state: &mut [f64]) {
        self.inner.reset(rng, state);
    }

    fn allows(&self, state: &[f64], input: &[f64]) -> bool {
        self.inner.allows(state, input)
    }

    fn step(&mut self, state: &[f64], input: &[f64], rng: &mut Rng, next: &mut [f64]) -> Outcome {
        let (mut total, mut weight, mut current) =
            (self.inner.step(state, input, rng, next), 1.0, Vec::new());
        for _ in 1..self.steps {
            if total.terminated || total.truncated {
                break;
            }
            next.clone_into(&mut current);
            let outcome = self.inner.step(&current, input, rng, next);
            weight *= self.discount;
            total = Outcome {
                cost: total.cost.zip(outcome.cost).map(|(sum, cost)| sum + weight * cost),
                ..outcome
            };
        }
        total
    }
}

/// Episodes are cut off after some steps. That truncates them, and never terminates them.
#[derive(Clone, Debug)]
pub struct TimeLimit<E> {
    inner: E,
    limit: usize,
    taken: usize,
}

impl<E> TimeLimit<E> {
    /// At most `limit` steps.
    pub fn new(inner: E, limit: usize) -> Self {
        Self { inner, limit, taken: 0 }
    }
}

impl<E: Environment> Environment for TimeLimit<E> {
    fn sizes(&self) -> (usize, usize) {
        self.inner.sizes()
    }

    fn reset(&mut self, rng: &mut Rng, state: &mut [f64]) {
        self.taken = 0;
        self.inner.reset(rng, state);
    }

    fn allows(&self, state: &[f64], input: &[f64]) -> bool {
        self.inner.allows(state, input)
    }

    fn step(&mut self, state: &[f64], input: &[f64], rng: &mut Rng, next: &mut [f64]) -> Outcome {
        self.taken += 1;
        let outcome = self.inner.step(state, input, rng, next);
        Outcome { truncated: outcome.truncated || self.taken >= self.limit, ..outcome }
    }
}

impl<E: Environment + ?Sized> Environment for Box<E> {
    fn sizes(&self) -> (usize, usize) {
        (**self).sizes()
    }

    fn reset(&mut self, rng: &mut Rng, state: &mut [f64]) {
        (**self).reset(rng, state);
    }

    fn allows(&self, state: &[f64], input: &[f64]) -> bool {
        (**self).allows(state, input)
    }

    fn step(&mut self, state: &[f64], input: &[f64], rng: &mut Rng, next: &mut [f64]) -> Outcome {
        (**self).step(state, input, rng, next)
    }
}
