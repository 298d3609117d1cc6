//! Narrowing a proof of infeasibility to the constraints that really conflict.
//!
//! An interior-point method's proof involves every constraint that it can, bystanders included.

use super::{Settings, solve};
use crate::program::{Outcome, Program, Status};

/// Narrowing takes a solve for each name, so it is done only up to this many names…
const NAME_LIMIT: usize = 64;
/// …and this many names times matrix entries.
const WORK_LIMIT: usize = 2_000_000;

/// If `outcome` is infeasible, names of blocks that are infeasible together. Within the limits above,
/// leaving out any one of them leaves no proof.
pub fn conflict(program: &Program, outcome: &Outcome, settings: &Settings) -> Vec<String> {
    let mut names = outcome.involved(program);
    if !(2..=NAME_LIMIT).contains(&names.len()) || names.len() * program.a_entries().count() > WORK_LIMIT {
        return names;
    }
    for suspect in names.clone().into_iter().rev() {
        if !names.contains(&suspect) || settings.monitor.stopped().is_some() {
            continue;
        }
        let others =
            program.blocks.iter().filter(|block| block.name != suspect && names.contains(&block.name));
        let without = Program::linear(vec![0.0; program.variables()], others.cloned().collect());
        if let Some(proof) =
            solve(&without, settings).ok().filter(|outcome| outcome.status == Status::Infeasible)
        {
            names = proof.involved(&without);
        }
    }
    names
}
