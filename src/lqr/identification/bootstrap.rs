//! Error radii by the bootstrap: run the log's episodes again on the fitted plant, with its own residuals as
//! noise, refit, and see how far the fits stray.

use faer::linalg::solvers::Solve;
use faer::{Mat, MatRef, Side};

use super::Fit;
use super::refit::{Logged, Refit};
use super::replicas::Replicator;
use crate::linalg::small::inner;
use crate::lqr::{LqrError, Radii};
use crate::solver::Settings;

/// The replicas of a short log, and of one so long that they would hold more steps than `STEP_BUDGET`.
const MOST_REPLICAS: usize = 2000;
pub(super) const FEWEST_REPLICAS: usize = 400;
const STEP_BUDGET: usize = 20_000_000;
/// The replicas that must lie beyond a quantile.
const TAIL: f64 = 10.0;

/// How error radii are found.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bootstrap {
    /// The chance that both errors are within their radii, from 0.5 to 0.9999. By default 0.95.
    pub confidence: f64,
    /// The seed of the replicas.
    pub seed: u64,
}

impl Default for Bootstrap {
    fn default() -> Self {
        Self { confidence: 0.95, seed: 0 }
    }
}

impl Bootstrap {
    /// Refuses a confidence out of range.
    pub(crate) fn validate(self) -> Result<(), LqrError> {
        LqrError::require(
            (0.5..=0.9999).contains(&self.confidence),
            "the confidence",
            "between 0.5 and 0.9999",
        )
    }
}

impl Fit {
    /// Bounds on ‖A − Â‖₂ and ‖B − B̂‖₂ that hold together with the given confidence. It is an error if the log has a [flaw](Self::flaw).
    pub fn radii(&self, bootstrap: Bootstrap, settings: &Settings) -> Result<Radii, LqrError> {
        match self.flaw(bootstrap.seed, settings)? {
            Some(flaw) => Err(flaw.into()),
            None => self.radii_if_clean(bootstrap, settings),
        }
    }

    /// Likewise, for a log that is known to have no flaw.
    pub(crate) fn radii_if_clean(
        &self,
        bootstrap: Bootstrap,
        settings: &Settings,
    ) -> Result<Radii, LqrError> {
        bootstrap.validate()?;
        let (steps, n) = self.residuals.shape();
        if self.freedom() < n {
            let needed = self.regressors.ncols() + n;
            return Err(LqrError::Unexcited(format!(
                "there are {steps} steps, but it takes {needed} to measure the noise too"
            )));
        } else if self.is_exact() {
            let rounding = 1e-12 * self.plant.joined().norm_l2();
            return Ok(Radii { a: rounding, b: rounding });
        }
        // Each radius takes half of the risk.
        let risk = 0.5 * (1.0 - bootstrap.confidence);
        let count = (STEP_BUDGET / steps).clamp(FEWEST_REPLICAS, MOST_REPLICAS).max((TAIL / risk) as usize);
        // A linear feedback may be a poor model of the inputs, so the logged regressors get a say too. They are
        // joined by a constant, since an offset that is too faint to show may still have moved the fit.
        let extended = faer::concat![[self.regressors, Mat::<f64>::ones(steps, 1)]];
        let logged =
            Design::new(extended.as_ref()).filter(|_| self.freedom() > n && self.off_centre() < 1.0 - 1e-9);
        let logged = logged.or_else(|| Design::new(self.regressors.as_ref())).ok_or_else(too_dependent)?;
        let (shift, left) = logged.error(self.residuals.as_ref());
        let regressors = logged.regressors.transpose().to_owned();
        let logged = Logged {
            gram: &regressors * regressors.transpose(),
            regressors,
            shift,
            sizes: [self.residuals.squared_norm_l2(), left],
        };
        let (replicator, refit) = (Replicator::new(self), || Refit::new(&logged, self.plant.sizes()));
        let errors = replicator.in_groups(0..count, bootstrap.seed, settings, refit, |refit, replicas| {
            refit.errors(&replicator, replicas)
        })?;
        let errors = &errors.as_flattened()[..count];
        let rank = (((1.0 - risk) * (count + 1) as f64).ceil() as usize).min(count) - 1;
        let quantile = |k: usize| {
            let mut sizes: Vec<f64> = errors.iter().map(|error| error[k].abs()).collect();
            *sizes.select_nth_unstable_by(rank, f64::total_cmp).1
        };
        // A rerun that blows up tells nothing.
        let radius = |k: usize| {
            Some(quantile(k)).filter(|rerun| rerun.is_finite()).unwrap_or(0.0).max(quantile(k + 1))
        };
        let radii = Radii { a: radius(0), b: radius(2) };
        (radii.a + radii.b).is_finite().then_some(radii).ok_or_else(too_dependent)
    }
}

fn too_dependent() -> LqrError {
    LqrError::Unexcited("they are too few, or too nearly dependent, to bound the error of the fit".to_owned())
}

/// Regressors, with the factor of their Gram matrix.
pub(super) struct Design<'a> {
    pub regressors: MatRef<'a, f64>,
    gram: faer::linalg::solvers::Llt<f64>,
}

impl<'a> Design<'a> {
    pub fn new(regressors: MatRef<'a, f64>) -> Option<Self> {
        Some(Self { regressors, gram: (regressors.transpose() * regressors).llt(Side::Lower).ok()? })
    }

    /// The error in [A B]' that this noise causes, and the sum of the squared residuals.
    fn error(&self, noise: MatRef<'_, f64>) -> (Mat<f64>, f64) {
        let moments = self.regressors.transpose() * noise;
        let error = self.gram.solve(&moments);
        let left = noise.squared_norm_l2() - inner(&error, &moments);
        (error, left)
    }

    /// What the regressors leave of these columns.
    pub fn residuals(&self, columns: MatRef<'_, f64>) -> Mat<f64> {
        columns - self.regressors * self.gram.solve(self.regressors.transpose() * columns)
    }
}
