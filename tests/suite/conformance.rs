//! One suite that every backend must pass. A backend that lacks a cone must say so.

use std::f64::consts::{E, SQRT_2};
use std::time::Duration;

use bellcone::faer::{Mat, Side, mat};
use bellcone::linalg::SharedMatrix;
use bellcone::model::{ModelError, Solution, norm2, sum_squares};
use bellcone::program::Reason;
use bellcone::progress::{Monitor, Stop};
use bellcone::solver::{Choice, SolveError};
use bellcone::{Expr, Model, Settings, Status};

use crate::support::{NAMED_SOLVERS, assert_all_close, assert_close, flat};

/// Calls `verify` with the solution of each backend that has the model's cones.
#[track_caller]
fn on_every_backend(model: &Model, verify: impl Fn(Solution)) {
    for &choice in NAMED_SOLVERS {
        match model.solve_with(&Settings::using(choice)) {
            Err(ModelError::Solve(SolveError::MissingCone { cone, .. })) => {
                assert!(choice != Choice::Clarabel && !cone.is_polyhedral())
            }
            solution => {
                let solution = solution.unwrap();
                assert_eq!(solution.outcome().solver.parse(), Ok(choice));
                verify(solution);
            }
        }
    }
}

#[track_caller]
fn assert_optimum(model: &Model, objective: f64) {
    on_every_backend(model, |solution| {
        let outcome = solution.outcome();
        assert_eq!(outcome.status, Status::Optimal, "{}: {:?}", outcome.solver, outcome.certificate);
        assert_close(solution.objective(), objective, 1e-6);
    });
}

#[test]
fn linear_program_with_prices() {
    let mut model = Model::new();
    let x = model.vector("x", 2);
    let stock = model.at_most("stock", mat![[1.0, 0.0], [0.0, 2.0], [3.0, 2.0]] * &x, [4.0, 12.0, 18.0]);
    model.at_least("sign", &x, 0.0);
    model.maximize(x.dot([3.0, 5.0]) + 1.0);
    on_every_backend(&model, |solution| {
        assert_close(solution.objective(), 37.0, 1e-6);
        assert_all_close(&flat(&solution.value(&x).unwrap()), &[2.0, 6.0], 1e-6);
        assert_all_close(&flat(&solution.dual(stock).unwrap()), &[0.0, 1.5, 1.0], 1e-6);
    });
}

#[test]
fn equality_duals_have_cvxpys_sign() {
    let mut model = Model::new();
    let x = model.vector("x", 2);
    let total = model.equal("total", x.sum(), 2.0);
    model.minimize(sum_squares(&x));
    on_every_backend(&model, |solution| assert_close(solution.dual(total).unwrap()[(0, 0)], -2.0, 1e-6));
}

#[test]
fn programs_without_constraints_or_variables() {
    let mut model = Model::new();
    assert_optimum(&model, 0.0);
    model.at_most("true", 1.0, 2.0);
    assert_optimum(&model, 0.0);
    model.at_most("false", 2.0, 1.0);
    on_every_backend(&model, |solution| assert_eq!(solution.conflict(), ["false"]));

    let mut model = Model::new();
    let x = model.scalar("x");
    model.minimize(sum_squares(&x) - 2.0 * &x);
    assert_optimum(&model, -1.0);
    model.minimize(&x);
    on_every_backend(&model, |solution| assert_eq!(solution.status(), &Status::Unbounded));
}

#[test]
fn zero_optima_idle_variables_and_absent_bounds() {
    let mut model = Model::new();
    let (x, _idle) = (model.vector("x", 3), model.vector("idle", 2));
    model.at_least("sign", &x, [0.0, 0.0, 1e-17]);
    model.at_most("cap", &x, [f64::INFINITY, 1e9, 1.0]);
    model.equal("tie", x.at(0), x.at(1));
    model.minimize(x.sum());
    assert_optimum(&model, 0.0);
}

#[test]
fn infeasible_even_with_a_ray() {
    let mut model = Model::new();
    let (x, y) = (model.scalar("x"), model.scalar("y"));
    model.at_least("high", &x, 2.0);
    model.at_most("low", &x, 1.0);
    model.at_least("sign", &y, 0.0);
    model.maximize(&y);
    on_every_backend(&model, |solution| {
        assert_eq!((solution.status(), solution.objective()), (&Status::Infeasible, f64::NEG_INFINITY));
        assert_eq!(solution.conflict(), ["high", "low"]);
        assert_eq!(solution.value(&x), Err(ModelError::NotOptimal(Status::Infeasible)));
    });
}

#[test]
fn unbounded_comes_with_a_feasible_point() {
    let mut model = Model::new();
    let x = model.vector("x", 2);
    model.at_least("floor", &x, 1.0);
    model.minimize(sum_squares(x.at(0)) - x.at(1));
    on_every_backend(&model, |solution| {
        assert_eq!((solution.status(), solution.objective()), (&Status::Unbounded, f64::NEG_INFINITY));
        assert!(flat(&solution.candidate(&x).unwrap()).iter().all(|&x| x > 1.0 - 1e-6));
    });
}

#[test]
fn far_and_faint_optima_are_found() {
    let mut model = Model::new();
    let x = model.scalar("x");
    model.at_least("sign", &x, 0.0);
    model.minimize(0.5e-5 * sum_squares(&x) - &x);
    assert_optimum(&model, -5e4);
    model.at_least("far", &x, 1e8);
    model.minimize(0.5 * sum_squares(&x));
    assert_optimum(&model, 5e15);
}

#[test]
fn dense_blocks() {
    // The tangents of the unit circle, one of which faces the objective.
    let normals = Mat::from_fn(360, 2, |i, j| (i as f64 - 90.0 * j as f64).to_radians().cos());
    let mut model = Model::new();
    let (shift, x) = (model.scalar("shift"), model.vector("x", 2));
    model.at_most("tangents", &SharedMatrix::from(normals) * &x - &shift, 1.0);
    model.equal("shift", &shift, 1.0);
    model.maximize(x.sum());
    assert_optimum(&model, 2.0 * SQRT_2);
}

#[test]
fn second_order_cones() {
    let mut model = Model::new();
    let x = model.vector("x", 2);
    let ball = model.at_most("ball", norm2(&x), 2.0);
    model.maximize(x.dot([3.0, 4.0]));
    on_every_backend(&model, |solution| assert_close(solution.dual(ball).unwrap()[(0, 0)], 5.0, 1e-6));
    model.at_most("smaller ball", sum_squares(&x), 1.0);
    assert_optimum(&model, 5.0);
}

#[test]
fn semidefinite_cones_of_every_size() {
    // From side 4 on, Clarabel goes through the LAPACK adapter.
    for side in [1, 2, 3, 4, 7, 20] {
        let a = Mat::from_fn(side, side, |i, j| ((i * j + i + j + 1) as f64).sin());
        let mut model = Model::new();
        let t = model.scalar("t");
        let bound = model.psd("bound", &t * Expr::eye(side) - &a);
        model.minimize(&t);
        let largest = a.self_adjoint_eigenvalues(Side::Lower).unwrap()[side - 1];
        on_every_backend(&model, |solution| {
            assert_close(solution.objective(), largest, 1e-6);
            let z = solution.dual(bound).unwrap();
            assert_all_close(&flat(&(&a * &z)), &flat(&(largest * &z)), 1e-3);
        });
    }
}

#[test]
fn large_sparse_semidefinite_cone() {
    let side = 80;
    let a = Mat::from_fn(side, side, |i, j| f64::from(i.abs_diff(j) == 1));
    let mut model = Model::new();
    let t = model.scalar("t");
    model.psd("bound", &t * Expr::eye(side) - &a);
    model.minimize(&t);
    assert_optimum(&model, 2.0 * (std::f64::consts::PI / 81.0).cos());
}

#[test]
fn exponential_and_power_cones() {
    let mut model = Model::new();
    let (p, entropy) = (model.vector("p", 4), model.vector("entropy", 4));
    model.exponential("entropy", &entropy, &p, 1.0);
    model.equal("total", p.sum(), 1.0);
    model.maximize(entropy.sum());
    assert_optimum(&model, 4f64.log(E));

    let mut model = Model::new();
    let (x, mean) = (model.vector("x", 2), model.scalar("mean"));
    model.power("mean", 0.25, x.at(0), x.at(1), &mean);
    model.at_most("budget", x.sum(), 1.0);
    model.maximize(&mean);
    assert_optimum(&model, 0.25f64.powf(0.25) * 0.75f64.powf(0.75));
}

#[test]
fn parameters_update_matrix_vectors_and_bounds() {
    let mut model = Model::new();
    let x = model.scalar("x");
    let [slope, cap, target] = ["slope", "cap", "target"].map(|name| model.parameter(name, 1, 1));
    model.at_most("cap", &slope * &x, &cap);
    model.minimize(sum_squares(&x - &target));
    for &choice in NAMED_SOLVERS {
        let mut solver = model.compile(&Settings::using(choice)).unwrap();
        assert_eq!(solver.solve().unwrap_err(), ModelError::UnsetParameter("slope".to_owned()));
        let steps = [
            [1.0, 1.0, 3.0, 1.0],
            [2.0, 1.0, 3.0, 0.5],
            [0.0, 1.0, 3.0, 3.0],
            [0.0, -1.0, 3.0, f64::NAN],
            [1.0, f64::INFINITY, 5.0, 5.0],
            [1.0, 2.0, 5.0, 2.0],
        ];
        for [a, b, c, want] in steps {
            [(&slope, a), (&cap, b), (&target, c)]
                .into_iter()
                .for_each(|(parameter, value)| solver.set(parameter, value).unwrap());
            let solution = solver.solve().unwrap();
            match want.is_nan() {
                true => assert_eq!(solution.status(), &Status::Infeasible),
                false => assert_close(solution.value(&x).unwrap()[(0, 0)], want, 1e-4),
            }
        }
    }
}

fn smoothing(length: usize) -> (Model, Expr) {
    let mut model = Model::new();
    let (x, shift) = (model.vector("x", length), model.parameter("shift", 1, 1));
    model.at_most("rate", x.segment(1..) - x.segment(..length - 1), 0.05);
    model.minimize(sum_squares(&x - &shift - Expr::from_fn(length, 1, |i, _| (0.1 * i as f64).sin())));
    (model, shift)
}

#[test]
#[cfg(feature = "osqp")]
fn osqp_starts_from_its_last_answer() {
    let (model, shift) = smoothing(200);
    let mut solver = model.compile(&Settings::using(Choice::Osqp)).unwrap();
    let [cold, warm] = [0.0, 1e-6].map(|value| {
        solver.set(&shift, value).unwrap();
        solver.solve().unwrap().outcome().iterations
    });
    assert!(2 * warm <= cold, "{warm} iterations after {cold}");
}

#[test]
fn a_stop_is_never_mistaken_for_an_answer() {
    let (model, shift) = smoothing(100_000);
    let cancelled = Monitor::default();
    cancelled.cancel();
    for &choice in NAMED_SOLVERS {
        for (monitor, stop) in [
            (cancelled.clone(), Stop::Cancelled),
            (Monitor::default().with_time_limit(Duration::ZERO), Stop::TimeLimit),
        ] {
            let mut solver = model.compile(&Settings { monitor, ..Settings::using(choice) }).unwrap();
            solver.set(&shift, 0.0).unwrap();
            assert_eq!(solver.solve().unwrap().status(), &Status::Unverified(Reason::Stopped(stop)));
        }
    }
}

#[test]
fn a_small_optimum_keeps_its_digits() {
    let mut model = Model::new();
    let (x, y) = (model.scalar("x"), model.scalar("y"));
    model.psd("hyperbola", bellcone::block![[&x, 1.0], [1.0, &y]]);
    model.at_most("cap", &y, 1e6);
    model.minimize(&x);
    on_every_backend(&model, |solution| assert_close(1e6 * solution.objective(), 1.0, 1e-6));
}
