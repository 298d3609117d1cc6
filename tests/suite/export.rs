//! Exported programs read back to the same optimum, and CBF is read as its manual defines it.

use std::f64::consts::E;
use std::path::Path;

use bellcone::format::Named;
use bellcone::format::export::Export;
use bellcone::format::{Text, cbf, matrices, matrix_market};
use bellcone::model::sum_squares;
use bellcone::{Model, Settings};
use proptest::prelude::*;

use crate::formats::damaged;
use crate::support::{Run, Scratch, assert_close, command, run, seeded, solve, solve_text};

fn export(problem: &Path, target: &Path) -> Run {
    run(command().arg("export").arg(problem).arg("--output").arg(target))
}

fn objective(run: Run) -> f64 {
    run.json()["objective"].as_f64().unwrap()
}

#[test]
fn every_problem_reads_back_from_each_format_that_holds_it() {
    let scratch = Scratch::new();
    let odd = "[program]\nmaximize = '7 - sum(x)'\ndata.cap = [inf, 4]\nvariables.x = 'vector(2)'\n[program.constraints]\n\"* a b\" = 'x <= cap'\n\"* a_b\" = 'x >= -1'\nRHS = 'x[0] == 2'";
    let (linear, quadratic, conic) =
        (["a.mps", "a.dat-s", "a.cbf.gz"], ["a.QPS.gz", "a.cbf"], ["a.dat-s", "a.cbf"]);
    let problems: [(_, &[&str]); 9] = [
        (scratch.write("odd.toml", odd), &linear),
        ("problems/frozen-lake.toml".into(), &linear),
        ("problems/machine-repair.toml".into(), &linear),
        ("problems/workshop.mps".into(), &linear),
        ("problems/portfolio.qps".into(), &quadratic),
        ("problems/monotone-fit.toml".into(), &quadratic),
        ("problems/robust-feedback.toml".into(), &conic),
        ("problems/h-infinity.toml".into(), &conic),
        ("tests/cases/formulations/norms.toml".into(), &["a.cbf"]),
    ];
    for (problem, targets) in problems {
        for target in targets.iter().map(|name| scratch.path(name)) {
            assert_eq!(export(&problem, &target).code, 0);
            assert_close(objective(solve(&target, &[])), objective(solve(&problem, &[])), 2e-6);
        }
    }
}

#[test]
fn a_format_that_cannot_hold_the_program_names_one_that_can() {
    let scratch = Scratch::new();
    let (linear, matrix) = (scratch.path("a.mps"), scratch.path("a.dat-s"));
    export("problems/lyapunov.toml".as_ref(), &linear).assert_refused(&["semidefinite", ".dat-s or .cbf"]);
    export("problems/portfolio.qps".as_ref(), &matrix).assert_refused(&["quadratic", ".mps or .cbf"]);
    assert!(!linear.exists() && !matrix.exists());
}

#[test]
fn cbf_holds_every_cone_and_a_singular_quadratic() {
    let mut model = Model::new();
    let x = model.vector("x", 4);
    model.exponential("log", x.at(0), 1.0, 5.0);
    model.power("root", 0.25, 16.0, 1.0, x.at(1));
    model.at_most("disc", sum_squares(x.at(2)), 9.0);
    model.maximize(
        x.sum() - bellcone::model::quad_form(x.segment(2..), bellcone::faer::mat![[1.0, -1.0], [-1.0, 1.0]]),
    );
    let mut bytes = Vec::new();
    Export::new(Named::of_model(&model).unwrap(), "a.cbf".as_ref()).unwrap().write(&mut bytes).unwrap();
    let program = cbf::read(&Text::new("a.cbf", String::from_utf8(bytes).unwrap())).unwrap();
    assert_close(
        bellcone::solver::solve(&program, &Settings::default()).unwrap().objective,
        5f64.ln() + 2.0 + 6.25,
        1e-6,
    );
}

/// Minimises x₀ + ⟨[1 1; 1 3], X⟩ + 1 with trace X = 1, and x₀ ≥ exp(x₂) through x₁ = x₂ = 1.
const MIXED: &str = "# a comment\nVER\n3\nOBJSENSE\nMIN\nPSDVAR\n1\n2\nVAR\n3 1\nEXP 3\nCON\n3 1\nL= 3\nOBJFCOORD\n3\n0 0 0 1\n0 1 0 1\n0 1 1 3\nOBJACOORD\n1\n0 1\nOBJBCOORD\n1\nFCOORD\n2\n0 0 0 0 1\n0 0 1 1 1\nACOORD\n2\n1 1 1\n2 2 1\nBCOORD\n3\n0 -1\n1 -1\n2 -1\n";

#[test]
fn cbf_matrix_variables_and_cones_on_variables() {
    let rest = 2.0 - 2f64.sqrt() + 1.0;
    assert_close(objective(solve_text("a.cbf", MIXED)), E + rest, 1e-6);
    // In the dual cone, e·x₀ ≥ −x₂·exp(x₁/x₂).
    assert_close(
        objective(solve_text("a.cbf", &MIXED.replace("EXP", "EXP*").replace("\n2 -1", "\n2 1"))),
        E.powi(-2) + rest,
        1e-6,
    );
    solve_text("a.cbf", &MIXED.replace("CON\n", "INT\n1\n0\nCON\n")).assert_refused(&["line 13", "integer"]);
    solve_text("a.cbf", &MIXED.replace("2 2 1", "2 3 1")).assert_refused(&["line 32", "variable 3"]);
    solve_text("a.cbf", &MIXED.replace("PSDVAR\n1\n2", "PSDVAR\n1\n40000")).assert_refused(&["limit"]);
    solve_text("a.cbf.gz", MIXED).assert_refused(&["a.cbf.gz", "gzip"]);
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn damaged_files_are_read_or_refused_by_name(
        conic in damaged(MIXED),
        market in damaged("%%MatrixMarket matrix coordinate real symmetric\n3 3 2\n1 1 1.5\n3 2 -3\n"),
        table in damaged(",a,b\n0,1.5,2\n1,3,4e1\n"),
    ) {
        let text = |content| Text::new("damaged", content);
        let errors = [cbf::read(&text(conic)).err(), matrix_market::read(&text(market)).err(), matrices::from_table(&text(table), &mut Vec::new()).err()];
        prop_assert!(errors.iter().flatten().all(|error| error.to_string().starts_with("damaged")));
    }
}
