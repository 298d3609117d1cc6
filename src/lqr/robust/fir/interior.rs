//! A predictor-corrector interior point with Nesterov-Todd scaling, from an infeasible start.

use faer::{Mat, Side};

use super::newton::{Newton, Target};
use super::operator::{Blocks, Operator};
use crate::linalg::small::{eye, inner, spectrum, symmetrised};
use crate::linalg::{add_scaled, symmetric_eigen};

/// The share of the way to the boundary that a step may go.
const CAUTION: f64 = 0.97;

pub(super) struct Interior<'a> {
    pub operator: Operator<'a>,
    pub variables: Vec<f64>,
    pub slacks: Blocks,
    pub duals: Blocks,
    /// The share of the first residuals that is left.
    pub infeasibility: f64,
    pub iterations: usize,
}

/// The R with R'SR = R⁻¹XR⁻ᵀ = diag(λ).
struct Scaling {
    r: Mat<f64>,
    lambda: Vec<f64>,
}

impl Scaling {
    fn new(dual: &Mat<f64>, slack: &Mat<f64>) -> Option<Self> {
        let (root, mut vectors) = (dual.llt(Side::Lower).ok()?, Mat::zeros(dual.nrows(), dual.nrows()));
        let squares =
            symmetric_eigen((root.L().transpose() * slack * root.L()).as_ref(), Some(vectors.as_mut()))?;
        let lambda: Vec<f64> = squares.into_iter().map(f64::sqrt).collect();
        let mut r = root.L() * vectors;
        r.col_iter_mut().zip(&lambda).for_each(|(mut column, lambda)| column *= lambda.sqrt().recip());
        (lambda[0] > 0.0).then_some(Self { r, lambda })
    }

    fn plus_lambda(&self, mut matrix: Mat<f64>, sign: f64) -> Mat<f64> {
        self.lambda.iter().enumerate().for_each(|(i, lambda)| matrix[(i, i)] += sign * lambda);
        matrix
    }

    /// From the scaled space to that of the duals.
    fn to_dual(&self, matrix: &Mat<f64>) -> Mat<f64> {
        symmetrised(&self.r * matrix * self.r.transpose())
    }

    /// The extreme eigenvalues of a scaled step, relative to the point.
    fn reach(&self, step: &Mat<f64>) -> (f64, f64) {
        let factors: Vec<f64> = self.lambda.iter().map(|lambda| lambda.sqrt().recip()).collect();
        spectrum(&Mat::from_fn(step.nrows(), step.nrows(), |i, j| factors[i] * step[(i, j)] * factors[j]))
    }
}

impl<'a> Interior<'a> {
    pub fn new(operator: Operator<'a>) -> Self {
        let (n, p, q) = operator.sizes;
        let duals = [eye(q + p, 1.0), eye(2 * n, 1.0)];
        let mut slacks = duals.clone();
        (0..q).for_each(|i| slacks[0][(i, i)] = n as f64 / q as f64);
        Self {
            variables: vec![0.0; operator.free() + 3],
            operator,
            slacks,
            duals,
            infeasibility: 1.0,
            iterations: 0,
        }
    }

    pub fn complementarity(&self) -> f64 {
        (0..2).map(|k| inner(&self.duals[k], &self.slacks[k])).sum()
    }

    /// Takes a step, and returns its length.
    pub fn step(&mut self) -> Option<f64> {
        let scalings =
            [Scaling::new(&self.duals[0], &self.slacks[0])?, Scaling::new(&self.duals[1], &self.slacks[1])?];
        let w = scalings.each_ref().map(|scaling| &scaling.r * scaling.r.transpose());
        let newton = Newton::new(&self.operator, &w)?;
        let scaled = |steps: &Blocks| {
            [0, 1].map(|k| symmetrised(scalings[k].r.transpose() * &steps[k] * &scalings[k].r))
        };
        let target = Target { variables: &self.variables, slacks: &self.slacks, centre: None };

        let predicted = scaled(&newton.direction(&target).1);
        let reach = |k: usize| scalings[k].reach(&predicted[k]);
        let excess = [0, 1]
            .map(reach)
            .into_iter()
            .fold(1.0_f64, |excess, (least, greatest)| excess.max(-least).max(1.0 + greatest));
        let mu =
            (1.0 - excess.recip()).powi(2) * self.complementarity() / (w[0].nrows() + w[1].nrows()) as f64;
        let centres = [0, 1].map(|k| {
            let (lambda, product) =
                (&scalings[k].lambda, &predicted[k] * scalings[k].plus_lambda(predicted[k].clone(), 1.0));
            let entry = |i: usize, j: usize| {
                (2.0 * mu * f64::from(i == j) + product[(i, j)] + product[(j, i)]) / (lambda[i] + lambda[j])
            };
            Mat::from_fn(lambda.len(), lambda.len(), entry)
        });

        let (step, slack_steps) = newton
            .direction(&Target { centre: Some(&[0, 1].map(|k| scalings[k].to_dual(&centres[k]))), ..target });
        let corrected = scaled(&slack_steps);
        let dual_steps = [0, 1].map(|k| scalings[k].plus_lambda(&centres[k] - &corrected[k], -1.0));
        let least = |k: usize| scalings[k].reach(&corrected[k]).0.min(scalings[k].reach(&dual_steps[k]).0);
        let length = CAUTION / (-least(0)).max(-least(1)).max(CAUTION);
        if !(length > 0.0 && step.iter().all(|entry| entry.is_finite())) {
            return None;
        }
        add_scaled(&mut self.variables, length, &step);
        for k in 0..2 {
            self.slacks[k] += length * &slack_steps[k];
            self.duals[k] = scalings[k].to_dual(&scalings[k].plus_lambda(length * &dual_steps[k], 1.0));
        }
        (self.infeasibility, self.iterations) = (self.infeasibility * (1.0 - length), self.iterations + 1);
        Some(length)
    }
}
