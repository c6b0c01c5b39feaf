//! One byte per cell: the dominant orientations of its gradients.
//!
//! Each pixel first gets a *key*, `magnitude << 3 | direction`, so that the strongest gradient of a
//! cell is a plain maximum. Cells are then coded at every pixel position, which lets one map of
//! codes serve several scales: each reads it with its own stride.

use fearless_simd::{dispatch, i16x16, i16x32, prelude::*, u8x32};
use fearless_simd_macros::simd;

use crate::error::Result;
use crate::error::ensure;
use crate::image::gradient::Gradient;
use crate::image::pyramid::Pyramid;
use crate::image::raster::{LANES, Raster};
use crate::image::resample::{Resampler, SamplingGrid};
use crate::runtime::Workspace;
use crate::runtime::simd::{Level, inlined, load, load_half, store};
use crate::runtime::threads;

/// The bit of a cell with no gradient above the threshold. Bits 0 to 6 are directions.
pub const FLAT: u8 = 0x80;
/// The side of the squares of pixels that share a threshold.
pub const BLOCK: usize = 16;
/// Rows that one task makes.
const STRIP: usize = 32;

#[derive(Clone, Copy, Debug)]
pub struct Coder {
    /// The side of a cell, in pixels.
    pub cell: usize,
    /// The least Sobel magnitude that counts as a gradient.
    threshold: i16,
    /// A gradient must also exceed this share of the mean magnitude in the 3 x 3 blocks around it.
    contrast: f32,
}

impl Coder {
    pub fn new(cell: usize, threshold: i16, contrast: f32) -> Result<Self> {
        ensure!((1..=16).contains(&cell), "a cell must be 1 to 16 pixels, got {cell}");
        ensure!((0..=1000).contains(&threshold), "the gradient threshold must be 0 to 1000");
        ensure!((0.0..=2.0).contains(&contrast), "the contrast share must be 0 to 2");
        Ok(Self { cell, threshold, contrast })
    }

    /// Codes the cell that starts at each pixel, with the bits of its `strongest` distinct keys:
    /// one for a sample, more for a template. The keys must span at least one cell.
    pub fn code(
        &self,
        level: Level,
        keys: &Raster<i16>,
        strongest: usize,
        codes: &mut Raster<u8>,
    ) -> Result<()> {
        let thresholds = dispatch!(level, simd => self.block_thresholds(simd, keys));
        codes.try_reshape(keys.width + 1 - self.cell, keys.height + 1 - self.cell, 1)?;
        let stride = codes.stride;
        threads::map(codes.strips(STRIP), |(top, strip)| {
            for (y, out) in (top..).zip(strip.chunks_mut(stride)) {
                let thresholds = thresholds.row(y / BLOCK, 0);
                // Constants let the compiler unroll the common case.
                dispatch!(level, simd => match (self.cell, strongest) {
                    (2, 1) => code_row(simd, keys, y, thresholds, 2, 1, out),
                    (cell, _) => code_row(simd, keys, y, thresholds, cell, strongest, out),
                });
            }
        });
        Ok(())
    }

    /// For each block, the largest key that is still flat.
    #[inline(always)]
    fn block_thresholds<S: Simd>(&self, simd: S, keys: &Raster<i16>) -> Raster<i16> {
        let (columns, rows) = (keys.width.div_ceil(BLOCK), keys.height.div_ceil(BLOCK));
        // Every fourth row is enough for a mean.
        let mut sums = vec![(0, 0); columns * rows];
        for (row, sums) in sums.chunks_mut(columns).enumerate() {
            let lines = (row * BLOCK..keys.height.min((row + 1) * BLOCK)).step_by(4);
            for (column, sum) in sums.iter_mut().enumerate() {
                let width = BLOCK.min(keys.width - column * BLOCK);
                let mut total = i16x16::splat(simd, 0);
                for y in lines.clone() {
                    total += load::<S, i16x16<S>>(simd, keys.row(y, 0), column * BLOCK) >> 3;
                }
                let inside = i16x16::from_fn(simd, |lane| lane as i16).simd_lt(width as i16);
                let ones = inside.to_vector() & 1;
                *sum = (total.pairwise_dot_product(ones).reduce_sum(), width * lines.len());
            }
        }
        let mut thresholds = Raster::default();
        thresholds.reshape(columns, rows, 1);
        for row in 0..rows {
            for column in 0..columns {
                let (mut total, mut count) = (0, 0);
                for near in sums.chunks(columns).take(row + 2).skip(row.saturating_sub(1)) {
                    for sum in &near[column.saturating_sub(1)..columns.min(column + 2)] {
                        (total, count) = (total + sum.0, count + sum.1);
                    }
                }
                let local = (self.contrast * total as f32 / count as f32) as i16;
                thresholds.row_mut(row, 0)[column] = local.max(self.threshold) << 3 | 7;
            }
        }
        thresholds
    }
}

/// Makes the keys of `size` pixels of a grid.
pub fn keys(
    workspace: &Workspace,
    pyramid: &Pyramid,
    grid: SamplingGrid,
    [width, height]: [usize; 2],
    keys: &mut Raster<i16>,
) -> Result<()> {
    let level = workspace.level;
    keys.try_reshape(width, height, 1)?;
    let stride = keys.stride;
    threads::map(keys.strips(STRIP), |(top, strip)| {
        workspace.with_scratch(|resampler: &mut Resampler| {
            let bordered = grid.shifted([-1.0, top as f32 - 1.0]);
            let size = [width + 2, strip.len() / stride + 2];
            let image = resampler.resample(level, pyramid, bordered, size, 1.0);
            for (y, out) in strip.chunks_mut(stride).enumerate() {
                dispatch!(level, simd => key_row(simd, image, y, out));
            }
        })
    });
    Ok(())
}

/// Sobel's gradient at a vector of pixels, from the three rows around them.
#[inline(always)]
fn sobel<S: Simd>(simd: S, rows: [&[u8]; 3], x: usize) -> Gradient<S::i16s> {
    let near = inlined!(|row: usize| &rows[row][x..x + S::u8s::LEN + 2]);
    let [above, middle, below] = [near(0), near(1), near(2)];
    let falling = load_half(simd, below, 2) - load_half(simd, above, 0);
    let rising = load_half(simd, above, 2) - load_half(simd, below, 0);
    let across = load_half(simd, middle, 2) - load_half(simd, middle, 0);
    let down = load_half(simd, below, 1) - load_half(simd, above, 1);
    Gradient::new(falling + rising + across + across, falling - rising + down + down)
}

/// Keys for the middle one of rows `y` to `y + 2`, without its first and last pixel.
#[simd]
fn key_row<S: Simd>(simd: S, image: &Raster<u8>, y: usize, out: &mut [i16]) {
    let row = inlined!(|y, channel| &image.row(y, channel % image.channels)[..image.width + 64]);
    let rows = inlined!(|at: usize| [row(y, at), row(y + 1, at), row(y + 2, at)]);
    let [blue, green, red] = [rows(0), rows(1), rows(2)];
    for x in (0..image.width - 2).step_by(S::i16s::LEN) {
        let mut gradient = sobel(simd, blue, x);
        if image.channels == 3 {
            gradient = gradient.or_stronger(sobel(simd, green, x)).or_stronger(sobel(simd, red, x));
        }
        // The bins' edges in the first quadrant have slopes of 13/27, 5/4 and 22/5, to 0.1 degree.
        let (run, rise) = (gradient.x.abs(), gradient.y.abs());
        let (zero, one) = (S::i16s::splat(simd, 0), S::i16s::splat(simd, 1));
        let steeper =
            inlined!(|up: i16, along: i16| (rise * along).simd_gt(run * up).select(one, zero));
        let passed = steeper(13, 27) + steeper(5, 4) + steeper(22, 5);
        let mirrored = (gradient.x ^ gradient.y).simd_lt(0) & rise.simd_gt(0);
        let direction = mirrored.select(S::i16s::splat(simd, 6) - passed, passed);
        store(gradient.magnitude << 3 | direction, out, x);
    }
}

#[inline(always)]
fn code_row<S: Simd>(
    simd: S,
    keys: &Raster<i16>,
    y: usize,
    thresholds: &[i16],
    cell: usize,
    strongest: usize,
    out: &mut [u8],
) {
    let bits = u8x32::from_fn(simd, |lane| 1 << (lane % 8));
    let (rows, none) = (keys.row(y, 0), i16x32::splat(simd, 0));
    for x in (0..out.len()).step_by(LANES) {
        let block = inlined!(|left: usize| i16x16::splat(simd, thresholds[left / BLOCK]));
        let threshold = block(x).combine(block(x + BLOCK));
        let (mut code, mut previous) = (u8x32::splat(simd, 0), none);
        for rank in 0..strongest {
            let mut best = none;
            for dy in 0..cell {
                for dx in 0..cell {
                    let key: i16x32<S> = load(simd, rows, dy * keys.stride + x + dx);
                    let unused = key.simd_lt(previous).select(key, none);
                    best = best.max(if rank == 0 { key } else { unused });
                }
            }
            previous = best;
            let (low, high) = ((best | best.simd_le(threshold).to_vector()) & 7).split();
            let found =
                bits.swizzle_dyn_within_blocks(low.relaxed_narrow(high).bitcast::<u8x32<S>>());
            code |= if rank == 0 { found } else { found & !FLAT };
        }
        store(code, out, x);
    }
}
