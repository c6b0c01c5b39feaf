//! A detector, assembled from its arrays.

use dotboost_core::boxes::{self, Overlap};
use dotboost_core::cascade::{self, Favour, Step, TABLE, Vote};
use dotboost_core::detector::{self, Detection, Stage};
use dotboost_core::ensure;
use dotboost_core::search::Scope;
use dotboost_core::template::Template;
use dotboost_core::window::Window;
use numpy::{PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArray3, PyReadonlyArrayDyn, prelude::*};
use pyo3::prelude::*;

use crate::convert::{Array, Result, array, level, pixels, rects, values};
use crate::scene::Scene;
use crate::templates::Search;
use crate::verifier::Network;

#[pyclass(frozen, from_py_object, module = "dotboost._core")]
#[derive(Clone)]
pub struct Cascade(pub cascade::Cascade);

#[pymethods]
impl Cascade {
    /// An aspect is NaN for a template that came from no example.
    #[new]
    fn new(
        scanning: (usize, usize, [f32; 2]),
        templates: PyReadonlyArray3<u8>,
        offsets: PyReadonlyArray1<u8>,
        tables: PyReadonlyArray2<i8>,
        floors: PyReadonlyArray1<i16>,
        aspects: PyReadonlyArray1<f32>,
    ) -> Result<Self> {
        let ((margin, row_step, favour), count) = (scanning, templates.shape()[0]);
        ensure!(count > 0, "a cascade needs at least one template");
        ensure!((1..=4).contains(&row_step), "the row step must be 1 to 4, got {row_step}");
        let window = Window::new(templates.shape()[2], templates.shape()[1], margin)?;
        let (offsets, floors) = (values(&offsets, &[count])?, values(&floors, &[count])?);
        let tables = values(&tables, &[count, TABLE])?.as_chunks().0;
        let aspects = values(&aspects, &[count])?;
        let steps =
            values(&templates, &[])?.chunks(window.cells()).enumerate().map(|(at, bytes)| Step {
                template: Template::new(bytes, window.columns),
                vote: Vote { offset: offsets[at], table: tables[at] },
                floor: floors[at],
                aspect: Some(aspects[at]).filter(|aspect| aspect.is_finite()),
            });
        Ok(Self(cascade::Cascade {
            window,
            steps: steps.collect(),
            row_step,
            favour: Favour { size: favour[0], per_octave: favour[1] },
        }))
    }
}

#[pyclass(frozen, module = "dotboost._core")]
pub struct Detector(detector::Detector);

type Found<'py> = (Array<'py, f32>, Array<'py, f32>, Array<'py, i64>);

fn found<'py>(py: Python<'py>, found: &[Detection], rank: fn(&Detection) -> f32) -> Found<'py> {
    (
        array(py, found.iter().flat_map(|found| found.rect.0), &[found.len(), 4]),
        array(py, found.iter().map(rank), &[found.len()]),
        array(py, found.iter().map(|found| found.class as i64), &[found.len()]),
    )
}

#[pymethods]
impl Detector {
    /// A cascade comes with its class. A stage is a network, then the other fields of `Stage`.
    #[new]
    fn new(
        search: &Search,
        cascades: Vec<(Cascade, usize)>,
        overlap: [f32; 2],
        stages: Vec<(Network, f32, f32, usize, [f32; 2])>,
        classes: usize,
        calibration: [f32; 2],
    ) -> Result<Self> {
        ensure!(!cascades.is_empty(), "a detector needs at least one cascade");
        let known = cascades.iter().all(|(_, class)| *class < classes)
            && stages.iter().all(|stage| stage.0.classes == classes);
        ensure!(known, "a cascade or a network disagrees with the {classes} classes");
        let shares = |[iou, cover]: [f32; 2]| Overlap { iou, cover };
        let stages =
            stages.into_iter().map(|(Network { network, .. }, carry, floor, spared, overlap)| {
                Stage { network, carry, floor, spared, overlap: shares(overlap) }
            });
        let (cascades, cascade_classes) =
            cascades.into_iter().map(|(c, class)| (c.0, class)).unzip();
        Ok(Self(detector::Detector {
            search: search.0.clone(),
            cascades,
            cascade_classes,
            overlap: shares(overlap),
            stages: stages.collect(),
            classes,
            calibration,
        }))
    }

    /// Boxes, confidences and classes.
    fn detect<'py>(
        &self,
        py: Python<'py>,
        image: PyReadonlyArrayDyn<u8>,
        sizes: [f32; 2],
        threshold: f32,
        likely: Option<PyReadonlyArray2<f32>>,
    ) -> Result<Found<'py>> {
        let pixels = pixels(&image)?;
        let likely = likely.as_ref().map(rects).transpose()?;
        let scope = Scope { sizes, likely: likely.as_deref() };
        let mut all = py.detach(|| self.0.detect(level(), pixels, scope))?;
        all.retain(|found| found.confidence >= threshold);
        Ok(found(py, &all, |found| found.confidence))
    }

    /// Boxes, uncalibrated scores and classes.
    fn detect_in<'py>(&self, py: Python<'py>, scene: &Scene, sizes: [f32; 2]) -> Found<'py> {
        found(py, &py.detach(|| self.0.detect_in(level(), &scene.0, sizes.into())), |found| {
            found.score
        })
    }

    /// The best `limit` windows of a detector with one cascade: boxes, scores and samples.
    fn propose<'py>(
        &self,
        py: Python<'py>,
        scene: &Scene,
        sizes: [f32; 2],
        limit: usize,
    ) -> Result<(Array<'py, f32>, Array<'py, i16>, Array<'py, u8>)> {
        let cascades = &self.0.cascades;
        ensure!(cascades.len() == 1, "expected one cascade, got {}", cascades.len());
        let hits = py.detach(|| {
            self.0.propose(level(), &scene.0, sizes.into(), limit, |hit, layers| {
                (*hit, layers.sample(cascades, hit))
            })
        });
        let (count, window) = (hits.len(), cascades[0].window);
        Ok((
            array(py, hits.iter().flat_map(|(hit, _)| hit.rect.0), &[count, 4]),
            array(py, hits.iter().map(|(hit, _)| hit.score), &[count]),
            array(
                py,
                hits.into_iter().flat_map(|(_, bytes)| bytes),
                &[count, window.rows, window.columns],
            ),
        ))
    }
}

/// The positions of the boxes, given best first, that no better one overlaps too much.
#[pyfunction]
pub fn suppress<'py>(
    xyxy: PyReadonlyArray2<'py, f32>,
    overlap: [f32; 2],
) -> Result<Array<'py, i64>> {
    let owners =
        boxes::suppress(level(), &rects(&xyxy)?, Overlap { iou: overlap[0], cover: overlap[1] });
    let kept: Vec<i64> =
        (0..).zip(owners).filter(|(at, owner)| *at == *owner as i64).map(|(at, _)| at).collect();
    let count = kept.len();
    Ok(array(xyxy.py(), kept, &[count]))
}
