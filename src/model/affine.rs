//! How an affine matrix is stored and built: one flat vector of terms, entry after entry, by columns.

use std::cell::Cell;

use rustc_hash::FxHashMap;

use super::{Mistake, Shape};
use crate::program::DensePart;

/// The most entries in one expression, and the most variables in a model.
pub const ENTRY_LIMIT: usize = 100_000_000;
/// The most terms in one expression, not counting dense blocks.
pub const TERM_LIMIT: usize = 200_000_000;

/// Marks a term without a variable, or without a parameter.
pub(super) const NONE: u32 = u32::MAX;

/// coefficient × parameter × variable.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Term {
    pub coefficient: f64,
    pub variable: u32,
    pub parameter: u32,
}

impl Term {
    pub fn constant(coefficient: f64) -> Self {
        Self { coefficient, variable: NONE, parameter: NONE }
    }

    pub fn variable(index: usize) -> Self {
        Self { variable: index as u32, ..Self::constant(1.0) }
    }

    pub fn parameter(index: usize) -> Self {
        Self { parameter: index as u32, ..Self::constant(1.0) }
    }

    pub fn scaled(self, factor: f64) -> Self {
        Self { coefficient: factor * self.coefficient, ..self }
    }

    fn is_like(self, other: Self) -> bool {
        (self.variable, self.parameter) == (other.variable, other.parameter)
    }

    /// The coefficient times the parameter's value.
    pub fn weight(self, parameters: &[f64]) -> f64 {
        self.coefficient * parameters.get(self.parameter as usize).unwrap_or(&1.0)
    }
}

/// Tells models apart; 0 is data that belong to none.
pub(super) type Owner = u64;

pub(super) fn common_owner(left: Owner, right: Owner) -> Result<Owner, Mistake> {
    (left == right || left.min(right) == 0).then_some(left.max(right)).ok_or(Mistake::OtherModel)
}

#[derive(Clone, Debug)]
pub(super) struct Affine {
    pub shape: Shape,
    pub owner: Owner,
    pub offsets: Vec<usize>,
    pub terms: Vec<Term>,
    /// Further terms of a column vector, kept as the user's matrices.
    pub dense: Vec<DensePart>,
}

impl Affine {
    /// Builds a matrix by calling `entry(builder, row, column)` for each entry.
    pub fn build(
        shape: Shape,
        owner: Owner,
        mut entry: impl FnMut(&mut Builder, usize, usize),
    ) -> Result<Self, Mistake> {
        Self::check_size(shape)?;
        let mut builder = Builder::new(shape.entries());
        let mut offsets = Vec::with_capacity(shape.entries() + 1);
        offsets.push(0);
        for column in 0..shape.columns {
            for row in 0..shape.rows {
                entry(&mut builder, row, column);
                offsets.push(builder.end_entry()?);
            }
        }
        SLOTS.set(builder.slots);
        Ok(Self { shape, owner, offsets, terms: builder.terms, dense: Vec::new() })
    }

    pub fn check_size(shape: Shape) -> Result<(), Mistake> {
        let fits = shape.entries().max(shape.rows).max(shape.columns) <= ENTRY_LIMIT;
        fits.ok_or(Mistake::TooLarge { what: "entries", limit: ENTRY_LIMIT })
    }

    /// Refuses at once a product of this many pairs of terms that would pass the limit, even once merged.
    pub fn check_product(shape: Shape, factors: [&Self; 2], pairs: usize) -> Result<(), Mistake> {
        if pairs <= TERM_LIMIT {
            return Ok(());
        }
        let variables = factors
            .into_iter()
            .flat_map(|factor| (0..factor.shape.entries()).flat_map(|k| factor.flat(k)))
            .map(|term| term.variable);
        let (first, last) = variables
            .filter(|&variable| variable != NONE)
            .fold((NONE, 0), |(first, last), variable| (variable.min(first), variable.max(last)));
        let merged = shape.entries().saturating_mul(last.saturating_sub(first) as usize + 2);
        (merged <= TERM_LIMIT && pairs <= 100 * TERM_LIMIT)
            .ok_or(Mistake::TooLarge { what: "terms", limit: TERM_LIMIT })
    }

    /// The terms of the k-th entry, without those of the dense parts.
    pub fn sparse_terms(&self, k: usize) -> &[Term] {
        &self.terms[self.offsets[k]..self.offsets[k + 1]]
    }

    /// All terms of the k-th entry.
    pub fn flat(&self, k: usize) -> impl Iterator<Item = Term> {
        let dense = self.dense.iter().flat_map(move |part| part.row(k));
        let dense = dense.map(|(variable, value)| Term::variable(variable).scaled(value));
        self.sparse_terms(k).iter().copied().chain(dense)
    }

    pub fn at(&self, row: usize, column: usize) -> impl Iterator<Item = Term> {
        self.flat(column * self.shape.rows + row)
    }

    pub fn has_variables(&self) -> bool {
        !self.dense.is_empty() || self.terms.iter().any(|term| term.variable != NONE)
    }

    pub fn has_parameters(&self) -> bool {
        self.terms.iter().any(|term| term.parameter != NONE)
    }

    /// The entries' single terms, if each entry has exactly one.
    pub fn single_terms(&self) -> Option<&[Term]> {
        let are_single = self.dense.is_empty() && self.offsets.iter().copied().eq(0..self.offsets.len());
        are_single.then_some(&self.terms)
    }

    /// The value at the given variables and parameters.
    pub fn evaluate(&self, variables: &[f64], parameters: &[f64]) -> faer::Mat<f64> {
        let value =
            |term: Term| term.weight(parameters) * variables.get(term.variable as usize).unwrap_or(&1.0);
        faer::Mat::from_fn(self.shape.rows, self.shape.columns, |i, j| {
            self.at(i, j).map(value).fold(0.0, |sum, term| sum + term)
        })
    }
}

thread_local! {
    /// Reused so that a small operation on a large model costs only its own terms.
    static SLOTS: Cell<Vec<u32>> = const { Cell::new(Vec::new()) };
}

/// Collects the terms of one entry after another, merging like terms.
pub(super) struct Builder {
    terms: Vec<Term>,
    entry_start: usize,
    /// Where each variable was last put. It is never cleared: a slot counts only if its term confirms it.
    slots: Vec<u32>,
    parametric_slots: FxHashMap<(u32, u32), u32>,
    mistake: Option<Mistake>,
}

impl Builder {
    fn new(capacity: usize) -> Self {
        let (terms, slots) = (Vec::with_capacity(capacity), SLOTS.take());
        Self { terms, entry_start: 0, slots, parametric_slots: FxHashMap::default(), mistake: None }
    }

    #[inline]
    pub fn add(&mut self, term: Term) {
        if term.coefficient == 0.0 {
            return;
        }
        let slot = if term.parameter == NONE {
            // The constant takes slot 0.
            let key = term.variable.wrapping_add(1) as usize;
            if key >= self.slots.len() {
                self.slots.resize(key + 1, 0);
            }
            &mut self.slots[key]
        } else {
            self.parametric_slots.entry((term.parameter, term.variable)).or_default()
        };
        let is_current = *slot as usize >= self.entry_start;
        match self.terms.get_mut(*slot as usize).filter(|_| is_current) {
            Some(like) if like.is_like(term) => {
                like.coefficient += term.coefficient;
            }
            _ => {
                *slot = self.terms.len() as u32;
                self.terms.push(term);
            }
        }
    }

    pub fn extend(&mut self, terms: impl Iterator<Item = Term>) {
        terms.for_each(|term| self.add(term));
    }

    pub fn add_scaled(&mut self, factor: f64, terms: impl Iterator<Item = Term>) {
        self.extend(terms.map(|term| term.scaled(factor)));
    }

    /// Starts an entry with terms that are known to differ from each other, and adds the few of `rest`.
    /// Comparing those with each term is faster than looking them all up.
    #[inline]
    pub fn start_with(&mut self, distinct: impl Iterator<Item = Term>, rest: impl Iterator<Item = Term>) {
        self.terms.extend(distinct);
        rest.for_each(|term| {
            match self.terms[self.entry_start..].iter_mut().find(|like| like.is_like(term)) {
                Some(like) => like.coefficient += term.coefficient,
                None => self.terms.push(term),
            }
        });
    }

    /// Adds the product of two entries.
    pub fn add_product<R: Iterator<Item = Term>>(
        &mut self,
        left: impl Iterator<Item = Term>,
        right: impl Fn() -> R,
    ) {
        left.for_each(|left| {
            right().for_each(|right| {
                if left.variable != NONE && right.variable != NONE {
                    self.mistake = Some(Mistake::VariableTimesVariable);
                } else if left.parameter != NONE && right.parameter != NONE {
                    self.mistake = Some(Mistake::ParameterTimesParameter);
                }
                self.add(Term {
                    coefficient: left.coefficient * right.coefficient,
                    variable: left.variable.min(right.variable),
                    parameter: left.parameter.min(right.parameter),
                });
            });
        });
    }

    fn end_entry(&mut self) -> Result<usize, Mistake> {
        if self.terms.len() > TERM_LIMIT {
            return Err(Mistake::TooLarge { what: "terms", limit: TERM_LIMIT });
        }
        if !self.parametric_slots.is_empty() {
            self.parametric_slots = FxHashMap::default();
        }
        self.entry_start = self.terms.len();
        self.mistake.take().map_or(Ok(self.entry_start), Err)
    }
}
