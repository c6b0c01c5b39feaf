//! Masked templates, and their similarity to samples.
//!
//! The similarity is the number of cells where `template & sample != 0`, up to 255. The vector runs
//! across samples, never along a template, so a template costs only the cells that its mask keeps.

use fearless_simd::{prelude::*, u8x32, u8x64, u32x16};

use crate::image::raster::LANES;
use crate::runtime::simd::inlined;

/// Runs of 32 samples that are compared at once, and so share the work of reading the template.
pub const GROUP: usize = 4;
/// The samples in those runs.
pub const BATCH: usize = GROUP * LANES;

/// A similarity for each sample of a batch.
pub type Similarities<S> = [u8x64<S>; 2];

#[derive(Clone, Copy, Debug)]
struct Cell {
    x: u16,
    y: u16,
    /// The cell's byte four times over: spreading 32 bits across a vector takes only a load.
    bits: u32,
}

#[derive(Clone, Debug)]
pub struct Template {
    cells: Vec<Cell>,
    /// No cell lies beyond this column or this row.
    corner: [usize; 2],
}

impl Template {
    /// From one byte per cell, row by row, with zero where the mask removed the cell.
    pub fn new(bytes: &[u8], columns: usize) -> Self {
        let kept = bytes.iter().enumerate().filter(|(_, byte)| **byte != 0);
        let cells = kept.map(|(index, &byte)| Cell {
            x: (index % columns) as u16,
            y: (index / columns) as u16,
            bits: u32::from_ne_bytes([byte; 4]),
        });
        Self { cells: cells.collect(), corner: [columns - 1, (bytes.len() - 1) / columns] }
    }

    /// The similarity to one sample, given row by row.
    pub fn similarity(&self, sample: &[u8]) -> u8 {
        let columns = self.corner[0] + 1;
        let at = |cell: &Cell| sample[usize::from(cell.y) * columns + usize::from(cell.x)];
        self.cells.iter().filter(|cell| at(cell) & cell.bits as u8 != 0).count().min(255) as u8
    }

    /// How many cells its mask keeps.
    pub fn cells(&self) -> usize {
        self.cells.len()
    }

    /// The similarity to runs of 32 samples. Cell `(x, y)` of lane `i` of a run is at
    /// `start + x * steps[0] + y * steps[1] + i`. If the runs are `ADJACENT`, each starts where the
    /// one before ends.
    #[inline(always)]
    pub(crate) fn similarities<S: Simd, const ADJACENT: bool>(
        &self,
        simd: S,
        codes: &[u8],
        steps: [usize; 2],
        starts: [usize; GROUP],
    ) -> Similarities<S> {
        let last = self.corner[0] * steps[0] + self.corner[1] * steps[1];
        let lanes = inlined!(|run: usize| if ADJACENT && run.is_multiple_of(2) {
            2 * LANES
        } else {
            LANES
        });
        let run = inlined!(|run: usize| &codes[starts[run]..][..last + lanes(run)]);
        let runs = [run(0), run(1), run(2), run(3)];
        let mut counts = [u8x64::splat(simd, 0); 2];
        for cells in self.cells.chunks(255) {
            // Counting down from all the cells saves an operation: a miss compares as -1.
            let mut left = [u8x64::splat(simd, cells.len() as u8); 2];
            for cell in cells {
                let offset = usize::from(cell.x) * steps[0] + usize::from(cell.y) * steps[1];
                let bits: u8x64<S> = u32x16::splat(simd, cell.bits).bitcast();
                // SAFETY: no cell lies beyond `corner`, so `offset` is at most `last`, and each run
                // is its lanes longer than that.
                let read = inlined!(|run: usize| unsafe {
                    runs[run].get_unchecked(offset..offset + lanes(run))
                });
                for (pair, left) in left.iter_mut().enumerate() {
                    let samples = if ADJACENT {
                        u8x64::from_slice(simd, read(2 * pair))
                    } else {
                        u8x32::from_slice(simd, read(2 * pair))
                            .combine(u8x32::from_slice(simd, read(2 * pair + 1)))
                    };
                    *left += (samples & bits).simd_eq(0).to_vector().cast_unsigned();
                }
            }
            for (count, left) in counts.iter_mut().zip(left) {
                *count = count.saturating_add(left);
            }
        }
        counts
    }
}
