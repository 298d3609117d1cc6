//! Learning a Q-function from transitions: convex Q-learning, DQN, and the temporal-difference family.
//!
//! All work in costs, on the Bellman error of a sample, 𝓔 = −Q(x, u) + c + γJ(x′), with J(x′) = 0 after a termination.
//!
//! ```
//! use std::sync::Arc;
//!
//! use bellcone::basis::{Grid, Hats};
//! use bellcone::learn::{Actions, Architecture, Convex, QLearning};
//! use bellcone::rand::RngExt;
//! use bellcone::sim::{AnyOf, Held, MountainCar, rollouts, scattered};
//!
//! let mut held = Held { inner: MountainCar, steps: 10, discount: 1.0 };
//! let log = scattered(&mut held, &mut AnyOf(vec![0.0, 1.0, 2.0]), 30_000, 1, |_, rng, state| {
//!     state.copy_from_slice(&[rng.random_range(-1.2..0.5), rng.random_range(-0.07..0.07)])
//! });
//! let hats = Hats::new(Grid::new(vec![-1.2, -0.07], vec![0.5, 0.07], vec![30, 30])?)?;
//! let architecture = Architecture::per_action(Arc::new(hats), Actions::of(&log)?);
//!
//! let learned = QLearning::new(&log, architecture, 1.0)?.convex(&Convex::default(), &Default::default())?;
//! assert!(rollouts(&mut MountainCar, &mut learned.q.unwrap(), 10, 200, 0).len() < 10 * 110);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod architecture;
mod convex;
mod coverage;
mod dqn;
mod error;
mod least_squares;
mod problem;
mod q_function;
mod quadratic;
mod stepwise;
mod temporal;
mod trace;

pub(crate) use architecture::ACTION_LIMIT;
pub use architecture::{Actions, Architecture};
pub use convex::{Convex, ConvexProgram, Rows};
pub use coverage::Coverage;
pub use error::LearnError;
pub use problem::{Learned, QLearning};
pub use q_function::QFunction;
pub use quadratic::{Quadratic, QuadraticProgram, QuadraticSolution};
pub use stepwise::Plan;
pub use temporal::{GainKind, Target, Temporal};
