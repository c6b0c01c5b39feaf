use fastrand::Rng;
use fearless_simd::{dispatch, f32x16};
use proptest::prelude::*;

use crate::geometry::Rect;
use crate::model::record::{Array, Record};
use crate::nn::descriptor::Descriptor;
use crate::nn::input::{Extent, Input};
use crate::nn::layer::{Activation, Grid, Kind, Shape};
use crate::nn::matrix::View;
use crate::nn::network::Network;
use crate::nn::patch::Patch;
use crate::nn::quantised::{Buffers, QuantisedNetwork};
use crate::runtime::Workspace;
use crate::runtime::buffer::Buffer;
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

/// A batch's outputs in double precision. `numbers` are the parameters, then each norm's scales.
fn naive_forward(model: &Model, numbers: &[f64], inputs: &[Vec<f32>]) -> Vec<f64> {
    let Grid { mut size, channels, steps, .. } = model.network.input.grid();
    let place = |at: usize| [at / channels % size[0], at / channels / size[0], at % channels];
    let index = |at| (0..3).map(|axis| place(at)[axis] * steps[axis]).sum::<usize>();
    let order: Vec<usize> = (0..size[0] * size[1] * channels).map(index).collect();
    // Each by sample, row, column, then channel.
    let first = inputs.iter().flat_map(|input| order.iter().map(|at| f64::from(input[*at])));
    let mut values: Vec<Vec<f64>> = vec![first.collect()];
    let (mut parameters, mut scales) = numbers.split_at(model.network.parameters.len());
    for (shape, norm) in model.network.layers.iter().map(|layer| layer.shape).zip(&model.norms) {
        let (batch, depthwise) = (values.last().unwrap(), shape.kind == Kind::Depthwise);
        let depth = batch.len() / (inputs.len() * size[0] * size[1]);
        let cut = [0, 1].map(|axis| shape.kernel[axis].min(size[axis]));
        let (kernel, group) = if depthwise { (shape.kernel, 1) } else { (cut, depth) };
        let padding = kernel.map(|side| if depthwise { side / 2 } else { 0 });
        let out = [0, 1].map(|at| (size[at] + 2 * padding[at] - kernel[at]) / shape.stride + 1);
        let (taps, width) = (kernel[0] * kernel[1] * group, shape.channels);
        let [weights, biases] = [taps * width, width].map(|n| parameters.split_off(..n).unwrap());
        let convolved = |input: &[f64], at: usize| {
            let (position, channel) = (at / width, at % width);
            let products = (0..taps).filter_map(|tap| {
                let x = position % out[0] * shape.stride + tap / group % kernel[0];
                let y = position / out[0] * shape.stride + tap / group / kernel[0];
                let (x, y) = (x.checked_sub(padding[0])?, y.checked_sub(padding[1])?);
                let from =
                    (y * size[0] + x) * depth + if depthwise { channel } else { tap % depth };
                (x < size[0] && y < size[1]).then(|| input[from] * weights[tap * width + channel])
            });
            products.sum::<f64>()
        };
        let mut sums: Vec<f64> = (batch.chunks(batch.len() / inputs.len()))
            .flat_map(|input| (0..out[0] * out[1] * width).map(move |at| convolved(input, at)))
            .collect();
        if norm.is_some() {
            normalise(&mut sums, scales.split_off(..width).unwrap());
        }
        let output = sums.iter().enumerate().map(|(at, sum)| {
            let shortcut = shape.shortcut.map_or(0.0, |source| values[source + 1][at]);
            let sum = sum + biases[at % width] + shortcut;
            if shape.activation == Activation::Relu { sum.max(0.0) } else { sum }
        });
        values.push(output.collect());
        size = out;
    }
    values.pop().unwrap()
}

/// Gives each channel a mean of 0, and its scale as its deviation.
fn normalise(sums: &mut [f64], scales: &[f64]) {
    for (channel, scale) in scales.iter().enumerate() {
        let own: Vec<&mut f64> = sums.iter_mut().skip(channel).step_by(scales.len()).collect();
        let mean = own.iter().map(|sum| **sum).sum::<f64>() / own.len() as f64;
        let variance = own.iter().map(|sum| (**sum - mean).powi(2)).sum::<f64>() / own.len() as f64;
        own.into_iter().for_each(|sum| *sum = scale * (*sum - mean) / (variance + 1e-5).sqrt());
    }
}

/// What `naive_forward` takes.
fn numbers(model: &Model) -> Vec<f64> {
    let scales = model.norms.iter().flatten().flat_map(|norm| &norm.scales);
    model.network.parameters.iter().chain(scales).map(|value| f64::from(*value)).collect()
}

fn random_norm(channels: usize, rng: &mut Rng) -> BatchNorm {
    let mut record = Record::new(serde_json::json!({})).unwrap();
    // The running means are near the true ones, as in training. Far ones would cost precision.
    for (name, unit) in [("scales", 1.0), ("means", 0.01), ("variances", 1.0)] {
        let values: Vec<f32> = (0..channels).map(|_| unit * (0.5 + rng.f32())).collect();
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
        let expected = naive_forward(&model, &numbers(&model), &inputs);
        let near = |got: &[f32], limit: f32| {
            got.len() == expected.len() && got.iter().zip(&expected).all(|(a, b)| (a - *b as f32).abs() < limit)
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

/// Each layer's weights, biases and scales are moved in a random direction, and the loss must change
/// as their gradient predicts. In double precision, a step can be too short to cross a ReLU's kink.
#[test]
fn the_gradient_is_the_slope_of_the_loss() {
    const STEP: f64 = 1e-7;
    let (mut rng, shapes) = (Rng::with_seed(1), every_kind(Activation::Relu));
    let input = Input::Pixels(Extent { columns: 9, rows: 6, margin: 0.0 });
    let mut model = random_model(input, &shapes, &mut rng);
    let layers = model.network.layers.iter();
    let mut groups: Vec<_> = layers.flat_map(|one| [&one.weights, &one.biases]).cloned().collect();
    let mut end = model.network.parameters.len();
    for index in [0, 3, 4] {
        model.norms[index] = Some(random_norm(shapes[index].channels, &mut rng));
        groups.push(end..end + shapes[index].channels);
        end += shapes[index].channels;
    }
    let (inputs, start) = (random_inputs(&model, 5, &mut rng), numbers(&model));
    // The loss is half the sum of the squared outputs, so they are its gradient.
    let loss = |numbers: &[f64]| {
        naive_forward(&model, numbers, &inputs).iter().map(|at| at * at / 2.0).sum::<f64>()
    };
    let gradients = levels().map(|level| {
        let (outputs, mut state, mut gradient) = forward(level, &model, &inputs);
        let mut transposed = Buffer::default();
        model.transpose(&mut transposed);
        model.backward(level, &mut state, (&outputs, &transposed), &mut gradient);
        let at_scales = gradient.norms.iter().flat_map(|norm| &norm.gradient);
        let all = gradient.parameters[..model.network.parameters.len()].iter().chain(at_scales);
        all.map(|slope| f64::from(*slope)).collect::<Vec<_>>()
    });
    let (gradients, before) = (gradients.collect::<Vec<_>>(), loss(&start));
    for group in groups.iter().chain(&groups) {
        let direction: Vec<f64> =
            group.clone().map(|_| if rng.bool() { 1.0 } else { -1.0 }).collect();
        let mut moved = start.clone();
        moved[group.clone()].iter_mut().zip(&direction).for_each(|(at, way)| *at += STEP * way);
        let measured = (loss(&moved) - before) / STEP;
        for slopes in gradients.iter().map(|gradient| &gradient[group.clone()]) {
            let expected: f64 = slopes.iter().zip(&direction).map(|(a, b)| a * b).sum();
            let length = slopes.iter().map(|slope| slope * slope).sum::<f64>().sqrt();
            let limit = 1e-3 * (length + 0.1);
            assert!((measured - expected).abs() < limit, "{group:?}: {measured}, not {expected}");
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
