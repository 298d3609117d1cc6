//! From a model to the standard program, and solving it again with new parameters.

use std::sync::Arc;

use super::affine::{Affine, NONE, Owner, Term};
use super::constraints::Membership;
use super::error::Fault;
use super::{Expr, Mistake, Model, ModelError, Names, Operand, Solution};
use crate::linalg::ASYMMETRY;
use crate::linalg::{from_entries, from_raw_rows};
use crate::program::{Block, Coefficients, Program};
use crate::solver::{CheckedSolver, Settings, conflict};

/// A compiled model. Set its parameters and solve, as often as needed; the backend keeps its
/// set-up and its warm start.
///
/// ```
/// use bellcone::model::sum_squares;
///
/// let mut model = bellcone::Model::new();
/// let (x, target) = (model.vector("x", 2), model.parameter("target", 2, 1));
/// model.at_most("cap", &x, 1.0);
/// model.minimize(sum_squares(&x - &target));
///
/// let mut solver = model.compile(&Default::default())?;
/// for (far, cost) in [(3.0, 4.0), (4.0, 9.0)] {
///     solver.set(&target, [far, 0.0])?;
///     assert!((solver.solve()?.objective() - cost).abs() < 1e-5);
/// }
/// # Ok::<(), bellcone::model::ModelError>(())
/// ```
pub struct Solver {
    declared: Declared,
    parameter_names: Names,
    parameters: Vec<f64>,
    cost: Arc<Affine>,
    /// The blocks that hold parameters, with their place in the program.
    parametric: Vec<(usize, Membership)>,
    program: Program,
    solver: CheckedSolver,
}

/// What a model held when it was compiled. The objective's own variables and blocks come after these.
#[derive(Clone, Copy, Debug)]
pub(super) struct Declared {
    pub model: Owner,
    pub variables: usize,
    pub constraints: usize,
}

impl Model {
    /// Compiles the model for repeated solves.
    pub fn compile(&self, settings: &Settings) -> Result<Solver, ModelError> {
        // The objective adds variables and constraints, which must not outlive a change of objective.
        let mut whole = Self {
            variables: self.variables.clone(),
            parameters: self.parameters.clone(),
            constraints: self.constraints.clone(),
            cost: self.cost.clone(),
            first_error: self.first_error.clone(),
            ..*self
        };
        let (cost, p) = whole.split_cost();
        if let Some(error) = whole.first_error {
            return Err(error);
        }
        let width = whole.variables.count();
        let parameters = vec![f64::NAN; self.parameters.count()];
        let blocks =
            whole.constraints.iter().map(|constraint| constraint.block(width, &parameters)).collect();
        let program = Program {
            sense: self.sense,
            p: from_entries((width, width), p.into_iter()),
            ..Program::linear(vec![0.0; width], blocks)
        };
        let numbered = whole.constraints.into_iter().enumerate();
        Ok(Solver {
            declared: Declared {
                model: self.id,
                variables: self.variables.count(),
                constraints: self.constraints.len(),
            },
            parameter_names: whole.parameters,
            parameters,
            cost: cost.0?,
            parametric: numbered.filter(|(_, constraint)| constraint.has_parameters()).collect(),
            program,
            solver: CheckedSolver::new(settings)?,
        })
    }

    /// The standard program of a model without parameters.
    pub fn program(&self) -> Result<Program, ModelError> {
        let mut solver = self.compile(&Settings::default())?;
        solver.apply_parameters()?;
        Ok(solver.program)
    }
}

impl Membership {
    /// The block whose b − Ax is the slack. A term keeps its place even while its parameter is zero.
    fn block(&self, width: usize, parameters: &[f64]) -> Block {
        let mut b = vec![0.0; self.sides[0].1.shape.entries()];
        let terms = self.sides.iter().map(|(_, side)| side.terms.len()).sum();
        let (mut columns, mut values) = (Vec::with_capacity(terms), Vec::with_capacity(terms));
        let mut offsets = Vec::with_capacity(b.len() + 1);
        offsets.push(0);
        for (row, b) in b.iter_mut().enumerate() {
            for (sign, side) in &self.sides {
                for term in side.sparse_terms(row).iter().filter(|term| term.coefficient != 0.0) {
                    if term.variable == NONE {
                        *b += sign * term.weight(parameters);
                    } else {
                        columns.push(term.variable as usize);
                        values.push(-sign * term.weight(parameters));
                    }
                }
            }
            offsets.push(columns.len());
        }
        let sparse = from_raw_rows(width, offsets, columns, values);
        let dense = self.sides.iter().flat_map(|(sign, side)| side.scaled_dense(-sign)).collect();
        Block::new(&self.name, self.cone, Coefficients { sparse, dense }, b)
    }

    fn has_parameters(&self) -> bool {
        self.sides.iter().any(|(_, side)| side.has_parameters())
    }
}

impl Solver {
    /// Gives a parameter, or a slice of one, its value for the coming solves.
    #[track_caller]
    pub fn set(&mut self, parameter: &Expr, value: impl Operand) -> Result<(), ModelError> {
        let value = value.into_expr();
        let (parameter, _) = (parameter.owned_by(self.declared.model)?, value.affine()?);
        match assignments(parameter, &value, self.parameters.len()) {
            Ok(assignments) => {
                assignments.into_iter().for_each(|(index, value)| self.parameters[index] = value)
            }
            Err(mistake) => return Err(Fault::from(mistake).into()),
        }
        Ok(())
    }

    /// The standard program at the parameters' present values.
    pub fn program(&mut self) -> Result<&Program, ModelError> {
        self.apply_parameters()?;
        Ok(&self.program)
    }

    /// Solves at the parameters' present values, and checks the answer.
    pub fn solve(&mut self) -> Result<Solution, ModelError> {
        self.apply_parameters()?;
        let outcome = self.solver.solve(&self.program)?;
        let conflict = conflict(&self.program, &outcome, self.solver.settings());
        Ok(Solution::new(self.declared, self.parameters.clone(), &self.program, outcome, conflict))
    }

    fn apply_parameters(&mut self) -> Result<(), ModelError> {
        let is_unset = |indices: &std::ops::Range<usize>| {
            self.parameters[indices.clone()].iter().any(|value| value.is_nan())
        };
        if let Some((name, ..)) = self.parameter_names.0.iter().find(|(_, indices, _)| is_unset(indices)) {
            return Err(ModelError::UnsetParameter(name.clone()));
        }
        let program = &mut self.program;
        for (place, constraint) in &self.parametric {
            program.blocks[*place] = constraint.block(program.variables(), &self.parameters);
        }
        program.q.fill(0.0);
        program.constant = 0.0;
        for term in self.cost.flat(0) {
            *program.q.get_mut(term.variable as usize).unwrap_or(&mut program.constant) +=
                term.weight(&self.parameters);
        }
        Ok(())
    }
}

/// The index of each entry's parameter, with its new value.
fn assignments(parameter: &Affine, value: &Expr, count: usize) -> Result<Vec<(usize, f64)>, Mistake> {
    let is_bare = |term: &Term| term.parameter != NONE && *term == Term::parameter(term.parameter as usize);
    let terms =
        parameter.single_terms().filter(|terms| terms.iter().all(is_bare)).ok_or(Mistake::NotParameter)?;
    if terms.iter().any(|term| term.parameter as usize >= count) {
        return Err(Mistake::DeclaredLater);
    }
    let (shape, given) = (parameter.shape, value.shape()?);
    if shape != given {
        return Err(Mistake::Shapes("match the parameter and its value:", shape, given));
    }
    let value = value.constant().ok_or(Mistake::NotConstant("a parameter's value"))?;
    let slack = ASYMMETRY * value.norm_max();
    let assign = |(k, term): (usize, &Term)| {
        let (i, j) = (k % shape.rows, k / shape.rows);
        let is_mirrored = shape.rows == shape.columns && terms[i * shape.rows + j] == *term;
        match is_mirrored && (value[(i, j)] - value[(j, i)]).abs() > slack {
            true => Err(Mistake::NotSymmetric(i, j)),
            false => Ok((term.parameter as usize, value[(i, j)])),
        }
    };
    terms.iter().enumerate().map(assign).collect()
}
