//! Results and their policies.

use std::path::PathBuf;
use std::sync::Mutex;

use bellcone::format::{Destination, Text};
use bellcone::mdp::Labels;
use bellcone::problem::{self, Action, Field, Observation};
use numpy::PyArray1;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyKeyError, PyRuntimeError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString};

use crate::arrays::array;
use crate::refused;

/// A result, whose values are converted when they are asked for.
#[pyclass(frozen)]
pub struct Report(pub problem::Report);

fn strings<'py>(py: Python<'py>, names: &Labels) -> Vec<Bound<'py, PyString>> {
    (0..names.count()).map(|index| PyString::new(py, &names.name(index))).collect()
}

fn converted<'py>(py: Python<'py>, field: &Field) -> PyResult<Bound<'py, PyAny>> {
    match field {
        Field::Number(number) => number.into_bound_py_any(py),
        Field::Count(count) => count.into_bound_py_any(py),
        Field::Text(text) => text.into_bound_py_any(py),
        Field::Numbers(numbers) => Ok(PyArray1::from_slice(py, numbers).into_any()),
        Field::Matrix(matrix) => Ok(array(py, matrix).into_any()),
        Field::Names(names) => strings(py, names).into_bound_py_any(py),
        Field::Choices { names, chosen } => {
            let names = strings(py, names);
            Ok(PyList::new(py, chosen.iter().map(|choice| choice.map(|choice| &names[choice as usize])))?
                .into_any())
        }
        Field::List(fields) => fields
            .iter()
            .map(|field| converted(py, field))
            .collect::<PyResult<Vec<_>>>()?
            .into_bound_py_any(py),
        Field::Sequence(sequence) => sequence
            .items()
            .map(|field| converted(py, &field))
            .collect::<PyResult<Vec<_>>>()?
            .into_bound_py_any(py),
        Field::Map(fields) => {
            let map = PyDict::new(py);
            fields.iter().try_for_each(|(name, field)| map.set_item(name, converted(py, field)?))?;
            Ok(map.into_any())
        }
    }
}

#[pymethods]
impl Report {
    fn keys(&self) -> Vec<&'static str> {
        self.0.head().iter().chain(&self.0.fields).map(|(key, _)| *key).collect()
    }

    fn __getitem__<'py>(&self, py: Python<'py>, key: &str) -> PyResult<Bound<'py, PyAny>> {
        let head = self.0.head();
        let field = head.iter().chain(&self.0.fields).find(|(name, _)| *name == key);
        converted(py, &field.ok_or_else(|| PyKeyError::new_err(key.to_owned()))?.1)
    }

    fn json(&self, py: Python<'_>) -> PyResult<String> {
        py.detach(|| serde_json::to_string(&self.0)).map_err(refused)
    }

    fn svg(&self) -> PyResult<String> {
        bellcone::plot::svg(&self.0.plot()).map_err(refused)
    }

    #[staticmethod]
    fn read(path: PathBuf) -> PyResult<String> {
        Ok(Text::read(&path).map_err(refused)?.as_str().to_owned())
    }

    /// Replaces a file in one step.
    #[staticmethod]
    fn write(path: PathBuf, text: &str) -> PyResult<()> {
        Destination::new(&path)
            .and_then(|file| file.write(|out| out.write_all(text.as_bytes())))
            .map_err(refused)
    }
}

/// The policy in a result.
#[pyclass(frozen)]
pub struct Actor(Mutex<problem::Actor>);

#[derive(FromPyObject)]
enum Seen {
    Name(String),
    Vector(Vec<f64>),
}

#[pymethods]
impl Actor {
    #[new]
    fn new(py: Python<'_>, json: String) -> PyResult<Self> {
        Ok(Self(Mutex::new(py.detach(|| problem::Actor::parse("result.json", json)).map_err(refused)?)))
    }

    fn act<'py>(&self, py: Python<'py>, seen: Seen) -> PyResult<Bound<'py, PyAny>> {
        let observation = match &seen {
            Seen::Name(name) => Observation::Name(name),
            Seen::Vector(numbers) => Observation::Vector(numbers),
        };
        let mut actor = self.0.lock().map_err(|error| PyRuntimeError::new_err(error.to_string()))?;
        match actor.act(observation).map_err(refused)? {
            Action::Name(name) => name.into_bound_py_any(py),
            Action::Vector(input) => Ok(PyArray1::from_vec(py, input).into_any()),
        }
    }

    fn reset(&self) {
        self.0.lock().map(|mut actor| actor.reset()).ok();
    }
}
