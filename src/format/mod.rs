//! File formats, one module each.
//!
//! ```
//! let mdp = bellcone::format::transitions::read("problems/machine-repair.csv".as_ref(), &mut Vec::new())?;
//! assert_eq!(mdp.states().name(0), "new");
//! # Ok::<(), bellcone::format::InputError>(())
//! ```

pub mod arrays;
pub mod cbf;
pub mod checkers;
pub(crate) mod destination;
mod error;
pub mod export;
pub mod matrices;
pub mod matrix_market;
pub mod memory;
pub mod mps;
mod rows;
pub mod samples;
pub mod sdpa;
pub mod table;
mod text;
pub mod transitions;
mod words;

pub use destination::Destination;
pub use error::{Excerpt, InputError};
pub use text::{FILE_LIMIT, Text};

use std::path::Path;

/// States that no transition mentions cost memory that the file's size does not warn of.
const UNMENTIONED_LIMIT: usize = 1_000_000;

/// Two names that differ only in letter case, which is likelier a slip than meant. Single letters may well differ so.
fn case_twins(names: &[String]) -> Option<[&String; 2]> {
    let mut seen = rustc_hash::FxHashMap::default();
    names
        .iter()
        .filter(|name| name.chars().count() > 1)
        .find_map(|name| Some([seen.insert(name.to_lowercase(), name)?, name]))
}

fn is_compressed(path: &Path) -> bool {
    path.extension().is_some_and(|end| end.eq_ignore_ascii_case("gz"))
}

/// The file's extension in lower case, under any `.gz`.
pub(crate) fn extension(path: &Path) -> String {
    let plain = path.file_stem().filter(|_| is_compressed(path)).map_or(path, Path::new);
    plain.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// The candidate that `word` most resembles, if any comes close.
pub(crate) fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let likeness = |candidate: &str| strsim::jaro_winkler(&word.to_lowercase(), &candidate.to_lowercase());
    let scored = candidates.into_iter().map(|candidate| (likeness(candidate), candidate));
    scored
        .filter(|&(score, _)| score > 0.75)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}

/// The message for a name that is not among the known ones.
pub(crate) fn unknown(what: &str, name: &str, known: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    const SHOWN: usize = 8;
    let known: Vec<String> = known.into_iter().map(|name| name.as_ref().to_owned()).collect();
    let hint = match nearest(name, known.iter().map(String::as_str)) {
        Some(near) => format!("did you mean `{near}`?"),
        None if known.is_empty() => "there are none".to_owned(),
        None => format!(
            "choose from `{}`{}",
            known[..known.len().min(SHOWN)].join("`, `"),
            if known.len() > SHOWN { " and more" } else { "" }
        ),
    };
    format!("there is no {what} `{name}`; {hint}")
}
