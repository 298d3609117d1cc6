//! Choosing between a criterion's structured solver and its LP.

use super::{ManneLp, MdpError, Solution};
use crate::model::ModelError;
use crate::program::{Outcome, Reason, Status};
use crate::solver::{Choice, Settings};

/// `auto` falls back on the LP up to this many states. Beyond it, the factorisation may not fit in memory.
pub(super) const FALLBACK_LIMIT: usize = 20_000;
/// The LP's residuals add up along a run, so it may need tighter tolerances than the values.
const LP_TIGHTENING: [f64; 3] = [1.0, 1e-3, 1e-6];

/// Takes the structured road under [`Choice::Auto`], and the LP under a named solver or if that stalls.
/// `certify(values, solver)` judges the LP's `value` variable, for which `lp` must weigh every state.
pub(super) fn by_either_road(
    states: usize,
    settings: &Settings,
    structured: impl FnOnce() -> Solution,
    lp: impl FnOnce() -> Result<ManneLp, MdpError>,
    certify: impl Fn(Vec<f64>, &'static str) -> Solution,
) -> Result<Solution, MdpError> {
    settings.validate().map_err(ModelError::from)?;
    let mut best = (settings.solver == Choice::Auto).then(structured);
    let is_final = |solution: &mut Solution| {
        solution.status != Status::Unverified(Reason::Inaccurate) || states > FALLBACK_LIMIT
    };
    if let Some(solution) = best.take_if(is_final) {
        return Ok(solution);
    }
    let (lp, mut tightenings) = (lp()?, LP_TIGHTENING.into_iter().peekable());
    loop {
        let answer = lp.model.solve_with(&settings.finer(tightenings.next().unwrap_or(1.0)))?;
        let value = match answer.candidate(&lp.value) {
            Ok(value) => value.col_as_slice(0).to_vec(),
            Err(_) => vec![0.0; lp.value.shape().map_or(0, |shape| shape.rows)],
        };
        let Outcome { solver, iterations, status, .. } = answer.outcome();
        let found = Solution { iterations: *iterations, ..certify(value, solver) };
        let is_better = |other: &Solution| {
            !found.status.is_optimal() && other.certificate.error() < found.certificate.error()
        };
        let better = best.filter(is_better).unwrap_or(found);
        if better.status.is_optimal() || !status.is_optimal() || tightenings.peek().is_none() {
            return Ok(better);
        }
        best = Some(better);
    }
}
