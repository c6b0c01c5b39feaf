//! Small convolutional networks.
//!
//! A [`network`] is an [`input`] and a list of [`layer`]s. The input is a [`patch`]'s pixels, or
//! its [`descriptor`]. Each layer is written once, over a [`matrix`] of any kind of number: training
//! runs it in floats, and detection [`quantised`].

pub mod descriptor;
pub mod input;
pub mod layer;
pub mod matrix;
pub mod network;
pub mod patch;
pub mod quantised;
