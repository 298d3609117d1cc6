//! The `[q_learning]` table.

mod diagnosis;
mod discrete;
mod drawing;
mod evaluation;
mod figures;
mod method;
mod quadratic;
mod representation;
mod saved;
mod table;
mod world;

pub use saved::load_policy;
pub(super) use saved::policy_in;
pub(super) use table::LearningTable;
pub(crate) use world::{EnvironmentKey, Task, World};

use super::{Field, Report};

const KIND: &str = "q_learning";

fn add_numbers<const N: usize>(report: &mut Report, figures: [(&'static str, f64); N]) {
    report.fields.extend(figures.map(|(key, figure)| (key, Field::Number(figure))));
}
