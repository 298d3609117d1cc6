//! The keys of the `[q_learning]` table, and how they make a log.

use std::path::PathBuf;
use std::time::Instant;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::method::{MethodKey, RowsKey};
use super::{KIND, discrete, quadratic};
use crate::format::InputError;
use crate::format::samples::{self, Columns};
use crate::problem::basis::BasisKey;
use crate::problem::datum::{Datum, Name, Several};
use crate::problem::document::Document;
use crate::problem::keys::Keys;
use crate::problem::world::{EnvironmentKey, World};
use crate::problem::{Kind, Reading};
use crate::sim::Transitions;

/// Learning a policy from transitions.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::problem) struct LearningTable {
    /// A `.csv` or `.npz` file of transitions.
    pub(super) data: Option<PathBuf>,
    pub(super) columns: Option<Columns>,
    /// Where the policy is evaluated, and without `data` where the samples come from.
    pub(super) environment: Option<EnvironmentKey>,
    /// How many transitions are drawn.
    pub(super) samples: Option<usize>,
    /// For how many steps each action is held.
    pub(super) hold: Option<usize>,
    /// The seed of the samples.
    pub(super) seed: Option<u64>,
    /// The most steps of an episode. By default the environment's.
    pub(super) episode_steps: Option<usize>,
    pub(super) region: Option<Region>,
    /// How the inputs vary along trajectories. Without it, each sample is one step from a random state.
    pub(super) exploration: Option<Exploration>,
    /// The discount of one step, from 0 to 1. By default 1, or the environment's.
    pub(super) discount: Option<f64>,
    #[serde(default)]
    pub(super) method: MethodKey,
    pub(super) basis: Option<BasisKey>,
    /// For the convex methods: how the Bellman error is kept from being negative.
    pub(super) rows: Option<RowsKey>,
    /// For the convex methods: the weight on the mean squared Bellman error. By default 0.
    pub(super) kappa: Option<f64>,
    /// For the convex methods: μ. By default the data's states.
    pub(super) weights: Option<StateWeights>,
    /// For `convex`: no value is worse than this.
    pub(super) cap: Option<f64>,
    /// The actions that the data must hold.
    pub(super) actions: Option<Vec<Name>>,
    /// For the quadratic basis: the input that each discrete action stands for.
    pub(super) action_values: Option<Vec<f64>>,
    /// For the quadratic basis: with R, a cost x'Qx + u'Ru in place of the data's.
    #[serde(rename = "Q")]
    pub(super) q: Option<Datum>,
    #[serde(rename = "R")]
    pub(super) r: Option<Datum>,
    /// For the quadratic basis: a stabilising gain, under which a linear plant is explored and from which LSPI starts.
    pub(super) gain: Option<Datum>,
    /// The steps of a method that takes them.
    pub(super) steps: Option<usize>,
    /// Their size α.
    pub(super) step_size: Option<f64>,
    /// The samples in each. By default all.
    pub(super) batch: Option<usize>,
    /// Whether the result is the mean over the second half of the steps.
    pub(super) averaging: Option<bool>,
    /// The first weights. By default 0.
    pub(super) initial: Option<Datum>,
    /// The decay of the traces, from 0 to 1. By default 0.
    pub(super) lambda: Option<f64>,
    /// For temporal differences: whether the gain is the matrix one.
    pub(super) matrix_gain: Option<bool>,
    /// The ridge of that gain, by default 1, or of `lstd`, by default 0.
    pub(super) ridge: Option<f64>,
}

/// The box from which states are drawn.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Region {
    pub low: Several<f64>,
    pub high: Several<f64>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Exploration {
    Noise,
    Sinusoids,
}

/// A table of states and their weights, or a weight for each state or node in order.
#[derive(Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "`weights` must be a table of states and numbers, a list of numbers, or a path"
)]
pub(super) enum StateWeights {
    Named(IndexMap<String, f64>),
    Listed(Datum),
}

/// The transitions, and what is known of where they come from.
pub(super) struct Source {
    pub log: Transitions,
    /// The discount of one transition.
    pub discount: f64,
    pub world: Option<World>,
    /// The file of the log, if it has one.
    pub path: Option<PathBuf>,
}

impl LearningTable {
    pub(in crate::problem) fn load(
        self,
        document: &Document,
        reading: &mut Reading,
    ) -> Result<Box<dyn Kind>, InputError> {
        let keys = &mut Keys { table: KIND, document, reading };
        keys.forbid(
            &[("discount", self.discount.is_some_and(|discount| !(0.0..=1.0).contains(&discount)))],
            "it must lie between 0 and 1",
        )?;
        let is_quadratic = match (&self.basis, &self.environment) {
            (Some(basis), _) => matches!(basis, BasisKey::Quadratic),
            (None, Some(environment)) => environment.suits_a_quadratic(),
            (None, None) if self.data.is_some() => {
                return Err(document.error(
                    &[KIND],
                    "give a `basis`, such as \"tabular\", \"quadratic\" or { hats = { points = 20 } }",
                ));
            }
            (None, None) => false,
        };
        self.require_fitting_keys(is_quadratic, keys)?;
        let world = self
            .environment
            .as_ref()
            .map(|environment| World::new(environment, &self, is_quadratic, keys))
            .transpose()?;
        let source = self.source(world, keys)?;
        Ok(if is_quadratic {
            Box::new(quadratic::load(&self, source, keys)?)
        } else {
            Box::new(discrete::load(&self, source, keys)?)
        })
    }

    fn source(&self, world: Option<World>, keys: &mut Keys<'_>) -> Result<Source, InputError> {
        let discount = world
            .as_ref()
            .map_or(self.discount.unwrap_or(1.0), |world| world.discount.powi(world.hold as i32));
        let Some(path) = &self.data else {
            keys.forbid(&[("columns", self.columns.is_some())], "it goes with `data`")?;
            let world = world.ok_or_else(|| {
                keys.document.error(&[KIND], "give `data`, or an `environment` to draw samples from")
            })?;
            let start = Instant::now();
            let log = world.sample(self, keys)?;
            keys.reading.modeling_seconds += start.elapsed().as_secs_f64();
            return Ok(Source { log, discount, world: Some(world), path: None });
        };
        let drawn = [
            ("samples", self.samples.is_some()),
            ("seed", self.seed.is_some()),
            ("episode_steps", self.episode_steps.is_some() && world.is_none()),
            ("region", self.region.is_some()),
            ("exploration", self.exploration.is_some()),
            ("hold", self.hold.is_some() && world.is_none()),
        ];
        keys.forbid(&drawn, "it is for samples from an `environment`, in place of `data`")?;
        let path = keys.reading.include(path);
        let log = samples::read(
            &path,
            self.columns.as_ref().unwrap_or(&Columns::default()),
            &mut keys.reading.warnings,
        )?;
        if self.q.is_none() && log.outcomes().iter().any(|outcome| outcome.cost.is_none()) {
            return Err(InputError::new(
                &path,
                "there is no column `cost` or `reward`; name your own with `columns = { cost = \"…\" }`",
            ));
        }
        world
            .iter()
            .try_for_each(|world| world.require_match(&log))
            .map_err(|cause| keys.error("environment", cause))?;
        Ok(Source { log, discount, world, path: Some(path) })
    }
}
