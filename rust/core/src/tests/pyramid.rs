use crate::image::pyramid::Pyramid;
use crate::image::resample::{Resampler, SamplingGrid};
use crate::runtime::Workspace;
use proptest::prelude::*;

use crate::tests::naive::{Image, images};
use crate::tests::{levels, seeded};

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn octaves_are_repeated_halvings(image in images(1..150), skipped in 0..4u32) {
        for level in levels() {
            let pyramid = Pyramid::new(&Workspace::new(level), image.pixels(), (1 << skipped) as f32).unwrap();
            let mut expected = image.clone();
            for halvings in 0..=image.width.max(image.height).ilog2() {
                if halvings >= skipped {
                    let (octave, pixel) = pyramid.octave((1 << halvings) as f32);
                    prop_assert_eq!(pixel, (1 << halvings) as f32);
                    prop_assert_eq!(&Image::of(octave), &expected);
                }
                expected = expected.halved();
            }
        }
    }

    /// Positions are in eighths and steps in quarters, so that no weight needs rounding.
    #[test]
    fn resampling_is_bilinear(
        image in images(1..90),
        origin in [-200..800, -200..800],
        step in [-7..8, -7..8],
        size in [1..70usize, 1..20usize],
    ) {
        let grid =
            SamplingGrid { origin: origin.map(|o| o as f32 / 8.0), step: step.map(|s| s as f32 / 4.0) };
        let expected = Image::from_fn([size[0], size[1], image.channels], |x, y, channel| {
            let [x, y] = [(x, 0), (y, 1)].map(|(at, axis)| {
                grid.origin[axis] + (at as f32 + 0.5) * grid.step[axis] - 0.5
            });
            image.bilinear([x, y], channel).round() as u8
        });
        for level in levels() {
            let mut resampler = Resampler::default();
            let out = resampler.resample(level, &image.pyramid(level), grid, size, 1.0);
            prop_assert_eq!(&Image::of(out), &expected);
        }
    }

    #[test]
    fn any_grid_stays_within_the_image(
        image in images(1..40),
        origin: [f32; 2],
        step: [f32; 2],
    ) {
        let range = *image.bytes.iter().min().unwrap()..=*image.bytes.iter().max().unwrap();
        for level in levels() {
            let mut resampler = Resampler::default();
            let out = resampler.resample(
                level,
                &image.pyramid(level),
                SamplingGrid { origin, step },
                [40, 3],
                1.0,
            );
            prop_assert!(out.interleaved().iter().all(|value| range.contains(value)));
        }
    }
}
