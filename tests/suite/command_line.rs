//! The command's results, exit codes, files and stops.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Scratch, command, run, solve, solve_text};

const REPAIR: &str = "problems/machine-repair.toml";

#[test]
fn the_result_has_its_common_keys() {
    let result = solve(REPAIR, &[]).json();
    assert_eq!(
        [&result["format"], &result["kind"], &result["warnings"]],
        [&json!(1), &json!("mdp"), &json!([])]
    );
    assert!(result["certificate"]["error_bound"].as_f64().unwrap() < 1e-9);
    assert!(result["seconds"]["read"].is_f64() && result["seconds"]["solve"].is_f64());
}

#[test]
fn the_summary_shows_status_and_policy() {
    let summary = run(command().args(["solve", REPAIR]));
    assert_eq!(summary.code, 0);
    assert!(summary.stdout.starts_with("status     optimal\n") && summary.stdout.contains("service"));
}

#[test]
fn infeasible_and_unbounded_exit_with_1() {
    let program = |relation: &str| {
        format!("ROWS\n N cost\n {relation} row\nCOLUMNS\n x cost -1 row 1\nRHS\n r row -1\nENDATA")
    };
    let (infeasible, unbounded) = (solve_text("a.mps", &program("L")), solve_text("a.mps", &program("G")));
    assert_eq!((infeasible.code, unbounded.code), (1, 1));
    assert_eq!(
        [&infeasible.json()["objective"], &infeasible.json()["conflict"]],
        [&json!("inf"), &json!(["row", "bound on x"])]
    );
    assert_eq!([&unbounded.json()["objective"], &unbounded.json()["status"]], ["-inf", "unbounded"]);
}

#[test]
fn bad_usage_exits_with_2() {
    solve("absent.toml", &[]).assert_refused(&["absent.toml", "cannot be read"]);
    solve("README.md", &[]).assert_refused(&[".toml"]);
    solve(REPAIR, &["--solver", "simplex"]).assert_refused(&["simplex", "clarabel"]);
    solve(REPAIR, &["--tolerance", "0"]).assert_refused(&["tolerance"]);
    solve(REPAIR, &["--time-limit", "-1"]).assert_refused(&["seconds"]);
    solve_text("a.json", "{\"mdp\":\n{\"transition\": 1}}")
        .assert_refused(&["line 2", "did you mean `transitions`"]);
    #[cfg(feature = "osqp")]
    solve("problems/largest-eigenvalue.dat-s", &["--solver", "osqp"]).assert_refused(&["semidefinite"]);
}

#[test]
fn output_replaces_a_result_but_never_an_input() {
    let scratch = Scratch::new();
    let output = scratch.write("result.json", "earlier");
    let to_output = ["--output", output.to_str().unwrap()];
    solve("absent.toml", &to_output).assert_refused(&[]);
    assert_eq!(fs::read_to_string(&output).unwrap(), "earlier");
    let printed = solve(REPAIR, &to_output).json();
    assert_eq!(serde_json::from_slice::<Value>(&fs::read(&output).unwrap()).unwrap(), printed);

    let table = scratch.write("machine-repair.csv", fs::read("problems/machine-repair.csv").unwrap());
    let problem = scratch.write("problem.toml", fs::read(REPAIR).unwrap());
    for input in [&table, &problem] {
        solve(&problem, &["--output", input.to_str().unwrap()]).assert_refused(&["input"]);
    }
    solve(&problem, &["--output", scratch.path("absent/result.json").to_str().unwrap()])
        .assert_refused(&["cannot be written"]);
    assert_eq!(fs::read_dir(scratch.path("")).unwrap().count(), 3);
}

#[test]
fn a_time_limit_gives_the_best_values_as_unverified() {
    let stopped = solve("problems/frozen-lake.toml", &["--time-limit", "0"]);
    let result = stopped.json();
    assert_eq!(
        (stopped.code, &result["status"], &result["reason"]),
        (3, &json!("unverified"), &json!("the time limit was reached"))
    );
    assert!(
        (result["objective"].as_f64().unwrap() - 0.41464).abs()
            <= result["certificate"]["error_bound"].as_f64().unwrap()
    );
}

#[test]
#[cfg(unix)]
fn ctrl_c_ends_even_work_that_cannot_notice_it() {
    use std::process::{Command, Stdio};

    let scratch = Scratch::new();
    let pipe = scratch.path("endless.mps");
    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let child = command().arg("solve").arg(&pipe).arg("--json").stdout(Stdio::piped()).spawn().unwrap();
    // Opening returns once the command is reading, and so has its handler in place.
    let _writer = fs::File::options().write(true).open(&pipe).unwrap();
    assert!(
        Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success()
    );
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(3));
    assert_eq!(serde_json::from_slice::<Value>(&output.stdout).unwrap()["reason"], "interrupted");
}
