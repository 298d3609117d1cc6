//! The problem of the present step, in a plan's layout: its cost, its targets and its limits.

use faer::Mat;
use pulp::Simd;

use super::kernels::{Aligned, Packed};
use super::layout::{Kind, Layout, Row};
use super::stages::{Stages, stacked};
use crate::mpc::{Mpc, Signal};

#[derive(Debug)]
pub(super) struct Course {
    /// The diagonal of the stages' weights, and the rest of a stage's weight if there is any.
    diagonal: Aligned,
    coupling: Option<Packed>,
    pub target: Aligned,
    /// Each w_t, and each e_t of the plan that ignores the limits.
    pub offsets: Aligned,
    pub lower: Aligned,
    pub upper: Aligned,
    /// The most that each place's multiplier can be, for half the cost.
    pub caps: Vec<f64>,
    deviation: Aligned,
}

impl Course {
    /// The course of regulating to 0 without limits.
    pub fn new(mpc: &Mpc, layout: &Layout) -> Self {
        let (n, filled) = (layout.remembered, |value| super::kernels::filled(layout.length(), value));
        let spread =
            |matrix: &Mat<f64>| stacked(matrix.get(..n, ..), matrix.get(n.., ..)).transpose().to_owned();
        let mut weight = spread(&spread(&mpc.stage_weight(n > layout.states)));
        let mut diagonal = filled(0.0);
        for place in 0..layout.block {
            let entry = std::mem::take(&mut weight[(place, place)]);
            (0..layout.horizon).for_each(|t| diagonal[t * layout.block + place] = entry);
        }
        let mut caps = vec![f64::INFINITY; layout.places()];
        caps[layout.input_span..][..layout.states]
            .fill(mpc.soft_penalty.map_or(f64::INFINITY, |penalty| 0.5 * penalty));
        Self {
            diagonal,
            coupling: (weight.norm_max() > 0.0).then(|| Packed::new(weight.as_ref())),
            target: filled(0.0),
            offsets: filled(0.0),
            lower: filled(f64::NEG_INFINITY),
            upper: filled(f64::INFINITY),
            caps,
            deviation: filled(0.0),
        }
    }

    /// Reads the signals. `scratch` is as long as a plan.
    #[inline(always)]
    pub fn load<S: Simd>(&mut self, simd: S, mpc: &Mpc, stages: &Stages, scratch: &mut [f64]) {
        let layout @ &Layout { horizon, states, remembered, state_span, input_span, block, .. } =
            &stages.layout;
        let (target, offsets, lower, upper) =
            (&mut *self.target, &mut *self.offsets, &mut *self.lower, &mut *self.upper);
        for t in 0..=horizon {
            target[layout.state(t)].copy_from_slice(mpc.signal(Signal::Reference, t));
            // With the same target as the input, the one before it is charged for the change alone.
            let input = mpc.signal(Signal::InputReference, t.min(horizon - 1));
            target[t * block + states..t * block + remembered].copy_from_slice(&input[..remembered - states]);
        }
        for t in 0..horizon {
            let (input, next) = (layout.input(t), layout.state(t + 1));
            target[input.clone()].copy_from_slice(mpc.signal(Signal::InputReference, t));
            offsets[next.clone()].copy_from_slice(mpc.signal(Signal::Disturbance, t));
            lower[input.clone()].copy_from_slice(mpc.signal(Signal::InputMin, t));
            upper[input].copy_from_slice(mpc.signal(Signal::InputMax, t));
            lower[next.clone()].copy_from_slice(mpc.signal(Signal::StateMin, t + 1));
            upper[next].copy_from_slice(mpc.signal(Signal::StateMax, t + 1));
            for (place, row) in (block..).zip(&layout.further) {
                let index = layout.index(Row { stage: t, place });
                (lower[index], upper[index]) = match row.kind {
                    Kind::Rate => (
                        -mpc.signal(Signal::RateMax, t)[row.entry],
                        mpc.signal(Signal::RateMax, t)[row.entry],
                    ),
                    Kind::Constraint => (mpc.constraints.min[row.entry], mpc.constraints.max[row.entry]),
                    Kind::TerminalSet if t + 1 < horizon => (f64::NEG_INFINITY, f64::INFINITY),
                    Kind::TerminalSet => (mpc.terminal_set.min[row.entry], mpc.terminal_set.max[row.entry]),
                };
            }
        }

        self.deviation.iter_mut().zip(&*self.target).for_each(|(deviation, target)| *deviation = -target);
        self.weigh(simd, stages, scratch);
        if mpc.signals[Signal::Disturbance].is_given {
            for t in 0..horizon {
                let next = (t + 1) * block..(t + 1) * block + state_span;
                stages.at(t).next_cost.add_to(simd, &mut scratch[next.clone()], &self.offsets[next]);
            }
        }
        stages.backward(simd, scratch, horizon, |_, _| ());
        for t in 0..horizon {
            let offset = &mut self.offsets[layout.input(t).start..][..input_span];
            offset.fill(0.0);
            stages.at(t).response.add_to(simd, offset, &scratch[layout.input(t)]);
        }
    }

    /// Writes the gradient of half the quadratic cost at a plan, in s and u.
    #[inline(always)]
    pub fn gradient<S: Simd>(&mut self, simd: S, stages: &Stages, plan: &[f64], gradient: &mut [f64]) {
        self.deviation
            .iter_mut()
            .zip(plan)
            .zip(&*self.target)
            .for_each(|((deviation, value), target)| *deviation = value - target);
        self.weigh(simd, stages, gradient);
    }

    #[inline(always)]
    fn weigh<S: Simd>(&self, simd: S, stages: &Stages, gradient: &mut [f64]) {
        let (Layout { horizon, block, trajectory, .. }, deviation) = (&stages.layout, &*self.deviation);
        gradient
            .iter_mut()
            .zip(deviation)
            .zip(&*self.diagonal)
            .for_each(|((gradient, deviation), weight)| *gradient = weight * deviation);
        if let Some(coupling) = &self.coupling {
            for t in 0..*horizon {
                coupling.add_to(simd, &mut gradient[t * block..][..*block], &deviation[t * block..]);
            }
        }
        let last = horizon * block..*trajectory;
        stages.at(horizon - 1).next_cost.add_to(simd, &mut gradient[last.clone()], &deviation[last]);
    }

    /// The whole cost of a plan, with its soft penalties.
    #[inline(always)]
    pub fn cost<S: Simd>(&mut self, simd: S, stages: &Stages, plan: &[f64], scratch: &mut [f64]) -> f64 {
        self.gradient(simd, stages, plan, scratch);
        let (layout, mut cost) = (&stages.layout, crate::linalg::dot(scratch, &self.deviation));
        self.for_each_beyond(plan, |index, excess| {
            let cap = self.caps[layout.row(index).place];
            cost += if cap.is_finite() { 2.0 * cap * excess } else { 0.0 };
            true
        });
        cost
    }

    /// Calls `visit` with the index and the excess of each entry past its limits, for as long as it returns true.
    #[inline(always)]
    pub fn for_each_beyond(&self, plan: &[f64], mut visit: impl FnMut(usize, f64) -> bool) {
        let limits = self.lower.as_chunks::<8>().0.iter().zip(self.upper.as_chunks::<8>().0);
        for (chunk, (values, (lower, upper))) in plan.as_chunks::<8>().0.iter().zip(limits).enumerate() {
            let mut beyond = (0..8).fold(0_u32, |bits, k| {
                bits | u32::from((values[k] < lower[k]) | (values[k] > upper[k])) << k
            });
            while beyond != 0 {
                let k = beyond.trailing_zeros() as usize % 8;
                if !visit(8 * chunk + k, (lower[k] - values[k]).max(values[k] - upper[k])) {
                    return;
                }
                beyond &= beyond - 1;
            }
        }
    }

    /// The limit on the side of a multiplier's sign.
    #[inline(always)]
    pub fn limit(&self, index: usize, side: f64) -> f64 {
        if side > 0.0 { self.upper[index] } else { self.lower[index] }
    }
}
