//! The tables of linear control: `[lqr]`, `[robust_lqr]` and `[adaptive_lqr]`.

mod adaptive;
mod lqr;
mod model;
mod robust;
mod saved;
mod structure;

pub(super) use adaptive::AdaptiveTable;
pub(super) use lqr::LqrTable;
pub(super) use robust::RobustTable;
pub(super) use saved::controller_in;
pub use saved::load_controller;
pub(crate) use structure::{BoundKey, ControllerKey, FIRST_EPOCH};

use std::error::Error;

use super::Report;
use crate::lqr::LqrError;
use crate::program::Status;

/// Work that was cut short is a verdict, and no fault of the input.
fn unless_stopped(kind: &'static str, report: Result<Report, LqrError>) -> Result<Report, Box<dyn Error>> {
    match report {
        Err(LqrError::Stopped(stop)) => Ok(Report::empty(kind, Status::Unverified(stop.into()))),
        Err(error @ (LqrError::Flawed(_) | LqrError::Unexcited(_))) => {
            Err(format!("`{kind}.data`: {error}").into())
        }
        other => Ok(other?),
    }
}
