//! Discrete actions, and the features ψ(x, u) of a Q-function.

use std::sync::Arc;

use super::LearnError;
use crate::basis::{Basis, Tabular};
use crate::linalg::outer::Terms;
use crate::sim::Transitions;

/// The most discrete actions.
pub const ACTION_LIMIT: usize = 1000;

/// A finite set of inputs.
#[derive(Clone, Debug, PartialEq)]
pub struct Actions(Vec<Vec<f64>>);

impl Actions {
    /// These inputs, of which there must be at least one.
    pub fn new(inputs: Vec<Vec<f64>>) -> Result<Self, LearnError> {
        LearnError::require(!inputs.is_empty(), "the actions", "at least one")?;
        let is_few = inputs.len() <= ACTION_LIMIT;
        is_few.then_some(Self(inputs)).ok_or(LearnError::TooLarge(
            "distinct actions; continuous inputs need the quadratic basis",
            ACTION_LIMIT,
        ))
    }

    /// The distinct inputs of a log, in ascending order.
    pub fn of(log: &Transitions) -> Result<Self, LearnError> {
        let distinct = Tabular::new(log.steps().map(|step| step.u))
            .map_err(|_| LearnError::TooLarge("distinct actions", ACTION_LIMIT))?;
        Self::new(distinct.points().take(ACTION_LIMIT + 1).map(<[f64]>::to_vec).collect())
    }

    /// One action that stands for every input. A Q-function is then the value of the policy that made the log.
    pub fn ignored() -> Self {
        Self(vec![Vec::new()])
    }

    /// The inputs.
    pub fn inputs(&self) -> &[Vec<f64>] {
        &self.0
    }

    /// The place of an input.
    #[inline]
    pub fn find(&self, input: &[f64]) -> Option<usize> {
        self.0.iter().position(|own| own.iter().zip(input).all(|(own, other)| own == other))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Layout {
    PerAction,
    Joint,
}

/// Q(x, u) = ψ(x, u)'θ.
#[derive(Clone)]
pub struct Architecture {
    pub(super) basis: Arc<dyn Basis>,
    pub(super) actions: Actions,
    layout: Layout,
}

impl std::fmt::Debug for Architecture {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?} of {} features and {:?}", self.layout, self.basis.size(), self.actions)
    }
}

impl Architecture {
    /// ψ = φ(x) ⊗ eᵤ: the weights of one action after another.
    pub fn per_action(basis: Arc<dyn Basis>, actions: Actions) -> Self {
        Self { basis, actions, layout: Layout::PerAction }
    }

    /// ψ is a basis on the state with the input after it. Convex Q-learning does not take this.
    pub fn joint(basis: Arc<dyn Basis>, actions: Actions) -> Self {
        Self { basis, actions, layout: Layout::Joint }
    }

    /// The number of weights.
    pub fn size(&self) -> usize {
        if self.layout == Layout::Joint {
            self.basis.size()
        } else {
            self.basis.size() * self.actions.0.len()
        }
    }

    /// The actions.
    pub fn actions(&self) -> &Actions {
        &self.actions
    }

    /// The entries of a state.
    pub fn states(&self) -> usize {
        self.basis.dimension().saturating_sub(if self.is_joint() { self.actions.0[0].len() } else { 0 })
    }

    pub(super) fn is_joint(&self) -> bool {
        self.layout == Layout::Joint
    }

    /// Sets `phi` to φ(x).
    #[inline]
    pub(super) fn phi(&self, x: &[f64], phi: &mut Terms) {
        phi.clear();
        if !self.is_joint() {
            self.basis.evaluate(x, &mut |k, feature| phi.push((k, feature)));
        }
    }

    /// Sets `psi` to ψ(x, u), given φ(x).
    #[inline]
    pub(super) fn psi(&self, x: &[f64], phi: &Terms, action: usize, psi: &mut Terms) {
        psi.clear();
        match self.layout {
            Layout::Joint => self
                .basis
                .evaluate(&[x, &self.actions.0[action]].concat(), &mut |k, feature| psi.push((k, feature))),
            Layout::PerAction => {
                let first = action * self.basis.size();
                psi.extend(phi.iter().map(|&(k, feature)| (first + k, feature)));
            }
        }
    }
}
