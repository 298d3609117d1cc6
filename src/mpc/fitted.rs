//! A nonlinear model from transitions, by least squares on a basis: x⁺ = x + Θ'φ(x, u).

use faer::Mat;

use super::MpcError;
use crate::basis::{Basis, Polynomial};
use crate::linalg::small::solve_semidefinite;
use crate::sim::{Environment, Outcome, Rng, Transitions, wrapped};

/// The most features, whose square the fit takes.
const FEATURE_LIMIT: usize = 3_000;
/// The transitions whose features are held at once.
const BATCH: usize = 1024;

/// A fitted model. Its basis sees the state and the input, with each angle replaced by its cosine and its sine.
///
/// ```
/// use bellcone::mpc::FittedModel;
/// use bellcone::sim::{AnyOf, Pendulum, evenly, scattered};
///
/// let region = [(-3.0, 3.0), (-5.0, 5.0)];
/// let log = scattered(&mut Pendulum::default(), &mut AnyOf(vec![-2.0, 2.0]), 100, 0, evenly(&region));
/// assert!(FittedModel::polynomial(&log, vec![0], 1)?.residuals[1] < 1e-6);
/// # Ok::<(), bellcone::mpc::MpcError>(())
/// ```
#[derive(Clone, Debug)]
pub struct FittedModel<B> {
    /// The basis.
    pub basis: B,
    angles: Vec<usize>,
    sizes: (usize, usize),
    weights: Mat<f64>,
    /// The root mean square of each state's residuals.
    pub residuals: Vec<f64>,
}

fn point(angles: &[usize], state: &[f64], input: &[f64]) -> Vec<f64> {
    let mut point = Vec::new();
    for (k, entry) in state.iter().enumerate() {
        if angles.contains(&k) { point.extend([entry.cos(), entry.sin()]) } else { point.push(*entry) }
    }
    point.extend(input);
    point
}

fn require_dimension(basis: &impl Basis, angles: &[usize], (n, m): (usize, usize)) -> Result<(), MpcError> {
    let dimension = point(angles, &vec![0.0; n], &vec![0.0; m]).len();
    let fits = basis.dimension() == dimension && angles.iter().all(|&angle| angle < n);
    fits.ok_or(MpcError::Fit(format!(
        "the basis needs {dimension} coordinates, and each angle must be an entry of the state"
    )))
}

impl FittedModel<Polynomial> {
    /// The fit on the monomials up to a degree.
    pub fn polynomial(log: &Transitions, angles: Vec<usize>, degree: usize) -> Result<Self, MpcError> {
        let mut points = log.steps().map(|step| point(&angles, step.x, step.u));
        let first = points.next().ok_or(MpcError::Fit("there are no transitions".to_owned()))?;
        let (mut low, mut high) = (first.clone(), first);
        for point in points {
            (0..point.len()).for_each(|k| (low[k], high[k]) = (low[k].min(point[k]), high[k].max(point[k])));
        }
        if low.iter().zip(&high).any(|(low, high)| low == high) {
            return Err(MpcError::Fit("some state or input never changes in the data".to_owned()));
        }
        Self::new(log, angles, Polynomial::new(low, high, degree)?)
    }
}

impl<B: Basis> FittedModel<B> {
    /// The fit on any basis. `angles` are the entries of the state that wrap around.
    pub fn new(log: &Transitions, angles: Vec<usize>, basis: B) -> Result<Self, MpcError> {
        let (sizes @ (n, _), size) = ((log.x().ncols(), log.u().ncols()), basis.size());
        require_dimension(&basis, &angles, sizes)?;
        if size > FEATURE_LIMIT.min(log.len()) {
            return Err(MpcError::Fit(format!(
                "{size} features need as many transitions, and there are {}; at most {FEATURE_LIMIT} are taken",
                log.len()
            )));
        }
        // The features and the changes of the state, side by side.
        let mut moments = Mat::<f64>::zeros(size + n, size + n);
        for start in (0..log.len()).step_by(BATCH) {
            let mut batch = Mat::<f64>::zeros(size + n, BATCH.min(log.len() - start));
            for j in 0..batch.ncols() {
                let step = log.step(start + j);
                basis.evaluate(&point(&angles, step.x, step.u), &mut |k, value| batch[(k, j)] = value);
                (0..n).for_each(|i| batch[(size + i, j)] = step.next_x[i] - step.x[i]);
                angles.iter().for_each(|&angle| batch[(size + angle, j)] = wrapped(batch[(size + angle, j)]));
            }
            moments += &batch * batch.transpose();
        }
        let cross = moments.get(..size, size..).to_owned();
        let weights = solve_semidefinite(&moments.get(..size, ..size).to_owned(), &cross);
        let left = moments.get(size.., size..) - cross.transpose() * &weights;
        let residuals = (0..n).map(|i| (left[(i, i)].max(0.0) / log.len() as f64).sqrt()).collect();
        Ok(Self { basis, angles, sizes, weights, residuals })
    }

    /// The model of an earlier fit, with this many inputs.
    pub fn from_weights(
        weights: Mat<f64>,
        inputs: usize,
        angles: Vec<usize>,
        basis: B,
    ) -> Result<Self, MpcError> {
        let sizes = (weights.ncols(), inputs);
        require_dimension(&basis, &angles, sizes)?;
        crate::lqr::LqrError::require_matrix("the weights", &weights, (basis.size(), sizes.0))?;
        Ok(Self { basis, angles, sizes, weights, residuals: Vec::new() })
    }

    /// Θ, with a row for each feature.
    pub fn weights(&self) -> &Mat<f64> {
        &self.weights
    }
}

impl<B: Basis> Environment for FittedModel<B> {
    fn sizes(&self) -> (usize, usize) {
        self.sizes
    }

    fn reset(&mut self, _rng: &mut Rng, state: &mut [f64]) {
        state.fill(0.0);
    }

    fn step(&mut self, state: &[f64], input: &[f64], _rng: &mut Rng, next: &mut [f64]) -> Outcome {
        next.copy_from_slice(state);
        self.basis.evaluate(&point(&self.angles, state, input), &mut |k, value| {
            next.iter_mut()
                .zip(self.weights.row(k).iter())
                .for_each(|(entry, weight)| *entry += value * weight)
        });
        Outcome::default()
    }
}
