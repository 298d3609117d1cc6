//! `bellcone run`.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use clap::Args;

use super::output::print;
use super::watch::watched;
use super::{Failure, SolverOptions, summary};
use crate::experiment::{Experiment, Shard, Sweep};
use crate::format::InputError;
use crate::problem::Input;
use crate::program::Reason;
use crate::progress::Progress;
use crate::solver::Settings;

/// The exit code of a run that was cut short.
const STOPPED: u8 = 3;

#[derive(Args)]
pub(super) struct Run {
    /// An experiment file (.toml, .json)
    experiment: PathBuf,
    /// The folder of the results. A run that was cut short goes on where it stopped
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Run only part I of N, counted from 0. Parts that share a folder merge
    #[arg(long, value_name = "I/N", default_value = "0/1")]
    shard: Shard,
    #[command(flatten)]
    options: SolverOptions,
}

impl Run {
    pub fn run(self) -> Result<u8, Failure> {
        let experiment = Experiment::load(&Input::file(&self.experiment))?
            .under(&self.options.settings())
            .map_err(|error| InputError::new(&self.experiment, error))?;
        let sweep = Arc::new(Sweep::open(experiment, &self.out)?);
        let (pending, shared) = (sweep.pending(self.shard)?, Arc::clone(&sweep));
        let job = move |settings: Settings| {
            // The bar counts trials, and not the steps within them.
            let (quiet, done) = (
                Settings { monitor: settings.monitor.clone().with_observer(|_| ()), ..settings.clone() },
                AtomicUsize::new(0),
            );
            let tell =
                |done: usize| _ = settings.monitor.report(Progress::counted("trials", done, pending.len()));
            tell(0);
            shared.run(&pending, &quiet, || tell(done.fetch_add(1, Ordering::Relaxed) + 1))
        };
        match watched(&self.options, job)? {
            Err(Reason::Failure(cause)) => return Err(Failure::System(cause)),
            ending => ending.unwrap_or(Ok(()))?,
        }
        let (found, is_whole) = (sweep.finish(crate::plot::svg)?, sweep.pending(self.shard)?.is_empty());
        print(|out| {
            summary::write_sweep(out, &found)?;
            writeln!(out, "\n{} of {} trials are in {}", found.finished, found.trials, self.out.display())?;
            if is_whole {
                Ok(())
            } else {
                writeln!(out, "the run was cut short; the same command goes on with it")
            }
        })?;
        Ok(if is_whole { 0 } else { STOPPED })
    }
}
