//! The `environment` key: drawing samples from an environment, and evaluating a policy in it.

use std::f64::consts::PI;
use std::path::PathBuf;
use std::sync::Arc;

use faer::Mat;
use schemars::JsonSchema;
use serde::Deserialize;

use super::add_numbers;
use super::table::{Exploration, LearningTable};
use crate::format::{InputError, transitions};
use crate::lqr::{Controller, Weights};
use crate::mdp::{Criterion, DynamicProgram, Endless, Labels, Mdp};
use crate::problem::Report;
use crate::problem::datum::Datum;
use crate::problem::keys::Keys;
use crate::program::Sense;
use crate::sim::{
    self, AnyOf, Baird, CartPole, Environment, Exploring, Held, InTurn, LinearSystem, MountainCar, Nearest,
    Pendulum, Policy, TimeLimit, Transitions,
};
use crate::solver::Settings;

const SAMPLE_LIMIT: usize = 50_000_000;
const HOLD_LIMIT: usize = 10_000;
/// The episodes over which a policy is evaluated.
const EPISODES: usize = 100;
/// How far each entry of the cart-pole's state ranges.
const CART_POLE_SCALE: [f64; 4] = [2.4, 2.0, 0.21, 2.0];

/// A built-in task, a finite MDP, or a linear plant.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(super) enum EnvironmentKey {
    #[serde(alias = "MountainCar-v0", alias = "MountainCar", alias = "mountaincar")]
    MountainCar,
    #[serde(alias = "CartPole-v1", alias = "CartPole", alias = "cartpole")]
    CartPole,
    #[serde(alias = "Pendulum-v1", alias = "Pendulum")]
    Pendulum,
    #[serde(alias = "Baird")]
    Baird,
    /// The `.csv` or `.npz` file of an MDP's transitions.
    Mdp(PathBuf),
    /// x⁺ = Ax + Bu + w, where each entry of w has the standard deviation `noise`, by default 0.
    Linear {
        #[serde(rename = "A")]
        a: Datum,
        #[serde(rename = "B")]
        b: Datum,
        noise: Option<f64>,
    },
}

impl EnvironmentKey {
    pub fn suits_a_quadratic(&self) -> bool {
        matches!(self, Self::CartPole | Self::Linear { .. })
    }
}

pub(super) enum Task {
    MountainCar,
    CartPole,
    Pendulum,
    Baird,
    Mdp(Arc<Mdp>),
    Linear(LinearSystem, Box<Weights>),
}

/// An environment, with the settings under which it is known to be learned well.
pub(super) struct World {
    pub task: Task,
    pub discount: f64,
    pub hold: usize,
    /// The discrete inputs; none if they are continuous.
    pub actions: Vec<f64>,
    /// The box of a continuous state.
    region: Vec<(f64, f64)>,
    time_limit: usize,
    samples: usize,
}

impl World {
    pub fn new(
        key: &EnvironmentKey,
        table: &LearningTable,
        is_quadratic: bool,
        keys: &mut Keys<'_>,
    ) -> Result<Self, InputError> {
        let base = |task, actions: &[f64], region: &[(f64, f64)]| Self {
            task,
            discount: 1.0,
            hold: 1,
            actions: actions.to_vec(),
            region: region.to_vec(),
            time_limit: 200,
            samples: if is_quadratic { 1000 } else { 30_000 },
        };
        // A quadratic holds only near the origin.
        let around = |reach: &[f64], share: f64| {
            reach
                .iter()
                .map(|reach| reach * if is_quadratic { share } else { 1.0 })
                .map(|reach| (-reach, reach))
                .collect::<Vec<_>>()
        };
        let mut world = match key {
            EnvironmentKey::MountainCar => {
                Self { hold: 10, ..base(Task::MountainCar, &[0.0, 1.0, 2.0], &[(-1.2, 0.5), (-0.07, 0.07)]) }
            }
            EnvironmentKey::CartPole => Self {
                discount: 0.99,
                time_limit: 500,
                ..base(Task::CartPole, &[0.0, 1.0], &around(&CART_POLE_SCALE, 0.25))
            },
            EnvironmentKey::Pendulum => Self {
                discount: 0.99,
                hold: if is_quadratic { 1 } else { 3 },
                ..base(Task::Pendulum, &[-2.0, 0.0, 2.0], &around(&[PI, 8.0], 0.05))
            },
            EnvironmentKey::Baird => Self { discount: 0.99, samples: 7, ..base(Task::Baird, &[0.0], &[]) },
            EnvironmentKey::Mdp(path) => {
                let mdp = transitions::read(&keys.reading.include(path), &mut keys.reading.warnings)?;
                let actions: Vec<f64> = (0..mdp.actions().count().min(crate::learn::ACTION_LIMIT + 1))
                    .map(|action| action as f64)
                    .collect();
                Self {
                    samples: (100 * mdp.costs().len()).clamp(30_000, SAMPLE_LIMIT),
                    ..base(Task::Mdp(Arc::new(mdp)), &actions, &[])
                }
            }
            EnvironmentKey::Linear { a, b, noise } => {
                let (plant, noise) = (keys.plant(a, b, None)?, noise.unwrap_or(0.0));
                let (Some(q), Some(r), true) =
                    (&table.q, &table.r, is_quadratic && (0.0..1e30).contains(&noise))
                else {
                    return Err(keys.error("environment", "a linear plant needs the basis \"quadratic\", `Q` and `R`, and a `noise` that is not negative"));
                };
                let (weights, region) = (
                    keys.weights(q, r, plant.sizes())?,
                    vec![(-3.0 * noise.max(1.0), 3.0 * noise.max(1.0)); plant.sizes().0],
                );
                let system = LinearSystem {
                    spread: 1.0,
                    weight: Some(weights.joined()),
                    ..LinearSystem::new(plant, noise)
                };
                Self { time_limit: 10, ..base(Task::Linear(system, Box::new(weights)), &[], &region) }
            }
        };
        let is_finite = world.region.is_empty();
        keys.forbid(
            &[("basis", is_finite && is_quadratic), ("region", is_finite && table.region.is_some())],
            "it needs an environment with continuous states",
        )?;
        (world.discount, world.hold) = (
            table.discount.unwrap_or(world.discount),
            table.hold.unwrap_or(if table.data.is_some() { 1 } else { world.hold }),
        );
        keys.forbid(
            &[("hold", !(1..=HOLD_LIMIT).contains(&world.hold))],
            &format!("it must lie between 1 and {HOLD_LIMIT}"),
        )?;
        keys.forbid(
            &[("hold", world.hold > 1 && (is_quadratic || is_finite))],
            "it needs continuous states, and a basis other than \"quadratic\"",
        )?;
        if let Some(region) = &table.region {
            let (low, high) = (region.low.spread(world.region.len()), region.high.spread(world.region.len()));
            let is_box = low.len() == world.region.len()
                && high.len() == low.len()
                && low.iter().zip(&high).all(|(low, high)| low < high && (high - low).is_finite());
            keys.forbid(
                &[("region", !is_box)],
                &format!(
                    "`low` and `high` need {} finite entries each, with `low` below `high`",
                    world.region.len()
                ),
            )?;
            world.region = low.into_iter().zip(high).collect();
        }
        Ok(world)
    }

    /// The environment, with each action held for so many steps.
    pub fn environment(&self, hold: usize) -> impl Environment + use<> {
        let inner: Box<dyn Environment> = match &self.task {
            Task::MountainCar => Box::new(MountainCar),
            Task::CartPole => Box::new(CartPole),
            Task::Pendulum => Box::new(Pendulum),
            Task::Baird => Box::new(Baird),
            Task::Mdp(mdp) => Box::new(Arc::clone(mdp)),
            Task::Linear(system, _) => Box::new(system.clone()),
        };
        TimeLimit::new(Held { inner, steps: hold, discount: self.discount }, self.time_limit)
    }

    /// The input that each action stands for under a quadratic basis, and the weights Q and R if its own cost is no quadratic.
    pub fn quadratic_recipe(&self) -> (Vec<f64>, Option<Weights>) {
        let q = Mat::from_fn(4, 4, |i, j| f64::from(i == j) * CART_POLE_SCALE[i].powi(-2));
        match self.task {
            Task::CartPole => (vec![-1.0, 1.0], Weights::new(q, faer::mat![[0.1]]).ok()),
            Task::MountainCar => (vec![-1.0, 0.0, 1.0], None),
            _ => (self.actions.clone(), None),
        }
    }

    /// Refuses a log whose states and inputs are not this environment's.
    pub fn require_match(&self, log: &Transitions) -> Result<(), String> {
        let (own, found) = (self.environment(1).sizes(), (log.x().ncols(), log.u().ncols()));
        let has_names = log.state_names.is_some() || log.action_names.is_some();
        let is_named = matches!(&self.task, Task::Mdp(mdp) if [mdp.states(), mdp.actions()].iter().any(|labels| matches!(labels, Labels::Named(_))));
        match (own == found, has_names || is_named) {
            (true, false) => Ok(()),
            (true, true) => {
                Err("beside `data`, it needs states and actions that are numbered from 0".to_owned())
            }
            (false, _) => Err(format!(
                "it has {} states and {} inputs, but the data have {} and {}",
                own.0, own.1, found.0, found.1
            )),
        }
    }

    pub fn sample(&self, table: &LearningTable, keys: &mut Keys<'_>) -> Result<Transitions, InputError> {
        let (samples, mut environment) = (table.samples.unwrap_or(self.samples), self.environment(self.hold));
        keys.forbid(
            &[("samples", !(1..=SAMPLE_LIMIT).contains(&samples))],
            &format!("it must lie between 1 and {SAMPLE_LIMIT}"),
        )?;
        let (n, m) = environment.sizes();
        let gain = if self.actions.is_empty() {
            keys.matrix("gain", table.gain.as_ref().unwrap_or(&Datum::Number(0.0)), (m, n))?
        } else {
            Mat::zeros(m, n)
        };
        let feedback = Controller::Static(gain).start().map_err(|error| keys.error("gain", error))?;
        let mut policy: Box<dyn Policy> =
            match (table.exploration == Some(Exploration::Sinusoids), self.actions.len()) {
                (false, 0) => Box::new(Exploring::new(feedback, 1.0)),
                (true, 0) => Box::new(Exploring::by_sinusoids(feedback, 1.0)),
                (false, _) => Box::new(AnyOf(self.actions.clone())),
                (true, count) => {
                    let level = |k: usize| 1.5 * ((2 * k + 1) as f64 / count as f64 - 1.0);
                    Box::new(Nearest {
                        policy: Exploring::by_sinusoids(feedback, 1.0),
                        actions: self.actions.iter().copied().zip((0..count).map(level)).collect(),
                    })
                }
            };
        let states: Vec<usize> = match &self.task {
            Task::Mdp(mdp) => {
                (0..mdp.states().count()).filter(|&state| !mdp.pairs(state).is_empty()).collect()
            }
            _ => (0..7).collect(),
        };
        let mut log = match table.exploration {
            Some(_) => sim::trajectories(&mut environment, &mut policy, samples, table.seed),
            None if self.region.is_empty() => {
                sim::scattered(&mut environment, &mut policy, samples, table.seed, |number, _, state| {
                    state[0] = states[number % states.len()] as f64
                })
            }
            None if !self.actions.is_empty() => sim::scattered(
                &mut environment,
                &mut InTurn(self.actions.clone()),
                samples,
                table.seed,
                sim::evenly(&self.region),
            ),
            None => {
                sim::scattered(&mut environment, &mut policy, samples, table.seed, sim::evenly(&self.region))
            }
        };
        if let Task::Mdp(mdp) = &self.task {
            let names = |labels: &Labels| {
                Some((0..labels.count()).map(|index| labels.name(index).into_owned()).collect())
            };
            (log.state_names, log.action_names, log.sense) =
                (names(mdp.states()), names(mdp.actions()), mdp.sense());
        }
        Ok(log)
    }

    fn episodes(&self, policy: &mut impl Policy) -> Transitions {
        let Task::MountainCar = self.task else {
            return sim::rollouts(&mut self.environment(1), policy, EPISODES, self.time_limit, u64::MAX);
        };
        // Its start has one random entry, and even spacing takes the luck out of the mean.
        let mut log = Transitions::new(2, 1);
        for share in (0..EPISODES).map(|episode| (episode as f64 + 0.5) / EPISODES as f64) {
            sim::go_on(
                &mut MountainCar,
                policy,
                &mut [-0.6 + 0.2 * share, 0.0],
                self.time_limit,
                &mut sim::stream(0, 0),
                &mut log,
            );
        }
        log
    }

    /// Adds what a policy pays when it decides at every step: exactly in an MDP, and otherwise over some episodes.
    pub fn evaluate(&self, policy: &mut impl Policy, settings: &Settings, report: &mut Report) {
        let Task::Mdp(mdp) = &self.task else {
            let log = self.episodes(policy);
            let cost: f64 = log.steps().map(|step| step.cost()).sum();
            return add_numbers(
                report,
                [
                    ("policy_cost", cost / EPISODES as f64),
                    ("policy_steps", log.len() as f64 / EPISODES as f64),
                ],
            );
        };
        let mut decide = |state: usize| {
            let mut action = [0.0];
            policy.act(&[state as f64], &mut sim::stream(0, 0), &mut action);
            mdp.pair(state, action[0] as usize).or(mdp.pairs(state).next())
        };
        let probabilities =
            mdp.probabilities(&(0..mdp.states().count()).map(&mut decide).collect::<Vec<_>>());
        let criterion = if self.discount < 1.0 {
            Criterion::Discounted(self.discount)
        } else {
            Criterion::Total(Endless::Summed)
        };
        let (program, settings) = (
            DynamicProgram::new(mdp, criterion),
            &Settings { monitor: settings.monitor.clone(), ..Settings::default() },
        );
        let [own, best] = [
            program.clone().and_then(|program| program.evaluate(&probabilities, settings)),
            program.and_then(|program| program.solve(settings)),
        ]
        .map(|solution| {
            solution
                .ok()
                .filter(|solution| solution.status.is_optimal())
                .map_or(f64::NAN, |solution| solution.objective)
        });
        add_numbers(
            report,
            if mdp.sense() == Sense::Minimize {
                [("policy_cost", own), ("optimal_cost", best)]
            } else {
                [("policy_reward", own), ("optimal_reward", best)]
            },
        );
    }
}
