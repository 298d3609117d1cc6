//! Delimited tables as people save them: any usual separator, decimal commas, blank rows, a title on top.

use std::cell::Cell;
use std::cmp::Reverse;
use std::fmt::Display;
use std::ops::Range;

use super::rows::Rows;
use super::{InputError, Text};

const SEPARATORS: [u8; 5] = *b",;\t| ";
/// How far down the header may stand.
const HEADER_LINES: usize = 100;

/// A table that is read row by row.
pub struct Table<'a> {
    text: &'a Text,
    header: Vec<String>,
    row: Rows<'a>,
    has_gaps: bool,
    decimals: Cell<Decimals>,
}

/// Where each way of writing decimals was first seen, as the offset of its row.
#[derive(Clone, Copy, Default)]
struct Decimals {
    point: Option<usize>,
    comma: Option<usize>,
    /// A number such as 1,234, whose comma might also separate thousands.
    doubtful_comma: Option<usize>,
}

/// The cells of one line.
fn cells(line: &str, separator: u8) -> Vec<String> {
    let mut row = Rows::new(line, 0, separator);
    row.advance();
    row.iter().map(|cell| unpadded(cell).to_owned()).collect()
}

/// A cell without padding, nor the quotes that padding hid from the reader.
#[inline]
fn unpadded(cell: &str) -> &str {
    if let [first, .., last] | [first @ last] = cell.as_bytes()
        && first.is_ascii_graphic()
        && last.is_ascii_graphic()
    {
        return cell;
    }
    let trimmed = cell.trim();
    let unquoted = || trimmed.strip_prefix('"')?.strip_suffix('"');
    if trimmed.len() < cell.len() { unquoted().unwrap_or(trimmed) } else { cell }
}

/// A column's name with only its letters and digits, in lower case: `Next state` is `nextstate`.
pub fn simplified(name: &str) -> String {
    name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

impl<'a> Table<'a> {
    /// Opens the table at the line, and with the separator, that has most cells for which `is_known` holds.
    pub fn with_header(text: &'a Text, is_known: impl Fn(&str) -> bool) -> Result<Self, InputError> {
        let candidates = text
            .lines()
            .take(HEADER_LINES)
            .flat_map(|(start, line)| SEPARATORS.map(|separator| (start, line, separator)));
        let known_cells = |&(_, line, separator): &(usize, &str, u8)| {
            Reverse(cells(line, separator).iter().filter(|cell| is_known(&simplified(cell))).count())
        };
        let (start, _, separator) =
            candidates.min_by_key(known_cells).ok_or_else(|| text.error("the file is empty"))?;
        let mut table = Self::at(text, start, separator);
        table.row.advance();
        table.header = table.row.iter().map(|name| unpadded(name).to_owned()).collect();
        Ok(table)
    }

    /// Opens a table of numbers at its first row that has one, and gives the columns that hold them.
    pub fn of_numbers(text: &'a Text) -> Result<(Self, Range<usize>), InputError> {
        // A damaged or missing number must not make its row pass for a header.
        let is_number = |cell: &String| {
            let is_missing = ["na", "n/a", "null", "none"].contains(&cell.to_lowercase().as_str())
                || cell.starts_with('#') && cell.ends_with(['!', 'A', '?']);
            let is_damaged =
                cell.trim_start_matches(['-', '+', '.']).starts_with(|first: char| first.is_ascii_digit())
                    && !cell.contains(SEPARATORS.map(char::from));
            spelt_number(cell).is_some() || is_missing || is_damaged
        };
        let mut above = None;
        for (start, line) in text.lines().take(HEADER_LINES) {
            let split = |separator| (separator, cells(line, separator));
            // The right separator leaves a number in every cell but perhaps the first.
            let fit = |(_, cells): &(u8, Vec<String>)| {
                let numbers = cells.iter().filter(|cell| is_number(cell)).count();
                let words = cells.iter().filter(|cell| !cell.is_empty()).count() - numbers;
                (numbers == 0, words, Reverse(numbers))
            };
            let (separator, first) = SEPARATORS.into_iter().map(split).min_by_key(fit).unwrap_or_default();
            let is_labelled =
                above.is_some_and(|above| cells(above, separator).first().is_some_and(String::is_empty));
            let counts_columns =
                first.iter().skip(1).zip(0..).all(|(cell, column): (_, usize)| *cell == column.to_string());
            let is_corner = first.first().is_some_and(String::is_empty) && above.is_none() && counts_columns;
            let is_data = first.iter().skip(usize::from(is_labelled)).take(1).any(is_number);
            if is_corner
                || !is_data && 2 * first.iter().filter(|cell| is_number(cell)).count() < first.len().max(1)
            {
                above = Some(line).filter(|_| first.iter().any(|cell| !cell.is_empty())).or(above);
                continue;
            }
            let width = first.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
            let header = (1..=width).map(|column| column.to_string()).collect();
            return Ok((
                Self { header, ..Self::at(text, start, separator) },
                usize::from(is_labelled)..width,
            ));
        }
        Err(text.error("there are no numbers"))
    }

    fn at(text: &'a Text, start: usize, separator: u8) -> Self {
        Self {
            text,
            header: Vec::new(),
            row: Rows::new(text.as_str(), start, separator),
            has_gaps: false,
            decimals: Cell::default(),
        }
    }

    /// The names of the columns, as written.
    pub fn header(&self) -> &[String] {
        &self.header
    }

    /// The column whose [`simplified`] name is one of these, if there is one. Two are an error.
    pub fn column(&self, names: &[&str]) -> Result<Option<usize>, InputError> {
        let mut found = (0..self.header.len())
            .filter(|&column| names.contains(&simplified(&self.header[column]).as_str()));
        match (found.next(), found.next()) {
            (Some(first), Some(second)) => Err(self.error(format!(
                "columns `{}` and `{}` mean the same; keep one",
                self.header[first], self.header[second]
            ))),
            (column, _) => Ok(column),
        }
    }

    /// Moves to the next row that is not blank, and tells whether there was one.
    pub fn advance(&mut self) -> Result<bool, InputError> {
        let mut is_after_gap = false;
        while self.row.advance() {
            let is_blank = |cell: &str| {
                !cell.starts_with(|first: char| first.is_ascii_graphic()) && cell.trim_start().is_empty()
            };
            if self.row.len() > self.header.len() && !self.row.iter().skip(self.header.len()).all(is_blank) {
                let (cells, columns) = (self.row.len(), self.header.len());
                return Err(
                    self.error(format!("the row has {cells} cells, but the table has {columns} columns"))
                );
            }
            if !self.row.iter().all(is_blank) {
                self.has_gaps |= is_after_gap;
                return Ok(true);
            }
            is_after_gap = true;
        }
        match self.decimals.get() {
            Decimals { doubtful_comma: Some(offset), comma: None, .. } => {
                Err(self.text.error_at(offset, "a comma before three digits could mark decimals or thousands; write a point, or no separator"))
            }
            _ => Ok(false),
        }
    }

    /// Whether a row of empty cells stood between others.
    pub fn has_gaps(&self) -> bool {
        self.has_gaps
    }

    /// Where the present row begins in the text.
    pub fn offset(&self) -> usize {
        self.row.start
    }

    /// An error on the present row.
    pub fn error(&self, cause: impl Display) -> InputError {
        self.text.error_at(self.offset(), cause)
    }

    fn cell_error(&self, column: usize, fault: &str) -> InputError {
        match self.cell(column) {
            "" => self.error(format!("column `{}` is empty", self.header[column])),
            cell => self.error(format!("column `{}`: `{cell}` {fault}", self.header[column])),
        }
    }

    /// A cell of the present row, which is empty if the row is too short.
    #[inline]
    pub fn cell(&self, column: usize) -> &str {
        unpadded(self.row.get(column))
    }

    /// A cell that must not be empty.
    #[inline]
    pub fn word(&self, column: usize) -> Result<&str, InputError> {
        Some(self.cell(column)).filter(|cell| !cell.is_empty()).ok_or_else(|| self.cell_error(column, ""))
    }

    /// A cell that is true or false. An empty one is false.
    pub fn flag(&self, column: usize) -> Result<bool, InputError> {
        let is_among = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(self.cell(column)));
        match (
            is_among(&["false", "0", "", "0.0", "0,0", "f", "no", "n"]),
            is_among(&["true", "1", "1.0", "1,0", "t", "yes", "y"]),
        ) {
            (false, false) => Err(self.cell_error(column, "is neither true nor false")),
            (_, is_true) => Ok(is_true),
        }
    }

    /// A cell that is a number: `0.25`, `0,25`, `1/4` or `25%`.
    #[inline]
    pub fn number(&self, column: usize) -> Result<f64, InputError> {
        // Once the file is known to have decimal points, a plain number tells nothing new.
        let plain = self.decimals.get().point.and_then(|_| fast_float2::parse(self.row.get(column)).ok());
        plain.map_or_else(|| self.any_number(column), Ok)
    }

    fn any_number(&self, column: usize) -> Result<f64, InputError> {
        let cell = self.cell(column);
        let mut seen = self.decimals.get();
        let number = cell
            .parse()
            .ok()
            .or_else(|| spelt_number(cell))
            .ok_or_else(|| self.cell_error(column, "is not a number"))?;
        if cell.contains('.') {
            seen.point = seen.point.or(Some(self.offset()));
        } else if let Some((whole, decimals)) = cell.trim_start_matches(['-', '−', '+']).split_once(',') {
            let is_doubtful = decimals.len() == 3 && (1..=3).contains(&whole.len()) && whole != "0";
            (if is_doubtful { &mut seen.doubtful_comma } else { &mut seen.comma })
                .get_or_insert(self.offset());
        }
        match seen.point.and(seen.comma.or(seen.doubtful_comma)) {
            Some(_) => Err(self.cell_error(
                column,
                "mixes decimal points and commas in one file; use one kind, and no thousands separator",
            )),
            None => {
                self.decimals.set(seen);
                Ok(number)
            }
        }
    }
}

fn spelt_number(cell: &str) -> Option<f64> {
    let plain = |text: &str| text.trim().replacen(',', ".", 1).replacen('−', "-", 1).parse::<f64>().ok();
    match (cell.strip_suffix('%'), cell.split_once('/')) {
        (Some(percent), _) => Some(plain(percent)? / 100.0),
        (_, Some((top, bottom))) => Some(plain(top)? / plain(bottom)?),
        _ => plain(cell),
    }
}
