//! The classic tasks, with the dynamics of Gymnasium's. Their time limits come from [`TimeLimit`](super::TimeLimit).

use std::f64::consts::{PI, TAU};

use rand::RngExt;

use super::{Environment, Outcome, Rng};

fn outcome(cost: f64, terminated: bool) -> Outcome {
    Outcome { cost: Some(cost), terminated, truncated: false }
}

/// MountainCar-v0. The state is position and velocity, the actions 0, 1 and 2 push left, not at all and right, and a step costs 1.
#[derive(Clone, Copy, Debug)]
pub struct MountainCar;

impl Environment for MountainCar {
    fn sizes(&self) -> (usize, usize) {
        (2, 1)
    }

    fn reset(&mut self, rng: &mut Rng, state: &mut [f64]) {
        state.copy_from_slice(&[rng.random_range(-0.6..-0.4), 0.0]);
    }

    fn step(&mut self, state: &[f64], input: &[f64], _rng: &mut Rng, next: &mut [f64]) -> Outcome {
        let velocity =
            (state[1] + 0.001 * (input[0] - 1.0) - 0.0025 * (3.0 * state[0]).cos()).clamp(-0.07, 0.07);
        let position = (state[0] + velocity).clamp(-1.2, 0.6);
        next.copy_from_slice(&[position, if position == -1.2 { velocity.max(0.0) } else { velocity }]);
        outcome(1.0, position >= 0.5 && velocity >= 0.0)
    }
}

/// CartPole-v1. The state is the cart's position and velocity and the pole's, the actions 0 and 1 push left and right, and a step costs −1.
#[derive(Clone, Copy, Debug)]
pub struct CartPole;

impl Environment for CartPole {
    fn sizes(&self) -> (usize, usize) {
        (4, 1)
    }

    fn reset(&mut self, rng: &mut Rng, state: &mut [f64]) {
        state.fill_with(|| rng.random_range(-0.05..0.05));
    }

    fn step(&mut self, state: &[f64], input: &[f64], _rng: &mut Rng, next: &mut [f64]) -> Outcome {
        let (gravity, mass, pole_mass, half_length, period) = (9.8, 1.1, 0.1, 0.5, 0.02);
        let (force, (sine, cosine)) = (if input[0] > 0.5 { 10.0 } else { -10.0 }, state[2].sin_cos());
        let push = (force + pole_mass * half_length * state[3] * state[3] * sine) / mass;
        let turning = (gravity * sine - cosine * push)
            / (half_length * (4.0 / 3.0 - pole_mass * cosine * cosine / mass));
        let rates = [state[1], push - pole_mass * half_length * turning * cosine / mass, state[3], turning];
        (0..4).for_each(|k| next[k] = state[k] + period * rates[k]);
        outcome(-1.0, next[0].abs() > 2.4 || next[2].abs() > 12.0_f64.to_radians())
    }
}

/// Pendulum-v1. The state is the angle from upright, within ±π, and its rate; the input is a torque within ±2.
#[derive(Clone, Copy, Debug)]
pub struct Pendulum {
    /// Its mass, which is 1 in Gymnasium.
    pub mass: f64,
}

impl Default for Pendulum {
    fn default() -> Self {
        Self { mass: 1.0 }
    }
}

/// The same angle, within ±π.
pub(crate) fn wrapped(angle: f64) -> f64 {
    (angle + PI).rem_euclid(TAU) - PI
}

impl Environment for Pendulum {
    fn sizes(&self) -> (usize, usize) {
        (2, 1)
    }

    fn reset(&mut self, rng: &mut Rng, state: &mut [f64]) {
        state.copy_from_slice(&[rng.random_range(-PI..PI), rng.random_range(-1.0..1.0)]);
    }

    fn step(&mut self, state: &[f64], input: &[f64], _rng: &mut Rng, next: &mut [f64]) -> Outcome {
        let (torque, period) = (input[0].clamp(-2.0, 2.0), 0.05);
        let rate = (state[1] + period * (15.0 * state[0].sin() + 3.0 * torque / self.mass)).clamp(-8.0, 8.0);
        next.copy_from_slice(&[wrapped(state[0] + period * rate), rate]);
        outcome(wrapped(state[0]).powi(2) + 0.1 * state[1] * state[1] + 0.001 * torque * torque, false)
    }
}

/// Baird's counterexample: each of seven states leads to the last, for nothing.
#[derive(Clone, Copy, Debug)]
pub struct Baird;

impl Baird {
    /// The features under which temporal differences diverge, a row for each state.
    pub fn features() -> faer::Mat<f64> {
        faer::Mat::from_fn(7, 8, |state, k| match (k == state, k == 7) {
            (false, false) => 0.0,
            (is_own, _) if is_own == (state < 6) => 2.0,
            _ => 1.0,
        })
    }
}

impl Environment for Baird {
    fn sizes(&self) -> (usize, usize) {
        (1, 1)
    }

    fn reset(&mut self, rng: &mut Rng, state: &mut [f64]) {
        state[0] = f64::from(rng.random_range(0..7_u8));
    }

    fn step(&mut self, _state: &[f64], _input: &[f64], _rng: &mut Rng, next: &mut [f64]) -> Outcome {
        next[0] = 6.0;
        outcome(0.0, false)
    }
}
