//! Distributions of the first state.

use super::MdpError;

pub(super) fn uniform(states: usize) -> Vec<f64> {
    vec![(states as f64).recip(); states]
}

/// A weight for each state, divided by their sum.
pub(super) fn distribution(mut weights: Vec<f64>, states: usize) -> Result<Vec<f64>, MdpError> {
    MdpError::require_length("start", weights.len(), states)?;
    let total: f64 = weights.iter().sum();
    if !(total.is_normal() && weights.iter().all(|&weight| weight >= 0.0)) {
        return Err(MdpError::Start);
    }
    weights.iter_mut().for_each(|weight| *weight /= total);
    Ok(weights)
}
