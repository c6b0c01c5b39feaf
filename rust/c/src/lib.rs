//! The C library. It checks pointers, converts and calls; the logic is in the core crate.
//!
//! The doc comments of its public items are the text of `include/dotboost.h`, so they speak C.
//! What a caller must uphold is said there, beside each pointer.
#![allow(clippy::missing_safety_doc)]

mod pointers;
mod status;

mod image;
mod model;
mod options;
mod results;

mod search;
mod world;

use std::ffi::{CString, c_char};
use std::sync::LazyLock;

/// The library's version, such as "1.2.3".
#[unsafe(no_mangle)]
pub extern "C" fn dotboost_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// The instruction set in use, such as "avx2".
#[unsafe(no_mangle)]
pub extern "C" fn dotboost_simd_level() -> *const c_char {
    static NAME: LazyLock<CString> = LazyLock::new(|| pointers::c_string(dotboost::simd_level()));
    NAME.as_ptr()
}

/// Sets how many threads share one large image, for the whole process. Zero, the default, is one
/// per core. With 1 the library starts no thread. Results do not depend on it.
#[unsafe(no_mangle)]
pub extern "C" fn dotboost_set_num_threads(count: usize) {
    dotboost::set_num_threads(count);
}
