//! The certificate of a discounted problem.
//!
//! With d = TJ − J and k = γ/(1 − γ), the optimal values lie between TJ + k·min d and TJ + k·max d,
//! whatever J is. So one sweep over the user's own data certifies the answer of any solver.

use super::bellman::{Backup, Operator, Summary};
use super::dynamics::NO_PAIR;
use super::solution::Certified;
use super::span::Span;

/// The rounding allowed for in one backup, as a share of the largest value.
pub(super) const ROUNDING: f64 = 4.0 * f64::EPSILON;

/// What one backup proves.
#[derive(Clone, Copy, Debug)]
pub(super) struct Bounds {
    /// Each optimal value is TJ plus some number in this span.
    pub offset: Span,
    /// The part of any error bound that is due to rounding, and that no iteration can remove.
    pub rounding: f64,
    /// A lower bound on the largest magnitude of an optimal value.
    pub scale: f64,
}

impl Bounds {
    pub fn new(operator: Operator<'_>, Summary { residuals, values, .. }: Summary) -> Self {
        let leverage = operator.leverage();
        let offset = Span { low: leverage * residuals.low, high: leverage * residuals.high };
        let rounding = ROUNDING * (1.0 + leverage) * (values.magnitude() + residuals.magnitude());
        Self { offset, rounding, scale: (values.high + offset.low).max(-(values.low + offset.high)).max(0.0) }
    }

    /// The error of TJ + `shift`.
    fn error_with(self, shift: f64) -> f64 {
        (self.offset.high - shift).max(shift - self.offset.low) + self.rounding
    }

    /// The least error that any shift gives.
    pub fn error(self) -> f64 {
        self.error_with(self.offset.middle())
    }

    /// The estimate of the optimal values from a full `backup` of `value`.
    pub fn certify(self, mut value: Vec<f64>, backup: Backup, allowed_error: f64) -> Certified {
        // Where the error allows it, the smaller shift keeps a free goal's value at exactly 0.
        let least = self.offset.nearest_zero();
        let shift = if self.error_with(least) <= allowed_error { least } else { self.offset.middle() };
        for ((value, residual), &pair) in value.iter_mut().zip(&backup.residual).zip(&backup.policy) {
            *value = if pair == NO_PAIR && residual.is_finite() { 0.0 } else { *value + residual + shift };
        }
        let is_finite = value.iter().all(|value| value.is_finite());
        let error_bound = if is_finite { self.error_with(shift) } else { f64::INFINITY };
        Certified {
            is_at_rounding: error_bound <= 4.0 * self.rounding,
            ..Certified::new(value, backup.policy, error_bound, self.scale)
        }
    }
}

/// Certifies any estimate of the optimal values.
pub(super) fn certify(operator: Operator<'_>, value: Vec<f64>) -> Certified {
    let mut backup = Backup::new(operator.dynamics);
    operator.apply(&value, &mut backup);
    Bounds::new(operator, backup.summary).certify(value, backup, 0.0)
}
