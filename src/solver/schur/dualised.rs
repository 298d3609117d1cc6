//! Programs in a matrix variable with few other constraints, which are solved through their duals.
//!
//! A block whose rows each hold a variable of their own, as X ⪰ 0 does, gives x = (b − s)/d. Its dual vector then follows
//! from the duals y of the remaining rows, so the dual program has only those as variables:
//!
//! ```text
//! minimise  b'z   subject to   (q + A'y)ⱼ = 0 for every other variable,   z ∈ K,   with  zᵢ = −(q + A'y)ⱼ/dᵢ
//! ```

use std::ops::Range;

use super::interior;
use crate::linalg::from_entries;
use crate::program::{Block, Cone, Program, Units};
use crate::solver::{Answer, Claim, Goal, SolveError};

/// Smaller matrices cost little either way.
const LEAST_SIDE: usize = 10;

/// The row that holds a variable alone, with its d and its b.
#[derive(Clone, Copy)]
struct Owner {
    row: usize,
    factor: f64,
    bound: f64,
}

pub(super) struct Dualised<'a> {
    primal: &'a Program,
    owners: Vec<Option<Owner>>,
    /// Whether each block owns its variables.
    is_owning: Vec<bool>,
    /// The place in y of each remaining row that has a finite bound.
    places: Vec<Option<usize>>,
}

/// Takes the block's variables, if each row has one that nothing owns yet.
fn take_variables(block: &Block, first_row: usize, owners: &mut [Option<Owner>]) -> bool {
    // A loose bound would drown the dual's costs in its b.
    let has_bounds = !matches!(block.cone, Cone::Semidefinite(_)) && block.b.iter().any(|&b| b != 0.0);
    if block.cone == Cone::Zero || block.a.stored() != block.b.len() || has_bounds {
        return false;
    }
    let mut entries: Vec<_> =
        block.a.entries().filter(|&(_, j, a)| a != 0.0 && owners[j].is_none()).collect();
    entries.sort_unstable_by_key(|&(i, _, _)| i);
    entries.dedup_by_key(|&mut (i, _, _)| i);
    entries.sort_unstable_by_key(|&(_, j, _)| j);
    entries.dedup_by_key(|&mut (_, j, _)| j);
    let is_owning = entries.len() == block.b.len();
    for (i, j, factor) in entries.into_iter().filter(|_| is_owning) {
        owners[j] = Some(Owner { row: first_row + i, factor, bound: block.b[i] });
    }
    is_owning
}

impl<'a> Dualised<'a> {
    /// Nothing, unless the dual's Schur complement is much the smaller.
    pub fn of(primal: &'a Program) -> Option<Self> {
        let is_matrix = |block: &Block| matches!(block.cone, Cone::Semidefinite(LEAST_SIDE..));
        if primal.p.data().iter().any(|&p| p != 0.0) || !primal.blocks.iter().any(is_matrix) {
            return None;
        }
        let (mut owners, mut is_owning) = (vec![None; primal.variables()], vec![false; primal.blocks.len()]);
        for goes_first in [true, false] {
            for (k, (block, rows)) in
                primal.spans().enumerate().filter(|(_, (block, _))| is_matrix(block) == goes_first)
            {
                is_owning[k] = take_variables(block, rows.start, &mut owners);
            }
        }
        let (mut places, mut count, mut equalities) = (Vec::with_capacity(primal.rows()), 0, 0);
        for (block, &is_owning) in primal.blocks.iter().zip(&is_owning) {
            equalities += if block.cone == Cone::Zero { block.b.len() } else { 0 };
            for is_kept in block.b.iter().map(|b| !is_owning && b.is_finite()) {
                places.push(is_kept.then_some(count));
                count += usize::from(is_kept);
            }
        }
        let free = owners.iter().filter(|owner| owner.is_none()).count();
        let has_matrix =
            primal.blocks.iter().zip(&is_owning).any(|(block, &is_owning)| is_owning && is_matrix(block));
        let pays = has_matrix && count > 0 && 3 * (count + free) < 2 * (primal.variables() + equalities);
        pays.then_some(Self { primal, owners, is_owning, places })
    }

    /// The dual program, and its row for each variable. It has the primal's cones in their order, and then its own equalities.
    fn program(&self) -> (Program, Vec<usize>) {
        let Self { primal, owners, places, .. } = self;
        let (mut row_of, mut cones, mut height) =
            (vec![0; primal.rows()], Vec::<(Cone, Range<usize>)>::new(), 0);
        let mut entries = Vec::new();
        for ((block, rows), &is_owning) in
            primal.spans().zip(&self.is_owning).filter(|((block, _), _)| block.cone != Cone::Zero)
        {
            let first = height;
            for row in rows.filter(|&row| is_owning || places[row].is_some()) {
                entries.extend(places[row].map(|place| (height, place, -1.0)));
                (row_of[row], height) = (height, height + 1);
            }
            cones.push((block.cone, first..height));
        }
        let mut free = height..;
        let rows: Vec<usize> = owners
            .iter()
            .flat_map(|owner| owner.map(|owner| row_of[owner.row]).or_else(|| free.next()))
            .collect();
        cones.push((Cone::Zero, height..free.start));

        let parts = |j: usize| owners[j].map_or((1.0, 0.0), |owner| (owner.factor, owner.bound));
        let (mut b, mut constant) = (vec![0.0; free.start], -primal.constant);
        for (j, &row) in rows.iter().enumerate() {
            b[row] = -primal.q[j] / parts(j).0;
            constant += parts(j).1 * b[row];
        }
        let mut q: Vec<f64> = primal.b().zip(places).filter_map(|(b, place)| place.map(|_| b)).collect();
        for (place, j, a) in primal.a_entries().filter_map(|(i, j, a)| Some((places[i]?, j, a))) {
            entries.push((rows[j], place, a / parts(j).0));
            q[place] -= parts(j).1 * a / parts(j).0;
        }
        let a = from_entries::<usize>((b.len(), q.len()), entries.into_iter());
        let block = |(cone, rows): (Cone, Range<usize>)| {
            Block::new("dual", cone, a.slice_outer(rows.clone()).to_owned(), b[rows].to_vec())
        };
        let blocks = cones.into_iter().filter(|(_, rows)| !rows.is_empty()).map(block).collect();
        (Program { constant, ..Program::linear(q, blocks) }, rows)
    }

    pub fn solve(&self, goal: Goal<'_>) -> Result<Answer, SolveError> {
        let (dual, rows) = self.program();
        let answer = interior::solve(&dual, Goal { units: &Units::of(&dual), ..goal })?;
        // The weight of the data is 1 for a point, and 0 for a ray.
        let x = |w: &[f64], weight: f64| {
            let entry = |(owner, &row): (&Option<Owner>, &usize)| {
                owner.map_or(-w[row], |Owner { factor, bound, .. }| (weight * bound - w[row]) / factor)
            };
            self.owners.iter().zip(&rows).map(entry).collect()
        };
        let z = |y: &[f64], weight: f64| {
            let mut z: Vec<f64> =
                self.places.iter().map(|place| place.map_or(0.0, |place| y[place])).collect();
            let mut pull: Vec<f64> = self.primal.q.iter().map(|q| weight * q).collect();
            self.primal.a_entries().for_each(|(i, j, a)| pull[j] += a * z[i]);
            let owned = self.owners.iter().zip(pull).filter_map(|(owner, pull)| Some(((*owner)?, pull)));
            owned.for_each(|(owner, pull)| z[owner.row] = -pull / owner.factor);
            z
        };
        let claim = match answer.claim {
            Claim::Point { x: y, z: w } => Claim::Point { x: x(&w, 1.0), z: z(&y, 1.0) },
            Claim::Infeasible(w) => Claim::Unbounded(x(&w, 0.0)),
            Claim::Unbounded(y) => Claim::Infeasible(z(&y, 0.0)),
            failure @ Claim::Failure(_) => failure,
        };
        Ok(Answer { claim, ..answer })
    }
}
