//! What a network is shown of a box: one plane of floats for each channel.

use fearless_simd::dispatch;

use crate::error::{Result, ensure};
use crate::image::resample::Resampler;
use crate::nn::descriptor::{self, Descriptor, Scratch};
use crate::nn::layer::Grid;
use crate::nn::patch::Patch;
use crate::runtime::simd::Level;

/// A pixel's value is its distance from mid-grey, in units of this many grey levels.
const GREY_LEVELS: f32 = 64.0;
const MID_GREY: f32 = 128.0;
/// The longest side of an input of pixels.
const MAX_PIXELS: usize = 1024;

#[derive(Clone, Debug)]
pub enum Input {
    Gradients(Descriptor),
    /// Blue, green and red; a grey image gives the same for all three.
    Pixels(Extent),
}

/// An input's size in cells or pixels, and the pixels on each side that lie outside the box.
#[derive(Clone, Copy, Debug, serde::Deserialize, serde::Serialize)]
pub struct Extent {
    pub columns: usize,
    pub rows: usize,
    pub margin: f32,
}

/// An input as a model file describes it.
#[derive(serde::Deserialize, serde::Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Settings {
    Gradients(Extent),
    Pixels(Extent),
}

impl Input {
    pub fn new(settings: Settings) -> Result<Self> {
        match settings {
            Settings::Gradients(Extent { columns, rows, margin }) => {
                Ok(Self::Gradients(Descriptor::new(columns, rows, margin)?))
            }
            Settings::Pixels(extent @ Extent { columns, rows, margin }) => {
                let fits = |side: usize| side <= MAX_PIXELS && 2.0 * margin + 1.0 <= side as f32;
                ensure!(
                    margin >= 0.0 && fits(columns) && fits(rows),
                    "impossible input: {extent:?}"
                );
                Ok(Self::Pixels(extent))
            }
        }
    }

    #[cfg(feature = "train")]
    pub fn settings(&self) -> Settings {
        match *self {
            Self::Gradients(Descriptor { columns, rows, margin, .. }) => {
                Settings::Gradients(Extent { columns, rows, margin })
            }
            Self::Pixels(extent) => Settings::Pixels(extent),
        }
    }

    pub fn grid(&self) -> Grid {
        let (size, channels, stride, plane) = match self {
            Self::Gradients(own) => {
                ([own.columns, own.rows], descriptor::CHANNELS, own.stride(), own.plane())
            }
            Self::Pixels(own) => {
                // Rows are whole vectors long.
                let stride = own.columns.next_multiple_of(16);
                ([own.columns, own.rows], 3, stride, stride * own.rows)
            }
        };
        Grid { size, channels, steps: [1, stride, plane], length: channels * plane }
    }

    /// The width and height in pixels that the box is resampled to.
    pub fn inner(&self) -> [f32; 2] {
        match self {
            Self::Gradients(descriptor) => descriptor.inner(),
            Self::Pixels(own) => [own.columns, own.rows].map(|side| side as f32 - 2.0 * own.margin),
        }
    }

    /// Resamples a box and its margin. A `blur` above 1 reads from a coarser octave.
    pub fn cut(&self, level: Level, patch: Patch, blur: f32, resampler: &mut Resampler) {
        match self {
            Self::Gradients(descriptor) => descriptor.cut(level, patch, blur, resampler),
            Self::Pixels(own) => {
                patch.cut(
                    level,
                    (self.inner(), own.margin),
                    [own.columns, own.rows],
                    blur,
                    resampler,
                );
            }
        }
    }

    /// Fills `out` from the patch that was last cut into the scratch's resampler.
    pub fn describe(&self, level: Level, scratch: &mut Scratch, out: &mut [f32]) {
        if let Self::Gradients(descriptor) = self {
            return descriptor.describe(level, scratch, out);
        }
        let (image, [_, stride, plane]) = (&scratch.resampler.image, self.grid().steps);
        dispatch!(level, _ => {
            for (channel, out) in out.chunks_exact_mut(plane).enumerate() {
                for (y, out) in out.chunks_exact_mut(stride).enumerate() {
                    let pixels = image.row(y, channel % image.channels).as_chunks::<16>().0;
                    for (out, pixels) in out.as_chunks_mut::<16>().0.iter_mut().zip(pixels) {
                        for (out, pixel) in out.iter_mut().zip(pixels) {
                            *out = (f32::from(*pixel) - MID_GREY) / GREY_LEVELS;
                        }
                    }
                }
            }
        });
    }
}
