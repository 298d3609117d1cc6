//! The sizes against which errors are measured, stage by stage. On an unstable plant the whole cost says nothing
//! about the first input, so a stage is measured against the plan up to it. Sizes are roots of costs.

use pulp::Simd;

use super::course::Course;
use super::kernels::{Aligned, filled};
use super::layout::{Layout, Row};
use super::stages::Regulator;

/// The share of a quantity that is put down to rounding.
const ROUNDING: f64 = 1e-12;
/// Nothing is measured against less than this, below which numbers soon lose digits.
const TINY: f64 = 1e-250;

#[derive(Debug)]
pub(super) struct Gauge {
    /// The size of one unit of each entry of s and of u.
    weights: Aligned,
    /// The unit of each place.
    units: Vec<f64>,
    /// The size of the targets, of the disturbances, and of the limits that shut out a target.
    drive: f64,
    sizes: Vec<f64>,
    /// The largest value of each place up to each stage, if some limit is 0 and so has no size of its own.
    ranges: Vec<f64>,
    has_zero_limit: bool,
    pub tolerance: f64,
    /// The share of a quantity that counts as a size, so that rounding stays within the tolerance.
    floor: f64,
}

impl Gauge {
    pub fn new(layout: &Layout, first: &Regulator, units: Vec<f64>, tolerance: f64) -> Self {
        let mut weights = filled(layout.block + layout.state_span, 0.0);
        for j in 0..layout.remembered {
            let weight = first.cost[(j, j)].max(0.0).sqrt();
            (weights[j], weights[layout.block + j]) = (weight, weight);
        }
        (0..layout.inputs).for_each(|i| weights[layout.state_span + i] = first.curvature[(i, i)].sqrt());
        Self {
            weights,
            units,
            drive: 0.0,
            sizes: vec![0.0; layout.horizon],
            ranges: vec![0.0; layout.horizon * layout.places()],
            has_zero_limit: false,
            tolerance,
            floor: ROUNDING / tolerance,
        }
    }

    #[inline(always)]
    pub fn load(&mut self, layout: &Layout, course: &Course) {
        let mut drive = TINY;
        for data in [&course.target, &course.offsets] {
            for block in data[..layout.trajectory].chunks(layout.block) {
                drive = block
                    .iter()
                    .zip(&*self.weights)
                    .fold(drive, |drive, (entry, weight)| drive.max(weight * entry.abs()));
            }
        }
        course.for_each_beyond(&course.target, |index, excess| {
            let unit = self.units[layout.row(index).place];
            drive = drive.max(if unit > 0.0 { excess / unit } else { 0.0 });
            true
        });
        self.drive = drive;
        self.has_zero_limit = course.lower.contains(&0.0) || course.upper.contains(&0.0);
    }

    /// Takes the sizes of a plan's first stages, and gives that of the last of them to all later ones.
    #[inline(always)]
    pub fn measure<S: Simd>(
        &mut self,
        simd: S,
        layout: &Layout,
        course: &Course,
        plan: &[f64],
        stages: usize,
    ) {
        let (weights, target) = (S::as_simd_f64s(&self.weights).0, &*course.target);
        let mut largest = simd.splat_f64s(0.0);
        for (t, size) in self.sizes[..stages].iter_mut().enumerate() {
            let (values, targets) = (
                S::as_simd_f64s(&plan[t * layout.block..]).0,
                S::as_simd_f64s(&target[t * layout.block..]).0,
            );
            for ((&weight, &value), &target) in weights.iter().zip(values).zip(targets) {
                largest = simd
                    .max_f64s(largest, simd.mul_f64s(weight, simd.abs_f64s(simd.sub_f64s(value, target))));
            }
            *size = simd.reduce_max_f64s(largest);
        }
        let last = self.sizes[stages - 1];
        self.sizes[stages..].iter_mut().for_each(|size| *size = last);
        for place in 0..if self.has_zero_limit { layout.places() } else { 0 } {
            let mut range = if (layout.input_span..layout.block).contains(&place) {
                plan[place - layout.input_span].abs()
            } else {
                0.0
            };
            for stage in 0..stages {
                range = range.max(plan[layout.index(Row { stage, place })].abs());
                self.ranges[stage * layout.places() + place] = range;
            }
        }
    }

    /// What a stage's gradient is measured against.
    #[inline(always)]
    pub fn size(&self, stage: usize) -> f64 {
        self.sizes[stage] + self.floor * (self.sizes[stage] + self.drive)
    }

    /// What a row's distance from a limit is measured against: never more than the limit, however small that is, nor for a
    /// limit of 0 than the row's own values.
    #[inline(always)]
    pub fn scale(&self, row: Row, limit: f64) -> f64 {
        let (own, rounding) = self.parts(row, limit);
        own + self.floor * rounding
    }

    /// The distance that the solvers let pass.
    #[inline(always)]
    pub fn slack(&self, row: Row, limit: f64) -> f64 {
        let (own, rounding) = self.parts(row, limit);
        1e-3 * self.tolerance * own + 0.1 * ROUNDING * rounding
    }

    #[inline(always)]
    fn parts(&self, row: Row, limit: f64) -> (f64, f64) {
        let (unit, limit) = (self.units[row.place], if limit.is_finite() { limit.abs() } else { 0.0 });
        let own = if limit == 0.0 { self.ranges[row.stage * self.units.len() + row.place] } else { limit };
        // Only the first stage counts for rounding, or a state that runs away would excuse any other.
        (
            if unit == 0.0 { own } else { own.min(unit * self.sizes[row.stage]) },
            own + unit * (self.sizes[0] + self.drive),
        )
    }

    #[inline(always)]
    pub fn unit(&self, row: Row) -> f64 {
        self.units[row.place]
    }
}
