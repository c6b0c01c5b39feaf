//! Finding a template's edge points in a scene, each along its own normal.
//!
//! The scene is sampled only on those short lines, so the cost follows the outline's length and
//! not the image's area. The vector runs across eight points.

use fearless_simd::{dispatch, f32x8, i32x8, prelude::*};
use fearless_simd_macros::simd;

use crate::image::sampler::PointSampler;
use crate::matcher::octet::Octet;
use crate::matcher::pose::Homography;
use crate::matcher::scene::Scene;
use crate::runtime::simd::inlined;

/// An edge must step by this many grey levels over two samples, which rounding alone does not.
const MIN_CONTRAST: f32 = 3.0;
/// It must also keep this share of its contrast in the template: a dim scene on a similar ground.
const MIN_CONTRAST_SHARE: f32 = 0.06;
/// The tangent of the most that an edge's direction may be off, about 29 degrees.
const MAX_SKEW: f32 = 0.55;
/// Green is read unless another channel has this much more contrast, since it has the least noise.
const GREEN_BIAS: f32 = 1.3;
/// A channel in which the template has the edge starts with this share of its contrast. That decides
/// across a thin line, where the two ends of the probe are alike.
const OWN_CHANNEL_LEAD: f32 = 0.1;
/// Of two edges on one line, a reversed one needs about three times the contrast to be chosen.
const REVERSED_MERIT: f32 = 0.3;
/// An edge's merit is divided by one plus this times its squared distance, in samples.
const DISTANCE_PENALTY: f32 = 0.2;
/// Keeps a quotient finite where the scene is flat.
const TINY: f32 = 1e-3;

/// The values in one edge point's row: x, y, the normal's x and y, weight, contrast, and the sign
/// of the step along the normal in blue, green, red and grey. A sign of 0 accepts either.
pub const EDGE_POINT: usize = 10;

/// Eight edge points. One that only fills a lane has no weight.
#[derive(Clone, Debug, Default)]
pub struct EdgePoints {
    at: [Octet; 2],
    normal: [Octet; 2],
    pub weight: Octet,
    pub contrast: Octet,
    signs: [Octet; 4],
}

impl EdgePoints {
    pub fn pack(rows: &[[f32; EDGE_POINT]]) -> Vec<Self> {
        let pack = |rows| {
            let [x, y, along_x, along_y, weight, contrast, signs @ ..] =
                Octet::columns::<EDGE_POINT>(rows);
            Self { at: [x, y], normal: [along_x, along_y], weight, contrast, signs }
        };
        rows.chunks(8).map(pack).collect()
    }

    /// For each point, the two places that lie this far from it along its normal.
    pub fn on_both_sides(&self, reach: f32) -> impl Iterator<Item = [f32; 2]> + Clone {
        (0..8).filter(|lane| self.weight.0[*lane] > 0.0).flat_map(move |lane| {
            [-reach, reach]
                .map(|by| [0, 1].map(|a| self.at[a].0[lane] + by * self.normal[a].0[lane]))
        })
    }
}

/// The scene's edges that correspond to eight points.
#[derive(Clone, Debug, Default)]
pub struct Correspondences {
    /// Where each point lies from the pose's anchor, and its normal.
    pub at: [Octet; 2],
    pub normal: [Octet; 2],
    /// How far along the normal the scene's edge is, in pixels.
    pub offset: Octet,
    pub weight: Octet,
    /// The point's weight if it has an edge of its own polarity, or a reversed one; or else 0.
    pub same: Octet,
    pub reversed: Octet,
    /// The step over two samples; and over all of them if that is more, as it is across a blur.
    pub contrast: Octet,
    pub height: Octet,
}

/// How an edge is looked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Probe {
    /// Within two samples and a half.
    Wide,
    /// Within one and a half.
    Narrow,
    /// The same, in a blend of the channels, which has less noise than the strongest alone.
    Subpixel,
}

/// Looks for each point's edge, in samples that are `spacing` pixels apart.
pub fn find_edges(
    scene: &Scene,
    points: &[EdgePoints],
    map: &Homography,
    spacing: f32,
    probe: Probe,
) -> Vec<Correspondences> {
    let line = Line { sampler: scene.sampler(spacing), spacing, noise: scene.noise_at(spacing) };
    dispatch!(scene.level, simd => find_all(simd, &line, points, map, probe))
}

/// How the line through each point is sampled.
struct Line<'a> {
    sampler: PointSampler<'a>,
    spacing: f32,
    noise: f32,
}

/// The channel with the greatest of these differences, in each lane.
#[inline(always)]
fn strongest<S: Simd>(simd: S, steps: [f32x8<S>; 3], points: &EdgePoints) -> i32x8<S> {
    let lead = points.contrast.load(simd) * OWN_CHANNEL_LEAD;
    let merit = inlined!(|at: usize| steps[at].abs() + points.signs[at].load(simd).abs() * lead);
    let (blue, green, red) = (merit(0), merit(1) * GREEN_BIAS, merit(2));
    let other = red.simd_gt(blue).select(i32x8::splat(simd, 2), i32x8::splat(simd, 0));
    blue.max(red).simd_gt(green).select(other, i32x8::splat(simd, 1))
}

#[simd]
fn find_all<S: Simd>(
    simd: S,
    line: &Line,
    points: &[EdgePoints],
    map: &Homography,
    probe: Probe,
) -> Vec<Correspondences> {
    let mut found = Vec::with_capacity(points.len());
    for points in points {
        found.push(match probe {
            Probe::Narrow => find::<_, 7, false>(simd, line, points, map),
            Probe::Wide => find::<_, 9, false>(simd, line, points, map),
            Probe::Subpixel => find::<_, 7, true>(simd, line, points, map),
        });
    }
    found
}

#[inline(always)]
fn find<S: Simd, const SAMPLES: usize, const BLENDED: bool>(
    simd: S,
    &Line { ref sampler, spacing, noise }: &Line,
    points: &EdgePoints,
    map: &Homography,
) -> Correspondences {
    let zero = f32x8::splat(simd, 0.0);
    let from_anchor = map.offsets(Octet::pair(simd, &points.at));
    let normal = map.normals(Octet::pair(simd, &points.normal));
    let [x, y] = [from_anchor[0] + map.shift[0], from_anchor[1] + map.shift[1]];
    let at = inlined!(|along: f32x8<S>, aside: f32| {
        [
            x + (normal[0] * along - normal[1] * aside) * spacing,
            y + (normal[1] * along + normal[0] * aside) * spacing,
        ]
    });
    let middle = (SAMPLES / 2) as f32;
    let place = inlined!(|index: usize| at(zero + (index as f32 - middle), 0.0));
    let (mut channels, mut blend, mut profile) = (i32x8::splat(simd, 3), None, [zero; SAMPLES]);
    let blended = inlined!(|[blue, green, red]: [f32x8<S>; 3], shares: [f32x8<S>; 3]| {
        blue * shares[0] + green * shares[1] + red * shares[2]
    });
    if BLENDED && sampler.is_colour() {
        let mut colours = [[zero; 3]; SAMPLES];
        for (index, colour) in colours.iter_mut().enumerate() {
            *colour = sampler.colours(simd, place(index));
        }
        // The inner pair sees one side of a thin line, and the outer pair more of a soft edge.
        let step = inlined!(|channel: usize| {
            let value = inlined!(|index: usize| colours[SAMPLES / 2 - 2 + index][channel]);
            value(3) - value(1) + (value(4) - value(0)) * 0.5
        });
        let steps = [step(0), step(1), step(2)];
        channels = strongest(simd, steps, points);
        // Each channel in proportion to its step, scaled so the blend steps as the strongest does.
        let lead = f32x8::from_fn(simd, |lane| steps[channels[lane] as usize][lane]);
        let unit = lead / (blended(steps, steps) + TINY);
        let shares = [steps[0] * unit, steps[1] * unit, steps[2] * unit];
        for (value, colour) in profile.iter_mut().zip(colours) {
            *value = blended(colour, shares);
        }
        blend = Some(shares);
    } else {
        if sampler.is_colour() {
            let steps = sampler.differences(simd, [place(1), place(SAMPLES - 2)]);
            channels = strongest(simd, steps, points);
        }
        for (index, value) in profile.iter_mut().enumerate() {
            *value = sampler.sample(simd, place(index), channels);
        }
    }
    let read = inlined!(|at| match blend {
        None => sampler.sample(simd, at, channels),
        Some(shares) => blended(sampler.colours(simd, at), shares),
    });
    let sign = f32x8::from_fn(simd, |lane| points.signs[channels[lane] as usize].0[lane]);

    // The best peak of the slope: strong, near, and if possible of the right sign.
    let (mut merit, mut step, mut along) = (zero, zero, zero);
    for index in 2..SAMPLES - 2 {
        let slope = profile[index + 1] - profile[index - 1];
        let side = (zero + 1.0).copysign(slope);
        let before = (profile[index] - profile[index - 2]) * side;
        let after = (profile[index + 2] - profile[index]) * side;
        let (peak, distance) = (slope.abs(), index as f32 - middle);
        let own = peak * (slope * sign).simd_lt(0.0).select(zero + REVERSED_MERIT, zero + 1.0)
            / (1.0 + DISTANCE_PENALTY * distance * distance);
        let better = peak.simd_ge(before.max(after)) & own.simd_gt(merit);
        let vertex = (after - before) / ((peak * 2.0 - before - after) * 2.0).max(TINY);
        merit = better.select(own, merit);
        step = better.select(slope, step);
        along = better.select(vertex + distance, along);
    }

    let sideways = read(at(along, 1.0)) - read(at(along, -1.0));
    let [width, height] = sampler.extent();
    let faintest = (points.contrast.load(simd) * MIN_CONTRAST_SHARE).max(MIN_CONTRAST);
    let found = step.abs().simd_ge(faintest)
        & sideways.abs().simd_le(step.abs() * MAX_SKEW + noise)
        & x.min(y).simd_ge(0.0)
        & x.simd_le(width)
        & y.simd_le(height);
    let weight = found.select(points.weight.load(simd), zero);
    let reversed = (step * sign).simd_lt(0.0);
    Correspondences {
        at: [Octet(*from_anchor[0]), Octet(*from_anchor[1])],
        normal: [Octet(*normal[0]), Octet(*normal[1])],
        offset: Octet(*(along * spacing)),
        weight: points.weight,
        same: Octet(*reversed.select(zero, weight)),
        reversed: Octet(*reversed.select(weight, zero)),
        contrast: Octet(*step.abs()),
        height: Octet(*step.abs().max((profile[SAMPLES - 1] - profile[0]).abs())),
    }
}
