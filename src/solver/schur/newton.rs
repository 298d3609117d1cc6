//! The Newton step of the homogeneous self-dual embedding,
//!
//! ```text
//! Ax + s = bτ,    Px + A'z + qτ = 0,    q'x + b'z + x'Px/τ + κ = 0,    s∘z = μ,    τκ = μ.
//! ```
//!
//! A step is written as (u, v, w) + t·(x, s, z) with t = dτ/τ. That takes b and q out of the system, and with
//! them the cancellation that they cause near the optimum, and leaves one scalar equation for t.

use faer::Mat;
use sprs::CsMat;

use super::complement::Complement;
use super::cones::{Cones, Pair};
use super::constraints::Constraints;
use crate::linalg::{add_scaled, entries, fast_dot as dot, largest};

const REFINEMENTS: usize = 4;

/// An iterate, or a step.
#[derive(Clone)]
pub(super) struct Point {
    pub x: Vec<f64>,
    pub s: Vec<f64>,
    pub z: Vec<f64>,
    pub tau: f64,
    pub kappa: f64,
}

impl Point {
    pub fn pair(&self) -> Pair<'_> {
        Pair { s: &self.s, z: &self.z }
    }

    pub fn complementarity(&self) -> f64 {
        dot(&self.s, &self.z) + self.tau * self.kappa
    }

    pub fn advance(&mut self, length: f64, step: &Self) {
        [(&mut self.x, &step.x), (&mut self.s, &step.s), (&mut self.z, &step.z)]
            .into_iter()
            .for_each(|(own, step)| add_scaled(own, length, step));
        self.tau += length * step.tau;
        self.kappa += length * step.kappa;
    }
}

/// The data, and the size against which each entry of the dual residual is measured.
pub(super) struct System<'a> {
    pub p: &'a CsMat<f64>,
    pub q: &'a [f64],
    pub constraints: &'a Constraints,
    pub dual_sizes: Vec<f64>,
}

/// A point's residuals, with the products that they came from.
pub(super) struct Residuals {
    /// Ax + s − bτ.
    pub primal: Vec<f64>,
    /// Px + A'z + qτ.
    pub dual: Vec<f64>,
    pub px: Vec<f64>,
    pub adjoint: Vec<f64>,
}

impl System<'_> {
    /// The residuals at `point`, after an exact step that kept this share of the `earlier` ones. It needs no product with A.
    pub fn shrunk(&self, point: &Point, mut earlier: Residuals, kept: f64) -> Residuals {
        earlier.primal.iter_mut().chain(&mut earlier.dual).for_each(|entry| *entry *= kept);
        let px = self.curvature(&point.x);
        let adjoint = (0..px.len()).map(|j| earlier.dual[j] - px[j] - point.tau * self.q[j]).collect();
        Residuals { px, adjoint, ..earlier }
    }

    fn curvature(&self, x: &[f64]) -> Vec<f64> {
        let mut px = vec![0.0; x.len()];
        entries(self.p).for_each(|(i, j, p)| {
            px[i] += p * x[j];
            px[j] += if i == j { 0.0 } else { p * x[i] };
        });
        px
    }

    pub fn residuals(&self, point: &Point) -> Residuals {
        let (px, adjoint) = (self.curvature(&point.x), self.constraints.adjoint(&point.z));
        let mut primal = self.constraints.product(&point.x);
        add_scaled(&mut primal, 1.0, &point.s);
        add_scaled(&mut primal, -point.tau, &self.constraints.b);
        let dual = (0..px.len()).map(|j| px[j] + adjoint[j] + point.tau * self.q[j]).collect();
        Residuals { primal, dual, px, adjoint }
    }

    pub fn dual_error(&self, residual: &[f64]) -> f64 {
        largest(residual.iter().zip(&self.dual_sizes).map(|(entry, size)| entry / size))
    }
}

/// What a step aims at.
pub(super) struct Aim {
    /// The share of the residuals to remove.
    pub share: f64,
    /// dz + W·ds = c.
    pub c: Vec<f64>,
    /// κ·dτ + τ·dκ.
    pub c_kappa: f64,
}

/// The factored Newton system at one point. Solutions hold u and then the equalities' part of w.
pub(super) struct Newton<'a> {
    system: &'a System<'a>,
    point: &'a Point,
    residuals: &'a Residuals,
    complement: &'a mut dyn Complement,
    /// z, without the equalities' multipliers.
    conic_z: Vec<f64>,
    /// The solutions for the residuals, and for z.
    for_residuals: Vec<f64>,
    for_z: Vec<f64>,
    /// The linear form in a solution that the equation for t needs, and its constant r'Wr.
    form: Vec<f64>,
    weighted_square: f64,
}

impl<'a> Newton<'a> {
    pub fn new(
        system: &'a System<'a>,
        point: &'a Point,
        residuals: &'a Residuals,
        cones: &mut Cones<'_>,
        complement: &'a mut dyn Complement,
    ) -> Self {
        let (constraints, Residuals { primal, dual, .. }) = (system.constraints, residuals);
        let mut conic_z = point.z.clone();
        constraints.equalities.iter().for_each(|&row| conic_z[row] = 0.0);
        let weighted = cones.weigh(primal);
        let pushed = constraints.adjoint(&weighted);
        let broken = constraints.equalities.iter().map(|&row| -primal[row]);
        let with_sign = |sign: f64| {
            dual.iter()
                .zip(&pushed)
                .map(|(dual, pushed)| sign * dual - pushed)
                .chain(broken.clone())
                .collect::<Vec<f64>>()
        };
        let (form, right) = (with_sign(1.0), with_sign(-1.0));
        let pull = if constraints.equalities.is_empty() {
            residuals.adjoint.clone()
        } else {
            constraints.adjoint(&conic_z)
        };
        let (for_residuals, for_z, weighted_square) = (Vec::new(), Vec::new(), dot(primal, &weighted));
        let mut newton = Self {
            system,
            point,
            residuals,
            complement,
            conic_z,
            for_residuals,
            for_z,
            form,
            weighted_square,
        };
        (newton.for_residuals, newton.for_z) = (newton.solve(&right), newton.solve(&pull));
        newton
    }

    /// Missing entries of `right` are zeros.
    fn solve(&mut self, right: &[f64]) -> Vec<f64> {
        let mut column = Mat::from_fn(self.form.len(), 1, |i, _| right.get(i).copied().unwrap_or(0.0));
        self.complement.solve(column.as_mut());
        column.col_as_slice(0).to_vec()
    }

    /// The step straight towards the solution, which only serves to aim the next.
    pub fn predictor(&mut self, cones: &mut Cones<'_>) -> Point {
        let aim = Aim {
            share: 1.0,
            c: self.conic_z.iter().map(|z| -z).collect(),
            c_kappa: -self.point.tau * self.point.kappa,
        };
        self.step(cones, &aim, &self.for_z)
    }

    /// The step for `aim`, refined until it leaves an error in the dual residual below any that is `allowed`.
    pub fn corrector(&mut self, cones: &mut Cones<'_>, aim: &Aim, allowed: Option<f64>) -> Point {
        let (system, Residuals { primal, dual, .. }) = (self.system, self.residuals);
        let right: Vec<f64> = system.constraints.adjoint(&aim.c).into_iter().map(|entry| -entry).collect();
        let (mut for_aim, mut last_error) = (self.solve(&right), f64::INFINITY);
        let mut step = self.step(cones, aim, &for_aim);
        let Some(allowed) = allowed else { return step };
        for round in 0..REFINEMENTS {
            let made = system.residuals(&step);
            let mut missing: Vec<f64> =
                made.dual.iter().zip(dual).map(|(made, dual)| -aim.share * dual - made).collect();
            let error = system.dual_error(&missing);
            // The shift on the equalities always needs one round.
            let is_exact = error <= allowed && (round > 0 || system.constraints.equalities.is_empty());
            if is_exact || error > 0.5 * last_error.max(allowed) {
                break;
            }
            missing.extend(
                system.constraints.equalities.iter().map(|&row| -aim.share * primal[row] - made.primal[row]),
            );
            add_scaled(&mut for_aim, 1.0, &self.solve(&missing));
            (step, last_error) = (self.step(cones, aim, &for_aim), error);
        }
        step
    }

    fn step(&self, cones: &mut Cones<'_>, aim: &Aim, for_aim: &[f64]) -> Point {
        let (constraints, point, primal) = (self.system.constraints, self.point, &self.residuals.primal);
        let (gap, eta) = (point.complementarity(), aim.share);
        let per_residual = dot(&self.form, &self.for_residuals) - self.weighted_square;
        let per_t = per_residual + 2.0 * (dot(&self.form, &self.for_z) + dot(&self.conic_z, primal));
        let constant = eta * per_residual + dot(&self.form, for_aim) - dot(&aim.c, primal)
            + dot(&point.s, &aim.c)
            + aim.c_kappa;
        let t = (eta * gap + constant) / (gap - per_t);

        let mut solution = for_aim.to_vec();
        add_scaled(&mut solution, eta + t, &self.for_residuals);
        add_scaled(&mut solution, 2.0 * t, &self.for_z);
        let multipliers = solution.split_off(point.x.len());
        let mut s = constraints.product(&solution);
        (0..s.len()).for_each(|i| s[i] = t * point.s[i] - (eta + t) * primal[i] - s[i]);
        constraints.equalities.iter().for_each(|&row| s[row] = 0.0);
        let mut z = cones.dual_step(&aim.c, &s);
        constraints.equalities.iter().zip(multipliers).for_each(|(&row, w)| z[row] = w + t * point.z[row]);
        add_scaled(&mut solution, t, &point.x);
        Point { x: solution, s, z, tau: t * point.tau, kappa: aim.c_kappa / point.tau - t * point.kappa }
    }
}
