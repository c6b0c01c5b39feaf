//! A frame as an ideal camera would see it from straight above the plane. There, a flat object has
//! one shape and size wherever it lies.

use fearless_simd::{dispatch, f32x8, i32x8, prelude::*};
use fearless_simd_macros::simd;

use crate::calibration::Calibration;
use crate::calibration::projective::{Point, Projective};
use crate::error::{Result, ensure};
use crate::image::pixels::Pixels;
use crate::image::sampler::PointSampler;
use crate::image::view::MAX_PIXELS;
use crate::runtime::simd::{Level, load};
use crate::runtime::{grow, sort_descending, threads};

/// What a frame shows of the plane is found on a grid with this many cells each way.
const GRID: u32 = 32;
/// Towards a horizon the plane has no end. It is cut at this many times the median depth.
const MAX_DEPTH: f64 = 3.0;
/// A rectified frame has at most this many times the pixels of the frame.
const MAX_GROWTH: f64 = 100.0;
/// A side that is this few pixels over a whole number is over it only by rounding.
const ROUNDING: f64 = 1e-3;
/// Below this many pixels, starting threads costs more than it saves.
const PARALLEL_PIXELS: usize = 200_000;
/// The rows in one thread's share, and the pixels whose sources are worked out together.
const BAND: usize = 32;
const RUN: usize = 64;

/// The map between frames of one size and their rectified form.
pub struct Rectification<'a> {
    calibration: &'a Calibration,
    /// The rectified frame's width and height.
    pub size: [usize; 2],
    to_world: Projective,
    to_camera: Projective,
}

impl<'a> Rectification<'a> {
    pub fn new(calibration: &'a Calibration, [width, height]: [usize; 2]) -> Result<Self> {
        let [own_width, own_height] = calibration.image_size.unwrap_or([width, height]);
        ensure!(
            [own_width, own_height] == [width, height],
            "the calibration is for images of {own_width} x {own_height} pixels, \
             got {width} x {height}"
        );
        let shown = shown_points(calibration, [width, height]);
        ensure!(!shown.is_empty(), "the image shows nothing of the calibration's plane");
        let along = |axis: usize| shown.iter().map(move |point| point[axis]);
        let corner = [0, 1].map(|axis| along(axis).fold(f64::INFINITY, f64::min));
        let size = [0, 1].map(|axis| {
            (along(axis).fold(corner[axis], f64::max) - corner[axis] - ROUNDING).ceil().max(1.0)
        });
        ensure!(
            size[0] * size[1] <= (MAX_GROWTH * (width * height) as f64).min(MAX_PIXELS as f64),
            "the rectified image would have {} x {} pixels: the camera's slant is too great",
            size[0],
            size[1]
        );
        let to_world =
            calibration.world_to_rectified.inverse().after(&Projective::translation(corner));
        let to_camera = calibration.world_to_camera.after(&to_world);
        Ok(Self { calibration, size: size.map(|side| side as usize), to_world, to_camera })
    }

    /// Where a point of the rectified frame lies in the camera's own.
    #[inline(always)]
    pub fn to_frame(&self, point: Point) -> Point {
        self.calibration.project(self.to_camera.homogeneous(point))
    }

    /// The reverse, where the frame shows the plane.
    #[cfg(feature = "train")]
    pub fn to_rectified(&self, pixel: Point) -> Option<Point> {
        Some(self.to_world.inverse().apply(self.calibration.to_world(pixel)?))
    }

    pub fn to_world(&self, point: Point) -> Point {
        self.to_world.apply(point)
    }

    /// An angle in the rectified frame as one from the world's x axis, from -180 to 180. Both are
    /// degrees, counter-clockwise on screen.
    pub fn world_angle(&self, angle: f64) -> f64 {
        let [x, y] = self.calibration.world_to_rectified.apply([1.0, 0.0]);
        180.0 - (180.0 - angle - y.atan2(x).to_degrees()).rem_euclid(360.0)
    }

    /// The rectified frame, by bilinear interpolation. Outside the frame, its border is repeated.
    pub fn apply<'b>(
        &self,
        level: Level,
        frame: Pixels,
        buffer: &'b mut Vec<u8>,
    ) -> Result<Pixels<'b>> {
        let ([width, height], channels) = (self.size, frame.channels);
        let row_bytes = width * channels;
        grow(buffer, row_bytes * height)?;
        let bands = buffer[..row_bytes * height].chunks_mut(row_bytes * BAND).enumerate();
        threads::run(width * height > PARALLEL_PIXELS, || {
            threads::map(bands, |(band, bytes)| {
                for (y, row) in (band * BAND..).zip(bytes.chunks_mut(row_bytes)) {
                    dispatch!(level, simd => resample_row(simd, self, frame, y, row));
                }
            })
        });
        Ok(Pixels::packed(buffer, self.size, channels))
    }
}

/// Points all over what a frame shows of the plane, in rectified pixels from the world's origin.
fn shown_points(calibration: &Calibration, size: [usize; 2]) -> Vec<Point> {
    let at = |axis: usize, line: u32| size[axis] as f64 * f64::from(line) / f64::from(GRID);
    let grid = (0..=GRID).flat_map(|y| (0..=GRID).map(move |x| [at(0, x), at(1, y)]));
    let mut shown: Vec<_> = grid.filter_map(|pixel| calibration.on_plane(pixel)).collect();
    sort_descending(&mut shown, |(_, depth)| -depth);
    let median = shown.get(shown.len() / 2).map_or(0.0, |(_, depth)| *depth);
    let near = shown.into_iter().take_while(|(_, depth)| *depth <= MAX_DEPTH * median);
    near.map(|(point, _)| calibration.world_to_rectified.apply(point)).collect()
}

#[simd]
fn resample_row<S: Simd>(simd: S, map: &Rectification, frame: Pixels, y: usize, row: &mut [u8]) {
    let (sampler, channels) = (PointSampler::of(frame), frame.channels);
    let (mut across, mut down) = ([0f32; RUN], [0f32; RUN]);
    for (run, out) in row.chunks_mut(RUN * channels).enumerate() {
        let first = (run * RUN) as f64 + 0.5;
        // The compiler turns this loop into vectors.
        for at in 0..RUN {
            let [x, y] = map.to_frame([first + f64::from(at as i32), y as f64 + 0.5]);
            (across[at], down[at]) = (x as f32, y as f32);
        }
        for (group, out) in out.chunks_mut(8 * channels).enumerate() {
            let points: [f32x8<S>; 2] =
                [load(simd, &across, 8 * group), load(simd, &down, 8 * group)];
            for channel in 0..channels {
                let values = sampler.sample(simd, points, i32x8::splat(simd, channel as i32));
                let values: i32x8<S> = (values + 0.5).to_int();
                for (pixel, value) in out.chunks_exact_mut(channels).zip(*values) {
                    pixel[channel] = value as u8;
                }
            }
        }
    }
}
