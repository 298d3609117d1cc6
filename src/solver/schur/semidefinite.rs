//! A semidefinite cone under the HKM scaling, W·V = sym(Z V S⁻¹).
//!
//! Unlike the Nesterov-Todd scaling it needs no eigenvectors, and products with a sparse slack stay sparse.
//! Vectors hold only the cone's pattern; the whole of Z lives here.

use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::{Accum, ColMut, ColRef, Mat, MatRef, Par};

use super::constraints::{Constraints, Span};
use super::lanczos::least_eigenvalue;
use super::pairing::{Pairing, Place};
use super::storage::Storage;
use super::threads_for;
use crate::linalg::{add_scaled, cholesky_in_place, fast_dot, svec};

/// Up to this side, one Cholesky test of a step is cheaper than estimating its reach.
const TEST_UP_TO: usize = 64;

pub(super) struct Semidefinite {
    pattern: Pattern,
    pairing: Pairing,
    z: Mat<f64>,
    s: Vec<f64>,
    s_inverse: Mat<f64>,
    /// The inverses of the Cholesky factors of S and Z.
    whiteners: [Mat<f64>; 2],
    ds: Vec<f64>,
    dz: Mat<f64>,
    /// The target of S·Z, and the predictor's dZ·dS, once the corrector has been aimed.
    target: Option<f64>,
    curvature: Mat<f64>,
    left: Mat<f64>,
    product: Mat<f64>,
}

/// The entries that a slack can have.
struct Pattern {
    places: Vec<Place>,
    /// Whether there are so few that going through them beats a dense product.
    is_sparse: bool,
    scratch: Mat<f64>,
}

impl Pattern {
    /// Sets `matrix` to the symmetric one that `v` stands for.
    fn unpack(&self, v: &[f64], matrix: &mut Mat<f64>) {
        if self.places.len() < svec::length(matrix.nrows()) {
            matrix.fill(0.0);
        }
        let mut matrix = matrix.as_mut();
        for (place, value) in self.places.iter().zip(v) {
            (matrix[(place.row, place.column)], matrix[(place.column, place.row)]) =
                [place.entry(*value); 2].into();
        }
    }

    /// Adds left · V to `sum`.
    fn add_product(&mut self, left: &Mat<f64>, v: &[f64], sum: &mut Mat<f64>) {
        if !self.is_sparse {
            let mut unpacked = std::mem::replace(&mut self.scratch, Mat::new());
            self.unpack(v, &mut unpacked);
            multiply(sum, Accum::Add, left.as_ref(), unpacked.as_ref());
            self.scratch = unpacked;
            return;
        }
        for (place @ &Place { row, column, .. }, &value) in self.places.iter().zip(v) {
            add_scaled(sum.col_as_slice_mut(column), place.entry(value), left.col_as_slice(row));
            if row != column {
                add_scaled(sum.col_as_slice_mut(row), place.entry(value), left.col_as_slice(column));
            }
        }
    }

    /// Sets `v` to the pattern's part of sym(left · right), where `right` is symmetric.
    fn sample_product(&mut self, left: &Mat<f64>, right: &Mat<f64>, v: &mut [f64]) {
        let scratch = &mut self.scratch;
        match self.is_sparse {
            true => scratch.copy_from(left.transpose()),
            false => multiply(scratch, Accum::Replace, left.as_ref(), right.as_ref()),
        }
        let entry = |i, j| {
            if self.is_sparse {
                fast_dot(scratch.col_as_slice(i), right.col_as_slice(j))
            } else {
                scratch[(i, j)]
            }
        };
        for (&Place { row, column, weight }, value) in self.places.iter().zip(v) {
            *value = if row == column {
                entry(row, row)
            } else {
                0.5 * weight * (entry(row, column) + entry(column, row))
            };
        }
    }

    /// y = V·x.
    fn apply(&self, v: &[f64], x: &[f64], y: &mut [f64]) {
        y.fill(0.0);
        for (&Place { row, column, weight }, value) in self.places.iter().zip(v) {
            let half = 0.5 * weight * value;
            y[row] += half * x[column];
            y[column] += half * x[row];
        }
    }
}

fn multiply(target: &mut Mat<f64>, mode: Accum, left: MatRef<'_, f64>, right: MatRef<'_, f64>) {
    matmul(target, mode, left, right, 1.0, threads_for(2 * left.nrows().pow(3)));
}

impl Semidefinite {
    /// Starts at the diagonal S of these sizes, to which it sets `s`, and at Z = μS⁻¹.
    pub fn new(constraints: &Constraints, span: &Span, side: usize, s: &mut [f64], mu: f64) -> Self {
        let mut kept = constraints.origin[span.rows.clone()].iter().peekable();
        let positions = svec::positions(side)
            .zip(span.stacked.clone())
            .filter(|(_, row)| kept.next_if_eq(&row).is_some());
        let places: Vec<Place> = positions
            .map(|((row, column), _)| Place { row, column, weight: svec::weight(row, column) })
            .collect();
        let square = || Mat::zeros(side, side);
        let mut z = square();
        for (place, s) in places.iter().zip(&mut *s) {
            match place.row == place.column {
                true => z[(place.row, place.row)] = mu / *s,
                false => *s = 0.0,
            }
        }
        Self {
            pairing: Pairing::new(constraints, span.rows.clone(), side, &places),
            pattern: Pattern {
                is_sparse: side >= 32 && 12 * places.len() < side * side,
                places,
                scratch: square(),
            },
            z,
            s: s.to_vec(),
            s_inverse: square(),
            whiteners: [square(), square()],
            ds: s.to_vec(),
            dz: square(),
            target: None,
            curvature: square(),
            left: square(),
            product: square(),
        }
    }

    pub fn side(&self) -> usize {
        self.z.nrows()
    }

    pub fn scale(&mut self, s: &[f64]) -> bool {
        self.s.copy_from_slice(s);
        self.target = None;
        self.pattern.unpack(s, &mut self.left);
        self.product.copy_from_triangular_lower(&self.z);
        let (side, threads) = (self.side(), threads_for(self.side().pow(3) / 3));
        for (matrix, whitener) in [&mut self.left, &mut self.product].into_iter().zip(&mut self.whiteners) {
            if cholesky_in_place(matrix.as_mut()).is_err() {
                return false;
            }
            invert_lower_triangular(whitener.as_mut(), matrix.as_ref(), threads);
        }
        let (whitener, lower, upper) =
            (&self.whiteners[0], BlockStructure::TriangularLower, BlockStructure::TriangularUpper);
        triangular::matmul(
            &mut self.s_inverse,
            lower,
            Accum::Replace,
            whitener.transpose(),
            upper,
            whitener,
            lower,
            1.0,
            threads,
        );
        (0..side).for_each(|j| (0..j).for_each(|i| self.s_inverse[(i, j)] = self.s_inverse[(j, i)]));
        true
    }

    pub fn add_to(&mut self, complement: &mut impl Storage) {
        self.pairing.add_to(complement, &self.pattern.places, &self.z, &self.s_inverse);
    }

    pub fn weigh(&mut self, v: &[f64], weighted: &mut [f64]) {
        self.left.fill(0.0);
        self.pattern.add_product(&self.z, v, &mut self.left);
        self.pattern.sample_product(&self.left, &self.s_inverse, weighted);
    }

    /// c = target·S⁻¹ − Z − sym(dZ·dS·S⁻¹), from the predictor's step.
    pub fn aim(&mut self, target: f64, c: &mut [f64]) {
        self.target = Some(target);
        self.curvature.fill(0.0);
        self.pattern.add_product(&self.dz, &self.ds, &mut self.curvature);
        self.pattern.sample_product(&self.curvature, &self.s_inverse, c);
        for (&Place { row, column, weight }, c) in self.pattern.places.iter().zip(c) {
            *c = weight * (target * self.s_inverse[(row, column)] - self.z[(row, column)]) - *c;
        }
    }

    pub fn dual_step(&mut self, ds: &[f64], dz: &mut [f64]) {
        self.ds.copy_from_slice(ds);
        match self.target {
            Some(_) => self.left.copy_from(&self.curvature),
            None => self.left.fill(0.0),
        }
        self.pattern.add_product(&self.z, ds, &mut self.left);
        multiply(&mut self.product, Accum::Replace, self.left.as_ref(), self.s_inverse.as_ref());
        self.left.copy_from(self.product.transpose());
        let target = self.target.unwrap_or(0.0);
        for j in 0..self.side() {
            let [inverse, z, product, mirror] =
                [&self.s_inverse, &self.z, &self.product, &self.left].map(|matrix| matrix.col_as_slice(j));
            let sources = inverse.iter().zip(z).zip(product.iter().zip(mirror));
            self.dz.col_as_slice_mut(j).iter_mut().zip(sources).for_each(
                |(dz, ((inverse, z), (one, other)))| *dz = target * inverse - z - 0.5 * (one + other),
            );
        }
        self.pattern
            .places
            .iter()
            .zip(dz)
            .for_each(|(place, dz)| *dz = place.weight * self.dz[(place.row, place.column)]);
    }

    pub fn reach(&mut self, limit: f64, precision: f64) -> f64 {
        let side = self.side();
        let (mut spread, mut moved) = (vec![0.0; side], vec![0.0; side]);
        [true, false].into_iter().fold(limit, |limit, is_slack| {
            if side <= TEST_UP_TO && self.stays_inside(is_slack, limit) {
                return limit;
            }
            let whitener = &self.whiteners[usize::from(!is_slack)];
            if is_slack && !self.pattern.is_sparse {
                self.pattern.unpack(&self.ds, &mut self.left);
            }
            let step = if is_slack { &self.left } else { &self.dz };
            let least = least_eigenvalue(side, limit.recip(), precision, |x, y| {
                (0..side).for_each(|j| spread[j] = fast_dot(&whitener.col_as_slice(j)[j..], &x[j..]));
                match is_slack && self.pattern.is_sparse {
                    true => self.pattern.apply(&self.ds, &spread, &mut moved),
                    false => matmul(
                        ColMut::from_slice_mut(&mut moved),
                        Accum::Replace,
                        step,
                        ColRef::from_slice(&spread),
                        1.0,
                        Par::Seq,
                    ),
                }
                y.fill(0.0);
                (0..side).for_each(|j| add_scaled(&mut y[j..], moved[j], &whitener.col_as_slice(j)[j..]));
            });
            if least * limit < -1.0 { -least.recip() } else { limit }
        })
    }

    fn stays_inside(&mut self, is_slack: bool, length: f64) -> bool {
        if is_slack {
            let moved: Vec<f64> = self.s.iter().zip(&self.ds).map(|(s, ds)| s + length * ds).collect();
            self.pattern.unpack(&moved, &mut self.left);
        } else {
            self.left.copy_from(&self.z);
            (0..self.side())
                .for_each(|j| add_scaled(self.left.col_as_slice_mut(j), length, self.dz.col_as_slice(j)));
        }
        cholesky_in_place(self.left.as_mut()).is_ok()
    }

    pub fn advance(&mut self, length: f64) {
        (0..self.side())
            .for_each(|j| add_scaled(self.z.col_as_slice_mut(j), length, self.dz.col_as_slice(j)));
    }

    pub fn whole_dual(&self, z: &mut [f64]) {
        svec::positions(self.side()).zip(z).for_each(|((i, j), z)| *z = svec::weight(i, j) * self.z[(i, j)]);
    }
}
