//! The keys that the tables of control and of learning share: matrices, plants and weights.

use std::fmt::Display;

use faer::Mat;

use crate::format::InputError;
use crate::lqr::{LqrError, SIZE_LIMIT, Weights};
use crate::problem::Reading;
use crate::problem::datum::Datum;
use crate::problem::document::Document;
use crate::sim::{Plant, PlantError};

/// One table of a document, as it is being read.
pub(crate) struct Keys<'a> {
    pub table: &'a str,
    pub document: &'a Document,
    pub reading: &'a mut Reading,
}

impl Keys<'_> {
    pub fn error(&self, key: &str, cause: impl Display) -> InputError {
        self.document.error(&[self.table, key], cause)
    }

    /// Refuses the first key that is given.
    pub fn forbid(&self, keys: &[(&str, bool)], cause: &str) -> Result<(), InputError> {
        keys.iter().find(|key| key.1).map_or(Ok(()), |key| Err(self.error(key.0, cause)))
    }

    pub fn dense(&mut self, key: &str, datum: &Datum) -> Result<Mat<f64>, InputError> {
        datum.dense(self.reading, &|cause| self.document.error(&[self.table, key], cause))
    }

    /// A matrix of this shape. A number is that multiple of the identity, and a column may stand for a single row.
    pub fn matrix(
        &mut self,
        key: &str,
        datum: &Datum,
        (rows, columns): (usize, usize),
    ) -> Result<Mat<f64>, InputError> {
        let matrix = self.dense(key, datum)?;
        match (datum, matrix.shape()) {
            (_, shape) if shape == (rows, columns) => Ok(matrix),
            (&Datum::Number(number), _) if rows == columns || number == 0.0 => {
                Ok(number * Mat::<f64>::identity(rows, columns))
            }
            (_, (length, 1)) if (1, length) == (rows, columns) => Ok(matrix.transpose().to_owned()),
            (_, (found, across)) => {
                Err(self.error(key, format!("it is {found}×{across}, but must be {rows}×{columns}")))
            }
        }
    }

    /// The key `gain`, for a plant of these sizes. By default it is 0.
    pub fn gain(&mut self, datum: Option<&Datum>, (n, m): (usize, usize)) -> Result<Mat<f64>, InputError> {
        self.matrix("gain", datum.unwrap_or(&Datum::Number(0.0)), (m, n))
    }

    /// Rows of this width, end to end. A number is every entry of one row. A flat list is one row, or if it
    /// `may_be_column`, the rows of a single entry.
    pub fn rows(
        &mut self,
        key: &str,
        datum: &Datum,
        width: usize,
        may_be_column: bool,
    ) -> Result<Vec<f64>, InputError> {
        if let Some(number) = datum.number() {
            return Ok(vec![number; width]);
        }
        let matrix = datum.extended(self.reading, &|cause| self.document.error(&[self.table, key], cause))?;
        match matrix.shape() {
            shape
                if shape == (width, 1) && datum.depth() < 2
                    || shape.1 == width && (may_be_column || datum.depth() != 1) =>
            {
                Ok(matrix.row_iter().flat_map(|row| row.iter().copied()).collect())
            }
            (found, 1) if datum.depth() == 1 => {
                Err(self.error(key, format!("it has {found} entries, but needs {width}")))
            }
            (_, found) => Err(self.error(key, format!("its rows have {found} entries, but need {width}"))),
        }
    }

    /// A finite vector of this length. A number stands for every entry.
    pub fn vector(&mut self, key: &str, datum: &Datum, length: usize) -> Result<Vec<f64>, InputError> {
        datum.vector(length, self.reading, &|cause| self.document.error(&[self.table, key], cause))
    }

    pub fn plant(&mut self, a: &Datum, b: &Datum, sample_time: Option<f64>) -> Result<Plant, InputError> {
        let a = self.dense("A", a)?;
        if a.nrows() > SIZE_LIMIT {
            return Err(self.error("A", LqrError::TooLarge("the number of states", SIZE_LIMIT)));
        }
        let b = if matches!(b, Datum::Number(_)) {
            self.matrix("B", b, (a.nrows(), a.nrows()))?
        } else {
            self.dense("B", b)?
        };
        if b.ncols() > SIZE_LIMIT {
            return Err(self.error("B", LqrError::TooLarge("the number of inputs", SIZE_LIMIT)));
        }
        let plant = match sample_time {
            Some(time) => Plant::zero_order_hold(a, b, time),
            None => Plant::new(a, b),
        };
        plant.map_err(|error| match error {
            PlantError::Inputs(..) => self.error("B", error),
            PlantError::SampleTime => self.error("sample_time", error),
            _ => self.error("A", error),
        })
    }

    pub fn weights(&mut self, q: &Datum, r: &Datum, (n, m): (usize, usize)) -> Result<Weights, InputError> {
        Weights::new(self.matrix("Q", q, (n, n))?, self.matrix("R", r, (m, m))?).map_err(
            |error| match error {
                LqrError::Invalid(key, _) => self.error(key, error),
                _ => self.error("Q", error),
            },
        )
    }
}
