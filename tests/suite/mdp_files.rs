//! The keys of `[mdp]` files.

use serde_json::json;

use crate::support::{Run, Scratch, assert_all_close, assert_close, command, numbers, run, solve};

/// From s, pay 2 for the goal, or 1 for t, which costs 100.
const DETOUR: &str = "state,action,next_state,probability,cost,Fuel\ns,direct,goal,1,2,4\ns,detour,t,1,1,0\nt,on,goal,1,100,0\n";

fn ask(transitions: &str, keys: &str) -> Run {
    let scratch = Scratch::new();
    scratch.write("model.csv", transitions);
    scratch.write("policy.csv", "My policy\nState;Action;Probability\ns;direct;0,75\n\ns;detour;0,25\n");
    scratch.write("j.csv", "state,value\nt,90\ns,2\n");
    solve(scratch.write("problem.toml", format!("[mdp]\ntransitions = 'model.csv'\n{keys}")), &[])
}

#[test]
fn a_policy_is_evaluated_however_it_is_given() {
    for (policy, value) in [
        ("{ s = 'detour' }", 101.0),
        ("{ s = { direct = 0.75, detour = 0.25 } }", 26.75),
        ("'policy.csv'", 26.75),
    ] {
        let result = ask(DETOUR, &format!("policy = {policy}")).json();
        assert_all_close(&numbers(&result["value"]), &[value, 0.0, 100.0], 1e-12);
    }
}

#[test]
fn a_nonnegative_bellman_error_alone_gives_no_bound() {
    let result = ask(DETOUR, "inverse = 0\nstart = 's'").json();
    assert_eq!(
        (&result["rho_minus"], &result["rho_plus"], &result["ratio_bound"]),
        (&json!(0.0), &json!(1.0), &json!("inf"))
    );
    assert_all_close(
        &numbers(&json!([result["objective"], result["bellman_error"]])),
        &[101.0, 1.0, 0.0, 100.0],
        1e-12,
    );
    let result = ask(DETOUR, "inverse = 'j.csv'").json();
    assert_all_close(
        &numbers(&json!([result["ratio_bound"], result["inverse_cost"]])),
        &[1.0 / 0.9, 2.0, 1.0, 90.0],
        1e-12,
    );
}

#[test]
fn a_limit_has_a_randomised_policy_and_a_price() {
    let result = ask(DETOUR, "start = 's'\nlimits = { fuel = 3 }\noutputs = ['occupancy']").json();
    let found = json!([
        result["objective"],
        result["policy_probabilities"][0]["direct"],
        result["limit_values"]["fuel"],
        result["prices"]["fuel"],
        result["occupancy"]
    ]);
    assert_all_close(&numbers(&found), &[26.75, 0.75, 3.0, 24.75, 0.75, 0.25, 0.25], 1e-7);
}

#[test]
fn every_stage_has_its_policy() {
    let result = ask(DETOUR, "horizon = 3\nterminal = { t = 0.5 }").json();
    assert_eq!(
        result["stage_policies"],
        json!([["direct", null, "on"], ["direct", null, "on"], ["detour", null, "on"]])
    );
    assert_eq!(ask(DETOUR, "horizon = 1\nterminal = [0, 0, 1.5]").json()["policy"][0], "direct");
}

#[test]
fn a_total_that_is_not_defined_is_never_a_number() {
    let fork = "state,action,next_state,probability,cost\nfork,go,up,0.5,0\nfork,go,down,0.5,0\nup,stay,up,1,1\ndown,stay,down,1,-1\nsafe,go,end,1,3\n";
    ask(fork, "").assert_refused(&["`fork`", "not defined"]);
    ask("state,action,next_state,probability,cost\na,go,b,1,1\nb,go,a,1,-1\n", "")
        .assert_refused(&["not defined"]);
    let result = ask(fork, "start = 'safe'").json();
    assert_eq!(result["value"], json!([null, "inf", "-inf", 3.0, 0.0]));
    assert!(result["warnings"].to_string().contains("not defined"));
    let result = ask(fork, "start = { up = 1, down = 1 }").json();
    assert!(
        result["objective"].is_null() && result["warnings"].to_string().contains("objective is not defined")
    );
}

#[test]
fn keys_that_do_not_fit_are_refused_with_the_cause() {
    let faults = [
        ("criterion = 'discounted'", "below 1"),
        ("criterion = 'average'\ndiscount = 0.9", "no discount"),
        ("criterion = 'finite-horizon'", "`horizon`"),
        ("horizon = 0", "between 1 and"),
        ("terminal = 1", "finite-horizon"),
        ("limits = { fuel = 3 }", "`start`"),
        ("start = 's'\nlimits = { feul = 3 }", "did you mean `Fuel`"),
        ("policy = { t = 'on' }", "no action for state `s`"),
        ("policy = { s = 'detuor' }", "did you mean `detour`"),
        ("policy = { s = { direct = 0.5 } }", "sum to 1"),
        ("inverse = { s = 1 }", "state `t`"),
        ("inverse = [1, 2]", "3 entries"),
        ("inverse = 0\npolicy = { s = 'direct' }", "does not go with"),
        ("goal = 'goal'", "shortest-path"),
        ("approximate = { basis = 'tabular' }", "`discount`"),
        ("discount = 0.5\napproximate = { basis = 'quadratic' }", "`coordinates`"),
        ("discount = 0.5\napproximate = { basis = { features = [1, 2] } }", "3 are needed"),
    ];
    for (keys, cause) in faults {
        ask(DETOUR, keys).assert_refused(&[cause]);
    }
}

#[test]
fn every_exported_program_has_the_problems_optimum() {
    let scratch = Scratch::new();
    scratch.write("model.csv", format!("{DETOUR}goal,again,s,0.5,1,0\ngoal,again,end,0.5,1,0\n"));
    let problems = [
        "",
        "criterion = 'average'",
        "horizon = 3\ndiscount = 0.9",
        "start = 's'\nlimits = { fuel = 3 }",
        "policy = { s = 'detour' }",
        "discount = 0.5\n[mdp.approximate]\ncoordinates = [0, 1, 2, 3]\nbasis = { hats = { points = 2 } }",
    ];
    for keys in problems {
        let (problem, program) = (
            scratch.write("problem.toml", format!("[mdp]\ntransitions = 'model.csv'\n{keys}")),
            scratch.path("lp.mps"),
        );
        assert_eq!(run(command().arg("export").arg(&problem).arg("--output").arg(&program)).code, 0);
        let objective = |path| solve(path, &[]).json()["objective"].as_f64().unwrap();
        assert_close(objective(program), objective(problem), 1e-6);
    }
}

#[test]
fn values_that_are_all_zero_are_optimal() {
    let header = "state,action,next_state,probability,cost\n";
    let problems = [
        ("a,go,b,1,0\nb,stay,b,1,0\nb,back,a,1,1\n", "horizon = 3\nterminal = { a = 5 }"),
        ("a,go,b,0.5,-1\na,go,c,0.5,0\nb,stay,b,1,0\nc,stay,c,1,0\n", "criterion = 'average'"),
    ];
    for (rows, keys) in problems {
        let result = ask(&format!("{header}{rows}"), keys).json();
        assert_eq!((&result["status"], &result["objective"]), (&json!("optimal"), &json!(0.0)));
    }
}

#[test]
fn a_limit_that_no_stationary_policy_meets_is_never_called_optimal() {
    let result = ask(
        "state,action,next_state,probability,cost,fuel\na,wait,a,1,0,0\na,go,b,1,-4,2\n",
        "start = 'a'\nlimits = { fuel = 1 }",
    )
    .json();
    let warnings = result["warnings"].to_string();
    assert!(
        result["status"] == "unverified"
            && warnings.contains("better than -2.0000")
            && warnings.contains("breaks the limit"),
        "{result}"
    );
}
