//! The tables and figures of a sweep.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::{self, Write};

use super::trial::Learner;
use super::{Experiment, Row, Trial};
use crate::problem::{Figure, Series};
use crate::program::Sense;

/// The quantiles of a cell.
const SHARES: [f64; 5] = [0.0, 0.25, 0.5, 0.75, 1.0];

/// One method at one budget, over all seeds.
#[derive(Clone, Debug, PartialEq)]
pub struct Cell {
    /// The method.
    pub method: String,
    /// The budget.
    pub samples: usize,
    /// The seeds that have finished.
    pub trials: usize,
    /// The share of them with a finite cost, which on a linear plant are those that stabilise.
    pub finite: f64,
    /// The least cost, the lower quartile, the median, the upper quartile and the greatest.
    pub costs: [f64; 5],
    /// The same for the regret, if the method has one.
    pub regrets: Option<[f64; 5]>,
}

/// What a sweep has found so far.
#[derive(Clone, Debug)]
pub struct Summary {
    /// The name of the cost: `relative_cost`, `cost` or `reward`.
    pub measure: &'static str,
    /// The cells, method after method.
    pub cells: Vec<Cell>,
    /// The trials that have finished.
    pub finished: usize,
    /// Those of the whole experiment.
    pub trials: usize,
    has_regret: bool,
}

fn quantiles(mut values: Vec<f64>) -> [f64; 5] {
    values.sort_by(f64::total_cmp);
    SHARES.map(|share| {
        let place = share * (values.len() - 1) as f64;
        let (low, high) = (values[place.floor() as usize], values[place.ceil() as usize]);
        if low.is_infinite() {
            low
        } else {
            low + if low == high { 0.0 } else { place.fract() * (high - low) }
        }
    })
}

/// A spreadsheet would run a cell that begins like a formula.
fn text(cell: &str) -> Cow<'_, str> {
    if cell.starts_with(['=', '+', '-', '@', '\t', '\r']) { format!("'{cell}").into() } else { cell.into() }
}

/// The shortest digits that read back, with an exponent where that is shorter.
fn number(value: f64) -> String {
    format!("{value:?}")
}

impl Summary {
    pub(super) fn new(experiment: &Experiment, records: &HashMap<Trial, Vec<Row>>) -> Self {
        let mut cells = Vec::new();
        for (method, learner) in &experiment.methods {
            let trials: Vec<&Vec<Row>> = experiment
                .seeds
                .iter()
                .filter_map(|&seed| records.get(&Trial { method: method.clone(), seed }))
                .collect();
            for (place, &samples) in experiment.budgets.iter().enumerate().filter(|_| !trials.is_empty()) {
                let rows = || trials.iter().map(|rows| &rows[place]);
                cells.push(Cell {
                    method: method.clone(),
                    samples,
                    trials: trials.len(),
                    finite: rows().filter(|row| row.cost.is_finite()).count() as f64 / trials.len() as f64,
                    costs: quantiles(rows().map(|row| row.cost).collect()),
                    regrets: matches!(learner, Learner::Adaptive(_))
                        .then(|| quantiles(rows().map(|row| row.regret.unwrap_or(f64::INFINITY)).collect())),
                });
            }
        }
        let measure = match experiment.arena.sense() {
            _ if experiment.truth.is_some() => "relative_cost",
            Sense::Minimize => "cost",
            Sense::Maximize => "reward",
        };
        let has_regret = experiment.methods.values().any(|learner| matches!(learner, Learner::Adaptive(_)));
        Self {
            measure,
            cells,
            finished: records.len(),
            trials: experiment.methods.len() * experiment.seeds.len(),
            has_regret,
        }
    }

    /// The name of the share with a finite cost.
    pub fn share_name(&self) -> &'static str {
        if self.measure == "relative_cost" { "share_stabilising" } else { "share_finite" }
    }

    pub(super) fn write_trials(
        &self,
        out: &mut dyn Write,
        experiment: &Experiment,
        records: &HashMap<Trial, Vec<Row>>,
    ) -> io::Result<()> {
        let mut table = csv::Writer::from_writer(out);
        table.write_record(
            ["method", "seed", "samples", self.measure]
                .into_iter()
                .chain(self.has_regret.then_some("regret"))
                .chain(["status"]),
        )?;
        for (trial, rows) in experiment.trials().filter_map(|trial| records.get_key_value(&trial)) {
            for (samples, row) in experiment.budgets.iter().zip(rows) {
                let regret = self.has_regret.then(|| row.regret.map_or_default(number));
                let cells = [
                    text(&trial.method).into_owned(),
                    trial.seed.to_string(),
                    samples.to_string(),
                    number(row.cost),
                ];
                table
                    .write_record(cells.into_iter().chain(regret).chain([text(&row.status).into_owned()]))?;
            }
        }
        table.flush()
    }

    pub(super) fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut table = csv::Writer::from_writer(out);
        let header = [
            "method",
            "samples",
            "trials",
            self.share_name(),
            "min",
            "lower_quartile",
            "median",
            "upper_quartile",
            "max",
        ];
        table.write_record(header.into_iter().chain(self.has_regret.then_some("median_regret")))?;
        for cell in &self.cells {
            let regret = self.has_regret.then(|| cell.regrets.map_or_default(|regrets| number(regrets[2])));
            let counts = [
                text(&cell.method).into_owned(),
                cell.samples.to_string(),
                cell.trials.to_string(),
                number(cell.finite),
            ];
            table.write_record(counts.into_iter().chain(cell.costs.map(number)).chain(regret))?;
        }
        table.flush()
    }

    /// Each plot, by the name of its file.
    pub(crate) fn plots(&self) -> Vec<(&'static str, Figure)> {
        let chart = |title: &str, pick: &dyn Fn(&Cell) -> Option<[f64; 5]>| {
            let line = |(colour, cells): (usize, &[Cell])| {
                let known: Vec<(f64, [f64; 5])> = cells
                    .iter()
                    .map(|cell| Some((cell.samples as f64, pick(cell)?)))
                    .collect::<Option<_>>()?;
                let (points, band) = known
                    .into_iter()
                    .map(|(samples, figures)| ((samples, figures[2]), (figures[1], figures[3])))
                    .unzip();
                Some(Series { name: cells[0].method.clone(), colour, points, band, ..Series::default() })
            };
            let series = self
                .cells
                .chunk_by(|one, other| one.method == other.method)
                .enumerate()
                .filter_map(line)
                .collect();
            Figure::Chart {
                labels: ["samples".to_owned(), title.replace('_', " ")],
                series,
                is_logarithmic: true,
            }
        };
        let mut plots = vec![
            ("cost.svg", chart(&format!("{}: median and quartiles", self.measure), &|cell| Some(cell.costs))),
            ("share.svg", chart(self.share_name(), &|cell| Some([cell.finite; 5]))),
        ];
        plots.extend(
            self.has_regret
                .then(|| ("regret.svg", chart("regret: median and quartiles", &|cell| cell.regrets))),
        );
        plots
    }
}
