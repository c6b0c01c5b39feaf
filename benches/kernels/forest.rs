use criterion::Criterion;
use dotboost_core::channels::{Channels, Layout};
use dotboost_core::growing::{Entropy, Growth, Patch, grow};
use dotboost_core::simd::Level;
use fastrand::Rng;

use crate::{inputs, time};

pub fn bench(criterion: &mut Criterion) {
    let (layout, pyramid) = (Layout::new(8.0, 12, false).unwrap(), inputs::pyramid());
    let (mut channels, mut rng) = (Channels::default(), Rng::with_seed(0));
    channels.rebuild(Level::new(), layout, &pyramid).unwrap();
    time(criterion, "channels, 640 x 480", inputs::AREA, |level| {
        channels.rebuild(level, layout, &pyramid)
    });

    let cells: Vec<[usize; 2]> = (0..80 * 60).map(|at| [at % 80, at / 80]).collect();
    let patch =
        |&cell: &[usize; 2]| Patch { channels: &channels, cell, target: [0; 4].map(|_| rng.f32()) };
    let patches: Vec<Patch> = cells.iter().map(patch).collect();
    let mut rectangle = || [rng.u8(..16), rng.u8(..6), rng.u8(..6), rng.u8(6..=12), rng.u8(6..=12)];
    let pool: Vec<_> = (0..100).map(|_| [rectangle(), rectangle()]).collect();
    let growth = Growth {
        entropy: Entropy::Gaussian([1e-3; 4]),
        tests: 1000,
        least_per_leaf: 10,
        most_depth: 11,
    };
    let grown = |level| grow(level, &patches, &pool, growth, 0, || Ok::<_, ()>(())).unwrap();
    time(criterion, "grow a tree", patches.len(), grown);
    let tree = grown(Level::new());
    time(criterion, "descend a tree", cells.len(), |_| tree.descend(&channels, &cells));
}
