//! Boxes, and non-maximum suppression.

mod rect;
mod suppression;

pub use rect::Rect;
pub use suppression::{Overlap, suppress};
