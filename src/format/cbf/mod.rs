//! The Conic Benchmark Format, which holds every program that bellcone solves.

mod read;
mod write;

pub use read::read;
pub(super) use write::write;
