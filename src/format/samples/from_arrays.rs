//! Logged transitions in an archive. An array has a row for each step, and may have a first axis of episodes.

use super::{Columns, Rows};
use crate::format::InputError;
use crate::format::arrays::{Archive, Array};
use crate::program::Sense;
use crate::sim::{Outcome, Transitions};

/// An array with more columns than this, and than rows, has its steps along the wrong axis.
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

pub(super) fn read(archive: &mut Archive, given: &Columns) -> Result<Transitions, InputError> {
    let names = |given: Option<Vec<String>>, usual: &[&str]| {
        given.unwrap_or_else(|| {
            usual.iter().find(|name| archive.has(name)).map(|&name| name.to_owned()).into_iter().collect()
        })
    };
    let single = |given: &Option<String>, usual| names(given.clone().map(|name| vec![name]), &[usual]);
    let (x, u) = (names(given.x.clone(), &["x", "state"]), names(given.u.clone(), &["u", "action"]));
    let successors: Vec<String> =
        x.iter().map(|name| format!("next_{name}")).filter(|name| archive.has(name)).collect();
    let reward = if given.cost.is_some() { Vec::new() } else { single(&given.reward, "reward") };
    let (sign, cost) = if reward.is_empty() { (1.0, single(&given.cost, "cost")) } else { (-1.0, reward) };
    let all = [
        x,
        u,
        given.next_x.clone().unwrap_or(successors),
        cost,
        single(&given.terminated, "terminated"),
        single(&given.truncated, "truncated"),
        single(&given.episode, "episode"),
    ];
    let (Some(first), false) = (all[0].first(), all[1].is_empty()) else {
        return Err(
            archive.error("the arrays `x` and `u` are needed, in lower case; name your own with `columns`")
        );
    };
    let has_episodes = match archive.array(first)?.shape[..] {
        [_, _, 1] => return Err(archive.error(format!("array `{first}` could hold column vectors, or episodes of one state; give it a row for each step, and any episodes as an array `episode`"))),
        [rows, columns] if columns > rows.max(WIDE) => return Err(archive.error(format!("array `{first}` is {rows}×{columns}, but needs a row for each step; transpose the arrays"))),
        ref shape => shape.len() == 3,
    };
    let mut signals: [Vec<Signal>; 7] = Default::default();
    for (signals, names) in signals.iter_mut().zip(&all) {
        *signals =
            names.iter().map(|name| Signal::read(archive, name, has_episodes)).collect::<Result<_, _>>()?;
    }
    let [x, u, next_x, cost, terminated, truncated, episode] = &signals;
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
        let label =
            episode.first().and_then(|signal| entry(episode, step.min(signal.shape[1].saturating_sub(1))));
        rows.episodes.extend(
            (has_episodes || label.is_some()).then(|| numbers.insert_full((run, label.map(f64::to_bits))).0),
        );
    }
    drop(signals);
    let mut log = rows
        .paired()
        .map_err(|(row, part)| archive.error(format!("row {row}: {part} is missing or not finite")))?;
    log.sense = if sign < 0.0 { Sense::Maximize } else { Sense::Minimize };
    Ok(log)
}
