//! The methods of `[q_learning]`, and the keys that each takes.

use schemars::JsonSchema;
use serde::Deserialize;

use super::table::LearningTable;
use crate::format::InputError;
use crate::learn::{GainKind, Rows, Target, Temporal};
use crate::problem::keys::Keys;

/// How the policy is learned.
#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(super) enum MethodKey {
    #[default]
    Convex,
    ConvexIterative,
    Dqn,
    Watkins,
    Q0,
    Sarsa,
    Td,
    Lstd,
    Lspi,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(super) enum RowsKey {
    Lumped,
    Galerkin,
    PerSample,
}

impl From<RowsKey> for Rows {
    fn from(key: RowsKey) -> Self {
        match key {
            RowsKey::Lumped => Self::Lumped,
            RowsKey::Galerkin => Self::Galerkin,
            RowsKey::PerSample => Self::PerSample,
        }
    }
}

impl MethodKey {
    /// Whether it only evaluates the policy that made the log.
    pub fn ignores_actions(self) -> bool {
        matches!(self, Self::Td | Self::Lstd)
    }
}

impl LearningTable {
    pub(super) fn temporal(&self) -> Temporal {
        let gain = match (self.matrix_gain, self.method) {
            (Some(true), _) => GainKind::Matrix(self.ridge.unwrap_or(1.0)),
            (_, MethodKey::Q0) => GainKind::Scalar,
            _ => GainKind::Visits,
        };
        let target = if matches!(self.method, MethodKey::Watkins | MethodKey::Q0) {
            Target::Greedy
        } else {
            Target::OnPolicy
        };
        Temporal { target, lambda: self.lambda.unwrap_or(0.0), gain }
    }

    pub(super) fn require_fitting_keys(&self, is_quadratic: bool, keys: &Keys<'_>) -> Result<(), InputError> {
        use MethodKey::{Convex, ConvexIterative, Dqn, Lspi, Lstd, Q0, Sarsa, Td, Watkins};
        let (convex, temporal, is_matrix): (&[_], &[_], _) =
            (&[Convex, ConvexIterative], &[Watkins, Q0, Sarsa, Td], self.matrix_gain == Some(true));
        let stepping: &[_] = &[ConvexIterative, Dqn, Watkins, Q0, Sarsa, Td, Lspi];
        let uses = [
            ("rows", self.rows.is_some(), convex),
            ("kappa", self.kappa.is_some_and(|kappa| kappa != 0.0), convex),
            ("weights", self.weights.is_some(), convex),
            ("actions", self.actions.is_some() && self.method.ignores_actions(), &[]),
            ("cap", self.cap.is_some(), &[Convex]),
            ("steps", self.steps.is_some(), stepping),
            ("initial", self.initial.is_some(), stepping),
            ("averaging", self.averaging.is_some(), &stepping[..6]),
            ("step_size", self.step_size.is_some(), &stepping[..if is_matrix { 0 } else { 6 }]),
            ("batch", self.batch.is_some(), &[ConvexIterative, Dqn]),
            ("lambda", self.lambda.is_some(), &[Sarsa, Td, Lstd]),
            ("matrix_gain", self.matrix_gain.is_some(), temporal),
            ("ridge", self.ridge.is_some(), if is_matrix { temporal } else { &[Lstd] }),
        ];
        keys.forbid(
            &uses.map(|(key, is_given, methods)| (key, is_given && !methods.contains(&self.method))),
            "this `method` does not use it",
        )?;
        if !is_quadratic {
            let own = [
                ("action_values", self.action_values.is_some()),
                ("Q", self.q.is_some()),
                ("R", self.r.is_some()),
                ("gain", self.gain.is_some()),
            ];
            return keys.forbid(&own, "it is for the basis \"quadratic\"");
        }
        keys.forbid(&[("method", !matches!(self.method, Convex | Lspi))], "the basis \"quadratic\" takes `convex` or `lspi`; with discrete actions, the others take { polynomial = { degree = 2 } }")?;
        keys.forbid(&[("rows", self.rows.is_some_and(|rows| rows != RowsKey::Galerkin))], "the basis \"quadratic\" needs `galerkin` rows; the others would be unbounded or give a wrong gain")?;
        keys.forbid(
            &uses.map(|(key, is_given, _)| (key, is_given && key != "rows")),
            "the basis \"quadratic\" does not use it",
        )?;
        keys.forbid(
            &[("Q", self.q.is_some() && self.r.is_none()), ("R", self.r.is_some() && self.q.is_none())],
            "give both `Q` and `R`",
        )
    }
}
