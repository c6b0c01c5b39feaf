//! Training images, kept as pyramids.

use std::sync::Arc;

use dotboost::internals::error::ensure;
use dotboost::internals::geometry::Rect;
use dotboost::internals::image::pyramid;
use dotboost::internals::image::resample::{Resampler, SamplingGrid};
use dotboost::internals::runtime::Workspace;
use numpy::{PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArrayDyn};
use pyo3::prelude::*;

use crate::convert::{Array, Result, array, level, pixels, rects, values};

#[pyclass(frozen, from_py_object, module = "dotboost._core")]
#[derive(Clone)]
pub struct Pyramid(pub Arc<pyramid::Pyramid>);

#[pymethods]
impl Pyramid {
    #[new]
    #[pyo3(signature = (image, finest_step = 1.0))]
    fn new(py: Python, image: PyReadonlyArrayDyn<u8>, finest_step: f32) -> Result<Self> {
        let pixels = pixels(&image)?;
        Ok(Self(Arc::new(
            py.detach(|| pyramid::Pyramid::new(&Workspace::default(), pixels, finest_step))?,
        )))
    }

    #[getter]
    fn size(&self) -> (usize, usize) {
        self.0.size.into()
    }

    #[getter]
    fn channels(&self) -> usize {
        self.0.channels()
    }

    fn crop<'py>(
        &self,
        py: Python<'py>,
        xyxy: [f32; 4],
        size: [usize; 2],
    ) -> Result<Array<'py, u8>> {
        ensure!(size[0] > 0 && size[1] > 0, "the crop is empty: {size:?}");
        let grid = SamplingGrid::over(xyxy, size.map(|side| side as f32));
        let bytes = py.detach(|| {
            Resampler::default().resample(level(), &self.0, grid, size, 1.0).interleaved()
        });
        Ok(array(py, bytes, &[size[1], size[0], self.0.channels()]))
    }
}

/// Boxes in many images: the images, each box's index among them, and the boxes.
#[derive(FromPyObject)]
pub struct Regions<'py>(Vec<Pyramid>, PyReadonlyArray1<'py, i64>, PyReadonlyArray2<'py, f32>);

impl Regions<'_> {
    pub fn list(&self) -> Result<Vec<(&pyramid::Pyramid, Rect)>> {
        let rects = rects(&self.2)?;
        let indices = values(&self.1, &[rects.len()])?;
        let known = |index: &i64| (0..self.0.len() as i64).contains(index);
        ensure!(indices.iter().all(known), "a box names a image that is not there");
        Ok(indices.iter().map(|index| &*self.0[*index as usize].0).zip(rects).collect())
    }
}
