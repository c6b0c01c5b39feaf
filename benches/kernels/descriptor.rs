use criterion::Criterion;
use dotboost::internals::geometry::Rect;
use dotboost::internals::nn::descriptor::{Descriptor, Scratch};
use dotboost::internals::nn::patch::Patch;
use dotboost::internals::runtime::simd::Level;

use crate::{inputs, time};

pub fn bench(criterion: &mut Criterion) {
    for cells in [7, 11] {
        let grid = Descriptor::new(cells, cells, 4.0).unwrap();
        let (mut scratch, mut out) = (Scratch::default(), vec![0.0; grid.length()]);
        grid.cut(
            Level::new(),
            Patch { pyramid: &inputs::pyramid(), region: Rect([50.0, 50.0, 110.0, 110.0]).into() },
            1.0,
            &mut scratch.resampler,
        );
        let name = format!("describe {cells} x {cells} cells");
        time(criterion, &name, 1, |level| grid.describe(level, &mut scratch, &mut out));
    }
}
