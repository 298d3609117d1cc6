//! Model predictive control: at each step, solve this QP from the measured state, and apply its first input.
//!
//! ```text
//! minimise    Σ_{t<N} (‖x_t − r_t‖²_Q + ‖u_t − ū_t‖²_R + ‖u_t − u_{t−1}‖²_W)  +  ‖x_N − r_N‖²_P
//! subject to  x_{t+1} = A x_t + B u_t + w_t,   and the limits on x_1 … x_N, on u_t and on u_t − u_{t−1}
//! ```
//!
//! ```
//! use bellcone::faer::mat;
//! use bellcone::lqr::Weights;
//! use bellcone::mpc::{Mpc, Signal};
//! use bellcone::sim::Plant;
//!
//! let plant = Plant::new(mat![[1.0]], mat![[1.0]])?;
//! let mut mpc = Mpc::new(plant, Weights::new(mat![[1.0]], mat![[1.0]])?, 10)?;
//! mpc.set(Signal::InputMin, &[-0.5])?;
//!
//! let mut controller = mpc.controller(&Default::default())?;
//! let step = controller.step(&[2.0])?;
//! assert!(step.status.is_optimal());
//! assert_eq!(step.input, [-0.5]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod closed_loop;
mod error;
mod fitted;
mod holding;
mod learning;
mod nonlinear;
mod planner;
mod problem;
mod program;
mod signals;
mod structured;

pub use closed_loop::Run;
pub use error::MpcError;
pub use fitted::FittedModel;
pub use learning::{LearningMpc, LearningRun};
pub use nonlinear::NonlinearMpc;
pub use planner::{Plan, Planner};
pub use problem::{Mpc, Rows, SafeSet};
pub use program::MpcProgram;
pub use signals::Signal;
pub use structured::{Conflict, Controller, Step};

/// The most states, and the most inputs.
pub(crate) const SIZE_LIMIT: usize = 1_000;
/// The most stages of a horizon.
pub(crate) const HORIZON_LIMIT: usize = 10_000;
/// The most steps of a closed loop.
pub(crate) const STEP_LIMIT: usize = 10_000_000;
