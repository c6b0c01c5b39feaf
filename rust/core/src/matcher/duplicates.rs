//! Whether two matches are one object: they cover the same ground, or rest on the same edges.
//!
//! Parts that touch, cross or interlock overlap too, but each has edges of its own.

use crate::matcher::shape::Fit;

/// Hulls that overlap more than this, as intersection over union, are one object.
const SAME_GROUND: f32 = 0.7;
/// A match is a duplicate if the edges that no better one owns give it less confidence than this.
const OWN_SHARE: f32 = 0.5;
/// It may always share this many of its edges with them.
const BORROWED: f32 = 0.2;
/// The points of a match that are looked up among its rivals' edges.
const WITNESSES: usize = 48;

/// A match as it lies in the scene.
pub struct Footprint {
    hull: Vec<[f32; 2]>,
    /// The position and normal of each edge point that was found.
    edges: Vec<[f32; 4]>,
    spacing: f32,
    confidence: f32,
    pub bounds: [f32; 4],
}

impl Footprint {
    pub fn new(hull: &[[f32; 2]], fit: &Fit) -> Self {
        let hull: Vec<[f32; 2]> = hull.iter().map(|point| fit.pose.place(*point)).collect();
        let edges = fit.evidence.met().map(|(contact, lane)| {
            let normal = contact.normal.map(|values| values.0[lane]);
            let [x, y] = [0, 1].map(|axis| {
                fit.pose.anchor[axis]
                    + contact.arm[axis].0[lane]
                    + normal[axis] * contact.offset.0[lane]
            });
            [x, y, normal[0], normal[1]]
        });
        let bounds = hull.iter().fold([f32::MAX, f32::MAX, f32::MIN, f32::MIN], |b, [x, y]| {
            [b[0].min(*x), b[1].min(*y), b[2].max(*x), b[3].max(*y)]
        });
        Self {
            hull,
            edges: edges.collect(),
            spacing: fit.evidence.spacing,
            confidence: fit.confidence,
            bounds,
        }
    }

    /// Whether this adds nothing to some better matches.
    pub fn repeats(&self, better: &[&Self]) -> bool {
        let witnesses = &self.edges[..self.edges.len().min(WITNESSES)];
        let borrowed =
            || witnesses.iter().filter(|edge| better.iter().any(|other| other.owns(edge))).count();
        better.iter().any(|other| self.shared_ground(other) > SAME_GROUND)
            || borrowed() as f32
                > BORROWED.max(1.0 - OWN_SHARE / self.confidence) * witnesses.len() as f32
    }

    fn owns(&self, [x, y, along_x, along_y]: &[f32; 4]) -> bool {
        // Not `any`: without a branch, the compiler tests eight edges at a time.
        self.edges.iter().fold(false, |owned, edge| {
            let (dx, dy) = (edge[0] - x, edge[1] - y);
            let same_line = (dx * along_x + dy * along_y).abs() < 0.8 * self.spacing;
            let near = dx * dx + dy * dy < (4.0 * self.spacing).powi(2);
            owned | (same_line & near & ((edge[2] * along_x + edge[3] * along_y).abs() > 0.85))
        })
    }

    /// Sutherland and Hodgman's clipping of one convex polygon by another.
    fn shared_ground(&self, other: &Self) -> f32 {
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
