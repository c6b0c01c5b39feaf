//! What lighting explains of a patch, and what a scene's noise and colour are taken to be.

use fastrand::Rng;

use crate::matcher::appearance::Lighting;
use crate::matcher::patches::{Moments, PatchPair};
use crate::matcher::scene::{Scene, has_colour};
use crate::runtime::simd::Level;
use crate::tests::assert_near;
use crate::tests::naive::Image;

const RED: [f32; 3] = [40.0, 70.0, 190.0];

/// A red patch with a deviation of 30 levels, seen at a gain and with a correlation.
fn pair(gain: f32, correlation: f32) -> PatchPair {
    let whole = Moments {
        samples: 25.0,
        template_variance: 900.0,
        scene_variance: 900.0 * gain * gain,
        covariance: 900.0 * gain * correlation,
    };
    let colours = [RED, RED.map(|value| gain * value)];
    PatchPair { whole, deep: whole, object: 1.0, colours, peak: 40.0 * gain }
}

fn lighting(gain: f32, noise: f32, polarity: bool) -> Lighting {
    Lighting::estimate([pair(gain, 1.0); 9].iter(), noise, 0.0, polarity)
}

#[test]
fn a_patchs_likeness_is_its_correlation_in_any_light() {
    for gain in [0.4, 1.0, 1.3] {
        let likeness = |polarity| {
            [1.0, 0.7, 0.0, -0.7].map(|r| lighting(gain, 0.0, polarity).likeness(&pair(gain, r)))
        };
        assert_near(&likeness(true), &[1.0, 0.7, 0.0, 0.0], 0.02);
        assert_near(&likeness(false), &[1.0, 0.7, 0.0, 0.7], 0.02);
    }
    // A patch that has lost its contrast while the others kept theirs shows something else.
    assert!(lighting(1.0, 0.0, true).likeness(&pair(0.1, 1.0)) < 0.25);
    assert_near(&[lighting(1.0, 0.0, true).change()], &[0.0], 1e-4);
    assert!(lighting(0.8, 0.0, true).change() < lighting(0.4, 0.0, true).change());
}

#[test]
fn credit_forgives_a_little_wear_and_gives_nothing_for_chance() {
    let credit = |correlation| lighting(1.0, 0.0, true).credit(&pair(1.0, correlation));
    assert!(credit(1.0) == 1.0 && credit(0.85) > 0.95 && credit(0.2) == 0.0);
    assert!((0.3..0.85).contains(&credit(0.55)));
}

#[test]
fn noise_is_forgiven_until_it_drowns_the_pattern() {
    let worn = pair(1.0, 0.7);
    assert!(lighting(1.0, 20.0, true).likeness(&worn) > 0.8);
    let visibility = |noise| lighting(1.0, noise, true).visibility([pair(1.0, 0.4)].iter());
    assert!(visibility(10.0) == 1.0 && (0.2..0.6).contains(&visibility(60.0)));
    // A grain that matches is the template's own.
    assert_eq!(lighting(1.0, 60.0, true).visibility([pair(1.0, 0.99)].iter()), 1.0);
}

#[test]
fn hue_survives_exposure_and_white_balance_and_not_another_colour() {
    let showing = |gain: f32, colour: [f32; 3]| PatchPair {
        colours: [RED, colour.map(|value| gain * value)],
        ..pair(gain, 1.0)
    };
    let cases = [
        (RED, 1.0),
        ([52.0, 70.0, 175.0], 1.0),
        ([100.0; 3], 0.0),
        ([40.0, 190.0, 70.0], 0.0),
        ([190.0, 70.0, 40.0], 0.0),
        ([160.0, 130.0, 10.0], 0.0),
    ];
    for gain in [0.6, 1.0, 1.3] {
        let light = lighting(gain, 0.0, true);
        for (colour, expected) in cases {
            let pair = showing(gain, colour);
            assert_near(&[light.hue(&pair), light.similarity(&pair)], &[expected; 2], 0.01);
        }
        // A hidden patch has no say.
        let (right, wrong) = (showing(gain, RED), showing(gain, [100.0; 3]));
        let hidden = PatchPair { colours: wrong.colours, ..pair(gain, 0.0) };
        assert_near(&[light.hue_share([right, right, right, wrong, hidden].iter())], &[0.75], 0.01);
    }
    // Without polarity, the colours of a negative are right too.
    assert_eq!(lighting(1.0, 0.0, false).hue(&showing(1.0, RED.map(|value| 255.0 - value))), 1.0);
}

#[test]
fn a_scenes_noise_is_measured_through_its_slopes_and_edges() {
    let mut rng = Rng::with_seed(0);
    let normal: Vec<f32> = (0..9000).map(|_| (0..12).map(|_| rng.f32() - 0.5).sum()).collect();
    for (deviation, channels) in [(0.0, 1), (3.0, 3), (9.0, 1)] {
        let image = Image::from_fn([100, 90, channels], |x, y, _| {
            let plain = 40 + y + x / 7 % 2 * 50;
            (plain as f32 + deviation * normal[(100 * y + x) as usize]).round() as u8
        });
        let scene = Scene::new(Level::new(), image.pixels(), None, false);
        let measured = [scene.noise_at(0.5), 4.0 * scene.noise_at(4.0)];
        assert_near(&measured, &[deviation; 2], 0.15 * deviation);
    }
}

#[test]
fn a_trace_of_colour_is_none_and_a_small_coloured_spot_is_some() {
    let spotted = |channels, tint: u8| {
        let image = Image::from_fn([30, 30, channels], |x, y, channel| {
            100 + tint * u8::from(x / 5 == 3 && y / 5 == 4 && channel == 0)
        });
        has_colour(image.pixels())
    };
    assert_eq!([spotted(3, 2), spotted(3, 20), spotted(1, 20)], [false, true, false]);
}
