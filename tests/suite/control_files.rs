//! The keys of `[lqr]`, `[robust_lqr]` and `[adaptive_lqr]`, their data files, and their saved controllers.

use bellcone::problem::load_controller;
use bellcone::sim::Transitions;
use serde_json::json;

use crate::logs::Log;
use crate::support::{
    Run, Scratch, assert_all_close, assert_close, command, numbers, run, solve, solve_text,
};

const MASS: &str = "A = [[1, 1], [0, 1]]\nB = [0, 1]\nQ = 1\nR = 1\n";

fn from_data(table: &str, data: &str, keys: &str) -> Run {
    let scratch = Scratch::new();
    scratch.write("log.csv", data);
    solve(scratch.write("problem.toml", format!("[{table}]\ndata = 'log.csv'\nQ = 1\nR = 1\n{keys}")), &[])
}

fn as_table(log: &Transitions) -> String {
    let (n, m) = (log.x().ncols(), log.u().ncols());
    let names = [("x", n), ("u", m), ("next_x", n)]
        .into_iter()
        .flat_map(|(stem, count)| (0..count).map(move |k| format!("{stem}{k}")));
    let row = |t| {
        [log.x(), log.u(), log.next_x()]
            .into_iter()
            .flat_map(|part| part.row(t).iter().map(f64::to_string))
            .collect::<Vec<_>>()
    };
    [names.collect()].into_iter().chain((0..log.len()).map(row)).map(|cells| cells.join(",") + "\n").collect()
}

#[test]
fn every_layout_of_a_log_gives_its_plant() {
    // x⁺ = 0.5x + 2u, in two episodes.
    let layouts = [
        ("x0,u0,next_x0\n1,1,2.5\n2.5,0,1.25\n4,-1,0\n", ""),
        ("A log\n\nState;Action;Next state;Reward\n1;1;2,5;0\n\n2,5;0;1,25;0\n4;-1;0;0\n", ""),
        ("episode,x,u\na,1,1\nb,4,-1\na,2.5,0\nb,0,\na,1.25,\n", ""),
        ("t,x1,u1\n0,1,1\n1,2.5,0\n2,1.25,9\n0,4,-1\n1,0,9\n", ""),
        ("t,x,u\n0,1,1\n1,2.5,0\n2,1.25,9\n7,4,-1\n8,0,9\n", ""),
        ("x0,u0,truncated\n1,1,0\n2.5,0,0\n1.25,7,1\n4,-1,0\n0,7,0\n", ""),
        ("x0,u0,terminated\n1,1,no\n2.5,0,no\n1.25,7,yes\n4,-1,no\n0,7,no\n", ""),
        (
            "Heat (kW),temp,next temp\n1,1,2.5\n0,2.5,1.25\n-1,4,0\n",
            "columns = { x = ['temp'], u = ['Heat (kW)'] }",
        ),
        ("x0,u0,next_x0\n11,4,12.5\n12.5,3,11.25\n14,2,10\n", "operating_point = { x = 10, u = [3] }"),
    ];
    for (data, keys) in layouts {
        let result = from_data("lqr", data, keys).json();
        assert_all_close(&numbers(&json!([result["A"], result["B"]])), &[0.5, 2.0], 1e-12);
    }
}

#[test]
fn faulty_logs_are_refused_with_their_cause() {
    let faults = [
        ("x0,x1,u0,next_x0\n1,2,3,4\n", vec!["line 1", "ragged"]),
        ("x0,u0,next_x0\n1,1,2.5\n2.5,0\n", vec!["line 3", "ragged", "next state"]),
        ("x0,u0,next_x0\n1,1,2.5\n2.5,NaN,1\n", vec!["line 3", "input"]),
        ("x0,u0\n1,1\n,2\n3,1\n", vec!["line 3", "state"]),
        ("x0,x2,u0\n1,1,1\n", vec!["`x0` and `x2`"]),
        ("t,x,u\n2,1,1\n1,2,0\n0,1,3\n", vec!["oldest first"]),
        ("position,force\n1,1\n", vec!["columns ="]),
        ("x0,u0,next_x0\n1,1,2.5\n", vec!["excite", "1 steps"]),
        ("x0,u0,next_x0\n1,-2,0.3\n2,-4,0.5\n3,-6,1\n", vec!["excite", "feedback"]),
        ("state,action,next_state\nlow,1,high\nhigh,2,low\n", vec!["numbers"]),
    ];
    for (data, mentions) in faults {
        from_data("lqr", data, "").assert_refused(&[&["log.csv"], &mentions[..]].concat());
    }
}

#[test]
fn flawed_logs_get_no_certificate() {
    let offset = as_table(&Log::Offset.record(10, 20, 1));
    let plain = as_table(&Log::FaintOffset.record(200, 20, 1));
    from_data("robust_lqr", &offset, "").assert_refused(&["offset", "operating_point"]);
    for table in ["lqr", "robust_lqr"] {
        from_data(table, &plain, "").assert_refused(&["have an offset", "operating_point"]);
        assert_eq!(
            from_data(table, &offset, "operating_point = { x = [20, -5], u = 3 }").json()["operating_point"]
                ["u"],
            json!([3.0])
        );
    }
    let blurred = as_table(&Log::SensorNoise.record(100, 6, 1));
    let mut shuffled: Vec<&str> = blurred.lines().collect();
    shuffled[1..].sort_by_key(|line| &line[line.len() - 5..]);
    for data in [&blurred, &shuffled.join("\n")] {
        from_data("robust_lqr", data, "").assert_refused(&["autocorrelated", "sensor noise"]);
    }
    assert!(from_data("lqr", &blurred, "").json()["warnings"].to_string().contains("autocorrelated"));
}

#[test]
fn keys_that_do_not_fit_are_refused_by_name() {
    let faults = [
        ("lqr", MASS.replace("Q = 1", "Q = [[1, 2], [2, 1]]"), "`lqr.Q`: Q must be positive semidefinite"),
        ("lqr", MASS.replace("Q = 1", "Q = [[1, 1], [0, 1]]"), "symmetric"),
        ("lqr", MASS.replace("Q = 1", "Q = [[1e9, 0], [0, -1e-3]]"), "semidefinite"),
        ("lqr", MASS.replace("R = 1", "R = -1"), "`lqr.R`"),
        ("lqr", MASS.replace("[0, 1]\n", "[0, 1, 2]\n"), "`lqr.B`"),
        ("lqr", MASS.replace("[0, 1]]", "[0]]"), "row 1"),
        ("lqr", format!("{MASS}N = [2, 0]"), "`lqr.N`"),
        ("lqr", format!("{MASS}horizon = 0"), "`lqr.horizon`"),
        ("lqr", format!("{MASS}horizon = 2\nterminal = -1"), "`lqr.terminal`"),
        ("lqr", format!("{MASS}sample_time = 0"), "`lqr.sample_time`"),
        ("robust_lqr", format!("{MASS}error_A = 0.1"), "`robust_lqr.error_B`"),
        ("robust_lqr", format!("{MASS}error_A = 0\nerror_B = 0\ngamma = 1"), "below 1"),
        ("robust_lqr", format!("{MASS}error_A = 0\nerror_B = 0\ncontroller = 'fir'"), "`length`"),
        (
            "robust_lqr",
            format!("{MASS}error_A = 0\nerror_B = 0\ncontroller = 'fir'\nlength = 999999"),
            "at most",
        ),
        ("adaptive_lqr", format!("{MASS}steps = 100"), "stable"),
    ];
    for (table, keys, cause) in faults {
        solve_text("problem.toml", &format!("[{table}]\n{keys}")).assert_refused(&[cause]);
    }
}

#[test]
fn radii_that_are_too_wide_are_told_their_factor() {
    // The gain 1.2 is deadbeat, and survives while 0.9 + 1.2 × 0.5 times the factor is below 1.
    let result = solve_text(
        "problem.toml",
        "[robust_lqr]\nA = 1.2\nB = 1\nQ = 1\nR = 1\nerror_A = 0.9\nerror_B = 0.5",
    )
    .json();
    assert_eq!(result["status"], "infeasible");
    assert_close(result["radius_factor"].as_f64().unwrap(), 1.0 / 1.5, 1e-5);
}

#[test]
fn a_saved_controller_runs_and_is_evaluated_and_its_program_exports() {
    let scratch = Scratch::new();
    let (saved, program) = (scratch.path("saved.json"), scratch.path("program.cbf"));
    let robust = format!("[robust_lqr]\n{MASS}error_A = 0.02\nerror_B = 0.02\n");
    for design in [
        format!("[lqr]\n{MASS}horizon = 9"),
        format!("{robust}bound = 'published'"),
        format!("{robust}controller = 'fir'\nlength = 5"),
    ] {
        let problem = scratch.write("design.toml", &design);
        let objective =
            solve(&problem, &["--output", saved.to_str().unwrap()]).json()["objective"].as_f64().unwrap();
        assert_eq!(run(command().arg("export").arg(&problem).arg("--output").arg(&program)).code, 0);
        assert_close(solve(&program, &[]).json()["objective"].as_f64().unwrap(), objective, 2e-6);

        let horizon = if design.contains("horizon") { 9 } else { 300 };
        let paid = |mut x: [f64; 2]| {
            let mut controller = load_controller(&saved).unwrap();
            (0..horizon).fold(0.0, |sum, _| {
                let (u, [position, speed]) = (controller.input(&x)[0], x);
                x = [position + speed, speed + u];
                sum + position * position + speed * speed + u * u
            })
        };
        let truth =
            scratch.write("truth.toml", format!("[lqr]\n{MASS}horizon = {horizon}\nevaluate = 'saved.json'"));
        let cost = solve(truth, &[]).json()["cost"].as_f64().unwrap();
        assert_close(paid([1.0, 0.0]) + paid([0.0, 1.0]), cost, 1e-10);
        assert!(cost <= objective * (1.0 + 1e-12));
    }
}
