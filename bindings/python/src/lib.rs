//! The native part of the Python package. It only converts.

mod arrays;
mod control;
mod environment;
mod problem;
mod process;
mod program;
mod result;
mod running;
mod sweep;
mod table;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// It asks for huge pages, which speeds up large solves.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

pyo3::create_exception!(
    bellcone,
    InputError,
    PyValueError,
    "Bad input. The message names the place and the cause."
);

fn refused(error: impl std::fmt::Display) -> PyErr {
    InputError::new_err(error.to_string())
}

/// Runs the command line, and returns its exit code.
#[pyfunction]
fn main(py: Python<'_>, words: Vec<std::ffi::OsString>) -> u8 {
    py.detach(|| bellcone::cli::run(words))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        InputError,
        control::{Mpc, Step, dlqr},
        main,
        problem::{Input, differences, snapshot, solve},
        process::Mdp,
        program::Program,
        result::{Actor, Report},
        running::Options,
        sweep::{Sweep, trials},
        table::table,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
