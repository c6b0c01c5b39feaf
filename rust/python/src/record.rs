//! Records as Python sees them: dictionaries and lists of numbers, text and NumPy arrays.

use std::collections::BTreeMap;
use std::sync::Arc;

use dotboost::internals::error::ensure;
use dotboost::internals::model::record::{Array, Record, Values};
use numpy::{PyArrayDyn, PyUntypedArray, prelude::*};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyList, PyString, PyTuple};
use serde_json::{Map, Value};

use crate::convert::{DotboostError, Result, array};

type Arrays = BTreeMap<String, Arc<Array>>;

/// Reads a dictionary or a dataclass. Its values may be more of those, lists, arrays and scalars.
pub fn from_python(object: &Bound<PyAny>) -> Result<Record> {
    let mut arrays = Arrays::new();
    let record = Record::new(read(object, "", &mut arrays)?)?;
    Ok(Record { arrays, ..record })
}

/// The part that fits JSON. Arrays go into `arrays`, named by their paths.
fn read(object: &Bound<PyAny>, path: &str, arrays: &mut Arrays) -> Result<Value> {
    let child = |name: &str| if path.is_empty() { name.into() } else { format!("{path}.{name}") };
    Ok(if object.is_none() {
        Value::Null
    } else if let Ok(flag) = object.cast::<PyBool>() {
        flag.is_true().into()
    } else if let Ok(text) = object.cast::<PyString>() {
        text.to_string_lossy().into()
    } else if let Ok(dictionary) = object.cast::<PyDict>() {
        let mut fields = Map::new();
        for (name, value) in dictionary {
            let name: String = name.extract()?;
            if value.is_instance_of::<PyUntypedArray>() {
                arrays.insert(child(&name), read_array(&value, &name)?);
            } else {
                let value = read(&value, &child(&name), arrays)?;
                fields.insert(name, value);
            }
        }
        fields.into()
    } else if object.is_instance_of::<PyList>() || object.is_instance_of::<PyTuple>() {
        let items = object.try_iter()?.enumerate();
        let items = items.map(|(index, item)| read(&item?, &child(&index.to_string()), arrays));
        items.collect::<Result<Vec<_>>>()?.into()
    } else if object.hasattr("__dataclass_fields__")? {
        read(&object.getattr("__dict__")?, path, arrays)?
    } else if let Ok(whole) = object.extract::<i64>() {
        whole.into()
    } else {
        let number: f64 = object.extract()?;
        ensure!(number.is_finite(), "{path} is not finite");
        number.into()
    })
}

fn read_array(object: &Bound<PyAny>, name: &str) -> Result<Arc<Array>> {
    macro_rules! try_types {
        ($($type:ty),*) => {
            $(if let Ok(array) = object.cast::<PyArrayDyn<$type>>() {
                let values = array.readonly().as_array().iter().copied().collect();
                return Ok(Array::new(array.shape(), values));
            })*
        };
    }
    try_types!(u8, i8, i16, i32, i64, f32, f64);
    Err(DotboostError::new_err(format!("a model cannot hold an array of {name}'s type")).into())
}

/// The record as nested dictionaries, with each array at its path.
pub fn to_python<'py>(py: Python<'py>, record: &Record) -> PyResult<Bound<'py, PyAny>> {
    let root = write(py, &Value::Object(record.fields.clone()))?;
    for (path, stored) in &record.arrays {
        let (parents, name) = path.rsplit_once('.').unwrap_or(("", path));
        let mut parent = root.clone();
        for step in parents.split('.').filter(|step| !step.is_empty()) {
            parent = match step.parse::<usize>() {
                Ok(index) => parent.get_item(index)?,
                Err(_) => parent.get_item(step)?,
            };
        }
        macro_rules! copy {
            ($($variant:ident),*) => {
                match &stored.values {
                    $(Values::$variant(all) => array(py, all.iter().copied(), &stored.shape).into_any()),*
                }
            };
        }
        parent.set_item(name, copy!(U8, I8, I16, I32, I64, F32, F64))?;
    }
    Ok(root)
}

fn write<'py>(py: Python<'py>, value: &Value) -> PyResult<Bound<'py, PyAny>> {
    match value {
        Value::Null => py.None().into_bound_py_any(py),
        Value::Bool(flag) => flag.into_bound_py_any(py),
        Value::Number(number) if number.is_i64() => number.as_i64().into_bound_py_any(py),
        Value::Number(number) => number.as_f64().into_bound_py_any(py),
        Value::String(text) => text.into_bound_py_any(py),
        Value::Array(items) => {
            let items = items.iter().map(|item| write(py, item));
            items.collect::<PyResult<Vec<_>>>()?.into_bound_py_any(py)
        }
        Value::Object(fields) => {
            let dictionary = PyDict::new(py);
            for (name, field) in fields {
                dictionary.set_item(name, write(py, field)?)?;
            }
            Ok(dictionary.into_any())
        }
    }
}

/// Defines the Python class of a model: the methods that all models have, and then its own.
macro_rules! model_class {
    ($name:ident { $($own:tt)* }) => {
        #[pyclass(frozen, module = "dotboost._core")]
        pub struct $name(pub dotboost::$name);

        #[pymethods]
        impl $name {
            #[new]
            fn new(record: &Bound<PyAny>) -> Result<Self> {
                Ok(Self(dotboost::$name::from_record($crate::record::from_python(record)?)?))
            }

            fn record<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
                $crate::record::to_python(py, &self.0.record())
            }

            fn to_bytes(&self) -> Result<Vec<u8>> {
                Ok(self.0.to_bytes()?)
            }

            #[getter]
            fn class_names(&self) -> Vec<String> {
                self.0.class_names().to_vec()
            }

            $($own)*
        }
    };
}
pub(crate) use model_class;
