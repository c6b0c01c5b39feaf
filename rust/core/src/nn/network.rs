//! A small convolutional network over a descriptor's grid, with ReLU between its layers.

use crate::error::ensure;
use crate::error::{Error, Result};
use crate::model::record::{ANY, Record};
use crate::nn::descriptor::{CHANNELS, Descriptor};
use crate::nn::matrix::PANEL;
#[cfg(feature = "train")]
use {
    crate::nn::matrix::View,
    crate::runtime::simd::{Level, inlined, store},
    fearless_simd::{dispatch, f32x16, prelude::*},
};

/// The most samples in one pass.
pub const BATCH: usize = 16;
/// The most values that a layer may hold, as weights or for one sample.
const MAX_VALUES: usize = 1 << 22;

/// What a network is shown of a box.
#[derive(serde::Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Input {
    /// A [`Descriptor`].
    Gradients { columns: usize, rows: usize, margin: f32 },
}

/// A convolution without padding. A kernel that covers the whole grid makes it fully connected.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// Columns and rows, cut down to those of the input.
    pub kernel: [usize; 2],
    pub stride: usize,
    pub channels: usize,
}

/// A layer's output is laid out as sample, row, column, channel.
#[derive(Clone, Debug)]
pub(crate) struct Layer {
    pub channels: usize,
    /// The kernel's columns and rows, and its stride.
    #[cfg(feature = "train")]
    pub kernel: [usize; 2],
    #[cfg(feature = "train")]
    pub stride: usize,
    /// Output positions for one sample.
    pub positions: usize,
    /// Where each output position's patch starts in the input, for a full batch.
    pub patches: Vec<u32>,
    /// Where each of a patch's values lies from its start: by row, column, then channel.
    pub taps: Vec<u32>,
    /// Where the weights lie among the parameters, as tap by channel. The biases follow them.
    pub weights: std::ops::Range<usize>,
}

#[cfg(feature = "train")]
impl Layer {
    pub fn view<'a>(&'a self, input: &'a [f32], samples: usize) -> View<'a, f32> {
        View::new(input, &self.patches[..samples * self.positions], &self.taps)
    }
}

#[derive(Clone, Debug)]
pub struct Network {
    pub descriptor: Descriptor,
    pub(crate) layers: Vec<Layer>,
    pub parameters: Vec<f32>,
}

/// The input of a batch, followed by each layer's output.
#[cfg(feature = "train")]
#[derive(Default)]
pub struct Activations(pub(crate) Vec<Vec<f32>>);

impl Network {
    /// A network whose parameters are all zero.
    pub fn new(descriptor: Descriptor, shapes: &[Shape]) -> Result<Self> {
        ensure!((1..=8).contains(&shapes.len()), "a network must have 1 to 8 layers");
        ensure!(descriptor.length() <= MAX_VALUES, "a network's input is too large");
        let (mut grid, mut channels) = ([descriptor.columns, descriptor.rows], CHANNELS);
        // Distances in the input between columns, rows, channels and samples.
        let mut steps = [1, descriptor.stride(), descriptor.plane(), descriptor.length()];
        let (mut layers, mut parameters) = (Vec::new(), 0);
        for shape in shapes {
            let kernel = [0, 1].map(|axis| shape.kernel[axis].min(grid[axis]));
            let (stride, width) = (shape.stride, shape.channels);
            ensure!(kernel[0] > 0 && kernel[1] > 0 && stride > 0, "impossible layer: {shape:?}");
            let out = [0, 1].map(|axis| (grid[axis] - kernel[axis]) / stride + 1);
            let (positions, fan_in) = (out[0] * out[1], kernel[0] * kernel[1] * channels);
            let small = width.saturating_mul(positions.max(fan_in)) <= MAX_VALUES;
            ensure!(small && width > 0 && width % PANEL == 0, "impossible layer: {shape:?}");
            let place = |index: usize, columns: usize, stride: usize| {
                (index % columns * steps[0] + index / columns * steps[1]) * stride
            };
            let patches = (0..BATCH * positions)
                .map(|at| at / positions * steps[3] + place(at % positions, out[0], stride));
            let taps =
                (0..fan_in).map(|at| place(at / channels, kernel[0], 1) + at % channels * steps[2]);
            layers.push(Layer {
                channels: width,
                #[cfg(feature = "train")]
                kernel,
                #[cfg(feature = "train")]
                stride,
                positions,
                patches: patches.map(|at| at as u32).collect(),
                taps: taps.map(|at| at as u32).collect(),
                weights: parameters..parameters + fan_in * width,
            });
            parameters += (fan_in + 1) * width;
            (grid, channels, steps) = (out, width, [width, width * out[0], 1, width * positions]);
        }
        ensure!(grid == [1, 1], "the last layer must cover its whole input");
        Ok(Self { descriptor, layers, parameters: vec![0.0; parameters] })
    }

    pub fn from_record(record: &Record) -> Result<Self> {
        let Input::Gradients { columns, rows, margin } = record.get("input")?;
        let (mut parameters, mut activations) = (Vec::new(), Vec::new());
        let shapes = record.parts("layers", |layer| {
            let kind: String = layer.get("type")?;
            ensure!(kind == "convolution", "unknown type of layer: {kind:?}");
            let (weights, [rows, columns, _, channels]) = layer.array("weights", [ANY; 4])?;
            parameters.extend_from_slice(weights);
            parameters.extend_from_slice(layer.array("biases", [channels])?.0);
            activations.push(layer.get::<String>("activation")?);
            Ok(Shape { kernel: [columns, rows], stride: layer.get("stride")?, channels })
        })?;
        let network = Self::new(Descriptor::new(columns, rows, margin)?, &shapes)?;
        let (expected, actual) = (network.parameters.len(), parameters.len());
        ensure!(expected == actual, "expected {expected} network parameters, got {actual}");
        match activations.split_last() {
            Some((last, rest)) if last == "none" && rest.iter().all(|name| name == "relu") => {
                Ok(Self { parameters, ..network })
            }
            _ => Err(Error::invalid("every layer but the last must end in a ReLU")),
        }
    }

    #[cfg(feature = "train")]
    pub fn to_record(&self) -> Result<Record> {
        use serde_json::json;

        use crate::model::record::Array;

        let Descriptor { columns, rows, margin, .. } = self.descriptor;
        let input =
            json!({"type": "gradients", "columns": columns, "rows": rows, "margin": margin});
        let layers = self.layers.iter().enumerate().map(|(index, layer)| {
            let activation = if index + 1 < self.layers.len() { "relu" } else { "none" };
            let mut record = Record::new(
                json!({"type": "convolution", "stride": layer.stride, "activation": activation}),
            )?;
            let [columns, rows] = layer.kernel;
            let shape = [rows, columns, layer.taps.len() / (rows * columns), layer.channels];
            let weights = self.parameters[layer.weights.clone()].to_vec();
            let biases = self.parameters[layer.weights.end..][..layer.channels].to_vec();
            record.arrays.insert("weights".into(), Array::new(&shape, weights));
            record.arrays.insert("biases".into(), Array::new(&[layer.channels], biases));
            Ok(record)
        });
        let mut record = Record::new(json!({"input": input}))?;
        record.set_parts("layers", layers.collect::<Result<Vec<_>>>()?);
        Ok(record)
    }

    /// Outputs for one sample.
    pub fn outputs(&self) -> usize {
        self.layers[self.layers.len() - 1].channels
    }

    /// Where to put the descriptors of the next batch.
    #[cfg(feature = "train")]
    pub fn inputs<'a>(&self, state: &'a mut Activations) -> impl Iterator<Item = &'a mut [f32]> {
        state.0.resize_with(state.0.len().max(self.layers.len() + 1), Vec::new);
        let (input, length) = (&mut state.0[0], self.descriptor.length());
        input.resize(input.len().max(BATCH * length), 0.0);
        input.chunks_exact_mut(length)
    }

    /// Runs the first `samples` inputs, and returns their outputs one after another.
    #[cfg(feature = "train")]
    pub fn forward<'a>(
        &self,
        level: Level,
        state: &'a mut Activations,
        samples: usize,
    ) -> &'a [f32] {
        for (index, layer) in self.layers.iter().enumerate() {
            let (before, after) = state.0.split_at_mut(index + 1);
            let out = &mut after[0];
            out.resize(out.len().max(BATCH * layer.positions * layer.channels), 0.0);
            let weights = &self.parameters[layer.weights.clone()];
            let biases = &self.parameters[layer.weights.end..][..layer.channels];
            let least = if index + 1 < self.layers.len() { 0.0 } else { f32::MIN };
            let view = layer.view(&before[index], samples);
            dispatch!(level, simd => view.multiply(simd, weights, biases, inlined!(|row: usize, x: usize, sum: f32x16<_>| {
                store(sum.max(least), out, row * layer.channels + x);
            })));
        }
        &state.0[self.layers.len()][..samples * self.outputs()]
    }
}
