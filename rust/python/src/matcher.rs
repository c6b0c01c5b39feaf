//! The matcher, and the measurements that building a template uses.

use dotboost::internals::matcher::edges::{EDGE_POINT, EdgePoints, Probe, find_edges};
use dotboost::internals::matcher::pose::Homography;
use dotboost::internals::matcher::scene::Scene;
use dotboost::internals::matcher::self_similarity;
use dotboost::{MatchOptions, Rect, Region};
use numpy::{PyReadonlyArray2, PyReadonlyArrayDyn, prelude::*};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::calibration::Calibration;
use crate::convert::{self, Array, Result, array, level, pixels, values};
use crate::record::{from_python, model_class, to_python};

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    crate::register!(module: measure_symmetry, probe_edges);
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
    #[pyo3(signature = (image, threshold=None, max_matches=None, region=None, angles=None, scales=None, classes=None, calibration=None))]
    #[allow(clippy::too_many_arguments)]
    fn find<'py>(
        &self,
        py: Python<'py>,
        image: PyReadonlyArrayDyn<u8>,
        threshold: Option<f32>,
        max_matches: Option<usize>,
        region: Option<GivenRegion>,
        angles: Option<[f32; 2]>,
        scales: Option<[f32; 2]>,
        classes: Option<Vec<usize>>,
        calibration: Option<&Calibration>,
    ) -> Result<Bound<'py, PyDict>> {
        let region = match &region {
            Some(GivenRegion::Mask(mask)) => Some(Region::Mask(values(mask, &[])?)),
            Some(GivenRegion::Rect(sides)) => Some(Region::Rect(Rect(*sides))),
            None => None,
        };
        let (image, classes) = (convert::image(&image)?, classes.as_deref());
        let calibration = calibration.map(|own| &own.0);
        let options =
            MatchOptions { threshold, max_matches, region, angles, scales, classes, calibration };
        let found = py.detach(|| self.0.find(&image, &options))?;
        let (fields, each, n) = (PyDict::new(py), || found.iter(), found.len());
        fields.set_item("xyxy", array(py, each().flat_map(|one| one.rect.0), &[n, 4]))?;
        fields.set_item("confidence", array(py, each().map(|one| one.confidence), &[n]))?;
        fields.set_item("class_id", array(py, each().map(|one| one.class_id as i64), &[n]))?;
        fields.set_item("template_id", array(py, each().map(|one| one.template_id as i64), &[n]))?;
        fields.set_item("center", array(py, each().flat_map(|one| one.center), &[n, 2]))?;
        fields.set_item("angle", array(py, each().map(|one| one.angle), &[n]))?;
        fields.set_item("scale", array(py, each().map(|one| one.scale), &[n]))?;
        let (corners, matrices) =
            (each().flat_map(|one| one.corners), each().flat_map(|one| one.matrix));
        fields.set_item("corners", array(py, corners.flatten(), &[n, 4, 2]))?;
        fields.set_item("matrix", array(py, matrices.flatten(), &[n, 2, 3]))?;
        let homographies = each().flat_map(|one| one.homography).flatten();
        fields.set_item("homography", array(py, homographies, &[n, 3, 3]))?;
        fields.set_item("residual", array(py, each().map(|one| one.residual), &[n]))?;
        if calibration.is_some() {
            let centers = each().filter_map(|one| one.world_center).flatten();
            fields.set_item("world_center", array(py, centers, &[n, 2]))?;
            fields.set_item("world_angle", array(py, each().filter_map(|one| one.world_angle), &[n]))?;
        }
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
    let (count, scene) = (points.shape()[0], Scene::new(level(), pixels(&image)?, None, false));
    let points = EdgePoints::pack(values(&points, &[count, EDGE_POINT])?.as_chunks().0);
    // A template keeps only the edges that are clear without any allowance for noise.
    let scene = Scene { noise: 0.0, ..scene };
    let found = find_edges(&scene, &points, &Homography::IDENTITY, 1.0, Probe::Subpixel);
    Ok((
        array(py, found.iter().flat_map(|edges| edges.offset.0).take(count), &[count]),
        array(py, found.iter().flat_map(|edges| edges.same.0).take(count), &[count]),
    ))
}

/// The fields of a template's `Symmetry`, from the rest of the template.
#[pyfunction]
pub fn measure_symmetry<'py>(
    py: Python<'py>,
    template: &Bound<PyAny>,
) -> Result<Bound<'py, PyAny>> {
    let template = from_python(template)?;
    Ok(to_python(py, &py.detach(|| self_similarity::measure(template))?)?)
}
