//! Running a search, on environments or on any function.

use super::episodes::Episodes;
use super::fleet::{Fleet, LinearFleet, Single};
use super::iteration::Function;
use super::policy::Whitener;
use super::{Actuation, LinearPolicy, Search, SearchError};
use crate::program::Status;
use crate::progress::Monitor;
use crate::sim::{Environment, LinearSystem};

/// The end of a search.
#[derive(Clone, Debug)]
pub struct Found {
    /// `Finished`; `Diverged` if an episode blew up; `Unverified` if it was cut short.
    pub status: Status,
    /// The last policy.
    pub policy: LinearPolicy,
    /// The last policy within each checkpoint, up to a blow-up.
    pub checkpoints: Vec<LinearPolicy>,
    /// The samples that were used.
    pub samples: usize,
    /// The batches.
    pub iterations: usize,
    /// The mean cost of an episode, exploration included, by the samples so far.
    pub curve: Vec<(usize, f64)>,
}

impl Search {
    /// Searches on copies of an environment, one for each thread that may be used. Their number does not change the result.
    /// An episode is cut off after `steps`.
    pub fn run<E: Environment + Send>(
        &self,
        environments: &mut [E],
        actuation: Actuation,
        steps: usize,
        monitor: &Monitor,
    ) -> Result<Found, SearchError> {
        let (states, inputs) = environments.first().map_or((0, 0), Environment::sizes);
        let outputs = if let Actuation::Discrete(actions) = actuation {
            actions * usize::from(inputs == 1)
        } else {
            inputs
        };
        let fleets = environments.iter_mut().map(|environment| Single(environment, actuation)).collect();
        self.run_fleets(fleets, (outputs, states), actuation, steps, monitor)
    }

    /// The same on a linear system with a cost, several times faster.
    pub fn run_linear(
        &self,
        system: &LinearSystem,
        steps: usize,
        monitor: &Monitor,
    ) -> Result<Found, SearchError> {
        let (states, inputs) = system.sizes();
        let weight =
            system.weight.as_ref().filter(|weight| weight.shape() == (states + inputs, states + inputs));
        let weight =
            weight.ok_or(SearchError { key: "weight", requirement: "given, for the state and the input" })?;
        let fleets = vec![LinearFleet::new(system, weight); rayon::current_num_threads()];
        self.run_fleets(fleets, (inputs, states), Actuation::Continuous, steps, monitor)
    }

    /// Minimises any function from a start, and gives the last point. A sample is one call.
    /// The fields `initial`, `whitening` and `checkpoints` are for policies, and play no part.
    ///
    /// ```
    /// use bellcone::search::{Budget, Method, Search};
    ///
    /// let search = Search { normalise: false, ..Search::new(Method::Reinforce, Budget::Samples(5000)) };
    /// let (_, z) = search.minimize(vec![0.0], |z| (z[0] - 3.0).powi(2), &Default::default())?;
    /// assert!((z[0] - 3.0).abs() < 0.05);
    /// # Ok::<(), bellcone::search::SearchError>(())
    /// ```
    pub fn minimize(
        &self,
        start: Vec<f64>,
        cost: impl FnMut(&[f64]) -> f64,
        monitor: &Monitor,
    ) -> Result<(Status, Vec<f64>), SearchError> {
        self.validate((1, start.len()))?;
        let descent = self.descend(&mut Function(cost), start, monitor, |_, _, _| ());
        Ok((descent.status, descent.theta))
    }

    fn run_fleets<const L: usize>(
        &self,
        fleets: Vec<impl Fleet<L>>,
        shape: (usize, usize),
        actuation: Actuation,
        steps: usize,
        monitor: &Monitor,
    ) -> Result<Found, SearchError> {
        self.validate(shape)?;
        (steps > 0).ok_or(SearchError { key: "episode_steps", requirement: "at least 1" })?;
        let (outputs, states) = shape;
        let mut episodes =
            Episodes::new(fleets, Whitener::new(self.whitening, states), outputs, self.episodes(), steps);
        let theta = (0..outputs * states)
            .map(|k| self.initial.as_ref().map_or(0.0, |gain| gain[(k / states, k % states)]))
            .collect();
        let mut checkpoints = Vec::new();
        let descent = self.descend(&mut episodes, theta, monitor, |after, episodes, theta| {
            while self.checkpoints.get(checkpoints.len()).is_some_and(|&budget| budget < after) {
                checkpoints.push(episodes.whitener.policy(theta, actuation));
            }
        });
        let policy = episodes.whitener.policy(&descent.theta, actuation);
        if descent.status.is_success() {
            checkpoints.resize(self.checkpoints.len(), policy.clone());
        }
        Ok(Found {
            status: descent.status,
            policy,
            checkpoints,
            samples: descent.samples,
            iterations: descent.iterations,
            curve: descent.curve,
        })
    }
}
