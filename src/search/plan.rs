//! The settings of a search, and what it runs on.

use faer::Mat;

/// The most numbers in the points of one batch.
const BATCH_LIMIT: usize = 20_000_000;

/// How the cost's gradient is estimated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// Noise on the weights.
    Reinforce,
    /// Noise on the inputs, and steps by Adam.
    PolicyGradient,
    /// Pairs of opposite noise on the weights.
    RandomSearch,
    /// The same on whitened states, along the best directions only.
    #[serde(alias = "ars")]
    AugmentedRandomSearch,
    /// That again, with sinusoids in place of noise.
    QuasiStochastic,
}

impl Method {
    /// Its name in problem files.
    pub fn name(self) -> &'static str {
        match self {
            Self::Reinforce => "reinforce",
            Self::PolicyGradient => "policy-gradient",
            Self::RandomSearch => "random-search",
            Self::AugmentedRandomSearch => "augmented-random-search",
            Self::QuasiStochastic => "quasi-stochastic",
        }
    }

    /// Whether each direction is tried with both signs.
    pub(crate) fn is_paired(self) -> bool {
        !matches!(self, Self::Reinforce | Self::PolicyGradient)
    }
}

/// What is subtracted from each cost, where directions are not paired.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Baseline {
    /// Nothing.
    None,
    /// The mean of the batch before.
    Previous,
    /// The mean of its own batch.
    Batch,
}

/// What the weights act on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Whitening {
    /// The state.
    None,
    /// The state over its root mean square, so that the policy stays linear.
    Scale,
    /// The state less its mean, over its deviation.
    Full,
}

/// When a search ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Budget {
    /// At this many steps of the environment. A batch that passes it is not used.
    Samples(usize),
    /// After this many batches.
    Iterations(usize),
}

/// A setting that is out of range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{key}` must be {requirement}")]
pub struct SearchError {
    /// The setting.
    pub key: &'static str,
    /// What it must be.
    pub requirement: &'static str,
}

/// The plan of a search.
#[derive(Clone, Debug)]
pub struct Search {
    /// The method.
    pub method: Method,
    /// When it ends.
    pub budget: Budget,
    /// α.
    pub step_size: f64,
    /// σ.
    pub exploration: f64,
    /// The directions of one iteration.
    pub batch: usize,
    /// If they are paired, how many of the best are used. By default all.
    pub top: Option<usize>,
    /// If they are not, what is subtracted from the costs.
    pub baseline: Baseline,
    /// Whether a step is divided by the deviation of the costs, in place of σ.
    pub normalise: bool,
    /// What the weights act on.
    pub whitening: Whitening,
    /// The first weights, with a row for each output. By default 0.
    pub initial: Option<Mat<f64>>,
    /// Ascending numbers of samples, at each of which the policy is noted.
    pub checkpoints: Vec<usize>,
    /// The seed of everything.
    pub seed: u64,
}

impl Search {
    /// A method with its usual settings.
    pub fn new(method: Method, budget: Budget) -> Self {
        let is_augmented = matches!(method, Method::AugmentedRandomSearch | Method::QuasiStochastic);
        let (step_size, exploration, batch) = match method {
            Method::Reinforce | Method::PolicyGradient => (0.05, 0.1, 8),
            Method::RandomSearch => (0.05, 0.04, 4),
            _ => (0.02, 0.03, 8),
        };
        Self {
            method,
            budget,
            step_size,
            exploration,
            batch,
            top: is_augmented.then_some(4),
            baseline: Baseline::Batch,
            normalise: method != Method::PolicyGradient,
            whitening: if is_augmented { Whitening::Full } else { Whitening::None },
            initial: None,
            checkpoints: Vec::new(),
            seed: 0,
        }
    }

    /// The episodes of one iteration.
    pub fn episodes(&self) -> usize {
        self.batch.saturating_mul(1 + usize::from(self.method.is_paired()))
    }

    /// Refuses settings that make no sense for weights of this shape.
    pub fn validate(&self, (outputs, states): (usize, usize)) -> Result<(), SearchError> {
        let is_positive = |number: f64| number > 0.0 && number.is_finite();
        let needs_two = !self.method.is_paired() && (self.normalise || self.baseline == Baseline::Batch);
        let rules = [
            ("environment", "one with a state and an input", outputs * states > 0),
            ("samples", "at least 1", self.budget != Budget::Samples(0)),
            ("iterations", "at least 1", self.budget != Budget::Iterations(0)),
            ("step_size", "positive and finite", is_positive(self.step_size)),
            ("exploration", "positive and finite", is_positive(self.exploration)),
            (
                "batch",
                "at least 1, and 2 if it gives the baseline or the deviation",
                self.batch > usize::from(needs_two),
            ),
            (
                "batch",
                "smaller: its points hold at most 20 million numbers",
                self.episodes().saturating_mul(outputs * states) <= BATCH_LIMIT,
            ),
            ("top", "between 1 and `batch`", self.top.is_none_or(|top| (1..=self.batch).contains(&top))),
            (
                "gain",
                "finite, with a row for each output and a column for each state",
                self.initial.iter().all(|gain| gain.shape() == (outputs, states) && gain.is_all_finite()),
            ),
            ("checkpoints", "ascending", self.checkpoints.is_sorted()),
        ];
        rules
            .into_iter()
            .find(|rule| !rule.2)
            .map_or(Ok(()), |(key, requirement, _)| Err(SearchError { key, requirement }))
    }
}
