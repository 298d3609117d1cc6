//! The least that a residual is measured against, since the terms of an idle variable are mere noise.
//!
//! These floors come from the [`Units`], which a few entries of the size of rounding can lead far astray. So a variable's
//! unit is overruled where two things speak against it: the rows that it shares with the point's live terms, and the sizes
//! that the point has in the user's own units.

use super::{Program, Units};
use crate::linalg::largest;

/// A variable is live from this share of the point's reach on.
const LIVE: f64 = 1e-3;

pub(super) struct Floors {
    /// That of each row, and of each entry of the dual residual.
    pub rows: Vec<f64>,
    pub columns: Vec<f64>,
    pub objective: f64,
}

impl Units {
    /// The largest entry of x, in units.
    pub(super) fn reach(&self, x: &[f64]) -> f64 {
        largest(x.iter().zip(&self.variable).map(|(x, unit)| x / unit))
    }
}

impl Floors {
    /// `slope` is the largest sum of terms in the dual residual.
    pub fn at(program: &Program, units: &Units, x: &[f64], slope: f64) -> Self {
        // Far-off bounds inflate the units; the point itself shows when they have, unless it is the origin.
        let reach = units.reach(x).max(LIVE / largest(units.variable.iter().copied()).max(1.0)).min(1.0);
        let mut live: Vec<f64> = program.b().map(f64::abs).collect();
        program
            .a_entries()
            .filter(|&(_, j, _)| x[j].abs() >= LIVE * reach * units.variable[j])
            .for_each(|(i, j, a)| live[i] += (a * x[j]).abs());
        // How far each variable can move before it swamps a row.
        let mut room = vec![f64::INFINITY; x.len()];
        program
            .a_entries()
            .filter(|&(i, ..)| live[i] > 0.0)
            .for_each(|(i, j, a)| room[j] = room[j].min(live[i] / a.abs()));

        let size = Some(largest(x.iter().copied())).filter(|&size| size > 0.0).unwrap_or(LIVE);
        let noticed: Vec<f64> =
            units.variable.iter().zip(&room).map(|(unit, room)| unit.min(room.max(size) / reach)).collect();
        let overruled =
            (noticed != units.variable).then(|| Units::from_variables(program, noticed, units.objective));
        let rows = units
            .slack
            .iter()
            .zip(&overruled.as_ref().unwrap_or(units).slack)
            .map(|(unit, other)| reach * unit.min(*other));
        let column = |(unit, room): (&f64, &f64)| match room.is_finite() && slope > 0.0 {
            true => (units.objective / unit).min(slope.max(units.objective / room)),
            false => units.objective / unit,
        };
        Self {
            rows: rows.collect(),
            columns: units.variable.iter().zip(&room).map(column).collect(),
            objective: units.objective.min(1.0),
        }
    }
}
