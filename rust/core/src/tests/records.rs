//! Parts of models, built by hand.

use serde_json::{Value, json};

use crate::model::record::{Array, Element, Record};

pub const SAVED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/saved");

pub fn record(fields: Value) -> Record {
    Record::new(fields).unwrap()
}

impl Record {
    /// With these fields added or replaced.
    pub(super) fn with(mut self, fields: Value) -> Self {
        self.fields.extend(record(fields).fields);
        self
    }

    pub(super) fn with_array<T: Element>(
        mut self,
        name: &str,
        shape: &[usize],
        values: Vec<T>,
    ) -> Self {
        self.arrays.insert(name.into(), Array::new(shape, values));
        self
    }

    pub(super) fn with_parts(mut self, name: &str, parts: impl IntoIterator<Item = Self>) -> Self {
        self.set_parts(name, parts);
        self
    }
}

/// A cascade of one template, which accepts from a similarity of `least` up. Each matching cell
/// from there on scores 8, which is a quarter in log odds.
pub fn cascade(template: Vec<u8>, columns: usize, least: u8) -> Record {
    let size_bonus = json!({"from_size": 1, "per_octave": 0});
    record(json!({"class_id": 0, "margin": 1, "row_step": 1, "size_bonus": size_bonus}))
        .with_array("templates", &[1, template.len() / columns, columns], template)
        .with_array("offsets", &[1], vec![least - 1])
        .with_array("tables", &[1, 16], (0..16).map(|entry| 8 * entry as i8).collect())
        .with_array("rejection_thresholds", &[1], vec![1i16])
        .with_array("log_aspects", &[1], vec![0f32])
        .with_array("has_aspect", &[1], vec![0u8])
}

/// A network that gives these outputs, and then zeros, whatever it is shown.
pub fn constant_network(outputs: &[f32]) -> Record {
    let biases = outputs.iter().copied().chain([0.0; 16]).take(16).collect();
    let layer = record(json!({"type": "convolution", "stride": 1, "activation": "none"}))
        .with_array("weights", &[2, 2, 16, 16], vec![0f32; 1024])
        .with_array("biases", &[16], biases);
    record(json!({"input": {"type": "gradients", "columns": 2, "rows": 2, "margin": 1}}))
        .with_parts("layers", [layer])
}

/// A stage of the first network that drops and merges nothing, but for these changes.
pub fn stage(changes: Value) -> Value {
    let plain = json!({
        "network": 0, "previous_weight": 1, "min_score": -99, "min_kept": 0, "overlap": overlap(1.0, 2.0)
    });
    record(plain).with(changes).fields.into()
}

pub fn overlap(iou: f32, containment: f32) -> Value {
    json!({"iou": iou, "containment": containment})
}
