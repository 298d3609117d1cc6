//! The one error type for faulty files.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};

/// What is wrong with a file, and where.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub struct InputError {
    /// The file.
    pub path: PathBuf,
    /// The line, counted from 1.
    pub line: Option<usize>,
    /// What is wrong.
    pub cause: String,
    /// The place in the file's text, for showing it.
    pub excerpt: Option<Box<Excerpt>>,
}

/// A file's text with a part of it marked.
#[derive(Clone, Debug, PartialEq)]
pub struct Excerpt {
    /// The whole text.
    pub text: String,
    /// The marked bytes.
    pub span: Range<usize>,
}

impl InputError {
    /// An error about a file as a whole.
    pub fn new(path: &Path, cause: impl fmt::Display) -> Self {
        Self { path: path.to_owned(), line: None, cause: cause.to_string(), excerpt: None }
    }

    /// The same error, on this line.
    pub(crate) fn on_line(self, line: usize) -> Self {
        Self { line: Some(line), ..self }
    }
}

impl fmt::Display for InputError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.line.map_or_default(|line| format!(", line {line}"));
        write!(f, "{}{line}: {}", self.path.display(), self.cause)
    }
}
