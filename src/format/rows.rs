//! Splitting delimited text into cells. A row without quotes is split in place, eight bytes at a time.

use std::ops::Range;

use csv_core::{ReadFieldResult, Reader, ReaderBuilder};

const ONES: u64 = u64::MAX / 255;

/// The top bit of each byte of the word that equals this one.
#[inline(always)]
fn equal(word: u64, byte: u8) -> u64 {
    let (difference, low) = (word ^ (ONES * u64::from(byte)), ONES * 0x7f);
    !(((difference & low) + low) | difference | low)
}

pub(super) struct Rows<'a> {
    text: &'a str,
    separator: u8,
    /// Where the present row begins, and where the next may.
    pub start: usize,
    next: usize,
    /// The cells, within the text or, if the row has quotes, within `unquoted`.
    cells: Vec<Range<usize>>,
    unquoted: Option<String>,
    /// It is made for the first row that has quotes.
    reader: Option<Box<Reader>>,
}

impl<'a> Rows<'a> {
    pub fn new(text: &'a str, start: usize, separator: u8) -> Self {
        Self { text, separator, start, next: start, cells: Vec::new(), unquoted: None, reader: None }
    }

    /// Moves to the next line that is not empty, and tells whether there was one.
    #[inline]
    pub fn advance(&mut self) -> bool {
        let bytes = self.text.as_bytes();
        self.start =
            self.next + bytes[self.next..].iter().take_while(|&&byte| byte == b'\n' || byte == b'\r').count();
        self.cells.clear();
        if self.start == bytes.len() {
            return false;
        }
        match self.split_plain() {
            true => self.unquoted = None,
            false => self.split_quoted(),
        }
        // Columns that are aligned with spaces have any number between them.
        if self.separator == b' ' {
            self.cells.retain(|cell| !cell.is_empty());
        }
        true
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.cells.len()
    }

    #[inline]
    pub fn get(&self, column: usize) -> &str {
        self.cells
            .get(column)
            .and_then(|cell| self.unquoted.as_deref().unwrap_or(self.text).get(cell.clone()))
            .unwrap_or("")
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).map(|column| self.get(column))
    }

    /// Fails at a quote.
    #[inline(always)]
    fn split_plain(&mut self) -> bool {
        let (bytes, mut cell) = (self.text.as_bytes(), self.start);
        for at in (self.start..).step_by(8) {
            let word = u64::from_le_bytes(
                bytes[at..]
                    .first_chunk()
                    .copied()
                    .unwrap_or_else(|| std::array::from_fn(|k| *bytes.get(at + k).unwrap_or(&b'\n'))),
            );
            let ends = equal(word, b'\n') | equal(word, b'\r') | equal(word, b'"');
            let mut separators = equal(word, self.separator) & (ends.wrapping_sub(1) & !ends);
            while separators != 0 {
                let place = at + separators.trailing_zeros() as usize / 8;
                self.cells.push(cell..place);
                (cell, separators) = (place + 1, separators & (separators - 1));
            }
            if ends != 0 {
                self.next = at + ends.trailing_zeros() as usize / 8;
                break;
            }
        }
        self.cells.push(cell..self.next);
        bytes.get(self.next) != Some(&b'"')
    }

    fn split_quoted(&mut self) {
        let reader = self
            .reader
            .get_or_insert_with(|| Box::new(ReaderBuilder::new().delimiter(self.separator).build()));
        let (mut unquoted, mut piece, mut cell) =
            (self.unquoted.take().unwrap_or_default().into_bytes(), [0; 256], 0);
        unquoted.clear();
        reader.reset();
        self.cells.clear();
        self.next = self.start;
        loop {
            let (result, read, written) = reader.read_field(&self.text.as_bytes()[self.next..], &mut piece);
            self.next += read;
            unquoted.extend(&piece[..written]);
            if let ReadFieldResult::Field { .. } = result {
                self.cells.push(std::mem::replace(&mut cell, unquoted.len())..unquoted.len());
            }
            if matches!(result, ReadFieldResult::Field { record_end: true } | ReadFieldResult::End) {
                break;
            }
        }
        self.unquoted = Some(String::from_utf8(unquoted).unwrap_or_default());
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    proptest! {
        #![proptest_config(Config { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn the_cells_are_those_of_the_csv_crate(text in "([a1é¬ -]{0,9}[,,,\n\r\"]){0,12}a?") {
            let (mut rows, mut ours) = (super::Rows::new(&text, 0, b','), Vec::new());
            while rows.advance() {
                ours.push(rows.iter().collect::<csv::StringRecord>());
            }
            let mut reader = csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(text.as_bytes());
            prop_assert_eq!(ours, reader.records().map(Result::unwrap).collect::<Vec<_>>());
        }
    }
}
