//! The `[q_learning]` table.

mod diagnosis;
mod discrete;
mod drawing;
mod figures;
mod method;
mod quadratic;
mod representation;
mod saved;
mod table;

pub use saved::load_policy;
pub(super) use saved::policy_in;
pub(super) use table::LearningTable;

const KIND: &str = "q_learning";
const NO_PROGRAM: &str = "this method is no single program; `convex` is";
