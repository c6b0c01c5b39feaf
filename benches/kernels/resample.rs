use criterion::Criterion;
use dotboost::internals::image::resample::{Resampler, SamplingGrid};

use crate::{inputs, time};

pub fn bench(criterion: &mut Criterion) {
    let (pyramid, mut resampler) = (inputs::pyramid(), Resampler::default());
    let grid = SamplingGrid { origin: [0.0; 2], step: [1.0 / 0.9; 2] };
    for (name, size) in [("resample a frame by 0.9", [576, 432]), ("resample a patch", [50, 50])] {
        time(criterion, name, size[0] * size[1], |level| {
            resampler.resample(level, &pyramid, grid, size, 1.0).values[0]
        });
    }
}
