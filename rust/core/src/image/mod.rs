//! Pixels: from a caller's [`view`] of any [`depth`], to 8-bit [`pixels`], to a [`pyramid`] that
//! can be read on a grid ([`resample`]) or at scattered points ([`sampler`]).

pub mod depth;
pub mod gradient;
pub mod pixels;
pub mod pyramid;
pub mod raster;
pub mod resample;
pub mod sampler;
pub mod view;
