//! Histograms of oriented gradients, as Dalal and Triggs defined them (CVPR 2005).
//!
//! Only the paper's recipe uses them, so they are written for clarity and not for speed.

use std::f32::consts::PI;

use crate::image::raster::Raster;

/// The side of a cell, in pixels.
pub const CELL: usize = 8;
/// Directions over half a turn.
const BINS: usize = 9;
/// A block's entries: the histograms of 2 x 2 cells.
pub const ENTRIES: usize = 4 * BINS;
/// L2-Hys: a normalised block's entries are cut off here, and it is normalised again.
const CLIP: f32 = 0.2;
/// Added to a block's norm, in grey levels, so that a plain block stays near zero.
const EPSILON: f32 = 3.6;

/// Writes the block that starts at each cell, as one plane for each entry. The image has
/// [`CELL`] pixels for each cell, and one more all round.
pub fn describe(image: &Raster<u8>, [columns, rows]: [usize; 2], out: &mut [f32]) {
    let histograms = histograms(image, [columns, rows]);
    for cell in 0..columns * rows {
        let mut block: [f32; ENTRIES] = std::array::from_fn(|entry| {
            let (x, y) = (cell % columns + entry / BINS % 2, cell / columns + entry / BINS / 2);
            histograms[y.min(rows - 1) * columns + x.min(columns - 1)][entry % BINS]
        });
        for (epsilon, most) in [(EPSILON, CLIP), (1e-3, 1.0)] {
            let norm = block.iter().map(|entry| entry * entry).sum::<f32>().sqrt() + epsilon;
            block = block.map(|entry| (entry / norm).min(most));
        }
        out[cell..].iter_mut().step_by(columns * rows).zip(block).for_each(|(a, b)| *a = b);
    }
}

/// Each pixel's gradient votes for the two nearest directions, in the four nearest cells.
fn histograms(image: &Raster<u8>, [columns, rows]: [usize; 2]) -> Vec<[f32; BINS]> {
    let mut histograms = vec![[0.0; BINS]; columns * rows];
    let nearest_cells = |pixel: usize, cells: usize| {
        two_nearest((pixel as f32 + 0.5) / CELL as f32)
            .map(|(cell, weight)| (cell.clamp(0, cells as isize - 1) as usize, weight))
    };
    for (x, y) in (0..rows * CELL).flat_map(|y| (0..columns * CELL).map(move |x| (x, y))) {
        let gradients = (0..image.channels).map(|channel| {
            let at = |dx: usize, dy: usize| i32::from(image.row(y + dy, channel)[x + dx]);
            [at(2, 1) - at(0, 1), at(1, 2) - at(1, 0)]
        });
        let [gx, gy] =
            gradients.max_by_key(|[x, y]| x * x + y * y).unwrap_or_default().map(|g| g as f32);
        let magnitude = (gx * gx + gy * gy).sqrt();
        for (bin, weight) in two_nearest(gy.atan2(gx) / PI * BINS as f32) {
            for (row, down) in nearest_cells(y, rows) {
                for (column, across) in nearest_cells(x, columns) {
                    histograms[row * columns + column][bin.rem_euclid(BINS as isize) as usize] +=
                        magnitude * weight * down * across;
                }
            }
        }
    }
    histograms
}

/// The two unit bins whose middles are nearest to a position, each with its weight.
fn two_nearest(position: f32) -> [(isize, f32); 2] {
    let before = (position - 0.5).floor();
    let share = position - 0.5 - before;
    [(before as isize, 1.0 - share), (before as isize + 1, share)]
}
