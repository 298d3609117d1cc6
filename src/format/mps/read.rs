//! The sections of an MPS file, as they are written.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::format::Text;
use crate::format::words::{finite, real};
use crate::program::Sense;

/// Bounds and right-hand sides from this size on mean infinity, as in other solvers.
pub const INFINITE_FROM: f64 = 1e20;
/// The character positions of the six fields of the fixed layout.
const FIELDS: [(usize, usize); 6] = [(1, 3), (4, 12), (14, 22), (24, 36), (39, 47), (49, 61)];
const INTEGER: &str =
    "integer variables are not supported: bellcone solves convex programs, and never relaxes them silently";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Layout {
    Free,
    Fixed,
}

pub(super) struct Fault {
    pub offset: usize,
    pub cause: String,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Relation {
    Free,
    Equal,
    AtMost,
    AtLeast,
}

pub(super) struct Row {
    pub relation: Relation,
    pub right: Option<f64>,
    pub range: Option<f64>,
    last_column: Option<usize>,
}

#[derive(Default)]
pub(super) struct Column {
    pub lower: Option<f64>,
    pub upper: Option<f64>,
    pub bound_offset: usize,
}

/// A file's content before it becomes a program.
#[derive(Default)]
pub(super) struct Sheet<'a> {
    pub sense: Sense,
    pub objective: Option<&'a str>,
    pub rows: IndexMap<&'a str, Row, FxBuildHasher>,
    pub columns: IndexMap<&'a str, Column, FxBuildHasher>,
    /// (row, column, value).
    pub entries: Vec<(usize, usize, f64)>,
    /// Both triangles of Q, each entry with the offset of its line.
    pub quadratic: IndexMap<(usize, usize), (f64, usize), FxBuildHasher>,
    section: Section,
    set_name: Option<&'a str>,
    offset: usize,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Section {
    #[default]
    Name,
    Sense,
    ObjectiveName,
    Rows,
    Columns,
    Right,
    Ranges,
    Bounds,
    Triangle,
    Square,
    End,
}

pub(super) fn sheet(text: &Text, layout: Layout) -> Result<Sheet<'_>, Fault> {
    let mut sheet = Sheet::default();
    let mut fields = Vec::new();
    for (offset, line) in text.lines() {
        sheet.offset = offset;
        sheet.take_line(line, layout, &mut fields).map_err(|cause| Fault { offset, cause })?;
        if sheet.section == Section::End {
            return Ok(sheet);
        }
    }
    Err(Fault {
        offset: sheet.offset,
        cause: "the file ends without ENDATA, so it may be cut short".to_owned(),
    })
}

fn bound(word: &str) -> Result<f64, String> {
    real(word).map(|number| if number.abs() >= INFINITE_FROM { number * f64::INFINITY } else { number })
}

impl<'a> Sheet<'a> {
    fn take_line(&mut self, line: &'a str, layout: Layout, fields: &mut Vec<&'a str>) -> Result<(), String> {
        if line.starts_with('*') {
            // PuLP records the sense only in this comment.
            if line.trim_end() == "*SENSE:Maximize" {
                self.sense = Sense::Maximize;
            }
            return Ok(());
        }
        fields.clear();
        fields.extend(line.split_ascii_whitespace());
        if !line.starts_with([' ', '\t']) && self.open_section(fields)? {
            return Ok(());
        }
        if layout == Layout::Fixed {
            let field = |(start, end): (usize, usize)| {
                line.get(start.min(line.len())..end.min(line.len())).map(str::trim)
            };
            fields.clear();
            fields.extend(FIELDS.into_iter().filter_map(field).filter(|field| !field.is_empty()));
            let letters = |text: &str| text.bytes().filter(|byte| !byte.is_ascii_whitespace()).count();
            if fields.iter().copied().map(letters).sum::<usize>() != letters(line) {
                return Err(
                    "names hold spaces, which needs the fixed layout, but this line leaves its columns"
                        .to_owned(),
                );
            }
        }
        self.take_fields(fields)
    }

    /// Whether these words open a section.
    fn open_section(&mut self, words: &[&'a str]) -> Result<bool, String> {
        let keyword = words[0].to_uppercase();
        self.section = match (keyword.as_str(), words.len()) {
            ("NAME", _) if self.section == Section::Name || self.rows.is_empty() => Section::Name,
            ("OBJSENSE" | "OBJSENS", 1 | 2) => Section::Sense,
            ("OBJNAME", 1 | 2) => Section::ObjectiveName,
            ("ROWS", 1) => Section::Rows,
            ("COLUMNS", 1) => Section::Columns,
            ("RHS", 1) => Section::Right,
            ("RANGES", 1) => Section::Ranges,
            ("BOUNDS", 1) => Section::Bounds,
            ("QUADOBJ", 1) => Section::Triangle,
            ("QSECTION", 1 | 2) if words.get(1).is_none_or(|&row| Some(row) == self.objective) => {
                Section::Triangle
            }
            ("QMATRIX", 1) => Section::Square,
            ("ENDATA", 1) => Section::End,
            ("SOS" | "INDICATORS", 1) => return Err(format!("section {keyword}: {INTEGER}")),
            ("QSECTION" | "QCMATRIX" | "CSECTION", _) => {
                return Err(format!("section {keyword}: only linear constraints are read from MPS files"));
            }
            (_, 1) if !matches!(self.section, Section::Sense | Section::ObjectiveName) => {
                return Err(format!("unknown section `{}`", words[0]));
            }
            _ => return Ok(false),
        };
        self.set_name = None;
        if words.len() == 2 && matches!(self.section, Section::Sense | Section::ObjectiveName) {
            self.take_fields(&words[1..])?;
        }
        Ok(true)
    }

    fn take_fields(&mut self, fields: &[&'a str]) -> Result<(), String> {
        match (self.section, fields) {
            (Section::Sense, [sense]) => {
                self.sense = match sense.to_uppercase().as_str() {
                    "MIN" | "MINIMIZE" | "MINIMISE" => Sense::Minimize,
                    "MAX" | "MAXIMIZE" | "MAXIMISE" => Sense::Maximize,
                    _ => return Err(format!("the sense `{sense}` is neither MIN nor MAX")),
                };
            }
            (Section::ObjectiveName, [name]) => self.objective = Some(name),
            (Section::Rows, [relation, name]) => self.add_row(relation, name)?,
            (Section::Columns, [_, marker, _]) if marker.eq_ignore_ascii_case("'MARKER'") => {
                return Err(INTEGER.to_owned());
            }
            (Section::Columns, [column, pairs @ ..]) if matches!(pairs.len(), 2 | 4) => {
                self.add_entries(column, pairs)?
            }
            (Section::Right | Section::Ranges, _) if (2..=5).contains(&fields.len()) => {
                self.add_sides(fields)?
            }
            (Section::Bounds, [kind, rest @ ..]) if (1..=3).contains(&rest.len()) => {
                self.add_bound(kind, rest)?
            }
            (Section::Triangle | Section::Square, [first, second, value]) => {
                self.add_quadratic(first, second, value)?
            }
            (Section::Name, _) => return Err("expected the section ROWS".to_owned()),
            _ => return Err(format!("a line of this section cannot have {} fields", fields.len())),
        }
        Ok(())
    }

    fn add_row(&mut self, relation: &str, name: &'a str) -> Result<(), String> {
        let relation = match relation {
            "N" | "n" => Relation::Free,
            "E" | "e" => Relation::Equal,
            "L" | "l" => Relation::AtMost,
            "G" | "g" => Relation::AtLeast,
            _ => return Err(format!("the row type `{relation}` is none of N, E, L and G")),
        };
        self.objective = self.objective.or((relation == Relation::Free).then_some(name));
        match self.rows.insert(name, Row { relation, right: None, range: None, last_column: None }) {
            Some(_) => Err(format!("row `{name}` is declared twice")),
            None => Ok(()),
        }
    }

    fn row(&mut self, name: &str) -> Result<(usize, &mut Row), String> {
        let found = self.rows.get_full_mut(name).map(|(index, _, row)| (index, row));
        found.ok_or_else(|| format!("row `{name}` is not declared in ROWS"))
    }

    fn column(&self, name: &str) -> Result<usize, String> {
        self.columns.get_index_of(name).ok_or_else(|| format!("column `{name}` is not declared in COLUMNS"))
    }

    fn add_entries(&mut self, name: &'a str, pairs: &[&str]) -> Result<(), String> {
        let entry = self.columns.entry(name);
        let column = entry.index();
        entry.or_default();
        for &[row_name, number] in pairs.as_chunks().0 {
            let (index, row) = self.row(row_name)?;
            if row.last_column.replace(column) == Some(column) {
                return Err(format!("column `{name}` has two entries in row `{row_name}`"));
            }
            self.entries.push((index, column, finite(number)?));
        }
        Ok(())
    }

    /// Tools differ on whether a second set replaces the first, joins it or is ignored.
    fn require_one_set(&mut self, name: Option<&&'a str>) -> Result<(), String> {
        match (self.set_name, name) {
            (Some(first), Some(&name)) if first != name => {
                Err(format!("`{name}` is a second set beside `{first}`; keep one, or name them alike"))
            }
            _ => {
                self.set_name = self.set_name.or(name.copied());
                Ok(())
            }
        }
    }

    fn add_sides(&mut self, fields: &[&'a str]) -> Result<(), String> {
        let (set_name, pairs) = fields.split_at(fields.len() % 2);
        self.require_one_set(set_name.first())?;
        let is_range = self.section == Section::Ranges;
        for &[row_name, number] in pairs.as_chunks().0 {
            let (_, row) = self.row(row_name)?;
            if (if is_range { &mut row.range } else { &mut row.right }).replace(bound(number)?).is_some() {
                return Err(format!("row `{row_name}` is given twice in this section"));
            }
        }
        Ok(())
    }

    fn add_bound(&mut self, kind: &str, fields: &[&'a str]) -> Result<(), String> {
        let kind = kind.to_uppercase();
        let (set_name, name, value) = match (kind.as_str(), fields) {
            ("BV" | "LI" | "UI" | "SC" | "SI", _) => return Err(format!("bound {kind}: {INTEGER}")),
            ("UP" | "LO" | "FX", [set_name @ .., name, value]) => (set_name.first(), name, bound(value)?),
            ("UP" | "LO" | "FX", _) => return Err(format!("bound {kind} needs a column and a value")),
            ("FR" | "MI" | "PL", [name]) => (None, name, 0.0),
            ("FR" | "MI" | "PL", [set_name, name, ..]) => (Some(set_name), name, 0.0),
            _ => return Err(format!("the bound type `{kind}` is none of UP, LO, FX, FR, MI and PL")),
        };
        self.require_one_set(set_name)?;
        let index = self.column(name)?;
        let column = &mut self.columns[index];
        let (lower, upper) = match kind.as_str() {
            "UP" => (None, Some(value)),
            "LO" => (Some(value), None),
            "FX" => (Some(value), Some(value)),
            "MI" => (Some(f64::NEG_INFINITY), None),
            "PL" => (None, Some(f64::INFINITY)),
            _ => (Some(f64::NEG_INFINITY), Some(f64::INFINITY)),
        };
        *column = Column {
            lower: lower.or(column.lower),
            upper: upper.or(column.upper),
            bound_offset: self.offset,
        };
        Ok(())
    }

    fn add_quadratic(&mut self, first: &str, second: &str, value: &str) -> Result<(), String> {
        let (i, j, entry) = (self.column(first)?, self.column(second)?, (finite(value)?, self.offset));
        if self.quadratic.insert((i, j), entry).is_some() {
            return Err(format!(
                "the entry of `{first}` and `{second}` is given twice; QUADOBJ takes one triangle, and QMATRIX both"
            ));
        }
        if self.section == Section::Triangle {
            self.quadratic.insert((j, i), entry);
        }
        Ok(())
    }
}
