//! What a sparse Cholesky factorisation tells about a symmetric matrix.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::sparse::linalg::SupernodalThreshold;
use faer::sparse::linalg::cholesky::{
    CholeskySymbolicParams, SymbolicCholesky, SymbolicCholeskyRaw, factorize_symbolic_cholesky,
};
use faer::sparse::{SparseColMatRef, SymbolicSparseColMatRef};
use faer::{Par, Side};
use sprs::CsMat;

use super::{entries, from_entries};

/// How far below zero an eigenvalue may round, once the diagonal is scaled to ones.
const ROUNDING: f64 = 1e-9;

/// Whether the symmetric matrix with this finite upper triangle is positive semidefinite.
pub(crate) fn is_semidefinite(upper: &CsMat<f64>) -> bool {
    let side = upper.rows();
    let mut root = vec![0.0; side];
    for (i, _, value) in entries(upper).filter(|&(i, j, _)| i == j) {
        root[i] = value.sqrt();
    }
    let couplings = entries(upper)
        .filter(|&(i, j, value)| i != j && value != 0.0)
        .map(|(i, j, value)| (i, j, value / root[i] / root[j]));
    let mut row_sums = vec![0.0; side];
    for (i, j, value) in couplings.clone() {
        row_sums[i] += value.abs();
        row_sums[j] += value.abs();
    }
    if root.iter().chain(&row_sums).any(|value| !value.is_finite()) {
        return false;
    }
    if row_sums.iter().all(|&sum| sum <= 1.0 + ROUNDING) {
        return true;
    }
    let diagonal = (0..side).map(|i| (i, i, 1.0 + ROUNDING));
    has_cholesky(&from_entries((side, side), couplings.chain(diagonal)))
}

/// The side of the largest dense block in a Cholesky factor of a matrix with these upper entries.
pub(crate) fn largest_clique(side: usize, positions: impl Iterator<Item = (usize, usize)> + Clone) -> usize {
    let pattern = positions.chain((0..side).map(|i| (i, i)));
    let upper = from_entries((side, side), pattern.map(|(i, j)| (i, j, 1.0)));
    let analysis = analyse(&upper, SupernodalThreshold::FORCE_SIMPLICIAL);
    match analysis.as_ref().map(SymbolicCholesky::raw) {
        Some(SymbolicCholeskyRaw::Simplicial(factor)) => {
            let counts = factor.col_ptr().windows(2).map(|ends| ends[1] - ends[0]);
            counts.max().unwrap_or(0)
        }
        _ => side,
    }
}

/// The rows of an upper triangle are the columns of the lower one.
fn lower_pattern(upper: &CsMat<f64>) -> SymbolicSparseColMatRef<'_, usize> {
    let (side, offsets) = (upper.rows(), upper.indptr().into_raw_storage());
    SymbolicSparseColMatRef::new_checked(side, side, offsets, None, upper.indices())
}

fn analyse(upper: &CsMat<f64>, threshold: SupernodalThreshold) -> Option<SymbolicCholesky<usize>> {
    let params = CholeskySymbolicParams { supernodal_flop_ratio_threshold: threshold, ..Default::default() };
    factorize_symbolic_cholesky(lower_pattern(upper), Side::Lower, Default::default(), params).ok()
}

fn has_cholesky(upper: &CsMat<f64>) -> bool {
    analyse(upper, SupernodalThreshold::AUTO).is_some_and(|analysis| {
        let scratch = analysis.factorize_numeric_llt_scratch::<f64>(Par::Seq, Default::default());
        let mut factor = vec![0.0; analysis.len_val()];
        analysis
            .factorize_numeric_llt(
                &mut factor,
                SparseColMatRef::new(lower_pattern(upper), upper.data()),
                Side::Lower,
                Default::default(),
                Par::Seq,
                MemStack::new(&mut MemBuffer::new(scratch)),
                Default::default(),
            )
            .is_ok()
    })
}
