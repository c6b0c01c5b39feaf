//! Everything in dotboost that runs per pixel, window or sample.
//!
//! An image becomes boxes by way of these modules, in order: [`pyramid`], [`resample`],
//! [`orientation`], [`cascade`] (built on [`template`]), [`boxes`], then [`verifier`] (built on
//! [`descriptor`] and a [`quantised`] [`network`]). [`search`] and [`detector`] drive them.
//!
//! [`matcher`] shares that road as far as the cascade. Each candidate's [`pose`] is then fitted to
//! the [`edges`] of its [`shape`], its [`flats`] are checked, and [`duplicates`] are dropped.
//!
//! [`prior`] sends patches of an image's [`channels`] down a [`forest`].
//!
//! Training uses [`window`], [`boosting`], [`distortion`], [`descent`] and [`growing`] as well.

pub mod boosting;
pub mod boxes;
pub mod cascade;
pub mod channels;
pub mod descent;
pub mod descriptor;
pub mod detector;
pub mod distortion;
pub mod duplicates;
pub mod edges;
pub mod error;
pub mod evidence;
pub mod flats;
pub mod forest;
pub mod growing;
pub mod matcher;
pub mod matrix;
pub mod network;
pub mod orientation;
pub mod plane;
pub mod pose;
pub mod prior;
pub mod pyramid;
pub mod quantised;
pub mod raster;
pub mod resample;
pub mod search;
pub mod shape;
pub mod simd;
pub mod template;
pub mod threads;
pub mod verifier;
pub mod window;
