//! The `basis` key: features of points, or a matrix of the user's own.

use faer::{Mat, MatRef};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Reading;
use super::datum::{Datum, Several};
use crate::basis::{Basis, BasisError, Bins, Features, Grid, Hats, Polynomial, Radial};
use crate::format::InputError;
use crate::format::matrices::Data;

/// The features.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
pub(super) enum BasisKey {
    /// One for each state.
    Tabular,
    /// The monomials up to degree 2.
    Quadratic,
    /// The monomials up to a degree.
    Polynomial { degree: usize },
    /// Multilinear interpolation between the nodes of a grid.
    Hats(GridKeys),
    /// The cells of a grid.
    Bins(GridKeys),
    /// A Gaussian around each node of a grid.
    Radial(GridKeys),
    /// A matrix with a row for each state.
    Features(Datum),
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
            Self::Features(datum) => match datum.data(reading, refuse)? {
                Data::Dense(phi) if phi.as_ref().is_all_finite() => Features::Dense(phi),
                Data::Sparse(phi) if phi.data().iter().all(|x| x.is_finite()) => {
                    Features::Sparse(phi.into_csr())
                }
                _ => return Err(refuse("the features must be one matrix of finite numbers".to_owned())),
            },
            Self::Hats(keys) | Self::Bins(keys) if keys.width.is_some() => {
                return Err(refuse("only `radial` has a `width`".to_owned()));
            }
            _ => self.at(coordinates(reading)?.as_ref()).map_err(|error| refuse(error.to_string()))?,
        };
        match features.rows() == count {
            true => Ok(features),
            false => Err(refuse(format!("there are {} rows, but {count} are needed", features.rows()))),
        }
    }

    fn at(&self, points: MatRef<'_, f64>) -> Result<Features, BasisError> {
        let side = |axis: faer::ColRef<'_, f64>| {
            let (low, high) = (axis.min().unwrap_or(0.0), axis.max().unwrap_or(0.0));
            if low < high { (low, high) } else { (low, low + low.abs() + 1.0) }
        };
        let (low, high): (Vec<f64>, Vec<f64>) = points.col_iter().map(side).unzip();
        let grid = |keys: &GridKeys| {
            let corner = |given: &Option<Several<f64>>, own: &[f64]| {
                given.as_ref().map_or(own.to_vec(), |given| given.spread(own.len()))
            };
            Grid::new(corner(&keys.low, &low), corner(&keys.high, &high), keys.points.spread(low.len()))
        };
        match self {
            Self::Hats(keys) => Hats::new(grid(keys)?)?.features(points),
            Self::Bins(keys) => Bins(grid(keys)?).features(points),
            Self::Radial(keys) => Radial::new(grid(keys)?, keys.width.unwrap_or(1.0))?.features(points),
            Self::Polynomial { degree } => Polynomial::new(low, high, *degree)?.features(points),
            _ => Polynomial::new(low, high, 2)?.features(points),
        }
    }
}
