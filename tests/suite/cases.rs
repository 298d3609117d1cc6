//! Runs the problems under `tests/cases` against the independently computed answers beside them.

use std::fs;

use serde_json::Value;

use crate::support::{leaves, solve};

fn assert_agrees(name: &str, got: &Value, want: &Value, tolerance: f64) {
    let (got, want) = (leaves(got), leaves(want));
    let size =
        want.iter().filter_map(|leaf| leaf.as_f64()).fold(1.0_f64, |size, value| size.max(value.abs()));
    let agrees = |(got, want): (&&Value, &&Value)| match (got.as_f64(), want.as_f64()) {
        (Some(got), Some(want)) => (got - want).abs() <= tolerance * size,
        _ => got == want,
    };
    assert!(got.len() == want.len() && got.iter().zip(&want).all(agrees), "{name}: {got:?} is not {want:?}");
}

#[test]
fn every_case_has_its_expected_answer() {
    for folder in fs::read_dir("tests/cases").unwrap().map(|entry| entry.unwrap().path()) {
        let cases: Value = serde_json::from_slice(&fs::read(folder.join("expected.json")).unwrap()).unwrap();
        for (name, expected) in cases.as_object().unwrap() {
            let words: Vec<&str> = name.split(' ').collect();
            let run = solve(folder.join(words[0]), &words[1..]);
            if words.contains(&"osqp") && !cfg!(feature = "osqp") {
                run.assert_refused(&["--features osqp"]);
                continue;
            }
            if expected["status"] == "refused" {
                run.assert_refused(
                    &leaves(&expected["mentions"])
                        .iter()
                        .filter_map(|word| word.as_str())
                        .collect::<Vec<_>>(),
                );
                continue;
            }
            let (result, optimal) = (run.json(), Value::from("optimal"));
            assert!(
                leaves(expected.get("status").unwrap_or(&optimal)).contains(&&result["status"]),
                "{name}: {result}"
            );
            for (path, want) in expected["result"].as_object().into_iter().flatten() {
                let got = result.pointer(&format!("/{}", path.replace('.', "/"))).unwrap();
                assert_agrees(name, got, want, expected["tolerance"].as_f64().unwrap_or(2e-6));
            }
        }
    }
}
