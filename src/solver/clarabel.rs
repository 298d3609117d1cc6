//! Clarabel: a sparse interior-point method for every cone.

use std::iter::repeat_n;
use std::panic::{AssertUnwindSafe, catch_unwind};

use clarabel::algebra::CscMatrix;
use clarabel::solver::{DefaultInfo, DefaultSettings, DefaultSolver, IPSolver, SolverStatus, SupportedConeT};
use sprs::CsMat;

use super::stacked::Stacked;
use super::{Answer, Backend, Claim, Goal, SolveError};
use crate::linalg::{largest, largest_clique, svec};
use crate::program::{Block, Cone, Program};
use crate::progress::{Monitor, Progress};

const NAME: &str = "clarabel";
/// A semidefinite cone of k entries puts k²/2 numbers into the KKT system, at about this many bytes each.
const BYTES_PER_ENTRY: f64 = 80.0;
const GIGABYTE_LIMIT: f64 = 16.0;
/// Up to this many entries, the plain factorisation beats the supernodal one that Clarabel may choose.
const SMALL_PROGRAM: usize = 15_000;
/// Below this side, splitting a sparse semidefinite cone into cliques saves little and costs accuracy.
const SPLIT_FROM_SIDE: usize = 60;

/// The Clarabel backend. It keeps its symbolic factorisation between solves, but has no warm start.
#[derive(Default)]
pub struct Clarabel {
    workspace: Option<(Stacked, DefaultSolver<f64>)>,
}

impl Backend for Clarabel {
    fn name(&self) -> &'static str {
        NAME
    }

    fn accepts(&self, program: &Program) -> Result<(), SolveError> {
        let entries = |(_, clique)| 0.5 * (svec::length(clique) as f64).powi(2);
        let gigabytes = BYTES_PER_ENTRY * semidefinite_sides(program).map(entries).sum::<f64>() / 1e9;
        match gigabytes <= GIGABYTE_LIMIT {
            true => Ok(()),
            false => Err(SolveError::TooLarge { solver: NAME, gigabytes, limit: GIGABYTE_LIMIT }),
        }
    }

    fn solve(&mut self, program: &Program, goal: Goal, monitor: &Monitor) -> Answer {
        // Clarabel panics when an eigenvalue routine fails. `run` holds the workspace, so none is left half done.
        let run = catch_unwind(AssertUnwindSafe(|| self.run(program, goal, monitor)));
        run.unwrap_or_else(|_| Err("numerical breakdown".to_owned()))
            .unwrap_or_else(|cause| Answer { claim: Claim::Failure(cause), iterations: 0 })
    }

    fn wants_equilibration(&self) -> bool {
        true
    }

    fn reset(&mut self) {
        self.workspace = None;
    }
}

impl Clarabel {
    fn run(&mut self, program: &Program, goal: Goal, monitor: &Monitor) -> Result<Answer, String> {
        let data = Stacked::new(program);
        let settings = settings(program, &data, goal.accuracy);
        let updated = self.workspace.take().and_then(|(old, solver)| update(solver, &old, &data, &settings));
        let mut solver = match updated {
            Some(solver) => solver,
            None => DefaultSolver::new(
                &matrix(&data.p),
                &data.q,
                &matrix(&data.a),
                &data.b,
                &cones(&data),
                settings,
            )
            .map_err(|error| error.to_string())?,
        };
        let (monitor, constant) = (monitor.clone(), program.constant);
        // Clarabel's own test of the gap is absolute below 1, so ours replaces it.
        solver.set_termination_callback(move |info: &DefaultInfo<f64>| {
            let gap = goal.relative_gap(info.cost_primal, info.cost_dual, constant);
            let error = largest([info.res_primal, info.res_dual, gap]);
            let progress =
                Progress { solver: NAME, step: info.iterations as usize, error, target: goal.accuracy };
            monitor.report(progress).is_some() || error <= goal.accuracy && info.ktratio <= 1.0
        });
        solver.solve();

        let solution = &solver.solution;
        let (x, z) = (data.primal(&solution.x), data.dual(&solution.z));
        let claim = match solution.status {
            SolverStatus::PrimalInfeasible | SolverStatus::AlmostPrimalInfeasible => Claim::Infeasible(z),
            SolverStatus::DualInfeasible | SolverStatus::AlmostDualInfeasible => Claim::Unbounded(x),
            _ => Claim::Point { x, z },
        };
        let iterations = solution.iterations as usize;
        self.workspace = Some((data, solver));
        Ok(Answer { claim, iterations })
    }
}

fn settings(program: &Program, data: &Stacked, accuracy: f64) -> DefaultSettings<f64> {
    let has_semidefinite = program.blocks.iter().any(|block| matches!(block.cone, Cone::Semidefinite(_)));
    let factorisation = match has_semidefinite {
        true => "faer",
        false if data.a.nnz() + data.p.nnz() <= SMALL_PROGRAM => "qdldl",
        false => "auto",
    };
    DefaultSettings {
        verbose: false,
        max_threads: 1,
        tol_feas: accuracy,
        tol_gap_abs: 1e-4 * accuracy,
        tol_gap_rel: 1e-4 * accuracy,
        // Most programs come equilibrated already.
        equilibrate_max_iter: 2,
        tol_infeas_rel: 1e-3 * accuracy,
        direct_solve_method: factorisation.to_owned(),
        // Infinite bounds are gone already, and a presolved program takes no updates.
        presolve_enable: false,
        chordal_decomposition_enable: semidefinite_sides(program).any(|(side, clique)| clique < side),
        ..Default::default()
    }
}

/// The solver with new data in its old set-up, if they fit it.
fn update(
    mut solver: DefaultSolver<f64>,
    old: &Stacked,
    new: &Stacked,
    settings: &DefaultSettings<f64>,
) -> Option<DefaultSolver<f64>> {
    old.has_pattern_of(new).then_some(())?;
    solver.update_settings(settings.clone()).ok()?;
    solver.update_data(&new.p.data().to_vec(), &new.q, &new.a.data().to_vec(), &new.b).ok()?;
    Some(solver)
}

/// The side of each semidefinite cone, and that of its largest clique where splitting it pays.
fn semidefinite_sides(program: &Program) -> impl Iterator<Item = (usize, usize)> {
    program.blocks.iter().flat_map(|block| match block.cone {
        Cone::Semidefinite(side) => repeat_n((side, clique(block, side)), block.b.len() / block.cone.size()),
        _ => repeat_n((0, 0), 0),
    })
}

fn clique(block: &Block, side: usize) -> usize {
    if side < SPLIT_FROM_SIDE || block.b.len() != svec::length(side) {
        return side;
    }
    let mut is_used: Vec<bool> = block.b.iter().map(|&b| b != 0.0).collect();
    block.a.entries().for_each(|(row, _, _)| is_used[row] = true);
    let used = svec::positions(side).filter(|&(i, j)| is_used[svec::index(i, j)]);
    Some(largest_clique(side, used)).filter(|clique| 2 * clique <= side).unwrap_or(side)
}

fn matrix(source: &CsMat<f64>) -> CscMatrix<f64> {
    let (offsets, rows, values) = source.clone().into_raw_storage();
    CscMatrix::new(source.rows(), source.cols(), offsets, rows, values)
}

fn cones(data: &Stacked) -> Vec<SupportedConeT<f64>> {
    let copies = |&(cone, rows): &(Cone, usize)| {
        let single = match cone {
            Cone::Zero => SupportedConeT::ZeroConeT(rows),
            Cone::Nonnegative => SupportedConeT::NonnegativeConeT(rows),
            Cone::SecondOrder(size) | Cone::RotatedSecondOrder(size) => {
                SupportedConeT::SecondOrderConeT(size)
            }
            Cone::Semidefinite(side) => SupportedConeT::PSDTriangleConeT(side),
            Cone::Exponential => SupportedConeT::ExponentialConeT(),
            Cone::Power(alpha) => SupportedConeT::PowerConeT(alpha),
        };
        repeat_n(single, if cone.is_polyhedral() { 1 } else { rows / cone.size() })
    };
    data.cones.iter().flat_map(copies).collect()
}
