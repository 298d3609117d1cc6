//! Writing a file without ever leaving half of one.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
use tempfile::NamedTempFile;

use super::{InputError, is_compressed};

pub(crate) fn buffered(
    target: impl Write,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, target);
    write(&mut out)?;
    out.flush()
}

/// A file to write, known to be writable before the work begins.
#[derive(Clone)]
pub struct Destination {
    /// With links followed, so that a link is written through and not replaced.
    path: PathBuf,
    is_compressed: bool,
}

impl Destination {
    /// Refuses a path that cannot be written.
    pub fn new(path: &Path) -> Result<Self, InputError> {
        let destination = Self {
            path: fs::canonicalize(path).unwrap_or_else(|_| path.to_owned()),
            is_compressed: is_compressed(path),
        };
        if destination.path.is_dir() {
            return Err(destination.error("it is a folder"));
        }
        if !destination.is_stream() {
            destination.draft().map_err(|error| destination.error(error.kind()))?;
        }
        Ok(destination)
    }

    /// Refuses to be one of these inputs.
    pub fn spare(&self, inputs: &[PathBuf]) -> Result<(), InputError> {
        match inputs.iter().any(|input| fs::canonicalize(input).is_ok_and(|input| input == self.path)) {
            true => Err(self.error("it is an input of this problem")),
            false => Ok(()),
        }
    }

    /// Replaces the file in one step, through gzip if its name ends in `.gz`.
    pub fn write(&self, plain: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), InputError> {
        let write = |out: &mut dyn Write| {
            if !self.is_compressed {
                return plain(out);
            }
            let mut encoder = GzEncoder::new(out, Compression::default());
            buffered(&mut encoder, plain)?;
            encoder.try_finish()
        };
        let written = || {
            if self.is_stream() {
                return buffered(File::options().write(true).open(&self.path)?, write);
            }
            self.written(write)?.persist(&self.path)?;
            Ok(())
        };
        written().map_err(|error| self.error(error))
    }

    /// Creates the file in one step, unless another process has.
    pub(crate) fn write_unless_there(
        &self,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<(), InputError> {
        match self.written(write).and_then(|draft| Ok(draft.persist_noclobber(&self.path)?)) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(self.error(error)),
            _ => Ok(()),
        }
    }

    fn written(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<NamedTempFile> {
        let draft = self.draft()?;
        buffered(draft.as_file(), write)?;
        draft.as_file().sync_all()?;
        Ok(draft)
    }

    /// A pipe or a device cannot be replaced.
    fn is_stream(&self) -> bool {
        self.path.exists() && !self.path.is_file()
    }

    fn draft(&self) -> io::Result<NamedTempFile> {
        let folder =
            self.path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let draft = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
        if let Ok(existing) = fs::metadata(&self.path) {
            draft.as_file().set_permissions(existing.permissions())?;
        }
        Ok(draft)
    }

    fn error(&self, cause: impl std::fmt::Display) -> InputError {
        InputError::new(&self.path, format!("cannot be written: {cause}"))
    }
}
