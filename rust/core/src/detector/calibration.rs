//! Corrections that were fitted on held-out images: from score to confidence, and to the box.
//!
//! The networks see every box resized, so they know nothing of its size. Under a fixed camera that
//! says much, both about whether a box is an object and about where its sides lie.

use crate::geometry::{Rect, TurnedRect};

/// The box's correction fades out over this much log size beyond the sizes seen in training.
const FADE: f32 = 0.3;
/// It never changes the logarithm of a side by more than this.
const MAX_CORRECTION: f32 = 0.3;

#[derive(serde::Deserialize)]
pub struct Calibration {
    /// Platt scaling: the line from a score to the log odds of being an object.
    slope: f32,
    intercept: f32,
    by_size: Option<BySize>,
}

#[derive(serde::Deserialize)]
struct BySize {
    /// The middle of the training objects' sizes, and half the range of their logarithms.
    size: f32,
    log_radius: f32,
    /// What the log size, scaled to run from -1 to 1, and its square add to the log odds.
    odds: [f32; 2],
    /// What is added to the log width and to the log height: a weight for each of the two, measured
    /// from `size`, and a constant.
    sides: [[f32; 3]; 2],
}

impl Calibration {
    /// The chance that a box holds an object, and the box corrected.
    pub fn apply(&self, region: TurnedRect, score: f32) -> (f32, TurnedRect) {
        let (mut log_odds, mut region) = (self.slope * score + self.intercept, region);
        if let Some(BySize { size, log_radius, odds, sides }) = &self.by_size {
            let extent = region.rect.sides();
            let [width, height] = extent.map(|side| (side / size).ln());
            let log_size = (width + height) / 2.0;
            let scaled = within(log_size / log_radius, 1.0);
            log_odds += odds[0] * scaled + odds[1] * scaled * scaled;
            let share = 0.5 + within(0.5 - (log_size.abs() - log_radius) / FADE, 0.5);
            let corrected = |axis: usize| {
                let change = sides[axis][0] * width + sides[axis][1] * height + sides[axis][2];
                extent[axis] * (share * within(change, MAX_CORRECTION)).exp()
            };
            region.rect = Rect::around(region.rect.centre(), [0, 1].map(corrected));
        }
        (1.0 / (1.0 + (-log_odds).exp()), region)
    }
}

/// A value limited to so much either side of zero. NaN gives zero.
fn within(value: f32, limit: f32) -> f32 {
    if value.is_nan() { 0.0 } else { value.clamp(-limit, limit) }
}
