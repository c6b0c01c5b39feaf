//! Growing one tree of a forest, by the information gain of its splits.
//!
//! Every feature of a random pool is worked out once for every patch, and cut into bins. A node
//! then tries all of a feature's thresholds in one pass: each patch adds its target's moments, one
//! vector, to its bin.

use fastrand::Rng;
use fearless_simd::{dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;

use crate::prior::channels::{Channels, Feature};
use crate::prior::forest::{Forest, Gaussian, Node};
use crate::runtime::simd::Level;

const BINS: usize = 32;
/// The patches whose values set the range of a feature's bins.
const BINNING_SAMPLE: usize = 256;

/// A count, four sums, and the ten sums of products.
type Moments = [f32; 16];

#[derive(Clone, Copy)]
pub struct Patch<'a> {
    pub channels: &'a Channels,
    pub cell: [usize; 2],
    pub target: [f32; 4],
}

#[derive(Clone, Copy, Debug)]
pub enum Entropy {
    /// Of a Gaussian over the targets, with this added to each variance so that none is singular.
    Gaussian([f32; 4]),
    /// Of a yes or no, given as 1 or 0 in the target's first value.
    Binary,
}

#[derive(Clone, Copy, Debug)]
pub struct TreeConfig {
    pub entropy: Entropy,
    /// Tests tried at each node: so many features, times the thresholds between their bins.
    pub tests: usize,
    pub min_leaf_patches: usize,
    pub max_depth: usize,
}

/// A feature's value falls in bin `(value - low) / width`.
struct Binned {
    feature: Feature,
    low: f32,
    width: f32,
    bins: Vec<u8>,
}

/// A forest of one tree. It can take a while, so `check` is called often, and may end it.
pub fn grow<E>(
    level: Level,
    patches: &[Patch],
    pool: &[Feature],
    config: TreeConfig,
    seed: u64,
    mut check: impl FnMut() -> Result<(), E>,
) -> Result<Forest, E> {
    let mut rng = Rng::with_seed(seed);
    let pool = bin_features(patches, pool, &mut rng, &mut check)?;
    let mut order: Vec<u32> = (0..patches.len() as u32).collect();
    let mut tree = Forest { roots: vec![0], nodes: vec![Node::default()], leaves: vec![] };
    let mut pending = vec![(0, 0..patches.len(), 0)];
    while let Some((node, range, depth)) = pending.pop() {
        check()?;
        let members = &mut order[range.clone()];
        // About their own mean, since single precision would lose a small spread far from zero.
        let total = |axis: usize| {
            members.iter().map(|at| f64::from(patches[*at as usize].target[axis])).sum::<f64>()
        };
        let mean = [0, 1, 2, 3].map(|axis| (total(axis) / members.len() as f64) as f32);
        let moments: Vec<Moments> =
            members.iter().map(|at| moments(patches[*at as usize].target, mean)).collect();
        let whole = moments.iter().fold([0.0; 16], add);

        let mut best = (config.entropy.of(&whole, mean[0]) - 1e-3, None);
        let splittable = depth < config.max_depth && members.len() >= 2 * config.min_leaf_patches;
        for _ in 0..if splittable && !pool.is_empty() { config.tests.div_ceil(BINS - 1) } else { 0 }
        {
            let binned = &pool[rng.usize(..pool.len())];
            let histogram =
                dispatch!(level, simd => histogram(simd, &binned.bins, members, &moments));
            let mut below = [0.0; 16];
            for (bin, own) in histogram.iter().enumerate().filter(|(_, own)| own[0] > 0.0) {
                below = add(below, own);
                let above = std::array::from_fn(|at| whole[at] - below[at]);
                if below[0].min(above[0]) >= config.min_leaf_patches as f32 {
                    let entropy =
                        config.entropy.of(&below, mean[0]) + config.entropy.of(&above, mean[0]);
                    if entropy < best.0 {
                        best = (entropy, Some((binned, bin as u8)));
                    }
                }
            }
        }
        tree.nodes[node] = if let Some((binned, bin)) = best.1 {
            // A stable sort keeps the members in order, and so their reads.
            members.sort_by_key(|at| binned.bins[*at as usize] > bin);
            let middle =
                range.start + members.partition_point(|at| binned.bins[*at as usize] <= bin);
            let link = tree.nodes.len();
            tree.nodes.extend([Node::default(); 2]);
            pending.extend([
                (link + 1, middle..range.end, depth + 1),
                (link, range.start..middle, depth + 1),
            ]);
            let threshold = binned.low + f32::from(bin + 1) * binned.width;
            Node { feature: binned.feature, threshold, link: link as i32 }
        } else {
            tree.leaves.push(Gaussian { mean, ..config.entropy.gaussian(&whole) });
            Node { link: -(tree.leaves.len() as i32), ..Node::default() }
        };
    }
    Ok(tree)
}

fn bin_features<E>(
    patches: &[Patch],
    pool: &[Feature],
    rng: &mut Rng,
    mut check: impl FnMut() -> Result<(), E>,
) -> Result<Vec<Binned>, E> {
    let value =
        |patch: &Patch, feature| patch.channels.value(patch.channels.patch(patch.cell), feature);
    let sampled: Vec<&Patch> =
        (0..BINNING_SAMPLE).map(|_| &patches[rng.usize(..patches.len())]).collect();
    let mut pool: Vec<Binned> = (pool.iter())
        .map(|feature| {
            let mut values: Vec<f32> = sampled.iter().map(|patch| value(patch, feature)).collect();
            values.sort_by(f32::total_cmp);
            // Values are whole numbers, so with these edges none lies on one.
            let width = ((values[BINNING_SAMPLE - 4] - values[3]) / BINS as f32).ceil().max(1.0);
            let low = (values[3] - rng.f32() * width).floor() - 0.5;
            Binned { feature: *feature, low, width, bins: Vec::with_capacity(patches.len()) }
        })
        .collect();
    // A few patches at a time, so that their sums stay in cache from one feature to the next.
    for patches in patches.chunks(64) {
        check()?;
        for Binned { feature, low, width, bins } in &mut pool {
            let bin = |patch: &Patch| {
                (patch.channels.value(patch.channels.patch(patch.cell), feature) - *low) / *width
            };
            bins.extend(patches.iter().map(|patch| (bin(patch) as u8).min(BINS as u8 - 1)));
        }
    }
    Ok(pool)
}

fn moments(target: [f32; 4], mean: [f32; 4]) -> Moments {
    let [a, b, c, d] = std::array::from_fn(|axis| target[axis] - mean[axis]);
    [1.0, a, b, c, d, a * a, a * b, b * b, a * c, b * c, c * c, a * d, b * d, c * d, d * d, 0.0]
}

fn add(sums: Moments, more: &Moments) -> Moments {
    std::array::from_fn(|at| sums[at] + more[at])
}

#[simd]
fn histogram<S: Simd>(
    simd: S,
    bins: &[u8],
    members: &[u32],
    moments: &[Moments],
) -> [Moments; BINS] {
    let mut sums = [f32x16::splat(simd, 0.0); BINS];
    for (member, moments) in members.iter().zip(moments) {
        sums[usize::from(bins[*member as usize]) % BINS] += f32x16::load_array_ref(simd, moments);
    }
    sums.map(|sum| *sum)
}

impl Entropy {
    #[inline(always)]
    fn gaussian(self, moments: &Moments) -> Gaussian {
        let (min_variances, share) = (
            if let Self::Gaussian(min_variances) = self { min_variances } else { [0.0; 4] },
            1.0 / moments[0],
        );
        let mean: [f32; 4] = std::array::from_fn(|axis| moments[1 + axis] * share);
        let mut covariance = [[0.0; 4]; 4];
        for row in 0..4 {
            for column in 0..=row {
                let value =
                    moments[5 + row * (row + 1) / 2 + column] * share - mean[row] * mean[column];
                covariance[row][column] =
                    value + if row == column { min_variances[row] } else { 0.0 };
                covariance[column][row] = covariance[row][column];
            }
        }
        Gaussian { mean, covariance }
    }

    /// The entropy of some patches, less a constant, times their number. `base` is what their
    /// first values were measured from.
    #[inline(always)]
    fn of(self, moments: &Moments, base: f32) -> f32 {
        if matches!(self, Self::Binary) {
            let share = (base + moments[1] / moments[0]).clamp(1e-6, 1.0 - 1e-6);
            return -moments[0] * (share * share.ln() + (1.0 - share) * (1.0 - share).ln());
        }
        let [a, b, c, d] = self.gaussian(moments).covariance;
        // Laplace's expansion in 2 x 2 minors, which needs no division.
        let minor = |p: [f32; 4], q: [f32; 4], i: usize, j: usize| {
            f64::from(p[i]) * f64::from(q[j]) - f64::from(p[j]) * f64::from(q[i])
        };
        let pairs =
            [[0, 1, 2, 3], [2, 0, 1, 3], [0, 3, 1, 2], [1, 2, 0, 3], [3, 1, 0, 2], [2, 3, 0, 1]];
        let determinant: f64 =
            pairs.iter().map(|&[i, j, k, l]| minor(a, b, i, j) * minor(c, d, k, l)).sum();
        0.5 * moments[0] * (determinant as f32).max(1e-30).ln()
    }
}
