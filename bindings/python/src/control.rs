//! The regulator, and the MPC controller.

use bellcone::faer::c64;
use bellcone::lqr::{Lqr, LqrError, Weights};
use bellcone::mpc::Controller;
use bellcone::problem::Problem;
use bellcone::sim::Plant;
use numpy::{AllowTypeChange, PyArray1, PyArray2, PyArrayLikeDyn, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::arrays::{array, dense};
use crate::problem::Input;
use crate::refused;
use crate::running::Options;

/// A regulator with fewer states and inputs is found on the caller's thread.
const BRIEF_REGULATOR: usize = 40;
/// A step whose sweep has fewer products keeps the GIL, since taking that back can take milliseconds.
const BRIEF_SWEEP: usize = 20_000;

type Regulator<'py> = (Bound<'py, PyArray2<f64>>, Bound<'py, PyArray2<f64>>, Bound<'py, PyArray1<c64>>);

/// The gain, the Riccati solution and the closed loop's eigenvalues, or why there are none.
#[pyfunction]
pub fn dlqr<'py>(
    py: Python<'py>,
    matrices: [PyReadonlyArray2<'py, f64>; 4],
    cross: Option<PyReadonlyArray2<'py, f64>>,
    options: &Options,
) -> PyResult<(Option<Regulator<'py>>, String)> {
    let ([a, b, q, r], cross) = (matrices.each_ref().map(dense), cross.as_ref().map(dense));
    let is_brief = b.nrows() + b.ncols() < BRIEF_REGULATOR;
    let solve = move |settings| {
        let weights = cross.into_iter().try_fold(Weights::new(q, r)?, Weights::with_cross)?;
        let lqr = Lqr::new(Plant::new(a, b)?, weights)?;
        let solution = lqr.solve(&settings)?;
        let poles =
            solution.gains.first().filter(|_| solution.status.is_optimal()).and_then(|gain| lqr.poles(gain));
        Ok::<_, LqrError>((solution, poles))
    };
    let (solution, poles) = options.run_sized(py, is_brief, |settings| solve(settings).map_err(refused))?;
    let regulator = poles.map(|poles| {
        (array(py, &solution.gains[0]), array(py, &solution.riccati), PyArray1::from_vec(py, poles))
    });
    Ok((
        regulator,
        solution
            .obstruction
            .map_or(solution.status.to_string(), |cause| format!("{}: {cause}", solution.status)),
    ))
}

/// The end of a step.
#[pyclass(frozen, get_all, module = "bellcone")]
pub struct Step {
    input: Py<PyArray1<f64>>,
    status: &'static str,
    conflict: Option<String>,
    iterations: usize,
}

#[pymethods]
impl Step {
    fn __repr__(&self) -> String {
        format!(
            "Step(input={}, status='{}'{})",
            self.input,
            self.status,
            self.conflict.as_ref().map_or_default(|conflict| format!(", conflict='{conflict}'"))
        )
    }
}

#[pyclass(subclass)]
pub struct Mpc(Controller);

fn numbers<T>(values: &Bound<'_, PyAny>, read: impl FnOnce(&[f64]) -> T) -> PyResult<T> {
    let values: PyArrayLikeDyn<'_, f64, AllowTypeChange> = match values.extract() {
        Ok(values) => values,
        Err(_) => return Ok(read(&[values.extract()?])),
    };
    let view = values.as_array();
    Ok(match view.as_slice() {
        Some(entries) => read(entries),
        None => read(&view.iter().copied().collect::<Vec<_>>()),
    })
}

#[pymethods]
impl Mpc {
    #[new]
    fn new(py: Python<'_>, input: &Input, options: &Options) -> PyResult<Self> {
        input.run(py, options, |input, settings| {
            Problem::load(input)
                .map_err(refused)?
                .mpc()
                .map_err(refused)?
                .controller(&settings)
                .map(Self)
                .map_err(refused)
        })
    }

    /// Plans from the measured state.
    fn step(&mut self, py: Python<'_>, state: &Bound<'_, PyAny>) -> PyResult<Step> {
        let controller = &mut self.0;
        let ((n, m), horizon) = (controller.problem().sizes(), controller.problem().horizon());
        let step = numbers(state, |state| {
            if horizon * n * (n + m) < BRIEF_SWEEP {
                controller.step(state)
            } else {
                py.detach(|| controller.step(state))
            }
        })?
        .map_err(refused)?;
        Ok(Step {
            input: PyArray1::from_slice(py, step.input).unbind(),
            status: step.status.name(),
            conflict: step.conflict.map(|conflict| conflict.to_string()),
            iterations: step.iterations,
        })
    }

    /// Replaces a reference, a limit or a disturbance from the next step on, or gives the `previous_input`.
    fn set(&mut self, name: &str, values: &Bound<'_, PyAny>) -> PyResult<()> {
        let controller = &mut self.0;
        let signal = (name != "previous_input")
            .then(|| name.parse::<bellcone::mpc::Signal>())
            .transpose()
            .map_err(refused)?;
        let width = signal
            .map_or(controller.problem().sizes().1, |signal| signal.width(controller.problem().sizes()));
        let shape: Vec<usize> = values.py().import("numpy")?.call_method1("shape", (values,))?.extract()?;
        if shape.len() > 2 || shape.last().is_some_and(|&last| last != width) {
            return Err(refused(format!(
                "{name} has the shape {shape:?}, but needs {width} entries, or rows of that many"
            )));
        }
        let rows = numbers(values, |entries| entries.repeat(if shape.is_empty() { width } else { 1 }))?;
        match signal {
            Some(signal) => controller.set(signal, &rows),
            None => controller.set_previous_input(&rows),
        }
        .map_err(refused)
    }

    /// Caps the pivots of a step, beyond which it is `unverified`.
    fn set_iteration_limit(&mut self, limit: usize) {
        self.0.set_iteration_limit(limit);
    }

    /// The last plan's inputs, a row for each stage.
    #[getter]
    fn plan<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray2<f64>> {
        let (inputs, m) = (self.0.planned_inputs(), self.0.problem().sizes().1);
        array(py, &bellcone::faer::Mat::from_fn(inputs.len() / m, m, |t, i| inputs[t * m + i]))
    }

    /// The last plan's states, from the measured one on.
    #[getter]
    fn planned_states<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray2<f64>> {
        let problem = self.0.problem();
        array(
            py,
            &bellcone::faer::Mat::from_fn(problem.horizon() + 1, problem.sizes().0, |t, i| {
                self.0.planned_state(t)[i]
            }),
        )
    }

    /// The last plan's cost.
    #[getter]
    fn objective(&mut self) -> f64 {
        self.0.objective()
    }
}
