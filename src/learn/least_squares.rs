//! LSTD(λ), which solves Σ ζ𝓔 = ridge·θ at once, and LSPI, which does so for one greedy policy after another.

use std::convert::Infallible;

use super::q_function::Scratch;
use super::trace::Trace;
use super::{LearnError, Learned, Plan, QLearning};
use crate::approx::Run;
use crate::linalg::outer::OuterSum;
use crate::linalg::{largest, solve_square};
use crate::solver::Settings;

const LSPI_STEPS: usize = 40;
/// Any ridge is at least this share of the largest entry of the system, so that weights without samples stay 0.
const LEAST_RIDGE: f64 = 1e-13;
/// LSPI's first policy is judged under at most this discount, as it may never end.
const FIRST_DISCOUNT: f64 = 0.99;

impl QLearning<'_> {
    /// The Q-function of the policy that made the log, or with [`Actions::ignored`](super::Actions::ignored) its values.
    pub fn lstd(&self, lambda: f64, ridge: f64, settings: &Settings) -> Result<Learned, LearnError> {
        LearnError::require((0.0..f64::INFINITY).contains(&ridge), "the ridge", "finite and not negative")?;
        let ((logged, census), solver) = (self.logged_actions()?, "lstd");
        let theta = self.fixed_point(Trace::new(self.discount, lambda)?, ridge, |row| logged[row].map(Ok));
        let is_plausible = self.observe(&theta, |k| census.is_seen(k)).size <= 1e2 * self.plausible();
        Ok(self.after_run(
            Run { status: settings.ending(is_plausible), theta, curve: Vec::new() },
            &census,
            solver,
        ))
    }

    /// Least-squares policy iteration. It takes the plan's steps and first weights, and rests once the policy repeats.
    pub fn lspi(&self, plan: &Plan, settings: &Settings) -> Result<Learned, LearnError> {
        let (census, scratch, mut last) = (self.census(), &mut Scratch::default(), Vec::new());
        let theta = plan.start(self.architecture.size())?;
        let update = |steps: std::ops::Range<usize>, theta: &mut [f64]| {
            let mut then = |next| {
                let (action, worth) = self.onward(next, theta, &census, scratch);
                action.ok_or(worth)
            };
            let policy: Vec<Result<usize, f64>> =
                self.log.steps().map(|step| step.onward().map_or(Err(0.0), &mut then)).collect();
            // The discount rises to its own, so that no early policy has an infinite cost.
            let eased = 1.0 - (1.0 - FIRST_DISCOUNT) * 0.5_f64.powi(steps.start.min(1000) as i32);
            let discount =
                if self.discount == 1.0 && steps.start < LSPI_STEPS / 2 { eased } else { self.discount };
            if policy != last || self.discount == 1.0 && steps.start <= LSPI_STEPS / 2 {
                theta.copy_from_slice(&QLearning { discount, ..self.clone() }.fixed_point(
                    Trace::none(),
                    0.0,
                    |row| Some(policy[row]),
                ));
                last = policy;
            }
            Ok::<(), Infallible>(())
        };
        let Ok(run) =
            self.looping("lspi", plan, LSPI_STEPS, false)
                .run(theta, &settings.monitor, update, |theta| self.observe(theta, |k| census.is_seen(k)));
        Ok(self.after_run(run, &census, "lspi"))
    }

    /// The weights are NaN if the system is singular. `then` gives each row's next action, or passes over the row.
    fn fixed_point(
        &self,
        mut trace: Trace,
        ridge: f64,
        then: impl Fn(usize) -> Option<Result<usize, f64>>,
    ) -> Vec<f64> {
        let (size, own, next) = (self.architecture.size(), &mut Scratch::default(), &mut Scratch::default());
        let (mut a, mut b) =
            (OuterSum::new((size, size), 2 * self.architecture.basis.support().pow(2)), vec![0.0; size]);
        for (row, step) in self.log.steps().enumerate() {
            let Some(then) = then(row) else { continue };
            self.describe(&step, own);
            let known = self.slope(&step, then, &own.psi, next);
            trace.advance(&own.psi, self.log.continues(row));
            a.add(&trace.terms, &next.psi);
            trace.terms.iter().for_each(|&(k, entry)| b[k] += entry * known);
        }
        let a = a.finish(-1.0);
        let ridge = ridge.max(LEAST_RIDGE * largest(a.data().iter().copied())).max(f64::MIN_POSITIVE);
        solve_square(&a, ridge, &b).unwrap_or(vec![f64::NAN; size])
    }
}
