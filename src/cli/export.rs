//! `bellcone export`.

use std::path::PathBuf;

use clap::Args;

use super::Failure;
use crate::format::Destination;
use crate::problem::Problem;

#[derive(Args)]
pub(super) struct Export {
    /// A problem file or a program
    file: PathBuf,
    /// The file to write: .mps or .qps (LPs and QPs), .dat-s (LMIs) or .cbf (anything), perhaps with .gz
    #[arg(long, short, value_name = "PROGRAM")]
    output: PathBuf,
}

impl Export {
    pub fn run(self) -> Result<u8, Failure> {
        let (destination, problem) = (Destination::new(&self.output)?, Problem::read(&self.file)?);
        destination.spare(problem.files())?;
        let export = problem.export(&self.output)?;
        destination.write(|out| export.write(out))?;
        Ok(0)
    }
}
