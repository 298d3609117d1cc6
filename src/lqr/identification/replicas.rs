//! Replicas of a log: its episodes again, on the fitted plant, with its own residuals as noise. Their inputs are the
//! feedback that fits the log plus what it leaves, since an unstable plant would run away under the logged inputs alone.

use std::array::from_fn;
use std::ops::Range;

use faer::linalg::solvers::SolveLstsq;
use faer::{Mat, MatRef};
use rand::RngExt;
use rayon::prelude::*;

use super::Fit;
use crate::linalg::lanes::{Shared, widest};
use crate::progress::{Progress, Stop};
use crate::sim::{Rng, stream};
use crate::solver::Settings;

/// What all replicas share.
pub(super) struct Replicator<'a> {
    continues: &'a [bool],
    feedback: Shared,
    dynamics: Shared,
    /// A column for each step: the logged state, and the input beyond the feedback.
    starts: Mat<f64>,
    /// The residuals, centred and restored to the size of the noise.
    atoms: Mat<f64>,
}

/// Some replicas on their way, one in each lane.
pub(super) struct Replicas<const L: usize> {
    rngs: [Rng; L],
    /// The next state, and the last state and input.
    state: Vec<[f64; L]>,
    point: Vec<[f64; L]>,
}

impl<'a> Replicator<'a> {
    pub fn new(fit: &'a Fit) -> Self {
        let ((steps, n), (x, u)) =
            (fit.residuals.shape(), fit.regressors.split_at_col(fit.residuals.ncols()));
        let feedback = x.qr().solve_lstsq(u).transpose().to_owned();
        let means: Vec<f64> = fit.residuals.col_iter().map(|column| column.sum() / steps as f64).collect();
        Self {
            continues: &fit.continues,
            starts: faer::concat![[x.transpose()], [u.transpose() - &feedback * x.transpose()]],
            atoms: Mat::from_fn(n, steps, |i, t| {
                (fit.residuals[(t, i)] - means[i]) * (steps as f64 / fit.freedom() as f64).sqrt()
            }),
            feedback: Shared::new(feedback.as_ref()),
            dynamics: Shared::new(fit.plant.joined().as_ref()),
        }
    }

    /// Calls `measure` on each group of replicas, in parallel, with memory from `buffers`.
    pub fn in_groups<const L: usize, B, T: Send>(
        &self,
        numbers: Range<usize>,
        seed: u64,
        settings: &Settings,
        buffers: impl Fn() -> B + Sync + Send,
        measure: impl Fn(&mut B, &mut Replicas<L>) -> T + Sync + Send,
    ) -> Result<Vec<T>, Stop> {
        let group = |buffers: &mut B, group: usize| {
            let progress =
                Progress { solver: "bootstrap", step: L * group, error: f64::NAN, target: f64::NAN };
            settings.monitor.report(progress).map_or(Ok(()), Err)?;
            let [state, point] = [&self.atoms, &self.starts].map(|matrix| vec![[0.0; L]; matrix.nrows()]);
            Ok(measure(
                buffers,
                &mut Replicas { rngs: from_fn(|lane| stream(seed, (L * group + lane) as u64)), state, point },
            ))
        };
        (numbers.start / L..numbers.end.div_ceil(L)).into_par_iter().map_init(buffers, group).collect()
    }

    /// Takes the next steps. `columns` gets a stretch of `stride` for each entry of x, of u and of the noise.
    #[inline(always)]
    pub fn advance<const L: usize>(
        &self,
        replicas: &mut Replicas<L>,
        steps: Range<usize>,
        columns: &mut [[f64; L]],
        stride: usize,
    ) {
        let (Replicas { rngs, state, point }, (n, size)) =
            (replicas, (self.atoms.nrows(), self.starts.nrows()));
        for (lane, rng) in rngs.iter_mut().enumerate() {
            let mut own = rng.clone();
            for place in 0..steps.len() {
                // Scaling 64 bits is as good as exact, and much quicker than a draw without any bias.
                let atom = ((u128::from(own.random::<u64>()) * self.continues.len() as u128) >> 64) as usize;
                for (i, entry) in self.atoms.col_as_slice(atom).iter().enumerate() {
                    columns[(size + i) * stride + place][lane] = *entry;
                }
            }
            *rng = own;
        }
        for (place, t) in steps.enumerate() {
            let start = self.starts.col_as_slice(t);
            for j in 0..size {
                point[j] = match j.checked_sub(n) {
                    None if self.continues[t] => state[j],
                    None => [start[j]; L],
                    Some(input) => self.feedback.plus_row([start[j]; L], input, point),
                };
                columns[j * stride + place] = point[j];
            }
            for (i, entry) in state.iter_mut().enumerate() {
                *entry = self.dynamics.plus_row(columns[(size + i) * stride + place], i, point);
            }
        }
    }

    /// Calls `measure(regressors, noise)` on whole replicas.
    pub fn each<T: Send>(
        &self,
        numbers: Range<usize>,
        seed: u64,
        settings: &Settings,
        measure: impl Fn(MatRef<'_, f64>, MatRef<'_, f64>) -> T + Sync + Send,
    ) -> Result<Vec<T>, Stop> {
        let (steps, size) = (self.continues.len(), self.starts.nrows());
        let width = size + self.atoms.nrows();
        self.in_groups(
            numbers,
            seed,
            settings,
            || vec![[0.0]; steps * width],
            |columns, replica| {
                widest(
                    #[inline(always)]
                    || self.advance(replica, 0..steps, columns, steps),
                );
                let (regressors, noise) =
                    MatRef::from_column_major_slice(columns.as_flattened(), steps, width).split_at_col(size);
                measure(regressors, noise)
            },
        )
    }
}
