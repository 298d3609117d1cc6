//! The two vectors of a temporal difference: the eligibility ζ, and the gradient of 𝓔.

use super::coverage::Census;
use super::q_function::Scratch;
use super::{LearnError, QLearning};
use crate::linalg::outer::Terms;
use crate::sim::Step;

/// Entries of a trace below this are dropped.
const FADED: f64 = 1e-9;
/// How many steps back from the loose end of a trajectory may be dropped.
const PRUNINGS: usize = 100;

/// ζ, with each place once.
pub(super) struct Trace {
    pub terms: Terms,
    decay: f64,
}

impl Trace {
    pub fn new(discount: f64, lambda: f64) -> Result<Self, LearnError> {
        LearnError::require((0.0..=1.0).contains(&lambda), "lambda", "between 0 and 1")?;
        Ok(Self { terms: Vec::new(), decay: discount * lambda })
    }

    pub fn none() -> Self {
        Self { terms: Vec::new(), decay: 0.0 }
    }

    pub fn advance(&mut self, psi: &Terms, is_continued: bool) {
        let decay = if is_continued { self.decay } else { 0.0 };
        self.terms.retain_mut(|(_, entry)| {
            *entry *= decay;
            entry.abs() > FADED
        });
        let is_merged = !self.terms.is_empty();
        self.terms.extend(psi);
        if is_merged {
            self.terms.sort_by_key(|term| term.0);
            self.terms.dedup_by(|later, kept| (later.0 == kept.0).then(|| kept.1 += later.1).is_some());
        }
    }
}

impl QLearning<'_> {
    /// Sets `next.psi` to ∇𝓔 = γψ(x′, u′) − ψ(x, u), and returns 𝓔 at θ = 0.
    pub(super) fn slope(
        &self,
        step: &Step<'_>,
        then: Result<usize, f64>,
        psi: &Terms,
        next: &mut Scratch,
    ) -> f64 {
        next.psi.clear();
        if let (Some(x), Ok(action)) = (step.onward(), then) {
            self.architecture.phi(x, &mut next.phi);
            self.architecture.psi(x, &next.phi, action, &mut next.psi);
            next.psi.iter_mut().for_each(|(_, feature)| *feature *= self.discount);
        }
        next.psi.extend(psi.iter().map(|&(k, feature)| (k, -feature)));
        step.cost() + step.onward().and(then.err()).map_or(0.0, |worth| self.discount * worth)
    }

    /// The next action of each row that has one with samples of its own, and the census of those rows.
    pub(super) fn logged_actions(&self) -> Result<(Vec<Option<usize>>, Census), LearnError> {
        let logged = |row: usize| match self.architecture.actions.inputs().len() == 1
            || self.log.step(row).outcome.terminated
        {
            true => Some(0),
            false => self
                .log
                .continues(row + 1)
                .then(|| self.architecture.actions.find(self.log.step(row + 1).u))?,
        };
        let (mut actions, Scratch { phi, psi }): (Vec<_>, _) =
            ((0..self.log.len()).map(logged).collect(), &mut Scratch::default());
        for _ in 0..PRUNINGS {
            let (census, mut is_settled) =
                (self.census_of((0..actions.len()).filter(|&row| actions[row].is_some())), true);
            for (step, action) in self.log.steps().zip(&mut actions) {
                if let (Some(next), Some(taken)) = (step.onward(), *action) {
                    self.architecture.phi(next, phi);
                    self.architecture.psi(next, phi, taken, psi);
                    if !psi.is_empty() && !psi.iter().any(|&(k, _)| census.is_seen(k)) {
                        (*action, is_settled) = (None, false);
                    }
                }
            }
            if is_settled && actions.iter().any(Option::is_some) {
                return Ok((actions, census));
            }
        }
        Err(LearnError::Invalid(
            "the data",
            "trajectories that end or return to where they have been, to show what the log's own policy costs",
        ))
    }
}
