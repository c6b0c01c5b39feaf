//! A network's forward and backward passes in floats, over one shard of a batch.

use fearless_simd::{dispatch, f32x16, prelude::*};

use crate::nn::layer::{Activation, BATCH, Kind, Layer, leading};
use crate::nn::matrix::{PANEL, View};
use crate::nn::network::Network;
use crate::runtime::simd::{Level, inlined, load, store};
use crate::train::batch_norm::{BatchNorm, Observed};

/// A network as it is trained.
pub struct Model {
    pub network: Network,
    /// One for each layer.
    pub norms: Vec<Option<BatchNorm>>,
    /// How many of the first layers stay as they are.
    pub frozen: usize,
}

/// What the forward pass keeps for the backward one.
#[derive(Default)]
pub struct Activations {
    /// The input of a batch, followed by each layer's output.
    values: Vec<Vec<f32>>,
    /// For each layer with batch normalisation, its standardised sums.
    standardised: Vec<Vec<f32>>,
    /// The loss's gradient at the output of the layer in hand, and at its input.
    gradients: [Vec<f32>; 2],
}

/// What a shard adds to a step.
#[derive(Default)]
pub struct Gradient {
    /// The loss's gradient at each of the network's parameters.
    pub parameters: Vec<f32>,
    /// One for each layer.
    pub norms: Vec<Observed>,
}

impl Model {
    /// The index of the first parameter that is not frozen.
    pub fn first_trained(&self) -> usize {
        self.network.layers[self.frozen].weights.start
    }

    /// Where to put the inputs of the next batch.
    pub fn inputs<'a>(&self, state: &'a mut Activations) -> impl Iterator<Item = &'a mut [f32]> {
        let (layers, length) = (self.network.layers.len(), self.network.input.grid().length);
        state.values.resize_with(layers + 1, Vec::new);
        state.standardised.resize_with(layers, Vec::new);
        leading(&mut state.values[0], BATCH * length).chunks_exact_mut(length)
    }

    /// Runs the first `samples` inputs, and returns their outputs one after another.
    pub fn forward<'a>(
        &self,
        level: Level,
        state: &'a mut Activations,
        samples: usize,
        gradient: &mut Gradient,
    ) -> &'a [f32] {
        let layers = &self.network.layers;
        gradient.norms.resize_with(layers.len(), Observed::default);
        for (index, layer) in layers.iter().enumerate() {
            let (before, after) = state.values.split_at_mut(index + 1);
            let (input, length) = ((&before[index][..], samples), samples * layer.output.length);
            let (out, (weights, biases)) =
                (leading(&mut after[0], length), self.network.parameters_of(layer));
            let least = if layer.shape.activation == Activation::Relu { 0.0 } else { f32::MIN };
            if let Some(norm) = &self.norms[index] {
                let (sums, zeros) =
                    (leading(&mut state.standardised[index], length), vec![0.0; biases.len()]);
                convolve(level, layer, input, (weights, &zeros), f32::MIN, sums);
                gradient.norms[index] = norm.forward(level, sums, (biases, least), out);
            } else {
                convolve(level, layer, input, (weights, biases), least, out);
            }
            if let Some(source) = layer.shape.shortcut {
                add(out, &before[source + 1]);
            }
        }
        &state.values[layers.len()][..samples * self.network.outputs()]
    }

    /// Sets the weights that carry a gradient backwards, in the places of the originals: those of
    /// each convolution as kernel position, output channel, input channel.
    pub fn transpose(&self, out: &mut Vec<f32>) {
        out.resize(self.network.parameters.len(), 0.0);
        for layer in &self.network.layers[self.frozen + 1..] {
            let [.., inputs, outputs] = layer.weight_shape();
            let positions = self.network.parameters_of(layer).0.chunks(inputs * outputs);
            for (weights, out) in
                positions.zip(out[layer.weights.clone()].chunks_mut(inputs * outputs))
            {
                for (channel, out) in out.chunks_exact_mut(inputs).enumerate() {
                    for (out, row) in out.iter_mut().zip(weights.chunks_exact(outputs)) {
                        *out = row[channel];
                    }
                }
            }
        }
    }

    /// Carries the loss's gradient at the last forward pass's outputs back through the layers.
    pub fn backward(
        &self,
        level: Level,
        state: &mut Activations,
        (at_outputs, transposed): (&[f32], &[f32]),
        gradient: &mut Gradient,
    ) {
        let samples = at_outputs.len() / self.network.outputs();
        gradient.parameters.resize(self.network.parameters.len(), 0.0);
        let [at_output, at_input] = &mut state.gradients;
        at_outputs.clone_into(at_output);
        let mut shortcuts: Vec<(usize, Vec<f32>)> = Vec::new();
        for (index, layer) in self.network.layers.iter().enumerate().skip(self.frozen).rev() {
            for (_, skipped) in shortcuts.iter().filter(|(source, _)| *source == index) {
                add(at_output, skipped);
            }
            shortcuts.extend(layer.shape.shortcut.map(|source| (source, at_output.clone())));
            let (input, output) = ((&state.values[index][..], samples), &state.values[index + 1]);
            let at_biases = &mut gradient.parameters[layer.biases.clone()];
            through_activation(level, layer, output, at_output, at_biases);
            if let Some(norm) = &self.norms[index] {
                norm.backward(
                    level,
                    &state.standardised[index],
                    &mut gradient.norms[index],
                    at_output,
                );
            }
            let at_weights = &mut gradient.parameters[layer.weights.clone()];
            to_weights(level, layer, input, at_output, at_weights);
            if index > self.frozen {
                at_input.clear();
                at_input.resize(samples * layer.input.length, 0.0);
                to_input(level, layer, &transposed[layer.weights.clone()], at_output, at_input);
                std::mem::swap(at_output, at_input);
            }
        }
    }
}

fn add(sums: &mut [f32], values: &[f32]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
}

fn convolve(
    level: Level,
    layer: &Layer,
    input: (&[f32], usize),
    parameters: (&[f32], &[f32]),
    least: f32,
    out: &mut [f32],
) {
    dispatch!(level, simd => {
        let finish = inlined!(|at: usize, sum: f32x16<_>| store(sum.max(least), out, at));
        layer.convolve(simd, input, parameters, finish);
    });
}

/// Zeroes the gradient wherever a ReLU was off, and sums what is left for the biases.
fn through_activation(
    level: Level,
    layer: &Layer,
    output: &[f32],
    gradient: &mut [f32],
    at_biases: &mut [f32],
) {
    let (width, relu) = (at_biases.len(), layer.shape.activation == Activation::Relu);
    at_biases.fill(0.0);
    dispatch!(level, simd => {
        let panel = inlined!(|values: &[f32], at: usize| load::<_, f32x16<_>>(simd, values, at));
        for (gradient, output) in gradient.chunks_exact_mut(width).zip(output.chunks_exact(width)) {
            for x in (0..width).step_by(PANEL) {
                if relu {
                    let zero = f32x16::splat(simd, 0.0);
                    store(panel(output, x).simd_gt(zero).select(panel(gradient, x), zero), gradient, x);
                }
                store(panel(at_biases, x) + panel(gradient, x), at_biases, x);
            }
        }
    });
}

/// Sets the gradient at a layer's weights, from that at its sums.
fn to_weights(
    level: Level,
    layer: &Layer,
    (input, samples): (&[f32], usize),
    at_sums: &[f32],
    out: &mut [f32],
) {
    if layer.shape.kind == Kind::Depthwise {
        out.fill(0.0);
        return scatter_depthwise(level, layer, (at_sums, input), out, |value, weight| {
            (value, weight)
        });
    }
    let (view, width) = (layer.view(input, samples).transposed(), layer.shape.channels);
    let zeros = vec![0.0; width];
    dispatch!(level, simd => {
        let finish = inlined!(|row: usize, x: usize, sum: f32x16<_>| store(sum, out, row * width + x));
        view.multiply(simd, at_sums, &zeros, finish);
    });
}

/// Adds to the gradient at a layer's input, from that at its sums.
fn to_input(level: Level, layer: &Layer, transposed: &[f32], at_sums: &[f32], out: &mut [f32]) {
    if layer.shape.kind == Kind::Depthwise {
        return scatter_depthwise(level, layer, (at_sums, transposed), out, |value, weight| {
            (weight, value)
        });
    }
    let [.., inputs, outputs] = layer.weight_shape();
    let rows: Vec<u32> = (0..at_sums.len() as u32).step_by(outputs).collect();
    let (columns, zeros) = (Vec::from_iter(0..outputs as u32), vec![0.0; inputs]);
    let view = View::new(at_sums, &rows, &columns);
    // One kernel position at a time, so that the order of the sums is the same for any tile.
    for (weights, tap) in transposed.chunks(inputs * outputs).zip(layer.taps.iter().step_by(inputs))
    {
        let (out, patches) = (&mut out[*tap as usize..], &layer.patches[..]);
        dispatch!(level, simd => {
            view.multiply(simd, weights, &zeros, inlined!(|row: usize, x: usize, sum: f32x16<_>| {
                let at = patches[row] as usize + x;
                store(sum + load::<_, f32x16<_>>(simd, out, at), out, at);
            }));
        });
    }
}

/// For every product in a depthwise layer, adds the gradient at its sum times one of its factors to
/// the gradient at the other. `order` takes the places of its input and its weight, and returns
/// those to read and to write.
fn scatter_depthwise(
    level: Level,
    layer: &Layer,
    (at_sums, factors): (&[f32], &[f32]),
    out: &mut [f32],
    order: impl Fn(usize, usize) -> (usize, usize),
) {
    let (width, mut taps) = (layer.shape.channels, Vec::new());
    dispatch!(level, simd => {
        let panel = inlined!(|values: &[f32], at: usize| load::<_, f32x16<_>>(simd, values, at));
        for position in 0..layer.output.positions() {
            layer.window(position, &mut taps);
            for (sample, at_sums) in at_sums.chunks(layer.output.length).enumerate() {
                let at_sums = &at_sums[position * width..][..width];
                for (value, weight) in &taps {
                    let (from, to) = order(sample * layer.input.length + value, *weight);
                    let (factors, out) = (&factors[from..][..width], &mut out[to..][..width]);
                    for x in (0..width).step_by(PANEL) {
                        store(panel(at_sums, x).mul_add(panel(factors, x), panel(out, x)), out, x);
                    }
                }
            }
        }
    });
}
