use crate::dot::cascade::{Cascade, SizeBonus, Survivor, Vote, WeakClassifier};
use crate::dot::template::Template;
use crate::dot::window::Window;
use crate::image::raster::Raster;
use crate::runtime::Workspace;
use fastrand::Rng;
use proptest::prelude::*;

use crate::tests::{levels, naive, seeded};

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn a_scan_keeps_the_windows_that_stay_above_every_floor(
        (width, height) in (1..120usize, 1..30usize),
        (columns, rows) in (1..9usize, 1..9usize),
        (count, rejection_threshold) in (1..12usize, prop_oneof![-90..30i16, Just(i16::MIN)]),
        row_step in 1..3usize,
        seed: u64,
    ) {
        let mut rng = Rng::with_seed(seed);
        let mut cells = Raster::default();
        cells.reshape(width, height, 1);
        cells.values = naive::one_bit_each(&mut rng, cells.values.len());
        let window = Window::new(columns, rows, 0).unwrap();
        let templates: Vec<_> =
            (0..count).map(|_| naive::template(&mut rng, window.cells(), 0.5)).collect();
        let steps = templates.iter().map(|bytes| WeakClassifier {
            template: Template::new(bytes, columns),
            vote: Vote { offset: rng.u8(..4), table: std::array::from_fn(|_| rng.i8(..)) },
            rejection_threshold,
            log_aspect: None,
        });
        let cascade =
            Cascade { window, classifiers: steps.collect(), size_bonus: SizeBonus::default(), row_step };

        let firsts = (rows..=height)
            .step_by(row_step)
            .flat_map(|y| (columns..=width).map(move |x| [x - columns, y - rows]));
        let expected: Vec<Survivor> = firsts
            .filter_map(|first| {
                let sample = window.cut(&cells, first, 1.0);
                let score =
                    cascade.classifiers.iter().zip(&templates).try_fold(7, |score, (step, bytes)| {
                        let entry = naive::similarity(bytes, &sample)
                            .saturating_sub(step.vote.offset)
                            .min(15);
                        Some(score + i16::from(step.vote.table[usize::from(entry)]))
                            .filter(|sum| *sum >= rejection_threshold)
                    })?;
                Some(Survivor { first, score })
            })
            .collect();
        for level in levels() {
            let mut survivors = cascade.scan(&Workspace::new(level), &cells, height, 7);
            survivors.sort_by_key(|survivor| [survivor.first[1], survivor.first[0]]);
            prop_assert_eq!(&survivors, &expected);
        }
    }
}
