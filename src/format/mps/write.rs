//! Writing MPS and QPS files, in free layout.

use std::io::{self, Write};

use rustc_hash::FxHashSet;

use crate::format::Named;
use crate::linalg::{entries, from_entries};
use crate::program::{Cone, Sense};

const OBJECTIVE: &str = "objective";
/// Other readers stop at 255 characters.
const LONGEST_NAME: usize = 200;

/// Distinct names that any reader takes as one word, and none as a comment, a marker or a keyword.
fn as_words(names: &[String]) -> Vec<String> {
    let reserved =
        [OBJECTIVE, "name", "objsense", "objname", "rhs", "bound", "qsection", "qcmatrix", "csection"];
    let mut taken: FxHashSet<String> = FxHashSet::default();
    let word = |(index, name): (usize, &String)| {
        let safe = |letter: char| {
            if letter.is_alphanumeric() || "_.,[]()-+".contains(letter) { letter } else { '_' }
        };
        let mut word: String = name.chars().take(LONGEST_NAME).map(safe).collect();
        while word.is_empty()
            || reserved.iter().any(|keyword| keyword.eq_ignore_ascii_case(&word))
            || !taken.insert(word.clone())
        {
            word = format!("{word}_{index}");
        }
        word
    };
    names.iter().enumerate().map(word).collect()
}

/// Writes a valid program of linear rows that has no infinite bounds.
pub fn write(out: &mut dyn Write, named: &Named) -> io::Result<()> {
    let (program, columns, rows) = (&named.program, as_words(&named.columns), as_words(&named.rows));
    let sign = program.sense.sign();
    writeln!(out, "NAME bellcone")?;
    if program.sense == Sense::Maximize {
        writeln!(out, "OBJSENSE\n    MAX")?;
    }
    writeln!(out, "ROWS\n N {OBJECTIVE}")?;
    for (block, span) in program.spans() {
        rows[span].iter().try_for_each(|row| {
            writeln!(out, " {} {row}", if block.cone == Cone::Zero { 'E' } else { 'L' })
        })?;
    }
    writeln!(out, "COLUMNS")?;
    let by_column =
        from_entries::<usize>((columns.len(), rows.len()), program.a_entries().map(|(i, j, a)| (j, i, a)));
    for ((column, cost), entries) in columns.iter().zip(&program.q).zip(by_column.outer_iterator()) {
        if *cost != 0.0 || entries.nnz() == 0 {
            writeln!(out, "    {column} {OBJECTIVE} {:?}", sign * cost + 0.0)?;
        }
        entries.iter().try_for_each(|(row, value)| writeln!(out, "    {column} {} {value:?}", rows[row]))?;
    }
    writeln!(out, "RHS")?;
    let sides = [(OBJECTIVE, -sign * program.constant)]
        .into_iter()
        .chain(rows.iter().map(String::as_str).zip(program.b()));
    sides
        .filter(|&(_, side)| side != 0.0)
        .try_for_each(|(row, side)| writeln!(out, "    rhs {row} {side:?}"))?;
    writeln!(out, "BOUNDS")?;
    columns.iter().try_for_each(|column| writeln!(out, " FR bound {column}"))?;
    if program.p.nnz() > 0 {
        writeln!(out, "QUADOBJ")?;
        entries(&program.p).try_for_each(|(i, j, value)| {
            writeln!(out, "    {} {} {:?}", columns[i], columns[j], sign * value)
        })?;
    }
    writeln!(out, "ENDATA")
}
