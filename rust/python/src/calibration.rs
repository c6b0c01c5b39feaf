//! A camera's calibration.

use dotboost::internals::calibration::rectification::Rectification;
use numpy::{PyReadonlyArray2, PyReadonlyArrayDyn, prelude::*};
use pyo3::prelude::*;

use crate::convert::{Array, Result, array, level, owned_array, pixels, values};
use crate::record::{from_python, to_python};

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Calibration>()
}

#[pyclass(frozen, module = "dotboost._core")]
pub struct Calibration(pub dotboost::Calibration);

type Points<'py> = PyReadonlyArray2<'py, f64>;

#[pymethods]
impl Calibration {
    #[new]
    fn new(record: &Bound<PyAny>) -> Result<Self> {
        Ok(Self(dotboost::Calibration::from_record(from_python(record)?)?))
    }

    fn record<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_python(py, &self.0.record())
    }

    fn to_bytes(&self) -> Result<Vec<u8>> {
        Ok(self.0.to_bytes()?)
    }

    fn to_world<'py>(&self, points: Points<'py>) -> Result<Array<'py, f64>> {
        mapped(points, |point| self.0.to_world(point))
    }

    fn to_pixels<'py>(&self, points: Points<'py>) -> Result<Array<'py, f64>> {
        mapped(points, |point| self.0.to_pixels(point))
    }

    /// Where points of a frame of this size lie once it is rectified.
    fn to_rectified<'py>(&self, points: Points<'py>, size: [usize; 2]) -> Result<Array<'py, f64>> {
        let rectification = Rectification::new(&self.0, size)?;
        mapped(points, |point| rectification.to_rectified(point))
    }

    /// The rectified frame, as (h, w, channels).
    fn rectify<'py>(&self, image: PyReadonlyArrayDyn<'py, u8>) -> Result<Array<'py, u8>> {
        let (py, frame, mut buffer) = (image.py(), pixels(&image)?, Vec::new());
        let rectification = Rectification::new(&self.0, frame.size())?;
        py.detach(|| rectification.apply(level(), frame, &mut buffer).map(drop))?;
        let [width, height] = rectification.size;
        Ok(owned_array(py, buffer, &[height, width, frame.channels])?)
    }
}

/// Each point's counterpart, or NaN where it has none.
fn mapped<'py>(
    points: Points<'py>,
    map: impl Fn([f64; 2]) -> Option<[f64; 2]>,
) -> Result<Array<'py, f64>> {
    let shape = [points.shape()[0], 2];
    let each = values(&points, &shape)?.as_chunks().0.iter();
    Ok(array(points.py(), each.flat_map(|point| map(*point).unwrap_or([f64::NAN; 2])), &shape))
}
