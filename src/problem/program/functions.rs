//! The functions of the expression language, and its block matrices.

use faer::Mat;
use faer::linalg::solvers::DenseSolveCore;
use sprs::CsMat;

use super::value::{Refusal, SIZE_LIMIT, Value, check_size, refuse};
use crate::format::nearest;
use crate::model::{Expr, Mistake, Shape, norm_inf, norm1, norm2, quad_form, sum_squares};

/// Each function's name, and how it is called.
const FUNCTIONS: [(&str, &str); 19] = [
    ("trace", "X"),
    ("sum", "X"),
    ("dot", "X, Y"),
    ("diag", "X"),
    ("vec", "X"),
    ("kron", "X, Y"),
    ("eye", "n"),
    ("zeros", "m, n"),
    ("ones", "m, n"),
    ("sum_squares", "X"),
    ("quad_form", "x, Q"),
    ("norm1", "X"),
    ("norm2", "X"),
    ("norm_inf", "X"),
    ("inv", "A"),
    ("sqrt", "A"),
    ("abs", "A"),
    ("exp", "A"),
    ("log", "A"),
];
/// `inv` takes matrices up to this side.
const INVERSE_LIMIT: usize = 5000;

/// The value as a count or an index.
pub(super) fn whole(value: &Value) -> Result<usize, Refusal> {
    match value.number() {
        Some(number) if number >= 0.0 && number.fract() == 0.0 => Ok(number as usize),
        Some(number) => refuse(format!("expected a whole number, at least 0, but this is {number}")),
        None => refuse("expected a whole number, but this is a matrix or holds a variable"),
    }
}

/// `name(arguments)`. The inverse of a singular matrix is all NaN.
pub(super) fn call(name: &str, arguments: &[Value]) -> Result<Value, Refusal> {
    let affine = |value: &Value| value.clone().affine();
    let filled = |rows: &Value, columns: usize| {
        let shape = check_size(Shape::new(whole(rows)?, columns))?;
        Ok(Mat::full(shape.rows, shape.columns, f64::from(name == "ones")).into())
    };
    match (name, arguments) {
        ("trace", [x]) => Value::from_expr(affine(x)?.trace()),
        ("sum", [x]) => Value::from_expr(affine(x)?.sum()),
        ("dot", [x, y]) => Value::from_expr(affine(x)?.dot(affine(y)?)),
        ("vec", [x]) => Value::from_expr(affine(x)?.vec()),
        ("diag", [x]) => {
            let shape = x.shape()?;
            check_size(if shape.is_vector() { Shape::new(shape.entries(), shape.entries()) } else { shape })?;
            Value::from_expr(affine(x)?.diag())
        }
        ("kron", [Value::Sparse(x), Value::Sparse(y)]) => {
            check_size(Shape::new(x.rows().max(x.cols()).max(x.nnz()), y.rows().max(y.cols()).max(y.nnz())))?;
            Ok(sprs::kronecker_product(x.view(), y.view()).into())
        }
        ("kron", [x, y]) => {
            check_size(Shape::new(x.shape()?.entries(), y.shape()?.entries()))?;
            Value::from_expr(affine(x)?.kron(affine(y)?))
        }
        ("eye", [side]) => Ok(CsMat::eye(check_size(Shape::new(whole(side)?, 1))?.rows).into()),
        ("zeros" | "ones", [rows]) => filled(rows, 1),
        ("zeros" | "ones", [rows, columns]) => filled(rows, whole(columns)?),
        ("sum_squares", [x]) => Value::from_convex(sum_squares(affine(x)?)),
        ("quad_form", [x, Value::Sparse(q)]) => Value::from_convex(quad_form(affine(x)?, &**q)),
        ("quad_form", [x, q]) => {
            Value::from_convex(quad_form(affine(x)?, &q.matrix("the matrix of `quad_form`")?))
        }
        ("norm1", [x]) => Value::from_convex(norm1(affine(x)?)),
        ("norm2", [x]) => Value::from_convex(norm2(affine(x)?)),
        ("norm_inf", [x]) => Value::from_convex(norm_inf(affine(x)?)),
        ("abs", [Value::Affine(x)]) if x.shape()?.entries() == 1 => Value::from_convex(norm1(x)),
        ("inv", [a]) => inverse(a),
        ("sqrt", [a]) => each_entry(a, f64::sqrt),
        ("abs", [a]) => each_entry(a, f64::abs),
        ("exp", [a]) => each_entry(a, f64::exp),
        ("log", [a]) => each_entry(a, f64::ln),
        _ => refuse(misuse(name, arguments.len())),
    }
}

fn misuse(name: &str, count: usize) -> String {
    let names = FUNCTIONS.map(|(name, _)| name);
    match (FUNCTIONS.iter().find(|(known, _)| *known == name), nearest(name, names)) {
        (Some((_, parameters)), _) => format!("`{name}({parameters})` cannot take {count} arguments"),
        (_, Some(known)) => format!("unknown function `{name}`; did you mean `{known}`?"),
        _ => format!(
            "unknown function `{name}`; indices take square brackets, and the functions are {}",
            names.join(", ")
        ),
    }
}

const OUTSIDE_OUTPUTS: &str = "outside `outputs`, this function's argument";

fn each_entry(a: &Value, function: fn(f64) -> f64) -> Result<Value, Refusal> {
    let shared = a.matrix(OUTSIDE_OUTPUTS)?;
    let a = shared.as_ref();
    Ok(Mat::from_fn(a.nrows(), a.ncols(), |i, j| function(a[(i, j)])).into())
}

fn inverse(a: &Value) -> Result<Value, Refusal> {
    let shape = a.shape()?;
    if shape.rows != shape.columns || shape.rows == 0 {
        return Err(Mistake::Shape("`inv` needs a square matrix", shape).into());
    }
    if shape.rows > INVERSE_LIMIT {
        return Err(Mistake::TooLarge { what: "entries", limit: SIZE_LIMIT }.into());
    }
    let shared = a.matrix(OUTSIDE_OUTPUTS)?;
    let (a, inverse) = (shared.as_ref(), shared.as_ref().partial_piv_lu().inverse());
    // These terms sum to 1, so their size shows how much has cancelled, whatever the scaling.
    let cancellation = |i| (0..shape.rows).map(|k| (inverse[(i, k)] * a[(k, i)]).abs()).sum::<f64>();
    let is_regular = (0..shape.rows).all(|i| cancellation(i) < 1e14);
    Ok(if is_regular { inverse } else { Mat::full(shape.rows, shape.rows, f64::NAN) }.into())
}

/// `[a, b; c, d]`, where a 0 takes the size of the blocks beside and above it.
pub(super) fn blocks(rows: &[Vec<Value>]) -> Result<Value, Refusal> {
    let size = |value: &Value| value.shape().ok().filter(|_| value.number() != Some(0.0));
    let mut widths = vec![None; rows[0].len()];
    for row in rows.iter().filter(|row| row.len() == rows[0].len()) {
        widths
            .iter_mut()
            .zip(row)
            .for_each(|(width, value)| *width = width.or(size(value).map(|shape| shape.columns)));
    }
    let (mut sized, mut total) = (Vec::new(), 0);
    for row in rows {
        let height = row.iter().find_map(size).map_or(1, |shape| shape.rows);
        let width = |column: usize| {
            widths.get(column).copied().flatten().filter(|_| row.len() == widths.len()).unwrap_or(1)
        };
        let block = |(column, value): (usize, &Value)| {
            let shape = if value.number() == Some(0.0) {
                Shape::new(height, width(column))
            } else {
                value.shape()?
            };
            total = check_size(Shape::new(total + shape.entries(), 1))?.rows;
            if value.number() == Some(0.0) {
                Ok(Expr::zeros(shape.rows, shape.columns))
            } else {
                value.clone().affine()
            }
        };
        sized.push(row.iter().enumerate().map(block).collect::<Result<Vec<Expr>, Refusal>>()?);
    }
    Value::from_expr(Expr::block(&sized))
}
