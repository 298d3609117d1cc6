//! A report in a few lines, for a person.

use std::io::{self, Write};

use crate::experiment::Summary;
use crate::problem::{Field, Report};

/// The most rows of any list, and the most numbers in a row.
const ROWS: usize = 12;
const COLUMNS: usize = 8;

pub(super) fn write(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    writeln!(out, "status     {}", report.status)?;
    if !report.objective.is_nan() {
        writeln!(out, "objective  {}", number(report.objective))?;
    }
    if let Some(certificate) = &report.certificate {
        let figures = certificate
            .figures()
            .into_iter()
            .map(|(name, value)| format!("{} {value:.1e}", name.replace('_', " ")));
        writeln!(out, "checked    {}", figures.collect::<Vec<_>>().join(", "))?;
    }
    let Report { solver, iterations, seconds, .. } = report;
    writeln!(
        out,
        "solver     {solver}, {iterations} iterations, {:.3} s (reading {:.3} s)",
        seconds.solve, seconds.read
    )?;
    report.warnings.iter().try_for_each(|warning| writeln!(out, "warning    {warning}"))?;

    let (columns, others) = report.fields.split_at(report.columns);
    // A stored problem repeats the user's own file.
    let others = others.iter().filter(|(key, _)| *key != "problem");
    if let Some((_, first)) = columns.first() {
        writeln!(out)?;
        let header = columns.iter().map(|(key, _)| (*key).to_owned()).collect();
        let row = |index| columns.iter().map(|(_, field)| entry(field, index)).collect();
        let rows: Vec<Vec<String>> =
            [header].into_iter().chain((0..length(first).min(ROWS)).map(row)).collect();
        table(out, "", &rows, length(first))?;
    }
    let is_map = |(_, field): &&(&str, Field)| matches!(field, Field::Map(_));
    let plain: Vec<Vec<String>> =
        others.clone().filter(|field| !is_map(field)).flat_map(|(key, field)| labelled(key, field)).collect();
    if !plain.is_empty() {
        writeln!(out)?;
        table(out, "", &plain, 0)?;
    }
    for (key, field) in others {
        if let Field::Map(fields) = field {
            writeln!(out, "\n{key}")?;
            let rows: Vec<Vec<String>> =
                fields.iter().take(ROWS).flat_map(|(name, field)| labelled(name, field)).collect();
            table(out, "  ", &rows, fields.len())?;
        }
    }
    Ok(())
}

/// Each method at the largest budget.
pub(super) fn write_sweep(out: &mut dyn Write, summary: &Summary) -> io::Result<()> {
    let header =
        ["method", "samples", "trials", &format!("median {}", summary.measure), summary.share_name()]
            .map(|key| key.replace('_', " "));
    let last = summary.cells.chunk_by(|one, other| one.method == other.method).filter_map(<[_]>::last);
    let rows = last.map(|cell| {
        vec![
            name(&cell.method),
            cell.samples.to_string(),
            cell.trials.to_string(),
            number(cell.costs[2]),
            number(cell.finite),
        ]
    });
    table(out, "", &[header.to_vec()].into_iter().chain(rows).collect::<Vec<_>>(), 0)
}

/// Seven significant digits, which is what the default tolerance vouches for.
fn number(value: f64) -> String {
    let rounded: f64 = format!("{value:.6e}").parse().unwrap_or(value);
    if rounded == 0.0 || (1e-4..1e10).contains(&rounded.abs()) {
        format!("{}", rounded + 0.0)
    } else {
        format!("{rounded:e}")
    }
}

/// A name as it is safe to show on a terminal.
fn name(text: &str) -> String {
    text.chars().map(|letter| if letter.is_control() { ' ' } else { letter }).collect()
}

fn length(field: &Field) -> usize {
    match field {
        Field::Number(_) | Field::Count(_) | Field::Text(_) => 1,
        Field::Numbers(numbers) => numbers.len(),
        Field::Matrix(matrix) => matrix.nrows(),
        Field::Names(names) => names.count(),
        Field::Choices { chosen, .. } => chosen.len(),
        Field::List(fields) => fields.len(),
        Field::Sequence(sequence) => sequence.items().len(),
        Field::Map(fields) => fields.len(),
    }
}

fn entry(field: &Field, index: usize) -> String {
    match field {
        Field::Number(value) => number(*value),
        Field::Count(count) => count.to_string(),
        Field::Text(text) => name(text),
        Field::Numbers(numbers) => number(numbers[index]),
        Field::Matrix(matrix) => {
            cells(&Field::Numbers(matrix.row(index).iter().copied().collect())).join(" ")
        }
        Field::Names(names) => name(&names.name(index)),
        Field::Choices { names, chosen } => {
            chosen[index].map_or("-".to_owned(), |chosen| name(&names.name(chosen as usize)))
        }
        Field::List(fields) if matches!(fields[index], Field::Count(_)) => entry(&fields[index], 0),
        Field::List(fields) => format!("[{}]", cells(&fields[index]).join(", ")),
        Field::Sequence(sequence) => {
            sequence.items().nth(index).map_or_default(|item| cells(&item).join(", "))
        }
        Field::Map(fields) => format!("{} {}", name(&fields[index].0), cells(&fields[index].1).join(" ")),
    }
}

/// The first entries of a field.
fn cells(field: &Field) -> Vec<String> {
    let more = (length(field) > COLUMNS).then(|| format!("… {} in all", length(field)));
    (0..length(field).min(COLUMNS)).map(|index| entry(field, index)).chain(more).collect()
}

/// The table rows of one named value.
fn labelled(label: &str, field: &Field) -> Vec<Vec<String>> {
    let mut rows = match field {
        Field::Matrix(matrix) if matrix.nrows() > COLUMNS && matrix.ncols() <= COLUMNS => {
            let row = |row: usize| matrix.row(row).iter().copied().map(number).collect();
            vec![row(0), row(1), row(2), vec![format!("… {} rows", matrix.nrows())], row(matrix.nrows() - 1)]
        }
        Field::Matrix(matrix) if matrix.nrows().max(matrix.ncols()) > COLUMNS => {
            vec![vec![format!("{}×{} matrix", matrix.nrows(), matrix.ncols())]]
        }
        Field::Matrix(matrix) => {
            matrix.row_iter().map(|row| row.iter().copied().map(number).collect()).collect()
        }
        Field::Numbers(seconds) if label == "step_seconds" => {
            let mut sorted = seconds.clone();
            sorted.sort_by(f64::total_cmp);
            sorted
                .last()
                .map(|worst| {
                    vec![format!("median {:.1e}", sorted[sorted.len() / 2]), format!("worst {worst:.1e}")]
                })
                .into_iter()
                .collect()
        }
        Field::List(_) | Field::Sequence(_) => {
            vec![vec![format!("{} in all", length(field))]]
        }
        Field::Names(_) | Field::Map(_) => vec![vec![cells(field).join(", ")]],
        _ => vec![cells(field)],
    };
    for (index, row) in rows.iter_mut().enumerate() {
        row.insert(0, if index == 0 { name(label) } else { String::new() });
    }
    rows
}

/// Aligned rows that show the first of `total` items.
fn table(out: &mut dyn Write, indent: &str, rows: &[Vec<String>], total: usize) -> io::Result<()> {
    let width = |column: usize| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(|cell| cell.chars().count())
            .max()
            .unwrap_or(0)
            .min(60)
    };
    for row in rows {
        let line: String =
            row.iter().enumerate().map(|(column, cell)| format!("{cell:0$}  ", width(column))).collect();
        writeln!(out, "{indent}{}", line.trim_end())?;
    }
    match total > ROWS {
        true => writeln!(out, "{indent}… and {} more; --json or --output gives all", total - ROWS),
        false => Ok(()),
    }
}
