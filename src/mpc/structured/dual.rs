//! A dual active set, after Goldfarb and Idnani. It pivots on a small pool of rows, and a sweep finds those that the
//! pool lacks. A soft limit is a row whose multiplier has a cap.

use pulp::Simd;

use super::kernels::{Aligned, axpy, dot, filled, lanes, vectorized, whole};
use super::layout::{Layout, Row};
use super::triangle::Triangle;
use super::workspace::Workspace;

/// The most rows that are held at a limit, and the most in the pool.
const WORKING_LIMIT: usize = 2048;
const POOL_LIMIT: usize = 8192;
/// A sweep adds at most this many rows, and a quarter of those at work.
const BATCH: usize = 16;
/// How often a step corrects rows that rounding has moved off their limits.
const REFINEMENTS: usize = 3;
/// Parts of a ray below this share are rounding.
const NEGLIGIBLE: f64 = 1e-11;
/// The range of a row that never enters.
const HELD: [f64; 3] = [f64::NEG_INFINITY, f64::INFINITY, 1.0];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ending {
    Solved,
    /// `ray` claims that the limits conflict.
    Ray,
    /// So many inputs are at their limits that it pays to factor the free ones instead.
    Saturated,
    Stuck,
}

/// A row that is held at a limit.
#[derive(Clone, Copy, Debug)]
struct Working {
    /// Its place in the pool, and that of its column of the dual Hessian.
    member: usize,
    column: usize,
    /// The limit, and the range of its multiplier.
    limit: f64,
    range: [f64; 2],
    /// The change of the multiplier that the pool's values do not show yet.
    pending: f64,
}

impl Working {
    /// Where its multiplier stops, going this way.
    #[inline(always)]
    fn end(&self, direction: f64) -> f64 {
        self.range[usize::from(direction > 0.0)]
    }
}

#[derive(Debug)]
pub(super) struct Dual {
    /// The rows of the pool, with their multipliers.
    pub pool: Vec<(Row, f64)>,
    pub ray: Vec<(Row, f64)>,
    values: Aligned,
    /// A row enters once its value leaves this range, with the excess weighed by the third number.
    content: Vec<[f64; 3]>,
    is_working: Vec<bool>,
    /// By the index in a plan.
    is_pooled: Vec<bool>,
    working: Vec<Working>,
    factor: Triangle,
    /// R'⁻¹ times the working rows' distances from their limits.
    distances: Aligned,
    direction: Aligned,
    columns: Aligned,
    spare_columns: Vec<usize>,
}

impl Dual {
    pub fn new(layout: &Layout) -> Self {
        let working = (layout.horizon * layout.inputs).min(WORKING_LIMIT) + 1;
        let pooled = layout.length().min(POOL_LIMIT);
        Self {
            pool: Vec::with_capacity(pooled),
            ray: Vec::with_capacity(pooled),
            values: filled(pooled, 0.0),
            content: Vec::with_capacity(pooled),
            is_working: vec![false; pooled],
            is_pooled: vec![false; layout.length()],
            working: Vec::with_capacity(working),
            factor: Triangle::new(working - 1),
            distances: filled(whole(working), 0.0),
            direction: filled(whole(working), 0.0),
            columns: filled(working * pooled, 0.0),
            spare_columns: (0..working).rev().map(|column| column * pooled).collect(),
        }
    }

    /// Starts from these multipliers, as far as they fit the limits.
    pub fn start<S: Simd>(&mut self, simd: S, space: &mut Workspace, multipliers: &[(Row, f64)]) {
        vectorized(
            simd,
            #[inline(always)]
            || {
                self.pool
                    .drain(..)
                    .for_each(|(row, _)| self.is_pooled[space.stages.layout.index(row)] = false);
                self.spare_columns.extend(self.working.drain(..).rev().map(|working| working.column));
                self.content.clear();
                self.factor.clear();
                let mut stages = 0;
                for &(row, multiplier) in multipliers.iter().take(self.values.len()) {
                    if space.course.limit(space.stages.layout.index(row), multiplier).is_finite() {
                        self.admit(simd, space, row, multiplier);
                        stages = stages.max(row.stage + 1);
                    }
                }
                if stages == 0 {
                    return;
                }
                for member in 0..self.pool.len() {
                    let (row, multiplier) = self.pool[member];
                    if multiplier.abs() < space.course.caps[row.place] {
                        let candidate = self.candidate(simd, space, member, multiplier);
                        if self.push(simd, candidate).is_none() {
                            self.pool[member].1 = 0.0;
                            self.spare_columns.push(candidate.column);
                        }
                    }
                }
                space.respond(simd, &self.pool, stages);
                self.read_plan(simd, space);
                for member in 0..self.pool.len() {
                    if !self.is_working[member] {
                        self.release(space, member);
                    }
                }
            },
        )
    }

    /// Pivots to the optimum, and leaves it in the plan. It gives way once `crowd` inputs are at work, and `patience`
    /// pivots have not sufficed.
    pub fn solve<S: Simd>(
        &mut self,
        simd: S,
        space: &mut Workspace,
        crowd: usize,
        patience: usize,
    ) -> Ending {
        vectorized(
            simd,
            #[inline(always)]
            || {
                let mut refinements = 0;
                loop {
                    if !self.settle(simd, space) {
                        return Ending::Stuck;
                    } else if let Some((member, direction)) = self.most_violated() {
                        let is_input = |working: &&Working| {
                            self.pool[working.member].0.place < space.stages.layout.input_span
                        };
                        if space.pivots > patience
                            && self.working.len() >= crowd
                            && self.working.iter().filter(is_input).count() >= crowd
                        {
                            return Ending::Saturated;
                        }
                        match self.enter(simd, space, member, direction) {
                            Some(ending) => return ending,
                            None => continue,
                        }
                    }
                    space.respond(simd, &self.pool, space.stages.layout.horizon);
                    let (known, has_drifted) = (self.pool.len(), self.read_plan(simd, space));
                    let (layout, most) = (&space.stages.layout, known + BATCH + self.working.len() / 4);
                    space.course.for_each_beyond(
                        &space.plan,
                        #[inline(always)]
                        |index, excess| {
                            if !self.is_pooled[index] && self.pool.len() < self.values.len() {
                                let row = layout.row(index);
                                if excess
                                    > space.gauge.slack(
                                        row,
                                        space
                                            .course
                                            .limit(index, space.plan[index] - space.course.upper[index]),
                                    )
                                {
                                    self.admit(simd, space, row, 0.0);
                                    self.release(space, self.pool.len() - 1);
                                }
                            }
                            self.pool.len() < most
                        },
                    );
                    if self.pool.len() == known {
                        refinements += 1;
                        if refinements > REFINEMENTS || !(has_drifted || self.most_violated().is_some()) {
                            return Ending::Solved;
                        }
                    }
                }
            },
        )
    }

    /// Lets the row that gave the last ray be, since it passes its limit by less than the tolerance.
    pub fn overlook(&mut self) {
        let member = self.pool.iter().position(|pooled| Some(pooled.0) == self.ray.last().map(|last| last.0));
        member.into_iter().for_each(|member| self.content[member] = HELD);
    }

    #[inline(always)]
    fn admit<S: Simd>(&mut self, simd: S, space: &Workspace, row: Row, multiplier: f64) {
        let (member, index, columns) = (self.pool.len(), space.stages.layout.index(row), &mut *self.columns);
        for working in &self.working {
            columns[working.column + member] = space.tables.entry(simd, row, self.pool[working.member].0);
        }
        (self.is_pooled[index], self.values[member]) = (true, space.plan[index]);
        self.pool.push((row, multiplier));
        self.content.push(HELD);
        self.is_working[member] = false;
    }

    /// Notes when a row that is not at work should enter: past its limits, or back within them if it is capped.
    #[inline(always)]
    fn release(&mut self, space: &Workspace, member: usize) {
        let (row, multiplier) = self.pool[member];
        let index = space.stages.layout.index(row);
        let (low, high) = match (space.course.lower[index], space.course.upper[index]) {
            (_, upper) if multiplier > 0.0 => (upper, f64::INFINITY),
            (lower, _) if multiplier < 0.0 => (f64::NEG_INFINITY, lower),
            limits => limits,
        };
        let weight = space.gauge.unit(row).recip().min(f64::MAX);
        self.content[member] =
            [low - space.gauge.slack(row, low), high + space.gauge.slack(row, high), weight];
    }

    /// Takes the pool's values from the plan, and tells whether a working row is off its limit.
    #[inline(always)]
    fn read_plan<S: Simd>(&mut self, simd: S, space: &Workspace) -> bool {
        let (values, plan, mut has_drifted) = (&mut *self.values, &*space.plan, false);
        values
            .iter_mut()
            .zip(&self.pool)
            .for_each(|(value, (row, _))| *value = plan[space.stages.layout.index(*row)]);
        for (distance, working) in self.distances.iter_mut().zip(&self.working) {
            *distance = values[working.member] - working.limit;
            has_drifted |= distance.abs() > space.gauge.slack(self.pool[working.member].0, working.limit);
        }
        self.factor.solve_forward(simd, &mut self.distances);
        has_drifted
    }

    /// The row that should enter next, and the direction of its multiplier.
    #[inline(always)]
    fn most_violated(&self) -> Option<(usize, f64)> {
        let (mut worst, mut found) = (0.0, None);
        for (member, (value, [low, high, weight])) in self.values.iter().zip(&self.content).enumerate() {
            let excess = weight * if value > high { value - high } else { low - value };
            if excess > worst {
                (worst, found) = (excess, Some((member, (value - high).signum())));
            }
        }
        found
    }

    /// A row on this side of its limits, with its column of the dual Hessian.
    #[inline(always)]
    fn candidate<S: Simd>(&mut self, simd: S, space: &Workspace, member: usize, side: f64) -> Working {
        let (row, column, columns) =
            (self.pool[member].0, self.spare_columns.pop().unwrap_or(0), &mut *self.columns);
        for ((entry, (other, _)), is_working) in
            columns[column..].iter_mut().zip(&self.pool).zip(&self.is_working)
        {
            if !is_working {
                *entry = space.tables.entry(simd, row, *other);
            }
        }
        self.working
            .iter()
            .for_each(|working| columns[column + working.member] = columns[working.column + member]);
        let cap = space.course.caps[row.place];
        let limit = space.course.limit(space.stages.layout.index(row), side);
        // Beside a plain 0, the compiler picks an encoding that valgrind 3.19 cannot run.
        Working {
            member,
            column,
            limit,
            range: if side > 0.0 { [-0.0, cap] } else { [-cap, -0.0] },
            pending: -0.0,
        }
    }

    /// Sets a row to work, unless it depends on those at work. Either way `direction` is left as R'⁻¹ times its column.
    #[inline(always)]
    fn push<S: Simd>(&mut self, simd: S, candidate: Working) -> Option<f64> {
        let column = &self.columns[candidate.column..];
        self.direction
            .iter_mut()
            .zip(&self.working)
            .for_each(|(entry, working)| *entry = column[working.member]);
        let pivot = self.factor.push(simd, &mut self.direction, column[candidate.member])?;
        self.working.push(candidate);
        (self.content[candidate.member], self.is_working[candidate.member]) = (HELD, true);
        Some(pivot)
    }

    #[inline(always)]
    fn enter<S: Simd>(
        &mut self,
        simd: S,
        space: &mut Workspace,
        member: usize,
        direction: f64,
    ) -> Option<Ending> {
        let (row, multiplier) = self.pool[member];
        let mut candidate =
            self.candidate(simd, space, member, if multiplier == 0.0 { direction } else { multiplier });
        let distance = self.values[member] - candidate.limit;
        let ending = loop {
            let count = self.working.len();
            if !space.may_pivot() || count == WORKING_LIMIT {
                break Some(Ending::Stuck);
            } else if let Some(pivot) = self.push(simd, candidate) {
                let known =
                    dot(simd, &self.direction[..count.next_multiple_of(lanes::<S>())], &self.distances);
                self.distances[count] = (distance - known) / pivot;
                return None;
            }
            // Along this direction the multipliers trade places, and the plan stays.
            self.factor.solve_backward(simd, &mut self.direction);
            let size = |row: Row, weight: f64| weight.abs() * space.gauge.unit(row);
            for (entry, working) in self.direction.iter_mut().zip(&self.working) {
                let is_real = size(self.pool[working.member].0, *entry) > NEGLIGIBLE * size(row, 1.0);
                *entry *= if is_real { -direction } else { 0.0 };
            }
            let end = candidate.end(direction);
            let (length, blocker) = self.ratio_test((end - self.pool[member].1).abs());
            if length.is_infinite() {
                self.ray.clear();
                self.ray.extend(
                    self.working
                        .iter()
                        .zip(&*self.direction)
                        .map(|(working, &weight)| (self.pool[working.member].0, weight)),
                );
                self.ray.push((row, direction));
                break Some(Ending::Ray);
            }
            self.take_step(length);
            candidate.pending += direction * length;
            self.pool[member].1 =
                if blocker.is_some() { self.pool[member].1 + direction * length } else { end };
            match blocker {
                Some(place) => self.leave(simd, space, place),
                None => break None,
            }
        };
        self.retire(simd, space, candidate);
        ending
    }

    /// Moves the multipliers until every working row is at its limit. Fails at the limit of pivots.
    #[inline(always)]
    fn settle<S: Simd>(&mut self, simd: S, space: &mut Workspace) -> bool {
        loop {
            let count = self.working.len();
            self.direction
                .iter_mut()
                .zip(&self.distances[..count])
                .for_each(|(entry, distance)| *entry = *distance);
            self.factor.solve_backward(simd, &mut self.direction);
            let (length, blocker) = self.ratio_test(1.0);
            self.take_step(length);
            self.distances[..count].iter_mut().for_each(|distance| *distance *= 1.0 - length);
            match blocker {
                Some(_) if !space.may_pivot() => return false,
                Some(place) => self.leave(simd, space, place),
                None => break,
            }
        }
        let values = &mut self.values[..self.pool.len().next_multiple_of(lanes::<S>())];
        for working in &mut self.working {
            axpy(simd, values, -std::mem::take(&mut working.pending), &self.columns[working.column..]);
        }
        true
    }

    /// How far the multipliers can follow `direction`, and the row that stops them.
    #[inline(always)]
    fn ratio_test(&self, mut length: f64) -> (f64, Option<usize>) {
        let mut blocker = None;
        for (place, (working, &change)) in self.working.iter().zip(&*self.direction).enumerate() {
            let room = (working.end(change) - self.pool[working.member].1).abs();
            if room < length * change.abs() {
                (length, blocker) = (room / change.abs(), Some(place));
            }
        }
        (length, blocker)
    }

    #[inline(always)]
    fn take_step(&mut self, length: f64) {
        for (working, change) in self.working.iter_mut().zip(&*self.direction) {
            let multiplier = &mut self.pool[working.member].1;
            let (moved, [least, most]) = (*multiplier + length * change, working.range);
            *multiplier = if moved < least {
                least
            } else if moved > most {
                most
            } else {
                moved
            };
            working.pending += length * change;
        }
    }

    /// Frees the row that has stopped a step along `direction`.
    #[inline(always)]
    fn leave<S: Simd>(&mut self, simd: S, space: &Workspace, place: usize) {
        let working = self.working.remove(place);
        self.pool[working.member].1 = working.end(self.direction[place]);
        self.factor.remove(place, &mut self.distances);
        self.retire(simd, space, working);
    }

    #[inline(always)]
    fn retire<S: Simd>(&mut self, simd: S, space: &Workspace, working: Working) {
        let values = &mut self.values[..self.pool.len().next_multiple_of(lanes::<S>())];
        axpy(simd, values, -working.pending, &self.columns[working.column..]);
        self.spare_columns.push(working.column);
        self.is_working[working.member] = false;
        self.release(space, working.member);
    }
}
