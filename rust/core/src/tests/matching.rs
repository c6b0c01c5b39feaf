//! A matcher of today's format on scenes rendered from its own picture, a badge of 120 pixels.

use std::f32::consts::{FRAC_PI_2, PI};

use fastrand::Rng;
use serde_json::json;

use crate::matcher::pose::{Homography, Pose};
use crate::model::record::Record;
use crate::tests::assert_near;
use crate::tests::naive::Image;
use crate::tests::records::{SAVED, record};
use crate::{Calibration, Match, MatchOptions, Matcher, Rect, Region};

const SIZE: [usize; 2] = [220, 130];
const GROUND: f32 = 130.0;

fn saved() -> Matcher {
    Matcher::load(format!("{SAVED}/matcher-2.dotboost")).unwrap()
}

pub fn template() -> Record {
    saved().record().parts("templates", Ok).unwrap().remove(0)
}

fn picture(name: &str) -> Image {
    let template = template();
    let (bytes, [height, width, channels]) = template.array(name, [usize::MAX; 3]).unwrap();
    Image { width, height, channels, bytes: bytes.to_vec() }
}

/// A picture's middle at each pose, within the badge's mask. Later ones lie on top.
fn render(pixels: &Image, poses: &[Pose]) -> Image {
    let mask = picture("picture.mask");
    let back = |pose: &Pose| Homography::translation([59.5; 2]).after(pose.homography().inverse());
    let maps: Vec<_> = poses.iter().map(back).collect();
    Image::from_fn([SIZE[0], SIZE[1], 3], |x, y, channel| {
        let samples = [[0.25, 0.25], [0.75, 0.25], [0.25, 0.75], [0.75, 0.75]].map(|[dx, dy]| {
            let places = maps.iter().map(|map| map.apply([x as f32 + dx, y as f32 + dy]));
            let inside = places.filter(|at| at.iter().all(|at| (-0.5..119.5).contains(at)));
            inside.fold(GROUND, |under, at| {
                under + (pixels.bilinear(at, channel) - under) * mask.bilinear(at, 0) / 255.0
            })
        });
        (samples.iter().sum::<f32>() / 4.0).round() as u8
    })
}

fn scene(poses: &[Pose]) -> Image {
    render(&picture("picture.pixels"), poses)
}

fn two_poses() -> [Pose; 2] {
    [Pose::new([50.3, 70.6], 0.12, 0.45), Pose::new([150.7, 60.2], -0.07, 0.66)]
}

/// The matches from left to right.
pub fn find(matcher: &Matcher, image: &Image, options: MatchOptions) -> Vec<Match> {
    let mut found = matcher.find(&image.view(), &options).unwrap();
    assert!(found.is_sorted_by(|a, b| a.confidence >= b.confidence));
    found.sort_by(|a, b| a.center[0].total_cmp(&b.center[0]));
    found
}

/// Each match's corners, homography and centre are within so many pixels of its pose's.
#[track_caller]
fn assert_poses(found: &[Match], poses: &[Pose], tolerance: f32) {
    assert_eq!(found.len(), poses.len(), "{found:?}");
    for (one, pose) in found.iter().zip(poses) {
        let corners = [[0.0, 0.0], [120.0, 0.0], [120.0, 120.0], [0.0, 120.0]];
        for (corner, given) in corners.iter().zip(one.corners) {
            let expected = pose.homography().apply(corner.map(|at| at as f32 - 60.0));
            assert_near(&given.map(|at| at as f32), &expected, tolerance);
            // The homography counts pixel centres.
            let [x, y, depth] =
                one.homography.map(|[a, b, c]| a * (corner[0] - 0.5) + b * (corner[1] - 0.5) + c);
            assert_near(&[x, y].map(|at| (at / depth + 0.5) as f32), &expected, tolerance);
        }
        assert_near(&one.center.map(|at| at as f32), &pose.anchor, tolerance / 2.0);
    }
}

#[test]
fn poses_are_exact_to_a_fraction_of_a_pixel() {
    let found = find(&saved(), &scene(&two_poses()), MatchOptions::default());
    assert_poses(&found, &two_poses(), 0.25);
    for (one, pose) in found.iter().zip(two_poses()) {
        assert!(one.confidence > 0.95 && one.residual < 0.2, "{one:?}");
        assert_near(&[one.angle as f32], &[pose.angle.to_degrees()], 0.3);
        assert_near(&[one.scale as f32], &[pose.scale], 0.003);
        let [affine, projective] = [one.matrix.as_flattened(), one.homography[..2].as_flattened()]
            .map(|values| values.iter().map(|value| *value as f32).collect::<Vec<_>>());
        assert_near(&affine, &projective, 1e-3);
    }
}

#[test]
fn a_template_that_may_lean_gives_the_homography() {
    let leaning = template().with(json!({"tilt": 0.5}));
    let matcher = Matcher::from_record(saved().record().with_parts("templates", [leaning]));
    let pose = Pose { stretch: [0.02, -0.02], perspective: [6e-4, 4e-4], ..two_poses()[1] };
    assert_poses(&find(&matcher.unwrap(), &scene(&[pose]), MatchOptions::default()), &[pose], 0.8);
}

#[test]
fn lighting_and_noise_change_little_but_hue_and_detail_matter() {
    let (pixels, mut rng) = (picture("picture.pixels"), Rng::with_seed(0));
    let (plain, all) = (scene(&two_poses()), MatchOptions::default());
    let mut relit = plain.clone();
    relit.bytes.iter_mut().for_each(|value| *value = *value / 3 + 60 + rng.u8(..8));
    let found = find(&saved(), &relit, all);
    assert_poses(&found, &two_poses(), 0.6);
    assert!(found.iter().all(|one| one.confidence > 0.9), "{found:?}");

    let shape = [SIZE[0], SIZE[1], 3];
    let blue = Image::from_fn(shape, |x, y, channel| plain.at(x, y, 2 - channel) as u8);
    let striped = Image::from_fn([120, 120, 3], |x, y, channel| {
        (pixels.at(x, y, channel) * [2, 1][(x / 5 % 2) as usize] / 2) as u8
    });
    let strict = MatchOptions { threshold: Some(0.8), ..all };
    for other in [blue, render(&striped, &two_poses())] {
        assert_eq!(find(&saved(), &other, strict), []);
    }
}

#[test]
fn confidence_is_about_the_share_of_the_object_that_shows() {
    let (pose, all) = (Pose::new([100.0, 60.0], 0.0, 0.6), MatchOptions::default());
    let whole = scene(&[pose]);
    for (from, shares) in [(120, 0.75..0.92), (108, 0.5..0.75)] {
        let hidden = Image::from_fn([SIZE[0], SIZE[1], 3], |x, y, channel| {
            if x < from { whole.at(x, y, channel) as u8 } else { GROUND as u8 }
        });
        let found = find(&saved(), &hidden, MatchOptions { threshold: Some(0.45), ..all });
        assert_poses(&found, &[pose], 0.6);
        assert!(shares.contains(&found[0].confidence), "{found:?}");
    }
}

#[test]
fn objects_that_overlap_stay_apart_and_each_has_one_match_of_two_like_templates() {
    let poses = [[70.0, 55.0], [124.0, 72.0]].map(|anchor| Pose::new(anchor, 0.05, 0.6));
    let twice = saved().with_template(template()).unwrap();
    assert_eq!((twice.class_names(), twice.threshold()), (&["badge".to_string()][..], 0.6));
    assert_poses(&find(&twice, &scene(&poses), MatchOptions::default()), &poses, 0.6);
}

#[test]
fn a_small_mark_tells_two_classes_apart_though_the_lighting_favours_the_other() {
    let plain = picture("picture.pixels");
    let painted = |marked: bool, dim: bool| {
        Image::from_fn([120, 120, 3], |x, y, channel| {
            let on_mark = marked && (x - 60).pow(2) + (y - 85).pow(2) < 20;
            let value = if on_mark { 25 } else { plain.at(x, y, channel) };
            (if dim { value / 2 + 100 } else { value }) as u8
        })
    };
    let rival = template().with(json!({"name": "marked"}));
    let rival = rival.with_array("picture.pixels", &[120, 120, 3], painted(true, true).bytes);
    let matcher = saved().with_template(rival).unwrap();
    for marked in [false, true] {
        let image = render(&painted(marked, !marked), &two_poses());
        let found = find(&matcher, &image, MatchOptions::default());
        let classes: Vec<_> = found.iter().map(|one| one.class_id).collect();
        assert_eq!(classes, [usize::from(marked); 2]);
    }
}

#[test]
fn marks_choose_among_the_turns_that_look_alike() {
    // Its views are all near upright, where only the rim of a turned badge fits.
    let free = template().with(json!({"angles": [-PI, PI]}));
    let matcher = Matcher::from_record(saved().record().with_parts("templates", [free])).unwrap();
    for quarters in [-1.0, 0.0, 1.0] {
        let pose = Pose::new([100.0, 60.0], quarters * FRAC_PI_2 + 0.03, 0.6);
        let options = MatchOptions { threshold: Some(0.3), ..Default::default() };
        assert_poses(&find(&matcher, &scene(&[pose]), options), &[pose], 0.3);
    }
}

#[test]
fn a_region_holds_the_middles_and_not_the_whole_objects() {
    let (matcher, image, poses) = (saved(), scene(&two_poses()), two_poses());
    let cases = [
        ([145.0, 55.0, 156.0, 66.0], &poses[1..]),
        ([45.0, 65.0, 140.0, 76.0], &poses[..1]),
        ([40.0, 50.0, 160.0, 80.0], &poses),
        ([40.0, 76.0, 160.0, 130.0], &[]),
    ];
    for (sides @ [x0, y0, x1, y1], expected) in cases {
        let mask = Image::from_fn([SIZE[0], SIZE[1], 1], |x, y, _| {
            7 * u8::from((x0..x1).contains(&(x as f32)) && (y0..y1).contains(&(y as f32)))
        });
        for region in [Region::Rect(Rect(sides)), Region::Mask(&mask.bytes)] {
            let options = MatchOptions { region: Some(region), ..Default::default() };
            assert_poses(&find(&matcher, &image, options), expected, 0.25);
        }
    }
}

#[test]
fn angles_narrow_the_search_in_any_turn_of_the_circle() {
    let (matcher, image, poses) = (saved(), scene(&two_poses()), two_poses());
    for (angles, expected) in [([5.0, 90.0], &poses[..1]), ([340.0, 358.0], &poses[1..])] {
        let options =
            MatchOptions { angles: Some(angles), threshold: Some(0.95), ..Default::default() };
        let found = find(&matcher, &image, options);
        assert_poses(&found, expected, 0.25);
        assert!((angles[0]..angles[1]).contains(&(found[0].angle as f32)));
    }
}

#[test]
fn a_calibration_gives_places_on_the_plane_and_keeps_those_in_the_frame() {
    // From straight above, at two pixels a unit, with the world's origin at the principal point.
    let camera = Calibration::from_record(record(json!({
        "focal_length": [400, 400], "principal_point": [110, 65], "distortion": [0, 0, 0, 0, 0],
        "world_to_camera": [[1, 0, 0], [0, 1, 0], [0, 0, 200]],
        "world_to_rectified": [[2, 0], [0, 2]],
    })));
    let (camera, [_, pose]) = (camera.unwrap(), two_poses());
    let region = Some(Region::Rect(Rect([120.0, 30.0, 200.0, 100.0])));
    let options = MatchOptions { calibration: Some(&camera), region, ..Default::default() };
    let found = find(&saved(), &scene(&two_poses()), options);
    assert_poses(&found, &[pose], 0.3);
    assert_near(&found[0].world_center.unwrap().map(|at| at as f32), &[20.35, -2.4], 0.1);
    assert_near(&[found[0].world_angle.unwrap() as f32], &[pose.angle.to_degrees()], 0.3);
}
