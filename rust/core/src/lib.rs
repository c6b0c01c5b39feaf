//! Find objects in images on a plain CPU, with models trained by the `dotboost` Python package.
//!
//! Load a [`Detector`], a [`Matcher`] or a [`ContextPrior`] (or a [`Model`] of any kind), wrap
//! your pixels in an [`Image`], and run it. A model never changes, so threads can share one.
//!
//! ```
//! use dotboost::{DetectOptions, Detector, Image, PixelFormat};
//!
//! # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/saved/detector-1.dotboost");
//! let detector = Detector::load(path)?;
//! let bytes = vec![0u8; 640 * 480 * 3];
//! let image = Image::new(&bytes, 640, 480, PixelFormat::Bgr)?;
//! for found in detector.detect(&image, &DetectOptions::default())? {
//!     println!("{} at {:?}", detector.class_names()[found.class_id], found.rect);
//! }
//! # Ok::<(), dotboost::Error>(())
//! ```

// Each module uses only those above it, and the three models do not use each other.
mod error;

mod runtime;

mod model;

mod image;

mod geometry;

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
    expose!(error, runtime, model, image, geometry, dot, nn, detector, matcher, prior, train);
}
