//! Arrays and errors, between Python and the core.

use std::time::Instant;

use dotboost::internals::error::ensure;
use dotboost::internals::image::pixels::Pixels;
use dotboost::internals::runtime::simd::{self, Level};
use dotboost::{Error, ErrorKind, Image, PixelFormat, Rect, Sample};
use numpy::ndarray::Dimension;
use numpy::{
    Element, PyArray1, PyArrayDyn, PyReadonlyArray, PyReadonlyArray2, PyReadonlyArrayDyn,
    prelude::*,
};
use pyo3::exceptions::{PyMemoryError, PyValueError};
use pyo3::prelude::*;

pyo3::create_exception!(dotboost, DotboostError, PyValueError, "Bad input, with its cause named.");

/// The one place where the core's errors become exceptions.
pub struct Failure(PyErr);

pub type Result<T> = std::result::Result<T, Failure>;

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(match error.kind() {
            ErrorKind::OutOfMemory => PyMemoryError::new_err(error.to_string()),
            _ => DotboostError::new_err(error.to_string()),
        })
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        failure.0
    }
}

pub type Array<'py, T> = Bound<'py, PyArrayDyn<T>>;

pub fn level() -> Level {
    simd::chosen().1
}

/// The values of a row-major array whose first axes have the given lengths.
pub fn values<'a, T: Element, D: Dimension>(
    array: &'a PyReadonlyArray<T, D>,
    leading: &[usize],
) -> Result<&'a [T]> {
    let shape = array.shape();
    ensure!(shape.starts_with(leading), "expected an array of shape {leading:?}, got {shape:?}");
    let values = array.as_slice().ok().filter(|_| array.is_c_contiguous());
    ensure!(values.is_some(), "expected a row-major array without gaps");
    Ok(values.unwrap_or_default())
}

/// A grey or BGR image, in any type of sample that the core takes.
#[derive(FromPyObject)]
pub enum ImageArray<'py> {
    U8(PyReadonlyArrayDyn<'py, u8>),
    U16(PyReadonlyArrayDyn<'py, u16>),
    F32(PyReadonlyArrayDyn<'py, f32>),
    F64(PyReadonlyArrayDyn<'py, f64>),
    I16(PyReadonlyArrayDyn<'py, i16>),
    I64(PyReadonlyArrayDyn<'py, i64>),
}

impl ImageArray<'_> {
    pub fn view(&self) -> Result<Image<'_>> {
        match self {
            Self::U8(array) => image(array),
            Self::U16(array) => image(array),
            Self::F32(array) => image(array),
            Self::F64(array) => image(array),
            Self::I16(array) => image(array),
            Self::I64(array) => image(array),
        }
    }
}

pub fn image<'a, T: Element + Sample>(array: &'a PyReadonlyArrayDyn<T>) -> Result<Image<'a>> {
    let shape = array.shape();
    ensure!(matches!(shape, [_, _] | [_, _, 1 | 3]), "expected an image, got the shape {shape:?}");
    let format = if shape.get(2) == Some(&3) { PixelFormat::Bgr } else { PixelFormat::Grey };
    Ok(Image::new(values(array, &[])?, shape[1], shape[0], format)?)
}

pub fn pixels<'a>(array: &'a PyReadonlyArrayDyn<u8>) -> Result<Pixels<'a>> {
    let (image, channels) = (image(array)?, *array.shape().get(2).unwrap_or(&1));
    Ok(Pixels::packed(values(array, &[])?, [image.width(), image.height()], channels))
}

pub fn rects(xyxy: &PyReadonlyArray2<f32>) -> Result<Vec<Rect>> {
    Ok(values(xyxy, &[xyxy.shape()[0], 4])?.as_chunks().0.iter().copied().map(Rect).collect())
}

pub fn array<'py, T: Element>(
    py: Python<'py>,
    values: impl IntoIterator<Item = T>,
    shape: &[usize],
) -> Array<'py, T> {
    PyArray1::from_iter(py, values).reshape(shape).expect("the shape holds every value")
}

/// An array that takes over a vector's memory.
pub fn owned_array<'py, T: Element>(
    py: Python<'py>,
    values: Vec<T>,
    shape: &[usize],
) -> PyResult<Array<'py, T>> {
    PyArray1::from_vec(py, values).reshape(shape)
}

/// Calls a Python function at most ten times a second, which also lets Python act on Ctrl-C.
pub fn now_and_then(function: Py<PyAny>) -> impl FnMut() -> PyResult<()> {
    let mut last = Instant::now();
    move || {
        if last.elapsed().as_millis() >= 100 {
            Python::attach(|py| function.call0(py))?;
            last = Instant::now();
        }
        Ok(())
    }
}
