//! The coarse search: where each template's views match the scene's cells.

use std::collections::{BTreeMap, HashMap};

use crate::dot::search::{Hit, Layer, Layers, Search};
use crate::error::Result;
use crate::geometry::Rect;
use crate::image::pyramid::Pyramid;
use crate::matcher::limits::Limits;
use crate::matcher::pose::Pose;
use crate::matcher::sort_key::Key;
use crate::matcher::template::Template;
use crate::runtime::Workspace;

/// Of hits whose outlines lie within about this many cells of each other, the best is kept.
const SUPPRESSION_CELLS: f32 = 1.5;
/// Except that this many hits above this share are kept side by side: their shares are too close to
/// tell which is nearest the object, and in a fine pattern only the nearest may converge on it.
const STRONG_PER_AREA: usize = 3;
const STRONG_SHARE: f32 = 0.85;
/// A square whose side is this share of a template's radius has room for the centres of only one or
/// two objects. So few hits are tried in each, which bounds the time for a scene full of mesh or text.
const AREA_SIDE: f32 = 0.8;
const PER_AREA: [usize; 2] = [5, 32];
/// Between those limits, an area gets a hit for each so many of its pixels.
const PIXELS_PER_HIT: f32 = 1000.0;
/// This many are kept for other angles, lest a repeating pattern crowd them out.
const FOR_OTHER_ANGLES: usize = 2;

/// A template that one call looks for, with its index among the matcher's.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub index: usize,
    pub template: &'a Template,
    pub limits: Limits,
}

#[derive(Clone, Copy)]
pub struct Candidate {
    /// An index into the targets.
    pub target: usize,
    pub pose: Pose,
    /// The share of the view's cells that matched.
    pub share: f32,
    /// The side of a cell, in pixels.
    pub cell: f32,
    /// By how much its template's first budget must grow before it is verified.
    pub excess: usize,
}

impl Candidate {
    /// Adds it to those that were tried, and says whether it is worth trying beside them.
    pub fn is_new(&self, template: &Template, tried: &mut PoseSet) -> bool {
        tried.insert(self.target, self.pose, template.radius, SUPPRESSION_CELLS * self.cell)
            || self.share >= STRONG_SHARE
    }
}

/// The poses where a view matches better than its neighbours in position, angle and scale.
pub fn scan(
    workspace: &Workspace,
    search: &Search,
    pyramid: &Pyramid,
    targets: &[Target],
) -> Result<Vec<Candidate>> {
    let mut by_step = BTreeMap::<_, Vec<_>>::new();
    for (target, Target { template, limits, .. }) in targets.iter().enumerate() {
        for view in &template.views {
            // A view answers for the poses that move its outline by up to a cell.
            let slack = view.step * search.strides[0] / (template.radius * view.pose.scale);
            if let Some(start) = limits.start(template, view.pose, slack) {
                let cell = view.step * search.strides[0];
                let anchor = [0, 1].map(|axis| start.anchor[axis] + cell * view.offset[axis]);
                let start = Pose { anchor, ..start };
                by_step.entry(view.step.to_bits()).or_default().push((target, view, start));
            }
        }
    }
    let mut candidates = Vec::new();
    for (step, views) in &by_step {
        let cascades: Vec<_> = views.iter().map(|(_, view, _)| &view.cascade).collect();
        let bounds = Rect::of_image(pyramid.size);
        let layer = Layer { index: 0, step: f32::from_bits(*step), strides: 1, bounds };
        let candidate = |hit: &Hit| {
            let ((target, view, start), centre) = (views[hit.cascade], hit.rect.centre());
            let anchor = [0, 1].map(|axis| centre[axis] + start.anchor[axis]);
            let (share, cell) = (f32::from(hit.score) / view.cells, layer.step * search.strides[0]);
            Candidate { target, pose: Pose { anchor, ..start }, share, cell, excess: 0 }
        };
        let thin = |hits: &mut Vec<Hit>| {
            let each = hits.chunk_by(|a, b| views[a.cascade].0 == views[b.cascade].0);
            let kept = each.flat_map(|own| {
                let template = targets[views[own[0].cascade].0].template;
                best_of_each_area(template, pyramid.size[0], own, candidate)
            });
            *hits = kept.collect();
        };
        let hits = workspace.with_scratch(|layers: &mut Layers| {
            search.scan_layer(workspace, &cascades, pyramid, layer, layers, &thin)
        })?;
        candidates.extend(hits.iter().map(candidate));
    }
    Ok(candidates)
}

/// The best few of a template's hits in each area, leaving out those that are next to a better one.
fn best_of_each_area(
    template: &Template,
    width: usize,
    hits: &[Hit],
    candidate: impl Fn(&Hit) -> Candidate,
) -> Vec<Hit> {
    let (radius, side) = (template.radius, AREA_SIDE * template.radius * template.scales[0]);
    let most = ((side * side / PIXELS_PER_HIT) as usize).clamp(PER_AREA[0], PER_AREA[1]);
    let columns = (width as f32 / side) as usize + 2;
    let keys = Key::sorted(hits.iter().map(|hit| {
        let Candidate { pose, share, .. } = candidate(hit);
        let [column, row] = pose.anchor.map(|at| usize::from((at / side) as u16));
        (row * columns + column, share)
    }));
    let (mut kept, mut better) = (Vec::new(), Vec::<Pose>::new());
    for area in keys.chunk_by(Key::is_beside) {
        better.clear();
        for hit in area.iter().map(|key| &hits[key.index()]) {
            let Candidate { pose, share, cell, .. } = candidate(hit);
            let reach = SUPPRESSION_CELLS * cell;
            let is_strong = better.len() < STRONG_PER_AREA && share >= STRONG_SHARE;
            let parallel = better.iter().filter(|other| other.turn_to(pose) * radius < reach);
            if (is_strong || !better.iter().any(|other| other.is_near(pose, radius, reach)))
                && (better.len() < most - FOR_OTHER_ANGLES
                    || parallel.count() < most - FOR_OTHER_ANGLES)
            {
                kept.push(*hit);
                better.push(pose);
                if better.len() == most {
                    break;
                }
            }
        }
    }
    kept
}

/// Poses of templates, indexed by the squares of a grid.
#[derive(Default)]
pub struct PoseSet(HashMap<(usize, [i32; 2]), Vec<Pose>>);

impl PoseSet {
    /// Adds a pose, unless an earlier one moves the outline less than `reach` pixels from it in
    /// position, in angle and in scale. Says whether it did.
    pub fn insert(&mut self, target: usize, pose: Pose, radius: f32, reach: f32) -> bool {
        // Reaches that differ a little, as with scale, share one grid.
        let pitch = (2.0 * reach).log2().ceil().exp2();
        let square = |by: [f32; 2]| {
            (target, [0, 1].map(|axis| ((pose.anchor[axis] + by[axis]) / pitch).floor() as i32))
        };
        let is_near = |other: &Pose| pose.is_near(*other, radius, reach);
        if self.0.get(&square([0.0; 2])).is_some_and(|poses| poses.iter().any(is_near)) {
            return false;
        }
        for corner in [[-reach, -reach], [reach, -reach], [-reach, reach], [reach, reach]] {
            let poses = self.0.entry(square(corner)).or_default();
            if poses.last() != Some(&pose) {
                poses.push(pose);
            }
        }
        true
    }
}
