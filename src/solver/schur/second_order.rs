//! A second-order cone under Nesterov-Todd scaling: W = θ²(2ww' − J), with J = diag(1, −1, …, −1) and w'Jw = 1.

use std::ops::Range;

use super::cones::Pair;
use super::constraints::Constraints;
use super::storage::Storage;
use crate::linalg::dot;
use crate::linalg::norm;

pub(super) struct SecondOrder {
    variables: Vec<usize>,
    w: Vec<f64>,
    theta: f64,
}

/// v'Jv, factored so that it keeps its digits near the boundary.
fn determinant(v: &[f64]) -> f64 {
    let tail = norm(&v[1..]);
    (v[0] - tail) * (v[0] + tail)
}

impl SecondOrder {
    pub fn new(variables: Vec<usize>) -> Self {
        Self { variables, w: Vec::new(), theta: 1.0 }
    }

    /// Sets W, and writes its diagonal part −θ²J to `weights`.
    pub fn scale(&mut self, Pair { s, z }: Pair<'_>, weights: &mut [f64]) -> bool {
        let (s_size, z_size) = (determinant(s).sqrt(), determinant(z).sqrt());
        let length = (2.0 + 2.0 * dot(s, z) / (s_size * z_size)).sqrt();
        let sign = |i: usize| if i == 0 { 1.0 } else { -1.0 };
        self.w = (0..s.len()).map(|i| (z[i] / z_size + sign(i) * s[i] / s_size) / length).collect();
        self.theta = (z_size / s_size).sqrt();
        weights.iter_mut().enumerate().for_each(|(i, weight)| *weight = -sign(i) * z_size / s_size);
        self.theta.is_normal() && length.is_normal()
    }

    /// Adds factor · 2θ²ww' · v to `sum`.
    pub fn add_rank_one(&self, factor: f64, v: &[f64], sum: &mut [f64]) {
        let along = factor * 2.0 * self.theta.powi(2) * dot(&self.w, v);
        sum.iter_mut().zip(&self.w).for_each(|(sum, w)| *sum += along * w);
    }

    /// Adds A'(2θ²ww')A.
    pub fn add_to(&self, complement: &mut impl Storage, constraints: &Constraints, rows: Range<usize>) {
        let mut image = vec![0.0; self.variables.len()];
        for (row, variable, a) in constraints.entries_of(rows.clone()) {
            image[self.variables.partition_point(|&other| other < variable)] += a * self.w[row - rows.start];
        }
        complement.add_outer(&self.variables, 2.0 * self.theta.powi(2), &image);
    }

    /// The square root of W times v, or with `power` −1, its inverse times v.
    fn root(&self, power: i32, v: &[f64]) -> Vec<f64> {
        let (w, sign, factor) = (&self.w, f64::from(power), self.theta.powi(power));
        let overlap = dot(&w[1..], &v[1..]);
        let along = sign * v[0] + overlap / (1.0 + w[0]);
        let entry = |i: usize| if i == 0 { w[0] * v[0] + sign * overlap } else { v[i] + along * w[i] };
        (0..v.len()).map(|i| factor * entry(i)).collect()
    }

    /// With λ = W^½·s, solves λ∘u = target·e − (W^½·ds)∘(W^−½·dz), and sets c = W^½·u − z.
    pub fn aim(&self, target: f64, point: Pair<'_>, step: Pair<'_>, c: &mut [f64]) {
        let (lambda, ds, dz) = (self.root(1, point.s), self.root(1, step.s), self.root(-1, step.z));
        let mut u: Vec<f64> = (0..c.len()).map(|i| -(ds[0] * dz[i] + dz[0] * ds[i])).collect();
        u[0] = (lambda[0] * (target - dot(&ds, &dz)) - dot(&lambda[1..], &u[1..])) / determinant(&lambda);
        (1..c.len()).for_each(|i| u[i] = (u[i] - u[0] * lambda[i]) / lambda[0]);
        c.iter_mut().zip(self.root(1, &u)).zip(point.z).for_each(|((c, rooted), z)| *c = rooted - z);
    }

    /// The first root, up to `limit`, of the determinant of v + t·step.
    pub fn reach(v: &[f64], step: &[f64], limit: f64) -> f64 {
        let (constant, half_slope) = (determinant(v), v[0] * step[0] - dot(&v[1..], &step[1..]));
        let pace = (half_slope.powi(2) - determinant(step) * constant).max(0.0).sqrt() - half_slope;
        if pace > 0.0 { limit.min(constant / pace) } else { limit }
    }
}
