//! Sending patches down a forest, with a vector across 16 patches.
//!
//! ```text
//! for each tree, until every patch is at a leaf:
//!     for each block of 16 patches that still has one on its way:
//!         gather each lane's node, then the eight corners of its two rectangles
//!         node = first child + (feature >= threshold)
//! ```
//!
//! All the blocks go down a level together, so that their reads overlap.

use fearless_simd::{dispatch, f32x16, i32x16, prelude::*};
use fearless_simd_macros::simd;

use crate::prior::channels::Channels;
use crate::prior::forest::{Forest, Gaussian};
use crate::prior::gather::gather;
use crate::runtime::simd::{Level, inlined};

const LANES: usize = 16;
/// The bits of a rectangle's left, top, width, height and channel, which fill one word.
const FIELD_BITS: [u32; 5] = [6, 6, 7, 7, 6];

/// A forest laid out for gathers.
pub struct PackedForest {
    roots: Vec<u32>,
    /// Four words for each node: its two rectangles, its threshold's bits, and its link.
    words: Vec<i32>,
    pub leaves: Vec<Gaussian>,
}

/// Patches that are on their way down a tree.
#[derive(Clone, Copy)]
struct Block<S: Simd> {
    /// The number of its first patch.
    first: usize,
    /// Where each patch starts among the sums.
    starts: i32x16<S>,
    nodes: i32x16<S>,
}

impl PackedForest {
    /// From a forest that has passed its check.
    pub fn new(forest: &Forest) -> Self {
        let pack = |[channel, left, top, right, bottom]: [u8; 5]| {
            let fields =
                [left, top, right - left, bottom - top, channel].into_iter().zip(FIELD_BITS);
            let word = fields.rev().fold(0, |word, (field, bits)| word << bits | i32::from(field));
            // Only an empty rectangle can start too far out for its bits.
            if left == right || top == bottom { 0 } else { word }
        };
        let words = forest.nodes.iter().flat_map(|node| {
            let [first, second] = node.feature.map(pack);
            [first, second, node.threshold.to_bits() as i32, node.link]
        });
        Self { roots: forest.roots.clone(), words: words.collect(), leaves: forest.leaves.clone() }
    }

    pub fn trees(&self) -> usize {
        self.roots.len()
    }

    /// The leaf that the patch on each cell reaches in each tree, by patch and then by tree.
    pub fn descend(&self, level: Level, channels: &Channels, cells: &[[usize; 2]]) -> Vec<u32> {
        dispatch!(level, simd => descend(simd, self, channels, cells))
    }
}

#[simd]
fn descend<S: Simd>(
    simd: S,
    forest: &PackedForest,
    channels: &Channels,
    cells: &[[usize; 2]],
) -> Vec<u32> {
    let trees = forest.trees();
    let (mut reached, mut blocks) = (vec![0; cells.len() * trees], Vec::new());
    for (tree, root) in forest.roots.iter().enumerate() {
        for (first, cells) in (0..).step_by(LANES).zip(cells.chunks(LANES)) {
            // The last patch fills any spare lanes.
            let start = |lane: usize| channels.patch(cells[lane.min(cells.len() - 1)]) as i32;
            let (starts, nodes) = (i32x16::from_fn(simd, start), i32x16::splat(simd, *root as i32));
            blocks.push(Block { first, starts, nodes });
        }
        while !blocks.is_empty() {
            let mut kept = 0;
            for index in 0..blocks.len() {
                let Block { first, starts, nodes } = blocks[index];
                let word = inlined!(|at: i32| gather(simd, &forest.words, (nodes << 2) + at));
                let links = word(3);
                let at_leaf = links.simd_lt(0);
                if at_leaf.all_true() {
                    for (leaves, link) in reached[first * trees..].chunks_mut(trees).zip(*links) {
                        leaves[tree] = !link as u32;
                    }
                    continue;
                }
                let beyond = feature(simd, channels, starts, [word(0), word(1)])
                    .simd_ge(word(2).bitcast::<f32x16<S>>());
                let nodes = at_leaf.select(nodes, beyond.select(links + 1, links));
                blocks[kept] = Block { first, starts, nodes };
                kept += 1;
            }
            blocks.truncate(kept);
        }
    }
    reached
}

/// What [`Channels::value`] gives, for each lane's own patch and pair of rectangles.
#[inline(always)]
fn feature<S: Simd>(
    simd: S,
    channels: &Channels,
    starts: i32x16<S>,
    rectangles: [i32x16<S>; 2],
) -> f32x16<S> {
    let (sums, [stride, plane]) = channels.sums();
    let sum_and_area = inlined!(|word: i32x16<S>| {
        let field = inlined!(|at: usize| {
            (word >> FIELD_BITS[..at].iter().sum::<u32>()) & ((1 << FIELD_BITS[at]) - 1)
        });
        let (width, height) = (field(2), field(3));
        let upper = starts + field(4) * plane as i32 + field(1) * stride as i32 + field(0);
        let across =
            inlined!(|at: i32x16<S>| gather(simd, sums, at + width) - gather(simd, sums, at));
        (across(upper + height * stride as i32) - across(upper), width * height)
    });
    let ((first, first_area), (second, second_area)) =
        (sum_and_area(rectangles[0]), sum_and_area(rectangles[1]));
    // A sum times an area may not fit 32 bits. Its two parts do, and are exact as floats, so the
    // result is rounded once, as the scalar one is.
    let part = inlined!(|first: i32x16<S>, second: i32x16<S>| {
        (first * second_area.max(1) - second * first_area).to_float::<f32x16<S>>()
    });
    part(first >> 12, second >> 12) * 4096.0 + part(first & 4095, second & 4095)
}
