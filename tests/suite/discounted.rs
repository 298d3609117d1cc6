//! Discounted MDPs: both roads against each other, and against plain value iteration.

use bellcone::Settings;
use bellcone::linalg::from_entries;
use bellcone::mdp::{Criterion, DynamicProgram, Mdp, PairArrays, Solution};
use bellcone::program::{Certificate, Sense};
use proptest::prelude::*;

use crate::processes::{garnet, grid, queue, ragged, ring, shuffled};
use crate::support::{NAMED_SOLVERS, assert_all_close, flat, seeded};

/// c + γPJ for a pair, in costs.
fn q(mdp: &Mdp, discount: f64, j: &[f64], pair: usize) -> f64 {
    let row = mdp.transitions().outer_view(pair).unwrap();
    mdp.costs()[pair] + discount * row.iter().map(|(next, chance)| chance * j[next]).sum::<f64>()
}

fn backup(mdp: &Mdp, discount: f64, j: &[f64]) -> Vec<f64> {
    (0..j.len())
        .map(|state| mdp.pairs(state).map(|pair| q(mdp, discount, j, pair)).reduce(f64::min).unwrap_or(0.0))
        .collect()
}

fn value_iteration(mdp: &Mdp, discount: f64) -> Vec<f64> {
    let sweeps = 1 + (1e-13f64.ln() / discount.ln()) as usize;
    let j = (0..sweeps).fold(vec![0.0; mdp.states().count()], |j, _| backup(mdp, discount, &j));
    j.into_iter().map(|cost| mdp.sense().sign() * cost).collect()
}

pub fn discounted(mdp: &Mdp, discount: f64) -> DynamicProgram<'_> {
    DynamicProgram::new(mdp, Criterion::Discounted(discount)).unwrap()
}

fn solve(mdp: &Mdp, discount: f64) -> Solution {
    let solution = discounted(mdp, discount).solve(&Settings::default()).unwrap();
    assert_eq!(
        (solution.status.name(), solution.solver),
        ("optimal", "policy-iteration"),
        "{:?} {}",
        solution.certificate,
        mdp.states().count()
    );
    solution
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn every_road_reaches_the_same_optimum(seed: u64, states in 1usize..25, discount in prop::sample::select(vec![0.0, 0.5, 0.9, 0.99])) {
        let mdp = ragged(states, seed);
        let (problem, exact) = (discounted(&mdp, discount), value_iteration(&mdp, discount));
        let solution = solve(&mdp, discount);
        assert_all_close(&solution.value, &exact, 1e-10);
        for &choice in NAMED_SOLVERS {
            let literal = problem.solve(&Settings::using(choice)).unwrap();
            prop_assert!(literal.status.is_optimal(), "{choice:?} {:?}", literal.certificate);
            assert_all_close(&literal.value, &exact, 1e-6);
        }

        let only = problem.discounted().unwrap();
        let (manne, dual, qp) = (problem.manne_lp().unwrap(), problem.occupancy_lp().unwrap(), only.bellman_qp(1.0));
        let size = exact.iter().fold(0.0_f64, |size, value| size.max(value.abs()));
        for model in [&manne.model, &dual.model, &only.q_lp().model, &qp.model] {
            prop_assert!((model.solve().unwrap().objective() - solution.objective).abs() <= 1e-6 * size);
        }
        let visits = problem.occupancy(&solution, &Settings::default()).unwrap().visits;
        assert_all_close(&flat(&dual.model.solve().unwrap().value(&dual.occupancy).unwrap()), &visits, 1e-3);
        let flows = flat(&dual.model.solve().unwrap().dual(dual.flow).unwrap());
        let live = (0..exact.len()).filter(|&state| !mdp.pairs(state).is_empty());
        assert_all_close(&flows, &live.map(|state| mdp.sense().sign() * exact[state]).collect::<Vec<_>>(), 1e-3);
        assert_all_close(&flat(&manne.model.solve().unwrap().dual(manne.bellman).unwrap()), &visits, 1e-3);
    }

    #[test]
    fn the_error_bound_holds_on_large_ragged_models(seed: u64, states in 3000usize..5000) {
        let mdp = ragged(states, seed);
        let solution = solve(&mdp, 0.8);
        let Certificate::Bellman { error_bound, .. } = solution.certificate else { panic!() };
        let exact = value_iteration(&mdp, 0.8);
        prop_assert!(solution.value.iter().zip(&exact).all(|(got, want)| (got - want).abs() <= error_bound + 1e-11 * want.abs()));
    }
}

#[test]
fn the_bellman_qp_gives_the_q_function() {
    let mdp = garnet(6, 0);
    let (problem, exact) = (discounted(&mdp, 0.9), value_iteration(&mdp, 0.9));
    let want: Vec<f64> = (0..48).map(|pair| q(&mdp, 0.9, &exact, pair)).collect();
    assert_all_close(&problem.q_values(&solve(&mdp, 0.9)).unwrap(), &want, 1e-10);
    let qp = problem.discounted().unwrap().bellman_qp(10.0);
    assert_all_close(&flat(&qp.model.solve().unwrap().value(&qp.q).unwrap()), &want, 1e-3);
}

/// Between them these take every way of evaluating a policy.
fn structures() -> [Mdp; 4] {
    [garnet(3000, 1), grid(70, 1), queue(4000), ring(6000)]
}

#[test]
fn every_structure_matches_value_iteration_in_any_numbering() {
    for mdp in structures() {
        for discount in [0.9, 0.99] {
            let exact = value_iteration(&mdp, discount);
            let solution = solve(&mdp, discount);
            assert_all_close(&solution.value, &exact, 1e-6);
            let chosen: Vec<f64> =
                solution.policy.iter().map(|pair| q(&mdp, discount, &exact, pair.unwrap())).collect();
            assert_all_close(&chosen, &exact, 2e-6);

            let (renumbered, label) = shuffled(&mdp, 2);
            let value = solve(&renumbered, discount).value;
            assert_all_close(&label.iter().map(|&state| value[state]).collect::<Vec<_>>(), &exact, 1e-6);
        }
    }
}

#[test]
fn discounts_near_one_leave_a_small_bellman_residual() {
    for mdp in structures().into_iter().flat_map(|mdp| [shuffled(&mdp, 3).0, mdp]) {
        for discount in [0.9999, 0.999_999] {
            let value = solve(&mdp, discount).value;
            assert_all_close(&backup(&mdp, discount, &value), &value, 3e-6 * (1.0 - discount));
        }
    }
}

#[test]
fn occupancies_balance_and_price_the_objective() {
    for mdp in structures().into_iter().chain([ragged(4000, 5)]) {
        let (problem, solution) = (discounted(&mdp, 0.995), solve(&mdp, 0.995));
        let occupancy = problem.occupancy(&solution, &Settings::default()).unwrap();
        assert!(occupancy.relative_error < 1e-6);
        let cost: f64 = occupancy.visits.iter().zip(mdp.costs()).map(|(visits, cost)| visits * cost).sum();
        assert_all_close(&[mdp.sense().sign() * cost], &[solution.objective], 1e-5);
    }
}

#[test]
fn results_do_not_depend_on_the_thread_count() {
    for mdp in [garnet(20_000, 4), grid(150, 4)] {
        let on = |threads| {
            rayon::ThreadPoolBuilder::new()
                .num_threads(threads)
                .build()
                .unwrap()
                .install(|| solve(&mdp, 0.99))
        };
        let (one, three) = (on(1), on(3));
        assert!(one.value == three.value && one.policy == three.policy);
    }
}

#[test]
fn a_tolerance_below_rounding_is_unverified() {
    let mdp = queue(50);
    let settings = Settings { tolerance: 1e-14, ..Settings::default() };
    assert_eq!(discounted(&mdp, 0.9999).solve(&settings).unwrap().status.name(), "unverified");
}

#[test]
fn a_huge_penalty_does_not_blur_the_other_values() {
    let ordinary = garnet(400, 7);
    let exact = value_iteration(&ordinary, 0.95);
    for penalty in [1e6, 1e9, 1e12] {
        // One more state, which nothing enters, crashes into state 0.
        let (pairs, states) = ordinary.transitions().shape();
        let entries: Vec<_> =
            ordinary.transitions().iter().map(|(&p, (row, next))| (row as usize, next as usize, p)).collect();
        let transitions = from_entries((pairs + 1, states + 1), entries.into_iter().chain([(pairs, 0, 1.0)]));
        let (state, payoff) =
            ((0..=pairs).map(|pair| pair / 8).collect(), [ordinary.costs(), &[penalty]].concat());
        let mdp =
            Mdp::from_arrays(PairArrays { transitions, state, action: None, payoff, sense: Sense::Minimize })
                .unwrap();
        assert_all_close(&solve(&mdp, 0.95).value[..states], &exact, 1e-6);
    }
}
