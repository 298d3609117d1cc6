//! File formats, one module each.
//!
//! ```
//! let mdp = bellcone::format::transitions::read("problems/machine-repair.csv".as_ref(), &mut Vec::new())?;
//! assert_eq!(mdp.states().name(0), "new");
//! # Ok::<(), bellcone::format::InputError>(())
//! ```

mod arrays;
pub mod cbf;
pub mod checkers;
pub(crate) mod destination;
mod error;
pub mod export;
pub mod matrices;
pub mod matrix_market;
pub mod memory;
pub mod mps;
mod named;
pub mod samples;
pub mod sdpa;
mod spelling;
pub(crate) mod table;
mod text;
pub mod transitions;
mod words;

pub use destination::Destination;
pub use error::{Excerpt, InputError};
pub use named::Named;
pub use text::Text;

pub(crate) use spelling::{listed, nearest, unknown};

use std::path::Path;

/// The most rows of an SDPA or a CBF program, and the most variables.
const ROW_LIMIT: usize = 10_000_000;
/// States that no transition mentions cost memory that the file's size does not warn of.
const UNMENTIONED_LIMIT: usize = 1_000_000;

fn is_compressed(path: &Path) -> bool {
    path.extension().is_some_and(|end| end.eq_ignore_ascii_case("gz"))
}

/// The file's extension in lower case, under any `.gz`.
pub(crate) fn extension(path: &Path) -> String {
    let plain = path.file_stem().filter(|_| is_compressed(path)).map_or(path, Path::new);
    plain.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

pub(crate) fn is_table(path: &Path) -> bool {
    ["csv", "tsv", "txt"].contains(&extension(path).as_str())
}
