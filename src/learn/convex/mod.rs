//! Convex Q-learning. With J = φ'θ and Q = J + A, where A ≥ 0 by construction:
//!
//! ```text
//! maximise  ⟨μ, J⟩ − κ·mean(𝓔²)   subject to rows that keep 𝓔 ≥ 0
//! ```

mod iterative;
mod lumped;
mod moments;

use std::sync::Arc;

use sprs::CsMat;

use super::problem::Values;
use super::{Architecture, LearnError, Learned, QLearning};
use crate::basis::{Basis, Parts};
use crate::linalg::outer::Terms;
use crate::linalg::{entries, from_entries, from_raw_rows};
use crate::model::{Expr, Model, ModelError, quad_form};
use crate::program::Status;
use crate::solver::Settings;
use moments::Moments;

/// How 𝓔 ≥ 0 is asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rows {
    /// Galerkin's rows, with θᵢ standing for J(x) in row (i, u). That is exactly a finite MDP. The features must be a partition of unity.
    Lumped,
    /// The mean of 𝓔 under each feature and action.
    Galerkin,
    /// Each sample's. Under noise it learns the luckiest outcome.
    PerSample,
}

/// The choices of the program.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Convex {
    /// By default lumped where that applies, and else Galerkin's.
    pub rows: Option<Rows>,
    /// κ. Under noise it biases J down, since it penalises the variance of the next state.
    pub kappa: f64,
    /// The coefficients of θ in ⟨μ, J⟩. By default the mean of φ over the data's states.
    pub weights: Option<Vec<f64>>,
    /// A bound on J from above, for features that are a partition of unity.
    pub cap: Option<f64>,
}

/// The program of convex Q-learning.
#[derive(Debug)]
pub struct ConvexProgram {
    /// The program, open to further variables and constraints.
    pub model: Model,
    /// θ, and after it for κ > 0 the weights of A.
    pub weights: Expr,
}

impl Convex {
    fn mu<'a>(&'a self, moments: &'a Moments) -> &'a [f64] {
        self.weights.as_ref().unwrap_or(&moments.mu)
    }
}

impl QLearning<'_> {
    /// For convex Q-learning alone: J keeps its features, while the rows and A get these, which must not be negative.
    /// Local ones suit a basis that is not local. Otherwise, signed features serve by their positive and negative parts.
    pub fn with_tests(self, tests: Arc<dyn Basis>) -> Result<Self, LearnError> {
        let fits = tests.is_nonnegative()
            && tests.dimension() == self.architecture.basis.dimension()
            && !self.architecture.is_joint();
        LearnError::require(fits, "the tests", "features of the states that are not negative")?;
        let values = Some(Values(Arc::clone(self.value_basis())));
        Ok(Self {
            values,
            architecture: Architecture::per_action(tests, self.architecture.actions.clone()),
            ..self
        })
    }

    fn value_basis(&self) -> &Arc<dyn Basis> {
        self.values.as_ref().map_or(&self.architecture.basis, |values| &values.0)
    }

    /// The same problem with ψ ≥ 0, and the kind of its rows.
    fn prepared(&self, method: &Convex) -> Result<(Self, Rows), LearnError> {
        let (basis, is_partition) =
            (self.value_basis(), self.values.is_none() && self.architecture.basis.is_partition());
        LearnError::require(
            !self.architecture.is_joint(),
            "the architecture",
            "one with a basis on the states alone",
        )?;
        LearnError::require(
            (0.0..f64::INFINITY).contains(&method.kappa),
            "kappa",
            "finite and not negative",
        )?;
        LearnError::require(
            method.cap.is_none_or(|cap| cap.is_finite() && is_partition),
            "the cap",
            "finite, and on features that are not negative and sum to 1",
        )?;
        method.weights.iter().try_for_each(|weights| {
            LearnError::require_numbers("the list of weights", weights, basis.size())
        })?;
        let can_lump = is_partition && method.kappa == 0.0;
        let rows = method.rows.unwrap_or(if can_lump { Rows::Lumped } else { Rows::Galerkin });
        LearnError::require(
            can_lump || rows != Rows::Lumped,
            "lumped rows",
            "on features that are not negative and sum to 1, with kappa = 0",
        )?;
        let is_signed = !self.architecture.basis.is_nonnegative();
        Ok((
            if is_signed {
                self.clone().with_tests(Arc::new(Parts(Arc::clone(basis))))?
            } else {
                self.clone()
            },
            rows,
        ))
    }

    /// The program.
    pub fn convex_program(&self, method: &Convex) -> Result<ConvexProgram, LearnError> {
        let (problem, rows) = self.prepared(method)?;
        Ok(problem.program(method, rows, &problem.moments(method, rows, 0..self.log.len())))
    }

    /// Solves the program. Lumped rows go to [`mdp`](crate::mdp), whose LP a named solver gets.
    pub fn convex(&self, method: &Convex, settings: &Settings) -> Result<Learned, LearnError> {
        settings.validate().map_err(ModelError::from)?;
        let (problem, rows) = self.prepared(method)?;
        let moments = problem.moments(method, rows, 0..self.log.len());
        if let Some(onward) = &moments.onward {
            return problem.lumped(method, &moments, onward, settings);
        }
        let program = problem.program(method, rows, &moments);
        let answer = program.model.solve_with(settings)?;
        let w = answer.candidate(&program.weights).ok().filter(|_| *answer.status() != Status::Unbounded);
        let learned = problem.of_weights(
            answer.status().clone(),
            w.as_ref().map(|w| w.col_as_slice(0)),
            method,
            &moments,
            answer.outcome().solver,
        );
        Ok(Learned {
            objective: answer.objective(),
            certificate: answer.outcome().certificate,
            iterations: answer.outcome().iterations,
            ..learned
        })
    }

    fn program(&self, method: &Convex, rows: Rows, moments: &Moments) -> ConvexProgram {
        let (d, census, mu, mut model) =
            (moments.mu.len(), &moments.census, method.mu(moments), Model::new());
        // A weight that nothing touches would only leave the optimum open.
        let mut is_live: Vec<bool> =
            (0..moments.g.cols()).map(|k| if k < d { mu[k] != 0.0 } else { census.is_seen(k - d) }).collect();
        moments.g.indices().iter().filter(|&&k| k < d).for_each(|&k| is_live[k] = true);
        let live: Vec<usize> = (0..is_live.len()).filter(|&k| is_live[k]).collect();
        let spread: CsMat<f64> = from_entries(
            (is_live.len(), live.len()),
            live.iter().zip(0..).map(|(&k, place)| (k, place, 1.0)),
        );
        let variables = model.vector("weights", live.len());
        let (w, values) = (&spread * &variables, live.partition_point(|&k| k < d));

        let (g, h) = if rows == Rows::PerSample {
            self.sample_rows(method.kappa > 0.0, is_live.len())
        } else {
            moments.mean_rows()
        };
        model.at_most("bellman", &g * &w, h);
        if values < live.len() {
            model.at_least("advantage", variables.segment(values..), 0.0);
        }
        method.cap.into_iter().for_each(|cap| _ = model.at_most("cap", variables.segment(..values), cap));
        let gain = w.segment(..d).dot(mu);
        match &moments.square {
            Some((gram, pull, constant)) => {
                let gram = &(&spread.transpose_view().to_csr() * gram) * &spread;
                model.maximize(
                    gain - method.kappa * (quad_form(&variables, &gram) - 2.0 * w.dot(&pull[..]) + *constant),
                );
            }
            None => model.maximize(gain),
        }
        ConvexProgram { model, weights: w }
    }

    fn sample_rows(&self, has_advantage: bool, width: usize) -> (CsMat<f64>, Vec<f64>) {
        let (mut offsets, mut columns, mut values, mut costs, mut e) =
            (vec![0], Vec::new(), Vec::new(), Vec::new(), Terms::new());
        self.for_each_sample(0..self.log.len(), |sample| {
            self.regressors(sample, has_advantage, &mut e);
            columns.extend(e.iter().map(|term| term.0));
            values.extend(e.iter().map(|term| term.1));
            offsets.push(values.len());
            costs.push(sample.cost);
        });
        (from_raw_rows(width, offsets, columns, values), costs)
    }

    /// The result of a point. Without a cap, a local feature that no sample starts from is worth `inf`, and so is each row that leads there.
    fn of_weights(
        &self,
        status: Status,
        w: Option<&[f64]>,
        method: &Convex,
        moments: &Moments,
        solver: &'static str,
    ) -> Learned {
        let Some(w) = w else { return self.learned(status, None, &moments.census, solver) };
        let (mut q, mut value) = (moments.q_weights(w), w[..moments.mu.len()].to_vec());
        if method.cap.is_none() && self.values.is_none() && self.architecture.basis.is_partition() {
            value
                .iter_mut()
                .enumerate()
                .filter(|&(k, _)| !moments.census.is_covered(k))
                .for_each(|(_, value)| *value = f64::INFINITY);
            entries(&moments.g)
                .filter(|&(_, k, _)| value.get(k) == Some(&f64::INFINITY))
                .for_each(|(row, ..)| q[row] = f64::INFINITY);
        }
        Learned { value, ..self.learned(status, Some(q), &moments.census, solver) }
    }
}

impl Moments {
    /// The rows that have samples, each as a weighted mean.
    fn mean_rows(&self) -> (CsMat<f64>, Vec<f64>) {
        let seen: Vec<(usize, f64)> = (0..self.h.len())
            .filter(|&row| self.census.is_seen(row))
            .map(|row| (row, self.samples / self.census.mass[row]))
            .collect();
        let means: CsMat<f64> = from_entries(
            (seen.len(), self.h.len()),
            seen.iter().zip(0..).map(|(&(row, factor), place)| (place, row, factor)),
        );
        (&means * &self.g, seen.iter().map(|&(row, factor)| factor * self.h[row]).collect())
    }
}
