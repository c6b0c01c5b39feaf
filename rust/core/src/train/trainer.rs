//! Fitting a verifier's network by gradient descent, on patches cut afresh at every step.

use fastrand::Rng;

use crate::nn::descriptor::Scratch;
use crate::nn::matrix::{PANEL, View};
use crate::nn::network::{Activations, BATCH, Network};
use crate::nn::patch::Patch;
use crate::runtime::simd::Level;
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
    /// The loss's gradient at the output of the layer in hand, at its patches, and at its input.
    gradients: [Vec<f32>; 3],
}

pub struct Trainer {
    pub network: Network,
    classes: usize,
    optimiser: AdamW,
    /// Each layer's weights as channel by tap, in the places of the originals.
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
fn transpose(network: &Network, mut out: &mut [f32]) {
    let mut parts = Vec::new();
    for layer in network.layers[1..].iter().rev() {
        let (before, own) = std::mem::take(&mut out).split_at_mut(layer.weights.start);
        let runs = own[..layer.weights.len()].chunks_mut(PANEL * layer.taps.len());
        parts.extend((0..).step_by(PANEL).zip(runs).map(|(first, run)| (layer, first, run)));
        out = before;
    }
    threads::map(parts, |(layer, first, run)| {
        let weights = &network.parameters[layer.weights.clone()];
        for (channel, out) in (first..).zip(run.chunks_mut(layer.taps.len())) {
            for (out, row) in out.iter_mut().zip(weights.chunks_exact(layer.channels)) {
                *out = row[channel];
            }
        }
    });
}

impl Shard {
    /// Carries the gradient at the outputs back through the layers, into `self.gradient`.
    fn backward(&mut self, level: Level, network: &Network, transposed: &[f32], samples: usize) {
        self.gradient.resize(network.parameters.len(), 0.0);
        let widest = network.layers.iter().map(|layer| layer.taps.len().max(layer.channels)).max();
        let zeros = vec![0.0; widest.unwrap_or(0)];
        let [at_output, at_patches, at_input] = &mut self.gradients;
        for (index, layer) in network.layers.iter().enumerate().rev() {
            let (input, width) = (&self.state.0[index], layer.channels);
            let (weights, biases) =
                self.gradient[layer.weights.start..].split_at_mut(layer.weights.len());
            layer.view(input, samples).transposed().multiply(
                level,
                at_output,
                &zeros[..width],
                f32::MIN,
                weights,
            );
            biases[..width].fill(0.0);
            for gradients in at_output.chunks(width) {
                biases.iter_mut().zip(gradients).for_each(|(bias, gradient)| *bias += gradient);
            }
            if index == 0 {
                break;
            }
            let (taps, patches) = (layer.taps.len(), samples * layer.positions);
            let rows: Vec<u32> = (0..patches).map(|row| (row * width) as u32).collect();
            let columns: Vec<u32> = (0..width as u32).collect();
            at_patches.resize(at_patches.len().max(patches * taps), 0.0);
            let weights = &transposed[layer.weights.clone()];
            View::new(at_output, &rows, &columns).multiply(
                level,
                weights,
                &zeros[..taps],
                f32::MIN,
                at_patches,
            );
            at_input.clear();
            at_input.resize(
                samples * network.layers[index - 1].positions * network.layers[index - 1].channels,
                0.0,
            );
            for (patch, gradients) in
                layer.patches.iter().zip(at_patches.chunks(taps)).take(patches)
            {
                // After the first layer, taps come in runs of whole panels.
                for (tap, gradients) in
                    layer.taps.iter().step_by(PANEL).zip(gradients.as_chunks::<PANEL>().0)
                {
                    let sums = &mut at_input[(patch + tap) as usize..][..PANEL];
                    sums.iter_mut().zip(gradients).for_each(|(sum, gradient)| *sum += gradient);
                }
            }
            for (gradient, value) in at_input.iter_mut().zip(input) {
                *gradient = if *value > 0.0 { *gradient } else { 0.0 };
            }
            std::mem::swap(at_output, at_input);
        }
    }
}
