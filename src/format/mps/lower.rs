//! From the rows, ranges and bounds of an MPS file to the standard program.

use sprs::CsMat;

use super::read::{Column, Fault, Relation, Row, Sheet};
use super::{Mps, Origin};
use crate::linalg::{from_entries, from_raw_rows};
use crate::program::{Block, Cone, Program};

/// The rows of one block, as they are gathered.
#[derive(Default)]
struct Gathered {
    ends: Vec<usize>,
    columns: Vec<usize>,
    values: Vec<f64>,
    b: Vec<f64>,
    origins: Vec<Origin>,
}

impl Gathered {
    /// Adds sign · (limit − a'x) to the block.
    fn push(&mut self, origin: Origin, sign: f64, (columns, values): (&[usize], &[f64]), limit: f64) {
        self.columns.extend(columns);
        self.values.extend(values.iter().map(|value| sign * value));
        self.ends.push(self.columns.len());
        self.b.push(sign * limit);
        self.origins.push(origin);
    }

    fn into_block(self, name: &str, cone: Cone, width: usize) -> Block {
        let offsets = [0].into_iter().chain(self.ends).collect();
        Block::new(name, cone, from_raw_rows(width, offsets, self.columns, self.values), self.b)
    }
}

impl Row {
    fn limits(&self) -> (f64, f64) {
        let (right, width) = (self.right.unwrap_or(0.0), self.range.map_or(f64::INFINITY, f64::abs));
        let away = |sign: f64| if width.is_finite() { right + sign * width } else { sign * width };
        match (self.relation, self.range) {
            (Relation::Free, _) => (f64::NEG_INFINITY, f64::INFINITY),
            (Relation::Equal, None) => (right, right),
            (Relation::Equal, Some(range)) if range < 0.0 => (away(-1.0), right),
            (Relation::AtMost, _) => (away(-1.0), right),
            (Relation::Equal | Relation::AtLeast, _) => (right, away(1.0)),
        }
    }
}

impl Column {
    fn limits(&self, name: &str) -> Result<(f64, f64), Fault> {
        match (self.lower, self.upper.unwrap_or(f64::INFINITY)) {
            (None, upper) if upper < 0.0 => Err(Fault {
                offset: self.bound_offset,
                cause: format!(
                    "column `{name}` has a negative UP bound and no lower bound, which tools read differently; add a MI or LO bound"
                ),
            }),
            (lower, upper) => Ok((lower.unwrap_or(0.0), upper)),
        }
    }
}

pub(super) fn to_program(sheet: Sheet<'_>) -> Result<Mps, Fault> {
    let (width, sign) = (sheet.columns.len(), sheet.sense.sign());
    let matrix: CsMat<f64> =
        from_entries((sheet.rows.len(), width), sheet.entries.iter().copied().filter(|entry| entry.2 != 0.0));
    let row_entries = |row: usize| {
        let entries = matrix.indptr().outer_inds_sz(row);
        (&matrix.indices()[entries.clone()], &matrix.data()[entries])
    };

    let (mut equalities, mut inequalities) = (Gathered::default(), Gathered::default());
    let mut confine = |origin: &dyn Fn(f64) -> Origin,
                       entries: (&[usize], &[f64]),
                       (lower, upper): (f64, f64)| {
        if lower == upper {
            return equalities.push(origin(1.0), 1.0, entries, upper);
        }
        if upper < f64::INFINITY {
            inequalities.push(origin(1.0), 1.0, entries, upper);
        }
        if lower > f64::NEG_INFINITY {
            inequalities.push(origin(if upper < f64::INFINITY { -1.0 } else { 1.0 }), -1.0, entries, lower);
        }
    };
    for (index, row) in sheet.rows.values().enumerate() {
        confine(&|sign| Origin::Row { index, sign }, row_entries(index), row.limits());
    }
    for (index, (name, column)) in sheet.columns.iter().enumerate() {
        confine(&|_| Origin::Bound(index), (&[index], &[1.0]), column.limits(name)?);
    }
    let origins = [equalities.origins.as_slice(), &inequalities.origins].concat();
    let blocks = vec![
        equalities.into_block("equalities", Cone::Zero, width),
        inequalities.into_block("inequalities", Cone::Nonnegative, width),
    ];

    let mut program =
        Program { sense: sheet.sense, p: quadratic(&sheet)?, ..Program::linear(vec![0.0; width], blocks) };
    if let Some(name) = sheet.objective {
        let missing =
            || Fault { offset: 0, cause: format!("the objective `{name}` is not declared in ROWS") };
        let (index, _, row) = sheet.rows.get_full(name).ok_or_else(missing)?;
        let (columns, costs) = row_entries(index);
        columns.iter().zip(costs).for_each(|(&column, cost)| program.q[column] = sign * cost);
        program.constant = -sign * row.right.unwrap_or(0.0);
    }
    let (columns, rows) = (sheet.columns.keys(), sheet.rows.keys());
    Ok(Mps {
        program,
        columns: columns.map(|&name| name.to_owned()).collect(),
        rows: rows.map(|&name| name.to_owned()).collect(),
        origins,
    })
}

/// The upper triangle of P.
fn quadratic(sheet: &Sheet<'_>) -> Result<CsMat<f64>, Fault> {
    for (&(i, j), &(value, offset)) in &sheet.quadratic {
        let mirror = sheet.quadratic.get(&(j, i)).map_or(0.0, |entry| entry.0);
        if (value - mirror).abs() > 1e-9 * value.abs() {
            return Err(Fault {
                offset,
                cause: "QMATRIX is not symmetric here; it takes both triangles, and QUADOBJ one".to_owned(),
            });
        }
    }
    let upper = sheet.quadratic.iter().filter(|((i, j), _)| i <= j);
    let width = sheet.columns.len();
    Ok(from_entries((width, width), upper.map(|(&(i, j), &(value, _))| (i, j, sheet.sense.sign() * value))))
}
