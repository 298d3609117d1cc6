//! Drawing samples from an environment, under the keys of `[q_learning]`.

use faer::Mat;

use super::table::{Exploration, LearningTable};
use crate::format::InputError;
use crate::lqr::Controller;
use crate::mdp::Labels;
use crate::problem::keys::Keys;
use crate::problem::world::{EnvironmentKey, SAMPLE_LIMIT, Task, World};
use crate::sim::{self, AnyOf, Environment, Exploring, InTurn, Nearest, Policy, Transitions};

const HOLD_LIMIT: usize = 10_000;

impl World {
    /// The environment under the settings of a `[q_learning]` table.
    pub(super) fn new(
        key: &EnvironmentKey,
        table: &LearningTable,
        is_quadratic: bool,
        keys: &mut Keys<'_>,
    ) -> Result<Self, InputError> {
        let mut world = Self::of(key, [&table.q, &table.r], is_quadratic, keys)?;
        world.limit_episodes(table.episode_steps, keys)?;
        let is_finite = world.finite_states().is_some();
        keys.forbid(
            &[("region", table.region.is_some() && matches!(world.task, Task::External(_)))],
            "an external environment is sampled along its episodes",
        )?;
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

    pub(super) fn sample(
        &self,
        table: &LearningTable,
        keys: &mut Keys<'_>,
    ) -> Result<Transitions, InputError> {
        let (samples, mut environment) = (table.samples.unwrap_or(self.samples), self.environment(self.hold));
        keys.forbid(
            &[("samples", !(1..=SAMPLE_LIMIT).contains(&samples))],
            &format!("it must lie between 1 and {SAMPLE_LIMIT}"),
        )?;
        let ((n, m), seed) = (environment.sizes(), table.seed.unwrap_or(0));
        let gain =
            if self.actions.is_empty() { keys.gain(table.gain.as_ref(), (n, m))? } else { Mat::zeros(m, n) };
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
            _ => (0..self.finite_states().unwrap_or(0)).collect(),
        };
        // An external environment cannot be put into a state.
        let mut log = match table
            .exploration
            .or(matches!(self.task, Task::External(_)).then_some(Exploration::Noise))
        {
            Some(_) => sim::trajectories(&mut environment, &mut policy, samples, seed),
            None if self.region.is_empty() => {
                sim::scattered(&mut environment, &mut policy, samples, seed, |number, _, state| {
                    state[0] = states[number % states.len()] as f64
                })
            }
            None if !self.actions.is_empty() => sim::scattered(
                &mut environment,
                &mut InTurn(self.actions.clone()),
                samples,
                seed,
                sim::evenly(&self.region),
            ),
            None => sim::scattered(&mut environment, &mut policy, samples, seed, sim::evenly(&self.region)),
        };
        if let Task::Mdp(mdp) = &self.task {
            let names = |labels: &Labels| {
                Some((0..labels.count()).map(|index| labels.name(index).into_owned()).collect())
            };
            (log.state_names, log.action_names) = (names(mdp.states()), names(mdp.actions()));
        }
        log.sense = self.sense();
        Ok(log)
    }
}
