//! What the end components decide of a total cost: the values that are infinite or not defined, and the
//! loops that are free. What is left is a shortest-path problem in which never ending costs infinitely much.

use super::Endless;
use crate::mdp::Mdp;
use crate::mdp::average::sign_of_gains;
use crate::mdp::dynamics::NO_PAIR;
use crate::mdp::graph::{Graph, Groups, NONE, Quotient};
use crate::mdp::solution::Certified;
use crate::solver::Settings;

pub(super) struct Reduction<'a> {
    /// The states whose value is still to be found, with each free end component as one.
    pub quotient: Quotient,
    graph: Graph<'a>,
    /// The pairs that move for nothing within a free end component.
    is_free: Vec<bool>,
    /// The values and pairs of the other states.
    value: Vec<f64>,
    policy: Vec<u32>,
}

/// The end components in which staying does not cost infinitely much.
struct Loops {
    /// Those that cost nothing. A policy may stay in them, or leave from any of their states.
    free: Groups,
    is_free: Vec<bool>,
    /// The states from which the policy gains without end.
    is_gaining: Vec<bool>,
    /// The states of those in which gains and losses cancel on average, but never cease.
    is_swinging: Vec<bool>,
}

impl<'a> Reduction<'a> {
    pub fn new(mdp: &'a Mdp, endless: Endless, settings: &Settings) -> Self {
        let (graph, states) = (Graph::new(&mdp.dynamics), mdp.dynamics.states());
        let mut policy: Vec<u32> =
            (0..states).map(|state| mdp.pairs(state).next().map_or(NO_PAIR, |pair| pair as u32)).collect();
        let Loops { free, is_free, is_gaining, is_swinging } =
            Loops::find(mdp, &graph, endless, &mut policy, settings);
        let may_stay = |state: usize| {
            endless != Endless::Worst && (free.of(state).is_some() || is_gaining[state] || is_swinging[state])
        };

        // From any other state, every policy may go on paying for ever.
        let is_safe =
            if endless == Endless::Best { vec![true; states] } else { graph.surely_arriving(may_stay) };
        let is_all_safe = !is_safe.contains(&false);
        let is_kept = |pair| {
            is_all_safe
                || is_safe[graph.owner(pair)] && mdp.dynamics.outcomes(pair).all(|(next, _)| is_safe[next])
        };
        let is_unbounded = graph.steer(|state| is_gaining[state] && is_safe[state], is_kept, &mut policy);
        let may_swing = graph.distances(|state| is_swinging[state] && is_safe[state], is_kept);
        let may_gain = graph
            .distances(|state| !is_all_safe && endless == Endless::Summed && is_gaining[state], |_| true);
        let value: Vec<f64> = (0..states)
            .map(|state| match is_safe[state] {
                true if is_unbounded[state] => f64::NEG_INFINITY,
                true if may_swing[state] == NONE => 0.0,
                false if may_gain[state] == NONE => f64::INFINITY,
                _ => f64::NAN,
            })
            .collect();

        // Where nothing better can follow, staying in a free component is as good as having ended.
        let has_gains = mdp.cost.iter().any(|&cost| cost < 0.0);
        let is_exit = |pair: usize| !is_free[pair] && is_kept(pair);
        let is_end = |state| match free.of(state).filter(|_| may_stay(state)) {
            Some(group) => !has_gains || !free.members(group).flat_map(|state| mdp.pairs(state)).any(is_exit),
            None => mdp.pairs(state).is_empty(),
        };
        let is_first = |state| free.of(state).is_none_or(|group| free.members(group).next() == Some(state));
        let classes = free.with_singles(|state| value[state] == 0.0 && is_first(state) && !is_end(state));
        let stays: Vec<bool> =
            (0..classes.count()).map(|class| classes.members(class).any(may_stay)).collect();
        let cost = |pair| is_exit(pair).then(|| mdp.cost[pair]);
        let quotient = Quotient::new(mdp, classes, cost, |class| stays[class].then_some(0.0));
        Self { quotient, graph, is_free, value, policy }
    }

    /// The answer on the original states, from the one on the quotient.
    pub fn lift(&self, found: Certified) -> Certified {
        let (classes, mut policy) = (&self.quotient.classes, self.policy.clone());
        self.quotient.lift(&self.graph, &found.policy, &self.is_free, &mut policy);
        let value = |(state, &own): (usize, &f64)| classes.of(state).map_or(own, |class| found.value[class]);
        Certified { value: self.value.iter().enumerate().map(value).collect(), policy, ..found }
    }
}

impl Loops {
    /// Also sets the policy, in the free and the gaining ones, to one that stays.
    fn find(mdp: &Mdp, graph: &Graph<'_>, endless: Endless, policy: &mut [u32], settings: &Settings) -> Self {
        let (states, pairs) = (policy.len(), 0..mdp.cost.len());
        let is_gain = |pair: usize| endless == Endless::Best || mdp.cost[pair] < 0.0;
        let (free, is_free) = graph.end_components(|pair| is_gain(pair) || mdp.cost[pair] == 0.0);
        let mut is_paid = vec![false; states];
        for pair in pairs.clone().rev().filter(|&pair| is_free[pair]) {
            let state = graph.owner(pair);
            if !is_paid[state] {
                (policy[state], is_paid[state]) = (pair as u32, is_gain(pair));
            }
        }
        let is_gaining = graph.steer(|state| is_paid[state], |pair| is_free[pair], policy);
        let mut loops = Self { free, is_free, is_gaining, is_swinging: vec![false; states] };
        let is_doubtful = |pair| {
            mdp.cost[pair] < 0.0 && mdp.dynamics.ending(pair) == 0.0 && !loops.is_gaining[graph.owner(pair)]
        };
        if pairs.into_iter().any(is_doubtful) {
            loops.weigh_mixed(mdp, graph, policy, settings);
        }
        loops
    }

    /// Where an end component has both gains and losses, its least average cost decides.
    fn weigh_mixed(&mut self, mdp: &Mdp, graph: &Graph<'_>, policy: &mut [u32], settings: &Settings) {
        let (all, is_inner) = graph.end_components(|_| true);
        let is_mixed = |group| {
            let mut pairs = all.members(group).flat_map(|state| mdp.pairs(state));
            !all.members(group).any(|state| self.is_gaining[state])
                && pairs.any(|pair| is_inner[pair] && mdp.cost[pair] < 0.0)
        };
        let is_mixed: Vec<bool> = (0..all.count()).map(is_mixed).collect();
        // Free loops are closed up first, or their average of 0 would hide that of the others.
        let classes = self.free.with_singles(|state| all.of(state).is_some_and(|group| is_mixed[group]));
        let cost = |pair: usize| (is_inner[pair] && !self.is_free[pair]).then(|| mdp.cost[pair]);
        let quotient = Quotient::new(mdp, classes, cost, |_| None);
        let (signs, mut chosen) = sign_of_gains(&quotient.mdp, settings);
        for (class, sign) in signs.into_iter().enumerate() {
            for state in quotient.classes.members(class) {
                (self.is_gaining[state], self.is_swinging[state]) = (sign.is_lt(), sign.is_eq());
            }
            chosen[class] = if sign.is_lt() { chosen[class] } else { NO_PAIR };
        }
        quotient.lift(graph, &chosen, &self.is_free, policy);
    }
}
