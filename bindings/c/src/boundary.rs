//! Statuses, errors and pointers.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use bellcone::Status;

/// How a call ended. The verdicts are those of the JSON results.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum BellconeStatus {
    /// A checked optimum, a learner that ran its course, or a call that did its job.
    Ok = 0,
    /// No point is feasible, by a checked proof.
    Infeasible = 1,
    /// The objective has no bound, by a checked proof.
    Unbounded = 2,
    /// Nothing passed the check.
    Unverified = 3,
    /// A learner's numbers ran away.
    Diverged = 4,
    /// The call was refused; see `bellcone_last_error`.
    Error = -1,
}

impl From<&Status> for BellconeStatus {
    fn from(status: &Status) -> Self {
        match status {
            Status::Optimal | Status::Finished => Self::Ok,
            Status::Infeasible => Self::Infeasible,
            Status::Unbounded => Self::Unbounded,
            Status::Unverified(_) => Self::Unverified,
            Status::Diverged => Self::Diverged,
        }
    }
}

pub(crate) type Fallible<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// Why this thread's last refused call was refused. The text lives until its next refused call.
#[unsafe(no_mangle)]
pub extern "C" fn bellcone_last_error() -> *const c_char {
    LAST_ERROR.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// The result of a call, or `failure` if it fails or panics.
pub(crate) fn guarded<T>(failure: T, call: impl FnOnce() -> Fallible<T>) -> T {
    catch_unwind(AssertUnwindSafe(call))
        .unwrap_or_else(|_| Err("an internal error; please report it".into()))
        .unwrap_or_else(|error| {
            let message = CString::new(error.to_string().replace('\0', " ")).unwrap_or_default();
            LAST_ERROR.try_with(|last| last.replace(message)).ok();
            failure
        })
}

pub(crate) unsafe fn entries<'a, T>(name: &str, pointer: *const T, length: usize) -> Fallible<&'a [T]> {
    match length {
        0 => Ok(&[]),
        _ if pointer.is_null() => Err(format!("`{name}` is null").into()),
        _ if length > isize::MAX as usize / size_of::<T>() => {
            Err(format!("`{name}` cannot have {length} entries").into())
        }
        _ => Ok(unsafe { std::slice::from_raw_parts(pointer, length) }),
    }
}

/// Copies values out, unless the caller does not want them.
pub(crate) unsafe fn write<T: Copy>(target: *mut T, values: &[T]) {
    if !target.is_null() {
        unsafe { target.copy_from(values.as_ptr(), values.len()) }
    }
}

pub(crate) unsafe fn text<'a>(name: &str, pointer: *const c_char) -> Fallible<&'a str> {
    unsafe { entries(name, pointer, 1) }?;
    Ok(unsafe { CStr::from_ptr(pointer) }.to_str().map_err(|_| format!("`{name}` is not UTF-8"))?)
}

pub(crate) unsafe fn handle<'a, T>(pointer: *mut T) -> Fallible<&'a mut T> {
    unsafe { pointer.as_mut() }.ok_or_else(|| "the handle is null".into())
}

pub(crate) unsafe fn free<T>(pointer: *mut T) {
    if !pointer.is_null() {
        guarded((), || {
            drop(unsafe { Box::from_raw(pointer) });
            Ok(())
        });
    }
}
