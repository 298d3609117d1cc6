//! Reporting on a `[program]` by the names of its file.

use std::error::Error;

use faer::Mat;

use super::scope::{Scope, at};
use super::statements::Rank;
use super::syntax::{Slip, parse_expression};
use super::{Formulation, Group};
use crate::format::Named;
use crate::model::Solution;
use crate::problem::{Field, Kind, Report};
use crate::program::Status;
use crate::solver::Settings;

/// Evaluates an output, and lets later outputs use it unless its name is taken.
pub(super) fn output(scope: &mut Scope, name: &str, text: &str) -> Result<Mat<f64>, Slip> {
    let node = parse_expression(text)?;
    let value = scope.evaluate(&node)?;
    let matrix = at(node.span, value.matrix("an output"))?.as_ref().to_owned();
    scope.values.entry(name.to_owned()).or_insert(value);
    Ok(matrix)
}

impl Group {
    fn duals(&self, solution: &Solution) -> Option<(String, Field)> {
        let dual = |(constraint, rank): &(_, Option<Rank>)| {
            solution.dual(*constraint).ok().map(|dual| rank.unwrap_or(Rank::of(&dual)).field(dual))
        };
        let mut duals: Vec<Field> = self.members.iter().map(dual).collect::<Option<_>>()?;
        Some((self.name.clone(), if self.is_list { Field::List(duals) } else { duals.pop()? }))
    }
}

impl Formulation {
    fn outputs_at(&self, solution: &Solution, warnings: &mut Vec<String>) -> Field {
        let mut scope = self.scope_at(|variable| solution.candidate(variable).ok());
        let evaluate = |(name, text): (&String, &String)| {
            let matrix = output(&mut scope, name, text).unwrap_or_else(|_| Mat::full(1, 1, f64::NAN));
            if matrix.has_nan() {
                warnings.push(format!("output `{name}` has no value here: a matrix is singular, or a number is outside a function's domain"));
            }
            (name.clone(), Rank::of(&matrix).field(matrix))
        };
        Field::Map(self.outputs.iter().map(evaluate).collect())
    }
}

impl Kind for Formulation {
    fn name(&self) -> &'static str {
        "program"
    }

    fn has_plot(&self) -> bool {
        false
    }

    fn solve(&self, settings: &Settings) -> Result<Report, Box<dyn Error>> {
        let solution = self.model.solve_with(settings)?;
        let mut report = Report::of(self.name(), solution.outcome());
        if solution.status() == &Status::Infeasible {
            report.fields.push(("conflict", Field::names(solution.conflict().to_vec())));
        }
        let values = self.variables.iter().map(|(name, variable, rank)| {
            Some((name.clone(), rank.field(solution.candidate(variable).ok()?)))
        });
        let Some(values) = values.collect() else {
            return Ok(report);
        };
        report.fields.push(("variables", Field::Map(values)));
        if solution.status().is_optimal() {
            report.fields.push((
                "duals",
                Field::Map(self.constraints.iter().filter_map(|group| group.duals(&solution)).collect()),
            ));
        }
        if solution.status() != &Status::Unbounded {
            let outputs = self.outputs_at(&solution, &mut report.warnings);
            report.fields.push(("outputs", outputs));
        }
        Ok(report)
    }

    fn recorded(&self, report: &Report) -> Vec<(&'static str, Field)> {
        let asked_for = |(key, field): &(&'static str, Field)| {
            let Field::Map(named) = field else { return None };
            let kept: Vec<_> = named.iter().filter(|(name, _)| self.record.contains(name)).cloned().collect();
            (!kept.is_empty()).then_some((*key, Field::Map(kept)))
        };
        report.fields.iter().filter_map(asked_for).collect()
    }

    fn program(&self) -> Result<Named, Box<dyn Error>> {
        Ok(Named::of_model(&self.model)?)
    }
}
