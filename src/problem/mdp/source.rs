//! Reading the process that an `[mdp]` table names.

use std::path::Path;
use std::sync::Arc;

use indexmap::IndexSet;

use super::table::{CriterionKey, MdpTable, SenseKey};
use crate::format::checkers::{Labelled, Query, drn, explicit};
use crate::format::{InputError, Text, extension, transitions, unknown};
use crate::mdp::Mdp;
use crate::problem::Reading;
use crate::problem::document::Document;
use crate::program::Sense;

pub(super) struct Source {
    pub mdp: Arc<Mdp>,
    /// The start weights that the files give.
    pub initial: Option<Vec<f64>>,
    /// For the probability of reaching a goal: 1 at its states.
    pub arrival: Option<Vec<f64>>,
}

impl Source {
    pub fn read(table: &MdpTable, document: &Document, reading: &mut Reading) -> Result<Self, InputError> {
        let refuse = |(key, cause): (&str, String)| document.error(&["mdp", key], cause);
        if let Some(mdp) = reading.process.clone() {
            return require_plain(table).map(|()| Self { mdp, initial: None, arrival: None }).map_err(refuse);
        }
        let path = reading.include(&table.transitions);
        let limited: Vec<&str> = table.limits.iter().flatten().map(|(name, _)| name.as_str()).collect();
        let rewards: Vec<String> =
            table.rewards.iter().flat_map(|names| names.all()).map(ToString::to_string).collect();
        if let Some(twice) = (1..rewards.len()).find(|&k| rewards[..k].contains(&rewards[k])) {
            return Err(refuse(("rewards", format!("`{}` is listed twice", rewards[twice]))));
        }
        let (model, chosen) = match extension(&path).as_str() {
            "tra" => {
                let mut read = |path: &Path| Text::read(&reading.include(path));
                let labels = table.labels.as_deref().map(&mut read).transpose()?;
                let rewards =
                    rewards.iter().map(|path| read(Path::new(path))).collect::<Result<Vec<_>, _>>()?;
                let model = explicit::read(Text::read(&path)?, labels.as_ref(), &rewards)?;
                let names = model.rewards.iter().map(|rewards| rewards.name.clone());
                let chosen = names.filter(|name| !limited.contains(&name.as_str())).collect();
                (model, chosen)
            }
            "drn" if table.labels.is_some() => {
                return Err(refuse(("labels", "a DRN file holds its own labels".to_owned())));
            }
            "drn" => (drn::read(Text::read(&path)?)?, rewards),
            _ => {
                require_plain(table).map_err(refuse)?;
                let mdp = transitions::read_with(&path, &limited, &mut reading.warnings)?;
                return Ok(Self { mdp: mdp.into(), initial: None, arrival: None });
            }
        };
        let is_reachability = table.criterion == Some(CriterionKey::Reachability);
        let goal = goal(table, &model, is_reachability).map_err(|cause| refuse(("goal", cause)))?;
        let payoff = payoff(&model, &chosen, &limited, is_reachability).map_err(refuse)?;
        let sense = match table.sense {
            Some(SenseKey::Maximize) => Sense::Maximize,
            None if model.has_decisions() => {
                return Err(refuse(("sense", "give it, as \"minimize\" or \"maximize\"".to_owned())));
            }
            _ => Sense::Minimize,
        };
        let query = Query {
            sense,
            goal: goal.as_deref(),
            goal_pays: is_reachability,
            payoff: &payoff,
            further: &limited,
        };
        let weights = |marks: &[bool]| marks.iter().copied().map(f64::from).collect();
        let initial = model.labels.get("init").filter(|states| !states.is_empty());
        Ok(Self {
            mdp: Arc::new(model.process(query)?),
            initial: initial.map(|states| weights(&marked(states.iter(), model.states()))),
            arrival: goal.filter(|_| is_reachability).map(|goal| weights(&goal)),
        })
    }
}

/// Refuses the keys that only a model checker's files have.
fn require_plain(table: &MdpTable) -> Result<(), (&'static str, String)> {
    let keys = [
        ("labels", table.labels.is_some(), "a table has no labels"),
        ("rewards", table.rewards.is_some(), "a table has a column `cost` or `reward`"),
        ("sense", table.sense.is_some(), "a table's `cost` is minimised, and its `reward` maximised"),
        (
            "goal",
            table.goal.is_some(),
            "in a table, leave out the goal's rows and use `criterion = \"shortest-path\"`",
        ),
        (
            "criterion",
            table.criterion == Some(CriterionKey::Reachability),
            "in a table, pay a reward of 1 on reaching the goal",
        ),
    ];
    let given = keys.into_iter().find(|key| key.1);
    given.map_or(Ok(()), |(key, _, advice)| Err((key, format!("this is for .tra and .drn files; {advice}"))))
}

fn marked<'a>(states: impl Iterator<Item = &'a usize>, count: usize) -> Vec<bool> {
    let mut is_marked = vec![false; count];
    states.for_each(|&state| is_marked[state] = true);
    is_marked
}

fn goal(table: &MdpTable, model: &Labelled, is_needed: bool) -> Result<Option<Vec<bool>>, String> {
    let labels = match table.goal.as_ref().map(|labels| labels.all()) {
        None if !is_needed => return Ok(None),
        None | Some([]) => return Err("give the label of the states to reach".to_owned()),
        _ if model.labels.is_empty() => {
            return Err("there are no labels; give the .lab file as `labels`".to_owned());
        }
        Some(labels) => labels,
    };
    let states =
        |label: &String| model.labels.get(label).ok_or_else(|| unknown("label", label, model.labels.keys()));
    let states = labels.iter().map(states).collect::<Result<Vec<_>, _>>()?;
    Ok(Some(marked(states.into_iter().flatten(), model.states())))
}

/// The reward structures to optimise: those chosen, or the only one without a limit.
fn payoff<'a>(
    model: &'a Labelled,
    chosen: &'a [String],
    limited: &[&str],
    is_reachability: bool,
) -> Result<Vec<&'a str>, (&'static str, String)> {
    let names: IndexSet<&str> = model.rewards.iter().map(|rewards| rewards.name.as_str()).collect();
    let chosen: Vec<&str> = chosen.iter().map(String::as_str).collect();
    for (key, given) in [("rewards", &chosen[..]), ("limits", limited)] {
        if let Some(name) = given.iter().find(|&name| !names.contains(name)) {
            return Err((key, unknown("reward structure", name, &names)));
        }
    }
    let free: Vec<&str> = names.into_iter().filter(|name| !limited.contains(name)).collect();
    let cause = match (is_reachability, chosen.len(), free.len()) {
        (true, 0, _) => return Ok(Vec::new()),
        (true, _, _) => "the probability of reaching a goal takes no rewards, but those under `limits`".to_owned(),
        (_, 0, 1) => return Ok(free),
        (_, 0, 0) => "there are none to optimise; for the probability of reaching a goal, use `criterion = \"reachability\"`".to_owned(),
        (_, 0, _) => format!("choose among the reward models `{}`", free.join("`, `")),
        _ => return Ok(chosen),
    };
    Err(("rewards", cause))
}
