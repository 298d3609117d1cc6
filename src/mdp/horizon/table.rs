//! All pairs of a process in slices of neighbouring states, so that one vector instruction backs up several.
//!
//! Queues, stocks and grids move alike from most states. A slice that repeats the one before it, some states on,
//! shares its entries, and the sweep then reads little more than the costs.
#![allow(unsafe_code)]

use std::array;
use std::ops::Range;

use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use crate::mdp::Mdp;
use crate::mdp::span::Span;

pub(super) const LANES: usize = 8;
pub(super) type Lanes<T = f64> = [T; LANES];

/// Slices in one parallel task.
const TASK: usize = 512;

/// The k-th entry of one action's row, for each state of a slice.
struct Entries {
    chance: Lanes,
    next: Lanes<u32>,
}

/// How the successors in some [`Entries`] lie.
#[derive(Clone, Copy, PartialEq)]
enum Pattern {
    Consecutive,
    Scattered,
    /// All are one state, as in a reset. It is not shifted with its slice.
    Fixed,
}

/// The entries of one action.
struct Rows {
    entries: Range<usize>,
    /// The pattern of all of them, if they share one.
    pattern: Option<Pattern>,
}

/// The successors and probabilities of one action, for each state of a slice.
type Given<'a> = Lanes<(&'a [u32], &'a [f64])>;

struct Slice {
    rows: Range<usize>,
    /// What is added to the stored successors.
    shift: u32,
    first_cost: usize,
}

pub(super) struct Table {
    slices: Vec<Slice>,
    rows: Vec<Rows>,
    entries: Vec<Entries>,
    patterns: Vec<Pattern>,
    /// Infinite for an action that a state lacks. A terminal state has one free action without entries.
    cost: Vec<Lanes>,
}

/// What one stage changed.
pub(super) struct Sweep {
    pub changes: Span,
    pub values: Span,
    /// The states that switched, each with the action that it had before.
    pub switches: Vec<(u32, u32)>,
}

/// One task's share of a stage. A closure would not be compiled for the machine's vector instructions.
struct Part<'a> {
    table: &'a Table,
    first: usize,
    discount: f64,
    value: &'a [Lanes],
    target: &'a mut [Lanes],
    actions: &'a mut [Lanes<u32>],
}

impl WithSimd for Part<'_> {
    type Output = Sweep;

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) -> Sweep {
        self.table.back_up_part(self)
    }
}

impl Table {
    pub fn new(mdp: &Mdp) -> Self {
        let (dynamics, states) = (&*mdp.dynamics, mdp.dynamics.states());
        let mut table = Self {
            slices: Vec::new(),
            rows: Vec::new(),
            entries: Vec::new(),
            patterns: Vec::new(),
            cost: Vec::new(),
        };
        for first in (0..states).step_by(LANES) {
            let pairs: Lanes<_> =
                array::from_fn(|lane| if first + lane < states { mdp.pairs(first + lane) } else { 0..0 });
            let (actions, first_cost) =
                (pairs.iter().map(Range::len).max().unwrap_or(0).max(1), table.cost.len());
            let pair = |lane: usize, action: usize| pairs[lane].clone().nth(action);
            table.cost.extend((0..actions).map(|action| {
                let lacking = if action == 0 { 0.0 } else { f64::INFINITY };
                array::from_fn(|lane| pair(lane, action).map_or(lacking, |pair| mdp.cost[pair]))
            }));
            let given = |action| {
                array::from_fn(|lane| {
                    pair(lane, action).map_or((&[][..], &[][..]), |pair| dynamics.row(pair as u32))
                })
            };
            let repeated =
                table.slices.last().map(|before| (before.rows.clone(), before.shift + LANES as u32)).filter(
                    |(rows, shift)| {
                        rows.len() == actions
                            && table.rows[rows.clone()]
                                .iter()
                                .enumerate()
                                .all(|(action, rows)| table.holds(rows, *shift, given(action)))
                    },
                );
            let (rows, shift) = repeated.unwrap_or_else(|| {
                (0..actions).for_each(|action| table.add_rows(first, given(action)));
                (table.rows.len() - actions..table.rows.len(), 0)
            });
            table.slices.push(Slice { rows, shift, first_cost });
        }
        table
    }

    fn add_rows(&mut self, first: usize, rows: Given<'_>) {
        let start = self.entries.len();
        self.entries.extend((0..rows.iter().map(|row| row.0.len()).max().unwrap_or(0)).map(|k| Entries {
            chance: array::from_fn(|lane| rows[lane].1.get(k).copied().unwrap_or(0.0)),
            next: array::from_fn(|lane| rows[lane].0.get(k).copied().unwrap_or((first + lane) as u32)),
        }));
        self.patterns.extend(self.entries[start..].iter().map(|Entries { next, .. }| match next {
            _ if next.is_sorted_by(|one, other| one + 1 == *other) => Pattern::Consecutive,
            _ if *next == [next[0]; LANES] => Pattern::Fixed,
            _ => Pattern::Scattered,
        }));
        let patterns = &self.patterns[start..];
        let pattern =
            patterns.first().copied().filter(|first| patterns.iter().all(|pattern| pattern == first));
        self.rows.push(Rows { entries: start..self.entries.len(), pattern });
    }

    /// Whether stored rows, once shifted, are the given ones.
    fn holds(&self, rows: &Rows, shift: u32, given: Given<'_>) -> bool {
        let stored = || self.entries[rows.entries.clone()].iter().zip(&self.patterns[rows.entries.clone()]);
        given.iter().enumerate().all(|(lane, (next, chance))| {
            let is_alike = |(k, (entries, &pattern)): (usize, (&Entries, &Pattern))| match next.get(k) {
                Some(&next) => {
                    (chance[k] == entries.chance[lane])
                        & (next == entries.next[lane] + if pattern == Pattern::Fixed { 0 } else { shift })
                }
                None => entries.chance[lane] == 0.0,
            };
            next.len() <= rows.entries.len() && stored().enumerate().all(is_alike)
        })
    }

    pub fn slices(&self) -> usize {
        self.slices.len()
    }

    /// Sets `target` to the backup of `value`, and `actions` to each state's greedy one.
    pub fn back_up(
        &self,
        discount: f64,
        value: &[Lanes],
        target: &mut [Lanes],
        actions: &mut [Lanes<u32>],
    ) -> Sweep {
        assert_eq!(value.len(), self.slices());
        let tasks = target.par_chunks_mut(TASK).zip(actions.par_chunks_mut(TASK)).enumerate();
        let sweeps = tasks.map(|(task, (target, actions))| {
            Arch::new().dispatch(Part { table: self, first: task * TASK, discount, value, target, actions })
        });
        let union = |mut one: Sweep, other: Sweep| {
            one.switches.extend(other.switches);
            Sweep { changes: one.changes.union(other.changes), values: one.values.union(other.values), ..one }
        };
        sweeps.reduce_with(union).unwrap_or(Sweep {
            changes: Span::EMPTY,
            values: Span::EMPTY,
            switches: Vec::new(),
        })
    }

    #[inline(always)]
    fn back_up_part(&self, Part { first, discount, value, target, actions, .. }: Part<'_>) -> Sweep {
        let (mut changes, mut values, mut switches) = (Spans::EMPTY, Spans::EMPTY, Vec::new());
        for (number, (target, held)) in (first..).zip(target.iter_mut().zip(actions)) {
            let (slice, mut least, mut best) = (&self.slices[number], [f64::INFINITY; LANES], [0.0; LANES]);
            let mut action = 0.0;
            for (rows, cost) in self.rows[slice.rows.clone()].iter().zip(&self.cost[slice.first_cost..]) {
                let next = self.expectation(rows, value.as_flattened(), slice.shift as usize);
                for lane in 0..LANES {
                    let q = cost[lane] + discount * next[lane];
                    best[lane] = if q < least[lane] { action } else { best[lane] };
                    least[lane] = if q < least[lane] { q } else { least[lane] };
                }
                action += 1.0;
            }
            *target = least;
            // The lanes past the last state would put a 0 among the changes.
            if number + 1 < value.len() {
                changes.add(array::from_fn(|lane| least[lane] - value[number][lane]));
            }
            values.add(least);
            if (0..LANES).fold(false, |differs, lane| differs | (f64::from(held[lane] as i32) != best[lane]))
            {
                for lane in 0..LANES {
                    let before = std::mem::replace(&mut held[lane], best[lane] as u32);
                    switches
                        .extend((before != held[lane]).then_some(((number * LANES + lane) as u32, before)));
                }
            }
        }
        Sweep { changes: changes.union(), values: values.union(), switches }
    }

    #[inline(always)]
    fn expectation(&self, rows: &Rows, value: &[f64], shift: usize) -> Lanes {
        let mut sum = [0.0; LANES];
        // SAFETY: a successor plus its slice's shift is a state or a lane of the last slice, and `back_up` has
        // checked that there is a value for each.
        let at = |next: usize| unsafe { *value.get_unchecked(next) };
        let mut add = |entries: &Entries, next: Lanes| {
            (0..LANES).for_each(|lane| sum[lane] += entries.chance[lane] * next[lane])
        };
        let consecutive =
            |entries: &Entries| array::from_fn(|lane| at(shift + entries.next[0] as usize + lane));
        let scattered = |entries: &Entries| array::from_fn(|lane| at(shift + entries.next[lane] as usize));
        let all = self.entries[rows.entries.clone()].iter();
        match rows.pattern {
            Some(Pattern::Consecutive) => all.for_each(|entries| add(entries, consecutive(entries))),
            Some(Pattern::Scattered) => all.for_each(|entries| add(entries, scattered(entries))),
            _ => {
                for (entries, pattern) in all.zip(&self.patterns[rows.entries.clone()]) {
                    match pattern {
                        Pattern::Consecutive => add(entries, consecutive(entries)),
                        Pattern::Scattered => add(entries, scattered(entries)),
                        Pattern::Fixed => add(entries, [at(entries.next[0] as usize); LANES]),
                    }
                }
            }
        }
        sum
    }
}

/// A span for each lane.
struct Spans {
    low: Lanes,
    high: Lanes,
}

impl Spans {
    const EMPTY: Self = Self { low: [f64::INFINITY; LANES], high: [f64::NEG_INFINITY; LANES] };

    #[inline(always)]
    fn add(&mut self, values: Lanes) {
        for (lane, value) in values.into_iter().enumerate() {
            Span { low: self.low[lane], high: self.high[lane] } =
                Span { low: self.low[lane], high: self.high[lane] }.with(value);
        }
    }

    fn union(self) -> Span {
        self.low
            .into_iter()
            .zip(self.high)
            .fold(Span::EMPTY, |span, (low, high)| span.union(Span { low, high }))
    }
}
