//! The costs of a batch of policies, by an episode of each. Episodes run in parallel, and allocate nothing.

use std::array::from_fn;

use rand::{RngExt, SeedableRng};
use rayon::prelude::*;

use super::Whitening;
use super::fleet::Fleet;
use super::iteration::{Batch, Objective};
use super::policy::Whitener;
use crate::linalg::lanes::{dot, plus, widest};
use crate::sim::{Rng, gaussians};

/// A batch with fewer products than this does not repay a second thread.
const PARALLEL_WORK: usize = 200_000;

/// The episodes that run in step, and their sums.
struct Group<const L: usize> {
    rng: Rng,
    gain: Vec<[f64; L]>,
    /// The state, and then the outputs.
    point: Vec<[f64; L]>,
    next: Vec<[f64; L]>,
    whitened: Vec<[f64; L]>,
    noise: Vec<[f64; L]>,
    cost: [f64; L],
    steps: usize,
    /// σ² times the gradient of each episode's log likelihood.
    scores: Vec<[f64; L]>,
    sums: Vec<[[f64; L]; 2]>,
}

impl<const L: usize> Group<L> {
    fn new(states: usize, outputs: usize) -> Self {
        let zeros = |length| vec![[0.0; L]; length];
        Self {
            rng: Rng::seed_from_u64(0),
            gain: zeros(states * outputs),
            point: zeros(states + outputs),
            next: zeros(states),
            whitened: zeros(states),
            noise: zeros(outputs),
            cost: [0.0; L],
            steps: 0,
            scores: zeros(states * outputs),
            sums: vec![[[0.0; L]; 2]; states],
        }
    }

    #[inline(always)]
    fn run(&mut self, fleet: &mut impl Fleet<L>, whitener: &Whitener, noise: f64, limit: usize) {
        let (n, mut rng, mut cost) = (self.next.len(), self.rng.clone(), [0.0; L]);
        self.scores.fill([0.0; L]);
        self.sums.fill([[0.0; L]; 2]);
        fleet.reset(&mut rng, &mut self.next);
        for step in 1..=limit {
            let (state, outputs) = self.point.split_at_mut(n);
            for (entry, next) in state.iter_mut().zip(&self.next) {
                *entry = *next;
            }
            if whitener.kind != Whitening::None {
                for (j, [sum, square]) in self.sums.iter_mut().enumerate() {
                    let distance = plus(state[j], [-1.0; L], [whitener.centre[j]; L]);
                    (*sum, *square) = (plus(*sum, distance, [1.0; L]), plus(*square, distance, distance));
                    self.whitened[j] = plus([0.0; L], distance, [whitener.scale[j]; L]);
                }
            }
            let seen = if whitener.kind == Whitening::None { &*state } else { &self.whitened };
            if noise > 0.0 {
                gaussians(self.noise.as_flattened_mut(), noise, &mut rng);
                for (i, noise) in self.noise.iter().enumerate() {
                    for (score, entry) in self.scores[i * n..].iter_mut().zip(seen) {
                        *score = plus(*score, *noise, *entry);
                    }
                }
            }
            for (i, (output, noise)) in outputs.iter_mut().zip(&self.noise).enumerate() {
                *output = plus([0.0; L], [-1.0; L], plus(*noise, [1.0; L], dot(seen, &self.gain[i * n..])));
            }
            let (paid, has_ended) = fleet.step(&self.point, &mut rng, &mut self.next);
            (cost, self.steps) = (plus(cost, paid, [1.0; L]), step);
            if has_ended {
                break;
            }
        }
        self.cost = cost;
    }
}

pub(super) struct Episodes<F, const L: usize> {
    fleets: Vec<F>,
    groups: Vec<Group<L>>,
    limit: usize,
    pub whitener: Whitener,
    /// The sums of the last batch's states, and their number.
    pending: (Vec<[f64; 2]>, usize),
}

impl<F: Fleet<L>, const L: usize> Episodes<F, L> {
    /// Each fleet serves one thread. An episode ends after `limit` steps.
    pub fn new(fleets: Vec<F>, whitener: Whitener, outputs: usize, episodes: usize, limit: usize) -> Self {
        let states = whitener.scale.len();
        let groups = (0..episodes.div_ceil(L)).map(|_| Group::new(states, outputs)).collect();
        Self { fleets, groups, limit, whitener, pending: (vec![[0.0; 2]; states], 0) }
    }
}

impl<F: Fleet<L>, const L: usize> Objective for Episodes<F, L> {
    fn evaluate(&mut self, batch: &mut Batch, noise: f64, rng: &mut Rng) -> usize {
        let (size, count) = (self.groups[0].gain.len(), batch.costs.len());
        for (first, group) in (0..).step_by(L).zip(&mut self.groups) {
            group.rng = Rng::new(rng.random(), rng.random());
            for (k, entry) in group.gain.iter_mut().enumerate() {
                *entry = from_fn(|lane| batch.points[(first + lane).min(count - 1) * size + k]);
            }
        }
        let work = |(fleet, groups): (&mut F, &mut [Group<L>])| {
            for group in groups {
                widest(
                    #[inline(always)]
                    || group.run(fleet, &self.whitener, noise, self.limit),
                );
            }
        };
        let share = self.groups.len().div_ceil(self.fleets.len());
        // The last batch tells how long episodes are. One lane pays for each step what many lanes share.
        match share < self.groups.len() && self.pending.1 * (size + 200 / L / L) >= PARALLEL_WORK {
            true => self.fleets.par_iter_mut().zip(self.groups.par_chunks_mut(share)).for_each(work),
            false => work((&mut self.fleets[0], &mut self.groups)),
        }
        self.pending.0.fill([0.0; 2]);
        self.pending.1 = 0;
        for episode in 0..count {
            let (group, lane) = (&self.groups[episode / L], episode % L);
            batch.costs[episode] = group.cost[lane];
            if noise > 0.0 {
                batch.directions[episode * size..]
                    .iter_mut()
                    .zip(&group.scores)
                    .for_each(|(entry, score)| *entry = score[lane] / noise);
            }
            for (total, [sum, square]) in self.pending.0.iter_mut().zip(&group.sums) {
                *total = [total[0] + sum[lane], total[1] + square[lane]];
            }
            self.pending.1 += group.steps;
        }
        self.pending.1
    }

    fn has_inputs(&self) -> bool {
        true
    }

    fn accept(&mut self) {
        self.whitener.absorb(self.pending.1, &self.pending.0);
    }
}
