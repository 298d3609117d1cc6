//! Logged transitions in a table.

use indexmap::IndexSet;

use super::{Columns, Rows};
use crate::format::table::{Table, simplified};
use crate::format::{InputError, Text, unknown};
use crate::program::Sense;
use crate::sim::{Outcome, Transitions};

const STATE: [&str; 2] = ["x", "state"];
const INPUT: [&str; 2] = ["u", "action"];
const TERMINATED: [&str; 3] = ["terminated", "terminal", "done"];
const EPISODE: [&str; 4] = ["episode", "rollout", "trajectory", "run"];
const TIME: [&str; 4] = ["t", "time", "step", "k"];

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

fn without_next(name: &str) -> Option<&str> {
    name.strip_prefix("next").or(name.strip_suffix("next"))
}

impl Layout {
    fn new(table: &Table<'_>, given: &Columns) -> Result<Self, InputError> {
        let header: Vec<String> = table.header().iter().map(|name| simplified(name)).collect();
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
            let columns = match (names, found.windows(2).find(|two| two[1].0 != two[0].0 + 1)) {
                (Some(names), _) => names.iter().map(named).collect::<Result<Vec<_>, _>>()?,
                (None, Some(two)) => {
                    let [one, other] = [two[0].1, two[1].1].map(|column| &table.header()[column]);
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
        let successor =
            |&column: &usize| header.iter().position(|name| without_next(name) == Some(&header[column]));
        let next_x = match &given.next_x {
            Some(_) => several(&given.next_x, STATE, "next_x")?,
            None => x.iter().filter_map(successor).collect(),
        };
        let is_stray = |column: &usize| {
            given.x.is_none()
                && !next_x.contains(column)
                && without_next(&header[*column]).is_some_and(|name| number_after(name, STATE).is_some())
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
pub fn from_table(
    text: &Text,
    columns: &Columns,
    warnings: &mut Vec<String>,
) -> Result<Transitions, InputError> {
    let own: Vec<String> =
        [&columns.x, &columns.u].into_iter().flatten().flatten().map(|name| simplified(name)).collect();
    let is_known = |name: &str| {
        own.iter().any(|own| own == name)
            || [STATE, INPUT].into_iter().any(|stems| number_after(name, stems).is_some())
    };
    let open = || Table::with_header(text, is_known);
    let table = open()?;
    let layout = Layout::new(&table, columns)?;
    for (_, name) in
        table.header().iter().enumerate().filter(|&(column, name)| !layout.uses(column) && !name.is_empty())
    {
        warnings.push(format!("column `{name}` of the data is not used"));
    }
    // Names are rare in long logs, so only a file that cannot be read as numbers is searched for them.
    read_rows(text, table, &layout, [None, None]).or_else(|error| {
        let names = [(&layout.x, "state"), (&layout.u, "action")].map(|(columns, name)| {
            let mut table = open()
                .ok()
                .filter(|table| columns.len() == 1 && simplified(&table.header()[columns[0]]) == name)?;
            let is_name =
                |table: &Table<'_>| !table.cell(columns[0]).is_empty() && table.number(columns[0]).is_err();
            std::iter::from_fn(|| table.advance().ok()?.then(|| is_name(&table)))
                .any(|is_name| is_name)
                .then(Names::default)
        });
        if names.iter().all(Option::is_none) { Err(error) } else { read_rows(text, open()?, &layout, names) }
    })
}

type Names = IndexSet<String, rustc_hash::FxBuildHasher>;

fn place_of(name: &str, names: &mut Names) -> usize {
    names.get_index_of(name).unwrap_or_else(|| names.insert_full(name.to_owned()).0)
}

fn read_rows(
    text: &Text,
    mut table: Table<'_>,
    layout: &Layout,
    [mut state_names, mut action_names]: [Option<Names>; 2],
) -> Result<Transitions, InputError> {
    let (mut rows, mut offsets) =
        (Rows { sizes: (layout.x.len(), layout.u.len()), ..Rows::default() }, Vec::new());
    let mut episodes = Names::default();
    while table.advance()? {
        let entry = |column: usize, names: &mut Option<Names>| match (table.cell(column), names) {
            ("" | "NA", _) => Ok(f64::NAN),
            (name, Some(names)) => Ok(place_of(name, names) as f64),
            _ => table.number(column),
        };
        for (columns, entries) in [(&layout.x, &mut rows.x), (&layout.next_x, &mut rows.next_x)] {
            columns
                .iter()
                .try_for_each(|&column| entry(column, &mut state_names).map(|entry| entries.push(entry)))?;
        }
        layout
            .u
            .iter()
            .try_for_each(|&column| entry(column, &mut action_names).map(|entry| rows.u.push(entry)))?;
        let cost =
            layout.cost.map(|(column, sign)| entry(column, &mut None).map(|cost| sign * cost)).transpose()?;
        let flag = |column: Option<usize>| column.map_or(Ok(false), |column| table.flag(column));
        rows.outcomes.push(Outcome {
            cost,
            terminated: flag(layout.terminated)?,
            truncated: flag(layout.truncated)?,
        });
        if let Some(column) = layout.episode {
            rows.episodes.push(place_of(table.word(column)?, &mut episodes));
        }
        rows.times.extend(layout.time.map(|column| {
            table
                .cell(column)
                .parse()
                .or_else(|_| table.cell(column).replace(',', ".").parse())
                .unwrap_or(f64::NAN)
        }));
        offsets.push(table.offset());
    }
    if rows.next_x.is_empty() && rows.period().is_some_and(|period| period < 0.0) {
        return Err(text.error("the time goes back from row to row; put the oldest first"));
    }
    let mut log = rows.paired().map_err(|(row, part)| {
        text.error_at(offsets[row], format!("the data are ragged: {part} is missing or not finite"))
    })?;
    (log.state_names, log.action_names) = (state_names.map(Vec::from_iter), action_names.map(Vec::from_iter));
    if let Some([one, other]) = [&log.state_names, &log.action_names]
        .into_iter()
        .flatten()
        .find_map(|names| crate::format::case_twins(names))
    {
        return Err(text.error(format!(
            "`{one}` and `{other}` differ only in letter case; spell them alike, or rename one"
        )));
    }
    log.sense =
        if layout.cost.is_some_and(|(_, sign)| sign < 0.0) { Sense::Maximize } else { Sense::Minimize };
    if log.is_empty() { Err(text.error("there are no transitions")) } else { Ok(log) }
}
