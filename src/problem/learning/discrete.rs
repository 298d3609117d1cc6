//! Learning with discrete actions, and the report on it.

use std::error::Error;

use faer::Mat;

use super::method::MethodKey;
use super::representation::{Representation, name_of};
use super::table::{LearningTable, Source};
use super::{KIND, NO_PROGRAM, figures};
use crate::format::InputError;
use crate::format::Named;
use crate::learn::{
    Actions, Architecture, Convex, LearnError, Learned, Plan, QFunction, QLearning, Temporal,
};
use crate::mdp::Labels;
use crate::problem::keys::Keys;
use crate::problem::world::Task;
use crate::problem::{Field, Kind, Report};
use crate::program::{Sense, Status};
use crate::solver::Settings;

/// The share of random actions under SARSA in an environment.
const RANDOMNESS: f64 = 0.1;

pub(super) struct DiscreteProblem {
    pub source: Source,
    pub representation: Representation,
    /// The basis of the rows and of Q, if it is not that of J.
    pub tests: Option<Representation>,
    architecture: Architecture,
    pub method: MethodKey,
    pub convex: Convex,
    plan: Plan,
    temporal: Temporal,
    ridge: f64,
    seed: u64,
}

/// Refuses data that lack one of the actions that the table or the environment names.
pub(super) fn require_actions(
    table: &LearningTable,
    source: &Source,
    held: &[Vec<f64>],
    keys: &Keys<'_>,
) -> Result<(), InputError> {
    let held =
        Labels::Named(held.iter().map(|input| name_of(input, source.log.action_names.as_ref())).collect());
    let own = source
        .world
        .iter()
        .filter(|world| !matches!(world.task, Task::Mdp(_)))
        .flat_map(|world| &world.actions)
        .map(|action| ("environment", action.to_string()));
    let (mut wanted, find) =
        (table.actions.iter().flatten().map(|name| ("actions", name.to_string())).chain(own), held.finder());
    wanted.find(|(_, name)| find(name).is_none()).map_or(Ok(()), |(key, name)| {
        Err(keys
            .error(key, format!("the data never hold the action `{name}`, so nothing can be learned of it")))
    })
}

pub(super) fn load(
    table: &LearningTable,
    mut source: Source,
    keys: &mut Keys<'_>,
) -> Result<DiscreteProblem, InputError> {
    let (representation, sign) = (Representation::new(table, &mut source, keys)?, source.log.sense.sign());
    let actions = if table.method.ignores_actions() {
        Actions::ignored()
    } else {
        Actions::of(&source.log).map_err(|error| keys.error("basis", error))?
    };
    if !table.method.ignores_actions() {
        require_actions(table, &source, actions.inputs(), keys)?;
    }
    let architecture = Architecture::per_action(representation.basis(), actions);
    let weights = table.weights.as_ref().map(|given| representation.mu(given, keys)).transpose()?;
    let size = if table.method == MethodKey::ConvexIterative {
        representation.basis().size()
    } else {
        architecture.size()
    };
    let initial = table
        .initial
        .as_ref()
        .map(|list| list.vector(size, keys.reading, &|cause| keys.document.error(&[KIND, "initial"], cause)))
        .transpose()?;
    Ok(DiscreteProblem {
        convex: Convex {
            rows: table.rows.map(Into::into),
            kappa: table.kappa.unwrap_or(0.0),
            weights,
            cap: table.cap.map(|cap| sign * cap),
        },
        plan: Plan {
            steps: table.steps,
            step_size: table.step_size,
            batch: table.batch,
            averaging: table.averaging,
            initial: initial.map(|weights| weights.into_iter().map(|weight| sign * weight).collect()),
        },
        temporal: table.temporal(),
        ridge: table.ridge.unwrap_or(0.0),
        method: table.method,
        seed: table.seed.unwrap_or(0),
        tests: representation
            .tests(&source.log)
            .filter(|_| matches!(table.method, MethodKey::Convex | MethodKey::ConvexIterative)),
        source,
        representation,
        architecture,
    })
}

impl DiscreteProblem {
    fn learning(&self) -> Result<QLearning<'_>, LearnError> {
        let problem = QLearning::new(&self.source.log, self.architecture.clone(), self.source.discount)?;
        self.tests.iter().map(Representation::basis).try_fold(problem, QLearning::with_tests)
    }

    fn learn(&self, settings: &Settings) -> Result<Learned, LearnError> {
        let (problem, plan) = (self.learning()?, &self.plan);
        match (self.method, self.source.world.as_ref().filter(|_| self.source.path.is_none())) {
            (MethodKey::Convex, _) => problem.convex(&self.convex, settings),
            (MethodKey::ConvexIterative, _) => problem.convex_iterative(&self.convex, plan, settings),
            (MethodKey::Dqn, _) => problem.dqn(plan, settings),
            (MethodKey::Lspi, _) => problem.lspi(plan, settings),
            (MethodKey::Lstd, _) => problem.lstd(self.temporal.lambda, self.ridge, settings),
            (MethodKey::Sarsa, Some(world)) => problem.sarsa(
                &mut world.environment(world.hold),
                self.temporal,
                RANDOMNESS,
                self.seed,
                plan,
                settings,
            ),
            _ => problem.temporal_difference(self.temporal, plan, settings),
        }
    }

    /// From costs to the data's own sense.
    pub fn signed(&self, cost: f64) -> f64 {
        self.source.log.sense.sign() * cost
    }

    pub fn action_names(&self) -> Vec<String> {
        self.architecture
            .actions()
            .inputs()
            .iter()
            .map(|input| name_of(input, self.source.log.action_names.as_ref()))
            .collect()
    }

    /// J where the method has one, and else min Q.
    pub fn value(&self, learned: &Learned, q: &QFunction, point: &[f64]) -> f64 {
        let mut value = 0.0;
        match learned.value.is_empty() {
            true => value = q.greedy(point).map_or(f64::INFINITY, |(_, least)| least),
            false => self
                .representation
                .basis()
                .evaluate(point, &mut |k, feature| value += feature * learned.value[k]),
        }
        self.signed(value)
    }

    /// Adds all that it takes to run the policy later.
    fn add_policy(&self, learned: &Learned, q: &QFunction, report: &mut Report) {
        let (actions, has_policy) = (self.action_names(), !self.method.ignores_actions());
        let signed = |costs: &[f64]| Field::Numbers(costs.iter().map(|&cost| self.signed(cost)).collect());
        if let Representation::Finite { table, names, .. } = &self.representation {
            report.add_column("states", Field::Names(names.clone()));
            report.add_column(
                "value",
                Field::Numbers(table.points().map(|point| self.value(learned, q, point)).collect()),
            );
            if has_policy {
                let chosen =
                    table.points().map(|point| q.greedy(point).map(|(action, _)| action as u32)).collect();
                report.add_column("policy", Field::Choices { names: Labels::Named(actions.clone()), chosen });
                report.add_column(
                    "q",
                    Field::List(table.points().map(|point| signed(&q.q_values(point))).collect()),
                );
            }
        }
        report.fields.extend(has_policy.then(|| ("actions", Field::names(actions.clone()))));
        let weights = Some(if has_policy { &learned.value[..] } else { q.weights() })
            .filter(|weights| !weights.is_empty());
        let is_tabular = matches!(self.representation, Representation::Finite { is_tabular: true, .. });
        report.fields.extend(weights.filter(|_| !is_tabular).map(|weights| ("weights", signed(weights))));
        match self.tests.as_ref().unwrap_or(&self.representation) {
            Representation::Finite { is_tabular: true, .. } => return,
            Representation::Geometric(geometric) => report.fields.push(("basis", geometric.saved())),
            _ => {}
        }
        let width = q.weights().len() / actions.len();
        report.fields.extend(has_policy.then(|| {
            (
                "q_weights",
                Field::Matrix(Mat::from_fn(width, actions.len(), |k, action| {
                    self.signed(q.weights()[action * width + k])
                })),
            )
        }));
    }
}

impl Kind for DiscreteProblem {
    fn name(&self) -> &'static str {
        KIND
    }

    fn solve(&self, settings: &Settings) -> Result<Report, Box<dyn Error>> {
        let learned = self.learn(settings)?;
        let Learned { objective, solver, iterations, certificate, .. } = learned;
        let mut report = Report {
            objective: self.signed(objective),
            solver,
            iterations,
            certificate,
            warnings: self.diagnoses(&learned),
            ..Report::empty(KIND, learned.status.clone())
        };
        report.unit =
            Some(objective.abs()).filter(|size| size.is_normal() && *size > 1e-6).unwrap_or(1.0).min(1.0);
        if let Some(q) = learned.q.as_ref().filter(|_| {
            learned.status != Status::Unbounded || learned.value.iter().any(|value| value.is_finite())
        }) {
            self.add_policy(&learned, q, &mut report);
            let is_runnable = !self.method.ignores_actions() && learned.status != Status::Diverged;
            self.source
                .world
                .iter()
                .filter(|_| is_runnable)
                .for_each(|world| world.evaluate(&mut q.clone(), settings, &mut report));
        }
        report.add_numbers([("bellman_error", learned.bellman_error), ("coverage", learned.coverage.share)]);
        report.fields.extend(
            (self.source.log.sense == Sense::Maximize).then(|| ("sense", Field::Text("maximize".to_owned()))),
        );
        report.figures = figures::of_discrete(self, &learned);
        Ok(report)
    }

    /// Only a table's values are sure to be unique.
    fn recorded(&self, report: &Report) -> Vec<(&'static str, Field)> {
        let is_unique = matches!(self.representation, Representation::Finite { is_tabular: true, .. })
            && self.convex.weights.is_none();
        report.copied(if is_unique { &["states", "value"] } else { &[] })
    }

    fn program(&self) -> Result<Named, Box<dyn Error>> {
        match self.method {
            MethodKey::Convex | MethodKey::ConvexIterative => {
                let mut program = self.learning()?.convex_program(&self.convex)?;
                if self.source.log.sense == Sense::Maximize {
                    program.model.negate_objective();
                }
                Ok(Named::of_model(&program.model)?)
            }
            _ => Err(NO_PROGRAM.into()),
        }
    }
}
