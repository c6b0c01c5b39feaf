//! An image as the matcher reads it: at any resolution, with its noise level known.

use fearless_simd::dispatch;

use crate::image::pixels::Pixels;
use crate::image::pyramid::Pyramid;
use crate::image::sampler::PointSampler;
use crate::matcher::octet::Octet;
use crate::runtime::simd::Level;

/// Noise is measured at this many places along each side, on runs of this many pixels.
const NOISE_GRID: usize = 11;
const NOISE_RUN: usize = 8;
/// The lower quartile of a run's summed response to noise of one grey level: the mask's gain of 6,
/// times the mean of a half-normal, times 0.72 for the quartile.
const RESPONSE_PER_LEVEL: f32 = NOISE_RUN as f32 * 6.0 * 0.8 * 0.72;
/// Channels that differ by no more than this many levels, as after a JPEG, hold no colour.
const NEUTRAL: u8 = 3;
/// Colour is looked for in every so many rows. A coloured object is at least this tall.
const COLOUR_ROW_STEP: usize = 4;

#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub level: Level,
    pub pixels: Pixels<'a>,
    pub pyramid: Option<&'a Pyramid>,
    /// The standard deviation of one pixel's noise, in grey levels.
    pub noise: f32,
    /// False for a grey image, even one that is stored in three channels.
    pub has_colour: bool,
}

impl<'a> Scene<'a> {
    /// Without a pyramid, every resolution is read from the pixels themselves.
    pub fn new(
        level: Level,
        pixels: Pixels<'a>,
        pyramid: Option<&'a Pyramid>,
        has_colour: bool,
    ) -> Self {
        Self { level, pixels, pyramid, noise: noise(pixels), has_colour }
    }

    /// The resolution that suits samples which are `spacing` pixels apart.
    pub fn sampler(&self, spacing: f32) -> PointSampler<'a> {
        match self.pyramid {
            Some(pyramid) => PointSampler::for_spacing(self.pixels, pyramid, spacing),
            None => PointSampler::of(self.pixels),
        }
    }

    /// Blue, green and red at eight points, at that resolution.
    pub fn colours(&self, spacing: f32, points: &[Octet; 2]) -> [[f32; 8]; 3] {
        let sampler = self.sampler(spacing);
        dispatch!(self.level, simd => {
            let [blue, green, red] = sampler.colours(simd, Octet::pair(simd, points));
            [*blue, *green, *red]
        })
    }

    /// The noise that is left at that resolution.
    pub fn noise_at(&self, spacing: f32) -> f32 {
        self.noise / spacing.max(1.0)
    }
}

pub fn has_colour(pixels: Pixels) -> bool {
    let rows = (0..pixels.height).step_by(COLOUR_ROW_STEP).map(|y| pixels.row(y));
    let spread = |&[blue, green, red]: &[u8; 3]| blue.abs_diff(green).max(red.abs_diff(green));
    let mut widest = rows.map(|row| row.as_chunks().0.iter().map(spread).fold(0, u8::max));
    pixels.channels == 3 && widest.any(|spread| spread > NEUTRAL)
}

/// Immerkær's estimate: a 3 x 3 mask that is blind to slopes and upright edges. Texture adds to
/// its response, so the quieter runs are the ones that count.
fn noise(pixels: Pixels) -> f32 {
    let ([width, height], channels) = (pixels.size(), pixels.channels);
    if width < NOISE_RUN + 2 || height < 3 {
        return 0.0;
    }
    let green = |x: usize, y: usize| i32::from(pixels.row(y)[x * channels + channels / 2]);
    let across = |x, y| green(x, y) - 2 * green(x + 1, y) + green(x + 2, y);
    let response = |x, y| (across(x, y) - 2 * across(x, y + 1) + across(x, y + 2)).abs();
    let mut runs: [i32; NOISE_GRID * NOISE_GRID] = std::array::from_fn(|index| {
        let left = index % NOISE_GRID * (width - NOISE_RUN - 2) / (NOISE_GRID - 1);
        let top = index * (height - 3) / (NOISE_GRID * NOISE_GRID - 1);
        (left..left + NOISE_RUN).map(|x| response(x, top)).sum()
    });
    *runs.select_nth_unstable(NOISE_GRID * NOISE_GRID / 4).1 as f32 / RESPONSE_PER_LEVEL
}
