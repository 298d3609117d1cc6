//! The regulator of a known plant, by either road, and the exact cost of any controller.

use std::borrow::Cow;

use faer::Mat;

use super::riccati::Equation;
use super::weights::semidefinite;
use super::{Controller, LqrError, SIZE_LIMIT, Weights, horizon, program};
use crate::linalg::doubling::stein;
use crate::model::ModelError;
use crate::program::{Certificate, Status};
use crate::sim::Plant;
use crate::solver::{Choice, Settings};

/// The most stages, and the most numbers in all their gains.
const STAGE_LIMIT: usize = 1_000_000;
const GAIN_LIMIT: usize = 100_000_000;

/// A plant with its weights. The objective is the cost from a first state of covariance I, which
/// without a discount or a horizon is also the cost of a step under noise of covariance I.
///
/// ```
/// use bellcone::lqr::{Lqr, Weights};
/// use bellcone::{faer::mat, sim::Plant};
///
/// let lqr = Lqr::new(Plant::new(mat![[1.0]], mat![[1.0]])?, Weights::new(mat![[1.0]], mat![[1.0]])?)?;
/// assert!((lqr.solve(&Default::default())?.gains[0][(0, 0)] - 0.618034).abs() < 1e-6);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Lqr {
    pub(super) plant: Plant,
    pub(super) weights: Weights,
    discount: f64,
    /// The stages, and the weight on the state after them.
    pub(super) horizon: Option<(usize, Mat<f64>)>,
}

/// The optimal regulator.
#[derive(Clone, Debug)]
pub struct Solution {
    /// `Infeasible` if the Riccati equation has no stabilising solution.
    pub status: Status,
    /// The trace of `riccati`.
    pub objective: f64,
    /// P, whose x'Px is the cost from x. It is empty if there is none.
    pub riccati: Mat<f64>,
    /// K, or with a horizon that of each stage.
    pub gains: Vec<Mat<f64>>,
    /// If infeasible, why.
    pub obstruction: Option<String>,
    /// What the check measured.
    pub certificate: Option<Certificate>,
    /// The solver that gave P.
    pub solver: &'static str,
    /// Its iterations.
    pub iterations: usize,
}

impl Solution {
    pub(super) fn empty(status: Status, solver: &'static str) -> Self {
        let objective = if status == Status::Infeasible { f64::INFINITY } else { f64::NAN };
        Self {
            status,
            objective,
            riccati: Mat::new(),
            gains: Vec::new(),
            obstruction: None,
            certificate: None,
            solver,
            iterations: 0,
        }
    }

    /// The controller, if there is one.
    pub fn controller(&self) -> Option<Controller> {
        match &self.gains[..] {
            [] => None,
            [k] => Some(Controller::Static(k.clone())),
            gains => Some(Controller::Scheduled(gains.to_vec())),
        }
    }
}

impl Lqr {
    /// The problem without a discount or a horizon.
    pub fn new(plant: Plant, weights: Weights) -> Result<Self, LqrError> {
        weights.require_sizes(plant.sizes())?;
        Ok(Self { plant, weights, discount: 1.0, horizon: None })
    }

    /// The same under a discount from 0 to 1.
    pub fn with_discount(self, discount: f64) -> Result<Self, LqrError> {
        LqrError::require((0.0..=1.0).contains(&discount), "the discount", "between 0 and 1")?;
        Ok(Self { discount, ..self })
    }

    /// The same over some stages, after which the state is weighed by `terminal`.
    pub fn with_horizon(self, stages: usize, terminal: Mat<f64>) -> Result<Self, LqrError> {
        let (n, m) = self.plant.sizes();
        LqrError::require(stages > 0, "the horizon", "at least 1")?;
        LqrError::require_at_most("the horizon", stages, STAGE_LIMIT.min(GAIN_LIMIT / (n * m)))?;
        LqrError::require_matrix("the terminal weight", &terminal, (n, n))?;
        Ok(Self { horizon: Some((stages, semidefinite("the terminal weight", terminal)?)), ..self })
    }

    /// The plant.
    pub fn plant(&self) -> &Plant {
        &self.plant
    }

    /// Solves by doubling or backward recursion under [`Choice::Auto`], and by the SDP under a named solver.
    pub fn solve(&self, settings: &Settings) -> Result<Solution, LqrError> {
        settings.validate().map_err(ModelError::from)?;
        let plant = self.discounted_plant();
        let equation = Equation { plant: &plant, weights: &self.weights };
        match (&self.horizon, settings.solver) {
            (None, Choice::Auto) => Ok(equation.solve(settings)),
            (Some((stages, terminal)), Choice::Auto) => {
                Ok(horizon::solve(equation, *stages, terminal, settings))
            }
            _ => program::solve(self, equation, settings),
        }
    }

    /// The eigenvalues of A − BK, for a gain of the plant's sizes.
    pub fn poles(&self, gain: &Mat<f64>) -> Option<Vec<faer::c64>> {
        let (n, m) = self.plant.sizes();
        (gain.shape() == (m, n)).then(|| (&self.plant.a - &self.plant.b * gain).eigenvalues().ok())?
    }

    /// The exact objective of any controller. Without a horizon, it is infinite unless the loop is stable.
    pub fn cost(&self, controller: &Controller) -> Result<f64, LqrError> {
        Ok(self.cost_matrix(controller)?.map_or(f64::INFINITY, |p| crate::linalg::small::trace(&p)))
    }

    /// The matrix P whose x'Px is that controller's cost from x, if it is finite.
    pub fn cost_matrix(&self, controller: &Controller) -> Result<Option<Mat<f64>>, LqrError> {
        let ((n, m), (states, inputs)) = (self.plant.sizes(), controller.sizes()?);
        if (states, inputs) != (n, m) {
            return Err(LqrError::Shape { name: "the gain", found: (inputs, states), expected: (m, n) });
        } else if let Controller::Response { x, .. } = controller {
            LqrError::require_at_most("the response's length times the states", n * x.len(), SIZE_LIMIT)?;
        }
        let varying = if let Controller::Scheduled(gains) = controller { gains.len() } else { 0 };
        let last = controller.closed_loop(&self.plant, varying);
        let (stages, tail) = match &self.horizon {
            Some((stages, terminal)) => {
                (*stages, Some(last.output.get(..n, ..).transpose() * terminal * last.output.get(..n, ..)))
            }
            None => (
                varying,
                stein(self.discount.sqrt() * &last.step, last.weight(&self.weights)).map(|found| found.0),
            ),
        };
        let earlier = |p: Mat<f64>, stage| {
            let closed = controller.closed_loop(&self.plant, stage);
            closed.weight(&self.weights) + self.discount * (closed.step.transpose() * p * &closed.step)
        };
        let first = tail.map(|tail| (0..stages).rev().fold(tail, earlier));
        Ok(first.map(|p| p.get(..n, ..n).to_owned()).filter(|p| p.is_all_finite()))
    }

    /// A discount γ is the same as √γ on A and B.
    pub(super) fn discounted_plant(&self) -> Cow<'_, Plant> {
        let (Plant { a, b }, root) = (&self.plant, self.discount.sqrt());
        if root == 1.0 { Cow::Borrowed(&self.plant) } else { Cow::Owned(Plant { a: root * a, b: root * b }) }
    }
}
