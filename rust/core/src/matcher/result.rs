//! A match as the caller sees it.

use crate::geometry::Rect;
use crate::matcher::rivals::Hypothesis;

/// An object that a [`Matcher`] found.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Match {
    /// The bounds of its corners.
    pub rect: Rect,
    /// How well it matches, from 0 to 1.
    pub confidence: f32,
    /// Its index in [`Matcher::class_names`].
    pub class_id: usize,
    /// Which template it matched, counted in the order in which they were added.
    pub template_id: usize,
    /// Where the template's origin lies.
    pub center: [f64; 2],
    /// Degrees, counter-clockwise on screen.
    pub angle: f64,
    /// The object's size over the template's.
    pub scale: f64,
    /// The template's own corners, clockwise from its top left.
    pub corners: [[f64; 2]; 4],
    /// The map from template to scene. It counts pixel centres, as OpenCV's `warpPerspective` does.
    pub homography: [[f64; 3]; 3],
    /// The nearest affine map, for `warpAffine`. It is the same unless the template may lean.
    pub matrix: [[f64; 3]; 2],
    /// The edges' RMS misfit, in pixels.
    pub residual: f64,
    /// With a calibration, where the template's origin lies on its plane.
    pub world_center: Option<[f64; 2]>,
    /// With a calibration, degrees from the world's x axis, counter-clockwise on screen.
    pub world_angle: Option<f64>,
}

impl Match {
    /// `corner` is where the part that was searched lies in the image.
    pub(super) fn new(
        found: &Hypothesis,
        [template_id, class_id]: [usize; 2],
        corner: [usize; 2],
    ) -> Self {
        let (template, pose) = (found.template, found.fit.pose);
        let rows = pose.homography().matrix();
        let place = |[x, y]: [f64; 2]| {
            let [x, y] = [x - f64::from(template.anchor[0]), y - f64::from(template.anchor[1])];
            let [across, down, depth] = rows.map(|[a, b, c]| a * x + b * y + c);
            [across / depth + corner[0] as f64, down / depth + corner[1] as f64]
        };
        let [width, height] = template.size.map(f64::from);
        let corners = [[0.0, 0.0], [width, 0.0], [width, height], [0.0, height]].map(place);
        let from_first_pixel = [0, 1].map(|axis| 0.5 - f64::from(template.anchor[axis]));
        let [x, y, depth] =
            rows.map(|[a, b, c]| [a, b, a * from_first_pixel[0] + b * from_first_pixel[1] + c]);
        let shifted =
            |row: [f64; 3], by: usize| [0, 1, 2].map(|at| row[at] + (by as f64 - 0.5) * depth[at]);
        let homography = [shifted(x, corner[0]), shifted(y, corner[1]), depth]
            .map(|row| row.map(|value| value / depth[2]));
        Self {
            rect: bounds(&corners),
            confidence: found.confidence(),
            class_id,
            template_id,
            center: place(template.origin),
            angle: f64::from(pose.angle.to_degrees()),
            scale: pose.scale.into(),
            corners,
            homography,
            matrix: nearest_affine(
                |at| place(at.map(|at| at + 0.5)).map(|at| at - 0.5),
                [width, height],
            ),
            residual: found.fit.residual.into(),
            world_center: None,
            world_angle: None,
        }
    }
}

pub(super) fn bounds(corners: &[[f64; 2]; 4]) -> Rect {
    Rect(std::array::from_fn(|side| {
        let along = corners.iter().map(|corner| corner[side % 2] as f32);
        if side < 2 { along.fold(f32::MAX, f32::min) } else { along.fold(f32::MIN, f32::max) }
    }))
}

/// The least-squares fit to a map over a picture of this size, from its four Gauss-Legendre points.
pub(super) fn nearest_affine(map: impl Fn([f64; 2]) -> [f64; 2], size: [f64; 2]) -> [[f64; 3]; 2] {
    let (middle, reach) =
        (size.map(|side| (side - 1.0) / 2.0), size.map(|side| side / 12f64.sqrt()));
    let [a, b, c, d] = [[-1.0, -1.0], [1.0, -1.0], [-1.0, 1.0], [1.0, 1.0]]
        .map(|signs: [f64; 2]| map([0, 1].map(|axis| middle[axis] + signs[axis] * reach[axis])));
    [0, 1].map(|axis| {
        let [a, b, c, d] = [a, b, c, d].map(|point| point[axis] / 4.0);
        let (across, down) = ((b + d - a - c) / reach[0], (c + d - a - b) / reach[1]);
        [across, down, a + b + c + d - across * middle[0] - down * middle[1]]
    })
}
