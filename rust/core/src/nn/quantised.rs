//! A trained network in 16-bit integers, which multiply twice as fast as floats.
//!
//! A word holds two channels of one position. In the input, which has a plane for each channel,
//! they are one from the first half of the planes and its twin from the second. After that they
//! are neighbours.

use fearless_simd::{dispatch, i32x8, i32x16, prelude::*};

use crate::nn::descriptor::Scratch;
use crate::nn::input::Input;
use crate::nn::layer::{Activation, BATCH, Kind, Layer, leading};
use crate::nn::network::Network;
use crate::nn::patch::Patch;
use crate::runtime::simd::{Level, inlined, rounded, store};
use crate::runtime::{Workspace, threads};

/// Integer units in an activation of 1. Those beyond 128 are cut off.
const UNIT: f32 = 256.0;
/// No sum overflows while the magnitudes of its integer weights add up to less than this.
const MOST_WEIGHT: f32 = 60_000.0;
/// A batch is kept to about this many activations, so that they stay in the L2 cache.
const CACHED_VALUES: usize = 1 << 18;

pub struct QuantisedNetwork {
    input: Input,
    layers: Vec<QuantisedLayer>,
    /// The samples in one pass.
    batch: usize,
}

struct QuantisedLayer {
    /// Its patches and taps count words.
    layer: Layer,
    weights: Vec<i32>,
    /// With half a unit added, so that the shift rounds.
    biases: Vec<i32>,
    /// The weights were multiplied by two to this power.
    shift: u32,
}

/// The input of a batch, followed by each layer's output.
#[derive(Default)]
pub struct Buffers(Vec<Vec<i32>>);

#[inline(always)]
fn word(low: i32, high: i32) -> i32 {
    let narrow = |value: i32| value.clamp(-32767, 32767);
    narrow(low) & 0xffff | narrow(high) << 16
}

impl QuantisedLayer {
    fn new(layer: &Layer, (weights, biases): (&[f32], &[f32])) -> Self {
        let width = biases.len();
        let heaviest = (0..width).fold(0.0, |heaviest: f32, channel| {
            let own = weights[channel..].iter().step_by(width).map(|weight| weight.abs());
            let (sum, largest) = (own.clone().sum::<f32>(), own.fold(0.0, f32::max));
            heaviest.max(sum + biases[channel].abs() * UNIT / 32767.0).max(2.0 * largest)
        });
        let shift = ((MOST_WEIGHT / heaviest).log2() as u32).min(16);
        let whole = |value: &f32| (value * (1 << shift) as f32).round() as i32;

        // A run of channels makes words from its first half and its second, which may be shorter.
        let (run, values_per_word) = match layer.shape.kind {
            Kind::Depthwise => (1, 2),
            Kind::Convolution if layer.input.steps[2] == 1 => (2, 2),
            Kind::Convolution => (layer.input.channels, 1),
        };
        let half = run.div_ceil(2);
        let words = weights.chunks(run * width).flat_map(|run| {
            let (low, high) = run.split_at(half * width);
            low.iter().enumerate().map(|(at, low)| word(whole(low), high.get(at).map_or(0, whole)))
        });
        let taps = layer.taps.chunks(run).flat_map(|taps| &taps[..half]);
        Self {
            layer: Layer {
                patches: layer.patches.iter().map(|at| at / values_per_word).collect(),
                taps: taps.map(|at| at / values_per_word).collect(),
                ..layer.clone()
            },
            weights: words.collect(),
            biases: biases.iter().map(|bias| whole(&(bias * UNIT + 0.5))).collect(),
            shift,
        }
    }

    /// Writes the layer's activations as words.
    fn forward(&self, level: Level, input: (&[i32], usize), out: &mut [i32]) {
        let least = if self.layer.shape.activation == Activation::Relu { 0 } else { i32::MIN };
        let (parameters, shift) = ((&self.weights[..], &self.biases[..]), self.shift);
        dispatch!(level, simd => {
            self.layer.convolve(simd, input, parameters, inlined!(|at: usize, sum: i32x16<_>| {
                let (low, high) = (sum.max(least) >> shift).split();
                store::<_, i32x8<_>>(low.saturating_narrow(high).bitcast(), out, at / 2);
            }));
        });
    }

    /// The outputs of a last layer, at the full precision of its sums.
    fn outputs(&self, level: Level, input: (&[i32], usize), sums: &mut [i32]) -> Vec<f32> {
        let parameters = (&self.weights[..], &self.biases[..]);
        dispatch!(level, simd => {
            let finish = inlined!(|at: usize, sum: i32x16<_>| store(sum, sums, at));
            self.layer.convolve(simd, input, parameters, finish);
        });
        let unit = UNIT * (1 << self.shift) as f32;
        sums.iter().map(|sum| *sum as f32 / unit - 0.5 / UNIT).collect()
    }
}

impl QuantisedNetwork {
    pub fn new(network: Network) -> Self {
        let each = network.layers.iter();
        let values: usize = each.clone().map(|layer| layer.output.length).sum();
        let layers = each.map(|layer| QuantisedLayer::new(layer, network.parameters_of(layer)));
        let batch = (CACHED_VALUES / values).clamp(1, BATCH);
        Self { layers: layers.collect(), input: network.input, batch }
    }

    /// Outputs for one patch.
    pub fn outputs(&self) -> usize {
        self.layers[self.layers.len() - 1].biases.len()
    }

    /// The size in pixels to which a box is resampled.
    pub fn object_pixels(&self) -> f32 {
        self.input.inner().iter().product::<f32>().sqrt()
    }

    /// The outputs for each patch, one after another.
    pub fn run(&self, workspace: &Workspace, patches: &[Patch]) -> Vec<f32> {
        let (input, level) = (&self.input, workspace.level);
        let batches = threads::map(patches.chunks(self.batch), |patches| {
            workspace.with_scratch(
                |(scratch, description, buffers): &mut (Scratch, Vec<f32>, Buffers)| {
                    description.resize(input.grid().length, 0.0);
                    for (sample, patch) in patches.iter().enumerate() {
                        input.cut(level, *patch, 1.0, &mut scratch.resampler);
                        input.describe(level, scratch, description);
                        self.feed(level, buffers, sample, description);
                    }
                    self.forward(level, buffers, patches.len())
                },
            )
        });
        batches.concat()
    }

    /// Puts a description in its place in the next batch.
    pub fn feed(&self, level: Level, buffers: &mut Buffers, sample: usize, description: &[f32]) {
        buffers.0.resize_with(buffers.0.len().max(self.layers.len() + 1), Vec::new);
        let grid = &self.layers[0].layer.input;
        let (low, high) = description.split_at(grid.channels.div_ceil(2) * grid.steps[2]);
        let words =
            &mut leading(&mut buffers.0[0], (sample + 1) * grid.length)[sample * grid.length..];
        let (paired, single) = words.split_at_mut(high.len());
        dispatch!(level, _ => {
            for ((out, low), high) in paired.iter_mut().zip(low).zip(high) {
                *out = word(rounded(low * UNIT), rounded(high * UNIT));
            }
            for (out, low) in single.iter_mut().zip(&low[high.len()..]) {
                *out = word(rounded(low * UNIT), 0);
            }
        });
    }

    /// Runs the first `samples` that were fed, and returns their outputs one after another.
    pub fn forward(&self, level: Level, buffers: &mut Buffers, samples: usize) -> Vec<f32> {
        let last = self.layers.len() - 1;
        for (index, own) in self.layers[..last].iter().enumerate() {
            let (before, after) = buffers.0.split_at_mut(index + 1);
            let out = leading(&mut after[0], samples * own.layer.output.length / 2);
            own.forward(level, (&before[index], samples), out);
            if let Some(source) = own.layer.shape.shortcut {
                let added: &[i16] = bytemuck::cast_slice(&before[source + 1]);
                let sums = bytemuck::cast_slice_mut::<_, i16>(out).iter_mut();
                sums.zip(added).for_each(|(sum, added)| *sum = sum.saturating_add(*added));
            }
        }
        let (before, after) = buffers.0.split_at_mut(last + 1);
        let sums = leading(&mut after[0], samples * self.outputs());
        self.layers[last].outputs(level, (&before[last], samples), sums)
    }
}
