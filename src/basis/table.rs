//! Bases that look their features up: one for each of finitely many points, or the user's own.

use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use sprs::CsMat;

use super::{Basis, BasisError, FEATURE_LIMIT, Features};

/// A row of features for each of some points. Any other point has none.
#[derive(Clone, Debug)]
pub struct Tabular {
    dimension: usize,
    points: IndexSet<Box<[u64]>, FxBuildHasher>,
    /// Whether the points are 0, 1, 2, …, which need no hashing.
    is_counting: bool,
    /// Without a matrix, each point has a feature of its own.
    matrix: Option<CsMat<f64>>,
}

impl Tabular {
    /// A feature for each distinct point, in ascending order. The points must have one length.
    pub fn new<'a>(points: impl IntoIterator<Item = &'a [f64]>) -> Result<Self, BasisError> {
        let mut table = Self { dimension: 0, points: IndexSet::default(), is_counting: false, matrix: None };
        for point in points {
            if !table.points.is_empty() && point.len() != table.dimension {
                return Err(BasisError::Dimension { found: point.len(), expected: table.dimension });
            } else if table.points.len() > 2 * FEATURE_LIMIT {
                return Err(BasisError::TooLarge("distinct states", 2 * FEATURE_LIMIT));
            } else if table.row(point).is_none() {
                table.points.insert(point.iter().map(|entry| (entry + 0.0).to_bits()).collect());
                table.dimension = point.len();
            }
        }
        let numbers = |bits| bytemuck::cast_slice::<u64, f64>(bits);
        let mut sorted: Vec<&[u64]> = table.points.iter().map(AsRef::as_ref).collect();
        sorted.sort_by(|one, other| {
            numbers(one)
                .iter()
                .zip(numbers(other))
                .map(|(x, y)| x.total_cmp(y))
                .find(|order| order.is_ne())
                .unwrap_or(std::cmp::Ordering::Equal)
        });
        let is_counting =
            sorted.iter().zip(0_u32..).all(|(point, place)| numbers(point) == [f64::from(place)]);
        Ok(Self { is_counting, points: sorted.into_iter().map(Box::from).collect(), ..table })
    }

    /// The same points with your own features, a row for each.
    pub fn with_features(self, features: &Features) -> Result<Self, BasisError> {
        match features.rows() == self.points.len() {
            true => Ok(Self { matrix: Some(features.to_sparse()), ..self }),
            false => Err(BasisError::Rows { found: features.rows(), expected: self.points.len() }),
        }
    }

    /// The same points with a feature each.
    pub(crate) fn indicators(&self) -> Self {
        Self { points: self.points.clone(), matrix: None, ..*self }
    }

    /// The points, in order.
    pub fn points(&self) -> impl ExactSizeIterator<Item = &[f64]> {
        self.points.iter().map(|bits| bytemuck::cast_slice(bits))
    }

    fn row(&self, point: &[f64]) -> Option<usize> {
        if let (true, &[number]) = (self.is_counting, point) {
            return Some(number as usize).filter(|&row| row as f64 == number && row < self.points.len());
        }
        match point.iter().any(|&entry| entry == 0.0 && entry.is_sign_negative()) {
            true => self.row(&point.iter().map(|entry| entry + 0.0).collect::<Vec<_>>()),
            false => self.points.get_index_of(bytemuck::cast_slice::<f64, u64>(point)),
        }
    }
}

impl Basis for Tabular {
    fn dimension(&self) -> usize {
        self.dimension
    }

    fn size(&self) -> usize {
        self.matrix.as_ref().map_or(self.points.len(), CsMat::cols)
    }

    fn support(&self) -> usize {
        self.matrix.as_ref().map_or(1, CsMat::max_outer_nnz)
    }

    fn is_nonnegative(&self) -> bool {
        self.matrix.iter().flat_map(CsMat::data).all(|&feature| feature >= 0.0)
    }

    fn is_partition(&self) -> bool {
        let sums_to_one =
            |row: sprs::CsVecView<'_, f64>| (row.data().iter().sum::<f64>() - 1.0).abs() <= 1e-7;
        self.is_nonnegative() && self.matrix.iter().flat_map(CsMat::outer_iterator).all(sums_to_one)
    }

    fn evaluate(&self, point: &[f64], emit: &mut dyn FnMut(usize, f64)) {
        match (self.row(point), &self.matrix) {
            (Some(row), None) => emit(row, 1.0),
            (Some(row), Some(matrix)) => matrix
                .outer_view(row)
                .iter()
                .for_each(|row| row.iter().for_each(|(k, &feature)| emit(k, feature))),
            (None, _) => {}
        }
    }
}

/// The basis of points that are their own features, and have this many.
#[derive(Clone, Copy, Debug)]
pub struct Identity(pub usize);

impl Basis for Identity {
    fn dimension(&self) -> usize {
        self.0
    }

    fn size(&self) -> usize {
        self.0
    }

    fn evaluate(&self, point: &[f64], emit: &mut dyn FnMut(usize, f64)) {
        point
            .iter()
            .enumerate()
            .filter(|&(_, &feature)| feature != 0.0)
            .for_each(|(k, &feature)| emit(k, feature));
    }
}

/// The positive parts of another basis's features, and then the negative ones.
pub struct Parts(pub Arc<dyn Basis>);

impl Basis for Parts {
    fn dimension(&self) -> usize {
        self.0.dimension()
    }

    fn size(&self) -> usize {
        2 * self.0.size()
    }

    fn support(&self) -> usize {
        self.0.support()
    }

    fn is_nonnegative(&self) -> bool {
        true
    }

    fn evaluate(&self, point: &[f64], emit: &mut dyn FnMut(usize, f64)) {
        self.0.evaluate(point, &mut |k, feature| {
            emit(if feature < 0.0 { self.0.size() + k } else { k }, feature.abs())
        });
    }
}
