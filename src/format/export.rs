//! Writing a program in the format that a file's name asks for.

use std::io::{self, Write};
use std::path::Path;

use super::{InputError, Named, cbf, extension, mps, sdpa};
use crate::program::{Cone, Program};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Format {
    Mps,
    Sdpa,
    Cbf,
}

impl Format {
    /// What the program has that this format lacks.
    fn lacks(self, program: &Program) -> Option<String> {
        let is_held = |cone: Cone| {
            self == Self::Cbf
                || cone.is_polyhedral()
                || self == Self::Sdpa && matches!(cone, Cone::Semidefinite(_))
        };
        match program.blocks.iter().find(|block| !is_held(block.cone)) {
            Some(block) => Some(format!("the {} cone of `{}`", block.cone, block.name)),
            None if self == Self::Sdpa && program.p.data().iter().any(|&p| p != 0.0) => {
                Some("a quadratic objective".to_owned())
            }
            None if self == Self::Mps && program.b().any(|b| b.abs() >= mps::INFINITE_FROM) => {
                Some("a right-hand side of 1e20 or more".to_owned())
            }
            None => None,
        }
    }
}

/// A program that is known to fit the format of a file.
///
/// ```
/// use bellcone::{format::Destination, problem::Problem};
///
/// let folder = tempfile::tempdir()?;
/// let path = folder.path().join("manne.mps.gz");
/// let export = Problem::read("problems/machine-repair.toml")?.export(&path)?;
/// Destination::new(&path)?.write(|out| export.write(out))?;
/// assert!(Problem::read(&path)?.solve(&Default::default())?.status.is_optimal());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Export {
    named: Named,
    format: Format,
}

impl Export {
    /// Takes the format from the end of `path`: `.mps`, `.qps`, `.dat-s` or `.cbf`, perhaps with `.gz`.
    pub fn new(mut named: Named, path: &Path) -> Result<Self, InputError> {
        let format = match extension(path).as_str() {
            "mps" | "qps" => Format::Mps,
            "dat-s" => Format::Sdpa,
            "cbf" => Format::Cbf,
            _ => return Err(InputError::new(path, "the name must end in .mps, .qps, .dat-s or .cbf")),
        };
        named
            .program
            .validate()
            .map_err(|error| InputError::new(path, format!("the program cannot be written: {error}")))?;
        named.drop_absent_rows();
        if let Some(feature) = format.lacks(&named.program) {
            let formats =
                [(Format::Mps, ".mps"), (Format::Sdpa, ".dat-s"), (Format::Cbf, ".cbf")].into_iter();
            let working: Vec<&str> = formats
                .filter(|(other, _)| other.lacks(&named.program).is_none())
                .map(|(_, name)| name)
                .collect();
            return Err(InputError::new(
                path,
                format!("this format cannot hold {feature}; export to {}", working.join(" or ")),
            ));
        }
        Ok(Self { named, format })
    }

    /// Writes the file's content. Every number keeps all of its digits.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        match self.format {
            Format::Mps => mps::write(out, &self.named),
            Format::Sdpa => sdpa::write(out, &self.named.program),
            Format::Cbf => cbf::write(out, &self.named.program),
        }
    }
}
