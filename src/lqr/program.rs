//! The regulator as a semidefinite program.

use super::riccati::Equation;
use super::{Lqr, LqrError, Solution, horizon, obstruction};
use crate::linalg::relative;
use crate::linalg::small::trace;
use crate::model::{Constraint, Expr, Model};
use crate::program::{Certificate, Status};
use crate::solver::Settings;

/// The semidefinite program of an [`Lqr`], in the second moments Σ of [x; u]. Its dual is P:
///
/// ```text
/// minimise  ⟨[Q N; N' R], Σ⟩   subject to   Σxx ⪰ I + [A B]Σ[A B]',   Σ ⪰ 0
/// ```
#[derive(Debug)]
pub struct LqrProgram {
    /// The program, open to further variables and constraints.
    pub model: Model,
    /// Σ, or with a horizon that of each stage. The gain is −Σux Σxx⁻¹.
    pub moments: Vec<Expr>,
    /// The bound on the first Σxx. Its dual is P.
    pub lyapunov: Constraint,
}

impl Lqr {
    /// The semidefinite program.
    pub fn program(&self) -> LqrProgram {
        let (ab, w, (n, m)) = (self.discounted_plant().joined(), self.weights.joined(), self.plant.sizes());
        let (mut model, next) = (Model::new(), |sigma: &Expr| &ab * sigma * ab.transpose());
        let first = model.symmetric("Sigma", n + m);
        let fed_back = if self.horizon.is_none() { next(&first) } else { Expr::zeros(n, n) };
        let lyapunov = model.psd("lyapunov", first.slice(..n, ..n) - fed_back - Expr::eye(n));
        let (mut moments, mut costs) = (vec![first], Vec::new());
        if let Some((stages, terminal)) = &self.horizon {
            for stage in 1..*stages {
                let sigma = model.symmetric(&format!("Sigma{stage}"), n + m);
                model.psd("dynamics", sigma.slice(..n, ..n) - next(&moments[stage - 1]));
                moments.push(sigma);
                if model.error().is_some() {
                    break;
                }
            }
            costs.push(next(&moments[moments.len() - 1]).dot(terminal));
        }
        for sigma in &moments {
            model.psd("moments", sigma);
            costs.push(sigma.dot(&w));
        }
        model.minimize(Expr::block(&[costs]).sum());
        LqrProgram { model, moments, lyapunov }
    }
}

/// P is the program's dual, and gets the check of the structured road.
pub(super) fn solve(lqr: &Lqr, equation: Equation<'_>, settings: &Settings) -> Result<Solution, LqrError> {
    let program = lqr.program();
    let answer = program.model.solve_finely(settings)?;
    let (outcome, p) = (answer.outcome(), answer.dual(program.lyapunov).ok());
    let unchecked =
        |status| Solution { certificate: outcome.certificate, ..Solution::empty(status, outcome.solver) };
    let solution = match (&lqr.horizon, p) {
        (None, p) => match (obstruction::find(equation), p.and_then(|p| equation.check(p, 0.0))) {
            (Some(proof), _) => proof,
            (None, Some(checked)) => checked.judge(outcome.solver, settings),
            _ if outcome.status.is_optimal() => unchecked(settings.verdict(false)),
            _ => unchecked(outcome.status.clone()),
        },
        (Some((stages, terminal)), Some(p)) => {
            let exact = horizon::solve(equation, *stages, terminal, settings);
            let distance =
                if exact.gains.is_empty() { f64::INFINITY } else { (&p - &exact.riccati).norm_l2() };
            let error = relative(distance, exact.riccati.norm_l2().max(outcome.unit));
            let certificate = Some(Certificate::Riccati { residual: error, relative_error: error });
            let status: Status = settings.verdict(exact.status.is_optimal() && error <= settings.tolerance);
            Solution {
                status,
                objective: trace(&p),
                riccati: p,
                certificate,
                solver: outcome.solver,
                ..exact
            }
        }
        (Some(_), None) => unchecked(outcome.status.clone()),
    };
    Ok(Solution { iterations: outcome.iterations, ..solution })
}
