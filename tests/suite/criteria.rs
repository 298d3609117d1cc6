//! Total cost, average cost and finite horizons: each structured road against brute force and against its LP.

use bellcone::Settings;
use bellcone::mdp::{Criterion, DynamicProgram, Endless, Horizon, Mdp, MdpError, Solution};
use bellcone::solver::Choice;
use proptest::prelude::*;

use crate::chains::{Chain, assert_same, best, signed};
use crate::processes::{
    corridor, forest, forward, gambler, garnet, grid, lake, loopy, queue, ragged, ring, shuffled,
};
use crate::support::{assert_all_close, assert_close, seeded};

#[track_caller]
fn solve(mdp: &Mdp, criterion: Criterion, choice: Choice) -> Solution {
    let solution = DynamicProgram::new(mdp, criterion).unwrap().solve(&Settings::using(choice)).unwrap();
    assert!(solution.status.is_optimal(), "{choice:?} {:?}", solution.certificate);
    solution
}

fn q(mdp: &Mdp, discount: f64, j: &[f64], pair: usize) -> f64 {
    let row = mdp.transitions().outer_view(pair).unwrap();
    mdp.costs()[pair] + discount * row.iter().map(|(next, chance)| chance * j[next]).sum::<f64>()
}

fn backup(mdp: &Mdp, discount: f64, j: &[f64]) -> Vec<f64> {
    let least = |state| mdp.pairs(state).map(|pair| q(mdp, discount, j, pair)).reduce(f64::min);
    (0..j.len()).map(|state| least(state).unwrap_or(0.0)).collect()
}

fn check_total(mdp: &Mdp, endless: Endless) {
    let (exact, criterion) = (best(mdp, |chain| chain.total(endless)), Criterion::Total(endless));
    let problem = DynamicProgram::new(mdp, criterion.clone()).unwrap();
    if let Some(state) = exact.iter().position(|value| value.is_nan()) {
        let refusal = problem.solve(&Settings::default()).unwrap_err();
        return assert_eq!(refusal, MdpError::Undefined(state.to_string()));
    }
    for (choice, tolerance) in [(Choice::Auto, 1e-9), (Choice::Clarabel, 1e-6)] {
        let solution = solve(mdp, criterion.clone(), choice);
        assert_same(&solution.value, &exact, tolerance);
        // Where every policy is infinitely bad, any will do.
        let attained = signed(mdp, Chain::of(mdp, &solution.policy).total(endless));
        assert_same(&attained, &exact, 1e-6);
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_total_is_the_best_policys_and_its_policy_attains_it(seed: u64, states in 1usize..7, costs in prop::sample::select(vec![0.1..1.0, -1.0..-0.1, -1.0..2.0])) {
        check_total(&loopy(states, costs, seed), Endless::Summed);
    }

    #[test]
    fn so_is_the_total_on_the_way_to_a_goal(seed: u64, states in 1usize..7) {
        check_total(&loopy(states, 0.1..1.0, seed), Endless::Worst);
        check_total(&loopy(states, -1.0..-0.1, seed), Endless::Best);
    }

    #[test]
    fn a_gain_is_the_best_policys_and_its_policy_attains_it(seed: u64, states in 1usize..7) {
        let mdp = loopy(states, -1.0..2.0, seed);
        let exact = best(&mdp, |chain| chain.gain());
        for (choice, tolerance) in [(Choice::Auto, 1e-9), (Choice::Clarabel, 1e-6)] {
            let solution = solve(&mdp, Criterion::Average, choice);
            assert_same(&solution.value, &exact, tolerance);
            assert_same(&signed(&mdp, Chain::of(&mdp, &solution.policy).gain()), &exact, 1e-6);
        }
        let problem = DynamicProgram::new(&mdp, Criterion::Average).unwrap();
        let mean = exact.iter().sum::<f64>() / states as f64;
        assert_close(problem.occupancy_lp().unwrap().model.solve().unwrap().objective(), mean, 1e-6);
        let solution = problem.solve(&Settings::default()).unwrap();
        let shares = problem.occupancy(&solution, &Settings::default()).unwrap().visits;
        assert_close(mdp.sense().sign() * shares.iter().zip(mdp.costs()).map(|(x, c)| x * c).sum::<f64>(), mean, 1e-6);
    }

    #[test]
    fn a_randomised_policy_has_the_values_of_its_chain(seed: u64, states in 1usize..9) {
        let (mdp, settings) = (loopy(states, 0.1..1.0, seed), Settings::default());
        let even: Vec<f64> = (0..states).map(|state| mdp.pairs(state).len()).flat_map(|count| vec![1.0 / count as f64; count]).collect();
        let chain = Chain::new(&mdp, &even, mdp.costs());
        let exact = [(Criterion::Discounted(0.9), chain.sum(0.9)), (Criterion::Total(Endless::Summed), chain.total(Endless::Summed)), (Criterion::Average, chain.gain())];
        for (criterion, exact) in exact {
            let problem = DynamicProgram::new(&mdp, criterion).unwrap();
            assert_same(&problem.evaluate(&even, &settings).unwrap().value, &signed(&mdp, exact.clone()), 1e-9);
            let visits = problem.occupancy_under(&even, &settings).unwrap().visits;
            let paid: f64 = visits.iter().zip(mdp.costs()).filter(|(_, cost)| **cost != 0.0).map(|(x, c)| x * c).sum();
            assert_same(&[paid], &[exact.iter().sum::<f64>() / states as f64], 1e-6);
        }
    }

    #[test]
    fn the_inverse_cost_makes_any_function_optimal_and_the_bounds_hold(seed: u64, states in 1usize..7, noise in 0.0..0.5) {
        let mdp = loopy(states, 0.1..1.0, seed);
        for (criterion, discount) in [(Criterion::Discounted(0.8), 0.8), (Criterion::Total(Endless::Summed), 1.0)] {
            let value = |chain: Chain| if discount < 1.0 { chain.sum(discount) } else { chain.total(Endless::Summed) };
            let exact = signed(&mdp, best(&mdp, value));
            let j: Vec<f64> = exact.iter().zip(0..).map(|(j, k)| j.min(9.0) * (1.0 + noise * f64::from(k).sin())).collect();
            let inverse = DynamicProgram::new(&mdp, criterion).unwrap().invert(&signed(&mdp, j.clone())).unwrap();
            let (cost, greedy) = (signed(&mdp, inverse.payoff), value(Chain::of(&mdp, &inverse.policy)));
            for state in (0..states).filter(|&state| !mdp.pairs(state).is_empty()) {
                let changed = mdp.pairs(state).map(|pair| q(&mdp, discount, &j, pair) - mdp.costs()[pair] + cost[pair]);
                assert_close(changed.fold(f64::INFINITY, f64::min), j[state], 1e-12);
                prop_assert!(inverse.ratio_bound.is_infinite() || greedy[state] <= inverse.ratio_bound * exact[state] + 1e-9);
                prop_assert!(greedy[state] <= exact[state] + inverse.loss_bound + 1e-9);
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded(30))]

    #[test]
    fn every_stage_is_a_backup_of_the_next(seed: u64, states in 1usize..40, stages in 1usize..300, discount in prop::sample::select(vec![0.0, 0.7, 1.0])) {
        let mdp = ragged(states, seed);
        let states = mdp.states().count();
        let terminal: Vec<f64> = (0..states).map(|state| if mdp.pairs(state).is_empty() { 0.0 } else { (state as f64).cos() }).collect();
        let horizon = |stages| Criterion::FiniteHorizon(Horizon { stages, discount, terminal: Some(signed(&mdp, terminal.clone())) });
        let solution = solve(&mdp, horizon(stages), Choice::Auto);
        let policies: Vec<_> = solution.stages.as_ref().unwrap().policies().collect();
        prop_assert_eq!((policies.len(), &policies[0]), (stages, &solution.policy));
        let (mut exact, mut attained) = (terminal.clone(), terminal.clone());
        for policy in policies.iter().rev() {
            exact = backup(&mdp, discount, &exact);
            attained = policy.iter().map(|pair| pair.map_or(0.0, |pair| q(&mdp, discount, &attained, pair))).collect();
            assert_all_close(&attained, &exact, 1e-9);
        }
        assert_all_close(&solution.value, &signed(&mdp, exact), 1e-10);
        let short = horizon(stages.min(6));
        assert_all_close(&solve(&mdp, short.clone(), Choice::Clarabel).value, &solve(&mdp, short, Choice::Auto).value, 1e-6);
    }

    #[test]
    fn larger_tangles_agree_with_their_lps(seed: u64, states in 20usize..200) {
        let mdp = loopy(states, 0.1..1.0, seed);
        for criterion in [Criterion::Average, Criterion::Total(Endless::Summed), Criterion::Total(Endless::Worst)] {
            assert_same(&solve(&mdp, criterion.clone(), Choice::Clarabel).value, &solve(&mdp, criterion, Choice::Auto).value, 1e-6);
        }
    }
}

#[test]
fn a_fair_game_is_won_in_proportion_to_wealth_and_waiting_is_never_chosen() {
    let (top, mdp) = (50_000, gambler(50_000));
    let solution = solve(&mdp, Criterion::Total(Endless::Summed), Choice::Auto);
    let exact: Vec<f64> = (0..=top).map(|wealth| -((wealth % top) as f64) / top as f64).collect();
    assert_all_close(&solution.value, &exact, 1e-6);
    assert!((1..top).all(|wealth| solution.policy[wealth] == Some(2 * wealth + 1)));
}

#[test]
fn large_totals_match_value_iteration() {
    for mdp in [grid(70, 1), shuffled(&grid(70, 2), 3).0] {
        let exact = (0..1500).fold(vec![0.0; 4900], |j, _| backup(&mdp, 1.0, &j));
        assert_all_close(&solve(&mdp, Criterion::Total(Endless::Summed), Choice::Auto).value, &exact, 1e-6);
    }
}

#[test]
fn a_lake_full_of_ties_is_crossed_as_its_lp_says() {
    for (side, seed) in [(20, 1), (40, 2), (60, 3)] {
        let mdp = lake(side, seed);
        let problem = DynamicProgram::new(&mdp, Criterion::Total(Endless::Summed)).unwrap();
        let solution = solve(&mdp, Criterion::Total(Endless::Summed), Choice::Auto);
        let attained = problem.evaluate(&mdp.probabilities(&solution.policy), &Settings::default()).unwrap();
        assert_all_close(&attained.value, &solution.value, 3e-6);
        assert_close(
            problem.manne_lp().unwrap().model.solve().unwrap().objective(),
            solution.objective,
            1e-4,
        );
    }
}

#[test]
fn large_gains_lie_within_the_residuals_of_their_bias() {
    for mdp in [garnet(5000, 1), queue(20_000), ring(6000), shuffled(&queue(3000), 1).0] {
        let solution = solve(&mdp, Criterion::Average, Choice::Auto);
        let bias = solution.continuation.unwrap();
        let residuals: Vec<f64> =
            backup(&mdp, 1.0, &bias).iter().zip(&bias).map(|(next, own)| next - own).collect();
        assert_all_close(&residuals, &solution.value, 2e-6);
    }
}

#[test]
fn long_horizons_on_large_models_match_plain_backups() {
    for mdp in [garnet(3000, 1), grid(50, 1), queue(5000), forest(3001)] {
        let exact = (0..150).fold(vec![0.0; mdp.states().count()], |j, _| backup(&mdp, 1.0, &j));
        assert_all_close(
            &solve(&mdp, Criterion::FiniteHorizon(Horizon::new(150)), Choice::Auto).value,
            &exact,
            1e-6,
        );
    }
}

#[test]
fn a_better_action_leaps_along_a_corridor() {
    let solution = solve(&corridor(20_000), Criterion::Total(Endless::Summed), Choice::Auto);
    // Away from the wall, a hurried walk gains 0.4 states a step.
    assert_close(solution.value[10_000], 2.0 * 9999.0 / 0.4, 1e-6);
    assert!(solution.iterations < 100, "{}", solution.iterations);
}

#[test]
fn one_sweep_solves_a_process_that_only_goes_forward() {
    for (seed, criterion) in (0..10)
        .flat_map(|seed| [(seed, Criterion::Total(Endless::Summed)), (seed, Criterion::Discounted(0.9))])
    {
        let mdp = forward(40, seed);
        let [swept, by_lp] =
            [Choice::Auto, Choice::Clarabel].map(|choice| solve(&mdp, criterion.clone(), choice));
        assert_eq!(swept.solver, "backward-induction");
        assert_all_close(&swept.value, &by_lp.value, 1e-6);
        let visits = DynamicProgram::new(&mdp, criterion)
            .unwrap()
            .occupancy(&swept, &Settings::default())
            .unwrap()
            .visits;
        assert_close(
            -visits.iter().zip(mdp.costs()).map(|(visits, cost)| visits * cost).sum::<f64>(),
            swept.objective,
            1e-12,
        );
    }
}
