//! The extension module `dotboost._core`. It converts and calls; the logic is in the core crate.

mod calibration;
mod convert;
mod detector;
mod matcher;
mod prior;
mod record;
mod train;

use dotboost::Model;
use dotboost::internals::geometry::{self, Overlap};
use dotboost::internals::runtime::threads;
use numpy::PyReadonlyArray2;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use crate::convert::{Array, ImageArray, Result, array, level, rects};

#[pymodule]
fn _core(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("DotboostError", module.py().get_type::<convert::DotboostError>())?;
    register!(module: model_from_bytes, to_8_bit, suppress);
    register!(module: set_num_threads, work_alone, num_threads, simd_level);
    calibration::register(module)?;
    detector::register(module)?;
    matcher::register(module)?;
    prior::register(module)?;
    train::register(module)
}

/// Adds functions to the module.
macro_rules! register {
    ($module:ident: $($function:ident),+) => {
        $($module.add_function(wrap_pyfunction!($function, $module)?)?;)+
    };
}
use register;

#[pyfunction]
fn model_from_bytes(py: Python, content: &[u8]) -> Result<Py<PyAny>> {
    Ok(match py.detach(|| Model::from_bytes(content))? {
        Model::Detector(model) => detector::Detector(model).into_py_any(py)?,
        Model::Matcher(model) => matcher::Matcher(model).into_py_any(py)?,
        Model::ContextPrior(model) => prior::ContextPrior(model).into_py_any(py)?,
        Model::Calibration(model) => calibration::Calibration(model).into_py_any(py)?,
        other => unreachable!("the extension has no class for {other:?}"),
    })
}

/// An image that is not 8-bit, as 8-bit pixels of shape (h, w, channels).
#[pyfunction]
fn to_8_bit<'py>(
    py: Python<'py>,
    image: ImageArray,
    value_range: Option<[f64; 2]>,
) -> Result<Array<'py, u8>> {
    let (image, mut buffer) = (image.view()?, Vec::new());
    let shape = py.detach(|| -> dotboost::Result<_> {
        let pixels = image.to_pixels(level(), value_range, &mut buffer)?;
        Ok([pixels.height, pixels.width, pixels.channels])
    })?;
    Ok(convert::owned_array(py, buffer, &shape)?)
}

/// The positions of the boxes, given best first, that no better one overlaps too much.
#[pyfunction]
fn suppress<'py>(xyxy: PyReadonlyArray2<'py, f32>, overlap: [f32; 2]) -> Result<Array<'py, i64>> {
    let overlap = Overlap { iou: overlap[0], containment: overlap[1] };
    let owners = geometry::suppress(level(), &rects(&xyxy)?, overlap);
    let kept: Vec<i64> =
        (0..).zip(owners).filter(|(at, owner)| *at == *owner as i64).map(|(at, _)| at).collect();
    let count = kept.len();
    Ok(array(xyxy.py(), kept, &[count]))
}

#[pyfunction]
fn set_num_threads(count: usize) {
    dotboost::set_num_threads(count);
}

#[pyfunction]
fn work_alone(alone: bool) {
    threads::work_alone(alone);
}

#[pyfunction]
fn num_threads() -> usize {
    dotboost::num_threads()
}

#[pyfunction]
fn simd_level() -> &'static str {
    dotboost::simd_level()
}
