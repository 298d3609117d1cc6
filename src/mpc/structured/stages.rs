//! The Riccati recursion, and the two sweeps along the horizon that everything else is made of.
//!
//! Inputs are u_t = −K_t s_t + e_t. In e, half the cost is Σ ½e_t'S_t e_t, and the sweeps are stable whatever the plant.

use faer::{Mat, MatRef};
use pulp::Simd;

use super::kernels::{Packed, whole};
use super::layout::Layout;
use super::small::{self, Small};
use crate::linalg::small::{definite_inverse, spectrum, symmetrised, with_unit_diagonal};
use crate::mpc::problem::{padded, remembering};
use crate::mpc::{Mpc, MpcError};
use crate::sim::Plant;

/// The recursion has settled once a step changes P by this share, entry by entry.
const SETTLED: f64 = 1e-12;
/// S is singular if its least eigenvalue is below this, once its diagonal is scaled to ones.
const SINGULAR: f64 = 1e-11;

/// One step of the recursion.
pub(super) struct Regulator {
    pub plant: Plant,
    pub gain: Mat<f64>,
    /// S = R + B'PB, and its inverse.
    pub curvature: Mat<f64>,
    pub compliance: Mat<f64>,
    /// The P of this stage, and of the next.
    pub cost: Mat<f64>,
    pub next_cost: Mat<f64>,
}

/// The regulators of the last stages, in order. All earlier stages have the first one.
pub(super) fn regulators(mpc: &Mpc, layout: &Layout) -> Result<Vec<Regulator>, MpcError> {
    let (remembers, n) = (layout.remembered > layout.states, layout.remembered);
    let (weight, mut regulators) = (mpc.stage_weight(remembers), Vec::new());
    let mut next_cost = padded(&mpc.terminal_weight()?, n);
    for stage in (0..mpc.horizon).rev() {
        let plant = remembering(mpc.plant(stage), remembers);
        let joined = plant.joined();
        let q = symmetrised(&weight + joined.transpose() * &next_cost * &joined);
        let curvature = q.get(n.., n..).to_owned();
        let compliance = definite_inverse(&curvature)
            .filter(|_| {
                q.is_all_finite()
                    && (layout.inputs == 1 || spectrum(&with_unit_diagonal(&curvature).1).0 > SINGULAR)
            })
            .ok_or(MpcError::Unstructured("some input has no cost of its own; give R a positive diagonal"))?;
        let gain = &compliance * q.get(n.., ..n);
        let cost = symmetrised(q.get(..n, ..n) - q.get(..n, n..) * &gain);
        let is_still =
            |i, j| (cost[(i, j)] - next_cost[(i, j)]).abs() <= SETTLED * (cost[(i, i)] * cost[(j, j)]).sqrt();
        let has_settled = !mpc.varies() && (0..n).all(|i| (0..=i).all(|j| is_still(i, j)));
        let next_cost = std::mem::replace(&mut next_cost, cost.clone());
        regulators.push(Regulator { plant, gain, curvature, compliance, cost, next_cost });
        if has_settled {
            break;
        }
    }
    regulators.reverse();
    Ok(regulators)
}

/// One matrix above another, which begins at a new register.
pub(super) fn stacked(top: MatRef<'_, f64>, bottom: MatRef<'_, f64>) -> Mat<f64> {
    let start = whole(top.nrows());
    let mut both = Mat::zeros(start + whole(bottom.nrows()), top.ncols());
    both.get_mut(..top.nrows(), ..).copy_from(top);
    both.get_mut(start..start + bottom.nrows(), ..).copy_from(bottom);
    both
}

#[derive(Debug)]
pub(super) struct Stage {
    /// [−K; A], and B.
    onward: Packed,
    input: Packed,
    /// [A B]', and −K'.
    adjoint: Packed,
    feedback: Packed,
    /// −S⁻¹.
    pub response: Packed,
    pub next_cost: Packed,
    /// The diagonal of S, and its reciprocal roots.
    pub curvature: Vec<f64>,
    pub unit: Vec<f64>,
}

#[derive(Debug)]
pub(super) struct Stages {
    pub layout: Layout,
    /// The stages up to this one are alike.
    settled: usize,
    stages: Vec<Stage>,
    /// The same, if the plant is small.
    small: Vec<Small>,
}

impl Stages {
    pub fn new(layout: Layout, regulators: &[Regulator]) -> Self {
        let stage = |Regulator { plant, gain, curvature, compliance, next_cost, .. }: &Regulator| {
            let (against, curvature) = (-gain, (0..gain.nrows()).map(|i| curvature[(i, i)]));
            Stage {
                onward: Packed::new(stacked(against.as_ref(), plant.a.as_ref()).as_ref()),
                input: Packed::new(plant.b.as_ref()),
                adjoint: Packed::new(stacked(plant.a.transpose(), plant.b.transpose()).as_ref()),
                feedback: Packed::new(against.transpose()),
                response: Packed::new((-compliance).as_ref()),
                next_cost: Packed::new(next_cost.as_ref()),
                unit: curvature.clone().map(|entry| entry.sqrt().recip()).collect(),
                curvature: curvature.collect(),
            }
        };
        Self {
            settled: layout.horizon - regulators.len(),
            stages: regulators.iter().map(stage).collect(),
            small: regulators
                .iter()
                .filter(|_| (layout.state_span, layout.input_span) == (4, 4) && layout.inputs <= 2)
                .map(Small::new)
                .collect(),
            layout,
        }
    }

    #[inline(always)]
    pub fn at(&self, stage: usize) -> &Stage {
        &self.stages[stage.saturating_sub(self.settled)]
    }

    /// Simulates the plant from s₀ for some stages. On entry, the plan holds each e_t in place of u_t, and each w_t in
    /// place of s_{t+1}. `adjust` may change an input before it is applied.
    #[inline(always)]
    pub fn forward<S: Simd>(
        &self,
        simd: S,
        plan: &mut [f64],
        stages: usize,
        mut adjust: impl FnMut(usize, &mut [f64]),
    ) {
        let Layout { state_span, input_span, block, inputs, trajectory, ref further, .. } = self.layout;
        let at = |t: usize| &self.small[t.saturating_sub(self.settled)];
        match (self.small.is_empty(), inputs) {
            (false, 1) => small::forward::<1>(at, plan, stages, adjust),
            (false, _) => small::forward::<2>(at, plan, stages, adjust),
            (true, _) => {
                for t in 0..stages {
                    let (stage, (state, own)) =
                        (self.at(t), plan[t * block..][..state_span + block].split_at_mut(state_span));
                    stage.onward.add_to(simd, own, state);
                    let (input, next) = own.split_at_mut(input_span);
                    adjust(t, &mut input[..inputs]);
                    stage.input.add_to(simd, next, input);
                }
            }
        }
        if !further.is_empty() {
            let (trajectory, values) = plan.split_at_mut(trajectory);
            for (t, values) in values.chunks_exact_mut(further.len()).take(stages).enumerate() {
                for (value, row) in values.iter_mut().zip(further) {
                    *value =
                        row.terms.iter().map(|&(offset, entry)| entry * trajectory[t * block + offset]).sum();
                }
            }
        }
    }

    /// Turns the gradient of a cost in s and u, over some stages, into its gradient in e, which takes the place of u.
    /// `adjust` may change that of a stage before it is fed back.
    #[inline(always)]
    pub fn backward<S: Simd>(
        &self,
        simd: S,
        gradient: &mut [f64],
        stages: usize,
        mut adjust: impl FnMut(usize, &mut [f64]),
    ) {
        let Layout { state_span, block, inputs, .. } = self.layout;
        let at = |t: usize| &self.small[t.saturating_sub(self.settled)];
        match (self.small.is_empty(), inputs) {
            (false, 1) => return small::backward::<1>(at, gradient, stages, adjust),
            (false, _) => return small::backward::<2>(at, gradient, stages, adjust),
            (true, _) => {}
        }
        for t in (0..stages).rev() {
            let (stage, (own, next)) =
                (self.at(t), gradient[t * block..][..block + state_span].split_at_mut(block));
            stage.adjoint.add_to(simd, own, next);
            let (state, input) = own.split_at_mut(state_span);
            adjust(t, &mut input[..inputs]);
            stage.feedback.add_to(simd, state, input);
        }
    }
}
