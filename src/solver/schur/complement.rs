//! The Schur complement P + A'WA, bordered by the equalities.

use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::sparse::linalg::SupernodalThreshold;
use faer::{Accum, Mat, MatMut};
use sprs::CsMat;

use super::cones::Cones;
use super::constraints::Constraints;
use super::storage::{Dense, Sparse, Storage};
use super::{NAME, threads_for};
use crate::linalg::{analyse, entries, from_entries};
use crate::program::Cone;
use crate::solver::SolveError;

/// Added to the unit diagonal of the variables, and taken from that of the equalities.
const SHIFTS: [f64; 2] = [1e-15, 1e-11];
/// The shifts grow no further than this.
const LARGEST_SHIFT: f64 = 1e-2;
/// With equalities, a variable may have no curvature of its own.
const SHIFT_BESIDE_EQUALITIES: f64 = 1e-12;
/// Dense rows are weighted and multiplied this many at a time.
const PANEL: usize = 256;
/// Up to this side the dense factorisation is always the faster.
const ALWAYS_DENSE: usize = 150;

/// A way to solve [P + A'WA, E'; E, 0], where E holds the equalities. A structured program may bring its own.
pub(super) trait Complement {
    /// Forms and factors the matrix for the cones' present W, and tells whether that worked.
    fn factor(&mut self, cones: &mut Cones<'_>) -> bool;

    /// Solves in place, for the variables followed by the equalities.
    fn solve(&mut self, right: MatMut<'_, f64>);
}

/// The cheaper of the dense and the sparse complement, unless it cannot fit in memory.
pub(super) fn for_program<'a>(
    p: &'a CsMat<f64>,
    constraints: &'a Constraints,
) -> Result<Box<dyn Complement + 'a>, SolveError> {
    let side = constraints.variables() + constraints.equalities.len();
    let triangle = 0.5 * (side as f64).powi(2);
    if side > ALWAYS_DENSE
        && constraints.dense_rows.is_empty()
        && let Some(upper) = pattern(p, constraints, 0.1 * triangle)?
        && let Some(analysis) = analyse(&upper, SupernodalThreshold::AUTO)
            .filter(|analysis| (analysis.len_val() as f64) < 0.45 * triangle)
    {
        SolveError::require_memory(NAME, 12.0 * analysis.len_val() as f64)?;
        return Ok(Box::new(Assembled::new(p, constraints, Sparse::new(upper, analysis))));
    }
    SolveError::require_memory(NAME, 16.0 * triangle)?;
    Ok(Box::new(Assembled::new(p, constraints, Dense(Mat::zeros(side, side)))))
}

/// The upper triangle's pattern, unless it has more entries than `limit`.
fn pattern(p: &CsMat<f64>, constraints: &Constraints, limit: f64) -> Result<Option<CsMat<f64>>, SolveError> {
    let (n, mut groups) = (constraints.variables(), Vec::new());
    for span in &constraints.spans {
        match span.cone {
            Cone::Zero => {}
            Cone::Nonnegative => groups.extend(span.rows.clone().map(|row| constraints.row(row).0.to_vec())),
            _ => groups.push(constraints.variables_of(span.rows.clone())),
        }
    }
    let longest = 0.5 * (groups.iter().map(Vec::len).max().unwrap_or(0) as f64).powi(2);
    if longest > limit {
        return Ok(None);
    }
    SolveError::require_memory(NAME, 48.0 * longest)?;
    let memberships = groups
        .iter()
        .enumerate()
        .flat_map(|(group, variables)| variables.iter().map(move |&j| (j, group, 1.0)));
    let groups_of: CsMat<f64> = from_entries((n, groups.len()), memberships);
    let (mut pairs, mut last_seen) = (Vec::new(), vec![usize::MAX; n]);
    for (j, own) in groups_of.outer_iterator().enumerate() {
        let neighbours = own.indices().iter().flat_map(|&group| &groups[group]).filter(|&&k| k > j);
        pairs.extend(
            neighbours.filter(|&&k| std::mem::replace(&mut last_seen[k], j) != j).map(|&k| (j, k, 0.0)),
        );
        if pairs.len() as f64 > limit.min(2e8) {
            return Ok(None);
        }
    }
    let side = n + constraints.equalities.len();
    let others = entries(p).chain(bordering(constraints)).chain((0..side).map(|j| (j, j, 0.0)));
    Ok(Some(from_entries((side, side), pairs.into_iter().chain(others))))
}

/// The equalities' entries above the diagonal.
fn bordering(constraints: &Constraints) -> impl Iterator<Item = (usize, usize, f64)> + Clone {
    constraints.equalities.iter().enumerate().flat_map(move |(number, &row)| {
        let (variables, values) = constraints.row(row);
        variables.iter().zip(values).map(move |(&j, &a)| (j, constraints.variables() + number, a))
    })
}

struct Assembled<'a, S> {
    p: &'a CsMat<f64>,
    constraints: &'a Constraints,
    storage: S,
    scale: Vec<f64>,
    shifts: Vec<f64>,
    signs: Vec<i8>,
    has_failed: bool,
}

impl<'a, S> Assembled<'a, S> {
    fn new(p: &'a CsMat<f64>, constraints: &'a Constraints, storage: S) -> Self {
        let (n, equalities) = (constraints.variables(), constraints.equalities.len());
        let shift = if equalities > 0 { SHIFT_BESIDE_EQUALITIES } else { SHIFTS[0] };
        let shifts = [vec![shift; n], vec![-SHIFTS[1]; equalities]].concat();
        Self {
            p,
            constraints,
            storage,
            scale: vec![1.0; n + equalities],
            signs: shifts.iter().map(|shift| shift.signum() as i8).collect(),
            shifts,
            has_failed: false,
        }
    }

    /// Scales the variables to a unit diagonal, and then the equalities to unit length.
    fn choose_scale(&mut self, diagonal: impl Fn(usize) -> f64) {
        let n = self.constraints.variables();
        let inverse_root = |square: f64| if square > 0.0 { square.sqrt().recip() } else { 0.0 };
        let (variables, equalities) = self.scale.split_at_mut(n);
        variables.iter_mut().enumerate().for_each(|(j, scale)| *scale = inverse_root(diagonal(j)));
        equalities.fill(0.0);
        bordering(self.constraints).for_each(|(j, row, a)| equalities[row - n] += (a * variables[j]).powi(2));
        equalities
            .iter_mut()
            .for_each(|scale| *scale = if *scale > 0.0 { inverse_root(*scale) } else { 1.0 });
        // A variable that is only in equalities takes its scale from them.
        let mut squares = vec![0.0; n];
        bordering(self.constraints).for_each(|(j, row, a)| squares[j] += (a * equalities[row - n]).powi(2));
        variables
            .iter_mut()
            .zip(squares)
            .filter(|(scale, _)| **scale == 0.0)
            .for_each(|(scale, square)| *scale = if square > 0.0 { inverse_root(square) } else { 1.0 });
    }

    fn rescale(&self, mut right: MatMut<'_, f64>) {
        right
            .as_mut()
            .col_iter_mut()
            .for_each(|column| column.iter_mut().zip(&self.scale).for_each(|(entry, scale)| *entry *= scale));
    }
}

impl<S: Storage> Assembled<'_, S> {
    fn form_and_factor(&mut self, cones: &mut Cones<'_>) -> bool {
        let (constraints, storage) = (self.constraints, &mut self.storage);
        storage.clear();
        entries(self.p).chain(bordering(constraints)).for_each(|(i, j, value)| storage.add(j, i, value));
        let weights = cones.add_to(storage);
        for (row, &weight) in weights.iter().enumerate().filter(|&(_, &weight)| weight != 0.0) {
            let (variables, values) = constraints.row(row);
            storage.add_outer(variables, weight, values);
        }
        if let Some(matrix) = storage.dense() {
            add_dense_rows(matrix, constraints, &weights);
        }
        let diagonal: Vec<f64> = (0..constraints.variables()).map(|j| storage.diagonal(j)).collect();
        self.choose_scale(|j| diagonal[j]);
        self.storage.factor(&self.scale, &self.shifts, &self.signs)
    }
}

impl<S: Storage> Complement for Assembled<'_, S> {
    /// Near a degenerate optimum rounding makes the matrix indefinite. The shifts then grow, and stay grown.
    fn factor(&mut self, cones: &mut Cones<'_>) -> bool {
        // The rounding grows as the gap shrinks, so what was needed last time will be too little.
        let mut growth = if std::mem::take(&mut self.has_failed) { 10.0 } else { 1.0 };
        loop {
            self.shifts.iter_mut().for_each(|shift| *shift *= growth);
            if self.shifts[0] > LARGEST_SHIFT {
                return false;
            } else if self.form_and_factor(cones) {
                return true;
            }
            (self.has_failed, growth) = (true, 100.0);
        }
    }

    fn solve(&mut self, mut right: MatMut<'_, f64>) {
        self.rescale(right.as_mut());
        self.storage.solve(right.as_mut());
        self.rescale(right);
    }
}

fn add_dense_rows(mut matrix: MatMut<'_, f64>, constraints: &Constraints, weights: &[f64]) {
    let n = constraints.variables();
    let mut weighted = Mat::zeros(n, PANEL.min(constraints.dense_rows.len()));
    for (panel, rows) in constraints.dense_rows.chunks(PANEL).enumerate() {
        for (k, &row) in rows.iter().enumerate() {
            let source = constraints.dense.col_as_slice(panel * PANEL + k);
            weighted
                .col_as_slice_mut(k)
                .iter_mut()
                .zip(source)
                .for_each(|(entry, a)| *entry = weights[row] * a);
        }
        let (left, right) = (
            weighted.subcols(0, rows.len()),
            constraints.dense.subcols(panel * PANEL, rows.len()).transpose(),
        );
        let (full, target) = (BlockStructure::Rectangular, matrix.as_mut().submatrix_mut(0, 0, n, n));
        triangular::matmul(
            target,
            BlockStructure::TriangularLower,
            Accum::Add,
            left,
            full,
            right,
            full,
            1.0,
            threads_for(n * n * rows.len()),
        );
    }
}
