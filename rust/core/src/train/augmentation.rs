//! Random changes to a training patch, of the kinds that another camera or day would bring.
//!
//! Objects and backgrounds get the same ones, so that none of them hints at the answer.

use std::sync::LazyLock;

use fastrand::Rng;
use fearless_simd::{dispatch, i16x16, prelude::*, u8x16};
use fearless_simd_macros::simd;

use crate::image::raster::Raster;
use crate::image::resample::Resampler;
use crate::runtime::simd::{Level, inlined, load, store};

// The share of the patches that get each change.
const BLURRED: f32 = 0.2;
const GREY: f32 = 0.1;
const NOISY: f32 = 0.3;
const OCCLUDED: f32 = 0.25;

/// Roughly Gaussian noise with a deviation of 32.
static NOISE: LazyLock<Vec<i16>> = LazyLock::new(|| {
    let mut rng = Rng::with_seed(0);
    (0..1 << 13).map(|_| (0..3).map(|_| rng.i16(-32..=32)).sum()).collect()
});

/// Cuts a patch with `cut`, which takes a blur and fills the resampler's image, and then distorts it.
pub fn augment(
    level: Level,
    rng: &mut Rng,
    resampler: &mut Resampler,
    cut: impl FnOnce(f32, &mut Resampler),
) {
    cut(if rng.f32() < BLURRED { 2.0 } else { 1.0 }, resampler);
    if rng.f32() < OCCLUDED {
        occlude(&mut resampler.image, rng);
    }
    dispatch!(level, simd => jitter_colours(simd, &mut resampler.image, rng));
}

/// Covers a part of the patch with another part of it.
fn occlude(patch: &mut Raster<u8>, rng: &mut Rng) {
    let [width, height] = [patch.width, patch.height].map(|side| rng.usize(side / 5..=side / 2));
    let mut corner = || [rng.usize(..=patch.width - width), rng.usize(..=patch.height - height)];
    let (from, to) = (corner(), corner());
    for line in 0..height * patch.channels {
        let at = |[x, y]: [usize; 2]| (y * patch.channels + line) * patch.stride + x;
        patch.values.copy_within(at(from)..at(from) + width, at(to));
    }
}

/// Changes saturation, white balance, contrast and brightness, and adds noise.
#[simd]
fn jitter_colours<S: Simd>(simd: S, patch: &mut Raster<u8>, rng: &mut Rng) {
    let mut between = |low: f32, high: f32| low + (high - low) * rng.f32();
    let grey = between(0.0, 1.0) < GREY;
    let contrast = 1.2 - 0.9 * between(0.0, 1.0).powi(2);
    // Fixed point: sixteenths for saturation, sixty-fourths for gain.
    let saturation = if grey { 0 } else { (16.0 * between(0.7, 1.3)) as i16 };
    let tint = if grey { 0.0 } else { 0.07 };
    let gains = [0; 3].map(|_| (64.0 * contrast * between(1.0 - tint, 1.0 + tint)) as i16);
    let lift = ((1.0 - contrast).max(0.0) * between(0.0, 1.0).powi(2) * 128.0) as i16;
    let noise =
        if between(0.0, 1.0) < NOISY { (2.0 * contrast * between(0.0, 6.0)) as i16 } else { 0 };
    let samples = NOISE.as_slice();
    for y in 0..patch.height {
        for x in (0..patch.width).step_by(16) {
            let channel =
                inlined!(|index: usize| load_wide(simd, patch.row(y, index % patch.channels), x));
            let colours = [channel(0), channel(1), channel(2)];
            let brightness = (colours[0] * 2 + colours[1] * 9 + colours[2] * 5) >> 4;
            let at = rng.u16(..samples.len() as u16 - 16).into();
            let grain = load::<S, i16x16<S>>(simd, samples, at) * noise;
            for index in 0..patch.channels {
                let colour = brightness + (((colours[index] - brightness) * saturation) >> 4);
                let lit = ((colour * gains[index] + grain + 32) >> 6) + lift;
                let (low, high) = lit.clamp(0, 255).cast_unsigned().split();
                store::<S, u8x16<S>>(low.relaxed_narrow(high), patch.row_mut(y, index), x);
            }
        }
    }
}

/// Sixteen bytes, each widened to 16 bits.
#[inline(always)]
fn load_wide<S: Simd>(simd: S, bytes: &[u8], at: usize) -> i16x16<S> {
    let narrow: u8x16<S> = load(simd, bytes, at);
    narrow.combine(narrow).widen().0.bitcast()
}
