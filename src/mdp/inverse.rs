//! Inverse dynamic programming. Any J, with its Bellman error 𝓔 = TJ − J, is the optimal value of the cost c − 𝓔.
//!
//! Let c ≥ 0, let −ρ₋c(s, a) ≤ 𝓔(s) for all pairs, and 𝓔(s) ≤ ρ₊c(s, φ(s)) for the greedy policy φ, with ρ₊ < 1.
//! If J vanishes along optimal and greedy runs, then J* ≤ J^φ ≤ J*·(1 + ρ₋)/(1 − ρ₊).
//! The condition on ρ₋ alone, as in Meyn's Proposition 3.7, bounds nothing.

use super::bellman::Backup;
use super::dynamics::NO_PAIR;
use super::graph::Graph;
use super::{Criterion, DynamicProgram, Endless, MdpError};
use crate::linalg::relative;

/// A greedy loop gives exactly ρ₊ = 1, which rounding must not hide.
const MARGIN: f64 = 1e-9;

/// What a function J of the state is optimal for, and how good its greedy policy is. It is in the MDP's own sense.
#[derive(Clone, Debug)]
pub struct Inverse {
    /// 𝓔 for each state.
    pub bellman_error: Vec<f64>,
    /// The payoff of each pair under which J solves the Bellman equation.
    pub payoff: Vec<f64>,
    /// The greedy policy φ.
    pub policy: Vec<Option<usize>>,
    /// ρ₋.
    pub rho_minus: f64,
    /// ρ₊.
    pub rho_plus: f64,
    /// φ costs at most this many times the optimum, from every state. Infinite where the conditions fail.
    pub ratio_bound: f64,
    /// φ loses at most this much, from every state: γ/(1 − γ) times the span of 𝓔. Infinite without a discount.
    pub loss_bound: f64,
}

impl DynamicProgram<'_> {
    /// The inverse problem of J, for a discounted or a total cost. J counts as 0 at terminal states.
    pub fn invert(&self, value: &[f64]) -> Result<Inverse, MdpError> {
        let (mdp, operator) = (self.mdp, self.operator());
        if !matches!(self.criterion, Criterion::Discounted(_) | Criterion::Total(_)) {
            return Err(MdpError::Unsupported("inverse dynamic programming", "a discounted or a total cost"));
        }
        MdpError::require_numbers("J", value, self.start.len())?;
        let j = mdp.signed(
            value
                .iter()
                .enumerate()
                .map(|(state, &j)| if mdp.pairs(state).is_empty() { 0.0 } else { j })
                .collect(),
        );
        let mut backup = Backup::new(&mdp.dynamics);
        operator.apply(&j, &mut backup);
        let (error, greedy) = (&backup.residual, &backup.policy);

        let pairs = || (0..j.len()).flat_map(|state| mdp.pairs(state).map(move |pair| (state, pair)));
        let share = |excess: f64, pair: usize| relative(excess.max(0.0), mdp.cost[pair].abs());
        let rho_minus = pairs().map(|(state, pair)| share(-error[state], pair)).fold(0.0, f64::max);
        let taken = pairs().filter(|&(state, pair)| greedy[state] == pair as u32);
        let rho_plus = taken.map(|(state, pair)| share(error[state], pair)).fold(0.0, f64::max);
        let holds =
            rho_plus < 1.0 - MARGIN && mdp.cost.iter().all(|&cost| cost >= 0.0) && self.vanishes(&j, greedy);
        Ok(Inverse {
            payoff: mdp.signed(pairs().map(|(state, pair)| mdp.cost[pair] - error[state]).collect()),
            policy: greedy.iter().map(|&pair| (pair != NO_PAIR).then_some(pair as usize)).collect(),
            rho_minus,
            rho_plus,
            ratio_bound: if holds { (1.0 + rho_minus) / (1.0 - rho_plus) } else { f64::INFINITY },
            loss_bound: if operator.discount < 1.0 {
                operator.leverage() * backup.summary.residuals.width()
            } else {
                f64::INFINITY
            },
            bellman_error: mdp.signed(backup.residual),
        })
    }

    /// Whether J vanishes along the runs that count. Those of finite cost end, or come to rest in a free loop.
    fn vanishes(&self, j: &[f64], greedy: &[u32]) -> bool {
        let Criterion::Total(endless) = self.criterion else { return true };
        let graph = Graph::new(&self.mdp.dynamics);
        let (loops, _) = graph.end_components(|pair| match endless {
            Endless::Summed => self.mdp.cost[pair] == 0.0,
            Endless::Worst => greedy[graph.owner(pair)] == pair as u32,
            Endless::Best => true,
        });
        (0..j.len()).all(|state| loops.of(state).is_none() || endless == Endless::Summed && j[state] == 0.0)
    }
}
