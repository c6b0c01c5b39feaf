//! A possible object, on its way through the stages.

use crate::geometry::TurnedRect;

#[derive(Clone, Debug, Default)]
pub struct Candidate {
    pub region: TurnedRect,
    pub score: f32,
    /// A logit for each class. It is empty if there is only one.
    pub class_logits: Vec<f32>,
}

impl Candidate {
    /// The likeliest class, and its chance.
    pub fn best_class(&self) -> (usize, f32) {
        let chances = softmax(&self.class_logits).enumerate();
        chances.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or((0, 1.0))
    }
}

pub(crate) fn softmax(logits: &[f32]) -> impl Iterator<Item = f32> {
    let top = logits.iter().fold(f32::MIN, |top, logit| top.max(*logit));
    let odds = logits.iter().map(move |logit| (logit - top).max(-30.0).exp());
    let total: f32 = odds.clone().sum();
    odds.map(move |odds| odds / total)
}
