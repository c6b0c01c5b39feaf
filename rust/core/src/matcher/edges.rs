//! Looking for a template's edge points in a scene, each along its own normal.
//!
//! The scene is sampled only on those short lines, so the cost follows the outline's length and
//! not the image's area. The vector runs across eight points.

use fearless_simd::{dispatch, f32x8, i32x8, prelude::*};
use fearless_simd_macros::simd;

use crate::image::sampler::PointSampler;
use crate::matcher::pose::Pose;
use crate::runtime::simd::{Level, inlined};

/// An edge must step by at least this many grey levels over two samples.
const FAINTEST: f32 = 3.0;
/// It must also keep this share of its contrast in the template.
const FADED: f32 = 0.06;
/// A reversed edge is faint below this share of its contrast in the template.
const FORGIVEN: f32 = 0.6;
/// The tangent of the most that an edge's direction may be off.
const SKEW: f32 = 0.55;
/// Green is read unless another channel has this much more contrast.
const GREEN_BIAS: f32 = 1.3;

/// One value for each of eight points.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(32))]
pub struct Octet(pub [f32; 8]);

impl Octet {
    /// The columns of up to eight rows. Missing rows are zero.
    pub(crate) fn columns<const N: usize>(rows: &[[f32; N]]) -> [Self; N] {
        std::array::from_fn(|column| {
            Self(std::array::from_fn(|lane| rows.get(lane).map_or(0.0, |row| row[column])))
        })
    }

    #[inline(always)]
    pub(crate) fn load<S: Simd>(&self, simd: S) -> f32x8<S> {
        f32x8::load_array(simd, self.0)
    }

    #[inline(always)]
    pub(crate) fn pair<S: Simd>(simd: S, pair: &[Self; 2]) -> [f32x8<S>; 2] {
        [pair[0].load(simd), pair[1].load(simd)]
    }
}

/// The values in one edge point's row: x, y, the normal's x and y, weight, contrast, and the sign
/// of the step along the normal in blue, green, red and grey. A sign of 0 accepts either.
pub const POINT: usize = 10;

/// Eight edge points. One that only fills a lane has no weight.
#[derive(Clone, Debug, Default)]
pub struct Points {
    at: [Octet; 2],
    normal: [Octet; 2],
    pub weight: Octet,
    pub contrast: Octet,
    signs: [Octet; 4],
}

impl Points {
    pub fn pack(rows: &[[f32; POINT]]) -> Vec<Self> {
        let pack = |rows| {
            let [x, y, along_x, along_y, weight, contrast, signs @ ..] =
                Octet::columns::<POINT>(rows);
            Self { at: [x, y], normal: [along_x, along_y], weight, contrast, signs }
        };
        rows.chunks(8).map(pack).collect()
    }
}

/// What eight points met in the scene.
#[derive(Clone, Debug, Default)]
pub struct Contact {
    /// Where each point lies from the pose's anchor, and its normal.
    pub arm: [Octet; 2],
    pub normal: [Octet; 2],
    /// How far along the normal the scene's edge is, in pixels.
    pub offset: Octet,
    pub weight: Octet,
    /// The point's weight if it met an edge of its own sign, or of the other; or else 0.
    pub agreeing: Octet,
    pub opposed: Octet,
    /// The step over two samples; and over all of them if that is more, as it is across a blur.
    pub contrast: Octet,
    pub depth: Octet,
}

impl Contact {
    /// Accepts the edges that are faintly reversed, as a pale object's are on a paler ground.
    pub fn forgive(&mut self, points: &Points) {
        for lane in 0..8 {
            if self.contrast.0[lane] < FORGIVEN * points.contrast.0[lane] {
                self.agreeing.0[lane] += std::mem::take(&mut self.opposed.0[lane]);
            }
        }
    }
}

impl PointSampler<'_> {
    /// Looks for each point's edge in samples that are `spacing` pixels apart.
    pub fn probe(
        &self,
        level: Level,
        points: &[Points],
        pose: Pose,
        spacing: f32,
        reach: Reach,
    ) -> Vec<Contact> {
        dispatch!(level, simd => meet_all(simd, self, points, pose, spacing, reach))
    }
}

/// How far from a point its edge may be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// Two samples and a half.
    Far,
    /// One and a half.
    Near,
    /// The same, from a blend of the channels, which has less noise than the boldest alone.
    Exact,
}

#[inline(always)]
pub(crate) fn turned<S: Simd>([x, y]: [f32x8<S>; 2], angle: f32, scale: f32) -> [f32x8<S>; 2] {
    let (sin, cos) = angle.sin_cos();
    [x * (scale * cos) + y * (scale * sin), y * (scale * cos) - x * (scale * sin)]
}

/// The channel with the greatest of these differences, in each lane.
#[inline(always)]
fn boldest<S: Simd>(simd: S, [blue, green, red]: [f32x8<S>; 3]) -> i32x8<S> {
    let (blue, green, red) = (blue.abs(), green.abs() * GREEN_BIAS, red.abs());
    let other = red.simd_gt(blue).select(i32x8::splat(simd, 2), i32x8::splat(simd, 0));
    blue.max(red).simd_gt(green).select(other, i32x8::splat(simd, 1))
}

#[simd]
fn meet_all<S: Simd>(
    simd: S,
    plane: &PointSampler,
    points: &[Points],
    pose: Pose,
    spacing: f32,
    reach: Reach,
) -> Vec<Contact> {
    let mut contacts = Vec::with_capacity(points.len());
    for points in points {
        contacts.push(match reach {
            Reach::Near => meet::<_, 7, false>(simd, plane, points, pose, spacing),
            Reach::Far => meet::<_, 9, false>(simd, plane, points, pose, spacing),
            Reach::Exact => meet::<_, 7, true>(simd, plane, points, pose, spacing),
        });
    }
    contacts
}

#[inline(always)]
fn meet<S: Simd, const SAMPLES: usize, const BLENDED: bool>(
    simd: S,
    plane: &PointSampler,
    points: &Points,
    pose: Pose,
    spacing: f32,
) -> Contact {
    let zero = f32x8::splat(simd, 0.0);
    let arm = turned(Octet::pair(simd, &points.at), pose.angle, pose.scale);
    let normal = turned(Octet::pair(simd, &points.normal), pose.angle, 1.0);
    let [x, y] = [arm[0] + pose.anchor[0], arm[1] + pose.anchor[1]];
    let at = inlined!(|along: f32x8<S>, aside: f32| {
        [
            x + (normal[0] * along - normal[1] * aside) * spacing,
            y + (normal[1] * along + normal[0] * aside) * spacing,
        ]
    });
    let middle = (SAMPLES / 2) as f32;
    let number = inlined!(|channel| i32x8::splat(simd, channel));
    let (mut channels, mut blend) = (number(3), None);
    if plane.is_colour() {
        let steps =
            plane.differences(simd, [at(zero + 1.0 - middle, 0.0), at(zero + middle - 1.0, 0.0)]);
        channels = boldest(simd, steps);
        // Each channel in proportion to its step, scaled so the blend steps as the boldest does.
        let lead = f32x8::from_fn(simd, |lane| steps[channels[lane] as usize][lane]);
        let unit = lead / (steps[0] * steps[0] + steps[1] * steps[1] + steps[2] * steps[2] + 1e-3);
        blend = BLENDED.then_some([steps[0] * unit, steps[1] * unit, steps[2] * unit]);
    }
    let read = inlined!(|at| match blend {
        None => plane.sample(simd, at, channels),
        Some([blue, green, red]) => {
            plane.sample(simd, at, number(0)) * blue
                + plane.sample(simd, at, number(1)) * green
                + plane.sample(simd, at, number(2)) * red
        }
    });
    let sign = f32x8::from_fn(simd, |lane| points.signs[channels[lane] as usize].0[lane]);
    let mut profile = [zero; SAMPLES];
    for (index, value) in profile.iter_mut().enumerate() {
        *value = read(at(zero + (index as f32 - middle), 0.0));
    }

    // The best peak of the slope: strong, near, and if possible of the right sign.
    let (mut merit, mut step, mut along) = (zero, zero, zero);
    for index in 2..SAMPLES - 2 {
        let slope = profile[index + 1] - profile[index - 1];
        let side = (zero + 1.0).copysign(slope);
        let before = (profile[index] - profile[index - 2]) * side;
        let after = (profile[index + 2] - profile[index]) * side;
        let (height, distance) = (slope.abs(), index as f32 - middle);
        let own = height * (slope * sign).simd_lt(0.0).select(zero + 0.3, zero + 1.0)
            / (1.0 + 0.2 * distance * distance);
        let better = height.simd_ge(before.max(after)) & own.simd_gt(merit);
        let vertex = (after - before) / ((height * 2.0 - before - after) * 2.0).max(1e-3);
        merit = better.select(own, merit);
        step = better.select(slope, step);
        along = better.select(vertex + distance, along);
    }

    let sideways = read(at(along, 1.0)) - read(at(along, -1.0));
    let [width, height] = plane.extent();
    let met = step.abs().simd_ge((points.contrast.load(simd) * FADED).max(FAINTEST))
        & sideways.abs().simd_le(step.abs() * SKEW)
        & x.min(y).simd_ge(0.0)
        & x.simd_le(width)
        & y.simd_le(height);
    let (weight, opposed) =
        (met.select(points.weight.load(simd), zero), (step * sign).simd_lt(0.0));
    Contact {
        arm: [Octet(*arm[0]), Octet(*arm[1])],
        normal: [Octet(*normal[0]), Octet(*normal[1])],
        offset: Octet(*(along * spacing)),
        weight: points.weight,
        agreeing: Octet(*opposed.select(zero, weight)),
        opposed: Octet(*opposed.select(weight, zero)),
        contrast: Octet(*step.abs()),
        depth: Octet(*step.abs().max((profile[SAMPLES - 1] - profile[0]).abs())),
    }
}
