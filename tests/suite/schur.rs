//! The paths of the Schur interior point that small programs do not reach, each against Clarabel or a closed form.

use bellcone::faer::Mat;
use bellcone::linalg::from_entries;
use bellcone::model::{ModelError, norm2, sum_squares};
use bellcone::solver::{Choice, SolveError};
use bellcone::{Expr, Model, Settings, Status, block};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::support::assert_close;

fn random(rng: &mut Pcg64, rows: usize, columns: usize) -> Mat<f64> {
    Mat::from_fn(rows, columns, |_, _| rng.random_range(-1.0..1.0))
}

/// `auto` picks the Schur solver, which gets Clarabel's optimum at its first attempt.
#[track_caller]
fn assert_matches_clarabel(model: &Model) {
    let (ours, theirs) =
        (model.solve().unwrap(), model.solve_with(&Settings::using(Choice::Clarabel)).unwrap());
    assert_eq!(
        (ours.status(), ours.outcome().solver, ours.outcome().attempts),
        (&Status::Optimal, "schur", 1)
    );
    assert_close(ours.objective(), theirs.objective(), 2e-6);
}

#[test]
fn tall_dense_programs_by_constraint_generation() {
    let rng = &mut Pcg64::seed_from_u64(1);
    let (g, q) = (random(rng, 4000, 12), random(rng, 12, 1));
    let mut model = Model::new();
    let x = model.vector("x", 12);
    let h =
        Expr::from_fn(4000, 1, |i, _| if i % 7 == 0 { f64::INFINITY } else { 1.0 + 0.1 * (i % 5) as f64 });
    model.at_most("rows", &g * &x, h);
    model.equal("tie", x.at(0), x.at(1) + 0.01);
    model.minimize(x.dot(&q));
    assert_matches_clarabel(&model);
    model.at_most("ball", norm2(x.segment(..4)), 0.05);
    model.minimize(x.dot(&q) + 0.1 * sum_squares(&x));
    assert_matches_clarabel(&model);
    model.at_least("far", x.at(5), 100.0);
    assert_eq!(model.solve_with(&Settings::using(Choice::Schur)).unwrap().conflict(), ["rows", "far"]);
}

#[test]
fn one_row_among_thousands_decides_between_bounded_and_unbounded() {
    for (last, status) in [(1.0, Status::Optimal), (-1.0, Status::Unbounded)] {
        let mut g = random(&mut Pcg64::seed_from_u64(2), 3000, 5);
        (0..3000).for_each(|i| g[(i, 0)] = if i == 1234 { last } else { -1.0 });
        let mut model = Model::new();
        let x = model.vector("x", 5);
        model.at_most("rows", &g * &x, 1.0);
        model.at_most("box", bellcone::model::norm_inf(x.segment(1..)), 1.0);
        model.maximize(x.at(0));
        assert_eq!(model.solve_with(&Settings::using(Choice::Schur)).unwrap().status(), &status);
    }
}

#[test]
fn tall_sparse_programs_by_the_sparse_complement() {
    let (rng, n) = (&mut Pcg64::seed_from_u64(3), 400);
    let entries: Vec<_> =
        (0..12 * n * 4).map(|k| (k / 4, (k / 48 + k % 4) % n, rng.random_range(-1.0..1.0))).collect();
    let mut model = Model::new();
    let x = model.vector("x", n);
    model.at_most("rows", from_entries::<usize>((12 * n, n), entries.into_iter()) * &x, 1.0);
    model.equal("ends", x.at(0) + x.at(n - 1), 0.1);
    model.minimize(x.dot(random(rng, n, 1)));
    assert_matches_clarabel(&model);
}

fn bounded_real(side: usize, is_discrete: bool, seed: u64) -> Model {
    let rng = &mut Pcg64::seed_from_u64(seed);
    let (a, b, c) =
        (random(rng, side, side) / (side as f64).sqrt(), random(rng, side, 2), random(rng, 2, side));
    let mut model = Model::new();
    let (p, g) = (model.symmetric("P", side), model.scalar("g"));
    let (decay, cross, own) = match is_discrete {
        true => (a.transpose() * &p * &a - &p, a.transpose() * &p * &b, b.transpose() * &p * &b),
        false => (a.transpose() * &p + &p * &a - 2.0 * &p, &p * &b, Expr::zeros(2, 2)),
    };
    model.psd("positive", &p);
    model.psd("gain", -block![[decay + c.transpose() * &c, &cross], [cross.t(), own - &g * Expr::eye(2)]]);
    model.minimize(&g);
    model
}

#[test]
fn bounded_real_inequalities_whose_optima_are_degenerate() {
    (0..8).for_each(|seed| assert_matches_clarabel(&bounded_real(8 + seed as usize, seed % 2 == 0, seed)));
}

#[test]
fn the_cut_bound_of_an_odd_cycle() {
    // Each variable has one entry, and the slack stays sparse.
    let side = 71;
    let laplacian = Mat::from_fn(side, side, |i, j| {
        2.0 * f64::from(i == j) - f64::from([1, side - 1].contains(&i.abs_diff(j)))
    });
    let mut model = Model::new();
    let y = model.vector("y", side);
    model.psd("cut", y.diag() - 0.25 * laplacian);
    model.minimize(y.sum());
    let exact = 0.5 * side as f64 * (1.0 + (std::f64::consts::PI / side as f64).cos());
    assert_close(model.solve_with(&Settings::using(Choice::Schur)).unwrap().objective(), exact, 1e-6);
}

#[test]
fn results_do_not_depend_on_the_thread_count() {
    let model = bounded_real(32, true, 9);
    let on = |threads| {
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap()
            .install(|| model.solve().unwrap())
    };
    assert!(on(1).outcome().x == on(3).outcome().x);
}

#[test]
fn a_factorisation_that_cannot_fit_is_refused_with_its_size() {
    let mut model = Model::new();
    let x = model.symmetric("X", 500);
    model.psd("above", &x - Expr::ones(500, 500));
    model.minimize(x.trace());
    for choice in [Choice::Auto, Choice::Schur, Choice::Clarabel] {
        let refusal = model.solve_with(&Settings::using(choice)).unwrap_err();
        assert!(
            matches!(refusal, ModelError::Solve(SolveError::TooLarge { gigabytes, .. }) if gigabytes > 100.0)
        );
    }
}

#[test]
fn a_matrix_variable_with_few_constraints_is_solved_through_its_dual() {
    let rng = &mut Pcg64::seed_from_u64(9);
    let (c, d) = (random(rng, 14, 14), random(rng, 14, 14));
    let mut model = Model::new();
    let (x, free, signed) = (model.symmetric("X", 14), model.vector("free", 2), model.vector("signed", 2));
    let entry = |i, j| x.dot(Mat::from_fn(14, 14, |k, l| f64::from((k, l) == (i, j))));
    model.psd("shifted", 2.0 * &x - 0.1 * Expr::eye(14));
    model.at_least("signs", &signed, -0.5);
    model.equal("units", x.diag(), 1.0);
    model.equal("tie", x.dot(&d), free.at(0) + signed.sum());
    model.at_most("ball", norm2(&free), 1.0);
    model.at_most(
        "caps",
        block![[entry(0, 3)], [entry(1, 3)]],
        Expr::from_fn(2, 1, |i, _| [0.1, f64::INFINITY][i]),
    );
    model.maximize(x.dot(&c) + free.at(1) - signed.at(0) - 0.5 * signed.at(1) + 3.0);
    assert_matches_clarabel(&model);
    let tight = model.solve().unwrap().objective();
    model.at_least("loose", &free, -1e20);
    assert_close(model.solve().unwrap().objective(), tight, 2e-6);
    model.at_least("far", entry(0, 1), 2.0);
    assert_eq!(model.solve_with(&Settings::using(Choice::Schur)).unwrap().status(), &Status::Infeasible);

    // The least eigenvalue of a path, at a size whose own complement would not fit in memory.
    for (is_trace_held, objective) in
        [(true, -2.0 * (std::f64::consts::PI / 321.0).cos()), (false, f64::NEG_INFINITY)]
    {
        let mut model = Model::new();
        let x = model.symmetric("X", 320);
        model.psd("positive", &x);
        model.at_least("floor", x.trace(), 1.0);
        model.at_most("cap", x.trace(), if is_trace_held { 1.0 } else { f64::INFINITY });
        model.minimize(x.dot(Mat::from_fn(320, 320, |i, j| -f64::from(i.abs_diff(j) == 1))));
        let found = model.solve().unwrap().objective();
        assert!(found == objective || (found - objective).abs() < 2e-6, "{found}");
    }
}
