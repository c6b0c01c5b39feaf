//! A network's forward and backward passes in floats, over one shard of a batch.

use fearless_simd::{dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;

use crate::nn::layer::{Activation, BATCH, Kind, Layer};
use crate::nn::matrix::{PANEL, View};
use crate::nn::network::Network;
use crate::runtime::buffer::Buffer;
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
    values: Vec<Buffer<f32>>,
    /// For each layer with batch normalisation, its standardised sums.
    standardised: Vec<Buffer<f32>>,
    /// The loss's gradient at the output of the layer in hand, and at its input.
    gradients: [Buffer<f32>; 2],
}

/// What a shard adds to a step.
#[derive(Default)]
pub struct Gradient {
    /// The loss's gradient at each of the network's parameters.
    pub parameters: Buffer<f32>,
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
        state.values.resize_with(layers + 1, Buffer::default);
        state.standardised.resize_with(layers, Buffer::default);
        state.values[0].leading(BATCH * length).chunks_exact_mut(length)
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
                (after[0].leading(length), self.network.parameters_of(layer));
            let least = if layer.shape.activation == Activation::Relu { 0.0 } else { f32::MIN };
            if let Some(norm) = &self.norms[index] {
                let (sums, zeros) =
                    (state.standardised[index].leading(length), vec![0.0; biases.len()]);
                dispatch!(level, simd => convolve(simd, layer, input, (weights, &zeros), f32::MIN, sums));
                gradient.norms[index] = norm.forward(level, sums, (biases, least), out);
            } else {
                dispatch!(level, simd => convolve(simd, layer, input, (weights, biases), least, out));
            }
            if let Some(source) = layer.shape.shortcut {
                add(out, &before[source + 1]);
            }
        }
        &state.values[layers.len()][..samples * self.network.outputs()]
    }

    /// Sets the weights that carry a gradient backwards, in the places of the originals: those of
    /// each convolution as kernel position, output channel, input channel.
    pub fn transpose(&self, out: &mut Buffer<f32>) {
        let out = out.leading(self.network.parameters.len());
        for layer in &self.network.layers[self.frozen + 1..] {
            let [.., inputs, outputs] = layer.weight_shape();
            let positions = self.network.parameters_of(layer).0.chunks(inputs * outputs);
            for (weights, out) in
                positions.zip(out[layer.weights.clone()].chunks_mut(inputs * outputs))
            {
                transpose(weights, outputs, out);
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
        gradient.parameters.leading(self.network.parameters.len());
        let [after, before] = &mut state.gradients;
        after.leading(at_outputs.len()).copy_from_slice(at_outputs);
        let mut shortcuts: Vec<(usize, Vec<f32>)> = Vec::new();
        for (index, layer) in self.network.layers.iter().enumerate().skip(self.frozen).rev() {
            let at_output = after.leading(samples * layer.output.length);
            for (_, skipped) in shortcuts.iter().filter(|(source, _)| *source == index) {
                add(at_output, skipped);
            }
            shortcuts.extend(layer.shape.shortcut.map(|source| (source, at_output.to_vec())));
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
                let at_input = before.leading(samples * layer.input.length);
                at_input.fill(0.0);
                let weights = &transposed[layer.weights.clone()];
                dispatch!(level, simd => to_input(simd, layer, weights, at_output, at_input));
                std::mem::swap(after, before);
            }
        }
    }
}

/// Where the rows of a row-major matrix start, and where its columns lie in them.
pub fn places(length: usize, width: usize) -> [Vec<u32>; 2] {
    [(0..length as u32).step_by(width).collect(), (0..width as u32).collect()]
}

/// Transposes a row-major matrix of this width.
pub fn transpose(matrix: &[f32], width: usize, out: &mut [f32]) {
    let height = matrix.len() / width;
    for (column, out) in out.chunks_exact_mut(height).enumerate() {
        for (out, row) in out.iter_mut().zip(matrix.chunks_exact(width)) {
            *out = row[column];
        }
    }
}

/// Sets `out` to `left * right`, both row-major and of this width.
pub fn product(level: Level, left: View<f32>, right: &[f32], width: usize, out: &mut [f32]) {
    dispatch!(level, simd => {
        let finish = inlined!(|row: usize, x: usize, sum: f32x16<_>| store(sum, out, row * width + x));
        left.multiply(simd, right, &vec![0.0; width], finish);
    });
}

fn add(sums: &mut [f32], values: &[f32]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
}

#[simd]
fn convolve<S: Simd>(
    simd: S,
    layer: &Layer,
    input: (&[f32], usize),
    parameters: (&[f32], &[f32]),
    least: f32,
    out: &mut [f32],
) {
    let finish = inlined!(|at: usize, _, sum: f32x16<S>| store(sum.max(least), out, at));
    layer.convolve(simd, input, parameters, finish);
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
    input: (&[f32], usize),
    at_sums: &[f32],
    out: &mut [f32],
) {
    if layer.shape.kind == Kind::Convolution {
        let view = layer.view(input.0, input.1).transposed();
        return product(level, view, at_sums, layer.shape.channels, out);
    }
    out.fill(0.0);
    let order = |value, weight| (value, weight);
    dispatch!(level, simd => scatter_depthwise(simd, layer, (at_sums, input.0), out, order));
}

/// Adds to the gradient at a layer's input, from that at its sums.
#[simd]
fn to_input<S: Simd>(simd: S, layer: &Layer, transposed: &[f32], at_sums: &[f32], out: &mut [f32]) {
    if layer.shape.kind == Kind::Depthwise {
        return scatter_depthwise(simd, layer, (at_sums, transposed), out, |value, weight| {
            (weight, value)
        });
    }
    let [.., inputs, outputs] = layer.weight_shape();
    let ([rows, columns], zeros) = (places(at_sums.len(), outputs), vec![0.0; inputs]);
    let view = View::new(at_sums, &rows, &columns);
    // One kernel position at a time, so that the order of the sums is the same for any tile.
    for (weights, tap) in transposed.chunks(inputs * outputs).zip(layer.taps.iter().step_by(inputs))
    {
        let (out, patches) = (&mut out[*tap as usize..], &layer.patches[..]);
        let finish = inlined!(|row: usize, x: usize, sum: f32x16<S>| {
            let at = patches[row] as usize + x;
            store(sum + load::<S, f32x16<S>>(simd, out, at), out, at);
        });
        view.multiply(simd, weights, &zeros, finish);
    }
}

/// For every product in a depthwise layer, adds the gradient at its sum times one of its factors to
/// the gradient at the other. `order` takes the places of its input and its weight, and returns
/// those to read and to write.
#[inline(always)]
fn scatter_depthwise<S: Simd>(
    simd: S,
    layer: &Layer,
    (at_sums, factors): (&[f32], &[f32]),
    out: &mut [f32],
    order: impl Fn(usize, usize) -> (usize, usize),
) {
    let width = layer.shape.channels;
    let panel = inlined!(|values: &[f32], at: usize| load::<S, f32x16<S>>(simd, values, at));
    for (sample, at_sums) in at_sums.chunks(layer.output.length).enumerate() {
        for (position, window) in layer.windows.iter().enumerate() {
            let at_sums = &at_sums[position * width..][..width];
            for [value, weight] in window {
                let (from, to) = order(sample * layer.input.length + value, *weight);
                let (factors, out) = (&factors[from..][..width], &mut out[to..][..width]);
                for x in (0..width / PANEL).map(|index| index * PANEL) {
                    store(panel(at_sums, x).mul_add(panel(factors, x), panel(out, x)), out, x);
                }
            }
        }
    }
}
