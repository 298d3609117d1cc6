//! Each file in `problems/` against an answer that was found without bellcone.

use std::f64::consts::PI;

use bellcone::faer::linalg::solvers::Solve;
use bellcone::faer::{Mat, mat};
use serde_json::{Value, json};

use crate::support::{assert_all_close, assert_close, flat, numbers, solve};

fn result(name: &str) -> Value {
    let result = solve(format!("problems/{name}"), &[]).json();
    assert_eq!(result["status"], "optimal");
    result
}

fn objective(name: &str) -> f64 {
    result(name)["objective"].as_f64().unwrap()
}

#[test]
fn machine_repair_solves_the_equations_of_its_policy_and_no_action_is_better() {
    let result = result("machine-repair.toml");
    assert_eq!(result["policy"], json!(["run", "service", "service", "replace"]));
    let p = mat![[0.7, 0.3, 0.0, 0.0], [0.6, 0.4, 0.0, 0.0], [0.0, 0.8, 0.2, 0.0], [1.0, 0.0, 0.0, 0.0]];
    let system: Mat<f64> = Mat::<f64>::identity(4, 4) - 0.95 * p;
    let j = flat(&system.partial_piv_lu().solve(mat![[0.0], [7.0], [6.0], [30.0]]));
    assert_all_close(&numbers(&result["value"]), &j, 1e-12);

    let (wait, run, replace) = (
        1.0 + 0.95 * (0.6 * j[1] + 0.35 * j[2] + 0.05 * j[3]),
        4.0 + 0.95 * (0.6 * j[2] + 0.4 * j[3]),
        20.0 + 0.95 * j[0],
    );
    assert!(wait > j[1] && run.min(replace) > j[2]);
    assert_all_close(&numbers(&result["q"]), &[j[0], wait, j[1], run, j[2], replace, j[3]], 1e-12);
    let rho = flat(&system.transpose().partial_piv_lu().solve(mat![[1.0], [0.0], [0.0], [0.0]]));
    assert_all_close(&numbers(&result["occupancy"]), &[rho[0], 0.0, rho[1], 0.0, rho[2], 0.0, rho[3]], 1e-9);
}

#[test]
fn frozen_lake_matches_value_iteration_on_gymnasiums_table() {
    assert_close(objective("frozen-lake.toml"), 0.414_640_361_799_988, 1e-10);
}

#[test]
fn workshop_has_the_vertex_and_prices_found_by_hand() {
    let result = result("workshop.mps");
    let found = [
        &result["objective"],
        &result["variables"]["doors"],
        &result["duals"]["wood"],
        &result["duals"]["paint"],
    ];
    assert_all_close(&numbers(&json!(found)), &[36.0, 2.0, 0.0, 1.5], 1e-7);
}

#[test]
fn portfolio_has_the_closed_form_variance() {
    // With no bound active, the optimum is 1 / (2 · 1'Q⁻¹1).
    assert_close(objective("portfolio.qps"), 0.5 / (8.0 / 15.0 + 1.0 / 6.0), 1e-6);
}

#[test]
fn largest_eigenvalue_is_that_of_the_second_difference_matrix() {
    assert_close(objective("largest-eigenvalue.dat-s"), 2.0 + 2.0 * (PI / 5.0).cos(), 1e-6);
}
