//! Gaussian elimination of I − γP within its envelope: exact, and cheap for chains that move in short steps.
//!
//! The matrix is diagonally dominant, so no pivoting is needed and the cost is known beforehand.

use super::order::Order;
use crate::linalg::dot;
use crate::mdp::dynamics::Dynamics;

/// The factor may hold this many numbers, or half as many as the model has transitions.
const STORAGE_FLOOR: usize = 1 << 24;

/// The order of elimination, and in it where the rows of L begin and where those of U lie.
pub(super) struct Envelope<'a> {
    order: &'a Order,
    /// A jump to the far end is cheap downwards and dear upwards, so the order may be run backwards.
    is_mirrored: bool,
    last: usize,
    first: Vec<u32>,
    upper_offsets: Vec<usize>,
}

impl<'a> Envelope<'a> {
    /// The envelope of a policy's matrix, unless elimination would take more than `budget` operations.
    pub fn within(budget: usize, dynamics: &Dynamics, policy: &[u32], order: &'a Order) -> Option<Self> {
        let empty = |is_mirrored| Self {
            order,
            is_mirrored,
            last: policy.len() - 1,
            first: Vec::new(),
            upper_offsets: vec![0],
        };
        [false, true]
            .into_iter()
            .find_map(|is_mirrored| empty(is_mirrored).measured(budget, dynamics, policy))
    }

    /// From a rank in the order to a row of the elimination, or back.
    #[inline(always)]
    fn oriented(&self, index: usize) -> usize {
        if self.is_mirrored { self.last - index } else { index }
    }

    #[inline(always)]
    fn state(&self, row: usize) -> usize {
        self.order.state(self.oriented(row))
    }

    fn measured(mut self, budget: usize, dynamics: &Dynamics, policy: &[u32]) -> Option<Self> {
        let storage = STORAGE_FLOOR.max(dynamics.transitions().nnz() / 2);
        let (mut reach, mut work) = (0, 0);
        for row in 0..policy.len() {
            let ends = self.order.extent(self.oriented(row), dynamics.row(policy[self.state(row)]).0);
            let (one, other) = (self.oriented(ends.0), self.oriented(ends.1));
            let (low, offsets) = (one.min(other), &mut self.upper_offsets);
            reach = one.max(other).max(reach);
            self.first.push(low as u32);
            offsets.push(offsets[row] + reach - row);
            work += offsets[row + 1] - offsets[low] + 4 * (row - low);
            if work > budget || offsets[row + 1] > storage {
                return None;
            }
        }
        Some(self)
    }

    /// Adds the solution e of (I − γP)e = right to `value`.
    pub fn solve(
        &self,
        dynamics: &Dynamics,
        discount: f64,
        policy: &[u32],

        right: &[f64],
        value: &mut [f64],
    ) {
        let states = policy.len();
        let upper_row = |row: usize| self.upper_offsets[row]..self.upper_offsets[row + 1];
        let mut upper = vec![0.0; self.upper_offsets[states]];
        let (mut current, mut solution) = (vec![0.0; states], vec![0.0; states]);
        // L is applied to the right-hand side as it appears, and never stored. U has a unit diagonal.
        for row in 0..states {
            let (next, chance) = dynamics.row(policy[self.state(row)]);
            next.iter().zip(chance).for_each(|(&next, chance)| {
                current[self.oriented(self.order.rank(next as usize))] = -discount * chance
            });
            let mut reduced = right[self.state(row)];
            for pivot in self.first[row] as usize..row {
                let factor = std::mem::take(&mut current[pivot]);
                if factor != 0.0 {
                    current[pivot + 1..]
                        .iter_mut()
                        .zip(&upper[upper_row(pivot)])
                        .for_each(|(entry, above)| *entry -= factor * above);
                    reduced -= factor * solution[pivot];
                }
            }
            let inverse = (1.0 + std::mem::take(&mut current[row])).recip();
            solution[row] = reduced * inverse;
            for (stored, entry) in upper[upper_row(row)].iter_mut().zip(&mut current[row + 1..]) {
                *stored = std::mem::take(entry) * inverse;
            }
        }
        for row in (0..states).rev() {
            solution[row] -= dot(&upper[upper_row(row)], &solution[row + 1..]);
            value[self.state(row)] += solution[row];
        }
    }
}
