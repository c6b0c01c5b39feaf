//! Finding specific objects: a coarse scan of every view, then a pose for each candidate.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::dot::search::{Layer, Layers, Search};
use crate::error::Result;
use crate::geometry::Rect;
use crate::image::pixels::Pixels;
use crate::image::pyramid::Pyramid;
use crate::matcher::duplicates::Footprint;
use crate::matcher::pose::Pose;
use crate::matcher::shape::{Fit, Scene, Shape};
use crate::runtime::Workspace;
use crate::runtime::threads;

/// Below this many pixels, starting threads costs more than it saves.
const PARALLEL_PIXELS: usize = 500_000;
/// Candidates judged between two looks at how many matches there are.
const BATCH: usize = 16;
/// A coarse share seldom falls this far below the confidence that its candidate ends with.
const COARSE_SLACK: f32 = 0.12;

#[derive(Clone, Copy)]
pub struct Query<'a> {
    pub threshold: f32,
    pub most: usize,
    /// One byte per pixel of the image. A match's centre must be on one that is not zero.
    pub region: Option<&'a [u8]>,
}

pub struct Found {
    pub shape: usize,
    pub fit: Fit,
}

struct Candidate {
    shape: usize,
    pose: Pose,
    /// The share of the view's cells that matched.
    share: f32,
}

/// The matches in an image, best first.
pub fn find(
    workspace: &Workspace,
    search: &Search,
    shapes: &[&Shape],
    pixels: Pixels,
    query: Query,
) -> Result<Vec<Found>> {
    let views = shapes.iter().flat_map(|shape| &shape.views);
    // The finest edges are read from the caller's own pixels, which spares a copy of them.
    let finest = views.fold(2.0, |finest, view| view.step.min(finest));
    threads::run(pixels.size().iter().product::<usize>() > PARALLEL_PIXELS, || {
        workspace.with_scratch(|pyramid: &mut Pyramid| {
            pyramid.rebuild(workspace, pixels, finest)?;
            let scene = Scene { level: workspace.level, pixels, pyramid };
            let mut candidates = scan(workspace, scene, search, shapes)?;
            candidates.retain(|one| query.admits(shapes[one.shape], one.pose, pixels));
            let mut matches = judge(scene, shapes, &candidates, query);
            threads::map(&mut matches, |one| shapes[one.shape].sharpen(scene, &mut one.fit));
            Ok(matches)
        })
    })
}

impl Query<'_> {
    fn admits(&self, shape: &Shape, pose: Pose, pixels: Pixels) -> bool {
        let ([x, y], [width, height]) = (pose.place(shape.centre), pixels.size());
        let at = (y as usize).min(height - 1) * width + (x as usize).min(width - 1);
        self.region.is_none_or(|region| region[at] != 0)
    }
}

/// The places where a view matches better than its neighbours in position, angle and scale.
fn scan(
    workspace: &Workspace,
    scene: Scene,
    search: &Search,
    shapes: &[&Shape],
) -> Result<Vec<Candidate>> {
    let mut by_step = BTreeMap::<_, Vec<_>>::new();
    for (index, shape) in shapes.iter().enumerate() {
        for view in &shape.views {
            by_step.entry(view.step.to_bits()).or_default().push((index, view));
        }
    }
    let mut hits = Vec::new();
    for (step, views) in &by_step {
        let cascades: Vec<_> = views.iter().map(|(_, view)| &view.cascade).collect();
        let layer = Layer {
            index: 0,
            step: f32::from_bits(*step),
            strides: 1,
            bounds: Rect::of_image(scene.pyramid.size),
        };
        let found = workspace.with_scratch(|layers: &mut Layers| {
            search.scan_layer(workspace, &cascades, scene.pyramid, layer, layers)
        })?;
        hits.extend(found.iter().map(|hit| {
            let (shape, view) = views[hit.cascade];
            let pose = Pose { anchor: hit.rect.centre(), angle: view.angle, scale: view.scale };
            Candidate { shape, pose, share: f32::from(hit.score) / view.cells }
        }));
    }
    hits.sort_by(|a, b| b.share.total_cmp(&a.share));

    // Poses are binned by how far they move the outline, about one cell to a bin.
    let bins: Vec<(f32, f32)> = (shapes.iter())
        .map(|shape| {
            let cell = shape.views.iter().map(|view| view.step).fold(f32::MAX, f32::min)
                * search.strides[0];
            let radius = shape.hull.iter().map(|[x, y]| x.hypot(*y)).fold(0.0, f32::max);
            (cell, radius * shape.freedom.scales[0] / cell)
        })
        .collect();
    let mut taken = HashSet::new();
    hits.retain(|Candidate { shape, pose, .. }| {
        let (cell, radius) = bins[*shape];
        let at = [
            pose.anchor[0] / cell,
            pose.anchor[1] / cell,
            pose.angle * radius,
            pose.scale.ln() * radius,
        ];
        let at = at.map(|value| value / 1.5);
        let fresh = !taken.contains(&(*shape, at.map(|value| value.round() as i32)));
        if fresh {
            // Both bins around it on each axis.
            let corner = |corner: usize| {
                std::array::from_fn(|axis| at[axis].floor() as i32 + (corner >> axis & 1) as i32)
            };
            taken.extend((0..16).map(|index| (*shape, corner(index))));
        }
        fresh
    });
    Ok(hits)
}

/// Fits the candidates, best first, and keeps one match for each object.
fn judge(scene: Scene, shapes: &[&Shape], candidates: &[Candidate], query: Query) -> Vec<Found> {
    let (mut matches, mut threshold) = (Vec::new(), query.threshold);
    let limited = query.most < candidates.len();
    for batch in candidates.chunks(if limited { BATCH.max(query.most) } else { usize::MAX }) {
        if threshold > query.threshold && batch[0].share < threshold - COARSE_SLACK {
            break;
        }
        let fits = threads::map(batch, |&Candidate { shape, pose, .. }| {
            let fit = shapes[shape].judge(scene, pose, threshold)?;
            query.admits(shapes[shape], fit.pose, scene.pixels).then_some(Found { shape, fit })
        });
        matches.extend(fits.into_iter().flatten());
        matches = distinct(shapes, matches);
        if matches.len() >= query.most {
            matches.truncate(query.most);
            threshold = matches.last().map_or(1.0, |last| last.fit.confidence);
        }
    }
    matches
}

/// The matches that repeat no better one, by confidence.
fn distinct(shapes: &[&Shape], mut matches: Vec<Found>) -> Vec<Found> {
    // Between near equals, the closer fit wins, and the template that accounts for more edges.
    let merit = |Found { fit, .. }: &Found| {
        fit.confidence - 0.05 * fit.residual / fit.evidence.spacing
            + 0.02 * (fit.evidence.contacts.len() as f32 * fit.evidence.spacing).ln()
    };
    matches.sort_by(|a, b| merit(b).total_cmp(&merit(a)));
    let prints: Vec<_> =
        matches.iter().map(|one| Footprint::new(&shapes[one.shape].hull, &one.fit)).collect();
    let pitch = prints.iter().map(|print| Rect(print.bounds).size()).sum::<f32>()
        / prints.len() as f32
        + 1.0;
    let (mut grid, mut index) = (HashMap::<_, Vec<usize>>::new(), 0..);
    matches.retain(|_| {
        let index = index.next().unwrap_or_default();
        let [x0, y0, x1, y1] = prints[index].bounds.map(|side| (side / pitch).floor() as i32);
        let squares = (y0..=y1).flat_map(|y| (x0..=x1).map(move |x| [x, y]));
        let mut near: Vec<usize> =
            squares.clone().filter_map(|at| grid.get(&at)).flatten().copied().collect();
        near.sort_unstable();
        near.dedup();
        let touching =
            |other: &&Footprint| Rect(other.bounds).iou(&Rect(prints[index].bounds)) > 0.0;
        let rivals: Vec<_> = near.iter().map(|other| &prints[*other]).filter(touching).collect();
        let fresh = !prints[index].repeats(&rivals);
        if fresh {
            squares.for_each(|at| grid.entry(at).or_default().push(index));
        }
        fresh
    });
    matches.sort_by(|a, b| b.fit.confidence.total_cmp(&a.fit.confidence));
    matches
}
