//! Files that exist only in memory, so that a program can hand its arrays to the readers.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The content of such a file.
pub type Bytes = Arc<dyn AsRef<[u8]> + Send + Sync>;

/// Files by their paths. They hide those on the disk.
pub type Files = BTreeMap<PathBuf, Bytes>;

thread_local! {
    static MOUNTED: RefCell<Files> = const { RefCell::new(Files::new()) };
}

/// Runs `read` with these files in place, on this thread.
pub(crate) fn with_files<T>(files: &Files, read: impl FnOnce() -> T) -> T {
    struct Restore(Files);
    impl Drop for Restore {
        fn drop(&mut self) {
            MOUNTED.set(std::mem::take(&mut self.0));
        }
    }
    let _restore = Restore(MOUNTED.replace(files.clone()));
    read()
}

pub(super) struct Held(Bytes);

impl AsRef<[u8]> for Held {
    fn as_ref(&self) -> &[u8] {
        (*self.0).as_ref()
    }
}

pub(crate) trait Source: Read + Seek + Send + Sync {
    /// Its length, or 0 for a pipe.
    fn size(&mut self) -> u64 {
        self.seek(SeekFrom::End(0)).and_then(|end| self.rewind().map(|()| end)).unwrap_or(0)
    }
}

impl<T: Read + Seek + Send + Sync> Source for T {}

pub(crate) fn open(path: &Path) -> io::Result<Box<dyn Source>> {
    match MOUNTED.with_borrow(|files| files.get(path).cloned()) {
        Some(bytes) => Ok(Box::new(Cursor::new(Held(bytes)))),
        None if path.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
        None => Ok(Box::new(File::open(path)?)),
    }
}
