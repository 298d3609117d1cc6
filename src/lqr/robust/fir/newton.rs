//! The Newton system, with G eliminated in closed form.
//!
//! Under the scaling W of the first block, let Ω = W₁₁⁻¹ and E = ΩW₁₂. For given dH and dβ, the best dG is
//! −(E·dH + dH'E' + E·diag(dβ)·E') − Ω·adjoint(λ)·Ω, and λ solves a system of the size of the lag constraints.

use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::{Accum, Mat, MatRef};

use super::operator::{Blocks, Operator};
use crate::linalg::small::{definite_inverse, symmetrised};
use crate::linalg::{add_scaled, cholesky_in_place};

/// The shares of its diagonal that are added to a matrix in turn, until it factors.
const RIDGES: [f64; 3] = [0.0, 1e-13, 1e-10];

pub(super) struct Newton<'a> {
    operator: &'a Operator<'a>,
    scaling: &'a Blocks,
    omega: Mat<f64>,
    e: Mat<f64>,
    /// The Cholesky factors of the lag constraints' system, and of the variables'.
    lags: Mat<f64>,
    reduced: Mat<f64>,
}

/// Where a step starts, and what it aims at.
pub(super) struct Target<'a> {
    pub variables: &'a [f64],
    pub slacks: &'a Blocks,
    /// The new duals are this, less W·dS·W. The predictor has none.
    pub centre: Option<&'a Blocks>,
}

fn factored(matrix: Mat<f64>) -> Option<Mat<f64>> {
    RIDGES.into_iter().find_map(|ridge| {
        let mut factor = matrix.clone();
        (0..factor.nrows()).for_each(|i| factor[(i, i)] *= 1.0 + ridge);
        cholesky_in_place(factor.as_mut()).ok().map(|()| factor)
    })
}

fn solved(factor: &Mat<f64>, mut right: Mat<f64>) -> Mat<f64> {
    factor.solve_lower_triangular_in_place(right.as_mut());
    factor.transpose().solve_upper_triangular_in_place(right.as_mut());
    right
}

impl<'a> Newton<'a> {
    pub fn new(operator: &'a Operator<'a>, scaling: &'a Blocks) -> Option<Self> {
        let (q, free) = (operator.sizes.2, operator.free());
        let omega = definite_inverse(&scaling[0].get(..q, ..q).to_owned())?;
        let (e, lags) = (&omega * scaling[0].get(..q, q..), factored(operator.toeplitz.complement(&omega))?);
        let mut newton = Self { operator, scaling, omega, e, lags, reduced: Mat::new() };

        let (mut reduced, mut coupling) = (newton.direct_part(), newton.coupling());
        newton.lags.solve_lower_triangular_in_place(coupling.as_mut().transpose_mut());
        let (lower, full) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
        matmul(
            reduced.get_mut(..free, ..free),
            lower,
            Accum::Add,
            &coupling,
            full,
            coupling.transpose(),
            full,
            1.0,
            crate::linalg::threads_for(free * free * coupling.ncols()),
        );
        for scalar in free..free + 3 {
            let unit: Vec<f64> = (0..free + 3).map(|k| f64::from(k == scalar)).collect();
            newton
                .residual(&unit, None)
                .0
                .into_iter()
                .enumerate()
                .for_each(|(k, entry)| reduced[(scalar, k)] = entry);
        }
        newton.reduced = factored(reduced)?;
        Some(newton)
    }

    /// N's rows times the radii, with a column for each step: entry (i + p·j, k) is that of row i of step k, and column j.
    fn scaled_basis(&self) -> Mat<f64> {
        let (Operator { problem, responses, .. }, p) = (self.operator, self.operator.sizes.1);
        Mat::from_fn(p * responses.basis.ncols(), responses.length, |row, k| {
            problem.radius(row % p) * responses.basis[(k * p + row % p, row / p)]
        })
    }

    /// The lower blocks of the part in Y that does not pass through λ.
    fn direct_part(&self) -> Mat<f64> {
        let (operator, [w, second]) = (self.operator, self.scaling);
        let ((n, p, q), basis, length) =
            (operator.sizes, &operator.responses.basis, operator.responses.length);
        let inner = w.get(q.., q..) - w.get(q.., ..q) * &self.e;
        let inner = Mat::from_fn(p, p, |i, j| {
            2.0 * operator.problem.radius(i) * inner[(i, j)] * operator.problem.radius(j)
        });
        let size = basis.ncols();
        let mut weighed = Mat::zeros(p * length, size);
        (0..length).for_each(|k| weighed.subrows_mut(k * p, p).copy_from(&inner * basis.subrows(k * p, p)));
        // By columns, the same numbers are a matrix with a row for each step.
        let by_step =
            |matrix: &Mat<f64>| Mat::from_fn(length, p * size, |k, j| matrix[(k * p + j % p, j / p)]);
        let (weighed, plain) = (by_step(&weighed), by_step(basis));
        let packed = |matrix: &Mat<f64>| {
            matrix.col_iter().flat_map(|column| column.iter().copied()).collect::<Vec<_>>()
        };
        let (plain, mut mixed) = (packed(&plain), vec![0.0; length * p * size]);

        let slack = &operator.dynamics * basis.subrows(p * (length - 1), p);
        let (across, along) =
            (second.get(..n, n..) * &slack, slack.transpose() * second.get(n.., n..) * &slack);
        let mut matrix = Mat::zeros(operator.free() + 3, operator.free() + 3);
        for (a, b) in (0..n).flat_map(|a| (0..=a).map(move |b| (a, b))) {
            let between = Mat::from_fn(length, length, |k, l| w[(k * n + a, l * n + b)]);
            let product = |target, left: MatRef<'_, f64>, right: MatRef<'_, f64>| {
                faer::linalg::matmul::matmul(target, Accum::Replace, left, right, 1.0, faer::Par::Seq)
            };
            product(
                faer::MatMut::from_column_major_slice_mut(&mut mixed, length, p * size),
                between.as_ref(),
                weighed.as_ref(),
            );
            let [left, right] =
                [&plain, &mixed].map(|numbers| MatRef::from_column_major_slice(numbers, length * p, size));
            let mut block = left.transpose() * right
                + 2.0 * (second[(a, b)] * &along + across.row(b).transpose() * across.row(a));
            (0..size).filter(|_| a == b).for_each(|i| block[(i, i)] += operator.curvature());
            matrix.submatrix_mut(a * size, b * size, size, size).copy_from(block);
        }
        matrix
    }

    /// The samples of E·dH + dH'E', as a matrix with a row for each entry of Y.
    fn coupling(&self) -> Mat<f64> {
        let (toeplitz, (n, p, _), size) =
            (&self.operator.toeplitz, self.operator.sizes, self.operator.responses.basis.ncols());
        let (e, by_wave) = (toeplitz.transformed(&self.e), self.scaled_basis() * toeplitz.over_steps());
        // For each frequency, a column for each of its two waves and the states, under each of those waves.
        let products: Vec<Mat<f64>> = (0..by_wave.ncols())
            .map(|wave| {
                MatRef::from_column_major_slice(by_wave.col_as_slice(wave), p, size).transpose()
                    * e.subrows((wave & !1) * n, 2 * n).transpose()
            })
            .collect();
        let mut coupling = Mat::zeros(n * size, toeplitz.samples.len());
        for (j, sample) in toeplitz.samples.iter().enumerate() {
            for (sign, u, v) in
                sample.terms(n).into_iter().flat_map(|(sign, u, v)| [(sign, u, v), (sign, v, u)])
            {
                add_scaled(
                    &mut coupling.col_as_slice_mut(j)[v % n * size..][..size],
                    sign,
                    products[v / n].col_as_slice(u % (2 * n)),
                );
            }
        }
        coupling
    }

    /// The step in the variables, and that in the slacks.
    pub fn direction(&self, target: &Target<'_>) -> (Vec<f64>, Blocks) {
        let q = self.operator.sizes.2;
        let pulled = target.centre.map(|centre| &self.omega * centre[0].get(..q, ..q) * &self.omega);
        let (mut step, at) = (vec![0.0; self.reduced.nrows()], Some((target, pulled.as_ref())));
        let mut answer = self.residual(&step, at);
        // The second pass refines the first.
        for _ in 0..2 {
            let correction = solved(&self.reduced, Mat::from_fn(step.len(), 1, |k, _| answer.0[k]));
            add_scaled(&mut step, -1.0, correction.col_as_slice(0));
            answer = self.residual(&step, at);
        }
        (step, answer.1.map(symmetrised))
    }

    /// The gradient of the Lagrangian after a step, and the step in the slacks. Without a target, it is their linear part.
    fn residual(&self, step: &[f64], at: Option<(&Target<'_>, Option<&Mat<f64>>)>) -> (Vec<f64>, Blocks) {
        let (operator, (_, _, q), [w, second]) = (self.operator, self.operator.sizes, self.scaling);
        let (mut variables, constant) = (step.to_vec(), f64::from(at.is_some()));
        at.iter().for_each(|(target, _)| add_scaled(&mut variables, 1.0, target.variables));
        let mut slacks = operator.apply(&variables, constant);
        at.iter().for_each(|(target, _)| (0..2).for_each(|k| slacks[k] -= &target.slacks[k]));

        let half = &self.e * (slacks[0].get(q.., ..q) + 0.5 * (slacks[0].get(q.., q..) * self.e.transpose()));
        let mut free_step = -2.0 * symmetrised(half);
        at.and_then(|(_, pulled)| pulled).iter().for_each(|&pulled| free_step += pulled);
        let [one, other, _] = operator.split(&variables).1;
        let identity = Mat::from_fn(self.lags.nrows(), 1, |k, _| operator.toeplitz.samples[k].of_identity());
        let excess =
            operator.toeplitz.apply(&(&free_step - slacks[0].get(..q, ..q))) - (one + other) * &identity;
        let lambda = solved(&self.lags, excess);
        slacks[0]
            .get_mut(..q, ..q)
            .copy_from(free_step - &self.omega * operator.toeplitz.adjoint(&lambda) * &self.omega);

        let mut duals = [-(w.get(q.., ..) * &slacks[0] * w), -(second * &slacks[1] * second)];
        if let Some([first, second]) = at.and_then(|(target, _)| target.centre) {
            duals[0] += first.get(q.., ..);
            duals[1] += second;
        }
        (
            operator.stationarity(
                &variables,
                constant,
                &duals,
                crate::linalg::small::inner(&lambda, &identity),
            ),
            slacks,
        )
    }
}
