//! Running one trial. Every method that learns from a log of a linear plant sees the same log under one seed.

use std::error::Error;
use std::panic::{AssertUnwindSafe, catch_unwind};

use faer::Mat;
use serde_json::{Map, Value};

use super::{Experiment, Record, Row, Trial};
use crate::learn::Quadratic;
use crate::linalg::relative;
use crate::linalg::small::spectral_norm;
use crate::lqr::{Adaptive, Bootstrap, Controller, Fit, Lqr, Radii, RobustLqr, Structure, Weights};
use crate::problem::{Problem, Report};
use crate::program::Status;
use crate::progress::Stop;
use crate::search::{LinearPolicy, Search};
use crate::sim::{Exploring, Idle, LinearSystem, TimeLimit, Transitions, trajectories};
use crate::solver::Settings;

/// What a method has after some samples, or why it has nothing.
type Learned<T> = Result<T, Box<dyn Error>>;

pub(super) enum Learner {
    Nominal,
    /// Without a bootstrap, it is told the true errors.
    Robust {
        structure: Structure,
        bootstrap: Option<Bootstrap>,
    },
    Adaptive(Adaptive),
    /// With a gain to start from, LSPI.
    Quadratic {
        discount: f64,
        start: Option<Mat<f64>>,
    },
    /// A `[q_learning]` table, whose samples are each charged as `hold` steps.
    Q {
        table: Map<String, Value>,
        hold: usize,
    },
    Search(Search),
}

impl Learner {
    pub fn is_semidefinite(&self) -> bool {
        matches!(
            self,
            Self::Nominal | Self::Robust { .. } | Self::Adaptive(_) | Self::Quadratic { start: None, .. }
        )
    }
}

/// A linear plant, with its optimum.
pub(super) struct Truth {
    system: LinearSystem,
    weights: Weights,
    pub lqr: Lqr,
    optimum: f64,
    pub exploration: f64,
}

impl Truth {
    pub fn new(system: &LinearSystem, weights: &Weights, exploration: f64) -> Learned<Self> {
        let lqr = Lqr::new(system.plant.clone(), weights.clone())?;
        let solution = lqr.solve(&Settings::default())?;
        if !(solution.status.is_optimal() && solution.objective > 0.0) {
            return Err(
                "costs are relative to the optimal regulator's, which must exist and be positive".into()
            );
        }
        Ok(Self {
            system: system.clone(),
            weights: weights.clone(),
            lqr,
            optimum: solution.objective,
            exploration,
        })
    }

    pub fn relative_cost(&self, controller: &Controller) -> f64 {
        self.lqr
            .cost(controller)
            .map_or(f64::INFINITY, |cost| relative(cost - self.optimum, self.optimum).max(0.0))
    }

    fn design(
        &self,
        learner: &Learner,
        log: &Transitions,
        seed: u64,
        settings: &Settings,
    ) -> Learned<Controller> {
        let without = |status: Status| format!("no controller: {status}");
        if let Learner::Quadratic { discount, start } = learner {
            let problem = Quadratic::new(log, *discount)?;
            let found = start
                .as_ref()
                .map_or_else(|| problem.solve(settings), |gain| problem.lspi(gain, settings))?;
            return Ok(Controller::Static(
                found.regulator.filter(|_| found.status.is_success()).ok_or_else(|| without(found.status))?.0,
            ));
        }
        let fit = Fit::new(log)?;
        let Learner::Robust { structure, bootstrap } = *learner else {
            let solution = Lqr::new(fit.plant().clone(), self.weights.clone())?.solve(settings)?;
            return Ok(solution.controller().ok_or_else(|| without(solution.status))?);
        };
        let (fitted, plant) = (fit.plant(), &self.system.plant);
        let radii = match bootstrap {
            Some(bootstrap) => fit.radii_if_clean(Bootstrap { seed: !seed, ..bootstrap }, settings)?,
            None => Radii {
                a: spectral_norm((fitted.a() - plant.a()).as_ref()),
                b: spectral_norm((fitted.b() - plant.b()).as_ref()),
            },
        };
        let synthesis =
            RobustLqr::new(fitted.clone(), self.weights.clone(), radii)?.solve(structure, settings)?;
        Ok(synthesis.design.ok_or_else(|| without(synthesis.status))?.controller)
    }
}

impl Experiment {
    /// Runs one trial. A method that fails gives rows that say why; only a stop gives no record.
    pub fn run(&self, trial: &Trial, settings: &Settings) -> Result<Record, Stop> {
        let attempt = || {
            self.rows(
                self.methods.get(&trial.method).ok_or("the experiment has no such method")?,
                trial.seed,
                settings,
            )
        };
        let rows = catch_unwind(AssertUnwindSafe(attempt))
            .unwrap_or(Err("an internal error; please report it".into()));
        settings.monitor.stopped().map_or(Ok(()), Err)?;
        Ok(Record {
            trial: trial.clone(),
            rows: rows.unwrap_or_else(|error| vec![self.row(Err(error)); self.budgets.len()]),
        })
    }

    fn row(&self, cost: Learned<f64>) -> Row {
        let worst = self.arena.sense().sign() * f64::INFINITY;
        let (cost, status) = match cost {
            Ok(cost) if cost.is_finite() => (cost, "ok".to_owned()),
            Ok(_) => {
                (worst, if self.truth.is_some() { "not stabilising" } else { "no finite cost" }.to_owned())
            }
            Err(error) => (worst, error.to_string()),
        };
        Row { cost, regret: None, status }
    }

    fn rows(&self, learner: &Learner, seed: u64, settings: &Settings) -> Learned<Vec<Row>> {
        let budgets = self.budgets.iter().copied();
        Ok(match (learner, &self.truth) {
            (Learner::Search(search), _) => {
                let found = self.arena.search(
                    &Search { seed, checkpoints: self.budgets.clone(), ..search.clone() },
                    &settings.monitor,
                )?;
                let cost = |place: usize| {
                    self.score(found.checkpoints.get(place).ok_or("an episode blew up")?, settings)
                };
                (0..self.budgets.len()).map(|place| self.row(cost(place))).collect()
            }
            (Learner::Q { table, hold }, _) => {
                let cost = |budget: usize| {
                    let report = Problem::load(&self.as_problem(table, budget / hold, seed))
                        .and_then(|problem| problem.solve(settings))
                        .map_err(|error| error.cause)?;
                    if report.status.is_success() {
                        Ok(self.arena.payoff(&report))
                    } else {
                        Err(format!("no policy: {}", report.status).into())
                    }
                };
                budgets.map(|budget| self.row(cost(budget))).collect()
            }
            (Learner::Adaptive(plan), Some(truth)) => {
                let run = Adaptive { bootstrap: Bootstrap { seed, ..plan.bootstrap }, ..plan.clone() }
                    .run(&mut truth.system.clone(), settings)?;
                let row = |budget: usize| {
                    let paid = run
                        .log
                        .outcomes()
                        .get(..budget)
                        .map(|steps| steps.iter().filter_map(|step| step.cost).sum::<f64>());
                    let controller = run
                        .epochs
                        .iter()
                        .find(|epoch| epoch.steps > budget)
                        .map_or(&run.controller, |epoch| &epoch.controller);
                    match paid.filter(|paid| paid.is_finite()) {
                        Some(paid) => Row {
                            regret: Some(paid - budget as f64 * truth.system.noise.powi(2) * truth.optimum),
                            ..self.row(Ok(truth.relative_cost(controller)))
                        },
                        None => self.row(Err("the state ran away".into())),
                    }
                };
                budgets.map(row).collect()
            }
            (_, Some(truth)) => {
                let (mut system, mut policy) = (
                    TimeLimit::new(truth.system.clone(), self.arena.episode_steps()),
                    Exploring::new(Idle, truth.exploration),
                );
                let whole =
                    trajectories(&mut system, &mut policy, self.budgets[self.budgets.len() - 1], seed);
                let cost = |budget: usize| {
                    truth
                        .design(learner, &whole.first(budget), seed, settings)
                        .map(|controller| truth.relative_cost(&controller))
                };
                budgets.map(|budget| self.row(cost(budget))).collect()
            }
            (_, None) => return Err("the method needs a linear plant".into()),
        })
    }

    fn score(&self, policy: &LinearPolicy, settings: &Settings) -> Learned<f64> {
        match &self.truth {
            Some(truth) => Ok(truth.relative_cost(&Controller::Static(policy.gain.clone()))),
            None => self.arena.describe(policy, settings, &mut Report::empty("trial", Status::Finished)),
        }
    }
}
