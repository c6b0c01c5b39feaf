//! Fitting a verifier's network by gradient descent (AdamW), on patches cut afresh at every step.

use fastrand::Rng;
use fearless_simd::dispatch;

use crate::boxes::Rect;
use crate::descriptor::Scratch;
use crate::matrix::{PANEL, View};
use crate::network::{Activations, BATCH, Network};
use crate::pyramid::Pyramid;
use crate::simd::Level;
use crate::verifier::{MOVES, softmax};
use crate::{distortion, threads};

/// A step sums this many batches in a fixed order, so the result is the same on any thread count.
const SHARDS: usize = 4;
/// Lessons in one step.
pub const STEP: usize = SHARDS * BATCH;
/// Below this error, in units of a move, the box's loss is quadratic.
const HUBER: f32 = 0.25;

/// A box, and what the network should say of it.
#[derive(Clone, Copy)]
pub struct Lesson<'a> {
    pub scene: &'a Pyramid,
    pub rect: Rect,
    /// The chance that the network should give.
    pub chance: f32,
    /// The moves to the object's box, and their weight in the loss.
    pub moves: ([f32; 4], f32),
    pub class: Option<usize>,
}

#[derive(Default)]
struct Shard {
    scratch: Scratch,
    state: Activations,
    gradient: Vec<f32>,
    /// The loss's slope at the output of the layer in hand, at its patches, and at its input.
    slopes: [Vec<f32>; 3],
}

pub struct Descent {
    pub network: Network,
    classes: usize,
    decay: f32,
    /// Running means of the gradient and of its square.
    moments: [Vec<f32>; 2],
    /// Each layer's weights as channel by tap, in the places of the originals.
    transposed: Vec<f32>,
    shards: [Shard; SHARDS],
    steps: i32,
    rng: Rng,
}

impl Descent {
    /// Starts from random weights.
    pub fn new(mut network: Network, classes: usize, decay: f32, seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        for (index, layer) in network.layers.iter().enumerate() {
            let gain = if index + 1 < network.layers.len() { 6.0 } else { 0.1 };
            let limit = (gain / layer.taps.len() as f32).sqrt();
            network.parameters[layer.weights.clone()].fill_with(|| limit * (2.0 * rng.f32() - 1.0));
        }
        let zeros = vec![0.0; network.parameters.len()];
        let (moments, shards) = ([zeros.clone(), zeros.clone()], Default::default());
        Self { network, classes, decay, moments, transposed: zeros, shards, steps: 0, rng }
    }

    /// Takes one step on up to [`STEP`] lessons, with their patches distorted.
    pub fn step(&mut self, level: Level, lessons: &[Lesson], rate: f32) {
        transpose(&self.network, &mut self.transposed);
        let seeds: [u64; SHARDS] = std::array::from_fn(|_| self.rng.u64(..));
        let (network, transposed) = (&self.network, &self.transposed);
        let jobs = self.shards.iter_mut().zip(lessons.chunks(BATCH)).zip(seeds);
        let gradients = threads::map(jobs, |((shard, lessons), seed)| {
            let mut rng = Rng::with_seed(seed);
            for (lesson, input) in lessons.iter().zip(network.inputs(&mut shard.state)) {
                let at = (lesson.scene, lesson.rect);
                distortion::cut(level, &network.descriptor, at, &mut rng, &mut shard.scratch);
                network.descriptor.describe(level, &mut shard.scratch, input);
            }
            let outputs = network.forward(level, &mut shard.state, lessons.len());
            shard.slopes[0].clear();
            shard.slopes[0].resize(outputs.len(), 0.0);
            let slopes = shard.slopes[0].chunks_mut(network.outputs());
            for ((lesson, output), slope) in
                lessons.iter().zip(outputs.chunks(network.outputs())).zip(slopes)
            {
                loss_slope(lesson, output, self.classes, slope);
            }
            shard.backward(level, network, transposed, lessons.len());
            &shard.gradient
        });

        self.steps += 1;
        let unbias = (1.0 - 0.99f32.powi(self.steps)).sqrt() / (1.0 - 0.9f32.powi(self.steps));
        let (pace, kept) = (rate * unbias, 1.0 - rate * self.decay);
        const CHUNK: usize = 1 << 13;
        let [means, squares] = &mut self.moments;
        let chunks = (self.network.parameters.chunks_mut(CHUNK).enumerate())
            .zip(means.chunks_mut(CHUNK).zip(squares.chunks_mut(CHUNK)));
        threads::map(chunks, |((index, values), (means, squares))| {
            dispatch!(level, _ => {
                // The tiny offset keeps the moments of dead units clear of subnormal numbers.
                let mut total = [1e-12; CHUNK];
                for gradient in &gradients {
                    total.iter_mut().zip(&gradient[index * CHUNK..]).for_each(|(sum, g)| *sum += g);
                }
                let moments = means.iter_mut().zip(squares.iter_mut());
                for ((value, slope), (mean, square)) in values.iter_mut().zip(total).zip(moments) {
                    *mean = 0.9 * *mean + 0.1 * slope;
                    *square = 0.99 * *square + 0.01 * slope * slope;
                    *value = *value * kept - pace * *mean / (square.sqrt() + 1e-4);
                }
            })
        });
    }
}

/// The first layer is left out: no slope is carried back through it.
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

/// The slope of the loss: logistic for the chance, Huber for the moves, softmax for the class.
fn loss_slope(lesson: &Lesson, output: &[f32], classes: usize, slope: &mut [f32]) {
    slope[0] = 1.0 / (1.0 + (-output[0].max(-30.0)).exp()) - lesson.chance;
    let (moves, weight) = lesson.moves;
    for (at, target) in MOVES.zip(moves) {
        slope[at] = weight * ((output[at] - target) / HUBER).clamp(-1.0, 1.0);
    }
    if let Some(class) = lesson.class {
        let logits = &output[MOVES.end..][..classes];
        let chances = softmax(logits);
        for (index, (slope, chance)) in slope[MOVES.end..].iter_mut().zip(chances).enumerate() {
            *slope = chance - f32::from(index == class);
        }
    }
}

impl Shard {
    /// Carries the slope at the outputs back through the layers, into `self.gradient`.
    fn backward(&mut self, level: Level, network: &Network, transposed: &[f32], samples: usize) {
        self.gradient.resize(network.parameters.len(), 0.0);
        let widest = network.layers.iter().map(|layer| layer.taps.len().max(layer.channels)).max();
        let zeros = vec![0.0; widest.unwrap_or(0)];
        let [at_output, at_patches, at_input] = &mut self.slopes;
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
            for slopes in at_output.chunks(width) {
                biases.iter_mut().zip(slopes).for_each(|(bias, slope)| *bias += slope);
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
            for (patch, slopes) in layer.patches.iter().zip(at_patches.chunks(taps)).take(patches) {
                // After the first layer, taps come in runs of whole panels.
                for (tap, slopes) in
                    layer.taps.iter().step_by(PANEL).zip(slopes.as_chunks::<PANEL>().0)
                {
                    let sums = &mut at_input[(patch + tap) as usize..][..PANEL];
                    sums.iter_mut().zip(slopes).for_each(|(sum, slope)| *sum += slope);
                }
            }
            for (slope, value) in at_input.iter_mut().zip(input) {
                *slope = if *value > 0.0 { *slope } else { 0.0 };
            }
            std::mem::swap(at_output, at_input);
        }
    }
}
