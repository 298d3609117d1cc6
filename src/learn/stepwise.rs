//! What the methods that take steps share.

use std::ops::Range;

use super::coverage::Census;
use super::q_function::Scratch;
use super::{LearnError, Learned, QLearning};
use crate::approx::{Loop, Run};
use crate::program::Status;

/// How a method takes its steps. What is left out is the method's own choice.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    /// The number of steps. Each takes a batch, or for temporal differences one sample.
    pub steps: Option<usize>,
    /// α.
    pub step_size: Option<f64>,
    /// The samples in a batch. By default all.
    pub batch: Option<usize>,
    /// Whether the result is the mean over the second half of the steps.
    pub averaging: Option<bool>,
    /// The first weights. By default 0.
    pub initial: Option<Vec<f64>>,
}

impl Plan {
    /// The first weights, if the plan is sound.
    pub(super) fn start(&self, size: usize) -> Result<Vec<f64>, LearnError> {
        LearnError::require(
            self.step_size.is_none_or(|size| size > 0.0 && size.is_normal()),
            "the step size",
            "positive and finite",
        )?;
        LearnError::require(self.batch != Some(0), "the batch", "at least 1 sample")?;
        let initial = self.initial.clone().unwrap_or_else(|| vec![0.0; size]);
        LearnError::require_numbers("the list of initial weights", &initial, size).map(|()| initial)
    }

    /// The samples of one step, unless every step has all of them.
    pub(super) fn rows(&self, step: usize, samples: usize) -> Option<Range<usize>> {
        self.batch
            .filter(|&batch| batch < samples)
            .map(|batch| step % samples * batch..(step % samples + 1) * batch)
    }
}

impl QLearning<'_> {
    /// The loop of a method that takes so many steps, and averages or not, unless the plan says otherwise.
    pub(super) fn looping(&self, name: &'static str, plan: &Plan, steps: usize, averaging: bool) -> Loop {
        Loop {
            name,
            steps: plan.steps.unwrap_or(steps),
            stride: 1,
            averaging: plan.averaging.unwrap_or(averaging),
            plausible: self.plausible(),
        }
    }

    /// The greedy action at a next state, and its Q-value. A state without samples has no action, and is never free.
    pub(super) fn onward(
        &self,
        next: &[f64],
        theta: &[f64],
        census: &Census,
        scratch: &mut Scratch,
    ) -> (Option<usize>, f64) {
        let greedy = self.architecture.greedy(next, theta, |k| census.is_seen(k), scratch);
        greedy.map_or((None, self.plausible()), |(action, q)| (Some(action), q))
    }

    pub(super) fn after_run(
        &self,
        Run { status, theta, curve }: Run,
        census: &Census,
        name: &'static str,
    ) -> Learned {
        let weights = Some(theta)
            .filter(|theta| status != Status::Diverged || theta.iter().all(|weight| weight.is_finite()));
        Learned {
            iterations: curve.last().map_or(0, |last| last.0),
            curve,
            ..self.learned(status, weights, census, name)
        }
    }
}
