//! Logged transitions in a table.

use std::time::UNIX_EPOCH;

use indexmap::IndexSet;

use super::{Columns, EPISODE, INPUT, Rows, STATE, TIME, without_next};
use crate::format::table::{TERMINATED, Table, bare, is_missing, simplified, warn_of_unused};
use crate::format::{InputError, Text, unknown};
use crate::mdp::identity;
use crate::program::Sense;
use crate::sim::{Outcome, Transitions};

/// Where everything stands in the header.
struct Layout {
    x: Vec<usize>,
    u: Vec<usize>,
    next_x: Vec<usize>,
    /// The column, and the factor that makes it a cost.
    cost: Option<(usize, f64)>,
    terminated: Option<usize>,
    truncated: Option<usize>,
    episode: Option<usize>,
    time: Option<usize>,
}

/// The number in a simplified name such as `x2`. A bare stem has 0.
fn number_after(name: &str, stems: [&str; 2]) -> Option<usize> {
    let rest = stems.iter().find_map(|stem| name.strip_prefix(stem))?;
    if rest.is_empty() { Some(0) } else { rest.parse().ok() }
}

/// A number, a date with its time, or hours, minutes and seconds.
fn seconds(cell: &str) -> Option<f64> {
    let dated = || {
        let local =
            cell.get(19..).and_then(|rest| rest.find(['+', '-'])).map_or(cell, |zone| &cell[..19 + zone]);
        let time = if local.len() == 10 { " 00:00:00" } else { "" };
        humantime::parse_rfc3339_weak(&format!("{local}{time}")).ok()?.duration_since(UNIX_EPOCH).ok()
    };
    let counted = || {
        let (days, clock) = cell.split_once(" days ").unwrap_or(("0", cell));
        let clock = clock
            .split(':')
            .try_fold(0.0, |sum, part| Some(60.0 * sum + part.replace(',', ".").parse::<f64>().ok()?));
        Some(86_400.0 * days.parse::<f64>().ok()? + clock?)
    };
    cell.parse().ok().or_else(counted).or_else(|| Some(dated()?.as_secs_f64()))
}

impl Layout {
    fn new(table: &Table<'_>, given: &Columns) -> Result<Self, InputError> {
        let whole: Vec<String> = table.header().iter().map(|name| simplified(name)).collect();
        // `x (raw)` beside `x` or `x0` is another column, and no state with its unit.
        let is_taken = |short: &String| {
            let is_numbered = |stems| {
                number_after(short, stems) == Some(0)
                    && whole.iter().any(|name| number_after(name, stems).is_some())
            };
            whole.contains(short) || [STATE, INPUT].into_iter().any(is_numbered)
        };
        let header: Vec<String> = table
            .header()
            .iter()
            .zip(&whole)
            .map(|(name, whole)| Some(bare(name)).filter(|short| !is_taken(short)).unwrap_or(whole.clone()))
            .collect();
        let named = |name: &String| match table.header().iter().position(|own| own == name) {
            Some(column) => Ok(column),
            None => table
                .column(&[&simplified(name)])?
                .ok_or_else(|| table.error(unknown("column", name, table.header()))),
        };
        let single = |name: &Option<String>, usual: &[&str]| {
            name.as_ref().map_or_else(|| table.column(usual), |name| named(name).map(Some))
        };
        let several = |names: &Option<Vec<String>>, stems: [&str; 2], key: &str| {
            let mut found: Vec<(usize, usize)> = header
                .iter()
                .zip(0..)
                .filter_map(|(name, column)| Some((number_after(name, stems)?, column)))
                .collect();
            found.sort_unstable();
            let columns = match (names, found.array_windows().find(|[one, next]| next.0 != one.0 + 1)) {
                (Some(names), _) => names.iter().map(named).collect::<Result<Vec<_>, _>>()?,
                (None, Some(two)) => {
                    let [one, other] = two.map(|(_, column)| &table.header()[column]);
                    return Err(table.error(format!("columns `{one}` and `{other}` are not numbered one after the other; name them under `columns`")));
                }
                (None, None) => found.into_iter().map(|(_, column)| column).collect(),
            };
            let cause = format!(
                "there are no columns `{key}0`, `{key}1` and so on; name your own with `columns = {{ x = [...], u = [...] }}`"
            );
            if columns.is_empty() { Err(table.error(cause)) } else { Ok(columns) }
        };
        let (x, u) = (several(&given.x, STATE, "x")?, several(&given.u, INPUT, "u")?);
        let successor = |&column: &usize| {
            header.iter().position(|name| without_next(name).as_ref() == Some(&header[column]))
        };
        let next_x = match &given.next_x {
            Some(_) => several(&given.next_x, STATE, "next_x")?,
            None => x.iter().filter_map(successor).collect(),
        };
        let is_stray = |column: &usize| {
            given.x.is_none()
                && !next_x.contains(column)
                && without_next(&header[*column]).is_some_and(|name| number_after(&name, STATE).is_some())
        };
        let found = next_x.len() + (0..header.len()).filter(is_stray).count();
        if found != 0 && (found, next_x.len()) != (x.len(), x.len()) {
            return Err(table.error(format!(
                "the data are ragged: the {} columns of the state do not match the {found} of the next state",
                x.len()
            )));
        }
        let reward = if given.cost.is_some() { None } else { single(&given.reward, &["reward"])? };
        let is_free = |column: &usize| !x.contains(column) && !u.contains(column);
        Ok(Self {
            cost: reward
                .map(|column| (column, -1.0))
                .or(single(&given.cost, &["cost"])?.map(|column| (column, 1.0))),
            terminated: single(&given.terminated, &TERMINATED)?,
            truncated: single(&given.truncated, &["truncated"])?,
            episode: single(&given.episode, &EPISODE)?,
            time: header.iter().position(|name| TIME.contains(&name.as_str())).filter(is_free),
            x,
            u,
            next_x,
        })
    }

    fn uses(&self, column: usize) -> bool {
        let singles =
            [self.cost.map(|cost| cost.0), self.terminated, self.truncated, self.episode, self.time];
        singles.contains(&Some(column))
            || [&self.x, &self.u, &self.next_x].iter().any(|columns| columns.contains(&column))
    }
}

/// Reads a table with a row for each step.
pub(super) fn read(
    text: &Text,
    columns: &Columns,
    warnings: &mut Vec<String>,
) -> Result<Transitions, InputError> {
    let own: Vec<String> =
        [&columns.x, &columns.u].into_iter().flatten().flatten().map(|name| bare(name)).collect();
    let is_known = |name: &str| {
        own.iter().any(|own| own == name)
            || [STATE, INPUT]
                .into_iter()
                .any(|stems| number_after(&without_next(name).unwrap_or(name.to_owned()), stems).is_some())
            || [&["cost", "reward"][..], &TERMINATED, &EPISODE, &TIME].concat().contains(&name)
    };
    let open = || Table::with_header(text, is_known);
    let table = open()?;
    let layout = Layout::new(&table, columns)?;
    let unused =
        table.header().iter().enumerate().filter(|&(column, _)| !layout.uses(column)).map(|(_, name)| name);
    warn_of_unused(("column", "data"), unused, layout.terminated.is_some(), warnings)
        .map_err(|cause| table.error(cause))?;
    let names_within = |rows: usize| {
        [(&layout.x, "state"), (&layout.u, "action")].map(|(columns, name)| {
            let mut table = open()
                .ok()
                .filter(|table| columns.len() == 1 && simplified(&table.header()[columns[0]]) == name)?;
            std::iter::from_fn(|| table.advance().ok()?.then(|| table.is_name(columns[0])))
                .take(rows)
                .any(|is_name| is_name)
                .then(Names::default)
        })
    };
    // Names are rare in long logs, so only a file that cannot be read without more of them is searched to its end.
    read_rows(text, table, &layout, names_within(1), warnings).or_else(|error| {
        match names_within(usize::MAX) {
            [None, None] => Err(error),
            names => read_rows(text, open()?, &layout, names, warnings),
        }
    })
}

type Names = IndexSet<String, rustc_hash::FxBuildHasher>;

fn place_of(name: &str, names: &mut Names) -> usize {
    let name = identity(name);
    names.get_index_of(name.as_ref()).unwrap_or_else(|| names.insert_full(name.into_owned()).0)
}

/// A cell's number, the place of its name, or NaN if it is missing.
#[inline(always)]
fn entry(table: &Table<'_>, column: usize, names: &mut Option<Names>) -> Result<f64, InputError> {
    if names.is_none()
        && let Some(number) = table.plain_number(column)
    {
        return Ok(number);
    }
    match (table.cell(column), names) {
        ("" | "NA", _) => Ok(f64::NAN),
        (name, Some(names)) => Ok(place_of(name, names) as f64),
        (cell, _) if is_missing(cell) => Ok(f64::NAN),
        _ => table.number(column),
    }
}

fn read_rows(
    text: &Text,
    mut table: Table<'_>,
    layout: &Layout,
    [mut state_names, mut action_names]: [Option<Names>; 2],
    warnings: &mut Vec<String>,
) -> Result<Transitions, InputError> {
    let (mut rows, mut offsets) =
        (Rows { sizes: (layout.x.len(), layout.u.len()), ..Rows::default() }, Vec::new());
    let (mut episodes, mut last_place, mut has_restarted) = (Names::default(), 0.0, false);
    let index = table.header().iter().take_while(|name| name.is_empty()).count().checked_sub(1);
    while table.advance()? {
        for (columns, entries) in [(&layout.x, &mut rows.x), (&layout.next_x, &mut rows.next_x)] {
            for &column in columns {
                entries.push(entry(&table, column, &mut state_names)?);
            }
        }
        for &column in &layout.u {
            rows.u.push(entry(&table, column, &mut action_names)?);
        }
        let cost = layout
            .cost
            .map(|(column, sign)| entry(&table, column, &mut None).map(|cost| sign * cost))
            .transpose()?;
        rows.outcomes.push(Outcome {
            cost,
            terminated: table.flag(layout.terminated)?,
            truncated: table.flag(layout.truncated)?,
        });
        if let Some(column) = layout.episode {
            rows.episodes.push(place_of(table.word(column)?, &mut episodes));
        }
        rows.times.extend(layout.time.map(|column| seconds(table.cell(column)).unwrap_or(f64::NAN)));
        if let Some(place) = index.and_then(|column| table.plain_number(column)) {
            has_restarted |= place < std::mem::replace(&mut last_place, place);
        }
        offsets.push(table.offset());
    }
    rows.require_order().map_err(|cause| text.error(cause))?;
    if rows.next_x.is_empty() && rows.episodes.is_empty() && rows.period().is_none() {
        let signs = [
            (has_restarted, "the index of the data goes back"),
            (table.has_gaps(), "the data have blank rows"),
            (layout.time.is_some() && offsets.len() > 1, "the time of the data cannot be read"),
        ];
        let advice = "all rows were paired in their order. If there are several runs, number them in a column `episode`";
        warnings.extend(signs.iter().find(|sign| sign.0).map(|sign| format!("{}, but {advice}", sign.1)));
    }
    let mut log = rows.paired().map_err(|(row, part)| {
        text.error_at(offsets[row], format!("the data are ragged: {part} is missing or not finite"))
    })?;
    (log.state_names, log.action_names) = (state_names.map(Vec::from_iter), action_names.map(Vec::from_iter));
    if let Some([one, other]) = [&log.state_names, &log.action_names]
        .into_iter()
        .flatten()
        .find_map(|names| crate::format::spelling::case_twins(names))
    {
        return Err(text.error(format!(
            "`{one}` and `{other}` differ only in letter case; spell them alike, or rename one"
        )));
    }
    log.sense =
        if layout.cost.is_some_and(|(_, sign)| sign < 0.0) { Sense::Maximize } else { Sense::Minimize };
    if log.is_empty() { Err(text.error("there are no transitions")) } else { Ok(log) }
}
