//! A primal active set on the inputs' limits alone, for when most inputs saturate: it factors only the free ones.

use pulp::Simd;

use super::kernels::{Aligned, axpy, filled, vectorized, whole};
use super::layout::Row;
use super::triangle::Triangle;
use super::workspace::Workspace;

/// The most inputs in a horizon, whose square the condensed Hessian takes.
const INPUT_LIMIT: usize = 2048;

#[derive(Debug)]
pub(super) struct FreeInputs {
    /// The Hessian of half the cost in the inputs, with padded rows.
    hessian: Aligned,
    inputs: Vec<f64>,
    limits: Vec<(f64, f64)>,
    /// The reciprocal of the least slope that frees each input; 0 while it is free.
    eagerness: Vec<f64>,
    gradient: Aligned,
    free: Vec<usize>,
    factor: Triangle,
    direction: Aligned,
}

impl FreeInputs {
    /// The workspace must be fresh, so that its gradient is linear in the inputs.
    pub fn new<S: Simd>(simd: S, space: &mut Workspace) -> Option<Self> {
        let count = Some(space.stages.layout.horizon * space.stages.layout.inputs)
            .filter(|&count| count <= INPUT_LIMIT)?;
        let (mut hessian, mut inputs) = (filled(count * whole(count), 0.0), vec![0.0; count]);
        for (k, row) in hessian.chunks_exact_mut(whole(count)).enumerate() {
            inputs[k] = 1.0;
            space.simulate(simd, Some(&inputs));
            space.input_gradient(simd, row);
            inputs[k] = 0.0;
        }
        hessian.iter().all(|entry| entry.is_finite()).then(|| Self {
            hessian,
            inputs,
            limits: vec![(0.0, 0.0); count],
            eagerness: vec![0.0; count],
            gradient: filled(whole(count), 0.0),
            free: Vec::with_capacity(count),
            factor: Triangle::new(count),
            direction: filled(whole(count), 0.0),
        })
    }

    /// Leaves in the plan the optimum under the inputs' limits, as far as it is found. It starts from these inputs of the
    /// step before, or else from the unconstrained law.
    pub fn solve<S: Simd>(&mut self, simd: S, space: &mut Workspace, earlier: Option<&[f64]>) {
        vectorized(
            simd,
            #[inline(always)]
            || {
                self.start(simd, space, earlier);
                while space.may_pivot() {
                    if let Some(place) = self.descend(simd) {
                        let input = self.free.remove(place);
                        self.factor.remove(place, &mut self.direction);
                        self.eagerness[input] = Self::eagerness(space, input);
                    } else if !self.steepest().is_some_and(|input| self.release(simd, input)) {
                        break;
                    }
                }
                space.simulate(simd, Some(&self.inputs));
            },
        )
    }

    /// The multipliers of the inputs that are at a limit.
    pub fn multipliers(&self, inputs: usize) -> impl Iterator<Item = (Row, f64)> {
        let is_held = |&k: &usize| {
            let (low, high) = self.limits[k];
            self.eagerness[k] > 0.0
                && (self.gradient[k] > 0.0 && self.inputs[k] == low
                    || self.gradient[k] < 0.0 && self.inputs[k] == high)
        };
        (0..self.inputs.len())
            .filter(is_held)
            .map(move |k| (Row { stage: k / inputs, place: k % inputs }, -self.gradient[k]))
    }

    #[inline(always)]
    fn start<S: Simd>(&mut self, simd: S, space: &mut Workspace, earlier: Option<&[f64]>) {
        if earlier.is_none() {
            space.simulate(simd, None);
        }
        let (layout, course) = (&space.stages.layout, &space.course);
        for (k, index) in (0..layout.horizon).flat_map(|t| layout.input(t)).enumerate() {
            let shifted = |earlier: &[f64]| *earlier.get(k + layout.inputs).unwrap_or(&earlier[k]);
            self.limits[k] = (course.lower[index], course.upper[index]);
            self.inputs[k] =
                earlier.map_or(space.plan[index], shifted).max(course.lower[index]).min(course.upper[index]);
        }
        if earlier.is_some() {
            space.simulate(simd, Some(&self.inputs));
        }
        space.input_gradient(simd, &mut self.gradient);
        self.free.clear();
        self.factor.clear();
        for k in 0..self.inputs.len() {
            self.eagerness[k] = Self::eagerness(space, k);
            if self.limits[k].0 < self.inputs[k] && self.inputs[k] < self.limits[k].1 {
                self.release(simd, k);
            }
        }
    }

    #[inline(always)]
    fn eagerness(space: &Workspace, input: usize) -> f64 {
        let inputs = space.stages.layout.inputs as u32;
        let (stage, entry) = ((input as u32 / inputs) as usize, (input as u32 % inputs) as usize);
        space.stages.at(stage).unit[entry] / (1e-3 * space.gauge.tolerance * space.gauge.size(0))
    }

    /// Takes the Newton step in the free inputs, up to the first limit. Gives the place of the input that met it.
    #[inline(always)]
    fn descend<S: Simd>(&mut self, simd: S) -> Option<usize> {
        let (direction, gradient, hessian) = (&mut *self.direction, &mut *self.gradient, &*self.hessian);
        direction.iter_mut().zip(&self.free).for_each(|(entry, &k)| *entry = -gradient[k]);
        self.factor.solve_forward(simd, direction);
        self.factor.solve_backward(simd, direction);
        let (mut length, mut blocker) = (1.0, None);
        for (place, (&k, &change)) in self.free.iter().zip(&*direction).enumerate() {
            let limit = if change > 0.0 { self.limits[k].1 } else { self.limits[k].0 };
            if (limit - self.inputs[k]).abs() < length * change.abs() {
                (length, blocker) = (((limit - self.inputs[k]) / change).abs(), Some((place, limit)));
            }
        }
        for (&k, change) in self.free.iter().zip(&*direction) {
            self.inputs[k] += length * change;
            axpy(simd, gradient, length * change, &hessian[k * gradient.len()..]);
        }
        let (place, limit) = blocker?;
        self.inputs[self.free[place]] = limit;
        Some(place)
    }

    /// The held input that gains most from being freed.
    #[inline(always)]
    fn steepest(&self) -> Option<usize> {
        let (mut best, mut found) = (1.0, None);
        let slopes = self.gradient.iter().zip(&self.eagerness);
        for (k, ((slope, eagerness), (input, (low, high)))) in
            slopes.zip(self.inputs.iter().zip(&self.limits)).enumerate()
        {
            let has_room = (*slope > 0.0) & (input > low) | (*slope < 0.0) & (input < high);
            let gain = slope.abs() * eagerness * f64::from(has_room);
            if gain > best {
                (best, found) = (gain, Some(k));
            }
        }
        found
    }

    #[inline(always)]
    fn release<S: Simd>(&mut self, simd: S, input: usize) -> bool {
        let row = &self.hessian[input * self.gradient.len()..];
        self.direction.iter_mut().zip(&self.free).for_each(|(entry, &k)| *entry = row[k]);
        let is_freed = self.factor.push(simd, &mut self.direction, row[input]).is_some();
        if is_freed {
            self.free.push(input);
            self.eagerness[input] = 0.0;
        }
        is_freed
    }
}
