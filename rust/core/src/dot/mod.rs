//! Dominant orientation templates (DOT).
//!
//! An image is coded as one byte per cell ([`orientation`]). A [`template`] counts the cells of a
//! [`window`] that it matches, a [`cascade`] sums the votes of many, and [`search`] runs cascades
//! over every position and size.

pub mod cascade;
pub mod orientation;
pub mod search;
pub mod template;
pub mod window;
