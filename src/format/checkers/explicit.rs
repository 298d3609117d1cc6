//! The explicit files of PRISM and of Storm: transitions (`.tra`), labels (`.lab`) and rewards.
//!
//! PRISM's begin with a line of counts. Storm's transitions begin with the type of the model.

use std::path::Path;

use super::{
    Choice, Labelled, Rewards, add_at, chance, index_of_label, is_nondeterministic, require_count, reward,
};
use crate::format::words::{index, integer};
use crate::format::{InputError, Text};
use crate::mdp::STATE_LIMIT;

/// The first line of the transitions.
struct Header {
    has_choices: bool,
    /// PRISM's counts.
    states: Option<usize>,
    choices: Option<usize>,
    transitions: Option<usize>,
}

/// Reads transitions with their labels and rewards. A reward file is named by the structure in PRISM's
/// comment, or else by its file name up to the first dot.
pub fn read(transitions: Text, labels: Option<&Text>, rewards: &[Text]) -> Result<Labelled, InputError> {
    let mut model = Labelled::new(transitions);
    let header = read_transitions(&mut model)?;
    if let Some(text) = labels {
        read_labels(text, &mut model)?;
    }
    model.rewards =
        rewards.iter().map(|text| read_rewards(text, &model, &header)).collect::<Result<_, _>>()?;
    Ok(model)
}

/// The words of each line that is no comment, with its offset.
fn rows(text: &Text) -> impl Iterator<Item = (usize, Vec<&str>)> {
    let lines = text.lines().filter(|(_, line)| !line.trim_start().starts_with(['#', '%']));
    lines.map(|(offset, line)| (offset, line.split_whitespace().collect()))
}

/// What follows `opening` in a comment at the top, up to `closing`.
fn commented<'a>(text: &'a Text, opening: &str, closing: char) -> Option<(usize, &'a str)> {
    let mut comments = text.lines().take_while(|(_, line)| line.trim_start().starts_with('#'));
    comments.find_map(|(offset, line)| Some((offset, line.split_once(opening)?.1.split_once(closing)?.0)))
}

fn header(words: &[&str]) -> Result<Header, String> {
    if let [model_type] = words {
        let has_choices = is_nondeterministic(model_type)?;
        return Ok(Header { has_choices, states: None, choices: None, transitions: None });
    }
    let counts = words.iter().map(|word| integer(word).ok()).collect::<Option<Vec<usize>>>();
    let (states, choices, transitions) = match counts.as_deref() {
        Some(&[states, transitions]) => (states, None, transitions),
        Some(&[states, choices, transitions]) if states > 0 => (states, Some(choices), transitions),
        Some(&[states, _, _, _]) if states > 0 => {
            return Err("four counts mark a partially observed model (POMDP); only MDPs and DTMCs are read"
                .to_owned());
        }
        _ => return Err(
            "the first line must be `mdp` or `dtmc`, or PRISM's counts of states, choices and transitions"
                .to_owned(),
        ),
    };
    match states > STATE_LIMIT {
        true => Err(format!("{states} states are more than the limit of {STATE_LIMIT}")),
        false => Ok(Header {
            has_choices: choices.is_some(),
            states: Some(states),
            choices,
            transitions: Some(transitions),
        }),
    }
}

/// A row's state, choice, next state and number, and the label that may follow.
fn transition<'a>(
    words: &[&'a str],
    has_choices: bool,
    states: usize,
) -> Result<([usize; 3], &'a str, Option<&'a str>), String> {
    let is_label = |word: &&str| word.parse::<f64>().is_err();
    match (has_choices, words) {
        (true, &[from, choice, to, number, ref rest @ ..])
        | (false, &[from @ choice, to, number, ref rest @ ..])
            if number.starts_with('[') || rest.len() <= 1 && rest.iter().all(is_label) =>
        {
            let choice = if has_choices { integer(choice)? } else { 0 };
            let place = [index(from, "state", 0, states)?, choice, index(to, "state", 0, states)?];
            Ok((place, number, rest.first().copied()))
        }
        (true, _) => Err("a row needs a state, a choice, a next state and a number".to_owned()),
        (false, _) => Err("a row of a Markov chain needs a state, a next state and a number".to_owned()),
    }
}

fn read_transitions(model: &mut Labelled) -> Result<Header, InputError> {
    let Labelled { text, states, choices, outcomes, action_labels, .. } = model;
    if let Some((offset, model_type)) = commented(text, "Transitions (", ')') {
        is_nondeterministic(model_type).map_err(|cause| text.error_at(offset, cause))?;
    }
    let mut rows = rows(text);
    let (top, words) = rows.next().ok_or_else(|| text.error("the file is empty"))?;
    let header = header(&words).map_err(|cause| text.error_at(top, cause))?;
    let mut moves = Vec::new();
    for (offset, words) in rows {
        let refuse = |cause| text.error_at(offset, cause);
        let ([state, number, next], word, label) =
            transition(&words, header.has_choices, header.states.unwrap_or(STATE_LIMIT)).map_err(refuse)?;
        // A chain's transitions may each have another label.
        let label = label.filter(|_| header.has_choices).map(|label| index_of_label(action_labels, label));
        moves.push((
            Choice { state, number, label, first_outcome: 0, offset },
            next as u32,
            chance(word).map_err(refuse)?,
        ));
        *states = (*states).max(state.max(next) + 1);
    }
    moves.sort_by_key(|&(choice, next, _)| (choice.state, choice.number, next));
    for own in moves.chunk_by(|one, other| (one.0.state, one.0.number) == (other.0.state, other.0.number)) {
        choices.push(Choice { first_outcome: outcomes.len(), ..own[0].0 });
        outcomes.extend(own.iter().map(|&(_, next, chance)| (next, chance)));
    }
    *states = header.states.unwrap_or(*states);
    require_count("transitions", outcomes.len(), header.transitions)
        .and(require_count("choices", choices.len(), header.choices))
        .map_err(|cause| text.error_at(top, cause))?;
    if outcomes.is_empty() || *states > 2 * outcomes.len() + crate::format::UNMENTIONED_LIMIT {
        return Err(text.error(format!("there are {states} states, but {} transitions", outcomes.len())));
    }
    Ok(header)
}

fn read_labels(text: &Text, model: &mut Labelled) -> Result<(), InputError> {
    let (mut numbered, mut is_declaring) = (indexmap::IndexMap::new(), false);
    for (offset, line) in text.lines().map(|(offset, line)| (offset, line.trim())) {
        let refuse = |cause: String| text.error_at(offset, cause);
        let mut words = line.split([' ', '\t', ':']).filter(|word| !word.is_empty());
        if line.starts_with('#') {
            is_declaring = line.eq_ignore_ascii_case("#DECLARATION")
                || is_declaring && !line.eq_ignore_ascii_case("#END");
        } else if is_declaring {
            model.labels.extend(line.split_whitespace().map(|label| (label.to_owned(), Vec::new())));
        } else if line.contains('=') && model.labels.is_empty() {
            let parts: Vec<&str> = line.split('"').collect();
            numbered.extend(
                parts
                    .as_chunks()
                    .0
                    .iter()
                    .map(|&[number, label]| (number.trim_matches([' ', '\t', '=']), label)),
            );
            model.labels.extend(numbered.values().map(|&label| (label.to_owned(), Vec::new())));
        } else {
            let state = index(words.next().unwrap_or_default(), "state", 0, model.states).map_err(refuse)?;
            for word in words {
                let states = model.labels.get_mut(*numbered.get(word).unwrap_or(&word));
                states.ok_or_else(|| refuse(format!("label `{word}` is not declared above")))?.push(state);
            }
        }
    }
    if model.labels.is_empty() { Err(text.error("no labels are declared")) } else { Ok(()) }
}

fn read_rewards(text: &Text, model: &Labelled, of_model: &Header) -> Result<Rewards, InputError> {
    let file = text.path().file_name().map(Path::new).unwrap_or(text.path()).to_string_lossy();
    let name = commented(text, "Reward structure \"", '"').map(|(_, name)| name).or(file.split('.').next());
    let (mut rewards, mut rows) =
        (Rewards { name: name.unwrap_or_default().to_owned(), ..Rewards::default() }, rows(text).peekable());
    rows.peek().ok_or_else(|| text.error("the file is empty"))?;
    // No state has the number that the counts begin with.
    let counts = rows.next_if(|(_, words)| {
        of_model.states.is_some() || words.len() == 1 || integer(words[0]) == Ok(model.states)
    });
    let declared = counts.as_ref().filter(|(_, words)| words.len() > 1 || of_model.states.is_some()).map(
        |(offset, words)| {
            header(words).ok().filter(|header| header.states == Some(model.states)).ok_or_else(|| {
                text.error_at(
                    *offset,
                    format!(
                        "the first line must hold PRISM's counts, beginning with the model's {} states",
                        model.states
                    ),
                )
            })
        },
    );
    let (declared, mut count, mut is_by_state) = (declared.transpose()?, 0, None);
    for (offset, words) in rows {
        let added = match *is_by_state.get_or_insert(words.len() == 2) {
            true => add_state_reward(&words, model, &mut rewards),
            false => add_transition_reward(&words, model, of_model.has_choices, &mut rewards),
        };
        added.map_err(|cause| text.error_at(offset, cause))?;
        count += 1;
    }
    require_count("rewards", count, declared.and_then(|header| header.transitions))
        .map_err(|cause| text.error(cause))?;
    Ok(rewards)
}

fn add_state_reward(words: &[&str], model: &Labelled, rewards: &mut Rewards) -> Result<(), String> {
    let &[state, amount] = words else {
        return Err("a row of state rewards needs a state and a number".to_owned());
    };
    add_at(&mut rewards.by_state, index(state, "state", 0, model.states)?, reward(amount)?);
    Ok(())
}

fn add_transition_reward(
    words: &[&str],
    model: &Labelled,
    has_choices: bool,
    rewards: &mut Rewards,
) -> Result<(), String> {
    let ([state, number, next], amount, _) = transition(words, has_choices, model.states)?;
    let (own, absent) = (model.choices_of(state), || "the model has no such transition".to_owned());
    let choice = own.start
        + model.choices[own].binary_search_by_key(&number, |choice| choice.number).map_err(|_| absent())?;
    let outcomes = model.outcomes_of(choice);
    let from_next = &outcomes[outcomes.partition_point(|outcome| (outcome.0 as usize) < next)..];
    let chances = from_next.iter().take_while(|outcome| outcome.0 as usize == next).map(|outcome| outcome.1);
    add_at(
        &mut rewards.by_choice,
        choice,
        chances.reduce(|sum, chance| sum + chance).ok_or_else(absent)? * reward(amount)?,
    );
    Ok(())
}
