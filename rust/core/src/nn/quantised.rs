//! A trained network in 16-bit integers, which multiply twice as fast as floats.
//!
//! A word holds two channels of one position. In the input, which has a plane for each channel,
//! they are one from the first half of the planes and its twin from the second. After that they
//! are neighbours.

use fearless_simd::{dispatch, i32x8, i32x16, prelude::*};

use crate::nn::descriptor::{CHANNELS, Scratch};
use crate::nn::matrix::View;
use crate::nn::network::{BATCH, Layer, Network};
use crate::nn::patch::Patch;
use crate::runtime::simd::{Level, inlined, rounded, store};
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
    patches: Vec<u32>,
    taps: Vec<u32>,
    weights: Vec<i32>,
    /// With half a unit added, so that the shift rounds.
    biases: Vec<i32>,
    /// The weights were multiplied by two to this power.
    shift: u32,
}

/// The words that go into a layer, and those that come out.
#[derive(Default)]
pub struct Buffers([Vec<i32>; 2]);

#[inline(always)]
fn word(low: i32, high: i32) -> i32 {
    let narrow = |value: i32| value.clamp(-32767, 32767);
    narrow(low) & 0xffff | narrow(high) << 16
}

impl QuantisedLayer {
    fn new(layer: &Layer, parameters: &[f32], first: bool) -> Self {
        let (width, weights) = (layer.channels, &parameters[layer.weights.clone()]);
        let biases = &parameters[layer.weights.end..][..width];
        let heaviest = (0..width).fold(0.0, |heaviest: f32, channel| {
            let own = weights[channel..].iter().step_by(width).map(|weight| weight.abs());
            let (sum, largest) = (own.clone().sum::<f32>(), own.fold(0.0, f32::max));
            heaviest.max(sum + biases[channel].abs() * UNIT / 32767.0).max(2.0 * largest)
        });
        let shift = ((MOST_WEIGHT / heaviest).log2() as u32).min(16);
        let whole = |value: f32| (value * (1 << shift) as f32).round() as i32;
        // How many taps apart the two halves of a word are, and how many values make one word.
        let (apart, packed) = if first { (CHANNELS / 2, 1) } else { (1, 2) };
        let words = weights.chunks(2 * apart * width).flat_map(|run| {
            let (low, high) = run.split_at(apart * width);
            low.iter().zip(high).map(|(low, high)| word(whole(*low), whole(*high)))
        });
        let taps = layer.taps.chunks(2 * apart).flat_map(|taps| &taps[..apart]);
        Self {
            patches: layer.patches.iter().map(|at| at / packed).collect(),
            taps: taps.map(|at| at / packed).collect(),
            weights: words.collect(),
            biases: biases.iter().map(|bias| whole(bias * UNIT + 0.5)).collect(),
            shift,
        }
    }
}

impl QuantisedNetwork {
    pub fn new(network: Network) -> Self {
        let layers = (network.layers.iter().enumerate())
            .map(|(index, layer)| QuantisedLayer::new(layer, &network.parameters, index == 0));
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
            let patches = &own.patches[..samples * layer.positions];
            let (length, last) = (patches.len() * layer.channels, index + 1 == self.layers.len());
            sums.resize(sums.len().max(length), 0);
            let view = View::new(words, patches, &own.taps);
            if last {
                view.multiply_into(level, &own.weights, &own.biases, sums);
                let unit = UNIT * (1 << own.shift) as f32;
                outputs.extend(sums[..length].iter().map(|sum| *sum as f32 / unit - 0.5 / UNIT));
            } else {
                let (out, shift, width) = (&mut sums[..], own.shift, layer.channels);
                dispatch!(level, simd => view.multiply(simd, &own.weights, &own.biases, inlined!(|row: usize, x: usize, sum: i32x16<_>| {
                    let (low, high) = (sum.max(0) >> shift).split();
                    store::<_, i32x8<_>>(low.saturating_narrow(high).bitcast(), out, (row * width + x) / 2);
                })));
                std::mem::swap(words, sums);
            }
        }
        outputs
    }
}
