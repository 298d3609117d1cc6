//! The modeling layer against dense arithmetic and closed forms.

use bellcone::faer::linalg::solvers::SolveLstsq;
use bellcone::faer::{Mat, mat};
use bellcone::linalg::{SharedMatrix, from_entries};
use bellcone::model::{Convex, Mistake, ModelError, Shape, norm_inf, norm1, norm2, quad_form, sum_squares};
use bellcone::{Expr, Model, Settings, block};
use proptest::prelude::*;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::support::{assert_all_close, assert_close, flat, seeded};

fn random(rng: &mut Pcg64, rows: usize, columns: usize) -> Mat<f64> {
    Mat::from_fn(rows, columns, |_, _| if rng.random_bool(0.7) { rng.random_range(-1.0..1.0) } else { 0.0 })
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn expressions_agree_with_dense_arithmetic(seed: u64, m in 2usize..6, n in 2usize..6) {
        let rng = &mut Pcg64::seed_from_u64(seed);
        let [x0, b] = [(); 2].map(|()| random(rng, m, n));
        let (a, p0, v0) = (random(rng, m, m), random(rng, n, n), random(rng, m, 1));
        let sparse = from_entries::<u32>((m, m), (0..m * m).map(|k| (k / m, k % m, a[(k / m, k % m)])));
        let mut model = Model::new();
        let (x, v, p) = (model.matrix("X", m, n), model.vector("v", m), model.parameter("P", n, n));
        model.equal("X", &x, &x0);
        model.equal("v", &v0, &v);
        let mut solver = model.compile(&Settings::default()).unwrap();
        solver.set(&p, &p0).unwrap();
        let solution = solver.solve().unwrap();

        let (shared, trace) = (SharedMatrix::from(a.clone()), mat![[(x0.transpose() * &b).diagonal().column_vector().sum()]]);
        let pairs = [
            (&a * &x * &p - 2.0 * &x + &b, &a * &x0 * &p0 - 2.0 * &x0 + &b),
            (&sparse * &x + (x.t() * &sparse).t() / 2.0, &a * &x0 + 0.5 * a.transpose() * &x0),
            (&sparse * &v - &shared * (3.0 * &v) + &v, &v0 - 2.0 * &a * &v0),
            ((&shared * &v).t() * &b, (&a * &v0).transpose() * &b),
            (x.dot(&b), trace.clone()),
            ((x.t() * &b).trace(), trace.clone()),
            (x.times_each(&b).sum(), trace.clone()),
            ((0..m * n).map(|k| x.vec().at(k) * b[(k % m, k / m)]).sum(), trace),
            (x.kron(&a), x0.kron(&a)),
            (v.diag() * &b, v0.col(0).as_diagonal() * &b),
            (block![[&x, &v], [&p, Expr::zeros(n, 1)]].slice(1..m, 1..), Mat::from_fn(m - 1, n, |i, j| if j + 1 < n { x0[(i + 1, j + 1)] } else { v0[(i + 1, 0)] })),
            (x.select(&[1, 0]).row(0), x0.subrows(1, 1).to_owned()),
        ];
        for (expr, want) in pairs {
            prop_assert!((solution.value(&expr).unwrap() - want).norm_max() < 1e-7);
        }
    }

    #[test]
    fn least_squares_is_the_same_in_every_form(seed: u64) {
        let rng = &mut Pcg64::seed_from_u64(seed);
        let (a, b) = (random(rng, 12, 3), random(rng, 12, 1));
        let best = a.qr().solve_lstsq(&b);
        let least = (&a * &best - &b).squared_norm_l2();
        let mut model = Model::new();
        let (x, t) = (model.vector("x", 3), model.scalar("t"));
        let gram = a.transpose() * &a;
        let expanded = quad_form(&x, &gram) - 2.0 * x.dot(a.transpose() * &b) + b.squared_norm_l2();
        for (objective, want) in [(sum_squares(&a * &x - &b), least), (norm2(&a * &x - &b), least.sqrt()), (expanded.clone(), least)] {
            model.minimize(objective);
            assert_close(model.solve().unwrap().objective(), want, 1e-6);
        }
        model.at_most("epigraph", expanded, &t);
        model.minimize(&t);
        assert_close(model.solve().unwrap().objective(), least, 1e-6);
    }
}

#[test]
fn norms_of_a_fixed_matrix() {
    let value = mat![[3.0, 0.0], [-4.0, 5.0]];
    type Norm = fn(Expr) -> Convex;
    let norms: [(Norm, f64); 4] =
        [(norm1, 12.0), (norm_inf, 5.0), (norm2, 45f64.sqrt()), (sum_squares, 50.0)];
    for (norm, want) in norms {
        let mut model = Model::new();
        let x = model.matrix("X", 2, 2);
        model.equal("fixed", &x, &value);
        model.maximize(1.0 - 2.0 * norm(x));
        assert_close(model.solve().unwrap().objective(), 1.0 - 2.0 * want, 1e-6);
        assert_close(norm(Expr::of(&value)).constant().unwrap()[(0, 0)], want, 1e-12);
    }
}

#[test]
fn the_lqr_program_gives_the_riccati_solution() {
    let (a, b) = (mat![[1.0, 1.0], [0.0, 1.0]], mat![[0.0], [1.0]]);
    let (q, r) = (mat![[1.0, 0.0], [0.0, 0.0]], mat![[1.0]]);
    let mut riccati = q.clone();
    for _ in 0..200 {
        let cross = b.transpose() * &riccati * &a;
        let curvature: f64 = (&r + b.transpose() * &riccati * &b)[(0, 0)];
        riccati = &q + a.transpose() * &riccati * &a - curvature.recip() * cross.transpose() * &cross;
    }
    let mut model = Model::new();
    let (x, z, y, w) = (
        model.symmetric("X", 2),
        model.symmetric("Z", 1),
        model.matrix("Y", 1, 2),
        model.symmetric_parameter("W", 2),
    );
    let next = &a * &x - &b * &y;
    let lyapunov = model.psd("lyapunov", block![[&x - &w, &next], [next.t(), &x]]);
    model.psd("effort", block![[&z, &y], [y.t(), &x]]);
    model.minimize(x.dot(&q) + z.dot(&r));
    let mut solver = model.compile(&Settings::default()).unwrap();
    assert!(solver.set(&w, &a).is_err());
    solver.set(&w, Expr::eye(2)).unwrap();
    let dual = solver.solve().unwrap().dual(lyapunov).unwrap();
    assert_all_close(&flat(&dual.submatrix(0, 0, 2, 2).to_owned()), &flat(&riccati), 1e-4);
}

#[test]
fn shared_data_reach_the_program_uncopied() {
    let shared = SharedMatrix::from(Mat::from_fn(50, 3, |i, j| (i + j) as f64));
    let mut model = Model::new();
    let (t, theta) = (model.scalar("t"), model.vector("theta", 3));
    model.at_most("rows", 2.0 * (&shared * &theta) - &t, 1.0);
    model.at_most("large", Mat::from_fn(5000, 3, |_, _| 1.0) * &theta, 1.0);
    let blocks = model.program().unwrap().blocks;
    assert_eq!(blocks[0].a.dense[0].matrix.as_ref().as_ptr(), shared.as_ref().as_ptr());
    assert_eq!((blocks[0].a.sparse.nnz(), blocks[1].a.sparse.nnz()), (50, 0));
}

#[test]
fn repeated_products_do_not_pile_up_terms() {
    let mut model = Model::new();
    let (u, mut x) = (model.vector("u", 3), model.parameter("x0", 3, 1));
    for _ in 0..200 {
        x = Mat::from_fn(3, 3, |_, _| 0.3) * &x + &x - &x + &u;
    }
    model.at_most("end", &x, 1.0);
    assert!(model.compile(&Settings::default()).is_ok());
}

#[test]
fn mistakes_come_back_from_solve_with_their_line() {
    let (square, column) = (Shape::new(2, 2), Shape::new(3, 1));
    type Slip = fn(&mut Model, Expr, Expr);
    let slips: [(Slip, Mistake); 9] = [
        (|model, x, v| _ = model.at_most("c", &x * &v, 0.0), Mistake::Shapes("multiply", square, column)),
        (|model, x, v| _ = model.at_most("c", x, v), Mistake::Shapes("compare", square, column)),
        (|model, x, _| _ = model.equal("c", &x * &x, 0.0), Mistake::VariableTimesVariable),
        (|model, x, _| _ = model.psd("c", x), Mistake::NotSymmetric(0, 1)),
        (|model, x, _| _ = model.equal("c", x + 1.0, 0.0), Mistake::ScalarBesideMatrix(square)),
        (|model, _, v| _ = model.equal("c", v.at(3), 0.0), Mistake::OutOfRange(column)),
        (|model, _, _| _ = model.equal("c", Model::new().scalar("y"), 0.0), Mistake::OtherModel),
        (
            |model, _, v| _ = model.at_most("c", -1.0 * norm1(v), 0.0),
            Mistake::NotConvex("a norm or a square has a negative factor"),
        ),
        (
            |model, x, _| _ = model.at_most("c", quad_form(x.column(0), mat![[1.0, 2.0], [2.0, 1.0]]), 1.0),
            Mistake::NotConvex("Q is not positive semidefinite"),
        ),
    ];
    for (slip, want) in slips {
        let mut model = Model::new();
        let (x, v) = (model.matrix("X", 2, 2), model.vector("v", 3));
        slip(&mut model, x, v);
        let Err(ModelError::Mistake { mistake, location, within }) = model.solve() else {
            panic!("{want} passed")
        };
        assert_eq!((mistake, location.file(), within.as_deref()), (want, file!(), Some("c")));
    }
}

#[test]
fn huge_shapes_are_refused_without_allocating() {
    assert!(matches!(Model::new().matrix("X", usize::MAX, 2).shape(), Err(Mistake::TooLarge { .. })));
    assert!(matches!(Expr::eye(200).kron(Expr::eye(200)).shape(), Err(Mistake::TooLarge { .. })));
}

#[test]
fn a_tall_residual_is_condensed_without_changing_the_fit() {
    let rng = &mut Pcg64::seed_from_u64(1);
    let (mut a, b) = (random(rng, 3000, 6), random(rng, 3000, 1));
    let least = (&a * a.qr().solve_lstsq(&b) - &b).squared_norm_l2();
    // A repeated column and an empty one leave the fit as it is.
    a = Mat::from_fn(3000, 8, |i, j| if j == 1 { 0.0 } else { a[(i, j.saturating_sub(2))] });
    let mut model = Model::new();
    let x = model.vector("x", 8);
    model.minimize(sum_squares(&a * &x - &b));
    assert!(model.program().unwrap().rows() < 10);
    assert_close(model.solve().unwrap().objective(), least, 1e-6);
}
