//! Logged transitions in an archive. An array has a row for each step, and may have a first axis of episodes.

use super::{Columns, EPISODE, INPUT, Rows, STATE, TIME, without_next};
use crate::format::InputError;
use crate::format::arrays::{Archive, Array};
use crate::format::table::{TERMINATED, simplified, warn_of_unused};
use crate::program::Sense;
use crate::sim::{Outcome, Transitions};

/// An array with more columns than rows, and than this or four times those, has its steps along the wrong axis.
const WIDE: usize = 50;

/// An array as episodes × steps × entries.
struct Signal {
    name: String,
    shape: [usize; 3],
    array: Array,
}

impl Signal {
    fn read(archive: &mut Archive, name: &str, has_episodes: bool) -> Result<Self, InputError> {
        let array = archive.array(name)?;
        let shape = match (has_episodes, &array.shape[..]) {
            (false, &[steps]) => [1, steps, 1],
            (false, &[steps, entries]) => [1, steps, entries],
            (true, &[episodes, steps]) => [episodes, steps, 1],
            (true, &[episodes, steps, entries]) => [episodes, steps, entries],
            (_, shape) => {
                return Err(archive.error(format!(
                    "array `{name}` has the shape {shape:?}, but needs a row for each step"
                )));
            }
        };
        Ok(Self { name: name.to_owned(), shape, array })
    }

    /// The entries at one step, which are NaN past the last.
    fn at(&self, episode: usize, step: usize) -> impl Iterator<Item = f64> {
        let [episodes, steps, entries] = self.shape;
        let place = move |k| {
            if self.array.is_by_columns {
                episode + episodes * (step + steps * k)
            } else {
                (episode * steps + step) * entries + k
            }
        };
        (0..entries).map(move |k| if step < steps { self.array.values[place(k)] } else { f64::NAN })
    }
}

/// The arrays of the state, the input, the next state, the cost, the two flags, the episode and the time; and the factor that makes a cost.
fn roles(archive: &mut Archive, given: &Columns) -> ([Vec<String>; 8], f64) {
    let present: Vec<(String, Vec<usize>)> =
        archive.names().into_iter().map(|name| (name.clone(), archive.shape(&name))).collect();
    let first = |test: &dyn Fn(&str) -> bool| {
        Vec::from_iter(present.iter().map(|(name, _)| name).find(|name| test(&simplified(name))).cloned())
    };
    let names = |given: Option<Vec<String>>, usual: &[&str]| {
        let exact = usual.iter().filter(|name| archive.has(name)).map(|&name| name.to_owned());
        given.unwrap_or_else(|| {
            exact.chain(usual.iter().flat_map(|&usual| first(&|name| name == usual))).take(1).collect()
        })
    };
    let (x, u) = (names(given.x.clone(), &STATE), names(given.u.clone(), &INPUT));
    let shape_of =
        |name: &String| present.iter().find(|(own, _)| own == name).map_or(&[][..], |(_, shape)| shape);
    let steps =
        x.first().map(shape_of).map_or(&[][..], |shape| &shape[..shape.len().min(2.max(shape.len()) - 1)]);
    // A looser name, such as `run` or `t`, counts only if its array has an entry for each step.
    let is_series = |name: &String| match (shape_of(name), steps) {
        ([own] | [own, 1], [all]) => [*own, own.saturating_add(1)].contains(all),
        (own, all) => own == all,
    };
    let single = |given: &Option<String>, usual: &[&str]| {
        let found = names(given.clone().map(|name| vec![name]), usual);
        Vec::from_iter(
            found.into_iter().filter(|name| given.is_some() || name == usual[0] || is_series(name)),
        )
    };
    let successor = |own: &String| {
        let own = simplified(own);
        first(&|name| {
            without_next(name).is_some_and(|name| {
                name == own || [&name, &own].iter().all(|name| STATE.contains(&name.as_str()))
            })
        })
    };
    let next_x = given.next_x.clone().unwrap_or_else(|| x.iter().flat_map(successor).collect());
    let reward = if given.cost.is_some() { Vec::new() } else { single(&given.reward, &["reward"]) };
    let (sign, cost) = if reward.is_empty() { (1.0, single(&given.cost, &["cost"])) } else { (-1.0, reward) };
    let (terminated, truncated) =
        (single(&given.terminated, &TERMINATED), single(&given.truncated, &["truncated"]));
    let is_clock =
        |name: &String| is_series(name) && next_x.is_empty() && !x.contains(name) && !u.contains(name);
    let time = names(None, &TIME).into_iter().filter(is_clock).collect();
    ([x, u, next_x, cost, terminated, truncated, single(&given.episode, &EPISODE), time], sign)
}

pub(super) fn read(
    archive: &mut Archive,
    given: &Columns,
    warnings: &mut Vec<String>,
) -> Result<Transitions, InputError> {
    let present = archive.names();
    let (all, sign) = roles(archive, given);
    let (Some(first), false) = (all[0].first().cloned(), all[1].is_empty()) else {
        return Err(archive.error("the arrays `x` and `u` are needed; name your own with `columns`"));
    };
    let unused = present.iter().filter(|name| !all.iter().any(|names| names.contains(name)));
    warn_of_unused(("array", "data"), unused, !all[4].is_empty(), warnings)
        .map_err(|cause| archive.error(cause))?;
    let has_episodes = match archive.array(&first)?.shape[..] {
        [_, _, 1] => return Err(archive.error(format!("array `{first}` could hold column vectors, or episodes of one state; give it a row for each step, and any episodes as an array `episode`"))),
        [rows, columns] if columns > rows.max(WIDE.min(4 * rows)) => return Err(archive.error(format!("array `{first}` is {rows}×{columns}, but needs a row for each step; transpose the arrays"))),
        ref shape => shape.len() == 3,
    };
    let mut signals: [Vec<Signal>; 8] = Default::default();
    for (signals, names) in signals.iter_mut().zip(&all) {
        *signals =
            names.iter().map(|name| Signal::read(archive, name, has_episodes)).collect::<Result<_, _>>()?;
    }
    let [x, u, next_x, cost, terminated, truncated, episode, time] = &signals;
    let (width, [episodes, steps, _]) =
        (|signals: &[Signal]| signals.iter().map(|signal| signal.shape[2]).sum::<usize>(), x[0].shape);
    // Without next states, the others may stop a step short of the last state.
    let fits = |signal: &&Signal| {
        signal.shape[0] == episodes
            && signal.shape[2] > 0
            && (signal.shape[1] == steps || next_x.is_empty() && signal.shape[1] + 1 == steps)
    };
    let odd = signals
        .iter()
        .flatten()
        .find(|signal| !fits(signal))
        .or(next_x.first().filter(|_| width(next_x) != width(x)));
    if let Some(odd) = odd.or(signals[3..].iter().flatten().find(|signal| signal.shape[2] != 1)) {
        return Err(archive.error(format!(
            "the data are ragged: array `{}` has the shape {:?}, and `{first}` has {:?}",
            odd.name, odd.array.shape, x[0].array.shape
        )));
    }

    let (mut rows, mut numbers) =
        (Rows { sizes: (width(x), width(u)), ..Rows::default() }, indexmap::IndexSet::new());
    for (signals, entries) in [(x, &mut rows.x), (u, &mut rows.u), (next_x, &mut rows.next_x)] {
        entries.reserve_exact(episodes * steps * width(signals));
    }
    rows.outcomes.reserve_exact(episodes * steps);
    for (run, step) in (0..episodes).flat_map(|run| (0..steps).map(move |step| (run, step))) {
        for (signals, entries) in [(x, &mut rows.x), (u, &mut rows.u), (next_x, &mut rows.next_x)] {
            entries.extend(signals.iter().flat_map(|signal| signal.at(run, step)));
        }
        let entry = |signals: &[Signal], step| signals.first().and_then(|signal| signal.at(run, step).next());
        let flag = |signals| entry(signals, step).is_some_and(|flag| flag.abs() > 0.0);
        rows.outcomes.push(Outcome {
            cost: entry(cost, step).map(|cost| sign * cost),
            terminated: flag(terminated),
            truncated: flag(truncated),
        });
        rows.times.extend(entry(time, step));
        let label =
            episode.first().and_then(|signal| entry(episode, step.min(signal.shape[1].saturating_sub(1))));
        rows.episodes.extend(
            (has_episodes || label.is_some()).then(|| numbers.insert_full((run, label.map(f64::to_bits))).0),
        );
    }
    drop(signals);
    rows.require_order().map_err(|cause| archive.error(cause))?;
    let mut log = rows
        .paired()
        .map_err(|(row, part)| archive.error(format!("row {row}: {part} is missing or not finite")))?;
    log.sense = if sign < 0.0 { Sense::Maximize } else { Sense::Minimize };
    Ok(log)
}
