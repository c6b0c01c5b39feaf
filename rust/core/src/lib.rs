#![doc = include_str!("../README.md")]

// Each module uses only those above it, and the three models do not use each other.
mod error;

mod runtime;

mod model;

mod image;

mod geometry;

mod calibration;

mod dot;

mod nn;

mod detector;
mod matcher;
mod prior;

mod any_model;

#[cfg(feature = "train")]
mod train;

#[cfg(all(test, feature = "train"))]
mod tests;

pub use any_model::Model;
pub use calibration::Calibration;
pub use detector::{DetectOptions, Detection, Detector};
pub use error::{Error, ErrorKind, Result};
pub use geometry::Rect;
pub use image::view::{Image, PixelFormat, Sample};
pub use matcher::{Match, MatchOptions, Matcher, Region};
pub use prior::ContextPrior;
pub use runtime::simd::simd_level;
pub use runtime::threads::{num_threads, set_num_threads};

/// The private modules, for the Python extension and the benchmarks. They change without notice.
#[cfg(feature = "train")]
#[doc(hidden)]
pub mod internals {
    macro_rules! expose {
        ($($name:ident),*) => { $(pub mod $name { pub use crate::$name::*; })* };
    }
    expose!(error, runtime, model, image, geometry, calibration, dot, nn);
    expose!(detector, matcher, prior, train);
}
