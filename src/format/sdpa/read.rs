//! Reading SDPA files.

use super::NEGATED;
use crate::format::ROW_LIMIT;
use crate::format::words::{finite, index, integer};
use crate::format::{InputError, Text};
use crate::linalg::{from_entries, svec};
use crate::program::{Block, Cone, Program, Sense};

/// One entry of some Fᵢ.
struct Entry {
    row: usize,
    matrix: usize,
    value: f64,
    offset: usize,
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split(|letter: char| letter.is_ascii_whitespace() || "{}(),".contains(letter))
        .filter(|word| !word.is_empty())
}

/// Reads a `.dat-s` file. Its blocks are named `block 1`, `block 2` and so on.
pub fn read(text: &Text) -> Result<Program, InputError> {
    if let Some((offset, _)) = text.lines().find(|(_, line)| line.starts_with("*INTEGER")) {
        return Err(text.error_at(offset, "integer variables are not supported"));
    }
    let mut lines = text.lines().filter(|(_, line)| !line.trim_start().starts_with(['"', '*']));
    let variables = header(text, &mut lines, 1, "the number of variables", integer::<usize>)?[0];
    let count = header(text, &mut lines, 1, "the number of blocks", integer::<usize>)?[0];
    let sizes = header(text, &mut lines, count, "the block sizes", integer::<i32>)?;
    let length =
        |&size: &i32| if size < 0 { size.unsigned_abs() as usize } else { svec::length(size as usize) };
    if sizes.iter().map(length).fold(0, usize::saturating_add) > ROW_LIMIT {
        return Err(text.error(format!("the blocks are larger than the limit of {ROW_LIMIT} entries")));
    }
    let c = header(text, &mut lines, variables, "the costs", finite)?;

    let mut entries: Vec<Vec<Entry>> = sizes.iter().map(|_| Vec::new()).collect();
    for (offset, line) in lines {
        let (block, entry) =
            entry(line, offset, variables, &sizes).map_err(|cause| text.error_at(offset, cause))?;
        entries[block].push(entry);
    }
    let mut blocks = Vec::new();
    for (number, (size, mut entries)) in (1..).zip(sizes.into_iter().zip(entries)) {
        entries.sort_unstable_by_key(|entry| (entry.row, entry.matrix, entry.offset));
        if let Some(twins) =
            entries.array_windows().find(|[one, next]| (one.row, one.matrix) == (next.row, next.matrix))
        {
            return Err(text.error_at(
                twins[1].offset,
                "this entry, or its mirror image, was given before; list one triangle only",
            ));
        }
        let mut b = vec![0.0; length(&size)];
        entries.iter().filter(|entry| entry.matrix == 0).for_each(|entry| b[entry.row] = -entry.value);
        let a = entries
            .iter()
            .filter(|entry| entry.matrix > 0 && entry.value != 0.0)
            .map(|entry| (entry.row, entry.matrix - 1, -entry.value));
        let cone = if size > 1 { Cone::Semidefinite(size as usize) } else { Cone::Nonnegative };
        blocks.push(Block::new(format!("block {number}"), cone, from_entries((b.len(), variables), a), b));
    }
    let is_negated = text
        .lines()
        .map(|(_, line)| line.trim())
        .take_while(|line| line.starts_with(['*', '"']))
        .any(|line| line == NEGATED);
    Ok(Program {
        sense: if is_negated { Sense::Maximize } else { Sense::Minimize },
        ..Program::linear(c, blocks)
    })
}

/// The next `count` values. Words that follow them on their last line are a comment.
fn header<'a, T>(
    text: &Text,
    lines: &mut impl Iterator<Item = (usize, &'a str)>,
    count: usize,
    what: &str,
    parse: impl Fn(&str) -> Result<T, String>,
) -> Result<Vec<T>, InputError> {
    let mut values = Vec::new();
    while values.len() < count {
        let (offset, line) =
            lines.next().ok_or_else(|| text.error(format!("the file ends before {what}")))?;
        let mut words = words(line.split('=').next().unwrap_or(line));
        for word in words.by_ref().take(count - values.len()) {
            values.push(parse(word).map_err(|cause| text.error_at(offset, format!("{what}: {cause}")))?);
        }
        if words.next().is_some_and(|word| finite(word).is_ok()) {
            return Err(
                text.error_at(offset, format!("{what}: expected {count} in all, but the line has more"))
            );
        }
    }
    Ok(values)
}

/// The block and the entry that a line gives.
fn entry(line: &str, offset: usize, variables: usize, sizes: &[i32]) -> Result<(usize, Entry), String> {
    let mut words = words(line);
    let mut next = || words.next().ok_or("an entry needs five numbers: matrix, block, row, column and value");
    let (matrix, block) =
        (index(next()?, "matrix", 0, variables + 1)?, index(next()?, "block", 1, sizes.len())?);
    let side = sizes[block].unsigned_abs() as usize;
    let (i, j) = (index(next()?, "row", 1, side)?, index(next()?, "column", 1, side)?);
    let row = match sizes[block] < 0 {
        true if i != j => {
            return Err(format!("block {} is diagonal, but this entry is off its diagonal", block + 1));
        }
        true => i,
        false => svec::index(i, j),
    };
    let value = svec::weight(i, j) * finite(next()?)?;
    match words.next().is_some_and(|word| finite(word).is_ok()) {
        true => Err("an entry has five numbers, but this line has more".to_owned()),
        false => Ok((block, Entry { row, matrix, value, offset })),
    }
}
