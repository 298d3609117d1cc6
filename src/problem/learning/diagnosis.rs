//! What the user should know of a learner's data and result.

use super::discrete::DiscreteProblem;
use super::method::MethodKey;
use super::representation::Representation;
use crate::learn::{Learned, Rows};
use crate::program::Status;

/// A run has not come to rest if its mean value still moves by this share.
const RESTLESS: f64 = 0.02;

impl DiscreteProblem {
    pub(super) fn diagnoses(&self, learned: &Learned) -> Vec<String> {
        let (coverage, is_convex, is_partition) =
            (&learned.coverage, self.method == MethodKey::Convex, self.representation.basis().is_partition());
        let remedy = if is_convex && is_partition && self.convex.cap.is_none() {
            ", or give a `cap` on the values"
        } else {
            ""
        };
        let is_endless = coverage.terminations == 0 && self.source.discount == 1.0;
        let capped: Vec<usize> = (0..learned.value.len())
            .filter(|&k| self.convex.cap.is_some_and(|cap| learned.value[k] >= cap - 1e-5 * cap.abs()))
            .collect();
        let infinite: Vec<usize> =
            (0..learned.value.len()).filter(|&k| learned.value[k] == f64::INFINITY).collect();
        let late = learned.curve.iter().skip(3 * learned.curve.len() / 4).map(|(_, seen)| seen);
        let unrest = late.clone().map(|seen| (seen.mean - learned.objective).abs()).fold(0.0, f64::max);
        let is_restless = learned.status == Status::Finished
            && unrest
                > RESTLESS * late.map(|seen| RESTLESS * seen.size).fold(learned.objective.abs(), f64::max);
        let is_split = matches!(self.method, MethodKey::Convex | MethodKey::ConvexIterative)
            && self.tests.is_none()
            && !self.representation.basis().is_nonnegative();
        let findings = [
            (is_restless, format!("the mean value still moved by {unrest:.2e} in the last quarter of the steps, so it has not converged; give more `steps`, or use `convex`")),
            (is_split, "the rows average over the positive and the negative part of each feature, which is coarse; features that are local and not negative do better".to_owned()),
            (is_endless, format!("no sample terminates, so the total cost has no bound; mark ends with `terminated`, use a `discount` below 1{remedy}")),
            (!coverage.uncovered.is_empty(), format!("runs reach {}, where no sample starts; that counts as unknown and never as an end, so sample there too{remedy}", listed(self.tests.as_ref().unwrap_or(&self.representation), &coverage.uncovered))),
            (learned.status == Status::Unbounded && !is_endless && !infinite.is_empty(), format!("no sampled way is sure to end from {}; sample more widely{remedy}", listed(&self.representation, &infinite))),
            (learned.status == Status::Unbounded && !is_endless && infinite.is_empty(), format!("the samples do not bound the values; give more of them, fewer features or a lower `discount`{remedy}")),
            (learned.status == Status::Infeasible, "no values meet the rows: the data have a loop that gains for ever, or the features lack a constant".to_owned()),
            (!capped.is_empty(), format!("the cap binds at {}", listed(&self.representation, &capped))),
            (coverage.share < 1.0, format!("{:.1}% of the pairs of a state or feature and an action have no sample; the policy avoids them", 100.0 * (1.0 - coverage.share))),
            (self.convex.rows == Some(Rows::PerSample), "a row for each sample is right only without noise: it learns the luckiest outcome".to_owned()),
            (self.convex.kappa > 0.0, "under noisy dynamics, `kappa` biases the values, as it penalises the variance of the next state".to_owned()),
            (learned.status == Status::Diverged, "the values grew beyond anything that the costs allow; the method `convex` cannot diverge".to_owned()),
                    ];
        findings.into_iter().filter_map(|(applies, warning)| applies.then_some(warning)).collect()
    }
}

fn listed(representation: &Representation, features: &[usize]) -> String {
    crate::format::listed(features.iter().map(|&feature| representation.feature_name(feature)))
}
