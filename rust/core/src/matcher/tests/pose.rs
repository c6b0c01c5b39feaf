//! The algebra of poses, against 3 x 3 matrices and values worked out by hand.

use std::f32::consts::{FRAC_PI_2, TAU};

use fearless_simd::dispatch;
use proptest::prelude::*;

use crate::matcher::candidates::PoseSet;
use crate::matcher::limits::Limits;
use crate::matcher::octet::Octet;
use crate::matcher::pose::{Homography, Pose, PoseRange};
use crate::matcher::symmetry::Symmetry;
use crate::runtime::Workspace;
use crate::tests::{assert_near, levels, seeded};

const POINT: [f32; 2] = [17.0, -11.0];

/// Poses that lean, so that every term counts.
pub fn poses() -> impl Strategy<Value = Pose> {
    let pair = |most: f32| [-most..most, -most..most];
    (pair(50.0), -9.0..9f32, 0.5..2f32, pair(0.15), pair(0.003)).prop_map(
        |(anchor, angle, scale, stretch, perspective)| Pose {
            anchor,
            angle,
            scale,
            stretch,
            perspective,
        },
    )
}

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    fn a_homography_acts_as_its_matrix(pose in poses()) {
        let map = pose.homography();
        let [x, y, depth] = map.matrix().map(|[a, b, c]| {
            (a * f64::from(POINT[0]) + b * f64::from(POINT[1]) + c) as f32
        });
        assert_near(&map.apply(POINT), &[x / depth, y / depth], 1e-3);
        for level in levels() {
            let offsets = dispatch!(level, simd => {
                let [x, y] = map.offsets(Octet::pair(simd, &Octet::columns(&[POINT])));
                [x[0] + map.shift[0], y[0] + map.shift[1]]
            });
            assert_near(&offsets, &map.apply(POINT), 1e-3);
        }
    }

    #[test]
    fn homographies_compose_and_invert(first in poses(), second in poses()) {
        let (first, second) = (first.homography(), second.homography());
        assert_near(&second.after(first).apply(POINT), &second.apply(first.apply(POINT)), 1e-2);
        assert_near(&first.inverse().apply(first.apply(POINT)), &POINT, 1e-2);
    }

    #[test]
    fn a_pose_is_recovered_from_its_homography(pose in poses(), near in -3.0..3f32) {
        let again = Pose::of(pose.homography(), pose.angle + near);
        prop_assert!(pose.distance(again, 50.0) < 1e-2, "{again:?}");
    }

    #[test]
    fn a_turned_pose_turns_the_object_about_its_own_point(pose in poses(), leans: bool) {
        let pose = if leans { pose } else { Pose::new(pose.anchor, pose.angle, pose.scale) };
        let turned = pose.turned([5.0, 3.0], FRAC_PI_2);
        // A quarter turn counter-clockwise on screen takes a point on the right to the top.
        let (right, top) = ([9.0, 3.0], [5.0, -1.0]);
        // A leaning pose keeps the plain sum of the angles, which is only nearly its map's.
        let tolerance = if leans { 1.0 } else { 1e-3 };
        assert_near(&turned.homography().apply(right), &pose.homography().apply(top), tolerance);
        prop_assert_eq!(turned.angle, pose.angle + FRAC_PI_2);
    }

    #[test]
    fn an_angle_is_turned_by_whole_periods_into_the_range_and_nearest_zero(
        (low, width, angle) in (-5.0..5f32, 0.1..5f32, -9.0..9f32),
        period in 0.7..3f32,
    ) {
        let reported = PoseRange::flat([low, low + width], [1.0; 2]);
        let turns = (-30..30).map(|count| period * count as f32);
        let allowed = turns.filter(|turn| (low..low + width).contains(&(angle + turn)));
        let nearest = allowed.min_by(|a, b| (angle + a).abs().total_cmp(&(angle + b).abs()));
        prop_assert_eq!(Limits { reported, fitted: reported }.turn_into_range(angle, period), nearest);
    }

    #[test]
    fn a_pose_set_refuses_just_the_poses_near_one_that_it_holds(
        offered in prop::collection::vec((0..2usize, [-12.0..12f32, -12.0..12f32], 0.0..0.3f32), 60),
        reach in 1.0..6f32,
    ) {
        let (mut set, mut held) = (PoseSet::default(), Vec::<(usize, Pose)>::new());
        for (target, anchor, angle) in offered {
            let pose = Pose::new(anchor, angle, 1.0);
            let is_near = |(own, other): &(_, Pose)| *own == target && pose.distance(*other, 20.0) < reach;
            let is_new = !held.iter().any(is_near);
            prop_assert_eq!(set.insert(target, pose, 20.0, reach), is_new);
            held.extend(is_new.then_some((target, pose)));
        }
    }
}

#[test]
fn the_distance_between_poses_is_the_farthest_that_one_change_moves_the_rim() {
    let pose = Pose::new([10.0, 20.0], 0.5, 3.0);
    let cases = [
        (Pose { anchor: [13.0, 16.0], ..pose }, 4.0),
        (Pose { angle: 0.4, ..pose }, 15.0),
        (Pose { scale: 3.2, ..pose }, 10.0),
        (Pose { stretch: [0.03, 0.04], perspective: [0.0, 0.002], ..pose }, 22.5),
    ];
    for (other, expected) in cases {
        assert_near(&[pose.distance(other, 50.0)], &[expected], 1e-3);
    }
    assert_near(&[pose.turn_to(Pose { angle: 0.4 + 2.0 * TAU, ..pose })], &[0.3], 1e-4);
    assert_eq!(Homography::IDENTITY.apply(POINT), POINT);
}

#[test]
fn a_range_clamps_each_part_of_a_pose_and_keeps_the_direction_of_its_lean() {
    let range = PoseRange { angles: [-0.2, 0.3], scales: [1.0, 2.0], lean: [0.05, 0.001] };
    let wild =
        Pose { stretch: [0.3, 0.4], perspective: [0.0005, 0.0], ..Pose::new(POINT, 1.0, 0.5) };
    let tame = range.clamp(wild);
    assert_eq!((tame.anchor, tame.perspective), (POINT, wild.perspective));
    assert_near(&[tame.angle, tame.scale], &[0.3, 1.0], 0.0);
    assert_near(&tame.stretch, &[0.03, 0.04], 1e-6);
    let [least, most] = range.with_slack().scales;
    assert!((0.8..1.0).contains(&least) && (2.01..2.5).contains(&most));
}

#[test]
fn poses_are_related_by_the_turns_of_a_symmetry_about_its_centre() {
    let none = Symmetry::from_record(&Workspace::default(), None, None).unwrap();
    let square = Symmetry { centre: [6.0, -4.0], period: FRAC_PI_2, ..none };
    let pose = Pose::new([40.0, 30.0], 0.3, 2.0);
    // At a radius of 25 and a scale of 2, a turn of 0.02 moves the rim by one pixel.
    for (turn, related) in
        [(0.0, true), (0.018, true), (-0.018, true), (0.022, false), (0.8, false)]
    {
        for quarters in [0.0, 1.0, -2.0] {
            let other = pose.turned(square.centre, quarters * FRAC_PI_2 + turn);
            assert_eq!(square.relates(pose, other, 25.0, 1.0), related, "{quarters}, {turn}");
        }
    }
    for anchor in [[41.1, 30.0], [40.0, 28.9]] {
        assert!(!square.relates(pose, Pose { anchor, ..pose }, 25.0, 1.0));
    }
    assert!(!square.relates(pose, Pose { scale: 2.05, ..pose }, 25.0, 1.0));
}
