//! An MDP's transitions, from a table or from arrays.

use std::path::Path;

use super::arrays::Archive;
use super::table::{TERMINATED, Table, is_missing, simplified, warn_of_unused};
use super::{InputError, Text, extension, nearest, unknown};
use crate::mdp::{Mdp, MdpBuilder, MdpError, PairArrays, Transition};
use crate::program::Sense;

/// The columns that every table has: the name that messages use, and the simplified ones that are accepted.
const REQUIRED: [(&str, &[&str]); 4] = [
    ("state", &["state", "idstatefrom"]),
    ("action", &["action", "idaction"]),
    ("next_state", &["nextstate", "idstateto"]),
    ("probability", &["probability", "prob"]),
];

/// Reads a `.csv` or an `.npz` file, and adds to `warnings` what the user should know of it.
pub fn read(path: &Path, warnings: &mut Vec<String>) -> Result<Mdp, InputError> {
    read_with(path, &[], warnings)
}

/// Likewise, with the columns or arrays of these names as further costs.
pub(crate) fn read_with(
    path: &Path,
    further: &[&str],
    warnings: &mut Vec<String>,
) -> Result<Mdp, InputError> {
    match extension(path).as_str() {
        _ if crate::format::is_table(path) => from_table(&Text::read(path)?, further, warnings),
        "npz" => from_arrays(&mut Archive::open(path)?, further, warnings),
        _ => Err(InputError::new(path, "transitions must be in a .csv, .npz, .tra or .drn file")),
    }
}

/// Reads a table with a row for each outcome of an action.
pub fn from_table(text: &Text, further: &[&str], warnings: &mut Vec<String>) -> Result<Mdp, InputError> {
    let is_known = |name: &str| {
        REQUIRED.iter().any(|(_, accepted)| accepted.contains(&name)) || ["cost", "reward"].contains(&name)
    };
    let mut table = Table::with_header(text, is_known)?;
    let mut required = [0; 4];
    for (column, (name, accepted)) in required.iter_mut().zip(REQUIRED) {
        *column = table.column(accepted)?.ok_or_else(|| missing_column(&table, &format!("`{name}`")))?;
    }
    let [state, action, next_state, probability] = required;
    let (payoff, sense) = match (table.column(&["reward"])?, table.column(&["cost"])?) {
        (Some(reward), _) => (reward, Sense::Maximize),
        (None, Some(cost)) => (cost, Sense::Minimize),
        (None, None) => return Err(missing_column(&table, "`cost` or `reward`")),
    };
    let terminated = table.column(&TERMINATED)?;
    let is_structural = |column| required.contains(&column) || Some(column) == terminated;
    let further_column = |name: &&str| {
        let others = table
            .header()
            .iter()
            .enumerate()
            .filter(|&(column, _)| !is_structural(column) && column != payoff);
        let column = table.column(&[&simplified(name)])?.filter(|&column| !is_structural(column));
        column.ok_or_else(|| table.error(unknown("further cost column", name, others.map(|(_, name)| name))))
    };
    let further_columns = further.iter().map(further_column).collect::<Result<Vec<_>, _>>()?;
    let is_used = |column| is_structural(column) || column == payoff || further_columns.contains(&column);
    let unused =
        table.header().iter().enumerate().filter(|&(column, _)| !is_used(column)).map(|(_, name)| name);
    warn_of_unused(("column", "transitions"), unused, terminated.is_some(), warnings)
        .map_err(|cause| table.error(cause))?;

    let refuse = |error: MdpError| match error {
        MdpError::Pair { origin, .. } => text.error_at(origin, error),
        _ => text.error(error),
    };
    let (mut builder, mut costs) =
        (MdpBuilder::new(sense).with_further_costs(further), vec![0.0; further.len()]);
    let (mut written, mut paid) = (String::new(), 0.0);
    while table.advance()? {
        // A pair's outcomes mostly repeat one payoff.
        if written.is_empty() || written != table.cell(payoff) {
            paid = table.number(payoff)?;
            table.cell(payoff).clone_into(&mut written);
        }
        let terminated = table.flag(terminated)?;
        builder.set_origin(table.offset());
        let transition = Transition {
            state: table.word(state)?,
            action: table.word(action)?,
            next_state: match terminated {
                true => Some(table.cell(next_state)).filter(|name| !is_missing(name)).unwrap_or(""),
                false => table.word(next_state)?,
            },
            probability: table.number(probability)?,
            payoff: paid,
            terminated,
        };
        for (cost, &column) in costs.iter_mut().zip(&further_columns) {
            *cost = table.number(column)?;
        }
        builder.add_with(transition, &costs).map_err(refuse)?;
    }
    let mdp = builder.build().map_err(refuse)?;
    warnings.extend(dead_ends(&mdp));
    match miswritten_state(&mdp) {
        Some(cause) => Err(text.error(cause)),
        None => Ok(mdp),
    }
}

fn missing_column(table: &Table<'_>, name: &str) -> InputError {
    let others = table
        .header()
        .iter()
        .map(String::as_str)
        .filter(|other| REQUIRED.iter().all(|(name, _)| name != other));
    let hint = nearest(name.trim_matches('`'), others).map_or_default(|other| format!(" (is it `{other}`?)"));
    table.error(format!("there is no column {name}{hint}; the header needs state, action, next_state, probability, and cost or reward"))
}

/// A mistyped `next_state` is a state without rows, so those that a run can enter are listed.
fn dead_ends(mdp: &Mdp) -> Option<String> {
    let mut is_entered = vec![false; mdp.states().count()];
    mdp.transitions().indices().iter().for_each(|&next| is_entered[next as usize] = true);
    let ends: Vec<usize> =
        (0..is_entered.len()).filter(|&state| is_entered[state] && mdp.pairs(state).is_empty()).collect();
    let names = ends.iter().map(|&state| format!("`{}`", mdp.states().name(state)));
    (!ends.is_empty())
        .then(|| format!("states without rows are terminal, with the value 0: {}", super::listed(names)))
}

/// A state without rows is terminal, so a slip of letter case in `next_state` would pass for one.
fn miswritten_state(mdp: &Mdp) -> Option<String> {
    let crate::mdp::Labels::Named(names) = mdp.states() else { return None };
    let with_rows = |has_rows: bool| {
        names.iter().enumerate().filter(move |&(state, _)| mdp.pairs(state).is_empty() != has_rows)
    };
    let terminal: rustc_hash::FxHashMap<String, &String> =
        with_rows(false).map(|(_, name)| (name.to_lowercase(), name)).collect();
    let mut twins = with_rows(true)
        .take_while(|_| !terminal.is_empty())
        .filter_map(|(_, name)| Some((name, terminal.get(&name.to_lowercase())?)));
    // Single letters such as `a` and `A` are usually meant to differ.
    let (name, twin) = twins.find(|(name, _)| name.chars().count() > 1)?;
    Some(format!(
        "state `{twin}` has no rows, and differs from `{name}` only in letter case; spell them alike, or rename one"
    ))
}

fn from_arrays(
    archive: &mut Archive,
    further: &[&str],
    warnings: &mut Vec<String>,
) -> Result<Mdp, InputError> {
    let (name, sense) =
        match (archive.has("reward"), archive.has("cost")) {
            (true, _) => ("reward", Sense::Maximize),
            (_, true) => ("cost", Sense::Minimize),
            _ => return Err(archive.error(
                "there is no array `cost` or `reward`; it needs one, and `state`, with an entry for each row",
            )),
        };
    let used = [name, "state", "action", "data", "indices", "indptr", "shape", "format", "_is_array"];
    for other in archive.names().iter().filter(|other| !used.iter().chain(further).any(|used| used == other))
    {
        if TERMINATED.contains(&simplified(other).as_str()) {
            return Err(archive.error(format!(
                "array `{other}` is not read; end a run by a move to a state that has no rows"
            )));
        }
        warnings.push(format!("array `{other}` of the transitions is not used"));
    }
    let (state, payoff) = (archive.vector::<u32>("state")?, archive.vector(name)?);
    let action = archive.has("action").then(|| archive.vector("action")).transpose()?;
    let transitions = archive.sparse()?;
    if transitions.cols() > transitions.nnz() + state.len() + super::UNMENTIONED_LIMIT {
        return Err(archive.error(format!(
            "there are {} states, but {} transitions",
            transitions.cols(),
            transitions.nnz()
        )));
    }
    let arrays = PairArrays { transitions, state, action, payoff, sense };
    let further = further
        .iter()
        .map(|&name| Ok((name.to_owned(), archive.vector(name)?)))
        .collect::<Result<_, InputError>>()?;
    Mdp::from_arrays_with(arrays, further).map_err(|error| match error {
        MdpError::Pair { origin, .. } => archive.error(format!("row {origin}, {error}")),
        _ => archive.error(error),
    })
}
