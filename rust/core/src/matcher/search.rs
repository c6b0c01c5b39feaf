//! The matcher's steps in order: scan, verify, group by object, refine, and settle the rivals.

use crate::dot::search::Search;
use crate::error::Result;
use crate::image::pixels::Pixels;
use crate::image::pyramid::Pyramid;
use crate::matcher::candidates::{Candidate, PoseSet, Target, scan};
use crate::matcher::duplicates::group_by_object;
use crate::matcher::pose::{Pose, distance};
use crate::matcher::rivals::Hypothesis;
use crate::matcher::scene::Scene;
use crate::matcher::verify::{Fitter, ROUGH_MARGIN};
use crate::runtime::{Workspace, sort_descending, threads};

/// Below this many pixels, starting threads costs more than it saves.
const PARALLEL_PIXELS: usize = 500_000;
/// With `max_matches`, the candidates verified before the first look at how many matches there are.
const FIRST_BATCH: usize = 16;
/// A coarse share seldom falls this far below the confidence that its candidate ends with.
const COARSE_MARGIN: f32 = 0.12;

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
            sort_descending(&mut matches, |one| one.confidence());
            matches.truncate(query.most);
            Ok(matches)
        })
    })
}

/// One search of one image.
pub struct Job<'a, 'b> {
    pub scene: &'b Scene<'b>,
    pub targets: &'b [Target<'a>],
    pub query: Query<'b>,
}

impl<'a> Job<'a, '_> {
    /// Whether a pose puts the template's middle in the region.
    pub fn admits(&self, target: usize, pose: Pose) -> bool {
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
            sort_descending(&mut aligned, |one| one.2.share);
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
}
