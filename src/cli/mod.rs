//! The `bellcone` command: arguments in, an exit code out.

mod check;
mod diagnostic;
mod export;
mod output;
mod run;
mod solve;
mod summary;
mod watch;

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};

use crate::format::InputError;
use crate::progress::Monitor;
use crate::solver::{Choice, Settings};

/// The exit code of bad input or usage.
const REFUSED: u8 = 2;

/// Checked convex programs for optimal control and reinforcement learning.
#[derive(Parser)]
#[command(
    name = "bellcone",
    version,
    after_help = "Exit codes: 0 optimal or finished, 1 infeasible or unbounded (check: a difference), 2 bad input, 3 unverified or diverged."
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Solve a problem and check the answer
    Solve(solve::Solve),
    /// Write the convex program behind a problem in a standard format
    Export(export::Export),
    /// Compare solutions with their snapshots
    Check(check::Check),
    /// Run an experiment: methods over sample budgets and seeds
    Run(run::Run),
    /// Print the JSON Schema of problem files
    Schema {
        /// That of experiment files
        #[arg(long)]
        experiment: bool,
    },
}

/// The options of any command that solves.
#[derive(Args)]
struct SolverOptions {
    /// auto, clarabel, schur or osqp; a named solver gets the literal convex program
    #[arg(long, value_name = "NAME", default_value = "auto")]
    solver: Choice,
    /// The relative error that the check passes
    #[arg(long, default_value = "1e-6", value_parser = tolerance, allow_negative_numbers = true)]
    tolerance: f64,
    /// Threads to use [default: all]; results do not depend on it
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Stop after this long, with the status `unverified`
    #[arg(long, value_name = "SECONDS", value_parser = seconds, allow_negative_numbers = true)]
    time_limit: Option<Duration>,
}

impl SolverOptions {
    fn settings(&self) -> Settings {
        let monitor = Monitor::default().with_time_limit(self.time_limit.unwrap_or(Duration::MAX));
        Settings { solver: self.solver, tolerance: self.tolerance, monitor }
    }

    fn pool(&self) -> Result<rayon::ThreadPool, Failure> {
        crate::workers::pool(self.threads.map_or(0, NonZeroUsize::get))
            .map_err(|error| Failure::System(error.to_string()))
    }
}

fn tolerance(text: &str) -> Result<f64, Box<dyn std::error::Error + Send + Sync>> {
    let settings = Settings { tolerance: text.parse()?, ..Settings::default() };
    settings.validate()?;
    Ok(settings.tolerance)
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text
        .parse::<f64>()
        .ok()
        .filter(|&seconds| seconds >= 0.0)
        .ok_or("expected a number of seconds, at least 0")?;
    Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
}

/// Why a command ends with [`REFUSED`].
#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error(transparent)]
    Input(#[from] InputError),
    #[error("{0}")]
    System(String),
}

/// Runs the command line, whose first word is the program's name, and returns the exit code.
pub fn run(words: impl IntoIterator<Item = OsString>) -> u8 {
    let arguments = match Arguments::try_parse_from(words) {
        Ok(arguments) => arguments,
        Err(error) => {
            // With a closed stream there is nobody left to tell.
            error.print().ok();
            return if error.use_stderr() { REFUSED } else { 0 };
        }
    };
    let ending = match arguments.command {
        Command::Solve(command) => command.run(),
        Command::Export(command) => command.run(),
        Command::Check(command) => command.run(),
        Command::Run(command) => command.run(),
        Command::Schema { experiment } => {
            let schema = if experiment { crate::experiment::schema() } else { crate::problem::schema() };
            output::print(|out| writeln!(out, "{schema:#}")).map(|()| 0)
        }
    };
    ending.unwrap_or_else(|failure| {
        diagnostic::show(&failure);
        REFUSED
    })
}
