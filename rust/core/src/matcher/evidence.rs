//! What an outline's points, taken together, say about a pose.

use crate::matcher::edges::{Contact, Points};

/// Clutter behind an object reverses parts of its outline, so an opposed edge earns this much.
const OPPOSED_CREDIT: f32 = 0.8;
/// But only up to this share of the agreeing ones: a wholly reversed object is another object.
const MOST_OPPOSED: f32 = 0.4;

#[derive(Clone)]
pub struct Evidence {
    pub contacts: Vec<Contact>,
    /// The distance between samples, in pixels.
    pub spacing: f32,
    /// The offset that the edges have in common. Exposure and focus make a bright object look
    /// thicker or thinner all round, which says nothing against its pose.
    pub swell: f32,
    /// The points' total weight and total contrast in the template.
    expected: [f32; 2],
}

impl Evidence {
    pub fn new(points: &[Points], contacts: Vec<Contact>, spacing: f32) -> Self {
        let expected = [
            total(points.iter().map(|points| points.weight.0)),
            total(points.iter().map(|points| points.contrast.0)),
        ];
        // A mean over all the points, so that a few stray edges cannot claim a large one.
        let pulls = contacts.iter().map(|c| lanes(|at| c.agreeing.0[at] * c.offset.0[at]));
        let swell = (total(pulls) / expected[0]).clamp(-spacing, spacing);
        Self { contacts, spacing, swell, expected }
    }

    /// The weighted share of the points that met an edge. One earns full credit up to half the
    /// tolerance, in samples, and none beyond it.
    pub fn share(&self, tolerance: f32) -> f32 {
        let slope = 2.0 / (tolerance * self.spacing);
        let credit = |offset: f32| (2.0 - slope * (offset - self.swell).abs()).clamp(0.0, 1.0);
        let each = self.contacts.iter();
        let agreeing =
            total(each.clone().map(|c| lanes(|at| c.agreeing.0[at] * credit(c.offset.0[at]))));
        let opposed = total(each.map(|c| lanes(|at| c.opposed.0[at] * credit(c.offset.0[at]))));
        ((agreeing + OPPOSED_CREDIT * opposed.min(MOST_OPPOSED * agreeing)) / self.expected[0])
            .min(1.0)
    }

    /// The share that was found of the edges that face the worst-served way. It is near 0 for a
    /// match that could slide, such as a bar on a longer line.
    pub fn grip(&self) -> f32 {
        let spread = |[xx, xy, yy]: [f32; 3], (contact, lane): (&Contact, usize)| {
            let ([x, y], weight) = (contact.normal.map(|n| n.0[lane]), contact.weight.0[lane]);
            [xx + weight * x * x, xy + weight * x * y, yy + weight * y * y]
        };
        // The small start makes a template that itself faces only one way count as well served.
        let start = [1.0, 0.0, 1.0].map(|unit| 0.002 * unit * self.expected[0]);
        let ([a, b, c], [p, q, r]) =
            (self.met().fold(start, spread), self.all().fold(start, spread));
        // The lesser root of det(met - root * all) = 0.
        let (square, linear, constant) =
            (p * r - q * q, a * r + c * p - 2.0 * b * q, a * c - b * b);
        (linear - (linear * linear - 4.0 * square * constant).max(0.0).sqrt()) / (2.0 * square)
    }

    /// Every point, as its contact and lane.
    pub fn all(&self) -> impl Iterator<Item = (&Contact, usize)> + Clone {
        self.contacts.iter().flat_map(|contact| (0..8).map(move |lane| (contact, lane)))
    }

    /// The scene's contrast at the points, over the template's.
    pub fn gain(&self) -> f32 {
        total(self.contacts.iter().map(|contact| contact.contrast.0)) / self.expected[1]
    }

    /// The points that met an edge within a sample, each as its contact and lane.
    pub fn met(&self) -> impl Iterator<Item = (&Contact, usize)> + Clone {
        self.all().filter(|(contact, lane)| {
            contact.agreeing.0[*lane] + contact.opposed.0[*lane] > 0.0
                && (contact.offset.0[*lane] - self.swell).abs() <= self.spacing
        })
    }

    /// The RMS offset of the points that met an edge, in pixels.
    pub fn misfit(&self) -> f32 {
        let squares = self.met().map(|(contact, lane)| contact.offset.0[lane].powi(2));
        (squares.clone().sum::<f32>() / squares.count().max(1) as f32).sqrt()
    }

    /// The median depth of the edges that were met.
    pub fn typical_depth(&self) -> Option<f32> {
        let mut all: Vec<f32> = self.met().map(|(contact, lane)| contact.depth.0[lane]).collect();
        let middle = all.len() / 2;
        (!all.is_empty()).then(|| *all.select_nth_unstable_by(middle, f32::total_cmp).1)
    }
}

fn lanes(value: impl Fn(usize) -> f32) -> [f32; 8] {
    std::array::from_fn(value)
}

/// Summed lane by lane first, which the compiler can vectorise.
fn total(rows: impl Iterator<Item = [f32; 8]>) -> f32 {
    rows.fold([0.0; 8], |sums, row| lanes(|at| sums[at] + row[at])).iter().sum()
}
