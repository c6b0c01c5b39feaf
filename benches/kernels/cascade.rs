use criterion::Criterion;
use dotboost_core::cascade::{Cascade, Favour, Step, Vote};
use dotboost_core::raster::Raster;
use dotboost_core::window::Window;
use fastrand::Rng;

use crate::inputs::{self, SIDE};
use crate::time;

pub fn bench(criterion: &mut Criterion) {
    let (mut cells, mut rng) = (Raster::default(), Rng::with_seed(0));
    cells.reshape(320 + SIDE - 1, 100 + SIDE - 1, 1);
    cells.values = inputs::codes(cells.values.len());
    // Only the last template rejects, so every window meets all 16.
    let steps = (0..16).map(|index| Step {
        template: inputs::template(&mut rng, 32),
        vote: Vote { offset: 8, table: std::array::from_fn(|entry| entry as i8) },
        floor: if index < 15 { 0 } else { i16::MAX },
        aspect: None,
    });
    let window = Window::new(SIDE, SIDE, 1).unwrap();
    let cascade =
        Cascade { window, steps: steps.collect(), favour: Favour::default(), row_step: 1 };
    time(criterion, "scan, per 32-cell template", 16 * 320 * 100, |level| {
        cascade.scan(level, &cells, 100, 0)
    });
}
