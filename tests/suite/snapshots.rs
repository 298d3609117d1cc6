//! Snapshots hold where they should, and catch what they should.

use std::fs;

use crate::support::{Run, Scratch, command, run};

fn check(words: &[&str]) -> Run {
    run(command().arg("check").args(words))
}

#[test]
fn every_problem_has_a_snapshot_that_holds_across_solvers_and_threads() {
    for options in [["--threads", "1"], ["--threads", "3"], ["--solver", "clarabel"]] {
        let checked = check(&["problems", options[0], options[1]]);
        assert_eq!(checked.code, 0, "{}", checked.stdout);
    }
    #[cfg(feature = "osqp")]
    for name in [
        "frozen-lake.toml",
        "machine-repair.toml",
        "manne-lp.toml",
        "monotone-fit.toml",
        "portfolio.qps",
        "workshop.mps",
    ] {
        assert_eq!(check(&[&format!("problems/{name}"), "--solver", "osqp"]).code, 0, "{name}");
    }
}

#[test]
fn a_small_change_is_shown_and_can_be_accepted() {
    let scratch = Scratch::new();
    let file = |cost: f64, point: f64| {
        let keys = "record = ['x']\nvariables.x = 'vector(2)'";
        scratch.write(
            "p.toml",
            format!("[program]\nminimize = 'sum_squares(x - [1; {point}]) + {cost}'\n{keys}"),
        )
    };
    scratch.write("Cargo.toml", "[package]");
    let (folder, snapshot) = (scratch.path("").display().to_string(), scratch.path("p.toml.snap"));
    file(10.0, 1.0);
    assert!(check(&[&folder]).code == 1 && !snapshot.exists());
    assert_eq!((check(&[&folder, "--accept"]).code, check(&[&folder]).code), (0, 0));

    let stored = fs::read_to_string(&snapshot).unwrap();
    file(10.000_001, 1.000_001);
    assert!(check(&[&folder, "--accept"]).code == 0 && fs::read_to_string(&snapshot).unwrap() == stored);
    for (cost, point, shown) in
        [(10.0001, 1.0, "objective: 10.0 → 10.0001"), (10.0, 1.0001, "variables.x[1]: 1.0 → 1.0001")]
    {
        file(cost, point);
        let checked = check(&[&folder]);
        assert!(checked.code == 1 && checked.stdout.contains(shown), "{}", checked.stdout);
    }
    assert_eq!(check(&[&folder, "--accept"]).code, 0);
    fs::write(&snapshot, "format = 2").unwrap();
    assert_eq!(check(&[&folder, "--accept"]).code, 2);
    assert_eq!(fs::read_to_string(&snapshot).unwrap(), "format = 2");
}

#[test]
fn an_unverified_answer_is_never_accepted() {
    let scratch = Scratch::new();
    let problem = scratch.write("p.mps", fs::read("problems/workshop.mps").unwrap());
    assert_eq!(check(&[problem.to_str().unwrap(), "--accept", "--time-limit", "0"]).code, 3);
    assert!(!scratch.path("p.mps.snap").exists());
}

#[test]
#[cfg(feature = "insta")]
fn insta_compares_within_the_tolerance() {
    let mut model = bellcone::Model::new();
    let x = model.scalar("x");
    model.at_least("floor", &x, 2.0);
    model.minimize(&x);
    bellcone::assert_snapshot!(&model.solve().unwrap(), @r#"
    format = 1
    kind = "program"
    status = "optimal"
    objective = 2.0000007
    "#);
}

#[test]
fn infinities_of_opposite_signs_differ() {
    let scratch = Scratch::new();
    let table = |cost: i32| {
        scratch.write("t.csv", format!("state,action,next_state,probability,cost\n0,0,0,1,{cost}\n"))
    };
    let problem = scratch.write("p.toml", "[mdp]\ntransitions = 't.csv'");
    table(1);
    assert_eq!(check(&[problem.to_str().unwrap(), "--accept"]).code, 0);
    table(-1);
    assert_eq!(check(&[problem.to_str().unwrap()]).code, 1);
}
