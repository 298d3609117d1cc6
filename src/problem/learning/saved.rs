//! The policy in a result, read back.

use std::path::Path;
use std::sync::Arc;

use faer::Mat;
use serde::Deserialize;

use crate::basis::{Basis, Features, Identity, Parts, Tabular};
use crate::format::{InputError, Text};
use crate::learn::{Actions, Architecture, QFunction};
use crate::lqr::Controller;
use crate::problem::basis::BasisKey;
use crate::problem::control::controller_in;
use crate::search::{Actuation, LinearPolicy};
use crate::sim::{Lookup, Nearest, Policy};

#[derive(Deserialize)]
struct Saved {
    states: Option<Vec<String>>,
    #[serde(default)]
    actions: Vec<String>,
    q: Option<Vec<Vec<Number>>>,
    policy: Option<Vec<Option<String>>>,
    basis: Option<BasisKey>,
    q_weights: Option<Vec<Vec<Number>>>,
    #[serde(default)]
    weights: Vec<Number>,
    action_values: Option<Vec<f64>>,
    sense: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Number {
    Finite(f64),
    Other(serde::de::IgnoredAny),
}

/// The numbers in each name, or if some name is not numbers, each name's place.
fn points(names: &[String]) -> Vec<Vec<f64>> {
    let numbers = names.iter().map(|name| crate::problem::points::numbers_in(name));
    numbers
        .collect::<Option<_>>()
        .unwrap_or_else(|| (0..names.len()).map(|place| vec![place as f64]).collect())
}

/// The policy in a JSON result of `[q_learning]`, of `[policy_search]` or of a regulator. States and actions that are names are
/// their places in the result's `states` and `actions`, and under `sample_features` a state is its features.
pub fn load_policy(path: impl AsRef<Path>) -> Result<Box<dyn Policy + Send>, InputError> {
    Ok(policy_in(&Text::read(path.as_ref())?)?.0)
}

/// A policy, with its numbers of states and of inputs, and the names of its actions if they are finite.
type Loaded = (Box<dyn Policy + Send>, (usize, usize), Vec<String>);

pub(in crate::problem) fn policy_in(text: &Text) -> Result<Loaded, InputError> {
    let saved: Saved = serde_json::from_str(text.as_str())
        .map_err(|error| text.error(format!("this is no result with a policy: {error}")))?;
    let names = saved.actions.clone();
    if saved.q.is_some() || saved.q_weights.is_some() {
        let function = saved.q_function().map_err(|cause| text.error(cause))?;
        let sizes = (function.architecture().states(), function.architecture().actions().inputs()[0].len());
        return Ok((Box::new(function), sizes, names));
    }
    if let Some(chosen) = saved.policy.filter(|_| !names.is_empty()) {
        let place = |action: Option<String>| {
            names.iter().position(|name| Some(name) == action.as_ref()).unwrap_or(0) as u32
        };
        return Ok((Box::new(Lookup(chosen.into_iter().map(place).collect())), (1, 1), names));
    }
    let policy = controller_in(text)?;
    let sizes = policy.controller().sizes().map_err(|error| text.error(error))?;
    if let (Controller::Static(gain), false, None) =
        (policy.controller(), names.is_empty(), &saved.action_values)
    {
        let (gain, centre) = (gain.clone(), policy.operating_point().0.to_vec());
        return Ok((
            Box::new(LinearPolicy { gain, centre, actuation: Actuation::Discrete(sizes.1) }),
            (sizes.0, 1),
            names,
        ));
    }
    let actions = points(&names)
        .into_iter()
        .map(|input| input[0])
        .zip(saved.action_values.unwrap_or_default())
        .collect();
    Ok((Box::new(Nearest { policy, actions }), sizes, names))
}

impl Saved {
    fn q_function(self) -> Result<QFunction, Box<dyn std::error::Error>> {
        let (basis, rows): (Arc<dyn Basis>, _) =
            match (self.states.zip(self.q), self.q_weights.unwrap_or_default(), self.basis) {
                (Some((states, q)), ..) => {
                    // The table sorts its points, and each must find its own row.
                    let points = points(&states);
                    let table = Tabular::new(points.iter().map(Vec::as_slice))?;
                    let mut places = Vec::new();
                    points.iter().enumerate().for_each(|(row, point)| {
                        table.evaluate(point, &mut |place, one| places.push((place, row, one)))
                    });
                    let rows = Features::Sparse(crate::linalg::from_entries(
                        (table.size(), states.len()),
                        places.into_iter(),
                    ));
                    (Arc::new(table.with_features(&rows)?), q)
                }
                (None, weights, Some(key)) => {
                    (key.geometric(Mat::zeros(0, key.dimension()).as_ref())?.basis, weights)
                }
                (None, weights, None) if weights.len() == 2 * self.weights.len() => {
                    (Arc::new(Parts(Arc::new(Identity(self.weights.len())))), weights)
                }
                (None, weights, None) => (Arc::new(Identity(weights.len())), weights),
            };
        let (actions, sign) =
            (Actions::new(points(&self.actions))?, if self.sense.is_some() { -1.0 } else { 1.0 });
        let weight = |row: &Vec<Number>, action: usize| {
            if let Some(Number::Finite(weight)) = row.get(action) { sign * weight } else { f64::INFINITY }
        };
        let weights = (0..self.actions.len())
            .flat_map(|action| rows.iter().map(move |row| weight(row, action)))
            .collect();
        Ok(QFunction::new(Architecture::per_action(basis, actions), weights)?)
    }
}
