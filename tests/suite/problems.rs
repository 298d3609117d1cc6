//! Each file in `problems/` against an answer that was found without bellcone.

use std::f64::consts::{PI, SQRT_2};

use bellcone::faer::linalg::solvers::Solve;
use bellcone::faer::{Mat, Side, mat};
use serde_json::{Value, json};

use crate::logs::{laplacian, norm};
use crate::support::{assert_all_close, assert_close, flat, matrix, numbers, solve};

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

/// The solution of P = A'PA + Q, by summing its series.
fn stein(a: &Mat<f64>, q: &Mat<f64>) -> Mat<f64> {
    (0..2000).fold(q.clone(), |p, _| a.transpose() * p * a + q)
}

fn gain(result: &Value) -> Mat<f64> {
    let k = numbers(&result["outputs"]["K"]);
    mat![[k[0], k[1]]]
}

#[test]
fn lyapunov_is_the_sum_of_the_series() {
    let a = mat![[0.8, 0.5, 0.0], [-0.3, 0.7, 0.2], [0.0, 0.0, 0.5]];
    assert_all_close(
        &numbers(&result("lyapunov.toml")["variables"]["P"]),
        &flat(&stein(&a, &Mat::identity(3, 3))),
        1e-6,
    );
}

#[test]
fn the_lqr_gain_is_a_fixed_point_of_policy_iteration() {
    let (result, a, b) = (result("lqr-sdp.toml"), mat![[1.0, 1.0], [0.0, 1.0]], mat![[0.0], [1.0]]);
    let k = gain(&result);
    let p = stein(&(&a - &b * &k), &(mat![[1.0, 0.0], [0.0, 0.0]] + k.transpose() * &k));
    assert_all_close(&flat(&k), &flat(&((1.0 + p[(1, 1)]).recip() * b.transpose() * &p * &a)), 1e-4);
    assert_close(result["objective"].as_f64().unwrap(), p[(0, 0)] + p[(1, 1)], 1e-6);
}

#[test]
fn h_infinity_is_the_resonant_peak() {
    let damping: f64 = 0.1;
    assert_close(
        objective("h-infinity.toml"),
        1.0 / (2.0 * damping * (1.0 - damping * damping).sqrt()),
        1e-6,
    );
}

#[test]
fn robust_feedback_keeps_its_bound_which_the_duals_match() {
    let (result, b) = (result("robust-feedback.toml"), mat![[0.1], [1.0]]);
    let vertices =
        [mat![[1.0, 0.1], [0.0, 0.9]], mat![[1.0, 0.1], [0.2, 1.1]], mat![[1.1, 0.1], [-0.1, 1.0]]];
    let (k, x, bound) =
        (gain(&result), numbers(&result["variables"]["X"]), result["objective"].as_f64().unwrap());
    let (x, weight) = (mat![[x[0], x[1]], [x[2], x[3]]], Mat::<f64>::identity(2, 2) + k.transpose() * &k);
    let trace = |matrix: Mat<f64>| matrix[(0, 0)] + matrix[(1, 1)];
    assert_close(trace(&weight * &x), bound, 1e-6);
    let mut dual_bound = 0.0;
    for (a, dual) in vertices.iter().zip(result["duals"]["decay"].as_array().unwrap()) {
        let closed = a - &b * &k;
        let slack = &x - &closed * &x * closed.transpose() - Mat::<f64>::identity(2, 2);
        assert!(slack.self_adjoint_eigenvalues(Side::Lower).unwrap()[0] > -1e-5);
        assert!(trace(stein(&closed, &weight)) <= bound * (1.0 + 1e-6));
        dual_bound += dual[0][0].as_f64().unwrap() + dual[1][1].as_f64().unwrap();
    }
    assert_close(dual_bound, bound, 1e-6);
}

#[test]
fn manne_lp_has_the_forests_values() {
    assert_all_close(&numbers(&result("manne-lp.toml")["variables"]["V"]), &[26.244, 29.484, 33.484], 1e-7);
}

#[test]
fn the_monotone_fit_pools_adjacent_violators() {
    assert_all_close(
        &numbers(&result("monotone-fit.toml")["variables"]["x"]),
        &[0.9, 1.9, 1.9, 2.8, 2.8, 2.8, 4.5, 5.0],
        1e-6,
    );
}

#[test]
fn inventory_matches_backward_induction_on_its_formula() {
    let week = |next: [f64; 7], _| {
        let cost = |stock: usize, order: usize| {
            let outcome = |(demand, chance): (usize, f64)| {
                let left = (stock + order).saturating_sub(demand);
                chance * (0.5 * left as f64 + 6.0 * demand.saturating_sub(stock + order) as f64 + next[left])
            };
            (4 * order.min(1) + 2 * order) as f64
                + [0.1, 0.3, 0.4, 0.2].into_iter().enumerate().map(outcome).sum::<f64>()
        };
        std::array::from_fn(|stock| {
            (0..7 - stock).map(|order| cost(stock, order)).fold(f64::INFINITY, f64::min)
        })
    };
    assert_all_close(&numbers(&result("inventory.toml")["value"]), &(0..8).fold([0.0; 7], week), 1e-12);
}

#[test]
fn queue_admission_has_the_gain_of_the_best_threshold() {
    let gain = |threshold: i32| {
        let weight = |length: i32| (0.45_f64 / 0.55).powi(length);
        let earned =
            |length: i32| weight(length) * (f64::from(length < threshold) * 0.45 * 12.0 - f64::from(length));
        (0..=threshold).map(earned).sum::<f64>() / (0..=threshold).map(weight).sum::<f64>()
    };
    assert_close(objective("queue-admission.toml"), (0..=10).map(gain).fold(0.0, f64::max), 1e-10);
}

/// Value iteration on a queue whose actions are a chance of service and a cost.
fn queue_values(states: usize, arrival: f64, discount: f64, actions: &[(f64, f64)]) -> Vec<f64> {
    let backup = |j: &[f64], s: usize| {
        let q = |&(service, cost): &(f64, f64)| {
            let change =
                arrival * (j[(s + 1).min(states - 1)] - j[s]) + service * (j[s.saturating_sub(1)] - j[s]);
            s as f64 + cost + discount * (j[s] + change)
        };
        actions.iter().map(q).fold(f64::INFINITY, f64::min)
    };
    (0..2000).fold(vec![0.0; states], |j, _| (0..states).map(|s| backup(&j, s)).collect())
}

#[test]
fn the_transmitter_attains_the_greatest_lagrangian_bound() {
    let bound = |price: f64| {
        queue_values(6, 0.3, 0.95, &[(0.0, 0.0), (0.4, price), (0.7, 3.0 * price)])[0] - 12.0 * price
    };
    let result = result("transmitter.toml");
    let price = result["prices"]["energy"].as_f64().unwrap();
    assert_close(result["objective"].as_f64().unwrap(), bound(price), 1e-7);
    assert!(bound(price) > bound(price - 1e-3).max(bound(price + 1e-3)));
}

#[test]
fn the_approximate_queue_encloses_the_optimum() {
    let exact = queue_values(50, 0.2, 0.98, &[0.2, 0.4, 0.6].map(|rate: f64| (rate, 60.0 * rate.powi(3))));
    let result = result("queue-approximate.toml");
    let (low, high) = (numbers(&result["value"]), numbers(&result["policy_value"]));
    assert!((0..50).all(|s| low[s] <= exact[s] && exact[s] <= high[s] + 1e-9));
    // The optimum of the same LP by HiGHS.
    assert_close(result["objective"].as_f64().unwrap(), 979.8563145, 1e-8);
}

/// The cost of a gain on the Laplacian plant.
fn laplacian_cost(k: &Mat<f64>) -> f64 {
    let p = stein(&(laplacian(3).a() - k), &(0.001 * Mat::<f64>::identity(3, 3) + k.transpose() * k));
    p.diagonal().column_vector().sum()
}

#[test]
fn the_surveys_plants_have_their_known_costs() {
    assert_close(objective("double-integrator.toml"), objective("lqr-sdp.toml"), 1e-6);
    // The Laplacian falls apart into three scalar plants, whose Riccati equations are quadratics.
    let scalar = |shift: f64| {
        let half = 0.5 * ((1.01 + 0.01 * shift).powi(2) + 0.001 - 1.0);
        half + (half * half + 0.001).sqrt()
    };
    let result = result("laplacian.toml");
    assert_close(
        result["objective"].as_f64().unwrap(),
        [-SQRT_2, 0.0, SQRT_2].map(scalar).iter().sum(),
        1e-12,
    );
    assert_close(
        result["cost"].as_f64().unwrap(),
        laplacian_cost(&(0.1 * Mat::<f64>::identity(3, 3))),
        1e-12,
    );
    // By CVXPY and SCS, with the paper's search over γ.
    assert_close(objective("laplacian-robust.toml"), 0.780_546, 2e-6);
}

#[test]
fn the_gain_from_data_keeps_its_bound_on_the_true_plant() {
    let result = result("laplacian-from-data.toml");
    let [a, b, k] = ["A", "B", "gain"].map(|key| matrix(&result[key]));
    assert!(norm(a - laplacian(3).a()) < result["error_A"].as_f64().unwrap());
    assert!(norm(b - laplacian(3).b()) < result["error_B"].as_f64().unwrap());
    assert!(laplacian_cost(&k) < result["objective"].as_f64().unwrap());
}

#[test]
fn the_adaptive_gain_keeps_its_bounds_and_regret_grows_ever_more_slowly() {
    let result = solve("problems/laplacian-adaptive.toml", &[]).json();
    let (cost, regret, steps) =
        (laplacian_cost(&matrix(&result["gain"])), numbers(&result["regret"]), numbers(&result["steps"]));
    assert_eq!(
        (result["status"].as_str(), &steps[..]),
        (Some("finished"), &[100.0, 300.0, 700.0, 1500.0, 3100.0, 6300.0][..])
    );
    assert_close(result["cost"].as_f64().unwrap(), cost, 1e-9);
    let (paid, bounds) = (numbers(&result["controller_cost"]), numbers(&result["cost_bound"]));
    assert!(
        cost < bounds[5].min(paid[5])
            && paid[5] < paid[0]
            && (1..6).all(|epoch| paid[epoch] < bounds[epoch - 1])
    );
    assert!((2..6).all(|epoch| regret[epoch] / steps[epoch] < regret[epoch - 1] / steps[epoch - 1]));
}

#[test]
fn the_learners_meet_their_tasks() {
    assert!(result("mountain-car.toml")["policy_steps"].as_f64().unwrap() <= 100.0);
    assert_eq!(result("cart-pole.toml")["policy_steps"], 500.0);
    assert_all_close(
        &numbers(&result("lqr-without-a-model.toml")["gain"]),
        &numbers(&result("double-integrator.toml")["gain"]),
        0.02,
    );
    let diverged = solve("problems/baird.toml", &[]);
    assert_eq!((diverged.code, &diverged.json()["status"]), (3, &json!("diverged")));
    assert!(numbers(&result("baird-convex.toml")["value"]).iter().all(|value| value.abs() < 1e-9));
}
