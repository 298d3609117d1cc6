//! Convex Q-learning: against the empirical MDP, its own literal programs, and the Riccati equation.

use std::sync::Arc;

use bellcone::basis::{Basis, Grid, Hats, Polynomial, Tabular};
use bellcone::faer::Mat;
use bellcone::learn::{Actions, Architecture, Convex, LearnError, QLearning, Quadratic, Rows};
use bellcone::lqr::Lqr;
use bellcone::sim::{
    AnyOf, Exploring, Held, Idle, LinearSystem, MountainCar, Outcome, Transitions, evenly, scattered, stream,
};
use bellcone::solver::Choice;
use bellcone::{Settings, Status};
use proptest::prelude::*;
use rand::RngExt;

use crate::regulator::{random_problem, weights};
use crate::support::{assert_all_close, assert_close, flat, seeded};

/// Each row is a state, an action, a cost, and the next state unless the run terminates.
pub fn log_of(rows: impl IntoIterator<Item = (usize, usize, f64, Option<usize>)>) -> Transitions {
    let mut log = Transitions::new(1, 1);
    for (x, u, cost, next) in rows {
        let outcome = Outcome { cost: Some(cost), terminated: next.is_none(), truncated: false };
        log.push(&[x as f64], &[u as f64], &[next.map_or(f64::NAN, |next| next as f64)], outcome);
    }
    log
}

pub fn noisy_log(states: usize, seed: u64) -> Transitions {
    let mut rng = stream(seed, 0);
    log_of((0..8 * states).map(|row| {
        (
            row % states,
            row / states % 2,
            rng.random_range(-0.2..1.0),
            rng.random_bool(0.8).then(|| rng.random_range(0..states)),
        )
    }))
}

pub fn tabular(log: &Transitions, discount: f64) -> QLearning<'_> {
    let table = Tabular::new(log.steps().flat_map(|step| [Some(step.x), step.onward()]).flatten()).unwrap();
    QLearning::new(log, Architecture::per_action(Arc::new(table), Actions::of(log).unwrap()), discount)
        .unwrap()
}

/// Q-value iteration on the means of a log with two actions: the weights of one action after the other.
pub fn empirical_q(log: &Transitions, states: usize, discount: f64) -> Vec<f64> {
    let backup = |q: Vec<f64>, _| {
        let (mut sums, mut counts) = (vec![0.0; 2 * states], vec![0.0; 2 * states]);
        for step in log.steps() {
            let pair = step.u[0] as usize * states + step.x[0] as usize;
            sums[pair] += step.cost()
                + step.onward().map_or(0.0, |x| discount * q[x[0] as usize].min(q[states + x[0] as usize]));
            counts[pair] += 1.0;
        }
        sums.iter().zip(counts).map(|(sum, count)| sum / count).collect()
    };
    (0..400).fold(vec![0.0; 2 * states], backup)
}

pub fn mountain_log(samples: usize, seed: u64) -> Transitions {
    let mut held = Held { inner: MountainCar, steps: 10, discount: 1.0 };
    scattered(
        &mut held,
        &mut AnyOf(vec![0.0, 1.0, 2.0]),
        samples,
        seed,
        evenly(&[(-1.2, 0.5), (-0.07, 0.07)]),
    )
}

pub fn hats(points: usize) -> Arc<dyn Basis> {
    Arc::new(Hats::new(Grid::new(vec![-1.2, -0.07], vec![0.5, 0.07], vec![points; 2]).unwrap()).unwrap())
}

proptest! {
    #![proptest_config(seeded(30))]

    #[test]
    fn a_table_learns_the_empirical_mdp_by_every_road(seed: u64, states in 1usize..12, discount in prop::sample::select(vec![0.0, 0.9])) {
        let log = noisy_log(states, seed);
        let (problem, exact) = (tabular(&log, discount), empirical_q(&log, states, discount));
        for (rows, choice) in [(Rows::Lumped, Choice::Auto), (Rows::Lumped, Choice::Clarabel), (Rows::Galerkin, Choice::Auto)] {
            let learned = problem.convex(&Convex { rows: Some(rows), ..Convex::default() }, &Settings::using(choice)).unwrap();
            prop_assert!(learned.status.is_optimal());
            assert_all_close(learned.q.unwrap().weights(), &exact, 1e-5);
        }
    }

    #[test]
    fn lumped_hats_reach_the_optimum_of_their_lp(seed: u64, points in 3usize..12, discount in prop::sample::select(vec![0.8, 1.0]), cap in prop::option::of(20.0..60.0)) {
        let (log, method) = (mountain_log(2000, seed), Convex { cap, ..Convex::default() });
        let problem = QLearning::new(&log, Architecture::per_action(hats(points), Actions::of(&log).unwrap()), discount).unwrap();
        let literal = problem.convex_program(&method).unwrap().model.solve().unwrap();
        assert_close(problem.convex(&method, &Settings::default()).unwrap().objective, literal.objective(), 2e-6);
    }

    #[test]
    fn the_quadratic_basis_finds_the_gain_from_exact_rounded_and_noisy_data(seed: u64, n in 1usize..4, m in 1usize..3) {
        let ((plant, w), sides) = (random_problem(n, m, seed), vec![(-2.0, 2.0); n]);
        let (truth, settings) = (Lqr::new(plant.clone(), weights(&w, n)).unwrap().with_discount(0.9).unwrap(), Settings::default());
        let exact = truth.solve(&settings).unwrap();
        // Where the input barely reaches a mode, any error in the data moves the gain far.
        prop_assume!(exact.objective < 50.0);
        let record = |noise: f64, samples: usize| {
            let mut system = LinearSystem { weight: Some(w.clone()), ..LinearSystem::new(plant.clone(), noise) };
            scattered(&mut system, &mut Exploring::new(Idle, 1.0), samples, seed, evenly(&sides))
        };
        let round = |entries: &[f64]| entries.iter().map(|entry| (1e4 * entry).round() / 1e4).collect();
        let rounded = record(0.0, 200).map(n, m, |_, step| ([step.x, step.u, step.next_x].map(round), step.outcome));
        for (log, tolerance) in [(record(0.0, 30), 1e-6), (rounded, 2e-3), (record(0.2, 40_000), 0.05)] {
            let problem = Quadratic::new(&log, 0.9).unwrap();
            for solution in [problem.solve(&settings).unwrap(), problem.lspi(&(1.02 * &exact.gains[0]), &settings).unwrap()] {
                let (k, p) = solution.regulator.unwrap();
                assert_all_close(&[flat(&k), vec![1.0]].concat(), &[flat(&exact.gains[0]), vec![1.0]].concat(), tolerance);
                assert_all_close(&flat(&p), &flat(&exact.riccati), 2.0 * tolerance);
            }
        }
    }
}

#[test]
fn the_bellman_qp_has_the_bias_that_noise_gives_it() {
    let rows = [
        (0, 0, 1.0, None),
        (0, 0, 1.0, Some(1)),
        (0, 0, 1.0, Some(1)),
        (0, 0, 1.0, Some(1)),
        (1, 0, 2.0, None),
        (1, 0, 2.0, Some(0)),
    ];
    let log = log_of(rows.into_iter().chain([(0, 1, 3.0, None); 4]).chain([(1, 1, 5.0, None); 2]));
    let value = |kappa| {
        tabular(&log, 1.0).convex(&Convex { kappa, ..Convex::default() }, &Settings::default()).unwrap().value
    };
    assert_all_close(&value(0.0), &[3.0, 3.5], 1e-9);
    assert!(value(10.0).iter().all(|&value| value < 1.0));
}

#[test]
fn a_state_without_samples_is_never_an_end() {
    let (settings, leap) = (Settings::default(), (0, 0, 1.0, Some(1)));
    for (discount, rows) in
        [(1.0, Rows::Lumped), (0.5, Rows::Lumped), (1.0, Rows::Galerkin), (1.0, Rows::PerSample)]
    {
        let (method, with_choice) =
            (Convex { rows: Some(rows), ..Convex::default() }, log_of([leap, (0, 1, 7.0, None)]));
        let learned = tabular(&with_choice, discount).convex(&method, &settings).unwrap();
        assert_eq!(
            (learned.q.unwrap().greedy(&[0.0]).unwrap().0, learned.value[1], learned.coverage.uncovered),
            (1, f64::INFINITY, vec![1])
        );
        assert_eq!(
            tabular(&log_of([leap]), discount).convex(&method, &settings).unwrap().status,
            Status::Unbounded
        );
        let capped = tabular(&log_of([leap]), discount)
            .convex(&Convex { cap: Some(1.5), ..method }, &settings)
            .unwrap();
        assert_close(capped.objective, 1.5, 1e-6);
    }
}

#[test]
fn signed_features_that_span_the_values_find_them() {
    // Walking left from x costs x in all, and the other action costs more.
    let log = log_of((1..9).flat_map(|x| [(x, 0, 1.0, (x > 1).then(|| x - 1)), (x, 1, 20.0, None)]));
    let architecture = Architecture::per_action(
        Arc::new(Polynomial::new(vec![1.0], vec![8.0], 1).unwrap()),
        Actions::of(&log).unwrap(),
    );
    let learned = QLearning::new(&log, architecture, 1.0)
        .unwrap()
        .convex(&Convex { rows: Some(Rows::PerSample), ..Convex::default() }, &Settings::default())
        .unwrap();
    assert_all_close(&learned.value, &[4.5, 3.5], 1e-6);
    assert!((1..9).all(|x| learned.q.as_ref().unwrap().greedy(&[f64::from(x)]).unwrap().0 == 0));
}

#[test]
fn faulty_logs_are_refused_by_row_or_action() {
    let problem = |log: &Transitions, actions: &[f64]| {
        let table = Tabular::new([&[0.0][..]])
            .unwrap()
            .with_features(&bellcone::basis::Features::Dense(Mat::ones(1, 1).into()))
            .unwrap();
        QLearning::new(
            log,
            Architecture::per_action(
                Arc::new(table),
                Actions::new(actions.iter().map(|&u| vec![u]).collect()).unwrap(),
            ),
            1.0,
        )
        .err()
    };
    let log = log_of([(0, 0, 1.0, None), (0, 2, 1.0, None)]);
    assert!(matches!(
        problem(&log_of([(0, 0, 1.0, None), (0, 0, f64::NAN, None)]), &[0.0]),
        Some(LearnError::Row(1, _))
    ));
    assert!(matches!(problem(&log, &[0.0]), Some(LearnError::Row(1, _))));
    assert!(matches!(problem(&log, &[0.0, 1.0, 2.0]), Some(LearnError::UnheldAction { action: 1, .. })));
}
