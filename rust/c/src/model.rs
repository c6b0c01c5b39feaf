//! Loading a model, and asking what it is.

use std::ffi::{CStr, CString, c_char, c_void};
use std::mem::MaybeUninit;
use std::path::Path;

use dotboost::{Calibration, Error, Model, Result};

use crate::pointers::{c_string, hand_over, invalid, required, slice};
use crate::status::{DotboostStatus, guarded};

/// A model of any kind. It keeps the memory that its largest frame needed, until it is freed.
pub struct DotboostModel {
    pub(crate) model: Model,
    class_names: Vec<CString>,
}

/// What a model does.
#[repr(i32)]
pub enum DotboostKind {
    /// The kind of a null pointer.
    None = 0,
    /// For dotboost_detect().
    Detector = 1,
    /// For dotboost_match().
    Matcher = 2,
    /// For dotboost_propose().
    Prior = 3,
    /// For dotboost_to_world(), and the options of dotboost_match().
    Calibration = 4,
}

impl DotboostModel {
    fn new(model: Model) -> Self {
        Self { class_names: model.class_names().iter().map(|name| c_string(name)).collect(), model }
    }

    pub(crate) fn calibration(&self) -> Result<&Calibration> {
        match &self.model {
            Model::Calibration(calibration) => Ok(calibration),
            _ => Err(self.is_not("calibration")),
        }
    }

    /// The error for a call that needs another kind of model.
    pub(crate) fn is_not(&self, wanted: &str) -> Error {
        invalid(format!("expected a {wanted}, got a {}", self.model.kind()))
    }
}

/// Reads a model file. It holds only data, all of which is checked. On Windows the path is UTF-8.
/// On failure, `*model` is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dotboost_model_load(
    path: *const c_char,
    model: Option<&mut MaybeUninit<*mut DotboostModel>>,
) -> DotboostStatus {
    // SAFETY: the caller gives a C string, or null.
    let path = (!path.is_null()).then(|| unsafe { CStr::from_ptr(path) });
    let load = || Model::load(as_path(required("path", path)?)?).map(DotboostModel::new);
    guarded(|| hand_over("model", model, load))
}

/// The same from the bytes of a model file, which you may free afterwards.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dotboost_model_from_bytes(
    bytes: *const c_void,
    size: usize,
    model: Option<&mut MaybeUninit<*mut DotboostModel>>,
) -> DotboostStatus {
    // SAFETY: the caller gives `size` bytes.
    let bytes = unsafe { slice("bytes", bytes.cast::<u8>(), size) };
    guarded(|| hand_over("model", model, || Model::from_bytes(bytes?).map(DotboostModel::new)))
}

/// Frees a model that no thread is using. Null is ignored.
#[unsafe(no_mangle)]
pub extern "C" fn dotboost_model_free(model: Option<Box<DotboostModel>>) {
    drop(model);
}

/// What kind of model the file held.
#[unsafe(no_mangle)]
pub extern "C" fn dotboost_model_kind(model: Option<&DotboostModel>) -> DotboostKind {
    match model.map(|handle| &handle.model) {
        Some(Model::Detector(_)) => DotboostKind::Detector,
        Some(Model::Matcher(_)) => DotboostKind::Matcher,
        Some(Model::ContextPrior(_)) => DotboostKind::Prior,
        Some(Model::Calibration(_)) => DotboostKind::Calibration,
        _ => DotboostKind::None,
    }
}

/// The number of its classes, or 0 for a null pointer.
#[unsafe(no_mangle)]
pub extern "C" fn dotboost_model_class_count(model: Option<&DotboostModel>) -> usize {
    model.map_or(0, |model| model.class_names.len())
}

/// The name of a class in UTF-8, or null if there is none. It lasts as long as the model.
#[unsafe(no_mangle)]
pub extern "C" fn dotboost_model_class_name(
    model: Option<&DotboostModel>,
    class_id: usize,
) -> *const c_char {
    let name = model.and_then(|model| model.class_names.get(class_id));
    name.map_or(std::ptr::null(), |name| name.as_ptr())
}

/// The least confidence that a detector or a matcher reports by default. Otherwise 0.
#[unsafe(no_mangle)]
pub extern "C" fn dotboost_model_threshold(model: Option<&DotboostModel>) -> f32 {
    match model.map(|handle| &handle.model) {
        Some(Model::Detector(detector)) => detector.threshold(),
        Some(Model::Matcher(matcher)) => matcher.threshold(),
        _ => 0.0,
    }
}

#[cfg(unix)]
fn as_path(text: &CStr) -> Result<&Path> {
    use std::os::unix::ffi::OsStrExt;
    Ok(std::ffi::OsStr::from_bytes(text.to_bytes()).as_ref())
}

#[cfg(not(unix))]
fn as_path(text: &CStr) -> Result<&Path> {
    text.to_str().map(Path::new).map_err(|_| invalid("the path must be UTF-8"))
}
