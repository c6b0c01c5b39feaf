//! The second stage of detection: networks score each candidate, regress its box and classify it.

use std::ops::Range;

use crate::detector::candidate::Candidate;
use crate::detector::merging::{Merging, merge};
use crate::error::{Result, ensure};
use crate::geometry::{Rect, TurnedRect};
use crate::image::pyramid::Pyramid;
use crate::model::record::Record;
use crate::nn::network::Network;
use crate::nn::patch::Patch;
use crate::nn::quantised::QuantisedNetwork;
use crate::runtime::{Workspace, sort_ascending, sort_descending};

/// A network's outputs are the log odds of an object, these offsets of the box's sides, then one
/// logit per class. For turned boxes, its last output is the offset of the angle.
pub const BOX_OFFSETS: Range<usize> = 1..5;
/// The share of a box's side, or the radians, that one unit of an offset stands for.
pub const OFFSET_UNIT: f32 = 0.125;
/// The largest offset: under half a side, so that no box turns inside out.
const MAX_OFFSET: f32 = 0.45;
/// Candidates are verified in strips of this many pixels, so neighbours find their pixels in cache.
const STRIP: u32 = 128;
const MAX_STAGES: usize = 16;

/// Some networks, and the passes that they make over the candidates.
pub struct Verifier {
    networks: Vec<QuantisedNetwork>,
    stages: Vec<Stage>,
    head: Head,
    /// The area of image to which a stage's `min_kept` applies. A larger one keeps more.
    typical_area: Option<f32>,
}

/// What a network's outputs hold.
#[derive(Clone, Copy)]
pub struct Head {
    pub classes: usize,
    pub oriented: bool,
}

/// One pass of a network, followed by suppression.
#[derive(serde::Deserialize)]
struct Stage {
    network: usize,
    /// The share of the previous score and class logits that is added to the network's.
    previous_weight: f32,
    /// The share of the network's offsets that is applied, if not all.
    offset_weight: Option<f32>,
    /// Whether the network sees each candidate's mirror image, as a second opinion.
    #[serde(default)]
    mirrored: bool,
    /// Candidates that score less are dropped.
    min_score: f32,
    /// But this many of the best always stay, so that an unfamiliar object reaches the next stage.
    min_kept: usize,
    #[serde(flatten)]
    merging: Merging,
}

impl Verifier {
    pub fn from_record(record: &Record, head: Head) -> Result<Self> {
        let networks = record.parts("networks", |part| {
            let network = QuantisedNetwork::new(Network::from_record(&part)?);
            head.check(network.outputs())?;
            Ok(network)
        })?;
        let stages: Vec<Stage> = record.get("stages")?;
        ensure!(stages.len() <= MAX_STAGES, "a verifier may have at most {MAX_STAGES} stages");
        ensure!(
            stages.iter().all(|stage| stage.network < networks.len()),
            "a stage has no network"
        );
        let typical_area = record.get::<Option<f32>>("typical_area")?.filter(|area| *area >= 1.0);
        Ok(Self { networks, stages, head, typical_area })
    }

    pub fn is_empty(&self) -> bool {
        self.stages.is_empty()
    }

    /// The finest sampling of the image that objects from `min_size` up need.
    pub fn finest_step(&self, min_size: f32) -> f32 {
        self.networks.iter().map(|own| min_size / own.object_pixels()).fold(f32::MAX, f32::min)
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
        mut candidates: Vec<Candidate>,
    ) -> Vec<Candidate> {
        sort_ascending(&mut candidates, |one| {
            let [left, top, ..] = one.region.rect.0.map(|side| side as u32);
            u64::from(top / STRIP) << 32 | u64::from(left)
        });
        let shown = |region: TurnedRect| if stage.mirrored { swapped(region) } else { region };
        let patches: Vec<_> =
            candidates.iter().map(|one| Patch { pyramid, region: shown(one.region) }).collect();
        let network = &self.networks[stage.network];
        let outputs = network.run(workspace, &patches);
        for (one, output) in candidates.iter_mut().zip(outputs.chunks(network.outputs())) {
            one.score = output[0] + stage.previous_weight * one.score;
            let logits = self.head.class_logits(output);
            one.class_logits.resize(logits.len(), 0.0);
            for (sum, logit) in one.class_logits.iter_mut().zip(logits) {
                *sum = logit + stage.previous_weight * *sum;
            }
            let share = stage.offset_weight.unwrap_or(1.0);
            one.region = shown(self.head.regressed(shown(one.region), output, share));
            if !self.head.oriented {
                one.region.rect = one.region.rect.clipped(pyramid.size);
            }
        }
        candidates.retain(|one| one.region.bounds().clipped(pyramid.size).area() >= 1.0);
        sort_descending(&mut candidates, |one| one.score);
        let mut merged = merge(workspace.level, candidates, &stage.merging);
        let passing = merged.partition_point(|one| one.score >= stage.min_score);
        let area = Rect::of_image(pyramid.size).area();
        let frames = self.typical_area.map_or(1.0, |typical| (area / typical).max(1.0));
        merged.truncate(passing.max((stage.min_kept as f32 * frames) as usize));
        merged
    }
}

/// The box with its left and right sides swapped, which stands for its mirror image.
fn swapped(TurnedRect { rect: Rect([x0, y0, x1, y1]), angle }: TurnedRect) -> TurnedRect {
    TurnedRect { rect: Rect([x1, y0, x0, y1]), angle }
}

impl Head {
    /// Refuses a network with too few outputs.
    pub fn check(self, outputs: usize) -> Result<()> {
        let needed = BOX_OFFSETS.end + self.classes + usize::from(self.oriented);
        ensure!(outputs >= needed, "expected at least {needed} outputs, got {outputs}");
        Ok(())
    }

    /// A box moved by a share of the offsets in a network's output.
    pub fn regressed(self, region: TurnedRect, output: &[f32], share: f32) -> TurnedRect {
        let offset = |at: usize| (output[at] * OFFSET_UNIT * share).clamp(-MAX_OFFSET, MAX_OFFSET);
        let (Rect(sides), extent) = (region.rect, region.rect.sides());
        let moved = |side: usize| sides[side] + offset(BOX_OFFSETS.start + side) * extent[side % 2];
        let mut region = region.with_sides(Rect(std::array::from_fn(moved)));
        if self.oriented {
            region.angle += offset(output.len() - 1) * extent[0].signum();
        }
        region
    }

    /// A logit for each class, or none if there is only one.
    fn class_logits(self, output: &[f32]) -> &[f32] {
        &output[BOX_OFFSETS.end..][..if self.classes > 1 { self.classes } else { 0 }]
    }
}
