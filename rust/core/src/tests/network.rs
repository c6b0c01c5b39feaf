use fastrand::Rng;
use fearless_simd::{dispatch, f32x16};
use proptest::prelude::*;

use crate::geometry::Rect;
use crate::model::record::{Array, Record};
use crate::nn::buffer::Buffer;
use crate::nn::descriptor::Descriptor;
use crate::nn::input::{Extent, Input};
use crate::nn::layer::{Activation, Grid, Kind, Shape};
use crate::nn::matrix::View;
use crate::nn::network::Network;
use crate::nn::patch::Patch;
use crate::nn::quantised::{Buffers, QuantisedNetwork};
use crate::runtime::Workspace;
use crate::runtime::simd::{Level, inlined, store};
use crate::tests::naive::Image;
use crate::tests::{levels, seeded};
use crate::train::backpropagation::{Activations, Gradient, Model};
use crate::train::batch_norm::BatchNorm;
use crate::train::loss::Target;
use crate::train::trainer::{BATCH_SIZE, Example, Trainer};

const PLAIN: [[usize; 4]; 3] = [[3, 2, 2, 16], [2, 2, 1, 32], [99, 99, 1, 16]];

/// A convolution, a depthwise one with a stride, a residual block, and a fully connected layer.
fn every_kind(activation: Activation) -> Vec<Shape> {
    let layer = |kind, kernel, stride, channels, activation| Shape {
        kind,
        kernel,
        stride,
        channels,
        activation,
        shortcut: None,
    };
    vec![
        layer(Kind::Convolution, [3, 2], 1, 16, activation),
        layer(Kind::Depthwise, [5, 3], 2, 16, Activation::None),
        layer(Kind::Convolution, [1, 1], 1, 112, activation),
        layer(Kind::Depthwise, [3, 3], 1, 112, activation),
        Shape { shortcut: Some(1), ..layer(Kind::Convolution, [1, 1], 1, 16, Activation::None) },
        layer(Kind::Convolution, [99, 99], 1, 16, Activation::None),
    ]
}

/// A model with random parameters and no batch normalisation.
fn random_model(input: Input, shapes: &[Shape], rng: &mut Rng) -> Model {
    let mut network = Network::new(input, shapes).unwrap();
    network.parameters.fill_with(|| 0.4 * rng.f32() - 0.2);
    Model { norms: shapes.iter().map(|_| None).collect(), network, frozen: 0 }
}

fn random_inputs(model: &Model, samples: usize, rng: &mut Rng) -> Vec<Vec<f32>> {
    let length = model.network.input.grid().length;
    (0..samples).map(|_| (0..length).map(|_| rng.f32() - 0.5).collect()).collect()
}

/// The outputs in floats, and what the backward pass needs.
fn forward(level: Level, model: &Model, inputs: &[Vec<f32>]) -> (Vec<f32>, Activations, Gradient) {
    let (mut state, mut gradient) = (Activations::default(), Gradient::default());
    model.inputs(&mut state).zip(inputs).for_each(|(out, input)| out.copy_from_slice(input));
    (model.forward(level, &mut state, inputs.len(), &mut gradient).to_vec(), state, gradient)
}

fn naive_forward(network: &Network, shapes: &[Shape], input: &[f32]) -> Vec<f32> {
    let Grid { mut size, channels, steps, .. } = network.input.grid();
    let place = |at: usize| [at / channels % size[0], at / channels / size[0], at % channels];
    let read = |at| input[(0..3).map(|axis| place(at)[axis] * steps[axis]).sum::<usize>()];
    // Each by row, column, then channel.
    let mut values: Vec<Vec<f32>> = vec![(0..size[0] * size[1] * channels).map(read).collect()];
    let mut parameters = &network.parameters[..];
    for shape in shapes {
        let (input, depthwise) = (values.last().unwrap(), shape.kind == Kind::Depthwise);
        let depth = input.len() / (size[0] * size[1]);
        let cut = [0, 1].map(|axis| shape.kernel[axis].min(size[axis]));
        let (kernel, inputs) = if depthwise { (shape.kernel, 1) } else { (cut, depth) };
        let padding = kernel.map(|side| if depthwise { side / 2 } else { 0 });
        let out = [0, 1].map(|at| (size[at] + 2 * padding[at] - kernel[at]) / shape.stride + 1);
        let taps = kernel[0] * kernel[1] * inputs;
        let value = |at: usize| {
            let (position, channel) = (at / shape.channels, at % shape.channels);
            let products = (0..taps).filter_map(|tap| {
                let x = position % out[0] * shape.stride + tap / inputs % kernel[0];
                let y = position / out[0] * shape.stride + tap / inputs / kernel[0];
                let (x, y) = (x.checked_sub(padding[0])?, y.checked_sub(padding[1])?);
                let from =
                    (y * size[0] + x) * depth + if depthwise { channel } else { tap % depth };
                (x < size[0] && y < size[1])
                    .then(|| input[from] * parameters[tap * shape.channels + channel])
            });
            let sum = products.sum::<f32>() + parameters[taps * shape.channels + channel];
            let sum = sum + shape.shortcut.map_or(0.0, |source| values[source + 1][at]);
            if shape.activation == Activation::Relu { sum.max(0.0) } else { sum }
        };
        let output = (0..out[0] * out[1] * shape.channels).map(value).collect();
        values.push(output);
        (size, parameters) = (out, &parameters[(taps + 1) * shape.channels..]);
    }
    values.pop().unwrap()
}

fn random_norm(channels: usize, rng: &mut Rng) -> BatchNorm {
    let mut record = Record::new(serde_json::json!({})).unwrap();
    for name in ["scales", "means", "variances"] {
        let values: Vec<f32> = (0..channels).map(|_| 0.5 + rng.f32()).collect();
        record.arrays.insert(name.into(), Array::new(&[channels], values));
    }
    BatchNorm::from_record(&record, channels).unwrap()
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn a_product_sums_over_the_views_columns(
        (rows, depth, panels) in (1..20usize, 1..40usize, 1..9usize),
        seed: u64,
    ) {
        let (mut rng, width) = (Rng::with_seed(seed), 16 * panels);
        let mut whole =
            |count: usize| (0..count).map(|_| rng.i8(-9..9).into()).collect::<Vec<f32>>();
        let (values, right) = (whole(100), whole(depth * width));
        let [starts, columns] =
            [rows, depth].map(|count| (0..count).map(|_| rng.u32(..50)).collect::<Vec<_>>());
        let entry = |at: usize| {
            let left = columns.iter().map(|column| values[(starts[at / width] + column) as usize]);
            1.0 + left
                .zip(right.chunks(width))
                .map(|(left, right)| left * right[at % width])
                .sum::<f32>()
        };
        for level in levels() {
            let mut out = vec![7.0; rows * width];
            dispatch!(level, simd => {
                let finish = inlined!(|row: usize, x: usize, sum: f32x16<_>| store(sum, &mut out, row * width + x));
                View::new(&values, &starts, &columns).multiply(simd, &right, &vec![1.0; width], finish);
            });
            prop_assert_eq!(out, (0..rows * width).map(entry).collect::<Vec<_>>());
        }
    }

    #[test]
    fn a_network_is_its_convolutions(
        (columns, rows, samples) in (3..11usize, 2..9usize, 1..8usize),
        (pixels, plain) in any::<(bool, bool)>(),
        seed: u64,
    ) {
        let input = match pixels {
            true => Input::Pixels(Extent { columns, rows, margin: 0.0 }),
            false => Input::Gradients(Descriptor::new(columns, rows, 0.0).unwrap()),
        };
        let shapes = if plain { Shape::plain(&PLAIN) } else { every_kind(Activation::Relu) };
        let mut rng = Rng::with_seed(seed);
        let model = random_model(input, &shapes, &mut rng);
        let inputs = random_inputs(&model, samples, &mut rng);
        let expected: Vec<f32> =
            inputs.iter().flat_map(|input| naive_forward(&model.network, &shapes, input)).collect();
        let near = |got: &[f32], limit: f32| {
            got.len() == expected.len() && got.iter().zip(&expected).all(|(a, b)| (a - b).abs() < limit)
        };
        let (quantised, mut whole) = (QuantisedNetwork::new(model.network.clone()), Vec::new());
        for level in levels() {
            let mut buffers = Buffers::default();
            for (sample, input) in inputs.iter().enumerate() {
                quantised.feed(level, &mut buffers, sample, input);
            }
            whole.push(quantised.forward(level, &mut buffers, samples));
            prop_assert!(near(&forward(level, &model, &inputs).0, 1e-4));
        }
        prop_assert!(whole.iter().all(|got| *got == whole[0]) && near(&whole[0], 0.02));
    }
}

/// Each layer's weights, biases and scales are moved along their gradient in turn, and the loss must
/// change as that predicts. A ReLU's kinks blur the comparison, so it is also made without them.
#[test]
fn the_gradient_is_the_slope_of_the_loss() {
    // A step that is much shorter drowns in rounding errors, and a longer one crosses more kinks.
    let cases: [(_, [f32; 2]); 2] =
        [(Activation::None, [0.032, 0.01]), (Activation::Relu, [0.008, 0.2])];
    for (level, case) in levels().flat_map(|level| cases.map(|case| (level, case))) {
        let (activation, [reach, tolerance]) = case;
        let (mut rng, shapes) = (Rng::with_seed(1), every_kind(activation));
        let input = Input::Pixels(Extent { columns: 9, rows: 6, margin: 0.0 });
        let mut model = random_model(input, &shapes, &mut rng);
        let layers = model.network.layers.clone();
        for index in [0, 3, 4] {
            model.norms[index] = Some(random_norm(shapes[index].channels, &mut rng));
        }
        let inputs = random_inputs(&model, 5, &mut rng);
        // The loss is half the sum of the squared outputs, so they are its gradient.
        let (outputs, mut state, mut gradient) = forward(level, &model, &inputs);
        let mut transposed = Buffer::default();
        model.transpose(&mut transposed);
        model.backward(level, &mut state, (&outputs, &transposed), &mut gradient);

        let mut check = |slopes: &[f32], values: &dyn Fn(&mut Model) -> &mut [f32]| {
            let length = slopes.iter().map(|slope| slope * slope).sum::<f32>().sqrt();
            // Along the gradient its size is checked, and along a random direction its entries.
            let random =
                (0..slopes.len()).map(|_| (rng.f32() - 0.5) / (slopes.len() as f32).sqrt());
            let along = slopes.iter().map(|slope| slope / length.max(1e-3)).collect::<Vec<_>>();
            for direction in [along, random.collect()] {
                let start = values(&mut model).to_vec();
                let [above, below, _] = [reach, -reach, 0.0].map(|step| {
                    let each = values(&mut model).iter_mut().zip(&start).zip(&direction);
                    each.for_each(|((value, start), way)| *value = start + step * way);
                    forward(level, &model, &inputs).0.iter().map(|at| at * at / 2.0).sum::<f32>()
                });
                let expected: f32 = slopes.iter().zip(&direction).map(|(a, b)| a * b).sum();
                let measured = (above - below) / (2.0 * reach);
                let limit = tolerance * length + 0.02;
                assert!(
                    (measured - expected).abs() < limit,
                    "{activation:?}: {measured}, not {expected}, of {length}"
                );
            }
        };
        for (index, layer) in layers.iter().enumerate() {
            for own in [&layer.weights, &layer.biases] {
                check(&gradient.parameters[own.clone()], &|model| {
                    &mut model.network.parameters[own.clone()]
                });
            }
            let at_scales = &gradient.norms[index].gradient;
            if !at_scales.is_empty() {
                check(at_scales, &|model| &mut model.norms[index].as_mut().unwrap().scales);
            }
        }
    }
}

#[test]
fn a_folded_batch_normalisation_gives_what_it_gave_in_training() {
    let (mut rng, shapes, level) = (Rng::with_seed(2), every_kind(Activation::Relu), Level::new());
    let input = Input::Pixels(Extent { columns: 9, rows: 6, margin: 0.0 });
    let mut trainer = Trainer::new(Network::new(input, &shapes).unwrap(), 1, 0.0, 0);
    trainer.model.norms[2] = Some(random_norm(shapes[2].channels, &mut rng));
    let inputs = random_inputs(&trainer.model, 8, &mut rng);
    let (expected, _, gradient) = forward(level, &trainer.model, &inputs);
    let mut observed = gradient.norms[2].clone();
    observed.gradient = vec![0.0; shapes[2].channels];
    trainer.model.norms[2].as_mut().unwrap().step(level, &[&observed; 600], 0.0);
    let norms = shapes.iter().map(|_| None).collect();
    let folded = forward(level, &Model { network: trainer.network(), norms, frozen: 0 }, &inputs).0;
    assert!(folded.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-3), "{folded:?}");
}

#[test]
fn training_learns_the_objectness_the_box_and_the_class() {
    let stripes = |[across, down]: [i64; 2]| {
        Image::from_fn(
            [40, 40, 1],
            |x, y, _| if (across * x + down * y) / 5 % 2 == 0 { 40 } else { 210 },
        )
    };
    let rect = Rect([10.0, 10.0, 30.0, 30.0]);
    for level in levels() {
        let scenes = [[1, 0], [0, 1], [1, 1]].map(|slope| stripes(slope).pyramid(level));
        let patch = |index: usize| Patch { pyramid: &scenes[index], region: rect.into() };
        let example = |index: usize| {
            let (objectness, class) = (f32::from(index < 2), (index < 2).then_some(index));
            let (offsets, turn) = ([index as f32, 0.0, 0.0, 0.0], Some(-(index as f32)));
            let target = Target { objectness, offsets, box_weight: 1.0, turn, class };
            Example { patch: patch(index), target }
        };
        let examples: Vec<Example> = (0..BATCH_SIZE).map(|at| example(at % 3)).collect();
        let input = Input::Gradients(Descriptor::new(5, 4, 2.0).unwrap());
        let network = Network::new(input, &Shape::plain(&PLAIN)).unwrap();
        let mut trainer = Trainer::new(network, 2, 0.0, 1);
        for step in 0..80 {
            trainer.step(level, &examples, 5e-3 * (1.0 - step as f32 / 80.0));
        }
        let network = QuantisedNetwork::new(trainer.network());
        let outputs = network.run(&Workspace::new(level), &[0, 1, 2].map(patch));
        let found: Vec<&[f32]> = outputs.chunks(network.outputs()).collect();
        assert!(found[0][0] > 2.0 && found[1][0] > 2.0 && found[2][0] < -2.0, "{found:?}");
        assert!(found[0][5] > found[0][6] && found[1][6] > found[1][5]);
        for (index, output) in found.iter().enumerate() {
            let errors = [output[1] - index as f32, output[15] + index as f32];
            assert!(errors.iter().all(|error| error.abs() < 0.3), "{output:?}");
        }
    }
}
