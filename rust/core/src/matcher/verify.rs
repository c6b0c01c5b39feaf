//! From a rough pose to an exact one and its confidence, coarse to fine.

use crate::matcher::appearance::{Lighting, colour_error};
use crate::matcher::doubt::Doubt;
use crate::matcher::edges::{Probe, find_edges};
use crate::matcher::least_squares::improve;
use crate::matcher::octet::Octet;
use crate::matcher::outline::OutlineFit;
use crate::matcher::patches::{Channels, PatchPair};
use crate::matcher::pose::{Pose, PoseRange};
use crate::matcher::scene::Scene;
use crate::matcher::statistics::weighted_mean;
use crate::matcher::template::{PyramidLevel, Template};

/// Groups of eight edge points in the first test of a candidate. Later tests take multiples.
pub const FIRST_GROUPS: usize = 4;
/// How far below the threshold a candidate may be while its pose is rough, and then until it is
/// seen at full resolution.
pub const ROUGH_MARGIN: f32 = 0.1;
const ACCEPT_MARGIN: f32 = 0.05;
/// The interior patches in the first look at a candidate's pixels. At a rough pose they must reach
/// this share of what its edges must.
const SAMPLED_PATCHES: usize = 8;
const MIN_SAMPLED_INTERIOR: f32 = 0.45;
/// A pose is aligned once a step moves its outline less than this many samples.
const ALIGNED: f32 = 0.3;
const MAX_ALIGNING_STEPS: usize = 4;
/// An edge this many samples from its point adds nothing to the confidence.
pub const TOLERANCE: f32 = 1.5;
/// The same while the pose is rough: any edge that a wide probe finds counts in full.
pub const WIDE_TOLERANCE: f32 = 5.0;
/// A finer level is too blurred to be scored if its edges are this wide: a blur of 1.5 samples.
const MAX_WIDTH: f32 = 2.0;
/// And too noisy, if its noise is above this share of their contrast.
const MAX_NOISE: f32 = 0.2;
/// Detail under this share of the outline's contrast is surface texture, which differs by copy.
pub const FAINT_DETAIL: f32 = 0.12;
/// A sharp edge's height is up to this many times its step over two samples.
const SHARP_WIDTH: f32 = 1.3;
const BLUR_POWER: f32 = 1.5;
/// Below this share of the edges that face one way, a match could slide. With none, it loses half.
const ENOUGH_EACH_WAY: f32 = 0.3;
/// The most that confidence loses for what does not decide it: its other terms, and disagreement
/// at full resolution. That ranks near equals, and costs a blurred or worn object little.
pub const MINOR_WEIGHT: f32 = 0.1;
/// The edges of a true match are off by up to this many samples, RMS, in a sharp image with no noise.
const CLOSE_FIT: f32 = 0.25;
/// Refinement stops at a level that shows less than this share of what the scored one did.
const MIN_REFINED_SHARE: f32 = 0.4;
/// The steps at full resolution end once one moves the outline less than this many pixels, or than
/// this share of the residual.
const CONVERGED: [f32; 2] = [0.01, 0.15];
const MAX_EXACT_STEPS: usize = 6;
/// Noise decides where soft edges lie at full resolution. If their residual is above this many pixels,
/// and this many times that of the level that was scored, that level gives the pose.
const NOISY_RESIDUAL: [f32; 2] = [0.3, 1.5];
/// In the last steps, a point's weight falls away at this many times the residual, or pixels.
const RESIDUAL_SPREAD: f32 = 1.5;
const MIN_SPREAD: f32 = 0.1;

/// A pose that fits the edges of one level.
#[derive(Clone, Copy)]
pub struct Alignment {
    pub pose: Pose,
    level: usize,
    /// The distance between that level's samples, and the share of its edges that were found.
    pub spacing: f32,
    pub share: f32,
    /// Their median height, in grey levels.
    contrast: f32,
}

impl Alignment {
    fn new(pose: Pose, level: usize, outline: &OutlineFit) -> Self {
        let (share, contrast) = (outline.share(TOLERANCE), outline.contrast());
        Self { pose, level, spacing: outline.spacing, share, contrast }
    }
}

/// A template at one pose in a scene.
#[derive(Clone)]
pub struct Fit {
    pub pose: Pose,
    pub score: Score,
    /// The edges' RMS misfit, in pixels.
    pub residual: f32,
    /// The level that it was accepted at, and its edges there.
    pub level: usize,
    pub outline: OutlineFit,
}

#[derive(Clone, Copy)]
pub struct Score {
    pub confidence: f32,
    /// The share of the object's colour that the scene shows.
    pub hue: f32,
    pub lighting: Lighting,
}

/// Fits one template to one object.
#[derive(Clone, Copy)]
pub struct Fitter<'a> {
    scene: &'a Scene<'a>,
    template: &'a Template,
    range: PoseRange,
    /// The object has the very colours of its picture, so only its ground can have reversed an edge.
    any_ground: bool,
}

impl<'a> Fitter<'a> {
    /// For the object near a pose.
    pub fn new(scene: &'a Scene, template: &'a Template, range: PoseRange, pose: Pose) -> Self {
        Self { scene, template, range, any_ground: has_same_colours(scene, template, pose) }
    }

    /// Looks for the first `groups` of a level's edge points.
    pub fn probe(
        &self,
        level: &PyramidLevel,
        groups: usize,
        pose: Pose,
        probe: Probe,
    ) -> OutlineFit {
        let points = &level.edges[..groups.min(level.edges.len())];
        let spacing = spacing(level, pose);
        let edges = find_edges(self.scene, points, &pose.homography(), spacing, probe);
        OutlineFit::new(points, edges, pose.anchor, spacing, self.any_ground)
    }

    /// Brings a pose that is within a level's reach near the object, unless that falls well short
    /// of the threshold.
    pub fn approach(&self, level: usize, pose: Pose, threshold: f32) -> Option<Alignment> {
        let (own, least) = (&self.template.levels[level], threshold - ROUGH_MARGIN);
        let outline = self.probe(own, FIRST_GROUPS, pose, Probe::Wide);
        let pose = self.rough_step(pose, &outline, Probe::Wide, least)?;
        let outline = self.probe(own, 2 * FIRST_GROUPS, pose, Probe::Narrow);
        let pose = self.rough_step(pose, &outline, Probe::Narrow, least)?;
        (self.interior_sample(own, &outline, pose) >= MIN_SAMPLED_INTERIOR * least)
            .then(|| Alignment::new(pose, level, &outline))
    }

    /// Follows that down to the scored level, on the same terms.
    pub fn align(&self, mut near: Alignment, threshold: f32) -> Option<Alignment> {
        let (levels, least) = (&self.template.levels, threshold - ROUGH_MARGIN);
        for finer in &levels[near.level + 1..=self.template.scored_level] {
            let sharper = self.probe(finer, 3 * FIRST_GROUPS, near.pose, Probe::Wide);
            let is_noisy = self.scene.noise_at(sharper.spacing) > MAX_NOISE * near.contrast;
            if is_noisy || sharper.edge_width() > MAX_WIDTH {
                break;
            }
            let pose = self.rough_step(near.pose, &sharper, Probe::Wide, least)?;
            near = Alignment::new(pose, near.level + 1, &sharper);
        }
        for _ in 0..MAX_ALIGNING_STEPS {
            let before = near.pose;
            let outline = self.probe(&levels[near.level], 4 * FIRST_GROUPS, before, Probe::Narrow);
            near.pose = self.rough_step(before, &outline, Probe::Narrow, least)?;
            near.share = outline.share(TOLERANCE);
            if before.is_near(near.pose, self.template.radius, ALIGNED * outline.spacing) {
                break;
            }
        }
        Some(near)
    }

    /// The next pose, if at least this share of the edges are within reach.
    fn rough_step(
        &self,
        pose: Pose,
        outline: &OutlineFit,
        probe: Probe,
        least: f32,
    ) -> Option<Pose> {
        // In samples: how far off an edge may be, and where its weight falls away.
        let (tolerance, spread) =
            if probe == Probe::Wide { (WIDE_TOLERANCE, 2.0) } else { (2.0, 0.8) };
        (outline.share(tolerance) >= least)
            .then(|| self.step(pose, outline, spread * outline.spacing))
    }

    /// The interior's share from a few patches. In a mesh or a texture, edges alone fit anywhere.
    fn interior_sample(&self, level: &PyramidLevel, outline: &OutlineFit, pose: Pose) -> f32 {
        let (map, channels) = (pose.homography(), self.template.channels(self.scene));
        let pairs = level.interior_patches.compare_first(
            SAMPLED_PATCHES,
            self.scene,
            &map,
            pose.scale,
            channels,
        );
        let lighting = self.lighting(pairs.iter(), outline);
        weighted_mean(pairs.iter().map(|pair| (1.0, lighting.credit(pair))))
    }

    fn lighting<'b>(
        &self,
        pairs: impl Iterator<Item = &'b PatchPair> + Clone,
        outline: &OutlineFit,
    ) -> Lighting {
        // Blur spreads the outline's contrast into the object.
        let blur = (outline.edge_width() / SHARP_WIDTH).max(1.0).powf(BLUR_POWER);
        let (noise, faint) =
            (self.scene.noise_at(outline.spacing), FAINT_DETAIL * blur * outline.contrast());
        Lighting::estimate(pairs, noise, faint, self.template.polarity)
    }

    /// Scores an aligned pose, and keeps it unless that is well short of the threshold.
    pub fn accept(&self, Alignment { pose, level, .. }: Alignment, threshold: f32) -> Option<Fit> {
        let (levels, least) = (&self.template.levels, threshold - ACCEPT_MARGIN);
        let outline = self.probe(&levels[level], usize::MAX, pose, Probe::Narrow);
        if Doubt::of_length(self.template).confidence(outline.share(TOLERANCE)) < least {
            return None;
        }
        let score = self.score(&levels[level], &outline, pose);
        let fit = Fit { pose, score, residual: outline.residual(), level, outline };
        (score.confidence >= least && score.confidence > 0.0).then_some(fit)
    }

    /// The refined fit near another pose, at which the template looks much as it does in `fit`.
    pub fn refit(&self, fit: &Fit, pose: Pose) -> Fit {
        let level = &self.template.levels[fit.level];
        let outline = self.probe(level, usize::MAX, pose, Probe::Narrow);
        let score = self.score(level, &outline, pose);
        let mut fit =
            Fit { pose: self.step(pose, &outline, outline.spacing), score, outline, ..*fit };
        self.refine(&mut fit);
        fit
    }

    /// Takes a fit to a fraction of a pixel, and gives it its final confidence.
    pub fn refine(&self, fit: &mut Fit) {
        let finest = self.template.levels.last().expect("a template has a level");
        let outline = self.descend(fit);
        let fine = outline.as_ref().map(|outline| self.score(finest, outline, fit.pose));
        let (coarse, sharp) = (fit.score.confidence, fine.map_or(0.0, |fine| fine.confidence));
        let confidence = sharp.max(coarse + MINOR_WEIGHT * (sharp - coarse));
        // Only the finest level tells a blurred outline from a loose one.
        let outline = outline
            .unwrap_or_else(|| self.probe(finest, 4 * FIRST_GROUPS, fit.pose, Probe::Narrow));
        let doubt = Doubt::of_misfit(self.misfit(&outline));
        fit.score = Score { confidence: doubt.confidence(confidence), ..fine.unwrap_or(fit.score) };
    }

    /// How far edges are off beyond what noise, blur and dilation explain, in samples. What shows
    /// of a hidden object fits closely, unlike the part of a similar shape that happens to be near.
    fn misfit(&self, outline: &OutlineFit) -> f32 {
        if !self.template.is_outlined {
            return 0.0;
        }
        let noise = self.scene.noise_at(outline.spacing) / outline.contrast().max(1.0);
        let width = outline.edge_width();
        let expected =
            CLOSE_FIT * (width / MAX_WIDTH).max(1.0).powi(3) + noise * width * width / 2.0;
        let scatter = (outline.residual().powi(2) - outline.dilation.powi(2)).max(0.0).sqrt();
        (scatter / outline.spacing - expected).max(0.0)
    }

    /// Brings a pose that used the slack in scale back into the range. The residual shows the strain.
    pub fn clamp(&self, fit: &mut Fit) {
        let allowed = self.range.clamp(fit.pose);
        if (allowed.scale - fit.pose.scale).abs() * self.template.radius > MIN_SPREAD {
            let finest = self.template.levels.last().expect("a template has a level");
            let outline = self.probe(finest, 4 * FIRST_GROUPS, allowed, Probe::Wide);
            fit.residual = fit.residual.max(outline.residual());
        }
        fit.pose = allowed;
    }

    /// Refines the pose on each finer level. Gives the finest one's edges, if the scene shows them.
    pub fn descend(&self, fit: &mut Fit) -> Option<OutlineFit> {
        let finer = &self.template.levels[fit.level + 1..];
        let rough = finer.iter().map(|level| (level, 4 * FIRST_GROUPS, Probe::Narrow));
        let exact = [(finer.last()?, usize::MAX, Probe::Subpixel); MAX_EXACT_STEPS];
        let (mut last, coarse_pose, coarse_residual) = (None, fit.pose, fit.outline.residual());
        for (level, groups, probe) in rough.chain(exact) {
            let (outline, before) = (self.probe(level, groups, fit.pose, probe), fit.pose);
            if outline.share(TOLERANCE) < MIN_REFINED_SHARE * fit.score.confidence {
                return None;
            }
            fit.residual = outline.residual();
            fit.pose =
                self.step(before, &outline, (RESIDUAL_SPREAD * fit.residual).max(MIN_SPREAD));
            last = Some(outline);
            let moved = before.distance(fit.pose, self.template.radius);
            if probe == Probe::Subpixel && moved < CONVERGED[0].max(CONVERGED[1] * fit.residual) {
                break;
            }
        }
        if fit.residual > NOISY_RESIDUAL[0].max(NOISY_RESIDUAL[1] * coarse_residual) {
            let outline = self.probe(
                &self.template.levels[fit.level],
                usize::MAX,
                coarse_pose,
                Probe::Subpixel,
            );
            fit.residual = outline.residual();
            fit.pose =
                self.step(coarse_pose, &outline, (RESIDUAL_SPREAD * fit.residual).max(MIN_SPREAD));
        }
        last
    }

    fn step(&self, pose: Pose, outline: &OutlineFit, spread: f32) -> Pose {
        improve(self.scene.level, pose, outline, spread, self.range.with_slack())
    }

    /// The least of three shares: of the outline, of the interior and of the colour that the scene
    /// shows. An edge counts only as far as the pixels around it are the template's too. What hides
    /// an object takes the same from each share, so it is counted once.
    fn score(&self, level: &PyramidLevel, outline: &OutlineFit, pose: Pose) -> Score {
        let (scene, template, map) = (self.scene, self.template, pose.homography());
        let channels = template.channels(scene);
        let [on_edges, inside] = [&level.edge_patches, &level.interior_patches]
            .map(|patches| patches.compare(scene, &map, pose.scale, channels));
        let found =
            on_edges.iter().zip(outline.inlier_weights()).filter(|(_, weight)| *weight > 0.0);
        let shown = found.clone().map(|(pair, _)| pair);
        let lighting = self.lighting(shown.clone(), outline);

        let around_edges =
            weighted_mean(found.map(|(pair, weight)| (weight, lighting.credit(pair))));
        let credits = inside.iter().zip(&template.interior);
        let credits: Vec<_> =
            credits.map(|(pair, at)| (at.weight, lighting.credit(pair))).collect();
        let interior = weighted_mean(credits.iter().copied());
        let seen = credits.iter().map(|(weight, credit)| weight * credit).zip(&inside);
        // An object in its own colours is faint only for lying on a similar ground.
        let contrast =
            if self.any_ground { 1.0 } else { outline.contrast() / template.contrast.max(1.0) };
        let doubt = Doubt::of_length(template)
            + Doubt::of_faintness(contrast)
            + Doubt::of_colour(colour_error(seen, template.polarity));
        let hue = match channels {
            Channels::Colour => lighting.hue_share(shown.clone().chain(&inside)),
            Channels::Grey(_) => 1.0,
        };
        // Without the picture, the few known colours only choose between rivals.
        let colour = if template.picture.is_some() { hue } else { 1.0 };
        let shares = [outline.share(TOLERANCE) * around_edges, interior, colour];
        let least = shares.into_iter().fold(1.0, f32::min);
        let alike = weighted_mean(
            on_edges.iter().chain(&inside).map(|pair| (1.0, lighting.likeness(pair))),
        );
        let others = (shares.iter().sum::<f32>() - least + alike) / 3.0;
        let held = (0.5 + 0.5 * outline.worst_direction_share() / ENOUGH_EACH_WAY).min(1.0);
        let share =
            least * held * lighting.visibility(shown) * (1.0 - MINOR_WEIGHT * (1.0 - others));
        Score { confidence: doubt.confidence(share), hue, lighting }
    }
}

/// The distance between samples in the scene, in pixels.
fn spacing(level: &PyramidLevel, pose: Pose) -> f32 {
    (level.pixel * pose.scale).max(1.0)
}

/// Whether most of the first eight interior points have the template's own colours.
fn has_same_colours(scene: &Scene, template: &Template, pose: Pose) -> bool {
    let points = &template.interior[..template.interior.len().min(8)];
    if points.iter().all(|point| point.slack == 0.0) {
        return false;
    }
    let map = pose.homography();
    let at: [_; 8] = std::array::from_fn(|lane| map.apply(points[lane % points.len()].at));
    let seen = scene.colours(spacing(&template.levels[0], pose), &Octet::columns(&at));
    let same = points.iter().enumerate().filter(|(lane, point)| {
        (0..3).all(|channel| (seen[channel][*lane] - point.colour[channel]).abs() < point.slack)
    });
    2 * same.count() > points.len()
}
