//! DQN with a linear architecture, in which each step is a QP:
//!
//! ```text
//! θₙ₊₁ = argmin  mean (−Q^θ(x, u) + c + γ min Q^θₙ(x′, ·))² + ‖θ − θₙ‖²/(2α)
//! ```
//!
//! Its fixed points are those of Q(0), and for small α so is its path. It may diverge.

use std::ops::Range;

use super::q_function::Scratch;
use super::{LearnError, Learned, Plan, QLearning};
use crate::approx::ProximalStep;
use crate::linalg::outer::OuterSum;
use crate::model::ModelError;
use crate::solver::Settings;

const NAME: &str = "dqn";
const STEPS: usize = 300;
/// By default α is this many times the inverse of a weight's mean curvature, so that a step nearly fits its targets.
const BOLDNESS: f64 = 10.0;

impl QLearning<'_> {
    /// Runs DQN. A named solver gets each step's QP.
    pub fn dqn(&self, plan: &Plan, settings: &Settings) -> Result<Learned, LearnError> {
        settings.validate().map_err(ModelError::from)?;
        let (size, samples, census) = (self.architecture.size(), self.log.len(), self.census());
        let (theta, whole) = (plan.start(size)?, self.curvature(0..samples));
        let boldness = if plan.rows(0, samples).is_some() { 1.0 } else { BOLDNESS };
        let alpha = plan.step_size.unwrap_or(
            boldness * whole.diag().nnz().max(1) as f64 / whole.diag().data().iter().sum::<f64>().max(1e-100),
        );
        // The program is half of the one above.
        let (mut program, scratch) = (ProximalStep::new(whole, 2.0 * alpha, size), &mut Scratch::default());
        let update = |steps: Range<usize>, theta: &mut [f64]| {
            let batch = plan.rows(steps.start, samples);
            batch.iter().for_each(|rows| {
                program = ProximalStep::new(self.curvature(rows.clone()), 2.0 * alpha, size)
            });
            let (rows, mut g) = (batch.unwrap_or(0..samples), vec![0.0; size]);
            for step in rows.clone().map(|row| self.log.step(row % samples)) {
                let target = step.cost()
                    + step
                        .onward()
                        .map_or(0.0, |next| self.discount * self.onward(next, theta, &census, scratch).1);
                self.describe(&step, scratch);
                scratch.psi.iter().for_each(|&(k, feature)| g[k] -= feature * target / rows.len() as f64);
            }
            program.take(&g, theta, settings)
        };
        let plan = self.looping(NAME, plan, STEPS, plan.rows(0, samples).is_some());
        let run =
            plan.run(theta, &settings.monitor, update, |theta| self.observe(theta, |k| census.is_seen(k)))?;
        Ok(self.after_run(run, &census, NAME))
    }

    /// The mean of ψψ'.
    fn curvature(&self, rows: Range<usize>) -> sprs::CsMat<f64> {
        let size = self.architecture.size();
        let mut sum = OuterSum::new((size, size), self.architecture.basis.support().pow(2));
        self.for_each_sample(rows.clone(), |sample| sum.add(&sample.own.psi, &sample.own.psi));
        sum.finish((rows.len() as f64).recip())
    }
}
