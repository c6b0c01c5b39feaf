//! A format 1 matcher in the current format.

use serde_json::{Value, json};

use super::{coder, record};
use crate::error::Result;
use crate::model::record::Record;

pub fn convert(old: &Record) -> Result<Record> {
    let fields = json!({
        "threshold": old.get::<Value>("threshold")?,
        "coder": coder(old.get::<[Value; 5]>("coder")?.each_ref()),
        "training": {"mask_learning": old.get::<Value>("mask_learning")?},
    });
    let mut new = record(fields, old, &[("backgrounds", "training.backgrounds")]);
    let templates = (0..)
        .zip(old.get::<Vec<Value>>("templates")?)
        .map(|(index, fields): (usize, _)| template(&old.nested(&index.to_string(), &fields)?));
    new.set_parts("templates", templates.collect::<Result<Vec<_>>>()?);
    Ok(new)
}

fn template(old: &Record) -> Result<Record> {
    let mut fields = old.fields.clone();
    fields.remove("pixels");
    let arrays = ["flats", "hull", "freedom", "views.poses", "views.counts", "views.cells"];
    fields.insert("views".into(), json!({}));
    let mut new = record(fields.into(), old, &arrays.map(|name| (name, name)));
    let outlines = (0..).zip(old.get::<Vec<f32>>("pixels")?).map(|(index, pixel): (usize, _)| {
        record(json!({"pixel": pixel}), old, &[(&format!("outline.{index}"), "points")])
    });
    new.set_parts("outlines", outlines);
    Ok(new)
}
