//! How well an outline's points, taken together, fit a scene's edges.

use crate::matcher::edges::{Correspondences, EdgePoints};
use crate::matcher::statistics::median;

/// Clutter behind an object reverses parts of its outline, so a reversed edge earns this much.
const REVERSED_CREDIT: f32 = 0.8;
/// But only up to this share of the others: a wholly reversed object is another object.
const MAX_REVERSED: f32 = 0.4;
/// A reversed edge is faint below this share of its contrast in the template.
const FAINT_REVERSAL: f32 = 0.6;
/// The share of the weight that is taken to face every way, so that an outline which itself faces
/// only one way is not blamed for the other.
const ISOTROPIC_PRIOR: f32 = 0.002;
/// An edge's height is taken over six samples, and its step over two.
const MAX_EDGE_WIDTH: f32 = 3.0;
/// The first inliers are spread over the outline, and this many give its median contrast.
const CONTRAST_POINTS: usize = 32;

/// An outline's correspondences at one pose.
#[derive(Clone)]
pub struct OutlineFit {
    pub edges: Vec<Correspondences>,
    /// The point of the scene that their positions are measured from.
    pub anchor: [f32; 2],
    /// The distance between samples, in pixels.
    pub spacing: f32,
    /// The offset that the edges have in common. Exposure and focus make a bright object look
    /// thicker or thinner all round, which says nothing against its pose.
    pub dilation: f32,
    /// The points' total weight.
    total_weight: f32,
}

impl OutlineFit {
    /// With `any_ground`, faintly reversed edges count in full, as a pale object's on a paler ground.
    pub fn new(
        points: &[EdgePoints],
        mut edges: Vec<Correspondences>,
        anchor: [f32; 2],
        spacing: f32,
        any_ground: bool,
    ) -> Self {
        for (edges, points) in edges.iter_mut().zip(points).filter(|_| any_ground) {
            for lane in 0..8 {
                if edges.contrast.0[lane] < FAINT_REVERSAL * points.contrast.0[lane] {
                    edges.same.0[lane] += std::mem::take(&mut edges.reversed.0[lane]);
                }
            }
        }
        let total_weight = total(points.iter().map(|points| points.weight.0));
        // A mean over all the points, so that a few stray edges cannot claim a large one.
        let pulls = edges.iter().map(|e| lanes(|at| e.same.0[at] * e.offset.0[at]));
        let dilation = (total(pulls) / total_weight).clamp(-spacing, spacing);
        Self { edges, anchor, spacing, dilation, total_weight }
    }

    /// The weighted share of the points that have an edge. One earns full credit up to half the
    /// tolerance, in samples, and none beyond it.
    pub fn share(&self, tolerance: f32) -> f32 {
        let slope = 2.0 / (tolerance * self.spacing);
        let credit = |offset: f32| (2.0 - slope * (offset - self.dilation).abs()).clamp(0.0, 1.0);
        let each = self.edges.iter();
        let same = total(each.clone().map(|e| lanes(|at| e.same.0[at] * credit(e.offset.0[at]))));
        let reversed = total(each.map(|e| lanes(|at| e.reversed.0[at] * credit(e.offset.0[at]))));
        ((same + REVERSED_CREDIT * reversed.min(MAX_REVERSED * same)) / self.total_weight).min(1.0)
    }

    /// The share that was found of the edges that face the worst-served way. It is near 0 for a
    /// match that could slide, such as a bar on a longer line.
    pub fn worst_direction_share(&self) -> f32 {
        let scatter = |[xx, xy, yy]: [f32; 3], (edges, lane): (&Correspondences, usize)| {
            let ([x, y], weight) = (edges.normal.map(|n| n.0[lane]), edges.weight.0[lane]);
            [xx + weight * x * x, xy + weight * x * y, yy + weight * y * y]
        };
        let prior = [1.0, 0.0, 1.0].map(|unit| ISOTROPIC_PRIOR * unit * self.total_weight);
        let [a, b, c] = self.inliers().fold(prior, scatter);
        let [p, q, r] = self.all().fold(prior, scatter);
        // The lesser root of det(inliers - root * all) = 0.
        let (square, linear, constant) =
            (p * r - q * q, a * r + c * p - 2.0 * b * q, a * c - b * b);
        (linear - (linear * linear - 4.0 * square * constant).max(0.0).sqrt()) / (2.0 * square)
    }

    /// Every point, as its group and lane.
    fn all(&self) -> impl Iterator<Item = (&Correspondences, usize)> + Clone {
        self.edges.iter().flat_map(|edges| (0..8).map(move |lane| (edges, lane)))
    }

    /// The points that have an edge within a sample.
    pub fn inliers(&self) -> impl Iterator<Item = (&Correspondences, usize)> + Clone {
        self.all().filter(|(edges, lane)| self.is_inlier(edges, *lane))
    }

    /// Each point's weight if it is an inlier, and otherwise 0.
    pub fn inlier_weights(&self) -> impl Iterator<Item = f32> + Clone {
        self.all().map(|(e, lane)| if self.is_inlier(e, lane) { e.weight.0[lane] } else { 0.0 })
    }

    fn is_inlier(&self, edges: &Correspondences, lane: usize) -> bool {
        edges.same.0[lane] + edges.reversed.0[lane] > 0.0
            && (edges.offset.0[lane] - self.dilation).abs() <= self.spacing
    }

    /// The edges' heights over their steps: 1 if they are sharp, and up to 3 if they are blurred.
    pub fn edge_width(&self) -> f32 {
        let [heights, steps] =
            [|e: &Correspondences| e.height.0, |e: &Correspondences| e.contrast.0]
                .map(|field: fn(&_) -> _| total(self.edges.iter().map(field)));
        (heights / steps.max(1.0)).min(MAX_EDGE_WIDTH)
    }

    /// The inliers' RMS offset, in pixels.
    pub fn residual(&self) -> f32 {
        let squares = self.inliers().map(|(edges, lane)| edges.offset.0[lane].powi(2));
        (squares.clone().sum::<f32>() / squares.count().max(1) as f32).sqrt()
    }

    /// The median height of the inliers' edges in the scene, in grey levels; 0 if there are none.
    pub fn contrast(&self) -> f32 {
        let mut heights = Vec::with_capacity(CONTRAST_POINTS);
        heights
            .extend(self.inliers().take(CONTRAST_POINTS).map(|(edges, lane)| edges.height.0[lane]));
        median(heights).unwrap_or(0.0)
    }
}

fn lanes(value: impl Fn(usize) -> f32) -> [f32; 8] {
    std::array::from_fn(value)
}

/// Summed lane by lane first, which the compiler can vectorise.
fn total(rows: impl Iterator<Item = [f32; 8]>) -> f32 {
    rows.fold([0.0; 8], |sums, row| lanes(|at| sums[at] + row[at])).iter().sum()
}
