//! How far the fits of a group of replicas stray: on their own regressors, and on the logged ones.

use std::array::from_fn;

use faer::Mat;

use super::replicas::{Replicas, Replicator};
use crate::linalg::lanes::{dot, factor, plus, solve, spectral_norm, widest};
use crate::linalg::relative;

/// The replicas that go together.
const LANES: usize = 16;
type Lane = [f64; LANES];

/// The steps that are simulated before their sums are taken.
const CHUNK: usize = 32;

/// The fit of the log's own residuals on its own regressors.
pub(super) struct Logged {
    /// A column for each step, which may end in a constant.
    pub regressors: Mat<f64>,
    /// Their Gram matrix.
    pub gram: Mat<f64>,
    pub shift: Mat<f64>,
    /// The sum of the squared residuals of the plain fit, and of this one.
    pub sizes: [f64; 2],
}

pub(super) struct Refit<'a> {
    logged: &'a Logged,
    /// The numbers of states, and of states and inputs.
    sizes: (usize, usize),
    columns: Vec<Lane>,
    /// For the replicas' regressors and for the logged ones: the factor, and each state's moments.
    factors: [Vec<Lane>; 2],
    moments: [Vec<Lane>; 2],
    scratch: Vec<Lane>,
}

impl<'a> Refit<'a> {
    pub fn new(logged: &'a Logged, (n, m): (usize, usize)) -> Self {
        let (zeros, wide) = (|length| vec![[0.0; LANES]; length], logged.gram.nrows());
        let mut fixed: Vec<Lane> =
            (0..wide * wide).map(|k| [logged.gram[(k / wide, k % wide)]; LANES]).collect();
        factor(&mut fixed, wide);
        Self {
            logged,
            sizes: (n, n + m),
            columns: zeros((2 * n + m) * CHUNK),
            factors: [zeros((n + m) * (n + m)), fixed],
            moments: [zeros(n * (n + m)), zeros(n * wide)],
            scratch: zeros(wide.max(2 * n * n)),
        }
    }

    /// For each lane: the errors in A on its own regressors and on the logged ones, and then those in B.
    pub fn errors(
        &mut self,
        replicator: &Replicator<'_>,
        replicas: &mut Replicas<LANES>,
    ) -> [[f64; 4]; LANES] {
        widest(
            #[inline(always)]
            || {
                let noise = self.accumulate(replicator, replicas);
                factor(&mut self.factors[0], self.sizes.1);
                let (own, fixed) = (self.norms(0, noise), self.norms(1, noise));
                from_fn(|lane| {
                    [own[0], fixed[0], own[1], fixed[1]]
                        .map(|norm| if norm[lane].is_nan() { f64::INFINITY } else { norm[lane] })
                })
            },
        )
    }

    /// Sums the products of the regressors and the noise, and gives the noise's sum of squares.
    #[inline(always)]
    fn accumulate(&mut self, replicator: &Replicator<'_>, replicas: &mut Replicas<LANES>) -> Lane {
        let ((n, size), (wide, steps), mut noise) =
            (self.sizes, self.logged.regressors.shape(), [0.0; LANES]);
        self.moments.iter_mut().chain(&mut self.factors[..1]).for_each(|sums| sums.fill([0.0; LANES]));
        for start in (0..steps).step_by(CHUNK) {
            let length = CHUNK.min(steps - start);
            replicator.advance(replicas, start..start + length, &mut self.columns, CHUNK);
            let column = |j: usize| &self.columns[j * CHUNK..][..length];
            for i in 0..size {
                add_products(&mut self.factors[0][i * size..][..=i], column(i), |j, t| {
                    self.columns[j * CHUNK + t]
                });
            }
            let logged = self.logged.regressors.get(.., start..start + length);
            for i in 0..n {
                add_products(&mut self.moments[0][i * size..][..size], column(size + i), |j, t| {
                    self.columns[j * CHUNK + t]
                });
                add_products(&mut self.moments[1][i * wide..][..wide], column(size + i), |j, t| {
                    [logged[(j, t)]; LANES]
                });
                noise = plus(noise, [1.0; LANES], dot(column(size + i), column(size + i)));
            }
        }
        noise
    }

    /// The norms of the errors in A and in B under one of the two designs.
    #[inline(always)]
    fn norms(&mut self, design: usize, mut left: Lane) -> [Lane; 2] {
        let ((n, size), errors) = (self.sizes, &mut self.moments[design]);
        let wide = errors.len() / n;
        for error in errors.chunks_exact_mut(wide) {
            self.scratch[..wide].copy_from_slice(error);
            solve(&self.factors[design], error);
            left = plus(left, [-1.0; LANES], dot(error, &self.scratch));
        }
        // This factor allows for the doubt in the size of the noise.
        let doubt: Lane = left.map(|left| relative(self.logged.sizes[design].max(0.0), left.max(0.0)).sqrt());
        for (i, error) in errors.chunks_exact_mut(wide).enumerate() {
            for (j, entry) in error.iter_mut().enumerate() {
                *entry =
                    plus([if design == 0 { 0.0 } else { -self.logged.shift[(j, i)] }; LANES], doubt, *entry);
            }
        }
        [
            spectral_norm(n, |i| &errors[i * wide..][..n], &mut self.scratch),
            spectral_norm(n, |i| &errors[i * wide..][n..size], &mut self.scratch),
        ]
    }
}

/// sums[j] += Σ_t column[t]·other(j, t), three at a time, so that no addition waits for the one before.
#[inline(always)]
fn add_products(sums: &mut [Lane], column: &[Lane], other: impl Fn(usize, usize) -> Lane) {
    let last = sums.len() - 1;
    for (first, sums) in (0..).step_by(3).zip(sums.chunks_mut(3)) {
        let (places, mut three) = ([first, last.min(first + 1), last.min(first + 2)], [[0.0; LANES]; 3]);
        for (t, entry) in column.iter().enumerate() {
            for k in 0..3 {
                three[k] = plus(three[k], *entry, other(places[k], t));
            }
        }
        for (sum, part) in sums.iter_mut().zip(three) {
            *sum = plus(*sum, [1.0; LANES], part);
        }
    }
}
