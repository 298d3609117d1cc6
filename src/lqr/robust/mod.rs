//! Robust synthesis (Dean, Mania, Matni, Recht and Tu): a controller with a bound on its cost that holds for
//! every plant within given distances of a model, under noise of covariance I.

mod fir;
mod static_gain;

pub use fir::ResponseProgram;
pub use static_gain::{FALLBACK_LIMIT as STATIC_FALLBACK_LIMIT, StaticProgram};

use super::{Controller, LqrError, Weights};
use crate::linalg::{largest, relative};
use crate::model::{Model, ModelError, Solution};
use crate::program::{Certificate, Outcome, Status};
use crate::sim::Plant;
use crate::solver::Settings;

/// A program's tolerances, as shares of the one asked for, in the order in which they are tried.
const TIGHTENINGS: [f64; 2] = [0.05, 1e-3];

/// Bounds on the spectral norms of the errors in A and in B.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Radii {
    /// ε_A.
    pub a: f64,
    /// ε_B.
    pub b: f64,
}

/// The kind of controller.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Structure {
    /// A static gain, with one Lyapunov function for all the plants.
    Static(Bound),
    /// System level synthesis, with a response of this many steps.
    FiniteResponse(usize),
}

/// How a static gain's cost is bounded, where f is the optimum of its program at a γ below 1.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Bound {
    /// The least f/(1 − γ²).
    #[default]
    Tight,
    /// The least f/(1 − γ)², as published.
    Published,
    /// f/(1 − γ²) at this γ.
    Fixed(f64),
}

impl Structure {
    /// Refuses a γ or a length out of range, for a plant with these numbers of states and inputs.
    pub(crate) fn validate(self, sizes: (usize, usize)) -> Result<(), LqrError> {
        match self {
            Self::Static(Bound::Fixed(gamma)) => {
                LqrError::require(gamma > 0.0 && gamma < 1.0, "gamma", "above 0 and below 1")
            }
            Self::Static(_) => Ok(()),
            Self::FiniteResponse(length) => fir::validate(length, sizes),
        }
    }
}

/// A model of a plant, its weights, and how far it may be from the truth.
#[derive(Clone, Debug)]
pub struct RobustLqr {
    plant: Plant,
    weights: Weights,
    radii: Radii,
}

/// A controller with a bound that was recomputed from it.
#[derive(Clone, Debug)]
pub struct Design {
    /// The controller.
    pub controller: Controller,
    /// No plant within the radii costs more under it.
    pub bound: f64,
    /// The gain of the loop through the model's error, which is below 1.
    pub gamma: f64,
    /// The share of that gain's budget that goes to the error in A.
    pub alpha: f64,
}

/// The end of a robust synthesis.
#[derive(Clone, Debug)]
pub struct Synthesis {
    /// `Optimal` if no controller of the kind has a lower bound, and `Infeasible` if none has any.
    pub status: Status,
    /// The design's bound; without one, infinite if infeasible and otherwise NaN.
    pub objective: f64,
    /// The design. Its bound holds even if the status is `Unverified`.
    pub design: Option<Design>,
    /// Without a design: about the greatest factor on both radii for which there is one. It is 0 if an exact model would not do.
    pub shrink: Option<f64>,
    /// What the check measured.
    pub certificate: Option<Certificate>,
    /// The solver that gave the answer.
    pub solver: &'static str,
    /// Its iterations.
    pub iterations: usize,
}

impl Synthesis {
    fn without_design(
        status: Status,
        certificate: Option<Certificate>,
        solver: &'static str,
        iterations: usize,
    ) -> Self {
        let objective = if status == Status::Infeasible { f64::INFINITY } else { f64::NAN };
        Self { status, objective, design: None, shrink: None, certificate, solver, iterations }
    }

    /// A design is optimal if its bound exceeds the least by a share of at most `dual` + `gap`.
    fn of(
        design: Design,
        [dual, gap]: [f64; 2],
        solver: &'static str,
        iterations: usize,
        settings: &Settings,
    ) -> Self {
        let status = settings.verdict(largest([dual + gap]) <= settings.tolerance);
        let certificate = Some(Certificate::Point { primal: 0.0, dual, gap });
        Self {
            objective: design.bound,
            design: Some(design),
            ..Self::without_design(status, certificate, solver, iterations)
        }
    }

    /// Solves a program whose optimum is the least bound, until the design that is `read` from its point attains that.
    fn of_program(
        model: &Model,
        settings: &Settings,
        read: impl Fn(&Solution) -> Option<Design>,
    ) -> Result<Self, LqrError> {
        let mut best = Self::without_design(settings.verdict(false), None, "none", 0);
        for tightening in TIGHTENINGS {
            let answer = model.solve_with(&settings.finer(tightening))?;
            best = best.or(Self::of_outcome(answer.outcome(), read(&answer), settings));
            if best.is_settled() || !answer.status().is_optimal() {
                break;
            }
        }
        Ok(best)
    }

    fn of_outcome(outcome: &Outcome, design: Option<Design>, settings: &Settings) -> Self {
        let Outcome { certificate, solver, iterations, .. } = *outcome;
        let Some(design) = design else {
            let status =
                if outcome.status.is_optimal() { settings.verdict(false) } else { outcome.status.clone() };
            return Self::without_design(status, certificate, solver, iterations);
        };
        let doubt = certificate.map_or(f64::INFINITY, |certificate| certificate.error());
        let gap = relative((design.bound - outcome.objective).abs(), design.bound.max(1e-6 * outcome.unit));
        Self::of(design, [doubt, gap], solver, iterations, settings)
    }

    fn is_settled(&self) -> bool {
        !matches!(self.status, Status::Unverified(_))
    }

    /// The settled one of two answers, or else the one with the lower bound.
    fn or(self, other: Self) -> Self {
        let bound = |answer: &Self| answer.design.as_ref().map_or(f64::INFINITY, |design| design.bound);
        let is_contradicted = other.status == Status::Infeasible && self.design.is_some();
        if !is_contradicted && (other.is_settled() || bound(&other) <= bound(&self)) { other } else { self }
    }
}

impl RobustLqr {
    /// The problem for all plants within the radii of this one.
    pub fn new(plant: Plant, weights: Weights, radii: Radii) -> Result<Self, LqrError> {
        weights.require_sizes(plant.sizes())?;
        let is_radius = |radius: f64| (0.0..1e100).contains(&radius);
        LqrError::require(is_radius(radii.a) && is_radius(radii.b), "the radii", "finite and not negative")?;
        Ok(Self { plant, weights, radii })
    }

    /// Solves by the structured road under [`Choice::Auto`](crate::solver::Choice::Auto), and by the
    /// semidefinite program under a named solver or if that stalls.
    pub fn solve(&self, structure: Structure, settings: &Settings) -> Result<Synthesis, LqrError> {
        settings.validate().map_err(ModelError::from)?;
        structure.validate(self.plant.sizes())?;
        match structure {
            Structure::Static(bound) => static_gain::solve(self, bound, settings),
            Structure::FiniteResponse(length) => fir::solve(self, length, settings),
        }
    }

    /// The program whose optimum is the least bound. For the published one, that takes a search for γ.
    pub fn program(&self, structure: Structure) -> Result<Model, LqrError> {
        structure.validate(self.plant.sizes())?;
        Ok(match structure {
            Structure::Static(Bound::Tight) => self.static_program(None).model,
            Structure::Static(Bound::Fixed(gamma)) => self.static_program(Some(gamma)).model,
            Structure::Static(Bound::Published) => {
                let gamma = self
                    .solve(structure, &Settings::default())?
                    .design
                    .map_or(0.5, |design| design.gamma.max(1e-9));
                self.static_program_with(static_gain::Budget::Tangent(gamma)).model
            }
            Structure::FiniteResponse(length) => self.response_program(length).model,
        })
    }

    /// The radius of each row of [x; u].
    fn radius(&self, row: usize) -> f64 {
        if row < self.plant.sizes().0 { self.radii.a } else { self.radii.b }
    }
}
