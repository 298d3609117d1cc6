//! Robust adaptive control on a single trajectory (Dean, Mania, Matni, Recht and Tu): in epochs that double,
//! run the controller with noise on its input, refit, and switch to a new one whenever it is certified.

use super::{Bootstrap, Controller, Fit, LqrError, Radii, RobustLqr, Structure, Weights};
use crate::program::Status;
use crate::sim::{Environment, Exploring, Transitions, go_on, stream};
use crate::solver::Settings;

/// The most steps, and the most numbers in their log.
const STEP_LIMIT: usize = 10_000_000;
const LOG_LIMIT: usize = 200_000_000;
/// A state this large has diverged.
const RUNAWAY: f64 = 1e50;

/// The plan of an adaptive run.
///
/// ```
/// use bellcone::lqr::{Adaptive, Bound, Controller, Structure, Weights};
/// use bellcone::{faer::mat, sim::{LinearSystem, Plant}};
///
/// let plan = Adaptive {
///     weights: Weights::new(mat![[1.0]], mat![[1.0]])?,
///     first: Controller::Static(mat![[1.0]]),
///     structure: Structure::Static(Bound::Tight),
///     steps: 700,
///     first_epoch: 100,
///     exploration: 1.0,
///     bootstrap: Default::default(),
/// };
/// let mut system = LinearSystem::new(Plant::new(mat![[1.0]], mat![[1.0]])?, 1.0);
/// assert!(plan.run(&mut system, &Default::default())?.epochs[2].bound.is_finite());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Adaptive {
    /// The weights that controllers are designed for.
    pub weights: Weights,
    /// The first controller, which must stabilise the plant.
    pub first: Controller,
    /// The kind of the later ones.
    pub structure: Structure,
    /// The steps of the whole run.
    pub steps: usize,
    /// Those of the first epoch.
    pub first_epoch: usize,
    /// The standard deviation of the noise on the inputs then. Its square shrinks with the cube root of an epoch's length.
    pub exploration: f64,
    /// The confidence of each refit, and the seed of the whole run.
    pub bootstrap: Bootstrap,
}

/// A stretch under one controller.
#[derive(Clone, Debug)]
pub struct Epoch {
    /// The steps up to its end.
    pub steps: usize,
    /// What they have cost.
    pub cost: f64,
    /// The standard deviation of its noise on the inputs.
    pub exploration: f64,
    /// Its controller.
    pub controller: Controller,
    /// The radii of the fit at its end, if the data so far determine the plant.
    pub radii: Option<Radii>,
    /// The bound of the controller designed for them. If it is infinite, the old controller stays.
    pub bound: f64,
}

/// An adaptive run.
#[derive(Clone, Debug)]
pub struct AdaptiveRun {
    /// `Finished`; `Diverged` if the state ran away; `Unverified` if it was cut short.
    pub status: Status,
    /// The epochs.
    pub epochs: Vec<Epoch>,
    /// The controller to go on with.
    pub controller: Controller,
    /// The trajectory.
    pub log: Transitions,
}

impl Epoch {
    /// The cost so far, less that of as many steps at the optimal cost of a step.
    pub fn regret(&self, optimal_cost: f64) -> f64 {
        self.cost - self.steps as f64 * optimal_cost
    }
}

impl Adaptive {
    /// Refuses a plan that does not fit an environment of these sizes.
    pub(crate) fn validate(&self, (n, m): (usize, usize)) -> Result<(), LqrError> {
        self.weights.require_sizes((n, m))?;
        LqrError::require(
            self.first.sizes()? == (n, m),
            "the gain",
            "a row for each input, with a column for each state",
        )?;
        LqrError::require(self.steps > 0, "the number of steps", "at least 1")?;
        LqrError::require_at_most(
            "the number of steps",
            self.steps,
            STEP_LIMIT.min(LOG_LIMIT / (2 * n + m)),
        )?;
        LqrError::require(self.first_epoch > 0, "the first epoch", "at least 1 step long")?;
        LqrError::require(
            self.exploration > 0.0 && self.exploration.is_finite(),
            "the exploration",
            "positive and finite",
        )?;
        self.structure.validate((n, m)).and(self.bootstrap.validate())
    }

    /// Runs on an environment, which is reset once. Only its steps tell of the plant.
    pub fn run(
        &self,
        environment: &mut impl Environment,
        settings: &Settings,
    ) -> Result<AdaptiveRun, LqrError> {
        let (n, m) = environment.sizes();
        self.validate((n, m))?;
        let mut run = AdaptiveRun {
            status: Status::Finished,
            epochs: Vec::new(),
            controller: self.first.clone(),
            log: Transitions::new(n, m),
        };
        let (mut rng, mut state, mut length) =
            (stream(self.bootstrap.seed, u64::MAX), vec![0.0; n], self.first_epoch);
        environment.reset(&mut rng, &mut state);
        loop {
            let exploration = self.exploration * (self.first_epoch as f64 / length as f64).powf(1.0 / 6.0);
            let mut policy = Exploring::new(run.controller.clone().start()?, exploration);
            let has_ended = go_on(
                environment,
                &mut policy,
                &mut state,
                length.min(self.steps - run.log.len()),
                &mut rng,
                &mut run.log,
            );
            let cost = run.log.outcomes().iter().filter_map(|outcome| outcome.cost).sum();
            let mut epoch = Epoch {
                steps: run.log.len(),
                cost,
                exploration,
                controller: run.controller.clone(),
                radii: None,
                bound: f64::INFINITY,
            };
            match state
                .iter()
                .all(|entry| entry.abs() < RUNAWAY)
                .then(|| self.redesign(&run.log, &mut epoch, settings))
            {
                None => run.status = Status::Diverged,
                Some(Err(LqrError::Stopped(stop))) => run.status = Status::Unverified(stop.into()),
                Some(design) => run.controller = design?.unwrap_or(run.controller),
            }
            run.epochs.push(epoch);
            if has_ended || run.log.len() == self.steps || run.status != Status::Finished {
                return Ok(run);
            }
            length = length.saturating_mul(2);
        }
    }

    fn redesign(
        &self,
        log: &Transitions,
        epoch: &mut Epoch,
        settings: &Settings,
    ) -> Result<Option<Controller>, LqrError> {
        let identified =
            Fit::new(log).and_then(|fit| Ok((fit.radii_if_clean(self.bootstrap, settings)?, fit)));
        let (radii, fit) = match identified {
            Err(LqrError::Unexcited(_)) => return Ok(None),
            other => other?,
        };
        let synthesis = RobustLqr::new(fit.plant().clone(), self.weights.clone(), radii)?
            .solve(self.structure, settings)?;
        settings.monitor.stopped().map_or(Ok(()), Err)?;
        epoch.radii = Some(radii);
        epoch.bound = synthesis.design.as_ref().map_or(f64::INFINITY, |design| design.bound);
        Ok(synthesis.design.map(|design| design.controller))
    }
}
