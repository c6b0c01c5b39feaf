//! The matcher's steps in order: scan, verify, group by object, refine, and settle the rivals.

use std::f32::consts::TAU;

use crate::dot::search::Search;
use crate::error::Result;
use crate::image::pixels::Pixels;
use crate::image::pyramid::Pyramid;
use crate::matcher::candidates::{Candidate, PoseSet, Target, scan};
use crate::matcher::duplicates::group_by_object;
use crate::matcher::marks::Marks;
use crate::matcher::pose::{Pose, PoseRange, distance};
use crate::matcher::rivals::Hypothesis;
use crate::matcher::scene::Scene;
use crate::matcher::verify::{Fit, Fitter, MINOR_WEIGHT, ROUGH_MARGIN};
use crate::runtime::{Workspace, threads};

/// Below this many pixels, starting threads costs more than it saves.
const PARALLEL_PIXELS: usize = 500_000;
/// With `max_matches`, the candidates verified before the first look at how many matches there are.
const FIRST_BATCH: usize = 16;
/// A coarse share seldom falls this far below the confidence that its candidate ends with.
const COARSE_MARGIN: f32 = 0.12;
/// A hypothesis this far behind the best for its object is no rival to it.
const RIVAL_MARGIN: f32 = 0.15;
/// Nor is one below this confidence, where too little is seen for small differences to tell.
const MIN_RIVAL: f32 = 0.45;
/// The most poses of one template that compete for one object, and the most of them at one angle.
const MAX_POSES: usize = 5;
const MAX_PARALLEL_POSES: usize = 2;
/// The most moves from one repeat of a pose to a better one.
const MAX_HOPS: usize = 3;
/// A turn is whole to within this many radians, which is rounding.
const WHOLE_TURN: f32 = 1e-4;
/// Poses whose outlines lie within this many samples of each other are one.
const SAME_POSE: f32 = 1.5;

#[derive(Clone, Copy)]
pub struct Query<'a> {
    pub threshold: f32,
    pub most: usize,
    /// One byte per pixel of the image. A match's centre must be on one that is not zero.
    pub region: Option<&'a [u8]>,
    /// Whether the image that these pixels are part of has any colour.
    pub has_colour: bool,
}

/// The matches in an image, best first.
pub fn find<'a>(
    workspace: &Workspace,
    search: &Search,
    targets: &[Target<'a>],
    pixels: Pixels,
    query: Query,
) -> Result<Vec<Hypothesis<'a>>> {
    let views = targets.iter().flat_map(|target| &target.template.views);
    // The finest edges are read from the caller's own pixels, which spares a copy of them.
    let finest = views.fold(2.0, |finest, view| view.step.min(finest));
    threads::run(pixels.size().iter().product::<usize>() > PARALLEL_PIXELS, || {
        workspace.with_scratch(|pyramid: &mut Pyramid| {
            pyramid.rebuild(workspace, pixels, finest)?;
            let scene = Scene::new(workspace.level, pixels, Some(pyramid), query.has_colour);
            let job = Job { scene: &scene, targets, query };
            let mut candidates = scan(workspace, search, pyramid, targets)?;
            candidates.retain(|one| job.admits(one.target, one.pose));
            let objects = job.verify(&candidates);
            let winners = threads::map(objects, |rivals| job.settle(rivals));
            // A winner may cover what another object's does.
            let objects = group_by_object(winners.into_iter().flatten().collect());
            let mut matches: Vec<_> =
                objects.into_iter().filter_map(|one| one.into_iter().next()).collect();
            matches.sort_by(|a, b| b.confidence().total_cmp(&a.confidence()));
            matches.truncate(query.most);
            Ok(matches)
        })
    })
}

struct Job<'a, 'b> {
    scene: &'b Scene<'b>,
    targets: &'b [Target<'a>],
    query: Query<'b>,
}

impl<'a> Job<'a, '_> {
    fn admits(&self, target: usize, pose: Pose) -> bool {
        self.query.region.is_none_or(|region| {
            let [x, y] = pose.homography().apply(self.targets[target].template.centre());
            let [width, height] = self.scene.pixels.size();
            region[(y as usize).min(height - 1) * width + (x as usize).min(width - 1)] != 0
        })
    }

    /// For each object, the hypotheses that fit it, best first.
    fn verify(&self, mut candidates: &[Candidate]) -> Vec<Vec<Hypothesis<'a>>> {
        let Query { mut threshold, most, .. } = self.query;
        let (mut objects, mut batch) = (Vec::new(), FIRST_BATCH.max(most));
        let mut seen = PoseSet::default();
        while !candidates.is_empty() {
            let next;
            (next, candidates) = candidates.split_at(batch.min(candidates.len()));
            // One that is far behind the best can still be the right pose of one of them.
            let next = next.iter().filter(|one| {
                let is_rival = |rivals: &Vec<Hypothesis>| {
                    let Hypothesis { template, fit, .. } = &rivals[0];
                    distance(fit.pose.anchor, one.pose.anchor) < template.radius * fit.pose.scale
                };
                threshold == self.query.threshold
                    || one.share >= threshold - COARSE_MARGIN
                    || objects.iter().any(is_rival)
            });
            let aligned =
                threads::map(next.collect::<Vec<_>>(), |&Candidate { target, pose, .. }| {
                    let Target { template, limits, .. } = self.targets[target];
                    let fitter = Fitter::new(self.scene, template, limits.fitted, pose);
                    Some((target, fitter, fitter.align(pose, threshold)?))
                });
            // Many candidates of one object end at the same pose, and only the best is scored.
            let mut aligned: Vec<_> = aligned.into_iter().flatten().collect();
            aligned.sort_by(|a, b| b.2.share.total_cmp(&a.2.share));
            aligned.retain(|&(target, _, one)| {
                seen.insert(target, one.pose, self.targets[target].template.radius, one.spacing)
            });
            let fits = threads::map(aligned, |(target, fitter, aligned)| {
                let (template, fit) =
                    (self.targets[target].template, fitter.accept(aligned, threshold)?);
                self.admits(target, fit.pose).then_some(Hypothesis { target, template, fit })
            });
            objects = group_by_object(
                objects.into_iter().flatten().chain(fits.into_iter().flatten()).collect(),
            );
            if let Some(last) = objects.get(most - 1) {
                // Refinement may yet cost that one a margin, and put others ahead of it.
                threshold = threshold.max(last[0].confidence() - ROUGH_MARGIN);
                objects.retain(|rivals| rivals[0].confidence() >= threshold - ROUGH_MARGIN);
            }
            batch = batch.saturating_mul(2);
        }
        objects
    }

    /// The best of one object's hypotheses, refined, if it reaches the threshold.
    fn settle(&self, hypotheses: Vec<Hypothesis<'a>>) -> Option<Hypothesis<'a>> {
        let least = (hypotheses.first()?.confidence() - RIVAL_MARGIN).max(MIN_RIVAL);
        let mut rivals: Vec<Hypothesis> = Vec::new();
        for one in hypotheses {
            let Hypothesis { template, fit: Fit { pose, outline, .. }, .. } = &one;
            let mut siblings = rivals.iter().filter(|other| other.target == one.target);
            let is_parallel = |other: &&Hypothesis| {
                pose.turn_to(other.fit.pose) * template.radius < SAME_POSE * outline.spacing
            };
            let is_new = siblings.clone().count() < MAX_POSES
                && siblings.clone().filter(is_parallel).count() < MAX_PARALLEL_POSES
                && !siblings.any(|other| {
                    template.symmetry.relates(
                        *pose,
                        other.fit.pose,
                        template.radius,
                        SAME_POSE * outline.spacing,
                    )
                });
            if rivals.is_empty() || is_new && one.confidence() >= least {
                rivals.push(one);
            }
        }
        rivals.iter_mut().for_each(|one| self.refine(one));
        rivals.retain(|one| {
            one.confidence() >= self.query.threshold && self.admits(one.target, one.fit.pose)
        });
        let best = rivals.iter().map(Hypothesis::confidence).fold(0.0, f32::max);
        rivals.retain(|one| one.confidence() >= best - RIVAL_MARGIN);
        let mut winner =
            rivals.into_iter().reduce(|a, b| if b.beats(&a, self.scene) { b } else { a })?;
        let (range, pose) = (self.targets[winner.target].limits.reported, winner.fit.pose);
        let fitter = Fitter::new(self.scene, winner.template, range, pose);
        // A leaning part has no one scale, and its fit already follows parallax.
        if range.is_flat() {
            fitter.follow_middle(&mut winner.fit);
            fitter.clamp(&mut winner.fit);
        }
        Some(winner)
    }

    /// Refines a hypothesis, and moves it to the right one of the poses that look alike.
    fn refine(&self, Hypothesis { target, template, fit }: &mut Hypothesis) {
        let (scene, limits, symmetry) =
            (self.scene, &self.targets[*target].limits, &template.symmetry);
        Fitter::new(scene, template, limits.fitted, fit.pose).refine(fit);
        if symmetry.marks.is_empty() {
            let period = if symmetry.period > 0.0 { symmetry.period } else { TAU };
            let turn = limits.turn_into_range(fit.pose.angle, period).unwrap_or(0.0);
            fit.pose = fit.pose.turned(symmetry.centre, turn);
            return;
        }
        let (lighting, channels) = (fit.score.lighting, template.channels(scene));
        let marks = Marks { scene, symmetry, limits, lighting, channels };
        let refitted = |fit: &Fit, pose, angles| {
            let moved = Fitter::new(scene, template, PoseRange { angles, ..limits.fitted }, pose)
                .refit(fit, pose);
            (moved.score.confidence > fit.score.confidence - RIVAL_MARGIN).then_some(moved)
        };
        for _ in 0..MAX_HOPS {
            let repeat = marks.better_repeat(fit.pose);
            let Some(better) = repeat.and_then(|pose| refitted(fit, pose, limits.fitted.angles))
            else {
                break;
            };
            *fit = better;
        }
        if let Some((pose, is_marked)) = marks.best_turn(fit.pose) {
            // Without its marks, nothing holds a round part's angle.
            let angles = if is_marked || !symmetry.is_round {
                limits.reported.angles
            } else {
                [pose.angle; 2]
            };
            let is_other = pose.turn_to(fit.pose) > WHOLE_TURN;
            let other = is_other.then(|| refitted(fit, pose, angles)).flatten();
            *fit = other.unwrap_or_else(|| Fit { pose, ..fit.clone() });
        }
        let missing = 1.0 - marks.score(fit.pose) / symmetry.marks.len() as f32;
        fit.score.confidence *= 1.0 - MINOR_WEIGHT * missing * missing;
    }
}
