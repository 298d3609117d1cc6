//! Files past the limits, faults while writing, and files that earlier releases stored.
#![cfg(unix)]

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use bellcone::problem::{Action, Actor, Observation};

use crate::support::{Run, Scratch, command, run, solve, solve_text};

/// Runs the command after these words of the shell.
fn under(shell: &str, words: &[&Path]) -> Run {
    let script = format!("{shell}; \"$@\"; exit $?");
    run(Command::new("sh").args(["-c", &script, "sh", env!("CARGO_BIN_EXE_bellcone")]).args(words))
}

/// No file can grow. With the signal ignored a write fails, as on a full disk, and otherwise it kills.
const FULL: &str = "trap '' XFSZ; ulimit -f 0";
const KILLED: &str = "ulimit -c 0; ulimit -f 0";

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        match entry.path().is_dir() {
            true => copy(&entry.path(), &to.join(entry.file_name())),
            false => drop(fs::copy(entry.path(), to.join(entry.file_name())).unwrap()),
        }
    }
}

fn stored() -> Scratch {
    let scratch = Scratch::new();
    copy(Path::new("tests/stored/format-1"), &scratch.path(""));
    scratch
}

#[test]
fn a_full_disk_or_a_kill_leaves_earlier_files_whole() {
    for fault in [FULL, KILLED] {
        let scratch = stored();
        let [problem, result, snapshot, experiment, sweep] =
            ["mpc.toml", "mpc.result", "mpc.toml.snap", "experiment.toml", "sweep"]
                .map(|name| scratch.path(name));
        fs::write(&problem, fs::read_to_string(&problem).unwrap().replace("R = 1", "R = 2")).unwrap();
        let read = || [&result, &snapshot, &sweep.join("trials.csv")].map(|file| fs::read(file).unwrap());
        let before = read();
        let commands: [&[&Path]; 3] = [
            &["solve".as_ref(), &problem, "--output".as_ref(), &result],
            &["check".as_ref(), &problem, "--accept".as_ref()],
            &["run".as_ref(), &experiment, "--out".as_ref(), &sweep],
        ];
        for words in commands {
            let ended = under(fault, words);
            assert!(
                if fault == FULL { ended.code == 2 } else { ended.code > 128 },
                "{words:?}: {} {}",
                ended.code,
                ended.stderr
            );
        }
        assert_eq!(read(), before);
        assert!(commands.iter().all(|words| under("true", words).code == 0));
    }
}

#[test]
fn a_closed_pipe_still_gets_the_result_written() {
    let (scratch, (reader, writer)) = (Scratch::new(), std::io::pipe().unwrap());
    drop(reader);
    let ended = command()
        .args(["solve", "problems/frozen-lake.toml", "--json", "--output"])
        .arg(scratch.path("out.json"))
        .stdout(writer)
        .stderr(Stdio::piped())
        .output()
        .unwrap();
    assert!(
        ended.status.success() && ended.stderr.is_empty() && Actor::read(scratch.path("out.json")).is_ok()
    );
}

#[test]
fn what_was_stored_still_opens() {
    let scratch = stored();
    let checked = run(command().arg("check").args(["mpc.toml", "mdp.toml"].map(|name| scratch.path(name))));
    assert_eq!(checked.code, 0, "{}", checked.stdout);
    let act = |name, observation| Actor::read(scratch.path(name)).unwrap().act(observation).unwrap();
    assert_eq!(act("mpc.result", Observation::Vector(&[9.0])), Action::Vector(vec![-0.5]));
    assert_eq!(act("mdp.result", Observation::Name("home")), Action::Name(Some("walk".to_owned())));

    // The sweep was stopped after one of its two shards.
    let before = fs::read_to_string(scratch.path("sweep/trials.csv")).unwrap();
    assert_eq!(
        run(command()
            .arg("run")
            .arg(scratch.path("experiment.toml"))
            .arg("--out")
            .arg(scratch.path("sweep")))
        .code,
        0
    );
    let after = fs::read_to_string(scratch.path("sweep/trials.csv")).unwrap();
    assert!(
        before.lines().all(|row| after.contains(row))
            && after.lines().count() == 2 * before.lines().count() - 1
    );
}

#[test]
fn a_file_that_unzips_without_end_is_refused() {
    let mut member = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    member.write_all(&vec![b' '; 10_000_000]).unwrap();
    solve(Scratch::new().write("bomb.mps.gz", member.finish().unwrap().repeat(500)), &[])
        .assert_refused(&["unzips"]);
}

#[test]
fn a_slip_of_letter_case_in_a_log_is_refused() {
    let scratch = Scratch::new();
    scratch.write("log.csv", "state,action,next_state,cost\nhome,walk,home,1\nhome,Walk,home,3\n");
    solve(
        scratch.write("p.toml", "[q_learning]\ndata = \"log.csv\"\nbasis = \"tabular\"\ndiscount = 0.5"),
        &[],
    )
    .assert_refused(&["`walk` and `Walk`"]);
}

#[test]
fn the_longest_horizon_is_solved() {
    let result = solve_text(
        "long.toml",
        "[mpc]\nA = 0.5\nB = 1\nQ = 1\nR = 1\ninitial_state = 0\nhorizon = 10000\ninput_max = -1",
    )
    .json();
    assert_eq!(result["status"], "optimal");
    crate::support::assert_close(result["inputs"][0][0].as_f64().unwrap(), -1.0, 1e-6);
}
