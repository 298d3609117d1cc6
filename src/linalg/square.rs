//! Sparse square systems without symmetry.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::solvers::Solve;
use faer::matrix_free::IdentityPrecond;
use faer::matrix_free::bicgstab::{BicgParams, bicgstab, bicgstab_scratch};
use faer::sparse::{SparseColMat, Triplet};
use faer::{Mat, Par};
use sprs::CsMat;

use super::entries;

/// From this side on, a factor may fill in so much that iterating is worth a try.
const LARGE: usize = 1500;
const ITERATIONS: usize = 300;
const RESIDUAL: f64 = 1e-14;
const ROW_RESIDUAL: f64 = 1e-10;

/// Solves (A + ridge·I)x = b, unless it is singular.
pub(crate) fn solve_square(a: &CsMat<f64>, ridge: f64, b: &[f64]) -> Option<Vec<f64>> {
    let (side, mut scales) = (b.len(), vec![ridge; b.len()]);
    entries(a).for_each(|(i, _, entry)| scales[i] = scales[i].max(entry.abs()));
    let whole = entries(a).chain((0..side).map(|k| (k, k, ridge)));
    let triplets: Vec<_> = whole.map(|(i, j, entry)| Triplet::new(i, j, entry / scales[i])).collect();
    let system = SparseColMat::<usize, f64>::try_new_from_triplets(side, side, &triplets).ok()?;
    let right = Mat::from_fn(side, 1, |i, _| b[i] / scales[i]);
    let iterated = || {
        let (mut x, none) = (Mat::zeros(side, 1), IdentityPrecond { dim: side });
        let limits = BicgParams { rel_tolerance: RESIDUAL, max_iters: ITERATIONS, ..BicgParams::default() };
        let mut memory = MemBuffer::new(bicgstab_scratch(none, none, system.as_ref(), 1, Par::Seq));
        let stack = MemStack::new(&mut memory);
        bicgstab(x.as_mut(), none, none, system.as_ref(), right.as_ref(), limits, |_| (), Par::Seq, stack)
            .ok()?;
        // A small norm of the residual says nothing of the rows whose own terms are small.
        let mut sums: Vec<(f64, f64)> = right.col_as_slice(0).iter().map(|b| (-b, b.abs())).collect();
        for &Triplet { row, col, val } in &triplets {
            let term = val * x[(col, 0)];
            sums[row] = (sums[row].0 + term, sums[row].1 + term.abs());
        }
        sums.iter().all(|(residual, size)| residual.abs() <= ROW_RESIDUAL * size).then_some(x)
    };
    let x = (side >= LARGE).then(iterated).flatten().or_else(|| Some(system.sp_lu().ok()?.solve(&right)))?;
    Some(x.col_as_slice(0).to_vec())
}
