//! A problem file in TOML or JSON, and errors that point at its keys.

use std::fmt::Display;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use toml::de::DeTable;

use crate::format::{InputError, Text, extension, nearest};

pub(super) struct Document {
    text: Text,
    is_json: bool,
}

impl Document {
    pub fn read(path: &Path) -> Result<Self, InputError> {
        Ok(Self { text: Text::read(path)?, is_json: extension(path) == "json" })
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, InputError> {
        let text = &self.text;
        if self.is_json {
            return serde_json::from_str(text.as_str()).map_err(|error| {
                let message = error.to_string();
                text.error(reworded(message.split(" at line ").next().unwrap_or(&message)))
                    .on_line(error.line())
            });
        }
        toml::from_str(text.as_str()).map_err(|error| match error.span() {
            Some(span) => text.error_in(span, reworded(error.message())),
            None => text.error(reworded(error.message())),
        })
    }

    /// A path that the file gives, which is relative to the file.
    pub fn resolve(&self, path: &Path) -> PathBuf {
        self.text.path().parent().unwrap_or(Path::new("")).join(path)
    }

    /// An error about the value under these nested keys, or about the innermost table that is there.
    pub fn error(&self, keys: &[&str], cause: impl Display) -> InputError {
        let cause = format!("`{}`: {cause}", keys.join("."));
        match self.span(keys) {
            Some(span) => self.text.error_in(span, cause),
            None => self.text.error(cause),
        }
    }

    fn span(&self, keys: &[&str]) -> Option<Range<usize>> {
        let root = DeTable::parse(self.text.as_str()).ok().filter(|_| !self.is_json)?;
        let mut value = root.get_ref().get(*keys.first()?)?;
        for &key in &keys[1..] {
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
            .replace("expected f64", "expected a number"),
    }
}
