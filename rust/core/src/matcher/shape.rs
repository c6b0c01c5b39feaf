//! A specific object: its edges at several resolutions, and how a rough pose becomes an exact one.

use crate::dot::cascade::Cascade;
use crate::image::pixels::Pixels;
use crate::image::pyramid::Pyramid;
use crate::image::sampler::PointSampler;
use crate::matcher::edges::{Points, Reach};
use crate::matcher::evidence::Evidence;
use crate::matcher::flats::{Flats, Interior};
use crate::matcher::pose::{Freedom, Pose};
use crate::runtime::simd::Level;

/// Points in the first test of a candidate, in eights.
const GLIMPSE: usize = 4;
/// How far below the threshold a candidate's share may be while its pose is still rough.
const ROUGH_MARGIN: f32 = 0.1;
/// An edge this many samples from its point adds nothing to the confidence.
const TOLERANCE: f32 = 1.5;
/// Outline beyond the image's edge counts as missing, and by this much more.
const UNSEEN: f32 = 0.4;
/// The scene is too blurred for a finer outline if edges keep less of their contrast than this.
const BLURRED: f32 = 0.68;
/// A flat point is busy where the scene steps by this share of the edges' typical depth.
const BUSY: f32 = 0.35;
/// Clutter easily matches most of an outline with fewer points than this.
const SHORT: f32 = 104.0;

/// The edges at one resolution, in an order that spreads any first few over the whole outline.
pub struct Outline {
    /// The size of that resolution's pixels in the template's own.
    pub pixel: f32,
    pub points: Vec<Points>,
}

/// The object at one angle and scale, as the coarse search looks for it.
pub struct View {
    pub cascade: Cascade,
    /// The size of the pixels of the layer that it is scanned on.
    pub step: f32,
    pub angle: f32,
    pub scale: f32,
    pub cells: f32,
}

/// Every position is measured from the anchor, about which the object turns.
pub struct Shape {
    /// Coarsest first.
    pub outlines: Vec<Outline>,
    /// Which outline gives the confidence. Finer ones only sharpen the pose.
    pub judged: usize,
    /// Points of the object that have no edge near them.
    pub flats: Vec<Flats>,
    /// A convex polygon around the edges, clockwise on screen.
    pub hull: Vec<[f32; 2]>,
    /// The middle of the template's picture.
    pub centre: [f32; 2],
    pub freedom: Freedom,
    pub views: Vec<View>,
}

#[derive(Clone)]
pub struct Fit {
    pub pose: Pose,
    pub confidence: f32,
    /// The edges' RMS misfit, in pixels.
    pub residual: f32,
    /// What the judged outline met.
    pub evidence: Evidence,
}

#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub level: Level,
    pub pixels: Pixels<'a>,
    pub pyramid: &'a Pyramid,
}

/// The scene as one candidate sees it.
#[derive(Clone, Copy)]
struct Sight<'a> {
    scene: Scene<'a>,
    /// The object looks as it does in the template, so only its ground can have reversed an edge.
    unchanged: bool,
}

impl Scene<'_> {
    fn plane(&self, spacing: f32) -> PointSampler<'_> {
        PointSampler::for_spacing(self.pixels, self.pyramid, spacing)
    }

    fn interior(&self, flats: &[Flats], pose: Pose, spacing: f32) -> Interior {
        Interior::new(self.level, &self.plane(spacing), flats, pose, spacing)
    }
}

impl Sight<'_> {
    /// Looks for the first `eights` of an outline's points.
    fn probe(&self, outline: &Outline, eights: usize, pose: Pose, reach: Reach) -> Evidence {
        let points = &outline.points[..eights.min(outline.points.len())];
        let spacing = (outline.pixel * pose.scale).max(1.0);
        let plane = self.scene.plane(spacing);
        let mut contacts = plane.probe(self.scene.level, points, pose, spacing, reach);
        if self.unchanged {
            contacts.iter_mut().zip(points).for_each(|(contact, points)| contact.forgive(points));
        }
        Evidence::new(points, contacts, spacing)
    }
}

impl Shape {
    fn sight<'a>(&self, scene: Scene<'a>, pose: Pose) -> Sight<'a> {
        let spacing = (self.outlines[0].pixel * pose.scale).max(1.0);
        let few = &self.flats[..self.flats.len().min(1)];
        Sight { scene, unchanged: scene.interior(few, pose, spacing).is_unchanged() }
    }

    /// Follows a rough pose down to the judged outline, unless it falls short of the threshold.
    pub fn judge(&self, scene: Scene, mut pose: Pose, threshold: f32) -> Option<Fit> {
        let settled = |pose: Pose, evidence: &Evidence, reach: Reach| {
            let (tolerance, spread) = if reach == Reach::Far { (5.0, 2.0) } else { (2.0, 0.8) };
            let promising = evidence.share(tolerance) >= threshold - ROUGH_MARGIN;
            promising.then(|| {
                pose.improved(
                    scene.level,
                    evidence,
                    spread * evidence.spacing,
                    self.freedom.loosened(),
                )
            })
        };
        let (sight, mut outline) = (self.sight(scene, pose), &self.outlines[0]);
        pose = settled(pose, &sight.probe(outline, GLIMPSE, pose, Reach::Far), Reach::Far)?;
        let mut evidence = sight.probe(outline, 2 * GLIMPSE, pose, Reach::Near);
        pose = settled(pose, &evidence, Reach::Near)?;
        for finer in &self.outlines[1..=self.judged] {
            let sharper = sight.probe(finer, 3 * GLIMPSE, pose, Reach::Far);
            if sharper.gain() < BLURRED * evidence.gain() {
                break;
            }
            (outline, pose, evidence) = (finer, settled(pose, &sharper, Reach::Far)?, sharper);
        }
        pose = settled(pose, &sight.probe(outline, 4 * GLIMPSE, pose, Reach::Near), Reach::Near)?;

        let evidence = sight.probe(outline, usize::MAX, pose, Reach::Near);
        let found = evidence.share(TOLERANCE);
        if found < threshold {
            return None;
        }
        let interior = scene.interior(&self.flats, pose, evidence.spacing);
        // A whole outline always counts. A part of one counts less if it is short, or if what it
        // holds has another tint.
        let doubt = (SHORT / (8 * outline.points.len()) as f32).max(1.0) + interior.discolouring();
        let confidence = found.powf(doubt)
            * interior.calm(BUSY * evidence.typical_depth()?)
            * (0.5 + 1.6 * evidence.grip()).min(1.0)
            * (1.0 - UNSEEN * outside(scene, pose, &evidence));
        let fit = Fit { pose, confidence, residual: evidence.misfit(), evidence };
        (confidence >= threshold && confidence > 0.0).then_some(fit)
    }

    /// Takes a judged pose to a fraction of a pixel, on the finest outline that the scene shows.
    pub fn sharpen(&self, scene: Scene, fit: &mut Fit) {
        let sight = self.sight(scene, fit.pose);
        self.descend(sight, fit);
        let allowed = self.freedom.confine(fit.pose);
        if (allowed.scale / fit.pose.scale - 1.0).abs() > 1e-3 {
            let finest = &self.outlines[self.outlines.len() - 1];
            fit.residual =
                fit.residual.max(sight.probe(finest, 4 * GLIMPSE, allowed, Reach::Far).misfit());
        }
        fit.pose = allowed;
    }

    fn descend(&self, sight: Sight, fit: &mut Fit) {
        for (index, outline) in self.outlines.iter().enumerate().skip(self.judged + 1) {
            let last = index + 1 == self.outlines.len();
            let exact = [(usize::MAX, Reach::Exact); 2].into_iter().filter(|_| last);
            for (eights, reach) in [(4 * GLIMPSE, Reach::Near)].into_iter().chain(exact) {
                let evidence = sight.probe(outline, eights, fit.pose, reach);
                if evidence.share(2.0) < 0.4 * fit.confidence {
                    return;
                }
                fit.residual = evidence.misfit();
                let spread = (1.5 * fit.residual).max(0.1);
                fit.pose = fit.pose.improved(
                    sight.scene.level,
                    &evidence,
                    spread,
                    self.freedom.loosened(),
                );
            }
        }
    }
}

/// The share of the points that lie beyond the image's edge.
fn outside(scene: Scene, pose: Pose, evidence: &Evidence) -> f32 {
    let beyond = evidence.all().filter(|(contact, lane)| {
        (0..2).any(|axis| {
            let at = pose.anchor[axis] + contact.arm[axis].0[*lane];
            at < 0.0 || at > scene.pixels.size()[axis] as f32
        })
    });
    beyond.count() as f32 / evidence.all().count() as f32
}
