//! PRISM's and Storm's files. One model is written in each dialect, and its answers are worked out by hand.
//!
//! From 0, `walk` reaches 1, and `jump` reaches the goal 2 or the pit 3 alike. From 1, half of the tries reach the goal.

use serde_json::{Value, json};

use crate::support::{Run, Scratch, assert_close, solve};

const PRISM: [(&str, &str); 4] = [
    (
        "m.tra",
        "# Transitions (MDP)\n4 4 6\n0 0 1 1 walk\n0 1 2 0.5 jump\n0 1 3 0.5 jump\n1 0 1 0.5 try\n1 0 2 0.5 try\n2 0 2 1 rest\n",
    ),
    ("m.lab", "0=\"init\" 1=\"deadlock\" 2=\"goal\" 3=\"pit\"\n0: 0\n2: 2\n3: 1 3\n"),
    ("time.srew", "# Reward structure \"time\"\n4 3\n0 1\n1 1\n2 1\n"),
    ("fuel.trew", "4 4 2\n0 0 1 2\n1 0 2 4\n"),
];
const STORM: [(&str, &str); 4] = [
    ("m.tra", "mdp\n1 0 2 0.5\n1 0 1 0.5\n0 0 1 1\n0 1 2 0.5\n0 1 3 0.5\n2 0 2 1\n"),
    ("m.lab", "#DECLARATION\ninit goal pit\n#END\n0 init\n2 goal\n3 pit\n"),
    ("time.srew", "0 1\n1 1\n2 1\n"),
    ("fuel.trew", "0 0 1 2\n1 0 2 4\n"),
];
const DRN: &str = "// A comment\n@type: MDP\n@parameters\n\n@reward_models\ntime fuel\n@nr_states\n4\n@nr_choices\n5\n@model
state 0 [1, 0] init\n\taction walk [0, 2]\n\t\t1 : 1\n\taction jump [0, 0]\n\t\t2 : 1/2\n\t\t3 : 1/2
state 1 [1, 0]\n//[x=1]\n\taction try [0, 2]\n\t\t1 : 0.5\n\t\t2 : 0.5
state 2 [1, 0] goal \"far away\"\n\taction rest [0, 0]\n\t\t2 : 1\nstate 3 [0, 0] pit\n\taction 0 [0, 0]\n\t\t3 : 1\n";

fn run(files: &[(&str, &str)], keys: &str) -> Run {
    let scratch = Scratch::new();
    files.iter().for_each(|(name, content)| drop(scratch.write(name, content)));
    let labels = if files.len() > 1 { "labels = 'm.lab'" } else { "" };
    solve(
        scratch.write("problem.toml", format!("[mdp]\ntransitions = '{}'\n{labels}\n{keys}", files[0].0)),
        &[],
    )
}

#[test]
fn every_dialect_gives_the_answers_found_by_hand() {
    let questions = [
        ("rewards = 'TIME'\ngoal = 'goal'\nsense = 'minimize'", json!(3.0)),
        ("rewards = ['TIME', 'FUEL']\ngoal = 'goal'\nsense = 'minimize'", json!(9.0)),
        ("rewards = 'TIME'\ngoal = 'goal'\nsense = 'maximize'", json!("inf")),
        ("rewards = 'TIME'\ngoal = ['goal', 'pit']\nsense = 'minimize'", json!(1.0)),
        ("rewards = 'FUEL'\nsense = 'maximize'", json!(6.0)),
        ("rewards = 'TIME'\ncriterion = 'average'\nsense = 'minimize'", json!(0.5)),
        ("goal = 'goal'\ncriterion = 'reachability'\nsense = 'minimize'", json!(0.5)),
        ("goal = 'goal'\ncriterion = 'reachability'\nsense = 'maximize'\nhorizon = 3", json!(0.75)),
        (
            "rewards = ['TIME', 'FUEL']\ngoal = ['goal', 'pit']\nsense = 'maximize'\nlimits = { fuel = 3 }",
            json!(2.0),
        ),
    ];
    for (keys, answer) in questions {
        let of_files = keys.replace("TIME", "time.srew").replace("FUEL", "fuel.trew");
        let of_drn = keys
            .replace("['TIME', 'FUEL']\ngoal = [", "'time'\ngoal = [")
            .replace("TIME", "time")
            .replace("FUEL", "fuel");
        for run in [run(&PRISM, &of_files), run(&STORM, &of_files), run(&[("m.drn", DRN)], &of_drn)] {
            match (&run.json()["objective"], answer.as_f64()) {
                (Value::Number(got), Some(want)) => assert_close(got.as_f64().unwrap(), want, 1e-7),
                (got, _) => assert_eq!(got, &answer, "{keys}"),
            }
        }
    }
    let result = run(&PRISM, "rewards = 'time.srew'\ngoal = 'goal'\nsense = 'minimize'").json();
    assert_eq!(result["policy"], json!(["walk", "try", null, "deadlock"]));
}

#[test]
fn a_markov_chain_needs_no_sense() {
    for transitions in ["2 3\n0 0 0.75\n0 1 0.25\n1 1 1\n", "DTMC\r\n\r\n0\t0\t0.75\r\n0 1 .25\r\n1 1 1"] {
        let files = [
            ("m.tra", transitions),
            ("m.lab", "0=\"init\" 1=\"end\"\n0: 0\n1: 1\n"),
            ("r.trew", "2 1\n0 0 2\n"),
        ];
        assert_close(
            run(&files, "rewards = 'r.trew'\ngoal = 'end'").json()["objective"].as_f64().unwrap(),
            6.0,
            1e-9,
        );
    }
}

#[test]
fn other_types_of_model_are_refused_by_name() {
    let drn = |from, to| ("m.drn", DRN.replace(from, to));
    let tra = |text: &str| ("m.tra", text.to_owned());
    let files = [
        (drn("MDP", "CTMC"), "continuous-time"),
        (drn("MDP", "Markov Automaton"), "continuous-time"),
        (drn("MDP", "POMDP"), "partially observed"),
        (drn("@parameters\n", "@parameters\np q"), "parametric"),
        (drn("1 : 0.5", "1 : [0.4, 0.6]"), "interval"),
        (tra("ctmc\n0 0 2\n"), "continuous-time"),
        (tra("# Transitions (IMDP)\n1 1 1\n0 0 0 [1,1]\n"), "interval"),
        (tra("1 1 1\n0 0 0 [0.9, 1] go\n"), "interval"),
        (tra("2 2 2 1\n- - 0 - 0\n"), "partially observed"),
    ];
    for ((name, content), kind) in files {
        run(&[(name, &content)], "sense = 'minimize'").assert_refused(&[name, "line", kind]);
    }
    let rates = [("m.tra", "2 2\n0 1 3\n1 0 2\n"), ("m.lab", "0=\"init\"\n0: 0\n"), ("r.srew", "2 0\n")];
    run(&rates, "rewards = 'r.srew'").assert_refused(&["m.tra", "line 2", "continuous-time"]);
}

#[test]
fn faults_name_their_file_and_place() {
    let keys = "rewards = ['time.srew', 'fuel.trew']\ngoal = 'goal'\nsense = 'minimize'";
    let faults = [
        (0, "2 0 2 1 rest\n", "", "declares 6 transitions"),
        (0, "0 1 3 0.5", "0 1 4 0.5", "line 5"),
        (0, "0 1 3 0.5", "0 1 3 0.4", "sum to 0.9"),
        (1, "2: 2", "2: 7", "not declared"),
        (2, "4 3", "5 3", "model's 4 states"),
        (3, PRISM[3].1, "", "empty"),
        (3, "1 0 2 4", "1 0 3 4", "no such transition"),
    ];
    for (file, from, to, cause) in faults {
        let (mut files, changed) = (PRISM, PRISM[file].1.replace(from, to));
        files[file].1 = &changed;
        run(&files, keys).assert_refused(&[files[file].0, cause]);
    }
    run(&PRISM, &keys.replace("'goal'", "'gaol'")).assert_refused(&["did you mean `goal`"]);
    run(&PRISM, "rewards = 'time.srew'").assert_refused(&["mdp.sense"]);
    run(&PRISM, "goal = 'goal'\nsense = 'minimize'").assert_refused(&["reachability"]);
    run(&[("m.drn", DRN)], "sense = 'minimize'").assert_refused(&["`time`, `fuel`"]);
    run(&[("m.drn", &DRN[..DRN.find("state 3").unwrap()])], "").assert_refused(&["declares 4 states"]);
}

#[test]
fn no_shortened_file_causes_a_panic() {
    use bellcone::format::Text;
    use bellcone::format::checkers::{Query, drn, explicit};
    let text = |content: &str| Text::new("file", content.to_owned());
    let query = Query { payoff: &["time", "file"], ..Query::default() };
    let mut models: Vec<_> = (0..DRN.len()).map(|end| drn::read(text(&DRN[..end]))).collect();
    for (files, file) in [PRISM, STORM].into_iter().flat_map(|files| (0..4).map(move |file| (files, file))) {
        for end in 0..files[file].1.len() {
            let [tra, lab, time, fuel] =
                std::array::from_fn(|k| text(if k == file { &files[k].1[..end] } else { files[k].1 }));
            models.push(explicit::read(tra, Some(&lab), &[time, fuel]));
        }
    }
    let errors: Vec<_> =
        models.into_iter().filter_map(|model| model.and_then(|model| model.process(query)).err()).collect();
    assert!(errors.len() > DRN.len() && errors.iter().all(|error| error.to_string().starts_with("file")));
}
