//! Non-maximum suppression, in time linear in the number of boxes.

use fearless_simd::{dispatch, f32x8, prelude::*};
use fearless_simd_macros::simd;

use crate::geometry::{Rect, TurnedRect};
use crate::runtime::simd::{Level, inlined};

/// Two boxes are one object if either share is exceeded.
#[derive(Clone, Copy, Debug, serde::Deserialize)]
pub struct Overlap {
    /// Intersection over union.
    pub iou: f32,
    /// Intersection over the smaller box.
    pub containment: f32,
}

impl Overlap {
    fn is_exceeded(self, shared: f32, [a, b]: [f32; 2]) -> bool {
        shared > (a + b - shared) * self.iou || shared > a.min(b) * self.containment
    }

    /// Whether two boxes that exceed it share over half of each, and so hold each other's centres.
    fn is_central(self) -> bool {
        self.iou >= 0.5 && self.containment > 1.0
    }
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
#[cfg(feature = "train")]
pub fn suppress(level: Level, rects: &[Rect], overlap: Overlap) -> Vec<usize> {
    dispatch!(level, simd => suppress_on_grid(simd, rects, (overlap, overlap.is_central()), &|_, _| true))
}

/// The same for boxes that may be turned. `overlap(better, worse)` is at least `least`.
pub fn suppress_turned(
    level: Level,
    boxes: &[TurnedRect],
    least: Overlap,
    overlap: impl Fn(usize, usize) -> Overlap,
) -> Vec<usize> {
    let bounds: Vec<Rect> = boxes.iter().map(TurnedRect::bounds).collect();
    // Turned boxes may overlap more than their bounds do.
    let upright = boxes.iter().all(|one| one.angle == 0.0);
    let screen = if upright {
        least
    } else {
        Overlap { iou: least.iou / 4.0, containment: least.containment.min(1.0) / 2.0 }
    };
    let confirm = |better: usize, worse: usize| {
        let (a, b) = (&boxes[better], &boxes[worse]);
        let shared = if upright { a.rect.intersection(&b.rect) } else { a.intersection(b) };
        overlap(better, worse).is_exceeded(shared, [a.rect.area(), b.rect.area()])
    };
    dispatch!(level, simd => suppress_on_grid(simd, &bounds, (screen, least.is_central()), &confirm))
}

/// Two boxes that overlap so are merged only if `confirm(better, worse)` agrees. If that is `central`,
/// only the square under a box's centre is searched.
#[simd]
fn suppress_on_grid<S: Simd>(
    simd: S,
    rects: &[Rect],
    (overlap, central): (Overlap, bool),
    confirm: &dyn Fn(usize, usize) -> bool,
) -> Vec<usize> {
    let low = [0, 1].map(|axis| rects.iter().fold(f32::MAX, |low, rect| low.min(rect.0[axis])));
    let high = [2, 3].map(|side| rects.iter().fold(f32::MIN, |high, rect| high.max(rect.0[side])));
    let count = rects.len() as f32;
    let typical = rects.iter().map(Rect::size).sum::<f32>() / count;
    let pitch = (if central { typical } else { 2.0 * typical })
        .max(((high[0] - low[0]) * (high[1] - low[1]) / count).sqrt());
    let last = [0, 1].map(|axis| (((high[axis] - low[axis]) / pitch) as usize).min(rects.len()));
    let per_pixel = 1.0 / pitch;
    let mut heads = vec![0; (last[0] + 1) * (last[1] + 1)];
    let mut buckets = vec![Bucket::default()];
    let mut owners = Vec::with_capacity(rects.len());

    for (rank, rect) in rects.iter().enumerate() {
        let square =
            |at: f32, axis: usize| (((at - low[axis]) * per_pixel) as usize).min(last[axis]);
        let squares = |[x0, y0, x1, y1]: [f32; 4]| {
            let (columns, rows) =
                (square(x0, 0)..square(x1, 0) + 1, square(y0, 1)..square(y1, 1) + 1);
            rows.flat_map(move |y| columns.clone().map(move |x| y * (last[0] + 1) + x))
        };
        let mut owner = rank;
        let mut search = inlined!(|square: usize| {
            let mut bucket = &buckets[heads[square]];
            while bucket.count > 0 {
                let mut lanes = overlapping_lanes(simd, bucket, rect, overlap);
                while lanes != 0 {
                    let better = bucket.ranks[lanes.trailing_zeros() as usize] as usize;
                    if better < owner && confirm(better, rank) {
                        owner = better;
                    }
                    lanes &= lanes - 1;
                }
                bucket = &buckets[bucket.previous];
            }
        });
        if central {
            let [x, y] = rect.centre();
            search(square(y, 1) * (last[0] + 1) + square(x, 0));
        } else {
            for square in squares(rect.0) {
                search(square);
            }
        }
        owners.push(owner);
        if owner != rank {
            continue;
        }
        for square in squares(rect.0) {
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

/// A bit for each lane of a bucket that overlaps a box too much.
#[inline(always)]
fn overlapping_lanes<S: Simd>(simd: S, bucket: &Bucket, rect: &Rect, overlap: Overlap) -> u64 {
    let [x0, y0] =
        [f32x8::load_array(simd, bucket.sides[0]), f32x8::load_array(simd, bucket.sides[1])];
    let [x1, y1] =
        [f32x8::load_array(simd, bucket.sides[2]), f32x8::load_array(simd, bucket.sides[3])];
    let shared = (x1.min(rect.0[2]) - x0.max(rect.0[0])).max(0.0)
        * (y1.min(rect.0[3]) - y0.max(rect.0[1])).max(0.0);
    let areas = (x1 - x0) * (y1 - y0);
    let overlapping = shared.simd_gt((areas + rect.area() - shared) * overlap.iou)
        | shared.simd_gt(areas.min(rect.area()) * overlap.containment);
    overlapping.to_bitmask() & ((1 << bucket.count) - 1)
}
