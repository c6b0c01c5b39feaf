use criterion::Criterion;
use dotboost::internals::prior::channels::{Channels, Layout};
use dotboost::internals::runtime::Workspace;
use dotboost::internals::runtime::simd::Level;
use dotboost::internals::train::tree::{Entropy, Patch, TreeConfig, grow};
use fastrand::Rng;

use crate::{inputs, time};

pub fn bench(criterion: &mut Criterion) {
    let (layout, pyramid) = (Layout { cell: 8.0, patch: 12, position: false }, inputs::pyramid());
    let (mut channels, mut rng) = (Channels::default(), Rng::with_seed(0));
    channels.rebuild(&Workspace::new(Level::new()), layout, &pyramid).unwrap();
    time(criterion, "channels, 640 x 480", inputs::AREA, |level| {
        channels.rebuild(&Workspace::new(level), layout, &pyramid)
    });

    let cells: Vec<[usize; 2]> = (0..80 * 60).map(|at| [at % 80, at / 80]).collect();
    let patch =
        |&cell: &[usize; 2]| Patch { channels: &channels, cell, target: [0; 4].map(|_| rng.f32()) };
    let patches: Vec<Patch> = cells.iter().map(patch).collect();
    let mut rectangle = || [rng.u8(..16), rng.u8(..6), rng.u8(..6), rng.u8(6..=12), rng.u8(6..=12)];
    let pool: Vec<_> = (0..100).map(|_| [rectangle(), rectangle()]).collect();
    let growth = TreeConfig {
        entropy: Entropy::Gaussian([1e-3; 4]),
        tests: 1000,
        min_leaf_patches: 10,
        max_depth: 11,
    };
    let grown = |level| grow(level, &patches, &pool, growth, 0, || Ok::<_, ()>(())).unwrap();
    time(criterion, "grow a tree", patches.len(), grown);
    let tree = grown(Level::new());
    time(criterion, "descend a tree", cells.len(), |_| tree.descend(&channels, &cells));
}
