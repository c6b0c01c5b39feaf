//! Images and templates done one value at a time.

use crate::PixelFormat;
use crate::image::pixels::Pixels;
use crate::image::pyramid::Pyramid;
use crate::image::raster::Raster;
use crate::runtime::Workspace;
use crate::runtime::simd::Level;
use fastrand::Rng;
use proptest::prelude::*;

#[derive(Clone, PartialEq)]
pub struct Image {
    pub width: usize,
    pub height: usize,
    pub channels: usize,
    pub bytes: Vec<u8>,
}

impl std::fmt::Debug for Image {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{} x {} x {}", self.width, self.height, self.channels)
    }
}

/// Grey and colour noise of any size, from faint to the full range.
pub fn images(sides: std::ops::Range<usize>) -> impl Strategy<Value = Image> {
    let kinds = (prop::sample::select(vec![1, 3]), prop::sample::select(vec![1, 12, 255]));
    (sides.clone(), sides, kinds, any::<u64>()).prop_map(
        |(width, height, (channels, most), seed)| {
            let mut rng = Rng::with_seed(seed);
            let mut value = || if most == 1 { 255 * rng.u8(0..=1) } else { rng.u8(0..=most) };
            let bytes = (0..width * height * channels).map(|_| value()).collect();
            Image { width, height, channels, bytes }
        },
    )
}

impl Image {
    pub fn from_fn(shape: [usize; 3], value: impl Fn(i64, i64, usize) -> u8) -> Self {
        let [width, height, channels] = shape;
        let bytes = (0..width * height * channels).map(|at| {
            value((at / channels % width) as i64, (at / channels / width) as i64, at % channels)
        });
        Self { width, height, channels, bytes: bytes.collect() }
    }

    pub fn of(raster: &Raster<u8>) -> Self {
        let Raster { width, height, channels, .. } = *raster;
        Self { width, height, channels, bytes: raster.interleaved() }
    }

    pub fn pixels(&self) -> Pixels<'_> {
        Pixels::packed(&self.bytes, [self.width, self.height], self.channels)
    }

    pub fn pyramid(&self, level: Level) -> Pyramid {
        Pyramid::new(&Workspace::new(level), self.pixels(), 1.0).unwrap()
    }

    /// Beyond the image, its edge is repeated.
    pub fn at(&self, x: i64, y: i64, channel: usize) -> i32 {
        let x = x.clamp(0, self.width as i64 - 1) as usize;
        let y = y.clamp(0, self.height as i64 - 1) as usize;
        self.bytes[(y * self.width + x) * self.channels + channel].into()
    }

    /// The value at a point, counted in pixel centres.
    pub fn bilinear(&self, [x, y]: [f32; 2], channel: usize) -> f32 {
        let four = (0..4).map(|corner| {
            let (near_x, near_y) =
                (x.floor() + (corner % 2) as f32, y.floor() + (corner / 2) as f32);
            let weight = (1.0 - (x - near_x).abs()) * (1.0 - (y - near_y).abs());
            weight * self.at(near_x as i64, near_y as i64, channel) as f32
        });
        four.sum()
    }

    /// As a model takes it.
    pub fn view(&self) -> crate::Image<'_> {
        let format = if self.channels == 1 { PixelFormat::Grey } else { PixelFormat::Bgr };
        crate::Image::new(&self.bytes, self.width, self.height, format).unwrap()
    }

    pub fn halved(&self) -> Self {
        let shape = [self.width.div_ceil(2), self.height.div_ceil(2), self.channels];
        Self::from_fn(shape, |x, y, channel| {
            let four =
                (0..4).map(|corner| self.at(2 * x + corner % 2, 2 * y + corner / 2, channel));
            ((four.sum::<i32>() + 2) / 4) as u8
        })
    }

    /// The gradient of the first of the channels where it is strongest, and its magnitude.
    pub fn strongest(&self, gradient: impl Fn(usize) -> [i32; 2]) -> ([i32; 2], i32) {
        let magnitude = |[x, y]: [i32; 2]| x.abs().max(y.abs()) + x.abs().min(y.abs()) / 2;
        let best = (0..self.channels).rev().map(gradient).max_by_key(|g| magnitude(*g)).unwrap();
        (best, magnitude(best))
    }
}

pub fn one_bit_each(rng: &mut Rng, count: usize) -> Vec<u8> {
    (0..count).map(|_| 1 << rng.u8(0..8)).collect()
}

/// Any bits, with this share of the cells masked out.
pub fn template(rng: &mut Rng, cells: usize, masked: f32) -> Vec<u8> {
    (0..cells).map(|_| if rng.f32() < masked { 0 } else { rng.u8(..) | rng.u8(..) }).collect()
}

pub fn similarity(template: &[u8], sample: &[u8]) -> u8 {
    template.iter().zip(sample).filter(|(t, s)| *t & *s != 0).count().min(255) as u8
}
