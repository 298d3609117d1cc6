//! A matrix as problem files give it: inline, or by the path of a file.

use std::path::PathBuf;

use faer::Mat;
use schemars::JsonSchema;
use serde::Deserialize;

use super::value::Value;
use crate::format::{InputError, matrices};
use crate::problem::Reading;

/// A number, a column (a flat list), a matrix (a list of rows), a list of matrices, or the path of a
/// `.csv`, `.npy`, `.npz` or `.mtx` file.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "data must be a number, a list of numbers, of rows or of matrices, or a path")]
pub(super) enum Datum {
    Number(f64),
    Path(PathBuf),
    List(Vec<Datum>),
}

impl Datum {
    /// `refuse` places a cause in the problem file.
    pub fn load(
        &self,
        reading: &mut Reading,
        refuse: &dyn Fn(String) -> InputError,
    ) -> Result<Value, InputError> {
        let items = match self {
            Self::Number(_) => return self.matrix().map(Value::from).map_err(refuse),
            Self::Path(path) => {
                return Ok(matrices::read(&reading.include(path), &mut reading.warnings)?.into());
            }
            Self::List(items) => items,
        };
        let is_matrix = |item: &Self| matches!(item, Self::Path(_)) || item.depth() > 1;
        match items.iter().any(is_matrix) {
            true => Ok(Value::List(
                items.iter().map(|item| item.load(reading, refuse)).collect::<Result<_, _>>()?,
            )),
            false => self.matrix().map(Value::from).map_err(refuse),
        }
    }

    fn depth(&self) -> usize {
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

    fn matrix(&self) -> Result<Mat<f64>, String> {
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
            matrix[(i, j)] = match rows[i].items()[j] {
                Self::Number(number) if number.is_nan() => return Err(format!("entry ({i}, {j}) is NaN")),
                Self::Number(number) => number,
                _ => return Err(format!("entry ({i}, {j}) is not a number")),
            };
        }
        Ok(matrix)
    }
}
