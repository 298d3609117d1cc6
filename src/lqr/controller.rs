//! Linear controllers: running them step by step, and their closed loops.

use std::collections::VecDeque;

use faer::Mat;

use super::{LqrError, Weights};
use crate::linalg::add_product;
use crate::sim::{Plant, Policy, Rng};

/// A linear controller.
#[derive(Clone, Debug, PartialEq)]
pub enum Controller {
    /// u = −Kx.
    Static(Mat<f64>),
    /// A gain for each stage. The last one holds from then on.
    Scheduled(Vec<Mat<f64>>),
    /// The responses Φx(k) and Φu(k) of state and input to a disturbance k steps ago, from k = 1, where Φx(1) = I:
    ///
    /// ```text
    /// δ(t) = x(t) − Σ_{k ≥ 2} Φx(k) δ(t − k + 1),    u(t) = Σ_{k ≥ 1} Φu(k) δ(t − k + 1)
    /// ```
    Response {
        /// Φx.
        x: Vec<Mat<f64>>,
        /// Φu.
        u: Vec<Mat<f64>>,
    },
}

impl Controller {
    /// The numbers of states and of inputs, if its matrices are finite and fit together.
    pub fn sizes(&self) -> Result<(usize, usize), LqrError> {
        let (name, gains) = match self {
            Self::Static(k) => ("the gain", std::slice::from_ref(k)),
            Self::Scheduled(gains) => ("each gain", &gains[..]),
            Self::Response { u, .. } => ("each response of the input", &u[..]),
        };
        let (m, n) = gains.first().ok_or(LqrError::Invalid("the controller", "at least one matrix"))?.shape();
        gains.iter().try_for_each(|gain| LqrError::require_matrix(name, gain, (m, n)))?;
        if let Self::Response { x, u } = self {
            x.iter().try_for_each(|x| LqrError::require_matrix("each response of the state", x, (n, n)))?;
            let begins_well = x.len() == u.len() && (&x[0] - Mat::<f64>::identity(n, n)).norm_max() <= 1e-9;
            LqrError::require(
                begins_well,
                "the response of the state",
                "as long as that of the input, and begin with the identity",
            )?;
        }
        Ok((n, m))
    }

    /// The controller at the start of a run, regulating to 0.
    pub fn start(self) -> Result<Running, LqrError> {
        let (n, m) = self.sizes()?;
        self.start_around(vec![0.0; n], vec![0.0; m])
    }

    /// Likewise around an operating point.
    pub fn start_around(self, x: Vec<f64>, u: Vec<f64>) -> Result<Running, LqrError> {
        LqrError::require(
            self.sizes()? == (x.len(), u.len()),
            "the operating point",
            "of the controller's sizes",
        )?;
        Ok(Running { controller: self, origin: (x, u), stage: 0, disturbances: VecDeque::new() })
    }

    /// The loop at one stage, in a state z that begins as (x, 0): z⁺ = Fz and [x; u] = Cz.
    pub(super) fn closed_loop(&self, plant: &Plant, stage: usize) -> Loop {
        let (n, m) = plant.sizes();
        let k = match self {
            Self::Static(k) => k,
            Self::Scheduled(gains) => &gains[stage.min(gains.len() - 1)],
            Self::Response { x, u } => {
                // z holds the last estimates δ.
                let side = n * x.len();
                let entry =
                    |i: usize, j: usize| if i < n { x[j / n][(i, j % n)] } else { u[j / n][(i - n, j % n)] };
                let output = Mat::from_fn(n + m, side, entry);
                let next = plant.joined() * &output;
                let step = |i: usize, j: usize| match i < n {
                    true => next[(i, j)] - if j + n < side { output[(i, j + n)] } else { 0.0 },
                    false => f64::from(i == j + n),
                };
                return Loop { step: Mat::from_fn(side, side, step), output };
            }
        };
        Loop { step: &plant.a - &plant.b * k, output: faer::concat![[Mat::<f64>::identity(n, n)], [-k]] }
    }
}

/// F and C.
pub(super) struct Loop {
    pub step: Mat<f64>,
    pub output: Mat<f64>,
}

impl Loop {
    pub fn weight(&self, weights: &Weights) -> Mat<f64> {
        self.output.transpose() * weights.joined() * &self.output
    }
}

/// A controller with its memory.
#[derive(Clone, Debug)]
pub struct Running {
    controller: Controller,
    origin: (Vec<f64>, Vec<f64>),
    stage: usize,
    /// δ, the latest first.
    disturbances: VecDeque<Vec<f64>>,
}

impl Running {
    /// The input for the next state of the run. Panics if the state is not of the controller's size.
    pub fn input(&mut self, state: &[f64]) -> Vec<f64> {
        assert_eq!(state.len(), self.origin.0.len(), "the state has the wrong size");
        let mut deviation: Vec<f64> =
            state.iter().zip(&self.origin.0).map(|(x, origin)| x - origin).collect();
        let mut input = self.origin.1.clone();
        match &self.controller {
            Controller::Static(k) => add_product(&mut input, -1.0, k, &deviation),
            Controller::Scheduled(gains) => {
                add_product(&mut input, -1.0, &gains[self.stage.min(gains.len() - 1)], &deviation)
            }
            Controller::Response { x, u } => {
                self.disturbances.truncate(x.len() - 1);
                x[1..]
                    .iter()
                    .zip(&self.disturbances)
                    .for_each(|(x, past)| add_product(&mut deviation, -1.0, x, past));
                self.disturbances.push_front(deviation);
                u.iter().zip(&self.disturbances).for_each(|(u, past)| add_product(&mut input, 1.0, u, past));
            }
        }
        self.stage += 1;
        input
    }

    /// The state and the input that it regulates to.
    pub fn operating_point(&self) -> (&[f64], &[f64]) {
        (&self.origin.0, &self.origin.1)
    }

    /// The controller.
    pub fn controller(&self) -> &Controller {
        &self.controller
    }
}

impl Policy for Running {
    fn reset(&mut self) {
        self.stage = 0;
        self.disturbances.clear();
    }

    fn act(&mut self, state: &[f64], _rng: &mut Rng, input: &mut [f64]) {
        input.copy_from_slice(&self.input(state));
    }
}
