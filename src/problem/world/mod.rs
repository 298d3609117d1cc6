//! The `environment` key, and the settings that go with each environment.

mod evaluation;

use std::f64::consts::PI;
use std::path::PathBuf;
use std::sync::Arc;

use faer::Mat;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::format::{InputError, transitions};
use crate::lqr::Weights;
use crate::mdp::{Labels, Mdp};
use crate::problem::External;
use crate::problem::datum::Datum;
use crate::problem::keys::Keys;
use crate::program::Sense;
use crate::sim::{
    Baird, CartPole, Environment, Held, LinearSystem, MountainCar, Pendulum, TimeLimit, Transitions,
};

pub(super) const SAMPLE_LIMIT: usize = 50_000_000;
const EPISODE_LIMIT: usize = 10_000_000;
/// How far each entry of the cart-pole's state ranges.
const CART_POLE_SCALE: [f64; 4] = [2.4, 2.0, 0.21, 2.0];

/// A built-in task, a finite MDP, or a linear plant.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(crate) enum EnvironmentKey {
    #[serde(alias = "MountainCar-v0", alias = "MountainCar", alias = "mountaincar")]
    MountainCar,
    #[serde(alias = "CartPole-v1", alias = "CartPole", alias = "cartpole")]
    CartPole,
    #[serde(alias = "Pendulum-v1", alias = "Pendulum")]
    Pendulum,
    #[serde(alias = "Baird")]
    Baird,
    /// The environment that a program hands over beside the file.
    External,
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

pub(crate) enum Task {
    MountainCar,
    CartPole,
    Pendulum,
    Baird,
    External(External),
    Mdp(Arc<Mdp>),
    Linear(LinearSystem, Box<Weights>),
}

/// An environment, with the settings under which it is known to be learned well.
pub(crate) struct World {
    pub task: Task,
    pub discount: f64,
    pub hold: usize,
    /// The discrete inputs; none if they are continuous.
    pub actions: Vec<f64>,
    /// The box of a continuous state.
    pub region: Vec<(f64, f64)>,
    pub time_limit: usize,
    pub samples: usize,
}

impl World {
    /// The environment with its usual settings. The two data are Q and R.
    pub fn of(
        key: &EnvironmentKey,
        [q, r]: [&Option<Datum>; 2],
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
        Ok(match key {
            EnvironmentKey::MountainCar => Self {
                hold: if is_quadratic { 1 } else { 10 },
                ..base(Task::MountainCar, &[0.0, 1.0, 2.0], &[(-1.2, 0.5), (-0.07, 0.07)])
            },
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
            EnvironmentKey::External => {
                let external = keys.reading.external.clone().ok_or_else(|| {
                    keys.error("environment", "only a program can hand over an external environment")
                })?;
                let actions: Vec<f64> =
                    (0..external.actions.unwrap_or(0)).map(|action| action as f64).collect();
                Self {
                    discount: 0.99,
                    time_limit: external.time_limit,
                    ..base(Task::External(external), &actions, &[])
                }
            }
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
                let (Some(q), Some(r), true) = (q, r, is_quadratic && (0.0..1e30).contains(&noise)) else {
                    return Err(keys.error("environment", "a linear plant needs `Q` and `R`, a `noise` that is not negative, and for Q-learning the basis \"quadratic\""));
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
        })
    }

    /// Whether it pays costs or rewards.
    pub fn sense(&self) -> Sense {
        match &self.task {
            Task::Mdp(mdp) => mdp.sense(),
            Task::External(_) => Sense::Maximize,
            _ => Sense::Minimize,
        }
    }

    /// The number of its states, if it is finite.
    pub fn finite_states(&self) -> Option<usize> {
        match &self.task {
            Task::Baird => Some(7),
            Task::Mdp(mdp) => Some(mdp.states().count()),
            Task::External(external) => external.states,
            _ => None,
        }
    }

    /// Takes the key `episode_steps`.
    pub fn limit_episodes(&mut self, steps: Option<usize>, keys: &Keys<'_>) -> Result<(), InputError> {
        self.time_limit = steps.unwrap_or(self.time_limit);
        keys.forbid(
            &[("episode_steps", !(1..=EPISODE_LIMIT).contains(&self.time_limit))],
            &format!("it must lie between 1 and {EPISODE_LIMIT}"),
        )
    }

    /// The environment, with each action held for so many steps.
    pub fn environment(&self, hold: usize) -> impl Environment + use<> {
        TimeLimit::new(
            Held { inner: self.bare_environment(), steps: hold, discount: self.discount },
            self.time_limit,
        )
    }

    /// The environment without a time limit.
    pub fn bare_environment(&self) -> Box<dyn Environment + Send> {
        match &self.task {
            Task::External(external) => (external.make)(),
            Task::MountainCar => Box::new(MountainCar),
            Task::CartPole => Box::new(CartPole),
            Task::Pendulum => Box::new(Pendulum::default()),
            Task::Baird => Box::new(Baird),
            Task::Mdp(mdp) => Box::new(Arc::clone(mdp)),
            Task::Linear(system, _) => Box::new(system.clone()),
        }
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
}
