//! The static gain K = ZX⁻¹ as a semidefinite program.

use crate::block;
use crate::lqr::{Radii, RobustLqr};
use crate::model::{Expr, Model};
use crate::sim::Plant;

/// The semidefinite program of a robust static gain K = ZX⁻¹. Its optimum is the bound:
///
/// ```text
/// minimise  ⟨Q, X⟩ + ⟨R, W⟩   subject to   [W Z; Z' X] ⪰ 0,
///
///     [ X − tI       AX − BZ   0       0      ]
///     [ (AX − BZ)'   X         εA·X    εB·Z'  ]  ⪰ 0
///     [ 0            εA·X      s₁I     0      ]
///     [ 0            εB·Z      0       s₂I    ]
/// ```
///
/// with t = 1 + s₁ + s₂. A fixed γ adds s₁ + s₂ = γ²t, which gives the paper's program with its variables scaled by t.
#[derive(Debug)]
pub struct StaticProgram {
    /// The program, open to further variables and constraints.
    pub model: Model,
    /// X, which bounds the covariance of the state.
    pub x: Expr,
    /// Z = KX.
    pub z: Expr,
    /// (s₁, s₂), which are t times αγ² and (1 − α)γ².
    pub s: Expr,
    /// t.
    pub t: Expr,
}

/// How t follows from s₁ + s₂.
#[derive(Clone, Copy)]
pub(in crate::lqr::robust) enum Budget {
    Tight,
    Fixed(f64),
    /// The published bound needs t = (1 + √(s₁ + s₂))², which is concave. This is its tangent where γ is the given one.
    Tangent(f64),
}

impl RobustLqr {
    /// The program of the tight bound, or of the one at a fixed γ.
    pub fn static_program(&self, gamma: Option<f64>) -> StaticProgram {
        self.static_program_with(gamma.map_or(Budget::Tight, Budget::Fixed))
    }

    pub(in crate::lqr::robust) fn static_program_with(&self, budget: Budget) -> StaticProgram {
        let (Plant { a, b }, Radii { a: error_a, b: error_b }, (n, m)) =
            (&self.plant, self.radii, self.plant.sizes());
        let mut model = Model::new();
        let (x, z, w, s) =
            (model.symmetric("X", n), model.matrix("Z", m, n), model.symmetric("W", m), model.vector("s", 2));
        let t = match budget {
            Budget::Tight => 1.0 + s.sum(),
            Budget::Fixed(gamma) => {
                model.equal("gamma", s.sum(), gamma * gamma / (1.0 - gamma * gamma));
                Expr::of(1.0 / (1.0 - gamma * gamma))
            }
            Budget::Tangent(gamma) => 1.0 / (1.0 - gamma) + gamma.recip() * s.sum(),
        };
        let (next, zeros) = (a * &x - b * &z, Expr::zeros);
        let robustness = block![
            [&x - &t * Expr::eye(n), &next, zeros(n, n), zeros(n, m)],
            [next.t(), &x, error_a * &x, error_b * z.t()],
            [zeros(n, n), error_a * &x, s.at(0) * Expr::eye(n), zeros(n, m)],
            [zeros(m, n), error_b * &z, zeros(m, n), s.at(1) * Expr::eye(m)]
        ];
        let moments = block![[&x, -z.t()], [-&z, &w]];
        model.psd("robustness", robustness);
        model.psd("moments", &moments);
        model.minimize(moments.dot(self.weights.joined()));
        StaticProgram { model, x, z, s, t }
    }
}
