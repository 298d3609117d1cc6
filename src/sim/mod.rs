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

mod linear;
mod transitions;

pub use linear::{LinearSystem, Plant, PlantError};
pub use transitions::{Outcome, Transitions};

pub(crate) use linear::add_product;

use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

/// The generator of all randomness. It gives the same numbers on every machine.
pub type Rng = rand_pcg::Pcg64;

/// One of a seed's independent streams. Work that runs in parallel takes a stream for each of its parts.
pub fn stream(seed: u64, number: u64) -> Rng {
    Rng::seed_from_u64(Rng::seed_from_u64(seed).random::<u64>() ^ number)
}

/// Something to control. States and inputs are vectors; a finite one is its number.
pub trait Environment {
    /// The entries of a state, and of an input.
    fn sizes(&self) -> (usize, usize);

    /// Begins an episode, and writes its first state.
    fn reset(&mut self, rng: &mut Rng, state: &mut [f64]);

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

/// The policy whose input is always 0.
#[derive(Clone, Copy, Debug)]
pub struct Idle;

impl Policy for Idle {
    fn act(&mut self, _state: &[f64], _rng: &mut Rng, input: &mut [f64]) {
        input.fill(0.0);
    }
}

/// A policy with Gaussian noise on its inputs.
#[derive(Clone, Debug)]
pub struct Exploring<P> {
    policy: P,
    deviation: f64,
}

impl<P: Policy> Exploring<P> {
    /// The noise has this standard deviation in each entry.
    pub fn new(policy: P, deviation: f64) -> Self {
        Self { policy, deviation }
    }
}

impl<P: Policy> Policy for Exploring<P> {
    fn reset(&mut self) {
        self.policy.reset();
    }

    fn act(&mut self, state: &[f64], rng: &mut Rng, input: &mut [f64]) {
        self.policy.act(state, rng, input);
        add_noise(input, self.deviation, rng);
    }
}

fn add_noise(entries: &mut [f64], deviation: f64, rng: &mut Rng) {
    entries.iter_mut().for_each(|entry| *entry += deviation * rng.sample::<f64, _>(StandardNormal));
}

/// Runs episodes of at most `steps` steps, each on its own stream of the seed.
pub fn rollouts(
    environment: &mut impl Environment,
    policy: &mut impl Policy,
    episodes: usize,
    steps: usize,
    seed: u64,
) -> Transitions {
    let (states, inputs) = environment.sizes();
    let (mut log, mut state) = (Transitions::new(states, inputs), vec![0.0; states]);
    for episode in 0..episodes {
        let mut rng = stream(seed, episode as u64);
        environment.reset(&mut rng, &mut state);
        policy.reset();
        if !go_on(environment, policy, &mut state, steps, &mut rng, &mut log) {
            log.truncate_episode();
        }
    }
    log
}

/// Takes up to `steps` steps from `state` and logs them. Tells whether the environment has ended the episode.
pub fn go_on(
    environment: &mut impl Environment,
    policy: &mut impl Policy,
    state: &mut [f64],
    steps: usize,
    rng: &mut Rng,
    log: &mut Transitions,
) -> bool {
    let (mut input, mut next) = (vec![0.0; environment.sizes().1], state.to_vec());
    (0..steps).any(|_| {
        policy.act(state, rng, &mut input);
        let outcome = environment.step(state, &input, rng, &mut next);
        log.push(state, &input, &next, outcome);
        state.copy_from_slice(&next);
        outcome.terminated || outcome.truncated
    })
}
