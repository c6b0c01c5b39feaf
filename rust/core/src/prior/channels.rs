//! An image as the prior sees it: the descriptor's channels over the whole frame, integrated.

use crate::error::Result;
use crate::error::ensure;
use crate::geometry::Rect;
use crate::image::pyramid::Pyramid;
use crate::nn::descriptor::{self, Descriptor, PITCH, Scratch};
use crate::nn::patch::Patch;
use crate::runtime::simd::rounded;
use crate::runtime::{Workspace, grow};

/// The descriptor's channels, then a cell's x and y as shares of the image.
pub const CHANNELS: usize = descriptor::CHANNELS + 2;
/// The widest patch, in cells.
pub const MAX_PATCH: usize = 64;
/// Integer units in one unit of a channel.
const UNIT: f32 = 32.0;

/// Two rectangles of a patch, each as channel, left, top, right and bottom in cells. Its value is
/// the difference of their means, times both areas. An empty second one leaves the first's sum.
pub type Feature = [[u8; 5]; 2];

/// How an image is cut into cells and patches.
#[derive(Clone, Copy, Debug, serde::Deserialize)]
pub struct Layout {
    /// The side of a cell, in pixels.
    #[serde(rename = "cell_pixels")]
    pub cell: f32,
    /// The side of a patch, in cells.
    #[serde(rename = "patch_cells")]
    pub patch: usize,
    /// Whether a cell's place in the frame is a channel.
    pub position: bool,
}

impl Layout {
    pub fn checked(self) -> Result<Self> {
        let Self { cell, patch, .. } = self;
        ensure!((1.0..1e5).contains(&cell), "a cell must be 1 to 100,000 pixels, got {cell}");
        ensure!(
            (2..=MAX_PATCH).contains(&patch),
            "a patch must be 2 to {MAX_PATCH} cells, got {patch}"
        );
        Ok(self)
    }

    pub fn finest_step(&self) -> f32 {
        self.cell / PITCH as f32
    }

    pub fn channels(&self) -> usize {
        if self.position { CHANNELS } else { descriptor::CHANNELS }
    }

    pub fn holds(&self, feature: &Feature) -> bool {
        feature.iter().all(|&[channel, left, top, right, bottom]| {
            usize::from(channel) < self.channels()
                && left <= right
                && top <= bottom
                && usize::from(right.max(bottom)) <= self.patch
        })
    }
}

/// The sums are padded by half a patch all round, so the patch on cell `(x, y)` starts at `(x, y)`.
#[derive(Default)]
pub struct Channels {
    /// The image's width and height, and its columns and rows of cells.
    pub size: [f32; 2],
    pub cells: [usize; 2],
    stride: usize,
    plane: usize,
    sums: Vec<i32>,
}

impl Channels {
    pub fn rebuild(
        &mut self,
        workspace: &Workspace,
        layout: Layout,
        pyramid: &Pyramid,
    ) -> Result<()> {
        let level = workspace.level;
        self.size = pyramid.size.map(|side| side as f32);
        self.cells = self.size.map(|side| ((side / layout.cell).round() as usize).max(2));
        let ([columns, rows], before) = (self.cells, layout.patch / 2 + 1);
        // A margin of half a cell puts each tent over the middle of its share of the image.
        let grid = Descriptor::new(columns, rows, PITCH as f32 / 2.0)?;
        self.stride = columns + layout.patch + 1;
        self.plane = self.stride * (rows + layout.patch + 1);
        self.sums.truncate(self.plane * layout.channels());
        grow(&mut self.sums, self.plane * layout.channels())?;
        workspace.with_scratch(|(scratch, values): &mut (Scratch, Vec<f32>)| {
            values.truncate(grid.plane() * layout.channels());
            grow(values, grid.plane() * layout.channels())?;
            grid.cut(
                level,
                Patch { pyramid, region: Rect::of_image(pyramid.size).into() },
                1.0,
                &mut scratch.resampler,
            );
            grid.describe(level, scratch, &mut values[..grid.length()]);
            for (axis, plane) in values[grid.length()..].chunks_mut(grid.plane()).enumerate() {
                for (y, row) in plane.chunks_mut(grid.stride()).enumerate() {
                    (0..).zip(row).for_each(|(x, value)| {
                        *value = 8.0 * [x, y][axis] as f32 / self.cells[axis] as f32
                    });
                }
            }
            for (sums, values) in self.sums.chunks_mut(self.plane).zip(values.chunks(grid.plane()))
            {
                let lines = values.chunks(grid.stride()).take(rows).map(|line| &line[..columns]);
                fearless_simd::dispatch!(level, _ => integrate(lines, before, self.stride, sums));
            }
            Ok(())
        })
    }

    /// The cell that holds a point, or the nearest.
    pub fn cell_of(&self, point: [f32; 2]) -> [usize; 2] {
        [0, 1].map(|axis| {
            ((point[axis] / self.size[axis] * self.cells[axis] as f32) as usize)
                .min(self.cells[axis] - 1)
        })
    }

    pub fn middle_of(&self, cell: [usize; 2]) -> [f32; 2] {
        [0, 1].map(|axis| (cell[axis] as f32 + 0.5) * self.size[axis] / self.cells[axis] as f32)
    }

    /// Where the patch on a cell starts among the sums.
    pub fn patch(&self, [x, y]: [usize; 2]) -> usize {
        y * self.stride + x
    }

    #[inline(always)]
    pub fn value(&self, patch: usize, feature: &Feature) -> f32 {
        let (first, first_area) = self.sum(patch, feature[0]);
        let (second, second_area) = self.sum(patch, feature[1]);
        (first * second_area.max(1) - second * first_area) as f32
    }

    /// The sum over a rectangle of a patch, and its area.
    #[inline(always)]
    fn sum(&self, patch: usize, [channel, left, top, right, bottom]: [u8; 5]) -> (i64, i64) {
        let (width, height) = (usize::from(right - left), usize::from(bottom - top));
        let corner = patch
            + usize::from(channel) * self.plane
            + usize::from(top) * self.stride
            + usize::from(left);
        let across = |start: usize| self.sums[start + width].wrapping_sub(self.sums[start]);
        (
            across(corner + height * self.stride).wrapping_sub(across(corner)).into(),
            (width * height) as i64,
        )
    }
}

/// Sums may wrap in a large image. A rectangle's own sum still comes out right.
#[inline(always)]
fn integrate<'a>(
    mut lines: impl Iterator<Item = &'a [f32]>,
    before: usize,
    stride: usize,
    sums: &mut [i32],
) {
    sums[..before * stride].fill(0);
    for start in (before * stride..sums.len()).step_by(stride) {
        let (above, row) = sums[start - stride..start + stride].split_at_mut(stride);
        let (line, mut running) = (lines.next().unwrap_or_default(), 0);
        row[..before].fill(0);
        for (sum, value) in row[before..].iter_mut().zip(line) {
            *sum = rounded(value * UNIT);
        }
        for sum in &mut row[before..before + line.len()] {
            running += *sum;
            *sum = running;
        }
        row[before + line.len()..].fill(running);
        row.iter_mut().zip(above).for_each(|(sum, above)| *sum = sum.wrapping_add(*above));
    }
}
