//! Whether two hypotheses are of one object: they cover the same area, or rest on the same edges.
//!
//! Parts that touch, cross or interlock overlap too, but each has edges of its own.

use std::collections::HashMap;

use crate::geometry::Rect;
use crate::matcher::rivals::Hypothesis;
use crate::runtime::sort_descending;

/// Hulls that overlap more than this, as intersection over union, are one object.
const MAX_OVERLAP: f32 = 0.7;
/// A hypothesis is a duplicate if the edges that no better one has give it less confidence than this.
const MIN_OWN_CONFIDENCE: f32 = 0.5;
/// It may always share this many of its edges with them, as touching parts do.
const MIN_SHARED: f32 = 0.2;
/// The edge points of a hypothesis that are looked up among the others'.
const TESTED_POINTS: usize = 48;
/// Points under this share of the greatest weight are on the object's surroundings.
const MIN_WEIGHT: f32 = 0.15;
/// Two points are on one edge if they are this many samples apart across it and along it, at most,
/// and the cosine between their normals is above this.
const SAME_EDGE: [f32; 2] = [0.8, 4.0];
const SAME_DIRECTION: f32 = 0.85;

/// One list for each object, in order of merit; and in each, its hypotheses in order of merit.
pub fn group_by_object(mut hypotheses: Vec<Hypothesis>) -> Vec<Vec<Hypothesis>> {
    sort_descending(&mut hypotheses, |one| one.merit());
    let sizes = hypotheses.iter().map(|one| 2.0 * one.template.radius * one.fit.pose.scale);
    let pitch = sizes.sum::<f32>() / hypotheses.len() as f32 + 1.0;
    let (mut objects, mut footprints) = (Vec::<Vec<_>>::new(), Vec::<Footprint>::new());
    // The objects that reach into each square of a grid.
    let mut grid = HashMap::<_, Vec<usize>>::new();
    for one in hypotheses {
        let footprint = Footprint::new(&one);
        let [x0, y0, x1, y1] = footprint.bounds.0.map(|side| (side / pitch).floor() as i32);
        let squares = (y0..=y1).flat_map(|y| (x0..=x1).map(move |x| [x, y]));
        let mut near: Vec<usize> =
            squares.clone().filter_map(|at| grid.get(&at)).flatten().copied().collect();
        near.sort_unstable();
        near.dedup();
        near.retain(|other| footprints[*other].bounds.iou(&footprint.bounds) > 0.0);
        let overlaps = near.iter().map(|other| (*other, footprint.overlap(&footprints[*other])));
        match overlaps.max_by(|a, b| a.1.total_cmp(&b.1)) {
            Some((other, overlap))
                if overlap > MAX_OVERLAP
                    || footprint.rests_on(near.iter().map(|at| &footprints[*at])) =>
            {
                objects[other].push(one);
            }
            _ => {
                squares.for_each(|at| grid.entry(at).or_default().push(objects.len()));
                objects.push(vec![one]);
                footprints.push(footprint);
            }
        }
    }
    objects
}

/// A hypothesis as it lies in the scene.
struct Footprint {
    hull: Vec<[f32; 2]>,
    bounds: Rect,
    /// The position and normal of each edge point that was found.
    edges: Vec<[f32; 4]>,
    spacing: f32,
    confidence: f32,
}

impl Footprint {
    fn new(one: &Hypothesis) -> Self {
        let (map, outline) = (one.fit.pose.homography(), &one.fit.outline);
        let hull: Vec<[f32; 2]> = one.template.hull.iter().map(|point| map.apply(*point)).collect();
        let heaviest = outline.inlier_weights().fold(0.0, f32::max);
        let own =
            outline.inliers().filter(|(edges, lane)| edges.weight.0[*lane] > MIN_WEIGHT * heaviest);
        let edges = own.map(|(edges, lane)| {
            let normal = edges.normal.map(|values| values.0[lane]);
            let [x, y] = [0, 1].map(|axis| {
                outline.anchor[axis] + edges.at[axis].0[lane] + normal[axis] * edges.offset.0[lane]
            });
            [x, y, normal[0], normal[1]]
        });
        let bounds = hull.iter().fold([f32::MAX, f32::MAX, f32::MIN, f32::MIN], |b, [x, y]| {
            [b[0].min(*x), b[1].min(*y), b[2].max(*x), b[3].max(*y)]
        });
        let (spacing, confidence) = (outline.spacing, one.confidence());
        Self { hull, bounds: Rect(bounds), edges: edges.collect(), spacing, confidence }
    }

    /// Whether too many of its edges are those of some better hypotheses.
    fn rests_on<'a>(&self, better: impl Iterator<Item = &'a Self> + Clone) -> bool {
        let tested = &self.edges[..self.edges.len().min(TESTED_POINTS)];
        let shared =
            tested.iter().filter(|edge| better.clone().any(|other| other.has(edge))).count();
        shared as f32
            > MIN_SHARED.max(1.0 - MIN_OWN_CONFIDENCE / self.confidence) * tested.len() as f32
    }

    fn has(&self, [x, y, along_x, along_y]: &[f32; 4]) -> bool {
        let [across, along] = SAME_EDGE.map(|samples| samples * self.spacing);
        // Not `any`: without a branch, the compiler tests eight edges at a time.
        self.edges.iter().fold(false, |found, edge| {
            let (dx, dy) = (edge[0] - x, edge[1] - y);
            let same_line = (dx * along_x + dy * along_y).abs() < across;
            let near = dx * dx + dy * dy < along * along;
            found
                | (same_line
                    & near
                    & ((edge[2] * along_x + edge[3] * along_y).abs() > SAME_DIRECTION))
        })
    }

    /// The hulls' intersection over their union, by Sutherland and Hodgman's clipping.
    fn overlap(&self, other: &Self) -> f32 {
        let mut shared = self.hull.clone();
        for (from, to) in sides(&other.hull) {
            let depth = |point: [f32; 2]| {
                (to[0] - from[0]) * (point[1] - from[1]) - (to[1] - from[1]) * (point[0] - from[0])
            };
            let kept = sides(&shared).flat_map(|(a, b)| {
                let share = depth(a) / (depth(a) - depth(b));
                let crossing = [0, 1].map(|axis| a[axis] + share * (b[axis] - a[axis]));
                let inside = [a, b].map(|point| depth(point) >= 0.0);
                [inside[0].then_some(a), (inside[0] != inside[1]).then_some(crossing)]
            });
            shared = kept.flatten().collect();
        }
        area(&shared) / (area(&self.hull) + area(&other.hull) - area(&shared))
    }
}

fn sides(polygon: &[[f32; 2]]) -> impl Iterator<Item = ([f32; 2], [f32; 2])> {
    polygon.iter().copied().zip(polygon.iter().copied().cycle().skip(1))
}

fn area(polygon: &[[f32; 2]]) -> f32 {
    // Measured from a corner, since products of coordinates in a large image lose the digits.
    sides(polygon).map(|(a, b)| (a[0] - b[0]) * ((a[1] + b[1]) / 2.0 - polygon[0][1])).sum()
}
