//! What several test modules share.

use std::path::{Path, PathBuf};
use std::process::Command;

use bellcone::faer::Mat;
use bellcone::solver::Choice;
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;
use tempfile::TempDir;

/// Every solver that this build can be asked for by name.
pub const NAMED_SOLVERS: &[Choice] = &[
    Choice::Clarabel,
    Choice::Schur,
    #[cfg(feature = "osqp")]
    Choice::Osqp,
];

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

#[track_caller]
pub fn assert_close(got: f64, want: f64, tolerance: f64) {
    assert!((got - want).abs() <= tolerance * want.abs().max(1.0), "{got} is not {want}");
}

#[track_caller]
pub fn assert_all_close(got: &[f64], want: &[f64], tolerance: f64) {
    assert_eq!(got.len(), want.len());
    let size = want.iter().fold(0.0_f64, |size, value| size.max(value.abs()));
    for (index, (got, want)) in got.iter().zip(want).enumerate() {
        assert!((got - want).abs() <= tolerance * size + 1e-12, "entry {index}: {got} is not {want}");
    }
}

/// The entries, column after column.
pub fn flat(matrix: &Mat<f64>) -> Vec<f64> {
    matrix.col_iter().flat_map(|column| column.iter().copied()).collect()
}

/// The numbers and other leaves of nested lists.
pub fn leaves(value: &Value) -> Vec<&Value> {
    value.as_array().map_or_else(|| vec![value], |items| items.iter().flat_map(leaves).collect())
}

pub fn numbers(value: &Value) -> Vec<f64> {
    leaves(value).into_iter().map(|leaf| leaf.as_f64().unwrap()).collect()
}

pub fn matrix(rows: &Value) -> Mat<f64> {
    let (entries, height) = (numbers(rows), rows.as_array().unwrap().len());
    Mat::from_fn(height, entries.len() / height, |i, j| entries[i * entries.len() / height + j])
}

pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("no JSON; {}", self.stderr))
    }

    #[track_caller]
    pub fn assert_refused(&self, mentions: &[&str]) {
        assert_eq!((self.code, self.stdout.as_str()), (2, ""), "{}", self.stderr);
        for word in mentions {
            assert!(self.stderr.contains(word), "`{word}` is not in: {}", self.stderr);
        }
    }
}

pub fn command() -> Command {
    Command::new(env!("CARGO_BIN_EXE_bellcone"))
}

pub fn run(command: &mut Command) -> Run {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

pub fn solve(path: impl AsRef<Path>, options: &[&str]) -> Run {
    run(command().arg("solve").arg(path.as_ref()).arg("--json").args(options))
}

/// A folder that is removed at the end of the test.
pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        std::fs::write(self.path(name), content).unwrap();
        self.path(name)
    }
}

pub fn solve_text(name: &str, content: &str) -> Run {
    solve(Scratch::new().write(name, content), &[])
}
