use std::f32::consts::{FRAC_PI_2, FRAC_PI_4};

use proptest::prelude::*;

use crate::geometry::{Overlap, Rect, TurnedRect, suppress_turned};
use crate::image::resample::Resampler;
use crate::nn::patch::Patch;
use crate::tests::naive::{Image, images};
use crate::tests::{assert_near, levels, seeded};

pub fn turned_rects(field: f32) -> impl Strategy<Value = TurnedRect> {
    (
        [0.0..field, 0.0..field],
        [4f32..40.0, 4f32..40.0],
        prop_oneof![1 => Just(0.0), 4 => -7f32..7.0],
    )
        .prop_map(|(centre, sides, angle)| TurnedRect { rect: Rect::around(centre, sides), angle })
}

fn holds(one: &TurnedRect, [x, y]: [f32; 2]) -> bool {
    let ((sin, cos), centre, sides) = (one.angle.sin_cos(), one.rect.centre(), one.rect.sides());
    let [x, y] = [x - centre[0], y - centre[1]];
    2.0 * (cos * x - sin * y).abs() < sides[0] && 2.0 * (sin * x + cos * y).abs() < sides[1]
}

fn has_the_same_corners(a: &TurnedRect, b: &TurnedRect) -> bool {
    let near = |p: [f32; 2], q: [f32; 2]| (p[0] - q[0]).hypot(p[1] - q[1]) < 1e-3;
    a.corners().iter().all(|p| b.corners().iter().any(|q| near(*p, *q)))
}

#[test]
fn a_positive_angle_turns_counter_clockwise_on_screen() {
    let one = TurnedRect { rect: Rect([10.0, 20.0, 30.0, 26.0]), angle: FRAC_PI_2 };
    assert_near(one.corners().as_flattened(), &[17., 33., 17., 13., 23., 13., 23., 33.], 1e-4);
    // Its right side is now on top.
    let longer = one.with_sides(Rect([10.0, 20.0, 34.0, 26.0]));
    assert_near(&longer.bounds().0, &[17.0, 9.0, 23.0, 33.0], 1e-4);
}

#[test]
fn a_region_is_the_whole_pixels_that_it_touches() {
    let region = |sides| Rect(sides).pixel_region([50, 40]).ok();
    assert_eq!(region([1.5, 2.9, 10.1, 20.0]), Some([1, 2, 11, 20]));
    assert_eq!(region([-9.0, 39.5, 99.0, 99.0]), Some([0, 39, 50, 40]));
    for empty in [[5.0, 0.0, 5.0, 9.0], [0.0, 9.0, 5.0, 9.0], [50.0, 0.0, 60.0, 9.0], [f32::NAN; 4]]
    {
        assert_eq!(region(empty), None);
    }
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn an_intersection_is_the_area_of_the_points_in_both(a in turned_rects(20.0), b in turned_rects(20.0)) {
        let points = (0..240 * 240).map(|at| [at % 240, at / 240].map(|i| i as f32 / 3.0 - 30.0));
        let counted = points.filter(|point| holds(&a, *point) && holds(&b, *point)).count() as f32 / 9.0;
        let shared = a.intersection(&b);
        assert_near(&[shared], &[counted], 0.5 + 0.8 * counted.sqrt());
        assert_near(&[a.iou(&b)], &[shared / (a.rect.area() + b.rect.area() - shared)], 1e-4);
    }

    #[test]
    fn other_descriptions_are_the_same_box(one in turned_rects(99.0), angle in -7f32..7.0) {
        let (near, long) = (one.turned_near(angle), one.long_side_first());
        prop_assert!(has_the_same_corners(&one, &near) && has_the_same_corners(&one, &long));
        prop_assert!((near.angle - angle).abs() <= FRAC_PI_4 + 1e-5);
        prop_assert!(long.angle.abs() <= FRAC_PI_2 + 1e-5 && long.rect.sides()[0] >= long.rect.sides()[1]);
        let extreme = |side: usize| {
            one.corners().map(|corner| corner[side % 2]).into_iter().reduce([f32::min, f32::max][side / 2])
        };
        assert_near(&one.bounds().0, &[0, 1, 2, 3].map(|side| extreme(side).unwrap()), 1e-3);
    }

    #[test]
    fn suppression_of_turned_boxes_is_greedy(
        boxes in prop::collection::vec(turned_rects(90.0), 0..80),
        (iou, containment) in (0.3f32..0.7, 0.7f32..1.1),
    ) {
        let same = |a: &TurnedRect, b: &TurnedRect| {
            a.iou(b) > iou || a.intersection(b) > containment * a.rect.area().min(b.rect.area())
        };
        let mut expected: Vec<usize> = Vec::new();
        for (rank, one) in boxes.iter().enumerate() {
            let owner = (0..rank).find(|&kept| expected[kept] == kept && same(&boxes[kept], one));
            expected.push(owner.unwrap_or(rank));
        }
        let overlap = Overlap { iou, containment };
        for level in levels() {
            prop_assert_eq!(&suppress_turned(level, &boxes, overlap, |_, _| overlap), &expected);
        }
    }

    #[test]
    fn a_turned_patch_is_bilinear_in_the_boxs_own_frame(
        image in images(1..60),
        region in turned_rects(60.0),
        mirrored: bool,
    ) {
        let Rect([x0, y0, x1, y1]) = region.rect;
        let [x0, x1] = if mirrored { [x1, x0] } else { [x0, x1] };
        let region = TurnedRect { rect: Rect([x0, y0, x1, y1]), ..region };
        let expected = Image::from_fn([37, 27, image.channels], |x, y, channel| {
            let along = |at: i64, pixels: f32| (at as f32 + 0.5 - 2.0) / pixels;
            let [x, y] = region.place([x0 + along(x, 33.0) * (x1 - x0), y0 + along(y, 23.0) * (y1 - y0)]);
            image.bilinear([x - 0.5, y - 0.5], channel).round() as u8
        });
        // Positions are rounded to a sixteenth of a pixel.
        let tolerance = 1 + image.bytes.iter().max().unwrap() / 15;
        for level in levels() {
            let (mut resampler, pyramid) = (Resampler::default(), &image.pyramid(level));
            Patch { pyramid, region }.cut(level, ([33.0, 23.0], 2.0), [37, 27], 1.0, &mut resampler);
            let actual = resampler.image.interleaved();
            prop_assert!(actual.iter().zip(&expected.bytes).all(|(a, b)| a.abs_diff(*b) <= tolerance));
        }
    }
}
