//! Identification by least squares: minimise Σ ‖x⁺ − Ax − Bu‖², with error radii from the bootstrap.

mod bootstrap;
mod excitation;
mod refit;
mod replicas;
mod screening;

pub use bootstrap::Bootstrap;
pub use screening::Flaw;

use faer::linalg::solvers::SolveLstsq;
use faer::{Mat, MatRef};
use rustc_hash::FxHashMap;

use super::{LqrError, SIZE_LIMIT};
use crate::sim::{Plant, Transitions};

/// A plant fitted to a log.
#[derive(Clone, Debug)]
pub struct Fit {
    plant: Plant,
    /// [x u], a row for each step, with the steps of a run in order.
    regressors: Mat<f64>,
    residuals: Mat<f64>,
    /// Whether each step starts where the one before it ended.
    continues: Vec<bool>,
    /// The noise beside the states, over the strength of the direction that the log excites least.
    blur: f64,
}

impl Fit {
    /// Fits the plant. It is an error if the log does not determine it.
    pub fn new(log: &Transitions) -> Result<Self, LqrError> {
        let (x, u, next_x, n, m) = (log.x(), log.u(), log.next_x(), log.x().ncols(), log.u().ncols());
        LqrError::require(
            log.state_names.is_none() && log.action_names.is_none(),
            "states and inputs",
            "numbers",
        )?;
        LqrError::require(n > 0 && m > 0, "the numbers of states and inputs", "at least 1")?;
        LqrError::require_at_most("the number of states or inputs", n.max(m), SIZE_LIMIT)?;
        let (rows, continues): (Vec<usize>, Vec<bool>) = in_runs(log).into_iter().unzip();
        let regressors =
            Mat::from_fn(rows.len(), n + m, |t, j| if j < n { x[(rows[t], j)] } else { u[(rows[t], j - n)] });
        let targets = Mat::from_fn(rows.len(), n, |t, j| next_x[(rows[t], j)]);
        let is_tame = |data: &Mat<f64>| data.is_all_finite() && data.norm_max() < 1e100;
        LqrError::require(
            is_tame(&regressors) && is_tame(&targets),
            "the data",
            "finite numbers below 1e100",
        )?;
        excitation::require_variety(&regressors, n)?;

        let factor = regressors.qr();
        let theta = factor.solve_lstsq(&targets);
        let residuals = &targets - &regressors * &theta;
        let blur = excitation::blur(factor.thin_R(), &targets, &residuals)?;
        let plant =
            Plant::new(theta.get(..n, ..).transpose().to_owned(), theta.get(n.., ..).transpose().to_owned())?;
        Ok(Self { plant, regressors, residuals, continues, blur })
    }

    /// The fitted A and B.
    pub fn plant(&self) -> &Plant {
        &self.plant
    }

    /// The covariance of the residuals, which estimates that of the noise.
    pub fn noise(&self) -> Mat<f64> {
        self.residuals.transpose() * &self.residuals / self.freedom().max(1) as f64
    }

    /// The steps beyond those that the fit uses up.
    pub(crate) fn freedom(&self) -> usize {
        self.regressors.nrows() - self.regressors.ncols()
    }

    /// Whether the log follows the plant to rounding.
    fn is_exact(&self) -> bool {
        self.blur < 1e-12
    }
}

/// The rows that have a next state, and whether each continues the one before it. A shuffled log is put back in order.
fn in_runs(log: &Transitions) -> Vec<(usize, bool)> {
    let bits =
        |states: MatRef<'_, f64>, row: usize| states.row(row).iter().map(|x| x.to_bits()).collect::<Vec<_>>();
    let is_usable = |row: usize| !log.outcomes()[row].terminated || log.next_x().row(row).is_all_finite();
    let is_followed = |row: usize| row + 1 < log.len() && log.next_x().row(row) == log.x().row(row + 1);
    let mut follower: Vec<Option<usize>> =
        (0..log.len()).map(|row| is_followed(row).then_some(row + 1)).collect();
    let mut heads: FxHashMap<_, _> = (0..log.len())
        .filter(|&row| row == 0 || follower[row - 1].is_none())
        .map(|row| (bits(log.x(), row), row))
        .collect();
    let mut is_head = vec![true; log.len()];
    for (row, follower) in follower.iter_mut().enumerate() {
        *follower = follower.or_else(|| heads.remove(&bits(log.next_x(), row)));
        follower.iter().for_each(|&next| is_head[next] = false);
    }
    let (mut order, mut is_placed) = (Vec::with_capacity(log.len()), vec![false; log.len()]);
    // The second pass finds the runs that close on themselves.
    for head in (0..log.len()).filter(|&row| is_head[row]).chain(0..log.len()) {
        let run = std::iter::successors(Some(head), |&row| follower[row]);
        order.extend(
            run.take_while(|&row| is_usable(row) && !std::mem::replace(&mut is_placed[row], true))
                .map(|row| (row, row != head)),
        );
    }
    order
}
