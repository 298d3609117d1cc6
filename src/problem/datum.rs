//! A matrix as problem files give it: inline, or by the path of a file.

use std::fmt;
use std::path::PathBuf;

use faer::{Mat, RowRef};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Reading;
use crate::basis::Features;
use crate::format::matrices::{self, Data};
use crate::format::{InputError, extension};
use crate::linalg::to_dense;

/// The most entries when a sparse matrix is needed as a dense one.
const DENSE_LIMIT: usize = 100_000_000;

/// A number, a column (a flat list), a matrix (a list of rows), a list of matrices, or the path of a
/// `.csv`, `.npy`, `.npz` or `.mtx` file.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "data must be a number, a list of numbers, of rows or of matrices, or a path")]
pub(crate) enum Datum {
    Number(f64),
    Path(PathBuf),
    List(Vec<Datum>),
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a name must be text or a whole number")]
pub(super) enum Name {
    Text(String),
    Number(i64),
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => text.fmt(f),
            Self::Number(number) => number.fmt(f),
        }
    }
}

/// One value, or a list of them.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected one value of the right kind, or a list of them")]
pub(super) enum Several<T> {
    One(T),
    Many(Vec<T>),
}

impl<T: Clone> Several<T> {
    pub fn all(&self) -> &[T] {
        match self {
            Self::One(one) => std::slice::from_ref(one),
            Self::Many(many) => many,
        }
    }

    /// The list, or the one value this many times.
    pub fn spread(&self, count: usize) -> Vec<T> {
        match self {
            Self::One(one) => vec![one.clone(); count],
            Self::Many(many) => many.clone(),
        }
    }
}

impl Datum {
    /// `refuse` places a cause in the problem file.
    pub fn data(
        &self,
        reading: &mut Reading,
        refuse: &dyn Fn(String) -> InputError,
    ) -> Result<Data, InputError> {
        match self {
            Self::Path(path) if self.number().is_none() => {
                matrices::read(&reading.include(path), &mut reading.warnings)
            }
            _ => self.matrix().map(|matrix| Data::Dense(matrix.into())).map_err(refuse),
        }
    }

    /// One matrix of finite numbers.
    pub fn dense(
        &self,
        reading: &mut Reading,
        refuse: &dyn Fn(String) -> InputError,
    ) -> Result<Mat<f64>, InputError> {
        let matrix = self.extended(reading, refuse)?;
        if matrix.is_all_finite() { Ok(matrix) } else { Err(refuse("its entries must be finite".to_owned())) }
    }

    /// One matrix, whose entries may be infinite.
    pub fn extended(
        &self,
        reading: &mut Reading,
        refuse: &dyn Fn(String) -> InputError,
    ) -> Result<Mat<f64>, InputError> {
        Ok(match self.data(reading, refuse)? {
            Data::Dense(matrix) => matrix.as_ref().to_owned(),
            Data::Sparse(sparse) if sparse.rows().saturating_mul(sparse.cols()) <= DENSE_LIMIT => {
                to_dense(&sparse)
            }
            Data::Sparse(_) => {
                return Err(refuse(format!("it has more than the limit of {DENSE_LIMIT} entries")));
            }
            Data::List(list) => {
                return Err(refuse(format!("it is a list of {} matrices, but must be one", list.len())));
            }
        })
    }

    /// One matrix of finite numbers, which stays sparse if it is.
    pub fn features(
        &self,
        reading: &mut Reading,
        refuse: &dyn Fn(String) -> InputError,
    ) -> Result<Features, InputError> {
        match self.data(reading, refuse)? {
            Data::Dense(phi) if phi.as_ref().is_all_finite() => Ok(Features::Dense(phi)),
            Data::Sparse(phi) if phi.data().iter().all(|x| x.is_finite()) => {
                Ok(Features::Sparse(phi.into_csr()))
            }
            _ => Err(refuse("the features must be one matrix of finite numbers".to_owned())),
        }
    }

    /// A column or a row of this length. A number stands for every entry.
    pub fn vector(
        &self,
        length: usize,
        reading: &mut Reading,
        refuse: &dyn Fn(String) -> InputError,
    ) -> Result<Vec<f64>, InputError> {
        let matrix = self.dense(reading, refuse)?;
        match matrix.shape() {
            _ if self.number().is_some() => Ok(vec![matrix[(0, 0)]; length]),
            (found, 1) | (1, found) if found == length => {
                Ok(matrix.col_iter().flat_map(|column| column.iter().copied()).collect())
            }
            (rows, columns) => {
                Err(refuse(format!("it is {rows}×{columns}, but must be a vector of {length} entries")))
            }
        }
    }

    /// The list of matrices in its file, if that is an array with three axes.
    pub fn unstacked(&self, reading: &mut Reading) -> Option<Self> {
        let Self::Path(path) = self else { return None };
        let is_array = ["npy", "npz"].contains(&extension(path).as_str());
        let Data::List(list) =
            is_array.then(|| matrices::read(&reading.path_of(path), &mut Vec::new()))?.ok()?
        else {
            return None;
        };
        reading.include(path);
        let row = |row: RowRef<'_, f64>| Self::List(row.iter().copied().map(Self::Number).collect());
        Some(Self::List(
            list.iter().map(|matrix| Self::List(matrix.as_ref().row_iter().map(row).collect())).collect(),
        ))
    }

    /// The matrices, if it is a list of them.
    pub fn matrices(&self) -> Option<&[Self]> {
        let is_matrix =
            |item: &Self| matches!(item, Self::Path(_)) && item.number().is_none() || item.depth() > 1;
        match self {
            Self::List(items) if items.iter().any(is_matrix) => Some(items),
            _ => None,
        }
    }

    /// JSON spells infinities and NaN as strings.
    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Path(word) => word.to_str()?.parse().ok().filter(|number: &f64| !number.is_finite()),
            Self::List(_) => None,
        }
    }

    pub fn depth(&self) -> usize {
        match self {
            Self::List(items) => 1 + items.first().map_or(0, Self::depth),
            _ => 0,
        }
    }

    fn items(&self) -> &[Self] {
        match self {
            Self::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    pub fn matrix(&self) -> Result<Mat<f64>, String> {
        let rows = self.items();
        let width = rows
            .first()
            .map(|row| row.items().len())
            .filter(|&width| width > 0)
            .ok_or("the list is empty")?;
        if let Some((i, row)) = rows.iter().enumerate().find(|(_, row)| row.items().len() != width) {
            return Err(format!("row {i} has {} entries, but row 0 has {width}", row.items().len()));
        }
        let mut matrix = Mat::zeros(rows.len(), width);
        for (i, j) in (0..rows.len()).flat_map(|i| (0..width).map(move |j| (i, j))) {
            matrix[(i, j)] = match rows[i].items()[j].number() {
                Some(number) if number.is_nan() => return Err(format!("entry ({i}, {j}) is NaN")),
                Some(number) => number,
                _ => return Err(format!("entry ({i}, {j}) is not a number")),
            };
        }
        Ok(matrix)
    }
}
