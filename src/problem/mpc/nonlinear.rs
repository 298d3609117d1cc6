//! The `[nonlinear_mpc]` table.

use std::error::Error;
use std::f64::consts::PI;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use super::table::placed;
use super::{closed_loop, figures};
use crate::basis::Polynomial;
use crate::format::InputError;
use crate::format::Named;
use crate::format::samples::{self, Columns};
use crate::mpc::{FittedModel, NonlinearMpc, Run, Signal};
use crate::problem::actor::Planning;
use crate::problem::datum::Datum;
use crate::problem::document::Document;
use crate::problem::keys::Keys;
use crate::problem::{Field, Kind, Reading, Report};
use crate::program::Status;
use crate::sim::{AnyOf, Environment, Outcome, Pendulum, Rng, evenly, scattered};
use crate::solver::Settings;

const KIND: &str = "nonlinear_mpc";
const SAMPLE_LIMIT: usize = 10_000_000;
/// Where the pendulum is sampled: within this speed, no step meets its limit of 8.
const PENDULUM_REGION: [(f64, f64); 2] = [(-PI, PI), (-6.9, 6.9)];

/// MPC of a nonlinear plant towards 0, by one QP a step on the model linearised along the last plan.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::problem) struct NonlinearTable {
    /// The plant of the closed loop. By default the model.
    environment: Option<PlantKey>,
    /// What the controller takes the plant to be. By default the environment.
    model: Option<ModelKey>,
    /// The entries of the state that are angles. By default those of the environment.
    angles: Option<Vec<usize>>,
    #[serde(rename = "Q")]
    q: Datum,
    #[serde(rename = "R")]
    r: Datum,
    /// The weight on the distance from the last plan's inputs. By default 1.
    proximal: Option<f64>,
    /// The stages of a plan.
    horizon: usize,
    initial_state: Datum,
    /// The steps of the closed loop. By default 1.
    steps: Option<usize>,
    state_min: Option<Datum>,
    state_max: Option<Datum>,
    /// By default the environment's.
    input_min: Option<Datum>,
    /// Likewise.
    input_max: Option<Datum>,
    rate_max: Option<Datum>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum PlantKey {
    #[serde(alias = "Pendulum-v1", alias = "Pendulum")]
    Pendulum,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
enum ModelKey {
    /// Gymnasium's pendulum, with this mass in place of 1.
    Pendulum { mass: f64 },
    /// Least squares on the monomials of the state and the input, with each angle as its cosine and sine.
    Fit {
        /// By default 2.
        degree: Option<usize>,
        /// A file of transitions. By default the environment is sampled.
        data: Option<PathBuf>,
        columns: Option<Columns>,
        /// By default 1,000.
        samples: Option<usize>,
        seed: Option<u64>,
    },
    /// An earlier fit, as its result holds it.
    Polynomial { degree: usize, low: Vec<f64>, high: Vec<f64>, weights: Datum },
}

#[derive(Clone)]
enum Dynamics {
    Pendulum(Pendulum),
    /// With its degree.
    Fitted(FittedModel<Polynomial>, usize),
}

impl Environment for Dynamics {
    fn sizes(&self) -> (usize, usize) {
        match self {
            Self::Pendulum(pendulum) => pendulum.sizes(),
            Self::Fitted(model, _) => model.sizes(),
        }
    }

    fn reset(&mut self, _rng: &mut Rng, state: &mut [f64]) {
        state.fill(0.0);
    }

    fn step(&mut self, state: &[f64], input: &[f64], rng: &mut Rng, next: &mut [f64]) -> Outcome {
        match self {
            Self::Pendulum(pendulum) => pendulum.step(state, input, rng, next),
            Self::Fitted(model, _) => model.step(state, input, rng, next),
        }
    }
}

impl Dynamics {
    fn stored(&self) -> Field {
        Field::map([match self {
            Self::Pendulum(Pendulum { mass }) => ("pendulum", Field::map([("mass", Field::Number(*mass))])),
            Self::Fitted(model, degree) => {
                let [low, high] = model.basis.corners().map(|corner| Field::Numbers(corner.to_vec()));
                (
                    "polynomial",
                    Field::map([
                        ("degree", Field::Count(*degree)),
                        ("low", low),
                        ("high", high),
                        ("weights", Field::Matrix(model.weights().clone())),
                    ]),
                )
            }
        }])
    }
}

pub(in crate::problem) struct NonlinearProblem {
    mpc: NonlinearMpc<Dynamics>,
    plant: Dynamics,
    start: Vec<f64>,
    steps: usize,
    residuals: Vec<f64>,
    stored: Field,
}

impl NonlinearTable {
    pub(in crate::problem) fn load(
        self,
        document: &Document,
        reading: &mut Reading,
    ) -> Result<NonlinearProblem, InputError> {
        let keys = &mut Keys { table: KIND, document, reading };
        let is_pendulum = self.environment.is_some() || matches!(self.model, Some(ModelKey::Pendulum { .. }));
        let angles = self.angles.clone().unwrap_or(if is_pendulum { vec![0] } else { Vec::new() });
        let model = self.model(keys, &angles)?;
        let plant =
            if self.environment.is_some() { Dynamics::Pendulum(Pendulum::default()) } else { model.clone() };
        keys.forbid(
            &[("model", plant.sizes() != model.sizes())],
            "its states and inputs are not the environment's",
        )?;

        let (sizes @ (n, m), proximal, steps) =
            (model.sizes(), self.proximal.unwrap_or(1.0), self.steps.unwrap_or(1));
        let (weights, start) =
            (keys.weights(&self.q, &self.r, sizes)?, keys.vector("initial_state", &self.initial_state, n)?);
        let mut stored = vec![
            ("model", model.stored()),
            ("angles", Field::List(angles.iter().copied().map(Field::Count).collect())),
            ("Q", Field::Matrix(weights.q.clone())),
            ("R", Field::Matrix(weights.r.clone())),
            ("proximal", Field::Number(proximal)),
            ("horizon", Field::Count(self.horizon)),
            ("initial_state", Field::Numbers(start.clone())),
        ];
        let residuals =
            if let Dynamics::Fitted(fitted, _) = &model { fitted.residuals.clone() } else { Vec::new() };
        let mpc =
            NonlinearMpc::new(model, weights, self.horizon).map_err(|error| keys.error("horizon", error))?;
        let mpc = mpc.with_angles(angles).map_err(|error| keys.error("angles", error))?;
        let mut mpc = mpc.with_proximal(proximal).map_err(|error| keys.error("proximal", error))?;
        let torque = |limit| is_pendulum.then_some(Datum::Number(limit));
        let limits = [
            (Signal::StateMin, self.state_min),
            (Signal::StateMax, self.state_max),
            (Signal::InputMin, self.input_min.or(torque(-2.0))),
            (Signal::InputMax, self.input_max.or(torque(2.0))),
            (Signal::RateMax, self.rate_max),
        ];
        for (signal, datum) in limits.into_iter().filter_map(|(signal, datum)| Some((signal, datum?))) {
            let vector = keys.rows(signal.name(), &datum, signal.width(sizes), false)?;
            let is_too_wide =
                is_pendulum && matches!(signal, Signal::InputMin | Signal::InputMax) && vector[0].abs() > 2.0;
            keys.forbid(&[(signal.name(), is_too_wide)], "the pendulum takes torques within ±2")?;
            mpc.set_limit(signal, &vector).map_err(|error| keys.error(signal.name(), error))?;
            stored.push((signal.name(), Field::Numbers(vector)));
        }
        Run::require_steps(steps, n + m).map_err(|error| keys.error("steps", error))?;
        mpc.linearised(&start).map_err(|error| placed(keys, "model", error))?;
        Ok(NonlinearProblem {
            mpc,
            plant,
            start,
            steps,
            residuals,
            stored: Field::map([(KIND, Field::map(stored))]),
        })
    }

    fn model(&self, keys: &mut Keys<'_>, angles: &[usize]) -> Result<Dynamics, InputError> {
        let (fitted, degree) = match (&self.model, &self.environment) {
            (None, None) => {
                return Err(keys.document.error(&[KIND], "give an `environment`, a `model`, or both"));
            }
            (None, Some(PlantKey::Pendulum)) => return Ok(Dynamics::Pendulum(Pendulum::default())),
            (&Some(ModelKey::Pendulum { mass }), _) => {
                keys.forbid(
                    &[("model", !(mass > 0.0 && mass.is_finite()))],
                    "the `mass` must be positive and finite",
                )?;
                return Ok(Dynamics::Pendulum(Pendulum { mass }));
            }
            (Some(ModelKey::Fit { degree, data, columns, samples, seed }), environment) => {
                let is_stray =
                    if data.is_some() { samples.is_some() || seed.is_some() } else { columns.is_some() };
                keys.forbid(
                    &[("model", is_stray)],
                    "a fit takes `data` with its `columns`, or else `samples` with their `seed`",
                )?;
                let log = match (data, environment, samples.unwrap_or(1000)) {
                    (Some(path), ..) => samples::read(
                        &keys.reading.include(path),
                        columns.as_ref().unwrap_or(&Columns::default()),
                        &mut keys.reading.warnings,
                    )?,
                    (None, Some(PlantKey::Pendulum), samples @ ..=SAMPLE_LIMIT) => {
                        let mut torques = AnyOf((-20..=20).map(|tenths| 0.1 * f64::from(tenths)).collect());
                        scattered(
                            &mut Pendulum::default(),
                            &mut torques,
                            samples,
                            seed.unwrap_or(0),
                            evenly(&PENDULUM_REGION),
                        )
                    }
                    _ => {
                        return Err(keys.error(
                            "model",
                            format!(
                                "a fit needs `data`, or an `environment` and at most {SAMPLE_LIMIT} `samples`"
                            ),
                        ));
                    }
                };
                (FittedModel::polynomial(&log, angles.to_vec(), degree.unwrap_or(2)), degree.unwrap_or(2))
            }
            (Some(ModelKey::Polynomial { degree, low, high, weights }), _) => {
                let (weights, basis) =
                    (keys.dense("model", weights)?, Polynomial::new(low.clone(), high.clone(), *degree));
                let inputs = low.len().saturating_sub(weights.ncols() + angles.len());
                (
                    basis
                        .map_err(Into::into)
                        .and_then(|basis| FittedModel::from_weights(weights, inputs, angles.to_vec(), basis)),
                    *degree,
                )
            }
        };
        Ok(Dynamics::Fitted(fitted.map_err(|error| keys.error("model", error))?, degree))
    }
}

impl Kind for NonlinearProblem {
    fn name(&self) -> &'static str {
        KIND
    }

    fn solve(&self, settings: &Settings) -> Result<Report, Box<dyn Error>> {
        let mut mpc = self.mpc.clone();
        let first = mpc.linearised(&self.start)?.0;
        let run = mpc.run(&mut self.plant.clone(), &self.start, self.steps, settings)?;
        let mut report = closed_loop(KIND, &run, self.plant.sizes());
        // Each QP is solved, which makes no plan optimal for the nonlinear plant.
        report.status = if run.status.is_optimal() { Status::Finished } else { report.status };
        report.objective = if report.status.is_success() { mpc.cost(&run) } else { f64::NAN };
        report.fields.extend(
            (!self.residuals.is_empty()).then(|| ("fit_residuals", Field::Numbers(self.residuals.clone()))),
        );
        report.fields.push(("problem", self.stored.clone()));
        report.figures = figures::trajectory("step", &first, &run.states, &run.inputs);
        Ok(report)
    }

    fn planning(&self) -> Result<(Planning, usize), Box<dyn Error>> {
        let mut mpc = self.mpc.clone();
        Ok((Box::new(move |state| mpc.step(state, &Settings::default())), self.plant.sizes().1))
    }

    fn program(&self) -> Result<Named, Box<dyn Error>> {
        let (mpc, start) = self.mpc.clone().linearised(&self.start)?;
        Ok(Named::of_model(&mpc.program_from(&start)?.model)?)
    }
}
