use std::f32::consts::TAU;

use crate::image::sampler::PointSampler;
use crate::matcher::edges::{POINT, Points, Reach};
use crate::matcher::evidence::Evidence;
use crate::matcher::flats::{FLAT, Flats, Interior};
use crate::matcher::pose::{Freedom, Pose};
use fastrand::Rng;
use proptest::prelude::*;

use crate::tests::naive::{Image, images};
use crate::tests::{levels, seeded};

const STILL: Pose = Pose { anchor: [0.0; 2], angle: 0.0, scale: 1.0 };

fn bilinear(image: &Image, [x, y]: [f32; 2], channel: usize) -> f32 {
    let (x, y) = (x - 0.5, y - 0.5);
    let each = (0..4).map(|corner| {
        let (near_x, near_y) = (x.floor() + (corner % 2) as f32, y.floor() + (corner / 2) as f32);
        (1.0 - (x - near_x).abs())
            * (1.0 - (y - near_y).abs())
            * image.at(near_x as i64, near_y as i64, channel) as f32
    });
    each.sum()
}

/// A bright 40 x 24 rectangle with soft edges, and points on the middles of its sides.
fn rectangle(pose: Pose, channels: usize) -> (Image, Vec<[f32; POINT]>) {
    let image = Image::from_fn([90, 90, channels], |x, y, _| {
        let [dx, dy] = [x as f32 + 0.5 - pose.anchor[0], y as f32 + 0.5 - pose.anchor[1]];
        let (sin, cos) = pose.angle.sin_cos();
        let depth = (20.0 * pose.scale - (cos * dx - sin * dy).abs())
            .min(12.0 * pose.scale - (sin * dx + cos * dy).abs());
        (125.0 + 90.0 * (depth / 1.2).tanh()).round() as u8
    });
    let points = (0..64).map(|index| {
        let (along, side) =
            ((index / 4) as f32 / 7.5 - 1.0, if index % 2 == 0 { 1.0 } else { -1.0 });
        let [x, y, nx, ny] = if index % 4 < 2 {
            [20.0 * side, 8.0 * along, -side, 0.0]
        } else {
            [16.0 * along, 12.0 * side, 0.0, -side]
        };
        [x, y, nx, ny, 1.0, 100.0, 1.0, 1.0, 1.0, 1.0]
    });
    (image, points.collect())
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn flat_points_read_bilinear_samples(image in images(2..30), seed: u64) {
        let mut rng = Rng::with_seed(seed);
        let rows: Vec<[f32; FLAT]> = (0..37)
            .map(|_| [40.0 * rng.f32() - 5.0, 40.0 * rng.f32() - 5.0, 1.0, 0.0, 0.0, 0.0, 0.0])
            .collect();
        let sample = |x, y| bilinear(&image, [x, y], image.channels / 3);
        for level in levels() {
            let Interior(spots) =
                Interior::new(level, &PointSampler::of(image.pixels()), &Flats::pack(&rows), STILL, 1.5);
            prop_assert_eq!(spots.len(), rows.len());
            for (spot, &[x, y, ..]) in spots.iter().zip(&rows) {
                let step = (sample(x + 1.5, y) - sample(x - 1.5, y))
                    .abs()
                    .max((sample(x, y + 1.5) - sample(x, y - 1.5)).abs());
                prop_assert!((spot.step - step).abs() < 0.01, "{spot:?} does not step by {step}");
                for (channel, value) in spot.colour.iter().enumerate() {
                    let expected = bilinear(&image, [x, y], channel % image.channels);
                    prop_assert!((value - expected).abs() < 0.01, "{spot:?} at {x}, {y}");
                }
            }
        }
    }

    #[test]
    fn a_fit_recovers_the_pose(
        truth in (40.0..50f32, 40.0..50f32, 0.0..TAU, 0.8..1.3f32),
        error in [-1.0..1f32, -1.0..1f32, -0.04..0.04f32, -0.04..0.04f32],
        colour: bool,
    ) {
        let (x, y, angle, scale) = truth;
        let (image, rows) =
            rectangle(Pose { anchor: [x, y], angle, scale }, if colour { 3 } else { 1 });
        let (points, freedom) =
            (Points::pack(&rows), Freedom { angles: [-9.0, 9.0], scales: [0.5, 2.0] });
        for level in levels() {
            let mut pose = Pose {
                anchor: [x + error[0], y + error[1]],
                angle: angle + error[2],
                scale: scale + error[3],
            };
            let probe = |pose, reach| {
                Evidence::new(
                    &points,
                    PointSampler::of(image.pixels()).probe(level, &points, pose, 1.0, reach),
                    1.0,
                )
            };
            for reach in [Reach::Far, Reach::Far, Reach::Near, Reach::Exact] {
                pose = pose.improved(level, &probe(pose, reach), 2.0, freedom);
            }
            prop_assert!((pose.anchor[0] - x).hypot(pose.anchor[1] - y) < 0.05, "{pose:?}");
            prop_assert!(
                (pose.angle - angle).abs() < 0.003 && (pose.scale - scale).abs() < 0.003,
                "{pose:?}"
            );
            let evidence = probe(pose, Reach::Near);
            prop_assert!(
                evidence.share(1.0) > 0.99 && evidence.grip() > 0.99 && evidence.misfit() < 0.1
            );
        }
    }
}
