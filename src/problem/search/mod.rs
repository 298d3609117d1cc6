//! The `[policy_search]` table.

mod arena;
mod table;

pub(crate) use arena::Arena;
pub(crate) use table::SearchTable;

use std::error::Error;

use super::document::Document;
use super::keys::Keys;
use super::{Field, Figure, Kind, Reading, Report};
use crate::format::InputError;
use crate::format::Named;
use crate::program::Status;
use crate::search::{Budget, Search};
use crate::solver::Settings;

const KIND: &str = "policy_search";
const DEFAULT_ITERATIONS: usize = 100;

pub(super) struct SearchProblem {
    arena: Arena,
    search: Search,
}

impl SearchTable {
    pub(super) fn load(
        self,
        document: &Document,
        reading: &mut Reading,
    ) -> Result<SearchProblem, InputError> {
        let keys = &mut Keys { table: KIND, document, reading };
        let environment =
            self.environment.as_ref().ok_or_else(|| document.error(&[KIND], "give an `environment`"))?;
        let arena = Arena::new(
            environment,
            [&self.q, &self.r, &self.initial_state],
            self.episode_steps,
            self.discount,
            keys,
        )?;
        keys.forbid(
            &[("iterations", self.iterations.is_some() && self.samples.is_some())],
            "give it or `samples`, not both",
        )?;
        let budget = self
            .samples
            .map_or(Budget::Iterations(self.iterations.unwrap_or(DEFAULT_ITERATIONS)), Budget::Samples);
        Ok(SearchProblem { search: self.search(&arena, budget, keys)?, arena })
    }
}

impl Kind for SearchProblem {
    fn name(&self) -> &'static str {
        KIND
    }

    fn solve(&self, settings: &Settings) -> Result<Report, Box<dyn Error>> {
        let found = self.arena.search(&self.search, &settings.monitor)?;
        let mut report = Report {
            solver: self.search.method.name(),
            iterations: found.iterations,
            ..Report::empty(KIND, found.status)
        };
        report.fields.push(("samples", Field::Count(found.samples)));
        if report.status == Status::Diverged {
            report.objective = self.arena.sense().sign() * f64::INFINITY;
            report.warnings.push("an episode blew up; start from a stabilising `gain`, or lower `step_size`, `exploration` or `episode_steps`".to_owned());
        } else {
            report.objective = self.arena.describe(&found.policy, settings, &mut report)?;
        }
        if found.iterations == 0 && report.status.is_success() {
            report
                .warnings
                .push("the samples do not pay for one batch, so this is the first policy".to_owned());
        } else if report.status.is_success() && report.objective.is_infinite() {
            report.warnings.push("the policy's cost is not finite in the long run".to_owned());
        }
        let curve =
            || found.curve.iter().map(|&(samples, cost)| (samples as f64, self.arena.sense().sign() * cost));
        report
            .fields
            .push(("curve", Field::rows(&curve().flat_map(<[f64; 2]>::from).collect::<Vec<_>>(), 2)));
        report.figures.push(Figure::curve("samples", "what an episode pays, exploration included", curve()));
        Ok(report)
    }

    fn program(&self) -> Result<Named, Box<dyn Error>> {
        Err("policy search solves no convex program".into())
    }
}
