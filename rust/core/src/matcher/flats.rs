//! The points where an object is plain, and what the scene shows there.
//!
//! They tell an object from an outline of the same shape that holds something else: extra edges,
//! or another colour. The vector runs across eight points.

use fearless_simd::{dispatch, i32x8, prelude::*};
use fearless_simd_macros::simd;

use crate::image::sampler::PointSampler;
use crate::matcher::edges::{Octet, turned};
use crate::matcher::pose::Pose;
use crate::runtime::simd::{Level, inlined};

/// This share of the points may be busy, from dirt or glare, at little cost.
const FEW_BUSY: f32 = 0.15;
/// Colours within this many grey levels of each other have the same tint.
const SAME_TINT: f32 = 12.0;
/// Exposure and contrast may multiply a tint by this little, and this much.
const GAINS: [f32; 2] = [0.33, 2.0];

/// The values in one flat point's row: x, y, weight, blue, green, red, and how far each of those
/// three may be off in the same light. That is 0 if the colour is not the object's own.
pub const FLAT: usize = 7;

/// Eight flat points. One that only fills a lane has no weight.
#[derive(Clone, Debug)]
pub struct Flats {
    at: [Octet; 2],
    weight: Octet,
    colour: [Octet; 3],
    slack: Octet,
}

impl Flats {
    pub fn pack(rows: &[[f32; FLAT]]) -> Vec<Self> {
        let pack = |rows| {
            let [x, y, weight, blue, green, red, slack] = Octet::columns(rows);
            Self { at: [x, y], weight, colour: [blue, green, red], slack }
        };
        rows.chunks(8).map(pack).collect()
    }
}

/// One flat point, beside what the scene shows there.
#[derive(Clone, Copy, Debug)]
pub struct Spot {
    weight: f32,
    slack: f32,
    expected: [f32; 3],
    pub colour: [f32; 3],
    /// The scene's steepest step over two samples.
    pub step: f32,
}

/// An object's flat points at one pose.
pub struct Interior(pub Vec<Spot>);

impl Interior {
    pub fn new(
        level: Level,
        plane: &PointSampler,
        flats: &[Flats],
        pose: Pose,
        spacing: f32,
    ) -> Self {
        Self(dispatch!(level, simd => spots(simd, plane, flats, pose, spacing)))
    }

    /// 1 where the scene is flat too, falling to 0 as it steps by more than `least`.
    pub fn calm(&self, least: f32) -> f32 {
        let busy: f32 = self.0.iter().filter(|spot| spot.step > least).map(|s| s.weight).sum();
        (1.0 - 0.3 * busy - 2.2 * (busy - FEW_BUSY).max(0.0)).max(0.0)
    }

    /// Whether most of the object looks just as it does in the template.
    pub fn is_unchanged(&self) -> bool {
        let same = |spot: &&Spot| {
            (0..3).all(|channel| (spot.colour[channel] - spot.expected[channel]).abs() < spot.slack)
        };
        2 * self.0.iter().filter(same).count() > self.0.len()
    }

    /// From 0, if the object has the template's tint in any light, to 1 if it has another. A grey
    /// picture, on either side, says nothing of tints.
    pub fn discolouring(&self) -> f32 {
        let tint = |colour: [f32; 3]| colour.map(|value| value - colour.iter().sum::<f32>() / 3.0);
        let dot = |a: [f32; 3], b: [f32; 3]| a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
        let grey = |[blue, green, red]: [f32; 3]| blue == green && green == red;
        if self.0.iter().all(|s| grey(s.colour)) || self.0.iter().all(|s| grey(s.expected)) {
            return 0.0;
        }
        let each = self.0.iter().filter(|spot| spot.slack > 0.0).map(|spot| {
            let (seen, expected) = (tint(spot.colour), tint(spot.expected));
            let gain = dot(seen, expected) / (dot(expected, expected) + 1.0);
            let fitted = expected.map(|value| value * gain.clamp(GAINS[0], GAINS[1]));
            let off = std::array::from_fn(|channel| seen[channel] - fitted[channel]);
            let allowed = SAME_TINT.powi(2) + 0.1 * dot(fitted, fitted);
            spot.weight * dot(off, off) / (dot(off, off) + allowed)
        });
        each.sum()
    }
}

#[simd]
fn spots<S: Simd>(
    simd: S,
    plane: &PointSampler,
    flats: &[Flats],
    pose: Pose,
    spacing: f32,
) -> Vec<Spot> {
    let mut spots = Vec::with_capacity(8 * flats.len());
    for flats in flats {
        let [x, y] = turned(Octet::pair(simd, &flats.at), pose.angle, pose.scale);
        let [x, y] = [x + pose.anchor[0], y + pose.anchor[1]];
        let read = inlined!(|dx: f32, dy: f32, channel| {
            plane.sample(simd, [x + dx, y + dy], i32x8::splat(simd, channel))
        });
        let step = inlined!(|dx: f32, dy: f32| (read(dx, dy, 1) - read(-dx, -dy, 1)).abs());
        let steps = *step(spacing, 0.0).max(step(0.0, spacing));
        let colours = [*read(0.0, 0.0, 0), *read(0.0, 0.0, 1), *read(0.0, 0.0, 2)];
        spots.extend((0..8).filter(|lane| flats.weight.0[*lane] > 0.0).map(|lane| Spot {
            weight: flats.weight.0[lane],
            slack: flats.slack.0[lane],
            expected: flats.colour.map(|channel| channel.0[lane]),
            colour: colours.map(|channel| channel[lane]),
            step: steps[lane],
        }));
    }
    spots
}
