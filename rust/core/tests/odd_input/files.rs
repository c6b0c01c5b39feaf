//! A model file taken apart, changed, and put together again as docs/model-file.md describes.

use std::collections::{BTreeMap, HashMap};
use std::fmt;

use fastrand::Rng;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::{odd_number, pick};

#[derive(Clone)]
pub struct ModelFile {
    /// Without its checksum.
    header: Value,
    arrays: BTreeMap<String, Array>,
}

#[derive(Clone)]
struct Array {
    dtype: Dtype,
    shape: Vec<usize>,
    bytes: Vec<u8>,
}

impl ModelFile {
    /// One that has no arrays.
    pub fn new(kind: &str, settings: Value) -> Self {
        Self {
            header: json!({"format": 2, "kind": kind, "settings": settings}),
            arrays: BTreeMap::new(),
        }
    }

    pub fn read(file: &[u8]) -> Self {
        let metadata = SafeTensors::read_metadata(file).unwrap().1;
        let mut header: Value =
            serde_json::from_str(&metadata.metadata().as_ref().unwrap()["dotboost"]).unwrap();
        header.as_object_mut().unwrap().remove("sha256");
        let arrays = SafeTensors::deserialize(file).unwrap().tensors().into_iter();
        let arrays = arrays.map(|(name, view)| {
            let (shape, bytes) = (view.shape().to_vec(), view.data().to_vec());
            (name, Array { dtype: view.dtype(), shape, bytes })
        });
        Self { header, arrays: arrays.collect() }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let header = self.header.to_string();
        let layout = (self.arrays.iter())
            .map(|(name, array)| format!("{name:?}: [{:?}, {:?}]", array.type_name(), array.shape));
        let layout = layout.collect::<Vec<_>>().join(", ");
        let mut digest = Sha256::new_with_prefix(format!("[{header}, {{{layout}}}]"));
        self.arrays.values().for_each(|array| digest.update(&array.bytes));
        let opening = header.strip_suffix('}').unwrap();
        let text = format!("{opening}, \"sha256\": \"{:x}\"}}", digest.finalize());
        let views = self.arrays.iter().map(|(name, Array { dtype, shape, bytes })| {
            (name, TensorView::new(*dtype, shape.clone(), bytes).unwrap())
        });
        safetensors::serialize(views, Some(HashMap::from([("dotboost".into(), text)]))).unwrap()
    }

    /// Changes one field or array, and says how.
    pub fn change(&mut self, rng: &mut Rng) -> String {
        if self.arrays.is_empty() || rng.bool() {
            let mut paths = Vec::new();
            list_paths(&self.header["settings"], "/settings".into(), &mut paths);
            let path = pick_evenly(rng, paths);
            let field = self.header.pointer_mut(&path).unwrap();
            change_field(field, rng);
            return format!("{path} = {:.60}", field.to_string());
        }
        let name = pick_evenly(rng, self.arrays.keys().cloned().collect());
        format!("{name}: {}", self.arrays.get_mut(&name).unwrap().change(rng))
    }
}

impl fmt::Display for ModelFile {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "a {} of format {}", self.header["kind"], self.header["format"])
    }
}

fn list_paths(value: &Value, path: String, paths: &mut Vec<String>) {
    let parts: Vec<(String, &Value)> = match value {
        Value::Object(fields) => fields.iter().map(|(name, part)| (name.clone(), part)).collect(),
        Value::Array(items) => (0..).map(|at: usize| at.to_string()).zip(items).collect(),
        _ => Vec::new(),
    };
    for (name, part) in parts {
        list_paths(part, format!("{path}/{}", name.replace('~', "~0").replace('/', "~1")), paths);
    }
    paths.push(path);
}

/// Paths that differ only in their numbers share one chance, so that long lists do not take all.
fn pick_evenly(rng: &mut Rng, paths: Vec<String>) -> String {
    let mut groups: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for path in paths {
        groups.entry(path.replace(char::is_numeric, "")).or_default().push(path);
    }
    let group = pick(rng, &groups.values().collect::<Vec<_>>());
    pick(rng, group)
}

fn change_field(field: &mut Value, rng: &mut Rng) {
    let odd = odd_number(rng);
    match field {
        _ if rng.u8(..10) == 0 => {
            *field = pick(rng, &[json!(null), json!([]), json!({}), json!("")])
        }
        Value::Bool(flag) => *flag = !*flag,
        Value::Number(number) => {
            let old = number.as_f64().unwrap();
            let new = pick(rng, &[odd, odd, odd, old + 1.0, old - 1.0, old * 2.0, old / 2.0]);
            *field = if number.is_f64() { json!(new) } else { json!(new as i64) };
        }
        Value::Array(items) if !items.is_empty() => match rng.u8(..4) {
            0 => items.clear(),
            1 => drop(items.pop()),
            2 => items.push(items[0].clone()),
            _ => items.reverse(),
        },
        _ => *field = json!(odd),
    }
}

impl Array {
    fn type_name(&self) -> String {
        let name = self.dtype.to_string();
        name.replace('U', "uint").replace('I', "int").replace('F', "float")
    }

    fn change(&mut self, rng: &mut Rng) -> String {
        let width = self.dtype.bitsize() / 8;
        let count = self.bytes.len() / width;
        if count == 0 || self.shape.is_empty() || rng.u8(..4) == 0 {
            if let Some(axis) = rng.choice(0..self.shape.len()) {
                let old = self.shape[axis];
                self.shape[axis] = pick(rng, &[0, 1, old / 2, old.max(1) - 1, old + 1, 2 * old]);
            }
            let length = width * self.shape.iter().product::<usize>();
            self.bytes = self.bytes.iter().copied().cycle().take(length).collect();
            self.bytes.resize(length, 0);
            return format!("shape {:?}", self.shape);
        }
        // One value, a column, or all of them.
        let step = pick(rng, &[count, self.shape[self.shape.len() - 1], 1]);
        let (first, value) = (rng.usize(..step), odd_number(rng));
        let bytes = match self.dtype {
            Dtype::F32 => (value as f32).to_le_bytes().to_vec(),
            Dtype::F64 => value.to_le_bytes().to_vec(),
            _ => (value as i64).to_le_bytes()[..width].to_vec(),
        };
        for old in self.bytes.chunks_mut(width).skip(first).step_by(step) {
            old.copy_from_slice(&bytes);
        }
        format!("{value} at {first} and every {step}")
    }
}
