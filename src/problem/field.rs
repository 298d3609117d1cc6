//! The values that a report holds, kept compact until they are written.

use std::fmt::Debug;
use std::sync::Arc;

use faer::Mat;
use serde::{Serialize, Serializer};

use crate::mdp::Labels;

/// One of a kind's own results.
#[derive(Clone, Debug)]
pub enum Field {
    /// A number. JSON has infinities as `"inf"` and `"-inf"`, and NaN as `null`.
    Number(f64),
    /// A whole number.
    Count(usize),
    /// A word.
    Text(String),
    /// A flat list of numbers.
    Numbers(Vec<f64>),
    /// A matrix, written as a list of rows.
    Matrix(Mat<f64>),
    /// A list of names.
    Names(Labels),
    /// A list of names given by their places among `names`, with gaps.
    Choices {
        /// The names to choose from.
        names: Labels,
        /// Each entry's choice.
        chosen: Vec<Option<u32>>,
    },
    /// A list of anything.
    List(Vec<Field>),
    /// A list whose items are made as they are written.
    Sequence(Arc<dyn Sequence>),
    /// Values by name.
    Map(Vec<(String, Field)>),
}

/// A list that is too long to keep.
pub trait Sequence: Debug + Send + Sync {
    /// Its items.
    fn items(&self) -> Box<dyn ExactSizeIterator<Item = Field> + '_>;
}

impl Field {
    /// The matrix with these rows, end to end.
    pub fn rows(entries: &[f64], width: usize) -> Self {
        Self::Matrix(faer::MatRef::from_row_major_slice(entries, entries.len() / width, width).to_owned())
    }

    /// Values by these names.
    pub fn map<'a>(fields: impl IntoIterator<Item = (&'a str, Self)>) -> Self {
        Self::Map(fields.into_iter().map(|(name, field)| (name.to_owned(), field)).collect())
    }

    /// A list of these names.
    pub fn names(names: Vec<String>) -> Self {
        Self::Names(Labels::Named(names))
    }
}

impl Serialize for Field {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Number(number) if number.is_infinite() => serializer.collect_str(number),
            // Adding zero turns −0 into 0.
            Self::Number(number) => serializer.serialize_f64(number + 0.0),
            Self::Count(count) => count.serialize(serializer),
            Self::Text(text) => serializer.serialize_str(text),
            Self::Numbers(numbers) => serializer.collect_seq(numbers.iter().copied().map(Self::Number)),
            Self::Matrix(matrix) => serializer
                .collect_seq(matrix.row_iter().map(|row| Self::Numbers(row.iter().copied().collect()))),
            Self::Names(names) => serializer.collect_seq((0..names.count()).map(|index| names.name(index))),
            Self::Choices { names, chosen } => serializer
                .collect_seq(chosen.iter().map(|index| index.map(|index| names.name(index as usize)))),
            Self::List(fields) => serializer.collect_seq(fields),
            Self::Sequence(sequence) => serializer.collect_seq(sequence.items()),
            Self::Map(fields) => serializer.collect_map(fields.iter().map(|(name, field)| (name, field))),
        }
    }
}
