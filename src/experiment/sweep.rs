//! An experiment's folder. `experiment.json` says what it is for. Each process appends its finished trials to a file of
//! its own under `journal/`, a line each, and the tables are made from all of those.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Mutex;

use rayon::prelude::*;
use serde_json::Value;

use super::{Experiment, Record, Row, Summary, Trial};
use crate::format::{Destination, InputError};
use crate::problem::Figure;
use crate::solver::Settings;

/// The version of the folder's layout.
const FORMAT: u64 = 1;
const MANIFEST: &str = "experiment.json";
const JOURNAL: &str = "journal";
const OUTPUTS: [&str; 6] = ["trials.csv", "summary.csv", "cost.svg", "share.svg", "regret.svg", JOURNAL];

/// One of some equal parts of an experiment, counted from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl Default for Shard {
    fn default() -> Self {
        Self { index: 0, count: 1 }
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let shard = text
            .split_once('/')
            .and_then(|(index, count)| Some(Self { index: index.parse().ok()?, count: count.parse().ok()? }));
        shard.filter(|shard| shard.index < shard.count).ok_or("a shard is I/N, with I from 0 to N − 1")
    }
}

/// An experiment with its folder.
///
/// ```
/// use bellcone::experiment::{Experiment, Sweep};
/// use bellcone::problem::Input;
///
/// let experiment = Experiment::load(&Input::file("problems/experiments/double-integrator.toml"))?;
/// let folder = tempfile::tempdir()?;
/// let sweep = Sweep::open(experiment, folder.path())?;
/// sweep.run(&sweep.pending("0/10".parse()?)?, &Default::default(), || ())?;
/// assert_eq!(sweep.pending(Default::default())?.len(), 45);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Sweep {
    experiment: Experiment,
    folder: PathBuf,
    /// What the names of its journals begin with, so that those of another experiment are known.
    stamp: String,
    journal: Mutex<Option<File>>,
}

impl Sweep {
    /// Begins a folder, or takes up one that holds this experiment. Any other is refused, and left as it is.
    pub fn open(experiment: Experiment, folder: &Path) -> Result<Self, InputError> {
        let (manifest, mut identity) = (folder.join(MANIFEST), experiment.identity.clone());
        identity["format"] = FORMAT.into();
        let failed = |error: io::Error| InputError::new(folder, format!("cannot hold the results: {error}"));
        // Another shard may be starting too, and it writes the manifest before anything else.
        let taken = OUTPUTS.iter().find(|name| folder.join(name).symlink_metadata().is_ok());
        if !manifest.exists() {
            if let Some(name) = taken {
                return Err(InputError::new(
                    folder,
                    format!("it holds a `{name}` that is not of this experiment; choose another folder"),
                ));
            }
            fs::create_dir_all(folder).map_err(failed)?;
            Destination::new(&manifest)?.write_unless_there(|out| writeln!(out, "{identity:#}"))?;
        }
        let stored: Value = serde_json::from_slice(&fs::read(&manifest).map_err(failed)?).unwrap_or_default();
        if stored != identity {
            let keys = |value: &Value| {
                value["experiment"]
                    .as_object()
                    .into_iter()
                    .flat_map(|keys| keys.keys().cloned())
                    .collect::<Vec<_>>()
            };
            let differs = keys(&stored)
                .into_iter()
                .chain(keys(&identity))
                .find(|key| stored["experiment"][key] != identity["experiment"][key]);
            let part = match stored["format"].as_u64() {
                Some(FORMAT) => {
                    differs.map_or("its data files differ".to_owned(), |key| format!("`{key}` differs"))
                }
                _ => format!("its {MANIFEST} is not one that this version writes"),
            };
            return Err(InputError::new(
                folder,
                format!("it holds a different experiment: {part}; choose another folder"),
            ));
        }
        fs::create_dir_all(folder.join(JOURNAL)).map_err(failed)?;
        let mut checksum = flate2::Crc::new();
        identity.sort_all_objects();
        checksum.update(identity.to_string().as_bytes());
        Ok(Self {
            experiment,
            stamp: format!("{:08x}-", checksum.sum()),
            folder: folder.to_owned(),
            journal: Mutex::new(None),
        })
    }

    /// The experiment.
    pub fn experiment(&self) -> &Experiment {
        &self.experiment
    }

    /// The trials of a shard that have not finished.
    pub fn pending(&self, shard: Shard) -> Result<Vec<Trial>, InputError> {
        let records = self.records()?;
        Ok(self
            .experiment
            .trials()
            .skip(shard.index)
            .step_by(shard.count)
            .filter(|trial| !records.contains_key(trial))
            .collect())
    }

    /// Adds a finished trial to the folder at once.
    pub fn keep(&self, record: &Record) -> Result<(), InputError> {
        let append = || {
            let mut line = serde_json::to_vec(record)?;
            line.push(b'\n');
            let mut journal = self.journal.lock().map_err(|_| io::ErrorKind::Other)?;
            let mut file = match journal.take() {
                Some(file) => file,
                None => {
                    tempfile::Builder::new()
                        .prefix(&self.stamp)
                        .rand_bytes(12)
                        .suffix(".jsonl")
                        .make_in(self.folder.join(JOURNAL), |path| File::create_new(path))?
                        .keep()?
                        .0
                }
            };
            // After a failed write the file is let go, so that no line follows half of one.
            file.write_all(&line).map(|()| *journal = Some(file))
        };
        append().map_err(|error: io::Error| {
            InputError::new(&self.folder, format!("cannot keep a trial: {error}"))
        })
    }

    /// Runs trials on the current rayon pool and keeps each, until the monitor stops it. `on_finish` hears of each one.
    pub fn run(
        &self,
        trials: &[Trial],
        settings: &Settings,
        on_finish: impl Fn() + Sync,
    ) -> Result<(), InputError> {
        trials.iter().take_while(|_| settings.monitor.stopped().is_none()).par_bridge().try_for_each(
            |trial| match self.experiment.run(trial, settings) {
                Ok(record) => self.keep(&record).map(|()| on_finish()),
                Err(_) => Ok(()),
            },
        )
    }

    /// Writes the tables of all trials in the folder, and the plots that `draw` makes.
    pub fn finish(
        &self,
        draw: impl Fn(&[Figure]) -> Result<String, Box<dyn std::error::Error>>,
    ) -> Result<Summary, InputError> {
        // Shards that end together take turns, where the file system has locks, so that the last tables are whole.
        let _turn = File::options()
            .append(true)
            .open(self.folder.join(MANIFEST))
            .inspect(|manifest| _ = manifest.lock());
        let (records, file) = (self.records()?, |name: &str| Destination::new(&self.folder.join(name)));
        let summary = Summary::new(&self.experiment, &records);
        file("trials.csv")?.write(|out| summary.write_trials(out, &self.experiment, &records))?;
        file("summary.csv")?.write(|out| summary.write(out))?;
        for (name, figure) in summary.plots() {
            file(name)?.write(|out| {
                out.write_all(
                    draw(&[figure]).map_err(|error| io::Error::other(error.to_string()))?.as_bytes(),
                )
            })?;
        }
        Ok(summary)
    }

    /// A line that a kill cut short is passed over, and its trial runs again.
    fn records(&self) -> Result<HashMap<Trial, Vec<Row>>, InputError> {
        let (folder, experiment, mut records) = (self.folder.join(JOURNAL), &self.experiment, HashMap::new());
        let mut read = || {
            for entry in fs::read_dir(&folder)? {
                let path = entry?.path();
                let bytes = if path.extension().is_some_and(|end| end == "jsonl") {
                    fs::read(&path)?
                } else {
                    continue;
                };
                if let Some(name) = path
                    .file_name()
                    .map(|name| name.to_string_lossy())
                    .filter(|name| !name.starts_with(&self.stamp))
                {
                    return Err(io::Error::other(format!(
                        "`{name}` is of a different experiment; take it out"
                    )));
                }
                let is_ours = |Record { trial, rows }: &Record| {
                    rows.len() == experiment.budgets.len()
                        && experiment.methods.contains_key(&trial.method)
                        && experiment.seeds.binary_search(&trial.seed).is_ok()
                };
                let lines =
                    bytes.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok());
                records.extend(lines.filter(is_ours).map(|record| (record.trial, record.rows)));
            }
            Ok(())
        };
        read().map_err(|error: io::Error| InputError::new(&folder, format!("cannot be read: {error}")))?;
        Ok(records)
    }
}
