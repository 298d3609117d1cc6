//! Files as NumPy, pandas, R, Octave, Storm and spreadsheets save them.

use bellcone::format::matrices::{self, Data};
use bellcone::format::{Text, samples, transitions};
use bellcone::sim::Transitions;

use crate::support::{Scratch, assert_close, solve};

/// The rows of a matrix, and the warnings.
fn grid(content: &str) -> Result<(Vec<Vec<f64>>, String), String> {
    let mut warnings = Vec::new();
    match matrices::from_table(&Text::new("m.csv", content.to_owned()), &mut warnings) {
        Ok(Data::Dense(matrix)) => Ok((
            matrix.as_ref().row_iter().map(|row| row.iter().copied().collect()).collect(),
            warnings.concat(),
        )),
        other => Err(other.unwrap_err().to_string()),
    }
}

#[test]
fn a_matrix_is_found_among_titles_comments_and_labels() {
    for content in [
        "0.5,1\n1.5,2\n",
        "Reference 2024\n\n0.5,1\n1.5,2\n",
        "# 2 2\n0.5 1\n1.5 2\n# end\n",
        "# name: A\n# rows: 2\n 0.5 1\n 1.5 2\n\n\n",
        "\"V1\" \"V2\"\n\"1\" 0.5 1\n\"2\" 1.5 2\n",
        "\"\";\"V1\";\"V2\"\n\"1\";0,5;1\n\"2\";1,5;2\n",
        ",0,1\n0,0.5,1\n1,1.5,2\n",
        "Gains\n,1,2\n1,0.5,1\n2,1.5,2\n",
        ",,a,b\n0,0,0.5,1\n0,1,1.5,2\n",
        "     0  1\n0  0.5  1\n1  1.5  2\n",
        "name,a,b\nx1,0.5,1\nx2,1.5,2\n",
        ",,\n,0.5,1\n,1.5,2\n",
        "\t0.5\t1\n\t1.5\t2\n",
        "50,0 %;100,0 %\n150,0 %;200,0 %\n",
    ] {
        assert_eq!(grid(content), Ok((vec![vec![0.5, 1.0], vec![1.5, 2.0]], String::new())), "{content}");
    }
    for column in ["sep=;\n0,5\n1,05\n", "\"x\"\n0,5\n1,05\n", "\"x\"\n\"1\" 0.5\n\"2\" 1.05\n"] {
        assert_eq!(grid(column).unwrap().0, [[0.5], [1.05]], "{column}");
    }
    for swap in [
        "0,1\n1,0\n",
        "B\n0,1\n1,0\n",
        "0 1\n1 0\n",
        "-0,1\n1,0\n",
        "\"B\"\n0,1\n1,0\n",
        "\"B\"\n\"0\",\"1\"\n\"1\",\"0\"\n",
        "#,a\n-0,1\n1,0\n",
    ] {
        assert_eq!(grid(swap), Ok((vec![vec![0.0, 1.0], vec![1.0, 0.0]], String::new())), "{swap}");
    }
}

#[test]
fn a_doubtful_matrix_is_never_read_in_silence() {
    for (content, cause) in [
        ("step,a\n0,0.5\n1,1.5\n", "index"),
        (",Input matrix\n0.5,1\n1.5,2\n", "skipped as labels"),
        ("0\n0.5\n1.5\n2.5\n", "header"),
        ("\"\"\n0.5\n1.5\n", "blank rows"),
        ("0.5\n\n1.5\n", "blank rows"),
        ("0,5\n1,05\n", "sep=;"),
        ("name,2020,2021\na,1,2\nb,3,4\n", "`name` is not a number"),
        ("(1.5)\n2.5\n", "`(1.5)` is not a number"),
        ("$1.50,2\n$2.50,3\n", "`$1.50` is not a number"),
        ("#####\n2.5\n", "is not a number"),
        ("<NA>\n2.5\n", "is not a number"),
    ] {
        let told = grid(content).map_or_else(|error| error, |(_, warnings)| warnings);
        assert!(told.contains(cause), "{content}: {told}");
    }
}

fn log(content: &str) -> Result<(Transitions, String), String> {
    let (scratch, mut warnings) = (Scratch::new(), Vec::new());
    let read = samples::read(&scratch.write("log.csv", content), &Default::default(), &mut warnings);
    read.map(|log| (log, warnings.concat())).map_err(|error| error.to_string())
}

#[test]
fn logs_give_the_clean_transitions() {
    let clean = log("episode,x0,u0\n0,1.5,2\n0,2.5,3\n1,7.5,4\n1,8.5,\n").unwrap();
    assert_eq!(clean.0.len(), 2);
    for content in [
        "# episode x0 u0\n0 1.5 2\n0 2.5 3\n1 7.5 4\n1 8.5 nan\n",
        "\"episode\" \"x0\" \"u0\"\n\"1\" 0 1.5 2\n\"2\" 0 2.5 3\n\"3\" 1 7.5 4\n\"4\" 1 8.5 NA\n",
        "x and u of each run\nepisode,x0 (m/s),u0 [N]\n0,1.5,2\n0.0,2.5,3\n1,7.5,4\n1.0,8.5,NULL\n",
        "x0,u0,truncated\n1.5,2,0.000e+00\n2.5,3,1.000e+00\n7.5,4,0.000e+00\n8.5,5,0.000e+00\n",
        "time,x0,u0\n2024-01-31 23:59:59,1.5,2\n2024-02-01 00:00:00,2.5,3\n2024-02-02 00:00:00,7.5,4\n2024-02-02 00:00:01,8.5,\n",
        "time,x0,u0\n2024-01-31,1.5,2\n2024-02-01,2.5,3\n2024-03-01,7.5,4\n2024-03-02,8.5,\n",
        "t,x0,u0\n00:00:59,1.5,2\n00:01:00,2.5,3\n00:00:59,7.5,4\n00:01:00,8.5,\n",
    ] {
        assert_eq!(log(content).as_ref(), Ok(&clean), "{content}");
    }
    for in_any_order in ["0,1.5,2,2.5\n0,2.5,3,3.5\n1,7.5,4,8.5\n", "0,1.5,2,2.5\n1,7.5,4,8.5\n0,2.5,3,3.5\n"]
    {
        let paired = log("episode,x0,u0\n0,1.5,2\n0,2.5,3\n0,3.5,\n1,7.5,4\n1,8.5,\n");
        assert_eq!(log(&format!("episode,x0,u0,next_x0\n{in_any_order}")), paired);
    }
    assert_eq!(log("x0,u0,x_next0\n1.5,2,2.5\n7.5,4,8.5\n").unwrap().0.next_x(), clean.0.next_x());
    assert_eq!(
        log("x0,u0,x0 (next),x (raw)\n1.5,2,2.5,0\n7.5,4,8.5,0\n").unwrap().0.next_x(),
        clean.0.next_x()
    );
    let grid = log("state,action,next_state\n\"1,1\",0,\"1,10\"\n").unwrap().0;
    assert_eq!(grid.state_names.unwrap(), ["1,1", "1,10"]);
}

#[test]
fn a_doubtful_log_is_never_read_in_silence() {
    for (content, cause) in [
        (",x0,u0\n0,1.5,2\n1,2.5,3\n0,7.5,4\n", "index of the data goes back"),
        ("x0,u0\n1.5,2\n2.5,3\n\n7.5,4\n", "blank rows"),
        ("time,x0,u0\nMonday,1.5,2\nTuesday,2.5,3\n", "time of the data cannot be read"),
        ("time,x0,u0\n2024-01-02 00:00:00,1.5,2\n2024-01-01 00:00:00,2.5,3\n", "oldest first"),
        ("x0,u0,terminted\n1.5,2,1\n2.5,3,0\n", "did you mean `terminated`"),
        ("x0 u0 wall clock\n1.5 2 0\n2.5 3 1\n", "one word"),
    ] {
        let told = log(content).map_or_else(|error| error, |(_, warnings)| warnings);
        assert!(told.contains(cause), "{content}: {told}");
    }
}

#[test]
fn a_missing_successor_is_no_state() {
    for nothing in ["", "NA", "NaN", "#N/A"] {
        let table = format!(
            "state;action;next_state;probability;cost;terminated\n0;0;1,0;1;1;0\n1;0;{nothing};1;2;1\n"
        );
        let mdp = transitions::from_table(&Text::new("t.csv", table), &[], &mut Vec::new()).unwrap();
        assert_eq!(mdp.states().count(), 2, "{nothing}");
    }
}

#[test]
fn storms_unnamed_rewards_keep_their_place() {
    for (names, cost) in [("time  ", 3.0), (" time ", 5.0), ("time", 3.0)] {
        let scratch = Scratch::new();
        let states = "state 0 [3, 5] init\n\taction 0 [0, 0]\n\t\t0 : 1\n";
        scratch
            .write("m.drn", format!("@type: MDP\n@reward_models\n{names}\n@nr_states\n1\n@model\n{states}"));
        let problem = scratch.write(
            "p.toml",
            "[mdp]\ntransitions = 'm.drn'\nrewards = ['time']\nsense = 'minimize'\ndiscount = 0",
        );
        assert_close(solve(problem, &[]).json()["objective"].as_f64().unwrap(), cost, 1e-12);
    }
}

#[test]
fn a_nested_or_huge_array_header_is_refused() {
    let (scratch, nested) = (Scratch::new(), "{(".repeat(100));
    for bytes in
        [[b"\x93NUMPY\x01\0\xc8\0", nested.as_bytes()].concat(), b"\x93NUMPY\x02\0\xff\xff\xff\xff{".to_vec()]
    {
        let error = matrices::read(&scratch.write("m.npy", bytes), &mut Vec::new()).unwrap_err();
        assert!(error.cause.contains("header is damaged"), "{error}");
    }
}
