//! Conversion of format 1, which version 0.1.0 wrote, to the current format.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::error::{Error, Result, ensure};
use crate::model::record::{ANY, Array, Record};

/// The channels that a format 1 network takes.
const INPUT_CHANNELS: usize = 16;

/// `header` is the JSON that `old` was read from.
pub fn convert(kind: &str, old: &Record, header: &str) -> Result<Record> {
    match kind {
        "detector" => detector(old, header),
        "matcher" => matcher(old),
        "prior" => prior(old),
        _ => Err(Error::invalid("its kind is unknown")),
    }
}

/// Python's JSON without what the standard lacks. NaN and infinities, which users' metadata could
/// hold, become null. Unpaired surrogates, from file names that are not Unicode, become U+FFFD.
pub fn standard_json(text: &str) -> Cow<'_, str> {
    if !["NaN", "Infinity", "\\ud"].iter().any(|sign| text.contains(sign)) {
        return text.into();
    }
    let escape = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let (mut out, mut rest, mut quoted) = (String::new(), text, false);
    while let Some(first) = rest.chars().next() {
        let word = ["NaN", "Infinity", "-Infinity"].into_iter().find(|w| rest.starts_with(w));
        let (length, replacement) = match (escape(rest), word) {
            (Some(0xD800..0xDC00), _) if matches!(escape(&rest[6..]), Some(0xDC00..0xE000)) => {
                (12, None)
            }
            (Some(0xD800..0xE000), _) => (6, Some("\\ufffd")),
            (_, Some(word)) if !quoted => (word.len(), Some("null")),
            _ if rest.starts_with("\\\"") || rest.starts_with("\\\\") => (2, None),
            _ => {
                quoted ^= first == '"';
                (first.len_utf8(), None)
            }
        };
        out += replacement.unwrap_or(&rest[..length]);
        rest = &rest[length..];
    }
    out.into()
}

/// A record of these fields, with arrays taken from an old one and renamed: (old name, new name).
fn record(fields: Value, old: &Record, arrays: &[(&str, &str)]) -> Record {
    let renamed = arrays
        .iter()
        .filter_map(|(from, to)| Some((to.to_string(), old.arrays.get(*from)?.clone())));
    Record { arrays: renamed.collect(), ..Record::new(fields).unwrap_or_default() }
}

/// The arrays under a path.
fn arrays_of(old: &Record, path: &str) -> Result<Record> {
    old.nested(path, &json!({}))
}

fn coder([cell_pixels, threshold, contrast, layers, strides]: [&Value; 5]) -> Value {
    json!({
        "cell_pixels": cell_pixels,
        "gradient_threshold": threshold,
        "local_contrast": contrast,
        "layers_per_octave": layers,
        "strides_per_layer": strides,
    })
}

fn overlap(pair: &Value) -> Value {
    json!({"iou": pair[0], "containment": pair[1]})
}

fn detector(old: &Record, header: &str) -> Result<Record> {
    let settings = Value::Object(old.fields.clone());
    let (assembly, gallery) = (&settings["assembly"], &settings["gallery"]);
    let (recipe, parts) = (&assembly["recipe"], Record::new(assembly.clone())?);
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
            "recipe": recipe,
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

fn prior(old: &Record) -> Result<Record> {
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

fn matcher(old: &Record) -> Result<Record> {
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
