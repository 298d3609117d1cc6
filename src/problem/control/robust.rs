//! The `[robust_lqr]` table.

use std::error::Error;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use super::model::{Model, ModelKeys, OperatingPoint};
use super::{BoundKey, ControllerKey, saved, unless_stopped};
use crate::format::InputError;
use crate::format::Named;
use crate::format::samples::Columns;
use crate::linalg::small::spectrum;
use crate::lqr::STATIC_FALLBACK_LIMIT;
use crate::lqr::{Bootstrap, LqrError, Radii, RobustLqr, Structure, Synthesis, Weights};
use crate::problem::datum::Datum;
use crate::problem::document::Document;
use crate::problem::keys::Keys;
use crate::problem::{Field, Kind, Reading, Report};
use crate::program::{Reason, Status};
use crate::solver::Settings;

const KIND: &str = "robust_lqr";

/// A regulator whose cost is bounded for every plant near a model.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::problem) struct RobustTable {
    #[serde(rename = "A")]
    a: Option<Datum>,
    #[serde(rename = "B")]
    b: Option<Datum>,
    /// If given, A and B are those of a continuous plant, whose input is held for this long.
    sample_time: Option<f64>,
    /// The bound on the spectral norm of the error in the discrete A.
    #[serde(rename = "error_A")]
    error_a: Option<f64>,
    /// Likewise for B.
    #[serde(rename = "error_B")]
    error_b: Option<f64>,
    /// A `.csv` or `.npz` file of transitions, from which the model and its errors are estimated.
    data: Option<PathBuf>,
    columns: Option<Columns>,
    operating_point: Option<OperatingPoint>,
    /// The chance that both estimated bounds hold. By default 0.95.
    confidence: Option<f64>,
    /// The seed of the bootstrap.
    seed: Option<u64>,
    #[serde(rename = "Q")]
    q: Datum,
    #[serde(rename = "R")]
    r: Datum,
    /// A static gain, or a finite response.
    #[serde(default)]
    controller: ControllerKey,
    /// For `fir`: the steps of the response.
    length: Option<usize>,
    /// For `static`: which bound is minimised.
    bound: Option<BoundKey>,
    /// For `static`: a fixed γ, below 1.
    gamma: Option<f64>,
}

pub(in crate::problem) struct RobustProblem {
    model: Model,
    weights: Weights,
    structure: Structure,
    /// The radii are those given, unless the model was fitted.
    radii: Radii,
    bootstrap: Bootstrap,
}

impl RobustTable {
    pub(in crate::problem) fn load(
        self,
        document: &Document,
        reading: &mut Reading,
    ) -> Result<RobustProblem, InputError> {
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
        let radii = [("error_A", self.error_a), ("error_B", self.error_b)];
        if model.fit.is_some() {
            keys.forbid(
                &radii.map(|(key, radius)| (key, radius.is_some())),
                "the errors are estimated from `data`; give one or the other",
            )?;
        } else {
            keys.forbid(
                &[("confidence", self.confidence.is_some()), ("seed", self.seed.is_some())],
                "it goes with `data`",
            )?;
            let is_faulty =
                |radius: Option<f64>| !radius.is_some_and(|radius| (0.0..1e100).contains(&radius));
            keys.forbid(
                &radii.map(|(key, radius)| (key, is_faulty(radius))),
                "give the bound on the error's spectral norm, as a finite number that is not negative",
            )?;
        }
        let bootstrap = keys.bootstrap(self.confidence, self.seed.unwrap_or(0))?;
        Ok(RobustProblem {
            weights: keys.weights(&self.q, &self.r, model.plant.sizes())?,
            structure: keys.structure(
                self.controller,
                self.length,
                self.bound,
                self.gamma,
                model.plant.sizes(),
            )?,
            radii: Radii { a: self.error_a.unwrap_or(0.0), b: self.error_b.unwrap_or(0.0) },
            model,
            bootstrap,
        })
    }
}

impl RobustProblem {
    fn robust_lqr(&self, settings: &Settings) -> Result<(RobustLqr, Radii), LqrError> {
        self.model.flaw(self.bootstrap.seed, settings)?.map_or(Ok(()), Err)?;
        let radii = self
            .model
            .fit
            .as_ref()
            .map_or(Ok(self.radii), |fit| fit.radii_if_clean(self.bootstrap, settings))?;
        Ok((RobustLqr::new(self.model.plant.clone(), self.weights.clone(), radii)?, radii))
    }

    fn advice(&self, shrink: f64, radii: Radii) -> String {
        if shrink < 1e-20 {
            let remedy = if matches!(self.structure, Structure::Static(_)) {
                "it cannot be stabilised"
            } else {
                "it cannot be stabilised, or needs a greater `length`"
            };
            return format!("no controller can be certified even for the exact model: {remedy}");
        }
        let more = self
            .model
            .fit
            .as_ref()
            .map_or_default(|_| format!(", which takes about {:.1} times the data", shrink.powi(-2)));
        format!(
            "to certify a controller, both radii must be below {shrink:.4} times what they are, that is {:.3e} and {:.3e}{more}",
            shrink * radii.a,
            shrink * radii.b
        )
    }

    fn report(&self, settings: &Settings) -> Result<Report, LqrError> {
        let (robust, radii) = self.robust_lqr(settings)?;
        let Synthesis { status, objective, design, shrink, certificate, solver, iterations } =
            robust.solve(self.structure, settings)?;
        let mut report = Report {
            objective,
            certificate,
            solver,
            iterations,
            unit: objective.min(1.0),
            ..Report::empty(KIND, status)
        };
        let mut figures = vec![("error_A", radii.a), ("error_B", radii.b)];
        if let Some(design) = design {
            figures.splice(..0, [("gamma", design.gamma), ("alpha", design.alpha)]);
            figures.extend(
                self.model.fit.as_ref().map(|fit| ("cost_bound", objective * spectrum(&fit.noise()).1)),
            );
            saved::add(design.controller, &mut report);
            if !report.status.is_optimal() {
                report.warnings.push(
                    "the objective does bound this controller's cost, but a lower bound may be possible"
                        .to_owned(),
                );
            }
        }
        report.warnings.extend(shrink.map(|shrink| self.advice(shrink, radii)));
        if matches!(
            (self.structure, &report.status),
            (Structure::Static(_), Status::Unverified(Reason::Inaccurate))
        ) && self.model.plant.sizes().0 + self.model.plant.sizes().1 > STATIC_FALLBACK_LIMIT
        {
            report.warnings.push("the descent stalled or found no gain, and `auto` does not try the SDP at this size; try a fixed `gamma`, a larger R, or `--solver schur`".to_owned());
        }
        if self.model.fit.as_ref().is_some_and(|fit| !fit.shows_sensor_noise()) {
            report.warnings.push("the data have too few successive steps to rule out sensor noise; the radii assume that there is none".to_owned());
        }
        figures.extend(shrink.map(|shrink| ("radius_factor", shrink)));
        report.add_numbers(figures);
        self.model.describe(&mut report);
        Ok(report)
    }
}

impl Kind for RobustProblem {
    fn name(&self) -> &'static str {
        KIND
    }

    fn has_plot(&self) -> bool {
        false
    }

    fn solve(&self, settings: &Settings) -> Result<Report, Box<dyn Error>> {
        unless_stopped(KIND, self.report(settings))
    }

    /// The bound is flat around the best controller, so solvers agree on only half of its digits.
    fn recorded(&self, report: &Report) -> Vec<(&'static str, Field)> {
        report.copied(&["error_A", "error_B"])
    }

    fn program(&self) -> Result<Named, Box<dyn Error>> {
        Ok(Named::of_model(&self.robust_lqr(&Settings::default())?.0.program(self.structure)?)?)
    }
}
