//! Where everything lies in a plan's flat vector.
//!
//! The vector is s₀, u₀, s₁, u₁, …, s_N, each padded to whole registers, and then each stage's further rows. The state s
//! is x, stacked on the input before if that matters. Stage t owns u_t, s_{t+1} and its further rows: those are its places.

use std::ops::Range;

use super::kernels::whole;
use crate::mpc::{Mpc, Rows};

/// A place of a stage.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Row {
    pub stage: usize,
    pub place: usize,
}

/// A limited combination of s_t, u_t and s_{t+1}.
#[derive(Debug)]
pub(super) struct Further {
    pub kind: Kind,
    pub entry: usize,
    /// Coefficients, by their distance from the start of s_t.
    pub terms: Vec<(usize, f64)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Rate,
    Constraint,
    TerminalSet,
}

#[derive(Debug)]
pub(super) struct Layout {
    pub horizon: usize,
    /// The entries of x, of s and of u.
    pub states: usize,
    pub remembered: usize,
    pub inputs: usize,
    /// The padded lengths of s, of u, and of both.
    pub state_span: usize,
    pub input_span: usize,
    pub block: usize,
    pub further: Vec<Further>,
    /// The entries before the further rows.
    pub trajectory: usize,
}

impl Layout {
    pub fn new(mpc: &Mpc) -> Self {
        let ((states, inputs), horizon) = (mpc.sizes(), mpc.horizon);
        let remembered = states + if mpc.remembers_input() { inputs } else { 0 };
        let (state_span, input_span) = (whole(remembered), whole(inputs));
        let block = state_span + input_span;
        let rate = |entry| Further {
            kind: Kind::Rate,
            entry,
            terms: vec![(state_span + entry, 1.0), (states + entry, -1.0)],
        };
        let general = |rows: &Rows, kind, entry| {
            let on_state =
                (if rows.has_input(entry) { 0 } else { block }..).zip(rows.c.row(entry).iter().copied());
            let terms = on_state.chain((state_span..).zip(rows.d.row(entry).iter().copied()));
            Further { kind, entry, terms: terms.filter(|term| term.1 != 0.0).collect() }
        };
        let further = (0..remembered - states)
            .map(rate)
            .chain(
                (0..mpc.constraints.min.len())
                    .map(|entry| general(&mpc.constraints, Kind::Constraint, entry)),
            )
            .chain(
                (0..mpc.terminal_set.min.len())
                    .map(|entry| general(&mpc.terminal_set, Kind::TerminalSet, entry)),
            )
            .collect();
        Self {
            horizon,
            states,
            remembered,
            inputs,
            state_span,
            input_span,
            block,
            further,
            trajectory: state_span + horizon * block,
        }
    }

    /// The places of a stage.
    #[inline(always)]
    pub fn places(&self) -> usize {
        self.block + self.further.len()
    }

    /// The length of the vector, which is scanned eight entries at a time.
    pub fn length(&self) -> usize {
        (self.trajectory + self.horizon * self.further.len()).next_multiple_of(8)
    }

    #[inline(always)]
    pub fn state(&self, stage: usize) -> Range<usize> {
        stage * self.block..stage * self.block + self.states
    }

    #[inline(always)]
    pub fn input(&self, stage: usize) -> Range<usize> {
        let start = stage * self.block + self.state_span;
        start..start + self.inputs
    }

    #[inline(always)]
    pub fn index(&self, Row { stage, place }: Row) -> usize {
        match place.checked_sub(self.block) {
            None => self.state_span + stage * self.block + place,
            Some(further) => self.trajectory + stage * self.further.len() + further,
        }
    }

    #[inline(always)]
    pub fn row(&self, index: usize) -> Row {
        let (offset, width, first) = match index.checked_sub(self.trajectory) {
            None => (index - self.state_span, self.block, 0),
            Some(offset) => (offset, self.further.len(), self.block),
        };
        // Dividing 32 bits is several times quicker.
        Row {
            stage: (offset as u32 / width as u32) as usize,
            place: first + (offset as u32 % width as u32) as usize,
        }
    }

    /// Adds a row's coefficients, times a factor, to a gradient.
    #[inline(always)]
    pub fn scatter(&self, row: Row, factor: f64, gradient: &mut [f64]) {
        match row.place.checked_sub(self.block) {
            None => gradient[self.index(row)] += factor,
            Some(further) => self.further[further]
                .terms
                .iter()
                .for_each(|&(offset, entry)| gradient[row.stage * self.block + offset] += factor * entry),
        }
    }
}
