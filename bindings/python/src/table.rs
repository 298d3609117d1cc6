//! Columns as the text of a table, many times faster than pandas writes it.

use std::io::Write;

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

#[derive(FromPyObject)]
pub enum Column<'py> {
    Whole(PyReadonlyArray1<'py, i64>),
    Real(PyReadonlyArray1<'py, f64>),
    Single(PyReadonlyArray1<'py, f32>),
    Words(Vec<String>),
}

fn write_word(text: &mut Vec<u8>, word: &str) -> std::io::Result<()> {
    let is_plain = !word.contains([',', '"', '\n', '\r']);
    if is_plain { text.write_all(word.as_bytes()) } else { write!(text, "\"{}\"", word.replace('"', "\"\"")) }
}

/// With the fewest digits that its own type needs, since a number may be a state's name.
fn write_real(text: &mut Vec<u8>, number: impl Copy + Into<f64> + serde::Serialize) -> std::io::Result<()> {
    match number.into() {
        wide if wide.is_nan() => Ok(()),
        wide if wide.is_infinite() => write!(text, "{wide}"),
        _ => Ok(serde_json::to_writer(text, &number)?),
    }
}

/// The columns are contiguous, and have this many rows.
#[pyfunction]
pub fn table<'py>(
    py: Python<'py>,
    names: Vec<String>,
    columns: Vec<Column<'py>>,
    rows: usize,
) -> PyResult<Bound<'py, PyBytes>> {
    let (mut text, ending) = (Vec::new(), |place: usize| if place + 1 == names.len() { b'\n' } else { b',' });
    for (place, name) in names.iter().enumerate() {
        write_word(&mut text, name)?;
        text.push(ending(place));
    }
    for (row, (place, column)) in
        (0..rows).flat_map(|row| columns.iter().enumerate().map(move |column| (row, column)))
    {
        match column {
            Column::Whole(numbers) => write!(text, "{}", numbers.as_slice()?[row])?,
            Column::Real(numbers) => write_real(&mut text, numbers.as_slice()?[row])?,
            Column::Single(numbers) => write_real(&mut text, numbers.as_slice()?[row])?,
            Column::Words(words) => write_word(&mut text, &words[row])?,
        }
        text.push(ending(place));
    }
    Ok(PyBytes::new(py, &text))
}
