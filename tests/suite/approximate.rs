//! Bases, and the approximate LPs over them.

use bellcone::basis::{Basis, Bins, Features, Grid, Hats, Polynomial, Radial};
use bellcone::faer::Mat;
use bellcone::mdp::Approximation;
use bellcone::{Settings, Status};
use proptest::prelude::*;

use crate::chains::{Chain, signed};
use crate::processes::ragged;
use crate::support::{assert_all_close, assert_close, seeded};

fn at(basis: &dyn Basis, point: &[f64]) -> Vec<f64> {
    let mut features = vec![0.0; basis.size()];
    basis.evaluate(point, &mut |k, value| features[k] += value);
    features
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn grid_bases_sum_to_one_and_hats_reproduce_bilinear_functions(x in -1.0..3.0, y in 10.0..16.0) {
        let grid = Grid::new(vec![-1.0, 10.0], vec![3.0, 16.0], vec![5, 3]).unwrap();
        let (hats, bins) = (Hats::new(grid.clone()).unwrap(), Bins(grid.clone()));
        for basis in [&hats as &dyn Basis, &bins, &Radial::new(grid, 0.7).unwrap()] {
            assert_close(at(basis, &[x, y]).iter().sum(), 1.0, 1e-12);
            assert_close(at(basis, &[1e6 * x, -y]).iter().sum(), 1.0, 1e-12);
        }
        let node = |k: usize| ((k / 3) as f64 - 1.0) * (10.0 + 3.0 * (k % 3) as f64);
        assert_close(at(&hats, &[x, y]).iter().enumerate().map(|(k, weight)| weight * node(k)).sum(), x * y, 1e-12);
        prop_assert_eq!(at(&bins, &[x, y])[3 * ((x + 1.0) / 0.8) as usize + ((y - 10.0) / 2.0) as usize], 1.0);
        let (u, v) = ((x - 1.0) / 2.0, (y - 13.0) / 3.0);
        let monomials = at(&Polynomial::new(vec![-1.0, 10.0], vec![3.0, 16.0], 2).unwrap(), &[x, y]);
        assert_all_close(&monomials, &[1.0, u, v, u * u, u * v, v * v], 1e-12);
    }

    #[test]
    fn approximations_bound_the_optimum_and_a_full_basis_attains_it(seed: u64, states in 4usize..40, degree in 0usize..4) {
        let (mdp, settings) = (ragged(states, seed), Settings::default());
        let (problem, states) = (crate::discounted::discounted(&mdp, 0.9), mdp.states().count());
        let exact = signed(&mdp, problem.solve(&settings).unwrap().value);
        let slack = 1e-9 * exact.iter().fold(0.0_f64, |size, value| size.max(value.abs()));
        let points = Mat::from_fn(states, 1, |state, _| state as f64);
        let few = Polynomial::new(vec![0.0], vec![states as f64], degree).unwrap().features(points.as_ref()).unwrap();
        for approximation in [Approximation::Value, Approximation::SampledValue { samples: 2 * states, seed }, Approximation::Occupancy] {
            let found = problem.discounted().unwrap().approximate(&few, approximation, &settings).unwrap();
            if found.outcome.status == Status::Unbounded && matches!(approximation, Approximation::SampledValue { .. }) {
                prop_assert!(states < 12, "{} draws should bound 4 weights", 2 * states);
                continue;
            }
            prop_assert!(found.outcome.status.is_optimal(), "{:?}", found.outcome.status);
            let own = Chain::new(&mdp, &found.probabilities, mdp.costs()).sum(0.9);
            assert_all_close(&signed(&mdp, found.evaluation.unwrap().value), &own, 1e-9);
            let side = if approximation == Approximation::Occupancy { -1.0 } else { 1.0 };
            prop_assert!(signed(&mdp, found.value).iter().zip(&exact).all(|(bound, exact)| side * (bound - exact) <= slack));
        }
        for approximation in [Approximation::Value, Approximation::Occupancy] {
            let full = problem.discounted().unwrap().approximate(&Features::tabular(states), approximation, &settings).unwrap();
            assert_all_close(&signed(&mdp, full.value), &exact, 1e-6);
        }
    }
}
