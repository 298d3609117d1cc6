//! States and actions that are named by their numbers.

pub(super) fn spelt(point: &[f64]) -> String {
    point.iter().map(|entry| (entry + 0.0).to_string()).collect::<Vec<_>>().join(", ")
}

pub(super) fn numbers_in(name: &str) -> Option<Vec<f64>> {
    name.split(',').map(|word| word.trim().parse().ok()).collect()
}
