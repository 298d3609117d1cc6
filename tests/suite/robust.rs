//! Robust synthesis: the structured roads against their SDPs, and their bounds against sampled plants.

use bellcone::faer::Mat;
use bellcone::lqr::{Bound, Design, Lqr, Radii, RobustLqr, Structure, Synthesis, Weights};
use bellcone::sim::{Plant, stream};
use bellcone::solver::Choice;
use bellcone::{Settings, Status};
use proptest::prelude::*;

use crate::logs::laplacian;
use crate::regulator::{random, random_problem, weights};
use crate::support::{assert_close, seeded};

fn solve(plant: &Plant, weights: &Weights, radii: Radii, structure: Structure, choice: Choice) -> Synthesis {
    RobustLqr::new(plant.clone(), weights.clone(), radii)
        .unwrap()
        .solve(structure, &Settings::using(choice))
        .unwrap()
}

/// The greatest cost that a random climb finds among the plants whose errors have all singular values at their radii.
fn worst_cost(plant: &Plant, weights: &Weights, radii: Radii, design: &Design) -> f64 {
    let ((n, m), mut rng) = (plant.sizes(), stream(0, 0));
    let extreme = |matrix: Mat<f64>| matrix.thin_svd().map(|svd| svd.U() * svd.V().transpose()).unwrap();
    let (mut worst, mut errors) = (0.0, (Mat::<f64>::zeros(n, n), Mat::<f64>::zeros(n, m)));
    for trial in 0..150 {
        let reach = 20.0 * 0.96f64.powi(trial);
        let (a, b) = (
            extreme(&errors.0 + reach * random(n, n, &mut rng)),
            extreme(&errors.1 + reach * random(n, m, &mut rng)),
        );
        let other = Plant::new(plant.a() + radii.a * &a, plant.b() + radii.b * &b).unwrap();
        let cost = Lqr::new(other, weights.clone()).unwrap().cost(&design.controller).unwrap();
        if cost > worst {
            (worst, errors) = (cost, (a, b));
        }
    }
    worst
}

fn structures() -> impl Strategy<Value = Structure> {
    let gains = prop::sample::select(vec![Bound::Tight, Bound::Published, Bound::Fixed(0.9)])
        .prop_map(Structure::Static);
    prop_oneof![3 => gains, 2 => (1usize..7).prop_map(Structure::FiniteResponse)]
}

fn radius() -> impl Strategy<Value = f64> {
    prop::sample::select(vec![0.0, 0.003, 0.03, 0.1, 0.3])
}

proptest! {
    #![proptest_config(seeded(120))]

    #[test]
    fn both_roads_agree_and_no_sampled_plant_breaks_the_bound(seed: u64, n in 1usize..4, m in 1usize..4, a in radius(), b in radius(), structure in structures()) {
        let ((plant, w), radii) = (random_problem(n, m, seed), Radii { a: if a + b == 0.0 { 0.01 } else { a }, b });
        let weights = weights(&w, n);
        let [found, literal] = [Choice::Auto, Choice::Clarabel].map(|choice| solve(&plant, &weights, radii, structure, choice));
        prop_assert_eq!(&found.status, &literal.status, "{:?} {:?}", found.certificate, literal.certificate);
        if let Some(design) = &found.design {
            prop_assert!(found.status.is_optimal());
            assert_close(found.objective, literal.objective, 2e-6);
            assert_close(RobustLqr::new(plant.clone(), weights.clone(), radii).unwrap().program(structure).unwrap().solve().unwrap().objective(), found.objective, 3e-6);
            prop_assert!(worst_cost(&plant, &weights, radii, design) <= design.bound * (1.0 + 1e-12));
        } else {
            prop_assert_eq!(&found.status, &Status::Infeasible);
            let scaled = |factor: f64| Radii { a: factor * radii.a, b: factor * radii.b };
            let has_design = |factor| solve(&plant, &weights, scaled(factor), structure, Choice::Auto).design.is_some();
            let shrink = found.shrink.unwrap();
            prop_assert!(has_design(0.97 * shrink) == (shrink > 0.0) && !has_design(1.01 * shrink), "{shrink}");
        }
    }
}

#[test]
fn large_problems_stay_on_their_structured_roads() {
    let radii = Radii { a: 0.05, b: 0.05 };
    for (states, structure, solver) in [
        (100, Structure::Static(Bound::Tight), "riccati-descent"),
        (4, Structure::FiniteResponse(24), "toeplitz-interior-point"),
    ] {
        let (plant, eye) = (laplacian(states), Mat::<f64>::identity(states, states));
        let weights = Weights::new(0.001 * &eye, eye.clone()).unwrap();
        let found = solve(&plant, &weights, radii, structure, Choice::Auto);
        assert_eq!((found.status, found.solver), (Status::Optimal, solver));
        let worse = Plant::new(plant.a() + 0.05 * &eye, 0.95 * &eye).unwrap();
        let cost = Lqr::new(worse, weights).unwrap().cost(&found.design.unwrap().controller).unwrap();
        assert!(cost <= found.objective && found.objective <= 3.0 * cost, "{cost} {}", found.objective);
    }
}
