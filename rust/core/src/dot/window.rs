//! The grid of cells that is classified as a whole.

use crate::error::{Result, ensure};
use crate::geometry::Rect;
use crate::image::raster::Raster;
use crate::image::resample::SamplingGrid;

#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub columns: usize,
    pub rows: usize,
    /// The cells on each side that lie outside the object's box.
    pub margin: usize,
}

/// The pixel at which a cell starts, when cells are `stride` pixels apart.
#[inline(always)]
pub fn cell_start(index: usize, stride: f32) -> usize {
    (index as f32 * stride + 0.5) as usize
}

impl Window {
    pub fn new(columns: usize, rows: usize, margin: usize) -> Result<Self> {
        let fits = |side: usize| side > margin.saturating_mul(2) && side <= 1024;
        ensure!(fits(columns) && fits(rows), "impossible window: {columns} x {rows} cells");
        Ok(Self { columns, rows, margin })
    }

    pub fn cells(&self) -> usize {
        self.columns * self.rows
    }

    /// The width and height of the object's box, in cells.
    pub fn inner(&self) -> [f32; 2] {
        [self.columns, self.rows].map(|side| (side - 2 * self.margin) as f32)
    }

    /// The object's box in the image, for the window whose first cell on a grid is `first`.
    pub fn place(&self, first: [usize; 2], stride: f32, cell: usize, grid: SamplingGrid) -> Rect {
        let middle = |first: usize, cells: usize| {
            (first as f32 + (cells - 1) as f32 / 2.0) * stride + cell as f32 / 2.0
        };
        let centre = grid.shifted([middle(first[0], self.columns), middle(first[1], self.rows)]);
        Rect::around(centre.origin, self.inner().map(|cells| cells * stride * grid.step[0]))
    }

    /// The window whose first cell is `first`, from codes read every `stride` pixels.
    pub fn cut(&self, codes: &Raster<u8>, first: [usize; 2], stride: f32) -> Vec<u8> {
        self.starts(first, stride).map(|[x, y]| codes.row(y, 0)[x]).collect()
    }

    /// The pixel at which each cell starts, row by row.
    pub(crate) fn starts(
        &self,
        first: [usize; 2],
        stride: f32,
    ) -> impl Iterator<Item = [usize; 2]> {
        let columns = first[0]..first[0] + self.columns;
        (first[1]..first[1] + self.rows)
            .flat_map(move |y| columns.clone().map(move |x| [x, y].map(|i| cell_start(i, stride))))
    }
}
