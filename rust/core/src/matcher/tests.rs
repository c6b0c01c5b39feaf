//! The matcher's parts. The whole of it is tested in `crate::tests::matching`.

mod appearance;
mod duplicates;
mod outline;
mod pose;

use std::f32::consts::TAU;

use crate::matcher::edges::{EDGE_POINT, EdgePoints, Probe, find_edges};
use crate::matcher::least_squares::improve;
use crate::matcher::octet::Octet;
use crate::matcher::outline::OutlineFit;
use crate::matcher::pose::{Pose, PoseRange};
use crate::matcher::scene::Scene;
use crate::matcher::template::Template;
use crate::runtime::Workspace;
use fastrand::Rng;
use proptest::prelude::*;

use crate::tests::naive::{Image, images};
use crate::tests::{levels, seeded};

fn badge() -> Template {
    Template::from_record(&Workspace::default(), crate::tests::matching::template()).unwrap()
}

/// A bright 40 x 24 rectangle with soft edges, and points on the middles of its sides.
fn rectangle(pose: Pose, channels: usize) -> (Image, Vec<[f32; EDGE_POINT]>) {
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
    fn colours_are_bilinear_samples(image in images(2..30), seed: u64) {
        let mut rng = Rng::with_seed(seed);
        let points = [0; 8].map(|_| [40.0 * rng.f32() - 5.0, 40.0 * rng.f32() - 5.0]);
        for level in levels() {
            let colours = Scene::new(level, image.pixels(), None, true).colours(1.0, &Octet::columns(&points));
            for (channel, values) in colours.iter().enumerate() {
                for (value, point) in values.iter().zip(points) {
                    let expected = image.bilinear(point.map(|at| at - 0.5), channel % image.channels);
                    prop_assert!((value - expected).abs() < 0.01, "{value} at {point:?}");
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
        let (image, rows) = rectangle(Pose::new([x, y], angle, scale), if colour { 3 } else { 1 });
        let points = EdgePoints::pack(&rows);
        let range = PoseRange::flat([-9.0, 9.0], [0.5, 2.0]);
        for level in levels() {
            let scene = Scene::new(level, image.pixels(), None, false);
            let mut pose = Pose::new([x + error[0], y + error[1]], angle + error[2], scale + error[3]);
            let fit = |pose: Pose, probe| {
                let edges = find_edges(&scene, &points, &pose.homography(), 1.0, probe);
                OutlineFit::new(&points, edges, pose.anchor, 1.0, false)
            };
            for probe in [Probe::Wide, Probe::Wide, Probe::Narrow, Probe::Subpixel] {
                pose = improve(level, pose, &fit(pose, probe), 2.0, range);
            }
            prop_assert!((pose.anchor[0] - x).hypot(pose.anchor[1] - y) < 0.05, "{pose:?}");
            prop_assert!(
                (pose.angle - angle).abs() < 0.003 && (pose.scale - scale).abs() < 0.003,
                "{pose:?}"
            );
            let outline = fit(pose, Probe::Narrow);
            prop_assert!(outline.share(1.0) > 0.99 && outline.worst_direction_share() > 0.99);
            prop_assert!(outline.residual() < 0.1);
        }
    }
}
