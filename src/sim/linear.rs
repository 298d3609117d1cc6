//! Linear plants: x⁺ = Ax + Bu + w.

use faer::Mat;

use super::{Environment, Outcome, Rng, add_noise};
use crate::linalg::add_product;
use crate::linalg::small::exponential;

/// The matrices A and B of a plant in discrete time.
#[derive(Clone, Debug, PartialEq)]
pub struct Plant {
    pub(crate) a: Mat<f64>,
    pub(crate) b: Mat<f64>,
}

/// Why a plant is refused.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum PlantError {
    /// A has the wrong shape.
    #[error("A is {0}×{1}, but must be square and not empty")]
    Square(usize, usize),
    /// B has the wrong shape.
    #[error("B is {0}×{1}, but needs a row for each of the {2} states, and a column for each input")]
    Inputs(usize, usize, usize),
    /// An entry is NaN or infinite.
    #[error("the entries of A and B must be finite")]
    NotFinite,
    /// The sample time is not positive, or too long.
    #[error("the sample time must be positive, and short enough for the state to stay finite")]
    SampleTime,
}

impl Plant {
    /// The plant x⁺ = Ax + Bu.
    pub fn new(a: Mat<f64>, b: Mat<f64>) -> Result<Self, PlantError> {
        if a.nrows() != a.ncols() || a.nrows() == 0 {
            Err(PlantError::Square(a.nrows(), a.ncols()))
        } else if b.nrows() != a.nrows() || b.ncols() == 0 {
            Err(PlantError::Inputs(b.nrows(), b.ncols(), a.nrows()))
        } else if !(a.is_all_finite() && b.is_all_finite()) {
            Err(PlantError::NotFinite)
        } else {
            Ok(Self { a, b })
        }
    }

    /// The continuous plant dx/dt = Ax + Bu, with its input held between samples.
    pub fn zero_order_hold(a: Mat<f64>, b: Mat<f64>, sample_time: f64) -> Result<Self, PlantError> {
        let continuous = Self::new(a, b)?;
        let (n, m) = continuous.sizes();
        let held =
            exponential(&faer::concat![[sample_time * continuous.joined()], [Mat::<f64>::zeros(m, n + m)]]);
        let sampled = Self::new(held.get(..n, ..n).to_owned(), held.get(..n, n..).to_owned());
        sampled.ok().filter(|_| sample_time > 0.0).ok_or(PlantError::SampleTime)
    }

    /// A.
    pub fn a(&self) -> &Mat<f64> {
        &self.a
    }

    /// B.
    pub fn b(&self) -> &Mat<f64> {
        &self.b
    }

    /// The numbers of states and of inputs.
    pub fn sizes(&self) -> (usize, usize) {
        self.b.shape()
    }

    /// [A B].
    pub(crate) fn joined(&self) -> Mat<f64> {
        faer::concat![[self.a, self.b]]
    }
}

/// A plant under Gaussian noise.
#[derive(Clone, Debug)]
pub struct LinearSystem {
    /// The plant.
    pub plant: Plant,
    /// The standard deviation of each entry of w.
    pub noise: f64,
    /// The mean of the first state.
    pub start: Vec<f64>,
    /// The standard deviation of each of its entries.
    pub spread: f64,
    /// If a step has a cost, the matrix W of [x; u]'W[x; u].
    pub weight: Option<Mat<f64>>,
}

impl LinearSystem {
    /// The system that starts from 0, and has no cost.
    pub fn new(plant: Plant, noise: f64) -> Self {
        Self { start: vec![0.0; plant.sizes().0], plant, noise, spread: 0.0, weight: None }
    }
}

impl Environment for LinearSystem {
    fn sizes(&self) -> (usize, usize) {
        self.plant.sizes()
    }

    fn reset(&mut self, rng: &mut Rng, state: &mut [f64]) {
        state.copy_from_slice(&self.start);
        add_noise(state, self.spread, rng);
    }

    fn step(&mut self, state: &[f64], input: &[f64], rng: &mut Rng, next: &mut [f64]) -> Outcome {
        next.fill(0.0);
        add_product(next, 1.0, &self.plant.a, state);
        add_product(next, 1.0, &self.plant.b, input);
        add_noise(next, self.noise, rng);
        let cost = self.weight.as_ref().map(|weight| {
            let both = || state.iter().chain(input);
            both()
                .enumerate()
                .map(|(j, right)| {
                    right * both().zip(weight.col_as_slice(j)).map(|(left, entry)| left * entry).sum::<f64>()
                })
                .sum()
        });
        Outcome { cost, ..Outcome::default() }
    }
}
