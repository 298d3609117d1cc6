//! The numbers and indices of formats that are words separated by space.

use std::fmt::Display;
use std::str::FromStr;

use super::{InputError, Text};

/// A real number as optimisation formats write it, also with Fortran's `D` exponent. NaN is not one.
pub(super) fn real(word: &str) -> Result<f64, String> {
    let number = word.parse().or_else(|_| word.replace(['D', 'd'], "e").parse::<f64>());
    number.ok().filter(|number| !number.is_nan()).ok_or_else(|| format!("`{word}` is not a number"))
}

/// Likewise, but infinities are refused too.
pub(super) fn finite(word: &str) -> Result<f64, String> {
    Some(real(word)?)
        .filter(|number| number.is_finite())
        .ok_or_else(|| format!("`{word}` is not a finite number"))
}

/// The words of a text, one after another, without its comment lines.
pub(super) struct Words<'a> {
    text: &'a Text,
    words: Box<dyn Iterator<Item = &'a str> + 'a>,
    /// Where the last word began.
    offset: usize,
}

impl<'a> Iterator for Words<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        self.words.next().inspect(|word| self.offset = self.text.offset_of(word))
    }
}

impl<'a> Words<'a> {
    pub fn new(text: &'a Text, comment: char) -> Self {
        let lines = text.lines().filter(move |(_, line)| !line.trim_start().starts_with(comment));
        Self { text, words: Box::new(lines.flat_map(|(_, line)| line.split_ascii_whitespace())), offset: 0 }
    }

    /// An error at the last word.
    pub fn error(&self, cause: impl Display) -> InputError {
        self.text.error_at(self.offset, cause)
    }

    /// The next word, which must be `what`.
    pub fn parse<T>(
        &mut self,
        what: &str,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<T, InputError> {
        let parsed = self.next().map_or_else(|| Err("the file ends here".to_owned()), parse);
        parsed.map_err(|cause| self.error(format!("expected {what}: {cause}")))
    }

    /// A whole number up to `limit`.
    pub fn amount(&mut self, what: &str, limit: usize) -> Result<usize, InputError> {
        let count = self.parse(what, integer)?;
        (count <= limit)
            .then_some(count)
            .ok_or_else(|| self.error(format!("{what}: {count} is above the limit of {limit}")))
    }

    /// One of `count` indices from `first` on, counted from 0.
    pub fn index(&mut self, what: &str, first: usize, count: usize) -> Result<usize, InputError> {
        self.parse("an index", |word| index(word, what, first, count))
    }
}

pub(super) fn integer<T: FromStr>(word: &str) -> Result<T, String> {
    word.parse().map_err(|_| format!("`{word}` is not a whole number in range"))
}

/// Which of `count` indices from `first` on this is, counted from 0.
pub(super) fn index(word: &str, what: &str, first: usize, count: usize) -> Result<usize, String> {
    let place = integer::<usize>(word)?.checked_sub(first).filter(|&place| place < count);
    place.ok_or_else(|| format!("{what} {word} is not among the {count} from {first} on"))
}
