//! The keys of a policy search.

use schemars::JsonSchema;
use serde::Deserialize;

use super::Arena;
use crate::format::InputError;
use crate::problem::datum::Datum;
use crate::problem::keys::Keys;
use crate::problem::world::EnvironmentKey;
use crate::search::{Baseline, Budget, Method, Search, Whitening};

/// Improving a linear policy from the costs of whole episodes.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct SearchTable {
    pub(super) environment: Option<EnvironmentKey>,
    /// For a linear plant: with R, the cost x'Qx + u'Ru.
    #[serde(rename = "Q")]
    pub(super) q: Option<Datum>,
    #[serde(rename = "R")]
    pub(super) r: Option<Datum>,
    /// For a linear plant: where episodes start. By default at a standard Gaussian state.
    pub(super) initial_state: Option<Datum>,
    /// The most steps of an episode. By default the environment's.
    pub(super) episode_steps: Option<usize>,
    /// The steps of the environment that may be used.
    pub(super) samples: Option<usize>,
    /// Or the number of batches. By default 100.
    pub(super) iterations: Option<usize>,
    /// For a finite process: the discount under which the policy is scored. By default 1.
    pub(super) discount: Option<f64>,
    seed: Option<u64>,
    /// By default `augmented-random-search`.
    method: Option<Method>,
    /// α.
    step_size: Option<f64>,
    /// σ, the size of the noise on the weights or on the inputs.
    exploration: Option<f64>,
    /// The directions of one iteration.
    batch: Option<usize>,
    /// For the methods that try pairs: how many of the best directions are used.
    top: Option<usize>,
    /// For the others: what is subtracted from each cost.
    baseline: Option<Baseline>,
    /// Whether a step is divided by the deviation of the costs.
    normalise: Option<bool>,
    whitening: Option<Whitening>,
    /// The first gain. By default 0.
    gain: Option<Datum>,
}

impl SearchTable {
    /// Whether it has a key that an experiment gives for all its methods.
    pub(crate) fn has_own_task(&self) -> bool {
        [&self.q, &self.r, &self.initial_state].iter().any(|key| key.is_some())
            || [self.episode_steps, self.samples, self.iterations].iter().any(Option::is_some)
            || self.environment.is_some()
            || self.seed.is_some()
            || self.discount.is_some()
    }

    pub(crate) fn search(
        &self,
        arena: &Arena,
        budget: Budget,
        keys: &mut Keys<'_>,
    ) -> Result<Search, InputError> {
        let usual = Search::new(self.method.unwrap_or(Method::AugmentedRandomSearch), budget);
        let (is_paired, batch) = (usual.method.is_paired(), self.batch.unwrap_or(usual.batch));
        keys.forbid(
            &[("top", self.top.is_some() && !is_paired), ("baseline", self.baseline.is_some() && is_paired)],
            "it is not for this method",
        )?;
        // Whitening would change what a given gain means, and an offset would spoil a regulator.
        let whitening = match usual.whitening {
            Whitening::Full if self.gain.is_some() || arena.is_finite() => Whitening::None,
            Whitening::Full if arena.linear().is_some() => Whitening::Scale,
            usual => usual,
        };
        keys.forbid(
            &[("whitening", self.whitening == Some(Whitening::Full) && arena.linear().is_some())],
            "a linear plant's policy has no offset; use \"scale\"",
        )?;
        let search = Search {
            step_size: self.step_size.unwrap_or(usual.step_size),
            exploration: self.exploration.unwrap_or(usual.exploration),
            batch,
            top: self.top.or(usual.top.map(|_| batch.div_ceil(2))),
            baseline: self.baseline.unwrap_or(usual.baseline),
            normalise: self.normalise.unwrap_or(usual.normalise),
            whitening: self.whitening.unwrap_or(whitening),
            initial: self.gain.as_ref().map(|gain| keys.matrix("gain", gain, arena.shape())).transpose()?,
            seed: self.seed.unwrap_or(0),
            ..usual
        };
        search
            .validate(arena.shape())
            .map_err(|error| keys.error(error.key, format!("it must be {}", error.requirement)))?;
        Ok(search)
    }
}
