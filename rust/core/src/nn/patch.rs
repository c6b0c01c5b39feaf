//! The part of an image that a network is shown.

use crate::geometry::TurnedRect;
use crate::image::pyramid::Pyramid;
use crate::image::resample::{Resampler, SamplingGrid};
use crate::runtime::simd::Level;

/// A box in an image. One with swapped sides stands for its mirror image.
#[derive(Clone, Copy)]
pub struct Patch<'a> {
    pub pyramid: &'a Pyramid,
    pub region: TurnedRect,
}

impl Patch<'_> {
    /// Fills the resampler's image with `size` pixels, in which the box lies upright, `inner` pixels
    /// large and `margin` from the top left. A `blur` above 1 reads from a coarser octave.
    pub fn cut(
        &self,
        level: Level,
        (inner, margin): ([f32; 2], f32),
        size: [usize; 2],
        blur: f32,
        resampler: &mut Resampler,
    ) {
        let TurnedRect { rect, angle } = self.region;
        let grid = SamplingGrid::over(rect.0, inner).shifted([-margin; 2]);
        if angle == 0.0 {
            resampler.resample(level, self.pyramid, grid, size, blur);
        } else {
            let grid = SamplingGrid { origin: self.region.place(grid.origin), ..grid };
            resampler.resample_turned(level, self.pyramid, (grid, angle), size, blur);
        }
    }
}
