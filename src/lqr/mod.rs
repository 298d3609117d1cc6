//! The linear quadratic regulator, from a model or from data, with or without a certificate of robustness.
//!
//! ```text
//! minimise  Σ x'Qx + u'Ru + 2x'Nu   subject to   x⁺ = Ax + Bu,   with gains that act as u = −Kx
//! ```
//!
//! Coarse-ID control fits a plant, bounds the error of the fit, and designs for every plant within that bound:
//!
//! ```
//! use bellcone::faer::mat;
//! use bellcone::lqr::{Bootstrap, Bound, Fit, Lqr, RobustLqr, Structure, Weights};
//! use bellcone::sim::{Exploring, Idle, LinearSystem, Plant, rollouts};
//!
//! let plant = Plant::new(mat![[1.0, 1.0], [0.0, 1.0]], mat![[0.0], [1.0]])?;
//! let weights = Weights::new(mat![[1.0, 0.0], [0.0, 0.0]], mat![[1.0]])?;
//! let log = rollouts(&mut LinearSystem::new(plant.clone(), 0.1), &mut Exploring::new(Idle, 1.0), 20, 6, 1);
//!
//! let settings = Default::default();
//! let fit = Fit::new(&log)?;
//! let radii = fit.radii(Bootstrap::default(), &settings)?;
//! let robust = RobustLqr::new(fit.plant().clone(), weights.clone(), radii)?;
//! let synthesis = robust.solve(Structure::Static(Bound::Tight), &settings)?;
//!
//! let truth = Lqr::new(plant, weights)?;
//! let cost = truth.cost(&synthesis.design.unwrap().controller)?;
//! assert!(truth.solve(&settings)?.objective <= cost && cost <= synthesis.objective);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod adaptive;
mod controller;
mod error;
mod horizon;
mod identification;
mod obstruction;
mod program;
mod regulator;
mod riccati;
mod robust;
mod weights;

pub use adaptive::{Adaptive, AdaptiveRun, Epoch};
pub use controller::{Controller, Running};
pub use error::LqrError;
pub use identification::{Bootstrap, Fit, Flaw};
pub use program::LqrProgram;
pub use regulator::{Lqr, Solution};
pub(crate) use robust::STATIC_FALLBACK_LIMIT;
pub use robust::{Bound, Design, Radii, ResponseProgram, RobustLqr, StaticProgram, Structure, Synthesis};
pub use weights::Weights;

pub(crate) use weights::semidefinite;

/// The most states, and the most inputs.
pub(crate) const SIZE_LIMIT: usize = 5_000;
