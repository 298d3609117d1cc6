//! Limits on further costs: column generation against the occupancy LP, and its policy against dense algebra.

use bellcone::mdp::{Criterion, DynamicProgram, Endless, Horizon, Mdp};
use bellcone::{Settings, Status};
use proptest::prelude::*;

use crate::chains::Chain;
use crate::processes::loopy;
use crate::support::{assert_close, seeded};

const NAMES: [&str; 2] = ["fuel", "wear"];

/// What a stationary policy pays of some costs, from every state alike.
fn paid(mdp: &Mdp, criterion: &Criterion, probabilities: &[f64], costs: &[f64]) -> f64 {
    let chain = Chain::new(mdp, probabilities, costs);
    let values = match *criterion {
        Criterion::Discounted(discount) => chain.sum(discount),
        Criterion::Total(endless) => chain.total(endless),
        _ => chain.gain(),
    };
    values.iter().sum::<f64>() / values.len() as f64
}

/// Caps each further cost at a share of what the policy that takes all pairs alike pays.
fn check(mdp: &Mdp, criterion: Criterion, count: usize, share: f64) -> Status {
    let (problem, settings) = (DynamicProgram::new(mdp, criterion.clone()).unwrap(), Settings::default());
    let counts = (0..mdp.states().count()).map(|state| mdp.pairs(state).len());
    let even: Vec<f64> = counts.flat_map(|count| vec![1.0 / count as f64; count]).collect();
    let cap = |name| match &criterion {
        Criterion::FiniteHorizon(horizon) => 0.4 * horizon.stages as f64,
        _ => paid(mdp, &criterion, &even, mdp.further_costs(name).unwrap()).min(50.0),
    };
    let limits: Vec<(&str, f64)> = NAMES[..count].iter().map(|&name| (name, share * cap(name))).collect();
    let solution = problem.solve_limited(&limits, &settings).unwrap();
    let by_lp = |limits: &[(&str, f64)]| problem.limited_lp(limits).unwrap().lp.model.solve().unwrap();
    let literal = by_lp(&limits);
    if matches!(solution.status, Status::Unverified(_)) {
        return solution.status;
    }
    assert_eq!(&solution.status, literal.status());
    if !solution.status.is_optimal() {
        return solution.status;
    }
    assert_close(solution.objective, literal.objective(), 2e-6);
    if !matches!(criterion, Criterion::FiniteHorizon(_)) {
        let paid = |costs| paid(mdp, &criterion, &solution.probabilities, costs);
        assert_close(mdp.sense().sign() * paid(mdp.costs()), solution.objective, 1e-6);
        for (&(name, cap), &value) in limits.iter().zip(&solution.limit_values) {
            assert_close(paid(mdp.further_costs(name).unwrap()), value, 1e-6);
            assert!(value <= cap + 1e-6 * cap.max(1.0));
        }
    }
    // The optimum is convex in the caps, and the prices are a slope of it.
    for (k, change) in (0..count).flat_map(|k| [(k, 0.01), (k, -0.01)]) {
        let mut moved = limits.clone();
        moved[k].1 += change;
        let saving = mdp.sense().sign() * (solution.objective - by_lp(&moved).objective());
        assert!(saving <= solution.prices[k] * change + 1e-5, "{saving} {:?}", solution.prices);
    }
    solution.status
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn discounted_and_finite_problems_always_get_their_lps_verdict(seed: u64, states in 1usize..15, count in 1usize..3, share in 0.6..1.1) {
        let mdp = loopy(states, -1.0..2.0, seed);
        for criterion in [Criterion::Discounted(0.9), Criterion::FiniteHorizon(Horizon::new(4))] {
            prop_assert!(!matches!(check(&mdp, criterion, count, share), Status::Unverified(_)));
        }
    }
}

/// With several recurrent classes, the optimum may need a policy that is not stationary.
#[test]
fn undiscounted_problems_mostly_get_it_and_never_another() {
    for criterion in [Criterion::Average, Criterion::Total(Endless::Worst)] {
        let verdict = |seed| {
            check(
                &loopy(2 + seed as usize % 9, 0.1..1.0, seed),
                criterion.clone(),
                1 + seed as usize % 2,
                0.95,
            )
        };
        let verdicts: Vec<Status> = (0..100).map(verdict).collect();
        let count = |name| verdicts.iter().filter(|status| status.name() == name).count();
        assert!(
            count("optimal") >= 30 && count("unverified") <= 10,
            "{criterion:?} {} {}",
            count("optimal"),
            count("unverified")
        );
    }
}
