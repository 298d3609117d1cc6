//! OSQP: an ADMM method for LPs and QPs, at its best on warm-started sequences.

use std::borrow::Cow;
use std::iter::repeat_n;

use osqp::{CscMatrix, Problem, Status};
use sprs::CsMat;

use super::stacked::Stacked;
use super::{Answer, Backend, Claim, Goal, SolveError};
use crate::linalg::largest;
use crate::program::{Cone, Program};
use crate::progress::Progress;

const NAME: &str = "osqp";
/// OSQP's stand-in for infinity. With a true one it never detects infeasibility.
const NO_BOUND: f64 = 1e30;
/// OSQP has no callback, so it runs in rounds that each touch about this many matrix entries.
const WORK_PER_ROUND: usize = 20_000_000;
/// By default OSQP times its step-size updates by the clock, which does not repeat. Frequent updates
/// are usually fastest, but can keep an LP from converging, so each retry waits longer between them.
const RHO_INTERVALS: [u32; 4] = [25, 200, 1000, 5000];

/// The OSQP backend. Between solves it keeps its factorisation, and starts from its last answer.
pub struct Osqp {
    workspace: Option<(Stacked, Problem)>,
    iteration_limit: usize,
}

impl Default for Osqp {
    fn default() -> Self {
        Self::with_iteration_limit(100_000)
    }
}

impl Backend for Osqp {
    fn name(&self) -> &'static str {
        NAME
    }

    fn solve(&mut self, program: &Program, goal: Goal<'_>) -> Result<Answer, SolveError> {
        SolveError::require_cones(NAME, program, Cone::is_polyhedral)?;
        // Its factor is the same as Clarabel's.
        SolveError::require_memory(NAME, super::clarabel::bytes_needed(program))?;
        // New units for each solve would spoil the warm start and the factorisation, so they are only a retry.
        Ok(if goal.retry == 0 {
            self.run(program, goal)
        } else {
            goal.in_units(program, |program, _| self.run(program, goal))
        })
    }

    fn reset(&mut self) {
        self.workspace = None;
    }
}

impl Osqp {
    fn run(&mut self, program: &Program, Goal { accuracy, retry, monitor, .. }: Goal<'_>) -> Answer {
        let data = Stacked::new(program);
        let interval = RHO_INTERVALS[retry.min(RHO_INTERVALS.len() - 1)];
        let mut problem = match self.prepare(&data, interval) {
            Ok(problem) => problem,
            Err(error) => return Answer { claim: Claim::Failure(error.to_string()), iterations: 0 },
        };
        let round = WORK_PER_ROUND / (data.a.nnz() + data.p.nnz() + data.q.len());
        problem.update_max_iter(round.min(self.iteration_limit).max(2 * interval as usize) as u32);
        problem.update_eps_abs(accuracy);
        problem.update_eps_rel(accuracy);
        problem.update_eps_prim_inf(1e-3 * accuracy);
        problem.update_eps_dual_inf(1e-3 * accuracy);

        let mut iterations = 0;
        let claim = loop {
            // This also clears the last status, which would otherwise outlive its solve.
            problem.update_lin_cost(&data.q);
            let status = problem.solve();
            iterations += status.iter() as usize;
            if let Status::MaxIterationsReached(point) | Status::SolvedInaccurate(point) = &status {
                let error = largest([point.pri_res(), point.dua_res()]);
                let progress = Progress { solver: NAME, step: iterations, error, target: accuracy };
                if monitor.report(progress).is_none() && iterations < self.iteration_limit {
                    continue;
                }
            }
            break claim(&status, &data);
        };
        self.workspace = Some((data, problem));
        Answer { claim, iterations }
    }

    /// A backend that gives up a run after about this many iterations.
    pub fn with_iteration_limit(iteration_limit: usize) -> Self {
        Self { workspace: None, iteration_limit }
    }

    /// The old problem with the new data if they fit it, or else a new one.
    fn prepare(&mut self, data: &Stacked, interval: u32) -> Result<Problem, osqp::SetupError> {
        let upper: Vec<f64> = data.b.iter().map(|b| b.clamp(-NO_BOUND, NO_BOUND)).collect();
        let cones = data.cones.iter().flat_map(|&(cone, rows)| repeat_n(cone, rows));
        let bound_below = |(cone, &b): (Cone, &f64)| if cone == Cone::Zero { b } else { -NO_BOUND };
        let lower: Vec<f64> = cones.zip(&upper).map(bound_below).collect();
        match self.workspace.take().filter(|(old, _)| old.has_pattern_of(data)) {
            Some((old, mut problem)) => {
                if old.p.data() != data.p.data() || old.a.data() != data.a.data() {
                    problem.update_P_A(matrix(&data.p), matrix(&data.a));
                }
                problem.update_bounds(&lower, &upper);
                Ok(problem)
            }
            None => {
                let settings = osqp::Settings::default()
                    .verbose(false)
                    .polish(true)
                    .adaptive_rho_interval(Some(interval));
                Problem::new(matrix(&data.p), &data.q, matrix(&data.a), &lower, &upper, &settings)
            }
        }
    }
}

fn claim(status: &Status<'_>, data: &Stacked) -> Claim {
    match status {
        Status::Solved(point) | Status::SolvedInaccurate(point) | Status::MaxIterationsReached(point) => {
            Claim::Point { x: data.primal(point.x()), z: data.dual(point.y()) }
        }
        Status::PrimalInfeasible(proof) | Status::PrimalInfeasibleInaccurate(proof) => {
            Claim::Infeasible(data.dual(proof.delta_y()))
        }
        Status::DualInfeasible(proof) | Status::DualInfeasibleInaccurate(proof) => {
            Claim::Unbounded(data.primal(proof.delta_x()))
        }
        _ => Claim::Failure("its iterates diverged".to_owned()),
    }
}

fn matrix(source: &CsMat<f64>) -> CscMatrix<'_> {
    CscMatrix {
        nrows: source.rows(),
        ncols: source.cols(),
        indptr: source.proper_indptr(),
        indices: Cow::Borrowed(source.indices()),
        data: Cow::Borrowed(source.data()),
    }
}
