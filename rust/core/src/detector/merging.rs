//! Non-maximum suppression with box voting: a kept box moves to the mean of those merged into it.

use crate::detector::candidate::Candidate;
use crate::geometry::{Overlap, suppress_turned};
use crate::runtime::simd::Level;

/// A merged box must overlap its keeper this much to have a say in where it lies.
const VOTING_IOU: f32 = 0.55;
/// A vote's weight is the odds of its box against its keeper's, to this power.
const VOTING_POWER: f32 = 0.5;

/// When two candidates are one object.
#[derive(serde::Deserialize)]
pub struct Merging {
    overlap: Overlap,
    /// Pairs of different classes whose objects may overlap more, as a rider and a bicycle do.
    #[serde(default)]
    class_overlaps: Vec<ClassOverlap>,
}

#[derive(serde::Deserialize)]
struct ClassOverlap {
    classes: [usize; 2],
    overlap: Overlap,
}

impl Merging {
    fn between(&self, a: &Candidate, b: &Candidate) -> Overlap {
        if self.class_overlaps.is_empty() {
            return self.overlap;
        }
        let [a, b] = [a, b].map(|one| one.best_class().0);
        let pair = self.class_overlaps.iter().find(|pair| pair.classes == [a.min(b), a.max(b)]);
        pair.map_or(self.overlap, |pair| pair.overlap)
    }
}

/// Takes candidates best first, and returns those that are kept.
pub fn merge(level: Level, mut candidates: Vec<Candidate>, merging: &Merging) -> Vec<Candidate> {
    let boxes: Vec<_> = candidates.iter().map(|candidate| candidate.region).collect();
    let owners = suppress_turned(level, &boxes, merging.overlap, |better, worse| {
        merging.between(&candidates[better], &candidates[worse])
    });
    let mut weights = vec![1.0; boxes.len()];
    for (rank, &owner) in owners.iter().enumerate() {
        if owner == rank || boxes[rank].iou(&boxes[owner]) < VOTING_IOU {
            continue;
        }
        let weight = (VOTING_POWER * (candidates[rank].score - candidates[owner].score)).exp();
        weights[owner] += weight;
        let (mean, vote) =
            (&mut candidates[owner].region, boxes[rank].turned_near(boxes[owner].angle));
        for (mean, side) in mean.rect.0.iter_mut().zip(vote.rect.0) {
            *mean += (side - *mean) * weight / weights[owner];
        }
        mean.angle += (vote.angle - mean.angle) * weight / weights[owner];
    }
    let kept = candidates.into_iter().enumerate().filter(|(rank, _)| owners[*rank] == *rank);
    kept.map(|(_, candidate)| candidate).collect()
}
