//! Learning a gain over the quadratic basis, and the report on it.

use std::error::Error;

use faer::Mat;

use super::discrete::require_actions;
use super::method::MethodKey;
use super::representation::name_of;
use super::table::{LearningTable, Source};
use super::{KIND, NO_PROGRAM, figures};
use crate::format::InputError;
use crate::format::Named;
use crate::learn::{Actions, Quadratic, QuadraticSolution};
use crate::linalg::form;
use crate::lqr::Controller;
use crate::problem::keys::Keys;
use crate::problem::{Field, Figure, Kind, Report};
use crate::program::{Sense, Status};
use crate::sim::{Nearest, Outcome, Policy, stream};
use crate::solver::Settings;

/// A single input counts as discrete if it takes at most this many values, each this often on average.
const FEW_VALUES: usize = 8;
const REPEATS: usize = 10;

pub(super) struct QuadraticProblem {
    source: Source,
    /// Each discrete action, with the input that it stands for.
    actions: Vec<(f64, f64)>,
    names: Vec<String>,
    /// LSPI's first gain, if that is the method.
    start: Option<Mat<f64>>,
}

pub(super) fn load(
    table: &LearningTable,
    mut source: Source,
    keys: &mut Keys<'_>,
) -> Result<QuadraticProblem, InputError> {
    let (log, (own_values, own_weights)) =
        (&source.log, source.world.as_ref().map(|world| world.quadratic_recipe()).unwrap_or_default());
    let (n, m) = (log.x().ncols(), log.u().ncols());
    keys.forbid(
        &[("basis", log.state_names.is_some())],
        "the states are names, but a quadratic needs numbers",
    )?;
    let values = table.action_values.clone().or(Some(own_values).filter(|values| !values.is_empty()));
    let held = Actions::of(log).map_or_default(|actions| actions.inputs().to_vec());
    require_actions(table, &source, &held, keys)?;
    let is_discrete = values.is_some()
        || log.action_names.is_some()
        || m == 1 && (2..=FEW_VALUES.min(log.len() / REPEATS)).contains(&held.len());
    let names: Vec<String> =
        held.iter().filter(|_| is_discrete).map(|input| name_of(input, log.action_names.as_ref())).collect();
    let values = values.unwrap_or_else(|| {
        held.iter().filter(|_| log.action_names.is_none()).map(|input| input[0]).collect()
    });
    let straddles = values.iter().any(|&value| value < 0.0)
        && values.iter().any(|&value| value > 0.0)
        && values.iter().all(|value| value.is_finite());
    if is_discrete && !(m == 1 && values.len() == held.len() && straddles) {
        let cause = format!(
            "give the input that each of the {} actions stands for, in the order `{}`, with some below 0 and some above",
            names.len(),
            names[..names.len().min(FEW_VALUES)].join("`, `")
        );
        return Err(keys.error("action_values", cause));
    }
    let actions: Vec<(f64, f64)> =
        held.iter().map(|input| input[0]).zip(values).filter(|_| is_discrete).collect();

    let weights = table
        .q
        .as_ref()
        .zip(table.r.as_ref())
        .map(|(q, r)| keys.weights(q, r, (n, m)))
        .transpose()?
        .or(own_weights)
        .map(|weights| weights.joined());
    if is_discrete || weights.is_some() {
        source.log = log.map(n, m, |_, step| {
            let u = actions
                .iter()
                .find(|action| action.0 == step.u[0])
                .map_or(step.u.to_vec(), |action| vec![action.1]);
            let z = [step.x, &u].concat();
            let cost = weights.as_ref().map(|weights| form(weights, &z));
            (
                [step.x.to_vec(), u, step.next_x.to_vec()],
                Outcome { cost: cost.or(step.outcome.cost), ..step.outcome },
            )
        });
    }
    if weights.is_some() {
        source.log.sense = Sense::Minimize;
    }
    let is_explored = source.path.is_none() && !is_discrete;
    keys.forbid(
        &[("gain", table.gain.is_some() && table.method != MethodKey::Lspi && !is_explored)],
        "it is for `lspi`, or for exploring an environment with continuous inputs",
    )?;
    let start =
        (table.method == MethodKey::Lspi).then(|| keys.gain(table.gain.as_ref(), (n, m))).transpose()?;
    Ok(QuadraticProblem { source, actions, names, start })
}

impl QuadraticProblem {
    fn add_regulator(
        &self,
        k: Mat<f64>,
        p: Mat<f64>,
        settings: &Settings,
        report: &mut Report,
    ) -> Result<(), Box<dyn Error>> {
        let log = &self.source.log;
        let mut policy =
            Nearest { policy: Controller::Static(k.clone()).start()?, actions: self.actions.clone() };
        let sides: Vec<(f64, f64)> =
            log.x().col_iter().map(|axis| (axis.min().unwrap_or(0.0), axis.max().unwrap_or(0.0))).collect();
        let at = |x: &[f64]| {
            let mut input = vec![0.0; k.nrows()];
            policy.clone().act(x, &mut stream(0, 0), &mut input);
            let shown = self
                .actions
                .iter()
                .position(|action| action.0 == input[0])
                .map_or(input[0], |place| place as f64);
            [log.sense.sign() * form(&p, x), shown]
        };
        report.figures =
            figures::over_box(&sides, Some(self.names.clone()).filter(|names| !names.is_empty()), at);
        report.fields.extend([("gain", Field::Matrix(k.clone())), ("riccati", Field::Matrix(p))]);
        if !self.actions.is_empty() {
            report.fields.extend([
                ("actions", Field::names(self.names.clone())),
                ("action_values", Field::Numbers(self.actions.iter().map(|action| action.1).collect())),
            ]);
        }
        Ok(self
            .source
            .world
            .iter()
            .try_for_each(|world| world.evaluate_gain(&k, &mut policy, settings, report))?)
    }
}

impl Kind for QuadraticProblem {
    fn name(&self) -> &'static str {
        KIND
    }

    fn solve(&self, settings: &Settings) -> Result<Report, Box<dyn Error>> {
        let problem = Quadratic::new(&self.source.log, self.source.discount)?;
        let found = self
            .start
            .as_ref()
            .map_or_else(|| problem.solve(settings), |gain| problem.lspi(gain, settings))?;
        let QuadraticSolution {
            status,
            objective,
            regulator,
            bellman_error,
            curve,
            certificate,
            solver,
            iterations,
        } = found;
        let mut report = Report {
            objective: self.source.log.sense.sign() * objective,
            certificate,
            solver,
            iterations,
            unit: objective.abs().min(1.0),
            ..Report::empty(KIND, status)
        };
        report.warnings.extend(match report.status {
            Status::Diverged => Some("a gain does not stabilise the data's plant; give a stabilising `gain`, a lower `discount` or more samples, or use `convex`, which needs no start".to_owned()),
            Status::Unbounded | Status::Infeasible => Some("no quadratic fits: the plant cannot be stabilised, its cost is no convex quadratic, or the samples are too few for their noise".to_owned()),
            _ => None,
        });
        if self.source.path.is_some() && self.source.log.steps().any(|step| step.outcome.terminated) {
            report.warnings.push(
                "a quadratic cannot be 0 where runs end, so terminations count as plain steps".to_owned(),
            );
        }
        if let Some((k, p)) = regulator.filter(|(k, _)| k.is_all_finite()) {
            self.add_regulator(k, p, settings, &mut report)?;
        }
        report.add_numbers([("bellman_error", bellman_error), ("coverage", 1.0)]);
        report.figures.extend(
            (!curve.is_empty()).then(|| Figure::curve("step", "mean value", (1..).map(f64::from).zip(curve))),
        );
        Ok(report)
    }

    fn recorded(&self, report: &Report) -> Vec<(&'static str, Field)> {
        report.copied(&["gain", "riccati"])
    }

    fn program(&self) -> Result<Named, Box<dyn Error>> {
        if self.start.is_some() {
            return Err(NO_PROGRAM.into());
        }
        let mut model = Quadratic::new(&self.source.log, self.source.discount)?.program().model;
        if self.source.log.sense == Sense::Maximize {
            model.negate_objective();
        }
        Ok(Named::of_model(&model)?)
    }
}
