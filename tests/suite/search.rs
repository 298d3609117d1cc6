//! Policy search against known optima.

use bellcone::Status;
use bellcone::faer::{Mat, mat};
use bellcone::search::{Actuation, Baseline, Budget, Method, Search, Whitening};
use bellcone::sim::{CartPole, LinearSystem, Plant, TimeLimit, rollouts};

use crate::support::{assert_close, numbers, solve, solve_text};

const METHODS: [Method; 5] = [
    Method::Reinforce,
    Method::PolicyGradient,
    Method::RandomSearch,
    Method::AugmentedRandomSearch,
    Method::QuasiStochastic,
];

/// x⁺ = x + u from 1, whose best gain is the golden section.
fn integrator() -> LinearSystem {
    LinearSystem {
        start: vec![1.0],
        weight: Some(Mat::identity(2, 2)),
        ..LinearSystem::new(Plant::new(mat![[1.0]], mat![[1.0]]).unwrap(), 0.01)
    }
}

#[test]
fn every_method_finds_the_best_gain_in_lanes_and_one_by_one() {
    for method in METHODS {
        let search = Search {
            step_size: 0.005,
            whitening: Whitening::None,
            ..Search::new(method, Budget::Iterations(1500))
        };
        let in_lanes = search.run_linear(&integrator(), 10, &Default::default()).unwrap();
        let one_by_one =
            search.run(&mut [integrator()], Actuation::Continuous, 10, &Default::default()).unwrap();
        for found in [in_lanes, one_by_one] {
            assert!((found.policy.gain[(0, 0)] - 0.618).abs() < 0.05, "{method:?}: {:?}", found.policy.gain);
            assert_eq!(found.samples, 1500 * 10 * search.episodes());
        }
    }
}

#[test]
fn plain_reinforce_minimises_a_function() {
    let plain = Search {
        baseline: Baseline::None,
        normalise: false,
        batch: 1,
        step_size: 1e-3,
        ..Search::new(Method::Reinforce, Budget::Samples(20_000))
    };
    let (status, z) = plain
        .minimize(vec![0.0; 2], |z| (z[0] - 0.5).powi(2) + (z[1] + 0.3).powi(2), &Default::default())
        .unwrap();
    assert!(status == Status::Finished && (z[0] - 0.5).abs() < 0.03 && (z[1] + 0.3).abs() < 0.03, "{z:?}");
}

#[test]
fn a_checkpoint_is_the_policy_of_a_run_with_that_budget() {
    let run = |budget, checkpoints| {
        let search =
            Search { checkpoints, ..Search::new(Method::AugmentedRandomSearch, Budget::Samples(budget)) };
        search.run(&mut [CartPole, CartPole], Actuation::Discrete(2), 500, &Default::default()).unwrap()
    };
    let (long, short) = (run(20_000, vec![10, 3000]), run(3000, Vec::new()));
    assert!(short.samples <= 3000 && short.iterations > 0 && long.checkpoints[1] == short.policy);
    assert_eq!(long.checkpoints[0].gain.norm_max(), 0.0);
}

#[test]
fn augmented_search_balances_the_pole() {
    for method in [Method::AugmentedRandomSearch, Method::QuasiStochastic] {
        let balances = |&seed: &u64| {
            let search = Search { seed, ..Search::new(method, Budget::Iterations(25)) };
            let mut policy =
                search.run(&mut [CartPole], Actuation::Discrete(2), 500, &Default::default()).unwrap().policy;
            rollouts(&mut TimeLimit::new(CartPole, 500), &mut policy, 10, 500, 99).len() == 5000
        };
        assert!((0..10).filter(balances).count() >= 9, "{method:?}");
    }
}

#[test]
fn whitening_does_not_mute_small_units() {
    let tiny = LinearSystem { start: vec![1e-6], noise: 0.0, ..integrator() };
    let search = Search {
        whitening: Whitening::Scale,
        step_size: 5e-9,
        exploration: 3e-8,
        ..Search::new(Method::AugmentedRandomSearch, Budget::Iterations(500))
    };
    assert!(
        (search.run_linear(&tiny, 10, &Default::default()).unwrap().policy.gain[(0, 0)] - 0.618).abs() < 0.1
    );
}

#[test]
fn a_longer_episode_allocates_no_more() {
    let search = Search::new(Method::PolicyGradient, Budget::Iterations(5));
    let count = |steps| {
        let measured = allocation_counter::measure(|| {
            search.run_linear(&integrator(), steps, &Default::default()).unwrap();
            search.run(&mut [integrator()], Actuation::Continuous, steps, &Default::default()).unwrap();
        });
        measured.count_total
    };
    count(1);
    assert_eq!(count(10), count(100));
}

#[test]
fn threads_do_not_change_a_result() {
    let gain =
        |threads| solve("problems/cart-pole-search.toml", &["--threads", threads]).json()["gain"].clone();
    assert_eq!(numbers(&gain("1")), numbers(&gain("3")));
}

#[test]
fn a_blow_up_is_an_infinite_cost() {
    let run = solve_text(
        "wild.toml",
        "[policy_search]\nenvironment.linear = { A = 50, B = 1 }\nQ = 1\nR = 1\nepisode_steps = 500",
    );
    assert_eq!(
        (run.code, &run.json()["status"], &run.json()["objective"]),
        (3, &"diverged".into(), &"inf".into())
    );
}

#[test]
fn a_finite_process_gets_a_table() {
    let transitions = std::fs::canonicalize("problems/machine-repair.csv").unwrap();
    let result = solve_text(
        "mdp.toml",
        &format!("[policy_search]\nenvironment.mdp = {transitions:?}\nepisode_steps = 50\ndiscount = 0.95"),
    )
    .json();
    let best = solve("problems/machine-repair.toml", &[]).json();
    assert_eq!(result["states"], best["states"]);
    assert_close(
        result["optimal_cost"].as_f64().unwrap(),
        numbers(&best["value"]).iter().sum::<f64>() / best["states"].as_array().unwrap().len() as f64,
        1e-5,
    );
    assert_close(result["objective"].as_f64().unwrap(), result["optimal_cost"].as_f64().unwrap(), 0.3);
}
