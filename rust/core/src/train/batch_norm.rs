//! Batch normalisation (Ioffe and Szegedy, ICML 2015), which only training needs.
//!
//! It lies between a layer's convolution and its biases. Each shard of a batch is normalised by its
//! own statistics. For detection, their running means are folded into the layer's parameters.

use fearless_simd::{dispatch, f32x16, prelude::*};

use crate::error::Result;
use crate::model::record::Record;
use crate::nn::matrix::PANEL;
use crate::runtime::simd::{Level, inlined, load, store};
use crate::train::adamw::AdamW;

/// Added to a variance, as the pretrained network had it.
const EPSILON: f32 = 1e-5;
/// The weight of each shard in the running statistics, which so follow about the last ten steps.
const MOMENTUM: f32 = 0.025;

pub struct BatchNorm {
    pub scales: Vec<f32>,
    running: Statistics,
    optimiser: AdamW,
}

/// For each channel.
#[derive(Clone, Default)]
pub struct Statistics {
    means: Vec<f32>,
    variances: Vec<f32>,
}

/// What one shard of a batch gave.
#[derive(Clone, Default)]
pub struct Observed {
    statistics: Statistics,
    /// The loss's gradient at the scales.
    pub gradient: Vec<f32>,
}

impl Statistics {
    /// One over each deviation.
    fn precisions(&self) -> impl Iterator<Item = f32> {
        self.variances.iter().map(|variance| 1.0 / (variance + EPSILON).sqrt())
    }
}

/// For each channel, the means over all rows of two terms, which `terms` gives by place and channel.
#[inline(always)]
fn channel_means<S: Simd>(
    simd: S,
    [length, width]: [usize; 2],
    terms: impl Fn(usize, usize) -> [f32x16<S>; 2],
) -> [Vec<f32>; 2] {
    // Sums over this many rows are made in registers. That also limits their rounding error.
    const ROWS: usize = 16;
    let mut means = [vec![0.0; width], vec![0.0; width]];
    let weight = width as f32 / length as f32;
    for start in (0..length).step_by(ROWS * width) {
        for x in (0..width).step_by(PANEL) {
            let mut sums = [f32x16::splat(simd, 0.0); 2];
            for at in (start..length.min(start + ROWS * width)).step_by(width) {
                let terms = terms(at + x, x);
                sums = [sums[0] + terms[0], sums[1] + terms[1]];
            }
            for (means, sum) in means.iter_mut().zip(sums) {
                store(sum * weight + load::<S, f32x16<S>>(simd, means, x), means, x);
            }
        }
    }
    means
}

impl BatchNorm {
    pub fn from_record(record: &Record, channels: usize) -> Result<Self> {
        let read = |name| record.array(name, [channels]).map(|(values, _)| values.to_vec());
        let running = Statistics { means: read("means")?, variances: read("variances")? };
        Ok(Self { scales: read("scales")?, running, optimiser: AdamW::new(channels, 0.0) })
    }

    /// Standardises the sums in place, and sets `out` to them scaled, biased and at least `least`.
    pub fn forward(
        &self,
        level: Level,
        sums: &mut [f32],
        (biases, least): (&[f32], f32),
        out: &mut [f32],
    ) -> Observed {
        let (width, origin) = (self.scales.len(), &self.running.means);
        dispatch!(level, simd => {
            let panel = inlined!(|values: &[f32], at: usize| load::<_, f32x16<_>>(simd, values, at));
            // Moments about the running mean lose less precision than those about zero.
            let [offsets, squares] = channel_means(simd, [sums.len(), width], inlined!(|at, x| {
                let offset = panel(sums, at) - panel(origin, x);
                [offset, offset * offset]
            }));
            let statistics = Statistics {
                means: (0..width).map(|x| origin[x] + offsets[x]).collect(),
                variances: (0..width).map(|x| (squares[x] - offsets[x].powi(2)).max(0.0)).collect(),
            };
            let precisions: Vec<f32> = statistics.precisions().collect();
            for (sums, out) in sums.chunks_exact_mut(width).zip(out.chunks_exact_mut(width)) {
                for x in (0..width).step_by(PANEL) {
                    let standard = (panel(sums, x) - panel(&statistics.means, x)) * panel(&precisions, x);
                    store(standard, sums, x);
                    store((standard * panel(&self.scales, x) + panel(biases, x)).max(least), out, x);
                }
            }
            Observed { statistics, gradient: Vec::new() }
        })
    }

    /// Turns the gradient at the biased values into that at the sums, in place.
    pub fn backward(
        &self,
        level: Level,
        standard: &[f32],
        observed: &mut Observed,
        gradient: &mut [f32],
    ) {
        let width = self.scales.len();
        let gains: Vec<f32> =
            observed.statistics.precisions().zip(&self.scales).map(|(a, b)| a * b).collect();
        dispatch!(level, simd => {
            let panel = inlined!(|values: &[f32], at: usize| load::<_, f32x16<_>>(simd, values, at));
            let [means, products] = channel_means(simd, [gradient.len(), width], inlined!(|at, _| {
                [panel(gradient, at), panel(gradient, at) * panel(standard, at)]
            }));
            let rows = (gradient.len() / width) as f32;
            observed.gradient = products.iter().map(|mean| mean * rows).collect();
            for (gradient, standard) in gradient.chunks_exact_mut(width).zip(standard.chunks_exact(width)) {
                for x in (0..width).step_by(PANEL) {
                    let explained = panel(&means, x) + panel(standard, x) * panel(&products, x);
                    store((panel(gradient, x) - explained) * panel(&gains, x), gradient, x);
                }
            }
        });
    }

    /// Updates the scales and the running statistics from a step's shards, in order.
    pub fn step(&mut self, level: Level, shards: &[&Observed], rate: f32) {
        let gradients: Vec<&[f32]> = shards.iter().map(|shard| &shard.gradient[..]).collect();
        self.optimiser.step(level, &mut self.scales, &gradients, rate);
        let follow = |running: &mut [f32], seen: &[f32]| {
            running.iter_mut().zip(seen).for_each(|(old, new)| *old += MOMENTUM * (new - *old));
        };
        for Observed { statistics, .. } in shards {
            follow(&mut self.running.means, &statistics.means);
            follow(&mut self.running.variances, &statistics.variances);
        }
    }

    /// Changes a layer's weights and biases so that they do the normalisation too.
    pub fn fold_into(&self, weights: &mut [f32], biases: &mut [f32]) {
        for (channel, precision) in self.running.precisions().enumerate() {
            let gain = precision * self.scales[channel];
            weights[channel..].iter_mut().step_by(biases.len()).for_each(|weight| *weight *= gain);
            biases[channel] -= gain * self.running.means[channel];
        }
    }
}
