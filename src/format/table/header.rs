//! Finding the header of a table whose columns have names.

use std::cmp::Reverse;

use super::{HEAD_LINES, SEPARATORS, Table, cells};
use crate::format::{InputError, Text};

pub const TERMINATED: [&str; 3] = ["terminated", "terminal", "done"];

/// A column's name with only its letters and digits, in lower case: `Next state` is `nextstate`.
pub fn simplified(name: &str) -> String {
    name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// A column's [`simplified`] name, without a unit as in `x1 (m/s)`.
pub fn bare(name: &str) -> String {
    let unit = name.rfind(['(', '[']).filter(|&start| {
        start > 0 && name[start..].contains(char::is_alphabetic) && simplified(&name[start..]) != "next"
    });
    simplified(&name[..unit.unwrap_or(name.len())])
}

/// Warns that these columns or arrays are not used. To pass over a misspelt `terminated` would change the answer, so that is refused.
pub fn warn_of_unused<'a>(
    (what, whose): (&str, &str),
    names: impl Iterator<Item = &'a String>,
    has_terminated: bool,
    warnings: &mut Vec<String>,
) -> Result<(), String> {
    for name in names.filter(|name| !name.is_empty()) {
        let name_itself = simplified(name);
        let slips = if name_itself.starts_with("term") { 3 } else { 2 };
        if !has_terminated && strsim::damerau_levenshtein(&name_itself, TERMINATED[0]) <= slips {
            return Err(format!("unknown {what} `{name}`; did you mean `terminated`?"));
        }
        warnings.push(format!("{what} `{name}` of the {whose} is not used"));
    }
    Ok(())
}

impl<'a> Table<'a> {
    /// Opens the table at the line, and with the separator, that has most cells for which `is_known` holds.
    pub fn with_header(text: &'a Text, is_known: impl Fn(&str) -> bool) -> Result<Self, InputError> {
        // NumPy writes a header as a comment.
        let lines = text.lines().take(HEAD_LINES).map(|(_, line)| line.strip_prefix("# ").unwrap_or(line));
        let fit = |&(line, separator): &(&str, u8)| {
            let names = cells(line, separator);
            let known = names.iter().filter(|name| is_known(&bare(name))).count();
            (Reverse(known), if known > 0 { names.len() } else { 0 })
        };
        let (line, separator) = lines
            .flat_map(|line| SEPARATORS.map(|separator| (line, separator)))
            .min_by_key(fit)
            .ok_or_else(|| text.error("the file is empty"))?;
        let mut table = Self::at(text, text.offset_of(line), separator);
        table.row.advance();
        table.header = table.row.iter().map(|name| super::unpadded(name).to_owned()).collect();

        let mut below = table.row.following();
        let [first, second] =
            [(); 2].map(|()| (below.advance().then_some(below.start), below.len(), below.get(0).to_owned()));
        let (Some(start), width, label) = first else { return Ok(table) };
        // R gives the column of row labels no name at all, and nor does pandas between spaces.
        if width == table.header.len() + 1
            && !below.get(table.header.len()).trim().is_empty()
            && (matches!((label.as_str(), second.2.as_str()), ("0", "1") | ("1", "2"))
                || text.as_str()[start..].starts_with('"'))
        {
            table.header.insert(0, String::new());
        } else if separator == b' ' && (1..table.header.len()).contains(&width) && second.1 == width {
            return Err(table.error(format!(
                "the header has {} names, but the rows have {width} cells; between spaces, a name must be one word",
                table.header.len()
            )));
        }
        Ok(table)
    }

    /// The names of the columns, as written.
    pub fn header(&self) -> &[String] {
        &self.header
    }

    /// The column whose [`simplified`] name is one of these, if there is one. Two are an error.
    pub fn column(&self, names: &[&str]) -> Result<Option<usize>, InputError> {
        let mut found = (0..self.header.len())
            .filter(|&column| names.contains(&simplified(&self.header[column]).as_str()));
        match (found.next(), found.next()) {
            (Some(first), Some(second)) => Err(self.error(format!(
                "columns `{}` and `{}` mean the same; keep one",
                self.header[first], self.header[second]
            ))),
            (column, _) => Ok(column),
        }
    }
}
