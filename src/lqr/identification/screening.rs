//! Tests for the logs on which the bootstrap would give a false certificate.
//!
//! Each asks whether a further regressor would explain the residuals: a constant, or the residual of the step before.
//! Replicas of the log show what a clean one would score, which no table does for short runs of unstable plants.

use faer::{Mat, MatRef};

use super::Fit;
use super::bootstrap::{Design, FEWEST_REPLICAS};
use super::replicas::Replicator;
use crate::linalg::small::{inner, shifted, solve_semidefinite, trace};
use crate::linalg::{largest, mean_and_deviation};
use crate::lqr::LqrError;
use crate::solver::Settings;

/// A score this many standard deviations above the replicas' trips a test. A clean log trips any less than once in 1,000.
const THRESHOLD: f64 = 3.75;
/// The replicas after each round. Most logs are plainly clean or flawed after the first.
const ROUNDS: [usize; 3] = [16, 64, FEWEST_REPLICAS];
/// Sensor noise whose bias is below this share of the radii does no harm.
const HARMLESS: f64 = 0.1;
/// Noise below this share of the noisiest state's, each beside its own state, is ignored.
const NEGLIGIBLE: f64 = 1e-2;
/// The fewest steps to spare, and pairs of successive steps, with which a test can tell anything.
const LEAST_EVIDENCE: usize = 8;
/// The pairs times the states below which the test often misses sensor noise as large as the plant's own.
const AMPLE_EVIDENCE: usize = 500;
/// A log whose states and inputs can mimic this share of a constant cannot show an offset.
const OFF_CENTRE: f64 = 0.995;

/// What a log shows that the model x⁺ = Ax + Bu + white noise lacks.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Flaw {
    /// The fit needs a constant term.
    #[error(
        "the data have an offset, as around an operating point; subtract an equilibrium with `operating_point`, such as the means of a settled log, which are x = {x:.4?}, u = {u:.4?}"
    )]
    Offset {
        /// The mean state.
        x: Vec<f64>,
        /// The mean input.
        u: Vec<f64>,
    },
    /// Successive residuals are correlated.
    #[error(
        "the residuals are autocorrelated, as under sensor noise, a delay or a missing state; least squares is then biased, and its error cannot be certified"
    )]
    Autocorrelated,
    /// The log stays so far from the origin that an offset would not show.
    #[error(
        "the data stay so far from the origin that an offset would pass for dynamics; give an equilibrium as `operating_point`, even if it is 0"
    )]
    OffCentre,
}

impl Fit {
    /// The flaw that the log clearly has, if any.
    pub fn flaw(&self, seed: u64, settings: &Settings) -> Result<Option<Flaw>, LqrError> {
        if self.is_exact() || self.freedom() < LEAST_EVIDENCE {
            return Ok(None);
        }
        let floors = self.noise_floors();
        let Some(own) = self.scores(self.regressors.as_ref(), self.residuals.as_ref(), &floors) else {
            return Ok(None);
        };
        let (steps, n) = self.residuals.shape();
        let may_be_biased = self.pairs() >= LEAST_EVIDENCE && self.blur * (steps as f64).sqrt() > HARMLESS;
        let (replicator, mut clean, mut excess) = (Replicator::new(self), Vec::new(), [0.0; 3]);
        for count in ROUNDS {
            clean.extend(replicator.each(clean.len()..count, !seed, settings, |regressors, noise| {
                self.scores(regressors, noise, &floors)
                    .or_else(|| self.scores(self.regressors.as_ref(), noise, &floors))
            })?);
            excess = std::array::from_fn(|test| {
                let (mean, deviation) = mean_and_deviation(clean.iter().flatten().map(|scores| scores[test]));
                (own[test] - mean) / deviation
            });
            // This is the sampling error of an excess, and further replicas matter only within a few of them.
            let error = |excess: f64| ((1.0 + 0.5 * excess.max(THRESHOLD).powi(2)) / count as f64).sqrt();
            let tests = &excess[..if may_be_biased { 3 } else { 1 }];
            if tests.iter().all(|&excess| (excess - THRESHOLD).abs() > 3.0 * error(excess)) {
                break;
            }
        }
        let trips = |test: usize| excess[test] > THRESHOLD;
        if trips(0) {
            let means: Vec<f64> =
                self.regressors.col_iter().map(|column| column.sum() / steps as f64).collect();
            return Ok(Some(Flaw::Offset { x: means[..n].to_vec(), u: means[n..].to_vec() }));
        }
        let off_centre = || (self.off_centre() > OFF_CENTRE).then_some(Flaw::OffCentre);
        Ok((may_be_biased && (trips(1) || trips(2))).then_some(Flaw::Autocorrelated).or_else(off_centre))
    }

    /// Whether the log has enough successive steps for sensor noise to show.
    pub fn shows_sensor_noise(&self) -> bool {
        self.is_exact() || self.pairs() * self.residuals.ncols() >= AMPLE_EVIDENCE
    }

    fn pairs(&self) -> usize {
        self.continues.iter().filter(|&&continues| continues).count()
    }

    /// The share of a constant that the regressors explain.
    pub(super) fn off_centre(&self) -> f64 {
        let ones = Mat::ones(self.regressors.nrows(), 1);
        Design::new(self.regressors.as_ref()).map_or(0.0, |design| {
            1.0 - design.residuals(ones.as_ref()).squared_norm_l2() / ones.nrows() as f64
        })
    }

    /// What is added to each state's squared residuals: one without noise has only rounding left, which must not count.
    fn noise_floors(&self) -> Vec<f64> {
        let n = self.residuals.ncols();
        let lengths: Vec<f64> = (0..n).map(|j| self.regressors.col(j).norm_l2()).collect();
        let noisiest = largest((0..n).map(|j| self.residuals.col(j).norm_l2() / lengths[j]));
        lengths.iter().map(|length| (NEGLIGIBLE * noisiest * length).powi(2)).collect()
    }

    /// Scores that are about normal for a clean log: of an offset, of any autocorrelation, and of that of sensor noise.
    fn scores(
        &self,
        regressors: MatRef<'_, f64>,
        noise: MatRef<'_, f64>,
        floors: &[f64],
    ) -> Option<[f64; 3]> {
        let (design, (steps, n)) = (Design::new(regressors)?, noise.shape());
        let e = design.residuals(noise);
        let further = |t: usize, j: usize| {
            if j == n {
                1.0
            } else if self.continues[t] {
                e[(t - 1, j)]
            } else {
                0.0
            }
        };
        let further = design.residuals(Mat::from_fn(steps, n + 1, further).as_ref());
        let (mut spread, mut own, shared) =
            (e.transpose() * &e, further.transpose() * &further, e.transpose() * &further);
        for (j, floor) in floors.iter().enumerate() {
            (spread[(j, j)], own[(j, j)]) = (spread[(j, j)] + floor, own[(j, j)] + floor);
        }
        let whitened = solve_semidefinite(&spread, &shared);
        let explained = |columns: std::ops::Range<usize>| {
            let square = shared.get(.., columns.clone()).transpose() * whitened.get(.., columns.clone());
            let shares = solve_semidefinite(&own.get(columns.clone(), columns).to_owned(), &square);
            // Wilks's statistic, whose cube root is close to normal.
            (-shifted(-&shares, 1.0).determinant().max(1e-300).ln()).max(trace(&shares)).cbrt()
        };
        // Sensor noise v enters the residuals as v⁺ − Av.
        let echo = -inner(&whitened.get(.., ..n).to_owned(), &self.plant.a);
        Some([explained(n..n + 1), explained(0..n), echo])
            .filter(|scores| scores.iter().all(|score| score.is_finite()))
    }
}
