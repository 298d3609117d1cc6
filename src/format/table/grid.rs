//! Finding the numbers of a matrix among its titles, comments, headers and row labels.

use std::cmp::Reverse;
use std::ops::Range;

use super::numbers::{is_missing, spelt_number};
use super::{HEAD_LINES, SEPARATORS, Table, cells};
use crate::format::{InputError, Text};

/// Only this many of the first lines, and bytes of each, decide the separator.
const SAMPLE: (usize, usize) = (5, 1000);

/// One of the first lines.
struct Line<'a> {
    text: &'a str,
    cells: Vec<String>,
}

/// A number, or a damaged or missing one, which must not make its row pass for a title.
fn is_numeric(cell: &str) -> bool {
    let is_damaged = cell
        .trim_start_matches(|sign| "+-.($€£".contains(sign))
        .starts_with(|first: char| first.is_ascii_digit())
        && !cell.contains(SEPARATORS.map(char::from));
    let is_fault = cell == "-" || cell.len() > 1 && cell.starts_with('#') && cell.ends_with(['!', '?', '#']);
    !cell.is_empty() && (spelt_number(cell).is_some() || is_missing(cell) || is_damaged || is_fault)
}

fn is_whole(cell: &str) -> bool {
    cell.parse::<i64>().is_ok()
}

/// As NumPy, Octave and MATLAB write one.
pub(super) fn is_comment(line: &str) -> bool {
    matches!(line.as_bytes(), [b'#' | b'%'] | [b'#' | b'%', b' ' | b'\r' | b'\n', ..])
}

fn counts<'a>(cells: impl Iterator<Item = &'a String> + Clone) -> bool {
    [0_usize, 1]
        .into_iter()
        .any(|from| cells.clone().zip(from..).all(|(cell, place)| *cell == place.to_string()))
}

impl Line<'_> {
    fn count(&self, test: impl Fn(&str) -> bool) -> usize {
        self.cells.iter().filter(|cell| test(cell)).count()
    }

    fn leading_blanks(&self) -> usize {
        self.cells.iter().take_while(|cell| cell.is_empty()).count()
    }

    fn width(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    fn is_data(&self) -> bool {
        let numbers = self.count(is_numeric);
        numbers > 0 && (is_numeric(&self.cells[0]) || 2 * numbers >= self.count(|cell| !cell.is_empty()))
    }

    /// Whether its cells from this one on are 0, 1, 2, … or 1, 2, 3, …
    fn counts_from(&self, first: usize) -> bool {
        first < self.width() && counts(self.cells[first..self.width()].iter())
    }
}

/// The one that leaves a number in most cells of the last of these lines, which are past any title.
fn separator(lines: &[&str]) -> u8 {
    let fit = |&separator: &u8| {
        let samples =
            lines.iter().rev().take(SAMPLE.0).map(|line| &line[..line.floor_char_boundary(SAMPLE.1)]);
        let cells: Vec<String> = samples.flat_map(|line| cells(line, separator)).collect();
        let numbers = cells.iter().filter(|cell| is_numeric(cell)).count();
        let words = cells
            .iter()
            .filter(|cell| !is_numeric(cell) && cell.contains(|digit: char| digit.is_ascii_digit()));
        (numbers == 0, words.filter(|word| !word.contains(char::is_alphabetic)).count(), Reverse(numbers))
    };
    let declared = lines
        .first()
        .and_then(|line| line.trim_matches('"').strip_prefix("sep=")?.bytes().next())
        .filter(u8::is_ascii);
    // One column with decimal commas looks like two of whole numbers, but for the name that R gives it.
    let is_column = lines.first().is_some_and(|line| ["\"x\"", "\"V1\""].contains(line))
        && lines.last().is_some_and(|line| spelt_number(line).is_some());
    declared.or(is_column.then_some(b';')).or(SEPARATORS.into_iter().min_by_key(fit)).unwrap_or(b',')
}

/// Whether the first column is 0, 1, 2, … or 1, 2, 3, …
fn has_index(rows: &[Line<'_>]) -> bool {
    rows.len() > 1 && counts(rows.iter().map(|row| &row.cells[0]))
}

/// How many of the first columns hold no part of the matrix.
fn label_columns(header: Option<&Line<'_>>, rows: &[Line<'_>]) -> usize {
    let (first, width) = (&rows[0], rows[0].width());
    let is_wordy =
        |&column: &usize| rows.iter().all(|row| row.cells.get(column).is_none_or(|cell| !is_numeric(cell)));
    let labels = match header {
        Some(header) if header.width() == width => {
            header.leading_blanks().max((0..width).take_while(is_wordy).count())
        }
        // R gives the labels' column no cell at all, and quotes nothing else in a row. Nor does pandas name it between spaces.
        Some(header) if header.width() + 1 == width => {
            let is_from_r = header.text.starts_with('"')
                && first.text.starts_with('"')
                && first.text.matches('"').count() == 2;
            usize::from(is_from_r || header.text.starts_with(' ') && first.cells[0] == "0" && has_index(rows))
        }
        _ => 0,
    };
    labels.max(rows.iter().map(Line::leading_blanks).min().unwrap_or(0))
}

/// What else the file may have meant.
fn doubt(header: Option<&Line<'_>>, rows: &[Line<'_>], labels: usize) -> Option<&'static str> {
    let (first, width) = (&rows[0], rows[0].width());
    let has_decimals = |row: &Line<'_>| row.count(is_whole) == 0;
    let is_unnamed_header = first.cells[0] == "0"
        && first.counts_from(0)
        && (width > 2 && rows.len() > 1 || rows.len() > 3 && rows[1..].iter().all(has_decimals));
    let is_padded = |row: &Line<'_>| matches!(&row.cells[..], [whole, rest] if is_whole(whole) && is_whole(rest) && rest.len() > 1 && rest.starts_with('0'));
    match header {
        _ if rows.iter().any(|row| is_padded(row) && row.text.contains(',')) => {
            Some("the commas were read as separators; if they mark decimals, begin with the line `sep=;`")
        }
        None if is_unnamed_header => {
            Some("the first row is 0, 1, 2, … and was read as data; remove it if it is a header")
        }
        Some(header) if labels == 0 && width > 1 && header.width() == width && has_index(rows) => {
            Some("the first column counts the rows and was read as data; remove it if it is an index")
        }
        Some(_)
            if labels > 0
                && rows
                    .iter()
                    .any(|row| spelt_number(&row.cells[0]).is_some_and(|label| label.fract() != 0.0)) =>
        {
            Some("the first column has no name and was skipped as labels; name it if it is data")
        }
        _ => None,
    }
}

impl<'a> Table<'a> {
    /// Opens a table of numbers at its first row of them. It gives the columns that hold them, and any doubt about that.
    pub fn of_numbers(text: &'a Text) -> Result<(Self, Range<usize>, Option<&'static str>), InputError> {
        let head: Vec<&str> = text
            .lines()
            .map(|(_, line)| line)
            .filter(|line| !is_comment(line))
            .take(HEAD_LINES + SAMPLE.0)
            .collect();
        let separator = separator(&head);
        let mut lines = head.into_iter().map(|text| Line { text, cells: cells(text, separator) }).peekable();
        let (mut header, mut is_after_gap, mut rows) = (None::<Line<'_>>, false, Vec::new());
        while let Some(line) = lines.next_if(|_| rows.len() < SAMPLE.0) {
            // pandas numbers the columns that have no names.
            let blanks = line.leading_blanks();
            let is_indented = if separator == b' ' {
                line.text.starts_with(' ') && line.counts_from(0)
            } else {
                blanks > 0 && line.counts_from(blanks)
            };
            let is_numbering = is_indented
                && lines.peek().is_some_and(|next| {
                    next.leading_blanks() == 0
                        && next.width() == line.width() + usize::from(separator == b' ')
                });
            match (line.width(), rows.is_empty()) {
                (0, _) => is_after_gap |= rows.is_empty() && (header.is_none() || line.cells.len() == 1),
                (_, true) if is_numbering || !line.is_data() => (header, is_after_gap) = (Some(line), false),
                _ => rows.push(line),
            }
        }
        let first = rows.first().ok_or_else(|| text.error("there are no numbers"))?;
        let labels = label_columns(header.as_ref(), &rows);
        let table = Self {
            header: (1..=first.width()).map(|column| column.to_string()).collect(),
            has_comments: true,
            has_gaps: is_after_gap && first.leading_blanks() == 0,
            ..Self::at(text, text.offset_of(first.text), separator)
        };
        Ok((table, labels..first.width(), doubt(header.as_ref(), &rows, labels)))
    }
}
