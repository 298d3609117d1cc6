//! A snapshot as TOML, with a row of a matrix or an entry of a map on each line.

use std::fmt::{self, Display, Formatter};

use super::{FORMAT, Snapshot};
use crate::problem::Field;

/// JSON's strings are TOML's too, but for the delete character.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string().replace('\u{7f}', "\\u007f")
}

fn key(name: &str) -> String {
    let is_bare = !name.is_empty()
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-".contains(letter));
    if is_bare { name.to_owned() } else { quoted(name) }
}

fn list(items: impl Iterator<Item = String>) -> String {
    format!("[{}]", items.collect::<Vec<_>>().join(", "))
}

impl Snapshot {
    /// Eight digits, and never −0.
    fn number(&self, value: f64) -> String {
        match format!("{value:.7e}").parse::<f64>() {
            _ if value.abs() < 0.5 * self.resolution || value == 0.0 => "0.0".to_owned(),
            Ok(rounded) if !rounded.is_nan() => format!("{rounded:?}"),
            _ => "nan".to_owned(),
        }
    }

    fn value(&self, field: &Field) -> String {
        let numbers =
            |numbers: &mut dyn Iterator<Item = &f64>| list(numbers.map(|&number| self.number(number)));
        match field {
            Field::Number(number) => self.number(*number),
            Field::Count(count) => count.to_string(),
            Field::Text(text) => quoted(text),
            Field::Numbers(values) => numbers(&mut values.iter()),
            Field::Matrix(matrix) => format!(
                "[\n{}]",
                matrix.row_iter().map(|row| format!("  {},\n", numbers(&mut row.iter()))).collect::<String>()
            ),
            Field::Names(names) => list((0..names.count()).map(|index| quoted(&names.name(index)))),
            Field::Choices { names, chosen } => list(
                chosen
                    .iter()
                    .map(|index| index.map_or(quoted(""), |index| quoted(&names.name(index as usize)))),
            ),
            Field::List(fields) => list(fields.iter().map(|field| self.value(field))),
            Field::Sequence(sequence) => list(sequence.items().map(|field| self.value(&field))),
            Field::Map(fields) => {
                let entries: Vec<String> = fields
                    .iter()
                    .map(|(name, field)| format!("{} = {}", key(name), self.value(field)))
                    .collect();
                format!("{{ {} }}", entries.join(", "))
            }
        }
    }

    fn entries<'a>(
        &self,
        f: &mut Formatter<'_>,
        mut fields: impl Iterator<Item = &'a (String, Field)>,
    ) -> fmt::Result {
        fields.try_for_each(|(name, field)| writeln!(f, "{} = {}", key(name), self.value(field)))
    }
}

impl Display for Snapshot {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "format = {FORMAT}\nkind = {}\nstatus = {}",
            quoted(self.kind),
            quoted(self.status.name())
        )?;
        if self.status.is_success() {
            writeln!(
                f,
                "resolution = {:e}\nobjective = {}",
                self.resolution as f32,
                self.number(self.objective)
            )?;
        }
        self.entries(f, self.fields.iter().filter(|(_, field)| !matches!(field, Field::Map(_))))?;
        for (name, field) in &self.fields {
            if let Field::Map(fields) = field {
                writeln!(f, "\n[{}]", key(name))?;
                self.entries(f, fields.iter())?;
            }
        }
        Ok(())
    }
}
