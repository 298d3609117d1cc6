//! Policies for exploring, and policies made from others.

use std::f64::consts::TAU;

use rand::RngExt;

use super::{Policy, Rng, add_noise};

/// The sinusoids in one input.
const WAVES: usize = 6;

/// The policy whose input is always 0.
#[derive(Clone, Copy, Debug)]
pub struct Idle;

impl Policy for Idle {
    fn act(&mut self, _state: &[f64], _rng: &mut Rng, input: &mut [f64]) {
        input.fill(0.0);
    }
}

/// One of these values, all alike, for a single input.
#[derive(Clone, Debug)]
pub struct AnyOf(pub Vec<f64>);

impl Policy for AnyOf {
    fn act(&mut self, _state: &[f64], rng: &mut Rng, input: &mut [f64]) {
        input.fill(self.0[rng.random_range(0..self.0.len())]);
    }
}

/// These values in turn, for a single input.
#[derive(Clone, Debug)]
pub struct InTurn(pub Vec<f64>);

impl Policy for InTurn {
    fn act(&mut self, _state: &[f64], _rng: &mut Rng, input: &mut [f64]) {
        input.fill(self.0[0]);
        self.0.rotate_left(1);
    }
}

/// A policy with a probing signal on its inputs.
#[derive(Clone, Debug)]
pub struct Exploring<P> {
    policy: P,
    deviation: f64,
    /// For sinusoids, the steps so far. A new episode does not turn it back.
    clock: Option<f64>,
}

impl<P: Policy> Exploring<P> {
    /// Gaussian noise with this standard deviation in each entry.
    pub fn new(policy: P, deviation: f64) -> Self {
        Self { policy, deviation, clock: None }
    }

    /// Sums of sinusoids of that standard deviation, whose frequencies never fall into step.
    pub fn by_sinusoids(policy: P, deviation: f64) -> Self {
        Self { policy, deviation, clock: Some(0.0) }
    }
}

impl<P: Policy> Policy for Exploring<P> {
    fn reset(&mut self) {
        self.policy.reset();
    }

    fn act(&mut self, state: &[f64], rng: &mut Rng, input: &mut [f64]) {
        self.policy.act(state, rng, input);
        let Some(time) = &mut self.clock else { return add_noise(input, self.deviation, rng) };
        *time += 1.0;
        // Squaring spreads the frequencies from slow swings up to half of the sampling rate.
        let wave =
            |k: usize| (TAU * 0.5 * ((k + 2) as f64).powf(1.37).fract().powi(2) * *time + k as f64).sin();
        for (entry, first) in input.iter_mut().zip((0..).step_by(WAVES)) {
            *entry +=
                self.deviation * (2.0 / WAVES as f64).sqrt() * (first..first + WAVES).map(wave).sum::<f64>();
        }
    }
}

/// A policy of one input, rounded to a discrete action.
#[derive(Clone, Debug)]
pub struct Nearest<P> {
    /// The policy.
    pub policy: P,
    /// Each action, and the input that it stands for.
    pub actions: Vec<(f64, f64)>,
}

impl<P: Policy> Policy for Nearest<P> {
    fn reset(&mut self) {
        self.policy.reset();
    }

    fn act(&mut self, state: &[f64], rng: &mut Rng, input: &mut [f64]) {
        self.policy.act(state, rng, input);
        let nearest = self
            .actions
            .iter()
            .min_by(|one, other| (one.1 - input[0]).abs().total_cmp(&(other.1 - input[0]).abs()));
        input[0] = nearest.map_or(input[0], |action| action.0);
    }
}

impl<P: Policy + ?Sized> Policy for Box<P> {
    fn reset(&mut self) {
        (**self).reset();
    }

    fn act(&mut self, state: &[f64], rng: &mut Rng, input: &mut [f64]) {
        (**self).act(state, rng, input);
    }
}

/// The action of each finite state.
pub(crate) struct Lookup(pub Vec<u32>);

impl Policy for Lookup {
    fn act(&mut self, state: &[f64], _rng: &mut Rng, input: &mut [f64]) {
        input.fill(self.0.get(state[0] as usize).map_or(0.0, |&action| f64::from(action)));
    }
}
