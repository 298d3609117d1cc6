//! The approximate LP of de Farias and Van Roy, which is Manne's with J = Φθ, and its mirror image.
//!
//! ```text
//! maximise  μ'Φθ   subject to   (E − γP)Φθ ≤ c
//! minimise  c'ρ + H‖Φ'((E − γP)'ρ − μ)‖₁   subject to   ρ(s, a) = φ(s)'wₐ ≥ 0
//! ```
//!
//! The first gives a lower bound on J*. The second is the convex policy gradient: its flow need only balance
//! on average under each feature, and the value of its policy is an upper bound. With a full basis, both are J*.

use rand::RngExt;
use rand::distr::weighted::WeightedIndex;
use sprs::CsMat;

use super::bellman::Backup;
use super::dynamics::NO_PAIR;
use super::solution::expected;
use super::{Discounted, DynamicProgram, MdpError, Solution};
use crate::basis::Features;
use crate::linalg::{entries, from_entries, largest};
use crate::model::{Expr, Model, ModelError, norm1};
use crate::program::Outcome;
use crate::solver::{Choice, Settings};

/// H as a multiple of the largest value possible. Above 1, a full basis leaves no imbalance.
const PENALTY: f64 = 10.0;
/// Probabilities below this share of a state's greatest are a solver's noise.
const NOISE: f64 = 1e-7;

/// What the features stand for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Approximation {
    /// The values, under the Bellman inequalities of all pairs.
    #[default]
    Value,
    /// The values, under those of some states: half are drawn from the start distribution, and half from all alike.
    SampledValue {
        /// The number of draws.
        samples: usize,
        /// Their seed.
        seed: u64,
    },
    /// The occupancy of each action.
    Occupancy,
}

/// An LP over the weights of some features.
#[derive(Debug)]
pub struct ApproximateLp {
    /// The program, open to further variables and constraints.
    pub model: Model,
    /// θ in the MDP's own sense, or the weights of one action after another.
    pub weights: Expr,
    /// Φθ for each state, or ρ for each pair.
    pub approximation: Expr,
}

/// What an approximate LP gives, in the MDP's own sense. The lists are empty unless its `outcome` is optimal.
#[derive(Clone, Debug)]
pub struct Approximate {
    /// The checked outcome of the program.
    pub outcome: Outcome,
    /// The weights.
    pub weights: Vec<f64>,
    /// A bound on each state's optimal value: Φθ moved by `shift`, which no policy beats, or for an
    /// approximate occupancy, the value of its policy.
    pub value: Vec<f64>,
    /// `value` averaged over the start distribution.
    pub objective: f64,
    /// What makes Φθ a bound in spite of the inequalities that it breaks. It is tiny unless they were sampled.
    pub shift: f64,
    /// The probability of each pair: greedy for Φθ, or in proportion to ρ.
    pub probabilities: Vec<f64>,
    /// The true values of that policy.
    pub evaluation: Option<Solution>,
}

impl Discounted<'_> {
    /// The approximate LP over features that have a row for each state. They count as 0 at terminal states.
    pub fn approximate_lp(
        &self,
        features: &Features,
        approximation: Approximation,
    ) -> Result<ApproximateLp, MdpError> {
        let (mdp, states) = (self.mdp, self.start.len());
        MdpError::require_length("features", features.rows(), states)?;
        let live = (0..states).filter(|&state| !mdp.pairs(state).is_empty()).map(|state| (state, state, 1.0));
        let phi = features.premultiplied(&from_entries((states, states), live));
        let (rows, c) = self.bellman_rows(&self.constrained_states(approximation)?);
        let (a, mut model) = (phi.premultiplied(&rows), Model::new());
        if approximation != Approximation::Occupancy {
            let weights = model.vector("weights", phi.size());
            let theta = mdp.sense().sign() * &weights;
            model.at_most("bellman", a.times(&theta), c);
            model.set_cost(mdp.sense().opposite(), -theta.dot(phi.weighted_sum(&self.start)));
            return Ok(ApproximateLp { model, approximation: phi.times(&weights), weights });
        }
        let (sparse, size) = (phi.to_sparse(), phi.size());
        let by_action = entries(&sparse).flat_map(|(state, k, feature)| {
            mdp.pairs(state).map(move |pair| (pair, mdp.action_index(state, pair) * size + k, feature))
        });
        let psi: CsMat<f64> = from_entries((c.len(), mdp.actions().count() * size), by_action);
        let weights = model.vector("weights", psi.cols());
        let rho = &psi * &weights;
        let imbalance =
            &(&a.to_sparse().transpose_into().to_csr() * &psi) * &weights - phi.weighted_sum(&self.start);
        let h = PENALTY * largest(c.iter().copied()) / (1.0 - self.discount);
        model.at_least("sign", &rho, 0.0);
        model.set_cost(mdp.sense(), rho.dot(c) + h * norm1(imbalance));
        Ok(ApproximateLp { model, weights, approximation: rho })
    }

    /// Solves the approximate LP, and evaluates the policy that it gives.
    ///
    /// ```
    /// use bellcone::{basis::Features, mdp::{Approximation, Criterion, DynamicProgram}};
    ///
    /// let mdp = bellcone::format::transitions::read("problems/machine-repair.csv".as_ref(), &mut Vec::new())?;
    /// let (exact, settings) = (DynamicProgram::new(&mdp, Criterion::Discounted(0.9))?, Default::default());
    /// let constant = Features::Dense(faer::Mat::ones(mdp.states().count(), 1).into());
    /// let found = exact.discounted().unwrap().approximate(&constant, Approximation::Value, &settings)?;
    /// assert!(found.objective <= exact.solve(&settings)?.objective);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn approximate(
        &self,
        features: &Features,
        approximation: Approximation,
        settings: &Settings,
    ) -> Result<Approximate, MdpError> {
        settings.validate().map_err(ModelError::from)?;
        let (mdp, lp) = (self.mdp, self.approximate_lp(features, approximation)?);
        let answer = lp.model.solve_finely(settings)?;
        let (outcome, column) =
            (answer.outcome().clone(), |expr| answer.value(expr).map(|x| x.col_as_slice(0).to_vec()));
        let (Ok(weights), Ok(approximated)) = (column(&lp.weights), column(&lp.approximation)) else {
            let (weights, value, probabilities) = Default::default();
            return Ok(Approximate {
                objective: outcome.objective,
                outcome,
                weights,
                value,
                shift: 0.0,
                probabilities,
                evaluation: None,
            });
        };
        let (probabilities, bound, shift) = match approximation {
            Approximation::Occupancy => {
                (mdp.in_proportion(&approximated, &vec![1.0; approximated.len()], NOISE), None, 0.0)
            }
            _ => self.greedy_and_bound(approximated),
        };
        let structured = Settings { solver: Choice::Auto, ..settings.clone() };
        let exact = DynamicProgram {
            mdp,
            criterion: super::Criterion::Discounted(self.discount),
            start: self.start.clone(),
        };
        let evaluation = exact.evaluate(&probabilities, &structured)?;
        let value = bound.unwrap_or_else(|| evaluation.value.clone());
        Ok(Approximate {
            outcome,
            weights,
            objective: expected(&self.start, &value),
            value,
            shift,
            probabilities,
            evaluation: Some(evaluation),
        })
    }

    /// For any J, J + min(0, TJ − J)/(1 − γ) meets all Bellman inequalities.
    fn greedy_and_bound(&self, value: Vec<f64>) -> (Vec<f64>, Option<Vec<f64>>, f64) {
        let (mdp, mut backup) = (self.mdp, Backup::new(&self.mdp.dynamics));
        let mut j = mdp.signed(value);
        self.operator().apply(&j, &mut backup);
        let shift = backup.summary.residuals.low.min(0.0) / (1.0 - self.discount);
        let policy: Vec<_> =
            backup.policy.iter().map(|&pair| (pair != NO_PAIR).then_some(pair as usize)).collect();
        j.iter_mut().zip(&policy).filter(|(_, pair)| pair.is_some()).for_each(|(j, _)| *j += shift);
        (mdp.probabilities(&policy), Some(mdp.signed(j)), mdp.sense().sign() * shift + 0.0)
    }

    fn constrained_states(&self, approximation: Approximation) -> Result<Vec<usize>, MdpError> {
        let states = self.start.len();
        let Approximation::SampledValue { samples, seed } = approximation else {
            return Ok((0..states).collect());
        };
        let chances = WeightedIndex::new(self.start.iter().map(|weight| weight + (states as f64).recip()))
            .map_err(|_| MdpError::Start)?;
        let (mut rng, mut is_drawn, mut missing) = (crate::sim::stream(seed, 0), vec![false; states], states);
        for _ in 0..samples {
            missing -= usize::from(!std::mem::replace(&mut is_drawn[rng.sample(&chances)], true));
            if missing == 0 {
                break;
            }
        }
        Ok((0..states).filter(|&state| is_drawn[state]).collect())
    }

    /// The rows of E − γP and of c that belong to these states.
    fn bellman_rows(&self, states: &[usize]) -> (CsMat<f64>, Vec<f64>) {
        let pairs: Vec<_> =
            states.iter().flat_map(|&state| self.mdp.pairs(state).map(move |pair| (state, pair))).collect();
        let entries = pairs.iter().enumerate().flat_map(|(row, &(state, pair))| {
            let outcomes = self
                .mdp
                .dynamics
                .outcomes(pair)
                .map(move |(next, chance)| (row, next, -self.discount * chance));
            outcomes.chain([(row, state, 1.0)])
        });
        (
            from_entries((pairs.len(), self.start.len()), entries),
            pairs.iter().map(|&(_, pair)| self.mdp.cost[pair]).collect(),
        )
    }
}
