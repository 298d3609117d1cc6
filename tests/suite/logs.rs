//! Seeded logs of known plants, clean and flawed, and what the default radii make of them.

use bellcone::faer::{Mat, mat};
use bellcone::lqr::{Bootstrap, Controller, Fit, LqrError};
use bellcone::sim::{Exploring, LinearSystem, Plant, Transitions, rollouts, stream};
use rand::RngExt;
use rand_distr::StandardNormal;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Log {
    /// The survey's plants under white inputs.
    Laplacian,
    Integrator,
    /// An unstable plant under a stabilising gain, with a little exploration.
    Feedback,
    /// The same around an operating point.
    Offset,
    /// Around one so near the origin that it is hard to tell.
    FaintOffset,
    /// The Laplacian, measured with noise as large as that which drives it.
    SensorNoise,
}

#[derive(Debug, Default)]
pub struct Tally {
    pub refused: u64,
    pub covered: u64,
    pub missed: u64,
}

pub fn laplacian(states: usize) -> Plant {
    let a = Mat::from_fn(states, states, |i, j| [1.01, 0.01].get(i.abs_diff(j)).copied().unwrap_or(0.0));
    Plant::new(a, Mat::identity(states, states)).unwrap()
}

pub fn norm(matrix: Mat<f64>) -> f64 {
    matrix.singular_values().unwrap()[0]
}

impl Log {
    pub fn plant(self) -> Plant {
        match self {
            Self::Laplacian | Self::SensorNoise => laplacian(3),
            Self::Integrator => Plant::new(mat![[1.0, 1.0], [0.0, 1.0]], mat![[0.0], [1.0]]).unwrap(),
            Self::Feedback | Self::Offset | Self::FaintOffset => {
                Plant::new(mat![[1.3, 0.5], [0.0, 0.8]], mat![[0.0], [1.0]]).unwrap()
            }
        }
    }

    pub fn record(self, episodes: usize, steps: usize, seed: u64) -> Transitions {
        let ((n, m), is_fed_back) =
            (self.plant().sizes(), matches!(self, Self::Feedback | Self::Offset | Self::FaintOffset));
        let gain = if is_fed_back { mat![[1.4, 1.2]] } else { Mat::zeros(m, n) };
        let mut policy =
            Exploring::new(Controller::Static(gain).start().unwrap(), if is_fed_back { 0.5 } else { 1.0 });
        let mut log = rollouts(&mut LinearSystem::new(self.plant(), 1.0), &mut policy, episodes, steps, seed);
        if self == Self::Offset {
            log.subtract(&[-20.0, 5.0], &[-3.0]);
        } else if self == Self::FaintOffset {
            log.subtract(&[-1.0, 0.25], &[-0.15]);
        } else if self == Self::SensorNoise {
            let (mut rng, mut measured) = (stream(seed, u64::MAX), Transitions::new(n, m));
            let noise = Mat::from_fn(log.len() + episodes, n, |_, _| rng.sample::<f64, _>(StandardNormal));
            for (t, &outcome) in log.outcomes().iter().enumerate() {
                let rows = [
                    log.x().row(t) + noise.row(t + t / steps),
                    log.u().row(t).to_owned(),
                    log.next_x().row(t) + noise.row(t + t / steps + 1),
                ];
                let [x, u, next] = rows.map(|row| row.iter().copied().collect::<Vec<_>>());
                measured.push(&x, &u, &next, outcome);
            }
            log = measured;
        }
        log
    }

    pub fn tally(self, episodes: usize, steps: usize, trials: u64) -> Tally {
        let (truth, mut tally) = (self.plant(), Tally::default());
        for seed in 0..trials {
            let fit = Fit::new(&self.record(episodes, steps, seed)).unwrap();
            let errors = [norm(fit.plant().a() - truth.a()), norm(fit.plant().b() - truth.b())];
            *match fit.radii(Bootstrap::default(), &Default::default()) {
                Ok(radii) if errors[0] <= radii.a && errors[1] <= radii.b => &mut tally.covered,
                Ok(_) => &mut tally.missed,
                Err(LqrError::Flawed(_)) => &mut tally.refused,
                Err(error) => panic!("{error}"),
            } += 1;
        }
        tally
    }
}
