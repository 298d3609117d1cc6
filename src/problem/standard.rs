//! Reports on programs that come in a standard format.

use std::error::Error;

use indexmap::IndexSet;

use super::{Field, Kind, Report};
use crate::format::Named;
use crate::format::mps::{Mps, Origin};
use crate::linalg::svec;
use crate::program::{Cone, Program, Status};
use crate::solver::{Settings, conflict, solve};

impl Kind for Mps {
    fn name(&self) -> &'static str {
        "program"
    }

    fn has_plot(&self) -> bool {
        false
    }

    fn solve(&self, settings: &Settings) -> Result<Report, Box<dyn Error>> {
        let outcome = solve(&self.program, settings)?;
        let mut report = Report::of(self.name(), &outcome);
        let by_column = |values: &[f64]| {
            Field::Map(self.columns.iter().cloned().zip(values.iter().copied().map(Field::Number)).collect())
        };
        match outcome.status {
            Status::Infeasible => {
                let involved = self.origins.iter().zip(&outcome.ray).filter(|&(_, &z)| z != 0.0);
                let names = involved.map(|(&origin, _)| self.name_of(origin));
                report
                    .fields
                    .push(("conflict", Field::names(names.collect::<IndexSet<_>>().into_iter().collect())));
            }
            Status::Unbounded => {
                report.fields.extend([("variables", by_column(&outcome.x)), ("ray", by_column(&outcome.ray))])
            }
            _ if outcome.objective.is_nan() => {}
            _ => {
                let mut duals = vec![None; self.rows.len()];
                for (origin, z) in self.origins.iter().zip(&outcome.z) {
                    if let Origin::Row { index, sign } = *origin {
                        *duals[index].get_or_insert(0.0) += sign * z;
                    }
                }
                let duals = self
                    .rows
                    .iter()
                    .zip(duals)
                    .filter_map(|(name, dual)| Some((name.clone(), Field::Number(dual?))));
                report
                    .fields
                    .extend([("variables", by_column(&outcome.x)), ("duals", Field::Map(duals.collect()))]);
            }
        }
        Ok(report)
    }

    fn program(&self) -> Result<Named, Box<dyn Error>> {
        let rows = self.origins.iter().map(|&origin| self.name_of(origin)).collect();
        Ok(Named { program: self.program.clone(), columns: self.columns.clone(), rows })
    }
}

/// A program whose variables have no names: they are the one vector `x`.
impl Kind for Program {
    fn name(&self) -> &'static str {
        "program"
    }

    fn has_plot(&self) -> bool {
        false
    }

    fn solve(&self, settings: &Settings) -> Result<Report, Box<dyn Error>> {
        let outcome = solve(self, settings)?;
        let mut report = Report::of(self.name(), &outcome);
        let vector = |x: &[f64]| Field::Map(vec![("x".to_owned(), Field::Numbers(x.to_vec()))]);
        match outcome.status {
            Status::Infeasible => {
                report.fields.push(("conflict", Field::names(conflict(self, &outcome, settings))))
            }
            Status::Unbounded => {
                report.fields.extend([("variables", vector(&outcome.x)), ("ray", vector(&outcome.ray))])
            }
            _ if outcome.objective.is_nan() => {}
            _ => {
                let duals = self.spans().map(|(block, rows)| match block.cone {
                    Cone::Semidefinite(side) => {
                        (block.name.clone(), Field::Matrix(svec::to_matrix(side, &outcome.z[rows])))
                    }
                    _ => (block.name.clone(), Field::Numbers(outcome.z[rows].to_vec())),
                });
                report
                    .fields
                    .extend([("variables", vector(&outcome.x)), ("duals", Field::Map(duals.collect()))]);
            }
        }
        Ok(report)
    }

    fn program(&self) -> Result<Named, Box<dyn Error>> {
        Ok(Named::new(self.clone(), Vec::new()))
    }
}
