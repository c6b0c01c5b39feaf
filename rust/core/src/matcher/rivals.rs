//! Choosing between two explanations of one object, by the places where they differ.
//!
//! Two classes that differ in one digit, or two poses that differ in a faint print, have almost the
//! same confidence. The rest of the object only adds noise to that, so it is left out.

use crate::matcher::appearance::Lighting;
use crate::matcher::patches::{Channels, PatchPair};
use crate::matcher::pose::Homography;
use crate::matcher::scene::Scene;
use crate::matcher::template::Template;
use crate::matcher::verify::{FAINT_DETAIL, Fit};
use crate::runtime::simd::Level;
use crate::runtime::sort_descending;

/// Two pictures differ in a patch whose similarity is below one by this much. Resampling alone
/// stays under it.
pub const MIN_DIFFERENCE: f32 = 0.12;
/// The patches of each rival that are looked at: those that differ most.
const MAX_PLACES: usize = 48;
/// The scene decides if it leans one way by this share of the rivals' own difference.
const DECISIVE: f32 = 0.1;
/// Among near equals, what confidence is given for a residual of one sample, for a wholly other
/// hue, for a greyed look, and for explaining e times as long an outline.
const RESIDUAL_COST: f32 = 0.05;
const HUE_COST: f32 = 0.05;
const LIGHTING_COST: f32 = 0.05;
const LENGTH_GAIN: f32 = 0.02;

/// A template, with its index among those that a call looks for, at a pose.
#[derive(Clone)]
pub struct Hypothesis<'a> {
    pub target: usize,
    pub template: &'a Template,
    pub fit: Fit,
}

impl Hypothesis<'_> {
    pub fn confidence(&self) -> f32 {
        self.fit.score.confidence
    }

    /// The confidence, with small terms that put near equals in order.
    pub fn merit(&self) -> f32 {
        let Fit { score, residual, outline, .. } = &self.fit;
        score.confidence
            - RESIDUAL_COST * residual / outline.spacing
            - HUE_COST * (1.0 - score.hue)
            - LIGHTING_COST * score.lighting.change().min(1.0)
            + LENGTH_GAIN * (self.template.outline_length * self.fit.pose.scale).ln()
    }

    /// Whether this explains the scene better than a rival that covers the same object.
    pub fn beats(&self, rival: &Self, scene: &Scene) -> bool {
        // A neutral picture beside a coloured one shows a neutral object.
        let channels = match [self, rival].map(|one| one.template.channels(scene)) {
            [_, Channels::Colour] if self.template.colour => Channels::Colour,
            [Channels::Colour, other] if !rival.template.colour => other,
            [own, _] => own,
        };
        let [own, other] = [(self, rival), (rival, self)]
            .map(|(a, b)| a.lead(b, scene, channels).unwrap_or_default());
        let (lead, difference) = (own[0] - other[0], own[1] + other[1]);
        if lead.abs() > DECISIVE * difference { lead > 0.0 } else { self.merit() > rival.merit() }
    }

    /// Over this template's details that the rival's lacks: how much more the scene is like this
    /// one, and how much the two differ. `None` if either has no picture.
    fn lead(&self, rival: &Self, scene: &Scene, channels: Channels) -> Option<[f32; 2]> {
        let to_rival = rival.fit.pose.homography().inverse().after(self.fit.pose.homography());
        let mut places =
            differences(scene.level, self.template, rival.template, &to_rival, channels)?;
        places.truncate(MAX_PLACES);
        let similarities = |one: &Self, map: &Homography| {
            let centres: Vec<_> = places.iter().map(|(at, _)| map.apply(*at)).collect();
            let patches = one.template.picture.as_ref()?.cut(scene.level, None, 1.0, &centres);
            let Fit { pose, score, .. } = one.fit;
            let pairs = patches.compare(scene, &pose.homography(), pose.scale, channels);
            Some(pairs.iter().map(|pair| score.lighting.similarity(pair)).sum::<f32>())
        };
        let lead = similarities(self, &Homography::IDENTITY)? - similarities(rival, &to_rival)?;
        Some([lead, places.iter().map(|(_, difference)| difference).sum()])
    }
}

/// The details of one template that another's picture does not show, each with how much it differs,
/// greatest first. `map` takes the first's points to the second's. `None` if either has no picture.
pub fn differences(
    level: Level,
    template: &Template,
    other: &Template,
    map: &Homography,
    channels: Channels,
) -> Option<Vec<([f32; 2], f32)>> {
    let (picture, other_picture) = (template.picture.as_ref()?, other.picture.as_ref()?);
    let mut centres = picture.details.clone();
    centres.retain(|at| other_picture.contains(map.apply(*at)));
    let scene = other_picture.as_scene(level, None);
    let map = Homography::translation(other.anchor).after(*map);
    let pairs = picture.cut(level, None, 1.0, &centres).compare(&scene, &map, 1.0, channels);
    let lighting = between_pictures(&pairs, &scene, other);
    let each = centres.into_iter().zip(pairs.iter().map(|pair| 1.0 - lighting.similarity(pair)));
    let mut places: Vec<_> = each.filter(|(_, difference)| *difference > MIN_DIFFERENCE).collect();
    sort_descending(&mut places, |one| one.1);
    Some(places)
}

/// The lighting of patches beside a template's picture, which `scene` holds.
pub fn between_pictures(pairs: &[PatchPair], scene: &Scene, template: &Template) -> Lighting {
    Lighting::estimate(
        pairs.iter(),
        scene.noise,
        FAINT_DETAIL * template.contrast,
        template.polarity,
    )
}
