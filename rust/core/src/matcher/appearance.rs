//! How much a scene's patches look like a template's, whatever the lighting.
//!
//! The measure is the contrast and structure term of SSIM, after the template is brought to the
//! scene's contrast. It is near 1 where both patches show the same thing or both are flat, and near
//! 0 where either has detail that the other lacks. Hue is compared apart from that.

use crate::matcher::patches::{Moments, PatchPair};
use crate::matcher::statistics::{median, weighted_mean};

/// A patch with fewer samples than this says nothing.
const MIN_SAMPLES: f32 = 5.0;
/// Detail under this many grey levels is rounding and compression.
const MIN_DETAIL: f32 = 2.0;
/// The share of the noise's variance that is forgiven: interpolation keeps 0.45 of it in the scene,
/// and the template may have some too.
const NOISE_KEPT: f32 = 0.7;
/// A pattern is clearly there at this many times that noise. The best fits to noise reach 0.4.
const VISIBLE: f32 = 1.0;
/// That noise is at most this many times the variance which the template leaves unexplained.
const NOISE_OVER_UNEXPLAINED: f32 = 2.5;
/// A patch earns no credit below this similarity, which unrelated patches seldom reach.
const CHANCE_SIMILARITY: f32 = 0.4;
/// A highlight is above the first grey level, and brighter by the second than most patches get. On a
/// plain surface it is taken for a glint, and its patch earns this much.
const HIGHLIGHT: [f32; 2] = [190.0, 15.0];
const GLINT_CREDIT: f32 = 0.7;
/// Rivals are told apart by detail down to this share of the variance that otherwise counts.
const KEEN: f32 = 0.4;
/// Exposure and a camera's settings may scale a colour's saturation by this factor either way,
/// beyond what they do to contrast.
const SATURATION_SLACK: f32 = 1.7;
/// Colours may differ by this many grey levels, by this share of their brightness (white balance),
/// or by this share of their chroma (about 20 degrees of hue). At twice that they are other hues.
const HUE_SLACK: [f32; 3] = [10.0, 0.13, 0.35];
/// A colour with this chroma, as a share of its brightness, is fully saturated.
const SATURATED: f32 = 0.5;
/// What a neutral patch weighs in the hue score, where a saturated one weighs 1 more.
const NEUTRAL_WEIGHT: f32 = 0.15;
/// What a change of exposure by a factor of e weighs, beside an offset of the full range.
const EXPOSURE_WEIGHT: f32 = 0.3;
/// A colour is as likely another as the same if its chroma is off by this share of its brightness;
/// or its brightness by the second, in logarithms, beside the other patches'; or theirs by the third.
const COLOUR_SPREAD: [f32; 3] = [0.12, 0.3, 1.0];
/// Grey levels that are added to a brightness before dividing by it, since dark colours are unsure.
const DARK: f32 = 40.0;

/// What differences between a template and a scene are put down to the camera.
#[derive(Clone, Copy, Debug)]
pub struct Lighting {
    /// The scene's contrast over the template's: across the outline, which depends on the
    /// background, and within the object.
    outline_gain: f32,
    object_gain: f32,
    /// Variances in the scene, of its noise and of detail too faint to matter.
    noise: f32,
    faint: f32,
    /// Whether dark and light must be as in the template.
    polarity: bool,
    /// The brightness that is added after the gain, in grey levels.
    offset: f32,
    /// A sample above this grey level is a highlight.
    highlight: f32,
}

impl Lighting {
    /// From the pairs that show the object. `noise` and `faint` are in grey levels.
    pub fn estimate<'a>(
        pairs: impl Iterator<Item = &'a PatchPair> + Clone,
        noise: f32,
        faint: f32,
        polarity: bool,
    ) -> Self {
        let (noise, faint) = (NOISE_KEPT * noise.powi(2), faint.powi(2) + MIN_DETAIL.powi(2));
        let outline_gain = median_gain(pairs.clone().map(|pair| pair.whole), 0.0).unwrap_or(1.0);
        let object_gain =
            median_gain(pairs.clone().map(|pair| pair.deep), faint / outline_gain.powi(2));
        let object_gain = object_gain.unwrap_or(outline_gain);
        let peak = median(pairs.clone().map(|pair| pair.peak).collect()).unwrap_or(0.0);
        let highlight = HIGHLIGHT[0].max(peak + HIGHLIGHT[1]);
        let offset = weighted_mean(pairs.map(|pair| {
            let [own, seen] = pair.colours.map(|colour| brightness_and_chroma(colour).0);
            (pair.object, seen - object_gain * own)
        }));
        Self { outline_gain, object_gain, noise, faint, polarity, offset, highlight }
    }

    /// How far this is from the template's own lighting: 0 for the same, and about 1 for a greyed
    /// copy. A change of exposure scales brightness with contrast, and so counts for less.
    pub fn change(&self) -> f32 {
        EXPOSURE_WEIGHT * self.object_gain.ln().abs() + self.offset.abs() / 255.0
    }

    /// From 0 to 1: how clearly the template's pattern stands out of the scene's noise in some pairs.
    /// Since noise is forgiven, a pattern that is no stronger would otherwise match anywhere.
    pub fn visibility<'a>(&self, pairs: impl Iterator<Item = &'a PatchPair> + Clone) -> f32 {
        let amplitude = |m: Moments| m.covariance.abs() / (m.template_variance + 1.0).sqrt();
        let mean = weighted_mean(pairs.clone().map(|pair| (1.0, amplitude(pair.whole))));
        // A grain that the template has too, such as a print's screen, is no noise.
        let left =
            pairs.map(|pair| (1.0, pair.whole.scene_variance - amplitude(pair.whole).powi(2)));
        let noise = self.noise.min(NOISE_OVER_UNEXPLAINED * weighted_mean(left).max(0.0));
        (mean / (VISIBLE * noise.sqrt() + f32::EPSILON)).min(1.0)
    }

    fn structure(&self, moments: Moments, gain: f32, signed: bool) -> Option<f32> {
        let covariance = if signed { moments.covariance } else { moments.covariance.abs() };
        let energy = gain * gain * moments.template_variance + moments.scene_variance;
        let unexplained = (energy - 2.0 * gain * covariance - self.noise).max(0.0);
        (moments.samples >= MIN_SAMPLES)
            .then(|| (1.0 - unexplained / (energy + self.faint)).max(0.0))
    }

    /// The similarity of the whole patch, and of its deep samples, if it has enough of them.
    fn structures(&self, pair: &PatchPair) -> (f32, Option<f32>) {
        let deep = self.structure(pair.deep, self.object_gain, self.polarity);
        if pair.deep.samples == pair.whole.samples {
            return (deep.unwrap_or(1.0), deep);
        }
        // The background sets the sign of the step across the outline, which the edges have checked.
        (self.structure(pair.whole, self.outline_gain, false).unwrap_or(1.0), deep)
    }

    /// From 0 to 1: how alike a pair's structure is, whatever background lies behind the object.
    pub fn likeness(&self, pair: &PatchPair) -> f32 {
        let (whole, deep) = self.structures(pair);
        whole.max(deep.unwrap_or(0.0))
    }

    /// From 0 to 1: how far a patch counts as found. The cube forgives what blur and wear do.
    pub fn credit(&self, pair: &PatchPair) -> f32 {
        let is_plain =
            self.object_gain.powi(2) * pair.deep.template_variance < self.faint + self.noise;
        let least = if is_plain && pair.peak > self.highlight { GLINT_CREDIT } else { 0.0 };
        (1.0 - ((1.0 - self.likeness(pair)) / (1.0 - CHANCE_SIMILARITY)).powi(3)).max(least)
    }

    /// From 0 to 1: how alike a pair is, with hue and fainter detail, and with half a say for the background.
    pub fn similarity(&self, pair: &PatchPair) -> f32 {
        let (whole, deep) = Self { faint: KEEN * self.faint, ..*self }.structures(pair);
        let structure = deep.map_or(whole, |deep| whole.max((whole + deep) / 2.0));
        structure * (1.0 - pair.object.sqrt() * (1.0 - self.hue(pair)))
    }

    /// 1 if the object has the template's hue in this patch, and 0 if it plainly has another.
    pub fn hue(&self, pair: &PatchPair) -> f32 {
        let [(_, own), (brightness, seen)] = pair.colours.map(brightness_and_chroma);
        let along = dot(seen, own) / (dot(own, own) + 1.0);
        let sign = if self.polarity { 1.0 } else { along.signum() };
        let least = self.object_gain.min(1.0) / SATURATION_SLACK;
        let gain = sign * (sign * along).clamp(least, self.object_gain.max(1.0) * SATURATION_SLACK);
        let error = [0, 1, 2].map(|channel| seen[channel] - gain * own[channel]);
        let chroma = dot(seen, seen).max(gain * gain * dot(own, own)).sqrt();
        let slack = HUE_SLACK[0].max(HUE_SLACK[1] * brightness).max(HUE_SLACK[2] * chroma);
        (2.0 - dot(error, error).sqrt() / slack).clamp(0.0, 1.0)
    }

    /// The share of the object's colour that the scene shows. Patches that are hidden have no say,
    /// and saturated ones have the most.
    pub fn hue_share<'a>(&self, pairs: impl Iterator<Item = &'a PatchPair>) -> f32 {
        weighted_mean(pairs.map(|pair| {
            let (brightness, chroma) = brightness_and_chroma(pair.colours[0]);
            let saturation =
                dot(chroma, chroma).sqrt() / (brightness + HUE_SLACK[0] / HUE_SLACK[1]);
            let weight = NEUTRAL_WEIGHT + (saturation / SATURATED).min(1.0);
            (weight * pair.object * self.credit(pair), self.hue(pair))
        }))
    }
}

/// From 0 to 1: how far the mean colours of some weighted patches are from the template's.
///
/// Patches are otherwise compared about their own means, so this alone sees which are the darker.
pub fn colour_error<'a>(pairs: impl Iterator<Item = (f32, &'a PatchPair)>, polarity: bool) -> f32 {
    let errors = pairs.map(|(weight, pair)| {
        let [(own, own_chroma), (seen, seen_chroma)] = pair.colours.map(brightness_and_chroma);
        let off =
            [0, 1, 2].map(|at| seen_chroma[at] / (seen + DARK) - own_chroma[at] / (own + DARK));
        (weight, dot(off, off), ((seen + DARK) / (own + DARK)).ln())
    });
    // With dark and light swapped, no colour stays.
    let errors: Vec<_> = errors.filter(|(weight, ..)| polarity && *weight > 0.0).collect();
    let exposure = weighted_mean(errors.iter().map(|&(weight, _, brighter)| (weight, brighter)));
    1.0 - weighted_mean(errors.iter().map(|&(weight, chroma, brighter)| {
        let squares = chroma / COLOUR_SPREAD[0].powi(2)
            + ((brighter - exposure) / COLOUR_SPREAD[1]).powi(2)
            + (exposure / COLOUR_SPREAD[2]).powi(2);
        (weight, 1.0 / (1.0 + squares))
    }))
}

/// The median ratio of the scene's contrast to the template's, over the patches whose variance in
/// the template is above `least`, if those are a quarter of all.
fn median_gain(moments: impl Iterator<Item = Moments> + Clone, least: f32) -> Option<f32> {
    let least = least.max(MIN_DETAIL.powi(2));
    let detailed =
        moments.clone().filter(|m| m.samples >= MIN_SAMPLES && m.template_variance > least);
    let ratios: Vec<f32> = detailed.map(|m| m.scene_variance / m.template_variance).collect();
    let are_enough = 4 * ratios.len() > moments.count();
    median(ratios).filter(|_| are_enough).map(|ratio| ratio.sqrt().max(f32::EPSILON))
}

fn brightness_and_chroma(colour: [f32; 3]) -> (f32, [f32; 3]) {
    let brightness = colour.iter().sum::<f32>() / 3.0;
    (brightness, colour.map(|value| value - brightness))
}

fn dot(a: [f32; 3], b: [f32; 3]) -> f32 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}
