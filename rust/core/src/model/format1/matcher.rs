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

/// Format 1 kept no picture, so the template is judged by its edges and its interior points.
fn template(old: &Record) -> Result<Record> {
    let mut fields = json!({
        "scored_level": old.get::<Value>("judged")?,
        "scales": old.array::<f64, 2>("freedom", [2, 2])?.0[2..],
        "symmetry": {"centre": [0, 0], "period": old.get::<Value>("period")?},
        // An edge that accepts either polarity says so itself.
        "polarity": true,
        "color": true,
        "tilt": 0,
        "is_outlined": false,
        "middle": [],
        "views": {},
    });
    for name in ["name", "size", "origin", "anchor", "angles"] {
        fields[name] = old.get(name)?;
    }
    let same = ["hull", "views.poses", "views.counts", "views.cells"].map(|name| (name, name));
    let mut new = record(fields, old, &[&same[..], &[("flats", "interior")]].concat());
    let levels = (0..).zip(old.get::<Vec<f32>>("pixels")?).map(|(index, pixel): (usize, _)| {
        record(json!({"pixel": pixel}), old, &[(&format!("outline.{index}"), "edges")])
    });
    new.set_parts("levels", levels);
    Ok(new)
}
