//! Inexact policy iteration: the simplex method on the occupancy LP, with many pivots at once.
//!
//! Each round evaluates the greedy policy to a share of the present Bellman residual, and backs up again.
//! It ends when a full backup certifies the values.

use super::bellman::{Backup, Operator, Summary};
use super::bounds::Bounds;
use super::dynamics::Dynamics;
use super::evaluation::{Effort, Ending, Evaluator, Order, Request};
use super::solution::{Certified, typical_size};
use super::span::Span;
use crate::linalg::{dot, relative};
use crate::progress::Progress;
use crate::solver::Settings;

pub(super) const NAME: &str = "policy-iteration";

/// Models with at most this many transitions are solved to rounding, which costs them next to nothing.
const SMALL_MODEL: usize = 10_000;
/// Rounds that go on once rounding hides any progress from the bound. Small values still gain from them.
const BLIND_ROUNDS: usize = 12;
/// From this γ/(1 − γ), a value that is set too low takes many rounds to recover.
const LONG_HORIZON: f64 = 50.0;
/// Rounds without the switches halving, after which plain sweeps are given up.
const MONOTONE_PATIENCE: usize = 8;
/// Rounds without a better bound, beyond one for each state, after which the iteration has stalled.
const PATIENCE: usize = 100;
/// Evaluations that may use up all their sweeps without halving the bound.
const EXHAUSTED_PATIENCE: usize = 4;
/// The next round's change in Q-values is guessed as this share of the residual's span.
const DRIFT: f64 = 0.3;
/// From this round on, a leap is tried at each power of two.
const FIRST_LEAP: usize = 8;
/// States, consecutive in the sweep order, that are relaxed together.
const BLOCK: usize = 64;

/// Whether a model is solved to rounding, whatever the tolerance.
pub(super) fn is_small(dynamics: &Dynamics) -> bool {
    dynamics.transitions().nnz() <= SMALL_MODEL
}

/// The best certified values that the iteration reaches, from zeros or from a guess.
pub(super) fn solve(
    operator: Operator<'_>,
    start: &[f64],
    guess: Option<Vec<f64>>,
    settings: &Settings,
) -> Certified {
    let mut evaluator = Evaluator::new(operator.dynamics, operator.discount);
    let mut iteration = Iteration::new(operator, &mut evaluator, guess, settings);
    let (bounds, aim) = iteration.run(|Iteration { value, backup, .. }, bounds| {
        if is_small(operator.dynamics) || bounds.scale == 0.0 {
            return 0.0;
        }
        let (residual, shift) = (&backup.residual, bounds.offset.middle());
        let objective = dot(start, value) + dot(start, residual) + shift;
        let estimate = |state| value[state] + residual[state] + shift;
        settings.tolerance * typical_size(value.len(), estimate, objective, bounds.scale)
    });
    let allowed_error = aim.max(3.0 * bounds.rounding).min(settings.tolerance * bounds.scale);
    Certified {
        iterations: iteration.round,
        ..bounds.certify(iteration.value, iteration.backup, allowed_error)
    }
}

/// Uncertified values, the width of their Bellman residuals, and the number of rounds. It stops once that width is within
/// `enough(span of the values)`.
pub(super) fn approach(
    operator: Operator<'_>,
    evaluator: &mut Evaluator<'_>,
    enough: impl Fn(Span) -> f64,
    settings: &Settings,
) -> (Vec<f64>, f64, usize) {
    evaluator.set_discount(operator.discount);
    let mut iteration = Iteration::new(operator, evaluator, None, settings);
    iteration.run(|iteration, _| 0.5 * operator.leverage() * enough(iteration.backup.summary.values));
    (iteration.value, iteration.backup.summary.residuals.width(), iteration.round)
}

struct Iteration<'a, 'b> {
    operator: Operator<'b>,
    settings: &'b Settings,
    evaluator: &'b mut Evaluator<'a>,
    value: Vec<f64>,
    backup: Backup,
    /// Whether the backup priced only the close calls.
    is_partial: bool,
    /// The policy before the backup, kept once there is a sweep order.
    earlier_policy: Vec<u32>,
    round: usize,
    /// The last round in which the switches halved, and their number then.
    last_halving: (usize, usize),
}

impl<'a, 'b> Iteration<'a, 'b> {
    fn new(
        operator: Operator<'b>,
        evaluator: &'b mut Evaluator<'a>,
        guess: Option<Vec<f64>>,
        settings: &'b Settings,
    ) -> Self {
        let (states, mut backup) = (operator.dynamics.states(), Backup::new(operator.dynamics));
        let value = guess.inspect(|guess| operator.apply(guess, &mut backup)).unwrap_or_else(|| {
            let zeros = vec![0.0; states];
            operator.apply_to_zeros(&zeros, &mut backup);
            zeros
        });
        Self {
            operator,
            settings,
            evaluator,
            value,
            backup,
            is_partial: false,
            earlier_policy: Vec::new(),
            round: 0,
            last_halving: (0, states),
        }
    }

    /// Goes on until a full backup bounds the error by `aim`, or nothing more is gained. Returns both then.
    fn run(&mut self, aim: impl Fn(&Self, Bounds) -> f64) -> (Bounds, f64) {
        let mut watch = StallWatch::new(self.value.len());
        let (mut ending, mut blind_rounds) = (Ending::Untracked, 0);
        loop {
            let bounds = Bounds::new(self.operator, self.backup.summary);
            let aim = aim(self, bounds);
            let error = relative(bounds.error(), bounds.scale);
            let progress =
                Progress { solver: NAME, step: self.round, error, target: self.settings.tolerance };
            let is_stopped = self.settings.monitor.report(progress).is_some();
            let is_blind = bounds.error() <= 2.0 * bounds.rounding;
            blind_rounds += usize::from(is_blind);
            let is_settled =
                self.backup.summary.switches == 0 && blind_rounds > 1 || blind_rounds > BLIND_ROUNDS;
            let is_done = bounds.error() <= aim || is_blind && (is_settled || bounds.offset.width() == 0.0);
            if !is_done && !is_stopped && !watch.has_stalled(bounds.error(), ending) {
                ending = self.advance((aim - bounds.rounding).max(0.0));
            } else if self.is_partial {
                self.back_up_all();
            } else {
                return (bounds, aim);
            }
        }
    }

    /// One evaluation and one backup, on the way to an error of `aim` before rounding.
    fn advance(&mut self, aim: f64) -> Ending {
        let Summary { residuals, switches, .. } = self.backup.summary;
        let states = self.value.len();
        let (is_churning, is_settling, is_settled) =
            (20 * switches > states, 10 * switches < states, 1000 * switches < states);
        let is_long = self.operator.leverage() > LONG_HORIZON;
        self.round += 1;

        // The surer the policy, the more exactly it is worth evaluating.
        let useful: f64 = if switches == 0 {
            1e-4
        } else if is_settled {
            1e-2
        } else {
            0.1
        };
        let sufficient = 1.5 * aim / (self.operator.leverage() * residuals.width());
        let is_patient = self.round <= self.last_halving.0 + MONOTONE_PATIENCE;
        if is_patient && 2 * switches <= self.last_halving.1 {
            self.last_halving = (self.round, switches);
        }
        let is_upper_bound = residuals.high <= -1e-3 * residuals.low;
        let effort = if is_long && is_churning && is_upper_bound && is_patient {
            Effort::Monotone
        } else {
            Effort::Full
        };
        let request = Request {
            policy: &self.backup.policy,
            span: residuals,
            share: useful.max(sufficient),
            effort,
            monitor: &self.settings.monitor,
        };
        let ending = self.evaluator.correct(request, &mut self.backup.residual, &mut self.value);

        if let Some(order) = self.evaluator.order() {
            // Relaxing states that memory holds in another order costs as much as several rounds.
            let pays = is_long || if order.is_scattered() { is_settled } else { !is_churning };
            if ending != Ending::Tracked && !self.earlier_policy.is_empty() && pays {
                relax_near_switches(
                    self.operator,
                    order,
                    &self.backup.policy,
                    &mut self.earlier_policy,
                    &mut self.value,
                );
            }
            self.earlier_policy.clone_from(&self.backup.policy);
        }
        let may_leap = ending == Ending::Tracked
            && is_settling
            && self.round >= FIRST_LEAP
            && self.round.is_power_of_two();
        if may_leap && switches > 0 {
            self.leap();
            self.back_up_all();
            return ending;
        }
        let may_be_last = switches == 0 || is_settled && sufficient >= useful;
        if ending == Ending::Tracked && is_settling && !may_be_last {
            self.operator.apply_to_close_calls(&self.value, DRIFT * residuals.width(), &mut self.backup);
            self.is_partial = true;
        } else {
            self.back_up_all();
        }
        ending
    }

    /// A better action may spread by only a few states a round, along a corridor or past a threshold. This tries it wherever
    /// the action that it replaces is still taken, and keeps the lesser of the two policies' values.
    fn leap(&mut self) {
        let (dynamics, before) = (self.operator.dynamics, self.backup.policy.clone());
        self.back_up_all();
        let action =
            |policy: &[u32], state: usize| policy[state].wrapping_sub(dynamics.pairs(state).start as u32);
        let mut policy = self.backup.policy.clone();
        let switched = (0..policy.len()).filter(|&state| policy[state] != before[state]);
        let Some(front) =
            switched.min_by(|&one, &other| self.backup.residual[one].total_cmp(&self.backup.residual[other]))
        else {
            return;
        };
        let (old, new) = (action(&before, front), action(&policy, front) as usize);
        for state in (0..before.len()).filter(|&state| action(&before, state) == old) {
            policy[state] = dynamics.pairs(state).nth(new).map_or(policy[state], |pair| pair as u32);
        }
        let q = self.operator.q_values(&self.value);
        let change = |(&pair, value): (&u32, &f64)| q.get(pair as usize).map_or(0.0, |q| q - value);
        let mut residual: Vec<f64> = policy.iter().zip(&self.value).map(change).collect();
        let span = residual.iter().fold(Span::EMPTY.with(0.0), |span, &change| span.with(change));
        let request = Request {
            policy: &policy,
            span,
            share: 1e-6,
            effort: Effort::Full,
            monitor: &self.settings.monitor,
        };
        let mut value = self.value.clone();
        if span.width() > 0.0 && self.evaluator.correct(request, &mut residual, &mut value) == Ending::Tracked
        {
            self.value.iter_mut().zip(value).for_each(|(own, other)| *own = own.min(other));
        }
    }

    fn back_up_all(&mut self) {
        self.operator.apply(&self.value, &mut self.backup);
        self.is_partial = false;
    }
}

/// Gauss-Seidel backups, forwards and then backwards, wherever the policy has just switched and for as
/// long as it goes on switching. They carry a better choice along a whole chain of states in one round.
fn relax_near_switches(
    operator: Operator<'_>,
    order: &Order,
    policy: &[u32],
    earlier: &mut [u32],
    value: &mut [f64],
) {
    let (states, blocks) = (value.len(), value.len().div_ceil(BLOCK));
    let mut is_active = vec![false; blocks];
    for (state, (earlier, &pair)) in earlier.iter_mut().zip(policy).enumerate() {
        is_active[order.rank(state) / BLOCK] |= std::mem::replace(earlier, pair) != pair;
    }
    for direction in [1, -1] {
        let along = |step: usize, length: usize| if direction > 0 { step } else { length - 1 - step };
        let mut is_switching = false;
        for block in (0..blocks).map(|step| along(step, blocks)) {
            if !(std::mem::take(&mut is_switching) || is_active[block]) {
                continue;
            }
            let length = BLOCK.min(states - block * BLOCK);
            for rank in (0..length).map(|step| block * BLOCK + along(step, length)) {
                let upcoming =
                    |ahead: usize| order.scattered(rank.wrapping_add_signed(direction * ahead as isize));
                operator.dynamics.prefetch_states(upcoming, operator.cost);
                let state = order.state(rank);
                let pair = operator.relax(state, value);
                is_switching |= std::mem::replace(&mut earlier[state], pair) != pair;
            }
            is_active[block] |= is_switching;
        }
    }
}

/// Notices when rounds have stopped improving the bound.
struct StallWatch {
    best: f64,
    rounds_left: usize,
    patience: usize,
    exhausted: usize,
}

impl StallWatch {
    /// A better action may have to pass along every state before the bound shows it.
    fn new(states: usize) -> Self {
        Self { best: f64::INFINITY, rounds_left: PATIENCE, patience: PATIENCE + states, exhausted: 0 }
    }

    fn has_stalled(&mut self, error: f64, ending: Ending) -> bool {
        self.rounds_left = self.rounds_left.saturating_sub(1);
        self.exhausted += usize::from(ending == Ending::Exhausted);
        if error <= 0.5 * self.best {
            (self.best, self.rounds_left, self.exhausted) = (error, self.patience, 0);
        }
        self.rounds_left == 0 || self.exhausted > EXHAUSTED_PATIENCE || !error.is_finite()
    }
}
