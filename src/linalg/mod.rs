//! The linear algebra that faer and sprs lack.

mod definite;
mod dense;
pub(crate) mod doubling;
pub(crate) mod lanes;
pub(crate) mod outer;
pub(crate) mod small;
mod sparse;
mod square;
pub mod svec;
mod vectors;

pub(crate) use vectors::{add_product, add_scaled, fast_dot, form};

pub(crate) use definite::{analyse, is_semidefinite, largest_clique, lower_pattern, square_root};
pub use dense::SharedMatrix;
pub(crate) use dense::{cholesky_in_place, symmetric_eigen};
pub use sparse::from_entries;
pub(crate) use sparse::{
    ASYMMETRY, add_sparse_product, asymmetry, bucket_offsets, entries, from_raw_rows, to_dense,
};
pub(crate) use square::solve_square;

/// Dense work of fewer operations is not worth sharing between threads.
const PARALLEL_WORK: usize = 20_000_000;

/// The threads for a product of this many operations.
pub(crate) fn threads_for(work: usize) -> faer::Par {
    if work >= PARALLEL_WORK && rayon::current_num_threads() > 1 {
        faer::Par::rayon(0)
    } else {
        faer::Par::Seq
    }
}

pub(crate) fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(a, b)| a * b).sum()
}

pub(crate) fn norm(vector: &[f64]) -> f64 {
    dot(vector, vector).sqrt()
}

/// The sum of the products' magnitudes.
pub(crate) fn abs_dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(a, b)| (a * b).abs()).sum()
}

/// The largest magnitude. A NaN counts as infinite, so that it fails every test.
pub(crate) fn largest(values: impl IntoIterator<Item = f64>) -> f64 {
    let magnitude = |value: f64| if value.is_nan() { f64::INFINITY } else { value.abs() };
    values.into_iter().map(magnitude).fold(0.0, f64::max)
}

pub(crate) fn mean_and_deviation(values: impl Iterator<Item = f64> + Clone) -> (f64, f64) {
    let count = values.clone().count() as f64;
    let mean = values.clone().sum::<f64>() / count;
    (mean, (values.map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt())
}

/// `size / scale`, where nothing out of nothing is 0.
pub(crate) fn relative(size: f64, scale: f64) -> f64 {
    if size == 0.0 { 0.0 } else { size / scale }
}
