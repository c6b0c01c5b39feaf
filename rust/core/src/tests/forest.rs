use crate::geometry::Rect;
use crate::nn::descriptor::{Descriptor, Scratch};
use crate::prior::channel_set::ChannelSet;
use crate::prior::channels::{Channels, Feature, Layout};
use crate::prior::forest::{Forest, Node};
use crate::prior::traversal::PackedForest;
use crate::runtime::Workspace;
use crate::runtime::simd::Level;
use crate::train::tree::{self, Entropy, Patch, TreeConfig};
use fastrand::Rng;
use proptest::prelude::*;

use crate::tests::naive::{Image, images};
use crate::tests::{levels, seeded};

const LAYOUT: Layout =
    Layout { cell: 6.0, patch: 7, channel_set: ChannelSet::Descriptor, position: false };
const FLOOR: f32 = 0.01;

fn channels(level: Level, image: &Image) -> (Channels, Vec<[usize; 2]>) {
    let mut channels = Channels::default();
    channels.rebuild(&Workspace::new(level), LAYOUT, &image.pyramid(level)).unwrap();
    let [columns, rows] = channels.cells;
    (channels, (0..columns * rows).map(|at| [at % columns, at / columns]).collect())
}

fn grow(
    level: Level,
    patches: &[Patch],
    pool: &[Feature],
    growth: TreeConfig,
    seed: u64,
) -> Forest {
    tree::grow(level, patches, pool, growth, seed, || Ok::<_, ()>(())).unwrap()
}

fn feature(rng: &mut Rng) -> Feature {
    [0, 1].map(|_| {
        let (left, top) = (rng.u8(..7), rng.u8(..7));
        [rng.u8(..16), left, top, rng.u8(left + 1..=7), rng.u8(top + 1..=7)]
    })
}

fn naive_leaf(forest: &Forest, root: u32, channels: &Channels, cell: [usize; 2]) -> u32 {
    let mut node = forest.nodes[root as usize];
    while node.link >= 0 {
        let high = channels.value(channels.patch(cell), &node.feature) >= node.threshold;
        node = forest.nodes[node.link as usize + usize::from(high)];
    }
    (-1 - node.link) as u32
}

fn mean_and_covariance(targets: &[[f32; 4]]) -> ([f32; 4], [[f32; 4]; 4]) {
    let average = |value: &dyn Fn(&[f32; 4]) -> f32| {
        targets.iter().map(value).sum::<f32>() / targets.len() as f32
    };
    let mean = [0, 1, 2, 3].map(|axis| average(&|target| target[axis]));
    let entry = |a: usize, b: usize| {
        average(&|t| (t[a] - mean[a]) * (t[b] - mean[b])) + FLOOR * f32::from(a == b)
    };
    (mean, [0, 1, 2, 3].map(|a| [0, 1, 2, 3].map(|b| entry(a, b))))
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn a_feature_is_a_difference_of_rectangle_means(image in images(5..70), seed: u64) {
        let mut rng = Rng::with_seed(seed);
        for level in levels() {
            let (channels, cells) = channels(level, &image);
            let [columns, rows] = channels.cells;
            let (grid, mut scratch) =
                (Descriptor::new(columns, rows, 2.0).unwrap(), Scratch::default());
            let mut described = vec![0.0; grid.length()];
            grid.cut(
                level,
                crate::nn::patch::Patch { pyramid: &image.pyramid(level), region: Rect::of_image([image.width, image.height]).into() },
                1.0,
                &mut scratch.resampler,
            );
            grid.describe(level, &mut scratch, &mut described);
            let values: Vec<f32> =
                grid.cells(&described).map(|value| (32.0 * value).round_ties_even()).collect();
            for cell in cells {
                let feature = feature(&mut rng);
                let [(first, first_area), (second, second_area)] =
                    feature.map(|[channel, left, top, right, bottom]| {
                        let places = (top..bottom).flat_map(|y| (left..right).map(move |x| [x, y]));
                        let value = |place: [u8; 2]| {
                            let [x, y] = [0, 1].map(|axis| {
                                (cell[axis] + usize::from(place[axis])).wrapping_sub(3)
                            });
                            if x < columns && y < rows {
                                values[(usize::from(channel) * rows + y) * columns + x]
                            } else {
                                0.0
                            }
                        };
                        (places.clone().map(value).sum::<f32>(), places.count() as f32)
                    });
                prop_assert_eq!(
                    channels.value(channels.patch(cell), &feature),
                    first * second_area - second * first_area
                );
            }
        }
    }

    #[test]
    fn leaves_hold_the_moments_of_the_patches_that_reach_them(image in images(80..120), seed: u64) {
        let mut rng = Rng::with_seed(seed);
        for level in levels() {
            let (channels, cells) = channels(level, &image);
            let patch = |&cell: &[usize; 2]| Patch {
                channels: &channels,
                cell,
                target: [0; 4].map(|_| 50.0 + rng.f32()),
            };
            let patches: Vec<Patch> = cells.iter().map(patch).collect();
            let pool: Vec<Feature> = (0..20).map(|_| feature(&mut rng)).collect();
            let growth = TreeConfig {
                entropy: Entropy::Gaussian([FLOOR; 4]),
                tests: 200,
                min_leaf_patches: 10,
                max_depth: 4,
            };
            let forest = grow(level, &patches, &pool, growth, 1).joined(grow(level, &patches, &pool, growth, 2));
            prop_assert!(forest.check(LAYOUT).is_ok() && forest.leaves.len() > 4);

            let reached = PackedForest::new(&forest).descend(level, &channels, &cells);
            let naive = cells.iter().flat_map(|cell| {
                forest.roots.iter().map(|root| naive_leaf(&forest, *root, &channels, *cell))
            });
            prop_assert_eq!(&reached, &naive.collect::<Vec<_>>());
            for (index, leaf) in (0..).zip(&forest.leaves) {
                let own = patches
                    .iter()
                    .zip(reached.chunks(2))
                    .filter(|(_, leaves)| leaves.contains(&index));
                let targets: Vec<[f32; 4]> = own.map(|(patch, _)| patch.target).collect();
                let (mean, covariance) = mean_and_covariance(&targets);
                let close =
                    |a: &[f32], b: &[f32]| a.iter().zip(b).all(|(a, b)| (a - b).abs() < 1e-3);
                prop_assert!(targets.len() >= 10 && close(&mean, &leaf.mean));
                prop_assert!(close(covariance.as_flattened(), leaf.covariance.as_flattened()));
            }
        }
    }

    /// Each threshold is a value that occurs, so an error in the last bit would show.
    #[test]
    fn traversal_agrees_with_one_patch_at_a_time(
        image in images(1..90),
        channel_set in prop::sample::select(vec![ChannelSet::Descriptor, ChannelSet::Colour, ChannelSet::Hog]),
        patch in prop::sample::select(vec![2u8, 9, 64]),
        (count, seed) in (0..70usize, any::<u64>()),
    ) {
        let layout = Layout { cell: 1.0, patch: patch.into(), channel_set, position: true };
        let (mut channels, mut rng) = (Channels::default(), Rng::with_seed(seed));
        channels.rebuild(&Workspace::default(), layout, &image.pyramid(Level::new())).unwrap();
        let cells: Vec<_> = (0..70).map(|_| channels.cells.map(|side| rng.usize(..side))).collect();
        let mut forest = Forest { roots: vec![0, 1, 2], nodes: vec![Node::default(); 3], leaves: vec![] };
        let mut index = 0;
        while index < forest.nodes.len() {
            let feature = [0, 1].map(|_| {
                let [left, top] = [0, 1].map(|_| rng.u8(..=patch).min(rng.u8(..=patch)));
                [rng.u8(..layout.channels() as u8), left, top, rng.u8(left..=patch), rng.u8(top..=patch)]
            });
            let threshold = channels.value(channels.patch(cells[rng.usize(..70)]), &feature);
            let mut link = forest.nodes.len() as i32;
            if index > 0 && index < 300 && rng.u8(..5) > 0 {
                forest.nodes.extend([Node::default(); 2]);
            } else {
                forest.leaves.push(Default::default());
                link = -(forest.leaves.len() as i32);
            }
            (forest.nodes[index], index) = (Node { feature, threshold, link }, index + 1);
        }
        prop_assert!(forest.check(layout).is_ok());
        let naive = cells[..count].iter().flat_map(|cell| {
            forest.roots.iter().map(|root| naive_leaf(&forest, *root, &channels, *cell))
        });
        let (naive, packed) = (naive.collect::<Vec<_>>(), PackedForest::new(&forest));
        for level in levels() {
            prop_assert_eq!(&packed.descend(level, &channels, &cells[..count]), &naive);
        }
    }

    /// The two halves share their means and variances, so only the determinant tells them apart.
    #[test]
    fn a_split_finds_the_feature_that_explains_the_covariance(
        image in images(150..170),
        pair in 0..6usize,
        seed: u64,
    ) {
        let (mut rng, level) = (Rng::with_seed(seed), Level::new());
        let (channels, cells) = channels(level, &image);
        let pool: Vec<Feature> = (0..10).map(|_| feature(&mut rng)).collect();
        let value = |cell| channels.value(channels.patch(cell), &pool[3]);
        let mut values: Vec<f32> = cells.iter().map(|cell| value(*cell)).collect();
        values.sort_by(f32::total_cmp);
        let [a, b] = [[0, 1], [0, 2], [0, 3], [1, 2], [1, 3], [2, 3]][pair];
        let patch = |&cell: &[usize; 2]| {
            let mut target = [0; 4].map(|_| 2.0 * rng.f32() - 1.0);
            target[b] = if value(cell) < values[values.len() / 2] { target[a] } else { -target[a] };
            Patch { channels: &channels, cell, target }
        };
        let growth = TreeConfig {
            entropy: Entropy::Gaussian([FLOOR; 4]),
            tests: 4000,
            min_leaf_patches: 10,
            max_depth: 1,
        };
        let tree = grow(level, &cells.iter().map(patch).collect::<Vec<_>>(), &pool, growth, 0);
        prop_assert_eq!(tree.nodes[0].feature, pool[3]);
    }
}

/// One channel of one cell, in an image of 8 x 8 cells that are 8 pixels wide.
fn cell_value(image: &Image, channel_set: ChannelSet, channel: u8, cell: [usize; 2]) -> f32 {
    let layout = Layout { cell: 8.0, patch: 2, channel_set, position: true };
    let mut channels = Channels::default();
    channels.rebuild(&Workspace::default(), layout, &image.pyramid(Level::new())).unwrap();
    channels.value(channels.patch(cell), &[[channel, 1, 1, 2, 2], [0; 5]])
}

#[test]
fn the_papers_colour_channels_are_the_means_of_the_pixels_and_then_the_position() {
    let image = Image::from_fn([64, 64, 3], |x, y, channel| [2 * x, 2 * y, 200][channel] as u8);
    let values =
        [0, 1, 2, 3, 4].map(|channel| cell_value(&image, ChannelSet::Colour, channel, [2, 5]));
    assert_eq!(values, [39.0 - 128.0, 87.0 - 128.0, 200.0 - 128.0, 64.0, 160.0]);
}

#[test]
fn a_hog_block_holds_the_unsigned_direction_at_unit_length() {
    // Gradients at 90 degrees lie in the middle of bin 4. Those at 0 are shared by bins 0 and 8.
    for (slope, bins) in [([0, 1], &[4][..]), ([0, -1], &[4]), ([2, 0], &[0, 8])] {
        let ramp = Image::from_fn([64, 64, 1], |x, y, _| (100 + slope[0] * x + slope[1] * y) as u8);
        for entry in 0..36 {
            let expected =
                f32::from(bins.contains(&(entry % 9))) / (4.0 * bins.len() as f32).sqrt();
            let value = cell_value(&ramp, ChannelSet::Hog, entry, [3, 3]) / 512.0;
            assert!((value - expected).abs() < 0.01, "entry {entry} is {value} for {slope:?}");
        }
    }
    // An edge between the fifth and sixth columns of cells votes in those two alone.
    let edge = Image::from_fn([64, 64, 1], |x, _, _| if x < 40 { 0 } else { 200 });
    let filled = |entry, column| cell_value(&edge, ChannelSet::Hog, entry, [column, 3]) > 0.0;
    assert_eq!([3, 4, 5, 6].map(|column| filled(0, column)), [false, true, true, false]);
    assert_eq!([2, 3, 4, 5].map(|column| filled(9, column)), [false, true, true, false]);
}
