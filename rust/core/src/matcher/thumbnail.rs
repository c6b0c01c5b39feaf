//! A few blurred samples of a template, whose correlation with a scene puts candidates in order.

use fearless_simd::{dispatch, f32x8, i32x8, prelude::*};
use fearless_simd_macros::simd;

use crate::image::pyramid::Pyramid;
use crate::image::sampler::PointSampler;
use crate::matcher::edges::EdgePoints;
use crate::matcher::octet::Octet;
use crate::matcher::picture::Picture;
use crate::matcher::pose::{Homography, Pose};
use crate::matcher::scene::Scene;
use crate::runtime::simd::Level;

/// Groups of eight samples: first those beside edges, and then those of the interior.
const GROUPS: usize = 6;
const EDGE_SAMPLES: usize = 24;
/// Keeps the correlation near 0 where either side is flat: a variance, in grey levels squared.
const FLAT_VARIANCE: f32 = 4.0;

type Points = [[Octet; 2]; GROUPS];

pub struct Thumbnail {
    points: Points,
    /// The green channel there, less its mean, and scaled to a variance of one.
    values: [Octet; GROUPS],
    /// The blur, as the size of a pixel in the template's own.
    pixel: f32,
}

impl Thumbnail {
    /// With pixels as large as the coarse search's cells, so that a rough pose is near enough.
    pub fn new(
        level: Level,
        (picture, pyramid): (&Picture, &Pyramid),
        pixel: f32,
        edges: &[EdgePoints],
        interior: &[[f32; 2]],
    ) -> Self {
        let beside_edges = edges.iter().flat_map(|edges| edges.on_both_sides(pixel));
        let beside_edges = beside_edges.filter(|at| picture.contains(*at)).take(EDGE_SAMPLES);
        let mut each = beside_edges.chain(interior.iter().copied()).cycle();
        let points =
            [(); GROUPS].map(|_| Octet::columns(&[(); 8].map(|_| each.next().unwrap_or_default())));
        let sampler = PointSampler::for_spacing(picture.pixels(), pyramid, pixel);
        let map = Homography::translation(picture.anchor);
        let values = dispatch!(level, simd => {
            standardised(simd, &sampler, &points, &map).map(|values| Octet(*values))
        });
        Self { points, values, pixel }
    }

    /// From 0 to 1. The sign is dropped, since an object's ground may be darker or lighter than it.
    pub fn correlation(&self, scene: &Scene, pose: Pose) -> f32 {
        let (sampler, map) = (scene.sampler(self.pixel * pose.scale), pose.homography());
        dispatch!(scene.level, simd => {
            let seen = standardised(simd, &sampler, &self.points, &map);
            let mut sum = f32x8::splat(simd, 0.0);
            for (seen, own) in seen.into_iter().zip(&self.values) {
                sum += seen * own.load(simd);
            }
            sum.reduce_sum().abs() / (8 * GROUPS) as f32
        })
    }
}

#[simd]
fn standardised<S: Simd>(
    simd: S,
    sampler: &PointSampler,
    points: &Points,
    map: &Homography,
) -> [f32x8<S>; GROUPS] {
    let zero = f32x8::splat(simd, 0.0);
    let (mut values, mut sum, mut squares) = ([zero; GROUPS], zero, zero);
    for (value, points) in values.iter_mut().zip(points) {
        let [x, y] = map.offsets(Octet::pair(simd, points));
        *value = sampler.sample(simd, [x + map.shift[0], y + map.shift[1]], i32x8::splat(simd, 1));
        sum += *value;
        squares += *value * *value;
    }
    let count = (8 * GROUPS) as f32;
    let mean = sum.reduce_sum() / count;
    let scale = (squares.reduce_sum() / count - mean * mean + FLAT_VARIANCE).sqrt().recip();
    for value in &mut values {
        *value = (*value - mean) * scale;
    }
    values
}
