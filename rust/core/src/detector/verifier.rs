//! The second stage of detection: networks score each candidate, regress its box and classify it.

use std::ops::Range;

use crate::error::{Result, ensure};
use crate::geometry::{Overlap, Rect, suppress};
use crate::image::pyramid::Pyramid;
use crate::model::record::Record;
use crate::nn::descriptor::Scratch;
use crate::nn::network::{BATCH, Network};
use crate::nn::quantised::{Buffers, QuantisedNetwork};
use crate::runtime::Workspace;
use crate::runtime::simd::Level;
use crate::runtime::threads;

/// A network's outputs are the log odds of an object, these offsets of the box's sides, then one logit per class.
pub const BOX_OFFSETS: Range<usize> = 1..5;
/// The share of a box's side that one unit of an offset stands for.
pub const OFFSET_UNIT: f32 = 0.125;

/// A merged box must overlap its keeper this much to have a say in where it lies.
const VOTING_IOU: f32 = 0.55;
/// Candidates are verified in strips of this many pixels, so neighbours find their pixels in cache.
const STRIP: u32 = 128;
const MAX_STAGES: usize = 16;

/// Some networks, and the passes that they make over the candidates.
pub struct Verifier {
    networks: Vec<QuantisedNetwork>,
    stages: Vec<Stage>,
    classes: usize,
}

/// One pass of a network, followed by suppression.
#[derive(serde::Deserialize)]
struct Stage {
    network: usize,
    /// The share of the previous score that is added to the network's.
    previous_weight: f32,
    /// Candidates that score less are dropped.
    min_score: f32,
    /// But this many of the best always stay, so that an unfamiliar object reaches the next stage.
    min_kept: usize,
    overlap: Overlap,
}

#[derive(Clone, Debug, Default)]
pub struct Candidate {
    pub rect: Rect,
    pub score: f32,
    /// A logit for each class. It is empty if there is only one.
    pub class_logits: Vec<f32>,
}

impl Verifier {
    pub fn from_record(record: &Record, classes: usize) -> Result<Self> {
        let networks = record.parts("networks", |part| {
            let network = Network::from_record(&part)?;
            check_outputs(&network, classes)?;
            Ok(QuantisedNetwork::new(network))
        })?;
        let stages: Vec<Stage> = record.get("stages")?;
        ensure!(stages.len() <= MAX_STAGES, "a verifier may have at most {MAX_STAGES} stages");
        ensure!(
            stages.iter().all(|stage| stage.network < networks.len()),
            "a stage has no network"
        );
        Ok(Self { networks, stages, classes })
    }

    pub fn is_empty(&self) -> bool {
        self.stages.is_empty()
    }

    /// The finest sampling of the image that objects from `min_size` up need.
    pub fn finest_step(&self, min_size: f32) -> f32 {
        let patches = self.networks.iter().map(|network| network.original.descriptor.inner());
        patches.map(|[width, height]| min_size / (width * height).sqrt()).fold(f32::MAX, f32::min)
    }

    /// The candidates that pass every stage, best first.
    pub fn run(
        &self,
        workspace: &Workspace,
        pyramid: &Pyramid,
        all: Vec<Candidate>,
    ) -> Vec<Candidate> {
        self.stages.iter().fold(all, |left, stage| self.run_stage(workspace, stage, pyramid, left))
    }

    fn run_stage(
        &self,
        workspace: &Workspace,
        stage: &Stage,
        pyramid: &Pyramid,
        mut before: Vec<Candidate>,
    ) -> Vec<Candidate> {
        before.sort_by_key(|Candidate { rect, .. }| (rect.0[1] as u32 / STRIP, rect.0[0] as u32));
        let regions: Vec<_> = before.iter().map(|candidate| (pyramid, candidate.rect)).collect();
        let mut after = verify(workspace, &self.networks[stage.network], self.classes, &regions);
        for (after, before) in after.iter_mut().zip(before) {
            after.score += stage.previous_weight * before.score;
            for (logit, earlier) in after.class_logits.iter_mut().zip(&before.class_logits) {
                *logit += stage.previous_weight * earlier;
            }
            after.rect = after.rect.clipped(pyramid.size);
        }
        after.retain(|after| after.rect.area() >= 1.0);
        after.sort_by(|a, b| b.score.total_cmp(&a.score));
        let mut merged = merge(workspace.level, after, stage.overlap);
        let passing = merged.partition_point(|one| one.score >= stage.min_score);
        merged.truncate(passing.max(stage.min_kept));
        merged
    }
}

/// Refuses a network that lacks an output for one of the classes.
pub fn check_outputs(network: &Network, classes: usize) -> Result<()> {
    ensure!(
        classes <= network.outputs() - BOX_OFFSETS.end,
        "too few outputs for {classes} classes"
    );
    Ok(())
}

/// Suppression with box voting: a kept box moves to the weighted mean of those merged into it.
fn merge(level: Level, mut candidates: Vec<Candidate>, overlap: Overlap) -> Vec<Candidate> {
    let rects: Vec<Rect> = candidates.iter().map(|candidate| candidate.rect).collect();
    let owners = suppress(level, &rects, overlap);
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

/// Runs a network on each box, and returns the box regressed, with its score and classes.
pub fn verify(
    workspace: &Workspace,
    network: &QuantisedNetwork,
    classes: usize,
    regions: &[(&Pyramid, Rect)],
) -> Vec<Candidate> {
    let (descriptor, level) = (&network.original.descriptor, workspace.level);
    let batches = threads::map(regions.chunks(BATCH), |regions| {
        workspace.with_scratch(
            |(scratch, description, buffers): &mut (Scratch, Vec<f32>, Buffers)| {
                description.resize(descriptor.length(), 0.0);
                for (sample, at) in regions.iter().enumerate() {
                    descriptor.cut(level, *at, 1.0, scratch);
                    descriptor.describe(level, scratch, description);
                    network.feed(level, buffers, sample, description);
                }
                let outputs = network.forward(level, buffers, regions.len());
                let outputs = outputs.chunks(network.original.outputs());
                let results = regions.iter().zip(outputs).map(|((_, rect), output)| Candidate {
                    rect: regressed(rect, &output[BOX_OFFSETS]),
                    score: output[0],
                    class_logits: output[BOX_OFFSETS.end..]
                        [..if classes > 1 { classes } else { 0 }]
                        .to_vec(),
                });
                results.collect::<Vec<_>>()
            },
        )
    });
    batches.into_iter().flatten().collect()
}

fn regressed(rect: &Rect, offsets: &[f32]) -> Rect {
    // Under half a side each, so that no box turns inside out.
    let share = |side: usize| (offsets[side] * OFFSET_UNIT).clamp(-0.45, 0.45);
    Rect(std::array::from_fn(|side| rect.0[side] + share(side) * rect.sides()[side % 2]))
}

pub(crate) fn softmax(logits: &[f32]) -> impl Iterator<Item = f32> {
    let top = logits.iter().fold(f32::MIN, |top, logit| top.max(*logit));
    let odds = logits.iter().map(move |logit| (logit - top).max(-30.0).exp());
    let total: f32 = odds.clone().sum();
    odds.map(move |odds| odds / total)
}
