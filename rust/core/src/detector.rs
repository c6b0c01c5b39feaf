//! A whole detector: search with the cascades, then refine and verify in stages.

use std::sync::Arc;

use crate::boxes::{self, Overlap, Rect};
use crate::cascade::Cascade;
use crate::error::Result;
use crate::pyramid::{Pixels, Pyramid};
use crate::quantised::Quantised;
use crate::search::{Hit, Layers, Scope, Search};
use crate::simd::Level;
use crate::verifier::{self, Candidate, softmax};
use crate::{ensure, threads, with_scratch};

/// A merged box must overlap its keeper this much to have a say in where it lies.
const VOTING_IOU: f32 = 0.55;
/// Below this many pixels, read or scanned, starting threads costs more than it saves.
const PARALLEL_PIXELS: f32 = 150_000.0;
/// The most pixels in the first layer of a search. Each takes about 3.5 bytes.
const MAX_SCANNED: f32 = 1e9;

#[derive(Clone)]
pub struct Stage {
    pub network: Arc<Quantised>,
    /// The share of the previous score that is added to the network's.
    pub carry: f32,
    /// Candidates that score less are dropped.
    pub floor: f32,
    /// But the best few always stay, so that an unfamiliar object still gets a closer look.
    pub spared: usize,
    pub overlap: Overlap,
}

#[derive(Clone)]
pub struct Detector {
    pub search: Search,
    pub cascades: Vec<Cascade>,
    /// The class that each cascade finds. Stages, if there are any, name the class instead.
    pub cascade_classes: Vec<usize>,
    pub overlap: Overlap,
    pub stages: Vec<Stage>,
    pub classes: usize,
    /// The slope and intercept that turn a score into the log odds of being an object.
    pub calibration: [f32; 2],
}

#[derive(Clone, Copy, Debug)]
pub struct Detection {
    pub rect: Rect,
    pub score: f32,
    pub class: usize,
    /// The chance that the box holds an object, and one of that class.
    pub confidence: f32,
}

impl Detector {
    /// The finest sampling of the image that a search from `min_size` up needs.
    pub fn finest_step(&self, min_size: f32) -> f32 {
        let patches = self.stages.iter().map(|stage| stage.network.original.descriptor.inner());
        let steps = patches.map(|[width, height]| min_size / (width * height).sqrt());
        steps.fold(self.search.finest_step(&self.cascades, min_size), f32::min)
    }

    /// The objects in an image, best first.
    pub fn detect(&self, level: Level, pixels: Pixels, scope: Scope) -> Result<Vec<Detection>> {
        let area = pixels.size().iter().product::<usize>() as f32;
        let scanned = area / self.search.finest_step(&self.cascades, scope.sizes[0]).powi(2);
        ensure!(
            scope.sizes[0] > 0.0 && scanned <= MAX_SCANNED,
            "min_size={} would enlarge the image to {:.0} megapixels, and the limit is {:.0}",
            scope.sizes[0],
            scanned / 1e6,
            MAX_SCANNED / 1e6
        );
        Ok(threads::run(scanned.max(area / 8.0) > PARALLEL_PIXELS, || {
            with_scratch!(Pyramid, |pyramid| {
                pyramid.rebuild(level, pixels, self.finest_step(scope.sizes[0]));
                self.detect_in(level, pyramid, scope)
            })
        }))
    }

    pub fn detect_in(&self, level: Level, pyramid: &Pyramid, scope: Scope) -> Vec<Detection> {
        let mut found = if self.stages.is_empty() {
            self.propose(level, pyramid, scope, usize::MAX, |hit, layers| {
                let rect = self.reshaped(hit, layers).clipped(pyramid.size);
                self.detection(rect, hit.log_odds(), (self.cascade_classes[hit.cascade], 1.0))
            })
        } else {
            let mut candidates = self.propose(level, pyramid, scope, usize::MAX, |hit, _| {
                Candidate { rect: hit.rect, score: hit.log_odds(), classes: vec![] }
            });
            for stage in &self.stages {
                candidates = self.refine(level, stage, pyramid, candidates);
            }
            let named = candidates.iter().map(|Candidate { rect, score, classes }| {
                let best = softmax(classes).enumerate().max_by(|a, b| a.1.total_cmp(&b.1));
                self.detection(*rect, *score, best.unwrap_or((0, 1.0)))
            });
            named.collect()
        };
        found.sort_by(|a, b| b.confidence.total_cmp(&a.confidence));
        found
    }

    fn detection(&self, rect: Rect, score: f32, (class, chance): (usize, f32)) -> Detection {
        let [slope, intercept] = self.calibration;
        let confidence = chance / (1.0 + (-slope * score - intercept).exp());
        Detection { rect, score, class, confidence }
    }

    /// A hit's box, in the shape of the examples whose templates voted for it most.
    fn reshaped(&self, hit: &Hit, layers: &Layers) -> Rect {
        let aspect = self.cascades[hit.cascade].aspect(&layers.sample(&self.cascades, hit));
        aspect.map_or(hit.rect, |aspect| {
            let sides = [0.5, -0.5].map(|power| (power * aspect).exp() * hit.rect.size());
            Rect::around(hit.rect.centre(), sides)
        })
    }

    /// Reports the best `limit` of the windows that the cascades accept and suppression keeps.
    pub fn propose<R>(
        &self,
        level: Level,
        pyramid: &Pyramid,
        scope: Scope,
        limit: usize,
        report: impl Fn(&Hit, &Layers) -> R,
    ) -> Vec<R> {
        with_scratch!(Layers, |layers| {
            let mut hits = self.search.run(level, &self.cascades, pyramid, scope, layers);
            hits.sort_by_key(|hit| std::cmp::Reverse(hit.score));
            let rects: Vec<Rect> = hits.iter().map(|hit| hit.rect).collect();
            let owners = boxes::suppress(level, &rects, self.overlap);
            let kept = hits.iter().enumerate().filter(|(rank, _)| owners[*rank] == *rank);
            kept.take(limit).map(|(_, hit)| report(hit, layers)).collect()
        })
    }

    fn refine(
        &self,
        level: Level,
        stage: &Stage,
        pyramid: &Pyramid,
        mut before: Vec<Candidate>,
    ) -> Vec<Candidate> {
        // In strips from top to bottom, so that neighbours find their pixels in cache.
        before.sort_by_key(|Candidate { rect, .. }| (rect.0[1] as u32 / 128, rect.0[0] as u32));
        let places: Vec<_> = before.iter().map(|candidate| (pyramid, candidate.rect)).collect();
        let mut after = verifier::verify(level, &stage.network, self.classes, &places);
        for (after, before) in after.iter_mut().zip(before) {
            after.score += stage.carry * before.score;
            for (logit, earlier) in after.classes.iter_mut().zip(&before.classes) {
                *logit += stage.carry * earlier;
            }
            after.rect = after.rect.clipped(pyramid.size);
        }
        after.retain(|after| after.rect.area() >= 1.0);
        after.sort_by(|a, b| b.score.total_cmp(&a.score));
        let mut merged = merge(level, after, stage.overlap);
        merged.truncate(merged.partition_point(|one| one.score >= stage.floor).max(stage.spared));
        merged
    }
}

/// Suppression with box voting: a kept box moves to the weighted mean of those merged into it.
fn merge(level: Level, mut candidates: Vec<Candidate>, overlap: Overlap) -> Vec<Candidate> {
    let rects: Vec<Rect> = candidates.iter().map(|candidate| candidate.rect).collect();
    let owners = boxes::suppress(level, &rects, overlap);
    let mut weights = vec![1.0; rects.len()];
    for (rank, &owner) in owners.iter().enumerate() {
        if owner != rank && rects[rank].iou(&rects[owner]) >= VOTING_IOU {
            let weight = (0.5 * (candidates[rank].score - candidates[owner].score)).exp();
            weights[owner] += weight;
            for (mean, side) in candidates[owner].rect.0.iter_mut().zip(rects[rank].0) {
                *mean += (side - *mean) * weight / weights[owner];
            }
        }
    }
    let kept = candidates.into_iter().enumerate().filter(|(rank, _)| owners[*rank] == *rank);
    kept.map(|(_, candidate)| candidate).collect()
}
