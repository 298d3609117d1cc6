//! A problem or an experiment as a program hands it over.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Reading;
use super::document::Document;
use crate::format::memory::{Files, with_files};
use crate::format::{InputError, Text};
use crate::mdp::Mdp;
use crate::sim::Environment;

/// An environment of the caller's own, which `environment = "external"` stands for. Its costs are negated rewards.
#[derive(Clone)]
pub struct External {
    /// What tells it from others, in the folder of an experiment.
    pub name: String,
    /// Makes a copy of it.
    pub make: Arc<dyn Fn() -> Box<dyn Environment + Send> + Send + Sync>,
    /// Whether copies are independent, so that they can run in parallel.
    pub is_parallel: bool,
    /// The number of its actions, if its input is one of 0, 1, ….
    pub actions: Option<usize>,
    /// The number of its states, if its state is one of 0, 1, ….
    pub states: Option<usize>,
    /// The most steps of an episode.
    pub time_limit: usize,
}

/// A file, with what it may refer to beside the disk.
///
/// ```
/// use bellcone::problem::{Input, Problem};
///
/// let input = Input::text("plant.json", r#"{"lqr": {"A": 1, "B": 1, "Q": 1, "R": 1}}"#);
/// let report = Problem::load(&input)?.solve(&Default::default())?;
/// assert!((report.objective - 1.618034).abs() < 1e-6);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Default)]
pub struct Input {
    /// The file. Its ending tells the format, and other paths are relative to it.
    pub path: PathBuf,
    /// Files in memory, which may include that one.
    pub files: Files,
    /// The caller's environment.
    pub environment: Option<External>,
    /// The caller's process, which takes the place of the `transitions` of an `[mdp]` table.
    pub process: Option<Arc<Mdp>>,
}

impl Input {
    /// A file on the disk.
    pub fn file(path: impl AsRef<Path>) -> Self {
        Self { path: path.as_ref().to_owned(), ..Self::default() }
    }

    /// A text, as if it were a file of this name.
    pub fn text(name: impl AsRef<Path>, text: impl Into<String>) -> Self {
        let mut input = Self::file(name);
        input.files.insert(input.path.clone(), Arc::new(text.into()));
        input
    }

    /// Runs a reader with the files in place.
    pub(crate) fn reading<T>(&self, read: impl FnOnce(Reading) -> T) -> T {
        let reading = Reading {
            files: vec![self.path.clone()],
            external: self.environment.clone(),
            process: self.process.clone(),
            ..Reading::default()
        };
        with_files(&self.files, || read(reading))
    }

    pub(crate) fn document(&self) -> Result<Document, InputError> {
        self.reading(|_| Text::read(&self.path).map(Document::new))
    }
}
