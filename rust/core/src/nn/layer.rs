//! A network's layers: their shapes, and the forward pass that training and detection share.

use std::ops::Range;

use fearless_simd::prelude::*;

use crate::error::{Result, ensure};
use crate::nn::matrix::{Number, PANEL, View};
use crate::runtime::simd::{inlined, load};

/// The most samples in one pass.
pub const BATCH: usize = 16;
/// The most values that a layer may have as weights, or a network hold for one sample.
pub const MAX_VALUES: usize = 1 << 22;

#[derive(Clone, Copy, Debug, PartialEq, serde::Deserialize, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// A convolution without padding. A kernel that covers the whole grid makes it fully connected.
    Convolution,
    /// A convolution of each channel by itself, padded with zeros by half its kernel.
    Depthwise,
}

#[derive(Clone, Copy, Debug, PartialEq, serde::Deserialize, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Activation {
    Relu,
    None,
}

/// What a layer does, apart from its weights.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    pub kind: Kind,
    /// Columns and rows. Those of a convolution are cut down to its input's.
    pub kernel: [usize; 2],
    pub stride: usize,
    pub channels: usize,
    pub activation: Activation,
    /// An earlier layer whose output is added to this one's: a residual connection.
    pub shortcut: Option<usize>,
}

/// The size and layout of the values that enter or leave a layer, for one sample.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grid {
    /// Columns and rows.
    pub size: [usize; 2],
    pub channels: usize,
    /// The distances between columns, rows and channels.
    pub steps: [usize; 3],
    /// The distance between samples.
    pub length: usize,
}

impl Grid {
    pub fn positions(&self) -> usize {
        self.size[0] * self.size[1]
    }
}

/// A layer's output is laid out as sample, row, column, channel.
#[derive(Clone, Debug)]
pub struct Layer {
    pub shape: Shape,
    pub input: Grid,
    pub output: Grid,
    /// For a convolution, where each output position's patch starts in the input, in a full batch.
    pub patches: Vec<u32>,
    /// And where each of a patch's values lies from its start: by row, column, then channel.
    pub taps: Vec<u32>,
    /// Where its parameters lie among the network's. The weights are by tap, then output channel.
    pub weights: Range<usize>,
    pub biases: Range<usize>,
}

impl Shape {
    /// Plain convolutions with ReLU between them, from their kernels, strides and channels.
    #[cfg(feature = "train")]
    pub fn plain(layers: &[[usize; 4]]) -> Vec<Self> {
        let each =
            layers.iter().enumerate().map(|(index, &[columns, rows, stride, channels])| Self {
                kind: Kind::Convolution,
                kernel: [columns, rows],
                stride,
                channels,
                activation: if index + 1 < layers.len() {
                    Activation::Relu
                } else {
                    Activation::None
                },
                shortcut: None,
            });
        each.collect()
    }
}

impl Layer {
    /// A layer whose parameters start at `first` among the network's.
    pub fn new(mut shape: Shape, input: Grid, first: usize) -> Result<Self> {
        let Shape { kind, stride, channels, .. } = shape;
        let inputs = match kind {
            Kind::Convolution => {
                shape.kernel = [0, 1].map(|axis| shape.kernel[axis].min(input.size[axis]));
                input.channels
            }
            Kind::Depthwise => {
                let odd = shape.kernel.iter().all(|side| side % 2 == 1);
                let fits = channels == input.channels && input.steps[2] == 1;
                ensure!(odd && fits, "impossible layer: {shape:?}");
                1
            }
        };
        let kernel = shape.kernel;
        let fan_in = kernel[0].saturating_mul(kernel[1]).saturating_mul(inputs);
        ensure!(fan_in > 0 && (1..=MAX_VALUES).contains(&stride), "impossible layer: {shape:?}");
        let reach = if kind == Kind::Convolution { kernel } else { [1, 1] };
        let size = [0, 1].map(|axis| (input.size[axis] - reach[axis]) / stride + 1);
        let positions = size[0] * size[1];
        let small = channels.saturating_mul(positions.max(fan_in)) <= MAX_VALUES;
        ensure!(small && channels > 0 && channels % PANEL == 0, "impossible layer: {shape:?}");

        let place = |index: usize, columns: usize| {
            index % columns * input.steps[0] + index / columns * input.steps[1]
        };
        let patches = (0..BATCH * positions)
            .map(|at| at / positions * input.length + place(at % positions, size[0]) * stride);
        let taps =
            (0..fan_in).map(|at| place(at / inputs, kernel[0]) + at % inputs * input.steps[2]);
        let (steps, end) = ([channels, channels * size[0], 1], first + fan_in * channels);
        Ok(Self {
            shape,
            input,
            output: Grid { size, channels, steps, length: channels * positions },
            patches: patches.map(|at| at as u32).collect(),
            taps: taps.map(|at| at as u32).collect(),
            weights: first..end,
            biases: end..end + channels,
        })
    }

    /// The weights' rows, columns, input channels and output channels.
    pub fn weight_shape(&self) -> [usize; 4] {
        let [columns, rows] = self.shape.kernel;
        [rows, columns, self.taps.len() / (rows * columns), self.shape.channels]
    }

    /// A convolution's input as a matrix, with a row for each output position.
    pub fn view<'a, T: Number>(&'a self, input: &'a [T], samples: usize) -> View<'a, T> {
        View::new(input, &self.patches[..samples * self.output.positions()], &self.taps)
    }

    /// For a depthwise layer, lists the taps of an output position that lie inside the input: where
    /// each one's channels start in a sample, and where they do in the weights.
    pub fn window(&self, position: usize, taps: &mut Vec<(usize, usize)>) {
        let Shape { kernel, stride, channels, .. } = self.shape;
        let centre = [position % self.output.size[0], position / self.output.size[0]];
        let [across, down] = [0, 1].map(|axis| {
            let (centre, half) = (centre[axis] * stride, kernel[axis] / 2);
            let inside = centre.saturating_sub(half)..self.input.size[axis].min(centre + half + 1);
            inside.map(move |at| (at * self.input.steps[axis], at + half - centre))
        });
        taps.clear();
        for (y, row) in down {
            let each = across.clone();
            taps.extend(each.map(|(x, column)| (y + x, (row * kernel[0] + column) * channels)));
        }
    }

    /// Calls `finish` with each panel of the output before its activation, and its place there.
    #[inline(always)]
    pub fn convolve<S: Simd, T: Number>(
        &self,
        simd: S,
        (input, samples): (&[T], usize),
        (weights, biases): (&[T], &[T]),
        mut finish: impl FnMut(usize, T::Panel<S>),
    ) {
        let width = self.shape.channels;
        if self.shape.kind == Kind::Convolution {
            let finish = inlined!(|row: usize, x: usize, sum| finish(row * width + x, sum));
            return self.view(input, samples).multiply(simd, weights, biases, finish);
        }
        let mut taps = Vec::new();
        for position in 0..self.output.positions() {
            self.window(position, &mut taps);
            for sample in 0..samples {
                for x in (0..width).step_by(PANEL) {
                    let mut sum = load(simd, biases, x);
                    for (value, weight) in &taps {
                        let values =
                            T::channels(simd, input, sample * self.input.length + value + x);
                        sum = T::add_product(values, load(simd, weights, weight + x), sum);
                    }
                    finish(sample * self.output.length + position * width + x, sum);
                }
            }
        }
    }
}

/// The first values of a buffer of activations, which grows to hold them and never shrinks.
pub fn leading<T: Number>(buffer: &mut Vec<T>, length: usize) -> &mut [T] {
    buffer.resize(buffer.len().max(length), T::default());
    &mut buffer[..length]
}
