//! Whether a log moves the states and the inputs in every direction.

use faer::{Mat, MatRef};

use crate::linalg::{largest, relative};
use crate::lqr::LqrError;

/// With each column of the log scaled to length 1, a direction weaker than this is rounding.
const ABSENT: f64 = 1e-11;
/// One weaker than this counts as absent too, if noise leaves its coefficient this uncertain beside the whole signal.
const WEAK: f64 = 1e-2;
const UNCERTAIN: f64 = 0.3;

/// Refuses too few steps, and a state or an input that is always 0.
pub(super) fn require_variety(regressors: &Mat<f64>, states: usize) -> Result<(), LqrError> {
    let (steps, size) = regressors.shape();
    let cause = match (0..size).find(|&j| regressors.col(j).norm_max() == 0.0) {
        _ if steps < size => format!("there are {steps} steps, but {size} states and inputs"),
        Some(j) if j < states => format!("state {j}, counted from 0, is always 0"),
        Some(j) => format!("input {}, counted from 0, is always 0", j - states),
        None => return Ok(()),
    };
    Err(LqrError::Unexcited(cause))
}

/// The noise over the weakest direction of the regressors, whose triangular factor is `r`. It refuses one that is too weak.
pub(super) fn blur(r: MatRef<'_, f64>, targets: &Mat<f64>, residuals: &Mat<f64>) -> Result<f64, LqrError> {
    let ((steps, states), size) = (targets.shape(), r.ncols());
    let lengths: Vec<f64> = r.col_iter().map(|column| column.norm_l2()).collect();
    let weakest = |columns: usize| {
        let scaled = Mat::from_fn(columns, columns, |i, j| r[(i, j)] / lengths[j]);
        scaled.singular_values().ok().and_then(|values| values.last().copied()).unwrap_or(0.0)
    };
    let noise = largest((0..states).map(|j| relative(residuals.col(j).norm_l2(), targets.col(j).norm_l2())));
    let spread = noise / ((steps - size).max(1) as f64).sqrt();
    let is_absent = |strength: f64| strength < ABSENT || strength < WEAK && spread > UNCERTAIN * strength;
    let strength = weakest(size);
    let cause = match is_absent(strength) {
        false => return Ok(noise / strength),
        true if is_absent(weakest(states)) => "some combination of the states hardly moves beside the others",
        true => {
            "some combination of the inputs is constant or follows the states, as under pure feedback; add noise to the inputs"
        }
    };
    Err(LqrError::Unexcited(cause.to_owned()))
}
