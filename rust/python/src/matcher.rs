//! Specific objects, assembled from their arrays, and the search for them.

use std::sync::Arc;

use dotboost_core::edges::{Points, Reach};
use dotboost_core::ensure;
use dotboost_core::flats::Flats;
use dotboost_core::matcher::{self, Query};
use dotboost_core::plane::Plane;
use dotboost_core::pose::{Freedom, Pose};
use dotboost_core::shape::{self, Outline, View};
use numpy::{PyReadonlyArray2, PyReadonlyArrayDyn, prelude::*};
use pyo3::prelude::*;

use crate::convert::{Array, Result, array, level, pixels, values};
use crate::detector::Cascade;
use crate::templates::Search;

fn rows<'a, const N: usize>(array: &'a PyReadonlyArray2<f32>) -> Result<&'a [[f32; N]]> {
    let values = values(array, &[array.shape()[0], N])?;
    ensure!(values.iter().all(|value| value.abs() < 1e6), "a point is out of range");
    Ok(values.as_chunks().0)
}

#[pyclass(frozen, from_py_object, module = "dotboost._core")]
#[derive(Clone)]
pub struct Shape(Arc<shape::Shape>);

#[pymethods]
impl Shape {
    /// An outline comes with its pixel size; a view with its step, angle, scale and cell count.
    #[new]
    fn new(
        outlines: Vec<(f32, PyReadonlyArray2<f32>)>,
        judged: usize,
        flats: PyReadonlyArray2<f32>,
        hull: Vec<[f32; 2]>,
        centre: [f32; 2],
        freedom: [[f32; 2]; 2],
        views: Vec<(Cascade, [f32; 4])>,
    ) -> Result<Self> {
        ensure!(judged < outlines.len() && hull.len() > 2, "a shape needs an outline and a hull");
        ensure!(hull.as_flattened().iter().all(|at| at.abs() < 1e5), "the hull is out of range");
        let [angles, scales] = freedom;
        let sizes: Vec<f32> = views.iter().map(|(_, view)| view[2]).chain(scales).collect();
        ensure!(sizes.iter().all(|size| (0.01..1e5).contains(size)), "a scale is out of range");
        ensure!(
            views.iter().all(|(_, [step, ..])| (0.5..1e5).contains(step)),
            "a step is out of range"
        );
        let outline = |(pixel, points): &(f32, _)| {
            Ok(Outline { pixel: *pixel, points: Points::pack(rows(points)?) })
        };
        let view = |(cascade, [step, angle, scale, cells]): (Cascade, [f32; 4])| View {
            cascade: cascade.0,
            step,
            angle,
            scale,
            cells,
        };
        Ok(Self(Arc::new(shape::Shape {
            outlines: outlines.iter().map(outline).collect::<Result<_>>()?,
            judged,
            flats: Flats::pack(rows(&flats)?),
            hull,
            centre,
            freedom: Freedom { angles, scales },
            views: views.into_iter().map(view).collect(),
        })))
    }
}

/// A row for each match: its shape, confidence, residual, anchor x and y, angle and scale.
#[pyfunction]
pub fn find_matches<'py>(
    py: Python<'py>,
    search: &Search,
    shapes: Vec<Shape>,
    image: PyReadonlyArrayDyn<u8>,
    threshold: f32,
    most: usize,
    region: Option<PyReadonlyArray2<u8>>,
) -> Result<Array<'py, f32>> {
    let (pixels, shapes): (_, Vec<_>) =
        (pixels(&image)?, shapes.iter().map(|shape| &*shape.0).collect());
    let region = region.as_ref().map(|region| values(region, &image.shape()[..2])).transpose()?;
    let query = Query { threshold, most, region };
    let found = py.detach(|| matcher::find(level(), &search.0, &shapes, pixels, query));
    let rows = found.iter().flat_map(|matcher::Match { shape, fit }| {
        let Pose { anchor: [x, y], angle, scale } = fit.pose;
        [*shape as f32, fit.confidence, fit.residual, x, y, angle, scale]
    });
    Ok(array(py, rows, &[found.len(), 7]))
}

/// For points given in an image's own coordinates: how far each one's edge is, and the point's
/// weight if the edge is there with the right sign.
#[pyfunction]
pub fn probe_edges<'py>(
    py: Python<'py>,
    image: PyReadonlyArrayDyn<u8>,
    points: PyReadonlyArray2<f32>,
) -> Result<(Array<'py, f32>, Array<'py, f32>)> {
    let (count, still) = (points.shape()[0], Pose { anchor: [0.0; 2], angle: 0.0, scale: 1.0 });
    let contacts = Plane::of(pixels(&image)?).probe(
        level(),
        &Points::pack(rows(&points)?),
        still,
        1.0,
        Reach::Exact,
    );
    Ok((
        array(py, contacts.iter().flat_map(|contact| contact.offset.0).take(count), &[count]),
        array(py, contacts.iter().flat_map(|contact| contact.agreeing.0).take(count), &[count]),
    ))
}
