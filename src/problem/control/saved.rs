//! Controllers in results: writing them, and reading them back.

use std::path::Path;

use faer::Mat;
use serde::Deserialize;

use crate::format::{InputError, Text};
use crate::lqr::{Controller, Running};
use crate::problem::datum::Datum;
use crate::problem::{Field, Report};

pub(super) fn add(controller: Controller, report: &mut Report) {
    let list = |matrices: Vec<Mat<f64>>| Field::List(matrices.into_iter().map(Field::Matrix).collect());
    report.fields.extend(match controller {
        Controller::Static(k) => vec![("gain", Field::Matrix(k))],
        Controller::Scheduled(gains) => {
            vec![("gain", Field::Matrix(gains[0].clone())), ("stage_gains", list(gains))]
        }
        Controller::Response { x, u } => vec![("response_x", list(x)), ("response_u", list(u))],
    });
}

#[derive(Deserialize)]
struct Saved {
    gain: Option<Datum>,
    stage_gains: Option<Vec<Datum>>,
    response_x: Option<Vec<Datum>>,
    response_u: Option<Vec<Datum>>,
    operating_point: Option<Origin>,
}

#[derive(Deserialize)]
struct Origin {
    x: Vec<f64>,
    u: Vec<f64>,
}

/// The controller in a JSON result of `[lqr]`, `[robust_lqr]` or `[adaptive_lqr]`, ready to run around its operating point.
///
/// ```
/// use bellcone::sim::{Policy, stream};
///
/// let (file, mut input) = (tempfile::NamedTempFile::new()?, [0.0]);
/// std::fs::write(&file, r#"{ "gain": [[0.5, 1.0]] }"#)?;
/// bellcone::problem::load_controller(&file)?.act(&[2.0, 1.0], &mut stream(0, 0), &mut input);
/// assert_eq!(input, [-2.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn load_controller(path: impl AsRef<Path>) -> Result<Running, InputError> {
    controller_in(&Text::read(path.as_ref())?)
}

pub(in crate::problem) fn controller_in(text: &Text) -> Result<Running, InputError> {
    let saved: Saved = serde_json::from_str(text.as_str())
        .map_err(|error| text.error(format!("this is no JSON result: {error}")))?;
    let matrices = |list: Vec<Datum>| list.iter().map(Datum::matrix).collect::<Result<Vec<_>, _>>();
    let controller = match (saved.response_x.zip(saved.response_u), saved.stage_gains, saved.gain) {
        (Some((x, u)), ..) => matrices(x).and_then(|x| Ok(Controller::Response { x, u: matrices(u)? })),
        (_, Some(gains), _) => matrices(gains).map(Controller::Scheduled),
        (.., Some(gain)) => gain.matrix().map(Controller::Static),
        _ => {
            Err("the result has no controller: neither `gain`, nor `response_x` with `response_u`".to_owned())
        }
    };
    let controller = controller.map_err(|cause| text.error(cause))?;
    let running = match saved.operating_point {
        Some(Origin { x, u }) => controller.start_around(x, u),
        None => controller.start(),
    };
    running.map_err(|error| text.error(error))
}
