//! Evaluating a given policy, which may be randomised: its Markov chain is a process with one action a state.

use super::assembly::{Assembly, renamed};
use super::draft::SUM_SLACK;
use super::dynamics::NO_PAIR;
use super::solution::expected;
use super::{DynamicProgram, ManneLp, Mdp, MdpError, Occupancy, Solution};
use crate::solver::Settings;

impl DynamicProgram<'_> {
    /// The values of the policy that takes each pair with this probability. They are certified as those of
    /// [`solve`](Self::solve) are, and the solution's `policy` has the likeliest pairs.
    pub fn evaluate(&self, probabilities: &[f64], settings: &Settings) -> Result<Solution, MdpError> {
        let mdp = self.mdp;
        mdp.require_policy(probabilities)?;
        let solution = self.defined(self.on(&mdp.chain(probabilities)).solve_from(None, settings)?)?;
        Ok(Solution { policy: mdp.likeliest(probabilities), stages: None, ..solution })
    }

    /// The LP whose optimum is the value of that policy.
    pub fn evaluation_lp(&self, probabilities: &[f64]) -> Result<ManneLp, MdpError> {
        self.mdp.require_policy(probabilities)?;
        self.on(&self.mdp.chain(probabilities)).manne_lp()
    }

    /// How often that policy takes each pair.
    pub fn occupancy_under(&self, probabilities: &[f64], settings: &Settings) -> Result<Occupancy, MdpError> {
        self.mdp.require_policy(probabilities)?;
        let (chain, states) = (self.mdp.chain(probabilities), 0..self.start.len());
        let only = |state| chain.pairs(state).next();
        let policy: Vec<u32> =
            states.clone().map(|state| only(state).map_or(NO_PAIR, |pair| pair as u32)).collect();
        let of_chain = self.on(&chain).occupancy_of(&policy, settings)?;
        let shares = states
            .flat_map(|state| self.mdp.pairs(state).map(move |pair| (only(state), probabilities[pair])));
        let visits = shares
            .map(|(own, share)| own.filter(|_| share > 0.0).map_or(0.0, |own| share * of_chain.visits[own]));
        Ok(Occupancy { visits: visits.collect(), ..of_chain })
    }
}

impl Mdp {
    /// Refuses anything but a distribution over the pairs of each state.
    pub(crate) fn require_policy(&self, probabilities: &[f64]) -> Result<(), MdpError> {
        MdpError::require_length("policy", probabilities.len(), self.cost.len())?;
        let is_faulty = |&state: &usize| {
            let own = &probabilities[self.pairs(state)];
            let is_distribution =
                own.iter().all(|&p| p >= 0.0) && (own.iter().sum::<f64>() - 1.0).abs() <= SUM_SLACK;
            !own.is_empty() && !is_distribution
        };
        (0..self.states().count())
            .find(is_faulty)
            .map_or(Ok(()), |state| Err(MdpError::Policy(self.states().name(state).into_owned())))
    }

    /// The probability of each pair, under the policy that always takes these.
    pub fn probabilities(&self, policy: &[Option<usize>]) -> Vec<f64> {
        let mut probabilities = vec![0.0; self.cost.len()];
        policy.iter().flatten().for_each(|&pair| probabilities[pair] = 1.0);
        probabilities
    }

    /// The pair of greatest weight in each state.
    pub(crate) fn likeliest(&self, weights: &[f64]) -> Vec<Option<usize>> {
        let heaviest =
            |state| self.pairs(state).rev().max_by(|&one, &other| weights[one].total_cmp(&weights[other]));
        (0..self.states().count()).map(heaviest).collect()
    }

    /// The policy that takes pairs in proportion to their visits, or where a state has none, to `otherwise`.
    /// Shares below `noise` are dropped.
    pub(super) fn in_proportion(&self, visits: &[f64], otherwise: &[f64], noise: f64) -> Vec<f64> {
        let mut probabilities = Vec::with_capacity(visits.len());
        for pairs in (0..self.states().count()).map(|state| self.pairs(state)) {
            let is_visited = visits[pairs.clone()].iter().any(|&count| count > 0.0);
            let weights = if is_visited { &visits[pairs] } else { &otherwise[pairs] };
            let most = weights.iter().fold(f64::NEG_INFINITY, |most, &weight| weight.max(most));
            // Infinite visits outweigh all others.
            let kept = |&weight: &f64| {
                if weight == most {
                    1.0
                } else if weight > noise * most {
                    weight / most
                } else {
                    0.0
                }
            };
            let total: f64 = weights.iter().map(kept).sum();
            probabilities.extend(weights.iter().map(|weight| kept(weight) / total));
        }
        probabilities
    }

    pub(super) fn chain(&self, probabilities: &[f64]) -> Self {
        let mut assembly = Assembly::with_capacity(self.states().count());
        for pairs in (0..self.states().count()).map(|state| self.pairs(state)) {
            if !pairs.is_empty() {
                let total: f64 = probabilities[pairs.clone()].iter().sum();
                let outcomes = pairs.filter(|&pair| probabilities[pair] > 0.0).flat_map(|pair| {
                    renamed(&self.dynamics, pair, Some)
                        .map(move |(next, chance)| (next, chance * probabilities[pair] / total))
                });
                assembly.add_pair(0.0, outcomes);
            }
            assembly.end_state();
        }
        Self {
            sense: self.sense(),
            cost: self.costs_of_chain(probabilities, &self.cost),
            ..assembly.finish()
        }
    }

    /// The mean of some costs in each state that is not terminal.
    pub(super) fn costs_of_chain(&self, probabilities: &[f64], costs: &[f64]) -> Vec<f64> {
        let live =
            (0..self.states().count()).map(|state| self.pairs(state)).filter(|pairs| !pairs.is_empty());
        live.map(|pairs| (&probabilities[pairs.clone()], &costs[pairs]))
            .map(|(own, costs)| expected(own, costs) / own.iter().sum::<f64>())
            .collect()
    }
}
