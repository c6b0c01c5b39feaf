//! An image with its channels apart, at sizes that halve down to a pixel or two.

use fearless_simd::{dispatch, prelude::*, u8x32};
use fearless_simd_macros::simd;

use crate::error::Result;
use crate::image::pixels::Pixels;
use crate::image::raster::{LANES, Raster};
use crate::runtime::Workspace;
use crate::runtime::simd::{inlined, load, store};
use crate::runtime::threads;

/// Rows that one task makes.
const STRIP: usize = 64;

/// Each pixel of an octave is the mean of 2 x 2 in the one before. An odd edge is repeated.
#[derive(Default)]
pub struct Pyramid {
    /// The width and height of the original.
    pub size: [usize; 2],
    /// How many times the first kept octave has been halved.
    skipped: u32,
    octaves: Vec<Raster<u8>>,
}

impl Pyramid {
    #[cfg(feature = "train")]
    pub fn new(workspace: &Workspace, pixels: Pixels, finest_step: f32) -> Result<Self> {
        let mut pyramid = Self::default();
        pyramid.rebuild(workspace, pixels, finest_step)?;
        Ok(pyramid)
    }

    /// Keeps only the octaves needed to sample every `finest_step` pixels, or more coarsely.
    pub fn rebuild(
        &mut self,
        workspace: &Workspace,
        pixels: Pixels,
        finest_step: f32,
    ) -> Result<()> {
        let last = pixels.width.max(pixels.height).ilog2();
        self.size = pixels.size();
        self.skipped = (finest_step as usize).max(1).ilog2().min(last);
        self.octaves.resize_with((last - self.skipped + 1) as usize, Raster::default);
        for (index, halvings) in (self.skipped..=last).enumerate() {
            let (finer, rest) = self.octaves.split_at_mut(index);
            let [width, height] = self.size.map(|side| side.div_ceil(1 << halvings));
            rest[0].try_reshape(width, height, pixels.channels)?;
            let stride = rest[0].stride;
            threads::map(rest[0].strips(STRIP), |(top, strip)| {
                workspace.with_scratch(|spare: &mut Vec<Raster<u8>>| {
                    spare.resize_with(spare.len().max(halvings as usize), Raster::default);
                    for (y, out) in (top..).zip(strip.chunks_mut(stride * pixels.channels)) {
                        dispatch!(workspace.level, simd => match finer.last() {
                            Some(finer) => halve(simd, finer, 2 * y, out),
                            None => shrink(simd, pixels, y, &mut spare[..halvings as usize], out),
                        });
                    }
                })
            });
        }
        Ok(())
    }

    #[cfg(feature = "train")]
    pub fn channels(&self) -> usize {
        self.octaves[0].channels
    }

    /// The coarsest octave with pixels no larger than `step`, or else the finest; and their size.
    pub fn octave(&self, step: f32) -> (&Raster<u8>, f32) {
        let halvings = (step as usize).max(1).ilog2();
        let index = (halvings.saturating_sub(self.skipped) as usize).min(self.octaves.len() - 1);
        (&self.octaves[index], (1u64 << (index as u32 + self.skipped)) as f32)
    }
}

/// Makes row `y` of the image halved `spare.len()` times, through two spare rows per halving.
fn shrink<S: Simd>(simd: S, pixels: Pixels, y: usize, spare: &mut [Raster<u8>], out: &mut [u8]) {
    let Some((pair, finer)) = spare.split_last_mut() else {
        return split_channels(simd, pixels.row(y), pixels.channels, out);
    };
    let [width, height] = pixels.size().map(|side| side.div_ceil(1 << finer.len()));
    pair.reshape(width, 2, pixels.channels);
    for (half, row) in pair.strips(1) {
        shrink(simd, pixels, (2 * y + half).min(height - 1), finer, row);
    }
    halve(simd, pair, 0, out);
}

#[simd]
fn split_channels<S: Simd>(_: S, row: &[u8], channels: usize, out: &mut [u8]) {
    if channels == 1 {
        return out[..row.len()].copy_from_slice(row);
    }
    let stride = out.len() / 3;
    let (blue, rest) = out.split_at_mut(stride);
    let (green, red) = rest.split_at_mut(stride);
    // The compiler turns this into each CPU's own three-way shuffle.
    for (((pixel, blue), green), red) in row.as_chunks().0.iter().zip(blue).zip(green).zip(red) {
        [*blue, *green, *red] = *pixel;
    }
}

/// Averages rows `y` and `y + 1` of every channel into one row of half the width.
#[simd]
fn halve<S: Simd>(simd: S, finer: &Raster<u8>, y: usize, out: &mut [u8]) {
    let stride = out.len() / finer.channels;
    for (channel, out) in out.chunks_exact_mut(stride).enumerate() {
        let upper = finer.row(y, channel);
        let lower = finer.row((y + 1).min(finer.height - 1), channel);
        for x in (0..stride).step_by(LANES) {
            let mean = inlined!(|at| {
                let pairs =
                    inlined!(|row| load::<S, u8x32<S>>(simd, row, at).pairwise_widening_add());
                (pairs(upper) + pairs(lower) + 2) >> 2
            });
            store(mean(2 * x).relaxed_narrow(mean(2 * x + LANES)), out, x);
        }
        if finer.width % 2 == 1 {
            let last = finer.width - 1;
            out[last / 2] = (u16::from(upper[last]) + u16::from(lower[last])).div_ceil(2) as u8;
        }
    }
}
