//! MPC of a nonlinear plant by one QP a step. The last plan ū is shifted and simulated from the measured state, the
//! model is linearised along it, and ‖u − ū‖² joins the cost to keep the new plan where that is accurate.

use std::time::Instant;

use faer::Mat;

use super::{Mpc, MpcError, Plan, Planner, Run, Signal};
use crate::linalg::add_product;
use crate::linalg::small::{shifted, solve_semidefinite};
use crate::lqr::{LqrError, Weights};
use crate::sim::{Environment, Plant, stream, wrapped};
use crate::solver::Settings;

/// The share of a quantity by which it is nudged for a derivative.
const NUDGE: f64 = 1e-7;

/// A controller that regulates a nonlinear model to 0.
///
/// ```
/// use bellcone::mpc::{NonlinearMpc, Signal};
/// use bellcone::{faer::mat, lqr::Weights, sim::Pendulum};
///
/// let weights = Weights::new(mat![[1.0, 0.0], [0.0, 0.1]], mat![[0.001]])?;
/// let mut mpc = NonlinearMpc::new(Pendulum { mass: 1.2 }, weights, 20)?.with_angles(vec![0])?;
/// mpc.set_limit(Signal::InputMin, &[-2.0])?;
/// mpc.set_limit(Signal::InputMax, &[2.0])?;
/// let run = mpc.run(&mut Pendulum::default(), &[3.0, 0.0], 200, &Default::default())?;
/// assert!(run.states[400].abs() < 1e-2);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct NonlinearMpc<M> {
    model: M,
    weights: Weights,
    proximal: f64,
    angles: Vec<usize>,
    limits: Vec<(Signal, Vec<f64>)>,
    /// The inputs of the last plan.
    inputs: Vec<f64>,
}

impl<M: Environment> NonlinearMpc<M> {
    /// The model is any environment without noise. The horizon ends in the weight Q, and the first plan is all zeros.
    pub fn new(model: M, weights: Weights, horizon: usize) -> Result<Self, MpcError> {
        let (n, m) = model.sizes();
        Mpc::new(
            Plant::new(Mat::zeros(n, n), Mat::zeros(n, m)).map_err(LqrError::from)?,
            weights.clone(),
            horizon,
        )?;
        Ok(Self {
            model,
            weights,
            proximal: 1.0,
            angles: Vec::new(),
            limits: Vec::new(),
            inputs: vec![0.0; horizon * m],
        })
    }

    /// These entries of the state are angles, and are charged within ±π.
    pub fn with_angles(self, angles: Vec<usize>) -> Result<Self, MpcError> {
        LqrError::require(
            angles
                .iter()
                .enumerate()
                .all(|(k, angle)| *angle < self.model.sizes().0 && !angles[..k].contains(angle)),
            "each angle",
            "an entry of the state, listed once",
        )?;
        Ok(Self { angles, ..self })
    }

    /// The weight on ‖u − ū‖². By default 1.
    pub fn with_proximal(self, proximal: f64) -> Result<Self, MpcError> {
        LqrError::require(
            proximal >= 0.0 && proximal.is_finite(),
            "the proximal weight",
            "finite, and at least 0",
        )?;
        Ok(Self { proximal, ..self })
    }

    /// Limits the state, the input or its rate, by one vector for all stages.
    pub fn set_limit(&mut self, limit: Signal, vector: &[f64]) -> Result<(), MpcError> {
        LqrError::require(
            limit.is_limit() && vector.len() == limit.width(self.model.sizes()),
            "a limit",
            "one vector on the state, the input or its rate",
        )?;
        self.limits.retain(|(signal, _)| *signal != limit);
        self.limits.push((limit, vector.to_vec()));
        Ok(())
    }

    /// The QP of the next step, and the state that it starts from.
    pub fn linearised(&mut self, state: &[f64]) -> Result<(Mpc, Vec<f64>), MpcError> {
        let (n, m) = self.model.sizes();
        MpcError::require_vector("the measured state", state, n)?;
        let (start, r) = (self.wrap(state.to_vec()), shifted(self.weights.r.clone(), self.proximal));
        // u'Ru + ρ‖u − ū‖² is a square around this share of ū.
        let share = solve_semidefinite(&r, &(self.proximal * Mat::<f64>::identity(m, m)));
        let (mut plants, mut drifts, mut centres, mut x) =
            (Vec::new(), Vec::new(), vec![0.0; self.inputs.len()], start.clone());
        for (t, centre) in centres.chunks_exact_mut(m).enumerate() {
            let u = self.inputs.get((t + 1) * m..(t + 2) * m).map_or(vec![0.0; m], <[f64]>::to_vec);
            let (plant, next) = self.tangent(&x, &u)?;
            let mut drift = next.clone();
            add_product(&mut drift, -1.0, &plant.a, &x);
            add_product(&mut drift, -1.0, &plant.b, &u);
            add_product(centre, 1.0, &share, &u);
            plants.push(plant);
            drifts.extend(drift);
            x = next;
        }
        let weights = Weights::new(self.weights.q.clone(), r)?;
        let mut mpc = Mpc::time_varying(plants, weights, self.inputs.len() / m)?
            .with_terminal(self.weights.q.clone())?;
        mpc.set(Signal::InputReference, &centres)?;
        mpc.set(Signal::Disturbance, &drifts)?;
        mpc.set_previous_input(&self.inputs[..m])?;
        self.limits.iter().try_for_each(|(signal, vector)| mpc.set(*signal, vector))?;
        mpc.prepare()?;
        Ok((mpc, start))
    }

    /// Plans from the measured state. The status is that of the QP, which proves nothing about the nonlinear problem.
    pub fn step(&mut self, state: &[f64], settings: &Settings) -> Result<Plan, MpcError> {
        let (mpc, start) = self.linearised(state)?;
        let plan = Planner::new(&mpc, settings)?.step(&start)?.0;
        if plan.status.is_optimal() {
            self.inputs.clone_from(&plan.inputs);
        }
        Ok(plan)
    }

    /// Controls a plant, which need not be the model, for some steps.
    pub fn run(
        &mut self,
        plant: &mut impl Environment,
        start: &[f64],
        steps: usize,
        settings: &Settings,
    ) -> Result<Run, MpcError> {
        let ((n, m), mut rng) = (self.model.sizes(), stream(0, 0));
        LqrError::require(plant.sizes() == (n, m), "the plant", "of the model's sizes")?;
        let plan = |state: &[f64]| {
            let begun = Instant::now();
            Ok((self.step(state, settings)?, begun.elapsed().as_secs_f64()))
        };
        Run::of(start, (steps, m), settings, plan, |_, state, input| {
            let mut next = vec![0.0; n];
            plant.step(state, input, &mut rng, &mut next);
            next
        })
    }

    /// The sum of x'Qx + u'Ru over the steps of a run.
    pub fn cost(&self, run: &Run) -> f64 {
        let ((n, m), weight) = (self.model.sizes(), self.weights.joined());
        let points =
            run.states.chunks(n).zip(run.inputs.chunks(m)).map(|(x, u)| [&self.wrap(x.to_vec()), u].concat());
        points.map(|point| crate::linalg::form(&weight, &point)).sum()
    }

    fn wrap(&self, mut state: Vec<f64>) -> Vec<f64> {
        self.angles.iter().for_each(|&angle| state[angle] = wrapped(state[angle]));
        state
    }

    fn predict(&mut self, point: &[f64], states: usize) -> Vec<f64> {
        let mut next = vec![0.0; states];
        self.model.step(&point[..states], &point[states..], &mut stream(0, 0), &mut next);
        next
    }

    /// The model's derivatives at a point, and its next state.
    fn tangent(&mut self, x: &[f64], u: &[f64]) -> Result<(Plant, Vec<f64>), MpcError> {
        let (n, point) = (x.len(), [x, u].concat());
        let (next, mut slopes) = (self.predict(&point, n), Mat::zeros(n, point.len()));
        for j in 0..point.len() {
            // The nudge is towards 0, since a model may saturate beyond its limits.
            let (mut nudged, nudge) = (point.clone(), -(NUDGE * point[j].abs().max(1.0)).copysign(point[j]));
            nudged[j] += nudge;
            let change =
                self.predict(&nudged, n).iter().zip(&next).map(|(moved, next)| moved - next).collect();
            self.wrap(change).iter().enumerate().for_each(|(i, change)| slopes[(i, j)] = change / nudge);
        }
        let plant = Plant::new(slopes.get(.., ..n).to_owned(), slopes.get(.., n..).to_owned());
        Ok((plant.map_err(|_| LqrError::Invalid("the model's predictions", "finite"))?, self.wrap(next)))
    }
}
