//! A matrix from a `.csv`, `.npy`, `.npz` or `.mtx` file.

use std::path::Path;

use faer::Mat;
use sprs::CsMat;

use super::arrays::{Archive, Array};
use super::table::Table;
use super::{InputError, Text, extension, matrix_market};
use crate::linalg::{SharedMatrix, entries};

/// The numbers in a file.
#[derive(Clone, Debug)]
pub enum Data {
    /// A dense matrix. A flat array is a column.
    Dense(SharedMatrix),
    /// A sparse matrix.
    Sparse(CsMat<f64>),
    /// The matrices along the first axis of a three-dimensional array.
    List(Vec<SharedMatrix>),
}

/// Reads a matrix that is not empty and holds no NaN.
pub fn read(path: &Path, warnings: &mut Vec<String>) -> Result<Data, InputError> {
    let data = match extension(path).as_str() {
        _ if crate::format::is_table(path) => from_table(&Text::read(path)?, warnings)?,
        "mtx" => matrix_market::read(&Text::read(path)?)?,
        "npy" => from_array(Array::read(path)?).map_err(|cause| InputError::new(path, cause))?,
        "npz" => {
            let mut archive = Archive::open(path)?;
            match archive.has("format") || archive.has("indptr") {
                true => Data::Sparse(archive.sparse()?.to_other_types()),
                false => from_array(archive.only_array()?).map_err(|cause| archive.error(cause))?,
            }
        }
        _ => return Err(InputError::new(path, "a matrix must be in a .csv, .npy, .npz or .mtx file")),
    };
    let in_dense = |matrix: &SharedMatrix| {
        let matrix = matrix.as_ref();
        let mut places = (0..matrix.nrows()).flat_map(|i| (0..matrix.ncols()).map(move |j| (i, j)));
        places.find(|&place| matrix[place].is_nan())
    };
    let nan = match &data {
        Data::Dense(matrix) => in_dense(matrix),
        Data::List(matrices) => matrices.iter().find_map(in_dense),
        Data::Sparse(matrix) => entries(matrix).find(|entry| entry.2.is_nan()).map(|(i, j, _)| (i, j)),
    };
    nan.map_or(Ok(data), |(i, j)| Err(InputError::new(path, format!("entry ({i}, {j}) is NaN"))))
}

fn from_array(Array { shape, is_by_columns, values }: Array) -> Result<Data, String> {
    let by_rows =
        |width, values| SharedMatrix::from_rows(width, values).map(Data::Dense).ok_or_else(String::new);
    match shape[..] {
        _ if values.is_empty() => Err("the array is empty".to_owned()),
        [] | [_] => by_rows(1, values),
        [rows, _] if is_by_columns => {
            SharedMatrix::from_columns(rows, values).map(Data::Dense).ok_or_else(String::new)
        }
        [_, columns] => by_rows(columns, values),
        [count, rows, columns] => {
            let place = |k, i, j| {
                if is_by_columns { k + count * (i + rows * j) } else { (k * rows + i) * columns + j }
            };
            Ok(Data::List(
                (0..count)
                    .map(|k| Mat::from_fn(rows, columns, |i, j| values[place(k, i, j)]).into())
                    .collect(),
            ))
        }
        _ => Err(format!("the array has {} axes, but at most 3 are read", shape.len())),
    }
}

/// Reads a table of numbers, without its titles, comments, header and row labels.
pub fn from_table(text: &Text, warnings: &mut Vec<String>) -> Result<Data, InputError> {
    let (mut table, columns, doubt) = Table::of_numbers(text)?;
    let mut values = Vec::new();
    while table.advance()? {
        for column in columns.clone() {
            values.push(
                Some(table.number(column)?)
                    .filter(|value| !value.is_nan())
                    .ok_or_else(|| table.error("an entry is NaN"))?,
            );
        }
    }
    let matrix = SharedMatrix::from_rows(columns.len(), values)
        .filter(|matrix| matrix.as_ref().nrows() > 0)
        .ok_or_else(|| text.error("there are no numbers"))?;
    let gaps = "blank rows were skipped; if they stand for missing numbers, later rows have moved up";
    let doubts = doubt.into_iter().chain(table.has_gaps().then_some(gaps));
    warnings.extend(doubts.map(|doubt| format!("{}: {doubt}", text.path().display())));
    Ok(Data::Dense(matrix))
}
