//! The released matcher, through the public interface. Its template is a badge of 120 pixels.

use crate::tests::assert_near;
use crate::tests::detector::badges;
use crate::tests::matching::find;
use crate::tests::naive::Image;
use crate::tests::records::SAVED;
use crate::{MatchOptions, Matcher, Rect};

const TRUTH: [Rect; 2] = [Rect([10.3, 30.6, 64.3, 84.6]), Rect([100.0, 20.0, 178.0, 98.0])];

fn released() -> Matcher {
    Matcher::load(format!("{SAVED}/matcher-1.dotboost")).unwrap()
}

#[test]
fn each_object_is_found_once_with_its_pose_before_and_after_saving() {
    let again = Matcher::from_bytes(&released().to_bytes().unwrap()).unwrap();
    for matcher in [released(), again] {
        let found = find(&matcher, &badges(&TRUTH), MatchOptions::default());
        assert_eq!(found.len(), 2);
        for (one, truth) in found.iter().zip(TRUTH) {
            assert!(one.confidence > 0.8 && one.angle.abs() < 2.0, "{one:?}");
            assert_near(&one.center.map(|at| at as f32), &truth.centre(), 0.6);
            assert_near(&[120.0 * one.scale as f32], &[truth.size()], 1.5);
            assert_near(&one.rect.0, &truth.0, 2.0);
            // The matrix counts pixel centres.
            let middle = one.matrix.map(|[x, y, shift]| (59.5 * (x + y) + shift + 0.5) as f32);
            assert_near(&middle, &one.center.map(|at| at as f32), 1e-3);
        }
    }
}

#[test]
fn options_narrow_the_search() {
    let (matcher, image, all) = (released(), badges(&TRUTH), MatchOptions::default());
    let sizes = |options| {
        find(&matcher, &image, options).iter().map(|one| one.scale > 0.55).collect::<Vec<_>>()
    };
    assert_eq!(sizes(MatchOptions { scales: Some([0.4, 0.5]), ..all }), [false]);
    assert_eq!(sizes(MatchOptions { scales: Some([0.6, 0.7]), ..all }), [true]);
    assert_eq!(sizes(MatchOptions { max_matches: Some(1), ..all }).len(), 1);
    assert_eq!(sizes(MatchOptions { classes: Some(&[0]), ..all }).len(), 2);
    assert!(matcher.find(&image.view(), &MatchOptions { classes: Some(&[1]), ..all }).is_err());
}

#[test]
fn an_inverted_or_upturned_object_is_no_match() {
    let scene = badges(&TRUTH);
    let changed = |value: &dyn Fn(i64, i64, usize) -> i32| {
        let image = Image::from_fn([200, 120, 3], |x, y, channel| value(x, y, channel) as u8);
        find(&released(), &image, MatchOptions { threshold: Some(0.8), ..Default::default() }).len()
    };
    assert_eq!(changed(&|x, y, channel| scene.at(x, y, channel)), 2);
    assert_eq!(changed(&|x, y, channel| 255 - scene.at(x, y, channel)), 0);
    assert_eq!(changed(&|x, y, channel| scene.at(x, 119 - y, channel)), 0);
}
