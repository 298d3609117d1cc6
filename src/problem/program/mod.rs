//! The `[program]` table: a convex program as a paper writes it.

mod functions;
mod scope;
mod solved;
mod statements;
mod syntax;
mod value;

use std::time::Instant;

use faer::Mat;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Reading;
use super::datum::Datum;
use super::document::Document;
use crate::format::{InputError, nearest};
use crate::model::{Constraint, Expr, Model, ModelError};

use scope::{Scope, at};
use statements::{Rank, declare, each_comparison};
use syntax::{Slip, is_name, parse_expression, parse_statement};
use value::Value;

/// A convex program, written in expressions. With neither `minimize` nor `maximize`, any feasible point will do.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ProgramTable {
    /// The convex expression to minimise.
    minimize: Option<String>,
    /// The concave expression to maximise.
    maximize: Option<String>,
    /// Numbers and matrices, by name.
    #[serde(default)]
    data: IndexMap<String, Datum>,
    /// For each name: `scalar`, `vector(n)`, `matrix(m, n)` or `symmetric(n)`.
    variables: IndexMap<String, String>,
    /// For each name: a comparison by `==`, `<=`, `>=`, `<<` or `>>`, which may end in `for i in 0:N`.
    #[serde(default)]
    constraints: IndexMap<String, String>,
    /// Expressions to evaluate at the solution.
    #[serde(default)]
    outputs: IndexMap<String, String>,
    /// The variables, outputs and constraints (their duals) that a snapshot holds. By default, the outputs.
    record: Option<Vec<String>>,
}

/// A `[program]` table as a model, with what is needed to report on it.
pub(super) struct Formulation {
    model: Model,
    scope: Scope,
    variables: Vec<(String, Expr, Rank)>,
    constraints: Vec<Group>,
    outputs: IndexMap<String, String>,
    record: Vec<String>,
}

/// The constraints of one statement.
struct Group {
    name: String,
    members: Vec<(Constraint, Option<Rank>)>,
    is_list: bool,
}

/// Runs `work` on an expression's text, and places any slip in the file.
fn within<'a, T>(
    document: &Document,
    keys: &[&str],
    text: &'a str,
    work: impl FnOnce(&'a str) -> Result<T, Slip>,
) -> Result<T, InputError> {
    work(text)
        .map_err(|slip| document.error_within(&[&["program"], keys].concat(), text, slip.span, slip.cause))
}

impl ProgramTable {
    pub fn load(self, document: &Document, reading: &mut Reading) -> Result<Formulation, InputError> {
        self.check_names(document)?;
        let mut scope = Scope::default();
        for (name, datum) in &self.data {
            scope.values.insert(
                name.clone(),
                value_of(datum, reading, &|cause| document.error(&["program", "data", name], cause))?,
            );
        }
        let start = Instant::now();
        let record = self.record.clone().unwrap_or_else(|| self.outputs.keys().cloned().collect());
        let (variables, constraints, outputs) = (Vec::new(), Vec::new(), self.outputs.clone());
        let mut program = Formulation { model: Model::new(), scope, variables, constraints, outputs, record };
        for (name, kind) in &self.variables {
            within(document, &["variables", name], kind, |text| program.add_variable(name, text))?;
        }
        let has_objective = match (&self.minimize, &self.maximize) {
            (Some(_), Some(_)) => {
                return Err(
                    document.error(&["program", "maximize"], "give `minimize` or `maximize`, not both")
                );
            }
            (Some(text), _) => {
                within(document, &["minimize"], text, |text| program.set_objective(text, false))?
            }
            (_, Some(text)) => {
                within(document, &["maximize"], text, |text| program.set_objective(text, true))?
            }
            (None, None) => false,
        };
        for (name, text) in &self.constraints {
            within(document, &["constraints", name], text, |text| program.add_constraints(name, text))?;
        }
        // Trying the outputs at the origin finds their mistakes before the solve.
        let mut origin = program
            .scope_at(|variable| variable.shape().ok().map(|shape| Mat::zeros(shape.rows, shape.columns)));
        if !has_objective && self.constraints.values().all(|text| holds(&mut origin, text)) {
            let cause = "with no objective that depends on a variable, all zeros would be a solution, and prove nothing; the orders are not strict, so write `>> eye(n)` for `> 0`";
            return Err(document.error(&["program"], cause));
        }
        for (name, text) in &self.outputs {
            within(document, &["outputs", name], text, |text| solved::output(&mut origin, name, text))?;
        }
        reading.modeling_seconds = start.elapsed().as_secs_f64();
        Ok(program)
    }

    fn check_names(&self, document: &Document) -> Result<(), InputError> {
        if self.variables.is_empty() {
            return Err(document.error(&["program", "variables"], "a program needs a variable"));
        }
        for (table, name) in self
            .data
            .keys()
            .map(|name| ("data", name))
            .chain(self.variables.keys().map(|name| ("variables", name)))
        {
            if !is_name(name) {
                return Err(document.error(
                    &["program", table, name],
                    "a name is a letter, and then letters, digits or `_`",
                ));
            } else if table == "variables" && self.data.contains_key(name) {
                return Err(document.error(&["program", table, name], "this is already the name of data"));
            }
        }
        let known = || {
            self.variables
                .keys()
                .chain(self.outputs.keys())
                .chain(self.constraints.keys())
                .map(String::as_str)
        };
        match self.record.iter().flatten().find(|name| !known().any(|known| known == *name)) {
            Some(name) => {
                let hint =
                    nearest(name, known()).map_or_default(|known| format!("; did you mean `{known}`?"));
                Err(document.error(
                    &["program", "record"],
                    format!("`{name}` is no variable, output or constraint{hint}"),
                ))
            }
            None => Ok(()),
        }
    }
}

/// Whether a sound statement is true among constants.
fn holds(scope: &mut Scope, text: &str) -> bool {
    let mut all_hold = true;
    let mut test = |comparison: statements::Comparison, _| comparison.holds().map(|holds| all_hold &= holds);
    parse_statement(text).and_then(|statement| each_comparison(scope, &statement, &mut test)).is_ok()
        && all_hold
}

impl Formulation {
    fn add_variable(&mut self, name: &str, text: &str) -> Result<(), Slip> {
        let (variable, rank) = declare(&mut self.model, &self.scope, name, &parse_expression(text)?)?;
        self.scope.values.insert(name.to_owned(), Value::Affine(variable.clone()));
        self.variables.push((name.to_owned(), variable, rank));
        Ok(())
    }

    /// Tells whether the objective depends on a variable.
    fn set_objective(&mut self, text: &str, is_maximised: bool) -> Result<bool, Slip> {
        let node = parse_expression(text)?;
        let objective = self.scope.evaluate(&node)?;
        let varies = objective.number().is_none();
        match is_maximised {
            true => self.model.maximize(at(node.span.clone(), objective.concave())?),
            false => self.model.minimize(at(node.span.clone(), objective.convex())?),
        }
        match self.model.error() {
            Some(ModelError::Mistake { mistake, .. }) => Err(node.slip(mistake)),
            _ => Ok(varies),
        }
    }

    fn add_constraints(&mut self, name: &str, text: &str) -> Result<(), Slip> {
        let (statement, mut members) = (parse_statement(text)?, Vec::new());
        each_comparison(&mut self.scope, &statement, &mut |comparison, repeats| {
            comparison.add_to(&mut self.model, name, repeats).map(|member| members.push(member))
        })?;
        self.constraints.push(Group {
            name: name.to_owned(),
            members,
            is_list: !statement.loops.is_empty() || statement.rest.len() > 1,
        });
        Ok(())
    }

    /// The scope in which each variable is a constant.
    fn scope_at(&self, value: impl Fn(&Expr) -> Option<Mat<f64>>) -> Scope {
        let mut scope = Scope { allows_nan: true, ..self.scope.clone() };
        scope.values.extend(
            self.variables
                .iter()
                .filter_map(|(name, variable, _)| Some((name.clone(), value(variable)?.into()))),
        );
        scope
    }
}

fn value_of(
    datum: &Datum,
    reading: &mut Reading,
    refuse: &dyn Fn(String) -> InputError,
) -> Result<value::Value, InputError> {
    match (datum, datum.matrices()) {
        (_, Some(items)) => Ok(value::Value::List(
            items.iter().map(|item| value_of(item, reading, refuse)).collect::<Result<_, _>>()?,
        )),
        (Datum::Path(_), _) => Ok(datum.data(reading, refuse)?.into()),
        _ => datum.matrix().map(Into::into).map_err(refuse),
    }
}
