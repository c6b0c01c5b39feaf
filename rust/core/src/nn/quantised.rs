//! A trained network in 16-bit integers, which multiply twice as fast as floats.
//!
//! A word holds two channels of one position. In the input, which has a plane for each channel,
//! they are one from the first half of the planes and its twin from the second. After that they
//! are neighbours.

use fearless_simd::{dispatch, i16x16, i32x8, i32x16, prelude::*};
use fearless_simd_macros::simd;

use crate::nn::descriptor::Scratch;
use crate::nn::input::Input;
use crate::nn::layer::{Activation, BATCH, Kind, Layer};
use crate::nn::network::Network;
use crate::nn::patch::Patch;
use crate::runtime::buffer::Buffer;
use crate::runtime::simd::{Level, inlined, load, rounded, store};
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
    weights: Buffer<i32>,
    /// With half a unit added, so that the shift rounds.
    biases: Vec<i32>,
    /// Each output channel's weights were multiplied by two to this power.
    shifts: Vec<i32>,
}

/// The input of a batch, followed by each layer's output.
#[derive(Default)]
pub struct Buffers(Vec<Buffer<i32>>);

#[inline(always)]
fn word(low: i32, high: i32) -> i32 {
    let narrow = |value: i32| value.clamp(-32767, 32767);
    narrow(low) & 0xffff | narrow(high) << 16
}

impl QuantisedLayer {
    fn new(layer: &Layer, (weights, biases): (&[f32], &[f32])) -> Self {
        let width = biases.len();
        let shift = |channel: usize| {
            let own = weights[channel..].iter().step_by(width).map(|weight| weight.abs());
            let (sum, largest) = (own.clone().sum::<f32>(), own.fold(0.0, f32::max));
            let heaviest =
                (sum + (biases[channel].abs() * UNIT + 0.5) / 32767.0).max(2.0 * largest);
            ((MOST_WEIGHT / heaviest).log2() as i32).clamp(0, 16)
        };
        let shifts: Vec<i32> = (0..width).map(shift).collect();
        // Of a value at this place in a row of weights.
        let whole =
            |at: usize, value: f32| (value * (1 << shifts[at % width]) as f32).round() as i32;

        // A run of channels makes words from its first half and its second, which may be shorter.
        let (run, values_per_word) = match layer.shape.kind {
            Kind::Depthwise => (1, 2),
            Kind::Convolution if layer.input.steps[2] == 1 => (2, 2),
            Kind::Convolution => (layer.input.channels, 1),
        };
        let half = run.div_ceil(2);
        let words = weights.chunks(run * width).flat_map(|run| {
            let (low, high) = run.split_at(half * width);
            let high = |at: usize| high.get(at).copied().unwrap_or(0.0);
            low.iter().enumerate().map(move |(at, low)| word(whole(at, *low), whole(at, high(at))))
        });
        let taps = layer.taps.chunks(run).flat_map(|taps| &taps[..half]);
        Self {
            layer: Layer {
                patches: layer.patches.iter().map(|at| at / values_per_word).collect(),
                taps: taps.map(|at| at / values_per_word).collect(),
                ..layer.clone()
            },
            weights: Vec::from_iter(words)[..].into(),
            biases: (0..width).map(|at| whole(at, biases[at] * UNIT + 0.5)).collect(),
            shifts,
        }
    }

    /// The outputs of a last layer, at the full precision of its sums.
    fn outputs(&self, level: Level, input: (&[i32], usize), sums: &mut [i32]) -> Vec<f32> {
        let parameters = (&self.weights[..], &self.biases[..]);
        dispatch!(level, simd => {
            let finish = inlined!(|at: usize, _, sum: i32x16<_>| store(sum, sums, at));
            self.layer.convolve(simd, input, parameters, finish);
        });
        let each = sums.iter().zip(self.shifts.iter().cycle());
        each.map(|(sum, shift)| *sum as f32 / (UNIT * (1 << shift) as f32) - 0.5 / UNIT).collect()
    }
}

/// Writes a layer's activations as words.
#[simd]
fn activate<S: Simd>(simd: S, own: &QuantisedLayer, input: (&[i32], usize), out: &mut [i32]) {
    let least = if own.layer.shape.activation == Activation::Relu { 0 } else { i32::MIN };
    let (parameters, shifts) = ((&own.weights[..], &own.biases[..]), &own.shifts[..]);
    own.layer.convolve(
        simd,
        input,
        parameters,
        inlined!(|at: usize, x: usize, sum: i32x16<S>| {
            let (low, high) = (sum.max(least) >> load::<S, i32x16<S>>(simd, shifts, x)).split();
            store::<S, i32x8<S>>(low.saturating_narrow(high).bitcast(), out, at / 2);
        }),
    );
}

/// Adds a shortcut's activations to a layer's.
#[simd]
fn add<S: Simd>(simd: S, sums: &mut [i32], added: &[i32]) {
    for at in (0..sums.len()).step_by(8) {
        let get = inlined!(|words| load::<S, i32x8<S>>(simd, words, at).bitcast::<i16x16<S>>());
        let sum = get(sums).saturating_add(get(added));
        store::<S, i32x8<S>>(sum.bitcast(), sums, at);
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
                |(scratch, description, buffers): &mut (Scratch, Buffer<f32>, Buffers)| {
                    let description = description.leading(input.grid().length);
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
        buffers.0.resize_with(buffers.0.len().max(self.layers.len() + 1), Buffer::default);
        let grid = &self.layers[0].layer.input;
        let (low, high) = description.split_at(grid.channels.div_ceil(2) * grid.steps[2]);
        let words = &mut buffers.0[0].leading((sample + 1) * grid.length)[sample * grid.length..];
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
            let out = after[0].leading(samples * own.layer.output.length / 2);
            dispatch!(level, simd => activate(simd, own, (&before[index], samples), out));
            if let Some(source) = own.layer.shape.shortcut {
                dispatch!(level, simd => add(simd, out, &before[source + 1]));
            }
        }
        let (before, after) = buffers.0.split_at_mut(last + 1);
        let sums = after[0].leading(samples * self.outputs());
        self.layers[last].outputs(level, (&before[last], samples), sums)
    }
}
