//! A problem file in TOML or JSON, and errors that point at its keys.

use std::fmt::Display;
use std::ops::Range;
use std::path::Path;

use indexmap::IndexMap;
use serde::de::{DeserializeOwned, IgnoredAny};
use toml::de::DeTable;

use crate::format::{InputError, Text, extension, nearest};

/// The most characters of an expression that a message quotes.
const SNIPPET: usize = 60;

pub(crate) struct Document {
    text: Text,
    is_json: bool,
}

impl Document {
    pub fn read(path: &Path) -> Result<Self, InputError> {
        Text::read(path).map(Self::new)
    }

    pub fn new(text: Text) -> Self {
        Self { is_json: extension(text.path()) == "json", text }
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, InputError> {
        let text = &self.text;
        if self.is_json {
            let refuse = |error: &serde_json::Error, place: String| {
                let message = error.to_string();
                let cause = reworded(message.split(" at line ").next().unwrap_or(&message));
                text.error(if place.len() > 1 { format!("`{place}`: {cause}") } else { cause })
                    .on_line(error.line())
            };
            let mut source = serde_json::Deserializer::from_str(text.as_str());
            let parsed = serde_path_to_error::deserialize(&mut source)
                .map_err(|error| refuse(error.inner(), error.path().to_string()))?;
            return source.end().map(|()| parsed).map_err(|error| refuse(&error, String::new()));
        }
        toml::from_str(text.as_str()).map_err(|error| match error.span() {
            Some(span) => text.error_in(span, reworded(error.message())),
            None => text.error(reworded(error.message())),
        })
    }

    /// Whether the file parses, and has none of these tables.
    pub fn lacks_all(&self, tables: &[&str]) -> bool {
        let top = self.parse::<IndexMap<String, IgnoredAny>>();
        let is_other_json = self.is_json && serde_json::from_str::<IgnoredAny>(self.text.as_str()).is_ok();
        top.map_or(is_other_json, |top| !tables.iter().any(|&table| top.contains_key(table)))
    }

    /// An error about a stretch of the string under these nested keys.
    pub fn error_within(
        &self,
        keys: &[&str],
        string: &str,
        part: Range<usize>,
        cause: impl Display,
    ) -> InputError {
        let mut shown: String =
            string.get(part.clone()).unwrap_or_default().trim().chars().take(SNIPPET).collect();
        shown = if shown.is_empty() { String::new() } else { format!(" `{shown}`,") };
        let place = string.get(..part.start).map_or(0, |before| before.chars().count()) + 1;
        let cause = format!("at{shown} character {place}: {cause}");
        // With escapes in the string, its bytes are not the file's.
        let start =
            self.span(keys).and_then(|span| Some(span.start + self.text.as_str()[span].find(string)?));
        match start {
            Some(start) => self
                .text
                .error_in(start + part.start..start + part.end, format!("`{}`, {cause}", keys.join("."))),
            None => self.error(keys, cause),
        }
    }

    /// An error about the value under these nested keys, or about the innermost table that is there.
    pub fn error(&self, keys: &[&str], cause: impl Display) -> InputError {
        let cause = format!("`{}`: {cause}", keys.join("."));
        match self.span(keys) {
            Some(span) => self.text.error_in(span, cause),
            None => self.text.error(cause),
        }
    }

    pub fn whole_error(&self, cause: impl Display) -> InputError {
        self.text.error(cause)
    }

    fn span(&self, keys: &[&str]) -> Option<Range<usize>> {
        let root = DeTable::parse(self.text.as_str()).ok().filter(|_| !self.is_json)?;
        // The first key may be a path.
        let mut keys = keys.first()?.split('.').chain(keys[1..].iter().copied());
        let mut value = root.get_ref().get(keys.next()?)?;
        for key in keys {
            let Some(inner) = value.get_ref().get(key) else { break };
            value = inner;
        }
        Some(value.span())
    }
}

/// Serde's message in a user's words, with the nearest key for an unknown one.
fn reworded(message: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    let suggestion = quoted
        .next()
        .filter(|_| message.starts_with("unknown"))
        .and_then(|word| Some((word, nearest(word, quoted)?)));
    let kind = if message.starts_with("unknown field") { "key" } else { "value" };
    match suggestion {
        Some((word, known)) => format!("unknown {kind} `{word}`; did you mean `{known}`?"),
        None => message
            .replacen(" field `", " key `", 1)
            .replacen("unknown variant", "unknown value", 1)
            .replace("expected f64", "expected a number")
            .replace("expected usize", "expected a whole number from 0")
            .replace("expected u64", "expected a whole number from 0"),
    }
}
