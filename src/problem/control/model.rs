//! The plant of a table: given, sampled from a continuous one, or fitted to data.

use std::path::Path;
use std::time::Instant;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::format::InputError;
use crate::format::samples::{self, Columns};
use crate::lqr::{Fit, Flaw, LqrError};
use crate::problem::datum::Datum;
use crate::problem::keys::Keys;
use crate::problem::{Field, Report};
use crate::sim::Plant;
use crate::solver::Settings;

/// An equilibrium, from which the data's states and inputs are measured.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct OperatingPoint {
    /// Its state. By default 0.
    x: Option<Datum>,
    /// Its input. By default 0.
    u: Option<Datum>,
}

/// The keys that give a plant.
pub(super) struct ModelKeys<'a> {
    pub a: Option<&'a Datum>,
    pub b: Option<&'a Datum>,
    pub sample_time: Option<f64>,
    pub data: Option<&'a Path>,
    pub columns: Option<&'a Columns>,
    pub operating_point: Option<&'a OperatingPoint>,
}

pub(super) struct Model {
    pub plant: Plant,
    pub fit: Option<Fit>,
    is_sampled: bool,
    origin: Option<[Vec<f64>; 2]>,
}

impl ModelKeys<'_> {
    pub fn load(self, keys: &mut Keys<'_>) -> Result<Model, InputError> {
        let Some(path) = self.data else {
            keys.forbid(
                &[("columns", self.columns.is_some()), ("operating_point", self.operating_point.is_some())],
                "it goes with `data`",
            )?;
            let (Some(a), Some(b)) = (self.a, self.b) else {
                return Err(keys
                    .document
                    .error(&[keys.table], "give the plant as `A` and `B`, or `data` to estimate them from"));
            };
            return Ok(Model {
                plant: keys.plant(a, b, self.sample_time)?,
                fit: None,
                is_sampled: self.sample_time.is_some(),
                origin: None,
            });
        };
        keys.forbid(
            &[("A", self.a.is_some()), ("B", self.b.is_some()), ("sample_time", self.sample_time.is_some())],
            "the plant is estimated from `data`; give one or the other",
        )?;
        let path = keys.reading.include(path);
        let mut log =
            samples::read(&path, self.columns.unwrap_or(&Columns::default()), &mut keys.reading.warnings)?;
        let mut vector = |key, datum: &Option<Datum>, length| {
            let refuse = |cause| keys.document.error(&[keys.table, "operating_point", key], cause);
            datum.as_ref().map_or(Ok(vec![0.0; length]), |datum| datum.vector(length, keys.reading, &refuse))
        };
        let origin = match self.operating_point {
            Some(point) => {
                Some([vector("x", &point.x, log.x().ncols())?, vector("u", &point.u, log.u().ncols())?])
            }
            None => None,
        };
        origin.iter().for_each(|[x, u]| log.subtract(x, u));
        let start = Instant::now();
        let fit = Fit::new(&log).map_err(|error| InputError::new(&path, error))?;
        keys.reading.modeling_seconds += start.elapsed().as_secs_f64();
        Ok(Model { plant: fit.plant().clone(), fit: Some(fit), is_sampled: false, origin })
    }
}

impl Model {
    /// The data's flaw. An operating point vouches for the origin.
    pub fn flaw(&self, seed: u64, settings: &Settings) -> Result<Option<Flaw>, LqrError> {
        let flaw = self.fit.as_ref().map_or(Ok(None), |fit| fit.flaw(seed, settings))?;
        Ok(flaw.filter(|flaw| *flaw != Flaw::OffCentre || self.origin.is_none()))
    }

    /// Adds what the user did not give, and the operating point, without which the controller cannot be run.
    pub fn describe(&self, report: &mut Report) {
        if self.is_sampled || self.fit.is_some() {
            report.fields.extend(
                [("A", self.plant.a()), ("B", self.plant.b())]
                    .map(|(key, matrix)| (key, Field::Matrix(matrix.clone()))),
            );
        }
        report.fields.extend(self.fit.as_ref().map(|fit| ("noise", Field::Matrix(fit.noise()))));
        if let Some([x, u]) = self.origin.clone() {
            report.fields.push((
                "operating_point",
                Field::Map(vec![("x".to_owned(), Field::Numbers(x)), ("u".to_owned(), Field::Numbers(u))]),
            ));
        }
    }
}
