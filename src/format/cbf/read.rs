//! Reading CBF. The variables are the scalar ones, and then the upper triangle of each matrix variable by columns.

use crate::format::ROW_LIMIT;
use crate::format::words::{Words, finite};
use crate::format::{InputError, Text};
use crate::linalg::{from_entries, svec};
use crate::program::{Block, Cone, Program, Sense};

/// Stands for the constant among the variables.
const CONSTANT: usize = usize::MAX;

/// (row, variable or `CONSTANT`, coefficient).
type Entry = (usize, usize, f64);

/// How a run of CBF's rows enters one of our cones.
#[derive(Clone, Copy, PartialEq)]
enum Domain {
    Free,
    /// Each row times this sign.
    Plain(Cone, f64),
    /// Our three rows are this matrix times theirs.
    Mixed(Cone, [[f64; 3]; 3]),
}

#[derive(Default)]
struct Sheet {
    sense: Sense,
    /// The exponents of the power cones, and of their duals.
    exponents: [Vec<Option<f64>>; 2],
    variable_domains: Vec<(Domain, usize)>,
    row_domains: Vec<(Domain, usize)>,
    scalars: usize,
    rows: usize,
    /// The side of each matrix variable, and where its triangle starts after the scalars.
    matrix_variables: Vec<(usize, usize)>,
    /// The side of each matrix inequality, with its entries.
    inequalities: Vec<(usize, Vec<Entry>)>,
    objective: Vec<Entry>,
    entries: Vec<Entry>,
    size: usize,
    seen: Vec<String>,
}

/// Reads a `.cbf` file.
pub fn read(text: &Text) -> Result<Program, InputError> {
    let (mut sheet, mut words) = (Sheet::default(), Words::new(text, '#'));
    while let Some(keyword) = words.next() {
        sheet.take_section(&keyword.to_uppercase(), &mut words)?;
    }
    match ["VER", "OBJSENSE"].into_iter().find(|keyword| !sheet.seen.iter().any(|seen| seen == keyword)) {
        Some(keyword) => Err(text.error(format!("the section {keyword} is missing"))),
        None => Ok(sheet.into_program()),
    }
}

/// Reads a count, and then that many items.
fn each(
    words: &mut Words<'_>,
    mut item: impl FnMut(&mut Words<'_>) -> Result<(), InputError>,
) -> Result<(), InputError> {
    (0..words.amount("the number of entries", usize::MAX)?).try_for_each(|_| item(words))
}

/// Reads `row column value` of a symmetric matrix. Returns the place in its triangle, the weight there and the value.
fn triangle_entry(words: &mut Words<'_>, side: usize) -> Result<(usize, f64, f64), InputError> {
    let (i, j) = (words.index("row", 0, side)?, words.index("column", 0, side)?);
    Ok((svec::index(i, j), svec::weight(i, j), words.parse("a value", finite)?))
}

impl Sheet {
    fn take_section(&mut self, keyword: &str, words: &mut Words<'_>) -> Result<(), InputError> {
        let is_late =
            ["VAR", "PSDVAR"].contains(&keyword) && self.seen.iter().any(|seen| seen.ends_with("COORD"));
        if is_late || self.seen.iter().any(|seen| seen == keyword) {
            return Err(words.error(format!("the section {keyword} is repeated or out of order")));
        }
        self.seen.push(keyword.to_owned());
        match keyword {
            "VER" => _ = words.index("version", 1, 4)?,
            "OBJSENSE" => {
                self.sense = words.parse("MIN or MAX", |word| match word.to_uppercase().as_str() {
                    "MIN" => Ok(Sense::Minimize),
                    "MAX" => Ok(Sense::Maximize),
                    _ => Err(format!("the sense `{word}` is neither MIN nor MAX")),
                })?;
            }
            "POWCONES" | "POW*CONES" => {
                self.exponents[usize::from(keyword.contains('*'))] = exponents(words)?
            }
            "VAR" => (self.scalars, self.variable_domains) = self.domains(words)?,
            "CON" => (self.rows, self.row_domains) = self.domains(words)?,
            "PSDVAR" | "PSDCON" => each(words, |words| {
                let side = 1 + words.index("side", 1, ROW_LIMIT)?;
                self.reserve(words, svec::length(side))?;
                match keyword {
                    "PSDVAR" => self.matrix_variables.push((side, self.triangles())),
                    _ => self.inequalities.push((side, Vec::new())),
                }
                Ok(())
            })?,
            "INT" => each(words, |words| Err(words.error("integer variables are not supported")))?,
            "OBJBCOORD" => self.objective.push((0, CONSTANT, words.parse("a value", finite)?)),
            "OBJACOORD" | "OBJFCOORD" | "ACOORD" | "FCOORD" | "BCOORD" => {
                each(words, |words| self.take_term(keyword, words))?
            }
            "HCOORD" | "DCOORD" => each(words, |words| {
                let number = words.index("matrix inequality", 0, self.inequalities.len())?;
                let variable =
                    if keyword == "HCOORD" { words.index("variable", 0, self.scalars)? } else { CONSTANT };
                let (side, entries) = &mut self.inequalities[number];
                triangle_entry(words, *side)
                    .map(|(place, weight, value)| entries.push((place, variable, weight * value)))
            })?,
            "CHANGE" => return Err(words.error("a sequence of problems (CHANGE) is not supported")),
            _ => {
                return Err(words.error(format!(
                    "`{keyword}` is not a section; does the one before have more entries than it says?"
                )));
            }
        }
        Ok(())
    }

    fn reserve(&mut self, words: &Words<'_>, entries: usize) -> Result<(), InputError> {
        self.size += entries;
        (self.size <= ROW_LIMIT).ok_or_else(|| {
            words.error(format!("the program is larger than the limit of {ROW_LIMIT} rows and variables"))
        })
    }

    /// The entries of all matrix variables.
    fn triangles(&self) -> usize {
        self.matrix_variables.last().map_or(0, |&(side, start)| start + svec::length(side))
    }

    fn take_term(&mut self, keyword: &str, words: &mut Words<'_>) -> Result<(), InputError> {
        let is_objective = keyword.starts_with("OBJ");
        let row = if is_objective { 0 } else { words.index("row", 0, self.rows)? };
        let (variable, value) = match keyword.trim_start_matches("OBJ") {
            "ACOORD" => (words.index("variable", 0, self.scalars)?, words.parse("a value", finite)?),
            "BCOORD" => (CONSTANT, words.parse("a value", finite)?),
            _ => {
                let (side, start) =
                    self.matrix_variables[words.index("matrix variable", 0, self.matrix_variables.len())?];
                let (place, weight, value) = triangle_entry(words, side)?;
                // An entry off the diagonal counts twice in the trace inner product.
                (self.scalars + start + place, if weight > 1.0 { 2.0 * value } else { value })
            }
        };
        (if is_objective { &mut self.objective } else { &mut self.entries }).push((row, variable, value));
        Ok(())
    }

    /// The total size, and each run with its size. Neighbours of one kind are joined.
    fn domains(&mut self, words: &mut Words<'_>) -> Result<(usize, Vec<(Domain, usize)>), InputError> {
        let (total, mut runs) = (words.amount("the total size", ROW_LIMIT)?, Vec::<(Domain, usize)>::new());
        self.reserve(words, total)?;
        each(words, |words| {
            let (name, size) =
                (words.parse("a cone", |word| Ok(word.to_uppercase()))?, words.amount("its size", total)?);
            let domain = self
                .domain(&name, size)
                .ok_or_else(|| words.error(format!("the cone `{name}` of size {size} is not supported")))?;
            match runs.last_mut().filter(|(last, _)| *last == domain) {
                Some((_, length)) => *length += size,
                None => runs.push((domain, size)),
            }
            Ok(())
        })?;
        match runs.iter().map(|&(_, size)| size).sum::<usize>() {
            sum if sum == total => Ok((total, runs)),
            sum => Err(words.error(format!("the cones' sizes add up to {sum}, not {total}"))),
        }
    }

    fn domain(&self, name: &str, size: usize) -> Option<Domain> {
        let exponent = |kind: usize, suffix: &str| {
            *self.exponents[kind].get(name.strip_prefix('@')?.strip_suffix(suffix)?.parse::<usize>().ok()?)?
        };
        Some(match (name, size) {
            ("F", _) => Domain::Free,
            ("L=", _) => Domain::Plain(Cone::Zero, 1.0),
            ("L+", _) | ("Q", 1) | ("QR", 2) => Domain::Plain(Cone::Nonnegative, 1.0),
            ("L-", _) => Domain::Plain(Cone::Nonnegative, -1.0),
            ("Q", 2..) => Domain::Plain(Cone::SecondOrder(size), 1.0),
            ("QR", 3..) => Domain::Plain(Cone::RotatedSecondOrder(size), 1.0),
            ("EXP", 3) => {
                Domain::Mixed(Cone::Exponential, [[0.0, 0.0, 1.0], [0.0, 1.0, 0.0], [1.0, 0.0, 0.0]])
            }
            ("EXP*", 3) => {
                Domain::Mixed(Cone::Exponential, [[0.0, -1.0, 1.0], [0.0, 0.0, -1.0], [1.0, 0.0, 0.0]])
            }
            (_, 3) => match (exponent(0, ":POW"), exponent(1, ":POW*")) {
                (Some(alpha), _) => Domain::Plain(Cone::Power(alpha), 1.0),
                (_, Some(alpha)) => Domain::Mixed(
                    Cone::Power(alpha),
                    [[1.0 / alpha, 0.0, 0.0], [0.0, 1.0 / (1.0 - alpha), 0.0], [0.0, 0.0, 1.0]],
                ),
                _ => return None,
            },
            _ => return None,
        })
    }

    fn into_program(mut self) -> Program {
        let width = self.scalars + self.triangles();
        self.entries.sort_by_key(|&(row, _, _)| row);
        let own: Vec<Entry> = match self.variable_domains.iter().all(|(domain, _)| *domain == Domain::Free) {
            true => Vec::new(),
            false => (0..self.scalars).map(|j| (j, j, 1.0)).collect(),
        };
        let mut blocks = confined("variables", &self.variable_domains, &own, width);
        blocks.extend(confined("rows", &self.row_domains, &self.entries, width));
        for (number, &(side, start)) in self.matrix_variables.iter().enumerate() {
            let entries = svec::positions(side)
                .enumerate()
                .map(|(k, (i, j))| (k, self.scalars + start + k, svec::weight(i, j)));
            blocks.push(block(
                format!("matrix variable {number}"),
                Cone::Semidefinite(side),
                svec::length(side),
                entries,
                width,
            ));
        }
        for (number, (side, entries)) in self.inequalities.iter().enumerate() {
            blocks.push(block(
                format!("matrix inequality {number}"),
                Cone::Semidefinite(*side),
                svec::length(*side),
                entries.iter().copied(),
                width,
            ));
        }
        let mut program = Program { sense: self.sense, ..Program::linear(vec![0.0; width], blocks) };
        for (_, variable, value) in self.objective {
            *program.q.get_mut(variable).unwrap_or(&mut program.constant) += self.sense.sign() * value;
        }
        program
    }
}

/// The α of each power cone that has two weights.
fn exponents(words: &mut Words<'_>) -> Result<Vec<Option<f64>>, InputError> {
    let (count, _) = (
        words.amount("the number of cones", usize::MAX)?,
        words.amount("the number of weights", usize::MAX)?,
    );
    let exponent = |_| {
        let mut weights = Vec::new();
        each(words, |words| words.parse("a weight", finite).map(|weight| weights.push(weight)))?;
        Ok((weights.len() == 2)
            .then(|| weights[0] / (weights[0] + weights[1]))
            .filter(|alpha| 0.0 < *alpha && *alpha < 1.0))
    };
    (0..count).map(exponent).collect()
}

/// A block for each run that is not free. `entries` are in order of row.
fn confined(what: &str, runs: &[(Domain, usize)], mut entries: &[Entry], width: usize) -> Vec<Block> {
    let (mut blocks, mut start) = (Vec::new(), 0);
    for &(domain, size) in runs {
        let own = entries
            .split_off(..entries.partition_point(|&(row, _, _)| row < start + size))
            .unwrap_or_default();
        let (own, name) = (
            own.iter().map(|&(row, variable, value)| (row - start, variable, value)),
            format!("{what} {start}:{}", start + size),
        );
        match domain {
            Domain::Free => {}
            Domain::Plain(cone, sign) => {
                blocks.push(block(name, cone, size, own.map(|(row, j, value)| (row, j, sign * value)), width))
            }
            Domain::Mixed(cone, mix) => {
                let spread = |(row, j, value): Entry| {
                    (0..3).map(move |k| (row - row % 3 + k, j, mix[k][row % 3] * value))
                };
                blocks.push(block(name, cone, size, own.flat_map(spread), width));
            }
        }
        start += size;
    }
    blocks
}

/// The block in which these entries are the slack.
fn block(
    name: String,
    cone: Cone,
    size: usize,
    entries: impl Iterator<Item = Entry> + Clone,
    width: usize,
) -> Block {
    let mut b = vec![0.0; size];
    entries
        .clone()
        .filter(|&(_, variable, _)| variable == CONSTANT)
        .for_each(|(row, _, value)| b[row] += value);
    let terms = entries.filter(|&(_, variable, value)| variable != CONSTANT && value != 0.0);
    Block::new(
        name,
        cone,
        from_entries((size, width), terms.map(|(row, variable, value)| (row, variable, -value))),
        b,
    )
}
