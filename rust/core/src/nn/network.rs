//! A convolutional network: its input, its layers and their parameters.

use crate::error::{Result, ensure};
use crate::model::record::{ANY, Record};
use crate::nn::input::Input;
use crate::nn::layer::{Activation, Layer, MAX_VALUES, Shape};
use crate::runtime::buffer::Buffer;

const MAX_LAYERS: usize = 64;
/// The most multiply-adds for one sample. It is about a hundred times what the largest recipe takes.
const MAX_MULTIPLY_ADDS: u64 = 1 << 30;

#[derive(Clone, Debug)]
pub struct Network {
    pub input: Input,
    pub(crate) layers: Vec<Layer>,
    pub parameters: Buffer<f32>,
}

impl Network {
    /// A network whose parameters are all zero.
    pub fn new(input: Input, shapes: &[Shape]) -> Result<Self> {
        ensure!(
            (1..=MAX_LAYERS).contains(&shapes.len()),
            "a network must have 1 to {MAX_LAYERS} layers"
        );
        let mut grid = input.grid();
        ensure!(grid.length <= MAX_VALUES, "a network's input is too large");
        let (mut layers, mut parameters) = (Vec::<Layer>::new(), 0);
        let (mut values, mut multiply_adds) = (0, 0);
        for (index, shape) in shapes.iter().enumerate() {
            let layer = Layer::new(*shape, grid, parameters)?;
            (grid, parameters) = (layer.output, layer.biases.end);
            values += grid.length;
            multiply_adds += layer.weights.len() as u64 * grid.positions() as u64;
            let small = values <= MAX_VALUES && multiply_adds <= MAX_MULTIPLY_ADDS;
            ensure!(small, "a network is too large");
            if let Some(source) = shape.shortcut {
                ensure!(
                    layers.get(source).is_some_and(|source| source.output == grid),
                    "layer {index}'s shortcut must come from an earlier layer of the same size"
                );
                let linear = shape.activation == Activation::None;
                ensure!(linear, "layer {index} has both a shortcut and an activation");
            }
            layers.push(layer);
        }
        let last = layers[layers.len() - 1].shape;
        ensure!(grid.size == [1, 1], "the last layer must cover its whole input");
        ensure!(
            last.activation == Activation::None && last.shortcut.is_none(),
            "the last layer can have no activation and no shortcut"
        );
        Ok(Self { input, layers, parameters: Buffer::zeros(parameters) })
    }

    pub fn from_record(record: &Record) -> Result<Self> {
        let (mut parameters, mut weight_shapes) = (Vec::new(), Vec::new());
        let shapes = record.parts("layers", |layer| {
            let (weights, shape @ [rows, columns, _, channels]) =
                layer.array("weights", [ANY; 4])?;
            parameters.extend_from_slice(weights);
            parameters.extend_from_slice(layer.array("biases", [channels])?.0);
            weight_shapes.push(shape);
            Ok(Shape {
                kind: layer.get("type")?,
                kernel: [columns, rows],
                stride: layer.get("stride")?,
                channels,
                activation: layer.get("activation")?,
                shortcut: layer.get("shortcut")?,
            })
        })?;
        let network = Self::new(Input::new(record.get("input")?)?, &shapes)?;
        for (index, (layer, actual)) in network.layers.iter().zip(weight_shapes).enumerate() {
            let expected = layer.weight_shape();
            ensure!(
                expected == actual,
                "layers.{index}: weights must be {expected:?}, got {actual:?}"
            );
        }
        Ok(Self { parameters: parameters[..].into(), ..network })
    }

    #[cfg(feature = "train")]
    pub fn to_record(&self) -> Result<Record> {
        use serde_json::json;

        use crate::model::record::Array;

        let layers = self.layers.iter().map(|layer| {
            let Shape { kind, stride, channels, activation, shortcut, .. } = layer.shape;
            let mut record = Record::new(
                json!({"type": kind, "stride": stride, "activation": activation, "shortcut": shortcut}),
            )?;
            let (weights, biases) = self.parameters_of(layer);
            record.arrays.insert("weights".into(), Array::new(&layer.weight_shape(), weights.into()));
            record.arrays.insert("biases".into(), Array::new(&[channels], biases.into()));
            Ok(record)
        });
        let mut record = Record::new(json!({"input": self.input.settings()}))?;
        record.set_parts("layers", layers.collect::<Result<Vec<_>>>()?);
        Ok(record)
    }

    /// A layer's weights and biases.
    pub(crate) fn parameters_of(&self, layer: &Layer) -> (&[f32], &[f32]) {
        (&self.parameters[layer.weights.clone()], &self.parameters[layer.biases.clone()])
    }

    /// Outputs for one sample.
    #[cfg(feature = "train")]
    pub fn outputs(&self) -> usize {
        self.layers[self.layers.len() - 1].shape.channels
    }
}
