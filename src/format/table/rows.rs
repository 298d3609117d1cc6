//! Splitting delimited text into cells. A row without quotes is split in place, 64 bytes at a time.

use std::ops::Range;

use csv_core::{ReadFieldResult, Reader, ReaderBuilder};
use wide::u8x64;

pub(super) struct Rows<'a> {
    text: &'a str,
    pub separator: u8,
    /// Where the present row begins, and where the next may.
    pub start: usize,
    next: usize,
    /// Whether an empty line stood above it.
    pub is_after_gap: bool,
    /// The cells, within the text or, if the row has quotes, within `unquoted`.
    cells: Vec<Range<usize>>,
    unquoted: Option<String>,
    /// It is made for the first row that has quotes.
    reader: Option<Box<Reader>>,
}

impl<'a> Rows<'a> {
    pub fn new(text: &'a str, start: usize, separator: u8) -> Self {
        Self {
            text,
            separator,
            start,
            next: start,
            is_after_gap: false,
            cells: Vec::new(),
            unquoted: None,
            reader: None,
        }
    }

    /// The rows after the present one.
    pub fn following(&self) -> Self {
        Self::new(self.text, self.next, self.separator)
    }

    /// Moves to the next line that is not empty, and tells whether there was one.
    #[inline]
    pub fn advance(&mut self) -> bool {
        let bytes = self.text.as_bytes();
        self.start =
            self.next + bytes[self.next..].iter().take_while(|&&byte| byte == b'\n' || byte == b'\r').count();
        let breaks = &bytes[self.next..self.start];
        self.is_after_gap = breaks.len() > 1 && breaks.iter().filter(|&&byte| byte == b'\n').count() > 1;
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

    /// Like [`get`](Self::get), but it need not check where letters begin.
    #[inline(always)]
    pub fn bytes(&self, column: usize) -> &[u8] {
        let source = self.unquoted.as_deref().unwrap_or(self.text).as_bytes();
        self.cells.get(column).map_or(&[], |cell| &source[cell.clone()])
    }

    #[inline(always)]
    pub fn get(&self, column: usize) -> &str {
        let Some(cell) = self.cells.get(column) else { return "" };
        self.unquoted.as_deref().unwrap_or(self.text).get(cell.clone()).unwrap_or("")
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).map(|column| self.get(column))
    }

    /// Fails at a quote.
    #[inline(always)]
    fn split_plain(&mut self) -> bool {
        let (bytes, mut cell) = (self.text.as_bytes(), self.start);
        for at in (self.start..).step_by(64) {
            let block =
                u8x64::from_array(bytes[at..].first_chunk().copied().unwrap_or_else(|| padded(&bytes[at..])));
            let equal = |byte| block.simd_eq(u8x64::splat(byte));
            let ends = (equal(b'\n') | equal(b'\r') | equal(b'"')).to_bitmask();
            let mut separators = equal(self.separator).to_bitmask() & (ends.wrapping_sub(1) & !ends);
            while separators != 0 {
                let place = at + separators.trailing_zeros() as usize;
                self.cells.push(cell..place);
                (cell, separators) = (place + 1, separators & (separators - 1));
            }
            if ends != 0 {
                self.next = at + ends.trailing_zeros() as usize;
                break;
            }
        }
        self.cells.push(cell..self.next);
        bytes.get(self.next) != Some(&b'"')
    }

    #[inline(never)]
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

/// The end of the text, as a whole block.
#[cold]
fn padded(rest: &[u8]) -> [u8; 64] {
    std::array::from_fn(|place| *rest.get(place).unwrap_or(&b'\n'))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    proptest! {
        #![proptest_config(Config { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn the_cells_are_those_of_the_csv_crate(text in "([a1é¬ -]{0,29}[,,,\n\r\"]){0,12}a?") {
            let (mut rows, mut ours) = (super::Rows::new(&text, 0, b','), Vec::new());
            while rows.advance() {
                ours.push(rows.iter().collect::<csv::StringRecord>());
            }
            let mut reader = csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(text.as_bytes());
            prop_assert_eq!(ours, reader.records().map(Result::unwrap).collect::<Vec<_>>());
        }
    }
}
