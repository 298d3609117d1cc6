//! The `[adaptive_lqr]` table.

use std::error::Error;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{BoundKey, ControllerKey, FIRST_EPOCH, saved, unless_stopped};
use crate::format::InputError;
use crate::format::Named;
use crate::lqr::{Adaptive, Epoch, Lqr, LqrError, Solution};
use crate::problem::datum::Datum;
use crate::problem::document::Document;
use crate::problem::keys::Keys;
use crate::problem::{Field, Kind, Reading, Report};
use crate::sim::LinearSystem;
use crate::solver::Settings;

const KIND: &str = "adaptive_lqr";

/// Robust adaptive control along one simulated trajectory. The learner never sees A and B.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::problem) struct AdaptiveTable {
    #[serde(rename = "A")]
    a: Datum,
    #[serde(rename = "B")]
    b: Datum,
    /// If given, A and B are those of a continuous plant, whose input is held for this long.
    sample_time: Option<f64>,
    /// The standard deviation of the noise on each state. By default 1.
    noise: Option<f64>,
    #[serde(rename = "Q")]
    q: Datum,
    #[serde(rename = "R")]
    r: Datum,
    /// The first gain, which must be stabilising. By default 0.
    gain: Option<Datum>,
    /// The length of the trajectory.
    steps: usize,
    /// That of the first epoch. By default 100.
    first_epoch: Option<usize>,
    /// The standard deviation of the noise on each input in the first epoch. By default that of the states.
    exploration: Option<f64>,
    /// The chance that a refit's radii hold. By default 0.95.
    confidence: Option<f64>,
    /// The seed of the whole run.
    #[serde(default)]
    seed: u64,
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

pub(in crate::problem) struct AdaptiveProblem {
    plan: Adaptive,
    system: LinearSystem,
    truth: Lqr,
}

impl AdaptiveTable {
    pub(in crate::problem) fn load(
        self,
        document: &Document,
        reading: &mut Reading,
    ) -> Result<AdaptiveProblem, InputError> {
        let mut keys = Keys { table: KIND, document, reading };
        let (plant, noise) = (keys.plant(&self.a, &self.b, self.sample_time)?, self.noise.unwrap_or(1.0));
        keys.forbid(&[("noise", !(noise > 0.0 && noise < 1e30))], "it must be positive and finite")?;
        let (sizes, refuse) = (plant.sizes(), |error| document.error(&[KIND], error));
        let weights = keys.weights(&self.q, &self.r, sizes)?;
        let truth = Lqr::new(plant.clone(), weights.clone()).map_err(refuse)?;
        let plan = Adaptive {
            weights,
            first: keys.first_controller(self.gain.as_ref(), &truth, sizes)?,
            structure: keys.structure(self.controller, self.length, self.bound, self.gamma, sizes)?,
            steps: self.steps,
            first_epoch: self.first_epoch.unwrap_or(FIRST_EPOCH),
            exploration: self.exploration.unwrap_or(noise),
            bootstrap: keys.bootstrap(self.confidence, self.seed)?,
        };
        plan.validate(sizes).map_err(refuse)?;
        Ok(AdaptiveProblem {
            system: LinearSystem { weight: Some(plan.weights.joined()), ..LinearSystem::new(plant, noise) },
            plan,
            truth,
        })
    }
}

impl AdaptiveProblem {
    fn report(&self, settings: &Settings) -> Result<Report, LqrError> {
        let Solution { objective: least, status, obstruction, .. } =
            self.truth.solve(&Settings { monitor: settings.monitor.clone(), ..Settings::default() })?;
        if !status.is_optimal() {
            return Ok(Report { warnings: obstruction.into_iter().collect(), ..Report::empty(KIND, status) });
        }
        let (run, variance) = (self.plan.run(&mut self.system.clone(), settings)?, self.system.noise.powi(2));
        let objective = run.epochs.last().map_or(0.0, |epoch| epoch.regret(variance * least));
        let mut report = Report {
            objective,
            solver: "robust-adaptive",
            iterations: run.epochs.len(),
            ..Report::empty(KIND, run.status)
        };
        let true_cost = |controller| self.truth.cost(controller).map_or(f64::NAN, |cost| variance * cost);
        let column = |entry: &dyn Fn(&Epoch) -> f64| Field::Numbers(run.epochs.iter().map(entry).collect());
        report.add_column("steps", column(&|epoch| epoch.steps as f64));
        report.add_column("regret", column(&|epoch| epoch.regret(variance * least)));
        report.add_column("exploration", column(&|epoch| epoch.exploration));
        report.add_column(
            "controller_cost",
            Field::Numbers(run.epochs.iter().map(|epoch| true_cost(&epoch.controller)).collect()),
        );
        report.add_column("error_A", column(&|epoch| epoch.radii.map_or(f64::INFINITY, |radii| radii.a)));
        report.add_column("error_B", column(&|epoch| epoch.radii.map_or(f64::INFINITY, |radii| radii.b)));
        report.add_column("cost_bound", column(&|epoch| variance * epoch.bound));
        report.add_numbers([("optimal_cost", variance * least), ("cost", true_cost(&run.controller))]);
        if run.epochs.iter().all(|epoch| epoch.bound.is_infinite()) {
            report.warnings.push("no controller was certified, so the first gain is still in use; give more `steps` or `exploration`".to_owned());
        }
        saved::add(run.controller, &mut report);
        Ok(report)
    }
}

impl Kind for AdaptiveProblem {
    fn name(&self) -> &'static str {
        KIND
    }

    fn solve(&self, settings: &Settings) -> Result<Report, Box<dyn Error>> {
        unless_stopped(KIND, self.report(settings))
    }

    fn program(&self) -> Result<Named, Box<dyn Error>> {
        Err("an adaptive run solves a program in each epoch; export one from a [robust_lqr] file".into())
    }
}
