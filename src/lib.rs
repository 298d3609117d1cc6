//! Convex programs for optimal control and reinforcement learning, with every answer checked.
//!
//! | To | Start at |
//! |---|---|
//! | State an LP, QP or SDP as a paper does | [`Model`] |
//! | Solve a Markov decision process | [`mdp`] |
//! | Design a regulator, from a model or from data | [`lqr`], [`sim`] |
//! | Control a plant within its limits | [`mpc`] |
//! | Learn a policy from transitions | [`learn`], [`basis`] |
//! | Search for a policy, or compare methods | [`search`], [`experiment`] |
//! | Solve a file, as the command line does | [`problem::Problem`] |
//! | Pin an answer in a test | [`snapshot`] |
//! | Hand over conic data, or add a solver | [`program`], [`solver`] |
//!
//! `optimal`, `infeasible` and `unbounded` are said only after a [check](program::Check) on your own
//! data. Anything else is [`Status::Unverified`].

pub mod approx;
pub mod basis;
#[cfg(feature = "cli")]
pub mod cli;
pub mod experiment;
pub mod format;
pub mod learn;
pub mod linalg;
pub mod lqr;
pub mod mdp;
pub mod model;
pub mod mpc;
#[cfg(feature = "cli")]
pub mod plot;
pub mod problem;
pub mod program;
pub mod progress;
pub mod search;
pub mod sim;
pub mod snapshot;
pub mod solver;
pub mod workers;

pub use model::{Expr, Model};
pub use program::Status;
pub use solver::Settings;
pub use {faer, rand, sprs};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

#[cfg(all(doctest, feature = "insta"))]
#[doc = include_str!("../docs/snapshots.md")]
struct Snapshots;
