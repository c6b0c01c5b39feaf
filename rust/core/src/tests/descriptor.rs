use crate::geometry::Rect;
use crate::nn::descriptor::{Descriptor, Scratch};
use crate::nn::patch::Patch;
use proptest::prelude::*;

use crate::tests::naive::{Image, images};
use crate::tests::{levels, seeded};

/// One pixel's 12 directions and 3 colours. The patch has a border of one pixel.
fn channels(patch: &Image, x: i64, y: i64) -> Vec<f32> {
    let ([gx, gy], _) = patch.strongest(|channel| {
        let tap = |dx, dy| patch.at(x + 1 + dx, y + 1 + dy, channel);
        [tap(1, 0) - tap(-1, 0), tap(0, 1) - tap(0, -1)]
    });
    let cross = |direction: i32| {
        let (sin, cos) = (direction as f32 * 30f32.to_radians()).sin_cos();
        ((8.0 * cos).round() * gy as f32 - (8.0 * sin).round() * gx as f32) / 2.0
    };
    let directions =
        (0..12).map(|direction| cross(direction - 1).min(-cross(direction + 1)).max(0.0));
    let colours = (0..3).map(|channel| patch.at(x + 1, y + 1, channel % patch.channels) as f32);
    directions.chain(colours).collect()
}

fn naive_description(patch: &Image, columns: usize, rows: usize) -> Vec<f32> {
    let tent = |at: i64| (8 - (2 * at - 7).abs()) as f32 / 32.0;
    let cells: Vec<Vec<f32>> = (0..(columns * rows) as i64)
        .map(|cell| {
            let mut pooled = vec![0.0; 15];
            for (dx, dy) in (0..64).map(|at| (at % 8, at / 8)) {
                let (x, y) = (4 * (cell % columns as i64) + dx, 4 * (cell / columns as i64) + dy);
                for (sum, value) in pooled.iter_mut().zip(channels(patch, x, y)) {
                    *sum += tent(dx) * tent(dy) * value;
                }
            }
            pooled
        })
        .collect();
    let mean = |values: &[f32]| values.iter().sum::<f32>() / values.len() as f32;
    let strength: Vec<f32> = cells.iter().map(|cell| cell[..12].iter().sum()).collect();
    let brightness: Vec<f32> = cells.iter().map(|cell| mean(&cell[12..])).collect();
    let deviations: Vec<f32> =
        brightness.iter().map(|value| (value - mean(&brightness)).powi(2)).collect();
    let floor = 3.0 + 0.15 * mean(&strength);
    let value = |channel: usize, at: usize| {
        let near = |other: &usize| {
            (other % columns).abs_diff(at % columns) <= 1
                && (other / columns).abs_diff(at / columns) <= 1
        };
        let around: Vec<f32> = (0..cells.len()).filter(near).map(|other| strength[other]).collect();
        let [blue, green, red] = [12, 13, 14].map(|channel| cells[at][channel]);
        let hue = |difference: f32| {
            let share = difference / (brightness[at] + 0.5 * mean(&brightness) + 8.0);
            if patch.channels == 1 { -1.0 } else { 2.5 * share / (share.abs() + 0.05).sqrt() }
        };
        match channel {
            0..12 => 3.0 * (cells[at][channel] / (mean(&around) + floor)).sqrt() - 0.6,
            12 => 0.8 * (brightness[at] - mean(&brightness)) / (mean(&deviations) + 9.0).sqrt(),
            13 => hue(red - green),
            14 => hue((red + green) / 2.0 - blue),
            _ => 2.0 * (strength[at] / (mean(&strength) + floor)).sqrt() - 1.6,
        }
    };
    (0..16 * cells.len()).map(|at| value(at / cells.len(), at % cells.len())).collect()
}

proptest! {
    #![proptest_config(seeded(16))]

    #[test]
    fn a_description_is_pooled_and_normalised_histograms(
        image in images(50..70),
        (columns, rows) in (2..12usize, prop_oneof![2..8usize, 23..27usize]),
    ) {
        let grid = Descriptor::new(columns, rows, 2.0).unwrap();
        let [width, height] = grid.inner();
        for level in levels() {
            let (mut scratch, mut out) = (Scratch::default(), vec![0.0; grid.length()]);
            let at = Patch { pyramid: &image.pyramid(level), region: Rect([3.0, 3.0, 3.0 + width, 3.0 + height]).into() };
            grid.cut(level, at, 1.0, &mut scratch.resampler);
            grid.describe(level, &mut scratch, &mut out);
            for (index, (got, expected)) in
                grid.cells(&out).zip(naive_description(&image, columns, rows)).enumerate()
            {
                prop_assert!(
                    (got - expected).abs() < 0.06,
                    "value {index} is {got}, not {expected}"
                );
            }
        }
    }
}
