//! The constraints on the sums of G's blocks along each lag, as samples of their Fourier transform.
//!
//! A sample is a sum of two products u'Gv of waves. So the Schur complement of these constraints needs no
//! sums over lags: it is made of products of the entries of one transformed matrix.

use std::f64::consts::TAU;

use faer::Mat;

/// The real or imaginary part of entry (a, b) of the transform at one frequency.
#[derive(Clone, Copy)]
pub(super) struct Sample {
    /// Twice the frequency's number, and one more for the imaginary part.
    wave: usize,
    a: usize,
    b: usize,
}

impl Sample {
    /// The products that make it up: a sign, and two places among the waves times the states.
    #[inline(always)]
    pub fn terms(self, states: usize) -> [(f64, usize, usize); 2] {
        let (cosine, sine) = ((self.wave & !1) * states, (self.wave | 1) * states);
        match self.wave % 2 {
            0 => [(1.0, cosine + self.a, cosine + self.b), (1.0, sine + self.a, sine + self.b)],
            _ => [(1.0, cosine + self.a, sine + self.b), (-1.0, sine + self.a, cosine + self.b)],
        }
    }

    /// Its value for lag sums of I, 0, 0 and so on.
    pub fn of_identity(self) -> f64 {
        f64::from(self.wave.is_multiple_of(2) && self.a == self.b)
    }
}

pub(super) struct Toeplitz {
    states: usize,
    length: usize,
    pub samples: Vec<Sample>,
    /// A row for each lag from 1 − L, with the cosine and the sine of each frequency.
    waves: Mat<f64>,
}

/// The sum of the blocks along each lag from 1 − L: a row for each lag, and a column for each entry of a block.
pub(super) fn lag_sums(matrix: &Mat<f64>, states: usize, length: usize) -> Mat<f64> {
    let mut sums = Mat::<f64>::zeros(states * states, 2 * length - 1);
    for j in 0..states * length {
        for (i, block) in matrix.col_as_slice(j).chunks_exact(states).take(length).enumerate() {
            let sum = &mut sums.col_as_slice_mut(length - 1 + j / states - i)[j % states * states..];
            sum.iter_mut().zip(block).for_each(|(sum, entry)| *sum += entry);
        }
    }
    sums.transpose().to_owned()
}

/// The block Toeplitz matrix with these blocks, laid out as by [`lag_sums`].
pub(super) fn from_lags(lags: &Mat<f64>, states: usize, length: usize) -> Mat<f64> {
    let (mut matrix, by_lag) = (Mat::zeros(states * length, states * length), lags.transpose().to_owned());
    for j in 0..states * length {
        for (i, block) in matrix.col_as_slice_mut(j).chunks_exact_mut(states).enumerate() {
            block.copy_from_slice(
                &by_lag.col_as_slice(length - 1 + j / states - i)[j % states * states..][..states],
            );
        }
    }
    matrix
}

impl Toeplitz {
    pub fn new(states: usize, length: usize) -> Self {
        let all = (0..2 * length)
            .flat_map(|wave| (0..states).flat_map(move |b| (0..=b).map(move |a| Sample { wave, a, b })));
        let samples =
            all.filter(|sample| sample.wave % 2 == 0 || sample.wave > 1 && sample.a < sample.b).collect();
        let waves = Mat::from_fn(2 * length - 1, 2 * length, |lag, wave| {
            let angle =
                TAU * (lag as f64 - (length - 1) as f64) * (wave / 2) as f64 / (2 * length - 1) as f64;
            if wave % 2 == 0 { angle.cos() } else { angle.sin() }
        });
        Self { states, length, samples, waves }
    }

    /// The samples of a symmetric matrix's leading block.
    pub fn apply(&self, matrix: &Mat<f64>) -> Mat<f64> {
        let transform = self.waves.transpose() * lag_sums(matrix, self.states, self.length);
        Mat::from_fn(self.samples.len(), 1, |k, _| {
            transform[(self.samples[k].wave, self.samples[k].b * self.states + self.samples[k].a)]
        })
    }

    pub fn adjoint(&self, multipliers: &Mat<f64>) -> Mat<f64> {
        let (n, mut transform) = (self.states, Mat::<f64>::zeros(2 * self.length, self.states * self.states));
        for (&Sample { wave, a, b }, multiplier) in self.samples.iter().zip(multipliers.col_as_slice(0)) {
            transform[(wave, b * n + a)] += 0.5 * multiplier;
            transform[(wave, a * n + b)] += if wave % 2 == 0 { 0.5 } else { -0.5 } * multiplier;
        }
        from_lags(&(&self.waves * transform), n, self.length)
    }

    /// The waves over the steps of a response.
    pub fn over_steps(&self) -> faer::MatRef<'_, f64> {
        self.waves.subrows(self.length - 1, self.length)
    }

    /// U'M, where U has a column for each wave and state.
    pub fn transformed(&self, matrix: &Mat<f64>) -> Mat<f64> {
        let (n, columns) = (self.states, matrix.ncols());
        let by_step = Mat::from_fn(self.length, n * columns, |k, j| matrix[(k * n + j % n, j / n)]);
        let by_wave = (by_step.transpose() * self.over_steps()).to_owned();
        let mut result = Mat::zeros(2 * self.length * n, columns);
        for j in 0..columns {
            for (wave, block) in result.col_as_slice_mut(j).chunks_exact_mut(n).enumerate() {
                block.copy_from_slice(&by_wave.col_as_slice(wave)[j * n..][..n]);
            }
        }
        result
    }

    /// The lower triangle of the map from λ to the samples of Ω·adjoint(λ)·Ω.
    pub fn complement(&self, omega: &Mat<f64>) -> Mat<f64> {
        let hat = self.transformed(&self.transformed(omega).transpose().to_owned());
        let terms: Vec<_> = self.samples.iter().map(|sample| sample.terms(self.states)).collect();
        let mut complement = Mat::zeros(terms.len(), terms.len());
        for (j, &[(_, u, v), (sign, w, z)]) in terms.iter().enumerate() {
            let [u, v, w, z] = [u, v, w, z].map(|place| hat.col_as_slice(place));
            let product = |i: usize, k: usize| u[i] * v[k] + u[k] * v[i] + sign * (w[i] * z[k] + w[k] * z[i]);
            for (entry, &[(_, a, b), (other, c, d)]) in
                complement.col_as_slice_mut(j)[j..].iter_mut().zip(&terms[j..])
            {
                *entry = 0.5 * (product(a, b) + other * product(c, d));
            }
        }
        complement
    }
}
