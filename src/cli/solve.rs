//! `bellcone solve`.

use std::io::Write;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use clap::Args;

use super::output::print;
use super::watch::watched;
use super::{Failure, SolverOptions, summary};
use crate::format::Destination;
use crate::format::InputError;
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
    /// Draw the result of an MDP, a closed loop or a learner in this SVG file
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    options: SolverOptions,
}

impl Solve {
    pub fn run(self) -> Result<u8, Failure> {
        let destination = self.output.as_deref().map(Destination::new).transpose()?;
        let plot = self.plot.as_deref().map(Destination::new).transpose()?;
        if let Some(path) = self.plot.as_ref().filter(|path| {
            !path.extension().is_some_and(|end| end.eq_ignore_ascii_case("svg")) || self.plot == self.output
        }) {
            return Err(
                InputError::new(path, "a plot needs a file of its own, whose name ends in .svg").into()
            );
        }
        let (start, read) = (Instant::now(), Arc::new(OnceLock::new()));
        let job = {
            let (destination, plot, read) = (destination.clone(), plot.clone(), Arc::clone(&read));
            move |settings| {
                let problem = Problem::read(&self.file)?;
                destination
                    .iter()
                    .chain(&plot)
                    .try_for_each(|destination| destination.spare(problem.files()))?;
                if plot.is_some() && !problem.has_plot() {
                    return Err(InputError::new(
                        &self.file,
                        "--plot draws an MDP, a closed loop or a learner, and this is none",
                    ));
                }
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
        if let Some(plot) = plot.filter(|_| read.get().is_some()) {
            let svg = crate::plot::svg(&report.plot())
                .map_err(|error| Failure::System(format!("cannot draw the plot: {error}")))?;
            plot.write(|out| out.write_all(svg.as_bytes()))?;
        }
        Ok(match report.status {
            Status::Optimal | Status::Finished => 0,
            Status::Infeasible | Status::Unbounded => 1,
            Status::Unverified(_) | Status::Diverged => 3,
        })
    }
}
