use criterion::Criterion;
use dotboost::internals::train::boosting::{Histogram, Samples};
use fastrand::Rng;

use crate::inputs::{self, SIDE};
use crate::time;

const COUNT: usize = 16_000;

pub fn bench(criterion: &mut Criterion) {
    let samples = Samples::new(&inputs::codes(COUNT * SIDE * SIDE), SIDE, SIDE);
    let (template, weights) = (inputs::template(&mut Rng::with_seed(0), 32), vec![1.0; COUNT]);
    time(criterion, "weigh every bit", COUNT, |level| samples.bit_weights(level, &weights));
    let histogram = |level| Histogram::new(&samples.similarities(level, &template), &weights, 4000);
    time(criterion, "weak learner, threshold", COUNT, |level| histogram(level).best_threshold(1.0));
    time(criterion, "weak learner, table", COUNT, |level| histogram(level).best_table(0.3));
}
