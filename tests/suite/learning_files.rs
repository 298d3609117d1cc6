//! The keys of `[q_learning]` files, their saved policies and their plots.

use bellcone::problem::load_policy;
use bellcone::sim::{CartPole, Environment, MountainCar, rollouts, stream};
use serde_json::{Value, json};

use crate::support::{
    Run, Scratch, assert_all_close, assert_close, command, numbers, run, solve, solve_text,
};

const COMMUTE: &str = "state,action,reward,next_state,terminated\nhome,walk,-1,park,0\nhome,ride,-5,work,1\npark,walk,-2,work,1\n";

fn learn(keys: &str) -> Value {
    solve_text("problem.toml", &format!("[q_learning]\n{keys}")).json()
}

fn from_data(data: &str, keys: &str) -> Run {
    let scratch = Scratch::new();
    scratch.write("log.csv", data);
    solve(scratch.write("problem.toml", format!("[q_learning]\ndata = 'log.csv'\n{keys}")), &[])
}

#[test]
fn mountain_car_and_cart_pole_are_solved_from_every_seed() {
    let steps = |keys: String| learn(&keys)["policy_steps"].as_f64().unwrap();
    for seed in 0..10 {
        assert!(steps(format!("environment = 'MountainCar-v0'\nseed = {seed}")) <= 100.0);
        assert_eq!(steps(format!("environment = 'CartPole-v1'\nseed = {seed}")), 500.0);
    }
    for method in ["convex", "convex-iterative"] {
        assert!(
            steps(format!(
                "environment = 'mountain-car'\nsamples = 100000\nbasis.hats.points = 20\nkappa = 0.1\nmethod = '{method}'"
            )) <= 105.0
        );
    }
    assert!(
        steps("environment = 'mountain-car'\nmethod = 'sarsa'\nlambda = 0.8\nsteps = 300000".to_owned())
            <= 110.0
    );
}

#[test]
fn rewards_and_names_come_back_as_they_were_given() {
    let identity =
        "basis.sample_features = { x = [[1, 0], [1, 0], [0, 1]], next_x = [[0, 1], [0, 0], [0, 0]] }";
    for method in ["convex", "convex-iterative", "dqn", "watkins", "q0", "lspi"] {
        let result = from_data(COMMUTE, &format!("basis = 'tabular'\nmethod = '{method}'")).json();
        assert_eq!(
            (&result["states"], &result["policy"], &result["q"][1][1]),
            (&json!(["home", "park"]), &json!(["walk", "walk"]), &json!("-inf"))
        );
        assert_all_close(&numbers(&result["value"]), &[-3.0, -2.0], 1e-6);
        let result = from_data(COMMUTE, &format!("{identity}\nmethod = '{method}'")).json();
        assert_all_close(&numbers(&result["q_weights"][0]), &[-3.0, -5.0], 1e-6);
    }
}

#[test]
fn thin_data_get_their_diagnosis() {
    let data = "state,action,cost,next_state\na,go,1,b\n";
    let (open, capped) =
        (from_data(data, "basis = 'tabular'").json(), from_data(data, "basis = 'tabular'\ncap = 9").json());
    assert!(
        open["status"] == "unbounded"
            && ["no sample terminates", "state `b`", "`cap`"]
                .iter()
                .all(|words| open["warnings"].to_string().contains(words))
    );
    assert!(
        capped["objective"] == 9.0 && capped["warnings"].to_string().contains("the cap binds at state `a`")
    );
}

#[test]
fn faults_are_refused_with_their_cause() {
    let line = "x,u,cost,next_x\n1,0,1,1\n2,1,5,3\n";
    let faults = [
        (COMMUTE.replace("reward", "gain"), "basis = 'tabular'", "no column `cost` or `reward`"),
        (COMMUTE.replace("-5", "NaN"), "basis = 'tabular'", "line 3"),
        (COMMUTE.to_owned(), "basis = 'tabular'\nactions = ['walk', 'fly']", "never hold the action `fly`"),
        (COMMUTE.to_owned(), "", "give a `basis`"),
        (COMMUTE.to_owned(), "basis.hats.points = 3", "states are names"),
        (COMMUTE.to_owned(), "basis.features = [1, 2, 3]", "2 are needed"),
        (COMMUTE.to_owned(), "basis = 'tabular'\nlambda = 0.5", "does not use it"),
        (COMMUTE.to_owned(), "basis = 'tabular'\nrows = 'lumped'\nkappa = 1", "kappa = 0"),
        (line.to_owned(), "basis = 'quadratic'\nrows = 'per-sample'", "`galerkin`"),
        (line.to_owned(), "basis = 'quadratic'", "excite"),
        (line.to_owned(), "basis = 'tabular'\nenvironment = 'mountain-car'", "2 states"),
    ];
    for (data, keys, cause) in faults {
        from_data(&data, keys).assert_refused(&[cause]);
    }
}

#[test]
fn a_saved_policy_acts_as_it_did_and_its_program_exports() {
    let scratch = Scratch::new();
    let (saved, program) = (scratch.path("saved.json"), scratch.path("program.cbf"));
    let save = |keys: &str| {
        let problem = scratch.write("problem.toml", format!("[q_learning]\n{keys}"));
        let objective =
            solve(&problem, &["--output", saved.to_str().unwrap()]).json()["objective"].as_f64().unwrap();
        assert_eq!(run(command().arg("export").arg(&problem).arg("--output").arg(&program)).code, 0);
        assert_close(solve(&program, &[]).json()["objective"].as_f64().unwrap(), objective, 3e-6);
        load_policy(&saved).unwrap()
    };
    assert!(
        rollouts(&mut MountainCar, &mut save("environment = 'mountain-car'"), 20, 200, 1).len() < 20 * 105
    );
    assert_eq!(rollouts(&mut CartPole, &mut save("environment = 'cart-pole'"), 5, 500, 1).len(), 2500);
    scratch.write(
        "log.csv",
        "state,action,reward,next_state,terminated\n9,go,-5,0,1\n9,hop,-1,-4,0\n-4,go,-2,0,1\n",
    );
    let (mut policy, mut action) =
        (save("data = 'log.csv'\nbasis = 'tabular'"), vec![0.0; MountainCar.sizes().1]);
    for (state, best) in [(9.0, 1.0), (-4.0, 0.0)] {
        policy.act(&[state], &mut stream(0, 0), &mut action);
        assert_eq!(action, [best]);
    }
}

#[test]
fn plots_show_maps_and_curves_and_keep_names_as_text() {
    let scratch = Scratch::new();
    let plot = scratch.path("plot.svg");
    scratch.write("log.csv", "x0,x1,action,cost,next_x0,next_x1\n0,0,<a>&,1,1,1\n1,1,b,2,0,0\n");
    let problem = scratch.write(
        "problem.toml",
        "[q_learning]\ndata = 'log.csv'\nbasis.bins.points = 2\ndiscount = 0.5\nmethod = 'dqn'",
    );
    assert_eq!(solve(&problem, &["--plot", plot.to_str().unwrap()]).code, 0);
    let svg = std::fs::read_to_string(&plot).unwrap();
    assert!(
        ["policy", "Bellman error", "&lt;a&gt;&amp;", "<polyline"].iter().all(|part| svg.contains(part))
            && !svg.contains("<a>")
    );
    solve("problems/lyapunov.toml", &["--plot", plot.to_str().unwrap()]).assert_refused(&["--plot draws"]);
    solve(&problem, &["--plot", scratch.path("log.csv").to_str().unwrap()]).assert_refused(&[".svg"]);
}

#[test]
fn terminations_do_not_make_falling_look_free_to_a_quadratic() {
    for exploration in ["noise", "sinusoids"] {
        assert!(
            learn(&format!("environment = 'cart-pole'\nexploration = '{exploration}'"))["policy_steps"]
                .as_f64()
                .unwrap()
                > 200.0
        );
    }
}

#[test]
fn signed_features_that_span_a_table_are_exact_and_polynomials_are_bounded() {
    let result = from_data(COMMUTE, "basis.features = [[0.6, -0.8], [0.8, 0.6]]").json();
    assert_all_close(&numbers(&json!([result["value"], result["q"][0]])), &[-3.0, -2.0, -3.0, -5.0], 1e-6);
    assert_eq!(learn("environment = 'mountain-car'\nbasis.polynomial.degree = 4")["status"], "optimal");
}

#[test]
fn the_iteration_converges_where_some_pairs_are_rare() {
    let keys = format!(
        "environment.mdp = '{}/tests/cases/core/cliff-walking.csv'\nexploration = 'noise'",
        env!("CARGO_MANIFEST_DIR")
    );
    let [exact, iterated] = ["convex", "convex-iterative"]
        .map(|method| numbers(&learn(&format!("{keys}\nmethod = '{method}'"))["value"]));
    assert_all_close(&iterated, &exact, 1e-3);
}

#[test]
fn a_step_without_a_next_action_is_not_learned_as_free() {
    let data = "state,action,cost,next_state,terminated\na,go,1,b,0\nb,go,2,end,1\nb,back,1,a,0\n";
    let result = from_data(data, "basis = 'tabular'\nmethod = 'sarsa'\nsteps = 3000").json();
    assert_all_close(&numbers(&result["value"]), &[3.0, 2.0], 1e-6);
}

#[test]
fn keys_that_would_do_nothing_are_refused() {
    from_data(COMMUTE, "basis = 'tabular'\nseed = 1").assert_refused(&["seed"]);
    from_data(COMMUTE, "basis = 'tabular'\nmethod = 'td'\nactions = ['walk']").assert_refused(&["actions"]);
    solve_text("p.toml", "[q_learning]\nenvironment = 'cart-pole'\ngain = 0").assert_refused(&["gain"]);
}

#[test]
fn a_searched_table_loads_from_a_compressed_result() {
    let (scratch, mut action) = (Scratch::new(), [0.0]);
    scratch.write("t.csv", "state,action,next_state,probability,cost\n0,dear,0,1,5\n0,cheap,0,1,1\n");
    let problem = scratch.write("p.toml", "[policy_search]\nenvironment.mdp = 't.csv'\ndiscount = 0.9");
    let saved = scratch.path("result.json.gz");
    assert_eq!(solve(problem, &["--output", saved.to_str().unwrap()]).json()["policy"], json!(["cheap"]));
    load_policy(saved).unwrap().act(&[0.0], &mut stream(0, 0), &mut action);
    assert_eq!(action, [1.0]);
}

#[test]
fn a_large_table_is_evaluated_without_factoring() {
    let row = |state: usize| format!("{state},0,{},{}\n", state % 3, (state * state + 7) % 2000);
    let data = "state,action,cost,next_state\n".to_owned() + &(0..2000).map(row).collect::<String>();
    let value =
        numbers(&from_data(&data, "basis = 'tabular'\nmethod = 'lstd'\ndiscount = 0.9").json()["value"]);
    let backed_up: Vec<f64> =
        (0..2000).map(|state| (state % 3) as f64 + 0.9 * value[(state * state + 7) % 2000]).collect();
    assert_all_close(&value, &backed_up, 1e-9);
}
