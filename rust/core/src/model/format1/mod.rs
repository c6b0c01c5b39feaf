//! Conversion of format 1, which version 0.1.0 wrote, to the current format.

mod detector;
mod matcher;
mod prior;

use std::borrow::Cow;

use serde_json::{Value, json};

use crate::error::{Error, Result};
use crate::model::record::Record;

/// `header` is the JSON that `old` was read from.
pub fn convert(kind: &str, old: &Record, header: &str) -> Result<Record> {
    match kind {
        "detector" => detector::convert(old, header),
        "matcher" => matcher::convert(old),
        "prior" => prior::convert(old),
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
    Record::new(fields).unwrap_or_default().with_arrays(renamed)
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
