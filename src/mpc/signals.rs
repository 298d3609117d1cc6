//! What may change while a controller runs: references, known disturbances and limits.

use std::ops::{Index, IndexMut};
use std::str::FromStr;

use super::MpcError;

/// A vector for each step from now on. Row t is about x_t and u_t, and the last row holds from then on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    /// The state r to track. By default 0.
    Reference,
    /// The input ū that goes with it. By default the least one that holds r.
    InputReference,
    /// The w that is known to be added to the next state. By default 0.
    Disturbance,
    /// The lower limit of the state. No limit applies to the measured state.
    StateMin,
    /// Its upper limit.
    StateMax,
    /// The lower limit of the input.
    InputMin,
    /// Its upper limit.
    InputMax,
    /// The most that an input may change in one step.
    RateMax,
}

impl Signal {
    /// Every signal.
    pub const ALL: [Self; 8] = [
        Self::Reference,
        Self::InputReference,
        Self::Disturbance,
        Self::StateMin,
        Self::StateMax,
        Self::InputMin,
        Self::InputMax,
        Self::RateMax,
    ];

    /// Its key in problem files.
    pub fn name(self) -> &'static str {
        match self {
            Self::Reference => "reference",
            Self::InputReference => "input_reference",
            Self::Disturbance => "known_disturbances",
            Self::StateMin => "state_min",
            Self::StateMax => "state_max",
            Self::InputMin => "input_min",
            Self::InputMax => "input_max",
            Self::RateMax => "rate_max",
        }
    }

    /// The entries of a row, for these numbers of states and inputs.
    pub fn width(self, (states, inputs): (usize, usize)) -> usize {
        match self {
            Self::Reference | Self::Disturbance | Self::StateMin | Self::StateMax => states,
            _ => inputs,
        }
    }

    /// Whether it is a limit.
    pub(crate) fn is_limit(self) -> bool {
        self.idle().is_infinite()
    }

    /// The value that has no effect.
    fn idle(self) -> f64 {
        match self {
            Self::StateMin | Self::InputMin => f64::NEG_INFINITY,
            Self::StateMax | Self::InputMax | Self::RateMax => f64::INFINITY,
            _ => 0.0,
        }
    }
}

impl FromStr for Signal {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let known = Self::ALL.into_iter().find(|signal| signal.name() == name);
        known.ok_or_else(|| format!("unknown signal `{name}`; use {}", Self::ALL.map(Self::name).join(", ")))
    }
}

/// The rows of one signal.
#[derive(Clone, Debug)]
pub(super) struct Schedule {
    width: usize,
    rows: Vec<f64>,
    /// Where the row of the present step begins.
    now: usize,
    pub is_given: bool,
}

impl Schedule {
    #[inline]
    pub fn row(&self, step: usize) -> &[f64] {
        &self.rows[(self.now + step * self.width).min(self.rows.len() - self.width)..][..self.width]
    }

    /// The number of rows from now on.
    pub fn length(&self) -> usize {
        self.rest().len() / self.width
    }

    pub fn rest(&self) -> &[f64] {
        &self.rows[self.now..]
    }

    /// Makes room, so that `refill` need not allocate.
    pub fn reserve(&mut self, rows: usize) {
        self.rows.reserve((rows * self.width).saturating_sub(self.rows.len()));
    }

    /// Starts again with this many rows, for the caller to write.
    pub fn refill(&mut self, rows: usize) -> &mut [f64] {
        self.now = 0;
        self.rows.resize(rows * self.width, 0.0);
        &mut self.rows
    }
}

#[derive(Clone, Debug)]
pub(super) struct Signals([Schedule; 8]);

impl Signals {
    pub fn new(sizes: (usize, usize)) -> Self {
        Self(Signal::ALL.map(|signal| {
            let width = signal.width(sizes);
            Schedule { width, rows: vec![signal.idle(); width], now: 0, is_given: false }
        }))
    }

    pub fn set(&mut self, signal: Signal, rows: &[f64]) -> Result<(), MpcError> {
        let (name, schedule) = (signal.name(), &mut self[signal]);
        let width = schedule.width;
        if rows.is_empty() || !rows.len().is_multiple_of(width) {
            return Err(MpcError::Length { name, found: rows.len(), width });
        }
        let is_sound = |value: f64| {
            (value.is_finite() || value == signal.idle()) && (signal != Signal::RateMax || value >= 0.0)
        };
        if let Some(place) = rows.iter().position(|&value| !is_sound(value)) {
            return Err(MpcError::Entry { name, entry: place % width, value: rows[place] });
        }
        schedule.refill(rows.len() / width).copy_from_slice(rows);
        schedule.is_given = true;
        Ok(())
    }

    /// The reference, the input that goes with it, and the known disturbance.
    pub fn tracking(&mut self) -> [&mut Schedule; 3] {
        let [reference, input, disturbance, ..] = &mut self.0;
        [reference, input, disturbance]
    }

    pub fn require_ordered(&self) -> Result<(), MpcError> {
        for [low, high] in [[Signal::StateMin, Signal::StateMax], [Signal::InputMin, Signal::InputMax]] {
            for step in 0..self[low].length().max(self[high].length()) {
                MpcError::require_ordered(
                    [low.name(), high.name()],
                    step,
                    self[low].row(step),
                    self[high].row(step),
                )?;
            }
        }
        Ok(())
    }

    /// Moves on by a step, and tells whether any signal has moved.
    #[inline]
    pub fn advance(&mut self) -> bool {
        self.0.iter_mut().fold(false, |has_moved, schedule| {
            let moves = schedule.now + schedule.width < schedule.rows.len();
            schedule.now += if moves { schedule.width } else { 0 };
            has_moved | moves
        })
    }
}

impl Index<Signal> for Signals {
    type Output = Schedule;

    fn index(&self, signal: Signal) -> &Schedule {
        &self.0[signal as usize]
    }
}

impl IndexMut<Signal> for Signals {
    fn index_mut(&mut self, signal: Signal) -> &mut Schedule {
        &mut self.0[signal as usize]
    }
}
