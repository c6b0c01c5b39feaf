//! What the verifier sees of a box: a small grid of orientation histograms and colours.
//!
//! The box and a margin are resampled to a fixed patch. Each pixel's gradient is split between the
//! two nearest of 12 directions, and every channel is pooled over overlapping 8 x 8 tents, 4 pixels
//! apart. The vector runs along rows throughout, so nothing is scattered into bins.

use fearless_simd::{dispatch, f32x16, i16x32, i32x16, prelude::*};
use fearless_simd_macros::simd;

use crate::error::Result;
use crate::error::ensure;
use crate::image::gradient::Gradient;
use crate::image::raster::{LANES, Raster};
use crate::image::resample::Resampler;
use crate::nn::patch::Patch;
use crate::runtime::buffer::Buffer;
use crate::runtime::simd::{Level, inlined, load, load_half, store};

const DIRECTIONS: usize = 12;
/// The directions; brightness and two colour differences; and edge strength.
pub const CHANNELS: usize = DIRECTIONS + 4;
/// The most cells in a grid. Each takes about 300 bytes to describe.
const MAX_CELLS: usize = 8_000_000;
/// Pixels from one cell to the next.
pub const PITCH: usize = 4;
/// Rows of cells that are pooled together: few enough that a whole frame's stay in cache.
const BAND: usize = 24;
/// A pooled colour is this many times the pixels' own, and a pooled gradient four times more.
const GAIN: f32 = 512.0;
/// Gradients of about this many grey levels are noise, and are not normalised up.
const NOISE: f32 = 1.5;

/// Channel `c` of cell `(x, y)` is at `c * plane() + y * stride() + x`.
#[derive(Clone, Debug)]
pub struct Descriptor {
    pub columns: usize,
    pub rows: usize,
    /// The pixels of the patch on each side that lie outside the box.
    pub margin: f32,
    /// For each place in a plane, 1 if it is a cell and 0 if it is padding.
    is_cell: Vec<f32>,
    /// One over the number of cells in the 3 x 3 around each.
    per_neighbour: Vec<f32>,
}

#[derive(Default)]
pub struct Scratch {
    pub resampler: Resampler,
    columns: Buffer<i16>,
    strength: Vec<f32>,
}

impl Descriptor {
    pub fn new(columns: usize, rows: usize, margin: f32) -> Result<Self> {
        let fits = |cells: usize| cells <= 1 << 16 && 2.0 * margin < (PITCH * cells) as f32;
        ensure!(
            margin >= 0.0 && fits(columns) && fits(rows),
            "impossible grid: {columns} x {rows}"
        );
        ensure!(
            columns * rows <= MAX_CELLS,
            "a grid of {columns} x {rows} cells is over the limit of {MAX_CELLS}"
        );
        let mut this = Self { columns, rows, margin, is_cell: vec![], per_neighbour: vec![] };
        let near = |at: usize, cells: usize| (cells.min(at + 2) - at.saturating_sub(1)) as f32;
        (this.is_cell, this.per_neighbour) = (0..this.plane())
            .map(|place| match (place % this.stride(), place / this.stride()) {
                (x, y) if x < columns && y < rows => (1.0, 1.0 / near(x, columns) / near(y, rows)),
                _ => (0.0, 0.0),
            })
            .unzip();
        Ok(this)
    }

    /// A row's pixels fill at least the widest vector.
    pub fn stride(&self) -> usize {
        (self.columns + 1).next_multiple_of(4).max(LANES / PITCH)
    }

    pub fn plane(&self) -> usize {
        (self.stride() * self.rows).next_multiple_of(16)
    }

    pub fn length(&self) -> usize {
        CHANNELS * self.plane()
    }

    /// A description without its padding: by channel, row, then column.
    #[cfg(feature = "train")]
    pub fn cells<'a>(&'a self, description: &'a [f32]) -> impl Iterator<Item = f32> {
        let places = description.iter().zip(self.is_cell.iter().cycle());
        places.filter(|(_, is_cell)| **is_cell > 0.0).map(|(value, _)| *value)
    }

    /// The width and height that the box is resampled to.
    pub fn inner(&self) -> [f32; 2] {
        [self.columns, self.rows].map(|cells| (PITCH * (cells + 1)) as f32 - 2.0 * self.margin)
    }

    /// Resamples a box, with one more pixel all round for the gradients.
    pub fn cut(&self, level: Level, patch: Patch, blur: f32, resampler: &mut Resampler) {
        let size = [self.columns, self.rows].map(|cells| PITCH * (cells + 1) + 2);
        patch.cut(level, (self.inner(), 1.0 + self.margin), size, blur, resampler);
    }

    /// Describes the patch that was last cut into the scratch's resampler.
    pub fn describe(&self, level: Level, scratch: &mut Scratch, out: &mut [f32]) {
        let Scratch { resampler, columns, strength } = scratch;
        let columns = columns.leading(PITCH * self.length());
        dispatch!(level, simd => {
            pool_down(simd, self, &resampler.image, columns);
            pool_across(simd, columns, &mut out[..(CHANNELS - 1) * self.plane()]);
            normalise(simd, self, strength, out);
        });
    }
}

/// The gradient and the three colours at a vector of pixels, from the three rows around them.
#[inline(always)]
fn read<S: Simd>(
    simd: S,
    patch: &Raster<u8>,
    x: usize,
    y: usize,
) -> (Gradient<S::i16s>, [S::i16s; 3]) {
    #[inline(always)]
    fn channel<S: Simd>(simd: S, bytes: &[u8], down: usize) -> (Gradient<S::i16s>, S::i16s) {
        let get = inlined!(|bytes, at| load_half(simd, bytes, at));
        let middle = &bytes[down..down + S::u8s::LEN + 2];
        let across = get(middle, 2) - get(middle, 0);
        let along = get(bytes, 2 * down + 1) - get(bytes, 1);
        (Gradient::new(across, along), get(middle, 1))
    }
    let down = patch.stride * patch.channels;
    let (gradient, blue) = channel(simd, &patch.row(y, 0)[x..], down);
    if patch.channels == 1 {
        return (gradient, [blue; 3]);
    }
    let (in_green, green) = channel(simd, &patch.row(y, 1)[x..], down);
    let (in_red, red) = channel(simd, &patch.row(y, 2)[x..], down);
    (gradient.or_stronger(in_green).or_stronger(in_red), [blue, green, red])
}

/// Pools each channel down its columns, with weights 1, 3, 5, 7, 7, 5, 3, 1, halved.
#[simd]
fn pool_down<S: Simd>(simd: S, grid: &Descriptor, patch: &Raster<u8>, out: &mut [i16]) {
    const HALF: usize = DIRECTIONS / 2;
    let (width, plane) = (PITCH * grid.stride(), PITCH * grid.plane());
    let zero = S::i16s::splat(simd, 0);
    // Eight times the gradient's cross product with each direction, 30 degrees apart.
    let mut crosses = [[zero; PITCH]; HALF + 2];
    let mut colours = [[zero; PITCH]; 3];
    let mut risen = [zero; CHANNELS - 1];
    let (bands, vectors) = (grid.rows.div_ceil(BAND), width.div_ceil(S::i16s::LEN));
    for index in 0..bands * vectors {
        // A row's last vector may overlap the one before.
        let (top, x) =
            (index / vectors * BAND, (index % vectors * S::i16s::LEN).min(width - S::i16s::LEN));
        for block in top..grid.rows.min(top + BAND) + 1 {
            for line in 0..PITCH {
                let (Gradient { x: gx, y: gy, .. }, bgr) =
                    read(simd, patch, x, PITCH * block + line);
                let (x4, x7, y4, y7) = (gx << 2, gx * 7, gy << 2, gy * 7);
                let all =
                    [y7 + x4, gy << 3, y7 - x4, y4 - x7, -gx << 3, -y4 - x7, -y7 - x4, -gy << 3];
                for (crosses, cross) in crosses.iter_mut().zip(&all) {
                    crosses[line] = *cross;
                }
                for (colours, colour) in colours.iter_mut().zip(&bgr) {
                    colours[line] = *colour;
                }
            }
            let mut pool = inlined!(|channel: usize, [a, b, c, d]: [S::i16s; PITCH]| {
                let (even, slope) = ((a + b + c + d) << 1, ((a - d) * 3 + b - c) >> 1);
                if block > top {
                    let at = channel * plane + (block - 1) * width + x;
                    store(risen[channel] + even + slope, out, at);
                }
                risen[channel] = even - slope;
            });
            for direction in 0..HALF {
                // A gradient between two directions is their sum, weighted by these products.
                let (before, after) = (&crosses[direction], &crosses[direction + 2]);
                let (mut along, mut against) = ([zero; PITCH], [zero; PITCH]);
                for line in 0..PITCH {
                    along[line] = before[line].min(-after[line]).max(zero);
                    against[line] = after[line].min(-before[line]).max(zero);
                }
                pool(direction, along);
                pool(direction + HALF, against);
            }
            for (index, colour) in colours.iter().enumerate() {
                pool(DIRECTIONS + index, *colour);
            }
        }
    }
}

/// Pools along the rows with the same weights, keeping every fourth result.
#[simd]
fn pool_across<S: Simd>(simd: S, columns: &[i16], out: &mut [f32]) {
    let rising = i16x32::from_fn(simd, |lane| 1 + 2 * (lane % PITCH) as i16);
    let falling = i16x32::splat(simd, 8) - rising;
    for (index, out) in out.as_chunks_mut::<16>().0.iter_mut().enumerate() {
        let columns = &columns[64 * index..][..64 + PITCH];
        let halves = inlined!(|at| -> i32x16<S> {
            rising.pairwise_dot_product(load::<S, i16x32<S>>(simd, columns, at))
                + falling.pairwise_dot_product(load::<S, i16x32<S>>(simd, columns, at + PITCH))
        });
        let (left, right) = halves(0).deinterleave(halves(32));
        (left + right).to_float::<f32x16<S>>().store_array(out);
    }
}

/// Makes the pooled channels independent of contrast, and of about unit size around zero.
#[simd]
fn normalise<S: Simd>(simd: S, grid: &Descriptor, strength: &mut Vec<f32>, out: &mut [f32]) {
    let (stride, plane) = (grid.stride(), grid.plane());
    let get = inlined!(|values: &[f32], at| load::<S, f32x16<S>>(simd, values, at));
    let colours = inlined!(|out: &[f32], at| {
        let at = DIRECTIONS * plane + at;
        let [blue, green, red] = [get(out, at), get(out, at + plane), get(out, at + 2 * plane)];
        [(blue + green + red) * (1.0 / 3.0), red - green, (red + green) * 0.5 - blue]
    });
    // A border of zeros lets the 3 x 3 sums run off the grid.
    let border = stride + 1;
    strength.clear();
    strength.resize(plane + 2 * border, 0.0);
    let mut totals = [f32x16::splat(simd, 0.0); 4];
    for at in (0..plane).step_by(16) {
        let is_cell = get(&grid.is_cell, at);
        let mut sum = get(out, at);
        for direction in 1..DIRECTIONS {
            sum += get(out, direction * plane + at);
        }
        store(sum * is_cell, strength, border + at);
        let [brightness, red_green, yellow_blue] = colours(out, at);
        let each = [sum, brightness, brightness * brightness, red_green.abs() + yellow_blue.abs()];
        for (total, value) in totals.iter_mut().zip(&each) {
            *total += *value * is_cell;
        }
    }
    let cells = (grid.columns * grid.rows) as f32;
    let mean_of = inlined!(|at: usize| totals[at].reduce_sum() / cells);
    let (mean_strength, mean, mean_square, colourfulness) =
        (mean_of(0), mean_of(1), mean_of(2), mean_of(3));
    let spread = ((mean_square - mean * mean).max(0.0) + (2.0 * NOISE * GAIN).powi(2)).sqrt();
    let floor = NOISE * 4.0 * GAIN + 0.15 * mean_strength;
    // A picture without colour says nothing of hue, which is not the same as showing a grey thing.
    let colourless = if colourfulness == 0.0 { -1.0 } else { 0.0 };

    for at in (0..plane).step_by(16) {
        let mut around = f32x16::splat(simd, 0.0);
        for &row in &[at, at + stride, at + 2 * stride] {
            around += get(strength, row) + get(strength, row + 1) + get(strength, row + 2);
        }
        let scale = f32x16::splat(simd, 9.0) / (around * get(&grid.per_neighbour, at) + floor);
        for at in (at..DIRECTIONS * plane).step_by(plane) {
            store((get(out, at) * scale).sqrt() - 0.6, out, at);
        }
        let [brightness, red_green, yellow_blue] = colours(out, at);
        let hue = inlined!(|difference: f32x16<S>| {
            let share = difference / (brightness + 0.5 * mean + 8.0 * GAIN);
            share * 2.5 / (share.abs() + 0.05).sqrt() + colourless
        });
        let edges = (get(strength, border + at) * (4.0 / (mean_strength + floor))).sqrt() - 1.6;
        let last = [(brightness - mean) * (0.8 / spread), hue(red_green), hue(yellow_blue), edges];
        for (index, channel) in last.iter().enumerate() {
            store(*channel, out, (DIRECTIONS + index) * plane + at);
        }
    }
}
