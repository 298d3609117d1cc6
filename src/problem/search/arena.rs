//! An environment as policy search and experiments see it: episodes of one length, and a score for any policy.

use std::error::Error;

use crate::format::InputError;
use crate::lqr::Weights;
use crate::mdp::Labels;
use crate::problem::datum::Datum;
use crate::problem::keys::Keys;
use crate::problem::world::{EnvironmentKey, Task, World};
use crate::problem::{Field, Report};
use crate::program::Sense;
use crate::progress::Monitor;
use crate::search::{Actuation, Found, LinearPolicy, Search, SearchError};
use crate::sim::{Environment, LinearSystem, Lookup, OneHot, Policy};
use crate::solver::Settings;

pub(crate) struct Arena(World);

impl Arena {
    /// The three data are Q, R and the initial state.
    pub fn new(
        key: &EnvironmentKey,
        [q, r, start]: [&Option<Datum>; 3],
        steps: Option<usize>,
        discount: Option<f64>,
        keys: &mut Keys<'_>,
    ) -> Result<Self, InputError> {
        let is_linear = matches!(key, EnvironmentKey::Linear { .. });
        keys.forbid(
            &[("Q", q.is_some()), ("R", r.is_some()), ("initial_state", start.is_some())]
                .map(|(key, is_given)| (key, is_given && !is_linear)),
            "it is for a linear plant",
        )?;
        let mut world = World::of(key, [q, r], is_linear, keys)?;
        let is_sound = |discount: f64| (0.0..=1.0).contains(&discount) && matches!(world.task, Task::Mdp(_));
        keys.forbid(
            &[("discount", !discount.is_none_or(is_sound))],
            "it lies between 0 and 1, and is for an MDP",
        )?;
        world.discount = discount.unwrap_or(world.discount);
        world.limit_episodes(steps, keys)?;
        match (&mut world.task, start) {
            (Task::Linear(system, _), Some(start)) => {
                (system.start, system.spread) = (keys.vector("initial_state", start, system.sizes().0)?, 0.0)
            }
            // Only Q-learning needs the torque in steps.
            (Task::Pendulum, _) => world.actions.clear(),
            _ => {}
        }
        Ok(Self(world))
    }

    pub fn linear(&self) -> Option<(&LinearSystem, &Weights)> {
        if let Task::Linear(system, weights) = &self.0.task { Some((system, weights)) } else { None }
    }

    pub fn episode_steps(&self) -> usize {
        self.0.time_limit
    }

    /// The steps for which Q-learning holds an action, unless it is told.
    pub fn usual_hold(&self) -> usize {
        self.0.hold
    }

    pub fn is_finite(&self) -> bool {
        self.0.finite_states().is_some()
    }

    /// Whether it pays costs or rewards.
    pub fn sense(&self) -> Sense {
        self.0.sense()
    }

    /// That of a policy's gain. A finite state is seen as a vector with a single 1.
    pub fn shape(&self) -> (usize, usize) {
        let (states, inputs) = self.0.environment(1).sizes();
        (
            if self.0.actions.is_empty() { inputs } else { self.0.actions.len() },
            self.0.finite_states().unwrap_or(states),
        )
    }

    pub fn search(&self, search: &Search, monitor: &Monitor) -> Result<Found, SearchError> {
        let (world, steps) = (&self.0, self.0.time_limit);
        if let Some((system, _)) = self.linear() {
            return search.run_linear(system, steps, monitor);
        }
        let actuation = if world.actions.is_empty() {
            Actuation::Continuous
        } else {
            Actuation::Discrete(world.actions.len())
        };
        let threads = if matches!(&world.task, Task::External(external) if !external.is_parallel) {
            1
        } else {
            rayon::current_num_threads()
        };
        let copies = (0..threads.min(search.episodes())).map(|_| world.bare_environment());
        match world.finite_states() {
            Some(states) => search.run(
                &mut copies.map(|inner| OneHot::new(inner, states, world.actions.len())).collect::<Vec<_>>(),
                actuation,
                steps,
                monitor,
            ),
            None => search.run(&mut copies.collect::<Vec<_>>(), actuation, steps, monitor),
        }
    }

    /// Adds a policy and what it pays to a report, and gives that. It is infinite where it would be NaN.
    pub fn describe(
        &self,
        policy: &LinearPolicy,
        settings: &Settings,
        report: &mut Report,
    ) -> Result<f64, Box<dyn Error>> {
        let world = &self.0;
        let names = |count| Labels::Named((0..count).map(|number: usize| number.to_string()).collect());
        if let Some(count) = world.finite_states() {
            let mut table = self.table(policy, count);
            let (states, actions) = if let Task::Mdp(mdp) = &world.task {
                (mdp.states().clone(), mdp.actions().clone())
            } else {
                (names(count), names(world.actions.len()))
            };
            report.add_column("states", Field::Names(states));
            report.add_column(
                "policy",
                Field::Choices {
                    names: actions.clone(),
                    chosen: table.0.iter().copied().map(Some).collect(),
                },
            );
            report.fields.push(("actions", Field::Names(actions)));
            world.evaluate(&mut table, settings, report);
        } else {
            let origin = [("x", policy.centre.clone()), ("u", vec![0.0; policy.gain.nrows()])]
                .map(|(key, point)| (key, Field::Numbers(point)));
            report.fields.push(("gain", Field::Matrix(policy.gain.clone())));
            report.fields.extend(
                policy
                    .centre
                    .iter()
                    .any(|&entry| entry != 0.0)
                    .then(|| ("operating_point", Field::map(origin))),
            );
            report.fields.extend(
                (!world.actions.is_empty()).then(|| ("actions", Field::Names(names(world.actions.len())))),
            );
            world.evaluate_gain(&policy.gain, &mut policy.clone(), settings, report)?;
        }
        Ok(self.payoff(report))
    }

    /// The `policy_cost` or `policy_reward` of a report. Where there is none, it is the worst.
    pub fn payoff(&self, report: &Report) -> f64 {
        match report.field("policy_cost").or(report.field("policy_reward")) {
            Some(&Field::Number(payoff)) if !payoff.is_nan() => payoff,
            _ => self.sense().sign() * f64::INFINITY,
        }
    }

    fn table(&self, policy: &LinearPolicy, states: usize) -> Lookup {
        let (mut policy, seen) =
            (policy.clone(), OneHot::new(self.0.bare_environment(), states, self.0.actions.len()));
        let (mut point, mut rng) = (vec![0.0; states], crate::sim::stream(0, 0));
        let choose = |state: usize| {
            let mut action = [0.0];
            point[state] = 1.0;
            policy.act(&point, &mut rng, &mut action);
            point[state] = 0.0;
            seen.allowed(state, action[0]) as u32
        };
        Lookup((0..states).map(choose).collect())
    }
}
