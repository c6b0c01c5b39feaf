use crate::dot::cascade::UNIT;
use crate::dot::template::Template;
use crate::train::boosting::{Histogram, Samples};
use fastrand::Rng;
use proptest::prelude::*;

use crate::tests::{levels, naive, seeded};

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn similarity_counts_the_cells_that_share_a_bit(
        (columns, rows, count) in (1..30usize, 1..30usize, 0..300usize),
        masked in 0.0..1f32,
        seed: u64,
    ) {
        let mut rng = Rng::with_seed(seed);
        let bytes = naive::template(&mut rng, columns * rows, masked * masked);
        let codes = naive::one_bit_each(&mut rng, columns * rows * count);
        let each = || codes.chunks(columns * rows);
        let expected: Vec<u8> = each().map(|sample| naive::similarity(&bytes, sample)).collect();
        let (samples, template) =
            (Samples::new(&codes, columns, rows), Template::new(&bytes, columns));
        prop_assert_eq!(
            &each().map(|sample| template.similarity(sample)).collect::<Vec<_>>(),
            &expected
        );
        for level in levels() {
            prop_assert_eq!(&samples.similarities(level, &template), &expected);
        }
    }

    #[test]
    fn bit_weights_sum_the_samples_with_each_bit(
        cells in 1..12usize,
        count in 1..400usize,
        seed: u64,
    ) {
        let mut rng = Rng::with_seed(seed);
        let codes = naive::one_bit_each(&mut rng, cells * count);
        let weights: Vec<f32> = (0..count).map(|_| rng.i8(..).into()).collect();
        let mut expected = vec![[0.0; 8]; cells];
        for (at, code) in codes.iter().enumerate() {
            expected[at % cells][code.ilog2() as usize] += weights[at / cells];
        }
        for level in levels() {
            prop_assert_eq!(
                &Samples::new(&codes, cells, 1).bit_weights(level, &weights),
                &expected
            );
        }
    }

    #[test]
    fn the_best_threshold_has_the_least_weighted_error(
        positives in 20..90usize,
        against: bool,
        seed: u64,
    ) {
        let (mut rng, sign) = (Rng::with_seed(seed), if against { -1.0 } else { 1.0 });
        let high = |at: usize| (at < positives) != against;
        let similarities: Vec<u8> =
            (0..150).map(|at| rng.u8(..200) + 55 * u8::from(high(at))).collect();
        let weights: Vec<f32> = (0..150).map(|_| rng.u8(1..9).into()).collect();
        let error = |threshold: u8| {
            let wrong = (0..150).filter(|&at| (similarities[at] > threshold) != high(at));
            wrong.map(|at| weights[at]).sum::<f32>() / weights.iter().sum::<f32>()
        };
        let least = (0..255).map(error).fold(1.0, f32::min);
        let (vote, _) = Histogram::new(&similarities, &weights, positives).best_threshold(sign);
        let weight = (sign * UNIT * 0.5 * ((1.0 - least) / least).ln()).round() as i8;
        prop_assert_eq!(error(vote.offset), least);
        prop_assert_eq!([vote.cast(vote.offset), vote.cast(vote.offset + 1)], [-weight, weight]);
    }

    #[test]
    fn a_table_leaves_the_loss_that_it_reports(base in 0..200u8, seed: u64) {
        let mut rng = Rng::with_seed(seed);
        let similarities: Vec<u8> = (0..2000)
            .map(|at| base + rng.u8(..6) + rng.u8(..6) + 3 * u8::from(at < 1000))
            .collect();
        let (vote, loss) = Histogram::new(&similarities, &[1.0; 2000], 1000).best_table(1.0);
        let each = similarities.iter().enumerate().map(|(at, similarity)| {
            (f32::from(vote.cast(*similarity)) / if at < 1000 { -UNIT } else { UNIT }).exp()
        });
        prop_assert!((each.sum::<f32>() / 2000.0 - loss).abs() < 0.01);
        prop_assert!(loss < 0.9 && vote.table.is_sorted());
    }
}
