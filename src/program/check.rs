//! The check of an optimum, on the user's own data and independent of any solver.
//!
//! With s = b − Ax, z in the dual cone and r = Px + q + A'z, it measures three things:
//! how far s is from its cone, how far r is from zero, and what those and s'z can do to the objective.
//! Each residual is taken relative to the terms that it was summed from, so rescaling changes nothing.

use std::cell::OnceCell;

use super::floors::Floors;
use super::{Certificate, Cone, Program, Units};
use crate::linalg::{abs_dot, dot, largest, relative};

/// Terms count as at least this share of their unit: an idle variable's are mere noise.
const FLOOR: f64 = 0.1;
/// Terms count as at most this multiple of the data, or a runaway point would excuse any residual…
const CEILING: f64 = 1e3;
/// …but always as this share of themselves, or of their cone's, since rounding must be excused.
const ROUNDING: f64 = 1e-6;

/// The judge of claims about one program, which must be [valid](Program::validate).
///
/// ```
/// use bellcone::linalg::from_entries;
/// use bellcone::program::{Block, Check, Cone, Program};
///
/// // Minimise x subject to x ≥ 2.
/// let a = from_entries((1, 1), [(0, 0, -1.0)].into_iter());
/// let program = Program::linear(vec![1.0], vec![Block::new("floor", Cone::Nonnegative, a, vec![-2.0])]);
/// let check = Check::new(&program, 1e-6);
/// assert!(check.point(&mut [2.0], &mut [1.0]).error() <= 1e-6);
/// assert!(check.point(&mut [2.1], &mut [1.0]).error() > 1e-2);
/// ```
#[derive(Debug)]
pub struct Check<'a> {
    pub(super) program: &'a Program,
    tolerance: f64,
    units: OnceCell<Units>,
}

/// A vector of sums, with the total magnitude of the terms of each.
pub(super) struct Sums {
    pub value: Vec<f64>,
    pub terms: Vec<f64>,
}

impl Sums {
    pub fn starting_at(start: impl Iterator<Item = f64>) -> Self {
        let value: Vec<f64> = start.collect();
        Self { terms: value.iter().map(|value| value.abs()).collect(), value }
    }

    pub fn zeros(length: usize) -> Self {
        Self::starting_at(std::iter::repeat_n(0.0, length))
    }

    pub fn add(&mut self, index: usize, term: f64) {
        self.value[index] += term;
        self.terms[index] += term.abs();
    }

    /// The largest sum, each relative to its own terms.
    pub fn worst(&self) -> f64 {
        largest(self.value.iter().zip(&self.terms).map(|(&value, &terms)| relative(value, terms)))
    }
}

/// The size that a residual is measured against.
fn yardstick(terms: f64, datum: f64, unit: f64) -> f64 {
    let ceiling = (CEILING * (datum.abs() + unit)).max(ROUNDING * terms);
    terms.min(ceiling).max(FLOOR * unit)
}

impl<'a> Check<'a> {
    /// A check that passes errors up to `tolerance`.
    pub fn new(program: &'a Program, tolerance: f64) -> Self {
        Self { program, tolerance, units: OnceCell::new() }
    }

    pub(crate) fn units(&self) -> &Units {
        self.units.get_or_init(|| Units::of(self.program))
    }

    /// Measures the optimality conditions at (x, z), after moving z into the dual cone.
    /// An x that is only noise around the origin is set to zero.
    pub fn point(&self, x: &mut [f64], z: &mut [f64]) -> Certificate {
        self.enter_dual_cone(z);
        if !x.iter().chain(&*z).all(|value| value.is_finite()) {
            let unknown = f64::INFINITY;
            return Certificate::Point { primal: unknown, dual: unknown, gap: unknown };
        }
        let certificate = self.conditions(x, z);
        if certificate.error() > self.tolerance && self.units().reach(x) < 1.0 / CEILING {
            let at_origin = self.conditions(&vec![0.0; x.len()], z);
            if at_origin.error() <= self.tolerance {
                x.fill(0.0);
                return at_origin;
            }
        }
        certificate
    }

    pub(super) fn enter_dual_cone(&self, z: &mut [f64]) {
        let absent = z.iter_mut().zip(self.program.b()).filter(|(_, b)| b.is_infinite());
        absent.for_each(|(z, _)| *z = 0.0);
        self.program.cones().for_each(|(cone, rows)| cone.enter_dual(&mut z[rows]));
    }

    fn conditions(&self, x: &[f64], z: &[f64]) -> Certificate {
        let program = self.program;
        let mut s = Sums::starting_at(program.b());
        let mut r = Sums::starting_at(program.q.iter().copied());
        program.p_entries().for_each(|(i, j, p)| r.add(i, p * x[j]));
        program.a_entries().for_each(|(i, j, a)| {
            s.add(i, -a * x[j]);
            r.add(j, a * z[i]);
        });
        // Units only ever loosen the test, so a point that passes without them saves their cost.
        let strict = self.measure(x, z, &s, &r, None);
        match strict.error() <= self.tolerance {
            true => strict,
            false => self.measure(
                x,
                z,
                &s,
                &r,
                Some(&Floors::at(program, self.units(), x, largest(r.terms.iter().copied()))),
            ),
        }
    }

    fn measure(&self, x: &[f64], z: &[f64], s: &Sums, r: &Sums, floors: Option<&Floors>) -> Certificate {
        let program = self.program;
        let dual = largest((0..x.len()).map(|j| {
            let unit = floors.map_or(0.0, |floors| floors.columns[j]);
            relative(r.value[j], yardstick(r.terms[j], program.q[j], unit))
        }));

        let row_unit = |i: usize| floors.map_or(0.0, |floors| floors.rows[i]);
        let sizes = program.b().enumerate().map(|(i, b)| yardstick(s.terms[i], b, row_unit(i)));
        let mut inward: Vec<f64> = sizes.collect();
        let (mut primal, mut error) = (0.0, abs_dot(x, &r.value));
        for (cone, rows) in program.cones().filter(|(_, rows)| s.value[rows.start] != f64::INFINITY) {
            let (s, z, inward) = (&s.value[rows.clone()], &z[rows.clone()], &mut inward[rows]);
            let rounding = ROUNDING * largest(inward.iter().copied());
            inward.iter_mut().for_each(|size| *size = size.max(rounding));
            cone.point_inward(inward);
            let shortfall = cone.shortfall(s, inward);
            primal = largest([primal, shortfall]);
            error += match cone {
                Cone::Zero | Cone::Nonnegative => abs_dot(s, z),
                _ => dot(s, z).abs() + shortfall * abs_dot(inward, z),
            };
        }
        let gap = largest([relative(error, self.objective_size(x, z, floors))]);
        Certificate::Point { primal, dual, gap }
    }

    /// The objective's magnitude, or for one near zero, the least that can be told apart from zero.
    fn objective_size(&self, x: &[f64], z: &[f64], floors: Option<&Floors>) -> f64 {
        let program = self.program;
        let varying = program.varying_cost(x);
        let priced = program.b().zip(z).filter(|(b, _)| b.is_finite());
        let cancelled = abs_dot(&program.q, x).min(priced.map(|(b, z)| (b * z).abs()).sum());
        let own = varying.abs().min((varying + program.constant).abs());
        let unit = floors.map_or(0.0, |floors| floors.objective);
        own.max(ROUNDING * cancelled).max(FLOOR * unit)
    }
}
