//! Models as plain data, and the file that holds them. docs/model-file.md describes the format.

pub mod file;
mod format1;
pub mod record;

use crate::error::{Result, ensure};

pub(crate) fn check_threshold(threshold: f32) -> Result<f32> {
    ensure!((0.0..=1.0).contains(&threshold), "threshold must be from 0 to 1, got {threshold}");
    Ok(threshold)
}

/// Gives a model type its methods for loading and saving. The type supplies `from_record`, which
/// checks every field, and `record`. One that has no classes uses `@files`, and writes its `Debug`.
macro_rules! impl_storage {
    ($model:ident, $kind:literal) => {
        impl_storage!(@files $model, $kind);

        impl std::fmt::Debug for $model {
            fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
                write!(out, "<{} of {:?}>", $kind, self.class_names())
            }
        }
    };
    (@files $model:ident, $kind:literal) => {
        impl $model {
            pub(crate) const KIND: &str = $kind;

            /// Reads a model file. It holds only data, all of which is checked.
            pub fn load(path: impl AsRef<std::path::Path>) -> $crate::Result<Self> {
                $crate::model::file::load(path.as_ref(), Self::from_bytes)
            }

            /// Reads the bytes of a model file.
            pub fn from_bytes(bytes: &[u8]) -> $crate::Result<Self> {
                $crate::model::file::decode(bytes)?.into_model($kind, Self::from_record)
            }

            /// Writes a model file. If that fails, a file already at the path stays whole.
            pub fn save(&self, path: impl AsRef<std::path::Path>) -> $crate::Result<()> {
                $crate::model::file::save(path.as_ref(), &self.to_bytes()?)
            }

            /// The bytes that [`save`](Self::save) writes.
            pub fn to_bytes(&self) -> $crate::Result<Vec<u8>> {
                $crate::model::file::encode($kind, &self.record())
            }
        }
    };
}
pub(crate) use impl_storage;
