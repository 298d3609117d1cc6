//! The expression language of `[program]` files, and their data.

use std::fs;

use bellcone::problem::{Problem, schema};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::formats::damaged;
use crate::support::{Run, Scratch, assert_all_close, numbers, seeded, solve, solve_text};

const DATA: &str = "data = { n = 2, A = [[1, 2], [3, 4]], b = [5, 6], L = [[[1, 0]], [[0, 7]]] }
variables = { x = 'vector(n)', t = 'scalar', P = 'symmetric(n)' }";

fn program(objective: &str, constraint: &str, output: &str) -> String {
    format!(
        "[program]\n{DATA}\nminimize = {objective:?}\nconstraints.c = {constraint:?}\noutputs.y = {output:?}\n"
    )
}

fn solve_program(objective: &str, constraint: &str, output: &str) -> Run {
    solve_text("p.toml", &program(objective, constraint, output))
}

#[test]
fn expressions_mean_what_they_mean_on_paper() {
    let cases = [
        ("1 - 2 - 3 * -2^2 / 8", json!(0.5)),
        ("A' * x", json!([23, 34])),
        ("x' * A * x", json!(319)),
        ("A^2 .* eye(2)", json!([[7, 0], [0, 22]])),
        ("[A, b; 0, 1]", json!([[1, 2, 5], [3, 4, 6], [0, 0, 1]])),
        ("[A[1, :]'; x[1:]; A[0:2, 1][0]]", json!([3, 4, 6, 2])),
        ("L[n - 1] * x + trace(A) + sum(ones(2, 3)) + dot(b, x')", json!(114)),
        ("inv(A) * A + diag(b) + kron([1; 0], zeros(1, 2))", json!([[6, 0], [0, 7]])),
        (
            "[norm1(A), norm2([3; 4]), norm_inf(-b), sum_squares(b), quad_form(b, 2 * eye(n)), sqrt(.25e2)]",
            json!([[10, 5, 6, 61, 122, 5]]),
        ),
    ];
    for (output, want) in cases {
        let got = &solve_program("sum(x)", "x >= b", output).json()["outputs"]["y"];
        assert_all_close(&numbers(got), &numbers(&want), 1e-7);
        assert_eq!((got.is_array(), got[0].is_array()), (want.is_array(), want[0].is_array()), "{output}");
    }
}

#[test]
fn constraints_chain_repeat_and_take_norms() {
    let cases = [
        ("x[1] - x[0]", "1 <= x <= 3", -2.0, json!([[0, 1], [1, 0]])),
        ("sum(x)", "x[i] >= A[i, j] for i in 0:n for j in 0:i+1", 5.0, json!([1, 0, 1])),
        ("t", "t - 1 >= 2 * norm1(b - [1; 1]) + (x[0] - 1)^2", 19.0, json!(1)),
        ("-trace(P)", "P << diag(b)", -11.0, json!([[1, 0], [0, 1]])),
    ];
    for (objective, constraint, optimum, duals) in cases {
        let result = solve_program(objective, constraint, "0").json();
        assert_all_close(
            &numbers(&json!([result["objective"], result["duals"]["c"]])),
            &numbers(&json!([optimum, duals])),
            1e-6,
        );
    }
}

#[test]
fn errors_point_at_the_place_in_the_expression() {
    let deep = format!("{}x{} >= 0", "(".repeat(100_000), ")".repeat(100_000));
    let faults: [(&str, &[&str]); 19] = [
        ("[1 -1] * x >= 1", &["character 4", "comma"]),
        ("[[1, 2], [3, 4]] * x >= 1", &["`;`"]),
        ("x >= 1 +", &["character 9", "expected a number"]),
        ("2 x >= 0", &["character 3", "expected an operator"]),
        ("x > 0", &["character 3", ">="]),
        ("sum(x >= 0", &["character 7", "`)`"]),
        ("b + A * xx >= 0", &["`xx`, character 9", "did you mean `x`"]),
        ("trce(P) >= 0", &["did you mean `trace`"]),
        ("1 + x * A >= 0", &["`x * A`, character 5", "2×1 and a 2×2"]),
        ("x' * x <= 1", &["variable times a variable", "sum_squares"]),
        ("norm2(x) >= 1", &["not convex"]),
        ("P >> 1", &["eye"]),
        ("P + t >> 0", &["`P + t`", "eye"]),
        ("x[i] >= 0 for i in 0:3", &["`x[i]`", "count from 0", "i = 2"]),
        ("inv(P) >> 0", &["constant"]),
        (&deep, &["nest", "limit"]),
        ("x >= 0 for i in 0:1e5 for j in 0:1e5", &["limit"]),
        ("sum(ones(1e6, 1e6)) >= t", &["limit"]),
        ("ones(4000, 1) * ones(1, 2) * x >= 0 for i in 0:1e6", &["limit"]),
    ];
    for (constraint, mentions) in faults {
        let run = solve_program("t", constraint, "0");
        run.assert_refused(&["p.toml, line 5", "constraints.c"]);
        run.assert_refused(mentions);
    }
    solve_program("x", "x >= 0", "0").assert_refused(&["line 4", "scalar"]);
    solve_program("t", "t >= 0", "inv(x)").assert_refused(&["line 6", "square"]);
}

#[test]
fn a_conflict_leaves_out_bystanders() {
    let file = "[program]\nvariables.x = 'vector(2)'\n[program.constraints]\nbox = '-9 <= x[1] <= 9'\nhigh = 'x[0] >= 2'\nball = 'norm2(x) <= 1'";
    assert_eq!(solve_text("p.toml", file).json()["conflict"], json!(["high", "ball"]));
}

fn matrix_from(name: &str, content: impl AsRef<[u8]>, expression: &str) -> Run {
    let scratch = Scratch::new();
    scratch.write(name, content);
    let file = json!({"program": {"minimize": "t^2", "data": {"M": name}, "variables": {"t": "scalar"}, "outputs": {"M": expression}}});
    solve(scratch.write("p.json", file.to_string()), &[])
}

#[test]
fn a_matrix_reads_the_same_from_every_kind_of_file() {
    let want = json!([[1.0, 0.0, 2.5], [0.0, -3.0, 4.0]]);
    let texts = [
        ("m.csv", "1,0,2.5\n0,-3,4\n"),
        ("m.CSV", "\u{feff}Gains\r\n\r\na;b;c\r\n1;0;2,5\r\n;;\r\n0;-3;4\r\n"),
        ("m.csv", ",0,1,2\n0,1.0,0.0,2.5\n1,0.0,-3.0,4.0\n"),
        ("m.csv", "\"\",\"V1\",\"V2\",\"V3\"\n\"p\",1,0,2.5\n\"q\",0,-3,4\n"),
        ("m.txt", "# saved\n   1.0e+00   0.0e+00   2.5e+00\n   0.0e+00  -3.0e+00   4.0e+00\n"),
        (
            "m.mtx",
            "%%MatrixMarket matrix coordinate real general\n% note\n2 3 4\n1 1 1\n2 2 -3\n1 3 2.5\n2 3 4\n",
        ),
        ("m.mtx", "%%MatrixMarket matrix array real general\n2 3\n1\n0\n0\n-3\n2.5\n4\n"),
    ];
    for (name, content) in texts {
        assert_eq!(matrix_from(name, content, "M").json()["outputs"]["M"], want, "{content}");
    }
    for (name, expression) in [
        ("matrix.npy", "M"),
        ("matrix-fortran.npy", "M"),
        ("matrix-sparse.npz", "M"),
        ("matrix-dense.npz", "M"),
        ("matrices.npy", "M[1]"),
    ] {
        assert_eq!(
            matrix_from(name, fs::read(format!("tests/data/{name}")).unwrap(), expression).json()["outputs"]
                ["M"],
            want
        );
    }
    let skew = "%%MatrixMarket matrix coordinate integer skew-symmetric\n2 2 1\n2 1 3\n";
    assert_eq!(matrix_from("m.mtx", skew, "M").json()["outputs"]["M"], json!([[0.0, -3.0], [3.0, 0.0]]));
    matrix_from("m.csv", "1,2\n3\n", "M").assert_refused(&["m.csv, line 2", "empty"]);
    for damaged in [",2,3\n4,5,6\n", "1.O\n2\n", "NA\n2\n", "#DIV/0!\n2\n"] {
        matrix_from("m.csv", damaged, "M").assert_refused(&["m.csv, line 1"]);
    }
    matrix_from("m.csv", "x,2\n3,4\n", "M").assert_refused(&["m.csv, line 1", "`x`"]);
    matrix_from("m.csv", "1,2\n3,NaN\n", "M").assert_refused(&["m.csv, line 2", "NaN"]);
    matrix_from("m.mtx", skew.replace("2 2 1", "2 2 2"), "M").assert_refused(&["m.mtx", "ends"]);
}

#[test]
fn the_stored_schema_is_that_of_the_types() {
    let stored: Value = serde_json::from_str(include_str!("../../docs/problem.schema.json")).unwrap();
    assert_eq!(stored, schema(), "run `bellcone schema > docs/problem.schema.json`");
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn damaged_expressions_are_read_or_refused_by_name(
        constraint in damaged("[P - A' * P * A, L[i]'; L[i], t] >> 1e-3 * eye(n + 1) for i in 0:2"),
        objective in damaged("norm2(A[0:1, :] * x - b[0]) + quad_form(x, diag(b)) / 2 - sum(kron(x, b))"),
        output in damaged("inv(P)^2 .* ones(2, 2)"),
        pick in 0..3,
    ) {
        let text = [program("t", &constraint, "0"), program(&objective, "t >= 1", "0"), program("t", "t >= 1", &output)];
        let scratch = Scratch::new();
        let error = Problem::read(scratch.write("p.toml", &text[pick as usize])).err();
        prop_assert!(error.is_none_or(|error| error.line.is_some()));
    }
}
