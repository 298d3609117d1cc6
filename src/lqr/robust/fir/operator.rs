//! The program without its equalities, as the interior point sees it. The variables are Y, β₁, β₂ and v,
//! and the two semidefinite blocks are [G H'; H diag(β)] and [vI V'; V vI].

use faer::{Mat, MatRef};

use super::responses::Responses;
use super::toeplitz::Toeplitz;
use crate::linalg::small::{eye, trace};
use crate::lqr::RobustLqr;

/// A matrix for each semidefinite constraint.
pub(super) type Blocks = [Mat<f64>; 2];

/// What is minimised.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Aim {
    /// The bound over J₀, with t = 1 + β₁ + β₂ + v.
    Bound,
    /// β₁ + β₂, with t = 1 + v. The radii can be divided by it, and no less.
    Margin,
}

pub(super) struct Operator<'a> {
    pub problem: &'a RobustLqr,
    pub responses: &'a Responses,
    pub toeplitz: Toeplitz,
    pub aim: Aim,
    /// [A B].
    pub dynamics: Mat<f64>,
    /// The states, the states and inputs, and the side of G.
    pub sizes: (usize, usize, usize),
}

impl<'a> Operator<'a> {
    pub fn new(problem: &'a RobustLqr, responses: &'a Responses, aim: Aim) -> Self {
        let ((n, m), length) = (problem.plant.sizes(), responses.length);
        Self {
            problem,
            responses,
            toeplitz: Toeplitz::new(n, length),
            aim,
            dynamics: problem.plant.joined(),
            sizes: (n, n + m, n * length),
        }
    }

    /// The entries of Y, which come first among the variables.
    pub fn free(&self) -> usize {
        self.responses.basis.ncols() * self.sizes.0
    }

    /// Y, and the three scalars.
    pub fn split<'b>(&self, variables: &'b [f64]) -> (MatRef<'b, f64>, [f64; 3]) {
        let (y, scalars) = variables.split_at(self.free());
        (
            MatRef::from_column_major_slice(y, self.responses.basis.ncols(), self.sizes.0),
            [scalars[0], scalars[1], scalars[2]],
        )
    }

    /// What each scalar adds to t.
    fn shares_of_t(&self) -> [f64; 3] {
        if self.aim == Aim::Bound { [1.0; 3] } else { [0.0, 0.0, 1.0] }
    }

    /// Here and below, `constant` is 1 at a point, and 0 for a direction.
    fn t(&self, variables: &[f64], constant: f64) -> f64 {
        constant + crate::linalg::dot(&self.shares_of_t(), &self.split(variables).1)
    }

    pub fn response(&self, variables: &[f64], constant: f64) -> Mat<f64> {
        self.responses.response(self.split(variables).0, self.t(variables, constant))
    }

    pub fn objective(&self, variables: &[f64]) -> f64 {
        let (y, [one, other, _]) = self.split(variables);
        if self.aim == Aim::Bound {
            self.t(variables, 1.0).powi(2) + 0.5 * y.squared_norm_l2()
        } else {
            one + other
        }
    }

    /// The objective's second derivative by each entry of Y.
    pub fn curvature(&self) -> f64 {
        f64::from(self.aim == Aim::Bound)
    }

    /// The blocks, with 0 for G.
    pub fn apply(&self, variables: &[f64], constant: f64) -> Blocks {
        let ((n, p, q), [one, other, v], phi) =
            (self.sizes, self.split(variables).1, self.response(variables, constant));
        let h = Mat::from_fn(p, q, |i, j| self.problem.radius(i) * phi[(i, j)]);
        let (mut first, mut second, slack) =
            (eye(q + p, 0.0), eye(2 * n, v), &self.dynamics * phi.get(.., q - n..));
        (0..p).for_each(|i| first[(q + i, q + i)] = if i < n { one } else { other });
        for (block, corner) in [(&mut first, h), (&mut second, slack)] {
            let side = corner.ncols();
            block.get_mut(side.., ..side).copy_from(&corner);
            block.get_mut(..side, side..).copy_from(corner.transpose());
        }
        [first, second]
    }

    /// The Γ for which ⟨Γ, Φ⟩ is what H and V add to ⟨X, blocks⟩. Of the first block, it reads only the last rows.
    pub fn pull(&self, [first, second]: &Blocks) -> Mat<f64> {
        let ((n, p, q), top) = (self.sizes, first.nrows() - self.sizes.1);
        let mut pull = Mat::from_fn(p, q, |i, j| 2.0 * self.problem.radius(i) * first[(top + i, j)]);
        let mut last = pull.get_mut(.., q - n..);
        last += 2.0 * (self.dynamics.transpose() * second.get(n.., ..n));
        pull
    }

    /// The coefficients of β₁, β₂ and v there, with the price of the lag sums.
    pub fn prices(&self, [first, second]: &Blocks, of_lags: f64) -> [f64; 3] {
        let ((n, p, q), top) = (self.sizes, first.nrows() - self.sizes.1);
        let diagonal =
            |rows: std::ops::Range<usize>| of_lags + rows.map(|i| first[(top + i, q + i)]).sum::<f64>();
        [diagonal(0..n), diagonal(n..p), trace(second)]
    }

    /// The gradient of the Lagrangian.
    pub fn stationarity(&self, variables: &[f64], constant: f64, duals: &Blocks, of_lags: f64) -> Vec<f64> {
        let ((by_y, by_t), prices) = (self.responses.adjoint(&self.pull(duals)), self.prices(duals, of_lags));
        let by_t = 2.0 * self.curvature() * self.t(variables, constant) - by_t;
        let linear = if self.aim == Aim::Margin { [constant, constant, 0.0] } else { [0.0; 3] };
        let of_y = by_y
            .col_iter()
            .flat_map(|column| column.iter())
            .zip(variables)
            .map(|(pull, y)| self.curvature() * y - pull);
        of_y.chain((0..3).map(|k| linear[k] + self.shares_of_t()[k] * by_t - prices[k])).collect()
    }
}
