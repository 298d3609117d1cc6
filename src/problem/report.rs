//! The result of solving a problem file, and its JSON form.

use serde::{Serialize, Serializer};

use super::{Field, Figure};
use crate::program::{Certificate, Outcome, Status};

/// The version of the JSON result.
const FORMAT: usize = 1;

/// Everything that a solve found. It serialises to the JSON result.
#[derive(Clone, Debug)]
pub struct Report {
    /// The kind of problem.
    pub kind: &'static str,
    /// The verdict.
    pub status: Status,
    /// The objective; NaN if there is no point.
    pub objective: f64,
    /// The size against which numbers near zero are measured. It is not written.
    pub unit: f64,
    /// The solver that gave the answer.
    pub solver: &'static str,
    /// Its iterations.
    pub iterations: usize,
    /// What the check measured.
    pub certificate: Option<Certificate>,
    /// What the user should know.
    pub warnings: Vec<String>,
    /// The time taken.
    pub seconds: Seconds,
    /// The kind's own results, by key.
    pub fields: Vec<(&'static str, Field)>,
    /// How many of the first fields are the columns of one table. It is not written.
    pub columns: usize,
    /// What a plot shows beside those columns. It is not written.
    pub figures: Vec<Figure>,
}

/// The time that a solve took.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Seconds {
    /// Reading and validating the files.
    pub read: f64,
    /// Everything after that, the check included.
    pub solve: f64,
}

impl Report {
    /// A report that holds no answer.
    pub(crate) fn empty(kind: &'static str, status: Status) -> Self {
        let (warnings, seconds, fields) = Default::default();
        Self {
            kind,
            status,
            objective: f64::NAN,
            unit: 1.0,
            solver: "none",
            iterations: 0,
            certificate: None,
            warnings,
            seconds,
            fields,
            columns: 0,
            figures: Vec::new(),
        }
    }

    /// The report of a standard program, still without its fields.
    pub(crate) fn of(kind: &'static str, outcome: &Outcome) -> Self {
        let Outcome { objective, unit, solver, iterations, certificate, .. } = *outcome;
        Self { objective, unit, solver, iterations, certificate, ..Self::empty(kind, outcome.status.clone()) }
    }

    /// Adds a list that has an entry for each row of the table.
    pub(crate) fn add_column(&mut self, key: &'static str, field: Field) {
        self.fields.insert(self.columns, (key, field));
        self.columns += 1;
    }

    pub(crate) fn add_numbers(&mut self, numbers: impl IntoIterator<Item = (&'static str, f64)>) {
        self.fields.extend(numbers.into_iter().map(|(key, number)| (key, Field::Number(number))));
    }

    /// Those of these fields that it has.
    pub(crate) fn copied(&self, keys: &[&'static str]) -> Vec<(&'static str, Field)> {
        keys.iter().filter_map(|&key| Some((key, self.field(key)?.clone()))).collect()
    }

    /// All that a plot shows: the table's columns of numbers, and then its own figures.
    pub fn plot(&self) -> Vec<Figure> {
        let Some(((along, first), others)) = self.fields[..self.columns].split_first() else {
            return self.figures.clone();
        };
        let place = |row: usize| if let Field::Numbers(numbers) = first { numbers[row] } else { row as f64 };
        let along = if matches!(first, Field::Numbers(_)) {
            (*along).to_owned()
        } else {
            format!("place among the {along}")
        };
        let curves = others.iter().filter_map(|(key, field)| match field {
            Field::Numbers(numbers) => Some(Figure::curve(
                &along,
                key,
                numbers.iter().enumerate().map(|(row, &number)| (place(row), number)),
            )),
            _ => None,
        });
        curves.chain(self.figures.iter().cloned()).collect()
    }

    /// The keys that every JSON result begins with.
    pub fn head(&self) -> Vec<(&'static str, Field)> {
        let text = |text: &str| Field::Text(text.to_owned());
        let numbers = |pairs: Vec<(&str, f64)>| {
            Field::map(pairs.into_iter().map(|(name, value)| (name, Field::Number(value))))
        };
        let mut head = vec![
            ("format", Field::Count(FORMAT)),
            ("kind", text(self.kind)),
            ("status", text(self.status.name())),
        ];
        if let Status::Unverified(reason) = &self.status {
            head.push(("reason", text(&reason.to_string())));
        }
        head.extend([
            ("objective", Field::Number(self.objective)),
            ("solver", text(self.solver)),
            ("iterations", Field::Count(self.iterations)),
            ("certificate", numbers(self.certificate.iter().flat_map(Certificate::figures).collect())),
            ("warnings", Field::names(self.warnings.clone())),
            ("seconds", numbers(vec![("read", self.seconds.read), ("solve", self.seconds.solve)])),
        ]);
        head
    }

    /// One of the kind's own results.
    pub fn field(&self, key: &str) -> Option<&Field> {
        self.fields.iter().find(|(name, _)| *name == key).map(|(_, field)| field)
    }
}

impl Serialize for Report {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.head().iter().chain(&self.fields).map(|(key, field)| (key, field)))
    }
}
