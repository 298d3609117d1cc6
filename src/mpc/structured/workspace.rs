//! A plan, with all that the two active-set methods and the check share.

use pulp::Simd;

use super::course::Course;
use super::gauge::Gauge;
use super::kernels::{Aligned, filled, vectorized};
use super::layout::{Layout, Row};
use super::stages::{Stages, regulators};
use super::tables::Tables;
use crate::mpc::{Mpc, MpcError};

#[derive(Debug)]
pub(super) struct Workspace {
    pub stages: Stages,
    pub tables: Tables,
    pub course: Course,
    pub gauge: Gauge,
    pub plan: Aligned,
    pub scratch: Aligned,
    /// The pivots of the present step, and the most that it may take.
    pub pivots: usize,
    pub pivot_limit: usize,
}

impl Workspace {
    pub fn new(mpc: &Mpc, tolerance: f64) -> Result<Self, MpcError> {
        let layout = Layout::new(mpc);
        let regulators = regulators(mpc, &layout)?;
        let tables = Tables::new(&layout, &regulators)?;
        Ok(Self {
            course: Course::new(mpc, &layout),
            gauge: Gauge::new(&layout, &regulators[0], tables.deviations.clone(), tolerance),
            plan: filled(layout.length(), 0.0),
            scratch: filled(layout.length(), 0.0),
            pivots: 0,
            pivot_limit: 100 + 10 * layout.length(),
            stages: Stages::new(layout, &regulators),
            tables,
        })
    }

    /// Counts a pivot, and tells whether it is allowed.
    #[inline(always)]
    pub fn may_pivot(&mut self) -> bool {
        self.pivots += 1;
        self.pivots <= self.pivot_limit
    }

    /// Plans some stages for the least cost plus these multiples of rows. They must reach every row that has one.
    pub fn respond<S: Simd>(&mut self, simd: S, multipliers: &[(Row, f64)], count: usize) {
        vectorized(
            simd,
            #[inline(always)]
            || {
                self.restart(count);
                let Self { stages, plan, scratch, course, gauge, .. } = self;
                let (layout, plan, gradient) = (&stages.layout, &mut **plan, &mut **scratch);
                let priced = multipliers.iter().filter(|(_, multiplier)| *multiplier != 0.0);
                if let Some(last) = priced.clone().map(|(row, _)| row.stage).max() {
                    gradient[..layout.state_span + (last + 1) * layout.block].fill(0.0);
                    priced.for_each(|&(row, multiplier)| layout.scatter(row, multiplier, gradient));
                    stages.backward(
                        simd,
                        gradient,
                        last + 1,
                        #[inline(always)]
                        |t, slopes| {
                            stages.at(t).response.add_to(
                                simd,
                                &mut plan[layout.input(t).start..][..layout.input_span],
                                slopes,
                            )
                        },
                    );
                }
                stages.forward(simd, plan, count, |_, _| ());
                gauge.measure(simd, layout, course, plan, count);
            },
        )
    }

    /// Plans by these inputs, stage after stage. Without any, by the unconstrained law cut off at the inputs' limits.
    pub fn simulate<S: Simd>(&mut self, simd: S, inputs: Option<&[f64]>) {
        vectorized(
            simd,
            #[inline(always)]
            || {
                self.restart(self.stages.layout.horizon);
                let Self { stages, plan, course, gauge, .. } = self;
                let layout = &stages.layout;
                stages.forward(simd, plan, layout.horizon, |t, input| {
                    for ((i, entry), index) in input.iter_mut().enumerate().zip(layout.input(t)) {
                        *entry = match inputs {
                            Some(inputs) => inputs[t * layout.inputs + i],
                            None => entry.max(course.lower[index]).min(course.upper[index]),
                        };
                    }
                });
                gauge.measure(simd, layout, course, plan, layout.horizon);
            },
        )
    }

    /// Writes the gradient of half the cost in the plan's inputs, stage after stage, with all other inputs held.
    pub fn input_gradient<S: Simd>(&mut self, simd: S, gradient: &mut [f64]) {
        vectorized(
            simd,
            #[inline(always)]
            || {
                let layout = &self.stages.layout;
                self.course.gradient(simd, &self.stages, &self.plan, &mut self.scratch);
                self.stages.backward(simd, &mut self.scratch, layout.horizon, |t, slopes| {
                    gradient[t * layout.inputs..]
                        .iter_mut()
                        .zip(slopes)
                        .for_each(|(entry, slope)| *entry = std::mem::take(slope))
                });
            },
        )
    }

    #[inline(always)]
    fn restart(&mut self, stages: usize) {
        let Layout { state_span, block, .. } = self.stages.layout;
        let owned = state_span..state_span + stages * block;
        self.plan[owned.clone()].copy_from_slice(&self.course.offsets[owned]);
    }
}
