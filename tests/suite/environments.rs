//! Environments, their wrappers and their sampling.

use std::sync::Arc;

use bellcone::sim::{
    AnyOf, CartPole, Environment, Exploring, Held, Idle, MountainCar, Pendulum, Policy, TimeLimit, scattered,
    stream, trajectories,
};

use crate::processes::ragged;
use crate::support::{assert_all_close, assert_close};

/// The state after some inputs, and then their cost.
fn after(mut environment: impl Environment, state: &[f64], inputs: &[f64]) -> Vec<f64> {
    let (mut state, mut cost) = (state.to_vec(), 0.0);
    for &input in inputs {
        cost += environment.step(&state.clone(), &[input], &mut stream(0, 0), &mut state).cost.unwrap();
    }
    [state, vec![cost]].concat()
}

/// The expected numbers are those of Gymnasium 1.4.0.
#[test]
fn the_classic_tasks_move_as_gymnasiums_do() {
    assert_all_close(
        &after(MountainCar, &[-1.1, -0.05], &[0.0, 0.0, 0.0, 0.0, 2.0, 2.0, 1.0, 2.0]),
        &[-1.16314091, 0.0133475526, 8.0],
        1e-8,
    );
    assert_all_close(
        &after(CartPole, &[0.01, -0.02, 0.03, 0.04], &[0.0, 1.0, 1.0, 0.0, 1.0, 1.0, 1.0, 0.0]),
        &[0.0299422428, 0.366469821, 0.00726832487, -0.462166759, -8.0],
        1e-8,
    );
    assert_all_close(
        &after(Pendulum::default(), &[3.0, 0.5], &[2.0, 2.0, -0.5, 3.0, 1.0, 2.0, 0.0, -2.0]),
        &[-2.74511762, 0.985572126, 73.1195117],
        1e-8,
    );
}

#[test]
fn a_held_action_is_its_steps_with_their_costs_discounted() {
    let (start, held) = ([1.0, 0.5], Held { inner: Pendulum::default(), steps: 2, discount: 0.5 });
    let (first, both) =
        (after(Pendulum::default(), &start, &[1.0]), after(Pendulum::default(), &start, &[1.0, 1.0]));
    assert_all_close(
        &after(held, &start, &[1.0]),
        &[both[0], both[1], first[2] + 0.5 * (both[2] - first[2])],
        1e-15,
    );
    assert_eq!(after(Held { inner: MountainCar, steps: 10, discount: 1.0 }, &[0.45, 0.03], &[2.0])[2], 2.0);
}

#[test]
fn a_time_limit_truncates_and_never_terminates() {
    let log = trajectories(&mut TimeLimit::new(MountainCar, 20), &mut AnyOf(vec![0.0, 1.0, 2.0]), 50, 1);
    let cuts: Vec<usize> = (0..log.len()).filter(|&row| log.outcomes()[row].truncated).collect();
    assert_eq!(cuts, [19, 39, 49]);
    assert!(log.steps().all(|step| step.onward().is_some()) && log.continues(19) && !log.continues(20));
}

#[test]
fn an_mdp_is_sampled_by_its_probabilities() {
    let mut mdp = Arc::new(ragged(6, 3));
    let log = scattered(&mut mdp, &mut AnyOf(vec![0.0]), 40_000, 1, |_, _, state| state[0] = 0.0);
    for (next, chance) in
        mdp.transitions().outer_view(0).unwrap().iter().filter(|(next, _)| !mdp.pairs(*next).is_empty())
    {
        assert_close(
            log.steps().filter(|step| step.onward() == Some(&[next as f64])).count() as f64 / 4e4,
            *chance,
            0.01,
        );
    }
}

#[test]
fn sinusoids_have_their_deviation_and_no_correlation() {
    let (mut policy, mut input, mut moments) = (Exploring::by_sinusoids(Idle, 2.0), [0.0; 2], [0.0; 3]);
    for _ in 0..50_000 {
        policy.act(&[], &mut stream(0, 0), &mut input);
        moments = [0, 1, 2].map(|k| moments[k] + input[k / 2] * input[k.min(1)] / 5e4);
    }
    assert_all_close(&moments, &[4.0, 0.0, 4.0], 0.02);
}
