//! A semidefinite cone's part of the Schur complement: Mₖₗ = trace(Fₖ Z Fₗ S⁻¹), for its constraint matrices F.
//!
//! Each matrix gets the formula that suits it. One with an entry or two is paired entry by entry. For any
//! other, Z F S⁻¹ is formed once and paired with the rest, by a dense product among the dense ones. Where a
//! few rows and columns cover F's entries, as in Lyapunov inequalities, Z F S⁻¹ has low rank and costs little.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatMut, MatRef};

use super::constraints::Constraints;
use super::storage::Storage;
use super::threads_for;
use crate::linalg::{add_scaled, fast_dot, from_entries};

/// Matrices with at most this many entries in their triangle are paired entry by entry.
const FEW_ENTRIES: usize = 2;
/// How many images are paired with each sparse matrix at once, and with the dense ones.
const LANES: usize = 8;
const PANEL: usize = 128;

/// An entry of the upper triangle, and the factor that vectors put on it.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub row: usize,
    pub column: usize,
    pub weight: f64,
}

impl Place {
    /// The matrix's entry, from the vector's.
    #[inline(always)]
    pub fn entry(&self, value: f64) -> f64 {
        if self.row == self.column { value } else { std::f64::consts::FRAC_1_SQRT_2 * value }
    }
}

/// One variable's constraint matrix.
struct Coefficient {
    variable: usize,
    /// (place in the pattern, value in a vector).
    entries: Vec<(usize, f64)>,
    /// F = H + H', where H has nonzeros only in these rows, each with its (column, value). Empty if that does not pay.
    cover: Vec<(usize, Vec<(usize, f64)>)>,
}

/// Half of the entry (row, column), and half of its mirror image, of a variable's matrix.
struct Single {
    variable: usize,
    row: usize,
    column: usize,
    half: f64,
}

pub(super) struct Pairing {
    /// The dense ones come first, and those with few entries last.
    coefficients: Vec<Coefficient>,
    /// The dense ones' vectors, as columns.
    dense: Mat<f64>,
    /// How many have more than a few entries.
    formed: usize,
    singles: Vec<Single>,
    images: Mat<f64>,
    work: Work,
}

struct Work {
    left: Mat<f64>,
    right: Mat<f64>,
    product: Mat<f64>,
}

impl Pairing {
    pub fn new(constraints: &Constraints, rows: Range<usize>, side: usize, places: &[Place]) -> Self {
        let variables = constraints.variables_of(rows.clone());
        let is_all = variables.len() == constraints.variables();
        let local =
            |variable| if is_all { variable } else { variables.partition_point(|&other| other < variable) };
        let by_variable = from_entries::<usize>(
            (variables.len(), rows.len()),
            constraints.entries_of(rows.clone()).map(|(i, j, a)| (local(j), i - rows.start, a)),
        );
        let class =
            |count: usize| if count <= FEW_ENTRIES { 2 } else { usize::from(5 * count < places.len()) };
        let coefficient = |(own, &variable): (sprs::CsVecView<'_, f64>, &usize)| {
            let entries: Vec<_> = own.iter().map(|(place, &value)| (place, value)).collect();
            Coefficient {
                variable,
                cover: if class(entries.len()) < 2 { cover(side, places, &entries) } else { Vec::new() },
                entries,
            }
        };
        let mut coefficients: Vec<Coefficient> =
            by_variable.outer_iterator().zip(&variables).map(coefficient).collect();
        coefficients.sort_by_key(|own| class(own.entries.len()));
        let [dense_count, formed] =
            [1, 2].map(|bound| coefficients.partition_point(|own| class(own.entries.len()) < bound));

        let mut dense = Mat::zeros(places.len(), dense_count);
        (0..dense_count).for_each(|k| {
            coefficients[k].entries.iter().for_each(|&(place, value)| dense[(place, k)] = value)
        });
        let single = |variable, &(place, value): &(usize, f64)| {
            let Place { row, column, weight } = places[place];
            Single { variable, row, column, half: 0.5 * weight * value }
        };
        let singles = coefficients[formed..]
            .iter()
            .flat_map(|own| own.entries.iter().map(|entry| single(own.variable, entry)))
            .collect();
        let square = || Mat::zeros(side, if formed > 0 { side } else { 0 });
        let images = Mat::zeros(places.len(), formed.min(dense_count.clamp(LANES, PANEL)));
        Self {
            coefficients,
            dense,
            formed,
            singles,
            images,
            work: Work { left: square(), right: square(), product: square() },
        }
    }

    pub fn add_to(
        &mut self,
        complement: &mut impl Storage,
        places: &[Place],
        z: &Mat<f64>,
        s_inverse: &Mat<f64>,
    ) {
        let dense_count = self.dense.ncols();
        let panels = (0..dense_count).step_by(PANEL).map(|first| first..dense_count.min(first + PANEL));
        let batches =
            (dense_count..self.formed).step_by(LANES).map(|first| first..self.formed.min(first + LANES));
        let mut lanes =
            vec![
                [0.0; LANES];
                if self.formed > 0 && self.coefficients.len() > dense_count { places.len() } else { 0 }
            ];
        for group in panels.chain(batches) {
            for (column, own) in self.coefficients[group.clone()].iter().enumerate() {
                self.work.image(own, places, z, s_inverse, self.images.col_as_slice_mut(column));
            }
            if group.start < dense_count {
                self.pair_densely(complement, group.clone());
            }
            for first in group.clone().step_by(LANES).filter(|_| self.coefficients.len() > dense_count) {
                let batch = first..group.end.min(first + LANES);
                for (lane, k) in batch.clone().enumerate() {
                    lanes
                        .iter_mut()
                        .zip(self.images.col_as_slice(k - group.start))
                        .for_each(|(lanes, &value)| lanes[lane] = value);
                }
                self.pair_sparsely(complement, batch, &lanes);
            }
        }
        self.pair_singles(complement, z, s_inverse);
    }

    #[inline(always)]
    fn add(&self, complement: &mut impl Storage, k: usize, l: usize, value: f64) {
        let (one, other) = (self.coefficients[k].variable, self.coefficients[l].variable);
        complement.add(one.max(other), one.min(other), value);
    }

    /// Pairs the images of `group` with the dense matrices from its first on.
    fn pair_densely(&self, complement: &mut impl Storage, group: Range<usize>) {
        let later = self.dense.subcols(group.start, self.dense.ncols() - group.start);
        let mut pairs = Mat::zeros(later.ncols(), group.len());
        product(pairs.as_mut(), later.transpose(), self.images.subcols(0, group.len()));
        for l in 0..group.len() {
            (l..later.ncols())
                .for_each(|k| self.add(complement, group.start + k, group.start + l, pairs[(k, l)]));
        }
    }

    /// Pairs the images of `batch`, which are in `lanes`, with the sparse matrices from its first on.
    fn pair_sparsely(&self, complement: &mut impl Storage, batch: Range<usize>, lanes: &[[f64; LANES]]) {
        for k in batch.start.max(self.dense.ncols())..self.coefficients.len() {
            let mut sums = [0.0; LANES];
            for &(place, value) in &self.coefficients[k].entries {
                sums.iter_mut().zip(&lanes[place]).for_each(|(sum, image)| *sum += value * image);
            }
            (batch.start..batch.end.min(k + 1))
                .zip(sums)
                .for_each(|(l, sum)| self.add(complement, k, l, sum));
        }
    }

    fn pair_singles(&self, complement: &mut impl Storage, z: &Mat<f64>, s_inverse: &Mat<f64>) {
        let mut rest = self.singles.as_slice();
        for group in self.singles.chunk_by(|one, other| one.variable == other.variable) {
            for own in group {
                let [z_i, z_j] = [own.row, own.column].map(|k| z.col_as_slice(k));
                let [s_i, s_j] = [own.row, own.column].map(|k| s_inverse.col_as_slice(k));
                for &Single { variable, row: k, column: l, half } in rest {
                    let trace = (z_i[k] * s_j[l] + z_i[l] * s_j[k]) + (z_j[k] * s_i[l] + z_j[l] * s_i[k]);
                    complement.add(variable, own.variable, own.half * half * trace);
                }
            }
            rest = &rest[group.len()..];
        }
    }
}

fn product(target: MatMut<'_, f64>, left: MatRef<'_, f64>, right: MatRef<'_, f64>) {
    matmul(
        target,
        Accum::Replace,
        left,
        right,
        1.0,
        threads_for(2 * left.nrows() * left.ncols() * right.ncols()),
    );
}

/// Rows that touch every entry, taken greedily, or none if half of all rows would be needed.
fn cover(side: usize, places: &[Place], entries: &[(usize, f64)]) -> Vec<(usize, Vec<(usize, f64)>)> {
    let (mut rest, mut rows) = (entries.to_vec(), Vec::new());
    let mut degrees = vec![0; side];
    while !rest.is_empty() {
        if 2 * (rows.len() + rest.len().div_ceil(side)) > side {
            return Vec::new();
        }
        degrees.fill(0);
        rest.iter().for_each(|&(place, _)| {
            [places[place].row, places[place].column].into_iter().for_each(|end| degrees[end] += 1)
        });
        let hub = (0..side).max_by_key(|&row| degrees[row]).unwrap_or(0);
        let touched =
            rest.extract_if(.., |&mut (place, _)| places[place].row == hub || places[place].column == hub);
        let spokes = touched.map(|(place, value)| {
            (places[place].row + places[place].column - hub, 0.5 * places[place].weight * value)
        });
        rows.push((hub, spokes.collect()));
    }
    rows
}

impl Work {
    /// Sets `image` to the pattern's part of sym(Z F S⁻¹).
    fn image(
        &mut self,
        own: &Coefficient,
        places: &[Place],
        z: &Mat<f64>,
        s_inverse: &Mat<f64>,
        image: &mut [f64],
    ) {
        let (side, rank) = (z.nrows(), 2 * own.cover.len());
        let Self { left, right, product: whole } = self;
        if rank == 0 {
            right.fill(0.0);
            for &(place, value) in &own.entries {
                let Place { row, column, .. } = places[place];
                (right[(row, column)], right[(column, row)]) = [places[place].entry(value); 2].into();
            }
            product(left.as_mut(), z.as_ref(), right.as_ref());
            product(whole.as_mut(), left.as_ref(), s_inverse.as_ref());
        } else {
            // With h a row of H and e its unit vector, Z F S⁻¹ sums (Ze)(S⁻¹h)' + (Zh)(S⁻¹e)'.
            for (k, (hub, spokes)) in own.cover.iter().enumerate() {
                for (factor, source, [plain, summed]) in
                    [(&mut *left, z, [2 * k, 2 * k + 1]), (&mut *right, s_inverse, [2 * k + 1, 2 * k])]
                {
                    factor.col_as_slice_mut(plain).copy_from_slice(source.col_as_slice(*hub));
                    let sum = factor.col_as_slice_mut(summed);
                    sum.fill(0.0);
                    spokes
                        .iter()
                        .for_each(|&(column, value)| add_scaled(sum, value, source.col_as_slice(column)));
                }
            }
            if 12 * places.len() < side * side {
                let [u, v] = [&*left, &*right].map(|factor| factor.subcols(0, rank).transpose().to_owned());
                let entry = |i, j| fast_dot(u.col_as_slice(i), v.col_as_slice(j));
                places.iter().zip(image).for_each(|(place, image)| {
                    *image =
                        0.5 * place.weight * (entry(place.row, place.column) + entry(place.column, place.row))
                });
                return;
            }
            product(whole.as_mut(), left.subcols(0, rank), right.subcols(0, rank).transpose());
        }
        for (&Place { row, column, weight }, image) in places.iter().zip(image) {
            *image = 0.5 * weight * (whole[(row, column)] + whole[(column, row)]);
        }
    }
}
