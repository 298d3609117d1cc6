//! A program from the plain arrays that other tools hand over.

use std::ops::Range;

use sprs::CsMat;

use super::{Block, Cone, Program, ProgramError};
use crate::linalg::{asymmetry, entries, from_entries};

/// A sparse matrix from compressed rows, or `by_columns` from compressed columns. Its indices need not be sorted, and
/// repeated entries add up.
pub fn compressed<I: Copy + TryInto<usize>>(
    name: &str,
    shape: (usize, usize),
    by_columns: bool,
    (starts, indices, values): (&[I], &[I], &[f64]),
) -> Result<CsMat<f64>, ProgramError> {
    let (outer, inner) = if by_columns { (shape.1, shape.0) } else { shape };
    let number = |index: I| index.try_into().unwrap_or(usize::MAX);
    let is_sound = starts.len() == outer + 1
        && starts.iter().map(|&start| number(start)).is_sorted()
        && number(starts[outer]) <= indices.len().min(values.len())
        && indices[..number(starts[outer])].iter().all(|&index| number(index) < inner);
    if !is_sound {
        return Err(ProgramError::Arrays(format!(
            "the index arrays of {name} do not describe a {}×{} matrix",
            shape.0, shape.1
        )));
    }
    let line = |k: usize| {
        (number(starts[k])..number(starts[k + 1])).map(move |place| match number(indices[place]) {
            index if by_columns => (index, k, values[place]),
            index => (k, index, values[place]),
        })
    };
    Ok(from_entries(shape, (0..outer).flat_map(line)))
}

/// The upper triangle of P, which is given whole or as that triangle alone.
pub fn upper_triangle(p: &CsMat<f64>) -> Result<CsMat<f64>, ProgramError> {
    let is_whole = entries(p).any(|(i, j, entry)| i > j && entry != 0.0);
    match (is_whole && p.rows() == p.cols()).then(|| asymmetry(p)).flatten() {
        Some((i, j)) => Err(ProgramError::Arrays(format!(
            "P is not symmetric at ({i}, {j}); give it whole, or its upper triangle"
        ))),
        None => Ok(from_entries(p.shape(), entries(p).filter(|&(i, j, _)| i <= j))),
    }
}

impl Program {
    /// Minimise ½x'Px + q'x subject to Ax + s = b, where s lies in these cones, each of which takes so many rows.
    ///
    /// ```
    /// use bellcone::program::{Cone, Program, compressed};
    ///
    /// // Minimise x subject to x ≥ 2.
    /// let a = compressed("A", (1, 1), true, (&[0, 1], &[0], &[-1.0]))?;
    /// let program = Program::stacked(None, vec![1.0], &a, &[-2.0], &[(Cone::Nonnegative, 1)])?;
    /// assert!((bellcone::solver::solve(&program, &Default::default())?.objective - 2.0).abs() < 1e-6);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn stacked(
        p: Option<&CsMat<f64>>,
        q: Vec<f64>,
        a: &CsMat<f64>,
        b: &[f64],
        cones: &[(Cone, usize)],
    ) -> Result<Self, ProgramError> {
        let rows = cones.iter().fold(0_usize, |rows, cone| rows.saturating_add(cone.1));
        if a.shape() != (b.len(), q.len()) || rows != b.len() {
            let (height, width) = a.shape();
            return Err(ProgramError::Arrays(format!(
                "A is {height}×{width}, but b has {} entries, q has {}, and the cones take {rows} rows",
                b.len(),
                q.len()
            )));
        }
        let (mut spans, mut end) = (Vec::<(Cone, Range<usize>)>::new(), 0);
        for &(cone, rows) in cones.iter().filter(|cone| cone.1 > 0) {
            end += rows;
            match spans.last_mut().filter(|last| last.0 == cone) {
                Some(last) => last.1.end = end,
                None => spans.push((cone, end - rows..end)),
            }
        }
        let by_rows = a.to_csr();
        let block = |(cone, rows): (Cone, Range<usize>)| {
            Block::new(
                format!("rows {} to {}", rows.start, rows.end - 1),
                cone,
                by_rows.slice_outer(rows.clone()).to_owned(),
                b[rows].to_vec(),
            )
        };
        let program = Self::linear(q, spans.into_iter().map(block).collect());
        Ok(match p {
            Some(p) => Self { p: upper_triangle(p)?, ..program },
            None => program,
        })
    }
}
