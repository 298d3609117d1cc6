//! Which features the samples reach.

use super::Architecture;
use super::problem::Sample;

/// A feature that adds up to less than this over the samples has none.
pub(super) const UNSEEN: f64 = 1e-9;

/// What a log leaves out.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Coverage {
    /// The share of the pairs of a feature and an action that have samples.
    pub share: f64,
    /// The features that runs reach, but from which no sample starts.
    pub uncovered: Vec<usize>,
    /// The samples that terminate.
    pub terminations: usize,
}

/// The sums of the features' magnitudes over samples.
pub(super) struct Census {
    /// Of ψ(x, u).
    pub mass: Vec<f64>,
    /// Of φ(x′), where the run goes on.
    reached: Vec<f64>,
    terminations: usize,
}

impl Census {
    pub fn new(architecture: &Architecture) -> Self {
        Self {
            mass: vec![0.0; architecture.size()],
            reached: vec![0.0; architecture.basis.size()],
            terminations: 0,
        }
    }

    #[inline]
    pub fn add(&mut self, sample: &Sample) {
        sample.own.psi.iter().for_each(|&(k, feature)| self.mass[k] += feature.abs());
        sample.next.iter().for_each(|&(k, feature)| self.reached[k] += feature.abs());
        self.terminations += usize::from(sample.is_last);
    }

    #[inline]
    pub fn is_seen(&self, weight: usize) -> bool {
        self.mass[weight] > UNSEEN
    }

    /// Whether some sample starts at a feature of the basis.
    pub fn is_covered(&self, feature: usize) -> bool {
        (feature..self.mass.len()).step_by(self.reached.len()).any(|weight| self.is_seen(weight))
    }

    pub fn coverage(&self) -> Coverage {
        Coverage {
            share: (0..self.mass.len()).filter(|&weight| self.is_seen(weight)).count() as f64
                / self.mass.len() as f64,
            uncovered: (0..self.reached.len())
                .filter(|&k| self.reached[k] > UNSEEN && !self.is_covered(k))
                .collect(),
            terminations: self.terminations,
        }
    }
}
