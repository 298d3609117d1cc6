//! Comparing the text of two snapshots.

use std::fmt;

use toml::{Table, Value};

use super::FORMAT;

/// Twice the default tolerance, and rounding: how far two checked objectives or values can be apart.
const CHECKED: f64 = 2.2e-6;
/// Variables, duals and outputs are less well determined: to this share of each entry, and half of it of the largest.
const DERIVED: f64 = 2e-5;

/// Why a stored snapshot cannot be compared.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum SnapshotError {
    /// It is not a snapshot's text.
    #[error("the snapshot is damaged: {0}")]
    Damaged(String),
    /// A later release wrote it.
    #[error("the snapshot has format {0}, which needs a later release of bellcone")]
    TooNew(i64),
}

/// One entry that is not the same.
#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    /// Its place, such as `variables.P[0][1]`.
    pub place: String,
    /// What the stored snapshot has.
    pub stored: String,
    /// What the new one has.
    pub found: String,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {} → {}", self.place, self.stored, self.found)
    }
}

/// Where two snapshots differ by more than their tolerance.
pub fn differences(stored: &str, found: &str) -> Result<Vec<Difference>, SnapshotError> {
    if stored == found && stored.starts_with(&format!("format = {FORMAT}\n")) {
        return Ok(Vec::new());
    }
    let ((stored, one), (found, other)) = (parse(stored)?, parse(found)?);
    let mut comparison = Comparison { resolution: one.max(other), differences: Vec::new() };
    comparison.tables("", &stored, &found);
    Ok(comparison.differences)
}

/// The entries to compare, and the resolution.
fn parse(text: &str) -> Result<(Table, f64), SnapshotError> {
    let mut table: Table =
        toml::from_str(text).map_err(|error| SnapshotError::Damaged(error.message().to_owned()))?;
    match table.remove("format").and_then(|format| format.as_integer()) {
        Some(FORMAT) => {}
        Some(format) if format > FORMAT => return Err(SnapshotError::TooNew(format)),
        _ => return Err(SnapshotError::Damaged("it has no `format`".to_owned())),
    }
    let resolution = table.remove("resolution").as_ref().and_then(number).unwrap_or(0.0);
    Ok((table, resolution))
}

fn number(value: &Value) -> Option<f64> {
    value.as_float().or(value.as_integer().map(|integer| integer as f64))
}

/// The largest finite magnitude.
fn size(value: &Value) -> f64 {
    match value {
        Value::Array(items) => items.iter().map(size).fold(0.0, f64::max),
        _ => number(value).filter(|number| number.is_finite()).map_or(0.0, f64::abs),
    }
}

fn shown(value: Option<&Value>) -> String {
    match value {
        None => "nothing".to_owned(),
        Some(Value::Array(items)) if items.len() > 8 => format!("a list of {}", items.len()),
        Some(Value::Table(table)) if table.len() > 8 => format!("a table of {}", table.len()),
        Some(Value::Float(number)) => format!("{number:?}"),
        Some(value) => value.to_string(),
    }
}

struct Comparison {
    resolution: f64,
    differences: Vec<Difference>,
}

impl Comparison {
    fn tables(&mut self, prefix: &str, stored: &Table, found: &Table) {
        for key in stored.keys().chain(found.keys().filter(|key| !stored.contains_key(*key))) {
            let place = format!("{prefix}{key}");
            match (stored.get(key), found.get(key)) {
                (Some(Value::Table(stored)), Some(Value::Table(found))) => {
                    self.tables(&format!("{place}."), stored, found)
                }
                (Some(stored), Some(found)) => {
                    let is_checked = place == "objective" || place.starts_with("states.");
                    let slack = match is_checked {
                        true => (self.resolution, CHECKED),
                        false => (self.resolution + 0.5 * DERIVED * size(stored).max(size(found)), DERIVED),
                    };
                    self.values(place, stored, found, slack);
                }
                (stored, found) => self.note(place, stored, found),
            }
        }
    }

    /// `slack` is an absolute part and a share of the number.
    fn values(
        &mut self,
        place: String,
        stored: &Value,
        found: &Value,
        slack @ (absolute, share): (f64, f64),
    ) {
        match (stored, found, number(stored).zip(number(found))) {
            (_, _, Some((one, other)))
                if one == other
                    || (one - other).is_finite()
                        && (one - other).abs() <= absolute + share * one.abs().min(other.abs())
                    || one.is_nan() && other.is_nan() => {}
            (Value::Array(stored), Value::Array(found), _)
                if stored.len() == found.len() && !stored.iter().any(Value::is_str) =>
            {
                for (index, (stored, found)) in stored.iter().zip(found).enumerate() {
                    self.values(format!("{place}[{index}]"), stored, found, slack);
                }
            }
            _ if stored == found => {}
            _ => self.note(place, Some(stored), Some(found)),
        }
    }

    fn note(&mut self, place: String, stored: Option<&Value>, found: Option<&Value>) {
        self.differences.push(Difference { place, stored: shown(stored), found: shown(found) });
    }
}
