//! Bilinear resampling of any region of a pyramid.
//!
//! The octave is chosen so that output pixels are at most two source pixels apart. Eight of them
//! then lie within 16 source bytes, and one shuffle fetches each one's pair of neighbours. The
//! shuffles depend only on the column, so they are worked out once and serve every row.

use std::hint::black_box;

use fearless_simd::{dispatch, f32x16, i32x16, prelude::*, u8x16, u16x16, u16x32, u32x16};
use fearless_simd_macros::simd;

use crate::image::pyramid::Pyramid;
use crate::image::raster::Raster;
use crate::runtime::simd::{Level, inlined, store};

/// About as many bytes as stay close to a core.
const CACHED: usize = 1 << 20;

/// Where the output lies in the original image. Beyond the image, its edge is repeated.
#[derive(Clone, Copy, Debug)]
pub struct SamplingGrid {
    /// The outer corner of the first output pixel.
    pub origin: [f32; 2],
    /// The size of an output pixel. A negative one mirrors that axis.
    pub step: [f32; 2],
}

impl SamplingGrid {
    /// The grid that cuts a box into `size` pixels.
    pub fn over([x0, y0, x1, y1]: [f32; 4], size: [f32; 2]) -> Self {
        Self { origin: [x0, y0], step: [(x1 - x0) / size[0], (y1 - y0) / size[1]] }
    }

    /// The same grid, starting this many of its own pixels further on.
    pub fn shifted(self, by: [f32; 2]) -> Self {
        Self { origin: [0, 1].map(|axis| self.origin[axis] + by[axis] * self.step[axis]), ..self }
    }
}

/// Output positions along one axis of an octave, in 1/65536 of its pixels.
#[derive(Clone, Copy)]
struct Axis {
    first: i64,
    step: i64,
    last: i64,
}

impl Axis {
    fn new(origin: f32, step: f32, pixel: f32, length: usize) -> Self {
        let fixed = |value: f32| (f64::from(value / pixel).clamp(-1e9, 1e9) * 65536.0) as i64;
        // A coarser step occurs only on the last octave, which is two pixels across at most.
        let step = fixed(step).clamp(-2 << 16, 2 << 16);
        let half_pixel_less_rounding = (1 << 15) - (1 << 11);
        let first = fixed(origin) + step / 2 - half_pixel_less_rounding;
        Self { first, step, last: (length as i64 - 1) << 16 }
    }

    /// The pixel at or before an output position, and the next one's weight in sixteenths.
    #[inline(always)]
    fn at(self, index: usize) -> (usize, u16) {
        let position = (self.first + index as i64 * self.step).max(0).min(self.last);
        ((position >> 16) as usize, (position >> 12) as u16 & 15)
    }
}

/// How to fetch 16 output columns: two runs of 16 bytes, and a shuffle of each.
#[derive(Clone, Copy, Default)]
struct Fetch {
    starts: [usize; 2],
    /// The places of a column's two neighbours in their run, a byte each.
    pairs: [u16; 16],
    weights: [u16; 16],
}

impl Fetch {
    #[inline(always)]
    fn new(columns: Axis, first: usize) -> Self {
        let ends = |half: usize| [0, 7].map(|lane| columns.at(first + 8 * half + lane).0);
        let starts = [ends(0), ends(1)].map(|[left, right]| left.min(right));
        let mut fetch = Self { starts, ..Self::default() };
        for lane in 0..16 {
            let (x, weight) = columns.at(first + lane);
            let left = (x as u16).wrapping_sub(starts[lane / 8] as u16) & 15;
            (fetch.pairs[lane], fetch.weights[lane]) = (left | (left + 1) << 8, weight);
        }
        fetch
    }
}

#[derive(Default)]
pub struct Resampler {
    fetches: Vec<Fetch>,
    pub image: Raster<u8>,
}

impl Resampler {
    /// Fills `self.image`. A `blur` above 1 reads from an octave that much coarser than needed.
    pub fn resample(
        &mut self,
        level: Level,
        pyramid: &Pyramid,
        grid: SamplingGrid,
        [width, height]: [usize; 2],
        blur: f32,
    ) -> &mut Raster<u8> {
        let SamplingGrid { origin, step } = grid;
        let (source, pixel) = pyramid.octave(step[0].abs().max(step[1].abs()) * blur);
        let columns = Axis::new(origin[0], step[0], pixel, source.width);
        let rows = Axis::new(origin[1], step[1], pixel, source.height);
        self.fetches.resize(width.div_ceil(16), Fetch::default());
        self.image.reshape(width, height, source.channels);
        dispatch!(level, simd => {
            for (group, fetch) in self.fetches.iter_mut().enumerate() {
                *fetch = Fetch::new(columns, 16 * group);
            }
            interpolate(simd, source, &self.fetches, rows, &mut self.image);
        });
        &mut self.image
    }

    /// The same for a grid that is turned about its origin, by radians counter-clockwise on screen.
    pub fn resample_turned(
        &mut self,
        level: Level,
        pyramid: &Pyramid,
        (SamplingGrid { origin, step }, angle): (SamplingGrid, f32),
        [width, height]: [usize; 2],
        blur: f32,
    ) {
        let (source, pixel) = pyramid.octave(step[0].abs().max(step[1].abs()) * blur);
        let (sin, cos) = angle.sin_cos();
        let across = [cos, -sin].map(|part| part * step[0] / pixel);
        let down = [sin, cos].map(|part| part * step[1] / pixel);
        let first = [0, 1].map(|at| origin[at] / pixel + (across[at] + down[at] - 1.0) / 2.0);
        self.image.reshape(width, height, source.channels);
        dispatch!(level, simd => gather(simd, source, [first, across, down], &mut self.image));
    }
}

/// Bilinear samples at `first + x * across + y * down`. A turned row has no runs to shuffle, so each
/// pixel fetches its own neighbours.
#[simd]
fn gather<S: Simd>(
    simd: S,
    source: &Raster<u8>,
    [first, across, down]: [[f32; 2]; 3],
    out: &mut Raster<u8>,
) {
    let lanes = f32x16::from_fn(simd, |lane| lane as f32);
    let (width, stride, line) = (out.width, out.stride, source.stride * source.channels);
    let below = if source.height > 1 { line } else { 0 };
    for (y, out) in out.strips(1) {
        for x in (0..width).step_by(16) {
            // The pixel at or before each point, and the next one's weight in sixteenths.
            let locate = inlined!(|axis: usize, length: usize| {
                let at = (lanes + x as f32) * across[axis] + (first[axis] + y as f32 * down[axis]);
                let sixteenths = (at * 16.0 + 0.5).to_int::<i32x16<S>>();
                let last = (length - 1).min(i32::MAX as usize / 16) as i32;
                let sixteenths = sixteenths.max(0).min(16 * last);
                let before = (sixteenths >> 4).min((last - 1).max(0));
                (before.cast_unsigned(), (sixteenths - (before << 4)).cast_unsigned())
            });
            let ((columns, right), (rows, lower)) =
                (locate(0, source.width), locate(1, source.height));
            let (left, upper) = (u32x16::splat(simd, 16) - right, u32x16::splat(simd, 16) - lower);
            let starts: [u32; 16] = *(rows * line as u32 + columns);
            for channel in 0..source.channels {
                let lower_row = &source.values[channel * source.stride + below..];
                let upper_row = &source.values[channel * source.stride..][..lower_row.len()];
                let last = lower_row.len().checked_sub(2).expect("a row is padded");
                let mut pairs = [[0; 2]; 16];
                for lane in 0..16 {
                    let at = (starts[lane] as usize).min(last);
                    pairs[lane][0] = u16::from_le_bytes([upper_row[at], upper_row[at + 1]]);
                    pairs[lane][1] = u16::from_le_bytes([lower_row[at], lower_row[at + 1]]);
                }
                let corners = u32x16::load_array(simd, bytemuck::cast(pairs));
                // Both rows at once, in the two halves of a word.
                let both = (corners & 0x00ff_00ff) * left + ((corners >> 8) & 0x00ff_00ff) * right;
                let mean = ((both & 0xffff) * upper + (both >> 16) * lower + 128) >> 8;
                let (low, high) = mean.split();
                let (low, high) = low.relaxed_narrow(high).split();
                store(low.relaxed_narrow(high), out, channel * stride + x);
            }
        }
    }
}

#[simd]
fn interpolate<S: Simd>(
    simd: S,
    source: &Raster<u8>,
    fetches: &[Fetch],
    rows: Axis,
    out: &mut Raster<u8>,
) {
    read_ahead(source, fetches, [0, out.height - 1].map(|y| rows.at(y).0));
    match source.channels {
        1 => interpolate_rows::<S, 1>(simd, source, fetches, rows, out),
        _ => interpolate_rows::<S, 3>(simd, source, fetches, rows, out),
    }
}

/// Touches a region's cache lines in one tight loop, which lets their misses overlap each other.
#[inline(always)]
fn read_ahead(source: &Raster<u8>, fetches: &[Fetch], [first, last]: [usize; 2]) {
    let ends = [fetches[0].starts[0], fetches[fetches.len() - 1].starts[1]];
    let (left, right) = (ends[0].min(ends[1]), ends[0].max(ends[1]));
    let lines = source.row(first.min(last), 0).chunks_exact(source.stride);
    let lines = lines.take((first.abs_diff(last) + 1) * source.channels);
    if right - left < 128 {
        black_box(lines.fold(0, |all, line| all | line[left] | line[right]));
    } else if source.values.len() > 4 * CACHED && lines.len() * (right - left) < CACHED {
        let touch = |all, line: &[u8]| line[left..right].iter().step_by(64).fold(all, |a, b| a | b);
        black_box(lines.fold(0, touch));
    }
}

/// A vector holds 16 columns of two output rows, which share their shuffle.
#[inline(always)]
fn interpolate_rows<S: Simd, const CHANNELS: usize>(
    simd: S,
    source: &Raster<u8>,
    fetches: &[Fetch],
    rows: Axis,
    out: &mut Raster<u8>,
) {
    // The mask changes nothing, but tells the compiler that adding to this cannot overflow.
    let last = ((CHANNELS - 1) * source.stride + source.width) & (usize::MAX >> 1);
    let groups = out.stride / 16;
    let twice = inlined!(|values| {
        let once = u16x16::load_array_ref(simd, values);
        once.combine(once)
    });
    for (y, out) in out.strips(2) {
        let ((first, first_weight), (second, second_weight)) = (rows.at(y), rows.at(y + 1));
        let line = inlined!(|y: usize| &source.row(y.min(source.height - 1), 0)[..last + 16]);
        let (upper, lower) = ([line(first), line(second)], [line(first + 1), line(second + 1)]);
        let lower_weight =
            u16x16::splat(simd, first_weight).combine(u16x16::splat(simd, second_weight));
        let upper_weight = u16x32::splat(simd, 16) - lower_weight;
        // A last row that has no partner is written twice, the right way last.
        let out = out.as_chunks_mut::<16>().0;
        let next = out.len() - CHANNELS * groups;
        for (group, fetch) in fetches.iter().enumerate() {
            let (shuffle, right_weight) = (twice(&fetch.pairs).to_bytes(), twice(&fetch.weights));
            // A pair is `left + 256 * right`. This weight takes back what the first gives too much.
            let pair_weight = u16x32::splat(simd, 16) - right_weight;
            let right_weight = right_weight - (pair_weight << 8);
            for channel in 0..CHANNELS {
                // No start is beyond the last. Saying so spares each load its bounds check.
                let start = inlined!(
                    |half: usize| (channel * source.stride + fetch.starts[half]).min(last)
                );
                let runs = inlined!(|line: &[u8]| {
                    let run = inlined!(|half| u8x16::from_slice(
                        simd,
                        &line[start(half)..start(half) + 16]
                    ));
                    run(0).combine(run(1))
                });
                let across = inlined!(|lines: [&[u8]; 2]| {
                    let bytes = runs(lines[0]).combine(runs(lines[1]));
                    let pairs: u16x32<S> = bytes.swizzle_dyn_within_blocks(shuffle).bitcast();
                    pairs * pair_weight + (pairs >> 8) * right_weight
                });
                let mean = (across(upper) * upper_weight + across(lower) * lower_weight + 128) >> 8;
                let (low, high) = mean.split();
                let (first, second) = low.relaxed_narrow(high).split();
                out[next + channel * groups + group] = *second;
                out[channel * groups + group] = *first;
            }
        }
    }
}
