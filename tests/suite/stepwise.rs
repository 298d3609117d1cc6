//! The methods that take steps: small examples whose numbers are known, and agreement with the one-shot programs.

use std::sync::Arc;

use bellcone::basis::{Basis, Features, Tabular};
use bellcone::faer::{Mat, mat};
use bellcone::learn::{Actions, Architecture, Convex, GainKind, Learned, Plan, QLearning, Target, Temporal};
use bellcone::linalg::SharedMatrix;
use bellcone::sim::{Baird, Transitions};
use bellcone::{Settings, Status};

use crate::learning::{empirical_q, hats, log_of, mountain_log, noisy_log, tabular};
use crate::support::{NAMED_SOLVERS, assert_all_close, assert_close};

fn by_rows(points: &[Vec<f64>], features: impl Into<SharedMatrix>) -> Arc<dyn Basis> {
    Arc::new(
        Tabular::new(points.iter().map(Vec::as_slice))
            .unwrap()
            .with_features(&Features::Dense(features.into()))
            .unwrap(),
    )
}

fn of_states(log: &Transitions, features: Mat<f64>, discount: f64) -> QLearning<'_> {
    let states: Vec<Vec<f64>> = (0..features.nrows()).map(|state| vec![state as f64]).collect();
    QLearning::new(log, Architecture::per_action(by_rows(&states, features), Actions::ignored()), discount)
        .unwrap()
}

fn theta(learned: Learned) -> Vec<f64> {
    learned.q.unwrap().weights().to_vec()
}

#[test]
fn the_iteration_reaches_the_optimum_on_which_the_printed_step_cycles() {
    let log = log_of([(0, 0, 1.0, None)]);
    let plan = Plan {
        step_size: Some(0.5),
        initial: Some(vec![-0.3]),
        steps: Some(200),
        averaging: Some(false),
        batch: None,
    };
    assert_close(
        tabular(&log, 1.0).convex_iterative(&Convex::default(), &plan, &Settings::default()).unwrap().value
            [0],
        1.0,
        1e-9,
    );
}

#[test]
fn the_iteration_nears_the_one_shot_qp_whoever_takes_its_steps() {
    let (log, method) = (mountain_log(3000, 1), Convex { kappa: 0.1, ..Convex::default() });
    let problem =
        QLearning::new(&log, Architecture::per_action(hats(5), Actions::of(&log).unwrap()), 1.0).unwrap();
    let run = |steps, batch, settings: &Settings| {
        problem
            .convex_iterative(&method, &Plan { steps: Some(steps), batch, ..Plan::default() }, settings)
            .unwrap()
            .value
    };
    let (exact, settings) =
        (problem.convex(&method, &Settings::default()).unwrap().value, Settings::default());
    assert_all_close(&run(20_000, None, &settings), &exact, 1e-3);
    assert_all_close(&run(8000, Some(500), &settings), &exact, 0.05);
    for &choice in NAMED_SOLVERS {
        assert_all_close(&run(30, None, &Settings::using(choice)), &run(30, None, &settings), 1e-4);
    }
}

#[test]
fn dqn_and_q0_share_their_fixed_point() {
    let rows = [
        (0, 0, 1.0, Some(1)),
        (0, 1, 2.5, Some(2)),
        (1, 0, 2.0, Some(3)),
        (1, 1, 0.5, Some(0)),
        (2, 0, 0.25, Some(3)),
        (2, 1, 4.0, None),
        (3, 0, 1.5, None),
        (3, 1, 1.0, Some(1)),
    ];
    let (log, pairs) = (log_of(rows), rows.map(|row| vec![row.0 as f64, row.1 as f64]));
    let psi = Mat::from_fn(8, 3, |row, k| [1.0, pairs[row][0] / 3.0, pairs[row][1]][k]);
    let problem =
        QLearning::new(&log, Architecture::joint(by_rows(&pairs, psi), Actions::of(&log).unwrap()), 0.5)
            .unwrap();
    let (plan, settings, known) = (Plan::default(), Settings::default(), [2.140476, -0.721429, 0.932738]);
    assert_all_close(&theta(problem.dqn(&plan, &settings).unwrap()), &known, 1e-6);
    assert_all_close(&theta(problem.lspi(&plan, &settings).unwrap()), &known, 1e-6);
    for gain in [GainKind::Scalar, GainKind::Visits, GainKind::Matrix(1.0)] {
        assert_all_close(
            &theta(
                problem
                    .temporal_difference(Temporal { gain, ..Temporal::default() }, &plan, &settings)
                    .unwrap(),
            ),
            &known,
            2e-3,
        );
    }
    for &choice in NAMED_SOLVERS {
        assert_all_close(&theta(problem.dqn(&plan, &Settings::using(choice)).unwrap()), &known, 1e-4);
    }
}

#[test]
fn dqn_diverges_on_bairds_example_only_with_small_steps() {
    let log = log_of((0..7).map(|state| (state, 0, 0.0, Some(6))));
    let problem = of_states(&log, Baird::features(), 0.99);
    let run = |alpha| {
        let plan = Plan {
            step_size: Some(alpha),
            steps: Some(1000),
            initial: Some(vec![1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 10.0, 1.0]),
            ..Plan::default()
        };
        let learned = problem.dqn(&plan, &Settings::default()).unwrap();
        (
            learned.status.clone(),
            (Baird::features() * bellcone::faer::ColRef::from_slice(&theta(learned))).norm_l2(),
        )
    };
    for (alpha, size) in [(0.01, 1.267923e4), (0.1, 1.842615e7)] {
        assert_eq!(run(alpha).0, Status::Diverged);
        assert_close(run(alpha).1, size, 1e-6);
    }
    assert!(run(1.0).0 == Status::Finished && run(1.0).1 < 1.0);
}

#[test]
fn lstd_is_td_with_the_matrix_gain() {
    let path = [0, 1, 2, 0, 2, 1, 0, 1, 2];
    let log =
        log_of(path.array_windows().map(|&[state, next]| (state, 0, [1.0, 2.0, 0.5][state], Some(next))));
    let problem = of_states(&log, mat![[1.0, 0.0], [1.0, 1.0], [1.0, 2.0]], 0.9);
    for (lambda, ridged, plain) in [
        (0.0, [5.913043, 0.584980], [12.342857, -0.114286]),
        (0.5, [7.547211, 0.821809], [12.429429, -0.146089]),
    ] {
        let (method, plan) = (
            Temporal { target: Target::OnPolicy, lambda, gain: GainKind::Matrix(1.0) },
            Plan { steps: Some(8), ..Plan::default() },
        );
        assert_all_close(
            &theta(problem.temporal_difference(method, &plan, &Settings::default()).unwrap()),
            &ridged,
            1e-6,
        );
        assert_all_close(&theta(problem.lstd(lambda, 1.0, &Settings::default()).unwrap()), &ridged, 1e-6);
        assert_all_close(&theta(problem.lstd(lambda, 0.0, &Settings::default()).unwrap()), &plain, 1e-6);
        let ordinary = Temporal { gain: GainKind::Scalar, ..method };
        assert_all_close(
            &theta(problem.temporal_difference(ordinary, &Plan::default(), &Settings::default()).unwrap()),
            &plain,
            2e-3,
        );
    }
}

#[test]
fn sarsa_evaluates_the_policy_of_its_log() {
    // Each episode takes the dear action in state 0, and the dear one again in state 1.
    let log = log_of([(0, 1, 2.0, Some(1)), (1, 1, 5.0, None), (1, 0, 1.0, None), (0, 0, 9.0, None)]);
    let method = Temporal { target: Target::OnPolicy, lambda: 0.7, gain: GainKind::Visits };
    let learned = tabular(&log, 0.5)
        .temporal_difference(method, &Plan { steps: Some(4000), ..Plan::default() }, &Settings::default())
        .unwrap();
    assert_all_close(&theta(learned), &[9.0, 1.0, 4.5, 5.0], 1e-6);
}

#[test]
fn every_greedy_method_finds_the_empirical_q_of_a_noisy_table() {
    for seed in 0..3 {
        let (log, plan, settings) = (noisy_log(6, seed), Plan::default(), Settings::default());
        let (problem, exact) = (tabular(&log, 0.9), empirical_q(&log, 6, 0.9));
        let sampled =
            |gain| problem.temporal_difference(Temporal { gain, ..Temporal::default() }, &plan, &settings);
        let runs = [
            problem.dqn(&plan, &settings),
            problem.lspi(&plan, &settings),
            problem.convex_iterative(&Convex::default(), &plan, &settings),
            sampled(GainKind::Visits),
            sampled(GainKind::Matrix(1.0)),
        ];
        for (learned, tolerance) in runs.into_iter().zip([1e-6, 1e-9, 1e-6, 5e-3, 5e-3]) {
            assert_all_close(&theta(learned.unwrap()), &exact, tolerance);
        }
    }
}
