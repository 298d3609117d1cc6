//! Convex Q by primal-dual iteration over batches, the "Version 1.0" of Mehta and Meyn:
//!
//! ```text
//! wₙ₊₁ = argmin  −⟨μ, J⟩ + κ·mean(𝓔²) − λₙ'z(w) + ‖w − wₙ‖²/(2α),      λₙ₊₁ = [λₙ − αz(2wₙ₊₁ − wₙ)]₊
//! ```
//!
//! The dual step looks ahead, as Chambolle and Pock's does. With z(wₙ), as first printed, it cycles at small κ.

use std::ops::Range;

use sprs::CsMat;

use super::moments::Moments;
use super::{Convex, Rows};
use crate::approx::{ProximalStep, StepSize};
use crate::learn::coverage::UNSEEN;
use crate::learn::{LearnError, Learned, Plan, QLearning};
use crate::linalg::add_scaled;
use crate::linalg::add_sparse_product;
use crate::linalg::norm;
use crate::model::ModelError;
use crate::program::Status;
use crate::solver::Settings;

const NAME: &str = "primal-dual";
/// By default a run takes at least this many steps, and on a small program as many as this work allows.
const STEPS: Range<usize> = 2000..100_000;
const WORK: usize = 300_000_000;
const FIRST_BALANCE: usize = 16;
/// α is this share of 1/‖G‖₂.
const CAUTION: f64 = 0.9;
/// With batches, α halves within this many steps.
const DELAY: f64 = 1000.0;
const POWER_STEPS: usize = 60;

/// That of G with its rows weighed.
fn spectral_norm(g: &CsMat<f64>, weighed: impl Fn(&[f64]) -> Vec<f64>) -> f64 {
    let (mut x, mut size): (Vec<f64>, _) = ((0..g.cols()).map(|k| 1.0 + (k as f64).sin()).collect(), 0.0);
    for _ in 0..POWER_STEPS {
        let (mut y, length) = (vec![0.0; g.rows()], norm(&x).max(f64::MIN_POSITIVE));
        add_sparse_product(&mut y, length.recip(), g.view(), &x);
        let y = weighed(&y);
        (size, x) = (norm(&y), vec![0.0; g.cols()]);
        add_sparse_product(&mut x, 1.0, g.transpose_view(), &weighed(&y));
    }
    size
}

/// The iterates since a restart. They circle the optimum, so their mean is nearer to it.
struct Stretch {
    first: Vec<f64>,
    sum: Vec<f64>,
    count: f64,
}

impl Stretch {
    fn from(first: &[f64]) -> Self {
        Self { first: first.to_vec(), sum: vec![0.0; first.len()], count: 0.0 }
    }

    fn add(&mut self, iterate: &[f64]) {
        add_scaled(&mut self.sum, 1.0, iterate);
        self.count += 1.0;
    }

    /// Moves the iterate to the mean, and returns how far that is from the last restart.
    fn restart(&mut self, iterate: &mut [f64]) -> f64 {
        iterate.iter_mut().zip(&self.sum).for_each(|(entry, sum)| *entry = sum / self.count);
        let last = std::mem::replace(self, Self::from(iterate));
        iterate.iter().zip(last.first).map(|(now, before)| (now - before).powi(2)).sum::<f64>().sqrt()
    }
}

impl QLearning<'_> {
    /// Runs the iteration, on lumped or Galerkin rows. A named solver gets each step's QP.
    pub fn convex_iterative(
        &self,
        method: &Convex,
        plan: &Plan,
        settings: &Settings,
    ) -> Result<Learned, LearnError> {
        settings.validate().map_err(ModelError::from)?;
        let ((problem, rows), samples) = (self.prepared(method)?, self.log.len());
        LearnError::require(
            rows != Rows::PerSample && method.cap.is_none(),
            "the iteration",
            "on lumped or Galerkin rows, without a cap",
        )?;
        let whole = problem.moments(method, rows, 0..samples);
        let (d, width) = (whole.mu.len(), whole.g.cols());
        let mut w = plan.start(d)?;
        w.resize(width, 0.0);

        // An automatic step takes each row as a mean, so that rare ones are heard, and shares α² out between w and λ by their sizes.
        let weight = |row: usize| {
            if plan.step_size.is_some() {
                1.0
            } else {
                f64::from(whole.census.is_seen(row)) * whole.samples / whole.census.mass[row].max(UNSEEN)
            }
        };
        let weights: Vec<f64> = (0..whole.h.len()).map(weight).collect();
        let weighed =
            |rows: &[f64]| rows.iter().zip(&weights).map(|(row, weight)| row * weight).collect::<Vec<_>>();
        let alpha = plan.step_size.unwrap_or_else(|| CAUTION / spectral_norm(&whole.g, weighed).max(1e-100));
        // This balance leaves the steps of an ordinary row as they would be without the weights.
        let mut balance = if plan.step_size.is_some() {
            1.0
        } else {
            whole.samples * whole.h.len() as f64 / whole.census.mass.iter().sum::<f64>().max(UNSEEN)
        };
        let mut epoch = [Stretch::from(&w), Stretch::from(&vec![0.0; whole.h.len()])];
        let step = if plan.rows(0, samples).is_some() {
            StepSize::decaying(alpha, DELAY, 1.0)
        } else {
            StepSize::constant(alpha)
        };
        let proximal = |moments: &Moments, alpha: f64| {
            let p = moments.square.as_ref().map_or(CsMat::zero((width, width)), |(gram, ..)| {
                gram.map(|entry| 2.0 * method.kappa * entry)
            });
            ProximalStep::new(p, alpha, d)
        };
        let (mut program, mut lambda) = (proximal(&whole, balance * alpha), vec![0.0; whole.h.len()]);
        let update = |steps: Range<usize>, w: &mut [f64]| {
            let (alpha, batch) = (
                step.at(steps.start),
                plan.rows(steps.start, samples).map(|batch| problem.moments(method, rows, batch)),
            );
            let is_rebalanced = plan.step_size.is_none()
                && batch.is_none()
                && steps.start >= FIRST_BALANCE
                && steps.start.is_power_of_two();
            if is_rebalanced {
                let ratio = epoch[0].restart(w) / epoch[1].restart(&mut lambda);
                balance = if ratio.is_normal() { (balance * ratio).sqrt() } else { balance };
            }
            if is_rebalanced || batch.is_some() {
                program = proximal(batch.as_ref().unwrap_or(&whole), balance * alpha);
            }
            let (moments, mut g, mut ahead) =
                (batch.as_ref().unwrap_or(&whole), vec![0.0; width], w.to_vec());
            add_scaled(&mut g[..d], -1.0, method.mu(&whole));
            moments.square.iter().for_each(|(_, pull, _)| add_scaled(&mut g, -2.0 * method.kappa, pull));
            add_sparse_product(&mut g, 1.0, moments.g.transpose_view(), &weighed(&lambda));
            program.take(&g, w, settings)?;
            ahead.iter_mut().zip(&*w).for_each(|(old, new)| *old = 2.0 * new - *old);
            lambda
                .iter_mut()
                .zip(weighed(&moments.slacks(&ahead)))
                .for_each(|(lambda, z)| *lambda = (*lambda - alpha / balance * z).max(0.0));
            epoch[0].add(w);
            epoch[1].add(&lambda);
            Ok::<(), ModelError>(())
        };
        let observe = |w: &[f64]| problem.observe(&whole.q_weights(w), |k| whole.census.is_seen(k));
        let work = plan
            .rows(0, samples)
            .map_or(whole.g.nnz() * if whole.square.is_some() { 20 } else { 1 }, |_| WORK);
        let steps = (WORK / work.max(1)).clamp(STEPS.start, STEPS.end);
        let run = problem.looping(NAME, plan, steps, true).run(w, &settings.monitor, update, observe)?;
        let w = (run.status != Status::Diverged).then_some(&run.theta[..]);
        let learned = problem.of_weights(run.status, w, method, &whole, NAME);
        Ok(Learned { iterations: run.curve.last().map_or(0, |last| last.0), curve: run.curve, ..learned })
    }
}
