//! Searching in one variable.

use std::ops::Range;

/// From log odds to a share.
pub(super) fn logistic(odds: f64) -> f64 {
    (1.0 + (-odds).exp()).recip()
}

/// The least point and value of a function that falls and then rises, to within `width`. Ties move to the right.
pub(super) fn golden_section(
    Range { start: mut low, end: mut high }: Range<f64>,
    width: f64,
    mut function: impl FnMut(f64) -> f64,
) -> (f64, f64) {
    const RATIO: f64 = 0.618_033_988_749_895;
    let mut probe = |point: f64| (point, function(point));
    let (mut left, mut right) = (probe(high - RATIO * (high - low)), probe(low + RATIO * (high - low)));
    while high - low > width {
        if left.1 < right.1 {
            (high, right) = (right.0, left);
            left = probe(high - RATIO * (high - low));
        } else {
            (low, left) = (left.0, right);
            right = probe(low + RATIO * (high - low));
        }
    }
    if left.1 < right.1 { left } else { right }
}
