//! Shortening a tall dense residual without changing its norm: ‖[F g][x; 1]‖ = ‖R[x; 1]‖, with R from a QR factorisation.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::qr::no_pivoting::factor as qr;
use faer::{Mat, Par};
use rustc_hash::FxHashMap;

use super::affine::{Affine, NONE, Term};
use super::{Expr, Shape};

/// Rows factored at a time.
const PANEL: usize = 1024;

impl Expr {
    /// A column with the same Euclidean norm, which has about a row for each variable if this one has far more.
    pub(super) fn condensed(self) -> Self {
        match self.affine().ok().and_then(triangular_factor) {
            Some((variables, r)) => self.map(|x| {
                let term = |i, (j, &variable): (usize, &u32)| Term { variable, ..Term::constant(r[(i, j)]) };
                Affine::build(Shape::new(variables.len(), 1), x.owner, |out, i, _| {
                    out.extend(variables.iter().enumerate().skip(i).map(|column| term(i, column)))
                })
            }),
            None => self,
        }
    }
}

/// The variable of each column, with the constant last, and R in the top rows. `None` if it would not pay.
fn triangular_factor(x: &Affine) -> Option<(Vec<u32>, Mat<f64>)> {
    let rows = x.shape.rows;
    if x.shape.columns != 1 || rows < PANEL / 4 || x.has_parameters() {
        return None;
    }
    let dense = x
        .dense
        .iter()
        .flat_map(|part| (0..part.matrix.as_ref().ncols()).map(|j| (part.first_variable + j) as u32));
    let mut variables: Vec<u32> =
        x.terms.iter().map(|term| term.variable).chain(dense.clone()).chain([NONE]).collect();
    variables.sort_unstable();
    variables.dedup();
    let width = variables.len();
    if rows < 4 * width || 4 * (x.terms.len() / rows + dense.count()) < width {
        return None;
    }
    let column_of: FxHashMap<u32, usize> = variables.iter().copied().zip(0..).collect();
    let (height, block) = (width + PANEL, qr::recommended_block_size::<f64>(width + PANEL, width));
    let (mut stack, mut reflectors) = (Mat::zeros(height, width), Mat::zeros(block, width));
    let mut buffer =
        MemBuffer::new(qr::qr_in_place_scratch::<f64>(height, width, block, Par::Seq, Default::default()));
    for first in (0..rows).step_by(PANEL) {
        (0..width).for_each(|j| stack.col_as_slice_mut(j)[j + 1..].fill(0.0));
        for row in first..rows.min(first + PANEL) {
            x.flat(row)
                .for_each(|term| stack[(width + row - first, column_of[&term.variable])] += term.coefficient);
        }
        qr::qr_in_place(
            stack.as_mut(),
            reflectors.as_mut(),
            Par::Seq,
            MemStack::new(&mut buffer),
            Default::default(),
        );
    }
    Some((variables, stack))
}
