//! The matcher's steps in order: scan, verify, group by object, refine, and settle the rivals.

use crate::dot::search::Search;
use crate::error::Result;
use crate::image::pixels::Pixels;
use crate::image::pyramid::Pyramid;
use crate::matcher::candidates::{Candidate, PoseSet, Target, scan};
use crate::matcher::duplicates::group_by_object;
use crate::matcher::pose::{Pose, distance};
use crate::matcher::ranking::{BUDGET_PER_OBJECT, ranked};
use crate::matcher::rivals::Hypothesis;
use crate::matcher::scene::Scene;
use crate::matcher::verify::{Alignment, Fitter, ROUGH_MARGIN};
use crate::runtime::{Workspace, sort_descending, threads};

/// Below this many pixels, starting threads costs more than it saves.
const PARALLEL_PIXELS: usize = 500_000;
/// With `max_matches`, the candidates verified before the first look at how many matches there are.
const FIRST_BATCH: usize = 16;
/// A coarse share seldom falls this far below the confidence that its candidate ends with.
const COARSE_MARGIN: f32 = 0.12;
/// A fine pattern fits badly until its pose is nearly exact. So what a coarse share has above this
/// is taken off the threshold for its first steps.
const CONVINCING_SHARE: f32 = 0.65;
/// Poses this many samples apart end alike: while they are rough, and once they are aligned.
const SAME_ROUGH_POSE: f32 = 0.5;
const SAME_ALIGNED_POSE: f32 = 1.0;

/// A candidate on its way, with the index of its target.
type Fitting<'a> = (usize, Fitter<'a>, Alignment);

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
            let objects = job.verify(&ranked(&scene, targets, &candidates));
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

    /// Many candidates of one object end at the same pose. Of those within `samples` of each other,
    /// or of one in `known`, this keeps the best.
    fn distinct<'c>(
        &self,
        fits: Vec<Option<Fitting<'c>>>,
        known: &mut PoseSet,
        samples: f32,
    ) -> Vec<Fitting<'c>> {
        let mut fits: Vec<_> = fits.into_iter().flatten().collect();
        sort_descending(&mut fits, |(.., one)| one.share);
        fits.retain(|&(target, _, one)| {
            let radius = self.targets[target].template.radius;
            known.insert(target, one.pose, radius, samples * one.spacing)
        });
        fits
    }

    /// For each object, the hypotheses that fit it, best first.
    fn verify(&self, mut candidates: &[Candidate]) -> Vec<Vec<Hypothesis<'a>>> {
        let Query { mut threshold, most, .. } = self.query;
        let (mut objects, mut batch) = (Vec::new(), FIRST_BATCH.max(most));
        let [mut tried, mut approached, mut scored] = <[PoseSet; 3]>::default();
        loop {
            let gained = BUDGET_PER_OBJECT * objects.len();
            let next;
            (next, candidates) = candidates
                .split_at(batch.min(candidates.partition_point(|one| one.excess <= gained)));
            if next.is_empty() {
                return objects;
            }
            let next =
                next.iter().filter(|one| one.is_new(self.targets[one.target].template, &mut tried));
            // One that is far behind the best can still be the right pose of one of them.
            let next = next.filter(|one| {
                let is_rival = |rivals: &Vec<Hypothesis>| {
                    let Hypothesis { template, fit, .. } = &rivals[0];
                    distance(fit.pose.anchor, one.pose.anchor) < template.radius * fit.pose.scale
                };
                threshold == self.query.threshold
                    || one.share >= threshold - COARSE_MARGIN
                    || objects.iter().any(is_rival)
            });
            let near = threads::map(
                next.collect::<Vec<_>>(),
                |&Candidate { target, pose, share, .. }| {
                    let Target { template, limits, .. } = self.targets[target];
                    let fitter = Fitter::new(self.scene, template, limits.fitted, pose);
                    let allowance = (share - CONVINCING_SHARE).max(0.0);
                    Some((target, fitter, fitter.approach(0, pose, threshold - allowance)?))
                },
            );
            let near = self.distinct(near, &mut approached, SAME_ROUGH_POSE);
            let aligned = threads::map(near, |(target, fitter, near)| {
                Some((target, fitter, fitter.align(near, threshold)?))
            });
            let aligned = self.distinct(aligned, &mut scored, SAME_ALIGNED_POSE);
            let fits = threads::map(aligned, |(target, fitter, aligned)| {
                let (template, fit) =
                    (self.targets[target].template, fitter.accept(aligned, threshold)?);
                self.admits(target, fit.pose).then_some(Hypothesis { target, template, fit })
            });
            if fits.iter().any(Option::is_some) {
                objects = group_by_object(
                    objects.into_iter().flatten().chain(fits.into_iter().flatten()).collect(),
                );
            }
            if let Some(last) = objects.get(most - 1) {
                // Refinement may yet cost that one a margin, and put others ahead of it.
                threshold = threshold.max(last[0].confidence() - ROUGH_MARGIN);
                objects.retain(|rivals| rivals[0].confidence() >= threshold - ROUGH_MARGIN);
            }
            batch = batch.saturating_mul(2);
        }
    }
}
