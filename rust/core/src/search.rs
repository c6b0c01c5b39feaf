//! The search over positions and sizes: from a pyramid to the windows that the cascades accept.
//!
//! The image is resized to a series of *layers*, and each is coded once. A layer then serves
//! several sizes, by being read with cells a little closer together or further apart.

use fearless_simd::{dispatch, prelude::*, u8x16, u8x32};
use fearless_simd_macros::simd;

use crate::boxes::Rect;
use crate::cascade::{Cascade, UNIT};
use crate::error::Result;
use crate::orientation::{self, Coder};
use crate::pyramid::Pyramid;
use crate::raster::Raster;
use crate::resample::Lattice;
use crate::simd::{Level, load, store};
use crate::window::cell_start;
use crate::{ensure, threads, with_scratch};

/// How far a box may reach past the image's edge, as a share of its side.
const OVERHANG: f32 = 0.25;
/// The windows that one task scans: few enough that its cells and scores stay in cache.
const BAND: usize = 1 << 15;

#[derive(Clone, Debug)]
pub struct Search {
    pub coder: Coder,
    layers_per_octave: usize,
    /// The distances between cells at which a layer is read, in its pixels.
    pub strides: Vec<f32>,
}

/// A window that a cascade accepted.
#[derive(Clone, Copy, Debug)]
pub struct Hit {
    pub rect: Rect,
    pub score: i16,
    pub cascade: usize,
    layer: usize,
    stride: f32,
    first: [usize; 2],
}

impl Hit {
    pub fn log_odds(&self) -> f32 {
        f32::from(self.score) / UNIT
    }
}

/// An image's coded layers, kept so that a hit's cells can be read again.
#[derive(Default)]
pub struct Layers {
    keys: Raster<i16>,
    codes: Vec<Raster<u8>>,
}

impl Layers {
    pub fn sample(&self, cascades: &[Cascade], hit: &Hit) -> Vec<u8> {
        cascades[hit.cascade].window.cut(&self.codes[hit.layer], hit.first, hit.stride)
    }
}

impl Search {
    pub fn new(coder: Coder, layers_per_octave: usize, strides_per_layer: usize) -> Result<Self> {
        ensure!((1..=16).contains(&layers_per_octave), "an octave must have 1 to 16 layers");
        ensure!((1..=8).contains(&strides_per_layer), "a layer must have 1 to 8 strides");
        let per_octave = (layers_per_octave * strides_per_layer) as f32;
        let strides = (0..strides_per_layer).map(|index| {
            let from_middle = index as f32 - (strides_per_layer - 1) as f32 / 2.0;
            coder.cell as f32 * (from_middle / per_octave).exp2()
        });
        Ok(Self { coder, layers_per_octave, strides: strides.collect() })
    }

    /// The size of a pixel in the first layer, when the search starts at objects of `min_size`.
    pub fn finest_step(&self, cascades: &[Cascade], min_size: f32) -> f32 {
        let cells = cascades.iter().map(|cascade| cascade.window.inner().iter().product::<f32>());
        min_size / cells.fold(1.0, f32::max).sqrt() / self.strides[0]
    }

    /// The hits of every cascade, from size `sizes[0]` to the first at or above `sizes[1]`.
    pub fn run(
        &self,
        level: Level,
        cascades: &[Cascade],
        pyramid: &Pyramid,
        sizes: [f32; 2],
        layers: &mut Layers,
    ) -> Vec<Hit> {
        let reach = [0, 1].map(|axis| {
            let windows = cascades.iter().map(|cascade| cascade.window);
            let cells =
                windows.map(|window| window.margin as f32 + OVERHANG * window.inner()[axis]);
            (cells.fold(0.0, f32::max) * self.strides[self.strides.len() - 1]).ceil()
        });
        let finest = self.finest_step(cascades, sizes[0]);
        let one_size = (1.0 / (self.layers_per_octave * self.strides.len()) as f32).exp2();
        let widest_cell = 0.999 * one_size * finest * self.strides[0] * sizes[1] / sizes[0];
        let mut hits = Vec::new();
        for layer in 0.. {
            let step = finest * (layer as f32 / self.layers_per_octave as f32).exp2();
            let fits = |stride: &f32| {
                let holds = |cascade: &Cascade| {
                    let needed = cascade.window.inner().map(|side| side * stride * step);
                    (0..2).all(|axis| {
                        needed[axis] <= pyramid.size[axis] as f32 * (1.0 + 2.0 * OVERHANG)
                    })
                };
                stride * step < widest_cell && cascades.iter().any(holds)
            };
            let strides: Vec<f32> = self.strides.iter().copied().take_while(fits).collect();
            if strides.is_empty() {
                break;
            }
            let lattice = Lattice { origin: [0.0; 2], step: [step; 2] }.shifted(reach.map(|r| -r));
            let size = [0, 1].map(|axis| {
                let pixels = (pyramid.size[axis] as f32 / step + 2.0 * reach[axis]).ceil();
                self.coder.cell.max(pixels as usize)
            });
            layers.codes.resize_with(layers.codes.len().max(layer + 1), Raster::default);
            orientation::keys(level, pyramid, lattice, size, &mut layers.keys);
            self.coder.code(level, &layers.keys, 1, &mut layers.codes[layer]);
            for stride in strides {
                let codes = &layers.codes[layer];
                hits.extend(self.scan(level, cascades, (layer, codes), lattice, stride));
            }
        }
        hits.retain(|hit| {
            let inside = hit.rect.clipped(pyramid.size).sides();
            (0..2).all(|axis| inside[axis] >= (1.0 - 1.6 * OVERHANG) * hit.rect.sides()[axis])
        });
        hits
    }

    /// Scans one layer at one stride, in bands of rows.
    fn scan(
        &self,
        level: Level,
        cascades: &[Cascade],
        (layer, codes): (usize, &Raster<u8>),
        lattice: Lattice,
        stride: f32,
    ) -> impl Iterator<Item = Hit> {
        let picker = Picker::new(codes, stride);
        let tallest = cascades.iter().map(|cascade| cascade.window.rows).max().unwrap_or(1);
        let band = (BAND / picker.size[0]).max(4 * tallest);
        let hits = threads::map((0..picker.size[1]).step_by(band), |top| {
            with_scratch!(Raster<u8>, |cells| {
                cells.reshape(picker.size[0], (band + tallest - 1).min(picker.size[1] - top), 1);
                picker.pick(level, top, cells);
                let mut hits = Vec::new();
                for (index, cascade) in cascades.iter().enumerate() {
                    let window = cascade.window;
                    let sides = window.inner().map(|cells| cells * stride * lattice.step[0]);
                    let start = cascade.favour.head_start((sides[0] * sides[1]).sqrt());
                    hits.extend(cascade.scan(level, cells, band, start).into_iter().map(
                        |survivor| {
                            let first = [survivor.first[0], survivor.first[1] + top];
                            let centre = [(first[0], window.columns), (first[1], window.rows)].map(
                                |(first, cells)| {
                                    (first as f32 + (cells - 1) as f32 / 2.0) * stride
                                        + self.coder.cell as f32 / 2.0
                                },
                            );
                            let rect = Rect::around(lattice.shifted(centre).origin, sides);
                            Hit {
                                rect,
                                score: survivor.score,
                                cascade: index,
                                layer,
                                stride,
                                first,
                            }
                        },
                    ));
                }
                hits
            })
        });
        hits.into_iter().flatten()
    }
}

/// Reads a layer's codes every `stride` pixels, into a map with one byte per cell.
pub struct Picker<'a> {
    codes: &'a Raster<u8>,
    stride: f32,
    /// The map's columns and rows.
    pub size: [usize; 2],
    /// For each run of columns that lie within 32 codes: the first code, and a shuffle.
    shuffles: Vec<(usize, [u8; 32])>,
    run: usize,
}

impl<'a> Picker<'a> {
    pub fn new(codes: &'a Raster<u8>, stride: f32) -> Self {
        let size =
            [codes.width, codes.height].map(|side| ((side - 1) as f32 / stride) as usize + 1);
        let run = ((30.0 / stride) as usize + 1).min(16);
        let shuffles = (0..size[0]).step_by(run).map(|first| {
            let start = cell_start(first, stride);
            let mut shuffle = [0; 32];
            for (column, index) in (first..).zip(&mut shuffle[..run]) {
                *index = (cell_start(column, stride) - start) as u8;
            }
            (start, shuffle)
        });
        Self { codes, stride, size, shuffles: shuffles.collect(), run }
    }

    /// Fills `cells` with the map's rows from `top` on.
    pub fn pick(&self, level: Level, top: usize, cells: &mut Raster<u8>) {
        dispatch!(level, simd => pick_rows(simd, self, top, cells));
    }
}

#[simd]
fn pick_rows<S: Simd>(simd: S, picker: &Picker, top: usize, cells: &mut Raster<u8>) {
    for y in 0..cells.height {
        let codes = picker.codes.row(cell_start(top + y, picker.stride), 0);
        let out = cells.row_mut(y, 0);
        for (index, (start, shuffle)) in picker.shuffles.iter().enumerate() {
            let near: u8x32<S> = load(simd, codes, *start);
            let picked: u8x16<S> = near.swizzle_dyn(u8x32::load_array_ref(simd, shuffle)).split().0;
            store(picked, out, index * picker.run);
        }
    }
}
