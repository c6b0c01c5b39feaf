//! A format 1 context prior in the current format.

use serde_json::{Value, json};

use super::{arrays_of, record};
use crate::error::Result;
use crate::model::record::Record;

pub fn convert(old: &Record) -> Result<Record> {
    let settings = Value::Object(old.fields.clone());
    let recipe = &settings["recipe"];
    let fields = json!({
        "class_names": settings["class_names"],
        "value_range": settings["value_range"],
        "layout": settings["layout"],
        "sampling": {
            "windows_per_patch": recipe["windows_per_patch"],
            "pooling": recipe["pooling"],
            "weighted": recipe["weighted"],
            "moves": recipe["moves"],
            "local": recipe["local"],
            "log_sizes": recipe["log_sizes"],
            "ranking_trees": recipe["ranking_trees"],
            "ranked_patches": recipe["scouts"],
            "rank_exponent": recipe["greed"],
        },
        "training": {
            "recipe": recipe,
            "features": settings["features"],
            "position": settings["position"],
            "images": [],
        },
    });
    let mut new = record(fields, old, &[]);
    for forest in ["regression", "ranking"] {
        let trees = (0..old.get::<u8>(forest)?).map(|at| arrays_of(old, &format!("{forest}.{at}")));
        new.set_parts(forest, trees.collect::<Result<Vec<_>>>()?);
    }
    Ok(new)
}
