//! A text file in memory, and errors that point into it.

use std::fmt::Display;
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;

use super::memory::Source;
use super::{Excerpt, InputError, is_compressed, memory};

/// The most bytes in one text file.
const FILE_LIMIT: u64 = 4_000_000_000;
/// Beyond this many bytes, a compressed file may grow by at most that factor.
const SURELY_SOUND: u64 = 64_000_000;
const EXPANSION_LIMIT: u64 = 200;

/// The UTF-8 content of a file, with its path.
#[derive(Clone, Debug)]
pub struct Text {
    path: PathBuf,
    content: String,
}

impl Text {
    /// Text that errors will attribute to `path`.
    pub fn new(path: impl Into<PathBuf>, mut content: String) -> Self {
        if content.starts_with('\u{feff}') {
            content.remove(0);
        }
        Self { path: path.into(), content }
    }

    /// Reads a file, through gzip if its name ends in `.gz`.
    pub fn read(path: &Path) -> Result<Self, InputError> {
        let bytes = bytes(path).map_err(|error| InputError::new(path, format!("cannot be read: {error}")))?;
        String::from_utf8(bytes).map(|content| Self::new(path, content)).map_err(|error| {
            let line = line_after(&error.as_bytes()[..error.utf8_error().valid_up_to()]);
            InputError::new(path, "this is not UTF-8 text; save the file with the UTF-8 encoding")
                .on_line(line)
        })
    }

    /// Where the text came from.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The text.
    pub fn as_str(&self) -> &str {
        &self.content
    }

    /// Each line that is not blank, with the offset at which it starts.
    pub(crate) fn lines(&self) -> impl Iterator<Item = (usize, &str)> {
        let lines = self.content.split(['\n', '\r']).filter(|line| !line.trim_start().is_empty());
        lines.map(|line| (self.offset_of(line), line))
    }

    /// Where a part of this text begins.
    pub(super) fn offset_of(&self, part: &str) -> usize {
        self.content.substr_range(part).map_or(0, |range| range.start)
    }

    /// An error about the whole file.
    pub(crate) fn error(&self, cause: impl Display) -> InputError {
        InputError::new(&self.path, cause)
    }

    /// An error on the first line that is not empty from `offset` on.
    pub(crate) fn error_at(&self, offset: usize, cause: impl Display) -> InputError {
        let bytes = self.content.as_bytes();
        let breaks = bytes.iter().skip(offset).take_while(|byte| b"\r\n".contains(byte)).count();
        self.error(cause).on_line(line_after(&bytes[..bytes.len().min(offset + breaks)]))
    }

    /// An error that marks these bytes.
    pub(crate) fn error_in(&self, span: Range<usize>, cause: impl Display) -> InputError {
        let line = line_after(self.content.as_bytes().get(..span.start).unwrap_or_default());
        let excerpt = Some(Box::new(Excerpt { text: self.content.clone(), span }));
        InputError { excerpt, ..self.error(cause).on_line(line) }
    }
}

fn bytes(path: &Path) -> io::Result<Vec<u8>> {
    let too_large =
        || io::Error::other(format!("it is larger than the limit of {} GB", FILE_LIMIT / 1_000_000_000));
    let mut file = memory::open(path)?;
    let size = file.size();
    if size > FILE_LIMIT {
        return Err(too_large());
    }
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(size as usize)?;
    if !is_compressed(path) {
        file.take(FILE_LIMIT + 1).read_to_end(&mut bytes)?;
    } else {
        let mut unzipped = MultiGzDecoder::new(file.take(u64::MAX));
        while unzipped.by_ref().take(SURELY_SOUND).read_to_end(&mut bytes)? as u64 == SURELY_SOUND
            && bytes.len() as u64 <= FILE_LIMIT
        {
            if bytes.len() as u64 > EXPANSION_LIMIT * (u64::MAX - unzipped.get_ref().limit()) {
                return Err(io::Error::other(format!(
                    "it unzips to more than the limit of {EXPANSION_LIMIT} times its size"
                )));
            }
        }
    }
    if bytes.len() as u64 > FILE_LIMIT { Err(too_large()) } else { Ok(bytes) }
}

/// The number of the line that follows these bytes.
fn line_after(bytes: &[u8]) -> usize {
    let count = |ending: u8| bytes.iter().filter(|&&byte| byte == ending).count();
    1 + count(b'\n').max(count(b'\r'))
}
