//! The search over positions and sizes: from a pyramid to the windows that the cascades accept.
//!
//! The image is resized to a series of *layers*, and each is coded once. A layer then serves
//! several sizes, by being read with cells a little closer together or further apart.

use std::ops::Range;

use fearless_simd::{dispatch, prelude::*, u8x16, u8x32};
use fearless_simd_macros::simd;

use crate::dot::cascade::{Cascade, UNIT};
use crate::dot::orientation::{self, Coder};
use crate::dot::scan::Survivor;
use crate::dot::window::{Window, cell_start};
use crate::error::Result;
use crate::error::ensure;
use crate::geometry::Rect;
use crate::image::pyramid::Pyramid;
use crate::image::raster::Raster;
use crate::image::resample::SamplingGrid;
use crate::runtime::Workspace;
use crate::runtime::simd::{Level, load, store};
use crate::runtime::threads;

/// How far a box may reach past the image's edge, as a share of its side.
const OVERHANG: f32 = 0.25;
/// The windows that one task scans: few enough that its cells and scores stay in cache.
const BAND: usize = 1 << 15;
/// A band's hits are thinned whenever this many more have come, so that they stay in cache too.
const MANY_HITS: usize = 4096;

/// How pixels become cells, and at which sizes. A model keeps its results only under its own.
#[derive(Clone, Copy, Debug, serde::Deserialize)]
pub struct CoderSettings {
    pub cell_pixels: usize,
    pub gradient_threshold: i16,
    pub local_contrast: f32,
    pub layers_per_octave: usize,
    pub strides_per_layer: usize,
}

/// A coder, with the series of sizes that it is run at.
#[derive(Clone, Debug)]
pub struct Search {
    pub coder: Coder,
    layers_per_octave: usize,
    /// The distances between cells at which a layer is read, in its pixels.
    pub strides: Vec<f32>,
}

/// One resizing of the image.
#[derive(Clone, Copy, Debug)]
pub struct Layer {
    pub index: usize,
    /// The size of its pixels in the image's own.
    pub step: f32,
    /// How many of the search's strides it is read at.
    pub strides: usize,
    /// The part of the image that it covers.
    pub bounds: Rect,
}

/// What to search.
#[derive(Clone, Copy)]
pub struct SearchSpace<'a> {
    /// From the first size to the first at or above the second.
    pub sizes: [f32; 2],
    /// A prior's windows. Each size is then searched only where most of them lie.
    pub proposals: Option<&'a [Rect]>,
}

impl From<[f32; 2]> for SearchSpace<'_> {
    fn from(sizes: [f32; 2]) -> Self {
        Self { sizes, proposals: None }
    }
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
    pub fn new(settings: CoderSettings) -> Result<Self> {
        let CoderSettings { layers_per_octave, strides_per_layer, .. } = settings;
        let coder =
            Coder::new(settings.cell_pixels, settings.gradient_threshold, settings.local_contrast)?;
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

    /// The hits of every cascade.
    pub fn run(
        &self,
        workspace: &Workspace,
        cascades: &[Cascade],
        pyramid: &Pyramid,
        SearchSpace { sizes, proposals }: SearchSpace,
        layers: &mut Layers,
    ) -> Result<Vec<Hit>> {
        let finest = self.finest_step(cascades, sizes[0]);
        let one_size = (1.0 / (self.layers_per_octave * self.strides.len()) as f32).exp2();
        let widest_cell = 0.999 * one_size * finest * self.strides[0] * sizes[1] / sizes[0];
        let cascades: Vec<&Cascade> = cascades.iter().collect();
        let fits = |cell: f32| {
            let room = pyramid.size.map(|side| side as f32 * (1.0 + 2.0 * OVERHANG) / cell);
            let mut boxes = cascades.iter().map(|cascade| cascade.window.inner());
            cell < widest_cell && boxes.any(|[width, height]| width <= room[0] && height <= room[1])
        };
        let mut hits = Vec::new();
        for index in 0.. {
            let step = finest * (index as f32 / self.layers_per_octave as f32).exp2();
            let strides = self.strides.iter().take_while(|stride| fits(*stride * step)).count();
            if strides == 0 {
                break;
            }
            let [first, last] = [0, strides - 1]
                .map(|at| sizes[0] * step / finest * self.strides[at] / self.strides[0]);
            let whole = Rect::of_image(pyramid.size);
            let Some(bounds) = proposals.map_or(Some(whole), |proposals| {
                trimmed_bounds(proposals, first / one_size..last * one_size)
            }) else {
                continue;
            };
            let layer = Layer { index, step, strides, bounds: bounds.clipped(pyramid.size) };
            hits.extend(self.scan_layer(workspace, &cascades, pyramid, layer, layers, &|_| ())?);
        }
        Ok(hits)
    }

    /// Codes one layer, and scans it with every cascade. `thin` may drop some of each band's hits,
    /// which come in the order of the cascades, while they are still in cache.
    pub fn scan_layer(
        &self,
        workspace: &Workspace,
        cascades: &[&Cascade],
        pyramid: &Pyramid,
        Layer { index, step, strides, bounds }: Layer,
        layers: &mut Layers,
        thin: &(dyn Fn(&mut Vec<Hit>) + Sync),
    ) -> Result<Vec<Hit>> {
        let reach = [0, 1].map(|axis| {
            let beyond = |window: Window| window.margin as f32 + OVERHANG * window.inner()[axis];
            let cells = cascades.iter().map(|cascade| beyond(cascade.window)).fold(0.0, f32::max);
            (cells * self.strides[self.strides.len() - 1]).ceil()
        });
        let grid = SamplingGrid { origin: [bounds.0[0], bounds.0[1]], step: [step; 2] }
            .shifted(reach.map(|r| -r));
        let size = [0, 1].map(|axis| {
            let pixels = (bounds.sides()[axis] / step + 2.0 * reach[axis]).ceil();
            self.coder.cell.max(pixels as usize)
        });
        layers.codes.resize_with(layers.codes.len().max(index + 1), Raster::default);
        orientation::keys(workspace, pyramid, grid, size, &mut layers.keys)?;
        self.coder.code(workspace.level, &layers.keys, 1, &mut layers.codes[index])?;

        let readers =
            self.strides[..strides].iter().map(|s| CellReader::new(&layers.codes[index], *s));
        let readers: Vec<CellReader> = readers.collect();
        let tallest = cascades.iter().map(|cascade| cascade.window.rows).max().unwrap_or(1);
        let bands = readers.iter().flat_map(|reader| {
            // Every row step divides 12, so the bands do not disturb the spacing of the rows.
            let rows = (BAND / reader.size[0]).max(4 * tallest).next_multiple_of(12);
            (0..reader.size[1]).step_by(rows).map(move |top| (reader, top..top + rows))
        });
        let hits = threads::map(bands, |(reader, rows)| {
            workspace.with_scratch(|cells: &mut Raster<u8>| {
                let end = (rows.end + tallest - 1).min(reader.size[1]);
                cells.reshape(reader.size[0], end - rows.start, 1);
                reader.read(workspace.level, rows.start, cells);
                let (mut hits, stride) = (Vec::new(), reader.stride);
                let mut room = MANY_HITS;
                for (number, cascade) in cascades.iter().enumerate() {
                    let place = |first| cascade.window.place(first, stride, self.coder.cell, grid);
                    let start = cascade.size_bonus.score(place([0, 0]).size());
                    for Survivor { first, score } in
                        cascade.scan(workspace, cells, rows.len(), start)
                    {
                        let first = [first[0], first[1] + rows.start];
                        let rect = place(first);
                        if mostly_inside(&rect, pyramid.size) {
                            hits.push(Hit {
                                rect,
                                score,
                                cascade: number,
                                layer: index,
                                stride,
                                first,
                            });
                        }
                    }
                    if hits.len() > room {
                        thin(&mut hits);
                        room = 2 * hits.len() + MANY_HITS;
                    }
                }
                thin(&mut hits);
                hits
            })
        });
        Ok(hits.concat())
    }
}

/// The bounds of all but the outermost of the windows of some sizes, if there are any.
fn trimmed_bounds(windows: &[Rect], sizes: Range<f32>) -> Option<Rect> {
    let mut own: Vec<&Rect> =
        windows.iter().filter(|window| sizes.contains(&window.size())).collect();
    let (last, outermost) = (own.len().checked_sub(1)?, own.len() / 50);
    Some(Rect(std::array::from_fn(|side| {
        let rank = if side < 2 { outermost } else { last - outermost };
        own.select_nth_unstable_by(rank, |a, b| a.0[side].total_cmp(&b.0[side])).1.0[side]
    })))
}

/// The padding suits the largest window, so a smaller one can lie too far out.
fn mostly_inside(rect: &Rect, size: [usize; 2]) -> bool {
    let inside = rect.clipped(size).sides();
    (0..2).all(|axis| inside[axis] >= (1.0 - 1.6 * OVERHANG) * rect.sides()[axis])
}

/// Reads a layer's codes every `stride` pixels, into a map with one byte per cell.
pub struct CellReader<'a> {
    codes: &'a Raster<u8>,
    stride: f32,
    /// The map's columns and rows.
    pub size: [usize; 2],
    /// For each run of columns that lie within 32 codes: the first code, and a shuffle.
    shuffles: Vec<(usize, [u8; 32])>,
    run: usize,
}

impl<'a> CellReader<'a> {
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
    pub fn read(&self, level: Level, top: usize, cells: &mut Raster<u8>) {
        dispatch!(level, simd => read_rows(simd, self, top, cells));
    }
}

#[simd]
fn read_rows<S: Simd>(simd: S, reader: &CellReader, top: usize, cells: &mut Raster<u8>) {
    for y in 0..cells.height {
        let codes = reader.codes.row(cell_start(top + y, reader.stride), 0);
        let out = cells.row_mut(y, 0);
        for (index, (start, shuffle)) in reader.shuffles.iter().enumerate() {
            let near: u8x32<S> = load(simd, codes, *start);
            let picked: u8x16<S> = near.swizzle_dyn(u8x32::load_array_ref(simd, shuffle)).split().0;
            store(picked, out, index * reader.run);
        }
    }
}
