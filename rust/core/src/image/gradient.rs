//! Gradients in integer vectors, and the choice of the strongest among colour channels.

use fearless_simd::prelude::*;

/// A gradient at a vector of pixels. Its magnitude is the longer component plus half the shorter.
#[derive(Clone, Copy)]
pub(crate) struct Gradient<V> {
    pub x: V,
    pub y: V,
    pub magnitude: V,
}

impl<V> Gradient<V> {
    #[inline(always)]
    pub fn new<S: Simd>(x: V, y: V) -> Self
    where
        V: SimdInt<S>,
    {
        Self { x, y, magnitude: x.abs().max(y.abs()) + (x.abs().min(y.abs()) >> 1) }
    }

    /// In each lane, the other gradient if it is stronger.
    #[inline(always)]
    pub fn or_stronger<S: Simd>(self, other: Self) -> Self
    where
        V: SimdInt<S>,
    {
        let stronger = other.magnitude.simd_gt(self.magnitude);
        Self {
            x: stronger.select(other.x, self.x),
            y: stronger.select(other.y, self.y),
            magnitude: self.magnitude.max(other.magnitude),
        }
    }
}
