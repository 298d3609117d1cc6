//! The `[lqr]` table.

use std::error::Error;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use super::model::{Model, ModelKeys, OperatingPoint};
use super::{load_controller, saved, unless_stopped};
use crate::format::InputError;
use crate::format::Named;
use crate::format::samples::Columns;
use crate::linalg::relative;
use crate::lqr::{Controller, Flaw, Lqr, LqrError, Solution};
use crate::problem::datum::Datum;
use crate::problem::document::Document;
use crate::problem::keys::Keys;
use crate::problem::{Field, Kind, Reading, Report};
use crate::solver::Settings;

const KIND: &str = "lqr";

/// A linear quadratic regulator: minimise Σ x'Qx + u'Ru + 2x'Nu subject to x⁺ = Ax + Bu, by u = −Kx.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::problem) struct LqrTable {
    #[serde(rename = "A")]
    a: Option<Datum>,
    #[serde(rename = "B")]
    b: Option<Datum>,
    /// If given, A and B are those of a continuous plant, whose input is held for this long.
    sample_time: Option<f64>,
    /// A `.csv` or `.npz` file of transitions, from which A and B are estimated.
    data: Option<PathBuf>,
    columns: Option<Columns>,
    operating_point: Option<OperatingPoint>,
    #[serde(rename = "Q")]
    q: Datum,
    #[serde(rename = "R")]
    r: Datum,
    #[serde(rename = "N")]
    cross: Option<Datum>,
    /// The discount factor, from 0 to 1. By default 1.
    discount: Option<f64>,
    /// The number of stages. By default there is no end.
    horizon: Option<usize>,
    /// The weight on the state after the last stage. By default 0.
    terminal: Option<Datum>,
    /// A gain K, or the path of a `.json` result, whose exact cost is wanted beside the optimum.
    evaluate: Option<Datum>,
}

pub(in crate::problem) struct LqrProblem {
    lqr: Lqr,
    model: Model,
    given: Option<Controller>,
}

impl LqrTable {
    pub(in crate::problem) fn load(
        self,
        document: &Document,
        reading: &mut Reading,
    ) -> Result<LqrProblem, InputError> {
        let mut keys = Keys { table: KIND, document, reading };
        let model = ModelKeys {
            a: self.a.as_ref(),
            b: self.b.as_ref(),
            sample_time: self.sample_time,
            data: self.data.as_deref(),
            columns: self.columns.as_ref(),
            operating_point: self.operating_point.as_ref(),
        }
        .load(&mut keys)?;
        let (n, m) = model.plant.sizes();
        let mut weights = keys.weights(&self.q, &self.r, (n, m))?;
        if let Some(cross) = &self.cross {
            weights = weights
                .with_cross(keys.matrix("N", cross, (n, m))?)
                .map_err(|error| keys.error("N", error))?;
        }
        let discounted = Lqr::new(model.plant.clone(), weights)
            .and_then(|lqr| lqr.with_discount(self.discount.unwrap_or(1.0)));
        let mut lqr = discounted.map_err(|error| keys.error("discount", error))?;
        keys.forbid(
            &[("terminal", self.terminal.is_some() && self.horizon.is_none())],
            "it goes with a `horizon`",
        )?;
        if let Some(stages) = self.horizon {
            let terminal =
                keys.matrix("terminal", self.terminal.as_ref().unwrap_or(&Datum::Number(0.0)), (n, n))?;
            lqr = lqr.with_horizon(stages, terminal).map_err(|error| match error {
                LqrError::Invalid("the horizon", _) | LqrError::TooLarge(..) => keys.error("horizon", error),
                _ => keys.error("terminal", error),
            })?;
        }
        let given = match &self.evaluate {
            Some(Datum::Path(path)) if crate::format::extension(path) == "json" => {
                Some(load_controller(keys.reading.include(path))?.controller().clone())
            }
            Some(gain) => Some(Controller::Static(keys.matrix("evaluate", gain, (m, n))?)),
            None => None,
        };
        if let Some(Ok((states, inputs))) =
            given.as_ref().map(Controller::sizes).filter(|sizes| *sizes != Ok((n, m)))
        {
            return Err(keys.error(
                "evaluate",
                format!(
                    "the controller has {states} states and {inputs} inputs, but the plant has {n} and {m}"
                ),
            ));
        }
        Ok(LqrProblem { lqr, model, given })
    }
}

impl LqrProblem {
    fn report(&self, settings: &Settings) -> Result<Report, LqrError> {
        let mut warnings = Vec::new();
        match self.model.flaw(0, settings)? {
            Some(offset @ Flaw::Offset { .. }) => return Err(offset.into()),
            flaw => warnings.extend(flaw.map(|flaw| flaw.to_string())),
        }
        let solution = self.lqr.solve(settings)?;
        let controller = solution.controller();
        let Solution { status, objective, riccati, obstruction, certificate, solver, iterations, .. } =
            solution;
        warnings.extend(obstruction);
        let unit = if objective.is_normal() { objective / riccati.nrows() as f64 } else { 1.0 };
        let mut report = Report {
            objective,
            unit,
            certificate,
            solver,
            iterations,
            warnings,
            ..Report::empty(KIND, status)
        };
        if let Some(controller) = controller {
            saved::add(controller, &mut report);
            report.fields.insert(1, ("riccati", Field::Matrix(riccati)));
        }
        if let Some(given) = &self.given {
            let cost = self.lqr.cost(given)?;
            let excess = if objective.is_finite() { relative(cost - objective, objective) } else { f64::NAN };
            report.fields.extend([("cost", Field::Number(cost)), ("relative_cost", Field::Number(excess))]);
        }
        self.model.describe(&mut report);
        Ok(report)
    }
}

impl Kind for LqrProblem {
    fn name(&self) -> &'static str {
        KIND
    }

    fn has_plot(&self) -> bool {
        false
    }

    fn solve(&self, settings: &Settings) -> Result<Report, Box<dyn Error>> {
        unless_stopped(KIND, self.report(settings))
    }

    fn recorded(&self, report: &Report) -> Vec<(&'static str, Field)> {
        report.copied(&["gain", "riccati", "cost"])
    }

    fn program(&self) -> Result<Named, Box<dyn Error>> {
        Ok(Named::of_model(&self.lqr.program().model)?)
    }
}
