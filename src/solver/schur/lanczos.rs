//! The least eigenvalue of a symmetric operator, as closely as a step length needs it.

use crate::linalg::dot;
use crate::linalg::norm;

const STEP_LIMIT: usize = 60;

/// An estimate of the least eigenvalue, to about this share of it or of `floor`. It errs on the low side.
pub(super) fn least_eigenvalue(
    side: usize,
    floor: f64,
    precision: f64,
    mut apply: impl FnMut(&[f64], &mut [f64]),
) -> f64 {
    // Any fixed start that is unrelated to the problem will do.
    let mut current: Vec<f64> = (1..=side as u32)
        .map(|i| f64::from(i.wrapping_mul(2_654_435_761).rotate_left(i % 29) >> 8) - 8e6)
        .collect();
    let (mut previous, mut next) = (vec![0.0; side], vec![0.0; side]);
    let (mut diagonal, mut couplings) = (Vec::new(), Vec::new());
    let (mut length, mut estimate, mut was_still) = (norm(&current), f64::INFINITY, false);
    loop {
        current.iter_mut().for_each(|entry| *entry /= length);
        apply(&current, &mut next);
        let alpha = dot(&current, &next);
        (0..side).for_each(|i| next[i] -= alpha * current[i] + length * previous[i]);
        diagonal.push(alpha);
        length = norm(&next);
        let last = std::mem::replace(
            &mut estimate,
            least_of_tridiagonal(&diagonal, &couplings, 0.1 * precision, floor),
        );
        let slack = precision * floor.max(-estimate);
        let is_still = last - estimate <= 0.5 * slack;
        if is_still && was_still
            || length <= slack
            || !length.is_finite()
            || diagonal.len() >= STEP_LIMIT.min(side + 2)
        {
            return estimate - slack.min(length);
        }
        was_still = is_still;
        couplings.push(length);
        (previous, current, next) = (current, next, previous);
    }
}

/// By bisection on the signs of the pivots, between the bounds of Gershgorin and the diagonal.
fn least_of_tridiagonal(diagonal: &[f64], couplings: &[f64], precision: f64, floor: f64) -> f64 {
    let is_below_all = |shift: f64| {
        let mut pivot = diagonal[0] - shift;
        pivot > 0.0
            && diagonal[1..].iter().zip(couplings).all(|(entry, coupling)| {
                pivot = entry - shift - coupling * coupling / pivot;
                pivot > 0.0
            })
    };
    let mut high = diagonal.iter().copied().fold(f64::INFINITY, f64::min);
    let mut low = high - 2.0 * couplings.iter().copied().fold(0.0, f64::max);
    while high - low > precision * floor.max(high.abs()) {
        let middle = 0.5 * (low + high);
        *(if is_below_all(middle) { &mut low } else { &mut high }) = middle;
    }
    low
}
