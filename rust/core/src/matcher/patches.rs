//! Small patches of a template's own pixels, and their statistics beside a scene's.
//!
//! A patch is 5 x 5 samples. The vector runs across eight patches, so every sum is a plain
//! addition of vectors. Each of the template's samples is one 32-bit word:
//!
//! ```text
//! bits 0-23   blue, green, red
//! bits 24-29  how much of the sample is the object, from 0 to 63
//! bit 30      it lies so deep in the object that no background can blur into it
//! bit 31      it lies within the picture
//! ```

use fearless_simd::{dispatch, f32x8, i32x8, prelude::*};
use fearless_simd_macros::simd;

use crate::image::sampler::PointSampler;
use crate::matcher::octet::Octet;
use crate::matcher::pose::Homography;
use crate::matcher::scene::Scene;
use crate::runtime::simd::{Level, inlined};

const SIDE: usize = 5;
const SAMPLES: usize = SIDE * SIDE;
/// The distance between a patch's samples, in pixels of its pyramid level. A patch then spans 7
/// pixels: both sides of a blurred edge, or most of a small letter.
const PITCH: f32 = 1.5;
const OBJECT_SHIFT: u32 = 24;
const OBJECT_MAX: i32 = 63;
const DEEP: i32 = 1 << 30;
const INSIDE: i32 = 1 << 31;
/// A sample is deep if the mask, at twice its pixel size, is above this of 255: about one and a
/// half pixels from the background.
const DEEP_MASK: f32 = 247.0;

/// What patches are cut from. Positions are measured from the template's anchor.
pub struct Source<'a> {
    pub pixels: PointSampler<'a>,
    /// The mask at this resolution and at half of it, unless every pixel is the object.
    pub masks: Option<[PointSampler<'a>; 2]>,
    pub size: [f32; 2],
    pub anchor: [f32; 2],
    /// The size of this resolution's pixels in the template's own.
    pub pixel: f32,
}

#[derive(Clone)]
struct Group {
    centres: [Octet; 2],
    words: [[i32; 8]; SAMPLES],
}

#[derive(Clone, Default)]
pub struct Patches {
    groups: Vec<Group>,
    count: usize,
    pixel: f32,
    masked: bool,
}

/// How the three channels are compared.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Channels {
    Colour,
    /// As one sum with these weights.
    Grey([f32; 3]),
}

/// Second moments about the mean, averaged over the channels.
#[derive(Clone, Copy, Debug, Default)]
pub struct Moments {
    pub samples: f32,
    pub template_variance: f32,
    pub scene_variance: f32,
    pub covariance: f32,
}

/// One patch of the template, beside what the scene shows there.
#[derive(Clone, Copy, Debug, Default)]
pub struct PatchPair {
    pub whole: Moments,
    /// The same over the deep samples alone.
    pub deep: Moments,
    /// The object's share of the patch, and its mean colour in the template and in the scene.
    pub object: f32,
    pub colours: [[f32; 3]; 2],
    /// The scene's whitest sample: the greatest value that all channels reach.
    pub peak: f32,
}

impl Patches {
    pub fn cut(level: Level, source: &Source, centres: &[[f32; 2]]) -> Self {
        let groups = dispatch!(level, simd => cut_all(simd, source, centres));
        Self { groups, count: centres.len(), pixel: source.pixel, masked: source.masks.is_some() }
    }

    /// Patches of one colour each, for a template that has no picture.
    pub fn plain(centres: &[[f32; 2]], colours: &[[f32; 3]], pixel: f32) -> Self {
        let word = |&[blue, green, red]: &[f32; 3]| {
            i32::from_le_bytes([blue as u8, green as u8, red as u8, u8::MAX])
        };
        let group = |(centres, colours): (_, &[[f32; 3]])| Group {
            centres: Octet::columns(centres),
            words: [std::array::from_fn(|lane| colours.get(lane).map_or(0, word)); SAMPLES],
        };
        let groups = centres.chunks(8).zip(colours.chunks(8)).map(group).collect();
        Self { groups, count: centres.len(), pixel, masked: false }
    }

    pub fn len(&self) -> usize {
        self.count
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// Each patch beside the scene under a map that enlarges by about `scale`.
    pub fn compare(
        &self,
        scene: &Scene,
        map: &Homography,
        scale: f32,
        channels: Channels,
    ) -> Vec<PatchPair> {
        self.compare_first(self.count, scene, map, scale, channels)
    }

    /// The same for the first `count` patches.
    pub fn compare_first(
        &self,
        count: usize,
        scene: &Scene,
        map: &Homography,
        scale: f32,
        channels: Channels,
    ) -> Vec<PatchPair> {
        let count = count.min(self.count);
        let groups = &self.groups[..count.div_ceil(8)];
        let sampler = scene.sampler((self.pixel * scale).max(1.0));
        let mut pairs = dispatch!(scene.level, simd => match channels {
            Channels::Colour => compare_all::<_, 3>(simd, self, groups, &sampler, map, [1.0; 3]),
            Channels::Grey(weights) => compare_all::<_, 1>(simd, self, groups, &sampler, map, weights),
        });
        pairs.truncate(count);
        pairs
    }
}

#[inline(always)]
fn position<S: Simd>([x, y]: [f32x8<S>; 2], sample: usize, pixel: f32) -> [f32x8<S>; 2] {
    let from_middle = |index: usize| (index as f32 - (SIDE / 2) as f32) * PITCH * pixel;
    [x + from_middle(sample % SIDE), y + from_middle(sample / SIDE)]
}

#[simd]
fn cut_all<S: Simd>(simd: S, source: &Source, centres: &[[f32; 2]]) -> Vec<Group> {
    let whole = inlined!(|value: i32| i32x8::splat(simd, value));
    let rounded = inlined!(|value: f32x8<S>| (value + 0.5).to_int::<i32x8<S>>());
    // Any nearer to the border, a sample would mix in the scene's pixels from beyond the picture.
    let border = 0.499 * source.pixel;
    let mut groups = Vec::with_capacity(centres.len().div_ceil(8));
    for centres in centres.chunks(8) {
        let mut group = Group { centres: Octet::columns(centres), words: [[0; 8]; SAMPLES] };
        let [x, y] = Octet::pair(simd, &group.centres);
        let centres = [x + source.anchor[0], y + source.anchor[1]];
        for (sample, words) in group.words.iter_mut().enumerate() {
            let at = position(centres, sample, source.pixel);
            let [blue, green, red] = source.pixels.colours(simd, at);
            let mut flags = whole(OBJECT_MAX << OBJECT_SHIFT | DEEP | INSIDE);
            if let Some([fine, coarse]) = &source.masks {
                let share = fine.sample(simd, at, whole(0)) * (1.0 / 255.0);
                let deep = coarse.sample(simd, at, whole(0)).simd_gt(DEEP_MASK);
                flags = rounded(share * share * OBJECT_MAX as f32) << OBJECT_SHIFT
                    | deep.select(whole(DEEP | INSIDE), whole(INSIDE));
            }
            let inside = at[0].min(at[1]).simd_ge(border)
                & at[0].simd_le(source.size[0] - border)
                & at[1].simd_le(source.size[1] - border);
            let word = rounded(blue) | rounded(green) << 8 | rounded(red) << 16 | flags;
            *words = *inside.select(word, whole(0));
        }
        groups.push(group);
    }
    groups
}

/// Weighted sums over the samples of eight patches, with `N` channels on each side.
#[derive(Clone, Copy)]
struct Sums<S: Simd, const N: usize> {
    weight: f32x8<S>,
    template: [f32x8<S>; N],
    scene: [f32x8<S>; N],
    /// Template by template, scene by scene, and one by the other.
    products: [f32x8<S>; 3],
}

impl<S: Simd, const N: usize> Sums<S, N> {
    #[inline(always)]
    fn of(
        zero: f32x8<S>,
        samples: &[[[f32x8<S>; N]; 2]; SAMPLES],
        weight: impl Fn(usize) -> f32x8<S>,
    ) -> Self {
        let mut sums =
            Self { weight: zero, template: [zero; N], scene: [zero; N], products: [zero; 3] };
        for (sample, [template, scene]) in samples.iter().enumerate() {
            let weight = weight(sample);
            sums.weight += weight;
            for channel in 0..N {
                let (own, seen) = (template[channel] * weight, scene[channel] * weight);
                sums.template[channel] += own;
                sums.scene[channel] += seen;
                sums.products[0] += own * template[channel];
                sums.products[1] += seen * scene[channel];
                sums.products[2] += own * scene[channel];
            }
        }
        sums
    }

    /// The fields of [`Moments`], in order.
    #[inline(always)]
    fn moments(&self) -> [[f32; 8]; 4] {
        let count = self.weight.max(1.0);
        let central = inlined!(|mut product: f32x8<S>, a: [f32x8<S>; N], b: [f32x8<S>; N]| {
            for channel in 0..N {
                product -= a[channel] * b[channel] / count;
            }
            product / (count * N as f32)
        });
        [
            *self.weight,
            *central(self.products[0], self.template, self.template).max(0.0),
            *central(self.products[1], self.scene, self.scene).max(0.0),
            *central(self.products[2], self.template, self.scene),
        ]
    }
}

#[simd]
fn compare_all<S: Simd, const N: usize>(
    simd: S,
    patches: &Patches,
    groups: &[Group],
    sampler: &PointSampler,
    map: &Homography,
    weights: [f32; 3],
) -> Vec<PatchPair> {
    let zero = f32x8::splat(simd, 0.0);
    let mixed = inlined!(|[blue, green, red]: [f32x8<S>; 3]| {
        let mut out = [blue * weights[0] + green * weights[1] + red * weights[2]; N];
        if N == 3 {
            out.copy_from_slice(&[blue, green, red]);
        }
        out
    });
    let mut pairs = Vec::with_capacity(8 * groups.len());
    let mut samples = [[[zero; N]; 2]; SAMPLES];
    for group in groups {
        let field = inlined!(|sample: usize, shift: u32, mask: i32| {
            ((i32x8::load_array(simd, group.words[sample]) >> shift) & mask).to_float::<f32x8<S>>()
        });
        let (centres, mut peak) = (Octet::pair(simd, &group.centres), zero);
        for (sample, both) in samples.iter_mut().enumerate() {
            let [x, y] = map.offsets(position(centres, sample, patches.pixel));
            let own = [field(sample, 0, 255), field(sample, 8, 255), field(sample, 16, 255)];
            *both =
                [mixed(own), mixed(sampler.colours(simd, [x + map.shift[0], y + map.shift[1]]))];
            peak = peak.max(both[1][0].min(both[1][N / 2]).min(both[1][N - 1]));
        }
        let whole = Sums::of(zero, &samples, inlined!(|at| field(at, INSIDE.trailing_zeros(), 1)));
        let (mut deep, mut object) = (whole, whole);
        if patches.masked {
            deep = Sums::of(zero, &samples, inlined!(|at| field(at, DEEP.trailing_zeros(), 1)));
            let share = inlined!(|at| field(at, OBJECT_SHIFT, OBJECT_MAX) / OBJECT_MAX as f32);
            object = Sums::of(zero, &samples, share);
        }
        let moments = [whole.moments(), deep.moments()];
        for lane in 0..8 {
            let [whole, deep] = moments.map(|[samples, template, scene, covariance]| Moments {
                samples: samples[lane],
                template_variance: template[lane],
                scene_variance: scene[lane],
                covariance: covariance[lane],
            });
            let weight = object.weight[lane];
            let mean =
                |sums: [f32x8<S>; N]| [0, 1, 2].map(|c| sums[c % N][lane] / weight.max(0.01));
            let colours = [mean(object.template), mean(object.scene)];
            pairs.push(PatchPair {
                whole,
                deep,
                object: weight / SAMPLES as f32,
                colours,
                peak: peak[lane],
            });
        }
    }
    pairs
}
