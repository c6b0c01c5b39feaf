//! Non-maximum suppression, in time linear in the number of boxes.

use fearless_simd::{dispatch, f32x8, prelude::*};
use fearless_simd_macros::simd;

use crate::geometry::Rect;
use crate::runtime::simd::Level;

/// Two boxes are one object if either share is exceeded.
#[derive(Clone, Copy, Debug, serde::Deserialize)]
pub struct Overlap {
    /// Intersection over union.
    pub iou: f32,
    /// Intersection over the smaller box.
    pub containment: f32,
}

/// Up to eight kept boxes that touch one square of the grid, a lane each.
#[derive(Clone, Default)]
struct Bucket {
    sides: [[f32; 8]; 4],
    ranks: [u32; 8],
    count: usize,
    /// The square's previous bucket. Bucket 0 is empty, and ends every list.
    previous: usize,
}

/// For boxes given best first, the index of the best kept box that each is merged into.
/// A box that is kept names itself.
pub fn suppress(level: Level, rects: &[Rect], overlap: Overlap) -> Vec<usize> {
    dispatch!(level, simd => suppress_on_grid(simd, rects, overlap))
}

#[simd]
fn suppress_on_grid<S: Simd>(simd: S, rects: &[Rect], overlap: Overlap) -> Vec<usize> {
    let low = [0, 1].map(|axis| rects.iter().fold(f32::MAX, |low, rect| low.min(rect.0[axis])));
    let high = [2, 3].map(|side| rects.iter().fold(f32::MIN, |high, rect| high.max(rect.0[side])));
    let count = rects.len() as f32;
    let typical = rects.iter().map(Rect::size).sum::<f32>() / count;
    let pitch = (2.0 * typical).max(((high[0] - low[0]) * (high[1] - low[1]) / count).sqrt());
    let last = [0, 1].map(|axis| (((high[axis] - low[axis]) / pitch) as usize).min(rects.len()));
    let mut heads = vec![0; (last[0] + 1) * (last[1] + 1)];
    let mut buckets = vec![Bucket::default()];
    let mut owners = Vec::with_capacity(rects.len());

    for (rank, rect) in rects.iter().enumerate() {
        let square =
            |side: usize| (((rect.0[side] - low[side % 2]) / pitch) as usize).min(last[side % 2]);
        let (columns, rows) = (square(0)..square(2) + 1, square(1)..square(3) + 1);
        let squares = rows.flat_map(|y| columns.clone().map(move |x| y * (last[0] + 1) + x));
        let mut owner = rank;
        for square in squares.clone() {
            let mut bucket = &buckets[heads[square]];
            while bucket.count > 0 {
                owner = owner.min(best_overlapping(simd, bucket, rect, overlap));
                bucket = &buckets[bucket.previous];
            }
        }
        owners.push(owner);
        if owner != rank {
            continue;
        }
        for square in squares {
            if buckets[heads[square]].count % 8 == 0 {
                buckets.push(Bucket { previous: heads[square], ..Bucket::default() });
                heads[square] = buckets.len() - 1;
            }
            let bucket = &mut buckets[heads[square]];
            for (side, value) in bucket.sides.iter_mut().zip(rect.0) {
                side[bucket.count] = value;
            }
            bucket.ranks[bucket.count] = rank as u32;
            bucket.count += 1;
        }
    }
    owners
}

/// The best rank in a bucket that overlaps a box too much, or `usize::MAX`.
#[inline(always)]
fn best_overlapping<S: Simd>(simd: S, bucket: &Bucket, rect: &Rect, overlap: Overlap) -> usize {
    let [x0, y0] =
        [f32x8::load_array(simd, bucket.sides[0]), f32x8::load_array(simd, bucket.sides[1])];
    let [x1, y1] =
        [f32x8::load_array(simd, bucket.sides[2]), f32x8::load_array(simd, bucket.sides[3])];
    let shared = (x1.min(rect.0[2]) - x0.max(rect.0[0])).max(0.0)
        * (y1.min(rect.0[3]) - y0.max(rect.0[1])).max(0.0);
    let areas = (x1 - x0) * (y1 - y0);
    let overlapping = shared.simd_gt((areas + rect.area() - shared) * overlap.iou)
        | shared.simd_gt(areas.min(rect.area()) * overlap.containment);
    if overlapping.any_true() {
        bucket.ranks[overlapping.to_bitmask().trailing_zeros() as usize] as usize
    } else {
        usize::MAX
    }
}
