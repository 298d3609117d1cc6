//! Constraint generation for tall programs: solve on a few rows, add the most violated others, and repeat.
//!
//! The tall matrix is only ever multiplied by a vector and read by rows, so it is never copied.

use faer::Mat;

use super::{NAME, interior};
use crate::linalg::{SharedMatrix, from_entries};
use crate::program::{Block, Cone, Program, Units};
use crate::progress::Progress;
use crate::solver::census::{is_dense_block, is_tall};
use crate::solver::{Answer, Claim, Goal, SolveError};

const WORKING_SET: &str = "working set";
/// Rounds in which rows may also be dropped. After them the working set only grows, which must end.
const DROPPING_ROUNDS: usize = 20;
/// After this many rounds, or one that was unbounded, each round takes half as many rows again.
const QUICK_ROUNDS: usize = 6;
/// The accuracy of the early rounds, whose answers only pick the next rows.
const ROUGH: f64 = 1e-4;

/// Sparse rows are cheap, so they are generated only from this many for each variable, and in larger batches.
const SPARSE_HEIGHT: usize = 60;
const SPARSE_BATCH: usize = 5;

/// The many inequalities of a tall program.
pub(super) struct Candidates<'a> {
    program: &'a Program,
    /// Each block of them, with its first row in the program.
    blocks: Vec<(&'a Block, usize)>,
    others: Vec<Block>,
    other_rows: Vec<usize>,
    is_dense: bool,
}

impl<'a> Candidates<'a> {
    pub fn of(program: &'a Program) -> Option<Self> {
        let n = program.variables();
        let is_towering =
            |block: &Block| block.a.sparse.is_csr() && block.b.len() >= (SPARSE_HEIGHT * n).max(20_000);
        let is_candidate = |block: &Block| {
            block.cone == Cone::Nonnegative && (is_dense_block(block, n) || is_towering(block))
        };
        let blocks: Vec<_> = program
            .spans()
            .filter(|(block, _)| is_candidate(block))
            .map(|(block, rows)| (block, rows.start))
            .collect();
        is_tall(blocks.iter().map(|(block, _)| block.b.len()).sum(), program.variables()).then(|| {
            let others = program.spans().filter(|(block, _)| !is_candidate(block));
            Self {
                program,
                is_dense: blocks.iter().any(|(block, _)| is_dense_block(block, n)),
                blocks,
                others: others.clone().map(|(block, _)| block.clone()).collect(),
                other_rows: others.flat_map(|(_, rows)| rows).collect(),
            }
        })
    }

    pub fn solve(&self, goal: Goal<'_>) -> Result<Answer, SolveError> {
        let n = self.program.variables();
        let mut batch = if self.is_dense { 2 } else { SPARSE_BATCH } * n + 20;
        let finite: Vec<usize> = self
            .blocks
            .iter()
            .flat_map(|&(block, first)| {
                (0..block.b.len()).filter(|&i| block.b[i].is_finite()).map(move |i| first + i)
            })
            .collect();
        let mut working: Vec<usize> =
            finite.iter().copied().step_by((finite.len() / (2 * batch)).max(1)).collect();
        let (mut accuracy, mut iterations) = (ROUGH.max(goal.accuracy), 0);
        let mut round = 0;
        loop {
            let mut answer = self.solve_on(&working, Goal { accuracy, ..goal })?;
            iterations += answer.iterations;
            let (slacks, allowed) = match &answer.claim {
                Claim::Point { x, .. } => (self.slacks(x, 1.0, goal.units), 10.0 * accuracy),
                Claim::Unbounded(ray) => (self.slacks(ray, 0.0, goal.units), 0.0),
                _ => (Vec::new(), 0.0),
            };
            let violated = most_violated(&slacks, &working, allowed, batch);
            let error = violated.iter().map(|&row| -slacks[row]).fold(accuracy, f64::max);
            let is_stopped = goal
                .monitor
                .report(Progress { solver: NAME, step: iterations, error, target: goal.accuracy })
                .is_some();
            if is_stopped || violated.is_empty() && accuracy <= goal.accuracy {
                answer.iterations = iterations;
                return Ok(answer);
            }
            if matches!(answer.claim, Claim::Point { .. })
                && round < DROPPING_ROUNDS
                && (self.is_dense || accuracy > goal.accuracy)
            {
                // Rows that nearly bind are kept, since the next solve may need them.
                working.sort_by(|&one, &other| slacks[one].total_cmp(&slacks[other]));
                let binding = working.partition_point(|&row| slacks[row] <= 100.0 * accuracy);
                working.truncate(binding.max(3 * batch / 2));
            }
            if 5 * violated.len() < batch {
                accuracy = goal.accuracy;
            }
            // Once few rows are violated, those that nearly are will be the next.
            let nearly = if violated.len() < batch / 2 { nearest(&slacks, 2 * batch) } else { Vec::new() };
            working.extend(violated.into_iter().chain(nearly));
            working.sort_unstable();
            working.dedup();
            round += 1;
            if round >= QUICK_ROUNDS || matches!(answer.claim, Claim::Unbounded(_)) {
                batch = (batch + batch / 2).min(finite.len());
            }
        }
    }

    /// Solves with only these of the candidates, which are in ascending order. The others get a dual of 0.
    fn solve_on(&self, working: &[usize], goal: Goal<'_>) -> Result<Answer, SolveError> {
        let program = self.program;
        let places = working.iter().map(|&row| {
            let (block, first) = self.blocks[self.blocks.partition_point(|&(_, first)| first <= row) - 1];
            (block, row - first)
        });
        let (shape, b): (_, Vec<f64>) =
            ((working.len(), program.variables()), places.clone().map(|(block, i)| block.b[i]).collect());
        let entries = places
            .enumerate()
            .flat_map(|(k, (block, i))| block.a.row(i).map(move |(j, value)| (k, j, value)));
        let own = if self.is_dense {
            let mut a = Mat::zeros(shape.0, shape.1);
            entries.for_each(|(k, j, value)| a[(k, j)] += value);
            Block::new(WORKING_SET, Cone::Nonnegative, SharedMatrix::from(a), b)
        } else {
            Block::new(
                WORKING_SET,
                Cone::Nonnegative,
                from_entries::<usize>(shape, entries.collect::<Vec<_>>().into_iter()),
                b,
            )
        };
        let blocks = self.others.iter().cloned().chain([own]).collect();
        let relaxed = Program {
            sense: program.sense,
            p: program.p.clone(),
            q: program.q.clone(),
            constant: program.constant,
            blocks,
        };
        let rows = || self.other_rows.iter().chain(working);
        let units = Units {
            slack: rows().map(|&row| goal.units.slack[row]).collect(),
            variable: goal.units.variable.clone(),
            objective: goal.units.objective,
        };
        let mut answer = interior::solve(&relaxed, Goal { units: &units, ..goal })?;
        if let Claim::Point { z, .. } | Claim::Infeasible(z) = &mut answer.claim {
            let mut whole = vec![0.0; program.rows()];
            rows().zip(&*z).for_each(|(&row, &z)| whole[row] = z);
            *z = whole;
        }
        Ok(answer)
    }

    /// τb − Ax in units, for each row of the program. It is infinite for those that are not candidates.
    fn slacks(&self, x: &[f64], tau: f64, units: &Units) -> Vec<f64> {
        let mut slacks = vec![f64::INFINITY; self.program.rows()];
        for &(block, first) in &self.blocks {
            for (i, (product, &b)) in
                block.a.product(x).into_iter().zip(&block.b).enumerate().filter(|(_, (_, b))| b.is_finite())
            {
                slacks[first + i] = (tau * b - product) / units.slack[first + i];
            }
        }
        slacks
    }
}

/// Up to `count` rows outside `working`, the worst of each stretch of the violated ones.
/// Taking the worst of all would often give near copies of one row.
fn most_violated(slacks: &[f64], working: &[usize], allowed: f64, count: usize) -> Vec<usize> {
    let violated: Vec<usize> = (0..slacks.len())
        .filter(|&row| slacks[row] < -allowed && working.binary_search(&row).is_err())
        .collect();
    let worst = |stretch: &[usize]| {
        stretch.iter().copied().min_by(|&one, &other| slacks[one].total_cmp(&slacks[other]))
    };
    violated.chunks(violated.len().div_ceil(count).max(1)).filter_map(worst).collect()
}

/// The `count` rows with the least slack.
fn nearest(slacks: &[f64], count: usize) -> Vec<usize> {
    let mut rows: Vec<usize> = (0..slacks.len()).filter(|&row| slacks[row].is_finite()).collect();
    if count < rows.len() {
        rows.select_nth_unstable_by(count, |&one, &other| slacks[one].total_cmp(&slacks[other]));
    }
    rows.truncate(count);
    rows
}
