//! Everything in dotboost that runs per pixel, window or sample.
//!
//! An image becomes boxes by way of these modules, in order: [`pyramid`], [`resample`],
//! [`orientation`], [`cascade`] (built on [`template`]), [`boxes`], then [`verifier`] (built on
//! [`descriptor`] and [`network`]). [`search`] and [`detector`] drive them.
//!
//! Training uses [`window`], [`boosting`], [`distortion`] and [`descent`] as well.

pub mod boosting;
pub mod boxes;
pub mod cascade;
pub mod descent;
pub mod descriptor;
pub mod detector;
pub mod distortion;
pub mod error;
pub mod matrix;
pub mod network;
pub mod orientation;
pub mod pyramid;
pub mod raster;
pub mod resample;
pub mod search;
pub mod simd;
pub mod template;
pub mod threads;
pub mod verifier;
pub mod window;
