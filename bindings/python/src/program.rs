//! Conic programs from arrays.

use std::sync::{Arc, Mutex};

use bellcone::Status;
use bellcone::linalg::SharedMatrix;
use bellcone::program::{self, Block, Cone, upper_triangle};
use bellcone::solver::CheckedSolver;
use numpy::{PyArray1, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::Sparse;
use crate::refused;
use crate::running::Options;

/// A program with fewer entries is solved on the caller's thread.
const BRIEF: usize = 100;

#[derive(FromPyObject)]
enum Matrix<'py> {
    Dense(PyReadonlyArray2<'py, f64>),
    Sparse(Sparse<'py>),
}

/// A solver that keeps its set-up from one program to the next.
#[pyclass(frozen)]
pub struct Program {
    options: Options,
    solver: Arc<Mutex<CheckedSolver>>,
}

fn cone(kind: &str, size: usize, alpha: f64) -> PyResult<(Cone, usize)> {
    let cone = match kind {
        "zero" => Cone::Zero,
        "nonnegative" => Cone::Nonnegative,
        "second-order" => Cone::SecondOrder(size),
        "semidefinite" => Cone::Semidefinite(size),
        "exponential" => Cone::Exponential,
        "power" => Cone::Power(alpha),
        _ => return Err(refused(format!("there is no cone `{kind}`"))),
    };
    Ok(cone.with_rows(size))
}

#[pymethods]
impl Program {
    #[new]
    fn new(options: Options) -> PyResult<Self> {
        Ok(Self {
            solver: Arc::new(Mutex::new(CheckedSolver::new(&options.settings).map_err(refused)?)),
            options,
        })
    }

    /// Ax + s = b, with s in cones that are given by their kinds, sizes and exponents.
    fn solve_stacked<'py>(
        &self,
        p: Option<Sparse<'py>>,
        q: PyReadonlyArray1<'py, f64>,
        a: Sparse<'py>,
        b: PyReadonlyArray1<'py, f64>,
        cones: Vec<(String, usize, f64)>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let cones = cones
            .iter()
            .map(|(kind, size, alpha)| cone(kind, *size, *alpha))
            .collect::<PyResult<Vec<_>>>()?;
        let p = p.map(|p| p.matrix("P")).transpose()?;
        self.solve(
            q.py(),
            program::Program::stacked(p.as_ref(), q.to_vec()?, &a.matrix("A")?, b.as_slice()?, &cones)
                .map_err(refused)?,
        )
    }

    /// Blocks of equalities or inequalities, each with its name, its kind, its matrix and its vector.
    fn solve_blocks<'py>(
        &self,
        p: Option<Sparse<'py>>,
        q: PyReadonlyArray1<'py, f64>,
        blocks: Vec<(String, String, Matrix<'py>, PyReadonlyArray1<'py, f64>)>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let mut program = program::Program::linear(q.to_vec()?, Vec::new());
        if let Some(p) = p {
            program.p = upper_triangle(&p.matrix("P")?).map_err(refused)?;
        }
        for (name, kind, matrix, b) in blocks {
            let (cone, b) = (cone(&kind, 0, 0.0)?.0, b.to_vec()?);
            program.blocks.push(match matrix {
                Matrix::Sparse(matrix) => Block::new(&name, cone, matrix.matrix(&name)?, b),
                Matrix::Dense(matrix) => {
                    let shared = match matrix.is_c_contiguous() {
                        true => SharedMatrix::from_rows(matrix.shape()[1], matrix.to_vec()?),
                        false => SharedMatrix::from_columns(matrix.shape()[0], matrix.to_vec()?),
                    };
                    Block::new(&name, cone, shared.ok_or_else(|| refused(format!("`{name}` is empty")))?, b)
                }
            });
        }
        self.solve(q.py(), program)
    }
}

impl Program {
    fn solve<'py>(&self, py: Python<'py>, program: program::Program) -> PyResult<Bound<'py, PyDict>> {
        let size = program.variables()
            + program.p.nnz()
            + program.blocks.iter().map(|block| block.b.len() + block.a.stored()).sum::<usize>();
        let solver = Arc::clone(&self.solver);
        let outcome = self.options.run_sized(py, size < BRIEF, move |settings| {
            let mut solver = solver.lock().map_err(refused)?;
            solver.set_monitor(settings.monitor);
            solver.solve(&program).map_err(refused)
        })?;
        let answer = PyDict::new(py);
        answer.set_item("status", outcome.status.name())?;
        answer.set_item("message", outcome.status.to_string())?;
        answer.set_item(
            "is_stopped",
            matches!(outcome.status, Status::Unverified(program::Reason::Stopped(_))),
        )?;
        answer.set_item("objective", outcome.objective)?;
        answer.set_item("iterations", outcome.iterations)?;
        answer.set_item("solver", outcome.solver)?;
        answer.set_item(
            "error",
            outcome.certificate.map_or(f64::INFINITY, |certificate| certificate.error()),
        )?;
        [("x", outcome.x), ("z", outcome.z), ("ray", outcome.ray)]
            .into_iter()
            .try_for_each(|(key, vector)| answer.set_item(key, PyArray1::from_vec(py, vector)))?;
        Ok(answer)
    }
}
