//! The verifier's descriptor and network, and their training.

use dotboost::internals::detector::verifier::Head;
use dotboost::internals::nn::descriptor::{self, Scratch};
use dotboost::internals::nn::input::Input;
use dotboost::internals::nn::layer::Shape;
use dotboost::internals::nn::network::Network;
use dotboost::internals::nn::quantised::QuantisedNetwork;
use dotboost::internals::runtime::Workspace;
use dotboost::internals::runtime::threads;
use dotboost::internals::train::loss::Target;
use dotboost::internals::train::trainer::{self, BATCH_SIZE, Example};
use numpy::PyReadonlyArray2;
use pyo3::prelude::*;

use crate::convert::{Array, Result, array, level, values};
use crate::record::{from_python, to_python};
use crate::train::pyramid::{Regions, turned_rows};

#[pyclass(frozen, module = "dotboost._core")]
pub struct Descriptor(descriptor::Descriptor);

#[pymethods]
impl Descriptor {
    #[new]
    fn new(columns: usize, rows: usize, margin: f32) -> Result<Self> {
        Ok(Self(descriptor::Descriptor::new(columns, rows, margin)?))
    }

    /// An array of box, channel, row, column.
    fn describe<'py>(&self, py: Python<'py>, regions: Regions) -> Result<Array<'py, f32>> {
        let (grid, regions) = (&self.0, regions.list()?);
        let mut cells = Vec::new();
        py.detach(|| {
            let (mut scratch, mut out) = (Scratch::default(), vec![0.0; grid.length()]);
            for at in &regions {
                grid.cut(level(), *at, 1.0, &mut scratch.resampler);
                grid.describe(level(), &mut scratch, &mut out);
                cells.extend(grid.cells(&out));
            }
        });
        Ok(array(py, cells, &[regions.len(), descriptor::CHANNELS, grid.rows, grid.columns]))
    }
}

/// A verifier's network in training.
#[pyclass(module = "dotboost._core")]
pub struct Trainer {
    trainer: trainer::Trainer,
    head: Head,
}

impl Trainer {
    fn with_head(trainer: trainer::Trainer, (classes, oriented): (usize, bool)) -> Result<Self> {
        let head = Head { classes, oriented };
        head.check(trainer.model.network.outputs())?;
        Ok(Self { trainer, head })
    }
}

#[pymethods]
impl Trainer {
    /// A layer is its kernel's columns and rows, its stride and its channels. The head is the number
    /// of classes, and whether boxes are turned.
    #[new]
    fn new(
        descriptor: &Descriptor,
        layers: Vec<[usize; 4]>,
        head: (usize, bool),
        weight_decay: f32,
        seed: u64,
    ) -> Result<Self> {
        let network = Network::new(Input::Gradients(descriptor.0.clone()), &Shape::plain(&layers))?;
        Self::with_head(trainer::Trainer::new(network, head.0, weight_decay, seed), head)
    }

    /// Starts from given weights. `Trainer::from_record` in the core describes the record.
    #[staticmethod]
    fn from_record(
        record: &Bound<PyAny>,
        head: (usize, bool),
        weight_decay: f32,
        seed: u64,
    ) -> Result<Self> {
        let record = from_python(record)?;
        Self::with_head(trainer::Trainer::from_record(&record, head.0, weight_decay, seed)?, head)
    }

    /// The regressed boxes and their scores, from the network as a detector would run it.
    fn verify<'py>(
        &self,
        py: Python<'py>,
        regions: Regions,
    ) -> Result<(Array<'py, f32>, Array<'py, f32>)> {
        let (regions, network) = (regions.list()?, QuantisedNetwork::new(self.trainer.network()));
        let run = || network.run(&Workspace::default(), &regions);
        let outputs = py.detach(|| threads::run(regions.len() > 64, run));
        let outputs = outputs.chunks(network.outputs());
        let each = regions.iter().zip(outputs.clone());
        Ok((
            turned_rows(
                py,
                each.map(|(patch, output)| self.head.regressed(patch.region, output, 1.0)),
            ),
            array(py, outputs.map(|output| output[0]), &[regions.len()]),
        ))
    }

    /// Takes one step for each rate. `Target::from_row` describes the targets.
    fn fit(
        &mut self,
        py: Python,
        regions: Regions,
        targets: PyReadonlyArray2<f32>,
        rates: Vec<f32>,
    ) -> Result<()> {
        let regions = regions.list()?;
        let targets = values(&targets, &[regions.len(), Target::COLUMNS])?.as_chunks().0;
        let example = |(patch, row): (_, &_)| Example {
            patch,
            target: Target::from_row(*row, self.head.classes),
        };
        let examples: Vec<Example> = regions.into_iter().zip(targets).map(example).collect();
        py.detach(|| {
            threads::run(true, || {
                for (examples, rate) in examples.chunks(BATCH_SIZE).zip(rates) {
                    self.trainer.step(level(), examples, rate);
                }
            })
        });
        Ok(())
    }

    fn record<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyAny>> {
        Ok(to_python(py, &self.trainer.network().to_record()?)?)
    }
}
