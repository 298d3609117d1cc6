//! The one table of transitions, for identification and for every learner.

use faer::MatRef;

use crate::program::Sense;

/// What a step gives beside its next state.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Outcome {
    /// Its cost, which is minus its reward, if that is known.
    pub cost: Option<f64>,
    /// Whether nothing follows. The next state may then be NaN.
    pub terminated: bool,
    /// Whether the episode was cut off here, though the run would go on.
    pub truncated: bool,
}

/// One row of a table.
#[derive(Clone, Copy, Debug)]
pub struct Step<'a> {
    /// The state.
    pub x: &'a [f64],
    /// The input.
    pub u: &'a [f64],
    /// The next state.
    pub next_x: &'a [f64],
    /// The cost and the flags.
    pub outcome: Outcome,
}

impl<'a> Step<'a> {
    /// The next state, unless the run has terminated.
    #[inline]
    pub fn onward(&self) -> Option<&'a [f64]> {
        (!self.outcome.terminated).then_some(self.next_x)
    }

    /// The cost, or 0 if there is none.
    #[inline]
    pub fn cost(&self) -> f64 {
        self.outcome.cost.unwrap_or(0.0)
    }
}

/// Steps (x, u, next x), episode after episode.
#[derive(Clone, Debug, PartialEq)]
pub struct Transitions {
    sizes: (usize, usize),
    x: Vec<f64>,
    u: Vec<f64>,
    next_x: Vec<f64>,
    outcomes: Vec<Outcome>,
    /// If states are names, those that the entries of x count.
    pub state_names: Option<Vec<String>>,
    /// Likewise for actions.
    pub action_names: Option<Vec<String>>,
    /// `Maximize` if the costs were given as rewards.
    pub sense: Sense,
}

impl Transitions {
    /// An empty table for states and inputs with this many entries.
    pub fn new(states: usize, inputs: usize) -> Self {
        let (x, u, next_x, outcomes, state_names, action_names, sense) = Default::default();
        Self { sizes: (states, inputs), x, u, next_x, outcomes, state_names, action_names, sense }
    }

    pub(crate) fn of_columns(
        sizes: (usize, usize),
        [x, u, next_x]: [Vec<f64>; 3],
        outcomes: Vec<Outcome>,
    ) -> Self {
        Self { x, u, next_x, outcomes, ..Self::new(sizes.0, sizes.1) }
    }

    /// Makes room for this many more steps, so that a long log is not copied as it grows.
    pub(crate) fn reserve(&mut self, steps: usize) {
        self.x.reserve_exact(steps * self.sizes.0);
        self.u.reserve_exact(steps * self.sizes.1);
        self.next_x.reserve_exact(steps * self.sizes.0);
        self.outcomes.reserve_exact(steps);
    }

    /// Adds a step. Panics if a size is not the table's.
    pub fn push(&mut self, x: &[f64], u: &[f64], next_x: &[f64], outcome: Outcome) {
        assert_eq!((x.len(), u.len(), next_x.len()), (self.sizes.0, self.sizes.1, self.sizes.0));
        self.x.extend_from_slice(x);
        self.u.extend_from_slice(u);
        self.next_x.extend_from_slice(next_x);
        self.outcomes.push(outcome);
    }

    /// Marks the last step as the end of its episode.
    pub fn truncate_episode(&mut self) {
        self.outcomes.last_mut().into_iter().for_each(|last| last.truncated |= !last.terminated);
    }

    /// Measures states and inputs from an operating point. Panics if a size is not the table's.
    pub fn subtract(&mut self, x: &[f64], u: &[f64]) {
        assert_eq!((x.len(), u.len()), self.sizes);
        for (entries, point) in [(&mut self.x, x), (&mut self.u, u), (&mut self.next_x, x)] {
            entries.iter_mut().zip(point.iter().cycle()).for_each(|(entry, origin)| *entry -= origin);
        }
    }

    /// The number of steps.
    pub fn len(&self) -> usize {
        self.outcomes.len()
    }

    /// Its first steps.
    pub(crate) fn first(&self, steps: usize) -> Self {
        let mut log = Self {
            state_names: self.state_names.clone(),
            action_names: self.action_names.clone(),
            sense: self.sense,
            ..Self::new(self.x().ncols(), self.u().ncols())
        };
        self.steps().take(steps).for_each(|step| log.push(step.x, step.u, step.next_x, step.outcome));
        log
    }

    /// Whether there are no steps.
    pub fn is_empty(&self) -> bool {
        self.outcomes.is_empty()
    }

    /// One step. Panics if there is no such row.
    #[inline]
    pub fn step(&self, row: usize) -> Step<'_> {
        let (n, m) = self.sizes;
        Step {
            x: &self.x[row * n..][..n],
            u: &self.u[row * m..][..m],
            next_x: &self.next_x[row * n..][..n],
            outcome: self.outcomes[row],
        }
    }

    /// All steps.
    pub fn steps(&self) -> impl ExactSizeIterator<Item = Step<'_>> {
        (0..self.len()).map(|row| self.step(row))
    }

    /// Whether there is such a row, and it goes on with the episode of the one before it.
    pub fn continues(&self, row: usize) -> bool {
        (1..self.len()).contains(&row)
            && !self.outcomes[row - 1].truncated
            && self.step(row - 1).onward() == Some(self.step(row).x)
    }

    /// The same table with each step's state, input, next state and outcome changed, to these sizes. Its states have no names.
    pub fn map(
        &self,
        states: usize,
        inputs: usize,
        mut change: impl FnMut(usize, Step<'_>) -> ([Vec<f64>; 3], Outcome),
    ) -> Self {
        let mut changed =
            Self { sense: self.sense, action_names: self.action_names.clone(), ..Self::new(states, inputs) };
        for (row, step) in self.steps().enumerate() {
            let ([x, u, next_x], outcome) = change(row, step);
            changed.push(&x, &u, &next_x, outcome);
        }
        changed
    }

    /// The states, a row for each step.
    pub fn x(&self) -> MatRef<'_, f64> {
        MatRef::from_row_major_slice(&self.x, self.len(), self.sizes.0)
    }

    /// The inputs.
    pub fn u(&self) -> MatRef<'_, f64> {
        MatRef::from_row_major_slice(&self.u, self.len(), self.sizes.1)
    }

    /// The next states.
    pub fn next_x(&self) -> MatRef<'_, f64> {
        MatRef::from_row_major_slice(&self.next_x, self.len(), self.sizes.0)
    }

    /// The cost and the flags of each step.
    pub fn outcomes(&self) -> &[Outcome] {
        &self.outcomes
    }
}
