use criterion::Criterion;
use dotboost::internals::dot::orientation::{self, Coder};
use dotboost::internals::dot::search::CellReader;
use dotboost::internals::image::raster::Raster;
use dotboost::internals::image::resample::SamplingGrid;
use dotboost::internals::runtime::Workspace;
use dotboost::internals::runtime::simd::Level;

use crate::inputs::{self, AREA, SIZE};
use crate::time;

pub fn bench(criterion: &mut Criterion) {
    let (pyramid, same) = (inputs::pyramid(), SamplingGrid { origin: [0.0; 2], step: [1.0; 2] });
    let (mut keys, mut codes, mut cells) =
        (Raster::default(), Raster::default(), Raster::default());
    let coder = |cell| Coder::new(cell, 12, 0.6).unwrap();
    orientation::keys(&Workspace::new(Level::new()), &pyramid, same, SIZE, &mut keys).unwrap();
    coder(2).code(Level::new(), &keys, 1, &mut codes).unwrap();

    let reader = CellReader::new(&codes, 1.6);
    cells.reshape(reader.size[0], reader.size[1], 1);
    time(criterion, "cells from codes", cells.width * cells.height, |level| {
        reader.read(level, 0, &mut cells)
    });
    time(criterion, "resample and keys, 640 x 480 colour", AREA, |level| {
        orientation::keys(&Workspace::new(level), &pyramid, same, SIZE, &mut keys)
    });
    for cell in [2, 5] {
        let name = format!("codes from keys, cells of {cell}");
        time(criterion, &name, AREA, |level| coder(cell).code(level, &keys, 1, &mut codes));
    }
}
