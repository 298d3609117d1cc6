//! The input that goes with a reference: the least ū with Ar + Bū + w = r⁺.

use faer::Mat;

use crate::linalg::add_product;
use crate::linalg::largest;
use crate::sim::Plant;

/// The share of its terms by which an equilibrium may be missed. It admits references typed to seven digits.
const SLACK: f64 = 1e-6;

/// A plant, with the pseudoinverse of its B.
#[derive(Clone, Debug)]
pub(super) struct Holder {
    inverse: Mat<f64>,
    gap: Vec<f64>,
}

impl Holder {
    pub fn new(plant: &Plant) -> Self {
        let (n, m) = plant.sizes();
        let inverse = plant.b.thin_svd().map_or(Mat::zeros(m, n), |svd| svd.pseudoinverse());
        Self { inverse, gap: vec![0.0; n] }
    }

    /// Writes the input that comes closest to leading from `state` to `next`, and tells whether it gets there.
    pub fn lead(
        &mut self,
        plant: &Plant,
        [state, next]: [&[f64]; 2],
        disturbance: Option<&[f64]>,
        input: &mut [f64],
    ) -> bool {
        self.gap.copy_from_slice(next);
        self.gap.iter_mut().zip(disturbance.unwrap_or_default()).for_each(|(gap, w)| *gap -= w);
        add_product(&mut self.gap, -1.0, &plant.a, state);
        let needed = largest(self.gap.iter().copied());
        input.fill(0.0);
        add_product(input, 1.0, &self.inverse, &self.gap);
        add_product(&mut self.gap, -1.0, &plant.b, input);
        largest(self.gap.iter().copied()) <= SLACK * needed + 1e-3 * SLACK * largest(state.iter().copied())
    }
}
