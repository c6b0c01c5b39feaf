use criterion::Criterion;
use dotboost::internals::dot::orientation::Coder;
use dotboost::internals::dot::window::Window;
use dotboost::internals::geometry::Rect;
use dotboost::internals::runtime::Workspace;
use dotboost::internals::train::boosting::Samples;
use fastrand::Rng;

use crate::inputs::{self, SIDE};
use crate::time;

pub fn bench(criterion: &mut Criterion) {
    let (window, coder) = (Window::new(30, 13, 0).unwrap(), Coder::new(5, 20, 0.0).unwrap());
    let at = (&inputs::pyramid(), Rect([100.0, 100.0, 250.0, 165.0]));
    time(criterion, "build a 30 x 13 template", 1, |level| {
        window.template(&Workspace::new(level), &coder, at, 7)
    });

    let samples = Samples::new(&inputs::codes(4096 * SIDE * SIDE), SIDE, SIDE);
    for cells in [32, 256] {
        let template = inputs::template(&mut Rng::with_seed(0), cells);
        let name = format!("similarity, {cells} cells");
        time(criterion, &name, samples.count, |level| samples.similarities(level, &template));
    }
}
