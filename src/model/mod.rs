//! The modeling layer: variables, affine expressions and named constraints, compiled to the standard program.
//!
//! ```
//! use bellcone::{Model, block};
//! use faer::{Mat, mat};
//!
//! // The LQR problem as a semidefinite program. Its dual is the Riccati solution.
//! let (a, b) = (mat![[1.0, 1.0], [0.0, 1.0]], mat![[0.0], [1.0]]);
//! let (q, r, w) = (mat![[1.0, 0.0], [0.0, 0.0]], mat![[1.0]], Mat::<f64>::identity(2, 2));
//!
//! let mut model = Model::new();
//! let x = model.symmetric("X", 2);
//! let z = model.symmetric("Z", 1);
//! let y = model.matrix("Y", 1, 2);
//! let next = &a * &x - &b * &y;
//! let lyapunov = model.psd("lyapunov", block![[&x - &w, &next], [next.t(), &x]]);
//! model.psd("effort", block![[&z, &y], [y.t(), &x]]);
//! model.minimize(x.dot(&q) + z.dot(&r));
//!
//! let riccati = model.solve()?.dual(lyapunov)?;
//! assert!((riccati[(0, 0)] - 2.6005).abs() < 1e-3);
//! # Ok::<(), bellcone::model::ModelError>(())
//! ```

mod affine;
mod arithmetic;
mod compile;
mod condense;
mod constraints;
mod convex;
mod epigraph;
mod error;
mod expr;
mod operand;
mod solution;

pub(crate) use affine::{ENTRY_LIMIT, TERM_LIMIT};
pub use compile::Solver;
pub use constraints::Constraint;
pub use convex::{Concave, Convex, norm_inf, norm1, norm2, quad_form, sum_squares};
pub use error::{Mistake, ModelError, Shape};
pub use expr::Expr;
pub use operand::Operand;
pub use solution::Solution;

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::linalg::svec;
use crate::program::{Reason, Sense, Status};
use crate::solver::Settings;
use affine::{Affine, Owner, Term};
use constraints::Membership;

/// A convex program in the making. The first mistake is kept, and returned by [`Model::solve`].
///
/// ```
/// let mut model = bellcone::Model::new();
/// let x = model.vector("x", 2);
/// let labour = model.at_most("labour", x.dot([3.0, 2.0]), 18.0);
/// model.at_most("stock", &x, [4.0, 6.0]);
/// model.maximize(x.dot([3.0, 5.0]));
///
/// let solution = model.solve()?;
/// assert!((solution.objective() - 36.0).abs() < 1e-5);
/// assert!((solution.dual(labour)?[(0, 0)] - 1.0).abs() < 1e-5);
/// # Ok::<(), bellcone::model::ModelError>(())
/// ```
#[derive(Debug)]
pub struct Model {
    id: Owner,
    variables: Names,
    parameters: Names,
    constraints: Vec<Membership>,
    size: usize,
    sense: Sense,
    /// The function to minimise.
    cost: Convex,
    first_error: Option<ModelError>,
}

/// Names for runs of consecutive indices.
#[derive(Clone, Debug, Default)]
struct Names(Vec<(String, Range<usize>, Layout)>);

impl Names {
    fn count(&self) -> usize {
        self.0.last().map_or(0, |(_, indices, _)| indices.end)
    }

    /// A matrix of fresh indices; mirrored entries of a symmetric one share theirs.
    fn declare(
        &mut self,
        name: &str,
        layout: Layout,
        owner: Owner,
        term: fn(usize) -> Term,
    ) -> Result<Affine, Mistake> {
        Affine::check_size(layout.shape())?;
        let indices = self.count()..self.count() + layout.length();
        if indices.end > ENTRY_LIMIT {
            return Err(Mistake::TooLarge { what: "variables or parameters", limit: ENTRY_LIMIT });
        }
        let matrix = Affine::build(layout.shape(), owner, |out, i, j| {
            out.add(term(indices.start + layout.index(i, j)))
        });
        self.0.push((name.to_owned(), indices, layout));
        matrix
    }
}

/// How a matrix lies in a flat vector.
#[derive(Clone, Copy, Debug)]
enum Layout {
    ByColumns(Shape),
    Triangle(usize),
}

impl Layout {
    fn shape(self) -> Shape {
        match self {
            Self::ByColumns(shape) => shape,
            Self::Triangle(side) => Shape::new(side, side),
        }
    }

    fn length(self) -> usize {
        match self {
            Self::ByColumns(shape) => shape.entries(),
            Self::Triangle(side) => svec::length(side),
        }
    }

    fn index(self, row: usize, column: usize) -> usize {
        match self {
            Self::ByColumns(shape) => column * shape.rows + row,
            Self::Triangle(_) => svec::index(row, column),
        }
    }
}

impl Model {
    /// A model with no variables. Without an objective it asks for any feasible point.
    pub fn new() -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            variables: Names::default(),
            parameters: Names::default(),
            constraints: Vec::new(),
            size: 0,
            sense: Sense::Minimize,
            cost: 0.0.into(),
            first_error: None,
        }
    }

    /// A scalar variable.
    #[track_caller]
    pub fn scalar(&mut self, name: &str) -> Expr {
        self.matrix(name, 1, 1)
    }

    /// A column vector of variables.
    #[track_caller]
    pub fn vector(&mut self, name: &str, length: usize) -> Expr {
        self.matrix(name, length, 1)
    }

    /// A matrix of variables.
    #[track_caller]
    pub fn matrix(&mut self, name: &str, rows: usize, columns: usize) -> Expr {
        let layout = Layout::ByColumns(Shape::new(rows, columns));
        Expr::new(self.variables.declare(name, layout, self.id, Term::variable))
    }

    /// A symmetric matrix of variables.
    #[track_caller]
    pub fn symmetric(&mut self, name: &str, side: usize) -> Expr {
        Expr::new(self.variables.declare(name, Layout::Triangle(side), self.id, Term::variable))
    }

    /// A matrix of data that is given later, and again for each re-solve, by [`Solver::set`].
    #[track_caller]
    pub fn parameter(&mut self, name: &str, rows: usize, columns: usize) -> Expr {
        let layout = Layout::ByColumns(Shape::new(rows, columns));
        Expr::new(self.parameters.declare(name, layout, self.id, Term::parameter))
    }

    /// A symmetric [`parameter`](Self::parameter), as semidefinite constraints need.
    #[track_caller]
    pub fn symmetric_parameter(&mut self, name: &str, side: usize) -> Expr {
        Expr::new(self.parameters.declare(name, Layout::Triangle(side), self.id, Term::parameter))
    }

    /// Sets the objective to minimise, in place of any earlier one.
    #[track_caller]
    pub fn minimize(&mut self, objective: impl Into<Convex>) {
        self.set_cost(Sense::Minimize, objective.into());
    }

    /// Sets the objective to maximise, in place of any earlier one.
    #[track_caller]
    pub fn maximize(&mut self, objective: impl Into<Concave>) {
        self.set_cost(Sense::Maximize, -objective.into());
    }

    /// Minimises `cost`, and under [`Sense::Maximize`] reports the objective as its negative.
    #[track_caller]
    pub fn set_cost(&mut self, sense: Sense, cost: impl Into<Convex>) {
        let mut cost = cost.into();
        if let Some(shape) = cost.shape().ok().filter(|&shape| shape != Shape::SCALAR) {
            cost = Expr::new(Err(Mistake::Shape("the objective must be a scalar", shape))).into();
        }
        for part in cost.atoms.iter().map(|atom| &atom.argument).chain([&cost.affine]) {
            self.admit(epigraph::OBJECTIVE, part);
        }
        (self.sense, self.cost) = (sense, cost);
    }

    /// Reports the objective with the other sign, as the optimum of its negative in the other sense.
    pub(crate) fn negate_objective(&mut self) {
        self.sense = self.sense.opposite();
    }

    /// The rows and the stored terms of the constraints so far.
    pub fn size(&self) -> usize {
        self.size
    }

    /// A name for each declared variable of the [`program`](Self::program), such as `X[0,1]`.
    pub fn variable_names(&self) -> Vec<String> {
        let mut names = vec![String::new(); self.variables.count()];
        for (name, indices, layout) in &self.variables.0 {
            let Shape { rows, columns } = layout.shape();
            for (i, j) in (0..columns).flat_map(|j| (0..rows).map(move |i| (i, j))) {
                names[indices.start + layout.index(i, j)] = match (rows, columns) {
                    (1, 1) => name.clone(),
                    (_, 1) => format!("{name}[{i}]"),
                    _ => format!("{name}[{i},{j}]"),
                };
            }
        }
        names
    }

    /// The first mistake so far, if there was one.
    pub fn error(&self) -> Option<&ModelError> {
        self.first_error.as_ref()
    }

    /// Solves with the default settings, and checks the answer.
    pub fn solve(&self) -> Result<Solution, ModelError> {
        self.solve_with(&Settings::default())
    }

    /// Solves with these settings, and checks the answer.
    pub fn solve_with(&self, settings: &Settings) -> Result<Solution, ModelError> {
        self.compile(settings)?.solve()
    }

    /// Solves to a thousandth of the tolerance where that can be had, for a method whose own check needs a finer point.
    pub(crate) fn solve_finely(&self, settings: &Settings) -> Result<Solution, ModelError> {
        let fine = self.solve_with(&settings.finer(1e-3))?;
        match (fine.status(), fine.outcome().certificate) {
            (Status::Unverified(Reason::Inaccurate), Some(best)) if best.error() <= settings.tolerance => {
                Ok(fine.accepted())
            }
            (Status::Unverified(_), _) => self.solve_with(settings),
            _ => Ok(fine),
        }
    }

    /// Whether `expr` is sound and this model's own. If not, the mistake is kept under `name`.
    #[track_caller]
    fn admit(&mut self, name: &str, expr: &Expr) -> bool {
        let fault = expr.owned_by(self.id).err();
        let is_sound = fault.is_none();
        self.first_error = self.first_error.take().or(fault.map(|fault| fault.within(Some(name))));
        is_sound
    }
}

impl Default for Model {
    fn default() -> Self {
        Self::new()
    }
}
