//! A format 1 detector in the current format.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::{arrays_of, coder, record};
use crate::error::{Error, Result, ensure};
use crate::model::record::{ANY, Array, Record};

/// The channels that a format 1 network takes.
const INPUT_CHANNELS: usize = 16;

fn overlap(pair: &Value) -> Value {
    json!({"iou": pair[0], "containment": pair[1]})
}

pub fn convert(old: &Record, header: &str) -> Result<Record> {
    let settings = Value::Object(old.fields.clone());
    let (assembly, gallery) = (&settings["assembly"], &settings["gallery"]);
    let (recipe, parts) = (&assembly["recipe"], Record::new(assembly.clone())?);
    // A similarity never counted further, whatever the recipe asked for.
    let mut kept_recipe = Record::new(recipe.clone())?;
    let cells = kept_recipe.get::<u64>("template_cells")?.min(256);
    kept_recipe.fields.insert("template_cells".into(), cells.into());
    let stages = parts.get::<Vec<Value>>("stages")?.into_iter().map(|stage| {
        json!({
            "network": stage["network"],
            "previous_weight": stage["carry"],
            "min_score": stage["floor"],
            "min_kept": stage["spared"],
            "overlap": overlap(&stage["overlap"]),
        })
    });
    let fields = json!({
        "class_names": settings["class_names"],
        "threshold": settings["threshold"],
        "min_size": settings["min_size"],
        "colour": settings["colour"],
        "value_range": settings["value_range"],
        "coder": coder(
            ["cell_pixels", "gradient_threshold", "local_contrast", "layers_per_octave", "strides_per_layer"]
                .map(|name| &recipe[name])
        ),
        "overlap": overlap(&assembly["overlap"]),
        "stages": stages.collect::<Vec<_>>(),
        "calibration": {"slope": assembly["calibration"][0], "intercept": assembly["calibration"][1]},
        "training": {
            "recipe": kept_recipe.fields,
            "estimate": settings["estimate"],
            "mirrored": settings["mirrored"],
            "images": [],
        },
        "gallery": {
            "metadata": raw_metadata(header)?,
            "sources": gallery["sources"],
            "coder": gallery["coder"],
        },
    });
    let kept =
        ["gallery.templates", "gallery.outlines", "gallery.entries"].map(|name| (name, name));
    let mut new = record(fields, old, &kept);
    let cascades =
        (0..).zip(parts.get::<Vec<usize>>("cascade_classes")?).map(|(index, class_id)| {
            cascade(&arrays_of(old, &format!("cascade.{index}"))?, class_id, &recipe["row_step"])
        });
    new.set_parts("cascades", cascades.collect::<Result<Vec<_>>>()?);
    let networks = (0..)
        .zip(parts.get("networks").map(Vec::<OldNetwork>::into_iter)?)
        .map(|(index, shape)| network(shape, old.array(&format!("network.{index}"), [ANY])?.0));
    new.set_parts("networks", networks.collect::<Result<Vec<_>>>()?);
    Ok(new)
}

/// The examples' metadata as the JSON text that was written, so that no digit of it is lost.
fn raw_metadata(header: &str) -> Result<&str> {
    let mut text = header;
    for name in ["settings", "gallery", "metadata"] {
        let fields = serde_json::from_str::<std::collections::HashMap<String, &RawValue>>(text);
        let field = fields.ok().and_then(|fields| fields.get(name).copied());
        text = field.ok_or_else(|| Error::invalid(format!("no {name}")))?.get();
    }
    Ok(text)
}

fn cascade(old: &Record, class_id: usize, row_step: &Value) -> Result<Record> {
    let bonus = old.array::<f32, 1>("favour", [2])?.0;
    let fields = json!({
        "class_id": class_id,
        "margin": 1,
        "row_step": row_step,
        "size_bonus": {"from_size": bonus[0], "per_octave": bonus[1]},
    });
    let arrays = [
        ("templates", "templates"),
        ("offsets", "offsets"),
        ("tables", "tables"),
        ("floors", "rejection_thresholds"),
        ("portraits", "cluster_means"),
    ];
    let mut new = record(fields, old, &arrays);
    // NaN marked a template that came from no example.
    let (aspects, shape) = old.array::<f32, 1>("aspects", [ANY])?;
    let known = aspects.iter().map(|aspect| u8::from(!aspect.is_nan())).collect();
    let values = aspects.iter().map(|aspect| if aspect.is_nan() { 0.0 } else { *aspect }).collect();
    new.arrays.insert("has_aspect".into(), Array::new(&shape, known));
    new.arrays.insert("log_aspects".into(), Array::new(&shape, values));
    Ok(new)
}

#[derive(Deserialize)]
struct OldNetwork {
    columns: u16,
    rows: u16,
    margin: f32,
    /// Each layer's kernel columns and rows, cut down to its input; its stride; and its channels.
    layers: Vec<[u16; 4]>,
}

fn network(old: OldNetwork, mut parameters: &[f32]) -> Result<Record> {
    let input = json!({"type": "gradients", "columns": old.columns, "rows": old.rows, "margin": old.margin});
    let (mut grid, mut inputs) = ([old.columns, old.rows].map(usize::from), INPUT_CHANNELS);
    let mut layers = Vec::new();
    for (index, layer) in old.layers.iter().enumerate() {
        let [columns, rows, stride, outputs] = layer.map(usize::from);
        let shape = [rows.min(grid[1]), columns.min(grid[0]), inputs, outputs];
        let count = shape.iter().fold(1usize, |count, side| count.saturating_mul(*side));
        ensure!(stride > 0 && count.saturating_add(outputs) <= parameters.len(), "too few weights");
        let activation = if index + 1 < old.layers.len() { "relu" } else { "none" };
        let mut layer = Record::new(
            json!({"type": "convolution", "stride": stride, "activation": activation}),
        )?;
        let (weights, biases) = (&parameters[..count], &parameters[count..count + outputs]);
        layer.arrays.insert("weights".into(), Array::new(&shape, weights.to_vec()));
        layer.arrays.insert("biases".into(), Array::new(&[outputs], biases.to_vec()));
        layers.push(layer);
        grid = [(grid[0] - shape[1]) / stride + 1, (grid[1] - shape[0]) / stride + 1];
        (inputs, parameters) = (outputs, &parameters[count + outputs..]);
    }
    ensure!(parameters.is_empty(), "too many weights");
    let mut new = Record::new(json!({"input": input}))?;
    new.set_parts("layers", layers);
    Ok(new)
}
