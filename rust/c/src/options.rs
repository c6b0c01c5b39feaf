//! Options in structs that can grow. Each begins with the size that its caller was compiled with.

use std::ptr::null;

use dotboost::Result;

use crate::model::DotboostModel;
use crate::pointers::{check_array, invalid};
use crate::results::DotboostBox;
use crate::status::{DotboostStatus, guarded};

/// In place of a threshold or a size: the model's own.
pub const DOTBOOST_DEFAULT: i32 = -1;

/// What dotboost_detect() looks for. Fill it with dotboost_detect_options_init() first.
#[repr(C)]
pub struct DotboostDetectOptions {
    pub struct_size: usize,
    /// The least confidence to report; 0 gives every candidate.
    pub threshold: f32,
    /// The smallest object, as the square root of its box's area in pixels. Larger is faster.
    pub min_size: f32,
    /// The largest object. By default there is no limit.
    pub max_size: f32,
    /// A box to search, or null for the whole image.
    pub region: *const DotboostBox,
    /// A context prior, to search only the places and sizes that it finds likely; or null.
    pub prior: *const DotboostModel,
}

/// What dotboost_match() looks for. Fill it with dotboost_match_options_init() first.
#[repr(C)]
pub struct DotboostMatchOptions {
    pub struct_size: usize,
    /// The least confidence to report; 0 gives every candidate.
    pub threshold: f32,
    /// Stop at this many matches, or 0 for no limit.
    pub max_matches: usize,
    /// A box that a match's middle must lie in, or null.
    pub region: *const DotboostBox,
    /// In place of `region`: width * height bytes, row by row, that are not 0 in the region.
    pub mask: *const u8,
    /// The least and the greatest angle in degrees, within those that were added; or null.
    pub angles: *const f32,
    /// The same for scale.
    pub scales: *const f32,
    /// The ids of the classes to look for, or null for all.
    pub classes: *const usize,
    pub class_count: usize,
    /// A calibration, to allow for the lens and the slant and to give world positions; or null.
    /// Angles and scales are then those of the frame as seen from straight above.
    pub calibration: *const DotboostModel,
}

/// Sets every option to its default. Pass `sizeof *options` as the size.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dotboost_detect_options_init(
    options: *mut DotboostDetectOptions,
    size: usize,
) -> DotboostStatus {
    // SAFETY: the caller gives `size` bytes.
    guarded(|| unsafe { DotboostDetectOptions::init(options, size) })
}

/// Sets every option to its default. Pass `sizeof *options` as the size.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dotboost_match_options_init(
    options: *mut DotboostMatchOptions,
    size: usize,
) -> DotboostStatus {
    // SAFETY: the caller gives `size` bytes.
    guarded(|| unsafe { DotboostMatchOptions::init(options, size) })
}

impl Options for DotboostDetectOptions {
    fn defaults(struct_size: usize) -> Self {
        let [threshold, min_size, max_size] = [DOTBOOST_DEFAULT as f32; 3];
        Self { struct_size, threshold, min_size, max_size, region: null(), prior: null() }
    }
}

impl Options for DotboostMatchOptions {
    fn defaults(struct_size: usize) -> Self {
        Self {
            struct_size,
            threshold: DOTBOOST_DEFAULT as f32,
            max_matches: 0,
            region: null(),
            mask: null(),
            angles: null(),
            scales: null(),
            classes: null(),
            class_count: 0,
            calibration: null(),
        }
    }
}

/// A value, unless it stands for the default.
pub fn given(value: f32) -> Option<f32> {
    (value != DOTBOOST_DEFAULT as f32).then_some(value)
}

/// A struct of numbers and raw pointers whose first field is its size.
///
/// An older caller's is shorter than ours, so only that many bytes are ever touched. A new field
/// must start past the old end, not in its padding.
pub trait Options: Sized {
    fn defaults(struct_size: usize) -> Self;

    /// # Safety
    /// `out` must be null, or lead to `size` bytes.
    unsafe fn init(out: *mut Self, size: usize) -> Result<()> {
        check_array("options", out, 1)?;
        let defaults = Self::defaults(Self::checked_size(size)?);
        // SAFETY: both have `size` bytes.
        unsafe { out.cast::<u8>().copy_from((&raw const defaults).cast(), size) };
        Ok(())
    }

    /// The caller's options, with the default for each that its struct lacks. Null is all defaults.
    ///
    /// # Safety
    /// `given` must be null, or lead to as many bytes as its first field says.
    unsafe fn read(given: *const Self) -> Result<Self> {
        let mut options = Self::defaults(size_of::<Self>());
        if !given.is_null() {
            // SAFETY: both have `size` bytes, and any bytes are valid numbers and raw pointers.
            unsafe {
                let size = Self::checked_size(given.cast::<usize>().read_unaligned())?;
                (&raw mut options).cast::<u8>().copy_from(given.cast(), size);
            }
        }
        Ok(options)
    }

    fn checked_size(size: usize) -> Result<usize> {
        let ours = size_of::<Self>();
        if (1..=ours).contains(&size) && size.is_multiple_of(size_of::<usize>()) {
            return Ok(size);
        }
        Err(invalid(format!(
            "the options' struct_size is {size}, and this library's is {ours}: they were not \
             initialised, or the header is newer than the library"
        )))
    }
}
