//! Policy evaluation: solving (I − γP)e = r for the correction e to a value function.
//!
//! No one method suits every chain, so the choice follows the work that each is seen to need.
//! Elimination is used while it is cheap. Otherwise Jacobi sweeps come first, which are parallel and
//! converge as fast as the chain mixes; once they prove slow, Gauss-Seidel sweeps under BiCGSTAB take over.
//! Work is counted in matrix entries and never in seconds, so a run always repeats.

mod envelope;
mod krylov;
mod lanes;
mod order;
mod sliced;

pub(super) use order::Order;

use super::dynamics::Dynamics;
use super::span::Span;
use crate::progress::Monitor;
use envelope::Envelope;
use krylov::Krylov;
use lanes::{LANES, Lanes};
use sliced::Sliced;

/// Jacobi is given up when this many sweeps in a row do not halve the residual.
const JACOBI_PATIENCE: usize = 3;
/// Gauss-Seidel sweeps that smooth the residual before BiCGSTAB starts.
const SMOOTHING: usize = 4;
/// The bounds on the sweeps of one evaluation. The allowance doubles each time that it proves too small.
const FEWEST_SWEEPS: usize = 12;
const MOST_SWEEPS: usize = 3072;
/// Above this discount, the constant part of a correction is an unknown of its own.
const NEARLY_UNDISCOUNTED: f64 = 0.9995;
/// Elimination within this many operations is always worth it.
const SMALL_WORK: usize = 1 << 20;

/// One system to solve, and how well.
#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    pub policy: &'a [u32],
    /// The span of the residual, with 0 in it if runs can end.
    pub span: Span,
    /// The share of that span that may be left.
    pub share: f64,
    pub effort: Effort,
    pub monitor: &'a Monitor,
}

/// How to go on when a chain mixes slowly.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Effort {
    /// A few plain sweeps. They keep values that are upper bounds so, which BiCGSTAB does not.
    Monotone,
    /// As much as has proved necessary to converge.
    Full,
}

/// How an evaluation ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Ending {
    /// It converged, and has replaced the residual by what is left of it.
    Tracked,
    /// The residual is out of date.
    Untracked,
    /// The most work that is ever allowed was not enough.
    Exhausted,
}

pub(super) struct Evaluator<'a> {
    dynamics: &'a Dynamics,
    discount: f64,
    /// Present once Jacobi has been given up.
    order: Option<Order>,
    sweeper: Option<Sweeper<'a>>,
    allowance: usize,
    /// The work that elimination was seen to exceed in a scattered order, in which measuring it is dear.
    vain_budget: usize,
}

/// The sliced matrix with its vectors, made on first use.
struct Sweeper<'a> {
    dynamics: &'a Dynamics,
    discount: f64,
    matrix: Sliced,
    right: Vec<Lanes>,
    correction: Vec<Lanes>,
    spare: Vec<Lanes>,
    krylov: Option<Krylov>,
}

impl<'a> Evaluator<'a> {
    pub fn new(dynamics: &'a Dynamics, discount: f64) -> Self {
        Self { dynamics, discount, order: None, sweeper: None, allowance: FEWEST_SWEEPS, vain_budget: 0 }
    }

    /// Goes on under another discount, with all that has been learnt of the chain.
    pub fn set_discount(&mut self, discount: f64) {
        if let Some(sweeper) = self.sweeper.as_mut().filter(|_| discount != self.discount) {
            sweeper.discount = discount;
            sweeper.matrix.release();
        }
        self.discount = discount;
    }

    /// The order of the Gauss-Seidel sweeps, if the chain has shown that it mixes slowly.
    pub fn order(&self) -> Option<&Order> {
        self.order.as_ref()
    }

    /// Adds to `value` the correction for `residual`.
    pub fn correct(&mut self, request: Request<'_>, residual: &mut [f64], value: &mut [f64]) -> Ending {
        let (dynamics, discount) = (self.dynamics, self.discount);
        let natural = Order::default();
        let order = self.order.as_ref().unwrap_or(&natural);
        let transitions = dynamics.transitions();
        let sweep_work = 2 * dynamics.states() * (transitions.nnz() / transitions.rows().max(1) + 2);
        let budget = SMALL_WORK.max(self.allowance * sweep_work);
        let envelope =
            (budget > self.vain_budget).then(|| Envelope::within(budget, dynamics, request.policy, order));
        if let Some(envelope) = envelope.flatten() {
            envelope.solve(dynamics, discount, request.policy, residual, value);
            residual.fill(0.0);
            return Ending::Tracked;
        } else if order.is_scattered() {
            self.vain_budget = budget;
        }

        let sweeper =
            self.sweeper.get_or_insert_with(|| Sweeper::new(dynamics, discount, self.order.as_ref()));
        sweeper.matrix.hold(dynamics, discount, request.policy);
        if self.order.is_none() {
            if sweeper.jacobi(request, residual, value) {
                return Ending::Tracked;
            }
            (self.sweeper, self.order) = (None, Some(Order::local(dynamics)));
        } else if !sweeper.gauss_seidel(request, self.allowance, residual, value)
            && request.effort == Effort::Full
        {
            if self.allowance == MOST_SWEEPS {
                return Ending::Exhausted;
            }
            self.allowance *= 2;
        }
        Ending::Untracked
    }
}

impl<'a> Sweeper<'a> {
    fn new(dynamics: &'a Dynamics, discount: f64, order: Option<&Order>) -> Self {
        let matrix = Sliced::new(dynamics, order);
        let [right, correction, spare] = std::array::from_fn(|_| vec![[0.0; LANES]; matrix.slices()]);
        Self { dynamics, discount, matrix, right, correction, spare, krylov: None }
    }

    /// Sums the series r + γPr + (γP)²r + … until its terms are nearly constant, and the rest in closed form.
    fn jacobi(&mut self, request: Request<'_>, residual: &mut [f64], value: &mut [f64]) -> bool {
        let Self { dynamics, discount, matrix, right: term, correction, spare, .. } = self;
        // Where runs can end, a constant does not pass through P unchanged.
        let constant_part = |span: Span| if dynamics.terminates() { 0.0 } else { span.middle() };
        let (level, size) = (constant_part(request.span), request.span.width());
        matrix.gather(term, |state| (residual[state] - level) / size);
        correction.fill([0.0; LANES]);
        let (mut checkpoint, mut since_checkpoint) = (1.0, 0);
        let (tail, converged) = loop {
            let span = matrix.jacobi(term, spare, correction);
            let span = if dynamics.terminates() { span.with(0.0) } else { span };
            std::mem::swap(term, spare);
            since_checkpoint += 1;
            if span.width() <= request.share {
                break (constant_part(span), true);
            } else if span.width() <= 0.5 * checkpoint {
                (checkpoint, since_checkpoint) = (span.width(), 0);
            } else if since_checkpoint == JACOBI_PATIENCE {
                // This leaves upper bounds, from which Gauss-Seidel comes down fastest.
                break (span.high, false);
            }
        };
        let constant = (level + size * tail) / (1.0 - *discount);
        matrix.scatter(correction, value, |value, sum| *value += size * sum + constant);
        matrix.scatter(term, residual, |residual, term| *residual = size * (term - tail));
        converged
    }

    fn gauss_seidel(
        &mut self,
        request: Request<'_>,
        allowance: usize,
        residual: &[f64],
        value: &mut [f64],
    ) -> bool {
        let Self { dynamics, discount, matrix, right, correction, spare, krylov } = self;
        let has_level =
            !dynamics.terminates() && *discount > NEARLY_UNDISCOUNTED && request.effort == Effort::Full;
        let mut level = if has_level { matrix.lingering_mean(residual) } else { request.span.nearest_zero() };
        let size = request.span.width();
        matrix.gather(right, |state| (residual[state] - level) / size);
        correction.fill([0.0; LANES]);
        let target = 0.5 * request.share as f32;
        let plain_sweeps = if request.effort == Effort::Full { SMOOTHING } else { FEWEST_SWEEPS };
        let mut converged = (0..plain_sweeps).any(|_| matrix.gauss_seidel(Some(right), correction) <= target);
        if !converged && request.effort == Effort::Full {
            let krylov = krylov.get_or_insert_with(|| Krylov::new(matrix.slices()));
            if has_level {
                matrix.gather(spare, |_| 1.0);
                krylov.ones.fill([0.0; LANES]);
                matrix.gauss_seidel(Some(spare), &mut krylov.ones);
            }
            let may_continue = |sweeps| sweeps < allowance && request.monitor.stopped().is_none();
            let (has_converged, further) =
                krylov.solve(matrix, right, correction, has_level, target, may_continue);
            (converged, level) = (has_converged, level + size * further);
        }
        matrix.scatter(correction, value, |value, correction| {
            *value += size * correction + level / (1.0 - *discount)
        });
        converged
    }
}
