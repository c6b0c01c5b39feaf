//! Proposing windows: patches ask the forests for the nearest object, and windows go there.

use std::sync::LazyLock;

use fastrand::Rng;

use crate::boxes::Rect;
use crate::channels::{Channels, Layout};
use crate::error::Result;
use crate::forest::{Forest, Gaussian};
use crate::pyramid::{Pixels, Pyramid};
use crate::simd::Level;
use crate::with_scratch;

/// Normal deviates, by Box and Muller's method. Picking from a table is ten times faster.
static NORMALS: LazyLock<Vec<f32>> = LazyLock::new(|| {
    let mut rng = Rng::with_seed(0);
    let mut deviate =
        || (-2.0 * (1.0 - rng.f32()).ln()).sqrt() * (std::f32::consts::TAU * rng.f32()).cos();
    (0..1 << 11)
        .flat_map(|_| [deviate(); 2])
        .zip([1.0, -1.0].iter().cycle())
        .map(|(a, b)| a * b)
        .collect()
});

#[derive(Clone, Copy, Debug)]
pub struct Sampling {
    pub windows_per_patch: usize,
    /// The sum of the leaves' covariances is divided by the number of trees to this power.
    pub pooling: f32,
    /// Give a patch windows in proportion to one over the log determinant of its covariance.
    pub weighted: bool,
    /// How often a patch moves to its own prediction and asks again.
    pub moves: usize,
    /// The targets are absolute boxes, not measured from a patch.
    pub global: bool,
    /// The targets hold the logarithms of width and height.
    pub log_sizes: bool,
    /// With a ranking forest: how many patches look around first.
    pub scouts: usize,
    /// The power of its rank by which a patch is favoured.
    pub greed: f32,
}

pub struct Prior {
    pub layout: Layout,
    pub regression: Forest,
    /// Its leaves' first mean is the chance that a patch is on an object.
    pub ranking: Option<Forest>,
    pub sampling: Sampling,
}

/// A patch's belief about the nearest box, ready to be drawn from.
struct Belief {
    mean: [f32; 4],
    /// The columns of the covariance's Cholesky factor.
    columns: [[f32; 4]; 4],
}

impl Belief {
    /// A random departure from the mean.
    #[inline(always)]
    fn departure(&self, normals: &[f32], rng: &mut Rng) -> [f32; 4] {
        let (bits, mut sum) = (rng.u64(..), [0.0; 4]);
        for (axis, column) in self.columns.iter().enumerate() {
            let normal = normals[(bits >> (12 * axis)) as usize % (1 << 12)];
            sum = std::array::from_fn(|row| sum[row] + column[row] * normal);
        }
        sum
    }
}

impl Prior {
    pub fn propose(
        &self,
        level: Level,
        pixels: Pixels,
        count: usize,
        seed: u64,
    ) -> Result<Vec<Rect>> {
        with_scratch!((Pyramid, Channels), |(pyramid, channels)| {
            pyramid.rebuild(level, pixels, self.layout.finest_step());
            channels.rebuild(level, self.layout, pyramid)?;
            Ok(self.propose_in(channels, count, &mut Rng::with_seed(seed)))
        })
    }

    fn propose_in(&self, channels: &Channels, count: usize, rng: &mut Rng) -> Vec<Rect> {
        let Sampling { windows_per_patch, scouts, moves, weighted, .. } = self.sampling;
        let patches = count.div_ceil(windows_per_patch).clamp(1, channels.cells.iter().product());
        let mut cells =
            scatter(channels.cells, if self.ranking.is_some() { scouts } else { patches }, rng);
        // Ranked patches go on to move even when few windows are wanted: that is how they close in.
        let asked = if moves > 0 { cells.len().div_ceil(3) } else { patches };
        let (mut weights, mut beliefs) = self.ask(channels, &cells, Some(asked), rng);
        for _ in 0..moves {
            cells.clear();
            for (belief, count) in beliefs.iter().zip(allot(&weights, asked.max(patches), rng)) {
                cells.extend((0..count).map(|_| {
                    let [x, y, ..] = belief.departure(&NORMALS, rng);
                    channels.cell_of([belief.mean[0] + x, belief.mean[1] + y])
                }));
            }
            cells.sort_unstable_by_key(|[x, y]| [*y, *x]);
            cells.dedup();
            (weights, beliefs) = self.ask(channels, &cells, None, rng);
        }
        if weighted {
            weights
                .iter_mut()
                .zip(&beliefs)
                .for_each(|(weight, belief)| *weight *= self.sureness(belief));
        }
        let mut windows = Vec::with_capacity(count);
        for (belief, count) in beliefs.iter().zip(allot(&weights, count, rng)) {
            self.draw(belief, count, channels.size, rng, &mut windows);
        }
        windows
    }

    /// The weights and beliefs of the patches on some cells, or of some drawn from them by rank.
    fn ask(
        &self,
        channels: &Channels,
        cells: &[[usize; 2]],
        drawn: Option<usize>,
        rng: &mut Rng,
    ) -> (Vec<f32>, Vec<Belief>) {
        let ranks = self.ranks(channels, cells);
        let Some(drawn) = drawn else { return (ranks, self.believe(channels, cells)) };
        let times = allot(&ranks, drawn, rng).zip(cells).filter(|(times, _)| *times > 0);
        let (weights, cells): (_, Vec<_>) =
            times.map(|(times, cell)| (times as f32, *cell)).unzip();
        (weights, self.believe(channels, &cells))
    }

    /// How much to favour the patch on each cell.
    fn ranks(&self, channels: &Channels, cells: &[[usize; 2]]) -> Vec<f32> {
        let Some(forest) = &self.ranking else { return vec![1.0; cells.len()] };
        let chance = |leaves: &[u32]| {
            leaves.iter().map(|leaf| forest.leaves[*leaf as usize].mean[0]).sum::<f32>()
                / leaves.len() as f32
        };
        let reached = forest.descend(channels, cells);
        reached
            .chunks(forest.roots.len())
            .map(|leaves| (chance(leaves).max(0.0) + 0.01).powf(self.sampling.greed))
            .collect()
    }

    fn believe(&self, channels: &Channels, cells: &[[usize; 2]]) -> Vec<Belief> {
        let (forest, trees) = (&self.regression, self.regression.roots.len());
        let shares = [1.0, self.sampling.pooling].map(|power| (trees as f32).powf(-power));
        let reached = forest.descend(channels, cells);
        let beliefs = cells.iter().zip(reached.chunks(trees)).map(|(cell, leaves)| {
            let mut pooled = Gaussian::default();
            if !self.sampling.global {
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
            Belief {
                mean: pooled.mean,
                columns: std::array::from_fn(|column| lower.map(|row| row[column])),
            }
        });
        beliefs.collect()
    }

    /// One over the log determinant of the covariance in pixels, kept positive by a floor.
    fn sureness(&self, belief: &Belief) -> f32 {
        let log_determinant: f32 = (0..4).map(|axis| 2.0 * belief.columns[axis][axis].ln()).sum();
        let to_pixels =
            if self.sampling.log_sizes { 2.0 * (belief.mean[2] + belief.mean[3]) } else { 0.0 };
        1.0 / (log_determinant + to_pixels).max(1.0)
    }

    /// Draws boxes, each with its middle in the image and sides from a pixel to twice the image's.
    fn draw(
        &self,
        belief: &Belief,
        count: usize,
        size: [f32; 2],
        rng: &mut Rng,
        out: &mut Vec<Rect>,
    ) {
        let (mean, normals, logarithms) =
            (belief.mean, &NORMALS[..1 << 12], self.sampling.log_sizes);
        let typical = [mean[2].exp(), mean[3].exp()];
        // Within 1 % of `exp` up to a doubling, and far cheaper.
        let growth = |log: f32| (1.0 + log / 4.0 + log * log / 32.0).powi(4);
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
            let [x, y, wider, taller] = belief.departure(normals, rng);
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
fn scatter(cells: [usize; 2], count: usize, rng: &mut Rng) -> Vec<[usize; 2]> {
    let (start, steps) =
        ([rng.f64(), rng.f64()], [0.754_877_666_246_692_7, 0.569_840_290_998_053_2]);
    let at = |index: usize, axis: usize| {
        ((start[axis] + index as f64 * steps[axis]) % 1.0 * cells[axis] as f64) as usize
    };
    let mut scattered: Vec<_> = (0..count).map(|index| [at(index, 0), at(index, 1)]).collect();
    scattered.sort_unstable_by_key(|[x, y]| [*y, *x]);
    scattered
}

/// Shares `count` out in whole numbers, in proportion to the weights.
fn allot<'a>(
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
