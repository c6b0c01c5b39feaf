use crate::dot::cascade::{Cascade, SizeBonus, Vote, WeakClassifier};
use crate::dot::scan::Survivor;
use crate::dot::template::Template;
use crate::dot::window::Window;
use crate::image::raster::Raster;
use crate::runtime::Workspace;
use fastrand::Rng;
use proptest::prelude::*;

use crate::tests::{assert_near, levels, naive, seeded};

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn a_scan_keeps_the_windows_that_stay_above_every_threshold(
        (width, height) in (1..120usize, 1..30usize),
        // Long cascades make the scan gather its windows, and wide windows span two squares.
        (columns, rows) in (1..20usize, 1..9usize),
        (count, rejection_threshold) in (1..40usize, prop_oneof![-90..30i16, Just(i16::MIN)]),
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

#[test]
fn the_size_bonus_grows_by_octaves_up_to_three() {
    let bonus = SizeBonus { from_size: 20.0, per_octave: 10.0 };
    assert_eq!([5.0, 20.0, 40.0, 80.0, 999.0].map(|size| bonus.score(size)), [0, 0, 10, 20, 30]);
}

#[test]
fn a_vote_is_stored_in_32nds_and_read_from_its_offset_on() {
    let vote = Vote::quantised(3, std::array::from_fn(|entry| entry as f32 / 4.0 - 1.0));
    assert_eq!([0, 3, 4, 18, 255].map(|similarity| vote.cast(similarity)), [-32, -32, -24, 88, 88]);
}

#[test]
fn similarity_counts_the_cells_that_share_a_bit_up_to_255() {
    let mut rng = Rng::with_seed(0);
    for (columns, rows) in [(1, 1), (7, 3), (3, 7), (40, 30)] {
        let bytes = naive::template(&mut rng, columns * rows, 0.3);
        let sample = naive::one_bit_each(&mut rng, columns * rows);
        let similarity = Template::new(&bytes, columns).similarity(&sample);
        assert_eq!(similarity, naive::similarity(&bytes, &sample));
    }
}

#[test]
fn a_box_takes_the_shape_of_the_five_examples_that_voted_most() {
    // Each template is its one cell, its vote on a match, and its example's shape.
    let log_aspect = |templates: &[(u8, i8, Option<f32>)]| {
        let classifiers = templates.iter().map(|&(cell, vote, log_aspect)| WeakClassifier {
            template: Template::new(&[cell], 1),
            vote: Vote { offset: 0, table: std::array::from_fn(|at| [-vote, vote][at.min(1)]) },
            rejection_threshold: 0,
            log_aspect,
        });
        let (window, size_bonus) = (Window::new(1, 1, 0).unwrap(), SizeBonus::default());
        Cascade { window, classifiers: classifiers.collect(), size_bonus, row_step: 1 }
            .log_aspect(&[1])
    };
    let (unmatched, shapeless) = ((2, 99, Some(9.0)), (1, 99, None));
    assert_eq!(log_aspect(&[unmatched, shapeless, (1, 0, Some(9.0))]), None);
    let (sixth, strongest, other) = ((1, 5, Some(9.0)), (1, 60, Some(0.5)), (1, 10, Some(-0.25)));
    let voted = log_aspect(&[sixth, unmatched, other, other, shapeless, strongest, other, other]);
    assert_near(&[voted.unwrap()], &[0.2], 1e-6);
}
