//! An image with its channels apart, at sizes that halve down to a pixel or two.

use fearless_simd::{dispatch, prelude::*, u8x32};
use fearless_simd_macros::simd;

use crate::error::Result;
use crate::raster::{LANES, Raster};
use crate::simd::{Level, inlined, load, store};
use crate::{ensure, threads, with_scratch};

/// The largest image. Every byte of one in colour can be named in 32 bits.
pub const MAX_PIXELS: usize = 1 << 30;
/// Rows that one task makes.
const STRIP: usize = 64;

/// A caller's image: rows of grey or BGR bytes with no gaps.
#[derive(Clone, Copy)]
pub struct Pixels<'a> {
    pub(crate) bytes: &'a [u8],
    width: usize,
    height: usize,
    pub(crate) channels: usize,
}

impl<'a> Pixels<'a> {
    pub fn new(bytes: &'a [u8], width: usize, height: usize, channels: usize) -> Result<Self> {
        ensure!(matches!(channels, 1 | 3), "expected 1 or 3 channels, got {channels}");
        ensure!(width > 0 && height > 0, "the image is empty: {width} x {height}");
        let expected = width * height * channels;
        ensure!(
            width * height <= MAX_PIXELS,
            "{width} x {height} is over the limit of {MAX_PIXELS} pixels"
        );
        ensure!(bytes.len() == expected, "expected {expected} bytes, got {}", bytes.len());
        Ok(Self { bytes, width, height, channels })
    }

    pub fn size(&self) -> [usize; 2] {
        [self.width, self.height]
    }
}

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
    pub fn new(level: Level, pixels: Pixels, finest_step: f32) -> Self {
        let mut pyramid = Self::default();
        pyramid.rebuild(level, pixels, finest_step);
        pyramid
    }

    /// Keeps only the octaves needed to sample every `finest_step` pixels, or more coarsely.
    pub fn rebuild(&mut self, level: Level, pixels: Pixels, finest_step: f32) {
        let last = pixels.width.max(pixels.height).ilog2();
        self.size = pixels.size();
        self.skipped = (finest_step as usize).max(1).ilog2().min(last);
        self.octaves.resize_with((last - self.skipped + 1) as usize, Raster::default);
        for (index, halvings) in (self.skipped..=last).enumerate() {
            let (finer, rest) = self.octaves.split_at_mut(index);
            let [width, height] = self.size.map(|side| side.div_ceil(1 << halvings));
            rest[0].reshape(width, height, pixels.channels);
            let stride = rest[0].stride;
            threads::map(rest[0].strips(STRIP), |(top, strip)| {
                with_scratch!(Vec<Raster<u8>>, |spare| {
                    spare.resize_with(spare.len().max(halvings as usize), Raster::default);
                    for (y, out) in (top..).zip(strip.chunks_mut(stride * pixels.channels)) {
                        dispatch!(level, simd => match finer.last() {
                            Some(finer) => halve(simd, finer, 2 * y, out),
                            None => shrink(simd, pixels, y, &mut spare[..halvings as usize], out),
                        });
                    }
                })
            });
        }
    }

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
        let length = pixels.width * pixels.channels;
        return split_channels(simd, &pixels.bytes[y * length..][..length], pixels.channels, out);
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
