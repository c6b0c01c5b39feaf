//! Samples, templates and weak learners.

use dotboost::internals::detector::scan;
use dotboost::internals::dot::cascade::TABLE;
use dotboost::internals::dot::search;
use dotboost::internals::dot::template::Template;
use dotboost::internals::dot::window::Window;
use dotboost::internals::error::ensure;
use dotboost::internals::nn::patch::Patch;
use dotboost::internals::runtime::{Workspace, check_memory, threads};
use dotboost::internals::train::boosting::{self, Histogram};
use numpy::{PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArray3, prelude::*};
use pyo3::prelude::*;

use crate::convert::{Array, Result, array, level, values};
use crate::record::from_python;
use crate::train::pyramid::{Pyramid, Regions, turned_rows};

/// Below this many byte comparisons or additions, starting threads costs more than it saves.
const PARALLEL_WORK: usize = 200_000;

#[pyclass(frozen, module = "dotboost._core")]
pub struct Search(pub search::Search);

#[pymethods]
impl Search {
    #[new]
    fn new(coder: &Bound<PyAny>) -> Result<Self> {
        Ok(Self(search::Search::new(from_python(coder)?.parse()?)?))
    }

    #[getter]
    fn strides(&self) -> Vec<f32> {
        self.0.strides.clone()
    }

    /// The boxes take the layer's strides in turn.
    fn samples<'py>(
        &self,
        py: Python<'py>,
        window: [usize; 3],
        regions: Regions,
    ) -> Result<Array<'py, u8>> {
        let (window, regions) = (Window::new(window[0], window[1], window[2])?, regions.list()?);
        let workspace = &Workspace::default();
        check_memory(3 * regions.len() * window.rows * window.columns)?;
        let jobs = regions.iter().zip(self.0.strides.iter().cycle());
        let sample = |(at, stride): (&Patch, &f32)| {
            window.sample(workspace, &self.0.coder, (at.pyramid, at.region.rect), *stride)
        };
        let samples = py.detach(|| threads::run(true, || threads::map(jobs, sample)));
        let samples = samples.into_iter().collect::<dotboost::Result<Vec<_>>>()?;
        Ok(array(py, samples.concat(), &[regions.len(), window.rows, window.columns]))
    }

    fn templates<'py>(
        &self,
        py: Python<'py>,
        window: [usize; 3],
        regions: Regions,
        strongest: usize,
    ) -> Result<(Array<'py, u8>, Array<'py, i16>)> {
        let (window, regions) = (Window::new(window[0], window[1], window[2])?, regions.list()?);
        let workspace = &Workspace::default();
        let template = |at: &Patch| {
            window.template(workspace, &self.0.coder, (at.pyramid, at.region.rect), strongest)
        };
        let made =
            py.detach(|| threads::run(regions.len() > 16, || threads::map(&regions, template)));
        let (bytes, strengths): (Vec<_>, Vec<_>) =
            made.into_iter().collect::<dotboost::Result<_>>()?;
        let shape = [regions.len(), window.rows, window.columns];
        Ok((array(py, bytes.concat(), &shape), array(py, strengths.concat(), &shape)))
    }
}

/// One cascade's scan of training images, for mining.
#[pyclass(frozen, module = "dotboost._core")]
pub struct CandidateSearch(scan::CandidateSearch, Workspace);

#[pymethods]
impl CandidateSearch {
    #[new]
    fn new(record: &Bound<PyAny>) -> Result<Self> {
        let search = scan::CandidateSearch::from_record(&from_python(record)?)?;
        ensure!(search.cascades.len() == 1, "expected one cascade, got {}", search.cascades.len());
        Ok(Self(search, Workspace::default()))
    }

    /// The best `limit` windows: boxes, scores and samples.
    fn run<'py>(
        &self,
        py: Python<'py>,
        pyramid: &Pyramid,
        min_size: f32,
        limit: usize,
    ) -> Result<(Array<'py, f32>, Array<'py, i16>, Array<'py, u8>)> {
        check_memory(0)?;
        let (cascades, space) = (&self.0.cascades, [min_size, f32::INFINITY].into());
        let hits = py.detach(|| {
            self.0.run(&self.1, &pyramid.0, space, limit, |hit, layers| {
                (*hit, layers.sample(cascades, hit))
            })
        })?;
        let (count, Window { columns, rows, .. }) = (hits.len(), cascades[0].window);
        Ok((
            turned_rows(py, hits.iter().map(|(hit, _)| self.0.region(hit))),
            array(py, hits.iter().map(|(hit, _)| hit.score), &[count]),
            array(py, hits.into_iter().flat_map(|(_, bytes)| bytes), &[count, rows, columns]),
        ))
    }
}

#[pyclass(frozen, module = "dotboost._core")]
pub struct Samples(boosting::Samples);

#[pymethods]
impl Samples {
    #[new]
    fn new(samples: PyReadonlyArray3<u8>) -> Result<Self> {
        let window = Window::new(samples.shape()[2], samples.shape()[1], 0)?;
        check_memory(2 * samples.len())?;
        Ok(Self(boosting::Samples::new(values(&samples, &[])?, window.columns, window.rows)))
    }

    fn similarities<'py>(
        &self,
        py: Python<'py>,
        templates: PyReadonlyArray3<u8>,
    ) -> Result<Array<'py, u8>> {
        let (samples, count) = (&self.0, templates.shape()[0]);
        let bytes = values(&templates, &[count, samples.cells / samples.columns, samples.columns])?;
        check_memory(2 * count * samples.count)?;
        let compare = |bytes| samples.similarities(level(), &Template::new(bytes, samples.columns));
        let rows = py.detach(|| {
            threads::run(count * samples.count > PARALLEL_WORK, || {
                threads::map(bytes.chunks(samples.cells), compare).concat()
            })
        });
        Ok(array(py, rows, &[count, samples.count]))
    }

    fn bit_weights<'py>(
        &self,
        py: Python<'py>,
        weights: PyReadonlyArray1<f32>,
    ) -> Result<Array<'py, f32>> {
        let (samples, weights) = (&self.0, values(&weights, &[self.0.count])?);
        let worthwhile = samples.cells * samples.count > PARALLEL_WORK;
        let totals =
            py.detach(|| threads::run(worthwhile, || samples.bit_weights(level(), weights)));
        Ok(array(py, totals.concat(), &[samples.cells / samples.columns, samples.columns, 8]))
    }
}

/// Each template's best vote, as offsets, tables and losses. With `signs`, they are thresholds.
#[pyfunction]
pub fn best_votes<'py>(
    py: Python<'py>,
    similarities: PyReadonlyArray2<u8>,
    weights: PyReadonlyArray1<f32>,
    positives: usize,
    signs: Option<Vec<f32>>,
    shrinkage: f32,
) -> Result<(Array<'py, u8>, Array<'py, i8>, Array<'py, f32>)> {
    let (count, weights) = (similarities.shape()[0], values(&weights, &[])?);
    let similarities = values(&similarities, &[count, weights.len()])?;
    ensure!((1..weights.len()).contains(&positives), "boosting needs positives and negatives");
    ensure!(signs.as_ref().is_none_or(|signs| signs.len() == count), "expected {count} signs");
    let best = |(index, row)| {
        let histogram = Histogram::new(row, weights, positives);
        match &signs {
            Some(signs) => histogram.best_threshold(signs[index]),
            None => histogram.best_table(shrinkage),
        }
    };
    let votes = py.detach(|| {
        threads::run(similarities.len() > PARALLEL_WORK, || {
            threads::map::<(usize, _), _>(similarities.chunks(weights.len()).enumerate(), best)
        })
    });
    Ok((
        array(py, votes.iter().map(|(vote, _)| vote.offset), &[count]),
        array(py, votes.iter().flat_map(|(vote, _)| vote.table), &[count, TABLE]),
        array(py, votes.iter().map(|(_, loss)| *loss), &[count]),
    ))
}
