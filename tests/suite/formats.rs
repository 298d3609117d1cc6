//! Files as people save them give the clean result, and faulty ones a message with their place.

use std::fs;

use bellcone::format::{Text, mps, sdpa, transitions};
use proptest::prelude::*;
use serde_json::json;

use crate::support::{Run, Scratch, assert_all_close, assert_close, numbers, seeded, solve, solve_text};

const FOREST: &str = include_str!("../cases/core/forest.csv");
const FOREST_VALUE: [f64; 3] = [26.244, 29.484, 33.484];
const WORKSHOP: &str = include_str!("../../problems/workshop.mps");
const EIGENVALUE: &str = include_str!("../../problems/largest-eigenvalue.dat-s");

fn solve_mdp(name: &str, content: impl AsRef<[u8]>, keys: &str) -> Run {
    let scratch = Scratch::new();
    scratch.write(name, content);
    solve(scratch.write("model.toml", format!("[mdp]\ntransitions = '{name}'\ndiscount = 0.9\n{keys}")), &[])
}

#[test]
fn untidy_tables_give_the_clean_result() {
    let indexed: String = FOREST
        .lines()
        .enumerate()
        .map(|(i, line)| format!("{},{line}\n", if i == 0 { String::new() } else { i.to_string() }))
        .collect();
    let variants = [
        FOREST.replace(',', ";").replace('.', ","),
        FOREST.replace(',', "\t").replace('\n', "\r\n"),
        FOREST.replace(',', " , ").replace('\n', "\n\n,,,,\n"),
        format!("\u{feff}The forest, by state and action\n\n{}", FOREST.replace("next_state", "Next State")),
        FOREST.replace("wait,0,", "wait,0.0,").replace("0.1", "10%").replace("0.9", "9/10"),
        indexed,
    ];
    for variant in variants {
        let result = solve_mdp("forest.CSV", &variant, "").json();
        assert_eq!(result["states"], json!(["0", "1", "2"]), "{variant}");
        assert_all_close(&numbers(&result["value"]), &FOREST_VALUE, 1e-9);
    }
}

#[test]
fn faulty_tables_name_the_line_and_the_cause() {
    let faults: [(String, &[&str]); 9] = [
        (FOREST.replace("1,cut,0,1,1", "1,cut,0,1,NaN"), &["line 7", "state `1`, action `cut`", "NaN"]),
        (
            FOREST.replace("1,cut,0,1,1", "1,cut,0,one,1").replace('\n', "\r\n\r\n"),
            &["line 13", "probability", "`one`"],
        ),
        (FOREST.replace("1,wait,2,0.9", "1,wait,2,0.8"), &["line 5", "sum to 0.9"]),
        (FOREST.replace("1,wait,2,0.9", "1,wait,2,0,9"), &["line 6", "6 cells"]),
        (FOREST.replace("0,cut,0", "0,cut,"), &["line 4", "`next_state` is empty"]),
        (FOREST.replace("probability", "probabilty"), &["line 1", "`probability`", "probabilty"]),
        (FOREST.replace("reward", "reward,terminate"), &["did you mean `terminated`"]),
        ("state;action;next_state;probability;cost\na;go;a;1;1,234\n".to_owned(), &["line 2", "thousands"]),
        (
            "state,action,next_state,probability,cost\nhome,go,Home,1,1\n".to_owned(),
            &["`Home`", "letter case"],
        ),
    ];
    for (content, mentions) in faults {
        let run = solve_mdp("forest.csv", content, "");
        run.assert_refused(mentions);
        run.assert_refused(&["forest.csv"]);
    }
    solve_mdp("forest.csv", b"state\n\xe9", "").assert_refused(&["line 2", "UTF-8"]);
}

#[test]
fn states_sort_as_numbers_and_starts_are_weighted() {
    let table = "state,action,next_state,probability,cost\n10,a,10,1,1\n-1,a,-1,1,2\n9,a,9,1,3\n";
    let result = solve_mdp("t.csv", table, "start = { 10 = 3, 9 = 1 }").json();
    assert_eq!(result["states"], json!(["-1", "9", "10"]));
    assert_close(result["objective"].as_f64().unwrap(), 15.0, 1e-12);
    solve_mdp("t.csv", table, "start = 8").assert_refused(&["line 4", "no state `8`"]);
    solve_mdp("t.csv", table, "start = { 9 = -1 }").assert_refused(&["line 4", "negative"]);
}

#[test]
fn arrays_in_any_order_and_type() {
    let solve_arrays = |name: &str| solve_mdp(name, fs::read(format!("tests/data/{name}")).unwrap(), "");
    for name in ["forest.npz", "forest-untidy.npz"] {
        let result = solve_arrays(name).json();
        assert_all_close(&numbers(&result["value"]), &FOREST_VALUE, 1e-6);
        assert_eq!(result["policy"], json!(["0", "0", "0"]));
    }
    solve_arrays("short-state.npz").assert_refused(&["`state` has 5 entries, but 6"]);
    solve_arrays("state-from-one.npz").assert_refused(&["count from 0"]);
    solve_arrays("no-payoff.npz").assert_refused(&["`cost` or `reward`"]);
    solve_arrays("nan.npz").assert_refused(&["row 2", "NaN is not a probability"]);
    solve_arrays("wide.npz").assert_refused(&["`indices` holds 7"]);
    solve_mdp("text.npz", FOREST, "").assert_refused(&["not an .npz"]);
}

#[test]
fn mps_dialects_give_the_same_optimum() {
    let fixed = "NAME\nOBJSENSE MAX\nROWS\n N  profit\n L  my limit\nCOLUMNS\n    my x      profit    3.0D+00        my limit  1\nRHS\n              my limit  12\nENDATA\n";
    let variants = [
        WORKSHOP.replace('\n', "\r\n\r\n"),
        WORKSHOP.to_lowercase(),
        WORKSHOP.replace("\n ", "\n").replace("stock", "RHS"),
        WORKSHOP.replace(" stock ", " "),
        WORKSHOP
            .replace("OBJSENSE\n    MAX", "*SENSE:Maximize")
            .replace("ENDATA", "BOUNDS\n UP b doors 1e30\n MI b windows\nENDATA"),
        fixed.to_owned(),
    ];
    for variant in variants {
        assert_close(solve_text("model.MPS", &variant).json()["objective"].as_f64().unwrap(), 36.0, 1e-6);
    }
}

#[test]
fn quadratic_sections_and_ranges() {
    // Minimise x² + xy + y² − 3x, whose free optimum (2, −1) lies outside 3 ≤ x ≤ 5.
    let head = "ROWS\n N cost\n L cap\nCOLUMNS\n x cost -3 cap 1\n y cost 0\nRHS\n r cap 5\nRANGES\n r cap 2\nBOUNDS\n FR b y\n";
    for section in ["QUADOBJ\n x x 2\n y x 1\n y y 2", "QMATRIX\n x x 2\n x y 1\n y x 1\n y y 2"] {
        let result = solve_text("model.qps", &format!("{head}{section}\nENDATA")).json();
        assert_all_close(
            &numbers(&json!([result["objective"], result["duals"]["cap"]])),
            &[-2.25, -1.5],
            1e-6,
        );
    }
    solve_text("model.qps", &format!("{head}QMATRIX\n x y 1\nENDATA"))
        .assert_refused(&["line 14", "symmetric"]);
    solve_text("model.qps", &format!("{head}QUADOBJ\n x y 1\n y x 1\nENDATA"))
        .assert_refused(&["line 15", "twice"]);
}

#[test]
fn faulty_programs_name_the_line_and_the_cause() {
    let bound = |line: &str| WORKSHOP.replace("ENDATA", &format!("BOUNDS\n{line}\nENDATA"));
    let faults: [(&str, String, &[&str]); 11] = [
        ("a.mps", WORKSHOP.replace("labour 3", "labor 3"), &["line 12", "`labor`"]),
        ("a.mps", WORKSHOP.replace("labour 3", "labour nan"), &["line 12", "`nan` is not a number"]),
        ("a.mps", WORKSHOP.replace("labour 3", "wood 3"), &["line 12", "two entries"]),
        ("a.mps", WORKSHOP.replace("stock labour", "spare labour"), &["line 17", "second set"]),
        ("a.mps", WORKSHOP.replace("ENDATA", ""), &["ENDATA"]),
        ("a.mps", bound(" UP b doors -1"), &["line 19", "negative UP"]),
        ("a.mps", bound(" BV b doors"), &["line 19", "integer"]),
        ("a.dat-s", EIGENVALUE.replace("1 1 4 4 1", "1 1 5 4 1"), &["line 16", "row 5"]),
        ("a.dat-s", format!("{EIGENVALUE}0 1 2 1 -1"), &["line 17", "mirror"]),
        ("a.dat-s", "1\n1\n2000000000\n1\n".to_owned(), &["limit"]),
        ("a.dat-s", "2\n1\n3\n1\n".to_owned(), &["ends before the costs"]),
    ];
    faults.iter().for_each(|(name, content, mentions)| solve_text(name, content).assert_refused(mentions));
}

#[test]
fn sdpa_with_decorations_and_a_diagonal_block() {
    let file = "\"a comment\n2 = mDIM\n2 = nBLOCK\n(2, -1) = bLOCKsTRUCT\n{1.0, +1.0}\n0 1 2 1 -1\n1 1 1 1 1\n2 1 2 2 1\n0 2 1 1 2\n1 2 1 1 1\n";
    assert_all_close(&numbers(&solve_text("a.dat-s", file).json()["variables"]["x"]), &[2.0, 0.5], 1e-6);
}

/// The text with a few stretches cut out, doubled or replaced.
pub fn damaged(text: &'static str) -> impl Strategy<Value = String> {
    let edit = (
        any::<prop::sample::Index>(),
        0usize..8,
        "[-0-9e.,;*'\\[\\]()\"a-zé \t\n]{0,4}|1e999|99999999999|-1",
    );
    prop::collection::vec(edit, 1..4).prop_map(move |edits| {
        let mut letters: Vec<char> = text.chars().collect();
        for (place, length, insertion) in edits {
            let start = place.index(letters.len());
            letters.splice(start..letters.len().min(start + length), insertion.chars());
        }
        letters.into_iter().collect()
    })
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn damaged_files_are_read_or_refused_by_name(table in damaged(FOREST), linear in damaged(WORKSHOP), conic in damaged(EIGENVALUE)) {
        let text = |content| Text::new("damaged", content);
        let errors = [transitions::from_table(&text(table), &[], &mut Vec::new()).err(), mps::read(&text(linear)).err(), sdpa::read(&text(conic)).err()];
        prop_assert!(errors.iter().flatten().all(|error| error.to_string().starts_with("damaged")));
    }
}
