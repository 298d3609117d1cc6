//! Logged transitions, from a table or from arrays: x, u, and where there are any, next states, costs, flags and episodes.

mod from_arrays;
mod from_table;

use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;

use super::arrays::Archive;
use super::{InputError, Text, extension};
use crate::sim::{Outcome, Transitions};

const STATE: [&str; 2] = ["x", "state"];
const INPUT: [&str; 2] = ["u", "action"];
const EPISODE: [&str; 4] = ["episode", "rollout", "trajectory", "run"];
const TIME: [&str; 4] = ["t", "time", "step", "k"];

/// What a simplified name such as `nextx0` or `xnext` is the successor of.
fn without_next(name: &str) -> Option<String> {
    name.contains("next").then(|| name.replacen("next", "", 1))
}

/// A file's own names for its columns or arrays.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Columns {
    /// The entries of the state.
    pub x: Option<Vec<String>>,
    /// Those of the input.
    pub u: Option<Vec<String>>,
    /// Those of the next state. By default the state's, after `next_`.
    pub next_x: Option<Vec<String>>,
    /// The cost of a step.
    pub cost: Option<String>,
    /// Or its reward.
    pub reward: Option<String>,
    /// Whether nothing follows it.
    pub terminated: Option<String>,
    /// Whether the episode is cut off after it.
    pub truncated: Option<String>,
    /// Its episode.
    pub episode: Option<String>,
}

/// Reads a `.csv` or an `.npz` file, and adds to `warnings` what the user should know of it.
pub fn read(path: &Path, columns: &Columns, warnings: &mut Vec<String>) -> Result<Transitions, InputError> {
    match extension(path).as_str() {
        _ if crate::format::is_table(path) => from_table::read(&Text::read(path)?, columns, warnings),
        "npz" => from_arrays::read(&mut Archive::open(path)?, columns, warnings),
        _ => Err(InputError::new(path, "data must be in a .csv or an .npz file")),
    }
}

/// A file's rows, with NaN for what is missing.
#[derive(Default)]
struct Rows {
    sizes: (usize, usize),
    x: Vec<f64>,
    u: Vec<f64>,
    /// Empty if successive rows are to be paired.
    next_x: Vec<f64>,
    outcomes: Vec<Outcome>,
    /// The number of each row's episode; empty if there is no such column.
    episodes: Vec<usize>,
    /// The clock at each row; empty if there is none.
    times: Vec<f64>,
}

impl Rows {
    /// The rows, episode after episode.
    fn order(&self) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.outcomes.len()).collect();
        order.sort_by_key(|&row| self.episodes.get(row));
        order
    }

    /// The usual time from one row to the next.
    fn period(&self) -> Option<f64> {
        let order = if self.times.is_empty() { Vec::new() } else { self.order() };
        let steps =
            order.array_windows().filter_map(|&[row, next]| Some(self.times.get(next)? - self.times[row]));
        let mut steps: Vec<f64> = steps.filter(|step| step.is_finite()).collect();
        steps.sort_by(f64::total_cmp);
        steps.get(steps.len() / 2).copied()
    }

    fn require_order(&self) -> Result<(), &'static str> {
        let is_reversed = self.next_x.is_empty() && self.period().is_some_and(|period| period < 0.0);
        if is_reversed { Err("the time goes back from row to row; put the oldest first") } else { Ok(()) }
    }

    /// An error is a row, and what it lacks.
    fn paired(mut self) -> Result<Transitions, (usize, &'static str)> {
        let ((n, m), order, period) =
            (self.sizes, self.order(), self.period().filter(|&period| period > 0.0));
        // A row that follows a gap in the clock is not the next state.
        let is_gap = |row: usize, next: usize| {
            period.is_some_and(|period| (self.times[next] - self.times[row] - period).abs() > 0.5 * period)
        };
        let (mut log, unknown) = (Transitions::new(n, m), vec![f64::NAN; n]);
        // Rows that are transitions already, and in order, are only checked. Their memory becomes the log's.
        let is_in_place = !self.next_x.is_empty() && self.episodes.is_sorted();
        log.reserve(if is_in_place { 0 } else { order.len() });
        let is_finite = |entries: &[f64]| entries.iter().all(|entry| entry.is_finite());
        for episode in order.chunk_by(|&one, &other| self.episodes.get(one) == self.episodes.get(other)) {
            for (place, &row) in episode.iter().enumerate() {
                let (outcome, x, u) = (self.outcomes[row], &self.x[row * n..][..n], &self.u[row * m..][..m]);
                // After a flag, the next row begins a new run, unless it is all that is left of a numbered episode.
                let is_last_state = !self.episodes.is_empty() && place + 2 == episode.len();
                let follower = episode
                    .get(place + 1)
                    .filter(|_| is_last_state || !(outcome.terminated || outcome.truncated))
                    .filter(|&&next| !is_gap(row, next));
                let next = self
                    .next_x
                    .get(row * n..(row + 1) * n)
                    .or(follower.map(|&next| &self.x[next * n..][..n]));
                if !is_finite(x) || follower.is_some_and(|&next| !is_finite(&self.x[next * n..][..n])) {
                    return Err((if is_finite(x) { episode[place + 1] } else { row }, "the state"));
                }
                match next.or((outcome.terminated && is_finite(u)).then_some(&unknown)) {
                    None => log.truncate_episode(),
                    Some(_) if !is_finite(u) => return Err((row, "the input")),
                    Some(next) if !outcome.terminated && !is_finite(next) => {
                        return Err((row, "the next state"));
                    }
                    Some(_) if outcome.cost.is_some_and(|cost| !cost.is_finite()) => {
                        return Err((row, "the cost or reward"));
                    }
                    Some(_) if is_in_place => {}
                    Some(next) => log.push(x, u, next, outcome),
                }
            }
            log.truncate_episode();
            let last = &mut self.outcomes[episode[episode.len() - 1]];
            last.truncated |= !last.terminated;
        }
        Ok(if is_in_place {
            Transitions::of_columns(self.sizes, [self.x, self.u, self.next_x], self.outcomes)
        } else {
            log
        })
    }
}
