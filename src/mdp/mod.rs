//! Finite Markov decision processes: each [`Criterion`]'s LP as a model, and a structured solver that reaches its optimum.
//! With a discount γ, the LP is Manne's:
//!
//! ```text
//! maximise  μ'J   subject to   J(s) ≤ c(s, a) + γ Σ P(s′ | s, a) J(s′)   for every pair (s, a)
//! ```
//!
//! A machine is fine or worn. Running it worn costs 3 a period, and a repair costs 5:
//!
//! ```
//! use bellcone::mdp::{Criterion, DynamicProgram, MdpBuilder, Transition};
//! use bellcone::program::Sense;
//!
//! let mut builder = MdpBuilder::new(Sense::Minimize);
//! builder.add(Transition::new("fine", "run", "fine", 0.5, 0.0))?;
//! builder.add(Transition::new("fine", "run", "worn", 0.5, 0.0))?;
//! builder.add(Transition::new("worn", "run", "worn", 1.0, 3.0))?;
//! builder.add(Transition::new("worn", "repair", "fine", 1.0, 5.0))?;
//! let mdp = builder.build()?;
//!
//! let problem = DynamicProgram::new(&mdp, Criterion::Discounted(0.8))?;
//! let solution = problem.solve(&Default::default())?;
//! assert_eq!(mdp.action(1, solution.policy[1].unwrap()), "repair");
//! assert!((solution.value[0] - 50.0 / 7.0).abs() < 1e-9);
//!
//! // The other road: the same optimum from the LP itself.
//! let by_lp = problem.manne_lp()?.model.solve()?;
//! assert!((by_lp.objective() - solution.objective).abs() < 1e-5);
//! # Ok::<(), bellcone::mdp::MdpError>(())
//! ```

mod acyclic;
mod approximate;
mod assembly;
mod average;
mod bellman;
mod bounds;
mod builder;
mod criterion;
mod discounted;
mod draft;
mod dynamics;
mod environment;
mod error;
mod evaluation;
mod graph;
mod horizon;
mod inverse;
mod labels;
mod limits;
mod occupancy;
mod policy;
mod policy_iteration;
mod process;
mod programs;
mod proximal;
mod roads;
mod shaped;
mod solution;
mod span;
mod start;
mod total;

pub use approximate::{Approximate, ApproximateLp, Approximation};
pub use builder::{MdpBuilder, Transition};
pub use criterion::{Criterion, DynamicProgram};
pub use discounted::Discounted;
pub(crate) use draft::{Draft, payoff, probability};
pub use error::{MdpError, PairFault};
pub use horizon::{Horizon, Stages};
pub use inverse::Inverse;
pub use labels::Labels;
pub(crate) use labels::identity;
pub use limits::{LimitedLp, LimitedSolution};
pub use occupancy::Occupancy;
pub use process::{FurtherCosts, Mdp, PairArrays};
pub(crate) use process::{STATE_LIMIT, TRANSITION_LIMIT};
pub use programs::{ManneLp, OccupancyLp, QProgram};
pub use solution::Solution;
pub use total::Endless;
