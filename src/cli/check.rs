//! `bellcone check`.

use std::path::{Path, PathBuf};

use clap::Args;
use walkdir::{DirEntry, WalkDir};

use super::output::print;
use super::watch::watched;
use super::{Failure, REFUSED, SolverOptions, diagnostic};
use crate::format::Destination;
use crate::format::{InputError, Text};
use crate::problem::Problem;
use crate::program::{Reason, Status};
use crate::progress::Stop;
use crate::snapshot::{Snapshot, SnapshotError, differences};

/// The most differences shown for one problem.
const SHOWN: usize = 20;

#[derive(Args)]
pub(super) struct Check {
    /// Problem files, or folders to search for them; the snapshot of FILE is FILE.snap
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Write the snapshots that are missing or differ
    #[arg(long)]
    accept: bool,
    #[command(flatten)]
    options: SolverOptions,
}

/// How one problem fared, from best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Finding {
    Same,
    Accepted,
    Unverified,
    Differs,
    Refused,
    Interrupted,
}

fn snapshot_path(problem: &Path) -> PathBuf {
    let mut name = problem.as_os_str().to_owned();
    name.push(".snap");
    name.into()
}

impl Check {
    pub fn run(self) -> Result<u8, Failure> {
        let mut findings = Vec::new();
        for path in self.problems()? {
            findings.push(self.check(&path).unwrap_or_else(|failure| {
                diagnostic::show(&failure);
                Finding::Refused
            }));
            if findings.last() == Some(&Finding::Interrupted) {
                break;
            }
        }
        let count = |finding| findings.iter().filter(|&&other| other == finding).count();
        let (same, accepted) = (count(Finding::Same), count(Finding::Accepted));
        let hint = if count(Finding::Differs) > 0 {
            "; if the new answers are right, run again with --accept"
        } else {
            ""
        };
        print(|out| {
            writeln!(
                out,
                "{same} same, {accepted} accepted, {} failed{hint}",
                findings.len() - same - accepted
            )
        })?;
        Ok(match findings.into_iter().max() {
            Some(Finding::Differs) => 1,
            Some(Finding::Refused) => REFUSED,
            Some(Finding::Unverified | Finding::Interrupted) => 3,
            _ => 0,
        })
    }

    /// The files that were named, and the problems in the folders that were, in order of name.
    fn problems(&self) -> Result<Vec<PathBuf>, InputError> {
        let mut problems = Vec::new();
        for path in &self.paths {
            let is_passed_over = |entry: &DirEntry| {
                entry.file_name().as_encoded_bytes().starts_with(b".")
                    || entry.path().join("CACHEDIR.TAG").exists()
            };
            let before = problems.len();
            for entry in WalkDir::new(path)
                .sort_by_file_name()
                .into_iter()
                .filter_entry(|entry| entry.depth() == 0 || !is_passed_over(entry))
            {
                let entry = entry.map_err(|error| {
                    InputError::new(path, format!("cannot be read: {}", std::io::Error::from(error).kind()))
                })?;
                let file = entry.path();
                if !file.is_dir()
                    && (entry.depth() == 0 || snapshot_path(file).exists() || Problem::is_in(file))
                {
                    problems.push(entry.into_path());
                }
            }
            if problems.len() == before {
                return Err(InputError::new(path, "this folder holds no problem files"));
            }
        }
        Ok(problems)
    }

    fn check(&self, path: &Path) -> Result<Finding, Failure> {
        let say = |word: &str, lines: &[String]| {
            print(|out| {
                writeln!(out, "{word:<11}{}", path.display())
                    .and_then(|()| lines.iter().try_for_each(|line| writeln!(out, "    {line}")))
            })
        };
        let file = path.to_owned();
        let solved =
            watched(&self.options, move |settings| Snapshot::of_problem(&Problem::read(file)?, &settings))?;
        let verified = |snapshot: Snapshot| match snapshot.status() {
            Status::Unverified(reason) => Err(reason.clone()),
            _ => Ok(snapshot.to_string()),
        };
        let found = match solved.map_or_else(|reason| Ok(Err(reason)), |read| read.map(verified))? {
            Ok(text) => text,
            Err(reason) => {
                say("unverified", &[reason.to_string()])?;
                return Ok(if reason == Reason::Stopped(Stop::Cancelled) {
                    Finding::Interrupted
                } else {
                    Finding::Unverified
                });
            }
        };

        let stored = snapshot_path(path);
        let (word, mut lines) = match stored
            .exists()
            .then(|| Text::read(&stored))
            .transpose()?
            .map(|text| differences(text.as_str(), &found))
        {
            None => ("missing", Vec::new()),
            Some(Ok(differences)) if differences.is_empty() => {
                return say("same", &[]).map(|()| Finding::Same);
            }
            Some(Ok(differences)) => ("differs", differences.iter().map(ToString::to_string).collect()),
            Some(Err(error @ SnapshotError::Damaged(_))) => ("differs", vec![error.to_string()]),
            Some(Err(error)) => return Err(InputError::new(&stored, error).into()),
        };
        if lines.len() > SHOWN {
            let more = format!("… and {} more", lines.len() - SHOWN);
            lines.splice(SHOWN.., [more]);
        }
        if self.accept {
            Destination::new(&stored)?.write(|out| out.write_all(found.as_bytes()))?;
            return say("accepted", &lines).map(|()| Finding::Accepted);
        }
        say(word, &lines).map(|()| Finding::Differs)
    }
}
