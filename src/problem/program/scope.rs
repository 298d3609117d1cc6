//! Names and their values, and the evaluation of expressions among them.

use std::ops::Range;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::functions::{blocks, call, whole};
use super::syntax::{Form, Index, Node, Operator, Slip, Step};
use super::value::{Refusal, Value, refuse};
use crate::format::nearest;
use crate::model::{Mistake, Shape};

#[derive(Clone, Default)]
pub(super) struct Scope {
    pub values: IndexMap<String, Value, FxBuildHasher>,
    /// Outputs may come out as NaN, such as the inverse of a singular optimum. A program's data may not.
    pub allows_nan: bool,
}

/// The refusal as a slip in this stretch of text.
pub(super) fn at<T>(span: Range<usize>, result: Result<T, Refusal>) -> Result<T, Slip> {
    result.map_err(|refusal| Slip { span, cause: refusal.to_string() })
}

impl Scope {
    pub fn evaluate(&self, node: &Node<'_>) -> Result<Value, Slip> {
        let all =
            |nodes: &[Node<'_>]| nodes.iter().map(|node| self.evaluate(node)).collect::<Result<Vec<_>, _>>();
        let value = match &node.form {
            Form::Number(number) => Ok(Value::from(*number)),
            Form::Name(name) => self.look_up(name),
            Form::Call(name, arguments) => call(name, &all(arguments)?).and_then(|value| self.defined(value)),
            Form::Blocks(rows) if is_list_of_rows(rows) => {
                refuse("in an expression, rows are separated by `;`, as in `[1, 2; 3, 4]`")
            }
            Form::Blocks(rows) => blocks(&rows.iter().map(|row| all(row)).collect::<Result<Vec<_>, _>>()?),
            Form::Negation(inner) => self.evaluate(inner)?.scaled(-1.0),
            Form::Chain(first, steps) => return self.follow(first, steps),
        };
        at(node.span.clone(), value)
    }

    fn follow(&self, first: &Node<'_>, steps: &[(Step<'_>, usize)]) -> Result<Value, Slip> {
        // In `-2 * G * x` the factor waits for the end, or large data would be copied to scale them.
        let is_product = matches!(steps.first(), Some((Step::Apply(Operator::Multiply, _), _)));
        let (mut factor, mut value) = match &first.form {
            Form::Negation(inner) if is_product => (-1.0, self.evaluate(inner)?),
            _ => (1.0, self.evaluate(first)?),
        };
        for (step, end) in steps {
            value = match (value.number(), step) {
                (Some(number), Step::Apply(Operator::Multiply, right)) => {
                    let right = self.evaluate(right)?;
                    if right.number().is_some() {
                        at(first.span.start..*end, value.times(right))?
                    } else {
                        factor *= number;
                        right
                    }
                }
                _ => at(first.span.start..*end, self.take_step(value, step)?)?,
            };
        }
        let span = first.span.start..steps.last().map_or(first.span.end, |&(_, end)| end);
        if factor == 1.0 { Ok(value) } else { at(span, value.scaled(factor)) }
    }

    /// The value of a size or an index.
    pub fn count(&self, node: &Node<'_>) -> Result<usize, Slip> {
        at(node.span.clone(), whole(&self.evaluate(node)?))
    }

    fn look_up(&self, name: &str) -> Result<Value, Refusal> {
        match self.values.get(name) {
            Some(value) => Ok(value.clone()),
            None => refuse(match nearest(name, self.values.keys().map(String::as_str)) {
                _ if name == "I" => "unknown name `I`; the identity is `eye(n)`".to_owned(),
                Some(known) => format!("unknown name `{name}`; did you mean `{known}`?"),
                None => format!("unknown name `{name}`; it is neither data nor a variable"),
            }),
        }
    }

    fn defined(&self, value: Value) -> Result<Value, Refusal> {
        match &value {
            Value::Dense(matrix) if !self.allows_nan && matrix.as_ref().has_nan() => refuse(
                "this has no value: a matrix is singular, or a number is outside the function's domain",
            ),
            _ => Ok(value),
        }
    }

    /// A slip within the step's own operands, or else the step's result.
    fn take_step(&self, value: Value, step: &Step<'_>) -> Result<Result<Value, Refusal>, Slip> {
        Ok(match step {
            Step::Transpose => value.transposed(),
            Step::Apply(operator, node) => self.apply(value, *operator, self.evaluate(node)?),
            Step::Index(indices) => {
                let bounds = |index: &Index<'_>| match index {
                    Index::At(node) => self.count(node).map(|at| (at, Some(at.saturating_add(1)))),
                    Index::Range(start, end) => {
                        let count =
                            |node: &Option<Node<'_>>| node.as_ref().map(|node| self.count(node)).transpose();
                        Ok((count(start)?.unwrap_or(0), count(end)?))
                    }
                };
                let is_single = matches!(indices.as_slice(), [Index::At(_)]);
                indexed(value, &indices.iter().map(bounds).collect::<Result<Vec<_>, _>>()?, is_single)
            }
        })
    }

    fn apply(&self, left: Value, operator: Operator, right: Value) -> Result<Value, Refusal> {
        match (operator, right.number()) {
            (Operator::Add, _) => left.plus(right),
            (Operator::Subtract, _) => left.plus(right.scaled(-1.0)?),
            (Operator::MultiplyEach, None) if left.number().is_none() => {
                Value::from_expr(left.affine()?.times_each(right.affine()?))
            }
            (Operator::Multiply | Operator::MultiplyEach, _) => left.times(right),
            (Operator::Divide, Some(0.0)) if !self.allows_nan => refuse("this divides by zero"),
            (Operator::Divide, Some(divisor)) => match left.number() {
                // Multiplying by a reciprocal would spoil whole numbers.
                Some(dividend) => Ok((dividend / divisor).into()),
                None => left.scaled(divisor.recip()),
            },
            (Operator::Power, Some(exponent)) => self.defined(left.power(exponent)?),
            (Operator::Divide | Operator::Power, None) => refuse("a divisor or an exponent must be a number"),
        }
    }
}

/// Whether this is `[[1, 2], [3, 4]]`, which would be one long row.
fn is_list_of_rows(rows: &[Vec<Node<'_>>]) -> bool {
    let is_row = |node: &Node<'_>| matches!(&node.form, Form::Blocks(inner) if inner.len() == 1);
    rows.len() == 1 && rows[0].len() > 1 && rows[0].iter().all(is_row)
}

/// Each of `bounds` is a start and perhaps an end.
fn indexed(value: Value, bounds: &[(usize, Option<usize>)], is_single: bool) -> Result<Value, Refusal> {
    if let (Value::List(items), true) = (&value, is_single) {
        let missing = || {
            Refusal::Other(format!(
                "the index is outside a list of {} matrices; indices count from 0",
                items.len()
            ))
        };
        return items.get(bounds[0].0).cloned().ok_or_else(missing);
    }
    let shape = value.shape()?;
    let [rows, columns] = match (bounds, shape) {
        (&[rows, columns], _) => [rows, columns],
        (&[rows], Shape { columns: 1, .. }) => [rows, (0, None)],
        (&[columns], Shape { rows: 1, .. }) => [(0, None), columns],
        _ => return refuse(format!("a {shape} matrix takes two indices, as in `[i, :]`")),
    };
    let range = |(start, end): (usize, Option<usize>), length: usize| {
        Some(start..end.unwrap_or(length))
            .filter(|range| range.start <= range.end && range.end <= length)
            .ok_or(Mistake::OutOfRange(shape))
    };
    value.slice(range(rows, shape.rows)?, range(columns, shape.columns)?)
}
