//! The quadratic basis: J = x'Px and A = z'Hz with z = (x, u), for a gain u = −Kx with K = Huu⁻¹Hux.
//!
//! ```text
//! maximise  mean(x'Px)   subject to   H ⪰ 0,   mean(ζ𝓔) = 0 for each quadratic monomial ζ of z
//! ```
//!
//! Noise adds a constant to 𝓔, so 𝓔 has a free one and ζ has a 1, unless the monomials already span it.
//! No quadratic is 0 just where runs end, and falling would look free, so a termination counts as a plain step.
//! Inequalities, or a row for each sample, would be unbounded or wrong here.

use faer::linalg::solvers::Solve;
use faer::{Mat, Side};

use super::LearnError;
use crate::linalg::outer::{OuterSum, Terms};
use crate::linalg::small::{definite_inverse, inner, solve_semidefinite, spectrum, with_unit_diagonal};
use crate::linalg::{entries, svec};
use crate::model::{Expr, Model, ModelError};
use crate::program::{Certificate, Status};
use crate::sim::{Step, Transitions};
use crate::solver::Settings;

/// The most states and inputs together.
const SIZE_LIMIT: usize = 80;
/// Monomials whose correlations have an eigenvalue below this depend on each other.
const DEPENDENT: f64 = 1e-11;
const LSPI_STEPS: usize = 100;

/// The regression of a log's costs and next states on its quadratic monomials.
///
/// ```
/// use bellcone::faer::{Mat, mat};
/// use bellcone::learn::Quadratic;
/// use bellcone::sim::{Exploring, Idle, LinearSystem, Plant, rollouts};
///
/// let plant = Plant::new(mat![[1.0]], mat![[1.0]])?;
/// let mut system = LinearSystem { weight: Some(Mat::identity(2, 2)), ..LinearSystem::new(plant, 0.0) };
/// let log = rollouts(&mut system, &mut Exploring::new(Idle, 1.0), 1, 10, 0);
/// let (gain, _) = Quadratic::new(&log, 1.0)?.solve(&Default::default())?.regulator.unwrap();
/// assert!((gain[(0, 0)] - 0.618034).abs() < 1e-5);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Quadratic<'a> {
    log: &'a Transitions,
    discount: f64,
    /// The root mean square of each entry of z, in which the rest is measured.
    units: Vec<f64>,
    /// The triangle of P + H is the first column, plus the others times the triangle of P.
    fit: Mat<f64>,
    /// The mean of xx'.
    spread: Mat<f64>,
}

/// The semidefinite program, in the units of the data's root mean squares.
#[derive(Debug)]
pub struct QuadraticProgram {
    /// The program, open to further variables and constraints.
    pub model: Model,
    /// P.
    pub riccati: Expr,
}

/// A learned gain.
#[derive(Clone, Debug)]
pub struct QuadraticSolution {
    /// The program's status; for LSPI `Finished` or `Diverged`.
    pub status: Status,
    /// The mean of x'Px over the data.
    pub objective: f64,
    /// K and P, if there are any.
    pub regulator: Option<(Mat<f64>, Mat<f64>)>,
    /// The standard deviation of 𝓔, which includes the noise.
    pub bellman_error: f64,
    /// For LSPI, the objective after each step.
    pub curve: Vec<f64>,
    /// What the check of the program measured.
    pub certificate: Option<Certificate>,
    /// The solver or the method.
    pub solver: &'static str,
    /// Its iterations.
    pub iterations: usize,
}

/// The places of a triangle, column after column.
fn triangle(side: usize) -> impl Iterator<Item = (usize, usize)> + Clone {
    (0..side).flat_map(|j| (0..=j).map(move |i| (i, j)))
}

fn packed(matrix: &Mat<f64>) -> Vec<f64> {
    triangle(matrix.nrows()).map(|place| matrix[place]).collect()
}

fn unpacked(side: usize, entry: impl Fn(usize) -> f64) -> Mat<f64> {
    Mat::from_fn(side, side, |i, j| entry(svec::index(i, j)))
}

/// The coefficients of a symmetric matrix's triangle in z'Mz.
fn monomials(z: &[f64]) -> impl Iterator<Item = f64> {
    triangle(z.len()).map(|(i, j)| if i == j { z[i] * z[j] } else { 2.0 * z[i] * z[j] })
}

fn has_next(step: &Step<'_>) -> bool {
    step.next_x.iter().all(|entry| entry.is_finite())
}

fn measured<'a>(entries: impl IntoIterator<Item = &'a f64>, units: &[f64]) -> Vec<f64> {
    entries.into_iter().zip(units).map(|(entry, unit)| entry / unit).collect()
}

impl<'a> Quadratic<'a> {
    /// It is an error if the log does not determine every quadratic term.
    pub fn new(log: &'a Transitions, discount: f64) -> Result<Self, LearnError> {
        LearnError::require_sound(log, discount)?;
        let (n, p, samples) = (log.x().ncols(), log.x().ncols() + log.u().ncols(), log.len() as f64);
        (p <= SIZE_LIMIT)
            .ok_or(LearnError::TooLarge("states and inputs for the quadratic basis", SIZE_LIMIT))?;
        let units: Vec<f64> = log
            .x()
            .col_iter()
            .chain(log.u().col_iter())
            .map(|column| column.norm_l2() / samples.sqrt())
            .collect();
        let (terms, unknowns) = (svec::length(p), svec::length(n));
        units.iter().all(|unit| unit.is_normal()).ok_or(LearnError::Unexcited(terms))?;

        // The columns are ζ with its 1, the cost, and the next state's monomials.
        let (mut sum, mut both) =
            (OuterSum::new((terms + 1, terms + 2 + unknowns), usize::MAX), Terms::new());
        for step in log.steps().filter(has_next) {
            let (z, next) = (measured(step.x.iter().chain(step.u), &units), measured(step.next_x, &units));
            both.clear();
            both.extend(
                monomials(&z)
                    .chain([1.0, step.cost()])
                    .chain(monomials(&next).map(|term| discount * term))
                    .enumerate(),
            );
            sum.add(&both[..=terms], &both);
        }
        let mut means = Mat::zeros(terms + 1, terms + 2 + unknowns);
        entries(&sum.finish((log.steps().filter(has_next).count() as f64).recip()))
            .for_each(|(i, j, mean)| means[(i, j)] = mean);
        let gram = |size: usize| means.get(..size, ..size).to_owned();
        let size = [terms + 1, terms]
            .into_iter()
            .find(|&size| spectrum(&with_unit_diagonal(&gram(size)).1).0 > DEPENDENT)
            .ok_or(LearnError::Unexcited(terms))?;
        let fit = solve_semidefinite(&gram(size), &means.get(..size, terms + 1..).to_owned())
            .get(..terms, ..)
            .to_owned();
        let spread =
            Mat::from_fn(n, n, |i, j| means[(terms, svec::index(i, j))] / if i == j { 1.0 } else { 2.0 });
        Ok(Self { log, discount, units, fit, spread })
    }

    /// The semidefinite program, with its equalities solved for H.
    pub fn program(&self) -> QuadraticProgram {
        let (n, side, mut model) = (self.spread.nrows(), self.units.len(), Model::new());
        let p = model.symmetric("P", n);
        let terms = self.fit.get(.., 1..).to_owned()
            * p.vec().select(&triangle(n).map(|(i, j)| j * n + i).collect::<Vec<_>>())
            + self.fit.col_as_slice(0);
        let q = terms
            .select(&(0..side * side).map(|k| svec::index(k % side, k / side)).collect::<Vec<_>>())
            .reshape(side, side);
        let state = Mat::<f64>::identity(n, side);
        model.psd("advantage", q - state.transpose() * &p * &state);
        model.maximize(p.dot(&self.spread));
        QuadraticProgram { model, riccati: p }
    }

    /// Convex Q-learning: solves the program.
    pub fn solve(&self, settings: &Settings) -> Result<QuadraticSolution, LearnError> {
        let program = self.program();
        let answer = program.model.solve_finely(settings)?;
        let (outcome, p) = (
            answer.outcome(),
            answer.candidate(&program.riccati).ok().filter(|_| *answer.status() != Status::Unbounded),
        );
        let solution = self.solution(outcome.status.clone(), p.as_ref(), outcome.solver);
        Ok(QuadraticSolution {
            objective: outcome.objective,
            certificate: outcome.certificate,
            iterations: outcome.iterations,
            ..solution
        })
    }

    /// Least-squares policy iteration from a gain, which must be stabilising.
    pub fn lspi(&self, gain: &Mat<f64>, settings: &Settings) -> Result<QuadraticSolution, LearnError> {
        settings.validate().map_err(ModelError::from)?;
        let (n, m) = (self.spread.nrows(), self.units.len() - self.spread.nrows());
        LearnError::require(
            gain.shape() == (m, n) && gain.is_all_finite(),
            "the gain",
            "finite, with a row for each input and a column for each state",
        )?;
        let (mut k, mut curve, mut p) =
            (Mat::from_fn(m, n, |i, j| gain[(i, j)] * self.units[j] / self.units[n + i]), Vec::new(), None);
        while curve.len() < LSPI_STEPS && settings.monitor.stopped().is_none() {
            let closed = faer::concat![[Mat::<f64>::identity(n, n)], [-&k]];
            let under = |column| {
                packed(&(closed.transpose() * unpacked(n + m, |term| self.fit[(term, column)]) * &closed))
            };
            let columns: Vec<Vec<f64>> = (0..self.fit.ncols()).map(under).collect();
            let system = Mat::from_fn(columns.len() - 1, columns.len() - 1, |i, j| {
                f64::from(i == j) - columns[j + 1][i]
            });
            let found = system.partial_piv_lu().solve(faer::ColRef::from_slice(&columns[0]));
            let next = unpacked(n, |term| found[term]);
            // The cost of a gain that does not stabilise solves the equations too, but is not semidefinite.
            let (least, greatest) = spectrum(&next);
            let is_sound = least >= -0.1 * greatest
                && definite_inverse(&self.q(&next).get(n.., n..).to_owned()).is_some();
            curve.push(inner(&next, &self.spread));
            p = (is_sound && greatest.is_finite()).then_some(next);
            let Some(better) = p.as_ref().map(|p| self.gain(p)) else { break };
            if (&better - std::mem::replace(&mut k, better.clone())).norm_l2() <= 1e-12 * better.norm_l2() {
                break;
            }
        }
        let solution = self.solution(settings.ending(p.is_some()), p.as_ref(), "lspi");
        Ok(QuadraticSolution { iterations: curve.len(), curve, ..solution })
    }

    /// The matrix of Q = J + A that goes with P.
    fn q(&self, p: &Mat<f64>) -> Mat<f64> {
        let terms = self.fit.col(0) + self.fit.get(.., 1..) * faer::ColRef::from_slice(&packed(p));
        unpacked(self.units.len(), |term| terms[term])
    }

    fn gain(&self, p: &Mat<f64>) -> Mat<f64> {
        let (q, n) = (self.q(p), p.nrows());
        let (curvature, pull) = (q.get(n.., n..).to_owned(), q.get(n.., ..n).to_owned());
        curvature
            .llt(Side::Lower)
            .map_or_else(|_| solve_semidefinite(&curvature, &pull), |factor| factor.solve(&pull))
    }

    fn solution(&self, status: Status, p: Option<&Mat<f64>>, solver: &'static str) -> QuadraticSolution {
        let (n, units) = (self.spread.nrows(), &self.units);
        let regulator = p.map(|p| {
            let k = self.gain(p);
            (
                Mat::from_fn(k.nrows(), n, |i, j| k[(i, j)] * units[n + i] / units[j]),
                Mat::from_fn(n, n, |i, j| p[(i, j)] / (units[i] * units[j])),
            )
        });
        let (objective, bellman_error) =
            p.map_or((f64::NAN, f64::NAN), |p| (inner(p, &self.spread), self.deviation(p)));
        QuadraticSolution {
            status,
            objective,
            regulator,
            bellman_error,
            curve: Vec::new(),
            certificate: None,
            solver,
            iterations: 0,
        }
    }

    fn deviation(&self, p: &Mat<f64>) -> f64 {
        let (q, p) = (packed(&self.q(p)), packed(p));
        let form = |matrix: &[f64], z: Vec<f64>| {
            monomials(&z).zip(matrix).map(|(term, entry)| term * entry).sum::<f64>()
        };
        let error = |step: Step<'_>| {
            step.cost() + self.discount * form(&p, measured(step.next_x, &self.units))
                - form(&q, measured(step.x.iter().chain(step.u), &self.units))
        };
        let errors: Vec<f64> = self
            .log
            .steps()
            .filter(has_next)
            .step_by(self.log.len().div_ceil(super::problem::PROBES))
            .map(error)
            .collect();
        let mean = errors.iter().sum::<f64>() / errors.len() as f64;
        (errors.iter().map(|error| (error - mean).powi(2)).sum::<f64>() / errors.len() as f64).sqrt()
    }
}
