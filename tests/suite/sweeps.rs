//! Experiments: the survey's figures, and sweeps that lose nothing.

use std::fs;
use std::path::Path;

use crate::support::{Run, Scratch, command, run};

const SMALL: &str = r#"[experiment]
environment.linear = { A = [[1.01, 0.01], [0.01, 1.01]], B = 1, noise = 1 }
Q = 0.001
R = 1
episode_steps = 6
seeds = 40
samples = [3, 60, 600]
[experiment.methods]
"=nominal <b>".lqr = {}
robust.robust_lqr = { gamma = 0.999 }
wild.policy_search = { method = "policy-gradient", step_size = 1e30 }
adaptive.adaptive_lqr = { gain = 0.5 }
"#;

fn sweep(experiment: impl AsRef<Path>, out: &Path, options: &[&str]) -> Run {
    run(command().arg("run").arg(experiment.as_ref()).arg("--out").arg(out).args(options))
}

fn text(out: &Path, name: &str) -> String {
    fs::read_to_string(out.join(name)).unwrap()
}

/// The budget, the share that stabilises and the median of each row of a method in a worked experiment's summary.
fn summary(name: &str) -> impl Fn(&str) -> Vec<[f64; 3]> {
    let scratch = Scratch::new();
    assert_eq!(sweep(format!("problems/experiments/{name}.toml"), &scratch.path("out"), &[]).code, 0);
    let table = text(&scratch.path("out"), "summary.csv");
    move |method| {
        let rows =
            table.lines().map(|line| line.split(',').collect::<Vec<_>>()).filter(|cells| cells[0] == method);
        rows.map(|cells| [1, 3, 6].map(|column| cells[column].parse().unwrap())).collect()
    }
}

#[test]
fn the_robust_figure_is_within_its_known_ranges() {
    let rows = summary("laplacian-robust");
    let [nominal, told, estimated] =
        ["nominal", "robust-true", "robust-bootstrap"].map(|method| *rows(method).last().unwrap());
    assert!(
        (0.8..=0.95).contains(&nominal[1]) && told[1] >= 0.99 && estimated[1] >= 0.99,
        "{nominal:?} {told:?} {estimated:?}"
    );
    assert!(
        (0.24..=0.35).contains(&told[2]) && (0.48..=0.62).contains(&estimated[2]),
        "{told:?} {estimated:?}"
    );
}

#[test]
fn the_search_figures_need_the_known_numbers_of_samples() {
    let never = f64::INFINITY;
    let first = [
        ("nominal", [10.0, 10.0]),
        ("lspi", [10.0, 10.0]),
        ("random-search", [2300.0, 3600.0]),
        ("policy-gradient", [15e3, 37e3]),
        ("tuned-gradient", [2300.0, 8800.0]),
    ];
    let third = [
        ("nominal", [300.0, 1000.0]),
        ("lspi", [1500.0, 20e3]),
        ("random-search", [28e3, never]),
        ("policy-gradient", [never, never]),
    ];
    for (name, known) in [("double-integrator", &first[..]), ("laplacian-model-free", &third)] {
        let rows = summary(name);
        for (method, needs) in known {
            let found = [0.1, 0.01]
                .map(|share| rows(method).iter().find(|row| row[2] <= share).map_or(never, |row| row[0]));
            assert!(
                found.iter().zip(needs).all(|(found, need)| (0.5 * need..=2.0 * need).contains(found)),
                "{name}, {method}: {found:?}"
            );
        }
    }
}

#[test]
fn threads_shards_and_a_kill_give_the_same_rows() {
    let scratch = Scratch::new();
    let (file, [one, two, shards, killed]) = (
        scratch.write("small.toml", SMALL),
        ["one", "two", "shards", "killed"].map(|name| scratch.path(name)),
    );
    assert_eq!(
        [sweep(&file, &one, &["--threads", "1"]).code, sweep(&file, &two, &["--threads", "2"]).code],
        [0, 0]
    );
    let start = |out: &Path, shard| {
        command()
            .arg("run")
            .arg(&file)
            .arg("--out")
            .arg(out)
            .args(["--shard", shard, "--threads", "1"])
            .stdout(std::process::Stdio::null())
            .spawn()
            .unwrap()
    };
    for mut shard in ["0/3", "1/3", "2/3"].map(|shard| start(&shards, shard)) {
        assert!(shard.wait().unwrap().success());
    }

    let mut victim = start(&killed, "0/1");
    let journal = loop {
        let journal = fs::read_dir(killed.join("journal"))
            .ok()
            .and_then(|mut entries| Some(entries.next()?.unwrap().path()));
        if let Some(path) = journal.filter(|path| fs::read_to_string(path).unwrap().lines().count() > 5) {
            break path;
        }
    };
    victim.kill().and(victim.wait()).unwrap();
    let kept = fs::read_to_string(&journal).unwrap();
    fs::write(&journal, &kept[..kept.len() - 9]).unwrap();
    assert_eq!(sweep(&file, &killed, &[]).code, 0);
    let lines = fs::read_dir(killed.join("journal"))
        .unwrap()
        .map(|entry| fs::read_to_string(entry.unwrap().path()).unwrap().lines().count());
    assert_eq!(lines.sum::<usize>(), 161, "only the torn trial runs twice");

    for name in ["trials.csv", "summary.csv", "cost.svg", "share.svg", "regret.svg"] {
        assert!([&two, &shards, &killed].iter().all(|out| text(out, name) == text(&one, name)), "{name}");
        assert!(!text(&one, name).contains("NaN"));
    }
    let trials = text(&one, "trials.csv");
    assert_eq!(trials.lines().count(), 1 + 4 * 40 * 3);
    assert!(
        trials.contains("\n'=nominal <b>,0,3,inf,,") && trials.contains("wild,0,600,inf,,an episode blew up")
    );
    assert!(text(&one, "cost.svg").contains("=nominal &lt;b&gt;"));
}

#[test]
fn another_folder_is_refused_and_left_alone() {
    let (scratch, small) = (Scratch::new(), SMALL.replace("seeds = 40", "seeds = 1"));
    let out = scratch.path("out");
    assert_eq!(sweep(scratch.write("first.toml", &small), &out, &[]).code, 0);
    let before = text(&out, "trials.csv");
    assert_eq!(
        sweep(
            scratch.write("same.toml", format!("# A note.\n{}", small.replace("R = 1", "R = 1.0"))),
            &out,
            &[]
        )
        .code,
        0
    );
    sweep(scratch.write("other.toml", small.replace("R = 1", "R = 2")), &out, &[])
        .assert_refused(&["different experiment", "`R`"]);
    assert_eq!(text(&out, "trials.csv"), before);
    assert_eq!(sweep(scratch.path("other.toml"), &scratch.path("other"), &[]).code, 0);
    let foreign = fs::read_dir(scratch.path("other/journal")).unwrap().next().unwrap().unwrap();
    fs::copy(foreign.path(), out.join("journal").join(foreign.file_name())).unwrap();
    sweep(scratch.path("first.toml"), &out, &[]).assert_refused(&["different experiment"]);
    scratch.write("trials.csv", "mine");
    sweep(scratch.path("first.toml"), &scratch.path(""), &[]).assert_refused(&["trials.csv"]);
    sweep(scratch.write("typo.toml", small.replace("gamma = 0.999", "gamma = 2")), &scratch.path("new"), &[])
        .assert_refused(&["line 10", "robust_lqr.gamma"]);
    assert!(text(&scratch.path(""), "trials.csv") == "mine" && !scratch.path("new").exists());
}

#[test]
fn learners_of_two_families_share_an_environment() {
    let scratch = Scratch::new();
    let file = "[experiment]\nenvironment = \"CartPole-v1\"\nseeds = [4, 7, 9]\nsamples = [1000]\n[experiment.methods]\nconvex.q_learning = {}\nsearch.policy_search = {}";
    assert_eq!(sweep(scratch.write("pole.toml", file), &scratch.path("out"), &[]).code, 0);
    let trials = text(&scratch.path("out"), "trials.csv");
    assert!(
        trials.starts_with("method,seed,samples,cost,status\nconvex,4,1000,-500.0,ok\n")
            && trials.contains("search,9,1000,"),
        "{trials}"
    );
    let short = scratch.write("short.toml", file.replace("seeds", "episode_steps = 20\nseeds"));
    assert_eq!(sweep(short, &scratch.path("short"), &[]).code, 0);
    assert!(text(&scratch.path("short"), "trials.csv").contains("convex,4,1000,-20.0,ok"));
}

#[test]
fn a_solver_that_cannot_take_a_method_is_refused_before_any_trial() {
    let scratch = Scratch::new();
    let refusal =
        sweep("problems/experiments/laplacian-robust.toml", &scratch.path("out"), &["--solver", "osqp"]);
    assert_eq!(refusal.code, 2);
    assert!(!scratch.path("out").exists());
}
