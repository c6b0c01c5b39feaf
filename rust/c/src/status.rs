//! Errors and panics as codes, with a message for each thread.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use dotboost::ErrorKind;

use crate::pointers::c_string;

/// Whether a call succeeded, or else the broad cause of its failure.
#[repr(i32)]
pub enum DotboostStatus {
    Ok = 0,
    /// An argument breaks a stated rule or limit.
    InvalidInput = 1,
    /// The bytes are not a model, or it is damaged or from a newer version.
    InvalidModel = 2,
    /// A file could not be read.
    Io = 3,
    /// There is not enough memory for an image of this size.
    OutOfMemory = 4,
    /// A fault in the library. Please report it, with the message.
    Internal = 5,
}

thread_local!(static MESSAGE: RefCell<CString> = RefCell::default());

/// Why this thread's latest failed call failed, in UTF-8. It is never null, and lasts until
/// another call fails on this thread.
#[unsafe(no_mangle)]
pub extern "C" fn dotboost_last_error() -> *const c_char {
    MESSAGE.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// Runs the body of a call, so that neither an error nor a panic crosses into C.
pub fn guarded(body: impl FnOnce() -> dotboost::Result<()>) -> DotboostStatus {
    // Models never change, so a panic leaves none half changed.
    let (status, message) = match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => return DotboostStatus::Ok,
        Ok(Err(error)) => (error.kind().into(), error.to_string()),
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default();
            (DotboostStatus::Internal, format!("a fault in dotboost: {text}"))
        }
    };
    // A thread that is exiting has no place for a message, and gets the code alone.
    let _ = MESSAGE.try_with(|latest| latest.replace(c_string(&message)));
    status
}

impl From<ErrorKind> for DotboostStatus {
    fn from(kind: ErrorKind) -> Self {
        match kind {
            ErrorKind::InvalidInput => Self::InvalidInput,
            ErrorKind::InvalidModel => Self::InvalidModel,
            ErrorKind::Io => Self::Io,
            ErrorKind::OutOfMemory => Self::OutOfMemory,
            _ => Self::Internal,
        }
    }
}
