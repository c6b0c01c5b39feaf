//! Arrays and errors, between Python and the core.

use std::time::Instant;

use dotboost_core::boxes::Rect;
use dotboost_core::ensure;
use dotboost_core::error::Error;
use dotboost_core::pyramid::Pixels;
use dotboost_core::simd::{self, Level};
use numpy::ndarray::Dimension;
use numpy::{
    Element, PyArray1, PyArrayDyn, PyReadonlyArray, PyReadonlyArray2, PyReadonlyArrayDyn,
    prelude::*,
};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

pyo3::create_exception!(dotboost, DotboostError, PyValueError, "Bad input, with its cause named.");

/// The one place where the core's errors become exceptions.
pub struct Failure(Error);

pub type Result<T> = std::result::Result<T, Failure>;

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        DotboostError::new_err(failure.0.to_string())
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
    Ok(values.ok_or_else(|| Error("expected a row-major array without gaps".into()))?)
}

pub fn pixels<'a>(image: &'a PyReadonlyArrayDyn<u8>) -> Result<Pixels<'a>> {
    let shape = image.shape();
    ensure!(matches!(shape.len(), 2 | 3), "expected an image, got an array of shape {shape:?}");
    Ok(Pixels::new(values(image, &[])?, shape[1], shape[0], *shape.get(2).unwrap_or(&1))?)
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
