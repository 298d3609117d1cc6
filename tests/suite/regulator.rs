//! The regulator: doubling against its SDP, against the plain recursion, and against simulation.

use bellcone::faer::linalg::solvers::Solve;
use bellcone::faer::{Mat, mat};
use bellcone::lqr::{Controller, Lqr, Weights};
use bellcone::sim::{LinearSystem, Plant, Rng, rollouts, stream};
use bellcone::solver::Choice;
use bellcone::{Settings, Status};
use proptest::prelude::*;
use rand::RngExt;

use crate::support::{assert_all_close, assert_close, flat, seeded};

pub fn random(rows: usize, columns: usize, rng: &mut Rng) -> Mat<f64> {
    Mat::from_fn(rows, columns, |_, _| rng.random_range(-1.0..1.0))
}

/// A plant that may be unstable, and the matrix of its weights.
pub fn random_problem(n: usize, m: usize, seed: u64) -> (Plant, Mat<f64>) {
    let mut rng = stream(seed, 0);
    let plant = Plant::new(
        1.6 / (n as f64).sqrt() * random(n, n, &mut rng),
        random(n, m, &mut rng) + Mat::<f64>::identity(n, m),
    );
    let root = random(n + m + 2, n + m, &mut rng);
    (plant.unwrap(), root.transpose() * &root)
}

pub fn weights(w: &Mat<f64>, n: usize) -> Weights {
    Weights::new(w.get(..n, ..n).to_owned(), w.get(n.., n..).to_owned())
        .unwrap()
        .with_cross(w.get(..n, n..).to_owned())
        .unwrap()
}

fn recursion(plant: &Plant, w: &Mat<f64>, discount: f64, terminal: Mat<f64>, stages: usize) -> Mat<f64> {
    let (ab, n) = (bellcone::faer::concat![[plant.a(), plant.b()]], plant.sizes().0);
    (0..stages).fold(terminal, |p, _| {
        let h = w + 0.5 * discount * (ab.transpose() * (&p + p.transpose()) * &ab);
        h.get(..n, ..n) - h.get(..n, n..) * h.get(n.., n..).partial_piv_lu().solve(h.get(n.., ..n))
    })
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn every_road_reaches_the_limit_of_the_recursion(seed: u64, n in 1usize..6, m in 1usize..4, discount in prop::sample::select(vec![0.5, 1.0]), stages in prop::sample::select(vec![1, 4, 3000])) {
        let ((plant, w), terminal) = (random_problem(n, m, seed), Mat::<f64>::identity(n, n));
        let exact = recursion(&plant, &w, discount, terminal.clone(), stages);
        let mut lqr = Lqr::new(plant, weights(&w, n)).unwrap().with_discount(discount).unwrap();
        if stages < 10 {
            lqr = lqr.with_horizon(stages, terminal).unwrap();
        }
        for (choice, tolerance) in [(Choice::Auto, 1e-10), (Choice::Clarabel, 2e-6), (Choice::Schur, 2e-6)] {
            let solution = lqr.solve(&Settings::using(choice)).unwrap();
            prop_assert!(solution.status.is_optimal(), "{choice:?} {:?}", solution.certificate);
            assert_all_close(&flat(&solution.riccati), &flat(&exact), tolerance);
            assert_close(lqr.cost(&solution.controller().unwrap()).unwrap(), solution.objective, 3.0 * tolerance);
        }
    }

    #[test]
    fn units_do_not_change_the_answer(seed: u64, n in 1usize..30, m in 1usize..5) {
        let ((plant, w), mut rng) = (random_problem(n, m.max(n / 3), seed), stream(seed, 1));
        let (units, m): (Vec<f64>, _) = ((0..w.nrows()).map(|_| 10f64.powi(rng.random_range(-4..5))).collect(), w.nrows() - n);
        let a = Mat::from_fn(n, n, |i, j| plant.a()[(i, j)] * units[j] / units[i]);
        let b = Mat::from_fn(n, m, |i, j| plant.b()[(i, j)] * units[n + j] / units[i]);
        let solve = |plant, w: &Mat<f64>| Lqr::new(plant, weights(w, n)).unwrap().solve(&Settings::default()).unwrap().riccati;
        let scaled = solve(Plant::new(a, b).unwrap(), &Mat::from_fn(n + m, n + m, |i, j| w[(i, j)] * units[i] * units[j]));
        assert_all_close(&flat(&Mat::from_fn(n, n, |i, j| scaled[(i, j)] / units[i] / units[j])), &flat(&solve(plant, &w)), 1e-8);
    }

    #[test]
    fn a_hidden_mode_is_found_in_any_coordinates(seed: u64, hidden in 0usize..4, is_unseen: bool) {
        let block = [mat![[1.5, 0.0], [0.0, 1.5]], mat![[0.6, 0.8], [-0.8, 0.6]], mat![[1.0, 1.0], [0.0, 1.0]], mat![[-1.0, 0.0], [0.0, 0.3]]][hidden].clone();
        let (mut rng, zeros) = (stream(seed, 0), Mat::<f64>::zeros(2, 2));
        let turn = random(4, 4, &mut rng).qr().compute_Q();
        let a = &turn * bellcone::faer::concat![[random(2, 2, &mut rng), random(2, 2, &mut rng)], [zeros, block]] * turn.transpose();
        let (reach, eye) = (&turn * bellcone::faer::concat![[random(2, 2, &mut rng)], [zeros]], Mat::<f64>::identity(4, 4));
        let (plant, weights) = match is_unseen {
            false => (Plant::new(a, reach), Weights::new(eye, Mat::identity(2, 2))),
            true => (Plant::new(a.transpose().to_owned(), eye.clone()), Weights::new(&reach * reach.transpose(), eye)),
        };
        let status = Lqr::new(plant.unwrap(), weights.unwrap()).unwrap().solve(&Settings::default()).unwrap().status;
        // An unstable mode that costs nothing can still be stabilised at a least cost.
        prop_assert_eq!(status, if is_unseen && hidden == 0 { Status::Optimal } else { Status::Infeasible });
    }
}

#[test]
fn a_held_input_gives_the_closed_forms() {
    let mass = Plant::zero_order_hold(mat![[0.0, 1.0], [0.0, 0.0]], mat![[0.0], [1.0]], 0.3).unwrap();
    assert_all_close(&[flat(mass.a()), flat(mass.b())].concat(), &[1.0, 0.0, 0.3, 1.0, 0.045, 0.3], 1e-15);
    let stiff = Plant::zero_order_hold(
        mat![[0.0, 7.0, 0.0], [-7.0, 0.0, 0.0], [0.0, 0.0, -1e7]],
        mat![[0.0], [7.0], [1e7]],
        2.0,
    )
    .unwrap();
    assert_all_close(&flat(stiff.b()), &[1.0 - 14f64.cos(), 14f64.sin(), 1.0], 1e-12);
}

#[test]
fn a_running_controller_pays_its_exact_cost() {
    let (plant, w) = random_problem(2, 2, 5);
    let lqr = Lqr::new(plant.clone(), weights(&w, 2)).unwrap();
    let k = lqr.solve(&Settings::default()).unwrap().gains.remove(0);
    let next = plant.a() - plant.b() * &k;
    let response =
        Controller::Response { x: vec![Mat::identity(2, 2), 0.9 * &next], u: vec![-&k, -1.1 * (&k * &next)] };
    for controller in
        [Controller::Static(1.1 * &k), Controller::Scheduled(vec![0.0 * &k, 2.0 * &k, k.clone()]), response]
    {
        let mut system =
            LinearSystem { spread: 1.0, weight: Some(w.clone()), ..LinearSystem::new(plant.clone(), 0.0) };
        let log = rollouts(&mut system, &mut controller.clone().start().unwrap(), 3, 400, 1);
        let p = lqr.cost_matrix(&controller).unwrap().unwrap();
        for (episode, outcomes) in log.outcomes().chunks(400).enumerate() {
            let x = log.x().row(400 * episode);
            assert_close(
                outcomes.iter().map(|outcome| outcome.cost.unwrap()).sum(),
                x * &p * x.transpose(),
                1e-10,
            );
        }
    }
    assert_eq!(lqr.cost(&Controller::Static(-50.0 * &k)), Ok(f64::INFINITY));
}
