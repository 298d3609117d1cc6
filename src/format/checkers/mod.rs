//! The models that PRISM and Storm export: choices, labels of states, and reward structures.

pub mod drn;
pub mod explicit;

use indexmap::{IndexMap, IndexSet};

use super::{InputError, Text};
use crate::linalg::{add_scaled, from_raw_rows};
use crate::mdp::{Draft, Labels, Mdp, MdpError, PairFault, payoff, probability};
use crate::program::Sense;

/// A Markov chain or decision process, before a [`Query`] says what is asked of it.
#[derive(Debug)]
pub struct Labelled {
    /// The states that have each label.
    pub labels: IndexMap<String, Vec<usize>>,
    /// The reward structures. Several may share a name.
    pub rewards: Vec<Rewards>,
    text: Text,
    states: usize,
    /// In order of state, and then of number.
    choices: Vec<Choice>,
    outcomes: Vec<(u32, f64)>,
    action_labels: IndexSet<String>,
}

/// What is paid for a step.
#[derive(Debug, Default)]
pub struct Rewards {
    /// The structure's name.
    pub name: String,
    /// Either list may stop short, with zeros to follow.
    by_state: Vec<f64>,
    by_choice: Vec<f64>,
}

#[derive(Clone, Copy, Debug)]
struct Choice {
    state: usize,
    number: usize,
    label: Option<usize>,
    first_outcome: usize,
    /// Where it stands in the text.
    offset: usize,
}

/// What is asked of a model.
#[derive(Clone, Copy, Debug, Default)]
pub struct Query<'a> {
    /// The direction.
    pub sense: Sense,
    /// For each state, whether a run ends there.
    pub goal: Option<&'a [bool]>,
    /// Whether a goal state pays 1, so that the total is the probability of reaching one.
    pub goal_pays: bool,
    /// The names of the reward structures that add up to the payoff.
    pub payoff: &'a [&'a str],
    /// The names of those that limits can cap.
    pub further: &'a [&'a str],
}

/// Where a pair of the process comes from.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    Choice(usize),
    Deadlock,
    Goal,
}

impl Labelled {
    fn new(text: Text) -> Self {
        let (labels, rewards, choices, outcomes, action_labels) = Default::default();
        Self { labels, rewards, text, states: 0, choices, outcomes, action_labels }
    }

    /// The number of states.
    pub fn states(&self) -> usize {
        self.states
    }

    /// Whether some state has several choices.
    pub(crate) fn has_decisions(&self) -> bool {
        self.choices.array_windows().any(|[one, next]| one.state == next.state)
    }

    fn outcomes_of(&self, choice: usize) -> &[(u32, f64)] {
        let end = self.choices.get(choice + 1).map_or(self.outcomes.len(), |next| next.first_outcome);
        &self.outcomes[self.choices[choice].first_outcome..end]
    }

    fn choices_of(&self, state: usize) -> std::ops::Range<usize> {
        let first = self.choices.partition_point(|choice| choice.state < state);
        first..first + self.choices[first..].partition_point(|choice| choice.state == state)
    }

    /// The process for a query. As in PRISM, a state without choices stays where it is.
    pub fn process(&self, query: Query<'_>) -> Result<Mdp, InputError> {
        let pairs = self.pairs(query);
        let (mut offsets, mut next, mut chance) = (vec![0], Vec::new(), Vec::new());
        for &(state, source) in &pairs {
            let stay = [(state as u32, 1.0)];
            let outcomes = match source {
                Source::Choice(choice) => self.outcomes_of(choice),
                Source::Deadlock => &stay,
                Source::Goal => &[],
            };
            next.extend(outcomes.iter().map(|outcome| outcome.0));
            chance.extend(outcomes.iter().map(|outcome| outcome.1));
            offsets.push(next.len() as u32);
        }
        let ending: Vec<f64> = pairs.iter().map(|pair| f64::from(pair.1 == Source::Goal)).collect();
        let mut paid = self.paid(&pairs, query.payoff);
        add_scaled(&mut paid, f64::from(query.goal_pays), &ending);
        let draft = Draft {
            transitions: from_raw_rows(self.states, offsets, next, chance),
            state: pairs.iter().map(|pair| pair.0 as u32).collect(),
            payoff: paid,
            ending,
            sense: query.sense,
            states: Labels::Numbered(self.states),
            actions: Some(self.actions(&pairs)),
            further: query
                .further
                .iter()
                .map(|&name| (name.to_owned(), self.paid(&pairs, &[name])))
                .collect(),
        };
        draft.finish().map_err(|error| match error {
            MdpError::Pair { origin, fault, .. } => {
                let is_rates = matches!(fault, PairFault::Sum(_)) && !self.has_decisions();
                let hint = if is_rates { "; the rates of a continuous-time chain are not read" } else { "" };
                match pairs[origin].1 {
                    Source::Choice(choice) => {
                        self.text.error_at(self.choices[choice].offset, format!("{error}{hint}"))
                    }
                    _ => self.text.error(error),
                }
            }
            _ => self.text.error(error),
        })
    }

    fn pairs(&self, query: Query<'_>) -> Vec<(usize, Source)> {
        let is_goal = |state: usize| query.goal.is_some_and(|goal| goal.get(state) == Some(&true));
        // A process needs a pair, even if every state is a goal.
        let goal_acts = query.goal_pays || (0..self.states).all(is_goal);
        let (mut pairs, mut choices) = (Vec::new(), self.choices.iter().enumerate().peekable());
        for state in 0..self.states {
            let first = pairs.len();
            while let Some((choice, _)) = choices.next_if(|(_, choice)| choice.state == state) {
                pairs.push((state, Source::Choice(choice)));
            }
            if is_goal(state) {
                pairs.truncate(first);
                pairs.extend(goal_acts.then_some((state, Source::Goal)));
            } else if pairs.len() == first {
                pairs.push((state, Source::Deadlock));
            }
        }
        pairs
    }

    fn paid(&self, pairs: &[(usize, Source)], names: &[&str]) -> Vec<f64> {
        let entry = |list: &[f64], index: usize| list.get(index).copied().unwrap_or(0.0);
        let mut paid = vec![0.0; pairs.len()];
        for rewards in self.rewards.iter().filter(|rewards| names.contains(&rewards.name.as_str())) {
            for (paid, &(state, source)) in paid.iter_mut().zip(pairs) {
                *paid += match source {
                    Source::Choice(choice) => {
                        entry(&rewards.by_state, state) + entry(&rewards.by_choice, choice)
                    }
                    Source::Deadlock => entry(&rewards.by_state, state),
                    Source::Goal => 0.0,
                };
            }
        }
        paid
    }

    /// A choice is called by its label, by its number if it has none, and by both if the label repeats in its state.
    fn actions(&self, pairs: &[(usize, Source)]) -> (Labels, Vec<u32>) {
        let (mut names, mut of_pair) = (IndexSet::new(), Vec::with_capacity(pairs.len()));
        let mut uses = vec![0; self.action_labels.len()];
        let label = |pair: &(usize, Source)| match pair.1 {
            Source::Choice(choice) => self.choices[choice].label,
            _ => None,
        };
        for own in pairs.chunk_by(|one, other| one.0 == other.0) {
            own.iter().filter_map(label).for_each(|label| uses[label] += 1);
            for pair in own {
                let name = match (pair.1, label(pair)) {
                    (_, Some(label)) if uses[label] == 1 => self.action_labels[label].clone(),
                    (Source::Choice(choice), Some(label)) => {
                        format!("{}#{}", self.action_labels[label], self.choices[choice].number)
                    }
                    (Source::Choice(choice), None) => self.choices[choice].number.to_string(),
                    (Source::Deadlock, _) => "deadlock".to_owned(),
                    (Source::Goal, _) => "stop".to_owned(),
                };
                of_pair.push(names.insert_full(name).0 as u32);
            }
            own.iter().filter_map(label).for_each(|label| uses[label] = 0);
        }
        (Labels::Named(names.into_iter().collect()), of_pair)
    }
}

/// Whether a model of this type has choices. Types other than the two discrete-time ones are refused.
fn is_nondeterministic(model_type: &str) -> Result<bool, String> {
    let kind = match model_type.to_lowercase().replace([' ', '_'], "").as_str() {
        "mdp" => return Ok(true),
        "dtmc" => return Ok(false),
        "ctmc" | "ctmdp" | "ma" | "markovautomaton" => "a continuous-time model",
        "pomdp" | "popta" => "a partially observed model",
        "imdp" | "idtmc" | "ipomdp" => "an interval model",
        "smg" | "stpg" | "csg" => "a game",
        _ => "a model",
    };
    Err(format!("this is {kind} ({model_type}); only the types MDP and DTMC are read"))
}

/// A decimal number or a fraction.
fn number(word: &str) -> Result<f64, String> {
    let fraction = || {
        word.split_once('/')
            .and_then(|(top, bottom)| Some(top.parse::<f64>().ok()? / bottom.parse::<f64>().ok()?))
    };
    word.parse().ok().or_else(fraction).ok_or_else(|| match word.starts_with('[') {
        true => "this is an interval model; only MDPs and DTMCs with known numbers are read".to_owned(),
        false => format!("`{word}` is not a number"),
    })
}

fn chance(word: &str) -> Result<f64, String> {
    probability(number(word)?).map_err(|fault| fault.to_string())
}

fn reward(word: &str) -> Result<f64, String> {
    payoff(number(word)?).map_err(|_| format!("the reward `{word}` is not a finite number below 1e250"))
}

fn add_at(list: &mut Vec<f64>, index: usize, amount: f64) {
    list.resize(list.len().max(index + 1), 0.0);
    list[index] += amount;
}

fn index_of_label(labels: &mut IndexSet<String>, label: &str) -> usize {
    labels.get_index_of(label).unwrap_or_else(|| labels.insert_full(label.to_owned()).0)
}

/// Refuses a count that differs from the header's, which shows a file that is cut short.
fn require_count(what: &str, found: usize, declared: Option<usize>) -> Result<(), String> {
    match declared.filter(|&declared| declared != found) {
        Some(declared) => Err(format!("the header declares {declared} {what}, but there are {found}")),
        None => Ok(()),
    }
}
