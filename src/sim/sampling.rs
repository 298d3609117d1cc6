//! Gathering transitions.

use rand::RngExt;

use super::{Environment, Policy, Rng, Transitions, stream};

/// How often a policy may propose an input that the state does not allow, before that state is passed over.
const PROPOSALS: usize = 1000;

/// Runs episodes of at most `steps` steps, each on its own stream of the seed.
pub fn rollouts(
    environment: &mut impl Environment,
    policy: &mut impl Policy,
    episodes: usize,
    steps: usize,
    seed: u64,
) -> Transitions {
    let (states, inputs) = environment.sizes();
    let mut log = Transitions::new(states, inputs);
    (0..episodes).for_each(|episode| {
        add_episode(environment, policy, steps, &mut stream(seed, episode as u64), &mut log)
    });
    log
}

/// Runs episodes until they have `samples` steps together.
pub fn trajectories(
    environment: &mut impl Environment,
    policy: &mut impl Policy,
    samples: usize,
    seed: u64,
) -> Transitions {
    let (states, inputs) = environment.sizes();
    let mut log = Transitions::new(states, inputs);
    for episode in 0..samples {
        if log.len() < samples {
            add_episode(
                environment,
                policy,
                samples - log.len(),
                &mut stream(seed, episode as u64),
                &mut log,
            );
        }
    }
    log
}

/// Takes one step from each of `samples` states, which `place(number, rng, state)` writes.
pub fn scattered(
    environment: &mut impl Environment,
    policy: &mut impl Policy,
    samples: usize,
    seed: u64,
    mut place: impl FnMut(usize, &mut Rng, &mut [f64]),
) -> Transitions {
    let (states, inputs) = environment.sizes();
    let (mut log, mut state, mut rng) =
        (Transitions::new(states, inputs), vec![0.0; states], stream(seed, 0));
    for number in 0..samples {
        place(number, &mut rng, &mut state);
        go_on(environment, policy, &mut state, 1, &mut rng, &mut log);
        log.truncate_episode();
    }
    log
}

/// A placing for [`scattered`] that fills a box more evenly than chance does: steps of irrational length from a random point.
pub fn evenly(sides: &[(f64, f64)]) -> impl FnMut(usize, &mut Rng, &mut [f64]) {
    // The powers of the root of x^(d + 1) = x + 1 are as far from all rational relations as can be.
    let root = (0..50).fold(2.0_f64, |root, _| (1.0 + root).powf((sides.len() as f64 + 1.0).recip()));
    let mut shares = Vec::new();
    move |_, rng, state| {
        shares.resize_with(sides.len(), || rng.random::<f64>());
        for (axis, ((entry, share), (low, high))) in state.iter_mut().zip(&mut shares).zip(sides).enumerate()
        {
            *share = (*share + root.powi(-1 - axis as i32)).fract();
            *entry = low + *share * (high - low);
        }
    }
}

fn add_episode(
    environment: &mut impl Environment,
    policy: &mut impl Policy,
    steps: usize,
    rng: &mut Rng,
    log: &mut Transitions,
) {
    let mut state = vec![0.0; environment.sizes().0];
    environment.reset(rng, &mut state);
    policy.reset();
    go_on(environment, policy, &mut state, steps, rng, log);
    log.truncate_episode();
}

/// Takes up to `steps` steps from `state` and logs them. Tells whether the episode has ended.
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
        let is_allowed = |_| {
            policy.act(state, rng, &mut input);
            environment.allows(state, &input)
        };
        if !(0..PROPOSALS).any(is_allowed) {
            return true;
        }
        let outcome = environment.step(state, &input, rng, &mut next);
        log.push(state, &input, &next, outcome);
        state.copy_from_slice(&next);
        outcome.terminated || outcome.truncated
    })
}
