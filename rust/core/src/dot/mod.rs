//! Dominant orientation templates (DOT).
//!
//! An image is coded as one byte per cell ([`orientation`]). A [`template`] counts the cells of a
//! [`window`] that it matches, a [`cascade`] sums the votes of many, a [`scan`] runs that at every
//! position, and a [`search`] at every size.

pub mod cascade;
pub mod orientation;
pub mod scan;
pub mod search;
pub mod template;
pub mod window;
