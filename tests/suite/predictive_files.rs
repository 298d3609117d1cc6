//! MPC from problem files.

use crate::support::{Scratch, assert_all_close, assert_close, numbers, solve, solve_text};

const SCALAR: &str = "A = 1\nB = 1\nQ = 1\nR = 1\nhorizon = 3\ninitial_state = 2\n";

#[test]
fn faults_are_named() {
    for (table, keys, mentions) in [
        ("mpc", "input_min = 1\ninput_max = 0", &["mpc.input_min", "above input_max[0]"][..]),
        ("mpc", "state_max = [[1], [nan]]", &["mpc.state_max", "NaN"]),
        ("mpc", "state_max = [1, 2]", &["mpc.state_max", "2 entries"]),
        ("mpc", "rate_max = -1", &["mpc.rate_max", "-1"]),
        ("mpc", "steps = 0", &["mpc.steps"]),
        ("mpc", "constraints = { D = 1, min = 2, max = 1 }", &["mpc.constraints", "above"]),
        (
            "learning_mpc",
            "episodes = 1\nfirst_inputs = [-2]\ninput_min = -1",
            &["first_inputs", "input_min[0]", "step 0"],
        ),
        (
            "learning_mpc",
            "episodes = 1\nfirst_inputs = [1, -3]\nstate_max = 2.5",
            &["first_inputs", "state_max[0]"],
        ),
        ("learning_mpc", "episodes = 1\nfirst_inputs = [-1]", &["first_inputs", "must end at"]),
    ] {
        solve_text("bad.toml", &format!("[{table}]\n{SCALAR}{keys}")).assert_refused(mentions);
    }
}

#[test]
fn a_run_keeps_its_steps_up_to_the_infeasible_one() {
    let run = solve_text(
        "push.toml",
        &format!("[mpc]\n{SCALAR}input_min = -1\nstate_max = 2\nsteps = 5\ndisturbances = [0, 9]"),
    );
    let result = run.json();
    assert_eq!((run.code, numbers(&result["inputs"]).len(), numbers(&result["states"]).len()), (1, 2, 3));
    assert!(
        result["warnings"][0].as_str().unwrap().starts_with("at step 2, no plan keeps state_max[0] at stage")
    );
}

#[test]
fn an_input_without_a_cost_takes_the_model() {
    let result = solve_text(
        "free.toml",
        "[mpc]\nA = 1\nB = 1\nQ = 1\nR = 0\nterminal = 0\nhorizon = 3\ninitial_state = 2\ninput_min = -1.5",
    )
    .json();
    assert_close(result["objective"].as_f64().unwrap(), 4.25, 1e-6);
}

#[test]
fn a_learned_q_function_ends_the_horizon() {
    let scratch = Scratch::new();
    let learner = "[q_learning]\nenvironment.linear = { A = 1, B = 1 }\nbasis = \"quadratic\"\nQ = 1\nR = 1";
    scratch.write("learned.json", solve(scratch.write("learn.toml", learner), &[]).stdout);
    let result =
        solve(scratch.write("mpc.toml", format!("[mpc]\n{SCALAR}terminal = \"learned.json\"")), &[]).json();
    assert_close(result["objective"].as_f64().unwrap(), 4.0 * std::f64::consts::GOLDEN_RATIO, 1e-6);
}

#[test]
fn a_result_states_its_own_controller() {
    for name in ["soft-tracking", "learning-mpc", "pendulum-fitted"] {
        let first = solve(format!("problems/{name}.toml"), &[]).json();
        let again = solve_text("again.json", &first["problem"].to_string()).json();
        assert_all_close(&numbers(&again["inputs"][0]), &numbers(&first["inputs"][0]), 1e-4);
    }
}

#[test]
fn named_solvers_close_the_same_loop() {
    let states = |options| numbers(&solve("problems/soft-tracking.toml", options).json()["states"]);
    assert_all_close(&states(&["--solver", "clarabel"]), &states(&[]), 1e-5);
    #[cfg(feature = "osqp")]
    assert_all_close(&states(&["--solver", "osqp"]), &states(&[]), 1e-5);
}

#[test]
fn entries_of_the_size_of_rounding_do_not_fool_the_check() {
    for (entry, cost) in [(0.0, 0.0), (1e-6, 1e-12), (1e-10, 1e-20), (1e-17, 1e-34), (1e-25, 1e-50)] {
        let plant = "A = [[1, 0], [0, 1]]\nB = 1\nQ = 1\nR = 1\nhorizon = 1\ninitial_state = 1";
        let safe_set = format!("states = [[0, 0], [{entry:e}, -0.1], [1, 1]], costs = [0, {cost:e}, 1]");
        let result = solve_text("safe.toml", &format!("[mpc]\n{plant}\nsafe_set = {{ {safe_set} }}")).json();
        // The least of 2 + 2(1 − t)² + t is at t = 3/4.
        assert_eq!(result["status"], "optimal");
        assert_close(result["objective"].as_f64().unwrap(), 2.875, 1e-6);
    }
}

#[test]
fn learning_finishes_under_short_horizons_and_rates() {
    let task = std::fs::read_to_string("problems/learning-mpc.toml").unwrap();
    for keys in [
        "horizon = 1",
        "horizon = 2\nrate_weight = 1",
        "horizon = 2\nrate_max = 10",
        "horizon = 4\nrate_max = 0.6",
    ] {
        let result = solve_text("task.toml", &task.replace("horizon = 3", keys)).json();
        let costs = numbers(&result["episode_costs"]);
        assert!(
            result["status"] == "finished"
                && costs.array_windows().all(|&[before, after]| after <= before * (1.0 + 1e-7)),
            "{keys}: {costs:?}"
        );
    }
}

#[test]
fn a_huge_state_excuses_no_other_limit() {
    for keys in [
        "A = [[1, 0], [0, 1]]\nhorizon = 5\ninitial_state = [1e6, -1.05]\nstate_min = [-inf, 0]",
        "A = [[2, 0], [0, 1]]\nhorizon = 30\ninitial_state = [2, 100]\nterminal_set = { C = [0, 1], min = 0, max = 0 }",
        "A = [[2, 0], [0, 1]]\nhorizon = 50\ninitial_state = [2, 100]\nterminal_set = { C = [0, 1], min = 1, max = 2 }",
    ] {
        let result = solve_text(
            "far.toml",
            &format!("[mpc]\nB = 1\nQ = 1\nR = 1\ninput_min = -1\ninput_max = 1\n{keys}"),
        )
        .json();
        assert_eq!(result["status"], "infeasible", "{keys}");
    }
}

#[test]
fn a_known_disturbance_is_cancelled_without_a_reference() {
    let result =
        solve_text("wind.toml", &format!("[mpc]\n{SCALAR}known_disturbances = 0.3\nsteps = 60")).json();
    assert_close(result["states"][60][0].as_f64().unwrap(), 0.0, 1e-12);
}
