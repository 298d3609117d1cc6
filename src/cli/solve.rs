//! `bellcone solve`.

use std::io::Write;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use clap::Args;

use super::output::{Destination, print};
use super::watch::watched;
use super::{Failure, SolverOptions, summary};
use crate::problem::{Problem, Report, Seconds};
use crate::program::Status;

#[derive(Args)]
pub(super) struct Solve {
    /// A problem file (.toml, .json) or a program (.mps, .qps, .dat-s, .cbf), perhaps with .gz
    file: PathBuf,
    /// Print the whole result as JSON, and not a summary
    #[arg(long)]
    json: bool,
    /// Also write the JSON result to this file
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    options: SolverOptions,
}

impl Solve {
    pub fn run(self) -> Result<u8, Failure> {
        let destination = self.output.as_deref().map(Destination::new).transpose()?;
        let (start, read) = (Instant::now(), Arc::new(OnceLock::new()));
        let job = {
            let (destination, read) = (destination.clone(), Arc::clone(&read));
            move |settings| {
                let problem = Problem::read(&self.file)?;
                destination.iter().try_for_each(|destination| destination.spare(problem.files()))?;
                read.get_or_init(|| (problem.kind(), start.elapsed().as_secs_f64()));
                problem.solve(&settings)
            }
        };
        let (report, destination) = match watched(&self.options, job)? {
            Ok(report) => (report?, destination),
            Err(reason) => {
                let elapsed = start.elapsed().as_secs_f64();
                let (kind, read_seconds) = read.get().copied().unwrap_or(("unread", elapsed));
                let seconds = Seconds { read: read_seconds, solve: elapsed - read_seconds };
                // Until the problem has been read, the destination might be one of its files.
                (
                    Report { seconds, ..Report::empty(kind, Status::Unverified(reason)) },
                    destination.filter(|_| read.get().is_some()),
                )
            }
        };
        let write_json = |out: &mut dyn Write| {
            serde_json::to_writer(&mut *out, &report)?;
            writeln!(out)
        };
        let saved = destination.map(|destination| destination.write(write_json)).transpose();
        print(|out| if self.json { write_json(out) } else { summary::write(out, &report) })?;
        saved?;
        Ok(match report.status {
            Status::Optimal | Status::Finished => 0,
            Status::Infeasible | Status::Unbounded => 1,
            Status::Unverified(_) | Status::Diverged => 3,
        })
    }
}
