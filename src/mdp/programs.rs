//! Dynamic programs as convex programs. E picks each pair's state, and μ is the start distribution.
//!
//! The programs are written in costs, as in the literature. For an MDP with rewards, c is minus the
//! reward and J is minus the `value` variable, so variables and objective keep the user's sign.
//! Each determines the values only at the states that optimal runs from μ visit.

use sprs::CsMat;

use super::graph::{Graph, reachable};
use super::{Discounted, Endless, Mdp};
use crate::linalg::from_entries;
use crate::model::{Constraint, Convex, Expr, Model, sum_squares};

/// Manne's LP: maximise μ'J subject to (E − γP)J ≤ c.
#[derive(Debug)]
pub struct ManneLp {
    /// The program, open to further variables and constraints.
    pub model: Model,
    /// The value of each state.
    pub value: Expr,
    /// The state that each entry of `value` stands for. Under a finite horizon, the stages follow one another.
    pub states: Vec<usize>,
    /// The Bellman inequalities, a row for each pair. Their dual is the occupancy.
    pub bellman: Constraint,
}

/// The dual of Manne's LP: minimise c'ρ subject to E'ρ = μ + γP'ρ and ρ ≥ 0.
#[derive(Debug)]
pub struct OccupancyLp {
    /// The program, open to further variables and constraints.
    pub model: Model,
    /// The expected discounted number of visits to each pair, or under the average criterion its share of the time.
    pub occupancy: Expr,
    /// Under the average criterion, the visits that lead from the start to where that time is spent.
    pub passing: Option<Expr>,
    /// The balance of each state that is not terminal. Its dual is J.
    pub flow: Constraint,
}

/// A program in J and Q: the (J, Q) LP, or the Bellman QP.
#[derive(Debug)]
pub struct QProgram {
    /// The program, open to further variables and constraints.
    pub model: Model,
    /// The value of each state.
    pub value: Expr,
    /// The Q-value of each pair.
    pub q: Expr,
    /// The Bellman error 𝓔 = c + γPJ − Q of each pair, in costs.
    pub error: Expr,
}

pub(super) fn manne_lp(mdp: &Mdp, gamma: f64, mu: &[f64]) -> ManneLp {
    let (c, p, e, mut model) = (mdp.costs(), mdp.transitions(), state_of_pair(mdp), Model::new());
    let (value, j) = function_of_state(&mut model, "value", mdp);
    let bellman = model.at_most("bellman", &e * &j - gamma * (p * &j), c);
    model.set_cost(mdp.sense().opposite(), -j.dot(mu));
    ManneLp { model, value, states: (0..mu.len()).collect(), bellman }
}

/// The LP of the average cost, with several recurrent classes: maximise μ'g subject to Eg ≤ Pg and Eg + Eh ≤ c + Ph.
pub(super) fn gain_lp(mdp: &Mdp, mu: &[f64]) -> ManneLp {
    let (c, p, e, mut model) = (mdp.costs(), mdp.transitions(), state_of_pair(mdp), Model::new());
    let (value, g) = function_of_state(&mut model, "value", mdp);
    let (_, h) = function_of_state(&mut model, "bias", mdp);
    model.at_most("gain", &e * &g, p * &g);
    let bellman = model.at_most("bellman", &e * &(&g + &h) - p * &h, c);
    model.set_cost(mdp.sense().opposite(), -g.dot(mu));
    ManneLp { model, value, states: (0..mu.len()).collect(), bellman }
}

pub(super) fn occupancy_lp(mdp: &Mdp, gamma: f64, mu: &[f64]) -> OccupancyLp {
    let mut model = Model::new();
    let rho = measure(&mut model, "occupancy", mdp);
    let flow = balance(&mut model, "flow", mdp, mu - net_outflow(mdp, gamma, &rho));
    model.set_cost(mdp.sense(), rho.dot(mdp.costs()));
    OccupancyLp { model, occupancy: rho, passing: None, flow }
}

/// The occupancy LP of the total cost, in which a run may come to rest in a loop that is free of every cost.
pub(super) fn visits_lp(mdp: &Mdp, endless: Endless, mu: &[f64], further: &[&[f64]]) -> OccupancyLp {
    let is_free = |pair: usize| {
        endless == Endless::Summed && further.iter().chain([&mdp.costs()]).all(|costs| costs[pair] == 0.0)
    };
    let (loops, _) = Graph::new(&mdp.dynamics).end_components(is_free);
    let restful: Vec<usize> = (0..mu.len()).filter(|&state| loops.of(state).is_some()).collect();
    let mut model = Model::new();
    let rho = measure(&mut model, "occupancy", mdp);
    let mut surplus = mu - net_outflow(mdp, 1.0, &rho);
    if !restful.is_empty() {
        let resting = model.vector("resting", restful.len());
        let place: CsMat<f64> = from_entries(
            (mu.len(), restful.len()),
            restful.iter().zip(0..).map(|(&state, k)| (state, k, 1.0)),
        );
        model.at_least("sign", &resting, 0.0);
        surplus -= &place * &resting;
    }
    let flow = balance(&mut model, "flow", mdp, surplus);
    // Flow could circle there without ever having entered.
    let is_reached = reachable(&mdp.dynamics, mu, |_| true);
    let unreached: Vec<usize> =
        (0..mu.len()).filter(|&state| !is_reached[state]).flat_map(|state| mdp.pairs(state)).collect();
    if !unreached.is_empty() {
        model.equal("unreached", rho.select(&unreached), 0.0);
    }
    model.set_cost(mdp.sense(), rho.dot(mdp.costs()));
    OccupancyLp { model, occupancy: rho, passing: None, flow }
}

/// The dual of [`gain_lp`]: minimise c'x subject to (E − P)'x = 0, E'x + (E − P)'y = μ, and x, y ≥ 0.
pub(super) fn frequency_lp(mdp: &Mdp, mu: &[f64]) -> OccupancyLp {
    let mut model = Model::new();
    let (x, y) = (measure(&mut model, "occupancy", mdp), measure(&mut model, "passing", mdp));
    balance(&mut model, "stationary", mdp, net_outflow(mdp, 1.0, &x));
    let flow = balance(
        &mut model,
        "flow",
        mdp,
        mu - state_of_pair(mdp).transpose_view() * &x - net_outflow(mdp, 1.0, &y),
    );
    model.set_cost(mdp.sense(), x.dot(mdp.costs()));
    OccupancyLp { model, occupancy: x, passing: Some(y), flow }
}

impl Discounted<'_> {
    /// The (J, Q) LP: maximise μ'J subject to EJ ≤ Q ≤ c + γPJ. It determines Q only at optimal pairs.
    pub fn q_lp(&self) -> QProgram {
        self.bellman_qp(0.0)
    }

    /// The Bellman QP: the (J, Q) LP with κ times the mean of 𝓔² taken off its objective.
    /// For κ > 0 its optimum is (J*, Q*).
    pub fn bellman_qp(&self, kappa: f64) -> QProgram {
        let (c, p, e, gamma) =
            (self.mdp.costs(), self.mdp.transitions(), state_of_pair(self.mdp), self.discount);
        let mut model = Model::new();
        let (value, j) = function_of_state(&mut model, "value", self.mdp);
        let q_value = model.vector("q", c.len());
        let q = self.mdp.sense().sign() * &q_value;
        let error = c + gamma * (p * &j) - &q;
        model.at_least("bellman", &error, 0.0);
        model.at_least("advantage", &q, &e * &j);
        let penalty: Convex = kappa / c.len() as f64 * sum_squares(&error);
        model.set_cost(self.mdp.sense().opposite(), -j.dot(&self.start) + penalty);
        QProgram { model, value, q: q_value, error }
    }
}

/// A variable that is 0 at terminal states, in the MDP's own sense and in costs.
fn function_of_state(model: &mut Model, name: &str, mdp: &Mdp) -> (Expr, Expr) {
    let value = model.vector(name, mdp.states().count());
    let terminal = states_where(mdp, |pairs| pairs == 0);
    if !terminal.is_empty() {
        model.equal("terminal", value.select(&terminal), 0.0);
    }
    let in_costs = mdp.sense().sign() * &value;
    (value, in_costs)
}

/// A variable that is not negative, with an entry for each pair.
fn measure(model: &mut Model, name: &str, mdp: &Mdp) -> Expr {
    let rho = model.vector(name, mdp.costs().len());
    model.at_least("sign", &rho, 0.0);
    rho
}

/// (E − γP)'ρ.
fn net_outflow(mdp: &Mdp, gamma: f64, rho: &Expr) -> Expr {
    state_of_pair(mdp).transpose_view() * rho - gamma * (mdp.transitions().transpose_view() * rho)
}

/// No state but a terminal one has a surplus.
fn balance(model: &mut Model, name: &str, mdp: &Mdp, surplus: Expr) -> Constraint {
    model.equal(name, surplus.select(&states_where(mdp, |pairs| pairs > 0)), 0.0)
}

/// E.
fn state_of_pair(mdp: &Mdp) -> CsMat<f64> {
    let ones =
        (0..mdp.states().count()).flat_map(|state| mdp.pairs(state).map(move |pair| (pair, state, 1.0)));
    from_entries(mdp.transitions().shape(), ones)
}

fn states_where(mdp: &Mdp, test: impl Fn(usize) -> bool) -> Vec<usize> {
    (0..mdp.states().count()).filter(|&state| test(mdp.pairs(state).len())).collect()
}
