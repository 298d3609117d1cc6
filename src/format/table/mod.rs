//! Delimited tables as people save them: any usual separator, decimal commas, blank rows, a title on top.

mod grid;
mod header;
mod numbers;
mod rows;

pub use header::{TERMINATED, bare, simplified, warn_of_unused};
pub use numbers::is_missing;

use std::cell::Cell;
use std::fmt::Display;

use super::{InputError, Text};
use numbers::{Decimals, spelt_number};
use rows::Rows;

const SEPARATORS: [u8; 5] = *b",;\t| ";
/// How far down the table may begin.
const HEAD_LINES: usize = 100;

/// A table that is read row by row.
pub struct Table<'a> {
    text: &'a Text,
    header: Vec<String>,
    row: Rows<'a>,
    /// Only among numbers can a comment be told from a name.
    has_comments: bool,
    has_gaps: bool,
    decimals: Cell<Decimals>,
}

/// The cells of one line.
fn cells(line: &str, separator: u8) -> Vec<String> {
    let mut row = Rows::new(line, 0, separator);
    row.advance();
    row.iter().map(|cell| unpadded(cell).to_owned()).collect()
}

/// A cell without padding, nor the quotes that padding hid from the reader.
#[inline(always)]
fn unpadded(cell: &str) -> &str {
    let is_tight = |end: Option<&u8>| end.is_some_and(u8::is_ascii_graphic);
    if is_tight(cell.as_bytes().first()) && is_tight(cell.as_bytes().last()) { cell } else { trimmed(cell) }
}

fn trimmed(cell: &str) -> &str {
    let trimmed = cell.trim();
    if trimmed.len() < cell.len() { trimmed.strip_circumfix('"', '"').unwrap_or(trimmed) } else { cell }
}

impl<'a> Table<'a> {
    fn at(text: &'a Text, start: usize, separator: u8) -> Self {
        Self {
            text,
            header: Vec::new(),
            row: Rows::new(text.as_str(), start, separator),
            has_comments: false,
            has_gaps: false,
            decimals: Cell::default(),
        }
    }

    /// Moves to the next row that is not blank, and tells whether there was one.
    pub fn advance(&mut self) -> Result<bool, InputError> {
        let mut is_after_gap = false;
        while self.row.advance() {
            let is_blank = |cell: &str| cell.trim_start().is_empty();
            let is_filled = self.row.bytes(0).first().is_some_and(|first| first.is_ascii_graphic());
            is_after_gap |= self.row.is_after_gap;
            if self.has_comments && grid::is_comment(&self.text.as_str()[self.offset()..]) {
                continue;
            } else if self.row.len() > self.header.len()
                && !self.row.iter().skip(self.header.len()).all(is_blank)
            {
                let (cells, columns) = (self.row.len(), self.header.len());
                return Err(
                    self.error(format!("the row has {cells} cells, but the table has {columns} columns"))
                );
            } else if is_filled || !self.row.iter().all(is_blank) {
                self.has_gaps |= is_after_gap;
                return Ok(true);
            }
            is_after_gap = true;
        }
        let cause =
            "a comma before three digits could mark decimals or thousands; write a point, or no separator";
        self.decimals.get().doubt().map_or(Ok(false), |offset| Err(self.text.error_at(offset, cause)))
    }

    /// Whether a blank row stood between others.
    pub fn has_gaps(&self) -> bool {
        self.has_gaps
    }

    /// Whether a cell of the present row is a name. Between commas, a quoted `1,2` is one.
    pub fn is_name(&self, column: usize) -> bool {
        let cell = self.cell(column);
        !is_missing(cell)
            && (spelt_number(cell).is_none() || self.row.separator == b',' && cell.contains(','))
    }

    /// Where the present row begins in the text.
    pub fn offset(&self) -> usize {
        self.row.start
    }

    /// An error on the present row.
    pub fn error(&self, cause: impl Display) -> InputError {
        self.text.error_at(self.offset(), cause)
    }

    #[cold]
    fn cell_error(&self, column: usize, fault: &str) -> InputError {
        match self.cell(column) {
            "" => self.error(format!("column `{}` is empty", self.header[column])),
            cell => self.error(format!("column `{}`: `{cell}` {fault}", self.header[column])),
        }
    }

    /// A cell of the present row, which is empty if the row is too short.
    #[inline(always)]
    pub fn cell(&self, column: usize) -> &str {
        unpadded(self.row.get(column))
    }

    /// A cell that must not be empty.
    #[inline(always)]
    pub fn word(&self, column: usize) -> Result<&str, InputError> {
        Some(self.cell(column)).filter(|cell| !cell.is_empty()).ok_or_else(|| self.cell_error(column, ""))
    }

    /// A cell that is true or false. An empty one is false, and so is a column that is not there.
    #[inline(always)]
    pub fn flag(&self, column: Option<usize>) -> Result<bool, InputError> {
        let Some(column) = column else { return Ok(false) };
        self.spelt_flag(column)
    }

    fn spelt_flag(&self, column: usize) -> Result<bool, InputError> {
        let is_among = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(self.cell(column)));
        let is_number = |number| spelt_number(self.cell(column)) == Some(number);
        match () {
            () if is_among(&["false", "0", "", "f", "no", "n"]) => Ok(false),
            () if is_among(&["true", "1", "t", "yes", "y"]) || is_number(1.0) => Ok(true),
            () if is_number(0.0) => Ok(false),
            () => Err(self.cell_error(column, "is neither true nor false")),
        }
    }

    /// A cell that is a number: `0.25`, `0,25`, `1/4` or `25%`.
    #[inline(always)]
    pub fn number(&self, column: usize) -> Result<f64, InputError> {
        self.plain_number(column).map_or_else(|| self.any_number(column), Ok)
    }

    /// The usual case of [`number`](Self::number): one that tells nothing new of how the file writes decimals.
    #[inline]
    pub fn plain_number(&self, column: usize) -> Option<f64> {
        let cell = self.row.bytes(column);
        fast_float2::parse(cell).ok().filter(|_| self.decimals.get().point.is_some() || !cell.contains(&b'.'))
    }

    fn any_number(&self, column: usize) -> Result<f64, InputError> {
        let cell = self.cell(column);
        let number = spelt_number(cell).ok_or_else(|| self.cell_error(column, "is not a number"))?;
        let fault = "mixes decimal points and commas in one file; use one kind, and no thousands separator";
        self.decimals.set(
            self.decimals.get().after(cell, self.offset()).ok_or_else(|| self.cell_error(column, fault))?,
        );
        Ok(number)
    }
}
