//! A program as outside solvers take it: one canonical compressed-column matrix and finite bounds.

use std::f64::consts::FRAC_1_SQRT_2;
use std::iter;

use sprs::CsMat;

use crate::linalg::{entries, from_entries};
use crate::program::{Cone, Program};

/// The data of a program, less its rows with infinite bounds, and with rotated cones turned upright.
pub(super) struct Stacked {
    pub p: CsMat<f64>,
    pub q: Vec<f64>,
    pub a: CsMat<f64>,
    pub b: Vec<f64>,
    /// Each block's cone, and how many of its rows are left.
    pub cones: Vec<(Cone, usize)>,
    rows: Vec<Destination>,
    variables: usize,
}

/// Where a row of the program goes.
#[derive(Clone, Copy, PartialEq)]
enum Destination {
    Dropped,
    Row(usize),
    /// The heads (s₀, s₁) of a rotated cone become (s₀ + s₁, s₀ − s₁)/√2, in rows `first` and `first + 1`.
    Head {
        first: usize,
        sign: f64,
    },
}

impl Destination {
    /// The rows that take a share. The map is orthogonal, so duals come back along the same shares.
    fn shares(self) -> impl Iterator<Item = (usize, f64)> + Clone {
        let (shares, count) = match self {
            Self::Dropped => ([(0, 0.0); 2], 0),
            Self::Row(row) => ([(row, 1.0); 2], 1),
            Self::Head { first, sign } => ([(first, FRAC_1_SQRT_2), (first + 1, sign * FRAC_1_SQRT_2)], 2),
        };
        shares.into_iter().take(count)
    }
}

impl Stacked {
    pub fn new(program: &Program) -> Self {
        let (mut rows, mut cones, mut height) = (Vec::with_capacity(program.rows()), Vec::new(), 0);
        for block in &program.blocks {
            let start = height;
            for (row, b) in block.b.iter().enumerate() {
                rows.push(match block.cone {
                    _ if b.is_infinite() => Destination::Dropped,
                    Cone::RotatedSecondOrder(size) if row % size == 0 => {
                        Destination::Head { first: height, sign: 1.0 }
                    }
                    Cone::RotatedSecondOrder(size) if row % size == 1 => {
                        Destination::Head { first: height - 1, sign: -1.0 }
                    }
                    _ => Destination::Row(height),
                });
                height += usize::from(b.is_finite());
            }
            if height > start {
                cones.push((block.cone, height - start));
            }
        }
        let mut b = vec![0.0; height];
        for (destination, value) in rows.iter().zip(program.b()) {
            destination.shares().for_each(|(row, share)| b[row] += share * value);
        }
        // Solvers fail on a program without variables, so it gets an idle one.
        let (variables, width) = (program.variables(), program.variables().max(1));
        let transposed = program
            .a_entries()
            .flat_map(|(i, j, a)| rows[i].shares().map(move |(row, share)| (j, row, share * a)));
        let a = from_entries((width, height), transposed).transpose_into();
        let p = from_entries((width, width), entries(&program.p).map(|(i, j, p)| (j, i, p))).transpose_into();
        let q = program.q.iter().copied().chain(iter::repeat(0.0)).take(width).collect();
        Self { p, q, a, b, cones, rows, variables }
    }

    /// Whether a solver that was set up for `self` can take `other` as an update.
    pub fn has_pattern_of(&self, other: &Self) -> bool {
        let same = |left: &CsMat<f64>, right: &CsMat<f64>| {
            left.indptr() == right.indptr() && left.indices() == right.indices()
        };
        self.cones == other.cones && same(&self.p, &other.p) && same(&self.a, &other.a)
    }

    /// The size of each row here, from that of each row of the program.
    pub fn sizes(&self, sizes: &[f64]) -> Vec<f64> {
        let mut stacked = vec![0.0_f64; self.b.len()];
        for (destination, &size) in self.rows.iter().zip(sizes) {
            destination.shares().for_each(|(row, _)| stacked[row] = stacked[row].max(size));
        }
        stacked
    }

    /// The program's x, from a solver's.
    pub fn primal(&self, x: &[f64]) -> Vec<f64> {
        x[..self.variables].to_vec()
    }

    /// The program's z, from a solver's.
    pub fn dual(&self, z: &[f64]) -> Vec<f64> {
        let gather =
            |destination: &Destination| destination.shares().map(|(row, share)| share * z[row]).sum();
        self.rows.iter().map(gather).collect()
    }
}
