//! Boxes, and non-maximum suppression.

mod rect;
mod suppression;
mod turned;

pub use rect::Rect;
#[cfg(feature = "train")]
pub use suppression::suppress;
pub use suppression::{Overlap, suppress_turned};
pub use turned::TurnedRect;
