//! The crate's one error type.

/// Why a call failed. Its message names the argument, field or file at fault.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// The broad cause of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An image or an option breaks a stated rule or limit.
    InvalidInput,
    /// The bytes are not a model, or it is damaged, of another kind or from a newer version.
    InvalidModel,
    /// A file could not be read or written.
    Io,
    /// There is not enough memory for an image of this size.
    OutOfMemory,
}

/// A result with this crate's [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// An error of some kind, with its message.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    /// The broad cause.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidInput, message)
    }
}

/// Returns an invalid-input [`Error`] with the formatted message unless the condition holds.
#[doc(hidden)]
#[macro_export]
macro_rules! __ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            let kind = $crate::ErrorKind::InvalidInput;
            return Err($crate::Error::new(kind, format!($($message)+)).into());
        }
    };
}
pub use __ensure as ensure;
