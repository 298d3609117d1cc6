//! The tables that a problem file may have.

use schemars::JsonSchema;
use serde::Deserialize;

use super::document::Document;
use super::{Kind, Reading, SearchTable, control, learning, mdp, mpc, program};
use crate::format::InputError;

/// A bellcone problem file. It has one table, which names the kind of problem.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ProblemFile {
    /// For editors: where this schema is.
    #[serde(rename = "$schema")]
    _schema: Option<String>,
    mdp: Option<mdp::MdpTable>,
    program: Option<program::ProgramTable>,
    lqr: Option<control::LqrTable>,
    robust_lqr: Option<control::RobustTable>,
    adaptive_lqr: Option<control::AdaptiveTable>,
    q_learning: Option<learning::LearningTable>,
    policy_search: Option<SearchTable>,
    mpc: Option<mpc::MpcTable>,
    learning_mpc: Option<mpc::MpcTable>,
    nonlinear_mpc: Option<mpc::NonlinearTable>,
}

pub(super) const TABLES: [&str; 10] = [
    "mdp",
    "program",
    "lqr",
    "robust_lqr",
    "adaptive_lqr",
    "q_learning",
    "policy_search",
    "mpc",
    "learning_mpc",
    "nonlinear_mpc",
];

type Loaded = Result<Box<dyn Kind>, InputError>;
type Loader<'a> = Box<dyn FnOnce(&Document, &mut Reading) -> Loaded + 'a>;

fn loader<'a, T: 'a, K: Kind + 'static>(
    table: Option<T>,
    load: fn(T, &Document, &mut Reading) -> Result<K, InputError>,
) -> Option<Loader<'a>> {
    let table = table?;
    Some(Box::new(move |document, reading| Ok(Box::new(load(table, document, reading)?))))
}

impl ProblemFile {
    fn load(self, document: &Document, reading: &mut Reading) -> Loaded {
        let loaders = [
            loader(self.mdp, mdp::MdpTable::load),
            loader(self.program, program::ProgramTable::load),
            loader(self.lqr, control::LqrTable::load),
            loader(self.robust_lqr, control::RobustTable::load),
            loader(self.adaptive_lqr, control::AdaptiveTable::load),
            self.q_learning.map(|table| {
                Box::new(|document: &Document, reading: &mut Reading| table.load(document, reading)) as _
            }),
            loader(self.policy_search, SearchTable::load),
            loader(self.mpc, mpc::MpcTable::load),
            loader(self.learning_mpc, mpc::MpcTable::load_learning),
            loader(self.nonlinear_mpc, mpc::NonlinearTable::load),
        ];
        let mut given = loaders.into_iter().flatten();
        match (given.next(), given.next()) {
            (Some(load), None) => load(document, reading),
            _ => Err(document.whole_error(format!(
                "a problem file needs exactly one of the tables {}",
                TABLES.join(", ")
            ))),
        }
    }
}

/// The problem that a document states.
pub(super) fn load(document: &Document, reading: &mut Reading) -> Loaded {
    let file = document.parse::<ProblemFile>().map_err(|error| {
        match document.lacks_all(&TABLES) && !document.lacks_all(&["experiment"]) {
            true => document.whole_error("this is an experiment; use `bellcone run`"),
            false => error,
        }
    });
    file?.load(document, reading)
}

/// The JSON Schema of problem files.
pub fn schema() -> serde_json::Value {
    schemars::schema_for!(ProblemFile).to_value()
}
