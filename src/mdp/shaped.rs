//! Costs shaped by a potential J: the slacks c + PJ − J of the undiscounted Bellman inequalities.
//!
//! J is the exact sum of the corrections so far, and each enters through its differences between neighbours.
//! So rounding follows those differences, and not the size of J, which in a long queue is far greater.

use rayon::prelude::*;

use super::Mdp;
use super::bounds::ROUNDING;
use super::dynamics::NO_PAIR;
use super::span::Span;

/// States in one parallel task.
const TASK: usize = 8192;

pub(super) struct Shaped<'a> {
    pub mdp: &'a Mdp,
    /// J, rounded.
    pub potential: Vec<f64>,
    /// A constant that is taken off every cost.
    pub level: f64,
    pub slack: Vec<f64>,
    /// A bound on the rounding in each slack.
    pub noise: Vec<f64>,
    /// The pair of least slack in each state.
    pub policy: Vec<u32>,
    /// The span of those least slacks, which are TJ − J less the level.
    pub residuals: Span,
    /// A span that holds them in spite of rounding.
    pub enclosure: Span,
}

impl<'a> Shaped<'a> {
    /// The costs themselves, with J = 0.
    pub fn new(mdp: &'a Mdp) -> Self {
        let (states, slack) = (mdp.dynamics.states(), mdp.cost.clone());
        let (potential, policy, noise) = (vec![0.0; states], vec![NO_PAIR; states], vec![0.0; slack.len()]);
        let mut shaped = Self {
            mdp,
            potential,
            level: 0.0,
            slack,
            noise,
            policy,
            residuals: Span::EMPTY,
            enclosure: Span::EMPTY,
        };
        shaped.update(|_, _| (0.0, 0.0));
        shaped
    }

    /// Adds to J and to the level.
    pub fn add(&mut self, correction: &[f64], level: f64) {
        let dynamics = &*self.mdp.dynamics;
        self.potential
            .iter_mut()
            .zip(correction)
            .for_each(|(potential, correction)| *potential += correction);
        self.level += level;
        self.update(|state, pair| {
            let (own, ended) = (correction[state], dynamics.ending(pair) * correction[state]);
            let terms = dynamics.outcomes(pair).map(|(next, chance)| chance * (correction[next] - own));
            terms.fold((-ended - level, ended.abs() + level.abs()), |(sum, size), term| {
                (sum + term, size + term.abs())
            })
        });
    }

    /// `change(state, pair)` is what to add to a slack, and the summed size of its terms.
    fn update(&mut self, change: impl Fn(usize, usize) -> (f64, f64) + Sync) {
        let dynamics = &*self.mdp.dynamics;
        let (mut slack, mut noise) = (self.slack.as_mut_slice(), self.noise.as_mut_slice());
        let parts: Vec<_> = (self.policy.chunks_mut(TASK).zip((0..).step_by(TASK)))
            .filter_map(|(policy, first)| {
                let pairs = dynamics.pairs(first + policy.len() - 1).end - dynamics.pairs(first).start;
                Some((first, policy, slack.split_off_mut(..pairs)?, noise.split_off_mut(..pairs)?))
            })
            .collect();
        let spans = parts.into_par_iter().map(|(first, policy, slack, noise)| {
            let (offset, mut residuals, mut enclosure) =
                (dynamics.pairs(first).start, Span::EMPTY, Span::EMPTY);
            for (state, chosen) in (first..).zip(policy) {
                let (mut least, mut lowest, mut its_noise) = (f64::INFINITY, f64::INFINITY, 0.0);
                for pair in dynamics.pairs(state) {
                    let ((slack, noise), (sum, size)) =
                        ((&mut slack[pair - offset], &mut noise[pair - offset]), change(state, pair));
                    *slack += sum;
                    *noise += if size == 0.0 { 0.0 } else { ROUNDING * (size + slack.abs()) };
                    lowest = if *slack - *noise < lowest { *slack - *noise } else { lowest };
                    if *slack < least {
                        (least, its_noise, *chosen) = (*slack, *noise, pair as u32);
                    }
                }
                residuals = residuals.with(least);
                enclosure = enclosure.with(lowest).with(least + its_noise);
            }
            (residuals, enclosure)
        });
        (self.residuals, self.enclosure) = spans
            .reduce(|| (Span::EMPTY, Span::EMPTY), |one, other| (one.0.union(other.0), one.1.union(other.1)));
        if dynamics.terminates() {
            (self.residuals, self.enclosure) = (self.residuals.with(0.0), self.enclosure.with(0.0));
        }
    }
}
