//! bellcone beside the bare solvers that it wraps.
//!
//! `cargo bench --bench bare -- overhead FOLDER…` times every MPS and QPS file there against Clarabel.
//! `cargo bench --bench bare --features osqp -- verdicts` counts wrong verdicts on badly scaled programs.

#[path = "../tests/suite/planted.rs"]
mod planted;

use std::error::Error;
use std::time::Instant;

use bellcone::format::{Text, mps};
use bellcone::linalg::from_entries;
use bellcone::program::{Cone, Program, Reason, Status};
use bellcone::solver::{Choice, Settings, solve};
use bellcone::sprs::CsMat;
use clarabel::algebra::CscMatrix;
use clarabel::solver::{DefaultSettings, DefaultSolver, IPSolver, SolverStatus, SupportedConeT};
use planted::{Class, planted};

const REPEATS: usize = 7;
const SEEDS: u64 = 1000;

/// A program in the solvers' own form, so that making it is not timed.
struct Data {
    p: CscMatrix<f64>,
    q: Vec<f64>,
    a: CscMatrix<f64>,
    b: Vec<f64>,
    cones: Vec<SupportedConeT<f64>>,
}

fn by_columns(matrix: &CsMat<f64>) -> CscMatrix<f64> {
    let (offsets, rows, values) = matrix.to_csc().into_raw_storage();
    CscMatrix::new(matrix.rows(), matrix.cols(), offsets, rows, values)
}

impl Data {
    fn new(program: &Program) -> Self {
        let entries = program
            .spans()
            .flat_map(|(block, rows)| block.a.entries().map(move |(i, j, a)| (rows.start + i, j, a)));
        let cones = program.blocks.iter().map(|block| match block.cone {
            Cone::Zero => SupportedConeT::ZeroConeT(block.b.len()),
            Cone::SecondOrder(size) => SupportedConeT::SecondOrderConeT(size),
            Cone::Semidefinite(side) => SupportedConeT::PSDTriangleConeT(side),
            _ => SupportedConeT::NonnegativeConeT(block.b.len()),
        });
        Self {
            p: by_columns(&program.p),
            q: program.q.clone(),
            a: by_columns(&from_entries((program.rows(), program.variables()), entries)),
            b: program.blocks.iter().flat_map(|block| block.b.clone()).collect(),
            cones: cones.collect(),
        }
    }

    fn clarabel(&self, factorisation: &str) -> (Status, f64) {
        let settings = DefaultSettings {
            verbose: false,
            max_threads: 1,
            direct_solve_method: factorisation.to_owned(),
            ..Default::default()
        };
        let mut solver = DefaultSolver::new(&self.p, &self.q, &self.a, &self.b, &self.cones, settings)
            .expect("the data are valid");
        solver.solve();
        let status = match solver.solution.status {
            SolverStatus::Solved => Status::Optimal,
            SolverStatus::PrimalInfeasible => Status::Infeasible,
            SolverStatus::DualInfeasible => Status::Unbounded,
            _ => Status::Unverified(Reason::Inaccurate),
        };
        (status, solver.solution.obj_val)
    }

    #[cfg(feature = "osqp")]
    fn osqp(&self) -> (Status, f64) {
        let convert = |matrix: &CscMatrix<f64>| osqp::CscMatrix {
            nrows: matrix.m,
            ncols: matrix.n,
            indptr: matrix.colptr.clone().into(),
            indices: matrix.rowval.clone().into(),
            data: matrix.nzval.clone().into(),
        };
        // Planted programs have a block for each row.
        let is_equality = self.cones.iter().map(|cone| matches!(cone, SupportedConeT::ZeroConeT(_)));
        let lower: Vec<f64> =
            is_equality.zip(&self.b).map(|(is_equality, &b)| if is_equality { b } else { -1e30 }).collect();
        let settings = osqp::Settings::default()
            .verbose(false)
            .eps_abs(1e-8)
            .eps_rel(1e-8)
            .max_iter(100_000)
            .adaptive_rho_interval(Some(25));
        let mut problem =
            osqp::Problem::new(convert(&self.p), &self.q, convert(&self.a), &lower, &self.b, &settings).ok();
        match problem.as_mut().map(osqp::Problem::solve) {
            Some(osqp::Status::Solved(solution)) => (Status::Optimal, solution.obj_val()),
            Some(osqp::Status::PrimalInfeasible(_)) => (Status::Infeasible, f64::NAN),
            Some(osqp::Status::DualInfeasible(_)) => (Status::Unbounded, f64::NAN),
            _ => (Status::Unverified(Reason::Inaccurate), f64::NAN),
        }
    }
}

fn seconds<T>(run: impl Fn() -> T) -> f64 {
    let start = Instant::now();
    std::hint::black_box(run());
    start.elapsed().as_secs_f64()
}

fn overhead(folder: &str) -> Result<(), Box<dyn Error>> {
    let mut paths: Vec<_> =
        std::fs::read_dir(folder)?.map(|entry| entry.map(|entry| entry.path())).collect::<Result<_, _>>()?;
    paths.retain(|path| {
        path.extension().is_some_and(|end| end.eq_ignore_ascii_case("mps") || end.eq_ignore_ascii_case("qps"))
    });
    paths.sort();
    println!("\n| File | Clarabel ms | bellcone ms | Ratio | Attempts |\n|---|--:|--:|--:|--:|");
    let (mut bare_total, mut total, mut log_total) = (0.0, 0.0, 0.0);
    for path in &paths {
        let program = mps::read(&Text::read(path)?)?.program;
        let (data, settings) = (Data::new(&program), Settings::default());
        let (mut bare, mut ours) = (f64::INFINITY, f64::INFINITY);
        for _ in 0..REPEATS {
            bare = bare.min(seconds(|| data.clarabel("auto"))).min(seconds(|| data.clarabel("qdldl")));
            ours = ours.min(seconds(|| solve(&program, &settings)));
        }
        let outcome = solve(&program, &settings)?;
        let note = if outcome.status.is_optimal() { String::new() } else { format!(", {}", outcome.status) };
        let name = path.file_name().unwrap_or_default().display();
        println!(
            "| {name} | {:.2} | {:.2} | {:.2} | {}{note} |",
            1e3 * bare,
            1e3 * ours,
            ours / bare,
            outcome.attempts
        );
        (bare_total, total, log_total) = (bare_total + bare, total + ours, log_total + (ours / bare).ln());
    }
    println!("| all | {:.0} | {:.0} | {:.2} | |", 1e3 * bare_total, 1e3 * total, total / bare_total);
    println!("| geometric mean | | | {:.2} | |", (log_total / paths.len() as f64).exp());
    Ok(())
}

type Verdict = fn(&Program) -> (Status, f64);

fn checked(program: &Program, choice: Choice) -> (Status, f64) {
    let outcome = solve(program, &Settings::using(choice)).expect("the program is valid");
    (outcome.status, outcome.objective)
}

fn verdicts() {
    let (all, polyhedral) =
        (&[Class::Lp, Class::Qp, Class::Socp, Class::Sdp][..], &[Class::Lp, Class::Qp][..]);
    let solvers: &[(&str, &[Class], Verdict)] = &[
        ("bellcone `auto`", all, |program| checked(program, Choice::Auto)),
        ("bellcone `clarabel`", all, |program| checked(program, Choice::Clarabel)),
        ("bellcone `schur`", all, |program| checked(program, Choice::Schur)),
        #[cfg(feature = "osqp")]
        ("bellcone `osqp`", polyhedral, |program| checked(program, Choice::Osqp)),
        ("bare Clarabel", all, |program| Data::new(program).clarabel("auto")),
        #[cfg(feature = "osqp")]
        ("bare OSQP", polyhedral, |program| Data::new(program).osqp()),
    ];
    println!(
        "Wrong verdicts / no verdict, of {SEEDS} each\n\n| Solver | LP | QP | SOCP | SDP |\n|---|--:|--:|--:|--:|"
    );
    for (name, classes, verdict) in solvers {
        let counts = classes.iter().map(|&class| {
            let (mut wrong, mut silent) = (0, 0);
            for seed in 0..SEEDS {
                let known = planted(class, 6.0, seed);
                match verdict(&known.program) {
                    (Status::Unverified(_), _) => silent += 1,
                    (status, objective) => wrong += usize::from(known.contradicts(&status, objective)),
                }
            }
            format!("{wrong} / {silent}")
        });
        println!("| {name} | {} |", counts.collect::<Vec<_>>().join(" | "));
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let words: Vec<String> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    match words.split_first() {
        Some((command, folders)) if command == "overhead" => {
            folders.iter().try_for_each(|folder| overhead(folder))?
        }
        _ => verdicts(),
    }
    Ok(())
}
