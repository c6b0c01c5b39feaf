//! What is measured in each cell of an image, for the prior's features to read.

use crate::error::Result;
use crate::geometry::Rect;
use crate::image::pyramid::Pyramid;
use crate::image::resample::SamplingGrid;
use crate::nn::descriptor::{self, Descriptor, Scratch};
use crate::nn::patch::Patch;
use crate::prior::hog;
use crate::runtime::grow;
use crate::runtime::simd::Level;

#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChannelSet {
    /// The verifier's gradient directions and colours, which do not depend on contrast.
    #[default]
    Descriptor,
    /// The mean blue, green and red, less mid-grey. The paper's Haar features read these.
    Colour,
    /// The entries of the [`hog`] block that starts at the cell.
    Hog,
}

/// Channel `c` of cell `(x, y)` is `values[c * plane + y * stride + x]`.
#[derive(Default)]
pub struct Planes {
    values: Vec<f32>,
    stride: usize,
    plane: usize,
    scratch: Scratch,
}

impl Planes {
    /// The values from the start of a channel's row.
    pub fn row(&self, channel: usize, y: usize) -> &[f32] {
        &self.values[channel * self.plane + y * self.stride..]
    }
}

impl ChannelSet {
    pub fn channels(self) -> usize {
        match self {
            Self::Descriptor => descriptor::CHANNELS,
            Self::Colour => 3,
            Self::Hog => hog::ENTRIES,
        }
    }

    /// The pixels along a cell's side that it is computed from.
    pub fn cell_pixels(self) -> usize {
        match self {
            Self::Descriptor => descriptor::PITCH,
            Self::Colour => 1,
            Self::Hog => hog::CELL,
        }
    }

    /// Integer units in one unit of a channel, so that each spans about eight bits.
    pub fn unit(self) -> f32 {
        match self {
            Self::Descriptor => 32.0,
            Self::Colour => 1.0,
            Self::Hog => 512.0,
        }
    }

    /// Measures a whole image, cut into so many columns and rows of cells.
    pub fn measure(
        self,
        level: Level,
        pyramid: &Pyramid,
        cells: [usize; 2],
        out: &mut Planes,
    ) -> Result<()> {
        let ([columns, rows], whole) = (cells, Rect::of_image(pyramid.size));
        if self == Self::Descriptor {
            // A margin of half a cell puts each tent over the middle of its share of the image.
            let grid = Descriptor::new(columns, rows, descriptor::PITCH as f32 / 2.0)?;
            (out.stride, out.plane) = (grid.stride(), grid.plane());
            grow(&mut out.values, grid.length())?;
            grid.cut(
                level,
                Patch { pyramid, region: whole.into() },
                1.0,
                &mut out.scratch.resampler,
            );
            grid.describe(level, &mut out.scratch, &mut out.values[..grid.length()]);
            return Ok(());
        }
        (out.stride, out.plane) = (columns, columns * rows);
        grow(&mut out.values, out.plane * self.channels())?;
        let values = &mut out.values[..out.plane * self.channels()];
        // With one more pixel all round, for gradients.
        let size = cells.map(|side| side * self.cell_pixels());
        let grid = SamplingGrid::over(whole.0, size.map(|side| side as f32)).shifted([-1.0; 2]);
        let image = out.scratch.resampler.resample(level, pyramid, grid, size.map(|s| s + 2), 1.0);
        if self == Self::Hog {
            hog::describe(image, cells, values);
            return Ok(());
        }
        for (line, out) in values.chunks_mut(columns).enumerate() {
            let pixels = &image.row(1 + line % rows, line / rows % image.channels)[1..];
            out.iter_mut().zip(pixels).for_each(|(out, pixel)| *out = f32::from(*pixel) - 128.0);
        }
        Ok(())
    }
}
