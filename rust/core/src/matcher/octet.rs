//! The layout of the matcher's points: in groups of eight, with one vector for each field.

use fearless_simd::{f32x8, prelude::*};

/// One value for each of eight points.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(32))]
pub struct Octet(pub [f32; 8]);

impl Octet {
    /// The columns of up to eight rows. Missing rows are zero.
    pub fn columns<const N: usize>(rows: &[[f32; N]]) -> [Self; N] {
        std::array::from_fn(|column| {
            Self(std::array::from_fn(|lane| rows.get(lane).map_or(0.0, |row| row[column])))
        })
    }

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> f32x8<S> {
        f32x8::load_array(simd, self.0)
    }

    #[inline(always)]
    pub fn pair<S: Simd>(simd: S, pair: &[Self; 2]) -> [f32x8<S>; 2] {
        [pair[0].load(simd), pair[1].load(simd)]
    }
}
