//! The coarse search: where each template's views match the scene's cells.

use std::collections::{BTreeMap, HashMap};

use crate::dot::search::{Layer, Layers, Search};
use crate::error::Result;
use crate::geometry::Rect;
use crate::image::pyramid::Pyramid;
use crate::matcher::limits::Limits;
use crate::matcher::pose::Pose;
use crate::matcher::template::Template;
use crate::runtime::{Workspace, sort_descending};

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

pub struct Candidate {
    /// An index into the targets.
    pub target: usize,
    pub pose: Pose,
    /// The share of the view's cells that matched.
    pub share: f32,
    /// The side of a cell, in pixels.
    cell: f32,
}

/// The poses where a view matches better than its neighbours in position, angle and scale, best first.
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
                by_step.entry(view.step.to_bits()).or_default().push((target, view, start));
            }
        }
    }
    let mut candidates = Vec::new();
    for (step, views) in &by_step {
        let cascades: Vec<_> = views.iter().map(|(_, view, _)| &view.cascade).collect();
        let bounds = Rect::of_image(pyramid.size);
        let layer = Layer { index: 0, step: f32::from_bits(*step), strides: 1, bounds };
        let hits = workspace.with_scratch(|layers: &mut Layers| {
            search.scan_layer(workspace, &cascades, pyramid, layer, layers)
        })?;
        // Each hit as its area, how far it falls short, and its index: the order to try them in.
        let keys = hits.iter().enumerate().map(|(index, hit)| {
            let (target, view, _) = views[hit.cascade];
            let Target { template, .. } = targets[target];
            let side = area_side(template);
            let [column, row] = hit.rect.centre().map(|at| (at / side) as u16);
            let shortfall = (1.0 - f32::from(hit.score) / view.cells) * f32::from(u16::MAX);
            (
                u64::from_be_bytes(bytemuck::cast(
                    [target as u16, row, column, shortfall as u16].map(u16::to_be_bytes),
                )),
                index,
            )
        });
        let mut keys: Vec<_> = keys.collect();
        keys.sort_unstable();
        for area in keys.chunk_by(|a, b| a.0 >> u16::BITS == b.0 >> u16::BITS) {
            let hits = area.iter().map(|(_, index)| {
                let hit = &hits[*index];
                let ((target, view, start), centre) = (views[hit.cascade], hit.rect.centre());
                let anchor = [0, 1].map(|axis| centre[axis] + start.anchor[axis]);
                let share = f32::from(hit.score) / view.cells;
                Candidate {
                    target,
                    pose: Pose { anchor, ..start },
                    share,
                    cell: layer.step * search.strides[0],
                }
            });
            keep_best(targets, hits, &mut candidates);
        }
    }
    sort_descending(&mut candidates, |one| one.share);
    // Neighbours in other areas and layers.
    let mut seen = PoseSet::default();
    candidates.retain(|one| {
        let radius = targets[one.target].template.radius;
        seen.insert(one.target, one.pose, radius, SUPPRESSION_CELLS * one.cell)
            || one.share >= STRONG_SHARE
    });
    Ok(candidates)
}

fn area_side(template: &Template) -> f32 {
    AREA_SIDE * template.radius * template.scales[0]
}

/// Adds the first few of one area's hits, leaving out those that are next to a better one.
fn keep_best(targets: &[Target], hits: impl Iterator<Item = Candidate>, kept: &mut Vec<Candidate>) {
    let first = kept.len();
    for hit in hits {
        let (better, template) = (&kept[first..], targets[hit.target].template);
        let (radius, room) = (template.radius, area_side(template).powi(2) / PIXELS_PER_HIT);
        let most = (room as usize).clamp(PER_AREA[0], PER_AREA[1]);
        if better.len() == most {
            return;
        }
        let is_parallel = |other: &&Candidate| {
            other.pose.turn_to(hit.pose) * radius < SUPPRESSION_CELLS * hit.cell
        };
        if better.iter().filter(is_parallel).count() == most - FOR_OTHER_ANGLES {
            continue;
        }
        let is_near = |other: &Candidate| {
            other.pose.distance(hit.pose, radius) < SUPPRESSION_CELLS * hit.cell
        };
        if better.len() < STRONG_PER_AREA && hit.share >= STRONG_SHARE
            || !better.iter().any(is_near)
        {
            kept.push(hit);
        }
    }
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
        let is_near = |other: &Pose| pose.distance(*other, radius) < reach;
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
