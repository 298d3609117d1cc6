//! Sparse SDPA files: minimise c'x subject to Σ xᵢFᵢ − F₀ ⪰ 0, with block-diagonal Fᵢ.

mod read;
mod write;

pub use read::read;
pub(super) use write::write;

/// The format only minimises. This comment makes bellcone report the optimum negated; other tools ignore it.
const NEGATED: &str = "* The objective is negated: the original program maximises.";
