//! A policy's matrix γP in single precision, in slices of several states that one vector instruction covers.
//!
//! Single precision is enough because only corrections are computed here; residuals stay in double precision.
#![allow(unsafe_code)]

use pulp::Simd;
use rayon::prelude::*;

use super::lanes::{LANES, Lanes, Vector, vectorised};
use super::order::Order;
use crate::mdp::dynamics::{Dynamics, NO_PAIR};
use crate::mdp::span::Span;

/// Slices in one parallel task.
const TASK: usize = 1024;
/// Added to every sum, so that decaying values never become subnormal, which is slow.
const TINY: f32 = 1e-25;

/// The k-th entry of each row of a slice.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
struct Entries {
    place: [u32; LANES],
    weight: Lanes,
}

pub(super) struct Sliced {
    /// The state at each place. Places past the last state hold `NO_STATE`.
    state_at: Vec<u32>,
    /// The inverse of `state_at`; empty where each state has the place of its own number.
    place_of: Vec<u32>,
    /// The pair whose row each place holds.
    held: Vec<u32>,
    /// For Gauss-Seidel, each row is divided by 1 − γ·P(stay) and loses that entry. This is the factor.
    scale: Vec<Lanes>,
    offsets: Vec<usize>,
    entries: Vec<Entries>,
}

const NO_STATE: u32 = u32::MAX;

impl Sliced {
    /// A matrix of empty rows: for Jacobi sweeps, or given an order, for Gauss-Seidel sweeps in which
    /// each lane follows its own stretch of that order.
    pub fn new(dynamics: &Dynamics, order: Option<&Order>) -> Self {
        let (states, slices) = (dynamics.states(), dynamics.states().div_ceil(LANES));
        let (mut state_at, mut place_of) = (vec![NO_STATE; slices * LANES], Vec::new());
        if let Some(order) = order {
            place_of.resize(states, 0);
            let places = (0..LANES).flat_map(|lane| (0..slices).map(move |slice| slice * LANES + lane));
            for (rank, place) in places.take(states).enumerate() {
                (state_at[place], place_of[order.state(rank)]) = (order.state(rank) as u32, place as u32);
            }
        } else {
            (0..).zip(&mut state_at[..states]).for_each(|(state, slot)| *slot = state);
        }
        let longest_row = |state| {
            dynamics.offsets(state).array_windows().map(|[start, end]| end - start).max().unwrap_or(0)
        };
        let longest: Vec<u32> =
            (0..states).into_par_iter().with_min_len(TASK * LANES).map(longest_row).collect();
        let width = |states: &[u32]| {
            states
                .iter()
                .filter_map(|&state| longest.get(state as usize))
                .max()
                .map_or(0, |&width| width as usize)
        };
        let mut offsets: Vec<usize> = [0].into_iter().chain(state_at.chunks(LANES).map(width)).collect();
        for slice in 1..offsets.len() {
            offsets[slice] += offsets[slice - 1];
        }
        let mut entries = Vec::new();
        entries.par_extend(
            rayon::iter::repeat_n(Entries::default(), offsets[offsets.len() - 1]).with_min_len(TASK),
        );
        let (held, scale) = (vec![NO_PAIR; state_at.len()], vec![[1.0; LANES]; offsets.len() - 1]);
        Self { state_at, place_of, held, scale, offsets, entries }
    }

    pub fn slices(&self) -> usize {
        self.offsets.len() - 1
    }

    /// Marks every row as out of date.
    pub fn release(&mut self) {
        self.held.iter_mut().filter(|pair| **pair != NO_PAIR).for_each(|pair| *pair = NO_PAIR - 1);
    }

    /// Rewrites the rows of the states whose pair has changed.
    pub fn hold(&mut self, dynamics: &Dynamics, discount: f64, policy: &[u32]) {
        let Self { state_at, place_of, offsets, .. } = self;
        let (mut rest, slices) = (self.entries.as_mut_slice(), offsets.len() - 1);
        let split = |first: usize| rest.split_off_mut(..offsets[slices.min(first + TASK)] - offsets[first]);
        let parts: Vec<&mut [Entries]> = (0..slices).step_by(TASK).filter_map(split).collect();
        let tasks = self
            .held
            .par_chunks_mut(TASK * LANES)
            .zip(self.scale.par_chunks_mut(TASK))
            .zip(parts)
            .enumerate();
        tasks.for_each(|(task, ((held, scale), entries))| {
            let (states, offsets) = (&state_at[task * TASK * LANES..], &offsets[task * TASK..]);
            // Listing the changes first keeps a hard branch out of the copying, whose reads can then overlap.
            let (mut changed, mut pairs, mut count) =
                (vec![0u16; held.len() + 1], vec![0; held.len() + 1], 0);
            for (place, (held, &state)) in held.iter_mut().zip(states).enumerate() {
                let pair = policy.get(state as usize).copied().unwrap_or(NO_PAIR);
                (changed[count], pairs[count]) = (place as u16, pair);
                count += usize::from(pair != *held);
                *held = pair;
            }
            for (number, &place) in changed[..count].iter().enumerate() {
                dynamics.prefetch_pairs(&pairs[number..count]);
                let (place, slice, lane) = (place as usize, place as usize / LANES, place as usize % LANES);
                let row = &mut entries[offsets[slice] - offsets[0]..offsets[slice + 1] - offsets[0]];
                let (next, chance) = dynamics.row(held[place]);
                let (used, padding) = row.split_at_mut(next.len());
                padding.iter_mut().for_each(|entries| entries.weight[lane] = 0.0);
                if place_of.is_empty() {
                    for (entries, (&next, chance)) in used.iter_mut().zip(next.iter().zip(chance)) {
                        (entries.place[lane], entries.weight[lane]) = (next, (discount * chance) as f32);
                    }
                    continue;
                }
                let stay = next.iter().position(|&next| next == states[place]);
                let factor = stay.map_or(1.0, |k| (1.0 - discount * chance[k]).recip());
                scale[slice][lane] = factor as f32;
                for (entries, (&next, chance)) in used.iter_mut().zip(next.iter().zip(chance)) {
                    (entries.place[lane], entries.weight[lane]) =
                        (place_of[next as usize], (factor * discount * chance) as f32);
                }
                stay.into_iter().for_each(|k| used[k].weight[lane] = 0.0);
            }
        });
    }

    /// The right-hand side `entry(state)`, by place and scaled like the rows.
    pub fn gather(&self, target: &mut [Lanes], entry: impl Fn(usize) -> f64 + Sync) {
        let slices = target.par_iter_mut().zip(self.state_at.par_chunks(LANES)).zip(&self.scale);
        slices.with_min_len(TASK).for_each(|((target, states), scale)| {
            for lane in 0..LANES {
                target[lane] = if states[lane] == NO_STATE {
                    0.0
                } else {
                    entry(states[lane] as usize) as f32 * scale[lane]
                };
            }
        });
    }

    /// A mean by state that leans on those which hardly move, as their rows are scaled up most.
    pub fn lingering_mean(&self, numbers: &[f64]) -> f64 {
        let places = self.state_at.iter().zip(self.scale.as_flattened());
        let terms = places
            .filter_map(|(&state, &scale)| Some((f64::from(scale).powi(2), numbers.get(state as usize)?)));
        let (total, sum) =
            terms.fold((0.0, 0.0), |(total, sum), (weight, number)| (total + weight, sum + weight * number));
        sum / total
    }

    /// Calls `update(entry of target, entry of source)` for each state.
    pub fn scatter(&self, source: &[Lanes], target: &mut [f64], update: impl Fn(&mut f64, f64) + Sync) {
        let source = source.as_flattened();
        target.par_chunks_mut(TASK * LANES).enumerate().for_each(|(task, target)| {
            for (state, target) in (task * TASK * LANES..).zip(target) {
                update(
                    target,
                    source[self.place_of.get(state).map_or(state, |&place| place as usize)].into(),
                );
            }
        });
    }

    /// start + (the slice's rows) · x.
    #[inline(always)]
    fn product<S: Simd>(&self, slice: usize, start: Vector<S>, x: &[Lanes]) -> Vector<S> {
        assert_eq!(x.len(), self.slices());
        let x = x.as_flattened();
        let mut sum = start.plus([TINY; LANES]);
        for entries in &self.entries[self.offsets[slice]..self.offsets[slice + 1]] {
            let mut gathered = [0.0; LANES];
            for (gathered, &place) in gathered.iter_mut().zip(&entries.place) {
                // SAFETY: `hold` writes only the places of states, and x has an entry for every place.
                *gathered = unsafe { *x.get_unchecked(place as usize) };
            }
            sum = sum.plus_product(entries.weight, gathered);
        }
        sum
    }

    /// Adds `term` to `total`, and sets `next` to γP·term. Returns the span of `next`.
    pub fn jacobi(&self, term: &[Lanes], next: &mut [Lanes], total: &mut [Lanes]) -> Span {
        let tasks = next.par_chunks_mut(TASK).zip(total.par_chunks_mut(TASK)).enumerate();
        let spans = tasks.map(|(task, (next, total))| jacobi(self, task * TASK, term, next, total));
        spans.reduce(|| Span::EMPTY, Span::union)
    }

    /// A forward and a backward Gauss-Seidel sweep on x = right + γPx. Returns the second's largest change.
    pub fn gauss_seidel(&self, right: Option<&[Lanes]>, x: &mut [Lanes]) -> f32 {
        gauss_seidel(self, right, x)
    }
}

vectorised! {
    fn jacobi<'a>(zero, matrix: &'a Sliced, first: usize, term: &'a [Lanes], next: &'a mut [Lanes], total: &'a mut [Lanes]) -> Span {
        let (mut low, mut high) = (zero.plus([f32::INFINITY; LANES]), zero.plus([f32::NEG_INFINITY; LANES]));
        for (slice, (next, total)) in (first..).zip(next.iter_mut().zip(total)) {
            let sum = matrix.product(slice, zero, term);
            (*next, *total) = (sum.lanes, zero.with(*total).plus(term[slice]).lanes);
            (low, high) = (low.min(sum.lanes), high.max(sum.lanes));
        }
        low.lanes.into_iter().chain(high.lanes).fold(Span::EMPTY, |span, value| span.with(value.into()))
    }

    fn gauss_seidel<'a>(zero, matrix: &'a Sliced, right: Option<&'a [Lanes]>, x: &'a mut [Lanes]) -> f32 {
        for slice in 0..x.len() {
            x[slice] = matrix.product(slice, zero.with(right.map_or([0.0; LANES], |right| right[slice])), x).lanes;
        }
        let mut change = zero;
        for slice in (0..x.len()).rev() {
            let sum = matrix.product(slice, zero.with(right.map_or([0.0; LANES], |right| right[slice])), x);
            change = change.max_magnitude(sum.minus(x[slice]).lanes);
            x[slice] = sum.lanes;
        }
        change.largest()
    }
}
