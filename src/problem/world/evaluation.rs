//! What a learned policy pays in its environment.

use faer::Mat;

use super::{Task, World};
use crate::lqr::{Controller, Lqr, LqrError};
use crate::mdp::{Criterion, DynamicProgram, Endless};
use crate::problem::Report;
use crate::program::Sense;
use crate::sim::{self, MountainCar, Policy, Transitions};
use crate::solver::Settings;

const EPISODES: usize = 100;

impl World {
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

    /// Adds what a policy with this gain pays, which on a linear plant is known exactly.
    pub fn evaluate_gain(
        &self,
        gain: &Mat<f64>,
        policy: &mut impl Policy,
        settings: &Settings,
        report: &mut Report,
    ) -> Result<(), LqrError> {
        if let Task::Linear(system, weights) = &self.task {
            let truth = Lqr::new(system.plant.clone(), (**weights).clone())?.with_discount(self.discount)?;
            report.add_numbers([
                ("policy_cost", truth.cost(&Controller::Static(gain.clone()))?),
                ("optimal_cost", truth.solve(&Settings::default())?.objective),
            ]);
        } else {
            self.evaluate(policy, settings, report);
        }
        Ok(())
    }

    /// Adds what a policy pays when it decides at every step: exactly in an MDP, and otherwise over some episodes.
    pub fn evaluate(&self, policy: &mut impl Policy, settings: &Settings, report: &mut Report) {
        let Task::Mdp(mdp) = &self.task else {
            let log = self.episodes(policy);
            let cost: f64 = log.steps().map(|step| step.cost()).sum();
            return report.add_numbers([
                (
                    if self.sense() == Sense::Minimize { "policy_cost" } else { "policy_reward" },
                    self.sense().sign() * cost / EPISODES as f64,
                ),
                ("policy_steps", log.len() as f64 / EPISODES as f64),
            ]);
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
        report.add_numbers(if mdp.sense() == Sense::Minimize {
            [("policy_cost", own), ("optimal_cost", best)]
        } else {
            [("policy_reward", own), ("optimal_reward", best)]
        });
    }
}
