//! bellcone alone, for finding regressions: `cargo bench --bench native`.

#[path = "../tests/suite/processes.rs"]
#[allow(dead_code)]
mod processes;

use bellcone::faer::Mat;
use bellcone::mdp::{Criterion, DynamicProgram};
use bellcone::model::sum_squares;
use bellcone::solver::{Choice, Settings};
use bellcone::{Expr, Model};
use divan::Bencher;

fn main() {
    divan::main();
}

#[divan::bench(args = [10, 1_000, 100_000], max_time = 2)]
fn garnet(bencher: Bencher, states: usize) {
    let mdp = processes::garnet(states, 0);
    bencher.bench(|| DynamicProgram::new(&mdp, Criterion::Discounted(0.99))?.solve(&Settings::default()));
}

#[divan::bench(args = [10, 100, 300], max_time = 2)]
fn grid(bencher: Bencher, side: usize) {
    let mdp = processes::grid(side, 0);
    bencher.bench(|| DynamicProgram::new(&mdp, Criterion::Discounted(0.999))?.solve(&Settings::default()));
}

#[divan::bench(args = [1_000, 10_000, 100_000], max_time = 2)]
fn build_manne_lp(bencher: Bencher, states: usize) {
    let mdp = processes::garnet(states, 0);
    let problem = DynamicProgram::new(&mdp, Criterion::Discounted(0.99)).expect("the discount is valid");
    bencher.bench(|| problem.manne_lp().map(|lp| lp.model.program()));
}

/// A constraint and a cost term at a time, as a loop over stages writes them.
#[divan::bench(args = [1_000, 10_000, 100_000], max_time = 2)]
fn build_by_stages(stages: usize) -> usize {
    let mut model = Model::new();
    let x = model.vector("x", stages + 1);
    let mut cost = Expr::of(0.0);
    for t in 0..stages {
        model.at_most("rate", x.at(t + 1) - x.at(t), 1.0);
        cost += x.at(t);
    }
    model.maximize(cost);
    model.program().expect("the model is sound").rows()
}

#[divan::bench(args = [4, 10, 20], max_time = 2)]
fn lyapunov(side: usize) -> f64 {
    let a = Mat::from_fn(side, side, |i, j| ((3 * i + 7 * j * j) as f64).sin() / (side as f64).sqrt() / 2.0);
    let mut model = Model::new();
    let p = model.symmetric("P", side);
    model.psd("decay", &p - a.transpose() * &p * &a - Expr::eye(side));
    model.minimize(p.trace());
    model.solve().expect("the model is sound").objective()
}

#[divan::bench(args = [Choice::Clarabel, #[cfg(feature = "osqp")] Choice::Osqp], max_time = 2)]
fn solve_again(bencher: Bencher, choice: Choice) {
    let mut model = Model::new();
    let (x, target) = (model.vector("x", 100), model.parameter("target", 100, 1));
    model.at_most("rate", x.segment(1..) - x.segment(..99), 0.05);
    model.minimize(sum_squares(&x - &target));
    let mut solver = model.compile(&Settings::using(choice)).expect("the model is sound");
    let mut phase = 0.0;
    bencher.bench_local(|| {
        phase += 1e-3;
        solver.set(&target, Expr::from_fn(100, 1, |i, _| (phase + 0.1 * i as f64).sin()))?;
        solver.solve()
    });
}
