//! Adam (Kingma and Ba): each weight steps along its mean gradient, over the root of its mean square.

const DECAYS: [f64; 2] = [0.9, 0.999];
/// Keeps 0/0 away.
const FLOOR: f64 = 1e-8;

/// The running moments of a gradient.
#[derive(Clone, Debug)]
pub struct Adam {
    moments: Vec<[f64; 2]>,
    /// The weight that each moment still gives to its start at 0.
    biases: [f64; 2],
}

impl Adam {
    /// For this many weights.
    pub fn new(size: usize) -> Self {
        Self { moments: vec![[0.0; 2]; size], biases: [1.0; 2] }
    }

    /// Steps down a gradient. The first step moves each weight by `size`.
    pub fn descend(&mut self, theta: &mut [f64], gradient: &[f64], size: f64) {
        self.biases = [0, 1].map(|k| DECAYS[k] * self.biases[k]);
        let size = size * (1.0 - self.biases[1]).sqrt() / (1.0 - self.biases[0]);
        for ((weight, slope), [mean, square]) in theta.iter_mut().zip(gradient).zip(&mut self.moments) {
            *mean += (1.0 - DECAYS[0]) * (slope - *mean);
            *square += (1.0 - DECAYS[1]) * (slope * slope - *square);
            *weight -= size * *mean / (square.sqrt() + FLOOR);
        }
    }
}
