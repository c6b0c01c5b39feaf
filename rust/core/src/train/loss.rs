//! The verifier's loss: logistic for objectness, Huber for the box, and softmax for the class.

use crate::detector::candidate::softmax;
use crate::detector::verifier::BOX_OFFSETS;

/// Below this error, in units of an offset, the box's loss is quadratic.
const HUBER_DELTA: f32 = 0.25;

/// What a network should say of one patch.
#[derive(Clone, Copy, Debug, Default)]
pub struct Target {
    /// The chance of an object.
    pub objectness: f32,
    /// The offsets to the object's sides, and their weight in the loss.
    pub offsets: [f32; 4],
    pub box_weight: f32,
    /// The offset to the object's angle, for a network whose last output is that.
    pub turn: Option<f32>,
    pub class: Option<usize>,
}

impl Target {
    /// The number of values in a row.
    pub const COLUMNS: usize = 8;

    /// From objectness, four offsets, their weight, the turn or NaN, and the class or -1.
    pub fn from_row(row: [f32; Self::COLUMNS], classes: usize) -> Self {
        let [objectness, offsets @ .., box_weight, turn, class] = row;
        let class = (0.0..classes as f32).contains(&class).then_some(class as usize);
        Self { objectness, offsets, box_weight, turn: (!turn.is_nan()).then_some(turn), class }
    }

    /// Sets the loss's gradient at the outputs that it depends on.
    pub fn gradient(&self, output: &[f32], classes: usize, gradient: &mut [f32]) {
        gradient[0] = 1.0 / (1.0 + (-output[0].max(-30.0)).exp()) - self.objectness;
        let turn = self.turn.map(|turn| (output.len() - 1, turn));
        for (at, target) in BOX_OFFSETS.zip(self.offsets).chain(turn) {
            gradient[at] = self.box_weight * ((output[at] - target) / HUBER_DELTA).clamp(-1.0, 1.0);
        }
        if let Some(class) = self.class {
            let chances = softmax(&output[BOX_OFFSETS.end..][..classes]).enumerate();
            for (gradient, (index, chance)) in gradient[BOX_OFFSETS.end..].iter_mut().zip(chances) {
                *gradient = chance - f32::from(index == class);
            }
        }
    }
}
