//! Gradients in integer vectors, and the choice of the strongest among colour channels.

use fearless_simd::{i16x16, prelude::*};

/// A gradient at 16 pixels. Its magnitude is the longer component plus half the shorter.
#[derive(Clone, Copy)]
pub(crate) struct Gradient<S: Simd> {
    pub x: i16x16<S>,
    pub y: i16x16<S>,
    pub magnitude: i16x16<S>,
}

impl<S: Simd> Gradient<S> {
    #[inline(always)]
    pub fn new(x: i16x16<S>, y: i16x16<S>) -> Self {
        Self { x, y, magnitude: x.abs().max(y.abs()) + (x.abs().min(y.abs()) >> 1) }
    }

    /// In each lane, the other gradient if it is stronger.
    #[inline(always)]
    pub fn or_stronger(self, other: Self) -> Self {
        let stronger = other.magnitude.simd_gt(self.magnitude);
        Self {
            x: stronger.select(other.x, self.x),
            y: stronger.select(other.y, self.y),
            magnitude: self.magnitude.max(other.magnitude),
        }
    }
}
