//! Preconditioned L-BFGS on the logarithm of the bound, over K and the log odds of γ and α.

use std::collections::VecDeque;

use faer::{Mat, MatRef};

use super::NAME;
use super::evaluation::{Evaluation, Point};
use super::search::logistic;
use crate::linalg::small::solve_semidefinite;
use crate::linalg::{add_scaled, dot};
use crate::lqr::{Bound, RobustLqr};
use crate::progress::Progress;
use crate::solver::Settings;

const MEMORY: usize = 30;
/// A descent that needs more evaluations has met a corner, where A − BK is singular.
const EVALUATION_LIMIT: usize = 250;
const SHORTEST_STEP: f64 = 1e-9;

pub(super) struct Descent<'a> {
    problem: &'a RobustLqr,
    bound: Bound,
    pub at: Iterate,
    pub evaluations: usize,
    /// Recent steps, each with the change in the gradient.
    memory: VecDeque<(Vec<f64>, Vec<f64>)>,
}

pub(super) struct Iterate {
    pub evaluation: Evaluation,
    value: f64,
    /// By K's columns, and then by the two log odds.
    gradient: Vec<f64>,
    curvature: Mat<f64>,
    /// About the second derivatives by the log odds.
    stiffness: [f64; 2],
}

fn flattened(matrix: &Mat<f64>, tail: [f64; 2]) -> Vec<f64> {
    matrix.col_iter().flat_map(|column| column.iter().copied()).chain(tail).collect()
}

impl Iterate {
    fn new(problem: &RobustLqr, bound: Bound, evaluation: Evaluation) -> Option<Self> {
        let (slope, f, Point { gamma, shares, .. }) =
            (problem.slope(&evaluation)?, evaluation.f, &evaluation.point);
        let [a, b] = slope.by_prices.map(|derivative| derivative / f);
        let (by_factor, by_f) = (
            2.0 * gamma * if bound == Bound::Published { 1.0 } else { gamma / (1.0 + gamma) },
            2.0 * (a + b) * (1.0 - gamma),
        );
        let by_gamma = if matches!(bound, Bound::Fixed(_)) { 0.0 } else { by_factor - by_f };
        Some(Self {
            value: (f * bound.factor(*gamma)).ln(),
            gradient: flattened(&(slope.by_gain / f), [by_gamma, b * shares[0] - a * shares[1]]),
            curvature: 2.0 / f * slope.curvature,
            stiffness: [by_factor + by_f, b * shares[0] + a * shares[1]]
                .map(|size| (2.0 * size).clamp(f64::MIN_POSITIVE, 1.0)),
            evaluation,
        })
        .filter(|iterate| iterate.value.is_finite())
    }

    pub fn slope_by_gamma(&self) -> f64 {
        self.gradient[self.gradient.len() - 2]
    }

    fn as_gain<'a>(&self, vector: &'a [f64]) -> (MatRef<'a, f64>, [f64; 2]) {
        let (m, n) = self.evaluation.point.k.shape();
        (MatRef::from_column_major_slice(&vector[..m * n], m, n), [vector[m * n], vector[m * n + 1]])
    }

    fn preconditioned(&self, vector: &[f64]) -> Vec<f64> {
        let (by_gain, [one, other]) = self.as_gain(vector);
        let step = solve_semidefinite(&self.curvature, &(by_gain * &self.evaluation.x_inverse));
        flattened(&step, [one / self.stiffness[0], other / self.stiffness[1]])
    }

    fn moved(&self, step: &[f64]) -> Point {
        let (Point { k, gamma, shares }, (change, [by_gamma, by_alpha])) =
            (&self.evaluation.point, self.as_gain(step));
        let odds = (shares[0] / shares[1]).ln() + by_alpha;
        let gamma = if by_gamma == 0.0 { *gamma } else { logistic((gamma / (1.0 - gamma)).ln() + by_gamma) };
        Point { k: k + change, gamma, shares: [logistic(odds), logistic(-odds)] }
    }
}

impl<'a> Descent<'a> {
    pub fn new(problem: &'a RobustLqr, bound: Bound, start: Evaluation) -> Option<Self> {
        Some(Self {
            problem,
            bound,
            at: Iterate::new(problem, bound, start)?,
            evaluations: 1,
            memory: VecDeque::new(),
        })
    }

    /// Goes on until a step would gain less than `goal`, and tells whether it got there.
    pub fn run(&mut self, goal: f64, settings: &Settings) -> bool {
        loop {
            let direction = self.direction();
            let gain = -dot(&direction, &self.at.gradient);
            let progress = Progress { solver: NAME, step: self.evaluations, error: gain, target: goal };
            if gain.abs() <= goal {
                return true;
            } else if settings.monitor.report(progress).is_some()
                || !self.step(&direction, gain) && std::mem::take(&mut self.memory).is_empty()
            {
                return false;
            }
        }
    }

    fn direction(&self) -> Vec<f64> {
        let mut vector: Vec<f64> = self.at.gradient.iter().map(|slope| -slope).collect();
        let mut weights = Vec::with_capacity(self.memory.len());
        for (step, change) in self.memory.iter().rev() {
            weights.push(dot(step, &vector) / dot(step, change));
            add_scaled(&mut vector, -weights[weights.len() - 1], change);
        }
        vector = self.at.preconditioned(&vector);
        for ((step, change), weight) in self.memory.iter().zip(weights.iter().rev()) {
            let correction = weight - dot(change, &vector) / dot(step, change);
            add_scaled(&mut vector, correction, step);
        }
        vector
    }

    /// Backtracks to a lower point. Near the optimum rounding hides any fall, and the slope shows an overshoot.
    fn step(&mut self, direction: &[f64], gain: f64) -> bool {
        let [one, other] = self.at.as_gain(direction).1;
        let mut length = (2.0 / one.abs().max(other.abs())).min(1.0);
        while length > SHORTEST_STEP && self.evaluations < EVALUATION_LIMIT {
            let step: Vec<f64> = direction.iter().map(|entry| length * entry).collect();
            self.evaluations += 1;
            let next = self
                .problem
                .evaluate(self.at.moved(&step))
                .and_then(|found| Iterate::new(self.problem, self.bound, found));
            let is_lower = |next: &Iterate| {
                next.value <= self.at.value - 1e-4 * length * gain + 1e-12
                    && dot(&next.gradient, direction) <= 2.0 * gain
            };
            if let Some(next) = next.filter(is_lower) {
                let change: Vec<f64> =
                    next.gradient.iter().zip(&self.at.gradient).map(|(new, old)| new - old).collect();
                if dot(&step, &change) > 0.0 {
                    self.memory.push_back((step, change));
                    self.memory.drain(..self.memory.len().saturating_sub(MEMORY));
                }
                self.at = next;
                return true;
            }
            length *= 0.4;
        }
        false
    }
}
