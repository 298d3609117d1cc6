//! MPS and QPS files: linear and quadratic programs, in fixed or free layout.

mod lower;
mod read;
mod write;

pub(super) use read::INFINITE_FROM;
pub(super) use write::write;

use super::{InputError, Text};
use crate::program::Program;
use read::Layout;

/// A program with the names that its file gave.
#[derive(Clone, Debug)]
pub struct Mps {
    /// The program: one block of equalities and one of inequalities.
    pub program: Program,
    /// The name of each variable.
    pub columns: Vec<String>,
    /// The name of each of the file's rows.
    pub rows: Vec<String>,
    /// What each of the program's rows came from.
    pub origins: Vec<Origin>,
}

impl Mps {
    /// The name of what a row of the program came from.
    pub(crate) fn name_of(&self, origin: Origin) -> String {
        match origin {
            Origin::Row { index, .. } => self.rows[index].clone(),
            Origin::Bound(column) => format!("bound on {}", self.columns[column]),
        }
    }
}

/// The source of one row of the standard program.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin {
    /// A side of a row of the file.
    Row {
        /// Its place in [`Mps::rows`].
        index: usize,
        /// Its dual's share in the row's: −1 for the lower side of a range, else 1.
        sign: f64,
    },
    /// A bound on this column.
    Bound(usize),
}

/// Reads an MPS or QPS file.
///
/// ```
/// use bellcone::format::{Text, mps};
///
/// let file = "NAME\nROWS\n N cost\n G need\nCOLUMNS\n x cost 2 need 1\nRHS\n rhs need 3\nENDATA\n";
/// let program = mps::read(&Text::new("small.mps", file.to_owned()))?.program;
/// assert_eq!(program.objective(&[3.0]), 6.0);
/// # Ok::<(), bellcone::format::InputError>(())
/// ```
pub fn read(text: &Text) -> Result<Mps, InputError> {
    // Only the fixed layout allows spaces in names, and such a file never reads as a free one.
    let sheet = read::sheet(text, Layout::Free).or_else(|free| {
        read::sheet(text, Layout::Fixed)
            .map_err(|fixed| if fixed.offset > free.offset { fixed } else { free })
    });
    sheet.and_then(lower::to_program).map_err(|fault| text.error_at(fault.offset, fault.cause))
}
