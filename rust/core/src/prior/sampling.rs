//! Proposing windows: the forests predict each patch's nearest object, and windows are drawn there.

use std::sync::LazyLock;

use fastrand::Rng;

use crate::geometry::Rect;
use crate::prior::channels::Channels;
use crate::prior::forest::Gaussian;
use crate::prior::traversal::PackedForest;
use crate::runtime::simd::Level;

/// The bits of an index into the table of normal deviates. One random word gives four.
const NORMAL_BITS: usize = 12;
/// One in this many of the ranked patches is asked for a box before a move.
const RANKED_PER_ASKED: usize = 3;
/// Added to a patch's chance of being on an object, so that none is ruled out.
const MIN_CHANCE: f32 = 0.01;

/// Normal deviates, by Box and Muller's method. Picking from a table is ten times faster.
static NORMALS: LazyLock<Vec<f32>> = LazyLock::new(|| {
    let mut rng = Rng::with_seed(0);
    let mut deviate =
        || (-2.0 * (1.0 - rng.f32()).ln()).sqrt() * (std::f32::consts::TAU * rng.f32()).cos();
    (0..1 << (NORMAL_BITS - 1))
        .flat_map(|_| [deviate(); 2])
        .zip([1.0, -1.0].iter().cycle())
        .map(|(a, b)| a * b)
        .collect()
});

/// How windows are drawn from the forests.
#[derive(Clone, Copy, Debug, serde::Deserialize)]
pub struct Sampling {
    pub windows_per_patch: usize,
    /// The sum of the leaves' covariances is divided by the number of trees to this power.
    pub pooling: f32,
    /// Give a patch windows in proportion to one over the log determinant of its covariance.
    pub weighted: bool,
    /// How often a patch moves to its own prediction and asks again.
    pub moves: usize,
    /// The targets are measured from a patch. Otherwise they are absolute boxes.
    pub local: bool,
    /// The targets hold the logarithms of width and height.
    pub log_sizes: bool,
    /// How many of the ranking forest's trees are used.
    pub ranking_trees: usize,
    /// With a ranking forest: how many patches are ranked.
    pub ranked_patches: usize,
    /// The power of its rank by which a patch is favoured.
    pub rank_exponent: f32,
}

/// The forests, and how to draw from them.
pub struct Sampler {
    pub regression: PackedForest,
    /// Its leaves' first mean is the chance that a patch is on an object.
    pub ranking: Option<PackedForest>,
    pub sampling: Sampling,
    pub level: Level,
}

/// A patch's Gaussian over the nearest box, ready to be drawn from.
struct Prediction {
    mean: [f32; 4],
    /// The columns of the covariance's Cholesky factor.
    columns: [[f32; 4]; 4],
}

impl Prediction {
    /// A random deviation from the mean.
    #[inline(always)]
    fn deviation(&self, normals: &[f32], rng: &mut Rng) -> [f32; 4] {
        let (bits, mut sum) = (rng.u64(..), [0.0; 4]);
        for (axis, column) in self.columns.iter().enumerate() {
            let normal = normals[(bits >> (NORMAL_BITS * axis)) as usize % (1 << NORMAL_BITS)];
            sum = std::array::from_fn(|row| sum[row] + column[row] * normal);
        }
        sum
    }
}

impl Sampler {
    /// More bytes than it takes to draw `count` windows, and for the caller to copy them.
    pub fn memory(&self, channels: &Channels, count: usize) -> usize {
        let patches = self.patches(channels, count).max(self.sampling.ranked_patches);
        let trees = self.regression.trees() + self.ranking.as_ref().map_or(0, PackedForest::trees);
        let per_patch = 4 * size_of::<Prediction>() + trees * size_of::<u32>();
        patches.saturating_mul(per_patch).saturating_add(2 * count * size_of::<Rect>())
    }

    fn patches(&self, channels: &Channels, windows: usize) -> usize {
        windows.div_ceil(self.sampling.windows_per_patch).clamp(1, channels.cells.iter().product())
    }

    /// Draws `count` windows.
    pub fn sample(&self, channels: &Channels, count: usize, rng: &mut Rng) -> Vec<Rect> {
        let Sampling { ranked_patches, moves, weighted, .. } = self.sampling;
        let patches = self.patches(channels, count);
        let mut cells = spread_cells(
            channels.cells,
            if self.ranking.is_some() { ranked_patches } else { patches },
            rng,
        );
        // Ranked patches go on to move even when few windows are wanted: that is how they close in.
        let asked = if moves > 0 { cells.len().div_ceil(RANKED_PER_ASKED) } else { patches };
        let (mut weights, mut predictions) = self.query(channels, &cells, Some(asked), rng);
        for _ in 0..moves {
            cells.clear();
            for (prediction, count) in
                predictions.iter().zip(apportion(&weights, asked.max(patches), rng))
            {
                cells.extend((0..count).map(|_| {
                    let [x, y, ..] = prediction.deviation(&NORMALS, rng);
                    channels.cell_of([prediction.mean[0] + x, prediction.mean[1] + y])
                }));
            }
            sort_by_rows(&mut cells);
            cells.dedup();
            (weights, predictions) = self.query(channels, &cells, None, rng);
        }
        if weighted {
            weights
                .iter_mut()
                .zip(&predictions)
                .for_each(|(weight, prediction)| *weight *= self.certainty(prediction));
        }
        let mut windows = Vec::with_capacity(count);
        for (prediction, count) in predictions.iter().zip(apportion(&weights, count, rng)) {
            self.draw(prediction, count, channels.size, rng, &mut windows);
        }
        windows
    }

    /// The weights and predictions of the patches on some cells, or of some drawn from them by rank.
    fn query(
        &self,
        channels: &Channels,
        cells: &[[usize; 2]],
        drawn: Option<usize>,
        rng: &mut Rng,
    ) -> (Vec<f32>, Vec<Prediction>) {
        let ranks = self.ranks(channels, cells);
        let Some(drawn) = drawn else { return (ranks, self.predict(channels, cells)) };
        let times = apportion(&ranks, drawn, rng).zip(cells).filter(|(times, _)| *times > 0);
        let (weights, cells): (_, Vec<_>) =
            times.map(|(times, cell)| (times as f32, *cell)).unzip();
        (weights, self.predict(channels, &cells))
    }

    /// The weight of the patch on each cell, by its chance of being on an object.
    fn ranks(&self, channels: &Channels, cells: &[[usize; 2]]) -> Vec<f32> {
        let Some(forest) = &self.ranking else { return vec![1.0; cells.len()] };
        let chance = |leaves: &[u32]| {
            leaves.iter().map(|leaf| forest.leaves[*leaf as usize].mean[0]).sum::<f32>()
                / leaves.len() as f32
        };
        let reached = forest.descend(self.level, channels, cells);
        reached
            .chunks(forest.trees())
            .map(|leaves| (chance(leaves).max(0.0) + MIN_CHANCE).powf(self.sampling.rank_exponent))
            .collect()
    }

    fn predict(&self, channels: &Channels, cells: &[[usize; 2]]) -> Vec<Prediction> {
        let (forest, trees) = (&self.regression, self.regression.trees());
        let shares = [1.0, self.sampling.pooling].map(|power| (trees as f32).powf(-power));
        let reached = forest.descend(self.level, channels, cells);
        let predictions = cells.iter().zip(reached.chunks(trees)).map(|(cell, leaves)| {
            let mut pooled = Gaussian::default();
            if self.sampling.local {
                [pooled.mean[0], pooled.mean[1]] = channels.middle_of(*cell);
            }
            for leaf in leaves.iter().map(|leaf| &forest.leaves[*leaf as usize]) {
                pooled
                    .mean
                    .iter_mut()
                    .zip(leaf.mean)
                    .for_each(|(sum, own)| *sum += shares[0] * own);
                let sums = pooled.covariance.as_flattened_mut().iter_mut();
                sums.zip(leaf.covariance.as_flattened())
                    .for_each(|(sum, own)| *sum += shares[1] * own);
            }
            let lower = pooled.cholesky();
            Prediction {
                mean: pooled.mean,
                columns: std::array::from_fn(|column| lower.map(|row| row[column])),
            }
        });
        predictions.collect()
    }

    /// One over the log determinant of the covariance in pixels, kept positive by a floor.
    fn certainty(&self, prediction: &Prediction) -> f32 {
        let log_determinant: f32 =
            (0..4).map(|axis| 2.0 * prediction.columns[axis][axis].ln()).sum();
        let to_pixels = if self.sampling.log_sizes {
            2.0 * (prediction.mean[2] + prediction.mean[3])
        } else {
            0.0
        };
        1.0 / (log_determinant + to_pixels).max(1.0)
    }

    /// Draws boxes, each with its middle in the image and sides from a pixel to twice the image's.
    fn draw(
        &self,
        prediction: &Prediction,
        count: usize,
        size: [f32; 2],
        rng: &mut Rng,
        out: &mut Vec<Rect>,
    ) {
        let (mean, normals, logarithms) =
            (prediction.mean, &NORMALS[..1 << NORMAL_BITS], self.sampling.log_sizes);
        let typical = [mean[2].exp(), mean[3].exp()];
        // Within 1 % of `exp` up to a doubling, and far cheaper.
        let growth = |log: f32| (1.0 + log / 4.0 + log * log / 32.0).powi(4);
        // Unlike `clamp`, this turns NaN into a number.
        let within = |value: f32, least: f32, most: f32| {
            if value > most {
                most
            } else if value > least {
                value
            } else {
                least
            }
        };
        out.extend((0..count).map(|_| {
            let [x, y, wider, taller] = prediction.deviation(normals, rng);
            let [width, height] = match logarithms {
                true => [typical[0] * growth(wider), typical[1] * growth(taller)],
                false => [mean[2] + wider, mean[3] + taller],
            };
            let middle = [within(mean[0] + x, 0.0, size[0]), within(mean[1] + y, 0.0, size[1])];
            Rect::around(
                middle,
                [within(width, 1.0, 2.0 * size[0]), within(height, 1.0, 2.0 * size[1])],
            )
        }));
    }
}

/// Cells spread evenly, from a random start, by the R2 sequence.
fn spread_cells(cells: [usize; 2], count: usize, rng: &mut Rng) -> Vec<[usize; 2]> {
    let (start, steps) =
        ([rng.f64(), rng.f64()], [0.754_877_666_246_692_7, 0.569_840_290_998_053_2]);
    let at = |index: usize, axis: usize| {
        ((start[axis] + index as f64 * steps[axis]) % 1.0 * cells[axis] as f64) as usize
    };
    let mut scattered: Vec<_> = (0..count).map(|index| [at(index, 0), at(index, 1)]).collect();
    sort_by_rows(&mut scattered);
    scattered
}

fn sort_by_rows(cells: &mut [[usize; 2]]) {
    cells.sort_unstable_by_key(|[x, y]| [*y, *x]);
}

/// Shares `count` out in whole numbers, in proportion to the weights: systematic resampling.
fn apportion<'a>(
    weights: &'a [f32],
    count: usize,
    rng: &mut Rng,
) -> impl Iterator<Item = usize> + use<'a> {
    let share = count as f64 / weights.iter().map(|weight| f64::from(*weight)).sum::<f64>();
    let (mut owed, mut given) = (rng.f64(), 0);
    weights.iter().enumerate().map(move |(at, weight)| {
        owed += f64::from(*weight) * share;
        let due = if at + 1 == weights.len() { count } else { (owed as usize).clamp(given, count) };
        due - std::mem::replace(&mut given, due)
    })
}
