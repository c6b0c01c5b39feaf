//! Labelled boxes, coded as samples and as templates.

use crate::dot::orientation::{self, BLOCK, Coder};
use crate::dot::window::{Window, cell_start};
use crate::error::Result;
use crate::geometry::Rect;
use crate::image::pyramid::Pyramid;
use crate::image::raster::Raster;
use crate::image::resample::SamplingGrid;
use crate::runtime::Workspace;

impl Window {
    /// Makes keys for a box, its margin and some context, and returns the window's first cell.
    /// The box keeps its centre and area, and takes the window's shape.
    fn keys(
        &self,
        workspace: &Workspace,
        cell: usize,
        (scene, rect): (&Pyramid, Rect),
        stride: f32,
        keys: &mut Raster<i16>,
    ) -> Result<[usize; 2]> {
        let context = (0.75 * BLOCK as f32 / stride).ceil() as usize + 1;
        let cells = [self.columns, self.rows].map(|side| side + 2 * context);
        let [width, height] = self.inner();
        let step = rect.size() / (width * height).sqrt() / stride;
        let corner = cells.map(|side| -0.5 * ((side - 1) as f32 * stride + cell as f32));
        let grid = SamplingGrid { origin: rect.centre(), step: [step; 2] }.shifted(corner);
        let size = cells.map(|side| cell_start(side, stride) + cell);
        orientation::keys(workspace, scene, grid, size, keys)?;
        Ok([context; 2])
    }

    /// A box coded as a sample: one bit per cell.
    pub fn sample(
        &self,
        workspace: &Workspace,
        coder: &Coder,
        at: (&Pyramid, Rect),
        stride: f32,
    ) -> Result<Vec<u8>> {
        workspace.with_scratch(|(keys, codes): &mut (Raster<i16>, Raster<u8>)| {
            let first = self.keys(workspace, coder.cell, at, stride, keys)?;
            coder.code(workspace.level, keys, 1, codes)?;
            Ok(self.cut(codes, first, stride))
        })
    }

    /// A box coded as a template, and the magnitude of each cell's strongest gradient. A cell has
    /// the bits of its `strongest` gradients under every shift of up to half a cell.
    pub fn template(
        &self,
        workspace: &Workspace,
        coder: &Coder,
        at: (&Pyramid, Rect),
        strongest: usize,
    ) -> Result<(Vec<u8>, Vec<i16>)> {
        workspace.with_scratch(|(keys, codes): &mut (Raster<i16>, Raster<u8>)| {
            let (cell, reach) = (coder.cell, coder.cell / 2);
            let first = self.keys(workspace, cell, at, cell as f32, keys)?;
            coder.code(workspace.level, keys, strongest, codes)?;
            let cells = self.starts(first, cell as f32).map(|[x, y]| {
                let shifted =
                    (y - reach..=y + reach).flat_map(|y| &codes.row(y, 0)[x - reach..=x + reach]);
                let own = (y..y + cell).flat_map(|y| &keys.row(y, 0)[x..x + cell]);
                (
                    shifted.fold(0, |all, code| all | code),
                    own.fold(0, |best, key| best.max(key >> 3)),
                )
            });
            Ok(cells.unzip())
        })
    }
}
