//! Running backends until an answer passes the check.

use super::{Backend, Census, Choice, Claim, Clarabel, Goal, Schur, Settings, SolveError};
use crate::program::{Check, Outcome, Program, Reason, Status};

/// The attempts on each backend: whether the units are balanced at the best point so far, or else the
/// natural ones, and the accuracy that is asked as a share of the tolerance.
const ATTEMPTS: [(bool, f64); 4] = [(false, 1e-3), (true, 1e-5), (false, 1e-5), (true, 1e-7)];

/// Backends aim at the relative accuracy of an objective down to this share of its unit, beyond what the check demands.
const SMALL_OBJECTIVE: f64 = 1e-5;

/// As a last resort OSQP either succeeds soon or not at all.
#[cfg(feature = "osqp")]
const FALLBACK_ITERATIONS: usize = 4000;

/// Backends that are tried from the cheapest, with their set-up kept between solves.
///
/// ```
/// use bellcone::linalg::from_entries;
/// use bellcone::program::{Block, Cone, Program};
///
/// // Minimise x subject to x ≥ floor, for one floor after another.
/// let mut solver = bellcone::solver::CheckedSolver::new(&Default::default())?;
/// for floor in [2.0, 3.0] {
///     let row = Block::new("floor", Cone::Nonnegative, from_entries((1, 1), [(0, 0, -1.0)].into_iter()), vec![-floor]);
///     assert!((solver.solve(&Program::linear(vec![1.0], vec![row]))?.objective - floor).abs() < 1e-5);
/// }
/// # Ok::<(), bellcone::solver::SolveError>(())
/// ```
pub struct CheckedSolver {
    backends: Vec<Box<dyn Backend>>,
    settings: Settings,
}

impl CheckedSolver {
    /// The backends that `settings.solver` stands for. A named solver is never swapped for another.
    pub fn new(settings: &Settings) -> Result<Self, SolveError> {
        let backends: Vec<Box<dyn Backend>> = match settings.solver {
            Choice::Auto => vec![
                Box::new(Clarabel::default()),
                Box::new(Schur),
                #[cfg(feature = "osqp")]
                Box::new(super::Osqp::with_iteration_limit(FALLBACK_ITERATIONS)),
            ],
            Choice::Schur => vec![Box::new(Schur)],
            Choice::Clarabel => vec![Box::new(Clarabel::default())],
            #[cfg(feature = "osqp")]
            Choice::Osqp => vec![Box::new(super::Osqp::default())],
            #[cfg(not(feature = "osqp"))]
            Choice::Osqp => return Err(SolveError::OsqpNotBuilt),
        };
        Self::with_backends(backends, settings)
    }

    /// Puts the check and the retries around any backends. `settings.solver` is not read.
    pub fn with_backends(backends: Vec<Box<dyn Backend>>, settings: &Settings) -> Result<Self, SolveError> {
        settings.validate()?;
        Ok(Self { backends, settings: settings.clone() })
    }

    /// The settings of its solves.
    pub(crate) fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Puts the coming solves under another deadline, flag and observer.
    pub fn set_monitor(&mut self, monitor: crate::progress::Monitor) {
        self.settings.monitor = monitor;
    }

    /// The first answer that passes the check, or else the best one as [`Status::Unverified`].
    pub fn solve(&mut self, program: &Program) -> Result<Outcome, SolveError> {
        program.validate()?;
        let mut search = Search::new(program, &self.settings);
        let mut refusal = None;
        let census = Census::of(program);
        let mut backends: Vec<_> = self.backends.iter_mut().collect();
        backends.sort_by(|one, other| one.cost(&census).total_cmp(&other.cost(&census)));
        for backend in backends {
            match search.run(backend.as_mut()) {
                Ok(true) => break,
                Ok(false) => {}
                Err(error) => refusal = refusal.or(Some(error)),
            }
        }
        match refusal {
            Some(error) if search.best.attempts == 0 => Err(error),
            _ => Ok(search.best),
        }
    }
}

/// The attempts on one program.
struct Search<'a> {
    program: &'a Program,
    settings: &'a Settings,
    check: Check<'a>,
    best: Outcome,
}

impl<'a> Search<'a> {
    fn new(program: &'a Program, settings: &'a Settings) -> Self {
        let check = Check::new(program, settings.tolerance);
        let best = Outcome {
            unit: check.units().objective.min(1.0),
            status: Status::Unverified(Reason::Failure("no backend was given".to_owned())),
            objective: f64::NAN,
            x: Vec::new(),
            z: Vec::new(),
            ray: Vec::new(),
            certificate: None,
            solver: "none",
            attempts: 0,
            iterations: 0,
        };
        Self { program, settings, check, best }
    }

    /// Goes through the attempts on one backend, and tells whether the search is over.
    fn run(&mut self, backend: &mut dyn Backend) -> Result<bool, SolveError> {
        let has_objective = self.program.q.iter().chain(self.program.p.data()).any(|&cost| cost != 0.0);
        for (retry, (is_balanced, share)) in ATTEMPTS.into_iter().enumerate() {
            if is_balanced && self.best.x.is_empty() {
                continue;
            }
            let balanced =
                is_balanced.then(|| self.check.units().balanced_at(self.program, &self.best.x, &self.best.z));
            let goal = Goal {
                accuracy: (share * self.settings.tolerance).max(f64::EPSILON),
                objective_floor: self.best.unit * if has_objective { SMALL_OBJECTIVE } else { 1.0 },
                units: balanced.as_ref().unwrap_or(self.check.units()),
                retry,
                monitor: &self.settings.monitor,
            };
            let run = |backend: &mut dyn Backend| backend.solve(self.program, goal);
            let answer = if retry == 0 { run(backend) } else { in_isolation(backend, run) }?;
            self.best.attempts += 1;
            self.best.iterations += answer.iterations;
            if self.judge(answer.claim, backend) {
                return Ok(true);
            }
            if let Some(stop) = self.settings.monitor.stopped() {
                self.best.status = Status::Unverified(stop.into());
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Keeps the claim if it is the best so far, and tells whether it settles the program.
    fn judge(&mut self, claim: Claim, backend: &mut dyn Backend) -> bool {
        let solver = backend.name();
        let reason = match claim {
            // A solver that stalls on its way to a certificate leaves it in the iterate.
            Claim::Point { x, z } => {
                if self.is_optimal(x.clone(), z.clone(), solver)
                    || self.is_infeasible(&z, solver)
                    || self.is_unbounded(&x, backend)
                {
                    return true;
                }
                Reason::Inaccurate
            }
            Claim::Infeasible(z) if self.is_infeasible(&z, solver) => return true,
            Claim::Unbounded(x) if self.is_unbounded(&x, backend) => return true,
            Claim::Infeasible(_) => Reason::UnprovenInfeasible,
            Claim::Unbounded(_) => Reason::UnprovenUnbounded,
            Claim::Failure(cause) => Reason::Failure(cause),
        };
        if self.best.certificate.is_none() {
            (self.best.status, self.best.solver) = (Status::Unverified(reason), solver);
        }
        false
    }

    fn is_optimal(&mut self, mut x: Vec<f64>, mut z: Vec<f64>, solver: &'static str) -> bool {
        let certificate = self.check.point(&mut x, &mut z);
        let passes = certificate.error() <= self.settings.tolerance;
        let best = &mut self.best;
        let objective = self.program.objective(&x);
        if objective.is_finite() && best.certificate.is_none_or(|best| certificate.error() < best.error()) {
            best.status = if passes { Status::Optimal } else { Status::Unverified(Reason::Inaccurate) };
            (best.objective, best.x, best.z) = (objective, x, z);
            (best.certificate, best.solver) = (Some(certificate), solver);
        }
        best.status.is_optimal()
    }

    fn is_infeasible(&mut self, z: &[f64], solver: &'static str) -> bool {
        let Some((ray, certificate)) = self.check.infeasibility(z) else {
            return false;
        };
        self.settle(Outcome {
            status: Status::Infeasible,
            x: Vec::new(),
            ray,
            certificate: Some(certificate),
            solver,
            ..self.best.clone()
        })
    }

    /// A ray proves nothing until a feasible point is found to start it from.
    fn is_unbounded(&mut self, x: &[f64], backend: &mut dyn Backend) -> bool {
        let Some((ray, certificate)) = self.check.unboundedness(x) else {
            return false;
        };
        let feasibility = Program::linear(vec![0.0; x.len()], self.program.blocks.clone());
        let mut search = Search::new(&feasibility, self.settings);
        // A backend that took the program takes its constraints too.
        in_isolation(backend, |backend| search.run(backend)).ok();
        self.best.attempts += search.best.attempts;
        self.best.iterations += search.best.iterations;
        match search.best.status {
            Status::Optimal => self.settle(Outcome {
                status: Status::Unbounded,
                ray,
                certificate: Some(certificate),
                ..search.best
            }),
            Status::Infeasible => self.settle(search.best),
            _ => false,
        }
    }

    /// Ends the search with a proof of infeasibility or unboundedness.
    fn settle(&mut self, proof: Outcome) -> bool {
        let cost = if proof.status == Status::Infeasible { f64::INFINITY } else { f64::NEG_INFINITY };
        let Outcome { attempts, iterations, .. } = self.best;
        self.best = Outcome {
            objective: self.program.sense.sign() * cost,
            z: Vec::new(),
            attempts,
            iterations,
            ..proof
        };
        true
    }
}

/// Runs work that must share no set-up or warm start with the solves before and after it.
fn in_isolation<T>(backend: &mut dyn Backend, work: impl FnOnce(&mut dyn Backend) -> T) -> T {
    backend.reset();
    let result = work(backend);
    backend.reset();
    result
}
