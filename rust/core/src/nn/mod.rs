//! Small convolutional networks: the [`descriptor`] of a [`patch`] that they take, the [`matrix`]
//! product behind every layer, the [`network`] in floats, and its [`quantised`] form.

pub mod descriptor;
pub mod matrix;
pub mod network;
pub mod patch;
pub mod quantised;
