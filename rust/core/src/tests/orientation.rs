use crate::dot::orientation::{self, BLOCK, Coder, FLAT};
use crate::dot::search::CellReader;
use crate::dot::window::Window;
use crate::geometry::Rect;
use crate::image::raster::Raster;
use crate::image::resample::SamplingGrid;
use crate::runtime::Workspace;
use crate::runtime::simd::Level;
use proptest::prelude::*;

use crate::tests::naive::{Image, images, similarity};
use crate::tests::{levels, seeded};

fn keys(level: Level, image: &Image) -> Raster<i16> {
    let (mut keys, same) = (Raster::default(), SamplingGrid { origin: [0.0; 2], step: [1.0; 2] });
    orientation::keys(
        &Workspace::new(level),
        &image.pyramid(level),
        same,
        [image.width, image.height],
        &mut keys,
    )
    .unwrap();
    keys
}

fn naive_code(keys: &Raster<i16>, [x, y]: [usize; 2], settings: (usize, i16, f32, usize)) -> u8 {
    let (cell, threshold, contrast, strongest) = settings;
    let near = |at: usize, side: usize| {
        (at / BLOCK).saturating_sub(1) * BLOCK..side.min((at / BLOCK + 2) * BLOCK)
    };
    let around: Vec<i32> = (near(y, keys.height).step_by(4))
        .flat_map(|y| near(x, keys.width).map(move |x| i32::from(keys.row(y, 0)[x] >> 3)))
        .collect();
    let local = (contrast * around.iter().sum::<i32>() as f32 / around.len() as f32) as i16;
    let mut own: Vec<i16> =
        (y..y + cell).flat_map(|y| keys.row(y, 0)[x..x + cell].to_vec()).collect();
    own.retain(|key| key >> 3 > threshold.max(local));
    own.sort_by(|a, b| b.cmp(a));
    own.dedup();
    own.iter().take(strongest).map(|key| 1 << (key & 7)).reduce(|a, b| a | b).unwrap_or(FLAT)
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn a_key_is_the_strongest_channels_gradient(image in images(1..80)) {
        let all: Vec<_> = levels().map(|level| keys(level, &image).interleaved()).collect();
        prop_assert!(all.iter().all(|keys| *keys == all[0]));
        for (at, key) in all[0].iter().enumerate() {
            let (x, y) = ((at % image.width) as i64, (at / image.width) as i64);
            let ([gx, gy], magnitude) = image.strongest(|channel| {
                let tap = |dx, dy| image.at(x + dx, y + dy, channel);
                let weights = [(-1, 1), (0, 2), (1, 1)];
                [
                    weights.iter().map(|&(d, weight)| weight * (tap(1, d) - tap(-1, d))).sum(),
                    weights.iter().map(|&(d, weight)| weight * (tap(d, 1) - tap(d, -1))).sum(),
                ]
            });
            prop_assert_eq!(i32::from(key >> 3), magnitude);
            let degrees = f64::from(gy).atan2(gx.into()).to_degrees().rem_euclid(180.0);
            let from_middle = degrees - (f64::from(key & 7) + 0.5) * 180.0 / 7.0;
            prop_assert!(from_middle.abs() < 90.0 / 7.0 + 0.1, "{degrees} in bin {}", key & 7);
        }
    }

    #[test]
    fn a_cell_has_the_bits_of_its_strongest_keys(
        image in images(6..70),
        settings in (1..7usize, 0..60i16, prop::sample::select(vec![0.0f32, 1.2]), 1..4usize),
    ) {
        let (cell, threshold, contrast, strongest) = settings;
        let reference = keys(Level::new(), &image);
        let shape = [image.width + 1 - cell, image.height + 1 - cell, 1];
        let expected = Image::from_fn(shape, |x, y, _| {
            naive_code(&reference, [x as usize, y as usize], settings)
        });
        for level in levels() {
            let mut codes = Raster::default();
            Coder::new(cell, threshold, contrast)
                .unwrap()
                .code(level, &reference, strongest, &mut codes).unwrap();
            prop_assert_eq!(&Image::of(&codes), &expected);
        }
    }

    #[test]
    fn a_map_of_cells_reads_the_nearest_codes(image in images(1..200), stride in 0.7..20f32) {
        let pyramid = image.pyramid(Level::new());
        let codes = pyramid.octave(1.0).0;
        let reader = CellReader::new(codes, stride);
        let nearest = |cell: i64| (cell as f32 * stride).round() as i64;
        let [columns, rows] = reader.size;
        let expected =
            Image::from_fn([columns, rows, 1], |x, y, _| image.at(nearest(x), nearest(y), 0) as u8);
        for level in levels() {
            let mut cells = Raster::default();
            cells.reshape(columns, rows, 1);
            reader.read(level, 0, &mut cells);
            prop_assert_eq!(&Image::of(&cells), &expected);
        }
    }

    #[test]
    fn a_template_matches_its_sample_under_shifts_of_half_a_cell(
        image in images(60..70),
        shift in [-2..=2, -2..=2],
    ) {
        let (window, coder) = (Window::new(8, 6, 0).unwrap(), Coder::new(5, 20, 0.0).unwrap());
        let at = |[x, y]: [i32; 2]| Rect([10 + x, 15 + y, 50 + x, 45 + y].map(|side| side as f32));
        for level in levels() {
            let scene = image.pyramid(level);
            let (template, _) = window.template(&Workspace::new(level), &coder, (&scene, at([0, 0])), 1).unwrap();
            let matched = |shift| {
                similarity(&template, &window.sample(&Workspace::new(level), &coder, (&scene, at(shift)), 5.0).unwrap())
            };
            prop_assert_eq!(matched(shift), 48);
        }
    }
}

#[test]
fn a_template_holds_only_the_directions_that_are_there() {
    let stripes = Image::from_fn([80, 80, 1], |_, y, _| if y / 4 % 2 == 0 { 30 } else { 200 });
    let (window, coder) = (Window::new(8, 6, 0).unwrap(), Coder::new(5, 20, 0.0).unwrap());
    for level in levels() {
        let at = (&stripes.pyramid(level), Rect([20.0, 20.0, 60.0, 50.0]));
        assert_eq!(
            window.template(&Workspace::new(level), &coder, at, 7).unwrap(),
            (vec![1 << 3; 48], vec![4 * 170; 48])
        );
    }
}
