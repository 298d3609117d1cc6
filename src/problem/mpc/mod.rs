//! The tables of receding-horizon control: `[mpc]`, `[learning_mpc]` and `[nonlinear_mpc]`.

mod figures;
mod linear;
mod nonlinear;
mod stored;
mod table;

pub(super) use nonlinear::NonlinearTable;
pub(super) use table::MpcTable;

use super::{Field, Report};
use crate::mpc::{Plan, Run};
use crate::program::Status;

/// The verdict on a run, from the plan that was worst.
fn verdict(kind: &'static str, status: Status, worst: Option<&Plan>, step: usize) -> Report {
    let mut report = Report::empty(kind, status);
    if let Some(plan) = worst {
        (report.solver, report.certificate) = (plan.solver, plan.certificate);
        if plan.status == Status::Infeasible {
            report.warnings.push(format!("at step {step}, no plan keeps {}", plan.conflict.join(" and ")));
            report.fields.push(("conflict", Field::names(plan.conflict.clone())));
        } else if !plan.status.is_optimal() {
            report.warnings.push(format!("the run ends at step {step}, whose plan is not verified"));
        }
    }
    report
}

fn closed_loop(kind: &'static str, run: &Run, (n, m): (usize, usize)) -> Report {
    let mut report = verdict(kind, run.status.clone(), Some(&run.worst), run.step_seconds.len());
    (report.objective, report.iterations) = (run.first.objective, run.iterations);
    report.unit = if report.objective.is_normal() { report.objective.min(1.0) } else { 1.0 };
    report.fields.extend([
        ("inputs", Field::rows(&run.inputs, m)),
        ("states", Field::rows(&run.states, n)),
        ("step_seconds", Field::Numbers(run.step_seconds.clone())),
        ("plan", Field::rows(&run.first.inputs, m)),
    ]);
    report
}
