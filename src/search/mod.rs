//! Policy search: improve a linear policy from the costs of whole episodes, with no model and no value function.
//!
//! | [`Method`] | Tries | Steps along |
//! |---|---|---|
//! | `Reinforce` | θ + σε | −mean((c − b)ε) |
//! | `PolicyGradient` | u + σε at each step | Adam of −mean((c − b)∇log p) |
//! | `RandomSearch` | θ ± σε | −mean((c₊ − c₋)ε), over the deviation of the costs |
//! | `AugmentedRandomSearch` | the same, on whitened states | the same, for the best directions only |
//! | `QuasiStochastic` | the same, with sinusoids for ε | the same |
//!
//! ```
//! use bellcone::search::{Actuation, Budget, Method, Search};
//! use bellcone::sim::{CartPole, TimeLimit, rollouts};
//!
//! let mut task = TimeLimit::new(CartPole, 500);
//! let search = Search::new(Method::AugmentedRandomSearch, Budget::Iterations(25));
//! let mut found = search.run(&mut [task.clone()], Actuation::Discrete(2), 500, &Default::default())?;
//! assert_eq!(rollouts(&mut task, &mut found.policy, 1, 500, 7).len(), 500);
//! # Ok::<(), bellcone::search::SearchError>(())
//! ```

mod episodes;
mod fleet;
mod iteration;
mod plan;
mod policy;
mod run;

pub use plan::{Baseline, Budget, Method, Search, SearchError, Whitening};
pub use policy::{Actuation, LinearPolicy};
pub use run::Found;
