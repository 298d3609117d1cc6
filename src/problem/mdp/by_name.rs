//! Values that problem files give by the names of states: start weights, functions of the state, and policies.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::format::table::Table;
use crate::format::{InputError, Text, is_table, unknown};
use crate::mdp::{Labels, Mdp};
use crate::problem::Reading;
use crate::problem::datum::{Datum, Name};

const VALUE: [&str; 4] = ["value", "cost", "reward", "j"];

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "`start` must be a state, or a table of states and their weights")]
pub(super) enum Start {
    State(Name),
    Weights(IndexMap<String, f64>),
}

/// A table of states and numbers, a `.csv` file with the columns `state` and `value`, or a vector in the order of the states.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a table of states and numbers, a list of numbers, or a path")]
pub(super) enum StateValues {
    Named(IndexMap<String, f64>),
    Listed(Datum),
}

/// A table of states and actions, or a `.csv` file with the columns `state`, `action` and perhaps `probability`.
#[derive(Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "`policy` must be a path, or a table that gives each state an action or a table of probabilities"
)]
pub(super) enum PolicyKey {
    Path(PathBuf),
    Named(IndexMap<String, Decision>),
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
pub(super) enum Decision {
    Action(Name),
    Probabilities(IndexMap<String, f64>),
}

fn state_finder(states: &Labels) -> impl Fn(&str) -> Result<usize, String> {
    let find = states.finder();
    move |name| find(name).ok_or_else(|| format!("there is no state `{name}`"))
}

/// A table with a column `state`, that column, and the one that has one of these names.
fn keyed_table<'a>(text: &'a Text, names: &[&str]) -> Result<(Table<'a>, usize, usize), InputError> {
    let table = Table::with_header(text, |name| name == "state" || names.contains(&name))?;
    match (table.column(&["state"])?, table.column(names)?) {
        (Some(state), Some(other)) => Ok((table, state, other)),
        _ => Err(table.error(format!("the header needs the columns `state` and `{}`", names[0]))),
    }
}

/// Otherwise the file is a plain vector.
fn names_states(path: &Path) -> bool {
    Text::read(path).is_ok_and(|text| keyed_table(&text, &VALUE).is_ok() || text.as_str().contains("state"))
}

impl Start {
    pub fn weights(&self, states: &Labels) -> Result<Vec<f64>, String> {
        let (find, mut weights) = (state_finder(states), vec![0.0; states.count()]);
        match self {
            Self::State(name) => weights[find(&name.to_string())?] = 1.0,
            Self::Weights(named) => named
                .iter()
                .try_for_each(|(name, weight)| find(name).map(|state| weights[state] += weight))?,
        }
        Ok(weights)
    }
}

impl StateValues {
    /// A number for each state. Those left out get `default`, and without one only terminal states may be.
    pub fn load(
        &self,
        mdp: &Mdp,
        default: Option<f64>,
        reading: &mut Reading,
        refuse: &dyn Fn(String) -> InputError,
    ) -> Result<Vec<f64>, InputError> {
        let (states, find) = (mdp.states(), state_finder(mdp.states()));
        let mut given = vec![None; states.count()];
        let mut set = |name: &str, value: f64| match given[find(name)?].replace(value) {
            Some(_) => Err(format!("state `{name}` is given twice")),
            None => Ok(()),
        };
        match self {
            Self::Named(named) => {
                named.iter().try_for_each(|(name, &value)| set(name, value)).map_err(refuse)?
            }
            Self::Listed(Datum::Path(path)) if is_table(path) && names_states(&reading.path_of(path)) => {
                let text = Text::read(&reading.include(path))?;
                let (mut table, state, value) = keyed_table(&text, &VALUE)?;
                while table.advance()? {
                    set(table.word(state)?, table.number(value)?).map_err(|cause| table.error(cause))?;
                }
                given.iter().find_map(|&value| value).ok_or_else(|| text.error("the table has no rows"))?;
            }
            Self::Listed(datum) => {
                given = datum.vector(states.count(), reading, refuse)?.into_iter().map(Some).collect()
            }
        }
        let value = |(state, given): (usize, Option<f64>)| {
            let value = given.or(default).or(mdp.pairs(state).is_empty().then_some(0.0));
            value
                .filter(|value| value.abs() < 1e250)
                .ok_or_else(|| refuse(format!("state `{}` needs a finite value", states.name(state))))
        };
        given.into_iter().enumerate().map(value).collect()
    }
}

impl PolicyKey {
    /// The probability of each pair. States that have no choice may be left out.
    pub fn load(
        &self,
        mdp: &Mdp,
        reading: &mut Reading,
        refuse: &dyn Fn(String) -> InputError,
    ) -> Result<Vec<f64>, InputError> {
        let (find_state, find_action) = (state_finder(mdp.states()), mdp.actions().finder());
        let (mut probabilities, mut is_given) =
            (vec![0.0; mdp.costs().len()], vec![false; mdp.states().count()]);
        let mut add = |name: &str, action: &str, probability: f64| {
            let state = find_state(name)?;
            match find_action(action).and_then(|action| mdp.pair(state, action)) {
                Some(pair) => {
                    (probabilities[pair], is_given[state]) = (probabilities[pair] + probability, true)
                }
                None if mdp.pairs(state).is_empty() => {}
                None => {
                    let open = mdp.pairs(state).map(|pair| mdp.action(state, pair));
                    return Err(format!("in state `{name}`, {}", unknown("action", action, open)));
                }
            }
            Ok(())
        };
        match self {
            Self::Named(named) => named
                .iter()
                .try_for_each(|(state, decision)| match decision {
                    Decision::Action(action) => add(state, &action.to_string(), 1.0),
                    Decision::Probabilities(actions) => {
                        actions.iter().try_for_each(|(action, &share)| add(state, action, share))
                    }
                })
                .map_err(refuse)?,
            Self::Path(path) => {
                let text = Text::read(&reading.include(path))?;
                let (mut table, state, action) = keyed_table(&text, &["action", "policy"])?;
                let probability = table.column(&["probability", "prob"])?;
                while table.advance()? {
                    let share = probability.map_or(Ok(1.0), |column| table.number(column))?;
                    add(table.word(state)?, table.cell(action), share).map_err(|cause| table.error(cause))?;
                }
            }
        }
        for state in (0..is_given.len()).filter(|&state| !is_given[state]) {
            if mdp.pairs(state).len() > 1 {
                return Err(refuse(format!("there is no action for state `{}`", mdp.states().name(state))));
            }
            probabilities[mdp.pairs(state)].fill(1.0);
        }
        mdp.require_policy(&probabilities).map_err(|error| refuse(error.to_string()))?;
        Ok(probabilities)
    }
}
