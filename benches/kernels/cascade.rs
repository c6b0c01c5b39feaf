use criterion::Criterion;
use dotboost::internals::dot::cascade::{Cascade, SizeBonus, Vote, WeakClassifier};
use dotboost::internals::dot::window::Window;
use dotboost::internals::image::raster::Raster;
use dotboost::internals::runtime::Workspace;
use fastrand::Rng;

use crate::inputs::{self, SIDE};
use crate::time;

pub fn bench(criterion: &mut Criterion) {
    let (mut cells, mut rng) = (Raster::default(), Rng::with_seed(0));
    cells.reshape(320 + SIDE - 1, 100 + SIDE - 1, 1);
    cells.values = inputs::codes(cells.values.len());
    // Only the last template rejects, so every window meets all 16.
    let steps = (0..16).map(|index| WeakClassifier {
        template: inputs::template(&mut rng, 32),
        vote: Vote { offset: 8, table: std::array::from_fn(|entry| entry as i8) },
        rejection_threshold: if index < 15 { 0 } else { i16::MAX },
        log_aspect: None,
    });
    let window = Window::new(SIDE, SIDE, 1).unwrap();
    let cascade = Cascade {
        window,
        classifiers: steps.collect(),
        size_bonus: SizeBonus::default(),
        row_step: 1,
    };
    time(criterion, "scan, per 32-cell template", 16 * 320 * 100, |level| {
        cascade.scan(&Workspace::new(level), &cells, 100, 0)
    });
}
