//! Boxes that may be turned.

use std::f32::consts::{FRAC_PI_2, PI};

use crate::geometry::Rect;

/// A box turned about its centre.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TurnedRect {
    /// The box before it is turned.
    pub rect: Rect,
    /// Radians, counter-clockwise on screen.
    pub angle: f32,
}

impl From<Rect> for TurnedRect {
    fn from(rect: Rect) -> Self {
        Self { rect, angle: 0.0 }
    }
}

impl TurnedRect {
    /// Where a point of the unturned box's plane lies in the image.
    pub fn place(&self, point: [f32; 2]) -> [f32; 2] {
        self.placed([point])[0]
    }

    fn placed<const N: usize>(&self, points: [[f32; 2]; N]) -> [[f32; 2]; N] {
        let ((sin, cos), centre) = (self.angle.sin_cos(), self.rect.centre());
        points.map(|[x, y]| {
            let [x, y] = [x - centre[0], y - centre[1]];
            [centre[0] + cos * x + sin * y, centre[1] + cos * y - sin * x]
        })
    }

    /// The corners, clockwise from the box's own top left.
    pub fn corners(&self) -> [[f32; 2]; 4] {
        let [x0, y0, x1, y1] = self.rect.0;
        let upright = [[x0, y0], [x1, y0], [x1, y1], [x0, y1]];
        if self.angle == 0.0 { upright } else { self.placed(upright) }
    }

    /// The least upright box that holds it.
    pub fn bounds(&self) -> Rect {
        if self.angle == 0.0 {
            return self.rect;
        }
        let ((sin, cos), [width, height]) = (self.angle.sin_cos(), self.rect.sides());
        let (sin, cos) = (sin.abs(), cos.abs());
        Rect::around(self.rect.centre(), [cos * width + sin * height, sin * width + cos * height])
    }

    /// Another box, given in this one's unturned plane, as it lies in the image.
    pub fn with_sides(&self, rect: Rect) -> Self {
        if self.angle == 0.0 {
            return rect.into();
        }
        Self { rect: Rect::around(self.place(rect.centre()), rect.sides()), angle: self.angle }
    }

    /// The same box, described by the one of its four angles that is nearest to a given one.
    pub fn turned_near(&self, angle: f32) -> Self {
        let quarters = ((angle - self.angle) / FRAC_PI_2).round();
        let [width, height] = self.rect.sides();
        let odd = quarters % 2.0 != 0.0;
        let rect = if odd { Rect::around(self.rect.centre(), [height, width]) } else { self.rect };
        Self { rect, angle: self.angle + quarters * FRAC_PI_2 }
    }

    /// The same box, with its width the longer side and its angle from -90 to 90 degrees.
    pub fn long_side_first(&self) -> Self {
        let [width, height] = self.rect.sides();
        let Self { rect, angle } =
            if width < height { self.turned_near(self.angle + FRAC_PI_2) } else { *self };
        Self { rect, angle: angle - PI * (angle / PI).round() }
    }

    /// The area that it shares with another.
    pub fn intersection(&self, other: &Self) -> f32 {
        // In the other's own plane, where that is upright and centred, and no digits are lost.
        let (centre, half) = (other.rect.centre(), other.rect.sides().map(|side| side / 2.0));
        let back = Self { rect: Rect::default(), angle: -other.angle };
        let shift = back.place([0, 1].map(|axis| self.rect.centre()[axis] - centre[axis]));
        let own =
            Self { rect: Rect::around(shift, self.rect.sides()), angle: self.angle - other.angle };
        let (corners, half) = (own.corners().map(|at| at.map(f64::from)), half.map(f64::from));
        let under = |edge: usize| area_under([corners[edge], corners[(edge + 1) % 4]], half);
        (under(0) + under(1) + under(2) + under(3)).abs() as f32
    }

    pub fn iou(&self, other: &Self) -> f32 {
        if self.angle == 0.0 && other.angle == 0.0 {
            return self.rect.iou(&other.rect);
        }
        let shared = self.intersection(other);
        shared / (self.rect.area() + other.rect.area() - shared)
    }
}

/// The signed area under an edge, with x and y each clamped to within `half` of zero.
///
/// Summed around a polygon, this is the area that it shares with that box.
fn area_under([a, b]: [[f64; 2]; 2], half: [f64; 2]) -> f64 {
    let clamp = |value: f64, axis: usize| value.max(-half[axis]).min(half[axis]);
    let [from, to] = [clamp(a[0], 0), clamp(b[0], 0)];
    if from == to {
        return 0.0;
    }
    let slope = (b[1] - a[1]) / (b[0] - a[0]);
    let [first, last] = [a[1] + slope * (from - a[0]), a[1] + slope * (to - a[0])];
    let integral = |y: f64| clamp(y, 1) * (y - clamp(y, 1) / 2.0);
    let level = (last - first).abs() <= 1e-6 * half[1];
    let mean =
        if level { clamp(first, 1) } else { (integral(last) - integral(first)) / (last - first) };
    (to - from) * mean
}
