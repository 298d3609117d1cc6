//! Temporal differences: ζ ← γλζ + ψ, and θ ← θ + Gζ𝓔.
//!
//! With the greedy next action this is Watkins's Q-learning, or Q(0). With the one that was taken it is SARSA,
//! and with [`Actions::ignored`](super::Actions::ignored) it is TD(λ).

use std::convert::Infallible;
use std::ops::Range;

use rand::RngExt;

use super::coverage::Census;
use super::q_function::{Scratch, combined};
use super::trace::Trace;
use super::{LearnError, Learned, Plan, QLearning};
use crate::approx::{Gain, Loop, MATRIX_GAIN_LIMIT, StepSize};
use crate::sim::{Environment, Step, stream};
use crate::solver::Settings;

const NAME: &str = "temporal-difference";
/// By default a run makes this many passes over the log, and at least this many steps.
const PASSES: usize = 10;
const FEWEST_STEPS: usize = 2_000_000;
/// Steps fall with this power, once a weight has had this many visits.
const DECAY: f64 = 0.6;
const DELAY: f64 = 10.0;
/// Under the greedy policy, which changes, a matrix gain follows by steps of this power.
const FORGETTING: f64 = 0.85;

/// The action at the next state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Target {
    /// The best one. Traces are then not used.
    #[default]
    Greedy,
    /// The one that was taken.
    OnPolicy,
}

/// G.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum GainKind {
    /// A step size for each weight, by its own visits.
    #[default]
    Visits,
    /// One step size.
    Scalar,
    /// The matrix gain, which starts from the inverse of this ridge.
    Matrix(f64),
}

/// A method of the family.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Temporal {
    /// The action at the next state.
    pub target: Target,
    /// λ, from 0 to 1.
    pub lambda: f64,
    /// G.
    pub gain: GainKind,
}

/// The state of a run between its steps.
struct Learner<'a> {
    problem: &'a QLearning<'a>,
    gain: Gain,
    trace: Trace,
    own: Scratch,
    next: Scratch,
}

impl Learner<'_> {
    /// `then` is the next action, or else what the next state is worth.
    fn learn(
        &mut self,
        number: usize,
        theta: &mut [f64],
        step: &Step<'_>,
        then: Result<usize, f64>,
        is_continued: bool,
    ) {
        self.problem.describe(step, &mut self.own);
        let known = self.problem.slope(step, then, &self.own.psi, &mut self.next);
        self.trace.advance(&self.own.psi, is_continued);
        let error = known + combined(&self.next.psi, theta);
        self.gain.apply(number, theta, [&self.trace.terms, &self.own.psi, &self.next.psi], error);
    }
}

impl QLearning<'_> {
    /// Replays the log again and again, a sample at each step.
    pub fn temporal_difference(
        &self,
        method: Temporal,
        plan: &Plan,
        settings: &Settings,
    ) -> Result<Learned, LearnError> {
        let (logged, census) = if method.target == Target::Greedy {
            (Vec::new(), self.census())
        } else {
            self.logged_actions()?
        };
        let (samples, scratch) = (self.log.len(), &mut Scratch::default());
        self.step_through(method, plan, &census, settings, |learner, number, theta| {
            let (row, step) = (number % samples, self.log.step(number % samples));
            let then = match (method.target, step.onward()) {
                (Target::Greedy, Some(next)) => {
                    let (action, worth) = self.onward(next, theta, &census, scratch);
                    Some(action.ok_or(worth))
                }
                (Target::Greedy, None) => Some(Err(0.0)),
                (Target::OnPolicy, _) => logged[row].map(Ok),
            };
            then.into_iter()
                .for_each(|then| learner.learn(number, theta, &step, then, self.log.continues(row)));
        })
    }

    /// SARSA in an environment, under its own greedy policy but for a share of random actions. The log only serves to measure errors.
    pub fn sarsa(
        &self,
        environment: &mut impl Environment,
        method: Temporal,
        randomness: f64,
        seed: u64,
        plan: &Plan,
        settings: &Settings,
    ) -> Result<Learned, LearnError> {
        LearnError::require(
            environment.sizes() == (self.log.x().ncols(), self.log.u().ncols()),
            "the environment",
            "of the log's sizes",
        )?;
        let (actions, census, mut rng) =
            (self.architecture.actions.inputs(), self.census(), stream(seed, u64::MAX));
        let (mut x, mut next, scratch) =
            (vec![0.0; self.log.x().ncols()], vec![0.0; self.log.x().ncols()], &mut Scratch::default());
        let mut pending = None;
        self.step_through(
            Temporal { target: Target::OnPolicy, ..method },
            plan,
            &census,
            settings,
            |learner, number, theta| {
                let mut choose = |environment: &dyn Environment, x: &[f64], rng: &mut crate::sim::Rng| {
                    let greedy = self
                        .onward(x, theta, &census, scratch)
                        .0
                        .filter(|_| rng.random::<f64>() >= randomness);
                    let first = greedy.unwrap_or_else(|| rng.random_range(0..actions.len()));
                    (first..actions.len())
                        .chain(0..first)
                        .find(|&action| environment.allows(x, &actions[action]))
                        .unwrap_or(first)
                };
                let (action, is_continued) = (
                    pending.unwrap_or_else(|| {
                        environment.reset(&mut rng, &mut x);
                        choose(environment, &x, &mut rng)
                    }),
                    pending.is_some(),
                );
                let outcome = environment.step(&x, &actions[action], &mut rng, &mut next);
                let then = choose(environment, &next, &mut rng);
                learner.learn(
                    number,
                    theta,
                    &Step { x: &x, u: &actions[action], next_x: &next, outcome },
                    Ok(then),
                    is_continued,
                );
                pending = (!(outcome.terminated || outcome.truncated)).then_some(then);
                x.copy_from_slice(&next);
            },
        )
    }

    fn step_through(
        &self,
        method: Temporal,
        plan: &Plan,
        census: &Census,
        settings: &Settings,
        mut take: impl FnMut(&mut Learner<'_>, usize, &mut [f64]),
    ) -> Result<Learned, LearnError> {
        let (size, samples) = (self.architecture.size(), self.log.len());
        LearnError::require(
            method.target == Target::OnPolicy || method.lambda == 0.0,
            "lambda",
            "0 with the greedy next action",
        )?;
        let (theta, trace) = (plan.start(size)?, Trace::new(self.discount, method.lambda)?);
        let gain = match method.gain {
            GainKind::Visits => Gain::by_visits(
                StepSize::decaying(plan.step_size.unwrap_or(1.0 - 0.9 * method.lambda), DELAY, DECAY),
                size,
            ),
            GainKind::Scalar => {
                let mut longest = f64::MIN_POSITIVE;
                self.for_each_sample(0..samples, |sample| {
                    longest = longest.max(sample.own.psi.iter().map(|term| term.1 * term.1).sum())
                });
                Gain::scalar(StepSize::decaying(
                    plan.step_size.unwrap_or(0.5 * (1.0 - 0.9 * method.lambda) / longest),
                    10.0 * DELAY * size as f64,
                    DECAY,
                ))
            }
            GainKind::Matrix(_) if size > MATRIX_GAIN_LIMIT => {
                return Err(LearnError::TooLarge("weights for a matrix gain", MATRIX_GAIN_LIMIT));
            }
            GainKind::Matrix(ridge) => {
                LearnError::require(ridge > 0.0 && ridge.is_normal(), "the ridge", "positive").map(|()| {
                    Gain::matrix(ridge, if method.target == Target::Greedy { FORGETTING } else { 1.0 }, size)
                })?
            }
        };
        let is_matrix = matches!(method.gain, GainKind::Matrix(_));
        // A matrix gain needs few passes, and each of its steps takes the square of the weights.
        let fewest = if is_matrix {
            (FEWEST_STEPS / 4).min(2_000_000_000 / (size * size)).max(samples)
        } else {
            FEWEST_STEPS.max(PASSES * samples)
        };
        let plan = self.looping(
            NAME,
            plan,
            fewest.next_multiple_of(samples),
            !is_matrix || method.target == Target::Greedy,
        );
        // Averaging at a fixed place in the log would keep that place's bias.
        let stride = (size / 4).max(plan.steps / 20_000).min(plan.steps / 100 + 1);
        let stride = (stride.max(1)..).find(|&stride| gcd(stride, samples) == 1).unwrap_or(1);
        let mut learner =
            Learner { problem: self, gain, trace, own: Scratch::default(), next: Scratch::default() };
        let update = |steps: Range<usize>, theta: &mut [f64]| {
            steps.for_each(|number| take(&mut learner, number, theta));
            Ok::<(), Infallible>(())
        };
        let Ok(run) = Loop { stride, ..plan }
            .run(theta, &settings.monitor, update, |theta| self.observe(theta, |k| census.is_seen(k)));
        Ok(self.after_run(run, census, NAME))
    }
}

fn gcd(one: usize, other: usize) -> usize {
    if other == 0 { one } else { gcd(other, one % other) }
}
