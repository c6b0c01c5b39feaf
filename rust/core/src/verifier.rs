//! Refine and verify: a network scores each candidate, moves its sides, and names its class.

use std::ops::Range;

use crate::boxes::Rect;
use crate::descriptor::Scratch;
use crate::network::BATCH;
use crate::pyramid::Pyramid;
use crate::quantised::{Buffers, Quantised};
use crate::simd::Level;
use crate::{threads, with_scratch};

/// A network's outputs are the log odds of an object, these four moves, then one logit per class.
pub const MOVES: Range<usize> = 1..5;
/// The share of a box's side that one unit of a move stands for.
pub const MOVE_UNIT: f32 = 0.125;

#[derive(Clone, Debug, Default)]
pub struct Candidate {
    pub rect: Rect,
    pub score: f32,
    /// A logit for each class. It is empty if there is only one.
    pub classes: Vec<f32>,
}

/// The network's verdict on each box: the box moved, with its score and classes.
pub fn verify(
    level: Level,
    network: &Quantised,
    classes: usize,
    places: &[(&Pyramid, Rect)],
) -> Vec<Candidate> {
    let descriptor = &network.original.descriptor;
    let batches = threads::map(places.chunks(BATCH), |places| {
        with_scratch!((Scratch, Vec<f32>, Buffers), |(scratch, description, buffers)| {
            description.resize(descriptor.length(), 0.0);
            for (sample, at) in places.iter().enumerate() {
                descriptor.cut(level, *at, 1.0, scratch);
                descriptor.describe(level, scratch, description);
                network.feed(level, buffers, sample, description);
            }
            let outputs = network.forward(level, buffers, places.len());
            let outputs = outputs.chunks(network.original.outputs());
            let verdicts = places.iter().zip(outputs).map(|((_, rect), output)| Candidate {
                rect: moved(rect, &output[MOVES]),
                score: output[0],
                classes: output[MOVES.end..][..if classes > 1 { classes } else { 0 }].to_vec(),
            });
            verdicts.collect::<Vec<_>>()
        })
    });
    batches.into_iter().flatten().collect()
}

fn moved(rect: &Rect, moves: &[f32]) -> Rect {
    // Under half a side each, so that no box turns inside out.
    let share = |side: usize| (moves[side] * MOVE_UNIT).clamp(-0.45, 0.45);
    Rect(std::array::from_fn(|side| rect.0[side] + share(side) * rect.sides()[side % 2]))
}

pub(crate) fn softmax(logits: &[f32]) -> impl Iterator<Item = f32> {
    let top = logits.iter().fold(f32::MIN, |top, logit| top.max(*logit));
    let odds = logits.iter().map(move |logit| (logit - top).max(-30.0).exp());
    let total: f32 = odds.clone().sum();
    odds.map(move |odds| odds / total)
}
