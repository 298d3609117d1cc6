//! Drawing samples from an environment.

use faer::Mat;

use super::table::{Exploration, LearningTable};
use super::world::{SAMPLE_LIMIT, Task, World};
use crate::format::InputError;
use crate::lqr::Controller;
use crate::mdp::Labels;
use crate::problem::datum::Datum;
use crate::problem::keys::Keys;
use crate::sim::{self, AnyOf, Environment, Exploring, InTurn, Nearest, Policy, Transitions};

impl World {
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
        // An external environment cannot be put into a state.
        let mut log = match table
            .exploration
            .or(matches!(self.task, Task::External(_)).then_some(Exploration::Noise))
        {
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
            (log.state_names, log.action_names) = (names(mdp.states()), names(mdp.actions()));
        }
        log.sense = self.sense();
        Ok(log)
    }
}
