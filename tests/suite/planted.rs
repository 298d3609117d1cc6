//! Random programs that are built around a known answer.

use bellcone::faer::Mat;
use bellcone::linalg::{from_entries, svec};
use bellcone::program::{Block, Cone, Program, Status};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Class {
    Lp,
    Qp,
    Socp,
    Sdp,
}

pub struct Planted {
    pub program: Program,
    pub status: Status,
    pub objective: f64,
}

impl Planted {
    /// Whether this verdict contradicts the planted one.
    pub fn contradicts(&self, status: &Status, objective: f64) -> bool {
        let is_off = (objective - self.objective).abs() > 1e-6 * self.objective.abs().max(1.0);
        *status != self.status || status.is_optimal() && is_off
    }
}

fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(a, b)| a * b).sum()
}

fn vector(rng: &mut Pcg64, length: usize, density: f64) -> Vec<f64> {
    (0..length).map(|_| if rng.random_bool(density) { rng.random_range(-2.0..2.0) } else { 0.0 }).collect()
}

/// s in the cone and z in its dual, with s'z = 0.
fn complementary(rng: &mut Pcg64, cone: Cone) -> (Vec<f64>, Vec<f64>) {
    let (size, weight) = (cone.size(), rng.random_range(0.2..2.0));
    match cone {
        Cone::Zero => (vec![0.0], vector(rng, 1, 1.0)),
        Cone::Nonnegative => match rng.random_range(0..10) {
            0 => (vec![0.0], vec![0.0]),
            1..=5 => (vec![0.0], vec![weight]),
            _ => (vec![weight], vec![0.0]),
        },
        Cone::SecondOrder(_) => {
            let mut s = vector(rng, size, 1.0);
            s[0] = dot(&s[1..], &s[1..]).sqrt();
            let z = (0..size).map(|k| weight * if k == 0 { s[0] } else { -s[k] }).collect();
            (s, z)
        }
        Cone::Semidefinite(side) => {
            let basis = Mat::from_fn(side, side, |_, _| rng.random_range(-1.0..1.0)).qr().compute_Q();
            let rank = rng.random_range(1..side);
            let sizes: Vec<f64> = (0..side).map(|_| rng.random_range(0.2..2.0)).collect();
            let part = |ranks: std::ops::Range<usize>| {
                let entry =
                    |i, j| ranks.clone().map(|k| basis[(i, k)] * sizes[k] * basis[(j, k)]).sum::<f64>();
                svec::positions(side).map(|(i, j)| svec::weight(i, j) * entry(i, j)).collect()
            };
            (part(0..rank), part(rank..side))
        }
        _ => unreachable!("no class has this cone"),
    }
}

/// A program of the class with its rows and variables scaled by up to 10^±`decades`.
/// Three in five have an optimum, one is infeasible and one unbounded.
pub fn planted(class: Class, decades: f64, seed: u64) -> Planted {
    let rng = &mut Pcg64::seed_from_u64(seed);
    let n = rng.random_range(2..14);
    let mut cones = vec![Cone::Zero; rng.random_range(0..=n / 3)];
    cones.extend(vec![Cone::Nonnegative; rng.random_range(2..3 * n)]);
    for _ in 0..rng.random_range(1..3) {
        match class {
            Class::Socp => cones.push(Cone::SecondOrder(rng.random_range(2..6))),
            Class::Sdp => cones.push(Cone::Semidefinite(rng.random_range(2..7))),
            _ => {}
        }
    }
    let mut pairs = || -> (Vec<f64>, Vec<f64>) {
        let (s, z): (Vec<_>, Vec<_>) = cones.iter().map(|&cone| complementary(rng, cone)).unzip();
        (s.concat(), z.concat())
    };
    let ((s, z), (other_s, other_z)) = (pairs(), pairs());
    let is_free: Vec<bool> = cones.iter().flat_map(|&cone| vec![cone == Cone::Zero; cone.size()]).collect();
    // With its complement added, a point of a self-dual cone lies inside it.
    let inside = |fill: f64| -> Vec<f64> {
        (0..s.len())
            .map(|i| if is_free[i] { fill * z[i] } else { s[i] + z[i] + other_s[i] + other_z[i] })
            .collect()
    };
    let (m, density) = (s.len(), rng.random_range(0.3..1.0));
    let mut rows: Vec<Vec<f64>> = (0..m).map(|_| vector(rng, n, density)).collect();
    let rank = if class == Class::Qp { rng.random_range(1..=n) } else { 0 };
    let mut factor: Vec<Vec<f64>> = (0..rank).map(|_| vector(rng, n, density)).collect();
    let x = vector(rng, n, 0.8);
    let adjoint = |rows: &[Vec<f64>], y: &[f64]| -> Vec<f64> {
        (0..n).map(|j| rows.iter().zip(y).map(|(row, y)| row[j] * y).sum()).collect()
    };

    let status =
        [Status::Infeasible, Status::Unbounded].get(seed as usize % 5).cloned().unwrap_or(Status::Optimal);
    let mut slack = s.clone();
    let mut q = vector(rng, n, 1.0);
    match status {
        Status::Infeasible => {
            // Make A'y = 0, and b'y = −y'y.
            let y = inside(1.0);
            let excess = adjoint(&rows, &y);
            let length = dot(&y, &y);
            for (row, y) in rows.iter_mut().zip(&y) {
                row.iter_mut().zip(&excess).for_each(|(a, excess)| *a -= y * excess / length);
            }
            let shift = 1.0 + dot(&s, &y) / length;
            slack.iter_mut().zip(&y).for_each(|(s, y)| *s -= shift * y);
        }
        Status::Unbounded => {
            // Make −Ad lie in the cone and Pd = 0, for d = −q.
            slack = inside(0.0);
            let length = dot(&q, &q);
            let targets = slack.iter().copied().chain(std::iter::repeat(0.0));
            for (row, target) in rows.iter_mut().chain(&mut factor).zip(targets) {
                let shift = (target - dot(row, &q)) / length;
                row.iter_mut().zip(&q).for_each(|(a, q)| *a += shift * q);
            }
        }
        _ => {
            let image: Vec<f64> = factor.iter().map(|row| dot(row, &x)).collect();
            q = adjoint(&rows, &z).iter().zip(adjoint(&factor, &image)).map(|(az, px)| -az - px).collect();
        }
    }
    let objective = dot(&q, &x) + 0.5 * factor.iter().map(|row| dot(row, &x).powi(2)).sum::<f64>();

    let mut scale = || 10f64.powf(decades * rng.random_range(-1.0..1.0));
    let d: Vec<f64> = (0..n).map(|_| scale()).collect();
    let mut first = 0;
    let mut block = |cone: &Cone| {
        let (e, range) = (scale(), first..first + cone.size());
        first = range.end;
        let entries = range
            .clone()
            .flat_map(|i| (0..n).map(move |j| (i, j)))
            .map(|(i, j)| (i - range.start, j, e * rows[i][j] * d[j]));
        let a = from_entries((cone.size(), n), entries.filter(|entry| entry.2 != 0.0));
        Block::new(
            format!("from row {}", range.start),
            *cone,
            a,
            range.map(|i| e * (dot(&rows[i], &x) + slack[i])).collect(),
        )
    };
    let blocks = cones.iter().map(&mut block).collect();
    let p = svec::positions(n)
        .map(|(i, j)| (i, j, d[i] * d[j] * factor.iter().map(|row| row[i] * row[j]).sum::<f64>()));
    let p = from_entries((n, n), p.filter(|entry| entry.2 != 0.0));
    let program = Program { p, ..Program::linear(q.iter().zip(&d).map(|(q, d)| q * d).collect(), blocks) };
    Planted { program, status, objective }
}
