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
/// The most taps that a depthwise layer may have, over all its positions.
const MAX_WINDOW_TAPS: usize = 1 << 18;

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
    /// For a depthwise layer, the taps of each output position that lie inside the input: where each
    /// one's channels start in a sample, and where they do in the weights.
    pub windows: Vec<Vec<[usize; 2]>>,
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
        let windows = if kind == Kind::Depthwise { positions } else { 0 };
        let small = channels.saturating_mul(positions.max(fan_in)) <= MAX_VALUES
            && windows.saturating_mul(fan_in) <= MAX_WINDOW_TAPS;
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
            windows: (0..windows)
                .map(|at| window(shape, input, [at % size[0], at / size[0]]))
                .collect(),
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

    /// Calls `finish` with each panel of the output before its activation: its place there, its first
    /// channel, and its sums.
    #[inline(always)]
    pub fn convolve<S: Simd, T: Number>(
        &self,
        simd: S,
        input: (&[T], usize),
        parameters @ (weights, biases): (&[T], &[T]),
        mut finish: impl FnMut(usize, usize, T::Panel<S>),
    ) {
        let width = self.shape.channels;
        if self.shape.kind == Kind::Convolution {
            let finish = inlined!(|row: usize, x: usize, sum| finish(row * width + x, x, sum));
            return self.view(input.0, input.1).multiply(simd, weights, biases, finish);
        }
        let mut x = 0;
        while x < width {
            x += match (width - x) / PANEL {
                1 => self.depthwise::<S, T, 1>(simd, input, parameters, x, &mut finish),
                2 | 3 => self.depthwise::<S, T, 2>(simd, input, parameters, x, &mut finish),
                _ => self.depthwise::<S, T, 4>(simd, input, parameters, x, &mut finish),
            };
        }
    }

    /// `PANELS` panels of a depthwise layer from channel `x`. Returns the number of channels done.
    #[inline(always)]
    fn depthwise<S: Simd, T: Number, const PANELS: usize>(
        &self,
        simd: S,
        (input, samples): (&[T], usize),
        (weights, biases): (&[T], &[T]),
        x: usize,
        finish: &mut impl FnMut(usize, usize, T::Panel<S>),
    ) -> usize {
        let (run, mut at) = (PANELS * PANEL, x);
        let mut biased = [load::<S, T::Panel<S>>(simd, biases, x); PANELS];
        for (panel, sum) in biased.iter_mut().enumerate() {
            *sum = load(simd, biases, x + panel * PANEL);
        }
        for sample in 0..samples {
            let input = &input[(sample * self.input.length + x) / T::CHANNELS..];
            for window in &self.windows {
                let mut sums = biased;
                for [value, weight] in window {
                    let values = &input[value / T::CHANNELS..][..run / T::CHANNELS];
                    let weights = &weights[weight + x..][..run];
                    for (panel, sum) in sums.iter_mut().enumerate() {
                        let values = T::channels(simd, values, panel * PANEL);
                        *sum = T::add_product(values, load(simd, weights, panel * PANEL), *sum);
                    }
                }
                for (panel, sum) in sums.iter().enumerate() {
                    finish(at + panel * PANEL, x + panel * PANEL, *sum);
                }
                at += biases.len();
            }
        }
        run
    }
}

/// One of a depthwise layer's [`Layer::windows`], for the output at a column and row.
fn window(shape: Shape, input: Grid, output: [usize; 2]) -> Vec<[usize; 2]> {
    let Shape { kernel, stride, channels, .. } = shape;
    let [across, down] = [0, 1].map(|axis| {
        let (centre, half) = (output[axis] * stride, kernel[axis] / 2);
        let inside = centre.saturating_sub(half)..input.size[axis].min(centre + half + 1);
        inside.map(move |at| (at * input.steps[axis], at + half - centre))
    });
    let taps = down.flat_map(|(y, row)| {
        across.clone().map(move |(x, column)| [y + x, (row * kernel[0] + column) * channels])
    });
    taps.collect()
}
