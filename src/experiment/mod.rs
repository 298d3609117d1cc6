//! Experiments: methods of any family on one plant or environment, over sample budgets and seeds.
//!
//! A trial is one method under one seed, at every budget. It depends on nothing else, so trials can run in any order,
//! on any number of threads or machines, and a [`Sweep`] can be killed and resumed.
//!
//! ```
//! use bellcone::experiment::{Experiment, Trial};
//! use bellcone::problem::Input;
//!
//! let experiment = Experiment::load(&Input::file("problems/experiments/double-integrator.toml"))?;
//! let record = experiment.run(&Trial { method: "nominal".to_owned(), seed: 3 }, &Default::default())?;
//! assert!(record.rows[0].cost < 0.01);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod file;
mod methods;
mod record;
mod summary;
mod sweep;
mod trial;

pub use file::{Experiment, schema};
pub use record::{Record, Row, Trial};
pub use summary::{Cell, Summary};
pub use sweep::{Shard, Sweep};
