//! Proofs that the Riccati equation has no stabilising solution: a mode that is not stable and that no input
//! reaches, or one on the unit circle that costs nothing.

use faer::linalg::solvers::Solve;
use faer::{ColRef, Mat, Scale, c64};
use rand::RngExt;

use super::Solution;
use super::riccati::Equation;
use crate::linalg::small::solve_semidefinite;
use crate::linalg::{largest, relative};
use crate::program::{Certificate, Status};
use crate::sim::{Plant, stream};

/// The proof is exact for data within this share of the user's.
const RESIDUAL: f64 = 1e-10;

/// The verdict, if there is a proof.
pub(super) fn find(Equation { plant: Plant { a, b }, weights }: Equation<'_>) -> Option<Solution> {
    let (cause, (mode, residual)) = match hidden_mode(a, b, |size| size.max(1.0)) {
        Some(proof) => ("no input reaches it, and it is not stable", proof),
        None => {
            let cross = weights.plus_cross(Mat::zeros(b.ncols(), a.nrows()));
            let direct = solve_semidefinite(&weights.r, &cross);
            let proof =
                hidden_mode(&(a - b * &direct).transpose().to_owned(), &weights.under(&direct), |_| 1.0)?;
            (
                "it lies on the unit circle and costs nothing, so ever weaker gains are ever better; give it weight in Q",
                proof,
            )
        }
    };
    let imaginary = if mode.im.abs() > 1e-7 { format!(" ± {:.6}i", mode.im.abs()) } else { String::new() };
    Some(Solution {
        obstruction: Some(format!("the plant has the mode {:.6}{imaginary}: {cause}", mode.re)),
        certificate: Some(Certificate::Ray { residual, margin: mode.norm() }),
        ..Solution::empty(Status::Infeasible, "eigenvector")
    })
}

/// A λ with w'A = λw' and w'B = 0, whose magnitude is one that `allowed` keeps, and the residual of those equations.
fn hidden_mode(a: &Mat<f64>, b: &Mat<f64>, allowed: impl Fn(f64) -> f64) -> Option<(c64, f64)> {
    let unit = Mat::from_fn(b.nrows(), b.ncols(), |i, j| {
        b[(i, j)].signum() * relative(b[(i, j)].abs(), b.col(j).norm_l2())
    });
    // Feedback moves every other mode away, so that a hidden one's eigenvector is not mixed with theirs.
    let (mut rng, size) = (stream(0, 0), a.norm_l2().max(1.0));
    let feedback =
        Mat::from_fn(b.ncols(), a.nrows(), |_, _| rng.random_range(-1.0..1.0) * size / a.nrows() as f64);
    let complex =
        |real: &Mat<f64>| Mat::from_fn(real.ncols(), real.nrows(), |i, j| c64::new(real[(j, i)], 0.0));
    let (fed_back, own, inputs) = (a + &unit * feedback, complex(a), complex(&unit));
    let residual = |mode: c64, w: ColRef<'_, c64>| {
        largest([(&own * w - Scale(mode) * w).norm_l2() / size, (&inputs * w).norm_max()]) / w.norm_l2()
    };
    let eigen = fed_back.transpose().eigen().ok()?;
    let modes =
        eigen.S().column_vector().iter().zip(eigen.U().col_iter()).filter(|(value, _)| value.norm() > 0.5);
    let proofs = modes
        .map(|(value, w)| (value * (allowed(value.norm()) / value.norm()), w))
        .map(|(mode, w)| (mode, w, residual(mode, w)));
    let (mode, w, first) = proofs.min_by(|one, other| one.2.total_cmp(&other.2))?;
    // A repeated mode's eigenvector has only some of its digits, and inverse iteration finds the rest.
    let shifted =
        complex(&fed_back) - Scale(mode * (1.0 + f64::EPSILON)) * Mat::<c64>::identity(a.nrows(), a.nrows());
    let factor = shifted.partial_piv_lu();
    let refined = residual(mode, factor.solve(factor.solve_adjoint(w)).as_ref());
    Some((mode, first.min(refined))).filter(|proof| proof.1 <= RESIDUAL)
}
