//! Clarabel: a sparse interior-point method for every cone.

use std::iter::repeat_n;
use std::panic::{AssertUnwindSafe, catch_unwind};

use clarabel::algebra::CscMatrix;
use clarabel::solver::{DefaultInfo, DefaultSettings, DefaultSolver, IPSolver, SolverStatus, SupportedConeT};
use faer::sparse::linalg::SupernodalThreshold;
use sprs::CsMat;

use super::stacked::Stacked;
use super::{Answer, Backend, Census, Claim, Goal, SolveError, relative_gap};
use crate::linalg::{analyse, entries, from_entries, largest, largest_clique, svec};
use crate::program::{Block, Cone, Program};
use crate::progress::Progress;

const NAME: &str = "clarabel";
/// A semidefinite cone of k entries puts k²/2 numbers into the KKT system, at about this many bytes each.
const BYTES_PER_ENTRY: f64 = 80.0;
/// Up to this many rows and variables, even a full factor fits in memory.
const ALWAYS_FITS: usize = 20_000;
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

    fn cost(&self, census: &Census) -> f64 {
        census.clarabel_cost()
    }

    fn solve(&mut self, program: &Program, goal: Goal<'_>) -> Result<Answer, SolveError> {
        SolveError::require_memory(NAME, bytes_needed(program))?;
        // Clarabel panics when an eigenvalue routine fails. `run` holds the workspace, so none is left half done.
        let mut run = |program: &Program, objective_floor: f64| {
            let run = catch_unwind(AssertUnwindSafe(|| self.run(program, Goal { objective_floor, ..goal })));
            run.unwrap_or_else(|_| Err("numerical breakdown".to_owned()))
                .unwrap_or_else(|cause| Answer { claim: Claim::Failure(cause), iterations: 0 })
        };
        // It does best in natural units, so the user's own are only a retry.
        Ok(if goal.retry == 2 { run(program, goal.objective_floor) } else { goal.in_units(program, run) })
    }

    fn reset(&mut self) {
        self.workspace = None;
    }
}

impl Clarabel {
    fn run(&mut self, program: &Program, goal: Goal<'_>) -> Result<Answer, String> {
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
        let (monitor, constant, Goal { accuracy, objective_floor, .. }) =
            (goal.monitor.clone(), program.constant, goal);
        // Clarabel's own test of the gap is absolute below 1, so ours replaces it.
        solver.set_termination_callback(move |info: &DefaultInfo<f64>| {
            let gap = relative_gap(info.cost_primal, info.cost_dual, constant, objective_floor);
            let error = largest([info.res_primal, info.res_dual, gap]);
            let progress = Progress { solver: NAME, step: info.iterations as usize, error, target: accuracy };
            monitor.report(progress).is_some() || error <= accuracy && info.ktratio <= 1.0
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
        tol_gap_abs: 1e-6 * accuracy,
        tol_gap_rel: 1e-6 * accuracy,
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

/// The memory of the semidefinite cones' blocks, and of the fill that the rest of the KKT system makes.
pub(super) fn bytes_needed(program: &Program) -> f64 {
    let triangle = |(_, clique)| 0.5 * (svec::length(clique) as f64).powi(2);
    let stored: usize = program.blocks.iter().map(|block| block.a.stored()).sum();
    let bytes =
        BYTES_PER_ENTRY * (semidefinite_sides(program).map(triangle).sum::<f64>() + 2.0 * stored as f64);
    let (n, side) = (program.variables(), program.variables() + program.rows());
    // Eliminating the inequalities first fills at most the rest.
    let core = n + program
        .blocks
        .iter()
        .filter(|block| block.cone == Cone::Zero)
        .map(|block| block.b.len())
        .sum::<usize>();
    if core <= ALWAYS_FITS || SolveError::require_memory(NAME, bytes).is_err() {
        return bytes;
    }
    let upper = entries(&program.p)
        .chain(program.a_entries().map(|(i, j, a)| (j, n + i, a)))
        .chain((0..side).map(|k| (k, k, 1.0)));
    let fill = analyse(&from_entries((side, side), upper), SupernodalThreshold::AUTO)
        .map_or(f64::INFINITY, |analysis| analysis.len_val() as f64);
    bytes + 12.0 * fill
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
