//! Fitting a verifier's network by gradient descent, on patches cut afresh at every step.

use fastrand::Rng;
use fearless_simd::{dispatch, f32x16};

use crate::nn::descriptor::Scratch;
use crate::nn::matrix::{PANEL, View};
use crate::nn::network::{Activations, BATCH, Network};
use crate::nn::patch::Patch;
use crate::runtime::simd::{Level, inlined, load, store};
use crate::runtime::threads;
use crate::train::adamw::AdamW;
use crate::train::augmentation::augment;
use crate::train::loss::Target;

/// A step sums this many batches in a fixed order, so the result is the same on any thread count.
const SHARDS: usize = 4;
/// Examples in one step.
pub const BATCH_SIZE: usize = SHARDS * BATCH;

/// A patch, and what the network should say of it.
#[derive(Clone, Copy)]
pub struct Example<'a> {
    pub patch: Patch<'a>,
    pub target: Target,
}

#[derive(Default)]
struct Shard {
    scratch: Scratch,
    state: Activations,
    /// The loss's gradient at each parameter.
    gradient: Vec<f32>,
    /// The loss's gradient at the output of the layer in hand, and at its input.
    gradients: [Vec<f32>; 2],
}

pub struct Trainer {
    pub network: Network,
    classes: usize,
    optimiser: AdamW,
    /// Each layer's weights as kernel position by output channel by input channel, in the places of the originals.
    transposed: Vec<f32>,
    shards: [Shard; SHARDS],
    rng: Rng,
}

impl Trainer {
    /// Starts from random weights.
    pub fn new(mut network: Network, classes: usize, decay: f32, seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        for (index, layer) in network.layers.iter().enumerate() {
            let gain = if index + 1 < network.layers.len() { 6.0 } else { 0.1 };
            let limit = (gain / layer.taps.len() as f32).sqrt();
            network.parameters[layer.weights.clone()].fill_with(|| limit * (2.0 * rng.f32() - 1.0));
        }
        let count = network.parameters.len();
        let (optimiser, transposed) = (AdamW::new(count, decay), vec![0.0; count]);
        Self { network, classes, optimiser, transposed, shards: Default::default(), rng }
    }

    /// Takes one step on up to [`BATCH_SIZE`] examples, with their patches distorted.
    pub fn step(&mut self, level: Level, examples: &[Example], rate: f32) {
        transpose(&self.network, &mut self.transposed);
        let seeds: [u64; SHARDS] = std::array::from_fn(|_| self.rng.u64(..));
        let (network, transposed) = (&self.network, &self.transposed);
        let jobs = self.shards.iter_mut().zip(examples.chunks(BATCH)).zip(seeds);
        let gradients = threads::map(jobs, |((shard, examples), seed)| {
            let mut rng = Rng::with_seed(seed);
            for (example, input) in examples.iter().zip(network.inputs(&mut shard.state)) {
                augment(level, &mut rng, &mut shard.scratch.resampler, |blur, resampler| {
                    network.descriptor.cut(level, example.patch, blur, resampler);
                });
                network.descriptor.describe(level, &mut shard.scratch, input);
            }
            let outputs = network.forward(level, &mut shard.state, examples.len());
            shard.gradients[0].clear();
            shard.gradients[0].resize(outputs.len(), 0.0);
            let gradients = shard.gradients[0].chunks_mut(network.outputs());
            for ((example, output), gradient) in
                examples.iter().zip(outputs.chunks(network.outputs())).zip(gradients)
            {
                example.target.gradient(output, self.classes, gradient);
            }
            shard.backward(level, network, transposed, examples.len());
            &shard.gradient[..]
        });

        self.optimiser.step(level, &mut self.network.parameters, &gradients, rate);
    }
}

/// The first layer is left out: no gradient is carried back through it.
fn transpose(network: &Network, out: &mut [f32]) {
    for (before, layer) in network.layers.iter().zip(&network.layers[1..]) {
        let (inputs, outputs) = (before.channels, layer.channels);
        let positions = network.parameters[layer.weights.clone()].chunks(inputs * outputs);
        for (weights, out) in positions.zip(out[layer.weights.clone()].chunks_mut(inputs * outputs))
        {
            for (channel, out) in out.chunks_exact_mut(inputs).enumerate() {
                for (out, row) in out.iter_mut().zip(weights.chunks_exact(outputs)) {
                    *out = row[channel];
                }
            }
        }
    }
}

impl Shard {
    /// Carries the gradient at the outputs back through the layers, into `self.gradient`.
    fn backward(&mut self, level: Level, network: &Network, transposed: &[f32], samples: usize) {
        self.gradient.resize(network.parameters.len(), 0.0);
        let widest = network.layers.iter().map(|layer| layer.taps.len().max(layer.channels)).max();
        let zeros = vec![0.0; widest.unwrap_or(0)];
        let [at_output, at_input] = &mut self.gradients;
        for (index, layer) in network.layers.iter().enumerate().rev() {
            let (input, width) = (&self.state.0[index], layer.channels);
            let (weights, biases) =
                self.gradient[layer.weights.start..].split_at_mut(layer.weights.len());
            let view = layer.view(input, samples).transposed();
            view.multiply_into(level, at_output, &zeros[..width], weights);
            biases[..width].fill(0.0);
            dispatch!(level, simd => for gradients in at_output.chunks(width) {
                for x in (0..width).step_by(PANEL) {
                    store(load::<_, f32x16<_>>(simd, biases, x) + load::<_, f32x16<_>>(simd, gradients, x), biases, x);
                }
            });
            if index == 0 {
                break;
            }
            let (inputs, patches) = (network.layers[index - 1].channels, samples * layer.positions);
            let rows: Vec<u32> = (0..patches).map(|row| (row * width) as u32).collect();
            let columns: Vec<u32> = (0..width as u32).collect();
            let weights = &transposed[layer.weights.clone()];
            at_input.clear();
            at_input.resize(
                samples * network.layers[index - 1].positions * network.layers[index - 1].channels,
                0.0,
            );
            let (view, sums) = (View::new(at_output, &rows, &columns), &mut at_input[..]);
            dispatch!(level, simd => {
                // One kernel position at a time, so that the order of sums is the same for any tile.
                for (weights, tap) in weights.chunks(width * inputs).zip(layer.taps.iter().step_by(inputs)) {
                    view.multiply(simd, weights, &zeros[..inputs], inlined!(|row: usize, x: usize, sum: f32x16<_>| {
                        let at = (layer.patches[row] + tap) as usize + x;
                        store(sum + load::<_, f32x16<_>>(simd, sums, at), sums, at);
                    }));
                }
                for (gradient, value) in sums.iter_mut().zip(input) {
                    *gradient = if *value > 0.0 { *gradient } else { 0.0 };
                }
            });
            std::mem::swap(at_output, at_input);
        }
    }
}
