//! Writing SDPA files.

use std::io::{self, Write};

use super::NEGATED;
use crate::format::named::{matrix_entries, slack_entries};
use crate::program::{Cone, Program, Sense};

/// Writes a valid program of linear rows and matrix inequalities, with a linear objective and no infinite bounds.
pub fn write(out: &mut dyn Write, program: &Program) -> io::Result<()> {
    // Each entry is (variable or constant, block, (row, column), value in the slack).
    let (mut sizes, mut entries, mut costs) = (Vec::<isize>::new(), Vec::new(), program.q.clone());
    let (mut diagonal, mut length) = (Vec::new(), 0);
    for block in &program.blocks {
        if let Cone::Semidefinite(side) = block.cone {
            entries.extend(
                matrix_entries(block, side)
                    .map(|(copy, place, variable, value)| (variable, sizes.len() + copy, place, value)),
            );
            sizes.extend(std::iter::repeat_n(side as isize, block.b.len() / block.cone.size()));
            continue;
        }
        // The format has no equalities, so each becomes two inequalities.
        for sign in [1.0, -1.0].into_iter().take(if block.cone == Cone::Zero { 2 } else { 1 }) {
            diagonal.extend(
                slack_entries(block).map(|(row, variable, value)| (length + row, variable, sign * value)),
            );
            length += block.b.len();
        }
    }
    // Nor has it a constant, so a last variable is minimised down to it. That also keeps the file from being empty.
    if program.constant != 0.0 || sizes.len() + length == 0 || costs.is_empty() {
        diagonal.extend([(length, Some(costs.len()), 1.0), (length, None, -program.constant)]);
        costs.push(1.0);
        length += 1;
    }
    entries.extend(
        diagonal.into_iter().map(|(row, variable, value)| (variable, sizes.len(), (row, row), value)),
    );
    sizes.extend((length > 0).then_some(-(length as isize)));
    entries.sort_by_key(|&(variable, block, place, _)| (variable, block, place));

    if program.sense == Sense::Maximize {
        writeln!(out, "{NEGATED}")?;
    }
    let (sizes, costs): (Vec<_>, Vec<_>) = (
        sizes.iter().map(isize::to_string).collect(),
        costs.iter().map(|cost| format!("{cost:?}")).collect(),
    );
    writeln!(out, "{}\n{}\n{}\n{}", costs.len(), sizes.len(), sizes.join(" "), costs.join(" "))?;
    entries.into_iter().try_for_each(|(variable, block, (i, j), value)| {
        let (matrix, value) = variable.map_or((0, -value), |variable| (variable + 1, value));
        writeln!(out, "{matrix} {} {} {} {value:?}", block + 1, i + 1, j + 1)
    })
}
