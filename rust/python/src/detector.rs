//! The detector.

use dotboost::{DetectOptions, Detection, Rect};
use numpy::{PyReadonlyArray2, PyReadonlyArrayDyn};
use pyo3::prelude::*;

use crate::convert::{self, Array, Result, array, rects};
use crate::record::model_class;
use crate::train::Pyramid;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Detector>()
}

/// Boxes, confidences or scores, and classes; and the corners and angles of turned boxes.
type Found<'py> = (Array<'py, f32>, Array<'py, f32>, Array<'py, i64>, Option<[Array<'py, f32>; 2]>);

impl Detector {
    fn arrays<'py>(
        &self,
        py: Python<'py>,
        found: &[Detection],
        rank: fn(&Detection) -> f32,
    ) -> Found<'py> {
        let (each, n) = (|| found.iter(), found.len());
        let turned = || {
            [
                array(py, each().flat_map(|one| one.corners).flatten(), &[n, 4, 2]),
                array(py, each().map(|one| one.angle), &[n]),
            ]
        };
        (
            array(py, each().flat_map(|one| one.rect.0), &[n, 4]),
            array(py, each().map(rank), &[n]),
            array(py, each().map(|one| one.class_id as i64), &[n]),
            self.0.is_oriented().then(turned),
        )
    }
}

model_class!(Detector {
    fn detect<'py>(
        &self,
        py: Python<'py>,
        image: PyReadonlyArrayDyn<u8>,
        threshold: Option<f32>,
        sizes: (Option<f32>, Option<f32>),
        region: Option<[f32; 4]>,
        proposals: Option<PyReadonlyArray2<f32>>,
    ) -> Result<Found<'py>> {
        let (image, (min_size, max_size)) = (convert::image(&image)?, sizes);
        let proposals = proposals.as_ref().map(rects).transpose()?;
        let (region, proposals) = (region.map(Rect), proposals.as_deref());
        let options = DetectOptions { threshold, min_size, max_size, region, proposals };
        Ok(self.arrays(py, &py.detach(|| self.0.detect(&image, &options))?, |found| found.confidence))
    }

    /// Every detection in a training image, with its confidence or else its raw score.
    #[pyo3(signature = (pyramid, calibrated = false))]
    fn detect_in<'py>(&self, py: Python<'py>, pyramid: &Pyramid, calibrated: bool) -> Result<Found<'py>> {
        let sizes = [self.0.min_size(), f32::INFINITY];
        let all = py.detach(|| self.0.detect_in(&pyramid.0, sizes.into()))?;
        Ok(self.arrays(py, &all, if calibrated { |one| one.confidence } else { |one| one.score }))
    }
});
