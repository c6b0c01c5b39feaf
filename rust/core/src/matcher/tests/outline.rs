//! What follows from an outline's correspondences, when those are given and not searched for.

use std::f32::consts::TAU;

use proptest::prelude::*;

use super::pose::poses;
use crate::matcher::edges::{Correspondences, EdgePoints};
use crate::matcher::least_squares::improve;
use crate::matcher::octet::Octet;
use crate::matcher::outline::OutlineFit;
use crate::matcher::pose::{Pose, PoseRange};
use crate::tests::{assert_near, levels, seeded};

/// An edge point in the scene, measured from the anchor.
#[derive(Clone, Copy)]
pub struct Point {
    pub at: [f32; 2],
    /// The direction of its normal, in radians.
    pub facing: f32,
    pub offset: f32,
    /// 1 if it has an edge, -1 if that is reversed, and 0 if it has none.
    pub polarity: f32,
}

/// Every point weighs 2, and samples are 2 pixels apart.
pub fn fit(points: &[Point], anchor: [f32; 2]) -> OutlineFit {
    let edges = points.chunks(8).map(|points| {
        let each = |value: fn(&Point) -> f32| Octet(std::array::from_fn(|at| value(&points[at])));
        Correspondences {
            at: [each(|point| point.at[0]), each(|point| point.at[1])],
            normal: [each(|point| point.facing.cos()), each(|point| point.facing.sin())],
            offset: each(|point| point.offset),
            weight: each(|_| 2.0),
            same: each(|point| 2.0 * point.polarity.max(0.0)),
            reversed: each(|point| -2.0 * point.polarity.min(0.0)),
            contrast: each(|_| 80.0),
            height: each(|_| 120.0),
        }
    });
    let rows = vec![[0.0, 0.0, 0.0, 0.0, 2.0, 80.0, 0.0, 0.0, 0.0, 0.0]; points.len()];
    OutlineFit::new(&EdgePoints::pack(&rows), edges.collect(), anchor, 2.0, false)
}

/// Sixteen points that face two ways in turn, at right angles, with each one's offset and polarity.
fn cross(change: impl Fn(usize) -> (f32, f32)) -> OutlineFit {
    let point = |index| {
        let ((offset, polarity), facing) = (change(index), 0.4 + (index % 2) as f32 * TAU / 4.0);
        Point { at: [0.0; 2], facing, offset, polarity }
    };
    fit(&(0..16).map(point).collect::<Vec<_>>(), [0.0; 2])
}

#[test]
fn an_outlines_share_counts_the_edges_within_the_tolerance_of_their_common_offset() {
    let scattered = |offset: f32| cross(|at| (0.5 + [offset, -offset][at % 2], 1.0));
    // A tolerance of 1.5 samples is 3 pixels, and credit falls from half of that.
    assert_near(&[1.4, 2.25, 3.1].map(|by| scattered(by).share(1.5)), &[1.0, 0.5, 0.0], 1e-5);
    assert_near(&[scattered(1.2).dilation, scattered(1.2).residual()], &[0.5, 1.3], 1e-5);
    assert_eq!([1.9, 2.1].map(|by| scattered(by).inliers().count()), [16, 0]);
    assert_eq!((scattered(0.0).edge_width(), scattered(0.0).contrast()), (1.5, 120.0));
    assert_near(&[cross(|at| (0.0, f32::from(at < 12))).share(1.5)], &[0.75], 1e-5);
}

#[test]
fn a_few_reversed_edges_count_in_part_and_a_wholly_reversed_outline_not_at_all() {
    let reversing = |count| cross(|at| (0.0, if at < count { -1.0 } else { 1.0 })).share(1.5);
    assert!((0.8..0.99).contains(&reversing(4)) && (0.25..0.4).contains(&reversing(12)));
    assert_eq!(reversing(16), 0.0);
}

#[test]
fn an_outline_is_only_as_well_held_as_in_its_worst_direction() {
    for found in [0, 2, 6, 8] {
        let outline = cross(|at| (0.0, f32::from(at % 2 == 0 || at / 2 < found)));
        assert_near(&[outline.worst_direction_share()], &[found as f32 / 8.0], 0.01);
    }
}

proptest! {
    #![proptest_config(seeded(16))]

    #[test]
    fn exact_correspondences_lead_to_a_leaning_pose_in_three_steps(truth in poses()) {
        let range = PoseRange { angles: [-20.0, 20.0], scales: [0.1, 9.0], lean: [0.4, 0.1] };
        for level in levels() {
            let Pose { anchor: [x, y], stretch: [a, b], perspective: [p, q], .. } = truth;
            let mut pose = Pose {
                stretch: [a + 0.02, b - 0.015],
                perspective: [p - 0.0005, q + 0.0004],
                ..Pose::new([x + 0.8, y - 0.6], truth.angle + 0.03, truth.scale * 1.03)
            };
            for spread in [50.0, 0.9, 0.9] {
                let points = (0..64).map(|index| {
                    let own = [index % 8, index / 8].map(|at| 10.0 * at as f32 - 35.0);
                    let [from, to] = [pose, truth].map(|pose| pose.homography().apply(own));
                    let facing = 2.4 * index as f32;
                    let offset = (to[0] - from[0]) * facing.cos() + (to[1] - from[1]) * facing.sin();
                    let at = [0, 1].map(|axis| from[axis] - pose.anchor[axis]);
                    Point { at, facing, offset, polarity: if index % 3 == 0 { -1.0 } else { 1.0 } }
                });
                pose = improve(level, pose, &fit(&points.collect::<Vec<_>>(), pose.anchor), spread, range);
            }
            prop_assert!(pose.distance(truth, 35.0) < 0.02, "{pose:?}");
        }
    }
}

#[test]
fn stray_edges_hardly_move_a_fit_and_a_fixed_angle_stays() {
    // The true edges lie 0.2 pixels to the right. One in eight is of something else.
    let points = (0..64).map(|index| {
        let (at, facing) = ([index % 8, index / 8].map(|at| at as f32 - 3.5), 2.4 * index as f32);
        let stray = if index % 9 == 0 { 3.0 * facing.cos().signum() } else { 0.0 };
        Point { at, facing, offset: 0.2 * facing.cos() + stray, polarity: 1.0 }
    });
    let outline = fit(&points.collect::<Vec<_>>(), [0.0; 2]);
    for level in levels() {
        let range = PoseRange::flat([0.3; 2], [0.5, 2.0]);
        let pose = improve(level, Pose::new([0.0; 2], 0.3, 1.0), &outline, 0.5, range);
        assert_near(&[pose.anchor[0], pose.anchor[1], pose.angle], &[0.2, 0.0, 0.3], 0.01);
    }
}
