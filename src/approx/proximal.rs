//! A proximal step, which is a QP: minimise ½θ'Pθ + g'θ + ‖θ − θₙ‖²/(2α), with the last entries of θ not negative.

use sprs::CsMat;

use crate::linalg::largest;
use crate::model::{Expr, Model, ModelError, Solver, quad_form, sum_squares};
use crate::solver::{Choice, Settings};

/// Coordinate descent ends when no entry moves by more than this share of the largest.
const SETTLED: f64 = 1e-11;
const SWEEP_LIMIT: usize = 2000;

/// The steps that share a P and an α.
pub struct ProximalStep {
    p: CsMat<f64>,
    alpha: f64,
    free: usize,
    /// The compiled program, its variable and its parameter, once a solver has been needed.
    compiled: Option<(Solver, Expr, Expr)>,
}

impl ProximalStep {
    /// P must be symmetric and semidefinite. The entries from `free` on are not negative.
    pub fn new(p: CsMat<f64>, alpha: f64, free: usize) -> Self {
        Self { p, alpha, free, compiled: None }
    }

    /// The program, with θ and the parameter g − θₙ/α.
    pub fn program(&self) -> (Model, Expr, Expr) {
        let (mut model, size) = (Model::new(), self.p.rows());
        let (theta, pull) = (model.vector("theta", size), model.parameter("pull", size, 1));
        if self.free < size {
            model.at_least("sign", theta.segment(self.free..), 0.0);
        }
        model.minimize(
            0.5 * quad_form(&theta, &self.p) + 0.5 / self.alpha * sum_squares(&theta) + pull.dot(&theta),
        );
        (model, theta, pull)
    }

    /// Moves θ from θₙ to the optimum: by coordinate descent from θₙ, and by the program under a named solver or if that stalls.
    pub fn take(&mut self, g: &[f64], theta: &mut [f64], settings: &Settings) -> Result<(), ModelError> {
        let pull: Vec<f64> = g.iter().zip(&*theta).map(|(g, theta)| g - theta / self.alpha).collect();
        if settings.solver == Choice::Auto && self.compiled.is_none() && self.descend(&pull, theta)
            || !largest(pull.iter().copied()).is_finite()
        {
            return Ok(());
        }
        let (solver, variable, parameter) = match &mut self.compiled {
            Some(compiled) => compiled,
            None => {
                let (model, variable, parameter) = self.program();
                self.compiled.insert((model.compile(settings)?, variable, parameter))
            }
        };
        solver.set(parameter, &pull[..])?;
        match solver.solve()?.candidate(variable) {
            Ok(found) => theta.copy_from_slice(found.col_as_slice(0)),
            Err(error) if settings.monitor.stopped().is_none() => return Err(error),
            Err(_) => {}
        }
        Ok(())
    }

    fn descend(&self, pull: &[f64], theta: &mut [f64]) -> bool {
        let stiffness: Vec<f64> =
            (0..theta.len()).map(|k| self.p.get(k, k).unwrap_or(&0.0) + self.alpha.recip()).collect();
        (0..SWEEP_LIMIT).any(|_| {
            let mut moved = 0.0_f64;
            for (k, row) in self.p.outer_iterator().enumerate() {
                let slope = row.iter().map(|(j, entry)| entry * theta[j]).sum::<f64>()
                    + theta[k] / self.alpha
                    + pull[k];
                let next = (theta[k] - slope / stiffness[k]).max(if k < self.free {
                    f64::NEG_INFINITY
                } else {
                    0.0
                });
                moved = moved.max((next - std::mem::replace(&mut theta[k], next)).abs());
            }
            moved <= SETTLED * largest(theta.iter().copied())
        })
    }
}
