//! System level synthesis as one semidefinite program.

use faer::Mat;

use crate::block;
use crate::lqr::RobustLqr;
use crate::model::{Expr, Model, quad_form};

/// The semidefinite program of a finite response. Its optimum is the bound. With Φ(k) = [Φx(k); Φu(k)] for k = 1, …, L:
///
/// ```text
/// minimise  Σ ⟨Φ(k), [Q N; N' R] Φ(k)⟩
/// subject to   Φx(1) = tI,   Φx(k + 1) = [A B]Φ(k),   V = [A B]Φ(L),   ‖V‖₂ ≤ v,   t = 1 + β₁ + β₂ + v
///              H = diag(εA·I, εB·I)[Φ(1) … Φ(L)],   [G H'; H diag(β₁I, β₂I)] ⪰ 0
///              Σᵢ G[i, i + k] = (β₁ + β₂)I for k = 0, and 0 for the other lags
/// ```
///
/// The last two lines bound an H∞ norm by β₁ + β₂. The paper has t = 1 and searches for γ, which here is 1 − 1/t.
#[derive(Debug)]
pub struct ResponseProgram {
    /// The program, open to further variables and constraints.
    pub model: Model,
    /// [Φ(1) … Φ(L)], which is t times the controller's.
    pub response: Expr,
    /// G.
    pub gram: Expr,
    /// (β₁, β₂).
    pub beta: Expr,
}

impl RobustLqr {
    /// The program of a response of this many steps, which must be at least 1.
    pub fn response_program(&self, length: usize) -> ResponseProgram {
        let ((n, m), mut model) = (self.plant.sizes(), Model::new());
        let (phi, g) = (model.matrix("Phi", n + m, n * length), model.symmetric("G", n * length));
        let (beta, v) = (model.vector("beta", 2), model.scalar("v"));
        let (next, last) = (self.plant.joined() * &phi, n * length.saturating_sub(1));
        model.equal("start", phi.slice(..n, ..n), (1.0 + beta.sum() + &v) * Expr::eye(n));
        if length > 1 {
            model.equal("dynamics", phi.slice(..n, n..), next.slice(.., ..last));
        }
        let (slack, limit) = (next.slice(.., last..), &v * Expr::eye(n));
        model.psd("slack", block![[&limit, &slack], [slack.t(), &limit]]);

        let h = Mat::from_fn(n + m, n + m, |i, j| if i == j { self.radius(i) } else { 0.0 }) * &phi;
        let budgets = beta.select(&[vec![0; n], vec![1; m]].concat()).diag();
        model.psd("robustness", block![[&g, h.t()], [&h, budgets]]);
        let upper: Vec<usize> = (0..n).flat_map(|j| (0..=j).map(move |i| j * n + i)).collect();
        for lag in 0..length {
            let blocks =
                (0..length - lag).map(|i| g.slice(i * n..(i + 1) * n, (i + lag) * n..(i + lag + 1) * n));
            let sum = blocks.fold(Expr::zeros(n, n), |sum, block| sum + block);
            match lag {
                0 => model.equal("lags", (sum - beta.sum() * Expr::eye(n)).vec().select(&upper), 0.0),
                _ => model.equal("lags", sum, 0.0),
            };
        }
        let weight = self.weights.joined();
        let costs = (0..n * length).map(|column| quad_form(phi.column(column), &weight));
        model.minimize(costs.fold(crate::model::Convex::from(0.0), |sum, cost| sum + cost));
        ResponseProgram { model, response: phi, gram: g, beta }
    }
}
