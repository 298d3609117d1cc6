//! The sums over samples of which the program is made. Their size depends on the basis alone.

use std::ops::Range;

use sprs::CsMat;

use super::{Convex, Rows};
use crate::learn::QLearning;
use crate::learn::coverage::Census;
use crate::learn::problem::Sample;
use crate::linalg::add_sparse_product;
use crate::linalg::outer::{OuterSum, Terms};
use crate::linalg::{entries, from_entries};

/// Means over samples. With w = θ, or for κ > 0 with w = (θ, A), a sample has 𝓔 = c − e'w.
pub(super) struct Moments {
    pub census: Census,
    pub samples: f64,
    /// Of φ(x).
    pub mu: Vec<f64>,
    /// The rows are z = h − Gw, the means of ψ𝓔.
    pub g: CsMat<f64>,
    pub h: Vec<f64>,
    /// For lumped rows, that of γψφ(x′)'.
    pub onward: Option<CsMat<f64>>,
    /// That of ψ times the chance that the run ends, by termination or by the discount.
    pub ending: Vec<f64>,
    /// If J has features of its own, their sums under each test.
    local: Option<CsMat<f64>>,
    /// For κ > 0, those of ee', of ce and of c².
    pub square: Option<(CsMat<f64>, Vec<f64>, f64)>,
}

impl QLearning<'_> {
    /// Sets e.
    pub(super) fn regressors(&self, sample: &Sample, has_advantage: bool, e: &mut Terms) {
        let [own, next] = sample.of_values();
        e.clone_from(own);
        e.extend(next.iter().map(|&(k, feature)| (k, -self.discount * feature)));
        let first = self.value_basis().size();
        e.extend(sample.own.psi.iter().filter(|_| has_advantage).map(|&(k, feature)| (first + k, feature)));
    }

    pub(super) fn moments(&self, method: &Convex, rows: Rows, range: Range<usize>) -> Moments {
        let (d, size, support) = (
            self.value_basis().size(),
            self.architecture.size(),
            self.architecture.basis.support().max(self.value_basis().support()),
        );
        let mut local = self
            .values
            .as_ref()
            .map(|_| OuterSum::new((self.architecture.basis.size(), d), support * support));
        let (has_advantage, share) = (method.kappa > 0.0, (range.len() as f64).recip());
        let mut sum = if has_advantage {
            OuterSum::new((d + size, d + size), 9 * support * support)
        } else {
            OuterSum::new((size, d), support * support)
        };
        let (mut census, mut e) = (Census::new(&self.architecture), Terms::new());
        let (mut mu, mut h, mut ending, mut pull, mut squares) =
            (vec![0.0; d], vec![0.0; size], vec![0.0; size], vec![0.0; d + size], 0.0);
        self.for_each_sample(range.clone(), |sample| {
            census.add(sample);
            let (cost, end) =
                (share * sample.cost, share * if sample.is_last { 1.0 } else { 1.0 - self.discount });
            local.iter_mut().for_each(|local| local.add(&sample.own.phi, sample.of_values()[0]));
            sample.of_values()[0].iter().for_each(|&(k, feature)| mu[k] += share * feature);
            for &(k, feature) in &sample.own.psi {
                (h[k], ending[k]) = (h[k] + feature * cost, ending[k] + feature * end);
            }
            if rows == Rows::Lumped {
                return sum.add(&sample.own.psi, &sample.next);
            }
            self.regressors(sample, has_advantage, &mut e);
            sum.add(if has_advantage { &e } else { &sample.own.psi }, &e);
            e.iter().filter(|_| has_advantage).for_each(|&(k, feature)| pull[k] += feature * cost);
            squares += cost * sample.cost;
        });
        let sum = sum.finish(if rows == Rows::Lumped { share * self.discount } else { share });
        let (g, onward, square) = if rows == Rows::Lumped {
            let own = census.mass.iter().enumerate().map(|(row, mass)| (row, row % d, share * mass));
            (
                from_entries(
                    (size, d),
                    own.chain(entries(&sum).map(|(i, j, entry)| (i, j, -entry)))
                        .collect::<Vec<_>>()
                        .into_iter(),
                ),
                Some(sum),
                None,
            )
        } else if has_advantage {
            (sum.slice_outer(d..).to_owned(), None, Some((sum, pull, squares)))
        } else {
            (sum, None, None)
        };
        Moments {
            census,
            samples: range.len() as f64,
            mu,
            g,
            h,
            onward,
            ending,
            square,
            local: local.map(|local| local.finish(1.0)),
        }
    }
}

impl Moments {
    /// z.
    pub fn slacks(&self, w: &[f64]) -> Vec<f64> {
        let mut z = self.h.clone();
        add_sparse_product(&mut z, -1.0, self.g.view(), w);
        z
    }

    /// The weights of Q = J + A. With κ = 0 the program leaves A open, and it is each row's mean slack.
    pub fn q_weights(&self, w: &[f64]) -> Vec<f64> {
        let d = self.mu.len();
        let advantage = match self.square {
            Some(_) => w[d..].to_vec(),
            None => self
                .slacks(w)
                .iter()
                .zip(&self.census.mass)
                .map(|(z, mass)| z * self.samples / mass)
                .collect(),
        };
        let (mass, tests) = (&self.census.mass, self.local.as_ref().map_or(d, CsMat::rows));
        let mut values = if self.local.is_some() { vec![0.0; tests] } else { w[..d].to_vec() };
        if let Some(local) = &self.local {
            add_sparse_product(&mut values, 1.0, local.view(), w);
            values
                .iter_mut()
                .enumerate()
                .for_each(|(test, sum)| *sum /= mass.iter().skip(test).step_by(tests).sum::<f64>());
        }
        let value = |row: usize| values[row % tests];
        advantage
            .iter()
            .enumerate()
            .map(|(row, advantage)| if self.census.is_seen(row) { value(row) + advantage } else { 0.0 })
            .collect()
    }
}
