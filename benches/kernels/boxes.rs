use criterion::Criterion;
use dotboost::internals::geometry::{Overlap, Rect, suppress};
use fastrand::Rng;

use crate::time;

pub fn bench(criterion: &mut Criterion) {
    let mut rng = Rng::with_seed(0);
    for count in [1_000, 100_000] {
        let side = 15.0 * (count as f32).sqrt();
        let mut rect =
            || Rect::around([side * rng.f32(), side * rng.f32()], [20.0 + 30.0 * rng.f32(); 2]);
        let rects: Vec<Rect> = (0..count).map(|_| rect()).collect();
        let overlap = Overlap { iou: 0.5, containment: 0.8 };
        time(criterion, &format!("suppress {count} boxes"), count, |level| {
            suppress(level, &rects, overlap)
        });
    }
}
