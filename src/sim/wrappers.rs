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

/// An environment with finite states, each seen as a vector with a single 1. An action that a state lacks becomes its first.
#[derive(Clone, Debug)]
pub struct OneHot<E> {
    inner: E,
    states: usize,
    actions: usize,
    state: [f64; 1],
}

impl<E: Environment> OneHot<E> {
    /// For these numbers of states and of actions.
    pub fn new(inner: E, states: usize, actions: usize) -> Self {
        Self { inner, states, actions, state: [0.0] }
    }

    /// The action that is taken for this one.
    pub fn allowed(&self, state: usize, action: f64) -> f64 {
        let mut choices = [action].into_iter().chain((0..self.actions).map(|other| other as f64));
        choices.find(|&choice| self.inner.allows(&[state as f64], &[choice])).unwrap_or(action)
    }

    fn show(&self, seen: &mut [f64]) {
        seen.iter_mut()
            .enumerate()
            .for_each(|(state, entry)| *entry = f64::from(state as f64 == self.state[0]));
    }
}

impl<E: Environment> Environment for OneHot<E> {
    fn sizes(&self) -> (usize, usize) {
        (self.states, self.inner.sizes().1)
    }

    fn reset(&mut self, rng: &mut Rng, state: &mut [f64]) {
        self.inner.reset(rng, &mut self.state);
        self.show(state);
    }

    fn step(&mut self, _state: &[f64], input: &[f64], rng: &mut Rng, next: &mut [f64]) -> Outcome {
        let (state, action) = (self.state, [self.allowed(self.state[0] as usize, input[0])]);
        let outcome =
            self.inner.step(&state, if self.actions > 0 { &action } else { input }, rng, &mut self.state);
        self.show(next);
        outcome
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
