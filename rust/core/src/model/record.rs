//! A model, or a part of one, as named fields and arrays.
//!
//! Each part of a model reads and checks itself in its `from_record`, and that is the one place
//! where its layout is written. Records come from a file, or from the Python code that trains.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::error::{Error, Result, ensure};

/// In an expected shape, an axis of any length.
pub const ANY: usize = usize::MAX;

/// A row-major array.
#[derive(Clone, Debug)]
pub struct Array {
    pub shape: Vec<usize>,
    pub values: Values,
}

/// A type that an array can hold.
pub trait Element: Sized {
    fn wrap(values: Vec<Self>) -> Values;
    fn unwrap(values: &Values) -> Option<&[Self]>;
}

macro_rules! element_types {
    ($($variant:ident: $type:ty = $name:literal),*) => {
        #[derive(Clone, Debug)]
        pub enum Values {
            $($variant(Vec<$type>)),*
        }

        $(impl Element for $type {
            fn wrap(values: Vec<Self>) -> Values {
                Values::$variant(values)
            }

            fn unwrap(values: &Values) -> Option<&[Self]> {
                if let Values::$variant(values) = values { Some(values) } else { None }
            }
        })*

        impl Values {
            pub(super) fn from_bytes(dtype: safetensors::Dtype, bytes: &[u8]) -> Option<Self> {
                match dtype {
                    $(safetensors::Dtype::$variant => {
                        Some(Self::$variant(bytemuck::pod_collect_to_vec(bytes)))
                    })*
                    _ => None,
                }
            }

            /// The type, NumPy's name for it, and the bytes.
            pub(super) fn raw(&self) -> (safetensors::Dtype, &'static str, &[u8]) {
                match self {
                    $(Self::$variant(values) => {
                        (safetensors::Dtype::$variant, $name, bytemuck::cast_slice(values))
                    })*
                }
            }
        }
    };
}
element_types!(
    U8: u8 = "uint8", I8: i8 = "int8", I16: i16 = "int16", I32: i32 = "int32", I64: i64 = "int64",
    F32: f32 = "float32", F64: f64 = "float64"
);

impl Array {
    pub fn new<T: Element>(shape: &[usize], values: Vec<T>) -> Arc<Self> {
        Arc::new(Self { shape: shape.to_vec(), values: T::wrap(values) })
    }

    fn is_finite(&self) -> bool {
        // Not `all`: without a branch, the compiler tests a vector at a time.
        match &self.values {
            Values::F32(values) => values.iter().fold(true, |all, value| all & value.is_finite()),
            Values::F64(values) => values.iter().fold(true, |all, value| all & value.is_finite()),
            _ => true,
        }
    }
}

/// Fields that fit JSON, and arrays. An array is named by its path, such as `cascades.0.tables`.
#[derive(Clone, Debug, Default)]
pub struct Record {
    pub fields: Map<String, Value>,
    pub arrays: BTreeMap<String, Arc<Array>>,
}

impl Record {
    /// From a JSON object, with no arrays yet.
    pub fn new(fields: Value) -> Result<Self> {
        let Value::Object(fields) = fields else {
            return Err(Error::invalid("expected named fields"));
        };
        Ok(Self { fields, arrays: BTreeMap::new() })
    }

    /// Adds named arrays. `collect` would compile a sort of its own into each caller.
    pub fn with_arrays(mut self, arrays: impl IntoIterator<Item = (String, Arc<Array>)>) -> Self {
        self.arrays.extend(arrays);
        self
    }

    /// A field. A missing one counts as null, which an `Option` accepts.
    pub fn get<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        let value = self.fields.get(name).unwrap_or(&Value::Null);
        T::deserialize(value).map_err(|error| Error::invalid(format!("{name}: {error}")))
    }

    /// All the fields, as one value.
    #[cfg(feature = "train")]
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(&self.fields).map_err(|error| Error::invalid(error.to_string()))
    }

    /// An array's values and shape, if it has this type and the expected shape.
    pub fn array<T: Element, const N: usize>(
        &self,
        name: &str,
        expected: [usize; N],
    ) -> Result<(&[T], [usize; N])> {
        let array = self.arrays.get(name).ok_or_else(|| Error::invalid(format!("no {name}")))?;
        let fits = |shape: &[usize; N]| (0..N).all(|at| [ANY, shape[at]].contains(&expected[at]));
        let shape = <[usize; N]>::try_from(&array.shape[..]).ok().filter(fits);
        T::unwrap(&array.values).zip(shape).ok_or_else(|| {
            let axes = expected.map(|side| if side == ANY { "n".into() } else { side.to_string() });
            let (wanted, given) = (std::any::type_name::<T>(), array.values.raw().1);
            let (axes, shape) = (axes.join(", "), &array.shape);
            Error::invalid(format!("{name} must be {wanted} [{axes}], got {given} {shape:?}"))
        })
    }

    /// The rows of an array with `N` columns.
    pub fn rows<T: Element, const N: usize>(&self, name: &str) -> Result<&[[T; N]]> {
        Ok(self.array(name, [ANY, N])?.0.as_chunks().0)
    }

    /// A field that is itself a record, if it is there and not null.
    pub fn part(&self, name: &str) -> Result<Option<Self>> {
        let fields = self.fields.get(name).filter(|fields| !fields.is_null());
        fields.map(|fields| self.nested(name, fields)).transpose()
    }

    /// Reads each record of a list. An error says which one was at fault.
    pub fn parts<T>(&self, name: &str, mut read: impl FnMut(Self) -> Result<T>) -> Result<Vec<T>> {
        let list = self.fields.get(name).and_then(Value::as_array);
        let list = list.ok_or_else(|| Error::invalid(format!("{name} must be a list")))?;
        let each = list.iter().enumerate().map(|(index, fields)| {
            let path = format!("{name}.{index}");
            let part = self.nested(&path, fields).and_then(&mut read);
            part.map_err(|error| Error::new(error.kind(), format!("{path}: {error}")))
        });
        each.collect()
    }

    /// The arrays under a path, without that path in their names, beside the given fields.
    pub fn nested(&self, path: &str, fields: &Value) -> Result<Self> {
        let prefix = format!("{path}.");
        let own = (self.arrays.range(prefix.clone()..))
            .map_while(|(name, array)| Some((name.strip_prefix(&prefix)?.into(), array.clone())));
        Ok(Self::new(fields.clone())?.with_arrays(own))
    }

    /// Makes a list of records one field.
    pub fn set_parts(&mut self, name: &str, parts: impl IntoIterator<Item = Self>) {
        let mut list = Vec::new();
        for (index, Self { fields, arrays }) in parts.into_iter().enumerate() {
            list.push(Value::Object(fields));
            let renamed = |(own, array)| (format!("{name}.{index}.{own}"), array);
            self.arrays.extend(arrays.into_iter().map(renamed));
        }
        self.fields.insert(name.into(), Value::Array(list));
    }

    /// Refuses NaN, infinity, and a field too large to be read in single precision.
    pub fn check_finite(&self) -> Result<()> {
        fn is_finite(value: &Value) -> bool {
            match value {
                Value::Number(number) => number.as_f64().is_some_and(|x| (x as f32).is_finite()),
                Value::Array(items) => items.iter().all(is_finite),
                Value::Object(fields) => fields.values().all(is_finite),
                _ => true,
            }
        }
        for (name, array) in &self.arrays {
            ensure!(array.is_finite(), "{name} holds NaN or infinity");
        }
        // A value range is read in double precision, as the pixels that it describes may be.
        for (name, value) in self.fields.iter().filter(|(name, _)| *name != "value_range") {
            ensure!(is_finite(value), "{name} holds a number that is too large");
        }
        Ok(())
    }
}
