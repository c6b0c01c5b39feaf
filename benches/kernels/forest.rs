use criterion::{Criterion, Throughput};
use dotboost::internals::prior::channel_set::ChannelSet;
use dotboost::internals::prior::channels::{Channels, Layout};
use dotboost::internals::prior::forest::{Forest, Node};
use dotboost::internals::prior::traversal::PackedForest;
use dotboost::internals::runtime::Workspace;
use dotboost::internals::runtime::simd::Level;
use dotboost::internals::train::tree::{Entropy, Patch, TreeConfig, grow};
use fastrand::Rng;

use crate::{inputs, time};

pub fn bench(criterion: &mut Criterion) {
    let (layout, pyramid) = (
        Layout { cell: 8.0, patch: 12, channel_set: ChannelSet::Descriptor, position: false },
        inputs::pyramid(),
    );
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
    let packed = PackedForest::new(&tree);
    assert_eq!(packed.descend(Level::new(), &channels, &cells), scalar(&tree, &channels, &cells));
    time(criterion, "descend a tree", cells.len(), |level| {
        packed.descend(level, &channels, &cells)
    });
    let mut group = criterion.benchmark_group("descend a tree");
    group.throughput(Throughput::Elements(cells.len() as u64));
    group.bench_function("scalar", |bencher| bencher.iter(|| scalar(&tree, &channels, &cells)));
}

/// The best traversal without vectors: a level at a time, and with no branch on the test.
fn scalar(tree: &Forest, channels: &Channels, cells: &[[usize; 2]]) -> Vec<u32> {
    let mut reached = vec![0; cells.len()];
    let mut going: Vec<_> =
        (0..).zip(cells).map(|(at, cell)| (at, channels.patch(*cell), 0)).collect();
    while !going.is_empty() {
        going.retain_mut(|(at, patch, node)| {
            let Node { feature, threshold, link } = &tree.nodes[*node];
            if *link < 0 {
                reached[*at] = !*link as u32;
                return false;
            }
            *node = *link as usize + usize::from(channels.value(*patch, feature) >= *threshold);
            true
        });
    }
    reached
}
