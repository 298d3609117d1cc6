//! The transition structure that every kernel works on.
#![allow(unsafe_code)]

use std::ops::Range;

use sprs::CsMatI;

/// A policy's choice at a terminal state.
pub(super) const NO_PAIR: u32 = u32::MAX;

/// A sparse row of successor probabilities for each state-action pair, grouped by state.
#[derive(Clone, Debug)]
pub(super) struct Dynamics {
    /// Where each state's pairs begin, and then the number of pairs.
    first_pair: Vec<u32>,
    transitions: CsMatI<f64, u32>,
    /// Each pair's chance of ending the run; empty if none has any.
    ending: Vec<f64>,
    terminates: bool,
}

impl Dynamics {
    /// `transitions` must hold no zeros, as they would count as moves.
    pub fn new(first_pair: Vec<u32>, transitions: CsMatI<f64, u32>, mut ending: Vec<f64>) -> Self {
        assert!(transitions.is_csr() && first_pair.is_sorted());
        assert_eq!(transitions.shape(), (first_pair[first_pair.len() - 1] as usize, first_pair.len() - 1));
        if ending.iter().all(|&chance| chance == 0.0) {
            ending = Vec::new();
        }
        let terminates = !ending.is_empty() || first_pair.array_windows().any(|[start, end]| start == end);
        Self { first_pair, transitions, ending, terminates }
    }

    pub fn states(&self) -> usize {
        self.transitions.cols()
    }

    pub fn transitions(&self) -> &CsMatI<f64, u32> {
        &self.transitions
    }

    /// Whether a run can end. If not, adding a constant to all values shifts their backup by γ times it.
    pub fn terminates(&self) -> bool {
        self.terminates
    }

    /// The chance that a pair ends the run.
    #[inline(always)]
    pub fn ending(&self, pair: usize) -> f64 {
        self.ending.get(pair).copied().unwrap_or(0.0)
    }

    #[inline(always)]
    pub fn pairs(&self, state: usize) -> Range<usize> {
        self.first_pair[state] as usize..self.first_pair[state + 1] as usize
    }

    /// Where each of a state's rows begins among the entries, and then where its last row ends.
    #[inline(always)]
    pub fn offsets(&self, state: usize) -> &[u32] {
        let pairs = self.pairs(state);
        &self.transitions.indptr().into_raw_storage()[pairs.start..=pairs.end]
    }

    /// The successors of all of a state's pairs, with repeats.
    pub fn successors(&self, state: usize) -> &[u32] {
        let offsets = self.offsets(state);
        &self.transitions.indices()[offsets[0] as usize..offsets[offsets.len() - 1] as usize]
    }

    /// The successors of a pair, in ascending order, and their probabilities. [`NO_PAIR`] has none.
    #[inline(always)]
    pub fn row(&self, pair: u32) -> (&[u32], &[f64]) {
        let offsets = self.transitions.indptr().into_raw_storage();
        let entries = match pair {
            NO_PAIR => 0..0,
            _ => offsets[pair as usize] as usize..offsets[pair as usize + 1] as usize,
        };
        (&self.transitions.indices()[entries.clone()], &self.transitions.data()[entries])
    }

    /// A pair's successors, each with its probability.
    #[inline(always)]
    pub fn outcomes(&self, pair: usize) -> impl Iterator<Item = (usize, f64)> + Clone {
        let (next, chance) = self.row(pair as u32);
        next.iter().zip(chance).map(|(&next, &chance)| (next as usize, chance))
    }

    /// Starts loading the rows that are some way down a list of pairs about to be read.
    #[inline(always)]
    pub fn prefetch_pairs(&self, upcoming: &[u32]) {
        if let Some(&far) = upcoming.get(16) {
            prefetch(self.transitions.indptr().into_raw_storage(), far as usize);
            let (next, chance) = self.row(upcoming[8]);
            prefetch(next, 0);
            prefetch(chance, 0);
            prefetch(chance, chance.len().saturating_sub(1));
        }
    }

    /// Likewise for all the rows of states, and for their entries in `by_pair`.
    #[inline(always)]
    pub fn prefetch_states(&self, upcoming: impl Fn(usize) -> Option<u32>, by_pair: &[f64]) {
        let (Some(near), Some(middle), Some(far)) = (upcoming(4), upcoming(8), upcoming(12)) else {
            return;
        };
        prefetch(&self.first_pair, far as usize);
        let pair = self.first_pair[middle as usize] as usize;
        prefetch(self.transitions.indptr().into_raw_storage(), pair);
        prefetch(by_pair, pair);
        let offsets = self.offsets(near as usize);
        let entries = offsets[0] as usize..offsets[offsets.len() - 1] as usize + 7;
        // A cache line holds 8 probabilities. The processor follows longer runs by itself.
        for entry in entries.step_by(8).take(8) {
            prefetch(self.transitions.indices(), entry);
            prefetch(self.transitions.data(), entry);
        }
    }

    /// Calls `visit(pair, expectation of value at the next state)` for each of these pairs.
    #[inline(always)]
    pub fn expectations(&self, pairs: Range<usize>, value: &[f64], mut visit: impl FnMut(usize, f64)) {
        assert_eq!(value.len(), self.states());
        let offsets = &self.transitions.indptr().into_raw_storage()[pairs.start..=pairs.end];
        let (next, chance) = (self.transitions.indices(), self.transitions.data());
        // SAFETY: sprs has checked that offsets index the entries, and that entries index the states.
        let term = |k: usize| unsafe {
            chance.get_unchecked(k) * value.get_unchecked(*next.get_unchecked(k) as usize)
        };
        for (pair, &[start, end]) in pairs.zip(offsets.array_windows()) {
            let (mut k, end) = (start as usize, end as usize);
            let mut sum = 0.0;
            while k + 4 <= end {
                sum += (term(k) + term(k + 1)) + (term(k + 2) + term(k + 3));
                k += 4;
            }
            if k + 2 <= end {
                sum += term(k) + term(k + 1);
                k += 2;
            }
            if k < end {
                sum += term(k);
            }
            visit(pair, sum);
        }
    }
}

#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
fn prefetch<T>(values: &[T], index: usize) {
    // SAFETY: a prefetch is a hint, and never faults.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(values.as_ptr().wrapping_add(index).cast());
    }
}
