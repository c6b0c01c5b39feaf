//! Reading an image at scattered points, eight at a time.

use fearless_simd::{f32x8, i32x8, prelude::*, u32x8};

use crate::image::pixels::Pixels;
use crate::image::pyramid::Pyramid;
use crate::runtime::simd::inlined;

/// An octave of a pyramid or a caller's own pixels, read in the original's coordinates.
#[derive(Clone, Copy)]
pub struct PointSampler<'a> {
    bytes: &'a [u8],
    size: [usize; 2],
    /// Distances between columns, rows and channels. The last is 0 for grey.
    steps: [usize; 3],
    pixel: f32,
}

impl<'a> PointSampler<'a> {
    /// The finest source with pixels no larger than about `spacing`.
    pub fn for_spacing(pixels: Pixels<'a>, pyramid: &'a Pyramid, spacing: f32) -> Self {
        let (octave, pixel) = pyramid.octave(1.3 * spacing);
        if pixel > 1.3 * spacing {
            return Self::of(pixels);
        }
        let apart = if octave.channels == 1 { 0 } else { octave.stride };
        let steps = [1, octave.stride * octave.channels, apart];
        Self { bytes: &octave.values, size: [octave.width, octave.height], steps, pixel }
    }

    pub fn of(pixels: Pixels<'a>) -> Self {
        let (size, channels) = (pixels.size(), pixels.channels);
        Self {
            bytes: pixels.bytes,
            size,
            steps: [channels, pixels.stride, channels / 3],
            pixel: 1.0,
        }
    }

    /// The byte of the pixel at or before each point, kept off the last row and column; and how
    /// far past that pixel the point is.
    #[inline(always)]
    fn locate<S: Simd>(&self, points: [f32x8<S>; 2]) -> (i32x8<S>, [f32x8<S>; 2]) {
        let axis = inlined!(|axis: usize| {
            let last = (self.size[axis] - 1) as f32;
            let at = (points[axis] * (1.0 / self.pixel) - 0.5).max(0.0).min(last);
            let before = at.floor().min((last - 1.0).max(0.0));
            (before.to_int::<i32x8<S>>() * self.steps[axis] as i32, at - before)
        });
        let ((column, across), (row, down)) = (axis(0), axis(1));
        (row + column, [across, down])
    }

    /// The four bytes from each start, lowest first. Those past the end read as zero.
    #[inline(always)]
    fn gather<S: Simd>(&self, simd: S, starts: i32x8<S>) -> i32x8<S> {
        let Some(last) = self.bytes.len().checked_sub(4) else { return i32x8::splat(simd, 0) };
        let (starts, mut words) = (starts.cast_unsigned(), [0; 8]);
        let inside = starts.min(last as u32);
        for (word, start) in words.iter_mut().zip(*inside) {
            // SAFETY: `start` is at most `last`, which is four bytes from the end.
            let bytes = unsafe { self.bytes.get_unchecked(start as usize..start as usize + 4) };
            *word = u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]);
        }
        (u32x8::load_array(simd, words) >> ((starts - inside).min(3) << 3)).cast_signed()
    }

    /// Bilinear samples, each from its own channel. One word holds a pixel and the next.
    #[inline(always)]
    pub(crate) fn sample<S: Simd>(
        &self,
        simd: S,
        points: [f32x8<S>; 2],
        channels: i32x8<S>,
    ) -> f32x8<S> {
        let (starts, [across, down]) = self.locate(points);
        let starts = starts + channels * self.steps[2] as i32;
        let row = inlined!(|starts| {
            let words = self.gather(simd, starts);
            let (left, right) = (words & 255, (words >> (8 * self.steps[0] as u32)) & 255);
            (right - left).to_float::<f32x8<S>>().mul_add(across, left.to_float::<f32x8<S>>())
        });
        let upper = row(starts);
        (row(starts + self.steps[1] as i32) - upper).mul_add(down, upper)
    }

    /// Bilinear samples of blue, green and red.
    #[inline(always)]
    pub(crate) fn colours<S: Simd>(&self, simd: S, points: [f32x8<S>; 2]) -> [f32x8<S>; 3] {
        let channel = inlined!(|channel| self.sample(simd, points, i32x8::splat(simd, channel)));
        if !self.is_colour() {
            return [channel(0); 3];
        }
        if self.steps[2] != 1 {
            return [channel(0), channel(1), channel(2)];
        }
        // Where the channels are interleaved, one word holds all three.
        let (starts, [across, down]) = self.locate(points);
        let word = inlined!(|further: usize| self.gather(simd, starts + further as i32));
        let corners = [word(0), word(3), word(self.steps[1]), word(self.steps[1] + 3)];
        let channel = inlined!(|shift: u32| {
            let value = inlined!(|at: usize| ((corners[at] >> shift) & 255).to_float::<f32x8<S>>());
            let upper = (value(1) - value(0)).mul_add(across, value(0));
            ((value(3) - value(2)).mul_add(across, value(2)) - upper).mul_add(down, upper)
        });
        [channel(0), channel(8), channel(16)]
    }

    /// Each channel's difference between pairs of points.
    #[inline(always)]
    pub(crate) fn differences<S: Simd>(&self, simd: S, ends: [[f32x8<S>; 2]; 2]) -> [f32x8<S>; 3] {
        let (from, to) = (self.locate(ends[0]).0, self.locate(ends[1]).0);
        let step = inlined!(|channel: usize| {
            let further = (channel * self.steps[2]) as i32;
            ((self.gather(simd, to + further) & 255) - (self.gather(simd, from + further) & 255))
                .to_float()
        });
        [step(0), step(1), step(2)]
    }

    pub(crate) fn is_colour(&self) -> bool {
        self.steps[2] != 0
    }

    /// The width and height in the original's pixels.
    pub(crate) fn extent(&self) -> [f32; 2] {
        self.size.map(|side| side as f32 * self.pixel)
    }
}
