//! Writing to standard output.

use std::io::{self, ErrorKind, Write};

use super::Failure;
use crate::format::destination::buffered;

/// Writes to standard output. A reader that has seen enough, such as `head`, is no failure.
pub(super) fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
    match buffered(io::stdout().lock(), write) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Failure::System(format!("cannot write the result: {error}")))
        }
        _ => Ok(()),
    }
}
