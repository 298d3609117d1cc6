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

/// Shifts of the unit diagonal, tried in turn, that let a singular matrix be factored.
const SHIFTS: [f64; 4] = [1e-14, 1e-12, 1e-10, 2.0 * ROUNDING];

/// A symmetric matrix as D·C·D, where C has a unit diagonal.
struct Correlation<'a> {
    upper: &'a CsMat<f64>,
    root: Vec<f64>,
}

impl<'a> Correlation<'a> {
    fn new(upper: &'a CsMat<f64>) -> Self {
        let mut root = vec![0.0; upper.rows()];
        entries(upper).filter(|&(i, j, _)| i == j).for_each(|(i, _, value)| root[i] = value.sqrt());
        Self { upper, root }
    }

    fn couplings(&self) -> impl Iterator<Item = (usize, usize, f64)> + Clone {
        let off_diagonal = entries(self.upper).filter(|&(i, j, value)| i != j && value != 0.0);
        off_diagonal.map(|(i, j, value)| (i, j, value / self.root[i] / self.root[j]))
    }

    /// The Cholesky factor of C + shift·I, if there is one.
    fn factor(
        &self,
        shift: f64,
        threshold: SupernodalThreshold,
    ) -> Option<(SymbolicCholesky<usize>, Vec<f64>)> {
        let diagonal = (0..self.root.len()).map(|i| (i, i, 1.0 + shift));
        let shifted = from_entries(self.upper.shape(), self.couplings().chain(diagonal));
        let analysis = analyse(&shifted, threshold)?;
        let mut buffer =
            MemBuffer::new(analysis.factorize_numeric_llt_scratch::<f64>(Par::Seq, Default::default()));
        let (matrix, mut values) =
            (SparseColMatRef::new(lower_pattern(&shifted), shifted.data()), vec![0.0; analysis.len_val()]);
        let stack = MemStack::new(&mut buffer);
        analysis
            .factorize_numeric_llt(
                &mut values,
                matrix,
                Side::Lower,
                Default::default(),
                Par::Seq,
                stack,
                Default::default(),
            )
            .ok()?;
        Some((analysis, values))
    }
}

/// Whether the symmetric matrix with this upper triangle is positive semidefinite.
pub(crate) fn is_semidefinite(upper: &CsMat<f64>) -> bool {
    let correlation = Correlation::new(upper);
    let mut row_sums = vec![0.0; upper.rows()];
    for (i, j, value) in correlation.couplings() {
        row_sums[i] += value.abs();
        row_sums[j] += value.abs();
    }
    correlation.root.iter().chain(&row_sums).all(|value| value.is_finite())
        && (row_sums.iter().all(|&sum| sum <= 1.0 + ROUNDING)
            || correlation.factor(ROUNDING, SupernodalThreshold::AUTO).is_some())
}

/// A sparse F with F'F equal, up to rounding, to the matrix with this upper triangle, which
/// [`is_semidefinite`]. It has no rows for the null space.
pub(crate) fn square_root(upper: &CsMat<f64>) -> CsMat<f64> {
    let correlation = Correlation::new(upper);
    let factored = SHIFTS
        .into_iter()
        .find_map(|shift| Some((shift, correlation.factor(shift, SupernodalThreshold::FORCE_SIMPLICIAL)?)));
    let (mut terms, mut rows) = (Vec::new(), 0);
    if let Some((shift, (analysis, values))) = &factored
        && let SymbolicCholeskyRaw::Simplicial(pattern) = analysis.raw()
    {
        let original = |k: usize| analysis.perm().map_or(k, |order| order.arrays().0[k]);
        for (k, &[start, end]) in pattern.col_ptr().array_windows().enumerate() {
            let is_null = values[start..end].iter().all(|value| value * value < 100.0 * shift);
            if !is_null && correlation.root[original(k)] > 0.0 {
                let column = (start..end).map(|place| (original(pattern.row_idx()[place]), values[place]));
                terms.extend(column.map(|(j, value)| (rows, j, value * correlation.root[j])));
                rows += 1;
            }
        }
    }
    from_entries((rows, upper.rows()), terms.into_iter())
}

/// The side of the largest dense block in a Cholesky factor of a matrix with these upper entries.
pub(crate) fn largest_clique(side: usize, positions: impl Iterator<Item = (usize, usize)> + Clone) -> usize {
    let pattern = positions.chain((0..side).map(|i| (i, i)));
    let upper = from_entries((side, side), pattern.map(|(i, j)| (i, j, 1.0)));
    let analysis = analyse(&upper, SupernodalThreshold::FORCE_SIMPLICIAL);
    match analysis.as_ref().map(SymbolicCholesky::raw) {
        Some(SymbolicCholeskyRaw::Simplicial(factor)) => {
            let counts = factor.col_ptr().array_windows().map(|[start, end]| end - start);
            counts.max().unwrap_or(0)
        }
        _ => side,
    }
}

/// The rows of an upper triangle are the columns of the lower one.
pub(crate) fn lower_pattern(upper: &CsMat<f64>) -> SymbolicSparseColMatRef<'_, usize> {
    let (side, offsets) = (upper.rows(), upper.indptr().into_raw_storage());
    SymbolicSparseColMatRef::new_checked(side, side, offsets, None, upper.indices())
}

/// The ordering and the pattern of the Cholesky factor.
pub(crate) fn analyse(upper: &CsMat<f64>, threshold: SupernodalThreshold) -> Option<SymbolicCholesky<usize>> {
    let params = CholeskySymbolicParams { supernodal_flop_ratio_threshold: threshold, ..Default::default() };
    factorize_symbolic_cholesky(lower_pattern(upper), Side::Lower, Default::default(), params).ok()
}
