//! Any problem, as JSON.

use std::ffi::{CString, c_char};

use bellcone::problem::{Input, Problem};

use crate::boundary::{BellconeStatus, guarded, text, write};
use crate::settings::{BellconeSettings, Workers};

/// Solves a problem with the keys of a problem file. Paths in it are relative to the working folder.
/// `result` gets the JSON result, for `bellcone_string_free`, or null if the problem is refused.
///
/// # Safety
/// `problem` is a C string. The other two are valid or null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bellcone_solve_json(
    problem: *const c_char,
    settings: *const BellconeSettings,
    result: *mut *mut c_char,
) -> BellconeStatus {
    guarded(BellconeStatus::Error, || unsafe {
        write(result, &[std::ptr::null_mut()]);
        let input = Input::text("problem.json", text("problem", problem)?);
        let report = Workers::new(settings)?.run(|settings| Ok(Problem::load(&input)?.solve(&settings)?))?;
        if !result.is_null() {
            write(result, &[CString::new(serde_json::to_string(&report)?)?.into_raw()]);
        }
        Ok((&report.status).into())
    })
}

/// Frees a result.
///
/// # Safety
/// It came from `bellcone_solve_json` and is unchanged, or is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bellcone_string_free(result: *mut c_char) {
    if !result.is_null() {
        drop(unsafe { CString::from_raw(result) });
    }
}
