use criterion::Criterion;
use dotboost_core::orientation::{self, Coder};
use dotboost_core::raster::Raster;
use dotboost_core::resample::Lattice;
use dotboost_core::search::Picker;
use dotboost_core::simd::Level;

use crate::inputs::{self, AREA, SIZE};
use crate::time;

pub fn bench(criterion: &mut Criterion) {
    let (pyramid, same) = (inputs::pyramid(), Lattice { origin: [0.0; 2], step: [1.0; 2] });
    let (mut keys, mut codes, mut cells) =
        (Raster::default(), Raster::default(), Raster::default());
    let coder = |cell| Coder::new(cell, 12, 0.6).unwrap();
    orientation::keys(Level::new(), &pyramid, same, SIZE, &mut keys);
    coder(2).code(Level::new(), &keys, 1, &mut codes);

    let picker = Picker::new(&codes, 1.6);
    cells.reshape(picker.size[0], picker.size[1], 1);
    time(criterion, "cells from codes", cells.width * cells.height, |level| {
        picker.pick(level, 0, &mut cells)
    });
    time(criterion, "resample and keys, 640 x 480 colour", AREA, |level| {
        orientation::keys(level, &pyramid, same, SIZE, &mut keys)
    });
    for cell in [2, 5] {
        let name = format!("codes from keys, cells of {cell}");
        time(criterion, &name, AREA, |level| coder(cell).code(level, &keys, 1, &mut codes));
    }
}
