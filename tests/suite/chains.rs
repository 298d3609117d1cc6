//! The values of small processes by brute force: every deterministic policy, and dense powers of its matrix.

use bellcone::faer::Mat;
use bellcone::mdp::{Endless, Mdp};

use crate::support::flat;

/// A policy's chain in costs, with a last state in which the runs that have ended stay.
pub struct Chain {
    pub p: Mat<f64>,
    pub c: Mat<f64>,
}

impl Chain {
    pub fn new(mdp: &Mdp, probabilities: &[f64], costs: &[f64]) -> Self {
        let end = mdp.states().count();
        let (mut p, mut c) = (Mat::zeros(end + 1, end + 1), Mat::zeros(end + 1, 1));
        for state in 0..end {
            for pair in mdp.pairs(state) {
                c[(state, 0)] += probabilities[pair] * costs[pair];
                for (next, chance) in mdp.transitions().outer_view(pair).unwrap().iter() {
                    p[(state, next)] += probabilities[pair] * chance;
                }
            }
        }
        for state in 0..=end {
            p[(state, end)] = Some(1.0 - p.row(state).sum()).filter(|&rest| rest > 1e-12).unwrap_or(0.0);
        }
        Self { p, c }
    }

    pub fn of(mdp: &Mdp, policy: &[Option<usize>]) -> Self {
        Self::new(mdp, &mdp.probabilities(policy), mdp.costs())
    }

    /// Where runs spend their time. Staying put half of the time removes periods.
    fn limit(&self) -> Mat<f64> {
        let lazy = 0.5 * (&self.p + Mat::<f64>::identity(self.p.nrows(), self.p.nrows()));
        (0..30).fold(lazy, |power, _| {
            let square = &power * &power;
            Mat::from_fn(square.nrows(), square.ncols(), |i, j| square[(i, j)] / square.row(i).sum())
        })
    }

    fn without_end(column: &Mat<f64>) -> Vec<f64> {
        flat(column)[..column.nrows() - 1].to_vec()
    }

    pub fn gain(&self) -> Vec<f64> {
        Self::without_end(&(self.limit() * &self.c))
    }

    /// The sum over 2²⁰ steps.
    pub fn sum(&self, discount: f64) -> Vec<f64> {
        let doubled = |(sum, power): (Mat<f64>, Mat<f64>), _| (&sum + &power * &sum, &power * &power);
        Self::without_end(&(0..20).fold((self.c.clone(), discount * &self.p), doubled).0)
    }

    pub fn total(&self, endless: Endless) -> Vec<f64> {
        let (limit, gain) = (self.limit(), self.gain());
        let value = |(state, sum): (usize, f64)| {
            let lasting =
                || (0..gain.len()).filter(|&other| limit[(state, other)] > 1e-9).map(|other| gain[other]);
            let (loses, gains, lasts) =
                (lasting().any(|g| g > 1e-9), lasting().any(|g| g < -1e-9), lasting().count() > 0);
            match endless {
                Endless::Best if lasts => f64::NEG_INFINITY,
                Endless::Worst if lasts => f64::INFINITY,
                _ if loses && gains => f64::NAN,
                _ if loses => f64::INFINITY,
                _ if gains => f64::NEG_INFINITY,
                _ => sum,
            }
        };
        self.sum(1.0).into_iter().enumerate().map(value).collect()
    }
}

/// Each state's least value over all deterministic policies, in the process's own sense.
pub fn best(mdp: &Mdp, value: impl Fn(Chain) -> Vec<f64>) -> Vec<f64> {
    let mut policies: Vec<Vec<Option<usize>>> = vec![Vec::new()];
    for pairs in (0..mdp.states().count()).map(|state| mdp.pairs(state)) {
        let open: Vec<Option<usize>> = if pairs.is_empty() { vec![None] } else { pairs.map(Some).collect() };
        policies = policies
            .iter()
            .flat_map(|begun| open.iter().map(|&pair| [&begun[..], &[pair]].concat()))
            .collect();
    }
    // A total that is not defined ranks just before an infinite loss.
    let rank = |value: &f64| if value.is_nan() { f64::MAX } else { *value };
    let lesser = |one: Vec<f64>, other: Vec<f64>| {
        one.into_iter().zip(other).map(|(x, y)| if rank(&x) <= rank(&y) { x } else { y }).collect()
    };
    signed(mdp, policies.iter().map(|policy| value(Chain::of(mdp, policy))).reduce(lesser).unwrap())
}

pub fn signed(mdp: &Mdp, costs: Vec<f64>) -> Vec<f64> {
    costs.into_iter().map(|cost| mdp.sense().sign() * cost).collect()
}

/// Infinite values must be equal.
#[track_caller]
pub fn assert_same(got: &[f64], want: &[f64], tolerance: f64) {
    let size =
        want.iter().filter(|value| value.is_finite()).fold(1.0_f64, |size, value| size.max(value.abs()));
    let agrees = |(got, want): (&f64, &f64)| got == want || (got - want).abs() <= tolerance * size;
    assert!(got.len() == want.len() && got.iter().zip(want).all(agrees), "{got:?} is not {want:?}");
}
