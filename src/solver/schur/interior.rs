//! The primal-dual loop: Mehrotra's predictor and corrector, until a solution or a certificate appears.

use super::NAME;
use super::complement::{self, Complement};
use super::cones::{Cones, reach_of_signs};
use super::constraints::Constraints;
use super::newton::{Aim, Newton, Point, Residuals, System};
use crate::linalg::{abs_dot, dot, largest};
use crate::program::Program;
use crate::progress::Progress;
use crate::solver::stacked::Stacked;
use crate::solver::{Answer, Claim, Goal, SolveError};

const ITERATION_LIMIT: usize = 150;
/// Iterations without progress after which rounding has taken over.
const PATIENCE: usize = 4;
/// The errors here are measured much as the check measures them, so they need less of a margin than the goal has…
const LENIENCY: f64 = 30.0;
/// …and within this factor of that, the first iteration that gains little is the last.
const NEARLY: f64 = 15.0;
/// A certificate must be this much more exact than a solution.
const RAY_STRICTNESS: f64 = 1e4;
/// The first μ of each attempt, in units of the objective. Large duals keep x small where many points are optimal.
const FIRST_MU: [f64; 4] = [10.0, 10.0, 1e4, 100.0];
/// Further from an ending than this, the complement is well conditioned, and steps need no refinement.
const REFINE_BELOW: f64 = 1e-3;
/// Even then the residuals are measured afresh this often.
const MEASURE_EVERY: usize = 5;
/// The share of its reach to which the predictor and the corrector find it.
const PRECISIONS: [f64; 2] = [0.05, 0.005];

/// How far a point is from each of the three endings.
#[derive(Clone, Copy)]
struct Errors {
    optimal: f64,
    infeasible: f64,
    unbounded: f64,
}

struct Loop<'a> {
    system: System<'a>,
    cones: Cones<'a>,
    complement: Box<dyn Complement + 'a>,
    point: Point,
    primal_sizes: Vec<f64>,
    constant: f64,
    goal: Goal<'a>,
}

pub(super) fn solve(program: &Program, goal: Goal<'_>) -> Result<Answer, SolveError> {
    let data = Stacked::new(program);
    let constraints = Constraints::new(&data);
    let complement = complement::for_program(&data.p, &constraints)?;
    let units = goal.units;
    let slack_units = data.sizes(&units.slack);
    let primal_sizes: Vec<f64> = constraints
        .origin
        .iter()
        .zip(&constraints.b)
        .map(|(&row, b)| slack_units[row].max(b.abs()))
        .collect();
    let unit_cost = |j: usize| units.variable.get(j).map_or(1.0, |unit| units.objective / unit);
    let dual_sizes = data.q.iter().enumerate().map(|(j, q)| q.abs().max(unit_cost(j))).collect();
    let mu = units.objective * FIRST_MU[goal.retry % FIRST_MU.len()];
    let (cones, s, z) = Cones::new(&constraints, &primal_sizes, mu)?;
    let point = Point { x: vec![0.0; data.q.len()], s, z, tau: 1.0, kappa: mu };
    let system = System { p: &data.p, q: &data.q, constraints: &constraints, dual_sizes };
    Ok(Loop { system, cones, complement, point, primal_sizes, constant: program.constant, goal }.run(&data))
}

impl Loop<'_> {
    fn run(mut self, data: &Stacked) -> Answer {
        let target = LENIENCY * self.goal.accuracy;
        let (mut best, mut least_error) = (Claim::Failure("numerical breakdown".to_owned()), f64::INFINITY);
        let (mut iterations, mut idle, mut least_mu) = (0, 0, f64::INFINITY);
        let mut is_inside = self.cones.scale(self.point.pair());
        let mut residuals = self.system.residuals(&self.point);
        loop {
            let (errors, mu) = (self.errors(&residuals), self.point.complementarity());
            let error = errors.optimal.min(RAY_STRICTNESS * errors.infeasible.min(errors.unbounded));
            // Far from any ending, the errors may rise while the embedding makes progress.
            let is_gaining = error < 0.9 * least_error || mu < 0.9 * least_mu && least_error > 1e-4;
            idle = if is_gaining { 0 } else { idle + 1 };
            let is_done = error <= target || least_error <= NEARLY * target && error > 0.5 * least_error;
            let is_best = error < least_error;
            least_error = least_error.min(error);
            least_mu = least_mu.min(mu);
            let is_stopped = self
                .goal
                .monitor
                .report(Progress { solver: NAME, step: iterations, error, target })
                .is_some();
            let is_stuck = !is_inside || idle >= PATIENCE || iterations == ITERATION_LIMIT;
            let is_last = is_done || is_stopped || is_stuck || !self.complement.factor(&mut self.cones);
            // Copying every early iterate would cost more than it could save.
            if is_best && error < REFINE_BELOW || is_last && least_error >= REFINE_BELOW && error.is_finite()
            {
                best = self.claim(errors, error, data);
            }
            if is_last {
                return Answer { claim: best, iterations };
            }
            let is_exact = error >= REFINE_BELOW && self.system.constraints.equalities.is_empty();
            let kept = self.take_step(&residuals, (!is_exact).then_some(target));
            is_inside = kept.is_some();
            residuals = match kept.filter(|_| is_exact && iterations % MEASURE_EVERY > 0) {
                Some(kept) => self.system.shrunk(&self.point, residuals, kept),
                None => self.system.residuals(&self.point),
            };
            iterations += 1;
        }
    }

    fn errors(&self, residuals: &Residuals) -> Errors {
        let (Point { x, s, z, tau, .. }, System { q, constraints, .. }) = (&self.point, &self.system);
        let primal_error = |residual: &mut dyn Iterator<Item = f64>| {
            largest(residual.zip(&self.primal_sizes).map(|(entry, size)| entry / size))
        };
        let (cost, price) = (dot(q, x), dot(&constraints.b, z));
        let objective = (cost + 0.5 * dot(x, &residuals.px) / tau) / tau;
        let doubt = (dot(s, z) + abs_dot(x, &residuals.dual) + abs_dot(z, &residuals.primal)) / (tau * tau);
        let gap = self.goal.relative_gap(objective, objective - doubt, self.constant);
        let feasibility = primal_error(&mut residuals.primal.iter().copied())
            .max(self.system.dual_error(&residuals.dual))
            / tau;

        let over = |size: f64, gain: f64| {
            if gain > 0.0 && self.point.kappa > *tau * self.goal.units.objective {
                size * self.goal.units.objective / gain
            } else {
                f64::INFINITY
            }
        };
        let drift =
            primal_error(&mut residuals.primal.iter().zip(&constraints.b).map(|(entry, b)| entry + tau * b));
        Errors {
            optimal: largest([gap, feasibility]),
            infeasible: over(self.system.dual_error(&residuals.adjoint), -price),
            unbounded: over(drift.max(self.system.dual_error(&residuals.px)), -cost),
        }
    }

    fn claim(&self, errors: Errors, error: f64, data: &Stacked) -> Claim {
        let scaled = |values: Vec<f64>| values.into_iter().map(|value| value / self.point.tau).collect();
        let (x, z) = (data.primal(&self.point.x), data.dual(&self.cones.whole_dual(&self.point.z)));
        match () {
            () if errors.optimal <= error => Claim::Point { x: scaled(x), z: scaled(z) },
            () if errors.infeasible <= errors.unbounded => Claim::Infeasible(z),
            () => Claim::Unbounded(x),
        }
    }

    /// The share of the residuals that the step should have kept, if the new point is inside the cones.
    /// Given the error that is aimed at, it refines the step.
    fn take_step(&mut self, residuals: &Residuals, target: Option<f64>) -> Option<f64> {
        let (point, cones) = (&self.point, &mut self.cones);
        let reach = |cones: &mut Cones<'_>, step: &Point, limit: f64, precision: f64| {
            let limit = reach_of_signs(&[point.tau, point.kappa], &[step.tau, step.kappa], limit);
            cones.reach(point.pair(), step.pair(), limit, precision)
        };
        let mut newton = Newton::new(&self.system, point, residuals, cones, self.complement.as_mut());
        let predictor = newton.predictor(cones);
        let foreseen = reach(cones, &predictor, 1.0, PRECISIONS[0]);
        let sigma = (1.0 - foreseen).powi(if cones.has_matrices() { 2 } else { 3 });
        let mu = sigma * point.complementarity() / (cones.degree() + 1) as f64;
        let aim = Aim {
            share: 1.0 - sigma,
            c: cones.aim(mu, point.pair(), predictor.pair()),
            c_kappa: mu - point.tau * point.kappa - predictor.tau * predictor.kappa,
        };
        let allowed = |target: f64| {
            (0.05 * self.system.dual_error(&residuals.dual)).max(0.01 * target * point.tau.min(1.0).powi(2))
        };
        let step = newton.corrector(cones, &aim, target.map(allowed));

        // Matrices need more room from the boundary, the more so after a short prediction.
        let caution = if cones.has_matrices() { 0.9 + 0.09 * foreseen } else { 0.99 };
        let (mut length, mut taken) = (caution * reach(cones, &step, caution.recip(), PRECISIONS[1]), 0.0);
        // The reach of a matrix is an estimate, so a step may have to be taken back in part.
        (0..8).find_map(|_| {
            self.point.advance(length - taken, &step);
            self.cones.advance(length - taken);
            (taken, length) = (length, 0.8 * length);
            self.cones.scale(self.point.pair()).then_some(1.0 - taken * aim.share)
        })
    }
}
