//! Linear policies, and the statistics that whiten their states.

use faer::Mat;

use super::Whitening;
use crate::sim::{Policy, Rng};

/// A state is muted if its variance is below this share of the greatest, or of its own square.
const MUTED: f64 = 1e-12;

/// How a policy's outputs become an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Actuation {
    /// They are the input.
    Continuous,
    /// There is one for each of this many actions, and the greatest is taken.
    Discrete(usize),
}

/// The place of the first greatest.
pub(super) fn greatest(outputs: impl Iterator<Item = f64>) -> f64 {
    outputs
        .enumerate()
        .fold((0, f64::NEG_INFINITY), |best, other| if other.1 > best.1 { other } else { best })
        .0 as f64
}

/// The outputs −K(x − centre).
#[derive(Clone, Debug, PartialEq)]
pub struct LinearPolicy {
    /// K.
    pub gain: Mat<f64>,
    /// The state at which the outputs are 0.
    pub centre: Vec<f64>,
    /// What the outputs mean.
    pub actuation: Actuation,
}

impl Policy for LinearPolicy {
    fn act(&mut self, state: &[f64], _rng: &mut Rng, input: &mut [f64]) {
        let outputs = self.gain.row_iter().map(|row| {
            row.iter().zip(&self.centre).zip(state).map(|((gain, centre), x)| gain * (centre - x)).sum()
        });
        match self.actuation {
            Actuation::Continuous => {
                input.iter_mut().zip(outputs).for_each(|(entry, output)| *entry = output)
            }
            Actuation::Discrete(_) => input.fill(greatest(outputs)),
        }
    }
}

/// The states so far, and the map scale·(x − centre) that they give.
#[derive(Clone, Debug)]
pub(super) struct Whitener {
    pub kind: Whitening,
    pub centre: Vec<f64>,
    pub scale: Vec<f64>,
    count: f64,
    /// The sums of squares around the centre.
    squares: Vec<f64>,
}

impl Whitener {
    pub fn new(kind: Whitening, states: usize) -> Self {
        Self {
            kind,
            centre: vec![0.0; states],
            scale: vec![1.0; states],
            count: 0.0,
            squares: vec![0.0; states],
        }
    }

    /// Takes in some states, by the sums of each entry's distance from the centre and of its square.
    pub fn absorb(&mut self, count: usize, sums: &[[f64; 2]]) {
        self.count += count as f64;
        for (j, [sum, square]) in
            sums.iter().enumerate().filter(|_| self.kind != Whitening::None && count > 0)
        {
            let shift = if self.kind == Whitening::Full { sum / self.count } else { 0.0 };
            self.centre[j] += shift;
            self.squares[j] += square - self.count * shift * shift;
        }
        let greatest = crate::linalg::largest(self.squares.iter().copied()) / self.count;
        for (j, scale) in
            self.scale.iter_mut().enumerate().filter(|_| self.kind != Whitening::None && count > 0)
        {
            let variance = self.squares[j] / self.count;
            *scale = if variance > MUTED * greatest.max(self.centre[j].powi(2)) {
                variance.sqrt().recip()
            } else {
                0.0
            };
        }
    }

    /// The policy of these weights, which are a gain on whitened states, by rows.
    pub fn policy(&self, theta: &[f64], actuation: Actuation) -> LinearPolicy {
        let states = self.scale.len();
        let gain = Mat::from_fn(theta.len() / states, states, |i, j| theta[i * states + j] * self.scale[j]);
        LinearPolicy { gain, centre: self.centre.clone(), actuation }
    }
}
