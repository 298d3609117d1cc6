//! MPC: the structured road against the model, and what an embedded controller promises.

use bellcone::Status;
use bellcone::faer::{Mat, mat};
use bellcone::lqr::Weights;
use bellcone::mpc::{Conflict, FittedModel, LearningMpc, Mpc, MpcError, NonlinearMpc, Planner, Rows, Signal};
use bellcone::rand::RngExt;
use bellcone::sim::{AnyOf, Environment, Pendulum, Plant, Rng, evenly, scattered, stream};
use bellcone::solver::{Choice, Settings};
use proptest::prelude::*;

use crate::support::{assert_all_close, assert_close, flat, seeded};

fn scalar(a: f64, r: f64, horizon: usize) -> Mpc {
    Mpc::new(
        Plant::new(mat![[a]], mat![[1.0]]).unwrap(),
        Weights::new(mat![[1.0]], mat![[r]]).unwrap(),
        horizon,
    )
    .unwrap()
}

fn with(mut mpc: Mpc, signals: &[(Signal, &[f64])]) -> Mpc {
    signals.iter().for_each(|(signal, rows)| mpc.set(*signal, rows).unwrap());
    mpc
}

fn random(rng: &mut Rng, rows: usize, columns: usize) -> Mat<f64> {
    Mat::from_fn(rows, columns, |_, _| rng.random_range(-1.0..1.0))
}

/// A problem with each feature by chance, and a state to start from.
fn random_problem(seed: u64, is_fixed: bool) -> (Mpc, Vec<f64>) {
    let rng = &mut stream(seed, 0);
    let (n, m, horizon) = (rng.random_range(1..7), rng.random_range(1..4), rng.random_range(1..25));
    let a = random(rng, n, n);
    let radius = a.eigenvalues().unwrap().iter().map(|value| value.norm()).fold(0.0, f64::max);
    let (a, b) = (rng.random_range(0.5..1.25) / radius * a, random(rng, n, m));
    let count = if !is_fixed && rng.random_bool(0.2) { 5 } else { 1 };
    let plants = (0..count)
        .map(|t| Plant::new(&a + 0.02 * t as f64 * random(rng, n, n), b.clone()).unwrap())
        .collect();
    let square = |rng: &mut Rng, side: usize, floor: f64| {
        let root = random(rng, side, side);
        (if rng.random_bool(0.5) { &root * root.transpose() } else { Mat::zeros(side, side) })
            + floor * Mat::<f64>::identity(side, side)
    };
    let mut mpc =
        Mpc::time_varying(plants, Weights::new(square(rng, n, 0.5), square(rng, m, 0.1)).unwrap(), horizon)
            .unwrap();
    if rng.random_bool(0.3) {
        mpc = mpc.with_rate_weight(square(rng, m, 0.2)).unwrap();
    }
    if rng.random_bool(0.4) {
        let side = n + m * rng.random_range(0..2);
        mpc = mpc.with_terminal(square(rng, side, 0.0)).unwrap();
    }
    if rng.random_bool(0.4) {
        mpc = mpc.with_soft_penalty(10f64.powf(rng.random_range(-1.0..3.0))).unwrap();
    }
    if rng.random_bool(0.3) {
        let d = Mat::from_fn(2, m, |row, _| row as f64);
        mpc = mpc
            .with_constraints(Rows {
                c: random(rng, 2, n),
                d,
                min: vec![-1.0, f64::NEG_INFINITY],
                max: vec![1.5, 0.7],
            })
            .unwrap();
    }
    if rng.random_bool(0.2) {
        let reach = rng.random_range(0..2) as f64 * 0.3;
        mpc = mpc.with_terminal_set(random(rng, 1, n), vec![-reach], vec![reach]).unwrap();
    }
    let tightness = rng.random_range(0.1..1.0);
    for signal in Signal::ALL {
        let (chance, low, high) = match signal {
            Signal::Reference | Signal::InputReference => {
                (if seed.is_multiple_of(3) { 1.0 } else { 0.0 }, -1.0, 1.0)
            }
            Signal::Disturbance => (0.3, -0.1, 0.1),
            Signal::StateMin => (0.5, -2.5, -0.5),
            Signal::StateMax => (0.5, 0.5, 2.5),
            Signal::InputMin => (0.8, -tightness, 0.0),
            Signal::InputMax => (0.8, 0.05, tightness),
            Signal::RateMax => (0.3, 0.1, 0.6),
        };
        // Limits of 0 have no size of their own.
        let factor = f64::from(
            !seed.is_multiple_of(5)
                || ![Signal::StateMin, Signal::InputMin].contains(&signal)
                || rng.random_bool(0.4),
        );
        let length = signal.width((n, m)) * if rng.random_bool(0.3) { 8 } else { 1 };
        if rng.random_bool(chance) {
            mpc.set(signal, &(0..length).map(|_| factor * rng.random_range(low..high)).collect::<Vec<_>>())
                .unwrap();
        }
    }
    (mpc, flat(&(2.0 * random(rng, n, 1))))
}

#[test]
fn the_structured_road_agrees_with_the_model() {
    let mut unverified = 0;
    for seed in (0..400).chain([12475056061292724244]) {
        let (mpc, mut state) = random_problem(seed, false);
        let (mut controller, rng) = (mpc.controller(&Settings::default()).unwrap(), &mut stream(seed, 1));
        for _ in 0..6 {
            let now = controller.problem().clone();
            let (slow, _) =
                Planner::new(&now, &Settings::using(Choice::Clarabel)).unwrap().step(&state).unwrap();
            let step = controller.step(&state).unwrap();
            let (status, input) = (step.status, step.input.to_vec());
            assert_eq!(step.conflict.is_some(), status == Status::Infeasible);
            match (&status, &slow.status) {
                (Status::Unverified(_), _) => {
                    assert!(
                        !slow.status.is_optimal() || slow.objective > 1e9,
                        "seed {seed} is an ordinary problem"
                    );
                    unverified += 1;
                }
                (_, Status::Unverified(_)) => {}
                (fast, slow) => assert_eq!(fast, slow, "seed {seed}"),
            }
            if status.is_optimal() && slow.status.is_optimal() {
                assert_close(controller.objective(), slow.objective, 2e-6);
                let reach = 2e-4 * slow.objective.sqrt().max(1.0);
                assert!(
                    input.iter().zip(&slow.inputs).all(|(fast, slow)| (fast - slow).abs() <= reach),
                    "seed {seed}"
                );
            }
            let push = flat(&random(rng, state.len(), 1));
            state = now.predict(&state, &input)[state.len()..]
                .iter()
                .zip(push)
                .map(|(x, push)| x + 0.2 * push)
                .collect();
        }
    }
    println!("{unverified} of 2,406 steps are unverified");
    assert!(unverified <= 12, "{unverified} steps on the edge of feasibility are unverified");
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_step_allocates_nothing(seed: u64) {
        let (mpc, state) = random_problem(seed, true);
        let mut controller = mpc.controller(&Settings::default()).unwrap();
        let states: Vec<Vec<f64>> = [1.0, 0.9, 30.0, -1.0, 0.0, 0.3].map(|factor| state.iter().map(|x| factor * x).collect()).into();
        let limits = vec![0.4; mpc.sizes().1 * mpc.horizon()];
        let counted = allocation_counter::measure(|| {
            for state in &states {
                controller.step(state).unwrap();
                controller.set(Signal::InputMax, &limits).unwrap();
            }
        });
        prop_assert_eq!(counted.count_total, 0);
    }
}

#[test]
fn the_terminal_cost_knows_the_rate_weight() {
    let terminal = scalar(1.0, 0.0, 3).with_rate_weight(mat![[1.0]]).unwrap().terminal_weight().unwrap();
    assert_all_close(&flat(&terminal), &[1.600485, 0.480534, 0.480534, 0.769087], 1e-6);
}

#[test]
fn a_plant_that_runs_away_is_pushed_back_as_hard_as_can_be() {
    for (a, horizon) in [(1.5, 50), (1.2, 100), (2.0, 200)] {
        let mpc = with(scalar(a, 1.0, horizon), &[(Signal::InputMin, &[-1.0]), (Signal::InputMax, &[1.0])]);
        let mut controller = mpc.controller(&Settings::default()).unwrap();
        for (state, input) in [(9.0, -1.0), (-9.0, 1.0)] {
            let step = controller.step(&[state]).unwrap();
            assert_eq!((step.status, step.input), (Status::Optimal, &[input][..]));
        }
        // Near 0 no limit binds, and the gain is that of the scalar Riccati equation.
        let p = 0.5 * (a * a + (a.powi(4) + 4.0).sqrt());
        assert_close(controller.step(&[0.1]).unwrap().input[0], -0.1 * a * p / (1.0 + p), 1e-9);
    }
}

#[test]
fn an_infeasible_step_names_its_limit_and_does_not_spoil_the_next() {
    let mpc = with(scalar(1.0, 1.0, 3), &[(Signal::InputMin, &[-1.0]), (Signal::StateMax, &[1.0])]);
    let mut controller = mpc.controller(&Settings::default()).unwrap();
    let step = controller.step(&[3.0]).unwrap();
    assert_eq!((step.status, step.input), (Status::Infeasible, &[-1.0][..]));
    assert_eq!(step.conflict, Some(Conflict { limit: "state_max", entry: 0, stage: 1 }));
    assert_eq!(controller.step(&[f64::NAN]).unwrap_err().to_string(), "entry 0 of the measured state is NaN");
    assert_close(controller.step(&[1.5]).unwrap().input[0], -0.9270509831248422, 1e-12);

    controller.set(Signal::InputMax, &[-2.0]).unwrap();
    assert_eq!(
        controller.step(&[0.0]).unwrap_err().to_string(),
        "input_min[0] = -1 is above input_max[0] = -2"
    );
    controller.set(Signal::InputMin, &[-3.0]).unwrap();
    assert_eq!(controller.step(&[0.0]).unwrap().input, [-2.0]);
}

#[test]
fn a_step_at_its_cap_is_unverified_and_keeps_the_limits() {
    let mpc = with(scalar(1.0, 1.0, 10), &[(Signal::RateMax, &[0.1])]);
    let mut controller = mpc.controller(&Settings::default()).unwrap();
    controller.set_iteration_limit(1);
    let step = controller.step(&[10.0]).unwrap();
    assert!(matches!(step.status, Status::Unverified(_)) && step.input == [-0.1]);
}

#[test]
fn units_do_not_matter() {
    for unit in [1e-9, 1.0, 1e9] {
        let mpc = with(scalar(1.0, 1.0, 3), &[(Signal::InputMin, &[-unit]), (Signal::StateMax, &[unit])])
            .with_soft_penalty(100.0 * unit)
            .unwrap();
        let mut controller = mpc.controller(&Settings::default()).unwrap();
        assert!(controller.step(&[3.0 * unit]).unwrap().status.is_optimal());
        assert_close(controller.planned_inputs()[2] / unit, -0.6180339887498949, 1e-9);
    }
}

#[test]
fn ramps_and_known_disturbances_leave_no_offset() {
    let cart = Plant::new(mat![[1.0, 1.0], [0.0, 1.0]], mat![[0.5], [1.0]]).unwrap();
    let mpc = Mpc::new(cart, Weights::new(Mat::identity(2, 2), mat![[1.0]]).unwrap(), 10).unwrap();
    let ramp: Vec<f64> = (0..80).flat_map(|t| [0.5 * f64::from(t), 0.5]).collect();
    let run = with(mpc.clone(), &[(Signal::Reference, &ramp), (Signal::Disturbance, &[0.1, 0.2])])
        .run(&[0.0; 2], 60, &[], &Settings::default())
        .unwrap();
    assert_all_close(&run.states[120..], &[30.0, 0.5], 1e-9);
    assert_eq!(with(mpc, &[(Signal::Reference, &[1.0, 1.0])]).prepare(), Err(MpcError::NotHeld(0)));
}

fn holds_the_pendulum(model: impl Environment + Clone) -> usize {
    let held = |seed: &u64| {
        let weights = Weights::new(mat![[1.0, 0.0], [0.0, 0.1]], mat![[0.001]]).unwrap();
        let (mut mpc, mut start) =
            (NonlinearMpc::new(model.clone(), weights, 20).unwrap().with_angles(vec![0]).unwrap(), [0.0; 2]);
        mpc.set_limit(Signal::InputMin, &[-2.0]).and(mpc.set_limit(Signal::InputMax, &[2.0])).unwrap();
        Pendulum::default().reset(&mut stream(*seed, 0), &mut start);
        let run = mpc.run(&mut Pendulum::default(), &start, 200, &Settings::default()).unwrap();
        run.states[360..].iter().all(|entry| entry.abs() < 0.05)
    };
    (0..20).filter(held).count()
}

#[test]
fn the_pendulum_is_held_under_a_wrong_mass_and_under_a_fitted_model() {
    let region = [(-3.1, 3.1), (-6.5, 6.5)];
    let log =
        scattered(&mut Pendulum::default(), &mut AnyOf(vec![-2.0, -0.5, 0.5, 2.0]), 300, 0, evenly(&region));
    assert_eq!([0.8, 1.2].map(|mass| holds_the_pendulum(Pendulum { mass })), [20, 20]);
    assert_eq!(holds_the_pendulum(FittedModel::polynomial(&log, vec![0], 2).unwrap()), 20);
}

#[test]
fn learning_never_raises_the_cost_and_a_short_horizon_stalls() {
    for (horizon, episodes, last) in [(4, 8, 49.916360044), (2, 30, 50.0357954564)] {
        let cart = Plant::new(mat![[1.0, 1.0], [0.0, 1.0]], mat![[0.0], [1.0]]).unwrap();
        let mpc = Mpc::new(cart, Weights::new(Mat::identity(2, 2), mat![[1.0]]).unwrap(), horizon).unwrap();
        let mpc = with(
            mpc,
            &[
                (Signal::StateMin, &[-4.0; 2]),
                (Signal::StateMax, &[4.0; 2]),
                (Signal::InputMin, &[-1.0]),
                (Signal::InputMax, &[1.0]),
            ],
        );
        let task = LearningMpc::new(&mpc, &[-3.95, -0.05], &[1.0, 0.0, 0.0, 0.0, -0.75, -0.2]).unwrap();
        let costs = task.run(episodes, &Settings::default()).unwrap().episode_costs;
        assert!(costs.array_windows().all(|&[before, after]| after <= before * (1.0 + 1e-8)), "{costs:?}");
        assert_close(costs[0], 51.9325, 1e-12);
        assert_close(costs[episodes], last, 1e-6);
    }
}
