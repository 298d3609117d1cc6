//! The natural size of each variable, each row and the objective, read off the data.
//!
//! Units are fitted so that |Aᵢⱼ|·xⱼ ≈ |bᵢ| ≈ sᵢ and |qⱼ|·xⱼ ≈ Pⱼⱼ·xⱼ² ≈ f, in logarithms. Unlike scaling
//! by norms, such a fit has one answer however the rows and variables were scaled before.

use sprs::CsMat;

use super::{Block, Program};
use crate::linalg::{entries, from_entries, largest};

const PASSES: usize = 8;
/// Of a tall block, a sample of rows with about this many entries is fitted.
const SAMPLE_ENTRIES: usize = 30_000;
/// In binary orders of magnitude. Entries that fit worse, such as 1e-17 for 0, pull no harder than this.
const OUTLIER: f64 = 3.0;
/// Likewise: how far below its neighbours an entry counts as rounding.
const ROUNDING: f64 = 34.0;

/// A positive size for every quantity of a program.
#[derive(Clone, Debug)]
pub struct Units {
    /// That of each variable.
    pub variable: Vec<f64>,
    /// That of each row. Within a cone they are tied, so that dividing by them maps it onto itself.
    pub slack: Vec<f64>,
    /// That of the objective.
    pub objective: f64,
}

/// A robust mean of the misfits that bear on one unknown.
#[derive(Clone, Copy, Default)]
struct Misfit {
    sum: f64,
    weight: f64,
}

impl Misfit {
    #[inline]
    fn add(&mut self, misfit: f64, outlier: f64) {
        let weight = outlier / misfit.abs().max(outlier);
        self.sum += weight * misfit;
        self.weight += weight;
    }

    /// The mean so far; the next one starts afresh.
    fn take(&mut self) -> f64 {
        let Self { sum, weight } = std::mem::take(self);
        if weight > 0.0 { sum / weight } else { 0.0 }
    }
}

/// log₂|value| to within 0.09, from its bits.
fn magnitude(value: f64) -> f64 {
    f64::from((value.abs().to_bits() >> 32) as u32) / f64::from(1 << 20) - 1023.0
}

/// The magnitudes of the entries that have one.
fn magnitudes(values: impl Iterator<Item = (usize, f64)>) -> Vec<(usize, f64)> {
    let sized = values.filter(|(_, value)| value.is_normal());
    sized.map(|(index, value)| (index, magnitude(value))).collect()
}

impl Units {
    /// The units that the data suggest.
    pub fn of(program: &Program) -> Self {
        // The rows of one cone share a unit, which is kept at the cone's first row.
        let leader: Vec<usize> =
            program.cones().flat_map(|(_, rows)| rows.clone().map(move |_| rows.start)).collect();
        let stride = |block: &Block| {
            if block.cone.is_polyhedral() {
                (block.a.stored() / SAMPLE_ENTRIES)
                    .min(block.b.len() / (4 * program.variables() + 100))
                    .max(1)
            } else {
                1
            }
        };
        let sampled_b = program.spans().flat_map(|(block, rows)| {
            leader[rows].iter().copied().zip(block.b.iter().copied()).step_by(stride(block))
        });
        let mut b = magnitudes(sampled_b);
        let mut q = magnitudes(program.q.iter().copied().enumerate());
        let mut p = magnitudes(entries(&program.p).filter(|(i, j, _)| i == j).map(|(j, _, p)| (j, p)));
        let sampled_a = program.spans().flat_map(|(block, rows)| {
            block.a.entries_every(stride(block)).map(move |(i, j, a)| (rows.start + i, j, a))
        });
        // The passes are many, so the entries are gathered once, in few bytes.
        let mut a: Vec<(u32, u32, f32)> = Vec::new();
        sampled_a
            .filter(|(_, _, a)| a.is_normal())
            .for_each(|(i, j, entry)| a.push((leader[i] as u32, j as u32, magnitude(entry) as f32)));
        let widened = |&(i, j, a): &(u32, u32, f32)| (i as usize, j as usize, f64::from(a));

        // What is only rounding beside both its row and its column stands for 0, however many such entries there are.
        let (mut row_peaks, mut column_peaks) =
            (vec![f64::NEG_INFINITY; leader.len()], vec![f64::NEG_INFINITY; program.variables()]);
        a.iter().map(widened).for_each(|(i, j, a)| {
            (row_peaks[i], column_peaks[j]) = (row_peaks[i].max(a), column_peaks[j].max(a))
        });
        a.retain(|&(i, j, a)| f64::from(a) + ROUNDING > row_peaks[i as usize].min(column_peaks[j as usize]));
        let a = a.iter().map(widened);
        for (vector, peaks) in [(&mut b, &row_peaks), (&mut q, &column_peaks), (&mut p, &column_peaks)] {
            let peak = vector.iter().fold(f64::NEG_INFINITY, |peak, entry| entry.1.max(peak));
            vector.retain(|&(place, entry)| entry + ROUNDING > peak.min(peaks[place]));
        }

        let (mut x, mut s, mut f) = (vec![0.0; program.variables()], vec![0.0; leader.len()], 0.0);
        let (mut columns, mut rows) = (vec![Misfit::default(); x.len()], vec![Misfit::default(); s.len()]);
        let mut whole = Misfit::default();
        for pass in 0..PASSES {
            // At first everything fits badly, and nothing can be told to be an outlier.
            let outlier = if pass < 2 { 1e3 } else { OUTLIER };
            a.clone().for_each(|(i, j, a)| rows[i].add(a + x[j] - s[i], outlier));
            b.iter().for_each(|&(i, b)| rows[i].add(b - s[i], outlier));
            s.iter_mut().zip(&mut rows).for_each(|(s, row)| *s += row.take());

            // Scaling x and s together changes no misfit in A, so b alone settles their common level.
            b.iter().for_each(|&(i, b)| whole.add(b - s[i], outlier));
            let level = whole.take();
            x.iter_mut().chain(&mut s).for_each(|unit| *unit += level);

            q.iter().for_each(|&(j, q)| whole.add(q + x[j] - f, outlier));
            p.iter().for_each(|&(j, p)| whole.add(p + 2.0 * x[j] - f, outlier));
            f += whole.take();

            a.clone().for_each(|(i, j, a)| columns[j].add(s[i] - a - x[j], outlier));
            q.iter().for_each(|&(j, q)| columns[j].add(f - q - x[j], outlier));
            p.iter().for_each(|&(j, p)| columns[j].add((f - p) / 2.0 - x[j], outlier));
            x.iter_mut().zip(&mut columns).for_each(|(x, column)| *x += column.take());
        }
        Self::from_variables(program, x.into_iter().map(f64::exp2).collect(), f.exp2())
    }

    /// Units in which the primal and the dual side of the point (x, z) are equally large, entry by entry.
    /// A solver's norms then neglect neither.
    pub(crate) fn balanced_at(&self, program: &Program, x: &[f64], z: &[f64]) -> Self {
        let objective = self.objective.max(program.varying_cost(x).abs());
        let raised = self.variable.iter().zip(x).map(|(unit, x)| unit.max(x.abs()));
        let Self { mut variable, mut slack, .. } = Self::from_variables(program, raised.collect(), objective);
        let mut price: Vec<f64> =
            self.slack.iter().zip(z).map(|(unit, z)| z.abs().max(self.objective / unit)).collect();
        program.cones().for_each(|(cone, rows)| cone.tie(&mut price[rows]));
        let mut cost: Vec<f64> = program
            .q
            .iter()
            .zip(&self.variable)
            .map(|(q, unit)| q.abs().max(self.objective / unit))
            .collect();
        program.p_entries().for_each(|(i, j, p)| cost[i] = cost[i].max(p.abs() * variable[j]));
        program.a_entries().for_each(|(i, j, a)| cost[j] = cost[j].max(a.abs() * price[i]));
        let sizes = variable.iter_mut().zip(cost).chain(slack.iter_mut().zip(price));
        sizes.for_each(|(primal, dual)| *primal = (*primal * objective / dual).sqrt());
        Self { variable, slack, objective }
    }

    /// Gives each row the size of its largest term.
    pub(super) fn from_variables(program: &Program, variable: Vec<f64>, objective: f64) -> Self {
        let mut slack = vec![0.0_f64; program.rows()];
        program.a_entries().for_each(|(i, j, a)| slack[i] = slack[i].max(a.abs() * variable[j]));
        for (slack, b) in slack.iter_mut().zip(program.b()) {
            if *slack == 0.0 && b.is_finite() {
                *slack = b.abs();
            }
        }
        for (cone, rows) in program.cones() {
            let slack = &mut slack[rows];
            let peak = Some(largest(slack.iter().copied())).filter(|peak| peak.is_normal());
            slack.iter_mut().filter(|unit| !unit.is_normal()).for_each(|unit| *unit = peak.unwrap_or(1.0));
            cone.tie(slack);
        }
        Self { variable, slack, objective }
    }

    /// The same program, measured in these units.
    pub fn rescale(&self, program: &Program) -> Program {
        let (x, n) = (&self.variable, program.variables());
        let rescale_block = |(block, rows): (&Block, std::ops::Range<usize>)| {
            let s = &self.slack[rows];
            let a = block.a.entries().map(|(i, j, a)| (i, j, a * x[j] / s[i]));
            let a: CsMat<f64> = from_entries((s.len(), n), a);
            Block::new(&block.name, block.cone, a, block.b.iter().zip(s).map(|(b, s)| b / s).collect())
        };
        let p = entries(&program.p).map(|(i, j, p)| (i, j, p * x[i] * x[j] / self.objective));
        Program {
            sense: program.sense,
            p: from_entries((n, n), p),
            q: program.q.iter().zip(x).map(|(q, x)| q * x / self.objective).collect(),
            constant: program.constant / self.objective,
            blocks: program.spans().map(rescale_block).collect(),
        }
    }

    /// Takes a point or a direction of the rescaled program back to the original.
    pub fn restore_primal(&self, x: &mut [f64]) {
        x.iter_mut().zip(&self.variable).for_each(|(x, unit)| *x *= unit);
    }

    /// Takes the duals of the rescaled program back to the original.
    pub fn restore_dual(&self, z: &mut [f64]) {
        z.iter_mut().zip(&self.slack).for_each(|(z, unit)| *z *= self.objective / unit);
    }
}
