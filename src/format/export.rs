//! Writing a program in the format that a file's name asks for.

use std::io::{self, Write};
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;

use super::{InputError, cbf, extension, is_compressed, mps, sdpa};
use crate::linalg::{from_entries, svec};
use crate::model::{Model, ModelError};
use crate::program::{Block, Cone, Program};

/// A program with a name for each variable and each row.
#[derive(Clone, Debug)]
pub struct Named {
    /// The program.
    pub program: Program,
    /// The names of its variables.
    pub columns: Vec<String>,
    /// The names of its rows.
    pub rows: Vec<String>,
}

impl Named {
    /// Variables without a name are called `x[j]`, and rows are called after their blocks.
    pub fn new(program: Program, mut columns: Vec<String>) -> Self {
        columns.extend((columns.len()..program.variables()).map(|j| format!("x[{j}]")));
        let row = |block: &Block, i: usize| {
            if block.b.len() == 1 { block.name.clone() } else { format!("{}[{i}]", block.name) }
        };
        let rows =
            program.blocks.iter().flat_map(|block| (0..block.b.len()).map(move |i| row(block, i))).collect();
        Self { program, columns, rows }
    }

    /// The program of a model without parameters.
    pub fn of_model(model: &Model) -> Result<Self, ModelError> {
        Ok(Self::new(model.program()?, model.variable_names()))
    }

    /// No format has infinite bounds.
    fn drop_absent_rows(&mut self) {
        let mut bounds = self.program.b();
        self.rows.retain(|_| bounds.next().is_some_and(f64::is_finite));
        drop(bounds);
        let width = self.program.variables();
        for block in self.program.blocks.iter_mut().filter(|block| block.b.iter().any(|b| b.is_infinite())) {
            let places: Vec<usize> = block
                .b
                .iter()
                .scan(0, |next, b| Some(std::mem::replace(next, *next + usize::from(b.is_finite()))))
                .collect();
            let b: Vec<f64> = block.b.iter().copied().filter(|b| b.is_finite()).collect();
            let kept = block
                .a
                .entries()
                .filter(|&(i, _, _)| block.b[i].is_finite())
                .map(|(i, j, a)| (places[i], j, a));
            *block = Block::new(&block.name, block.cone, from_entries((b.len(), width), kept), b);
        }
    }
}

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
#[derive(Debug)]
pub struct Export {
    named: Named,
    format: Format,
    is_compressed: bool,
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
        Ok(Self { named, format, is_compressed: is_compressed(path) })
    }

    /// Writes the file's content. Every number keeps all of its digits.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let plain = |out: &mut dyn Write| match self.format {
            Format::Mps => mps::write(out, &self.named),
            Format::Sdpa => sdpa::write(out, &self.named.program),
            Format::Cbf => cbf::write(out, &self.named.program),
        };
        if !self.is_compressed {
            return plain(out);
        }
        let mut encoder = io::BufWriter::new(GzEncoder::new(out, Compression::default()));
        plain(&mut encoder)?;
        encoder.into_inner()?.finish().map(drop)
    }
}

/// The nonzeros of the slack b − Ax, each place once, as (row, variable or none, value).
pub(super) fn slack_entries(block: &Block) -> impl Iterator<Item = (usize, Option<usize>, f64)> {
    let width = block.a.entries().map(|(_, j, _)| j + 1).max().unwrap_or(0);
    let (offsets, columns, values) =
        from_entries::<usize>((block.b.len(), width), block.a.entries()).into_raw_storage();
    let rows =
        (0..block.b.len()).flat_map(move |row| std::iter::repeat_n(row, offsets[row + 1] - offsets[row]));
    let terms = rows.zip(columns).zip(values).map(|((row, variable), a)| (row, Some(variable), -a));
    terms.chain(block.b.iter().enumerate().map(|(row, &b)| (row, None, b))).filter(|entry| entry.2 != 0.0)
}

/// Likewise for a semidefinite block, as (copy of the cone, upper position, variable or none, value).
pub(super) fn matrix_entries(
    block: &Block,
    side: usize,
) -> impl Iterator<Item = (usize, (usize, usize), Option<usize>, f64)> {
    let positions: Vec<_> = svec::positions(side).collect();
    slack_entries(block).map(move |(row, variable, value)| {
        let (i, j) = positions[row % positions.len()];
        (row / positions.len(), (i, j), variable, value / svec::weight(i, j))
    })
}
