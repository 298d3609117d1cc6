//! The average cost: minimise the gain, lim (1/T) E Σ c(sₜ, aₜ), which may differ from state to state.
//!
//! For any h, every gain lies between the least and the greatest entry of Th − h. That bound closes within an
//! end component. Choosing the component to stay in is then a shortest-path problem that pays its gain.

use std::cmp::Ordering;

use super::assembly::{Assembly, renamed};
use super::dynamics::NO_PAIR;
use super::graph::{Graph, Groups, Quotient};
use super::policy_iteration::{NAME, is_small};
use super::programs::gain_lp;
use super::proximal::Proximal;
use super::roads::by_either_road;
use super::solution::{Certified, near_zero, typical_size};
use super::span::Span;
use super::start::uniform;
use super::total::shortest_paths;
use super::{Mdp, MdpError, Solution};
use crate::linalg::largest;
use crate::solver::Settings;

/// A step that leaves more than this share of the residual suggests that the gain is not the same everywhere.
const SUSPICIOUS: f64 = 0.05;
/// A gain near zero is measured against this share of an ordinary cost.
const NEAR_ZERO: f64 = 1e-2;
/// The steps that it then gets.
const FURTHER_STEPS: usize = 2;

/// Solves by either road. The LP's gains are certified by those of the structured road.
pub(super) fn solve(mdp: &Mdp, start: &[f64], settings: &Settings) -> Result<Solution, MdpError> {
    by_either_road(
        usize::MAX,
        settings,
        || gains(mdp, start, settings).judge(mdp, start, NAME, settings),
        || Ok(gain_lp(mdp, &uniform(start.len()))),
        |value, solver| {
            let finer = settings.finer(0.1);
            gains(mdp, start, &finer).vouch_for(mdp.signed(value)).judge(mdp, start, solver, settings)
        },
    )
}

fn gains(mdp: &Mdp, start: &[f64], settings: &Settings) -> Certified {
    let cost = &mdp.cost;
    let floor =
        NEAR_ZERO * typical_size(cost.len(), |pair| cost[pair], f64::INFINITY, largest(cost.iter().copied()));
    // Most models have one gain, which spares them the graph.
    let is_absorbing =
        |&state: &usize| mdp.dynamics.successors(state).iter().all(|&next| next as usize == state);
    let may_have_one = !mdp.dynamics.terminates() && (0..start.len()).filter(is_absorbing).nth(1).is_none();
    let mut whole = may_have_one.then(|| OneGain::new(mdp, floor, settings));
    if let Some(whole) = whole.take_if(|whole| whole.improve(SUSPICIOUS)) {
        return whole.certified();
    }
    let graph = Graph::new(&mdp.dynamics);
    let (components, is_inner) = graph.end_components(|_| true);
    if let Some(mut whole) = whole.filter(|_| components.count() == 1) {
        whole.improve(f64::INFINITY);
        return whole.certified();
    }

    // The two errors add up, so each part gets a share of the tolerance.
    let finer = settings.finer(0.3);
    let (mut policy, mut rounds) = (vec![NO_PAIR; start.len()], 0);
    let staying = each_component(mdp, &components, &is_inner, &mut policy, |component| {
        let mut part = OneGain::new(component, floor, &finer);
        part.improve(f64::INFINITY);
        rounds += part.iteration.rounds;
        (part.enclosure(), part.iteration.shaped.policy)
    });
    let classes = components.with_singles(|state| !mdp.pairs(state).is_empty());
    let gain = |class| Some(estimate(staying[components.of(classes.members(class).next()?)?]).0);
    let gains: Vec<Option<f64>> = (0..classes.count()).map(gain).collect();
    let quotient = Quotient::new(mdp, classes, |pair| (!is_inner[pair]).then_some(0.0), |class| gains[class]);
    let choice = shortest_paths(&quotient.mdp, &quotient.lumped(start), &finer);
    quotient.lift(&graph, &choice.policy, &is_inner, &mut policy);

    let value =
        (0..start.len()).map(|state| quotient.classes.of(state).map_or(0.0, |class| choice.value[class]));
    // A component that is far worse than its way out does not pass its error on.
    let is_candidate = |&group: &usize| {
        let mut classes = components.members(group).filter_map(|state| quotient.classes.of(state));
        classes.next().is_some_and(|class| staying[group].low <= choice.value[class] + choice.error_bound)
    };
    let inner_error =
        largest((0..components.count()).filter(is_candidate).map(|group| estimate(staying[group]).1));
    Certified {
        objective_error: choice.objective_error + inner_error,
        is_at_rounding: choice.is_at_rounding,
        iterations: rounds + choice.iterations,
        ..Certified::new(value.collect(), policy, choice.error_bound + inner_error, choice.scale.max(floor))
    }
}

/// For a process made of end components that no pair leaves: how each state's least gain compares with zero,
/// and a policy that shows it. A gain that rounding cannot tell from zero is `Equal`.
pub(super) fn sign_of_gains(mdp: &Mdp, settings: &Settings) -> (Vec<Ordering>, Vec<u32>) {
    let (components, is_inner) = Graph::new(&mdp.dynamics).end_components(|_| true);
    let sign = |gain: Span| gain.nearest_zero().partial_cmp(&0.0).unwrap_or(Ordering::Equal);
    let mut policy = vec![NO_PAIR; mdp.dynamics.states()];
    let gains = each_component(mdp, &components, &is_inner, &mut policy, |component| {
        let mut part = OneGain::new(component, 0.0, settings);
        while sign(part.enclosure()).is_eq() && part.iteration.step(0.0) {}
        (part.enclosure(), part.iteration.shaped.policy)
    });
    let of_state = |state| components.of(state).map_or(Ordering::Greater, |group| sign(gains[group]));
    ((0..policy.len()).map(of_state).collect(), policy)
}

/// Hands each end component to `solve` as a process of its own, and gathers the gains and the policies.
fn each_component(
    mdp: &Mdp,
    components: &Groups,
    is_inner: &[bool],
    policy: &mut [u32],
    mut solve: impl FnMut(&Mdp) -> (Span, Vec<u32>),
) -> Vec<Span> {
    let (mut place, inner) = (vec![0; policy.len()], |state| mdp.pairs(state).filter(|&pair| is_inner[pair]));
    let gain = |group| {
        let members = components.members(group);
        let cheapest =
            members.clone().flat_map(inner).min_by(|&one, &other| mdp.cost[one].total_cmp(&mdp.cost[other]));
        if let (1, Some(pair)) = (members.len(), cheapest) {
            members.for_each(|state| policy[state] = pair as u32);
            return Span::EMPTY.with(mdp.cost[pair]);
        }
        members.clone().enumerate().for_each(|(number, state)| place[state] = number);
        let (mut assembly, mut source) = (Assembly::with_capacity(members.len()), Vec::new());
        for state in members.clone() {
            for pair in inner(state) {
                assembly.add_pair(mdp.cost[pair], renamed(&mdp.dynamics, pair, |next| Some(place[next])));
                source.push(pair as u32);
            }
            assembly.end_state();
        }
        let (gain, chosen) = solve(&assembly.finish());
        members.zip(chosen).for_each(|(state, pair)| policy[state] = source[pair as usize]);
        gain
    };
    (0..components.count()).map(gain).collect()
}

/// The number to report for a gain in this span, and its error. A gain that may be 0 is given as 0.
fn estimate(gain: Span) -> (f64, f64) {
    if gain.nearest_zero() == 0.0 { (0.0, gain.magnitude()) } else { (gain.middle(), 0.5 * gain.width()) }
}

/// The search for a gain that is the same in every state.
struct OneGain<'a> {
    iteration: Proximal<'a>,
    floor: f64,
    tolerance: f64,
}

impl<'a> OneGain<'a> {
    fn new(mdp: &'a Mdp, floor: f64, settings: &'a Settings) -> Self {
        Self { iteration: Proximal::new(mdp, settings), floor, tolerance: settings.tolerance }
    }

    /// A span that holds every state's gain.
    fn enclosure(&self) -> Span {
        let (level, Span { low, high }) = (self.iteration.shaped.level, self.iteration.shaped.enclosure);
        Span { low: level + low, high: level + high }
    }

    fn scale(&self) -> f64 {
        self.enclosure().nearest_zero().abs().max(near_zero(self.floor))
    }

    /// Takes steps while each leaves at most `share` of the residual, and tells whether the gain is found.
    fn improve(&mut self, share: f64) -> bool {
        let caution = if is_small(&self.iteration.shaped.mdp.dynamics) { 0.0 } else { 1.0 };
        let mut before = f64::INFINITY;
        while self.iteration.residual() <= share * before {
            before = self.iteration.residual();
            if !self.iteration.step(caution * self.tolerance * self.scale()) {
                break;
            }
        }
        let is_found = self.iteration.residual() <= self.tolerance * self.scale();
        // A tiny gain, such as the rate of a rare failure, deserves its own digits.
        for _ in (0..FURTHER_STEPS).filter(|_| is_found) {
            self.iteration.step(self.tolerance * self.enclosure().nearest_zero().abs());
        }
        is_found
    }

    fn certified(self) -> Certified {
        let ((gain, error), scale) = (estimate(self.enclosure()), self.scale().max(self.floor));
        let (iterations, shaped) = (self.iteration.rounds, self.iteration.shaped);
        let least = shaped.potential.iter().copied().fold(f64::INFINITY, f64::min);
        Certified {
            continuation: Some(shaped.potential.iter().map(|bias| bias - least).collect()),
            iterations,
            ..Certified::new(
                vec![gain; shaped.policy.len()],
                shaped.policy,
                error + f64::EPSILON * gain.abs(),
                scale,
            )
        }
    }
}
