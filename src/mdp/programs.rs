//! The discounted problem as convex programs. E picks each pair's state, and μ is the start distribution.
//!
//! The programs are written in costs, as in the literature. For an MDP with rewards, c is minus the
//! reward and J is minus the `value` variable, so variables and objective keep the user's sign.
//! Each determines the values only at the states that optimal runs from μ visit.

use sprs::CsMat;

use super::Discounted;
use crate::linalg::from_entries;
use crate::model::{Constraint, Convex, Expr, Model, sum_squares};

/// Manne's LP: maximise μ'J subject to (E − γP)J ≤ c.
#[derive(Debug)]
pub struct ManneLp {
    /// The program, open to further variables and constraints.
    pub model: Model,
    /// The value of each state.
    pub value: Expr,
    /// The Bellman inequalities, a row for each pair. Their dual is the occupancy.
    pub bellman: Constraint,
}

/// The dual of Manne's LP: minimise c'ρ subject to E'ρ = μ + γP'ρ and ρ ≥ 0.
#[derive(Debug)]
pub struct OccupancyLp {
    /// The program, open to further variables and constraints.
    pub model: Model,
    /// The expected discounted number of visits to each pair.
    pub occupancy: Expr,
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

impl Discounted<'_> {
    /// Manne's LP.
    pub fn manne_lp(&self) -> ManneLp {
        let (c, p, e, gamma) =
            (self.mdp.costs(), self.mdp.transitions(), self.state_of_pair(), self.discount);
        let mut model = Model::new();
        let (value, j) = self.value_function(&mut model);
        let bellman = model.at_most("bellman", &e * &j - gamma * (p * &j), c);
        model.set_cost(self.mdp.sense().opposite(), -j.dot(&self.start));
        ManneLp { model, value, bellman }
    }

    /// The occupancy LP.
    pub fn occupancy_lp(&self) -> OccupancyLp {
        let (c, p, e, gamma) =
            (self.mdp.costs(), self.mdp.transitions(), self.state_of_pair(), self.discount);
        let mut model = Model::new();
        let rho = model.vector("occupancy", c.len());
        let inflow = &self.start + gamma * (p.transpose_view() * &rho);
        let outflow = e.transpose_view() * &rho;
        let live = self.states_where(|pairs| pairs > 0);
        let flow = model.equal("flow", inflow.select(&live), outflow.select(&live));
        model.at_least("sign", &rho, 0.0);
        model.set_cost(self.mdp.sense(), rho.dot(c));
        OccupancyLp { model, occupancy: rho, flow }
    }

    /// The (J, Q) LP: maximise μ'J subject to EJ ≤ Q ≤ c + γPJ. It determines Q only at optimal pairs.
    pub fn q_lp(&self) -> QProgram {
        self.bellman_qp(0.0)
    }

    /// The Bellman QP: the (J, Q) LP with κ times the mean of 𝓔² taken off its objective.
    /// For κ > 0 its optimum is (J*, Q*).
    pub fn bellman_qp(&self, kappa: f64) -> QProgram {
        let (c, p, e, gamma) =
            (self.mdp.costs(), self.mdp.transitions(), self.state_of_pair(), self.discount);
        let mut model = Model::new();
        let (value, j) = self.value_function(&mut model);
        let q_value = model.vector("q", c.len());
        let q = self.mdp.sense().sign() * &q_value;
        let error = c + gamma * (p * &j) - &q;
        model.at_least("bellman", &error, 0.0);
        model.at_least("advantage", &q, &e * &j);
        let penalty: Convex = kappa / c.len() as f64 * sum_squares(&error);
        model.set_cost(self.mdp.sense().opposite(), -j.dot(&self.start) + penalty);
        QProgram { model, value, q: q_value, error }
    }

    /// The `value` variable and J, which is 0 at terminal states.
    fn value_function(&self, model: &mut Model) -> (Expr, Expr) {
        let value = model.vector("value", self.start.len());
        let terminal = self.states_where(|pairs| pairs == 0);
        if !terminal.is_empty() {
            model.equal("terminal", value.select(&terminal), 0.0);
        }
        let j = self.mdp.sense().sign() * &value;
        (value, j)
    }

    /// E.
    fn state_of_pair(&self) -> CsMat<f64> {
        let ones =
            (0..self.start.len()).flat_map(|state| self.mdp.pairs(state).map(move |pair| (pair, state, 1.0)));
        from_entries(self.mdp.transitions().shape(), ones)
    }

    fn states_where(&self, test: impl Fn(usize) -> bool) -> Vec<usize> {
        (0..self.start.len()).filter(|&state| test(self.mdp.pairs(state).len())).collect()
    }
}
