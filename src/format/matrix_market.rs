//! Matrix Market files of real numbers: sparse or dense, general or symmetric.

use faer::Mat;

use super::matrices::Data;
use super::words::{Words, real};
use super::{InputError, Text};
use crate::linalg::from_entries;

/// The most rows or columns.
const SIDE_LIMIT: usize = 100_000_000;

/// Reads an `.mtx` file.
pub fn read(text: &Text) -> Result<Data, InputError> {
    let banner = text.lines().next().map_or_default(|(_, line)| line.to_lowercase());
    let ["%%matrixmarket", "matrix", layout @ ("coordinate" | "array"), field, symmetry] =
        banner.split_whitespace().collect::<Vec<_>>()[..]
    else {
        return Err(text.error_at(0, "the first line must read `%%MatrixMarket matrix`, `coordinate` or `array`, `real`, `integer` or `pattern`, and a symmetry"));
    };
    if !["real", "double", "integer", "unsigned-integer", "pattern"].contains(&field) {
        return Err(text
            .error_at(0, format!("its entries are `{field}`, but must be `real`, `integer` or `pattern`")));
    }
    let mirror = match symmetry {
        "general" => None,
        "symmetric" | "hermitian" => Some(1.0),
        "skew-symmetric" => Some(-1.0),
        _ => return Err(text.error_at(0, format!("unknown symmetry `{symmetry}`"))),
    };
    let mut words = Words::new(text, '%');
    let (rows, columns) = (words.amount("the rows", SIDE_LIMIT)?, words.amount("the columns", SIDE_LIMIT)?);
    if mirror.is_some() && rows != columns || rows * columns == 0 {
        return Err(words.error(format!("a {symmetry} matrix cannot be {rows}×{columns}")));
    }
    let mut entries = Vec::new();
    let mut add = |i: usize, j: usize, value: f64| {
        entries.push((i, j, value));
        entries.extend(mirror.filter(|_| i != j).map(|sign| (j, i, sign * value)));
    };
    if layout == "coordinate" {
        let mut has_sides = [false; 2];
        for _ in 0..words.amount("the entries", usize::MAX)? {
            let (i, j) = (words.index("row", 1, rows)?, words.index("column", 1, columns)?);
            has_sides[usize::from(i < j)] |= i != j;
            if mirror.is_some() && has_sides == [true; 2] {
                return Err(words.error("a symmetric matrix lists one triangle only"));
            }
            add(i, j, if field == "pattern" { 1.0 } else { words.parse("a value", real)? });
        }
    } else {
        let first_row = |j: usize| mirror.map_or(0, |sign| j + usize::from(sign < 0.0));
        for (i, j) in (0..columns).flat_map(|j| (first_row(j)..rows).map(move |i| (i, j))) {
            add(i, j, words.parse("a value", real)?);
        }
    }
    if words.next().is_some() {
        return Err(words.error("there are more entries than the header says"));
    }
    if layout == "coordinate" {
        return Ok(Data::Sparse(from_entries((rows, columns), entries.iter().copied())));
    }
    let mut matrix = Mat::zeros(rows, columns);
    entries.into_iter().for_each(|(i, j, value)| matrix[(i, j)] = value);
    Ok(Data::Dense(matrix.into()))
}
