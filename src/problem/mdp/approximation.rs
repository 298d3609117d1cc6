//! The `[mdp.approximate]` table.

use faer::Mat;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Task;
use crate::format::InputError;
use crate::mdp::{Approximation, Labels};
use crate::problem::Reading;
use crate::problem::basis::BasisKey;
use crate::problem::datum::Datum;
use crate::problem::document::Document;

/// An approximate LP over some features, in place of the exact one.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ApproximateTable {
    basis: BasisKey,
    /// A row for each state. By default the numbers in its name, as in `3` or `(2, 5)`.
    coordinates: Option<Datum>,
    /// What the features stand for.
    #[serde(default)]
    program: Program,
    /// How many states are drawn for their constraints. By default all count.
    samples: Option<usize>,
    /// The seed of those draws.
    seed: Option<u64>,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Program {
    #[default]
    Value,
    Occupancy,
}

impl ApproximateTable {
    pub fn load(
        &self,
        states: &Labels,
        document: &Document,
        reading: &mut Reading,
    ) -> Result<Task, InputError> {
        let at = |key: &'static str| move |cause: String| document.error(&["mdp", "approximate", key], cause);
        if self.seed.is_some() && self.samples.is_none() {
            return Err(at("seed")("it goes with `samples`".to_owned()));
        } else if self.coordinates.is_some()
            && matches!(self.basis, BasisKey::Tabular | BasisKey::Features(_))
        {
            return Err(at("coordinates")("this `basis` does not use it".to_owned()));
        }
        let approximation = match (self.program, self.samples) {
            (Program::Value, None) => Approximation::Value,
            (Program::Value, Some(samples @ 1..)) => {
                Approximation::SampledValue { samples, seed: self.seed.unwrap_or(0) }
            }
            (Program::Occupancy, None) => Approximation::Occupancy,
            _ => {
                return Err(at("samples")(
                    "it must be at least 1, and goes only with the program `value`".to_owned(),
                ));
            }
        };
        let coordinates = |reading: &mut Reading| match &self.coordinates {
            Some(datum) => datum.dense(reading, &at("coordinates")),
            None => numbers_in(states).map_err(at("basis")),
        };
        Ok(Task::Approximate(
            self.basis.features(states.count(), coordinates, reading, &at("basis"))?,
            approximation,
        ))
    }
}

fn numbers_in(states: &Labels) -> Result<Mat<f64>, String> {
    let mut rows: Vec<Vec<f64>> = Vec::with_capacity(states.count());
    for name in (0..states.count()).map(|state| states.name(state)) {
        let words = name.split(|letter| " ,;:_|()[]".contains(letter)).filter(|word| !word.is_empty());
        let row: Option<Vec<f64>> = words.map(|word| word.rsplit('=').next()?.parse().ok()).collect();
        let fits =
            |row: &Vec<f64>| !row.is_empty() && rows.first().is_none_or(|first| first.len() == row.len());
        rows.push(row.filter(fits).ok_or_else(|| {
            format!("state `{name}` is not named by its coordinates, as in `3` or `(2, 5)`; give `coordinates`, with a row for each state")
        })?);
    }
    Ok(Mat::from_fn(rows.len(), rows[0].len(), |state, axis| rows[state][axis]))
}
