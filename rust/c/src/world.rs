//! Between pixels and positions on a calibration's plane.

use dotboost::{Calibration, Result};

use crate::model::DotboostModel;
use crate::pointers::{check_array, required};
use crate::status::{DotboostStatus, guarded};

/// Finds where pixels lie on a calibration's plane. Both arrays hold `count` pairs of x and y, and
/// they may be one array. A pixel that shows none of the plane gives NaN.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dotboost_to_world(
    calibration: Option<&DotboostModel>,
    pixels: *const f64,
    world: *mut f64,
    count: usize,
) -> DotboostStatus {
    // SAFETY: the caller gives `count` points in each.
    guarded(|| unsafe {
        map(calibration, Calibration::to_world, ("pixels", pixels), ("world", world), count)
    })
}

/// The reverse. A point behind the camera gives NaN.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dotboost_to_pixels(
    calibration: Option<&DotboostModel>,
    world: *const f64,
    pixels: *mut f64,
    count: usize,
) -> DotboostStatus {
    // SAFETY: the caller gives `count` points in each.
    guarded(|| unsafe {
        map(calibration, Calibration::to_pixels, ("world", world), ("pixels", pixels), count)
    })
}

/// # Safety
/// Each named array must be null, or hold `count` points.
unsafe fn map(
    handle: Option<&DotboostModel>,
    method: fn(&Calibration, [f64; 2]) -> Option<[f64; 2]>,
    given: (&str, *const f64),
    out: (&str, *mut f64),
    count: usize,
) -> Result<()> {
    let calibration = required("calibration", handle)?.calibration()?;
    let (from, to) = (given.1.cast::<[f64; 2]>(), out.1.cast::<[f64; 2]>());
    if count > 0 {
        check_array(given.0, from, count)?;
        check_array(out.0, to, count)?;
    }
    for at in 0..count {
        // SAFETY: both hold this point. No reference is made, so they may overlap.
        unsafe {
            to.add(at).write(method(calibration, from.add(at).read()).unwrap_or([f64::NAN; 2]))
        }
    }
    Ok(())
}
