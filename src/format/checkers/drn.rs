//! Storm's DRN format, which holds a model with its labels and rewards.

use indexmap::IndexMap;

use super::{
    Choice, Labelled, Rewards, add_at, chance, index_of_label, is_nondeterministic, require_count, reward,
};
use crate::format::words::{index, integer};
use crate::format::{InputError, Text};
use crate::mdp::STATE_LIMIT;

/// What the sections before `@model` declare.
#[derive(Default)]
struct Header {
    has_type: bool,
    states: Option<usize>,
    choices: Option<usize>,
    /// The place of a reward model without a name, if the rewards show that there is one.
    unnamed: usize,
}

/// Reads a model. A reward model without a name is called by its place, from 0.
pub fn read(text: Text) -> Result<Labelled, InputError> {
    let mut model = Labelled::new(Text::new(text.path(), String::new()));
    let lines = text.lines().map(|(offset, padded)| (offset, padded, padded.trim()));
    let (mut header, mut section) = (Header::default(), String::new());
    for (offset, padded, line) in lines.filter(|(.., line)| !line.starts_with("//")) {
        let read = match line.strip_prefix('@').map(|line| line.split_once(':').unwrap_or((line, ""))) {
            Some((name, content)) => {
                section = name.trim().to_lowercase();
                declare(&section, content.trim(), &mut header, &mut model)
            }
            None if section == "model" => add(line, offset, &header, &mut model),
            None => declare(
                &section,
                if section == "reward_models" { padded } else { line },
                &mut header,
                &mut model,
            ),
        };
        read.map_err(|cause| text.error_at(offset, cause))?;
    }
    if !header.has_type || header.states.is_none() || model.choices.is_empty() {
        return Err(
            text.error("a DRN file needs `@type`, `@nr_states`, and states with actions under `@model`")
        );
    }
    require_count("states", model.states, header.states)
        .and(require_count("choices", model.choices.len(), header.choices))
        .map_err(|cause| text.error(cause))?;
    Ok(Labelled { text, ..model })
}

fn declare(section: &str, content: &str, header: &mut Header, model: &mut Labelled) -> Result<(), String> {
    let refuse = |kind| Err(format!("this is {kind} model; only MDPs and DTMCs with known numbers are read"));
    match section {
        _ if content.is_empty() => {}
        "type" => header.has_type = is_nondeterministic(content).map(|_| true)?,
        "value_type" if content.to_lowercase().contains("interval") => return refuse("an interval"),
        "value_type" => {}
        "parameters" | "placeholders" => return refuse("a parametric"),
        "reward_models" => {
            // Storm writes a space after each name, and so after an empty one.
            header.unnamed = content.split(' ').take_while(|name| !name.is_empty()).count();
            model.rewards.extend(content.split_whitespace().map(|name| named(name.to_owned())))
        }
        "nr_states" => header.states = Some(integer(content)?),
        "nr_choices" => header.choices = Some(integer(content)?),
        "" => return Err("a DRN file begins with `@type: MDP` or `@type: DTMC`".to_owned()),
        _ => return Err(format!("`{content}` under `@{section}` is not understood")),
    }
    Ok(())
}

fn named(name: String) -> Rewards {
    Rewards { name, ..Rewards::default() }
}

/// The first word, and the rest.
fn split_word(line: &str) -> (&str, &str) {
    line.split_once([' ', '\t']).map_or((line, ""), |(word, rest)| (word, rest.trim_start()))
}

/// One line under `@model`.
fn add(line: &str, offset: usize, header: &Header, model: &mut Labelled) -> Result<(), String> {
    let states = header.states.unwrap_or(STATE_LIMIT);
    let (keyword, rest) = split_word(line);
    let (name, rest) = split_word(rest);
    let last = model.choices.last().filter(|choice| choice.state + 1 == model.states);
    if keyword.eq_ignore_ascii_case("state") {
        let state = index(name, "state", 0, states.min(STATE_LIMIT))?;
        if state != model.states {
            return Err(format!("state {} must come next, not {state}", model.states));
        }
        model.states += 1;
        let labels = add_rewards(rest, &mut model.rewards, header.unnamed, |rewards, amount| {
            add_at(&mut rewards.by_state, state, amount)
        })?;
        add_labels(labels, state, &mut model.labels);
    } else if keyword.eq_ignore_ascii_case("action") {
        let state = model.states.checked_sub(1).ok_or("an action must follow a state")?;
        let (number, choice) = (last.map_or(0, |last| last.number + 1), model.choices.len());
        let label =
            (!["", "__NOLABEL__"].contains(&name)).then(|| index_of_label(&mut model.action_labels, name));
        model.choices.push(Choice { state, number, label, first_outcome: model.outcomes.len(), offset });
        let rest = add_rewards(rest, &mut model.rewards, header.unnamed, |rewards, amount| {
            add_at(&mut rewards.by_choice, choice, amount)
        })?;
        if !rest.trim().is_empty() {
            return Err(format!("`{}` after the action's name is not a list of rewards", rest.trim()));
        }
    } else {
        let (next, word) =
            line.split_once(':').ok_or("expected `state`, `action`, or `next state : probability`")?;
        last.ok_or("a transition must follow an action")?;
        model
            .outcomes
            .push((index(next.trim(), "state", 0, states.min(STATE_LIMIT))? as u32, chance(word.trim())?));
    }
    Ok(())
}

/// Takes a list of rewards, one for each reward model, off the front of `rest`.
fn add_rewards<'a>(
    rest: &'a str,
    models: &mut Vec<Rewards>,
    unnamed: usize,
    add: impl Fn(&mut Rewards, f64),
) -> Result<&'a str, String> {
    let Some(opened) = rest.strip_prefix('[') else { return Ok(rest) };
    let (list, rest) = opened.split_once(']').ok_or("the list of rewards lacks its `]`")?;
    let amounts = list.split(',').map(|word| reward(word.trim())).collect::<Result<Vec<_>, _>>()?;
    if amounts.len() == models.len() + 1
        && models.iter().all(|rewards| rewards.by_state.is_empty() && rewards.by_choice.is_empty())
    {
        models.insert(unnamed.min(models.len()), named(unnamed.to_string()));
    }
    require_count("reward models", amounts.len(), Some(models.len()))?;
    models.iter_mut().zip(amounts).for_each(|(rewards, amount)| add(rewards, amount));
    Ok(rest)
}

/// Labels are words, or text in quotes.
fn add_labels(text: &str, state: usize, labels: &mut IndexMap<String, Vec<usize>>) {
    for (place, part) in text.split('"').enumerate() {
        let is_gap = |letter: char| place % 2 == 0 && letter.is_whitespace();
        for label in part.split(is_gap).filter(|label| !label.is_empty()) {
            labels.entry(label.to_owned()).or_default().push(state);
        }
    }
}
