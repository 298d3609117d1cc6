//! An MPC controller.

use std::ffi::c_char;

use bellcone::mpc::Controller;
use bellcone::problem::{Input, Problem};

use crate::boundary::{BellconeStatus, entries, free, guarded, handle, text, write};
use crate::settings::{BellconeSettings, Workers};

/// A controller. Its steps run on the caller's thread and allocate nothing. One thread may use it at a time.
pub struct BellconeMpc(Controller);

/// A limit that an infeasible step cannot keep.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct BellconeConflict {
    /// Its key, such as "state_max", as a C string.
    pub limit: [c_char; 24],
    /// Its entry, from 0.
    pub entry: usize,
    /// Its stage.
    pub stage: usize,
}

/// Sets up the controller of a JSON problem with the one key "mpc". Gives null if it is refused.
/// Its steps use the `tolerance` of the settings alone.
///
/// # Safety
/// `problem` is a C string, and `settings` is valid or null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bellcone_mpc_new(
    problem: *const c_char,
    settings: *const BellconeSettings,
) -> *mut BellconeMpc {
    guarded(std::ptr::null_mut(), || unsafe {
        let input = Input::text("problem.json", text("problem", problem)?);
        let controller = Workers::new(settings)?
            .run(|settings| Ok(Problem::load(&input)?.mpc()?.controller(&settings)?))?;
        Ok(Box::into_raw(Box::new(BellconeMpc(controller))))
    })
}

/// Plans from the measured state, and writes the input to apply. Unless the status is an error, that input is finite and
/// within its limits. An infeasible step fills `conflict`, unless that is null.
///
/// # Safety
/// `state` and `input` have the given numbers of entries.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bellcone_mpc_step(
    mpc: *mut BellconeMpc,
    state: *const f64,
    states: usize,
    input: *mut f64,
    inputs: usize,
    conflict: *mut BellconeConflict,
) -> BellconeStatus {
    guarded(BellconeStatus::Error, || unsafe {
        let controller = &mut handle(mpc)?.0;
        if input.is_null() || inputs != controller.problem().sizes().1 {
            return Err(
                format!("`input` needs room for exactly {} entries", controller.problem().sizes().1).into()
            );
        }
        let step = controller.step(entries("state", state, states)?)?;
        write(input, step.input);
        if let Some(found) = step.conflict {
            let limit = std::array::from_fn(|place| {
                found.limit.as_bytes().get(place).map_or(0, |&letter| letter as c_char)
            });
            write(conflict, &[BellconeConflict { limit, entry: found.entry, stage: found.stage }]);
        }
        Ok((&step.status).into())
    })
}

/// Replaces a signal from the next step on: "reference", "state_max", or any other such key of the problem. `values` is
/// one vector, or the rows of the coming steps. "previous_input" gives the input that was really applied.
///
/// # Safety
/// `name` is a C string, and `values` has `length` entries.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bellcone_mpc_set(
    mpc: *mut BellconeMpc,
    name: *const c_char,
    values: *const f64,
    length: usize,
) -> BellconeStatus {
    guarded(BellconeStatus::Error, || unsafe {
        let (controller, values) = (&mut handle(mpc)?.0, entries("values", values, length)?);
        match text("name", name)? {
            "previous_input" => controller.set_previous_input(values)?,
            name => controller.set(name.parse()?, values)?,
        }
        Ok(BellconeStatus::Ok)
    })
}

/// Caps the pivots of a step, beyond which it is unverified.
///
/// # Safety
/// `mpc` came from `bellcone_mpc_new`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bellcone_mpc_set_iteration_limit(
    mpc: *mut BellconeMpc,
    limit: usize,
) -> BellconeStatus {
    guarded(BellconeStatus::Error, || {
        unsafe { handle(mpc) }?.0.set_iteration_limit(limit);
        Ok(BellconeStatus::Ok)
    })
}

/// Frees a controller.
///
/// # Safety
/// It came from `bellcone_mpc_new`, or is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bellcone_mpc_free(mpc: *mut BellconeMpc) {
    unsafe { free(mpc) }
}
