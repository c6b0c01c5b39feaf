//! Looking for a template's edge points in a scene, each along its own normal.
//!
//! The scene is sampled only on those short lines, so the cost follows the outline's length and
//! not the image's area. The vector runs across eight points.

use fearless_simd::{dispatch, f32x8, i32x8, prelude::*, u32x8};
use fearless_simd_macros::simd;

use crate::pose::Pose;
use crate::pyramid::{Pixels, Pyramid};
use crate::simd::{Level, inlined};

/// An edge must step by at least this many grey levels over two samples.
const FAINTEST: f32 = 3.0;
/// It must also keep this share of its contrast in the template.
const FADED: f32 = 0.06;
/// The tangent of the most that an edge's direction may be off.
const SKEW: f32 = 0.55;
/// Green is read unless another channel has this much more contrast.
const GREEN_BIAS: f32 = 1.3;

/// One value for each of eight points.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(32))]
pub struct Octet(pub [f32; 8]);

impl Octet {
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
        let pack = |rows: &[[f32; POINT]]| {
            let [x, y, along_x, along_y, weight, contrast, signs @ ..] =
                std::array::from_fn::<_, POINT, _>(|column| {
                    Octet(std::array::from_fn(|lane| rows.get(lane).map_or(0.0, |row| row[column])))
                });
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

/// An octave of a pyramid or a caller's own pixels, read in the original's coordinates.
#[derive(Clone, Copy)]
pub struct Plane<'a> {
    bytes: &'a [u8],
    size: [usize; 2],
    /// Distances between columns, rows and channels. The last is 0 for grey.
    steps: [usize; 3],
    pixel: f32,
}

impl<'a> Plane<'a> {
    /// The finest source with pixels no larger than about `spacing`.
    pub fn for_spacing(pixels: Pixels<'a>, pyramid: &'a Pyramid, spacing: f32) -> Self {
        let (octave, pixel) = pyramid.octave(1.3 * spacing);
        if pixel > 1.3 * spacing {
            return Self::of(pixels);
        }
        let apart = if octave.channels == 1 { 0 } else { octave.stride };
        let steps = [1, octave.stride * octave.channels, apart];
        Self { bytes: &octave.values, size: [octave.width, octave.height], steps, pixel }
    }

    pub fn of(pixels: Pixels<'a>) -> Self {
        let (size, channels) = (pixels.size(), pixels.channels);
        Self {
            bytes: pixels.bytes,
            size,
            steps: [channels, channels * size[0], channels / 3],
            pixel: 1.0,
        }
    }

    /// The byte of the pixel at or before each point, kept off the last row and column; and how
    /// far past that pixel the point is.
    #[inline(always)]
    fn locate<S: Simd>(&self, points: [f32x8<S>; 2]) -> (i32x8<S>, [f32x8<S>; 2]) {
        let axis = inlined!(|axis: usize| {
            let last = (self.size[axis] - 1) as f32;
            let at = (points[axis] * (1.0 / self.pixel) - 0.5).max(0.0).min(last);
            let before = at.floor().min((last - 1.0).max(0.0));
            (before.to_int::<i32x8<S>>() * self.steps[axis] as i32, at - before)
        });
        let ((column, across), (row, down)) = (axis(0), axis(1));
        (row + column, [across, down])
    }

    /// The four bytes from each start, lowest first. Those past the end read as zero.
    #[inline(always)]
    fn gather<S: Simd>(&self, simd: S, starts: i32x8<S>) -> i32x8<S> {
        let Some(last) = self.bytes.len().checked_sub(4) else { return i32x8::splat(simd, 0) };
        let (starts, mut words) = (starts.cast_unsigned(), [0; 8]);
        let inside = starts.min(last as u32);
        for (word, start) in words.iter_mut().zip(*inside) {
            // SAFETY: `start` is at most `last`, so four bytes follow it.
            let bytes = unsafe { self.bytes.get_unchecked(start as usize..start as usize + 4) };
            *word = u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]);
        }
        (u32x8::load_array(simd, words) >> ((starts - inside).min(3) << 3)).cast_signed()
    }

    /// Bilinear samples, each from its own channel. One word holds a pixel and the next.
    #[inline(always)]
    fn sample<S: Simd>(&self, simd: S, points: [f32x8<S>; 2], channels: i32x8<S>) -> f32x8<S> {
        let (starts, [across, down]) = self.locate(points);
        let starts = starts + channels * self.steps[2] as i32;
        let row = inlined!(|starts| {
            let words = self.gather(simd, starts);
            let (left, right) = (words & 255, (words >> (8 * self.steps[0] as u32)) & 255);
            (right - left).to_float::<f32x8<S>>().mul_add(across, left.to_float::<f32x8<S>>())
        });
        let upper = row(starts);
        (row(starts + self.steps[1] as i32) - upper).mul_add(down, upper)
    }

    /// Each channel's difference between pairs of points.
    #[inline(always)]
    fn differences<S: Simd>(&self, simd: S, ends: [[f32x8<S>; 2]; 2]) -> [f32x8<S>; 3] {
        let (from, to) = (self.locate(ends[0]).0, self.locate(ends[1]).0);
        let step = inlined!(|channel: usize| {
            let further = (channel * self.steps[2]) as i32;
            ((self.gather(simd, to + further) & 255) - (self.gather(simd, from + further) & 255))
                .to_float()
        });
        [step(0), step(1), step(2)]
    }

    /// Looks for each point's edge in samples that are `spacing` pixels apart.
    pub fn probe(
        &self,
        level: Level,
        points: &[Points],
        pose: Pose,
        spacing: f32,
        reach: Reach,
    ) -> Vec<Contact> {
        dispatch!(level, simd => {
                   let mut contacts = Vec::with_capacity(points.len());
                   for points in points {
                       contacts.push(match reach {
                           Reach::Near => meet::<_, 7, false>(simd, self, points, pose, spacing),
                           Reach::Far => meet::<_, 9, false>(simd, self, points, pose, spacing),
        Reach::Exact => meet::<_, 7, true>(simd, self, points, pose, spacing),
                       });
                   }
                   contacts
               })
    }

    /// The scene's steepest step over two samples at each of some points of a template.
    pub fn contrasts(
        &self,
        level: Level,
        points: &[Points],
        pose: Pose,
        spacing: f32,
    ) -> Vec<Octet> {
        dispatch!(level, simd => steps_at(simd, self, points, pose, spacing))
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
fn turned<S: Simd>([x, y]: [f32x8<S>; 2], angle: f32, scale: f32) -> [f32x8<S>; 2] {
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

#[inline(always)]
fn meet<S: Simd, const SAMPLES: usize, const BLENDED: bool>(
    simd: S,
    plane: &Plane,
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
    if plane.steps[2] != 0 {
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
    let [width, height] = plane.size.map(|side| side as f32 * plane.pixel);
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

#[simd]
fn steps_at<S: Simd>(
    simd: S,
    plane: &Plane,
    points: &[Points],
    pose: Pose,
    spacing: f32,
) -> Vec<Octet> {
    let mut steps = Vec::with_capacity(points.len());
    for points in points {
        let [x, y] = turned(Octet::pair(simd, &points.at), pose.angle, pose.scale);
        let [x, y] = [x + pose.anchor[0], y + pose.anchor[1]];
        let step = inlined!(|dx: f32, dy: f32| {
            let green = i32x8::splat(simd, 1);
            (plane.sample(simd, [x + dx, y + dy], green)
                - plane.sample(simd, [x - dx, y - dy], green))
            .abs()
        });
        steps.push(Octet(*step(spacing, 0.0).max(step(0.0, spacing))));
    }
    steps
}
