//! The dual Hessian without its matrix: an entry is the covariance of two rows when each e_t has the covariance S_t⁻¹,
//! and that is one dot product of two tables.

use faer::{Mat, MatMut};
use pulp::Simd;

use super::kernels::{Aligned, dot, filled};
use super::layout::{Layout, Row};
use super::stages::{Regulator, stacked};
use crate::mpc::MpcError;

/// The most numbers in the tables.
const ENTRY_LIMIT: usize = 1 << 27;

#[derive(Debug)]
pub(super) struct Tables {
    places: usize,
    state_span: usize,
    input_span: usize,
    /// How each place of a stage depends on the state 0, 1, … stages before it.
    reach: Aligned,
    /// Where that begins for each stage. Stages that are alike share it.
    starts: Vec<usize>,
    /// The covariance of each stage's places, with padded rows.
    covariances: Aligned,
    stride: usize,
    /// The largest standard deviation of each place, which is its unit.
    pub deviations: Vec<f64>,
}

impl Tables {
    pub fn new(layout: &Layout, regulators: &[Regulator]) -> Result<Self, MpcError> {
        let Layout { horizon, remembered: n, inputs: m, state_span, input_span, block, .. } = *layout;
        let (places, settled) = (layout.places(), horizon - regulators.len());
        let (stride, table) = (super::kernels::whole(places), places * state_span);
        let mut starts = vec![0; horizon];
        (settled + 1..horizon).for_each(|t| starts[t] = starts[t - 1] + (t - 1) * table);
        let lengths = [starts[horizon - 1] + (horizon - 1) * table, horizon * places * stride];
        if lengths[0] + lengths[1] > ENTRY_LIMIT {
            return Err(MpcError::Unstructured(
                "its tables would take more than 1 GB; shorten the horizon, or give fewer constraints",
            ));
        }

        // Each place as a function of (s, e).
        let output = |Regulator { plant, gain, .. }: &Regulator| {
            let input = faer::concat![[-gain, Mat::<f64>::identity(m, m)]];
            let next = faer::concat![[&plant.a - &plant.b * gain, plant.b]];
            let mut rows = stacked(input.as_ref(), next.as_ref());
            rows.resize_with(places, n + m, |_, _| 0.0);
            for (place, row) in (block..).zip(&layout.further) {
                for &(offset, entry) in &row.terms {
                    match offset.checked_sub(state_span) {
                        None => rows[(place, offset)] += entry,
                        Some(own) => (0..n + m).for_each(|j| rows[(place, j)] += entry * rows[(own, j)]),
                    }
                }
            }
            rows
        };
        let outputs: Vec<Mat<f64>> = regulators.iter().map(output).collect();
        let at = |stage: usize| stage.saturating_sub(settled);

        let [mut reach, mut covariances] = lengths.map(|length| filled(length, 0.0));
        for t in settled..horizon {
            let mut rows = outputs[at(t)].get(.., ..n).to_owned();
            for lag in 0..t {
                let table = MatMut::from_row_major_slice_mut(
                    &mut reach[starts[t] + lag * table..][..table],
                    places,
                    state_span,
                );
                table.get_mut(.., ..n).copy_from(&rows);
                rows = &rows * outputs[at(t - 1 - lag)].get(input_span..input_span + n, ..n);
            }
        }
        let (mut both, mut deviations) = (Mat::<f64>::zeros(n + m, n + m), vec![0.0_f64; places]);
        for (t, stored) in covariances.chunks_exact_mut(places * stride).enumerate() {
            both.get_mut(n.., n..).copy_from(&regulators[at(t)].compliance);
            let covariance = &outputs[at(t)] * &both * outputs[at(t)].transpose();
            both.get_mut(..n, ..n)
                .copy_from(covariance.get(input_span..input_span + n, input_span..input_span + n));
            MatMut::from_row_major_slice_mut(stored, places, stride)
                .get_mut(.., ..places)
                .copy_from(&covariance);
            (0..places).for_each(|place| {
                deviations[place] = deviations[place].max(covariance[(place, place)].sqrt())
            });
        }
        Ok(Self { places, state_span, input_span, reach, starts, covariances, stride, deviations })
    }

    #[inline(always)]
    pub fn entry<S: Simd>(&self, simd: S, one: Row, other: Row) -> f64 {
        let (early, late) = if one.stage <= other.stage { (one, other) } else { (other, one) };
        let covariance = &self.covariances[(early.stage * self.places + early.place) * self.stride..];
        if early.stage == late.stage {
            return covariance[late.place];
        }
        let start = self.starts[late.stage]
            + ((late.stage - early.stage - 1) * self.places + late.place) * self.state_span;
        dot(simd, &self.reach[start..start + self.state_span], &covariance[self.input_span..])
    }
}
