//! An image as the prior sees it: an integral image of each channel, over cells.

use fearless_simd::dispatch;

use crate::error::{Result, ensure};
use crate::image::pyramid::Pyramid;
use crate::prior::channel_set::{ChannelSet, Planes};
use crate::runtime::simd::rounded;
use crate::runtime::{Workspace, grow};

/// The widest patch, in cells.
pub const MAX_PATCH: usize = 64;
/// The most cells in an image, and along one side. Every sum's index then fits 31 bits.
const MAX_CELLS: [usize; 2] = [8_000_000, 1 << 16];
/// The integer units that a position's channel rises by, across the image.
const POSITION_UNITS: f32 = 256.0;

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
    #[serde(default)]
    pub channel_set: ChannelSet,
    /// Whether a cell's x and y in the frame follow as two more channels.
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
        self.cell / self.channel_set.cell_pixels() as f32
    }

    pub fn channels(&self) -> usize {
        self.channel_set.channels() + 2 * usize::from(self.position)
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
        let (level, set) = (workspace.level, layout.channel_set);
        self.size = pyramid.size.map(|side| side as f32);
        self.cells = self.size.map(|side| ((side / layout.cell).round() as usize).max(2));
        let ([columns, rows], [most, most_along]) = (self.cells, MAX_CELLS);
        ensure!(
            columns.max(rows) <= most_along && columns * rows <= most,
            "a grid of {columns} x {rows} cells is over the limit of {most}, or {most_along} a side"
        );
        self.stride = columns + layout.patch + 1;
        self.plane = self.stride * (rows + layout.patch + 1);
        self.sums.truncate(self.plane * layout.channels());
        grow(&mut self.sums, self.plane * layout.channels())?;
        let (grid, padding) = ([columns, rows, self.stride], layout.patch / 2 + 1);
        workspace.with_scratch(|planes: &mut Planes| {
            set.measure(level, pyramid, self.cells, planes)?;
            for (channel, sums) in self.sums.chunks_mut(self.plane).enumerate() {
                dispatch!(level, _ => integrate(grid, padding, sums, |y, row| {
                    if let Some(axis) = channel.checked_sub(set.channels()) {
                        let share = |x: usize| [x, y][axis] as f32 / grid[axis] as f32;
                        (0..).zip(row).for_each(|(x, out)| *out = rounded(POSITION_UNITS * share(x)));
                    } else {
                        let (values, unit) = (planes.row(channel, y), set.unit());
                        row.iter_mut().zip(values).for_each(|(out, x)| *out = rounded(x * unit));
                    }
                }));
            }
            Ok(())
        })
    }

    /// The sums, with the distances between their rows and between their channels.
    pub(super) fn sums(&self) -> (&[i32], [usize; 2]) {
        (&self.sums, [self.stride, self.plane])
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

    /// A feature of one patch.
    #[cfg(feature = "train")]
    #[inline(always)]
    pub fn value(&self, patch: usize, feature: &Feature) -> f32 {
        let (first, first_area) = self.sum(patch, feature[0]);
        let (second, second_area) = self.sum(patch, feature[1]);
        (first * second_area.max(1) - second * first_area) as f32
    }

    /// The sum over a rectangle of a patch, and its area.
    #[cfg(feature = "train")]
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

/// Makes one channel's integral image, from the rows that `fill` writes.
///
/// Sums may wrap in a large image. A rectangle's own sum still comes out right.
#[inline(always)]
fn integrate(
    [columns, rows, stride]: [usize; 3],
    padding: usize,
    sums: &mut [i32],
    fill: impl Fn(usize, &mut [i32]),
) {
    sums[..padding * stride].fill(0);
    for (y, start) in (padding * stride..sums.len()).step_by(stride).enumerate() {
        let (above, row) = sums[start - stride..start + stride].split_at_mut(stride);
        if y >= rows {
            row.copy_from_slice(above);
            continue;
        }
        let (inside, mut running) = (padding..padding + columns, 0);
        row[..inside.start].fill(0);
        fill(y, &mut row[inside.clone()]);
        for sum in &mut row[inside.clone()] {
            running += *sum;
            *sum = running;
        }
        row[inside.end..].fill(running);
        row.iter_mut().zip(above).for_each(|(sum, above)| *sum = sum.wrapping_add(*above));
    }
}
