//! The matcher, and the edge search that building a template uses.

use dotboost::internals::image::sampler::PointSampler;
use dotboost::internals::matcher::edges::{POINT, Points, Reach};
use dotboost::internals::matcher::pose::Pose;
use dotboost::{MatchOptions, Rect, Region};
use numpy::{PyReadonlyArray2, PyReadonlyArrayDyn, prelude::*};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::convert::{self, Array, Result, array, level, pixels, values};
use crate::record::{from_python, model_class};

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    crate::register!(module: probe_edges);
    module.add_class::<Matcher>()
}

#[derive(FromPyObject)]
enum GivenRegion<'py> {
    Mask(PyReadonlyArray2<'py, u8>),
    Rect([f32; 4]),
}

model_class!(Matcher {
    #[getter]
    fn threshold(&self) -> f32 {
        self.0.threshold()
    }

    fn with_threshold(&self, threshold: f32) -> Result<Self> {
        Ok(Self(self.0.with_threshold(threshold)?))
    }

    fn with_template(&self, record: &Bound<PyAny>) -> Result<Self> {
        Ok(Self(self.0.with_template(from_python(record)?)?))
    }

    /// The arrays of a `Matches`, by name.
    fn find<'py>(
        &self,
        py: Python<'py>,
        image: PyReadonlyArrayDyn<u8>,
        threshold: Option<f32>,
        max_matches: Option<usize>,
        region: Option<GivenRegion>,
    ) -> Result<Bound<'py, PyDict>> {
        let region = match &region {
            Some(GivenRegion::Mask(mask)) => Some(Region::Mask(values(mask, &[])?)),
            Some(GivenRegion::Rect(sides)) => Some(Region::Rect(Rect(*sides))),
            None => None,
        };
        let (image, options) =
            (convert::image(&image)?, MatchOptions { threshold, max_matches, region });
        let found = py.detach(|| self.0.find(&image, &options))?;
        let (fields, each, n) = (PyDict::new(py), || found.iter(), found.len());
        fields.set_item("xyxy", array(py, each().flat_map(|one| one.rect.0), &[n, 4]))?;
        fields.set_item("confidence", array(py, each().map(|one| one.confidence), &[n]))?;
        fields.set_item("class_id", array(py, each().map(|one| one.class_id as i64), &[n]))?;
        fields.set_item("center", array(py, each().flat_map(|one| one.center), &[n, 2]))?;
        fields.set_item("angle", array(py, each().map(|one| one.angle), &[n]))?;
        fields.set_item("scale", array(py, each().map(|one| one.scale), &[n]))?;
        let (corners, matrices) =
            (each().flat_map(|one| one.corners), each().flat_map(|one| one.matrix));
        fields.set_item("corners", array(py, corners.flatten(), &[n, 4, 2]))?;
        fields.set_item("matrix", array(py, matrices.flatten(), &[n, 2, 3]))?;
        fields.set_item("residual", array(py, each().map(|one| one.residual), &[n]))?;
        Ok(fields)
    }
});

/// For points given in an image's own coordinates: how far each one's edge is, and the point's
/// weight if the edge is there with the right sign.
#[pyfunction]
pub fn probe_edges<'py>(
    py: Python<'py>,
    image: PyReadonlyArrayDyn<u8>,
    points: PyReadonlyArray2<f32>,
) -> Result<(Array<'py, f32>, Array<'py, f32>)> {
    let (count, still) = (points.shape()[0], Pose { anchor: [0.0; 2], angle: 0.0, scale: 1.0 });
    let contacts = PointSampler::of(pixels(&image)?).probe(
        level(),
        &Points::pack(values(&points, &[count, POINT])?.as_chunks().0),
        still,
        1.0,
        Reach::Exact,
    );
    Ok((
        array(py, contacts.iter().flat_map(|contact| contact.offset.0).take(count), &[count]),
        array(py, contacts.iter().flat_map(|contact| contact.agreeing.0).take(count), &[count]),
    ))
}
