//! The verifier's descriptor and network, and their training.

use std::sync::Arc;

use dotboost_core::descent::{self, Lesson, STEP};
use dotboost_core::descriptor::{self, Scratch};
use dotboost_core::network::{self, Shape};
use dotboost_core::quantised::Quantised;
use dotboost_core::verifier::{self, MOVES};
use dotboost_core::{ensure, threads};
use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::convert::{Array, Result, array, level, values};
use crate::scene::Places;

#[pyclass(frozen, module = "dotboost._core")]
pub struct Descriptor(descriptor::Descriptor);

#[pymethods]
impl Descriptor {
    #[new]
    fn new(columns: usize, rows: usize, margin: f32) -> Result<Self> {
        Ok(Self(descriptor::Descriptor::new(columns, rows, margin)?))
    }

    /// An array of box, channel, row, column.
    fn describe<'py>(&self, py: Python<'py>, places: Places) -> Result<Array<'py, f32>> {
        let (grid, places) = (&self.0, places.list()?);
        let mut cells = Vec::new();
        py.detach(|| {
            let (mut scratch, mut out) = (Scratch::default(), vec![0.0; grid.length()]);
            for at in &places {
                grid.cut(level(), *at, 1.0, &mut scratch);
                grid.describe(level(), &mut scratch, &mut out);
                cells.extend(grid.cells(&out));
            }
        });
        Ok(array(py, cells, &[places.len(), descriptor::CHANNELS, grid.rows, grid.columns]))
    }
}

#[pyclass(frozen, from_py_object, module = "dotboost._core")]
#[derive(Clone)]
pub struct Network {
    pub network: Arc<Quantised>,
    pub classes: usize,
}

#[pymethods]
impl Network {
    /// A layer is its kernel's columns and rows, its stride and its channels.
    #[new]
    #[pyo3(signature = (descriptor, layers, classes, parameters = None))]
    fn new(
        descriptor: &Descriptor,
        layers: Vec<[usize; 4]>,
        classes: usize,
        parameters: Option<PyReadonlyArray1<f32>>,
    ) -> Result<Self> {
        let shape = |[columns, rows, stride, channels]: [usize; 4]| Shape {
            kernel: [columns, rows],
            stride,
            channels,
        };
        let shapes: Vec<Shape> = layers.into_iter().map(shape).collect();
        let mut network = network::Network::new(descriptor.0.clone(), &shapes)?;
        ensure!(classes <= network.outputs() - MOVES.end, "too few outputs for {classes} classes");
        if let Some(parameters) = parameters {
            network = network.with_parameters(values(&parameters, &[])?)?;
        }
        Ok(Self { network: Arc::new(Quantised::new(network)), classes })
    }

    /// The moved boxes and their scores.
    fn verify<'py>(
        &self,
        py: Python<'py>,
        places: Places,
    ) -> Result<(Array<'py, f32>, Array<'py, f32>)> {
        let places = places.list()?;
        let verify = || verifier::verify(level(), &self.network, self.classes, &places);
        let found = py.detach(|| threads::run(places.len() > 64, verify));
        Ok((
            array(py, found.iter().flat_map(|found| found.rect.0), &[found.len(), 4]),
            array(py, found.iter().map(|found| found.score), &[found.len()]),
        ))
    }
}

#[pyclass(module = "dotboost._core")]
pub struct Descent {
    descent: descent::Descent,
    classes: usize,
}

#[pymethods]
impl Descent {
    #[new]
    fn new(network: &Network, decay: f32, seed: u64) -> Self {
        let Network { network, classes } = network.clone();
        Self {
            descent: descent::Descent::new(network.original.clone(), classes, decay, seed),
            classes,
        }
    }

    /// Takes one step for each rate. A target is a chance, four moves, their weight, and a class
    /// or -1.
    fn fit(
        &mut self,
        py: Python,
        places: Places,
        targets: PyReadonlyArray2<f32>,
        rates: Vec<f32>,
    ) -> Result<()> {
        let places = places.list()?;
        let targets = values(&targets, &[places.len(), 7])?.as_chunks().0;
        let lesson = |((scene, rect), target): (_, &[f32; 7])| {
            let [chance, moves @ .., weight, class] = *target;
            let class = (0.0..self.classes as f32).contains(&class).then_some(class as usize);
            Lesson { scene, rect, chance, moves: (moves, weight), class }
        };
        let lessons: Vec<Lesson> = places.into_iter().zip(targets).map(lesson).collect();
        py.detach(|| {
            threads::run(true, || {
                for (lessons, rate) in lessons.chunks(STEP).zip(rates) {
                    self.descent.step(level(), lessons, rate);
                }
            })
        });
        Ok(())
    }

    fn parameters<'py>(&self, py: Python<'py>) -> Array<'py, f32> {
        let parameters = &self.descent.network.parameters;
        array(py, parameters.iter().copied(), &[parameters.len()])
    }
}
