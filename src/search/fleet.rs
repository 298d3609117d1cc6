//! Environments that run several episodes in step, one in each lane.

use super::Actuation;
use super::policy::greatest;
use crate::linalg::lanes::{Shared, plus};
use crate::sim::{Environment, LinearSystem, Rng, gaussians};

/// The episodes of a linear system that go together: one usual batch.
const LANES: usize = 8;

pub(super) trait Fleet<const L: usize>: Send {
    fn reset(&mut self, rng: &mut Rng, state: &mut [[f64; L]]);

    /// Takes a step from `point`, which is the state and then the policy's outputs. Gives its cost, and whether it is the last.
    fn step(&mut self, point: &[[f64; L]], rng: &mut Rng, next: &mut [[f64; L]]) -> ([f64; L], bool);
}

/// Any environment, in one lane.
pub(super) struct Single<'a, E>(pub &'a mut E, pub Actuation);

impl<E: Environment + Send> Fleet<1> for Single<'_, E> {
    fn reset(&mut self, rng: &mut Rng, state: &mut [[f64; 1]]) {
        self.0.reset(rng, state.as_flattened_mut());
    }

    #[inline(always)]
    fn step(&mut self, point: &[[f64; 1]], rng: &mut Rng, next: &mut [[f64; 1]]) -> ([f64; 1], bool) {
        let (state, outputs) = point.as_flattened().split_at(next.len());
        let outcome = match self.1 {
            Actuation::Continuous => self.0.step(state, outputs, rng, next.as_flattened_mut()),
            Actuation::Discrete(_) => {
                self.0.step(state, &[greatest(outputs.iter().copied())], rng, next.as_flattened_mut())
            }
        };
        ([outcome.cost.unwrap_or(0.0)], outcome.terminated || outcome.truncated)
    }
}

/// A linear system, in all lanes.
#[derive(Clone)]
pub(super) struct LinearFleet<'a> {
    system: &'a LinearSystem,
    dynamics: Shared,
    weight: Shared,
}

impl<'a> LinearFleet<'a> {
    pub fn new(system: &'a LinearSystem, weight: &faer::Mat<f64>) -> Self {
        Self {
            system,
            dynamics: Shared::new(system.plant.joined().as_ref()),
            weight: Shared::new(weight.as_ref()),
        }
    }
}

impl Fleet<LANES> for LinearFleet<'_> {
    fn reset(&mut self, rng: &mut Rng, state: &mut [[f64; LANES]]) {
        gaussians(state.as_flattened_mut(), self.system.spread, rng);
        state
            .iter_mut()
            .zip(&self.system.start)
            .for_each(|(entry, start)| *entry = entry.map(|noise| start + noise));
    }

    #[inline(always)]
    fn step(
        &mut self,
        point: &[[f64; LANES]],
        rng: &mut Rng,
        next: &mut [[f64; LANES]],
    ) -> ([f64; LANES], bool) {
        gaussians(next.as_flattened_mut(), self.system.noise, rng);
        let mut cost = [0.0; LANES];
        for (i, entry) in point.iter().enumerate() {
            cost = plus(cost, *entry, self.weight.plus_row([0.0; LANES], i, point));
        }
        for (i, entry) in next.iter_mut().enumerate() {
            *entry = self.dynamics.plus_row(*entry, i, point);
        }
        (cost, false)
    }
}
