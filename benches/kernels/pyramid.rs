use criterion::Criterion;
use dotboost::internals::runtime::Workspace;

use crate::{inputs, time};

pub fn bench(criterion: &mut Criterion) {
    let mut pyramid = inputs::pyramid();
    for (name, step) in [("pyramid, 640 x 480 colour", 1.0), ("pyramid from a quarter size", 4.0)] {
        time(criterion, name, inputs::AREA, |level| {
            pyramid.rebuild(&Workspace::new(level), inputs::frame(), step)
        });
    }
}
