//! The product of a program's cones, as the Newton step sees it: dz + W·ds = c, where W·s = z.

use std::ops::Range;

use super::NAME;
use super::constraints::{Constraints, Span};
use super::second_order::SecondOrder;
use super::semidefinite::Semidefinite;
use super::storage::Storage;
use crate::program::Cone;
use crate::solver::SolveError;

/// A semidefinite cone holds about this many dense matrices.
const MATRICES: f64 = 12.0;

enum Part {
    /// The slack of an equality stays 0, and its multiplier comes from the bordered complement.
    Zero,
    Nonnegative,
    SecondOrder(SecondOrder),
    Semidefinite(Box<Semidefinite>),
}

pub(super) struct Cones<'a> {
    constraints: &'a Constraints,
    parts: Vec<(Part, Range<usize>)>,
    /// The diagonal part of W.
    weights: Vec<f64>,
}

/// A slack and its dual, or a step in both.
#[derive(Clone, Copy)]
pub(super) struct Pair<'a> {
    pub s: &'a [f64],
    pub z: &'a [f64],
}

impl Pair<'_> {
    fn within(self, rows: &Range<usize>) -> Self {
        Self { s: &self.s[rows.clone()], z: &self.z[rows.clone()] }
    }
}

impl<'a> Cones<'a> {
    /// The cones, and a point (s, z) on their central path with s·z = `mu`. `sizes` is the size of each slack.
    pub fn new(
        constraints: &'a Constraints,
        sizes: &[f64],
        mu: f64,
    ) -> Result<(Self, Vec<f64>, Vec<f64>), SolveError> {
        let squares =
            |span: &Span| if let Cone::Semidefinite(side) = span.cone { (side as f64).powi(2) } else { 0.0 };
        SolveError::require_memory(
            NAME,
            8.0 * MATRICES * constraints.spans.iter().map(squares).sum::<f64>(),
        )?;
        let mut s = sizes.to_vec();
        let part = |span: &Span| {
            let s = &mut s[span.rows.clone()];
            let part = match span.cone {
                Cone::Zero => {
                    s.fill(0.0);
                    Part::Zero
                }
                Cone::Nonnegative => Part::Nonnegative,
                Cone::Semidefinite(side) => {
                    Part::Semidefinite(Box::new(Semidefinite::new(constraints, span, side, s, mu)))
                }
                _ => {
                    Cone::SecondOrder(s.len()).point_inward(s);
                    Part::SecondOrder(SecondOrder::new(constraints.variables_of(span.rows.clone())))
                }
            };
            (part, span.rows.clone())
        };
        let parts = constraints.spans.iter().map(part).collect();
        let z = s.iter().map(|&s| if s > 0.0 { mu / s } else { 0.0 }).collect();
        Ok((Self { constraints, parts, weights: vec![0.0; s.len()] }, s, z))
    }

    /// s'z is this many times μ on the central path.
    pub fn degree(&self) -> usize {
        let degree = |(part, rows): &(Part, Range<usize>)| match part {
            Part::Zero => 0,
            Part::Nonnegative => rows.len(),
            Part::SecondOrder(_) => 1,
            Part::Semidefinite(cone) => cone.side(),
        };
        self.parts.iter().map(degree).sum()
    }

    /// Sets W for this point, and tells whether the point is inside the cones.
    pub fn scale(&mut self, point: Pair<'_>) -> bool {
        self.parts.iter_mut().all(|(part, rows)| {
            let (point, weights) = (point.within(rows), &mut self.weights[rows.clone()]);
            match part {
                Part::Zero => true,
                Part::Nonnegative => {
                    weights
                        .iter_mut()
                        .zip(point.s.iter().zip(point.z))
                        .for_each(|(weight, (s, z))| *weight = z / s);
                    true
                }
                Part::SecondOrder(cone) => cone.scale(point, weights),
                Part::Semidefinite(cone) => cone.scale(point.s),
            }
        })
    }

    /// Adds A'WA but for W's diagonal part, which it returns.
    pub fn add_to(&mut self, complement: &mut impl Storage) -> Vec<f64> {
        for (part, rows) in &mut self.parts {
            match part {
                Part::SecondOrder(cone) => cone.add_to(complement, self.constraints, rows.clone()),
                Part::Semidefinite(cone) => cone.add_to(complement),
                _ => {}
            }
        }
        self.weights.clone()
    }

    /// W·v.
    pub fn weigh(&mut self, v: &[f64]) -> Vec<f64> {
        let mut weighted: Vec<f64> = v.iter().zip(&self.weights).map(|(v, weight)| v * weight).collect();
        for (part, rows) in &mut self.parts {
            match part {
                Part::SecondOrder(cone) => {
                    cone.add_rank_one(1.0, &v[rows.clone()], &mut weighted[rows.clone()])
                }
                Part::Semidefinite(cone) => cone.weigh(&v[rows.clone()], &mut weighted[rows.clone()]),
                _ => {}
            }
        }
        weighted
    }

    /// The c that aims at s∘z = `target`, corrected for the curvature that the predictor's `step` showed.
    pub fn aim(&mut self, target: f64, point: Pair<'_>, step: Pair<'_>) -> Vec<f64> {
        let mut aim = vec![0.0; self.weights.len()];
        for (part, rows) in &mut self.parts {
            let (point, step, c) = (point.within(rows), step.within(rows), &mut aim[rows.clone()]);
            match part {
                Part::Zero => {}
                Part::Nonnegative => (0..c.len())
                    .for_each(|i| c[i] = (target - step.s[i] * step.z[i]) / point.s[i] - point.z[i]),
                Part::SecondOrder(cone) => cone.aim(target, point, step, c),
                Part::Semidefinite(cone) => cone.aim(target, c),
            }
        }
        aim
    }

    /// dz = c − W·ds. Since [`scale`](Self::scale), c must be −z until [`aim`](Self::aim) gives another.
    pub fn dual_step(&mut self, c: &[f64], ds: &[f64]) -> Vec<f64> {
        let mut dz: Vec<f64> = (0..c.len()).map(|i| c[i] - self.weights[i] * ds[i]).collect();
        for (part, rows) in &mut self.parts {
            match part {
                Part::SecondOrder(cone) => cone.add_rank_one(-1.0, &ds[rows.clone()], &mut dz[rows.clone()]),
                Part::Semidefinite(cone) => cone.dual_step(&ds[rows.clone()], &mut dz[rows.clone()]),
                _ => {}
            }
        }
        dz
    }

    /// How far, up to `limit` and to this share, the last [`dual_step`](Self::dual_step) stays in the cones.
    pub fn reach(&mut self, point: Pair<'_>, step: Pair<'_>, limit: f64, precision: f64) -> f64 {
        self.parts.iter_mut().fold(limit, |limit, (part, rows)| {
            let (point, step) = (point.within(rows), step.within(rows));
            match part {
                Part::Zero => limit,
                Part::Nonnegative => reach_of_signs(point.z, step.z, reach_of_signs(point.s, step.s, limit)),
                Part::SecondOrder(_) => {
                    SecondOrder::reach(point.z, step.z, SecondOrder::reach(point.s, step.s, limit))
                }
                Part::Semidefinite(cone) => cone.reach(limit, precision),
            }
        })
    }

    /// Moves the dual matrices that the semidefinite cones hold along the last step.
    pub fn advance(&mut self, length: f64) {
        for (part, _) in &mut self.parts {
            if let Part::Semidefinite(cone) = part {
                cone.advance(length);
            }
        }
    }

    pub fn has_matrices(&self) -> bool {
        self.parts.iter().any(|(part, _)| matches!(part, Part::Semidefinite(_)))
    }

    /// z over all stacked rows, with the entries that only the semidefinite cones hold.
    pub fn whole_dual(&self, z: &[f64]) -> Vec<f64> {
        let spans = &self.constraints.spans;
        let mut whole = vec![0.0; spans.last().map_or(0, |last| last.stacked.end)];
        for ((part, rows), span) in self.parts.iter().zip(spans) {
            match part {
                Part::Semidefinite(cone) => cone.whole_dual(&mut whole[span.stacked.clone()]),
                _ => rows.clone().for_each(|row| whole[self.constraints.origin[row]] = z[row]),
            }
        }
        whole
    }
}

/// The largest step up to `limit` that keeps every entry nonnegative.
pub(super) fn reach_of_signs(values: &[f64], steps: &[f64], limit: f64) -> f64 {
    values
        .iter()
        .zip(steps)
        .fold(limit, |limit, (value, step)| if value + limit * step < 0.0 { -value / step } else { limit })
}
