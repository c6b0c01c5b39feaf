//! The model file: safetensors, with one JSON header and a checksum over it all.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use safetensors::SafeTensors;
use safetensors::tensor::TensorView;
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::error::{Error, ErrorKind, Result};
use crate::model::format1;
use crate::model::record::{Array, Record, Values};
use crate::runtime::check_memory;

const FORMAT_VERSION: u64 = 2;
/// The entry of safetensors' metadata that holds the header.
const HEADER_KEY: &str = "dotboost";
/// What comes before the checksum, which is the header's last field.
const CHECKSUM_FIELD: &str = ", \"sha256\": \"";
/// A larger file is refused unread.
const MAX_BYTES: u64 = 1 << 32;

const _: () = assert!(cfg!(target_endian = "little"), "model files are little-endian");

/// What a file holds, in the current format.
pub struct Contents {
    pub kind: String,
    pub record: Record,
}

#[derive(Deserialize)]
struct Header {
    format: u64,
    #[serde(default)]
    kind: String,
    #[serde(default)]
    settings: Value,
}

impl Contents {
    /// Builds the model, if it is of the wanted kind.
    pub fn into_model<T>(self, kind: &str, build: impl FnOnce(Record) -> Result<T>) -> Result<T> {
        if self.kind != kind {
            return Err(refusal(format!("holds a {}, not a {kind}", self.kind.escape_debug())));
        }
        build(self.record).map_err(impossible)
    }
}

pub fn decode(bytes: &[u8]) -> Result<Contents> {
    // The arrays are copied once, and once more into the model's own layout.
    check_memory(bytes.len().saturating_mul(2))?;
    let unreadable = || refusal("is not a dotboost model, or is damaged");
    let (text, arrays) = read_safetensors(bytes).ok_or_else(unreadable)?;
    let json = format1::standard_json(&text);
    let header: Header = serde_json::from_str(&json).map_err(|_| unreadable())?;
    if header.format > FORMAT_VERSION {
        return Err(refusal("was saved by a newer dotboost: upgrade to open it"));
    }
    let (opening, _) = text.rsplit_once(CHECKSUM_FIELD).ok_or_else(unreadable)?;
    if text != with_checksum(opening, &arrays) {
        return Err(refusal("is damaged: its checksum does not match"));
    }
    let record = Record { arrays, ..Record::new(header.settings).map_err(impossible)? };
    let record = match header.format {
        FORMAT_VERSION if json == text => record,
        1 => format1::convert(&header.kind, &record, &json).map_err(impossible)?,
        _ => return Err(unreadable()),
    };
    Ok(Contents { kind: header.kind, record })
}

pub fn encode(kind: &str, record: &Record) -> Result<Vec<u8>> {
    let header = json!({"format": FORMAT_VERSION, "kind": kind, "settings": record.fields});
    let header = header.to_string();
    let text = with_checksum(&header[..header.len() - 1], &record.arrays);
    let views = record.arrays.iter().map(|(name, array)| {
        let (dtype, _, bytes) = array.values.raw();
        Ok((name, TensorView::new(dtype, array.shape.clone(), bytes)?))
    });
    let metadata = HashMap::from([(HEADER_KEY.to_string(), text)]);
    (views.collect::<std::result::Result<Vec<_>, _>>())
        .and_then(|views| safetensors::serialize(views, Some(metadata)))
        .map_err(|error| Error::invalid(format!("cannot store the model: {error}")))
}

/// Reads a file and decodes it, with the file's name in any error.
pub fn load<T>(path: &Path, decode: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
    let bytes = fs::metadata(path).and_then(|status| match status.len() {
        _ if !status.is_file() => Err(io::Error::other("it is not a file")),
        MAX_BYTES.. => Err(io::ErrorKind::FileTooLarge.into()),
        _ => fs::read(path),
    });
    decode(&bytes.map_err(|error| io_error("read", path, &error))?)
        .map_err(|error| Error::new(error.kind(), format!("{}: {error}", path.display())))
}

/// Writes beside the path and then renames, so that a failure leaves the old file whole.
pub fn save(path: &Path, bytes: &[u8]) -> Result<()> {
    let draft = path.with_file_name(format!(".dotboost-{:016x}.tmp", fastrand::u64(..)));
    let written = File::create_new(&draft)
        .and_then(|mut file| file.write_all(bytes).and_then(|()| file.sync_all()))
        .and_then(|()| fs::rename(&draft, path));
    written.map_err(|error| {
        let _ = fs::remove_file(&draft);
        io_error("write", path, &error)
    })
}

type Arrays = BTreeMap<String, Arc<Array>>;

fn read_safetensors(bytes: &[u8]) -> Option<(String, Arrays)> {
    let (header_length, metadata) = SafeTensors::read_metadata(bytes).ok()?;
    let data = bytes.get(size_of::<u64>() + header_length..)?;
    let mut arrays = Arrays::new();
    for (name, info) in metadata.tensors() {
        let values = data.get(info.data_offsets.0..info.data_offsets.1)?;
        let values = Values::from_bytes(info.dtype, values)?;
        arrays.insert(name, Arc::new(Array { shape: info.shape.clone(), values }));
    }
    Some((metadata.metadata().as_ref()?.get(HEADER_KEY)?.clone(), arrays))
}

/// Closes a header that lacks its last brace, with the checksum of it and of the arrays.
fn with_checksum(opening: &str, arrays: &Arrays) -> String {
    let layout = arrays
        .iter()
        .map(|(name, array)| format!("{name:?}: [{:?}, {:?}]", array.values.raw().1, array.shape));
    let layout = layout.collect::<Vec<_>>().join(", ");
    let mut digest = Sha256::new_with_prefix(format!("[{opening}}}, {{{layout}}}]"));
    arrays.values().for_each(|array| digest.update(array.values.raw().2));
    format!("{opening}{CHECKSUM_FIELD}{:x}\"}}", digest.finalize())
}

fn refusal(predicate: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::InvalidModel, format!("the file {predicate}"))
}

fn impossible(error: Error) -> Error {
    match error.kind() {
        ErrorKind::OutOfMemory => error,
        _ => refusal(format!("holds an impossible model: {error}")),
    }
}

fn io_error(verb: &str, path: &Path, error: &io::Error) -> Error {
    Error::new(ErrorKind::Io, format!("cannot {verb} {}: {error}", path.display()))
}
