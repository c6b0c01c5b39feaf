//! What a box's size says of its class. The networks cannot see it: every box is resized for them.

use crate::detector::candidate::Candidate;
use crate::error::{Result, ensure};
use crate::model::record::Record;

/// The log sizes of a class follow Student's t with this many degrees of freedom. Its tails are
/// heavy, so a size unlike any in training says little, and appearance decides.
const DEGREES_OF_FREEDOM: f32 = 4.0;

#[derive(serde::Deserialize)]
struct ClassSize {
    size: f32,
    log_deviation: f32,
}

/// The distribution of each class's size, or of none.
pub struct ClassSizes(Vec<ClassSize>);

impl ClassSizes {
    pub fn from_record(record: &Record, classes: usize) -> Result<Self> {
        let each = record.get::<Option<Vec<ClassSize>>>("class_sizes")?.unwrap_or_default();
        ensure!([0, classes].contains(&each.len()), "expected the sizes of {classes} classes");
        let possible = |own: &ClassSize| own.size >= 0.01 && own.log_deviation >= 0.001;
        ensure!(each.iter().all(possible), "a class's size is out of range");
        Ok(Self(each))
    }

    /// Adds the log likelihood of a candidate's size to each class's logit.
    pub fn apply(&self, candidate: &mut Candidate) {
        let size = candidate.region.rect.size();
        for (logit, own) in candidate.class_logits.iter_mut().zip(&self.0) {
            let deviations = (size / own.size).ln() / own.log_deviation;
            let tail = (deviations * deviations / DEGREES_OF_FREEDOM).ln_1p();
            *logit -= (DEGREES_OF_FREEDOM + 1.0) / 2.0 * tail + own.log_deviation.ln();
        }
    }
}
