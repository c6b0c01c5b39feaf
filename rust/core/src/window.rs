//! The grid of cells that is classified as a whole, and how samples and templates are cut to it.

use crate::boxes::Rect;
use crate::error::Result;
use crate::orientation::{self, BLOCK, Coder};
use crate::pyramid::Pyramid;
use crate::raster::Raster;
use crate::resample::Lattice;
use crate::simd::Level;
use crate::{ensure, with_scratch};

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

    /// The object's box in the image, for the window whose first cell on a lattice is `first`.
    pub fn place(&self, first: [usize; 2], stride: f32, cell: usize, lattice: Lattice) -> Rect {
        let middle = |first: usize, cells: usize| {
            (first as f32 + (cells - 1) as f32 / 2.0) * stride + cell as f32 / 2.0
        };
        let centre = lattice.shifted([middle(first[0], self.columns), middle(first[1], self.rows)]);
        Rect::around(centre.origin, self.inner().map(|cells| cells * stride * lattice.step[0]))
    }

    /// The window whose first cell is `first`, from codes read every `stride` pixels.
    pub fn cut(&self, codes: &Raster<u8>, first: [usize; 2], stride: f32) -> Vec<u8> {
        self.starts(first, stride).map(|[x, y]| codes.row(y, 0)[x]).collect()
    }

    fn starts(&self, first: [usize; 2], stride: f32) -> impl Iterator<Item = [usize; 2]> {
        let columns = first[0]..first[0] + self.columns;
        (first[1]..first[1] + self.rows)
            .flat_map(move |y| columns.clone().map(move |x| [x, y].map(|i| cell_start(i, stride))))
    }

    /// Makes keys for a box, its margin and some context, and returns the window's first cell.
    /// The box keeps its centre and area, and takes the window's shape.
    fn keys(
        &self,
        level: Level,
        cell: usize,
        (scene, rect): (&Pyramid, Rect),
        stride: f32,
        keys: &mut Raster<i16>,
    ) -> [usize; 2] {
        let context = (0.75 * BLOCK as f32 / stride).ceil() as usize + 1;
        let cells = [self.columns, self.rows].map(|side| side + 2 * context);
        let [width, height] = self.inner();
        let step = rect.size() / (width * height).sqrt() / stride;
        let corner = cells.map(|side| -0.5 * ((side - 1) as f32 * stride + cell as f32));
        let lattice = Lattice { origin: rect.centre(), step: [step; 2] }.shifted(corner);
        let size = cells.map(|side| cell_start(side, stride) + cell);
        orientation::keys(level, scene, lattice, size, keys);
        [context; 2]
    }

    /// A box coded as a sample: one bit per cell.
    pub fn sample(
        &self,
        level: Level,
        coder: &Coder,
        at: (&Pyramid, Rect),
        stride: f32,
    ) -> Vec<u8> {
        with_scratch!((Raster<i16>, Raster<u8>), |(keys, codes)| {
            let first = self.keys(level, coder.cell, at, stride, keys);
            coder.code(level, keys, 1, codes);
            self.cut(codes, first, stride)
        })
    }

    /// A box coded as a template, and the magnitude of each cell's strongest gradient. A cell has
    /// the bits of its `strongest` gradients under every shift of up to half a cell.
    pub fn template(
        &self,
        level: Level,
        coder: &Coder,
        at: (&Pyramid, Rect),
        strongest: usize,
    ) -> (Vec<u8>, Vec<i16>) {
        with_scratch!((Raster<i16>, Raster<u8>), |(keys, codes)| {
            let (cell, reach) = (coder.cell, coder.cell / 2);
            let first = self.keys(level, cell, at, cell as f32, keys);
            coder.code(level, keys, strongest, codes);
            let cells = self.starts(first, cell as f32).map(|[x, y]| {
                let shifted =
                    (y - reach..=y + reach).flat_map(|y| &codes.row(y, 0)[x - reach..=x + reach]);
                let own = (y..y + cell).flat_map(|y| &keys.row(y, 0)[x..x + cell]);
                (
                    shifted.fold(0, |all, code| all | code),
                    own.fold(0, |best, key| best.max(key >> 3)),
                )
            });
            cells.unzip()
        })
    }
}
