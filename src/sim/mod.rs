//! Simulation: environments, policies, seeded rollouts, and the table of transitions that they give.
//!
//! ```
//! use bellcone::faer::mat;
//! use bellcone::sim::{Exploring, Idle, LinearSystem, Plant, rollouts};
//!
//! let plant = Plant::new(mat![[1.0, 1.0], [0.0, 1.0]], mat![[0.0], [1.0]])?;
//! let log = rollouts(&mut LinearSystem::new(plant, 0.1), &mut Exploring::new(Idle, 1.0), 5, 10, 7);
//! assert_eq!((log.len(), log.x().ncols(), log.u().ncols()), (50, 2, 1));
//! # Ok::<(), bellcone::sim::PlantError>(())
//! ```

mod classic;
mod linear;
mod policies;
mod sampling;
mod transitions;
mod wrappers;

pub use classic::{Baird, CartPole, MountainCar, Pendulum};
pub use linear::{LinearSystem, Plant, PlantError};
pub use policies::{AnyOf, Exploring, Idle};
pub(crate) use sampling::go_on;
pub use sampling::{evenly, rollouts, scattered, trajectories};
pub use transitions::{Outcome, Step, Transitions};
pub(crate) use wrappers::OneHot;
pub use wrappers::{Held, TimeLimit};

pub(crate) use classic::wrapped;
pub(crate) use policies::{InTurn, Lookup, Nearest};

use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

/// The generator of all randomness. It gives the same numbers on every machine.
pub type Rng = rand_pcg::Pcg64;

/// One of a seed's independent streams. Work that runs in parallel takes a stream for each of its parts.
pub fn stream(seed: u64, number: u64) -> Rng {
    Rng::seed_from_u64(Rng::seed_from_u64(seed).random::<u64>() ^ number)
}

/// Something to control. States and inputs are vectors; a finite one is its number.
///
/// ```
/// use bellcone::sim::{Environment, Idle, Outcome, Rng, rollouts};
///
/// struct Tank;
///
/// impl Environment for Tank {
///     fn sizes(&self) -> (usize, usize) {
///         (1, 1)
///     }
///
///     fn reset(&mut self, _: &mut Rng, level: &mut [f64]) {
///         level[0] = 3.0;
///     }
///
///     fn step(&mut self, level: &[f64], inflow: &[f64], _: &mut Rng, next: &mut [f64]) -> Outcome {
///         next[0] = level[0] + inflow[0] - 1.0;
///         Outcome { cost: Some(-1.0), terminated: next[0] <= 0.0, truncated: false }
///     }
/// }
///
/// assert_eq!(rollouts(&mut Tank, &mut Idle, 1, 100, 0).len(), 3);
/// ```
pub trait Environment {
    /// The entries of a state, and of an input.
    fn sizes(&self) -> (usize, usize);

    /// Begins an episode, and writes its first state.
    fn reset(&mut self, rng: &mut Rng, state: &mut [f64]);

    /// Whether an input is open in a state.
    fn allows(&self, _state: &[f64], _input: &[f64]) -> bool {
        true
    }

    /// Applies an input in a state, and writes the next state.
    fn step(&mut self, state: &[f64], input: &[f64], rng: &mut Rng, next: &mut [f64]) -> Outcome;
}

/// A rule for choosing inputs, which may have a memory.
pub trait Policy {
    /// Forgets the episode so far.
    fn reset(&mut self) {}

    /// Writes the input for a state.
    fn act(&mut self, state: &[f64], rng: &mut Rng, input: &mut [f64]);
}

/// One of these outcomes, by its chance. There is none with the chance `missing`; any rounding goes to the last.
pub(crate) fn draw<T>(outcomes: impl Iterator<Item = (T, f64)>, missing: f64, rng: &mut Rng) -> Option<T> {
    let mut left = rng.random::<f64>() - missing;
    let passed = outcomes.take_while(|(_, chance)| {
        let is_reached = left >= 0.0;
        left -= chance;
        is_reached
    });
    passed.last().map(|(outcome, _)| outcome)
}

/// Writes Gaussian numbers of this deviation. Without any, it draws nothing.
#[inline(always)]
pub(crate) fn gaussians(entries: &mut [f64], deviation: f64, rng: &mut Rng) {
    if deviation == 0.0 {
        return entries.fill(0.0);
    }
    for entry in entries {
        *entry = deviation * rng.sample::<f64, _>(StandardNormal);
    }
}

fn add_noise(entries: &mut [f64], deviation: f64, rng: &mut Rng) {
    entries.iter_mut().for_each(|entry| *entry += deviation * rng.sample::<f64, _>(StandardNormal));
}
