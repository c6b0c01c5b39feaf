//! Weak learners for boosting: many templates against many weighted samples.

use fearless_simd::{dispatch, f32x8, prelude::*, u8x32};
use fearless_simd_macros::simd;

use crate::dot::cascade::{TABLE, Vote};
use crate::dot::template::{BATCH, Template};
use crate::image::raster::LANES;
use crate::runtime::simd::{Level, load, store};
use crate::runtime::threads;

/// Samples stored cell by cell, so that a vector runs across samples as it does in a scan.
pub struct Samples {
    pub count: usize,
    pub columns: usize,
    pub cells: usize,
    stride: usize,
    codes: Vec<u8>,
}

impl Samples {
    /// From samples that follow one another, each `columns` by `rows` bytes.
    pub fn new(bytes: &[u8], columns: usize, rows: usize) -> Self {
        let cells = columns * rows;
        let count = bytes.len() / cells;
        // The odd vector keeps the cells of one sample from sharing a cache set.
        let stride = count.next_multiple_of(BATCH) + 2 * LANES;
        let mut codes = vec![0; stride * cells];
        for (index, sample) in bytes.chunks_exact(cells).enumerate() {
            for (cell, code) in sample.iter().enumerate() {
                codes[cell * stride + index] = *code;
            }
        }
        Self { count, columns, cells, stride, codes }
    }

    /// The template's similarity to every sample.
    pub fn similarities(&self, level: Level, template: &Template) -> Vec<u8> {
        let mut out = vec![0; self.count.next_multiple_of(BATCH)];
        dispatch!(level, simd => self.compare(simd, template, &mut out));
        out.truncate(self.count);
        out
    }

    #[inline(always)]
    fn compare<S: Simd>(&self, simd: S, template: &Template, out: &mut [u8]) {
        let steps = [self.stride, self.stride * self.columns];
        for first in (0..out.len()).step_by(BATCH) {
            let starts = std::array::from_fn(|run| first + run * LANES);
            let [low, high] = template.similarities::<S, true>(simd, &self.codes, steps, starts);
            store(low, out, starts[0]);
            store(high, out, starts[2]);
        }
    }

    /// For each cell and bit, the total weight of the samples that have it.
    pub fn bit_weights(&self, level: Level, weights: &[f32]) -> Vec<[f32; 8]> {
        let mut padded = weights.to_vec();
        padded.resize(self.stride, 0.0);
        threads::map(
            self.codes.chunks(self.stride),
            |codes| dispatch!(level, simd => weigh_bits(simd, codes, &padded)),
        )
    }
}

#[simd]
fn weigh_bits<S: Simd>(simd: S, codes: &[u8], weights: &[f32]) -> [f32; 8] {
    let zero = f32x8::splat(simd, 0.0);
    let mut totals = [zero; 8];
    for first in (0..codes.len()).step_by(LANES) {
        let (low, high) = load::<S, u8x32<S>>(simd, codes, first).widen();
        let ((a, b), (c, d)) = (low.widen(), high.widen());
        for (quarter, codes) in [a, b, c, d].into_iter().enumerate() {
            let weights: f32x8<S> = load(simd, weights, first + 8 * quarter);
            for (bit, total) in totals.iter_mut().enumerate() {
                *total += codes.simd_eq(1 << bit).select(weights, zero);
            }
        }
    }
    totals.map(|total| total.iter().sum())
}

/// The weight of the positives, and of the negatives, at each similarity.
pub struct Histogram([[f32; 256]; 2]);

impl Histogram {
    /// The first `positives` samples are the positive ones.
    pub fn new(similarities: &[u8], weights: &[f32], positives: usize) -> Self {
        Self([0..positives, positives..weights.len()].map(|class| {
            // Four copies, so that a run of equal similarities does not wait on its own sums.
            let mut copies = [[0.0; 256]; 4];
            let (fours, rest) = similarities[class.clone()].as_chunks::<4>();
            let (weight_fours, weight_rest) = weights[class].as_chunks::<4>();
            for (similarities, weights) in fours.iter().zip(weight_fours) {
                for copy in 0..4 {
                    copies[copy][usize::from(similarities[copy])] += weights[copy];
                }
            }
            for (similarity, weight) in rest.iter().zip(weight_rest) {
                copies[0][usize::from(*similarity)] += weight;
            }
            std::array::from_fn(|bin| copies.iter().map(|copy| copy[bin]).sum())
        }))
    }

    /// Discrete AdaBoost's best vote and its loss: `sign` above a threshold, the opposite up to it.
    pub fn best_threshold(&self, sign: f32) -> (Vote, f32) {
        let [positive, negative] = &self.0;
        let [agree, disagree] =
            if sign > 0.0 { [positive, negative] } else { [negative, positive] };
        let total: f32 = positive.iter().chain(negative).sum();
        let mut error: f32 = disagree.iter().sum();
        let mut best = (f32::INFINITY, 0);
        for threshold in 0..255 {
            error += agree[threshold] - disagree[threshold];
            if error < best.0 {
                best = (error, threshold);
            }
        }
        let error = (best.0 / total).clamp(1e-3, 0.5);
        let weight = sign * 0.5 * ((1.0 - error) / error).ln();
        let table = std::array::from_fn(|entry| if entry == 0 { -weight } else { weight });
        (Vote::quantised(best.1 as u8, table), 2.0 * (error * (1.0 - error)).sqrt())
    }

    /// Real AdaBoost's vote, smoothed and shrunk, and the loss that it would leave unshrunk.
    pub fn best_table(&self, shrinkage: f32) -> (Vote, f32) {
        let both = |bin: usize| self.0[0][bin] + self.0[1][bin];
        let total: f32 = (0..256).map(both).sum();
        let mean = (0..256).map(|bin| bin as f32 * both(bin)).sum::<f32>() / total;
        let offset = (mean - (TABLE / 2 - 1) as f32) as u8;
        let folded = self.0.map(|class| {
            let mut entries = [0.0; TABLE];
            for (similarity, weight) in class.iter().enumerate() {
                entries[Vote::entry(offset, similarity as u8)] += weight / total;
            }
            entries
        });
        let [positive, negative] = folded.map(|class| -> [f32; TABLE] {
            std::array::from_fn(|entry| {
                let (before, after) = (entry.saturating_sub(1), (entry + 1).min(TABLE - 1));
                0.6 * class[entry] + 0.2 * (class[before] + class[after]) + 2e-4
            })
        });
        let mut table: [f32; TABLE] =
            std::array::from_fn(|entry| 0.5 * (positive[entry] / negative[entry]).ln());
        // Few samples reach the ends, where the ratio falls back to 1. Carry the trend out instead.
        let middle = Vote::entry(offset, mean.round() as u8);
        let trend: f32 =
            (0..TABLE).map(|entry| table[entry] * (entry as f32 - middle as f32)).sum();
        let further = |a: f32, b: f32, sign: f32| if sign > 0.0 { a.max(b) } else { a.min(b) };
        for entry in middle + 1..TABLE {
            table[entry] = further(table[entry], table[entry - 1], trend);
        }
        for entry in (0..middle).rev() {
            table[entry] = further(table[entry], table[entry + 1], -trend);
        }
        let loss = (0..TABLE)
            .map(|entry| {
                folded[0][entry] * (-table[entry]).exp() + folded[1][entry] * table[entry].exp()
            })
            .sum();
        (Vote::quantised(offset, table.map(|vote| vote * shrinkage)), loss)
    }
}
