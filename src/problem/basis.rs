//! The `basis` key: features of points, or a matrix of the user's own.

use std::sync::Arc;

use faer::{Mat, MatRef};
use schemars::JsonSchema;
use serde::Deserialize;

use super::datum::{Datum, Several};
use super::{Field, Reading};
use crate::basis::{Basis, Bins, Features, Grid, Hats, Polynomial, Radial};
use crate::format::InputError;

/// The features.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum BasisKey {
    /// One for each state.
    Tabular,
    /// The monomials up to degree 2.
    Quadratic,
    /// The monomials up to a degree.
    Polynomial {
        degree: usize,
        /// The corner that is mapped to −1. By default the least of the states.
        low: Option<Several<f64>>,
        /// The one that is mapped to 1.
        high: Option<Several<f64>>,
    },
    /// Multilinear interpolation between the nodes of a grid.
    Hats(GridKeys),
    /// The cells of a grid.
    Bins(GridKeys),
    /// A Gaussian around each node of a grid.
    Radial(GridKeys),
    /// A matrix with a row for each state.
    Features(Datum),
    /// For `[q_learning]`: two matrices with a row for each transition.
    SampleFeatures { x: Datum, next_x: Datum },
}

/// A regular grid. One number stands for every coordinate.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct GridKeys {
    /// The least corner. By default that of the states.
    low: Option<Several<f64>>,
    /// The greatest corner.
    high: Option<Several<f64>>,
    /// The nodes, or cells, along each coordinate.
    points: Several<usize>,
    /// For `radial`: the standard deviation, in distances between nodes. By default 1.
    width: Option<f64>,
}

impl BasisKey {
    /// The features of `count` points. Their coordinates are asked for only if the basis needs them.
    pub fn features(
        &self,
        count: usize,
        coordinates: impl FnOnce(&mut Reading) -> Result<Mat<f64>, InputError>,
        reading: &mut Reading,
        refuse: &dyn Fn(String) -> InputError,
    ) -> Result<Features, InputError> {
        let features = match self {
            Self::Tabular => Features::tabular(count),
            Self::Features(datum) => datum.features(reading, refuse)?,
            Self::SampleFeatures { .. } => {
                return Err(refuse("it is for [q_learning]; use `features`".to_owned()));
            }
            _ => {
                let points = coordinates(reading)?;
                self.geometric(points.as_ref())
                    .map_err(refuse)?
                    .basis
                    .features(points.as_ref())
                    .map_err(|error| refuse(error.to_string()))?
            }
        };
        match features.rows() == count {
            true => Ok(features),
            false => Err(refuse(format!("there are {} rows, but {count} are needed", features.rows()))),
        }
    }

    pub fn hats(points: usize) -> Self {
        Self::Hats(GridKeys { low: None, high: None, points: Several::One(points), width: None })
    }

    fn corners(&self) -> [Option<&Several<f64>>; 2] {
        match self {
            Self::Hats(GridKeys { low, high, .. })
            | Self::Bins(GridKeys { low, high, .. })
            | Self::Radial(GridKeys { low, high, .. })
            | Self::Polynomial { low, high, .. } => [low.as_ref(), high.as_ref()],
            _ => [None, None],
        }
    }

    /// The coordinates that its least corner lists.
    pub fn dimension(&self) -> usize {
        self.corners()[0].map_or(0, |low| low.all().len())
    }

    /// The basis on a box, which by default is that of the points in these rows.
    pub fn geometric(&self, points: MatRef<'_, f64>) -> Result<Geometric, String> {
        let side = |axis: faer::ColRef<'_, f64>| {
            let (low, high) = (axis.min().unwrap_or(0.0), axis.max().unwrap_or(0.0));
            if low < high { (low, high) } else { (low, low + low.abs() + 1.0) }
        };
        let (own, dimension): ((Vec<f64>, Vec<f64>), _) =
            (points.col_iter().map(side).unzip(), points.ncols());
        let [low, high] = [(self.corners()[0], own.0), (self.corners()[1], own.1)]
            .map(|(given, own)| given.map_or(own, |given| given.spread(dimension)));
        if low.len() != dimension {
            return Err(format!("`low` has {} coordinates, but the states have {dimension}", low.len()));
        }
        let sides = low.iter().copied().zip(high.iter().copied()).collect();
        let (Self::Hats(keys) | Self::Bins(keys) | Self::Radial(keys)) = self else {
            let degree = if let Self::Polynomial { degree, .. } = self { *degree } else { 2 };
            let basis = Arc::new(Polynomial::new(low, high, degree).map_err(|error| error.to_string())?);
            return Ok(Geometric {
                basis,
                name: "polynomial",
                sides,
                nodes: Vec::new(),
                shape: Some(("degree", Field::Count(degree))),
            });
        };
        let (nodes, width) = (keys.points.spread(dimension), keys.width.unwrap_or(1.0));
        let grid = Grid::new(low, high, nodes.clone());
        let (name, basis) = match self {
            Self::Radial(_) => (
                "radial",
                grid.and_then(|grid| Radial::new(grid, width)).map(|basis| Arc::new(basis) as Arc<dyn Basis>),
            ),
            _ if keys.width.is_some() => return Err("only `radial` has a `width`".to_owned()),
            Self::Hats(_) => ("hats", grid.and_then(Hats::new).map(|basis| Arc::new(basis) as _)),
            _ => ("bins", grid.map(|grid| Arc::new(Bins(grid)) as _)),
        };
        Ok(Geometric {
            basis: basis.map_err(|error| error.to_string())?,
            name,
            sides,
            nodes,
            shape: (name == "radial").then_some(("width", Field::Number(width))),
        })
    }
}

/// A basis on a box, with all of its settings.
pub(super) struct Geometric {
    pub basis: Arc<dyn Basis>,
    name: &'static str,
    pub sides: Vec<(f64, f64)>,
    /// The points along each side, if it has a grid.
    nodes: Vec<usize>,
    shape: Option<(&'static str, Field)>,
}

impl Geometric {
    /// Its key, as a result holds it.
    pub fn saved(&self) -> Field {
        let (low, high) = self.sides.iter().copied().unzip();
        let points = (!self.nodes.is_empty())
            .then(|| ("points", Field::List(self.nodes.iter().copied().map(Field::Count).collect())));
        let keys = [("low", Field::Numbers(low)), ("high", Field::Numbers(high))]
            .into_iter()
            .chain(points)
            .chain(self.shape.clone());
        Field::Map(vec![(
            self.name.to_owned(),
            Field::Map(keys.map(|(key, field)| (key.to_owned(), field)).collect()),
        )])
    }

    /// About where a feature of its grid lies.
    pub fn node(&self, feature: usize) -> Option<Vec<f64>> {
        let index =
            |axis: usize| feature / self.nodes[axis + 1..].iter().product::<usize>() % self.nodes[axis];
        let place = |(axis, (low, high)): (usize, &(f64, f64))| {
            low + (high - low) * (index(axis) as f64 + 0.5) / self.nodes[axis] as f64
        };
        (!self.nodes.is_empty()).then(|| self.sides.iter().enumerate().map(place).collect())
    }
}
