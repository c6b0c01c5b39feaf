//! Fitting a verifier's network by gradient descent, on patches cut afresh at every step.

use fastrand::Rng;

use crate::error::{Result, ensure};
use crate::model::record::{ANY, Record};
use crate::nn::descriptor::Scratch;
use crate::nn::layer::{BATCH, Layer};
use crate::nn::matrix::PANEL;
use crate::nn::network::Network;
use crate::nn::patch::Patch;
use crate::runtime::buffer::Buffer;
use crate::runtime::simd::Level;
use crate::runtime::{Workspace, threads};
use crate::train::adamw::AdamW;
use crate::train::augmentation::augment;
use crate::train::backpropagation::{Activations, Gradient, Model};
use crate::train::batch_norm::BatchNorm;
use crate::train::loss::Target;
use crate::train::shampoo::Shampoo;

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

pub struct Trainer {
    pub model: Model,
    classes: usize,
    /// For each layer that is not frozen.
    optimisers: Vec<Optimiser>,
    /// See [`Model::transpose`].
    transposed: Buffer<f32>,
    gradients: [Gradient; SHARDS],
    /// Shards that run in turn share their activations' memory, which so stays in cache.
    workspace: Workspace,
    rng: Rng,
}

/// Shampoo for a layer's weights, where it suits them, and AdamW for its other parameters.
struct Optimiser(Option<Shampoo>, AdamW);

impl Optimiser {
    fn new(layer: &Layer, whitened: bool, decay: f32) -> Self {
        let shampoo = whitened.then(|| Shampoo::new(layer, decay));
        let first = if whitened { layer.biases.start } else { layer.weights.start };
        Self(shampoo, AdamW::new(layer.biases.end - first, decay))
    }

    /// `parameters` are the layer's own, and the shards hold the whole network's gradients.
    fn step(
        &mut self,
        level: Level,
        layer: &Layer,
        parameters: &mut [f32],
        shards: &[&Gradient],
        rate: f32,
    ) {
        let from = |first: usize| Vec::from_iter(shards.iter().map(|own| &own.parameters[first..]));
        let (weights, biases) = parameters.split_at_mut(layer.weights.len());
        if let Some(shampoo) = &mut self.0 {
            shampoo.step(level, weights, &from(layer.weights.start), rate);
            self.1.step(level, biases, &from(layer.biases.start), rate);
        } else {
            self.1.step(level, parameters, &from(layer.weights.start), rate);
        }
    }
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
        let norms = network.layers.iter().map(|_| None).collect();
        Self::starting_from(Model { network, norms, frozen: 0 }, classes, decay, rng)
    }

    /// Starts from a network's record, in which a layer may also have a `batch_norm`. The field
    /// `frozen` says how many of the first layers stay as they are.
    pub fn from_record(record: &Record, classes: usize, decay: f32, seed: u64) -> Result<Self> {
        let (mut network, frozen) = (Network::from_record(record)?, record.get("frozen")?);
        ensure!(frozen < network.layers.len(), "every layer is frozen");
        let mut norms = record.parts("layers", |layer| {
            let [channels] = layer.array::<f32, 1>("biases", [ANY])?.1;
            layer.part("batch_norm")?.map(|own| BatchNorm::from_record(&own, channels)).transpose()
        })?;
        fold(&norms[..frozen], &mut network);
        norms[..frozen].fill_with(|| None);
        let model = Model { network, norms, frozen };
        Ok(Self::starting_from(model, classes, decay, Rng::with_seed(seed)))
    }

    fn starting_from(model: Model, classes: usize, decay: f32, rng: Rng) -> Self {
        let layers = &model.network.layers;
        let optimiser = |(index, layer): (usize, &Layer)| {
            let plain = model.norms[index].is_none() && layer.weight_shape()[2] % PANEL == 0;
            Optimiser::new(layer, plain && index + 1 < layers.len(), decay)
        };
        let optimisers = layers.iter().enumerate().skip(model.frozen).map(optimiser).collect();
        let (transposed, gradients, workspace) = Default::default();
        Self { model, classes, optimisers, transposed, gradients, workspace, rng }
    }

    /// The network so far, as detection takes it.
    pub fn network(&self) -> Network {
        let mut network = self.model.network.clone();
        fold(&self.model.norms, &mut network);
        network
    }

    /// Takes one step on up to [`BATCH_SIZE`] examples, with their patches distorted.
    pub fn step(&mut self, level: Level, examples: &[Example], rate: f32) {
        self.model.transpose(&mut self.transposed);
        let seeds: [u64; SHARDS] = std::array::from_fn(|_| self.rng.u64(..));
        let (model, input, width) =
            (&self.model, &self.model.network.input, self.model.network.outputs());
        let jobs = self.gradients.iter_mut().zip(examples.chunks(BATCH)).zip(seeds);
        let shards = threads::map(jobs, |((gradient, examples), seed)| {
            self.workspace.with_scratch(|(scratch, state): &mut (Scratch, Activations)| {
                let mut rng = Rng::with_seed(seed);
                for (example, out) in examples.iter().zip(model.inputs(state)) {
                    augment(level, &mut rng, &mut scratch.resampler, |blur, resampler| {
                        input.cut(level, example.patch, blur, resampler);
                    });
                    input.describe(level, scratch, out);
                }
                let outputs = model.forward(level, state, examples.len(), gradient);
                let mut at_outputs = vec![0.0; outputs.len()];
                let each = outputs.chunks(width).zip(at_outputs.chunks_mut(width));
                for (example, (output, gradient)) in examples.iter().zip(each) {
                    example.target.gradient(output, self.classes, gradient);
                }
                model.backward(level, state, (&at_outputs, &self.transposed), gradient);
            });
            &*gradient
        });

        let first = model.first_trained();
        let Network { layers, parameters, .. } = &mut self.model.network;
        let mut rest = &mut parameters[first..];
        let jobs = layers[self.model.frozen..].iter().zip(&mut self.optimisers).map(|job| {
            let own;
            (own, rest) =
                std::mem::take(&mut rest).split_at_mut(job.0.biases.end - job.0.weights.start);
            (job, own)
        });
        threads::map(jobs, |((layer, optimiser), own)| {
            optimiser.step(level, layer, own, &shards, rate)
        });
        for (index, norm) in self.model.norms.iter_mut().enumerate() {
            if let Some(norm) = norm {
                norm.step(level, &Vec::from_iter(shards.iter().map(|own| &own.norms[index])), rate);
            }
        }
    }
}

/// Folds the first layers' batch normalisations into their parameters.
fn fold(norms: &[Option<BatchNorm>], network: &mut Network) {
    for (layer, norm) in network.layers.iter().zip(norms) {
        if let Some(norm) = norm {
            let own = &mut network.parameters[layer.weights.start..layer.biases.end];
            let (weights, biases) = own.split_at_mut(layer.weights.len());
            norm.fold_into(weights, biases);
        }
    }
}
