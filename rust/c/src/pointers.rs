//! A caller's pointers as Rust's references, and the reverse.

use std::ffi::CString;
use std::mem::MaybeUninit;

use dotboost::{Error, ErrorKind, Result};

pub fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidInput, message)
}

/// An argument that may not be null.
pub fn required<T>(name: &str, pointer: Option<T>) -> Result<T> {
    pointer.ok_or_else(|| invalid(format!("{name} is null")))
}

/// An array. It may be null if it is empty.
///
/// # Safety
/// A pointer that passes the checks here must lead to `count` values that outlive the slice.
pub unsafe fn slice<'a, T>(name: &str, start: *const T, count: usize) -> Result<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    check_array(name, start, count)?;
    // SAFETY: it is not null, is aligned and is not too long. The caller vouches for the rest.
    Ok(unsafe { std::slice::from_raw_parts(start, count) })
}

/// Refuses what cannot be an array of `count` values.
pub fn check_array<T>(name: &str, start: *const T, count: usize) -> Result<()> {
    if start.is_null() {
        Err(invalid(format!("{name} is null")))
    } else if !start.is_aligned() {
        Err(invalid(format!("{name} must be aligned to {} bytes", align_of::<T>())))
    } else if count > isize::MAX as usize / size_of::<T>() {
        Err(invalid(format!("{name} is larger than memory can be: is a size negative?")))
    } else {
        Ok(())
    }
}

/// Makes a value that the caller then owns. If that fails, the caller's pointer is null.
pub fn hand_over<T>(
    name: &str,
    out: Option<&mut MaybeUninit<*mut T>>,
    make: impl FnOnce() -> Result<T>,
) -> Result<()> {
    let out = required(name, out)?.write(std::ptr::null_mut());
    *out = Box::into_raw(Box::new(make()?));
    Ok(())
}

/// Text for C, where a NUL would cut it short.
pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\u{fffd}")).unwrap_or_default()
}
