//! Monomials up to a total degree.

use super::{Basis, BasisError, require_box};

/// The most monomials. They are dense, and far fewer are already nearly dependent.
const MONOMIAL_LIMIT: usize = 100_000;

/// The monomials of z, which is the point with a box mapped onto [−1, 1]: 1, z₀, z₁, …, z₀², z₀z₁, z₁², and so on.
#[derive(Clone, Debug)]
pub struct Polynomial {
    low: Vec<f64>,
    high: Vec<f64>,
    /// Each monomial after the first, as an earlier one times a coordinate.
    recipes: Vec<(usize, usize)>,
}

impl Polynomial {
    /// The basis of this degree on the box with these corners.
    pub fn new(low: Vec<f64>, high: Vec<f64>, degree: usize) -> Result<Self, BasisError> {
        require_box(&low, &high)?;
        let (mut recipes, mut highest) = (Vec::<(usize, usize)>::new(), 0..1);
        for _ in 0..degree.min(MONOMIAL_LIMIT) {
            for monomial in highest.clone() {
                let last_axis = if monomial == 0 { 0 } else { recipes[monomial - 1].1 };
                recipes.extend((last_axis..low.len()).map(|axis| (monomial, axis)));
                if recipes.len() >= MONOMIAL_LIMIT {
                    return Err(BasisError::TooLarge("monomials", MONOMIAL_LIMIT));
                }
            }
            highest = highest.end..recipes.len() + 1;
        }
        Ok(Self { low, high, recipes })
    }

    /// The corners of its box.
    pub(crate) fn corners(&self) -> [&[f64]; 2] {
        [&self.low, &self.high]
    }
}

impl Basis for Polynomial {
    fn dimension(&self) -> usize {
        self.low.len()
    }

    fn size(&self) -> usize {
        self.recipes.len() + 1
    }

    fn evaluate(&self, point: &[f64], emit: &mut dyn FnMut(usize, f64)) {
        let z = |axis: usize| {
            (2.0 * point[axis] - self.low[axis] - self.high[axis]) / (self.high[axis] - self.low[axis])
        };
        let mut monomials = vec![1.0];
        self.recipes.iter().for_each(|&(earlier, axis)| monomials.push(monomials[earlier] * z(axis)));
        monomials.into_iter().enumerate().for_each(|(k, value)| emit(k, value));
    }
}
