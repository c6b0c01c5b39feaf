//! A trained network in 16-bit integers, which multiply twice as fast as floats.
//!
//! A word holds a channel from the first half of a position's channels, and its twin from the
//! second. The words take the first half's places, so the network's own offsets still find them.

use fearless_simd::dispatch;

use crate::nn::descriptor::{CHANNELS, Scratch};
use crate::nn::matrix::View;
use crate::nn::network::{BATCH, Layer, Network};
use crate::nn::patch::Patch;
use crate::runtime::simd::{Level, rounded};
use crate::runtime::{Workspace, threads};

/// Integer units in an activation of 1. Those beyond 128 are cut off.
const UNIT: f32 = 256.0;
/// No sum overflows while the magnitudes of its integer weights add up to less than this.
const MOST_WEIGHT: f32 = 60_000.0;

pub struct QuantisedNetwork {
    pub original: Network,
    layers: Vec<QuantisedLayer>,
}

struct QuantisedLayer {
    taps: Vec<u32>,
    weights: Vec<i32>,
    /// With half a unit added, so that the shift rounds.
    biases: Vec<i32>,
    /// The weights were multiplied by two to this power.
    shift: u32,
}

/// The words that go into a layer, and the sums that come out.
#[derive(Default)]
pub struct Buffers([Vec<i32>; 2]);

#[inline(always)]
fn word(low: i32, high: i32) -> i32 {
    let narrow = |value: i32| value.clamp(-32767, 32767);
    narrow(low) & 0xffff | narrow(high) << 16
}

impl QuantisedLayer {
    fn new(layer: &Layer, parameters: &[f32], inputs: usize) -> Self {
        let (width, weights) = (layer.channels, &parameters[layer.weights.clone()]);
        let biases = &parameters[layer.weights.end..][..width];
        let heaviest = (0..width).fold(0.0, |heaviest: f32, channel| {
            let own = weights[channel..].iter().step_by(width).map(|weight| weight.abs());
            let (sum, largest) = (own.clone().sum::<f32>(), own.fold(0.0, f32::max));
            heaviest.max(sum + biases[channel].abs() * UNIT / 32767.0).max(2.0 * largest)
        });
        let shift = ((MOST_WEIGHT / heaviest).log2() as u32).min(16);
        let whole = |value: f32| (value * (1 << shift) as f32).round() as i32;
        let words = weights.chunks(inputs * width).flat_map(|position| {
            let (low, high) = position.split_at(inputs / 2 * width);
            low.iter().zip(high).map(|(low, high)| word(whole(*low), whole(*high)))
        });
        Self {
            taps: layer.taps.chunks(inputs).flat_map(|taps| &taps[..inputs / 2]).copied().collect(),
            weights: words.collect(),
            biases: biases.iter().map(|bias| whole(bias * UNIT + 0.5)).collect(),
            shift,
        }
    }
}

impl QuantisedNetwork {
    pub fn new(network: Network) -> Self {
        let mut inputs = CHANNELS;
        let layers = network.layers.iter().map(|layer| {
            QuantisedLayer::new(
                layer,
                &network.parameters,
                std::mem::replace(&mut inputs, layer.channels),
            )
        });
        Self { layers: layers.collect(), original: network }
    }

    /// Outputs for one patch.
    pub fn outputs(&self) -> usize {
        self.original.outputs()
    }

    /// The size in pixels to which a box is resampled.
    pub fn object_pixels(&self) -> f32 {
        self.original.descriptor.inner().iter().product::<f32>().sqrt()
    }

    /// The outputs for each patch, one after another.
    pub fn run(&self, workspace: &Workspace, patches: &[Patch]) -> Vec<f32> {
        let (descriptor, level) = (&self.original.descriptor, workspace.level);
        let batches = threads::map(patches.chunks(BATCH), |patches| {
            workspace.with_scratch(
                |(scratch, description, buffers): &mut (Scratch, Vec<f32>, Buffers)| {
                    description.resize(descriptor.length(), 0.0);
                    for (sample, patch) in patches.iter().enumerate() {
                        descriptor.cut(level, *patch, 1.0, &mut scratch.resampler);
                        descriptor.describe(level, scratch, description);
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
        let (words, length) = (&mut buffers.0[0], description.len());
        words.resize(words.len().max(BATCH * length), 0);
        let (low, high) = description.split_at(length / 2);
        dispatch!(level, _ => {
            for ((out, low), high) in words[sample * length..].iter_mut().zip(low).zip(high) {
                *out = word(rounded(low * UNIT), rounded(high * UNIT));
            }
        });
    }

    /// Runs the first `samples` that were fed, and returns their outputs one after another.
    pub fn forward(&self, level: Level, buffers: &mut Buffers, samples: usize) -> Vec<f32> {
        let ([words, sums], mut outputs) = (&mut buffers.0, Vec::new());
        for (index, (layer, own)) in self.original.layers.iter().zip(&self.layers).enumerate() {
            let patches = &layer.patches[..samples * layer.positions];
            let (length, last) = (patches.len() * layer.channels, index + 1 == self.layers.len());
            sums.resize(sums.len().max(length), 0);
            let least = if last { i32::MIN } else { 0 };
            let view = View::new(words, patches, &own.taps);
            view.multiply(level, &own.weights, &own.biases, least, sums);
            if last {
                let unit = UNIT * (1 << own.shift) as f32;
                outputs.extend(sums[..length].iter().map(|sum| *sum as f32 / unit - 0.5 / UNIT));
            } else {
                words.resize(words.len().max(length), 0);
                dispatch!(level, _ => pair_up(&sums[..length], layer.channels, own.shift, words));
            }
        }
        outputs
    }
}

#[inline(always)]
fn pair_up(sums: &[i32], channels: usize, shift: u32, words: &mut [i32]) {
    for (sums, words) in sums.chunks_exact(channels).zip(words.chunks_exact_mut(channels)) {
        let (low, high) = sums.as_chunks::<8>().0.split_at(channels / 16);
        for ((out, low), high) in words.as_chunks_mut::<8>().0.iter_mut().zip(low).zip(high) {
            *out = std::array::from_fn(|lane| word(low[lane] >> shift, high[lane] >> shift));
        }
    }
}
