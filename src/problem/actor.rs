//! The policy in any result, ready to run.

use std::path::Path;

use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::points::{numbers_in, spelt};
use super::{Input, Problem, learning};
use crate::format::{InputError, Text};
use crate::mpc::Plan;
use crate::sim::{Policy, Rng, draw, stream};

/// What a policy is shown.
#[derive(Clone, Copy, Debug)]
pub enum Observation<'a> {
    /// A state of a finite process.
    Name(&'a str),
    /// A state's numbers.
    Vector(&'a [f64]),
}

/// What it does.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// One of a finite set of actions, or none at a terminal state.
    Name(Option<String>),
    /// A continuous input.
    Vector(Vec<f64>),
}

/// Plans from a state.
pub(super) type Planning = Box<dyn FnMut(&[f64]) -> Result<Plan, crate::mpc::MpcError> + Send>;

/// A state's action, or its actions with their probabilities.
#[derive(Deserialize)]
#[serde(untagged)]
enum Choice {
    Sure(Option<String>),
    Random(IndexMap<String, f64>),
}

enum Rule {
    /// The place of each state, and the choices of each stage.
    Table(FxHashMap<String, usize>, Vec<Vec<Choice>>),
    /// With its numbers of states and inputs, and the actions that its inputs stand for.
    Function(Box<dyn Policy + Send>, (usize, usize), Vec<String>),
    /// With its number of inputs.
    Planned(Problem, Option<(Planning, usize)>),
}

/// The policy in a result. One that has a memory, or stages, takes each call as the next step.
///
/// ```
/// use bellcone::problem::{Action, Actor, Observation, Problem};
///
/// let report = Problem::read("problems/soft-tracking.toml")?.solve(&Default::default())?;
/// let mut actor = Actor::parse("result.json", serde_json::to_string(&report)?)?;
/// assert!(matches!(actor.act(Observation::Vector(&[0.0, 2.0]))?, Action::Vector(input) if input[0] < 0.0));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Actor {
    rule: Rule,
    stage: usize,
    rng: Rng,
}

impl Actor {
    /// The policy in a JSON result.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, InputError> {
        Self::of(&Text::read(path.as_ref())?)
    }

    /// The same from its text, which errors attribute to `name`.
    pub fn parse(name: &str, json: String) -> Result<Self, InputError> {
        Self::of(&Text::new(name, json))
    }

    fn of(text: &Text) -> Result<Self, InputError> {
        #[derive(Deserialize)]
        struct Head {
            problem: Option<serde_json::Value>,
            policy: Option<Vec<Choice>>,
            policy_probabilities: Option<Vec<Choice>>,
            stage_policies: Option<Vec<Vec<Choice>>>,
            stage_policy_probabilities: Option<Vec<Vec<Choice>>>,
        }
        #[derive(Deserialize)]
        struct Names {
            states: Vec<String>,
        }
        let refuse = |error| text.error(format!("this is no result with a policy: {error}"));
        let head: Head = serde_json::from_str(text.as_str()).map_err(refuse)?;
        let stages = head
            .stage_policy_probabilities
            .or(head.stage_policies)
            .or(head.policy_probabilities.or(head.policy).map(|only| vec![only]));
        let rule = match (head.problem, stages) {
            (Some(problem), _) => Rule::Planned(
                Problem::load(&Input::text(text.path().with_extension("json"), problem.to_string()))?,
                None,
            ),
            (_, Some(stages)) => {
                let Names { states } = serde_json::from_str(text.as_str()).map_err(refuse)?;
                let respelt = states
                    .iter()
                    .enumerate()
                    .filter_map(|(place, name)| Some((spelt(&numbers_in(name)?), place)));
                Rule::Table(respelt.chain(states.iter().cloned().zip(0..)).collect(), stages)
            }
            _ => {
                let (policy, sizes, actions) = learning::policy_in(text)?;
                Rule::Function(policy, sizes, actions)
            }
        };
        Ok(Self { rule, stage: 0, rng: stream(0, 0) })
    }

    /// Begins a new episode.
    pub fn reset(&mut self) {
        self.stage = 0;
        match &mut self.rule {
            Rule::Table(..) => {}
            Rule::Function(policy, ..) => policy.reset(),
            Rule::Planned(_, planning) => *planning = None,
        }
    }

    /// The action for the next observation, or why there is none.
    pub fn act(&mut self, observation: Observation<'_>) -> Result<Action, String> {
        let action = match (&mut self.rule, observation) {
            (Rule::Table(places, stages), _) => {
                let name = match observation {
                    Observation::Name(name) => name.to_owned(),
                    Observation::Vector(numbers) => spelt(numbers),
                };
                let choices = stages.get(self.stage).or(stages.last()).ok_or("the policy has no stages")?;
                let choice = places.get(&name).and_then(|&place| choices.get(place));
                Action::Name(match choice.ok_or_else(|| format!("the policy has no state `{name}`"))? {
                    Choice::Sure(action) => action.clone(),
                    Choice::Random(shares) => {
                        let possible = shares
                            .iter()
                            .map(|(action, &share)| (action, share))
                            .filter(|&(_, share)| share > 0.0);
                        draw(possible, 0.0, &mut self.rng).cloned()
                    }
                })
            }
            (_, Observation::Name(name)) => {
                return Err(format!("the policy needs a state's numbers, not the name `{name}`"));
            }
            (Rule::Function(policy, (states, inputs), actions), Observation::Vector(state)) => {
                if state.len() != *states || !state.iter().all(|entry| entry.is_finite()) {
                    return Err(format!(
                        "the policy needs a state of {states} finite numbers, not {state:?}"
                    ));
                }
                let mut input = vec![0.0; *inputs];
                policy.act(state, &mut self.rng, &mut input);
                let named = actions
                    .iter()
                    .find(|name| numbers_in(name).as_ref() == Some(&input))
                    .or(actions.get(input[0] as usize));
                named.map_or(Action::Vector(input), |name| Action::Name(Some(name.clone())))
            }
            (Rule::Planned(problem, planning), Observation::Vector(state)) => {
                let (plan, inputs) = match planning {
                    Some(planning) => planning,
                    None => planning.insert(problem.kind.planning().map_err(|error| error.to_string())?),
                };
                let plan = plan(state).map_err(|error| error.to_string())?;
                let missing = || {
                    [format!("the step is {}", plan.status)]
                        .into_iter()
                        .chain(plan.conflict.iter().map(|limit| format!("no plan keeps {limit}")))
                        .collect::<Vec<_>>()
                        .join("; ")
                };
                Action::Vector(plan.inputs.get(..*inputs).ok_or_else(missing)?.to_vec())
            }
        };
        self.stage += 1;
        Ok(action)
    }
}
