//! The data of an MPC problem, which both roads read.

use std::sync::Arc;

use faer::Mat;

use super::holding::Holder;
use super::signals::Signals;
use super::{HORIZON_LIMIT, MpcError, SIZE_LIMIT, Signal};
use crate::lqr::{Lqr, LqrError, Weights, semidefinite};
use crate::sim::Plant;

/// The most entries in the dynamics of all stages together.
const ENTRY_LIMIT: usize = 100_000_000;

/// Linear limits: min ≤ Cx + Du ≤ max. A row without an input applies to x_1 … x_N, and any other to stages 0 to N − 1.
#[derive(Clone, Debug)]
pub struct Rows {
    /// C.
    pub c: Mat<f64>,
    /// D.
    pub d: Mat<f64>,
    /// The lower limits, which may be −∞.
    pub min: Vec<f64>,
    /// The upper limits, which may be ∞.
    pub max: Vec<f64>,
}

impl Rows {
    fn none((n, m): (usize, usize)) -> Self {
        Self { c: Mat::zeros(0, n), d: Mat::zeros(0, m), min: Vec::new(), max: Vec::new() }
    }

    fn validate(&self, (n, m): (usize, usize)) -> Result<(), MpcError> {
        let count = self.c.nrows();
        LqrError::require_at_most("the number of rows", count, 10 * SIZE_LIMIT)?;
        LqrError::require_matrix("C", &self.c, (count, n)).and(LqrError::require_matrix(
            "D",
            &self.d,
            (count, m),
        ))?;
        for (name, limits, idle) in [("min", &self.min, f64::NEG_INFINITY), ("max", &self.max, f64::INFINITY)]
        {
            let finite: Vec<f64> =
                limits.iter().map(|&limit| if limit == idle { 0.0 } else { limit }).collect();
            MpcError::require_vector(name, &finite, count)?;
        }
        MpcError::require_ordered(["min", "max"], 0, &self.min, &self.max)
    }

    pub(super) fn has_input(&self, row: usize) -> bool {
        self.d.row(row).iter().any(|&entry| entry != 0.0)
    }
}

/// States from which a run to the goal is known. A plan ends among them, at the same mixture of their costs.
#[derive(Clone, Debug)]
pub struct SafeSet {
    /// The states, a row each. Under a rate limit or weight, the input before follows each state.
    pub states: Mat<f64>,
    /// The cost that followed each of them.
    pub costs: Vec<f64>,
}

/// A linear MPC problem, as it stands at the present step.
#[derive(Clone, Debug)]
pub struct Mpc {
    plants: Arc<[Plant]>,
    /// The plant of the present step.
    now: usize,
    holders: Vec<Holder>,
    pub(crate) weights: Weights,
    pub(crate) rate_weight: Option<Mat<f64>>,
    terminal: Option<Mat<f64>>,
    pub(super) horizon: usize,
    pub(crate) constraints: Rows,
    pub(crate) terminal_set: Rows,
    pub(crate) safe_set: Option<SafeSet>,
    pub(crate) soft_penalty: Option<f64>,
    pub(super) signals: Signals,
    pub(crate) previous_input: Vec<f64>,
    /// Whether the limits are known to be in order, and the input reference to be current.
    is_ordered: bool,
    is_derived: bool,
}

impl Mpc {
    /// The problem without limits, which regulates to 0 and ends in the Riccati cost.
    pub fn new(plant: Plant, weights: Weights, horizon: usize) -> Result<Self, MpcError> {
        Self::time_varying(vec![plant], weights, horizon)
    }

    /// The same with a plant for each step. The last one holds from then on, and gives the Riccati cost.
    pub fn time_varying(plants: Vec<Plant>, weights: Weights, horizon: usize) -> Result<Self, MpcError> {
        let sizes @ (n, m) =
            plants.first().ok_or(LqrError::Invalid("the list of plants", "not empty"))?.sizes();
        LqrError::require(
            plants.iter().all(|plant| plant.sizes() == sizes),
            "the plants",
            "all of one size",
        )?;
        LqrError::require_at_most("the number of states or inputs", n.max(m), SIZE_LIMIT)?;
        LqrError::require(horizon > 0, "the horizon", "at least 1")?;
        LqrError::require_at_most("the horizon", horizon, HORIZON_LIMIT.min(ENTRY_LIMIT / (n + m).pow(2)))?;
        weights.require_sizes(sizes)?;
        Ok(Self {
            plants: plants.into(),
            now: 0,
            holders: Vec::new(),
            weights,
            rate_weight: None,
            terminal: None,
            horizon,
            constraints: Rows::none(sizes),
            terminal_set: Rows::none(sizes),
            safe_set: None,
            soft_penalty: None,
            signals: Signals::new(sizes),
            previous_input: vec![0.0; m],
            is_ordered: false,
            is_derived: false,
        })
    }

    /// Charges W for each change of the input.
    pub fn with_rate_weight(self, weight: Mat<f64>) -> Result<Self, MpcError> {
        let (name, m) = ("the rate weight", self.sizes().1);
        LqrError::require_matrix(name, &weight, (m, m))?;
        Ok(Self { rate_weight: Some(semidefinite(name, weight)?), ..self })
    }

    /// Ends in this weight P on x_N, or on x_N stacked on u_{N−1}.
    pub fn with_terminal(self, weight: Mat<f64>) -> Result<Self, MpcError> {
        let (name, (n, m)) = ("the terminal weight", self.sizes());
        LqrError::require_matrix(
            name,
            &weight,
            if weight.nrows() == n + m { (n + m, n + m) } else { (n, n) },
        )?;
        Ok(Self { terminal: Some(semidefinite(name, weight)?), ..self })
    }

    /// Holds these limits at every stage.
    pub fn with_constraints(self, constraints: Rows) -> Result<Self, MpcError> {
        constraints.validate(self.sizes())?;
        Ok(Self { constraints, ..self })
    }

    /// Ends in the set min ≤ C x_N ≤ max.
    pub fn with_terminal_set(self, c: Mat<f64>, min: Vec<f64>, max: Vec<f64>) -> Result<Self, MpcError> {
        let terminal_set = Rows { d: Mat::zeros(c.nrows(), self.sizes().1), c, min, max };
        terminal_set.validate(self.sizes())?;
        Ok(Self { terminal_set, ..self })
    }

    /// Ends in a safe set. Unless a terminal weight is given, there is none.
    pub fn with_safe_set(self, safe_set: SafeSet) -> Result<Self, MpcError> {
        let ((n, m), count) = (self.sizes(), safe_set.costs.len());
        let width = if safe_set.states.ncols() == n + m { n + m } else { n };
        LqrError::require_matrix("the safe states", &safe_set.states, (count.max(1), width))?;
        MpcError::require_vector("the safe costs", &safe_set.costs, count.max(1))?;
        Ok(Self { terminal: self.terminal.or(Some(Mat::zeros(n, n))), safe_set: Some(safe_set), ..self })
    }

    /// Lets the state pass its limits, at this price for each unit in each stage.
    pub fn with_soft_penalty(self, penalty: f64) -> Result<Self, MpcError> {
        LqrError::require(penalty > 0.0 && penalty.is_finite(), "the soft penalty", "positive and finite")?;
        Ok(Self { soft_penalty: Some(penalty), ..self })
    }

    /// Replaces a signal from the present step on: by one vector, or by the rows of the coming steps, end to end.
    pub fn set(&mut self, signal: Signal, rows: &[f64]) -> Result<(), MpcError> {
        self.signals.set(signal, rows)?;
        *(if signal.is_limit() { &mut self.is_ordered } else { &mut self.is_derived }) = false;
        if self.derives_input() {
            self.holders.extend(self.plants[self.holders.len()..].iter().map(Holder::new));
            let rows = self.derived_rows();
            self.signals[Signal::InputReference].reserve(rows);
        }
        Ok(())
    }

    /// Gives the input of the step before, from which rates are measured. It is 0 at first.
    pub fn set_previous_input(&mut self, input: &[f64]) -> Result<(), MpcError> {
        MpcError::require_vector("previous_input", input, self.sizes().1)?;
        self.previous_input.copy_from_slice(input);
        Ok(())
    }

    /// The numbers of states and of inputs.
    pub fn sizes(&self) -> (usize, usize) {
        self.plants[0].sizes()
    }

    /// The number of stages.
    pub fn horizon(&self) -> usize {
        self.horizon
    }

    /// A signal's row, so many steps from now.
    pub fn signal(&self, signal: Signal, step: usize) -> &[f64] {
        self.signals[signal].row(step)
    }

    /// The plant, so many steps from now.
    pub fn plant(&self, step: usize) -> &Plant {
        &self.plants[(self.now + step).min(self.plants.len() - 1)]
    }

    /// The plants from now on.
    pub(crate) fn plants(&self) -> &[Plant] {
        &self.plants[self.now..]
    }

    /// A signal's rows from now on, end to end, if it has been given.
    pub(crate) fn given(&self, signal: Signal) -> Option<&[f64]> {
        self.signals[signal].is_given.then(|| self.signals[signal].rest())
    }

    /// Refuses crossed limits, and finds the input that goes with the reference. Every solve begins with this.
    pub fn prepare(&mut self) -> Result<(), MpcError> {
        if !self.is_ordered {
            self.signals.require_ordered()?;
        }
        if !self.is_derived && self.derives_input() {
            self.derive_input()?;
        }
        (self.is_ordered, self.is_derived) = (true, true);
        Ok(())
    }

    /// The weight P that ends the horizon. Under a rate weight, the Riccati one is on x_N stacked on u_{N−1}.
    pub fn terminal_weight(&self) -> Result<Mat<f64>, MpcError> {
        if let Some(terminal) = &self.terminal {
            return Ok(terminal.clone());
        }
        let remembers = self.rate_weight.is_some();
        let (plant, weight) =
            (remembering(&self.plants[self.plants.len() - 1], remembers), self.stage_weight(remembers));
        let n = plant.sizes().0;
        let mut weights = Weights::new(weight.get(..n, ..n).to_owned(), weight.get(n.., n..).to_owned())?;
        if weight.get(..n, n..).norm_max() > 0.0 {
            weights = weights.with_cross(weight.get(..n, n..).to_owned())?;
        }
        let solution = Lqr::new(plant, weights)?.solve(&Default::default())?;
        solution.status.is_optimal().then_some(solution.riccati).ok_or(MpcError::NoTerminal)
    }

    /// The same with the terminal weight worked out, once for every later use.
    pub(crate) fn resolved(&self) -> Result<Self, MpcError> {
        let mut mpc = self.clone();
        mpc.prepare()?;
        Ok(Self { terminal: Some(self.terminal_weight()?), ..mpc })
    }

    /// Whether a stage depends on the input before it.
    pub(super) fn remembers_input(&self) -> bool {
        self.rate_weight.is_some()
            || self.signals[Signal::RateMax].is_given
            || self.terminal.as_ref().is_some_and(|terminal| terminal.nrows() > self.sizes().0)
    }

    /// The weight on (x, u), or on (x, previous u, u).
    pub(super) fn stage_weight(&self, remembers: bool) -> Mat<f64> {
        let (joined, (n, m)) = (self.weights.joined(), self.sizes());
        if !remembers {
            return joined;
        }
        let own = |i: usize| if i < n { Some(i) } else { (i >= n + m).then(|| i - m) };
        Mat::from_fn(n + 2 * m, n + 2 * m, |i, j| {
            let rate = self
                .rate_weight
                .as_ref()
                .filter(|_| i >= n && j >= n)
                .map_or(0.0, |rate| rate[((i - n) % m, (j - n) % m)]);
            own(i).zip(own(j)).map_or(0.0, |place| joined[place])
                + if own(i).is_some() == own(j).is_some() { rate } else { -rate }
        })
    }

    /// Whether the plant is yet to change.
    pub(super) fn varies(&self) -> bool {
        self.now + 1 < self.plants.len()
    }

    /// Moves on by a step under this input, and tells whether any signal has moved.
    #[inline]
    pub(super) fn advance(&mut self, input: &[f64]) -> bool {
        self.previous_input.copy_from_slice(input);
        self.now += usize::from(self.varies());
        self.signals.advance()
    }

    fn derives_input(&self) -> bool {
        (self.signals[Signal::Reference].is_given || self.signals[Signal::Disturbance].is_given)
            && !self.signals[Signal::InputReference].is_given
    }

    fn derived_rows(&self) -> usize {
        let lengths = [Signal::Reference, Signal::Disturbance].map(|signal| self.signals[signal].length());
        lengths[0].max(lengths[1]).max(self.plants.len() - self.now)
    }

    /// A moving reference is followed if it can be. A set point is held, up to its jump.
    fn derive_input(&mut self) -> Result<(), MpcError> {
        let (rows, m) = (self.derived_rows(), self.sizes().1);
        let [references, inputs, disturbances] = self.signals.tracking();
        let moves = |step: usize| references.row(step) != references.row(step + 1);
        for (step, input) in inputs.refill(rows).chunks_exact_mut(m).enumerate() {
            let place = (self.now + step).min(self.plants.len() - 1);
            let (plant, holder) = (&self.plants[place], &mut self.holders[place]);
            let (here, known) = (references.row(step), Some(disturbances.row(step)));
            let is_motion = moves(step) && (moves(step + 1) || step > 0 && moves(step - 1));
            let is_last = step > 0 && !moves(step) && moves(step - 1) && step + 1 == references.length();
            let mut reaches = |next: &[f64]| {
                // A passing disturbance need not be cancelled whole, but a lasting one must.
                let undisturbed = holder.lead(plant, [here, next], None, input);
                holder.lead(plant, [here, next], known, input) || undisturbed && step + 1 < rows
            };
            let next = references.row(step + 1);
            let is_found = is_motion && reaches(next) || reaches(here) || moves(step) && reaches(next);
            // A preview may end in mid-motion.
            if !(is_found || is_last && step > 1 && moves(step - 2) || !references.is_given) {
                return Err(MpcError::NotHeld(step));
            }
        }
        Ok(())
    }
}

/// The plant whose state is x stacked on the input before, if it `remembers`.
pub(super) fn remembering(plant: &Plant, remembers: bool) -> Plant {
    let (n, m) = plant.sizes();
    let extra = if remembers { m } else { 0 };
    Plant { a: padded(&plant.a, n + extra), b: faer::concat![[plant.b], [Mat::<f64>::identity(extra, m)]] }
}

/// A square matrix, filled up with zeros to this side.
pub(super) fn padded(matrix: &Mat<f64>, side: usize) -> Mat<f64> {
    Mat::from_fn(side, side, |i, j| if i.max(j) < matrix.nrows() { matrix[(i, j)] } else { 0.0 })
}
