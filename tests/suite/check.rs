//! The check against false claims, and the retries around it.

use bellcone::faer::mat;
use bellcone::model::sum_squares;
use bellcone::program::{Check, Program, ProgramError, Reason};
use bellcone::solver::{Answer, Backend, Census, CheckedSolver, Claim, Clarabel, Goal, SolveError, solve};
use bellcone::{Expr, Model, Settings, Status, block};

use crate::planted::{Class, planted};
use crate::support::assert_close;

/// Says the same thing of every program.
struct Liar(Claim);

impl Backend for Liar {
    fn name(&self) -> &'static str {
        "liar"
    }
    fn cost(&self, _: &Census) -> f64 {
        0.0
    }
    fn solve(&mut self, _: &Program, _: Goal<'_>) -> Result<Answer, SolveError> {
        Ok(Answer { claim: self.0.clone(), iterations: 1 })
    }
    fn reset(&mut self) {}
}

/// Minimise x subject to 1 ≤ x ≤ 3.
fn interval() -> Program {
    let mut model = Model::new();
    let x = model.scalar("x");
    model.at_most("ends", block![[-&x], [&x]], [-1.0, 3.0]);
    model.minimize(&x);
    model.program().unwrap()
}

#[test]
fn false_claims_are_unverified_and_the_next_backend_takes_over() {
    let point = |x: f64, z: [f64; 2]| (Claim::Point { x: vec![x], z: z.to_vec() }, Reason::Inaccurate);
    let lies = [
        point(2.0, [1.0, 0.0]),
        point(0.0, [0.0, 0.0]),
        point(3.0, [0.0, -1.0]),
        point(f64::NAN, [1.0, 0.0]),
        (Claim::Infeasible(vec![1.0, 0.0]), Reason::UnprovenInfeasible),
        (Claim::Infeasible(vec![-1.0, -1.0]), Reason::UnprovenInfeasible),
        (Claim::Unbounded(vec![-1.0]), Reason::UnprovenUnbounded),
    ];
    for (claim, reason) in lies {
        let outcome = |backends| {
            CheckedSolver::with_backends(backends, &Settings::default()).unwrap().solve(&interval()).unwrap()
        };
        assert_eq!(outcome(vec![Box::new(Liar(claim.clone()))]).status, Status::Unverified(reason));
        let rescued = outcome(vec![Box::new(Liar(claim)), Box::new(Clarabel::default())]);
        assert_eq!((rescued.status, rescued.solver), (Status::Optimal, "clarabel"));
        assert_close(rescued.objective, 1.0, 1e-6);
    }
}

#[test]
fn a_nudged_optimum_fails_at_any_scaling() {
    for (class, seed) in [Class::Lp, Class::Qp, Class::Socp, Class::Sdp]
        .into_iter()
        .flat_map(|class| (0..20).map(move |k| (class, 5 * k + 2)))
    {
        let known = planted(class, 6.0, seed);
        let mut outcome = solve(&known.program, &Settings::default()).unwrap();
        outcome.x.iter_mut().for_each(|x| *x *= 1.001);
        let is_off = known.contradicts(&Status::Optimal, known.program.objective(&outcome.x));
        let error = Check::new(&known.program, 1e-6).point(&mut outcome.x, &mut outcome.z).error();
        assert!(!is_off || error > 1e-6, "{class:?} {seed}");
    }
}

/// The optimum is right, or there is no verdict.
#[track_caller]
fn assert_never_wrong(model: &Model, optimum: f64) {
    let solution = model.solve().unwrap();
    if !matches!(solution.status(), Status::Unverified(_)) {
        assert!(
            solution.objective() == optimum || (solution.objective() / optimum - 1.0).abs() < 1e-6,
            "{} for {optimum}",
            solution.objective()
        );
    }
}

#[test]
fn distant_optima_are_not_called_infeasible() {
    for gap in [1e-3, 1e-5, 1e-7, 1e-9] {
        let mut model = Model::new();
        let (x, y) = (model.scalar("x"), model.scalar("y"));
        model.at_least("above", &x - &y, 1.0);
        model.at_least("below", &y, (1.0 - gap) * &x);
        model.minimize(&x);
        assert_never_wrong(&model, 1.0 / gap);

        let mut model = Model::new();
        let (x, y) = (model.scalar("x"), model.scalar("y"));
        model.at_most("parabola", sum_squares(&x), &y);
        model.at_least("far", &x, 1.0 / gap);
        model.minimize(&y);
        assert_never_wrong(&model, gap.powi(-2));

        let mut model = Model::new();
        let x = model.scalar("x");
        model.psd("hyperbola", block![[&x, 1.0], [1.0, gap]]);
        model.minimize(&x);
        assert_never_wrong(&model, 1.0 / gap);
    }
}

#[test]
fn an_unbounded_program_without_a_ray_is_not_called_optimal() {
    let mut model = Model::new();
    let (x, y) = (model.scalar("x"), model.scalar("y"));
    model.at_most("parabola", sum_squares(&x), &y);
    model.maximize(&x);
    assert_never_wrong(&model, f64::INFINITY);
}

#[test]
fn an_unstable_plant_has_no_lyapunov_function() {
    for radius in [2.0, 1.01, 1.0001] {
        let a =
            mat![[0.5, 1.0, 0.0, 0.0], [0.0, 0.5, 0.0, 0.0], [0.0, 0.0, radius, 0.1], [0.0, 0.0, 0.0, 0.2]];
        let mut model = Model::new();
        let p = model.symmetric("P", 4);
        model.psd("positive", &p);
        model.psd("decay", &p - a.transpose() * &p * &a - Expr::eye(4));
        assert_eq!(model.solve().unwrap().status(), &Status::Infeasible, "{radius}");
    }
}

#[test]
fn faulty_data_are_errors() {
    let refusal = |change: fn(&mut Program)| {
        let mut program = interval();
        change(&mut program);
        match solve(&program, &Settings::default()) {
            Err(SolveError::Program(error)) => error,
            other => panic!("{other:?}"),
        }
    };
    assert_eq!(refusal(|program| program.q[0] = f64::NAN), ProgramError::ObjectiveNotFinite);
    assert_eq!(
        refusal(|program| program.p = bellcone::sprs::CsMat::<f64>::eye(1).map(|p| -p)),
        ProgramError::NotConvex
    );
    assert_eq!(refusal(|program| program.blocks[0].b.push(0.0)), ProgramError::BlockShape("ends".to_owned()));
    assert!(matches!(
        refusal(|program| program.blocks[0].b[1] = f64::NEG_INFINITY),
        ProgramError::BlockNotFinite { row: 1, .. }
    ));
}

#[test]
fn entries_of_the_size_of_rounding_change_no_answer() {
    use bellcone::faer::Mat;
    use bellcone::rand::RngExt;

    for seed in 0..400 {
        let rng = &mut bellcone::sim::stream(seed, 0);
        let (rows, columns, noise) =
            (rng.random_range(2..8), rng.random_range(2..9), [1e-12, 1e-17, 1e-40][seed as usize % 3]);
        let entries = Mat::from_fn(rows, columns, |_, _| rng.random_range(-1.0..1.0));
        // Most of one column, and in turn of one row, is rounding. The first row is the cost.
        let is_noise = Mat::from_fn(rows, columns, |i, j| {
            f64::from((j == 0 || i == 1 && j > 1 && seed % 2 == 0) && rng.random_bool(0.8))
        });
        let solved = |noise: f64| {
            let data = Mat::from_fn(rows, columns, |i, j| {
                entries[(i, j)] * if is_noise[(i, j)] == 1.0 { noise } else { 1.0 }
            });
            let mut model = Model::new();
            let shares = model.vector("shares", columns);
            let values = &data * &shares;
            model.equal("whole", shares.sum(), 1.0);
            model.at_least("signs", &shares, 0.0);
            model.at_most(
                "caps",
                values.segment(1..),
                Expr::from_fn(rows - 1, 1, |i, _| data.row(i + 1).sum() / columns as f64 + 0.05),
            );
            model.minimize(values.at(0));
            model.solve().unwrap()
        };
        let (noisy, clean) = (solved(noise), solved(0.0));
        assert!(
            noisy.status().is_optimal() && clean.status().is_optimal(),
            "seed {seed}: {}",
            noisy.status()
        );
        assert_close(noisy.objective(), clean.objective(), 2e-6);
    }
}
