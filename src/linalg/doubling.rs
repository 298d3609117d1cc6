//! Doubling: each step takes a fixed-point iteration on matrices twice as far as the one before.

use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::linalg::solvers::Solve;
use faer::{Accum, Mat, MatRef};

use super::small::shifted;

/// So a mode counts as stable if it decays within 2⁴⁰ steps, which rounding alone cannot bring about.
const DOUBLINGS: usize = 40;
/// What is left to add is about the square of this, as a share of the sum.
const DECAYED: f64 = 1e-7;
/// Entries below this share of a matrix are dropped before they become subnormal, which is slow.
const NEGLIGIBLE: f64 = 1e-70;
/// From this side on, it pays to compute one triangle of a symmetric product.
const LARGE: usize = 24;

/// Adds left·right, which must be symmetric, to the symmetric `sum`.
pub(crate) fn add_symmetric_product(sum: &mut Mat<f64>, left: MatRef<'_, f64>, right: MatRef<'_, f64>) {
    let (par, full) =
        (super::threads_for(sum.nrows() * sum.nrows() * left.ncols()), BlockStructure::Rectangular);
    match sum.nrows() < LARGE {
        true => matmul(sum.as_mut(), Accum::Add, left, right, 1.0, par),
        false => triangular::matmul(
            sum.as_mut(),
            BlockStructure::TriangularLower,
            Accum::Add,
            left,
            full,
            right,
            full,
            1.0,
            par,
        ),
    }
    for j in 0..sum.ncols() {
        (0..j).for_each(|i| sum[(i, j)] = sum[(j, i)]);
    }
}

fn flush(matrix: &mut Mat<f64>) {
    if matrix.nrows() >= LARGE {
        let floor = NEGLIGIBLE * matrix.norm_max();
        for j in 0..matrix.ncols() {
            matrix
                .col_as_slice_mut(j)
                .iter_mut()
                .for_each(|entry| *entry = if entry.abs() < floor { 0.0 } else { *entry });
        }
    }
}

/// The limit of X ← H + A'X(I + GX)⁻¹A from 0, if its closed loop is stable, and the number of doublings.
/// It gives up as soon as `may_go_on(X)` fails.
pub(crate) fn riccati(
    mut a: Mat<f64>,
    mut g: Mat<f64>,
    mut h: Mat<f64>,
    mut may_go_on: impl FnMut(&Mat<f64>) -> bool,
) -> Option<(Mat<f64>, usize)> {
    for doublings in 1..=DOUBLINGS {
        let factor = shifted(&g * &h, 1.0).partial_piv_lu();
        let mut closed = factor.solve(&a);
        flush(&mut closed);
        let weighted = &h * &closed;
        add_symmetric_product(&mut h, a.transpose(), weighted.as_ref());
        let reach = a.norm_l2() * closed.norm_l2();
        if !(reach.is_finite() && may_go_on(&h)) {
            return None;
        } else if reach <= DECAYED {
            return Some((h, doublings));
        }
        let spread = &a * factor.solve(&g);
        add_symmetric_product(&mut g, spread.as_ref(), a.transpose());
        a = &a * &closed;
        [&mut a, &mut g, &mut h].into_iter().for_each(flush);
    }
    None
}

/// The solution of X = H + A'XA if A is stable, and the number of doublings.
pub(crate) fn stein(mut a: Mat<f64>, mut h: Mat<f64>) -> Option<(Mat<f64>, usize)> {
    for doublings in 1..=DOUBLINGS {
        let weighted = &h * &a;
        add_symmetric_product(&mut h, a.transpose(), weighted.as_ref());
        a = &a * &a;
        [&mut a, &mut h].into_iter().for_each(flush);
        let reach = a.norm_l2();
        if !reach.is_finite() {
            return None;
        } else if reach <= 0.1 * DECAYED {
            return Some((h, doublings));
        }
    }
    None
}
