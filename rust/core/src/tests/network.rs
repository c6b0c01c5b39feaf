use crate::geometry::Rect;
use crate::nn::descriptor::{CHANNELS, Descriptor};
use crate::nn::matrix::View;
use crate::nn::network::{Activations, Network, Shape};
use crate::nn::patch::Patch;
use crate::nn::quantised::{Buffers, QuantisedNetwork};
use crate::runtime::Workspace;
use crate::train::loss::Target;
use crate::train::trainer::{BATCH_SIZE, Example, Trainer};
use fastrand::Rng;
use proptest::prelude::*;

use crate::tests::naive::Image;
use crate::tests::{levels, seeded};

const SHAPES: [Shape; 3] = [
    Shape { kernel: [3, 2], stride: 2, channels: 16 },
    Shape { kernel: [2, 2], stride: 1, channels: 32 },
    Shape { kernel: [99, 99], stride: 1, channels: 16 },
];

/// `input` is by row, column, then channel.
fn naive_forward(mut input: Vec<f32>, mut grid: [usize; 2], mut parameters: &[f32]) -> Vec<f32> {
    for (index, shape) in SHAPES.iter().enumerate() {
        let depth = input.len() / (grid[0] * grid[1]);
        let kernel = [0, 1].map(|axis| shape.kernel[axis].min(grid[axis]));
        let out = [0, 1].map(|axis| (grid[axis] - kernel[axis]) / shape.stride + 1);
        let taps = kernel[0] * kernel[1] * depth;
        let value = |at: usize| {
            let (position, channel) = (at / shape.channels, at % shape.channels);
            let products = (0..taps).map(|tap| {
                let x = position % out[0] * shape.stride + tap / depth % kernel[0];
                let y = position / out[0] * shape.stride + tap / depth / kernel[0];
                input[(y * grid[0] + x) * depth + tap % depth]
                    * parameters[tap * shape.channels + channel]
            });
            let sum = products.sum::<f32>() + parameters[taps * shape.channels + channel];
            if index + 1 < SHAPES.len() { sum.max(0.0) } else { sum }
        };
        input = (0..out[0] * out[1] * shape.channels).map(value).collect();
        (grid, parameters) = (out, &parameters[(taps + 1) * shape.channels..]);
    }
    input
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
            View::new(&values, &starts, &columns).multiply_into(level, &right, &vec![1.0; width], &mut out);
            prop_assert_eq!(out, (0..rows * width).map(entry).collect::<Vec<_>>());
        }
    }

    #[test]
    fn a_network_is_its_convolutions(
        (columns, rows, samples) in (3..11usize, 2..9usize, 1..8usize),
        seed: u64,
    ) {
        let (mut rng, grid) = (Rng::with_seed(seed), Descriptor::new(columns, rows, 0.0).unwrap());
        let mut network = Network::new(grid.clone(), &SHAPES).unwrap();
        network.parameters.fill_with(|| 0.4 * rng.f32() - 0.2);
        let (mut state, mut expected) = (Activations::default(), Vec::new());
        for input in network.inputs(&mut state).take(samples) {
            input.fill_with(|| rng.f32() - 0.5);
            let planes: Vec<f32> = grid.cells(input).collect();
            let cells =
                (0..planes.len()).map(|at| planes[at % CHANNELS * columns * rows + at / CHANNELS]);
            expected.extend(naive_forward(cells.collect(), [columns, rows], &network.parameters));
        }
        let (quantised, mut whole) = (QuantisedNetwork::new(network.clone()), Vec::new());
        for level in levels() {
            let mut buffers = Buffers::default();
            for (sample, input) in network.inputs(&mut state).take(samples).enumerate() {
                quantised.feed(level, &mut buffers, sample, input);
            }
            whole.push(quantised.forward(level, &mut buffers, samples));
            let got = network.forward(level, &mut state, samples);
            prop_assert_eq!(got.len(), expected.len());
            prop_assert!(
                got.iter().zip(&expected).all(|(got, expected)| (got - expected).abs() < 1e-4)
            );
        }
        prop_assert!(whole.iter().all(|got| *got == whole[0] && got.len() == expected.len()));
        prop_assert!(whole[0].iter().zip(&expected).all(|(got, exact)| (got - exact).abs() < 0.01));
    }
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
        let network = Network::new(Descriptor::new(5, 4, 2.0).unwrap(), &SHAPES).unwrap();
        let mut trainer = Trainer::new(network, 2, 0.0, 1);
        for step in 0..80 {
            trainer.step(level, &examples, 5e-3 * (1.0 - step as f32 / 80.0));
        }
        let network = QuantisedNetwork::new(trainer.network);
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
