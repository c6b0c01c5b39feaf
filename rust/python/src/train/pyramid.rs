//! Training images, kept as pyramids.

use std::sync::Arc;

use dotboost::internals::error::ensure;
use dotboost::internals::geometry::{Rect, TurnedRect};
use dotboost::internals::image::pyramid;
use dotboost::internals::image::resample::{Resampler, SamplingGrid};
use dotboost::internals::nn::patch::Patch;
use dotboost::internals::runtime::{Workspace, check_memory};
use numpy::{PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArrayDyn, prelude::*};
use pyo3::prelude::*;

use crate::convert::{Array, Result, array, level, pixels, values};

/// About the most memory that a job takes for each box, beyond its samples.
const BYTES_PER_BOX: usize = 512;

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
        // The crop is held as planes, and again as it is returned.
        check_memory(size[0].saturating_mul(size[1]).saturating_mul(3 * self.0.channels()))?;
        let grid = SamplingGrid::over(xyxy, size.map(|side| side as f32));
        let bytes = py.detach(|| {
            Resampler::default().resample(level(), &self.0, grid, size, 1.0).interleaved()
        });
        Ok(array(py, bytes, &[size[1], size[0], self.0.channels()]))
    }
}

/// Boxes in many images: the images, each box's index among them, and the boxes. A turned box has
/// its angle in a fifth column.
#[derive(FromPyObject)]
pub struct Regions<'py>(Vec<Pyramid>, PyReadonlyArray1<'py, i64>, PyReadonlyArray2<'py, f32>);

impl Regions<'_> {
    pub fn list(&self) -> Result<Vec<Patch<'_>>> {
        let [count, columns] = [0, 1].map(|axis| self.2.shape()[axis]);
        ensure!(matches!(columns, 4 | 5), "expected boxes of 4 or 5 values, got {columns}");
        let (indices, rows) = (values(&self.1, &[count])?, values(&self.2, &[])?.chunks(columns));
        check_memory(count * BYTES_PER_BOX)?;
        let known = |index: &i64| (0..self.0.len() as i64).contains(index);
        ensure!(indices.iter().all(known), "a box names an image that is not there");
        let patch = |(index, row): (&i64, &[f32])| {
            let (rect, angle) =
                (Rect([row[0], row[1], row[2], row[3]]), *row.get(4).unwrap_or(&0.0));
            Patch { pyramid: &self.0[*index as usize].0, region: TurnedRect { rect, angle } }
        };
        Ok(indices.iter().zip(rows).map(patch).collect())
    }
}

/// Boxes as rows of x0, y0, x1, y1 and angle.
pub fn turned_rows<'py>(
    py: Python<'py>,
    regions: impl ExactSizeIterator<Item = TurnedRect>,
) -> Array<'py, f32> {
    let shape = [regions.len(), 5];
    let row = |TurnedRect { rect: Rect([x0, y0, x1, y1]), angle }| [x0, y0, x1, y1, angle];
    array(py, regions.flat_map(row), &shape)
}
